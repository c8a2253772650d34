//! Runs phases and steps on request, outside the normal frame order.

use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_ecs::system::SystemState;
use bevy_time::Time;

use super::dispatch::Dispatcher;
use super::fixed_loop::{run_fixed_loop, run_fixed_loop_schedule};
use super::fixed_loop_state::FixedLoopState;
use super::hooks::run_in_fixed_group;
use super::lifecycle::{LifecycleState, OutOfTurn};
use crate::clock::{FrameStatus, MAX_DELTA};
use crate::error::PhaseError;
use crate::phase::{FixedUpdateGroup, Leaf, PhaseTree};
use crate::scheduler::{NonEmptyPhaseCache, StepFootprint, end_setup};
use crate::unwind::holding;

/// Runs each enabled leaf of the phase `label` once, with `dt` as the delta of `Time`, and restores
/// `Time` afterwards.
pub(crate) fn run_phase(
    world: &mut World,
    label: InternedScheduleLabel,
    dt: Duration,
) -> Result<(), PhaseError> {
    if dt > MAX_DELTA {
        return Err(PhaseError::DeltaTooLong(dt));
    }
    let dispatcher = Dispatcher::get_or_build(world)?;
    let leaves = dispatcher.prepare(world, label)?;
    let run_leaves = |world: &mut World, leaves: &[Leaf]| {
        if leaves[0].is_fixed() {
            StepFootprint::refresh(world);
        }
        for &leaf in leaves {
            if leaf.is_custom()
                && world.resource::<FrameStatus>().in_fixed_group
                && world.resource_mut::<PhaseTree>().mark_simulated(leaf)
            {
                StepFootprint::refresh(world);
            }
            dispatcher.run_leaf(world, leaf, &mut NonEmptyPhaseCache::default())?;
            world.flush();
        }
        Ok(())
    };
    // Consecutive fixed leaves share one entry into the fixed group.
    let run_chunks = |world: &mut World, _: &mut Time| {
        let mut chunks = leaves.chunk_by(|a, b| a.is_fixed() == b.is_fixed());
        chunks.try_for_each(|chunk| match chunk[0].is_fixed() {
            true => run_in_fixed_group(world, |world| run_leaves(world, chunk)),
            false => run_leaves(world, chunk),
        })
    };

    if world
        .resource::<PhaseTree>()
        .check_not_running(|_| true)
        .is_ok()
    {
        world.trigger(OutOfTurn);
    }
    world.flush();
    let outer_time = *world.resource::<Time>();
    world.resource_mut::<Time>().advance_by(dt);
    holding(world, outer_time, run_chunks, |world, outer_time| {
        *world.resource_mut() = outer_time;
    })
}

/// Runs `steps` fixed steps immediately. Fails if the fixed group is running.
pub(crate) fn step_fixed(world: &mut World, steps: u32) -> Result<(), PhaseError> {
    Dispatcher::get_or_build(world)?.prepare(world, FixedUpdateGroup.intern())?;
    let status = world.resource::<FrameStatus>();
    status.check_outside_fixed_group()?;
    if steps == 0 {
        return Ok(());
    }
    world.flush();
    // Startup normally ends the setup, but an app that is only stepped never runs startup.
    if *world.resource::<LifecycleState>() == LifecycleState::Building {
        end_setup(world);
    }
    // Running Bevy's `RunFixedMainLoop` lets other plugins swap their state around the steps.
    world.resource_mut::<FixedLoopState>().requested_steps = Some(steps);
    let run_steps = |world: &mut World, (): &mut ()| {
        run_fixed_loop_schedule(world);
        // The loop has not run if the caller is a system of that schedule, or if a run condition
        // skipped it.
        if world.resource::<FixedLoopState>().requested_steps.is_none() {
            return Ok(());
        }
        let mut params = SystemState::new(world);
        run_fixed_loop(world, &mut params).map_err(|_| PhaseError::MissingPlugin("TimePlugin"))
    };
    holding(world, (), run_steps, |world, ()| {
        world.resource_mut::<FixedLoopState>().requested_steps = None;
    })
}
