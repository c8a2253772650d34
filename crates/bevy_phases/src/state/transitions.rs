//! Applies the state transitions that a step requests before the next step, not in the next frame.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_phases_core::{FrameStatus, PhaseAppExt, PhaseWorldExt};
use bevy_state::state::StateTransition;

use super::index::{StateIndex, is_any_state_changed};
use crate::schedule::{HookSystems, PhaseSystems, on_fixed_access_changed, scope_resource};

/// The maximum number of consecutive transitions. A longer chain is treated as an infinite loop.
const MAX_TRANSITION_CHAIN: u32 = 32;

/// Triggered after a step, before the transitions that it requested. Interpolation ends the step
/// here, so that the writes of the transition schedules are not interpolated.
#[derive(Event)]
pub(crate) struct BeforeStepTransitions;

/// Triggered after the transitions that a step requested.
#[derive(Event)]
pub(crate) struct AfterStepTransitions;

/// Present once the warning about a transition loop has been logged.
#[derive(Resource)]
struct LoopWarningLogged;

/// Adds the [`StateIndex`] and the slot systems that run transitions between steps.
pub(crate) fn add_step_transitions(app: &mut App) {
    app.init_resource::<StateIndex>()
        .add_engine_systems(PhaseSystems::BeginStep, run_initial_transitions)
        .add_engine_systems(HookSystems::ChangeStates, run_step_transitions);
    app.world_mut()
        .set_engine_systems_idle(run_step_transitions, true);
    on_fixed_access_changed(app, refresh_state_index);
}

/// Rebuilds the [`StateIndex`] if it is stale, and disables [`run_step_transitions`] if the app has
/// no states.
#[inline]
pub(crate) fn refresh_state_index(world: &mut World) {
    if world.resource::<StateIndex>().is_stale(world) {
        scope_resource(world, |world, index: &mut StateIndex| {
            index.rebuild(world);
            world.set_engine_systems_idle(run_step_transitions, index.resources.is_empty());
        });
    }
}

/// Finishes the chain of transitions that startup began, and disables itself. The states in the
/// first step would otherwise depend on the number of frames before it.
fn run_initial_transitions(world: &mut World) {
    world.set_engine_systems_idle(run_initial_transitions, true);
    if !world.resource::<StateIndex>().read_by_steps.is_empty() {
        run_transitions_to_fixpoint(world);
    }
}

/// Runs the transitions if the latest step has changed a state or requested a change.
fn run_step_transitions(world: &mut World) {
    let step_began = world.resource::<FrameStatus>().step_began();
    if is_any_state_changed(world, step_began) {
        world.trigger(BeforeStepTransitions);
        world.flush();
        run_transitions_to_fixpoint(world);
        world.trigger(AfterStepTransitions);
        world.flush();
    }
}

/// Runs `StateTransition` and the state stacks until an iteration changes no state. Stops after
/// more than [`MAX_TRANSITION_CHAIN`] changes, and logs a warning the first time.
pub(crate) fn run_transitions_to_fixpoint(world: &mut World) {
    for _ in 0..=MAX_TRANSITION_CHAIN {
        let iteration_began = world.increment_change_tick();
        _ = world.try_run_schedule(StateTransition);
        apply_stacks(world);
        if !is_any_state_changed(world, iteration_began) {
            return;
        }
    }
    if !world.contains_resource::<LoopWarningLogged>() {
        world.insert_resource(LoopWarningLogged);
        log::warn!(
            "states have changed more than {MAX_TRANSITION_CHAIN} times between two steps: check \
             for `OnEnter` or `OnExit` systems that set `NextState` in a loop. The remaining \
             transitions run once per frame"
        );
    }
}

/// Applies the pending pushes and pops of every state stack.
pub(crate) fn apply_stacks(world: &mut World) {
    for index in 0..world.resource::<StateIndex>().stacks.len() {
        (world.resource::<StateIndex>().stacks[index].apply)(world);
    }
}
