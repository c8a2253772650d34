//! The tree of phases and systems, with the mean run time per frame of each.

use core::cmp::Reverse;
use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_phases_core::{PhaseControl, PhaseTimes, SystemList, SystemRow, SystemStatus};
use bevy_platform::collections::HashMap;
use bevy_text::{Justify, TextLayout};
use bevy_time::{Real, Time};
use bevy_ui::prelude::*;
use bevy_utils::prelude::ShortName;

use super::widgets::{BRIGHT, DIM, create_row, set_text, spawn_child, spawn_label};
use crate::bevy_internals::{is_engine_system, strip_phase_suffix};

/// The minimum real time between updates of the text. Numbers that change every frame are
/// unreadable.
const REFRESH_INTERVAL: Duration = Duration::from_millis(250);
/// An engine system is listed only if it is among this many slowest systems.
const MAX_ENGINE_RANK: usize = 4;
/// The width of the name column, in characters.
const NAME_WIDTH: usize = 31;

/// The tree's UI entities and accumulated run times.
pub(super) struct Tree {
    pub(super) root: Entity,
    /// The name label and the time label of two overlapping layers: phases, then systems. A label
    /// has one color, so each layer leaves the other layer's lines blank.
    layers: [[Entity; 2]; 2],
    totals: TimeTotals,
    /// The elapsed real time at the latest update of the text.
    refreshed_at: Option<Duration>,
}

/// The run times accumulated since the latest update of the text.
#[derive(Default)]
struct TimeTotals {
    /// By phase or system name.
    times: HashMap<String, Duration>,
    /// The number of profiled frames in `times`.
    frame_count: u32,
}

impl TimeTotals {
    /// Returns the mean run time per frame of the phase or system `name`, or zero if it has not
    /// run.
    fn get_mean(&self, name: &str) -> Duration {
        let total = self.times.get(name);
        total.map_or_default(|total| *total / self.frame_count)
    }
}

/// One line of the tree.
struct Line {
    /// Whether the line is drawn in the systems' layer, as opposed to the phases' layer.
    is_system: bool,
    text: String,
    time: Option<Duration>,
}

impl Tree {
    /// Spawns an empty tree under `parent`.
    pub(super) fn spawn(world: &mut World, parent: Entity) -> Self {
        let root_node = Node {
            flex_direction: FlexDirection::Column,
            ..Node::DEFAULT
        };
        let root = spawn_child(world, parent, root_node);
        let grid_node = Node {
            display: Display::Grid,
            margin: UiRect::top(px(2)),
            ..Node::DEFAULT
        };
        let grid = spawn_child(world, root, grid_node);
        let layers = [BRIGHT, DIM].map(|color| {
            let layer_node = Node {
                grid_row: GridPlacement::start(1),
                grid_column: GridPlacement::start(1),
                ..create_row()
            };
            let layer = spawn_child(world, grid, layer_node);
            let [name_label, time_label] = [(); 2].map(|()| spawn_label(world, layer, color));
            let right_aligned = TextLayout::no_wrap().with_justify(Justify::Right);
            world.entity_mut(time_label).insert(right_aligned);
            [name_label, time_label]
        });
        Self {
            root,
            layers,
            totals: TimeTotals::default(),
            refreshed_at: None,
        }
    }

    /// Accumulates the run times of the frame that has just ended. If [`REFRESH_INTERVAL`] has
    /// passed, it also updates the text, limited to `max_lines` lines, and resets the totals.
    pub(super) fn record_frame(&mut self, world: &mut World, max_lines: usize) {
        let now = world.resource::<Time<Real>>().elapsed();
        _ = world.run_system_cached_with(accumulate_times, &mut self.totals);
        let is_recent = |time| now.saturating_sub(time) < REFRESH_INTERVAL;
        if self.totals.frame_count == 0 || self.refreshed_at.is_some_and(is_recent) {
            return;
        }
        self.refreshed_at = Some(now);
        let totals = core::mem::take(&mut self.totals);
        let lines = select_lines(&world.list_systems(), &totals, max_lines);
        for (is_system, [name_label, time_label]) in [false, true].into_iter().zip(self.layers) {
            let (mut names, mut times) = (Vec::new(), Vec::new());
            for line in &lines {
                let line = Some(line).filter(|line| line.is_system == is_system);
                names.push(line.map_or(" ", |line| &line.text));
                let time = line.and_then(|line| line.time);
                times.push(time.map_or(" ".into(), format_millis));
            }
            set_text(world, name_label, names.join("\n"));
            set_text(world, time_label, times.join("\n"));
        }
    }
}

