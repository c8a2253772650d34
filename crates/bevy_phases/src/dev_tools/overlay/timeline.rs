//! The timeline: a slider that seeks in the active playback, or else rewinds the history.

use bevy_camera::Camera;
use bevy_ecs::prelude::*;
use bevy_math::Vec2;
use bevy_text::TextColor;
use bevy_time::{Fixed, Time, Virtual};
use bevy_ui::prelude::*;
use bevy_window::{PrimaryWindow, Window};

use super::widgets::*;
use crate::checkpoint::{History, HistoryControl};
#[cfg(feature = "serialize")]
use crate::replay::ReplayWorldExt;
#[cfg(feature = "serialize")]
use crate::replay::driver::{ReplayStatus, Session};

/// The maximum number of steps that one frame seeks beyond the furthest step played so far. No
/// keyframes exist there, so every step has to be simulated.
const MAX_NEW_STEPS_PER_FRAME: u64 = 128;

/// The timeline's UI entities and drag state.
pub(super) struct Timeline {
    pub(super) root: Entity,
    bar: Entity,
    /// The part of `bar` that is left of the handle.
    fill: Entity,
    title_label: Entity,
    position_label: Entity,
    drag: Option<Drag>,
    /// The furthest step that has been observed in a range of `observed_length` steps.
    furthest_step: u64,
    /// The range's length in the latest update. A change of length resets `furthest_step`.
    observed_length: u64,
    /// The error message of the latest seek or rewind, if it failed.
    seek_error: Option<String>,
}

/// The state of a drag, from the button press until its target step is reached.
struct Drag {
    /// Whether `Time<Virtual>` was paused before the drag.
    was_paused: bool,
    /// The range's length when the drag began. A rewind shortens the history, and the bar must keep
    /// its scale during the drag.
    length: u64,
    /// The step under the cursor, until that step is reached.
    target_step: Option<u64>,
}

/// The steps that the bar represents.
#[derive(Clone, Copy)]
struct StepRange {
    /// Whether the range is a playback, as opposed to the history.
    is_playback: bool,
    /// The current step, counted from the start of the range.
    position: u64,
    length: u64,
}

impl StepRange {
    /// Returns the range of the active playback, or else that of the [`History`], if either exists.
    fn from_world(world: &World) -> Option<Self> {
        #[cfg(feature = "serialize")]
        if let Some(session) = world.get_resource::<Session>()
            && let Some(replay) = &session.playback
        {
            let position = match *world.resource() {
                ReplayStatus::Playing { step, .. } | ReplayStatus::Mismatch { step } => step,
                _ => replay.steps(),
            };
            return Some(Self {
                is_playback: true,
                position: position.into(),
                length: replay.steps().into(),
            });
        }
        let length = world.get_resource::<History>()?.steps();
        Some(Self {
            is_playback: false,
            position: length,
            length,
        })
    }

    /// Seeks the playback or rewinds the history to `step`. The history cannot move forward, so a
    /// later `step` is ignored there.
    fn seek_to(self, world: &mut World, step: u64) -> Result<(), String> {
        #[cfg(feature = "serialize")]
        if self.is_playback && step != self.position {
            let result = world.seek_playback(step as u32);
            return result.map_err(|error| error.to_string());
        }
        match self.position.saturating_sub(step) {
            0 => Ok(()),
            step_count => world.rewind(step_count).map_err(|error| error.to_string()),
        }
    }
}

impl Timeline {
    /// Spawns the timeline along the bottom of the window.
    pub(super) fn spawn(world: &mut World) -> Self {
        let placement = Node {
            left: px(MARGIN),
            right: px(MARGIN),
            bottom: px(MARGIN),
            ..Node::DEFAULT
        };
        let root = spawn_card(world, "Phase overlay's timeline", placement);
        let header = spawn_child(world, root, create_row());
        let create_rounded_node = |height| Node {
            height,
            border_radius: BorderRadius::MAX,
            ..Node::DEFAULT
        };
        let bar = spawn_box(world, root, DARK_GRAY, create_rounded_node(px(8)));
        world.entity_mut(bar).insert(Name::new("Timeline bar"));
        let fill = spawn_box(world, bar, GREEN, create_rounded_node(Val::Auto));
        let handle = Node {
            position_type: PositionType::Absolute,
            width: px(16),
            right: px(-8),
            top: px(-4),
            ..create_rounded_node(px(16))
        };
        spawn_box(world, fill, BRIGHT, handle);
        Self {
            root,
            bar,
            fill,
            title_label: spawn_label(world, header, DIM),
            position_label: spawn_label(world, header, BRIGHT),
            drag: None,
            furthest_step: 0,
            observed_length: 0,
            seek_error: None,
        }
    }

