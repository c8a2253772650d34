//! The system that replaces Bevy's fixed-step runner.

use std::sync::LazyLock;

use bevy_app::{FixedMain, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_ecs::system::SystemState;
use bevy_time::{Time, run_fixed_main_schedule};

use super::fixed_loop_state::{FixedLoopParams, FixedLoopState, StepSource};
use super::hooks::{run_hook, run_in_fixed_group};
use crate::bevy_internals::{replace_system, run_schedule, tune_fixed_schedules};
use crate::clock::FrameStatus;
use crate::phase::Hook;
use crate::scheduler::NonEmptyPhaseCache;
use crate::unwind::holding;

// The labels are cached because interning takes a lock.
static LOOP_LABEL: LazyLock<InternedScheduleLabel> = LazyLock::new(|| RunFixedMainLoop.intern());
static STEP_LABEL: LazyLock<InternedScheduleLabel> = LazyLock::new(|| FixedMain.intern());

/// Runs Bevy's `RunFixedMainLoop`, with [`run_fixed_loop`] substituted for Bevy's loop system.
pub(crate) fn run_fixed_loop_schedule(world: &mut World) {
    let label = *LOOP_LABEL;
    // Replacing the system builds the schedule, so it is deferred until the first run.
    if !world.resource::<FixedLoopState>().is_installed {
        let replacement = run_fixed_loop.in_set(RunFixedMainLoopSystems::FixedMainLoop);
        let is_installed = replace_system(world, label, run_fixed_main_schedule, replacement);
        world.resource_mut::<FixedLoopState>().is_installed = is_installed;
    }
    run_schedule(world, label);
}

/// Runs the steps that are due or requested, each followed by [`Hook::AfterStep`], and then
/// restores the generic `Time`. Fails if a time resource is missing.
pub(crate) fn run_fixed_loop(
    world: &mut World,
    state: &mut SystemState<FixedLoopParams>,
) -> Result {
    let mut params = state.get_mut(world)?;
    let mut source = params.begin_loop();
    let outer_time = *params.time;
    if !params.begin_step(&mut source) {
        return Ok(());
    }
    // Tuning builds the fixed schedules, so it is deferred until the first step.
    if params.mark_first_step() {
        tune_fixed_schedules(world);
    }
    let label = *STEP_LABEL;
    let run_steps = |world: &mut World, source: &mut StepSource| loop {
        run_schedule(world, label);
        state.get_mut(world)?.end_step();
        run_hook(world, Hook::AfterStep, &mut NonEmptyPhaseCache::default());
        if !state.get_mut(world)?.begin_step(source) {
            return Ok(());
        }
    };
    run_in_fixed_group(world, |world| {
        holding(world, source, run_steps, |world, _| {
            let mut status = world.resource_mut::<FrameStatus>();
            (status.in_step, status.current_step) = (false, None);
            *world.resource_mut::<Time>() = outer_time;
        })
    })
}