fn format_millis(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

/// Adds the previous frame's phase and system times to `totals`, if that frame was profiled.
fn accumulate_times(InMut(totals): InMut<TimeTotals>, times: PhaseTimes) {
    totals.frame_count += u32::from(times.phases().next().is_some());
    for (name, time) in times.phases().chain(times.systems()) {
        *totals.times.entry_ref(name).or_default() += time;
    }
}

/// Returns the lines for as many of the slowest systems as fit in `max_lines`, and a last line that
/// counts the omitted ones. Only systems that ran, are disabled or are waiting are considered.
fn select_lines(listing: &SystemList, totals: &TimeTotals, max_lines: usize) -> Vec<Line> {
    let mut candidates = Vec::from_iter(listing.iter().filter(|system| {
        let has_run = !totals.get_mean(&system.name).is_zero();
        has_run || !system.enabled || system.status == SystemStatus::Waiting
    }));
    candidates.sort_by_key(|system| Reverse(totals.get_mean(&system.name)));
    let total_count = candidates.len();
    let mut faster_systems = candidates.split_off(MAX_ENGINE_RANK.min(total_count));
    faster_systems.retain(|system| !is_engine_system(&system.name));
    candidates.append(&mut faster_systems);

    candidates.truncate(max_lines);
    loop {
        let mut lines = build_lines(listing, &candidates, totals);
        let omitted_count = total_count - candidates.len();
        lines.extend((omitted_count > 0).then(|| Line {
            is_system: true,
            text: format!("and {omitted_count} more systems"),
            time: None,
        }));
        if lines.len() <= max_lines || candidates.pop().is_none() {
            return lines;
        }
    }
}

/// Returns a line for each of the `selected` systems, for each phase that contains one, and for
/// each disabled phase, in the order of `listing`.
fn build_lines(listing: &SystemList, selected: &[&SystemRow], totals: &TimeTotals) -> Vec<Line> {
    let (phases, mut lines) = (listing.phases(), Vec::new());
    let is_selected = |row: &&SystemRow| selected.iter().any(|other| core::ptr::eq(*other, *row));
    let systems = Vec::from_iter(listing.iter().filter(is_selected));
    for (index, row) in phases.iter().enumerate() {
        // The root and its child groups contain everything, so they would only add indentation.
        if row.is_group && row.depth <= 1 {
            continue;
        }
        let later_rows = phases[index + 1..].iter();
        let descendants = later_rows.take_while(|other| other.depth > row.depth);
        let leaves = Vec::from_iter(descendants.chain([row]).filter(|phase| !phase.is_group));
        let is_disabled = leaves.iter().all(|leaf| !leaf.enabled);
        let contains = |system: &&SystemRow| leaves.iter().any(|leaf| leaf.phase == system.phase);
        let depth = row.depth.saturating_sub(2);
        lines.extend((is_disabled || systems.iter().any(contains)).then(|| Line {
            is_system: false,
            text: format_name(depth, &row.name, if is_disabled { " (off)" } else { "" }),
            time: Some(leaves.iter().map(|leaf| totals.get_mean(&leaf.name)).sum()),
        }));
        for system in systems.iter().filter(|system| system.phase == row.phase) {
            let short_name = ShortName(strip_phase_suffix(&system.name)).to_string();
            lines.push(Line {
                is_system: true,
                text: format_name(depth + 1, &short_name, &format_status(system)),
                time: Some(totals.get_mean(&system.name)),
            });
        }
    }
    lines
}

/// Returns the suffix that shows that `system` is disabled, is waiting, or runs with a period.
fn format_status(system: &SystemRow) -> String {
    match system.gates.first() {
        _ if !system.enabled => " (off)".into(),
        _ if system.status == SystemStatus::Waiting => " (waits)".into(),
        Some(gate) => format!(" /{}", gate.period()),
        None => String::new(),
    }
}

/// Indents `name` by `depth` levels and appends `suffix`, truncating `name` to fit [`NAME_WIDTH`].
fn format_name(depth: usize, name: &str, suffix: &str) -> String {
    let max_len = NAME_WIDTH.saturating_sub(2 * depth + suffix.len());
    format!("{:1$}{name:.max_len$}{suffix}", "", 2 * depth)
}
