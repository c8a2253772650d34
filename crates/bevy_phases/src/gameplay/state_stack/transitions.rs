//! Applies the queued pushes and pops of a state stack through Bevy's `StateTransition` schedule.

use bevy_ecs::prelude::*;
use bevy_state::state::{
    FreelyMutableState, NextState, OnTransition, State, StateTransition, StateTransitionEvent,
};

use super::members::{self, StackEvent};
use super::stack::{OnBlur, OnFocus, StateStack};
use crate::bevy_internals::create_previous_state;

/// Moves a covered state from `NextState` to [`StateStack::return_to`]. If Bevy entered that state,
/// it would be in the stack twice.
pub(super) fn intercept_covered_state<S: FreelyMutableState>(
    next: Option<ResMut<NextState<S>>>,
    mut stack: ResMut<StateStack<S>>,
) {
    if let Some(mut next) = next
        && let NextState::Pending(state) | NextState::PendingIfDifferent(state) = &*next
        && stack.covered.contains(state)
    {
        stack.return_to = Some(state.clone());
        next.reset();
    }
}

/// Applies the queued pushes and pops in order, each after any pending `NextState`.
pub(super) fn apply_requests<S: FreelyMutableState>(world: &mut World) {
    unwind_stack::<S>(world);
    // Requests that the transition schedules queue wait for the next call, so that they cannot
    // cause an infinite loop.
    let request_count = world.resource::<StateStack<S>>().requests.len();
    for _ in 0..request_count {
        // Bevy handles one transition per run, so a pending `NextState` needs a separate run.
        let next = world.get_resource::<NextState<S>>();
        if !matches!(next, None | Some(NextState::Unchanged)) {
            _ = world.try_run_schedule(StateTransition);
        }
        unwind_stack::<S>(world);
        let request = world.resource_mut::<StateStack<S>>().requests.pop_front();
        let Some((request, top)) = request.zip(world.get_resource::<State<S>>()) else {
            continue;
        };
        match request {
            Some(state) => push_state(world, top.get().clone(), state),
            None => pop_state(world, top.get().clone()),
        }
    }
}

/// Covers `top` with `state`. Logs a warning instead if `state` is already in the stack.
fn push_state<S: FreelyMutableState>(world: &mut World, top: S, state: S) {
    if top == state || world.resource::<StateStack<S>>().covered.contains(&state) {
        return log::warn!("state `{state:?}` was not pushed, because it is already in the stack");
    }
    _ = world.try_run_schedule(OnBlur(top.clone()));
    members::apply_policy(world, &top, StackEvent::Blur);
    world.insert_resource(create_previous_state(top.clone()));
    world.resource_mut::<StateStack<S>>().covered.push(top);
    run_half_transition(world, state.clone(), None, Some(state));
}

/// Exits `top` and uncovers the state below it. Logs a warning instead if there is none.
fn pop_state<S: FreelyMutableState>(world: &mut World, top: S) {
    let Some(below) = world.resource_mut::<StateStack<S>>().covered.pop() else {
        return log::warn!(
            "state `{top:?}` was not popped, because it is the only state in the stack"
        );
    };
    world.insert_resource(create_previous_state(top.clone()));
    run_half_transition(world, below.clone(), Some(top), None);
    members::apply_policy(world, &below, StackEvent::Focus);
    _ = world.try_run_schedule(OnFocus(below));
}

/// If [`StateStack::return_to`] is set, exits every state down to and including it, and enters it.
fn unwind_stack<S: FreelyMutableState>(world: &mut World) {
    let Some(target) = world.resource::<StateStack<S>>().return_to.clone() else {
        return;
    };
    world.resource_mut::<StateStack<S>>().return_to = None;
    let Some(top) = world.get_resource().map(State::<S>::get).cloned() else {
        return;
    };
    world.insert_resource(create_previous_state(top.clone()));
    // `State<S>` stays `top` during the exits. Otherwise Bevy would enter the sub-states of each
    // covered state.
    let mut exited = Some(top.clone());
    while let Some(state) = exited {
        run_half_transition(world, top.clone(), Some(state.clone()), None);
        let mut stack = world.resource_mut::<StateStack<S>>();
        exited = (state != target).then(|| stack.covered.pop()).flatten();
    }
    world.insert_resource(State::new(target.clone()));
    _ = world.try_run_schedule(OnTransition {
        exited: top,
        entered: target.clone(),
    });
    run_half_transition(world, target.clone(), None, Some(target));
}

/// Sets `State<S>` to `top`, and runs `StateTransition` for an exit without an entry, or an entry
/// without an exit.
fn run_half_transition<S: FreelyMutableState>(
    world: &mut World,
    top: S,
    exited: Option<S>,
    entered: Option<S>,
) {
    world.insert_resource(State::new(top));
    world.write_message(StateTransitionEvent {
        exited,
        entered,
        allow_same_state_transitions: false,
    });
    // Defer a `NextState` that `OnBlur` has set, because it would replace this transition.
    let next = core::mem::take(&mut *world.resource_mut::<NextState<S>>());
    _ = world.try_run_schedule(StateTransition);
    if !matches!(next, NextState::Unchanged) {
        world.insert_resource(next);
    }
}
