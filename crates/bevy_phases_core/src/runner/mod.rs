//! Decides which leaf runs when: startup, frames, fixed steps and shutdown.
//!
//! [`PhasesCorePlugin`](crate::PhasesCorePlugin) replaces three of Bevy's systems: the runners of
//! `Main` and `FixedMain`, and the fixed loop. Each replacement joins the system set of the
//! original, so ordering constraints from other plugins still apply.
//!
//! - `lifecycle` runs startup, each frame and shutdown.
//! - `layout` merges the phases and hooks into Bevy's schedule order. The layout is rebuilt when
//!   that order changes, so plugin order does not matter.
//! - `dispatch` executes the layout, and passes each leaf to the default
//!   [`scheduler`](crate::scheduler) or to a custom [`Pipeline`](crate::Pipeline).
//! - `fixed_loop` runs the steps of a frame, and `fixed_loop_state` advances the
//!   [`clock`](crate::clock) between them.
//! - `hooks` runs the systems at a [`Hook`](crate::Hook).
//! - `manual_dispatch` implements [`run_phase`](crate::PhaseControl::run_phase) and
//!   [`step_fixed`](crate::PhaseControl::step_fixed).

mod dispatch;
mod fixed_loop;
mod fixed_loop_state;
mod hooks;
mod layout;
mod lifecycle;
mod manual_dispatch;

pub(crate) use dispatch::{CustomRunner, Dispatcher, LeafRunner, run_fixed_leaves};
pub(crate) use fixed_loop_state::FixedLoopState;
pub use lifecycle::OutOfTurn;
pub(crate) use lifecycle::{LifecycleState, run_main, run_shutdown, run_startup};
pub(crate) use manual_dispatch::{run_phase, step_fixed};
