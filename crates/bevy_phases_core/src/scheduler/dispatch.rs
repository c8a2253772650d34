//! The entry points through which the frame runner calls the scheduler.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;

use super::add_systems::drain_staged_systems;
use super::nonempty_phase_cache::NonEmptyPhaseCache;
use super::phase_state::PhaseState;
use super::plan::SystemRange;
use super::planning::prepare_plan;
use super::registry::Scheduler;
use super::run::{run_plan, run_systems};
use super::sync_loop::run_sync_phases;
use crate::bevy_internals::{StagingSchedule, create_proxy_schedule};
use crate::error::{PhaseError, or_panic};
use crate::phase::{Leaf, Phase, PhaseTree, Side, run_in_leaf};

/// Creates the state and the staging schedule of each leaf registered since the last call.
pub(crate) fn attach_new_leaves(world: &mut World) {
    let attached_count = world.resource::<Scheduler>().phases.len();
    let new_leaves = world.resource::<PhaseTree>().leaves[attached_count..].iter();
    for leaf in Vec::from_iter(new_leaves.map(|state| state.leaf)) {
        let mut schedules = world.resource_mut::<Schedules>();
        let schedules = schedules.bypass_change_detection();
        let staging = StagingSchedule::install(schedules, leaf.label(), run_by_label);
        let has_staged_systems = staging.may_have_staged_systems(schedules);
        let run = move |world: &mut World, error_handler| run_plan(world, leaf, error_handler);
        let mut scheduler = world.resource_mut::<Scheduler>();
        scheduler.staging.push(staging);
        scheduler.phases.push(PhaseState {
            proxy_schedule: Some(create_proxy_schedule(leaf.label(), run)),
            ..PhaseState::default()
        });
        if has_staged_systems {
            drain_staged_systems(world, leaf);
        }
    }
}

/// Runs the leaf `label` on behalf of `World::run_schedule`. Panics if the leaf cannot run.
fn run_by_label(world: &mut World, label: InternedScheduleLabel) {
    let leaf = or_panic(world.resource::<PhaseTree>().leaf(label));
    let range = get_pipeline_range(world, leaf);
    or_panic(prepare_plan(world, leaf).and_then(|()| run_systems(world, leaf, range)));
}

/// Returns the systems of `leaf` that a pipeline runs. A custom pipeline runs only the user systems
/// of a phase, because the frame runner then runs the slot systems itself.
pub(crate) fn get_pipeline_range(world: &World, leaf: Leaf) -> SystemRange {
    match world.resource::<Scheduler>().has_custom_pipeline && leaf.hook().is_none() {
        true => SystemRange::Side(Side::User),
        false => SystemRange::All,
    }
}

/// Runs the systems of `leaf` in `range`, and then the sync phases if at least one system ran.
#[inline]
pub(crate) fn run_leaf(
    world: &mut World,
    leaf: Leaf,
    range: SystemRange,
    phase_cache: &mut NonEmptyPhaseCache,
) -> Result<(), PhaseError> {
    if run_systems(world, leaf, range)?.ran_a_system {
        run_sync_phases(world, phase_cache)?;
    }
    Ok(())
}

/// Frees the removed systems that no snapshot needs, retries the startup systems that are
/// unfinished or waiting, and runs the sync phases.
pub(crate) fn begin_frame(
    world: &mut World,
    phase_cache: &mut NonEmptyPhaseCache,
) -> Result<(), PhaseError> {
    phase_cache.refresh(world);
    let mut scheduler = world.resource_mut::<Scheduler>();
    scheduler.free_unreferenced_systems();
    let is_complete = |phase: Phase| scheduler.phases[phase as usize].is_retry_complete;
    if !Phase::STARTUP.into_iter().all(is_complete) {
        retry_startup(world, phase_cache)?;
    }
    run_sync_phases(world, phase_cache)
}

/// Reruns the unfinished once-systems and the waiting systems of each startup phase.
fn retry_startup(
    world: &mut World,
    phase_cache: &mut NonEmptyPhaseCache,
) -> Result<(), PhaseError> {
    for phase in Phase::STARTUP {
        let leaf = world.resource::<PhaseTree>().built_in(phase);
        phase_cache.refresh(world);
        let scheduler = world.resource_mut::<Scheduler>().into_inner();
        let (state, flags) = (&mut scheduler.phases[leaf.index], &scheduler.flags);
        let needs_retry = |id| {
            (scheduler.records[id].is_once || flags.awaited.contains_key(id))
                && !flags.finished.contains(id)
        };
        state.is_retry_complete = state.is_retry_complete || !state.ids.iter().any(needs_retry);
        if !state.is_retry_complete {
            let range = SystemRange::Unfinished;
            let run = |world: &mut World| run_leaf(world, leaf, range, phase_cache);
            run_in_leaf(world, leaf, run).transpose()?;
        }
    }
    Ok(())
}
