//! The per-system data and the run conditions of a plan.

use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::World;
use bevy_ecs::query::FilteredAccessSet;

use super::system_record::Conditions;
use crate::bevy_internals::{InitializedSystem, Node, PhaseSystemId};
use crate::system::{Gate, ReaderTracker, StepSpan};

/// The scheduling data of one system in a plan.
pub(super) struct PlanEntry {
    pub(super) id: PhaseSystemId,
    pub(super) name: Arc<str>,
    pub(super) gates: Box<[Gate]>,
    pub(super) span: Option<StepSpan>,
    pub(super) is_once: bool,
    /// Indices into the plan's condition groups, outermost set first.
    pub(super) condition_groups: Box<[u32]>,
    /// The system's vertex in the `Order` that the plan was built from.
    pub(super) vertex: usize,
    /// The number of barriers that precede this entry.
    pub(super) barrier_count: u32,
    /// In a parallel leaf, the entries of one wave may run at the same time.
    pub(super) wave: u32,
    pub(super) flags: SystemFlags,
    /// The tracked message queues that the system reads, as indices into [`ReaderTracker`].
    pub(super) tracked_queues: Box<[usize]>,
    /// The resources that the system waits for, copied from `StatusFlags` to avoid a lookup.
    pub(super) awaited: Vec<ComponentId>,
}

/// The properties of a system that are available after its initialization.
#[derive(Clone, Copy, Default)]
pub(super) struct SystemFlags {
    pub(super) queues_commands: bool,
    pub(super) is_exclusive: bool,
    /// Whether the system is an `ApplyDeferred`.
    pub(super) applies_commands: bool,
}

/// The run conditions of one system or one set.
pub(super) struct ConditionGroup {
    pub(super) node: Node,
    pub(super) conditions: Conditions,
    /// The number of the plan run in which `is_satisfied` was computed.
    pub(super) evaluated_in_run: u64,
    /// Whether all conditions returned `true`.
    pub(super) is_satisfied: bool,
    /// The resources that a condition is missing. Every system of the set waits for them.
    pub(super) awaited: Vec<ComponentId>,
}

impl PlanEntry {
    /// Whether the system is exclusive, or a message queue or `Time` is swapped while it runs.
    pub(super) fn must_run_alone(&self) -> bool {
        self.flags.is_exclusive || !self.tracked_queues.is_empty() || self.span.is_some()
    }

    /// Iterates over the access of each run condition of the system and of its sets. `groups` are
    /// the plan's condition groups.
    fn iter_condition_access<'a>(
        &self,
        groups: &'a [ConditionGroup],
    ) -> impl Iterator<Item = &'a FilteredAccessSet> {
        let indices = self.condition_groups.iter();
        let conditions = indices.flat_map(|index| &groups[*index as usize].conditions);
        conditions.map(InitializedSystem::access)
    }

    /// Returns the combined access of the run conditions of the system and of its sets.
    pub(super) fn get_condition_access(&self, groups: &[ConditionGroup]) -> FilteredAccessSet {
        let mut combined = FilteredAccessSet::new();
        for access in self.iter_condition_access(groups) {
            combined.extend(access.clone());
        }
        combined
    }

    /// Returns the indices of the tracked message queues to which `system` or one of its conditions
    /// has read-only access.
    pub(super) fn find_tracked_queues(
        &self,
        world: &World,
        system: &InitializedSystem,
        groups: &[ConditionGroup],
    ) -> Box<[usize]> {
        let is_read = |id| {
            let accesses = self.iter_condition_access(groups).chain([system.access()]);
            let mut accesses = accesses.map(FilteredAccessSet::combined_access);
            accesses.any(|access| access.has_read(id) && !access.has_write(id))
        };
        let tracked = &world.resource::<ReaderTracker>().queues;
        let indices = 0..tracked.len();
        indices.filter(|index| is_read(tracked[*index].0)).collect()
    }
}
