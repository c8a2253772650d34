//! The panel in the top left corner: the clock's status, the graph, the key hints and the tree.

use bevy_ecs::prelude::*;
use bevy_input::keyboard::KeyCode;
use bevy_phases_core::{FixedStepCount, FixedTiming};
use bevy_time::{Time, Virtual};
use bevy_ui::prelude::*;

use super::graph::Graph;
use super::settings::{Action, PhaseOverlay};
use super::tree::Tree;
use super::widgets::*;

const PANEL_WIDTH: f32 = 344.0;
/// The part of the window's height that the tree cannot use: the rest of the panel and the
/// timeline.
const RESERVED_HEIGHT: f32 = 268.0;
/// The window height that is assumed until the UI has been laid out.
const FALLBACK_WINDOW_HEIGHT: f32 = 720.0;

/// The panel's UI entities and child widgets.
pub(super) struct Panel {
    pub(super) root: Entity,
    clock_label: Entity,
    speed_label: Entity,
    hints_label: Entity,
    graph: Graph,
    tree: Tree,
    /// The step count at the previous [`Self::record_frame`], adjusted for seeks since then.
    previous_step_count: u64,
}

impl Panel {
    /// Spawns the panel and its child widgets.
    pub(super) fn spawn(world: &mut World) -> Self {
        let placement = Node {
            left: px(MARGIN),
            top: px(MARGIN),
            width: px(PANEL_WIDTH),
            ..Node::DEFAULT
        };
        let root = spawn_card(world, "Phase overlay", placement);
        let header = spawn_child(world, root, create_row());
        let mut panel = Self {
            root,
            clock_label: spawn_label(world, header, BRIGHT),
            speed_label: spawn_label(world, header, AMBER),
            graph: Graph::spawn(world, root),
            hints_label: spawn_label(world, root, DIM),
            tree: Tree::spawn(world, root),
            previous_step_count: get_step_count(world),
        };
        panel.graph.record_frame(world, 0);
        panel
    }

    /// Adds the frame that has just ended to the graph and the tree. A paused frame that ran no
    /// step is skipped, so pausing freezes both.
    pub(super) fn record_frame(&mut self, world: &mut World) {
        let was_paused = world.resource::<Time<Virtual>>().delta().is_zero();
        let frame_steps = get_step_count(world).saturating_sub(self.previous_step_count);
        self.previous_step_count = get_step_count(world);
        if was_paused && frame_steps == 0 {
            return;
        }
        let clock_steps = world.resource::<FixedTiming>().steps_this_frame();
        let single_steps = frame_steps.saturating_sub(clock_steps.into());
        self.graph.record_frame(world, single_steps);
        if world.resource::<PhaseOverlay>().shows_tree {
            let window_height = match world.get::<ComputedUiRenderTargetInfo>(self.root) {
                Some(target) if target.logical_size().y > 0.0 => target.logical_size().y,
                _ => FALLBACK_WINDOW_HEIGHT,
            };
            let max_lines = (window_height - RESERVED_HEIGHT) / LINE_HEIGHT;
            self.tree.record_frame(world, max_lines as usize);
        }
    }

    /// Runs `seek`, and excludes its change of the step count from the frame's sample.
    pub(super) fn exclude_steps(&mut self, world: &mut World, seek: impl FnOnce(&mut World)) {
        let unrecorded_steps = get_step_count(world).wrapping_sub(self.previous_step_count);
        seek(world);
        self.previous_step_count = get_step_count(world).wrapping_sub(unrecorded_steps);
    }

    /// Updates the labels of the clock, the speed and the key hints, and the tree's visibility.
    pub(super) fn refresh(&self, world: &mut World) {
        let timestep = world.resource::<FixedTiming>().timestep();
        let hertz = (timestep.as_secs_f64().recip() * 10.0).round() / 10.0;
        let clock_text = format!("{hertz} Hz   step {}", get_step_count(world));
        set_text(world, self.clock_label, clock_text);
        let time = world.resource::<Time<Virtual>>();
        let speed_text = match time.relative_speed() {
            _ if time.is_paused() => "paused".into(),
            1.0 => String::new(),
            speed => format!("speed {}", (speed * 1e3).round() / 1e3),
        };
        set_text(world, self.speed_label, speed_text);

        let settings = *world.resource::<PhaseOverlay>();
        let hints = Vec::from_iter(settings.keys.bindings().map(format_hint));
        let hint_rows = Vec::from_iter(hints.chunks(3).map(|row| row.join(" ")));
        set_text(world, self.hints_label, hint_rows.join("\n"));
        set_visible(world, self.tree.root, settings.shows_tree);
    }
}

fn get_step_count(world: &World) -> u64 {
    world.resource::<FixedStepCount>().get()
}

/// Formats a key binding as a hint such as `F6 pause`, padded to a fixed width.
fn format_hint((key, _, caption): (KeyCode, Action, &str)) -> String {
    let hint = format!("{key:?} {caption}");
    let hint = hint.trim_start_matches("Key").trim_start_matches("Digit");
    format!("{hint:13}")
}
