//! State transitions between steps, and pausing entities.
//!
//! Bevy runs `StateTransition` once per frame, so the number of steps between a request and its
//! transition would depend on the frame rate. This module removes that dependency, with no setup:
//!
//! - If a step has requested a transition,
//!   [`HookSystems::ChangeStates`](crate::HookSystems::ChangeStates) runs `StateTransition` before
//!   the next step. The transition schedules see that step's input.
//! - An `OnEnter` or `OnExit` system may request another transition, so the schedule is repeated
//!   until no state changes. A chain of more than 32 transitions logs a warning once, and continues
//!   in later frames.
//! - If steps read a state, the transitions that startup requested finish before the first step.
//!
//! Bevy has no list of state types, so an internal index derives one from the access of the systems
//! in `StateTransition`. The index also records which states the steps read or write, and the
//! [state stacks](crate::StateStack), whose pushes and pops are applied with the transitions.
//!
//! [`Paused`] is independent of states: it makes the built-in systems skip one entity.
//!
//! The [guide](crate::guide::states) has examples.

mod index;
mod paused;
mod transitions;

pub(crate) use index::{StateIndex, StateStackEntry};
pub use paused::Paused;
#[cfg(feature = "serialize")]
pub(crate) use transitions::run_transitions_to_fixpoint;
pub(crate) use transitions::{
    AfterStepTransitions, BeforeStepTransitions, add_step_transitions, apply_stacks,
    refresh_state_index,
};
