//! The integration tests. Each directory tests the module with the same name.

mod support;

mod all_features;
mod architecture;
mod checkpoint;
mod clock;
#[cfg(feature = "compat")]
mod compat;
#[cfg(feature = "serialize")]
mod determinism;
mod dev_tools;
mod gameplay;
mod input;
mod interpolation;
mod message;
mod phase;
mod physics;
#[cfg(feature = "serialize")]
mod replay;
mod scheduler;
mod snapshot;
mod state;
mod system;
mod transform;
