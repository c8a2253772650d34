//! The `Scheduler` resource, which stores every system of every phase and hook by id and by name.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;

use super::phase_state::{PhaseState, PlanState};
use super::plan::Plan;
use super::snapshot_refcount::SnapshotRefCounts;
use super::system_record::{
    Conditions, Origin, StatusFlags, SystemInstance, SystemRecord, set_flag,
};
use super::trace::Tracer;
use crate::bevy_internals::{Link, Node, PhaseSystemId, Relation, SetId, StagingSchedule};
use crate::error::PhaseError;
use crate::phase::{Leaf, NameDeduplicator, Place};

/// Owns the systems of all phases and hooks, with their status and their plans.
#[derive(Resource, Default)]
pub(crate) struct Scheduler {
    /// Indexed by leaf.
    pub(super) phases: Vec<PhaseState>,
    /// Indexed by leaf.
    pub(super) staging: Vec<StagingSchedule>,
    pub(super) records: HashMap<PhaseSystemId, SystemRecord>,
    pub(super) flags: StatusFlags,

    /// The systems that have each listed name or alias.
    pub(super) by_name: HashMap<Arc<str>, BTreeSet<PhaseSystemId>>,
    pub(super) deduplicator: NameDeduplicator,
    /// The names of staged systems that have not been checked for duplicates. Bevy's `add_systems`
    /// cannot return an error, so the next plan build reports it.
    pub(super) unchecked_names: Vec<Arc<str>>,
    /// The change tick of `Schedules` when all staging schedules were last drained.
    pub(super) drained_tick: Option<Tick>,
    /// The same as `drained_tick`, for the built-in leaves and hooks only.
    pub(super) built_in_drained_tick: Option<Tick>,
    /// A bit for each built-in leaf and hook that may have a system to run.
    pub(super) nonempty_mask: u32,
    /// Whether `add_systems` has added systems to a built-in group.
    pub(super) has_systems_in_group: bool,

    /// For each system that was added during a step, that step.
    pub(super) added_steps: HashMap<PhaseSystemId, u64>,
    /// The systems that finished or were removed during a step and that a rollback may restore,
    /// each with that step.
    pub(super) removed: HashMap<PhaseSystemId, (SystemRecord, u64)>,
    pub(super) snapshot_refs: SnapshotRefCounts,

    /// Incremented when the message reader groups may be out of date: when a plan is built for
    /// gated systems or for `Hook::AfterStep`, and when last-run ticks are restored.
    pub(crate) reader_revision: u64,

    /// The first and the last step whose additions or removals of systems were rolled back.
    pub(super) undone_steps: Option<(u64, u64)>,

    /// Whether the caller is `App::add_system`, which cannot return an error.
    pub(crate) is_called_from_app: bool,
    /// Whether `end_setup` has been called.
    pub(super) is_setup_complete: bool,
    /// Whether system durations are measured in this frame.
    pub(super) is_timed: bool,
    pub(crate) tracer: Option<Tracer>,
    /// Whether a custom pipeline decides when the user systems of a leaf run.
    pub(crate) has_custom_pipeline: bool,
}

impl Scheduler {
    /// Registers `set` as a slot of `leaf` at `place`. Does nothing if it is already registered.
    pub(crate) fn add_slot(&mut self, leaf: Leaf, place: Place, set: SetId) {
        let slots = &mut self.phases[leaf.index].slots;
        if slots.iter().all(|(.., existing)| *existing != set) {
            slots.push((place, format!("{set:?}").into(), set));
            slots.sort_by_key(|(place, name, _)| (place.side, place.order, name.clone()));
            self.invalidate_plan(leaf);
        }
    }

    /// Makes `leaf` run its systems in parallel waves.
    pub(crate) fn run_in_parallel(&mut self, leaf: Leaf) {
        self.phases[leaf.index].is_parallel = true;
        self.invalidate_plan(leaf);
    }

    /// Returns the systems that have `name`, or `UnknownSystem` if there are none.
    pub(super) fn find_by_name(&self, name: &str) -> Result<Vec<PhaseSystemId>, PhaseError> {
        match self.by_name.get(name) {
            Some(ids) => Ok(ids.iter().copied().collect()),
            None => Err(PhaseError::UnknownSystem(name.into())),
        }
    }

    /// Returns how many `named` calls assigned `name`. More than one is a duplicate.
    pub(super) fn count_named_calls(&self, name: &str) -> usize {
        let ids = self.by_name.get(name).into_iter().flatten();
        let name_refs = ids.flat_map(|id| self.records[id].iter_name_refs());
        let mut matches = Vec::from_iter(name_refs.filter(|(alias, _)| ***alias == *name));
        matches.dedup_by_key(|(_, name_ref)| Arc::as_ptr(name_ref));
        matches.iter().map(|(_, owner)| owner.call_count).sum()
    }

    /// Enables or disables the systems that have `name`. Returns `UnknownSystem` if there are none.
    pub(crate) fn set_enabled(&mut self, name: &str, enabled: bool) -> Result<(), PhaseError> {
        for id in self.find_by_name(name)? {
            set_flag(&mut self.flags.disabled, id, !enabled);
            self.mark_flags_changed(self.records[&id].leaf);
        }
        Ok(())
    }

