//! Executes one run of a plan, with the semantics of Bevy's executors.

use core::time::Duration;
use std::collections::VecDeque;

use bevy_ecs::component::ComponentId;
use bevy_ecs::error::ErrorHandler;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::FixedBitSet;
use bevy_platform::time::Instant;

use super::period_index::{DispatchKind, DueSystem};
use super::phase_state::RunProgress;
use super::plan_entry::{ConditionGroup, PlanEntry};
use super::registry::Scheduler;
use super::trace::{TracedTurn, Tracer};
use crate::bevy_internals::{InitializedSystem, Node, PhaseSystemId, RunResult, Wave};
use crate::phase::Leaf;
use crate::system::{ReaderId, ReaderTracker};

/// The state of one run of a plan. An `index` parameter is an index into `entries`.
pub(super) struct Executor<'a> {
    pub(super) world: &'a mut World,
    pub(super) leaf: Leaf,
    pub(super) entries: &'a mut [PlanEntry],
    pub(super) systems: &'a mut [InitializedSystem],
    pub(super) condition_groups: &'a mut [ConditionGroup],
    /// The entries whose commands have not been applied yet.
    pub(super) unapplied: &'a mut VecDeque<u32>,
    /// `None` unless the frame is timed.
    pub(super) times: Option<&'a mut Vec<(PhaseSystemId, Duration)>>,
    pub(super) tracer: Option<Tracer>,
    /// The number of this run of the plan.
    pub(super) run_count: u64,
    pub(super) is_parallel: bool,
    pub(super) tracks_readers: bool,
    /// The entries that Bevy's `Stepping` skips, if it is enabled.
    pub(super) skipped_by_stepping: Option<FixedBitSet>,
    pub(super) error_handler: ErrorHandler,
    /// The number of barriers passed so far.
    pub(super) barrier_count: u32,
    /// The first entry that has not been processed.
    pub(super) next_index: u32,
    /// The entry to report for a panic, if it is not the one before `next_index`.
    pub(super) panic_source: Option<u32>,
    /// The entry whose commands are being applied.
    pub(super) applying: Option<u32>,
    /// Whether the error handler is handling a panic.
    pub(super) is_reporting_panic: bool,
    pub(super) progress: RunProgress,
    /// Whether the plan's period index must be rebuilt before the next run.
    pub(super) is_index_stale: bool,
    /// Whether an exclusive system or a command has run since the status flags were last checked.
    pub(super) may_have_changed_flags: bool,
}

