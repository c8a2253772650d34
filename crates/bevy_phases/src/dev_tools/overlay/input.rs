//! Consumes the overlay's key presses and clicks before Bevy or user systems read them.

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_input::keyboard::{KeyCode, KeyboardFocusLost, KeyboardInput};
use bevy_input::mouse::{MouseButton, MouseButtonInput};
use bevy_window::WindowEvent;

use super::settings::{Action, PhaseOverlay};
use crate::bevy_internals::remove_messages;

/// The overlay's message cursors, and the keys and mouse button that it has captured.
#[derive(Default)]
pub(super) struct OverlayInput {
    key_cursor: MessageCursor<KeyboardInput>,
    click_cursor: MessageCursor<MouseButtonInput>,
    window_cursor: MessageCursor<WindowEvent>,
    focus_cursor: MessageCursor<KeyboardFocusLost>,
    /// The keys whose press was consumed. Their repeats and their release are consumed too.
    captured_keys: Vec<KeyCode>,
    /// Whether the left button was pressed over the timeline, and has not been released.
    is_dragging: bool,
}

/// The input that the overlay received since the previous frame.
#[derive(Default)]
pub(super) struct OverlayActions {
    /// The actions of the pressed keys, in order.
    pub(super) key_actions: Vec<Action>,
    /// Whether a drag on the timeline is active, or was pressed and released within this frame.
    pub(super) is_timeline_pressed: bool,
}

impl OverlayInput {
    /// Removes the overlay's input from the message queues, and returns the resulting actions. A
    /// left click starts a drag only if `is_over_timeline` is set.
    pub(super) fn consume_input(
        &mut self,
        world: &mut World,
        is_over_timeline: bool,
    ) -> OverlayActions {
        let settings = *world.resource::<PhaseOverlay>();
        let mut actions = OverlayActions::default();
        let (mut consumed_keys, mut consumed_clicks) = (Vec::new(), Vec::new());
        remove_messages(world, &mut self.key_cursor, |input| {
            let action = settings.keys.bindings().find_map(|(key, action, _)| {
                let is_enabled = settings.is_shown || action == Action::ToggleOverlay;
                (key == input.key_code && is_enabled).then_some(action)
            });
            let was_captured = self.captured_keys.contains(&input.key_code);
            self.captured_keys.retain(|key| *key != input.key_code);
            let is_new_press = input.state.is_pressed() && !input.repeat;
            let is_consumed = match is_new_press {
                true => action.is_some(),
                false => was_captured,
            };
            if is_consumed && input.state.is_pressed() {
                self.captured_keys.push(input.key_code);
                // Only single-stepping responds to key repeat.
                let action = action.filter(|action| is_new_press || *action == Action::SingleStep);
                actions.key_actions.extend(action);
            }
            consumed_keys.extend(is_consumed.then(|| input.clone()));
            is_consumed
        });
        remove_messages(world, &mut self.click_cursor, |input| {
            let is_pressed = input.state.is_pressed();
            let is_drag_input =
                (is_pressed && is_over_timeline) || (!is_pressed && self.is_dragging);
            let is_consumed = input.button == MouseButton::Left && is_drag_input;
            if is_consumed {
                self.is_dragging = is_pressed;
                actions.is_timeline_pressed |= is_pressed;
                consumed_clicks.push(*input);
            }
            is_consumed
        });
        // Bevy's picking reads the copies of the same input in `WindowEvent`.
        remove_messages(world, &mut self.window_cursor, |event| match event {
            WindowEvent::KeyboardInput(input) => consumed_keys.contains(input),
            WindowEvent::MouseButtonInput(input) => consumed_clicks.contains(input),
            _ => false,
        });
        if let Some(focus_losses) = world.get_resource()
            && self.focus_cursor.read(focus_losses).count() > 0
        {
            self.is_dragging = false;
        }
        actions.is_timeline_pressed |= self.is_dragging;
        actions
    }
}