    /// Sets the idle flag of the slot systems that `set` directly contains.
    pub(crate) fn set_idle(&mut self, set: SetId, is_idle: bool) {
        let (from, relation) = (Node::Set(set), Relation::Contains);
        let systems = self.records.iter().filter(|(id, record)| {
            let to = Node::System(**id);
            record.origin == Origin::Slot && record.links.contains(&Link { from, relation, to })
        });
        for (id, leaf) in Vec::from_iter(systems.map(|(id, record)| (*id, record.leaf))) {
            if set_flag(&mut self.flags.idle, id, is_idle) {
                self.phases[leaf.index].revision += 1;
                self.mark_flags_changed(leaf);
            }
        }
    }

    /// Registers `record` under `id` and its names, and invalidates the plan of its leaf.
    pub(super) fn insert_system(&mut self, id: PhaseSystemId, record: SystemRecord) {
        self.invalidate_plan(record.leaf);
        let state = &mut self.phases[record.leaf.index];
        state.ids.insert(id);
        let snapshot_name = record.snapshot_name.clone();
        state.saved.extend(snapshot_name.zip(Some(id)));
        for name in record.iter_names() {
            self.by_name.entry(name.clone()).or_default().insert(id);
        }
        self.records.insert(id, record);
    }

    /// Unregisters the system `id`, frees its names and returns its record. Keeps its status flags.
    pub(super) fn take_system(&mut self, id: PhaseSystemId) -> Option<SystemRecord> {
        self.invalidate_plan(self.records.get(&id)?.leaf);
        let record = self.records.remove(&id)?;
        let state = &mut self.phases[record.leaf.index];
        state.ids.remove(&id);
        state.finished_runtime_ids.remove(&id);
        if let Some(name) = &record.snapshot_name {
            state.saved.remove(name);
        }
        for name in record.iter_names() {
            if let Some(ids) = self.by_name.get_mut(name)
                && ids.remove(&id)
                && ids.is_empty()
            {
                self.by_name.remove(name);
            }
        }
        self.deduplicator.release(&record.name);
        Some(record)
    }

    /// Records that a status flag of a system in `leaf` has changed, which makes the plan's period
    /// index stale.
    pub(super) fn mark_flags_changed(&mut self, leaf: Leaf) {
        self.nonempty_mask |= leaf.bit();
        self.phases[leaf.index].has_flag_changes = true;
    }

    /// Discards the plan of `leaf` after its systems or sets have changed. A plan that is in use
    /// is discarded when it is returned.
    pub(super) fn invalidate_plan(&mut self, leaf: Leaf) {
        self.nonempty_mask |= leaf.bit();
        let state = &mut self.phases[leaf.index];
        state.sequence = None;
        state.is_retry_complete = false;
        match core::mem::take(&mut state.plan) {
            PlanState::Unbuilt => {}
            PlanState::Ready(plan) => self.extract_systems(leaf, *plan),
            PlanState::InUse { .. } => state.plan = PlanState::InUse { is_stale: true },
        }
    }

    /// Stores `plan` after its use, or discards it if it is stale or failed to initialize.
    #[inline]
    pub(super) fn return_plan(&mut self, leaf: Leaf, plan: Box<Plan>) {
        let state = &mut self.phases[leaf.index].plan;
        if plan.is_initialized && matches!(state, PlanState::InUse { is_stale: false }) {
            *state = PlanState::Ready(plan);
        } else {
            *state = PlanState::Unbuilt;
            self.extract_systems(leaf, *plan);
        }
    }

    /// Moves the systems and conditions of `plan` back to their records and sets. Drops those that
    /// were removed or can never run again.
    #[cold]
    fn extract_systems(&mut self, leaf: Leaf, plan: Plan) {
        let mut system_conditions = HashMap::<PhaseSystemId, Conditions>::default();
        for group in plan.condition_groups {
            if let Node::System(id) = group.node {
                system_conditions.insert(id, group.conditions);
            } else if let Some(set) = self.phases[leaf.index].set_conditions.get_mut(&group.node) {
                set.conditions.splice(..0, group.conditions);
            }
        }
        for (entry, system) in plan.entries.iter().zip(plan.systems) {
            let id = entry.id;
            let removed = self.removed.get_mut(&id).map(|(record, _)| record);
            if let Some(record) = self.records.get_mut(&id).or(removed)
                && (record.snapshot_name.is_some() || !self.flags.finished.contains(&id))
            {
                let conditions = system_conditions.remove(&id).unwrap_or_default();
                record.instance = Some(SystemInstance { system, conditions });
            }
        }
    }

    /// An observer that clamps the last-run ticks of all systems and conditions against wraparound.
    /// Bevy cannot do so, because they are not in its schedules.
    pub(crate) fn check_change_ticks(check: On<CheckChangeTicks>, scheduler: ResMut<Self>) {
        let (check, scheduler) = (*check, scheduler.into_inner());
        let check_conditions = |conditions: &mut Conditions| {
            for condition in conditions {
                condition.check_change_tick(check);
            }
        };
        let removed = scheduler.removed.values_mut().map(|(record, _)| record);
        let records = scheduler.records.values_mut().chain(removed);
        for instance in records.filter_map(|record| record.instance.as_mut()) {
            instance.system.check_change_tick(check);
            check_conditions(&mut instance.conditions);
        }
        for state in &mut scheduler.phases {
            let sets = state.set_conditions.values_mut();
            sets.for_each(|set| check_conditions(&mut set.conditions));
            if let PlanState::Ready(plan) = &mut state.plan {
                plan.check_change_ticks(check);
            }
        }
    }
}
