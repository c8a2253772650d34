//! Tests of the `gameplay` module.

#[cfg(feature = "animation")]
mod animation;
mod delayed_commands;
mod sequences;
mod state_stack;
mod ttl;
