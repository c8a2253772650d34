//! The execution plan of a leaf: its systems in order, with their barriers and parallel waves.

use core::ops::Range;
use core::time::Duration;
use std::collections::VecDeque;

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::query::FilteredAccessSet;

use super::order::Order;
use super::period_index::PeriodIndex;
use super::plan_entry::{ConditionGroup, PlanEntry, SystemFlags};
use crate::bevy_internals::{InitializedCondition, InitializedSystem, PhaseSystemId, is_barrier};
use crate::phase::Side;

/// The subset of a leaf's systems that a run executes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SystemRange {
    #[default]
    All,
    /// The unfinished once-systems and the waiting systems, for retrying a startup leaf.
    Unfinished,
    /// The early slot systems, the user systems or the late slot systems. A custom pipeline runs
    /// between the early and the late ones.
    Side(Side),
}

/// How a plan executes its systems.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PlanMode {
    Serial,
    Parallel,
    /// Serial, with a barrier after each system.
    Hook,
}

/// A leaf's systems and conditions, laid out for execution. The plan owns them while it exists.
#[derive(Default)]
pub(super) struct Plan {
    /// In the order in which the systems start.
    pub(super) entries: Vec<PlanEntry>,
    /// The system of each entry.
    pub(super) systems: Vec<InitializedSystem>,
    pub(super) condition_groups: Vec<ConditionGroup>,
    pub(super) is_parallel: bool,
    /// Whether runs report their message reads to the `ReaderTracker`.
    pub(super) tracks_readers: bool,
    /// `false` until `initialize` returns, and therefore also if it panicked.
    pub(super) is_initialized: bool,
    /// The entries between the early and the late slots.
    user_range: Range<u32>,
    pub(super) period_index: PeriodIndex,
    /// Whether `period_index` was built for [`SystemRange::Unfinished`], or `None` if it is stale.
    pub(super) index_is_retry: Option<bool>,
    /// The entries whose commands have not been applied yet.
    pub(super) unapplied: VecDeque<u32>,
    /// The system durations measured in the current run.
    pub(super) times: Vec<(PhaseSystemId, Duration)>,
    /// The number of runs so far, used to evaluate each condition group at most once per run.
    pub(super) run_count: u64,
}

impl Plan {
    /// Initializes new systems and conditions, and computes what depends on their access: flags,
    /// tracked queues, barriers and waves.
    pub(super) fn initialize(&mut self, world: &mut World, order: &Order, mode: PlanMode) {
        for (entry, system) in self.entries.iter_mut().zip(&mut self.systems) {
            system.initialize(world);
            entry.flags = SystemFlags {
                queues_commands: system.get().has_deferred(),
                is_exclusive: system.is_exclusive(),
                applies_commands: is_barrier(system.get()),
            };
        }
        let conditions = self.iter_conditions_mut();
        conditions.for_each(|condition| condition.initialize(world));
        if self.tracks_readers {
            for (entry, system) in self.entries.iter_mut().zip(&self.systems) {
                entry.tracked_queues =
                    entry.find_tracked_queues(world, system, &self.condition_groups);
            }
        }

        let find_start = |side| {
            let is_before = |entry: &&PlanEntry| order.ranks[entry.vertex].0 < side;
            self.entries.iter().take_while(is_before).count() as u32
        };
        self.user_range = find_start(Side::User)..find_start(Side::Late);
        self.insert_barriers(order, mode);
        if mode == PlanMode::Parallel {
            self.assign_waves(order);
            let mut pairs = Vec::from_iter(self.entries.drain(..).zip(self.systems.drain(..)));
            pairs.sort_by_key(|(entry, _)| entry.wave);
            (self.entries, self.systems) = pairs.into_iter().unzip();
            self.is_parallel = true;
        }
        self.is_initialized = true;
    }

