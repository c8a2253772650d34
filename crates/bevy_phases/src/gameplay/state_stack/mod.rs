//! A stack of Bevy states, in which `State<S>` is the top and the other states are covered.
//!
//! `stack.rs` has the resource that queues pushes and pops, and `transitions.rs` applies them through
//! Bevy's `StateTransition` schedule. `members.rs` pauses, disables or despawns the entities of the
//! affected states, and `pause_ownership.rs` records which markers a stack has inserted.

mod members;
mod pause_ownership;
mod plugin;
mod stack;
mod transitions;

pub use members::{EntityPolicy, StackEvent, StateMember};
pub use plugin::StateStackPlugin;
pub use stack::{OnBlur, OnFocus, StateStack, in_stack};
