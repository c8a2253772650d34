//! Listings of the phases and systems, as typed rows and as text.

use core::fmt::{self, Display, Formatter};
use core::ops::Deref;
use core::time::Duration;

use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_platform::collections::{HashMap, HashSet};
use bevy_utils::prelude::ShortName;

use crate::clock::FixedTiming;
use crate::phase::{FixedUpdateGroup, Hook, Phase, PhaseTree};
use crate::scheduler::{SystemRow, SystemStatus};
use crate::system::Gate;

/// One phase in a [`PhaseList`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PhaseRow {
    /// The phase's name, as snapshots store it.
    pub name: String,
    /// The phase's label.
    pub phase: InternedScheduleLabel,
    /// The number of groups that enclose this row.
    pub depth: usize,
    /// Whether this is a group rather than a leaf.
    pub is_group: bool,
    /// Whether all of its leaves are enabled.
    pub enabled: bool,
    /// The execution time in the last frame, if profiling is enabled.
    pub time: Option<Duration>,
}

/// Every phase, depth first and in execution order. `Display` formats it as a tree.
#[derive(Clone, Debug)]
pub struct PhaseList {
    rows: Vec<PhaseRow>,
    timing: FixedTiming,
}

/// Every system, in execution order. `Display` formats it as a tree of the phases and hooks that
/// contain systems.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.add_systems(Phase::Update, (|| ()).named("think").every(4));
/// let tree = "\
/// AllGroups
/// └─ MainGroup
///    └─ Update
///       └─ think (every 4)
/// ";
/// assert_eq!(app.list_systems().to_string(), tree);
/// ```
#[derive(Clone, Debug)]
pub struct SystemList {
    rows: Vec<SystemRow>,
    phases: PhaseList,
}

impl PhaseList {
    /// Lists the phases of `tree`. `timing` is printed on the line of the fixed group.
    pub(super) fn new(tree: &PhaseTree, timing: FixedTiming) -> Self {
        let mut rows = Vec::new();
        let mut stack: Vec<_> = tree.roots.iter().rev().map(|root| (*root, 0)).collect();
        while let Some((phase, depth)) = stack.pop() {
            let node = &tree.nodes[&phase];
            let states = node.leaves.iter().map(|leaf| tree.state(*leaf));
            let time = states.map(|state| state.time_last_frame).sum();
            rows.push(PhaseRow {
                name: node.name.to_string(),
                phase,
                depth,
                is_group: node.children.is_some(),
                enabled: tree.is_enabled(phase),
                time: tree.has_times.then_some(time),
            });
            let children = node.children.iter().flatten().rev();
            stack.extend(children.map(|child| (*child, depth + 1)));
        }
        Self { rows, timing }
    }

    /// Inserts a row for each hook, next to the phase that it runs before or after.
    pub(super) fn with_hooks(mut self, tree: &PhaseTree) -> Self {
        for hook in Hook::ALL.into_iter().rev() {
            let (anchor, offset) = match hook {
                Hook::BeforeStartup => (Phase::PreStartup, 0),
                Hook::BeforeFrame => (Phase::Ingress, 0),
                Hook::AfterPreUpdate | Hook::AfterStateTransition => (Phase::PreUpdate, 1),
                Hook::AfterStep | Hook::AfterFixedGroup => (Phase::FixedLast, 1),
            };
            let (anchor, state) = (anchor.intern(), &tree.leaves[hook.index()]);
            if let Some(index) = self.rows.iter().position(|row| row.phase == anchor) {
                let row = PhaseRow {
                    name: state.name.to_string(),
                    phase: state.leaf.label(),
                    enabled: true,
                    time: tree.has_times.then_some(state.time_last_frame),
                    ..self.rows[index]
                };
                self.rows.insert(index + offset, row);
            }
        }
        self
    }

    /// Iterates over the leaves in execution order. A leaf that several groups share is yielded at
    /// its first occurrence only.
    pub(super) fn distinct_leaves(&self) -> impl Iterator<Item = InternedScheduleLabel> {
        let mut seen = HashSet::new();
        let leaves = self.rows.iter().filter(|row| !row.is_group);
        leaves.filter_map(move |row| seen.insert(row.phase).then_some(row.phase))
    }

