//! The source that both dimensions share. `dim2` and `dim3` each compile it as a submodule, and
//! supply the items that it imports from `super`.
//!
//! Rapier's own systems synchronize, step and write back the simulation. `plugin` schedules them,
//! and surrounds them with systems that make the result depend only on what user systems did:
//!
//! - `insertion_order`, `change_order` and `removals` make Rapier process entities in an order that
//!   is independent of archetypes.
//! - `change_tick_filter` and `removals` hide the effects of frame timing.
//! - `system_filter` disables the Rapier systems that `removals` runs itself.
//! - `context_reset` discards the internal state that earlier levels leave in a context.
//! - `late_writes` preserves user writes that the writeback would overwrite.
//! - `pause` excludes `Paused` and `Disabled` entities from the simulation.
//! - `collisions` filters the messages that a pause or a context reset causes.
//! - `checkpoint` registers all of this state for rollback.

use super::{bevy_rapier, body_parameters, register_dimension_types};

// Layers, lowest first. A module imports only from the groups above it.
mod change_tick_filter;
mod context;
mod insertion_order;
mod late_writes;

mod change_order;
mod pause;
mod system_filter;

mod collisions;

mod context_reset;
mod removals;

mod checkpoint;

pub(super) mod plugin;
