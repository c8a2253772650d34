//! Reports the status, duration and declared access of systems.

use core::cell::LazyCell;
use core::time::Duration;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;
use bevy_ecs::system::SystemParam;

use super::registry::Scheduler;
use super::set_graph::SetGraph;
use super::system_record::Origin;
use crate::bevy_internals::{Node, PhaseSystemId, SystemHandle, SystemInfo};
use crate::phase::{Leaf, PhaseTimings, PhaseTree};
use crate::system::{Gate, SystemFootprint};

/// One system in a [`SystemList`](crate::SystemList).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SystemRow {
    /// The name given with `named`, or a generated one such as `game::jump@FixedUpdate`.
    pub name: String,
    /// The leaf or the hook that contains the system.
    pub phase: InternedScheduleLabel,
    /// Whether the system itself is enabled. Its phase has a separate flag.
    pub enabled: bool,
    /// The gates that must all be open for the system to run.
    pub gates: Vec<Gate>,
    /// The system's execution status.
    pub status: SystemStatus,
    /// The system's duration in the last frame, if timing is enabled.
    pub time: Option<Duration>,
}

/// The execution status of a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SystemStatus {
    /// The system runs whenever it is due.
    Repeating,
    /// The system is a slot system that no user code has needed so far, and does not run.
    Idle,
    /// The system waits for a resource declared with `provides`.
    Waiting,
    /// The system is a once-system that has not finished.
    Pending,
    /// The system is a once-system that has finished.
    Done,
}

/// The duration of each phase and system in the last frame, by its listed name. It is empty unless
/// [`PhaseTimings`] is enabled. Measurement ends after [`Phase::Last`](crate::Phase::Last).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// fn slowest(times: PhaseTimes) -> Option<String> {
///     let (name, _) = times.systems().max_by_key(|(_, time)| *time)?;
///     Some(name.into())
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.insert_resource(PhaseTimings(true))
///     .add_systems(Phase::Update, (|| ()).named("think"));
/// app.update();
/// app.update();
/// assert_eq!(app.world_mut().run_system_cached(slowest)?.as_deref(), Some("think"));
/// # Ok::<(), BevyError>(())
/// ```
#[derive(SystemParam)]
pub struct PhaseTimes<'w> {
    tree: Res<'w, PhaseTree>,
    scheduler: Res<'w, Scheduler>,
}

impl PhaseTimes<'_> {
    /// Iterates over the name and duration of each leaf and hook.
    pub fn phases(&self) -> impl Iterator<Item = (&str, Duration)> {
        let leaves = self.tree.leaves.iter().take_while(|_| self.tree.has_times);
        leaves.map(|leaf| (&*leaf.name, leaf.time_last_frame))
    }

    /// Iterates over the name and duration of each system, in no particular order.
    pub fn systems(&self) -> impl Iterator<Item = (&str, Duration)> {
        let records = self.scheduler.records.values();
        let records = records.take_while(|_| self.tree.has_times);
        records.map(|record| (&*record.name.name, record.time_last_frame))
    }
}

/// Publishes the durations measured in this frame, and applies [`PhaseTimings`] to the next one.
pub(crate) fn end_frame_times(world: &mut World) {
    let is_enabled = world.get_resource() == Some(&PhaseTimings(true));
    let mut tree = world.resource_mut::<PhaseTree>();
    let tree = tree.bypass_change_detection();
    let was_timed = core::mem::replace(&mut tree.is_timed, is_enabled);
    tree.has_times = was_timed;
    if was_timed || is_enabled {
        tree.end_timed_frame();
        let mut scheduler = world.resource_mut::<Scheduler>();
        scheduler.is_timed = is_enabled;
        for record in scheduler.records.values_mut() {
            record.time_last_frame = core::mem::take(&mut record.time_this_frame);
        }
    }
}

impl Scheduler {
    /// Lists the systems of `leaf` in execution order, or in registration order if they form a
    /// cycle. The rows include durations if `has_times` is set.
    pub(crate) fn list_rows(&mut self, leaf: Leaf, has_times: bool) -> Vec<SystemRow> {
        if self.phases[leaf.index].sequence.is_none() {
            _ = self.sort(leaf);
        }
        let (state, flags) = (&self.phases[leaf.index], &self.flags);
        let unsorted = state.ids.iter().take_while(|_| state.sequence.is_none());
        let ids = state.sequence.iter().flatten().chain(unsorted);
        let to_row = |id| {
            let record = &self.records[id];
            SystemRow {
                name: record.name.name.to_string(),
                phase: leaf.label(),
                enabled: !flags.disabled.contains(id),
                gates: record.gates.to_vec(),
                status: match record.is_once {
                    _ if flags.finished.contains(id) => SystemStatus::Done,
                    _ if flags.idle.contains(id) => SystemStatus::Idle,
                    _ if flags.awaited.contains_key(id) => SystemStatus::Waiting,
                    true => SystemStatus::Pending,
                    false => SystemStatus::Repeating,
                },
                time: has_times.then_some(record.time_last_frame),
            }
        };
        ids.chain(&state.finished_runtime_ids).map(to_row).collect()
    }

    /// Returns a counter that changes whenever the footprints of `leaf` change.
    pub(crate) fn revision(&self, leaf: Leaf) -> u64 {
        self.phases[leaf.index].revision
    }

    /// Returns the access of the systems of `leaf` whose gates pass `gate_filter`, except barriers
    /// and idle systems. Returns `None` if the plan is unbuilt or in use.
    pub(crate) fn collect_footprints(
        &self,
        leaf: Leaf,
        gate_filter: impl Fn(&[Gate]) -> bool,
    ) -> Option<Vec<SystemFootprint>> {
        let plan = self.phases[leaf.index].get_plan()?;
        let sets = LazyCell::new(|| SetGraph::new(self, leaf));
        let systems = plan.entries.iter().zip(&plan.systems).filter(|(entry, _)| {
            gate_filter(&entry.gates)
                && !entry.flags.applies_commands
                && !self.flags.idle.contains(&entry.id)
        });
        let footprints = systems.map(|(entry, system)| {
            let sets = sets.iter_ancestors(Node::System(entry.id));
            let info = SystemInfo {
                name: entry.name.to_string(),
                handle: SystemHandle::InPhase(entry.id),
                flags: system.get().flags(),
                access: system.access().clone(),
                condition_access: entry.get_condition_access(&plan.condition_groups),
                sets: sets.filter_map(Node::as_set).collect(),
            };
            let mut footprint = SystemFootprint::new(leaf.label(), info);
            footprint.gates = entry.gates.to_vec();
            footprint.is_slot_system = self.records[&entry.id].origin == Origin::Slot;
            footprint
        });
        Some(footprints.collect())
    }

    /// Returns the leaf of the system `id` if the system is registered, enabled and unfinished.
    pub(crate) fn get_leaf_if_active(&self, id: PhaseSystemId) -> Option<Leaf> {
        let is_active = !self.flags.disabled.contains(&id) && !self.flags.finished.contains(&id);
        Some(self.records.get(&id).filter(|_| is_active)?.leaf)
    }

    /// Returns the last-run tick of the system `id`, or `None` if it is not in a ready plan of
    /// `leaf`.
    pub(crate) fn get_last_run(&self, leaf: Leaf, id: PhaseSystemId) -> Option<Tick> {
        let plan = self.phases[leaf.index].get_plan()?;
        let index = plan.entries.iter().position(|entry| entry.id == id)?;
        Some(plan.systems[index].get().get_last_run())
    }
}