    /// Returns the depth and the text of the line for `row`.
    fn format_line(&self, row: &PhaseRow) -> (usize, String) {
        let mut annotations = Vec::new();
        if !row.enabled && !row.is_group {
            annotations.push("disabled".into());
        }
        if row.phase == FixedUpdateGroup.intern() {
            annotations.push(format!(
                "{:?} a step, {} this frame, {} dropped, backlog {}",
                self.timing.timestep(),
                self.timing.steps_this_frame(),
                self.timing.dropped_steps(),
                self.timing.backlog_steps(),
            ));
        }
        (row.depth, annotate(&row.name, annotations, row.time))
    }
}

impl SystemList {
    pub(super) fn new(rows: Vec<SystemRow>, phases: PhaseList) -> Self {
        Self { rows, phases }
    }

    /// Returns the phases that contain the systems, with a row for each hook.
    pub fn phases(&self) -> &PhaseList {
        &self.phases
    }
}

impl SystemRow {
    /// Returns the text of the line for this system. A generated name loses its module path and its
    /// `@phase_name` suffix.
    fn format_line(&self, phase_name: &str) -> String {
        let name = match self.name.split_once(&format!("@{phase_name}")) {
            Some((path, number)) => format!("{}{number}", ShortName(path)),
            None => self.name.clone(),
        };
        let mut annotations: Vec<_> = self.gates.iter().map(Gate::to_string).collect();
        match self.status {
            SystemStatus::Repeating => {}
            SystemStatus::Idle => annotations.push("idle".into()),
            SystemStatus::Waiting => annotations.push("waiting".into()),
            SystemStatus::Pending => annotations.push("once".into()),
            SystemStatus::Done => annotations.push("done".into()),
        }
        if !self.enabled {
            annotations.push("disabled".into());
        }
        annotate(&name, annotations, self.time)
    }
}

/// Returns `name` followed by `annotations` and `time` in parentheses, if there are any.
fn annotate(name: &str, mut annotations: Vec<String>, time: Option<Duration>) -> String {
    annotations.extend(time.map(|time| format!("{time:.1?}")));
    if annotations.is_empty() {
        name.into()
    } else {
        format!("{name} ({})", annotations.join(", "))
    }
}

/// Writes `lines` of `(depth, text)` as a tree with box-drawing characters.
fn write_tree(f: &mut Formatter, lines: &[(usize, String)]) -> fmt::Result {
    // Lines are rendered bottom-up, so each depth records whether a later sibling follows.
    let mut has_later_sibling = Vec::new();
    let rendered = lines.iter().rev().map(|(depth, text)| {
        has_later_sibling.resize(depth + 1, false);
        let branches =
            (1..=*depth).map(|level| match (level == *depth, has_later_sibling[level]) {
                (true, true) => "├─ ",
                (true, false) => "└─ ",
                (false, true) => "│  ",
                (false, false) => "   ",
            });
        let line = String::from_iter(branches) + text;
        has_later_sibling[*depth] = true;
        line
    });
    let mut rendered = Vec::from_iter(rendered).into_iter().rev();
    rendered.try_for_each(|line| writeln!(f, "{line}"))
}

impl Display for PhaseList {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let lines = Vec::from_iter(self.rows.iter().map(|row| self.format_line(row)));
        write_tree(f, &lines)
    }
}

impl Display for SystemList {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let chunks = self.rows.chunk_by(|a, b| a.phase == b.phase);
        let by_phase = HashMap::<_, _>::from_iter(chunks.map(|rows| (rows[0].phase, rows)));
        let has_systems = |row: &PhaseRow| by_phase.contains_key(&row.phase);
        let mut lines = Vec::new();
        for (index, row) in self.phases.iter().enumerate() {
            let later_rows = self.phases[index + 1..].iter();
            let mut descendants = later_rows.take_while(|other| other.depth > row.depth);
            if has_systems(row) || descendants.any(has_systems) {
                lines.push(self.phases.format_line(row));
                for system in by_phase.get(&row.phase).copied().unwrap_or_default() {
                    lines.push((row.depth + 1, system.format_line(&row.name)));
                }
            }
        }
        write_tree(f, &lines)
    }
}

impl Deref for PhaseList {
    type Target = [PhaseRow];

    fn deref(&self) -> &[PhaseRow] {
        &self.rows
    }
}

impl Deref for SystemList {
    type Target = [SystemRow];

    fn deref(&self) -> &[SystemRow] {
        &self.rows
    }
}
