//! Finds the step, the system and the value that cause a desync.
//!
//! [`check_determinism`] plays one [`Replay`](crate::Replay) several times, each time in a new app
//! and under a different [`Variation`]: other frame rates, pauses, other query orders or rollbacks.
//! A deterministic simulation has the same state after each step in every run. Otherwise the check
//! returns a [`Divergence`], usually with the first [`Difference`]. [`DeterminismCheck`] configures
//! the check.
//!
//! # Architecture
//!
//! `check.rs` runs three stages:
//!
//! 1. **Detect.** A baseline run records a [digest](crate::checksum) of the state after each step.
//!    A run for each variation (`run.rs`) compares its digests with those, and the earliest
//!    mismatch is kept.
//! 2. **Trace.** The baseline and the diverging run are played again. In the mismatching step and
//!    the frames before it, `trace_recorder.rs` copies the state (`state_copy.rs`) after every
//!    system.
//! 3. **Attribute.** `attribution.rs` compares the two traces to find the system, the entity and
//!    the type, `value_diff.rs` finds the field, and `report.rs` formats the result.
//!
//! The [guide](crate::guide::replay) lists the common causes of a divergence.
#![doc(alias("desync", "divergence", "sync_test"))]

mod attribution;
mod check;
mod report;
mod run;
mod state_copy;
mod trace_recorder;
mod value_diff;
mod variation;

pub use check::{DeterminismCheck, check_determinism};
pub use report::{Difference, Divergence};
pub use variation::Variation;
