//! Runs a leaf: moves its plan out of the scheduler, executes it, and stores it again.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::error::ErrorHandler;
use bevy_ecs::prelude::*;

use super::executor::Executor;
use super::period_index::PeriodIndex;
use super::phase_state::{PlanState, RunProgress};
use super::plan::{Plan, SystemRange};
use super::planning::prepare_plan;
use super::registry::Scheduler;
use super::trace::Tracer;
use crate::bevy_internals::get_skipped_systems;
use crate::error::PhaseError;
use crate::phase::Leaf;
use crate::unwind::holding;

/// Runs the due systems of `leaf` in `range`, and applies their commands. The caller must have
/// drained the leaf's staging schedule.
///
/// # Errors
/// `PhaseRunning` if `leaf` is already running, and the errors of `prepare_plan`.
pub(crate) fn run_systems(
    world: &mut World,
    leaf: Leaf,
    range: SystemRange,
) -> Result<RunProgress, PhaseError> {
    let mut scheduler = world.resource_mut::<Scheduler>();
    if !scheduler.is_planned(leaf) {
        prepare_plan(world, leaf)?;
        scheduler = world.resource_mut();
    }
    let state = &mut scheduler.phases[leaf.index];
    let schedule = state.proxy_schedule.take();
    let schedule = schedule.ok_or(PhaseError::PhaseRunning(leaf.label()))?;
    state.range = range;
    let mut progress = RunProgress::default();
    holding(
        world,
        schedule,
        |world, schedule| schedule.run(world),
        |world, schedule| {
            let state = &mut world.resource_mut::<Scheduler>().into_inner().phases[leaf.index];
            state.proxy_schedule = Some(schedule);
            progress = core::mem::take(&mut state.progress);
        },
    );
    Ok(progress)
}

/// Executes the plan of `leaf`, if it is ready. The leaf's proxy schedule calls this.
pub(super) fn run_plan(world: &mut World, leaf: Leaf, error_handler: ErrorHandler) {
    let scheduler = world.resource_mut::<Scheduler>().into_inner();
    let state = &mut scheduler.phases[leaf.index];
    let (is_timed, tracer) = (scheduler.is_timed, scheduler.tracer);
    let in_use = PlanState::InUse { is_stale: false };
    let mut plan = match core::mem::replace(&mut state.plan, in_use) {
        PlanState::Ready(plan) => plan,
        other => return state.plan = other,
    };
    let range = state.range;
    if core::mem::take(&mut state.has_flag_changes) {
        plan.index_is_retry = None;
    }
    holding(
        world,
        (plan, RunProgress::default()),
        |world, (plan, progress)| {
            *progress = execute_plan(world, leaf, plan, range, is_timed, tracer, error_handler);
        },
        |world, (plan, progress)| end_run(&mut world.resource_mut(), leaf, plan, progress),
    );
}

/// Stores `plan`, its measured durations and `progress` after a run of `leaf`. If no system is
/// left to run, later frames skip the leaf.
#[inline]
fn end_run(scheduler: &mut Scheduler, leaf: Leaf, mut plan: Box<Plan>, progress: RunProgress) {
    for (id, time) in plan.times.drain(..) {
        if let Some(record) = scheduler.records.get_mut(&id) {
            record.time_this_frame += time;
        }
    }
    let state = &mut scheduler.phases[leaf.index];
    state.progress = progress;
    let is_unchanged =
        !state.has_flag_changes && matches!(state.plan, PlanState::InUse { is_stale: false });
    if is_unchanged && plan.index_is_retry == Some(false) && plan.period_index.is_empty() {
        scheduler.nonempty_mask &= !leaf.bit();
    }
    scheduler.return_plan(leaf, plan);
}

/// Runs the due systems of `plan` in `range`. Continues after a panic if `error_handler` does not
/// resume it.
fn execute_plan(
    world: &mut World,
    leaf: Leaf,
    plan: &mut Plan,
    range: SystemRange,
    is_timed: bool,
    tracer: Option<Tracer>,
    error_handler: ErrorHandler,
) -> RunProgress {
    let is_retry = range == SystemRange::Unfinished;
    let indices = plan.get_index_range(range);
    plan.run_count += 1;
    let mut executor = Executor {
        skipped_by_stepping: get_skipped_systems(world, leaf.label(), &mut plan.systems),
        times: is_timed.then_some(&mut plan.times),
        world,
        leaf,
        entries: &mut plan.entries,
        systems: &mut plan.systems,
        condition_groups: &mut plan.condition_groups,
        unapplied: &mut plan.unapplied,
        run_count: plan.run_count,
        tracer,
        is_parallel: plan.is_parallel && tracer.is_none(),
        tracks_readers: plan.tracks_readers,
        error_handler,
        barrier_count: 0,
        next_index: indices.start,
        panic_source: None,
        applying: None,
        is_reporting_panic: false,
        progress: RunProgress::default(),
        is_index_stale: false,
        may_have_changed_flags: false,
    };
    let period_index = &mut plan.period_index;
    let mut is_current = plan.index_is_retry.replace(is_retry) == Some(is_retry);
    // Each iteration runs until a system changes a status flag in this leaf or panics. The period
    // index is then rebuilt.
    loop {
        let run_segment = || {
            if !core::mem::take(&mut is_current) {
                rebuild_period_index(&mut executor, period_index, is_retry);
            }
            let get_tick = || leaf.tick(executor.world);
            let due = period_index.get_due_systems(executor.entries, get_tick);
            let [start, end] = [executor.next_index, indices.end].map(|bound| match bound {
                0 => 0,
                u32::MAX => due.len(),
                _ => due.partition_point(|system| system.index < bound),
            });
            let has_ended = executor.run_until_flags_change(&due[start..end]);
            if has_ended {
                executor.apply_commands();
            }
            has_ended
        };
        let result = catch_unwind(AssertUnwindSafe(run_segment));
        if executor.is_index_stale || result.is_err() {
            plan.index_is_retry = None;
        }
        match result {
            Ok(true) => return executor.progress,
            Ok(false) => {}
            Err(panic) => executor.report_panic(panic),
        }
    }
}

/// Rebuilds `period_index` from the current status flags. If `is_retry` is set, it includes only
/// once-systems and waiting systems.
#[cold]
fn rebuild_period_index(executor: &mut Executor, period_index: &mut PeriodIndex, is_retry: bool) {
    let scheduler = executor.world.resource_mut::<Scheduler>().into_inner();
    let state = &mut scheduler.phases[executor.leaf.index];
    state.has_flag_changes = false;
    let is_stale = matches!(state.plan, PlanState::InUse { is_stale: true });
    let flags = &scheduler.flags;
    period_index.rebuild(executor.entries, |entry| {
        let id = &entry.id;
        entry.awaited.clear();
        let awaited = flags.awaited.get(id);
        entry.awaited.extend(awaited.into_iter().flatten());
        !flags.disabled.contains(id)
            && !flags.idle.contains(id)
            && !flags.finished.contains(id)
            && (!is_stale || scheduler.records.contains_key(id))
            && (!is_retry || entry.is_once || !entry.awaited.is_empty())
    });
}
