//! Checkpoints, rollback and rewind.
//!
//! A [`Checkpoint`] is an in-memory snapshot of the simulation between two steps. Register the
//! types that steps change with [`SimulateAppExt`], then save and restore with [`HistoryControl`].
//! [`HistoryPlugin`] saves a checkpoint after every step, for rewinding. [`Retire`] despawns an
//! entity in a way that a restore can undo.
//!
//! # Saving
//!
//! A checkpoint contains the schedule's state, the table rows of the simulated entities, the order
//! of children, a column for each type in the [registry](crate::registry), and the state of each
//! [`CheckpointParticipant`](crate::extension::CheckpointParticipant). Columns are stored in chunks
//! of 128 rows, and an unchanged chunk is shared with the previous checkpoint. Saving fails if steps
//! change a type that is not registered.
//!
//! # Restoring
//!
//! A restore first validates everything, so a failed call changes nothing. It then rolls back the
//! schedule, revives retired entities, despawns newer ones, inserts and removes components, sorts
//! table rows into their saved order, and finally overwrites the values that have changed.
//!
//! The [guide](crate::guide::rollback) explains the rules that a game has to follow.
#![doc(alias("rollback", "rewind", "snapshot"))]

mod children_order;
mod column;
mod control;
mod error;
mod history;
mod insertions;
#[cfg(feature = "serialize")]
mod keyframe;
pub(crate) mod participant;
mod registration;
mod restore;
mod restore_flag;
mod retire;
mod save;
mod state_snapshot;
mod system_state;
mod table_layout;
mod tracker;
mod unregistered_types;

pub use control::HistoryControl;
pub use error::{ForgottenType, HistoryError};
pub use history::{History, HistoryPlugin};
#[cfg(feature = "serialize")]
pub(crate) use keyframe::Keyframe;
pub use registration::SimulateAppExt;
pub(crate) use restore_flag::RestoreInProgress;
pub use restore_flag::is_restoring;
pub use retire::Retire;
pub(crate) use retire::retire_or_despawn;
pub use save::Checkpoint;
pub(crate) use save::add_checkpoints;
pub(crate) use state_snapshot::{
    ActiveStates, StateRestored, register_state, register_state_resource,
};
#[cfg(feature = "serialize")]
pub(crate) use system_state::StepQueueSwap;
