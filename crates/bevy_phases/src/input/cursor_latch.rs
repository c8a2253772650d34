//! The latch for the cursor position. A step sees the position of a pending click, even if the
//! cursor has moved since.

use bevy_ecs::prelude::*;
use bevy_input::ButtonInput;
use bevy_input::mouse::MouseButton;
use bevy_math::Vec2;
use bevy_window::{PrimaryWindow, Window, WindowEvent};

use super::latch::{Latch, PressFrameMask, iter_entities_with};

/// Selects each step's cursor position: that of the first pending click, or else the latest one.
#[derive(Clone, Debug, Default)]
pub(super) struct CursorLatch {
    /// The window that contained the cursor in the latest frame, and the logical position in it.
    latest: Option<(Entity, Vec2)>,
    /// The window and position of the first pending click, and its frame.
    click: Option<((Entity, Vec2), PressFrameMask)>,
    /// The window of the latest step's position.
    window: Option<Entity>,
    /// Whether the latest step's position is from a replay. There, `None` means that the cursor was
    /// outside the window. Otherwise it leaves the window unchanged.
    pub(super) is_playback: bool,
}

/// The window whose cursor position is overwritten, with the frame's and the step's physical
/// position.
#[derive(Default)]
pub(super) struct CursorView(Option<(Entity, [Option<Vec2>; 2])>);

impl Latch for CursorLatch {
    type Step = Option<Vec2>;
    type View = CursorView;

    fn capture(&mut self, world: &mut World, _: &Option<Vec2>) {
        self.latest = iter_entities_with::<Window>(world)
            .find_map(|entity| Some((entity.id(), entity.get::<Window>()?.cursor_position()?)));
        if let Some((_, frames)) = &mut self.click {
            frames.advance_frame();
        } else if let Some((window, latest)) = self.latest
            && let Some(buttons) = world.get_resource::<ButtonInput<MouseButton>>()
            && buttons.get_just_pressed().len() > 0
        {
            let position = find_click_position(world, buttons).unwrap_or(latest);
            self.click = Some(((window, position), PressFrameMask::LATEST));
        }
    }

    fn clear(&mut self) {
        self.click = None;
    }

    fn discard_presses(&mut self, frame: PressFrameMask) {
        self.click.take_if(|(_, frames)| !frames.remove(frame));
    }

    fn advance(&mut self, step: &mut Option<Vec2>) {
        let click = self.click.take().map(|(location, _)| location);
        self.is_playback = false;
        (self.window, *step) = click.or(self.latest).unzip();
    }

    fn swap_in(&self, step: &Option<Vec2>, view: &mut CursorView, world: &mut World) {
        Self::swap_out(view, world);
        if (step.is_some() || self.is_playback)
            && let Some(entity) = self.window.or_else(|| find_default_window(world))
            && let Some(mut window) = world.get_mut::<Window>(entity)
            && window.cursor_position() != *step
        {
            // Marking the window as changed would move the operating system's cursor.
            let window = window.bypass_change_detection();
            let frame_position = window.physical_cursor_position();
            window.set_cursor_position(*step);
            view.0 = Some((entity, [frame_position, window.physical_cursor_position()]));
        }
    }

    /// Restores the frame's position, unless a user system has set another one during the step.
    fn swap_out(view: &mut CursorView, world: &mut World) {
        if let Some((entity, [frame_position, step_position])) = view.0.take()
            && let Some(mut window) = world.get_mut::<Window>(entity)
            && window.physical_cursor_position() == step_position
        {
            let window = window.bypass_change_detection();
            window.set_physical_cursor_position(frame_position.map(Vec2::as_dvec2));
        }
    }
}

/// Returns the primary window, or else any window.
fn find_default_window(world: &World) -> Option<Entity> {
    let primary = iter_entities_with::<PrimaryWindow>(world);
    let window = primary.chain(iter_entities_with::<Window>(world)).next()?;
    Some(window.id())
}

/// Returns the cursor position at the last press of a button that `buttons` reports as just
/// pressed, or `None` if it is unknown. The cursor may move after a click within one frame, and
/// only `WindowEvent` messages preserve the order of the two.
fn find_click_position(world: &World, buttons: &ButtonInput<MouseButton>) -> Option<Vec2> {
    let events = world.get_resource::<Messages<WindowEvent>>()?;
    let (mut cursor, mut click) = (None, None);
    for event in events.get_cursor().read(events) {
        match event {
            WindowEvent::MouseButtonInput(input)
                if input.state.is_pressed() && buttons.just_pressed(input.button) =>
            {
                click = Some(cursor);
            }
            WindowEvent::CursorMoved(moved) => {
                cursor = Some(moved.position);
                // A click that precedes all movement occurred where the first movement started.
                if let Some(unknown @ None) = &mut click {
                    *unknown = Some(moved.position - moved.delta.unwrap_or_default());
                }
            }
            _ => {}
        }
    }
    click?
}
