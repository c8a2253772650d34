//! The state stack resource, its schedules and its run condition.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_reflect::prelude::*;
use bevy_state::state::{State, States};

/// The schedule that runs when another state is pushed over the given state. The given state is
/// still `State<S>` while the schedule runs.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct OnBlur<S: States>(pub S);

/// The schedule that runs when a pop has made the given state the top of the stack again.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct OnFocus<S: States>(pub S);

/// The stack of covered states below `State<S>`.
///
/// Pushes and pops are queued, and applied in order after Bevy's `StateTransition` schedule.
#[derive(Resource, Reflect, Clone, Debug)]
#[reflect(Resource)]
pub struct StateStack<S: States> {
    /// The states below the top, from the bottom up.
    pub(super) covered: Vec<S>,
    /// The queued operations: `Some` is a push, and `None` is a pop.
    pub(super) requests: VecDeque<Option<S>>,
    /// A covered state that was set through `NextState`, to which the stack has yet to unwind.
    pub(super) return_to: Option<S>,
}

impl<S: States> Default for StateStack<S> {
    fn default() -> Self {
        Self {
            covered: Vec::new(),
            requests: VecDeque::new(),
            return_to: None,
        }
    }
}

impl<S: States> StateStack<S> {
    /// Queues a push of `state`, which covers the top state.
    ///
    /// If `state` is already in the stack, the push is ignored with a warning, because the members
    /// of the two entries could not be distinguished.
    pub fn push(&mut self, state: S) {
        self.requests.push_back(Some(state));
    }

    /// Queues a pop, which exits the top state and uncovers the state below it.
    ///
    /// If there is no covered state, the pop is ignored with a warning.
    pub fn pop(&mut self) {
        self.requests.push_back(None);
    }

    /// Returns the states below the top state, from the bottom up.
    pub fn covered(&self) -> &[S] {
        &self.covered
    }
}

/// Returns a run condition that is true while `state` is the top state or a covered state.
pub fn in_stack<S: States>(
    state: S,
) -> impl FnMut(Option<Res<State<S>>>, Option<Res<StateStack<S>>>) -> bool + Clone {
    move |top, stack| {
        top.is_some_and(|top| **top == state)
            || stack.is_some_and(|stack| stack.covered.contains(&state))
    }
}