impl Executor<'_> {
    /// Runs the systems in `due`. Returns `false` if it stopped early because a status flag in this
    /// leaf changed.
    pub(super) fn run_until_flags_change(&mut self, mut due: &[DueSystem]) -> bool {
        let is_instrumented =
            self.times.is_some() || self.tracer.is_some() || self.skipped_by_stepping.is_some();
        while let Some(system) = due.first() {
            let count = if system.barrier_count != self.barrier_count {
                self.apply_commands();
                self.barrier_count = system.barrier_count;
                0
            } else if self.is_parallel {
                self.run_wave(due)
            } else if system.kind == DispatchKind::General || is_instrumented {
                self.run_entry(system.index);
                1
            } else {
                self.run_fast_path(due)
            };
            due = &due[count..];
            if core::mem::take(&mut self.may_have_changed_flags)
                && self.world.resource::<Scheduler>().phases[self.leaf.index].has_flag_changes
            {
                return false;
            }
        }
        true
    }

    /// The hot loop. Runs the systems in `due` up to the next barrier or the next system that needs
    /// the general path, and returns how many it processed.
    fn run_fast_path(&mut self, due: &[DueSystem]) -> usize {
        let barrier_count = self.barrier_count;
        let mut last_missing = None;
        for (count, system) in due.iter().enumerate() {
            if system.barrier_count != barrier_count || system.kind == DispatchKind::General {
                return count;
            }
            self.next_index = system.index + 1;
            match system.kind {
                DispatchKind::Conditional(group)
                    if !self.evaluate_conditions(group, system.index) => {}
                DispatchKind::Waiting(resource) => {
                    let id = ComponentId::new(resource as usize);
                    if last_missing.replace(id) != Some(id)
                        && self.world.contains_resource_by_id(id)
                    {
                        self.run_entry(system.index);
                        return count + 1;
                    }
                }
                _ => {
                    let result = self.systems[system.index as usize].run(self.world);
                    self.handle_result(system.index, system.queues_commands, result);
                }
            }
        }
        due.len()
    }

    /// The general path. Runs the entry `index` with its message queues and its `Time` swapped in.
    fn run_entry(&mut self, index: u32) {
        let entry = &self.entries[index as usize];
        let (reader, span) = (ReaderId::System(entry.id), entry.span);
        for &id in &entry.tracked_queues {
            ReaderTracker::with_queue(self.world, id, |world, queue| {
                queue.begin_read(world, reader);
            });
        }
        let run = |executor: &mut Self| executor.run_if_ready(index);
        match span {
            Some(span) => span.with_scaled_time(self, |executor| executor.world, run),
            None => run(self),
        }
        for &id in &self.entries[index as usize].tracked_queues {
            ReaderTracker::with_queue(self.world, id, |world, queue| {
                queue.end_read(world, reader, None);
            });
        }
    }

    /// Calls `body` with the system of the entry `index` and the world. If readers are tracked, the
    /// [`ReaderTracker`] attributes what `body` inserts to that system.
    #[inline]
    fn with_world_access<T>(
        &mut self,
        index: u32,
        body: impl FnOnce(&mut InitializedSystem, &mut World) -> T,
    ) -> T {
        let system = &mut self.systems[index as usize];
        if !self.tracks_readers {
            return body(system, self.world);
        }
        let reader = ReaderId::System(self.entries[index as usize].id);
        let mut tracker = self.world.resource_mut::<ReaderTracker>();
        let previous = tracker.current_system.replace(reader);
        let result = body(system, self.world);
        self.world.resource_mut::<ReaderTracker>().current_system = previous;
        result
    }

    /// Runs the entry `index` if [`should_run`](Self::should_run) allows, with timing and tracing.
    fn run_if_ready(&mut self, index: u32) {
        self.next_index = index + 1;
        let flags = self.entries[index as usize].flags;
        if !self.should_run(index) {
            return;
        }
        if flags.applies_commands {
            return self.apply_commands();
        }
        let start = self.times.is_some().then(Instant::now);
        let result = self.with_world_access(index, InitializedSystem::run);
        if let Some(start) = start {
            self.record_time(index, start.elapsed());
        }
        self.call_tracer(index, false);
        self.may_have_changed_flags |= flags.is_exclusive;
        self.handle_result(index, flags.queues_commands, result);
    }

    /// Runs the first wave of `due` in parallel, and returns how many systems it processed.
    fn run_wave(&mut self, due: &[DueSystem]) -> usize {
        let get_wave = |system: &DueSystem| self.entries[system.index as usize].wave;
        let wave = &due[..due.partition_point(|system| get_wave(system) == get_wave(&due[0]))];
        if let [only] = wave {
            self.run_entry(only.index);
            return 1;
        }
        let runnable = Vec::from_iter(wave.iter().filter(|system| {
            self.next_index = system.index + 1;
            self.should_run(system.index)
        }));
        let first = wave[0].index;
        let mut remaining = (first..).zip(&mut self.systems[first as usize..]);
        let systems = runnable.iter().filter_map(|due| {
            remaining.find_map(|(index, system)| (index == due.index).then_some(system))
        });
        let tasks = Wave::try_new(systems.collect()).expect("a wave has no conflicts");
        for (system, (result, time)) in runnable.iter().zip(tasks.run(self.world)) {
            self.record_time(system.index, time);
            self.panic_source = Some(system.index);
            match result {
                Ok(result) => self.handle_result(system.index, system.queues_commands, result),
                Err(panic) => self.report_panic(panic),
            }
        }
        self.panic_source = None;
        wave.len()
    }

    /// Calls the tracer, if any, after the entry `index` has run or has applied its commands.
    #[inline]
    fn call_tracer(&mut self, index: u32, is_commands: bool) {
        if let Some(tracer) = self.tracer {
            let info = TracedTurn {
                schedule: self.leaf.label(),
                system: Some(self.entries[index as usize].name.clone()),
                is_commands,
            };
            tracer(self.world, info);
        }
    }

    fn record_time(&mut self, index: u32, time: Duration) {
        if let Some(times) = &mut self.times {
            times.push((self.entries[index as usize].id, time));
        }
    }

    /// Whether the due entry `index` runs: it is not waiting for a resource, its conditions are
    /// true, and `Stepping` does not skip it.
    #[inline]
    fn should_run(&mut self, index: u32) -> bool {
        let awaited = &self.entries[index as usize].awaited;
        if !awaited.is_empty() {
            let exists = |id: &ComponentId| self.world.contains_resource_by_id(*id);
            if !awaited.iter().any(exists) {
                return false;
            }
            self.set_awaited(index, Vec::new());
        }
        // As in Bevy, evaluation does not short-circuit, because conditions may have state.
        let mut is_allowed = true;
        for position in 0..self.entries[index as usize].condition_groups.len() {
            let group = self.entries[index as usize].condition_groups[position];
            is_allowed &= self.evaluate_conditions(group, index);
        }
        let skipped = self.skipped_by_stepping.as_ref();
        is_allowed && !skipped.is_some_and(|skipped| skipped.contains(index as usize))
    }

    /// Evaluates the condition group `group` for the entry `index`. Most groups are one condition
    /// on one system, so their result is not cached.
    #[inline(always)]
    fn evaluate_conditions(&mut self, group: u32, index: u32) -> bool {
        let state = &mut self.condition_groups[group as usize];
        match (&state.node, &mut state.conditions[..]) {
            (Node::System(_), [only]) => only.run(self.world).unwrap_or_else(|error| {
                self.handle_condition_error(group as usize, 0, index, error);
                false
            }),
            _ => self.evaluate_shared_conditions(group as usize, index),
        }
    }

    /// Evaluates the condition group `group` at most once per run, at its first due system.
    fn evaluate_shared_conditions(&mut self, group: usize, index: u32) -> bool {
        if self.condition_groups[group].evaluated_in_run != self.run_count {
            let mut is_satisfied = true;
            self.condition_groups[group].awaited.clear();
            for position in 0..self.condition_groups[group].conditions.len() {
                match self.condition_groups[group].conditions[position].run(self.world) {
                    Ok(value) => is_satisfied &= value,
                    Err(error) => {
                        is_satisfied = false;
                        self.handle_condition_error(group, position, index, error);
                    }
                }
            }
            self.condition_groups[group].evaluated_in_run = self.run_count;
            self.condition_groups[group].is_satisfied = is_satisfied;
        } else if !self.condition_groups[group].awaited.is_empty() {
            self.set_awaited(index, self.condition_groups[group].awaited.clone());
        }
        self.condition_groups[group].is_satisfied
    }

    /// Records the `result` of the entry `index`, and queues its commands for the next barrier.
    #[inline]
    fn handle_result(&mut self, index: u32, queues_commands: bool, result: RunResult) {
        if queues_commands {
            self.unapplied.push_back(index);
        }
        match result {
            Ok(()) => self.progress.ran_a_system = true,
            Err(error) => self.handle_system_error(index, error),
        }
    }

    /// Applies the pending commands of all systems, in the order in which the systems ran.
    pub(super) fn apply_commands(&mut self) {
        // Pop one entry at a time, so the later entries stay queued if a command panics.
        while let Some(index) = self.unapplied.pop_front() {
            self.applying = Some(index);
            self.with_world_access(index, InitializedSystem::apply_deferred);
            self.call_tracer(index, true);
            self.may_have_changed_flags = true;
        }
        self.applying = None;
    }
}
