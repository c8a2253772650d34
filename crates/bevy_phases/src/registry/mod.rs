//! Which types and entities are simulated, and how each type is copied.
//!
//! The registry has one entry for each simulated component or resource type. An entry holds the
//! type-erased functions that the type supports: a column, with which
//! [checkpoints](crate::checkpoint) save and restore its values, and a hasher, with which
//! [checksums](crate::checksum) cover them. [`SimulateAppExt`](crate::SimulateAppExt) adds entries.
//!
//! Both functions visit only the entities that have the [`Simulated`] marker. A [`Copier`]
//! customizes how a type's values are copied, and [`Cloned`] is the default.

pub(crate) mod chunk;
mod entities;
mod entry;
mod strategy;

pub use entities::Simulated;
pub(crate) use entities::{
    collect_subtree, get_saved_components, is_subtree_simulated, require_simulated,
};
pub(crate) use entry::{
    Column, RestoreTick, SavedColumn, SimulatedType, SimulationRegistry, TypeHasher,
};
pub use strategy::{Cloned, Copier};