    /// Sets each entry's `barrier_count`. A barrier is inserted between two ranks, on each sync
    /// edge with unapplied commands before it, and before an exclusive system that follows them.
    fn insert_barriers(&mut self, order: &Order, mode: PlanMode) {
        /// The indices of the last entries that queue commands among a vertex's transitive
        /// predecessors: among all of them, and among those that a sync edge separates from it.
        #[derive(Clone, Copy, Default)]
        struct PendingCommands {
            latest: Option<usize>,
            before_sync_edge: Option<usize>,
        }

        let mut pending_by_vertex = vec![PendingCommands::default(); order.sequence.len()];
        let (mut last_barrier_index, mut barrier_count, mut last_rank) = (0, 0, None);
        let mut entries = self.entries.iter_mut().enumerate().peekable();
        for &vertex in &order.sequence {
            let mut pending = PendingCommands::default();
            for edge in &order.predecessors[vertex] {
                let source = pending_by_vertex[edge.from];
                let synced = match edge.requires_barrier {
                    true => source.latest,
                    false => source.before_sync_edge,
                };
                pending.latest = pending.latest.max(source.latest);
                pending.before_sync_edge = pending.before_sync_edge.max(synced);
            }
            if let Some((index, entry)) = entries.next_if(|(_, entry)| entry.vertex == vertex) {
                if entry.flags.applies_commands {
                    // As in Bevy, an `ApplyDeferred` is the barrier for its incoming edges.
                    pending = PendingCommands::default();
                }
                let needed = match entry.flags.is_exclusive {
                    true => pending.latest,
                    false => pending.before_sync_edge,
                };
                let rank = order.systems[vertex].rank;
                let crosses_rank = last_rank.replace(rank).is_some_and(|last| last != rank);
                if crosses_rank || mode == PlanMode::Hook || needed >= Some(last_barrier_index) {
                    barrier_count += 1;
                    last_barrier_index = index;
                }
                entry.barrier_count = barrier_count;
                pending.before_sync_edge = None;
                if entry.flags.queues_commands {
                    pending.latest = Some(index);
                }
            }
            pending_by_vertex[vertex] = pending;
        }
    }

    /// Assigns each entry the first wave after its predecessors, the last barrier, and every
    /// earlier system that it conflicts with.
    fn assign_waves(&mut self, order: &Order) {
        let mut waves = vec![0; order.sequence.len()];
        // A fence is a barrier or a system that runs alone. For each system since the last fence,
        // this stores its wave, its access and whether it queues commands.
        let mut recent: Vec<(u32, FilteredAccessSet, bool)> = Vec::new();
        let (mut fence, mut last_wave, mut barrier_count) = (0, 0, 0);
        let mut entries = self.entries.iter_mut().zip(&self.systems).peekable();

        for &vertex in &order.sequence {
            let edges = order.predecessors[vertex].iter();
            waves[vertex] = edges.map(|edge| waves[edge.from]).fold(0, u32::max);
            let Some((entry, system)) = entries.next_if(|(entry, _)| entry.vertex == vertex) else {
                continue;
            };
            let queues_commands = entry.flags.queues_commands;
            let runs_alone = entry.must_run_alone() || !system.get().is_send();
            if runs_alone || entry.barrier_count != barrier_count {
                barrier_count = entry.barrier_count;
                fence = last_wave;
                recent.clear();
            }
            if runs_alone {
                fence += 1;
                entry.wave = fence;
            } else {
                let mut access = entry.get_condition_access(&self.condition_groups);
                access.extend(system.access().clone());
                // Commands reserve entity ids as they are queued, so their order is observable.
                let conflicts = recent.iter().filter(|(_, other, other_queues)| {
                    (queues_commands && *other_queues) || !access.is_compatible(other)
                });
                let conflict_waves = conflicts.map(|(wave, ..)| *wave);
                entry.wave = conflict_waves.fold(fence.max(waves[vertex]), u32::max) + 1;
                recent.push((entry.wave, access, queues_commands));
            }
            waves[vertex] = entry.wave;
            last_wave = last_wave.max(entry.wave);
        }
    }

    /// Returns the entry indices that `range` covers. `u32::MAX` stands for the end of the plan.
    pub(super) fn get_index_range(&self, range: SystemRange) -> Range<u32> {
        match range {
            SystemRange::All | SystemRange::Unfinished => 0..u32::MAX,
            SystemRange::Side(Side::Early) => 0..self.user_range.start,
            SystemRange::Side(Side::User) => self.user_range.clone(),
            SystemRange::Side(Side::Late) => self.user_range.end..u32::MAX,
        }
    }

    fn iter_conditions_mut(&mut self) -> impl Iterator<Item = &mut InitializedCondition> {
        let groups = self.condition_groups.iter_mut();
        groups.flat_map(|group| &mut group.conditions)
    }

    /// Clamps the last-run ticks of all systems and conditions against wraparound.
    pub(super) fn check_change_ticks(&mut self, check: CheckChangeTicks) {
        let conditions = self.iter_conditions_mut();
        conditions.for_each(|condition| condition.check_change_tick(check));
        let systems = self.systems.iter_mut();
        systems.for_each(|system| system.check_change_tick(check));
    }
}