    /// Returns the cursor position relative to the center of `node`, whose edges are at ±0.5.
    fn get_relative_cursor(&self, world: &mut World, node: Entity) -> Option<Vec2> {
        let mut cursor = world.run_system_cached(get_cursor_position).ok()??;
        let camera = world.get::<Camera>(world.get::<UiTargetCamera>(self.root)?.0)?;
        if let Some(viewport) = &camera.viewport {
            cursor -= viewport.physical_position.as_vec2();
        }
        let transform = *world.get::<UiGlobalTransform>(node)?;
        let computed_node = world.get::<ComputedNode>(node)?;
        computed_node.normalize_point(transform, cursor)
    }

    /// Returns whether the timeline is visible and the cursor is over it.
    pub(super) fn is_hovered(&self, world: &mut World) -> bool {
        StepRange::from_world(world)
            .and_then(|_| self.get_relative_cursor(world, self.root))
            .is_some_and(|cursor| cursor.abs().max_element() <= 0.5)
    }

    /// Starts or continues a drag while `is_pressed` is set, and seeks toward its target step.
    ///
    /// `Time<Virtual>` stays paused until the button is released and the target is reached, so no
    /// step observes the drag's mouse motion.
    pub(super) fn update_drag(&mut self, world: &mut World, is_pressed: bool) {
        let Some(range) = StepRange::from_world(world) else {
            return self.end_drag(world);
        };
        if core::mem::replace(&mut self.observed_length, range.length) != range.length {
            self.furthest_step = 0;
        }
        self.furthest_step = self.furthest_step.max(range.position);
        if is_pressed {
            let cursor = self.get_relative_cursor(world, self.bar);
            let mut time = world.resource_mut::<Time<Virtual>>();
            let drag = self.drag.get_or_insert(Drag {
                was_paused: time.is_paused(),
                length: range.length,
                target_step: None,
            });
            time.pause();
            if let Some(cursor) = cursor {
                let fraction = (cursor.x + 0.5).clamp(0.0, 1.0);
                drag.target_step = Some((fraction * drag.length as f32).round() as u64);
            }
        }
        if let Some(drag) = &mut self.drag
            && let Some(target_step) = drag.target_step
        {
            let step = target_step.min(self.furthest_step + MAX_NEW_STEPS_PER_FRAME);
            self.seek_error = range.seek_to(world, step).err();
            let is_pending = step < target_step && range.is_playback && self.seek_error.is_none();
            drag.target_step = is_pending.then_some(target_step);
        } else if !is_pressed {
            self.end_drag(world);
        }
    }

    /// Ends the active drag, if any, and unpauses `Time<Virtual>` if the drag paused it.
    pub(super) fn end_drag(&mut self, world: &mut World) {
        if self.drag.take().is_some_and(|drag| !drag.was_paused) {
            world.resource_mut::<Time<Virtual>>().unpause();
        }
    }

    /// Updates the bar and the labels. Hides the timeline if there is no playback and no history.
    pub(super) fn refresh(&self, world: &mut World) {
        let range = StepRange::from_world(world);
        set_visible(world, self.root, range.is_some());
        let Some(range) = range else { return };
        let position = range.position;
        let length = self.drag.as_ref().map_or(range.length, |drag| drag.length);
        let width = match position < length {
            true => percent(100.0 * (position as f32 / length as f32)),
            false => percent(100),
        };
        set_node_field(world, self.fill, |node| &mut node.width, width);
        let timestep = world.resource::<Time<Fixed>>().timestep().as_secs_f32();
        let (title, position_text) = if range.is_playback {
            let text = format!("step {position} of {length}");
            ("playback: drag to seek", text)
        } else if position < length {
            let seconds = (length - position) as f32 * timestep;
            ("history", format!("{seconds:.1} s undone"))
        } else {
            let seconds = length as f32 * timestep;
            ("history: drag to rewind", format!("{seconds:.1} s kept"))
        };
        let error = self.seek_error.as_deref();
        let title_color = TextColor(error.map_or(DIM, |_| AMBER));
        set_component(world, self.title_label, title_color);
        set_text(world, self.title_label, error.unwrap_or(title));
        set_text(world, self.position_label, position_text);
    }
}

/// Returns the cursor position in the primary window, in physical pixels.
fn get_cursor_position(window: Single<&Window, With<PrimaryWindow>>) -> Option<Vec2> {
    window.physical_cursor_position()
}
