//! The errors of saving and restoring checkpoints.

use bevy_ecs::prelude::*;
use bevy_phases_core::PhaseError;
use bevy_utils::prelude::ShortName;

/// The reason why a checkpoint could not be saved or restored. A failed call changes nothing.
#[doc(alias("RollbackError", "CheckpointError"))]
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HistoryError {
    /// Steps change types that are neither registered nor excluded with `not_simulated`.
    #[doc(alias = "UnregisteredTypes")]
    #[error(
        "steps change types that are not registered for rollback:{}\nRegister each type, or \
         exclude it with `not_simulated`",
        .0.iter().map(|entry| format!("\n- {entry}")).collect::<String>()
    )]
    Forgotten(Vec<ForgottenType>),
    /// An entity in the checkpoint has been despawned.
    #[error(
        "entity {entity}, which had [{}], was despawned after the checkpoint, and Bevy cannot \
         reuse its id: use `retire()` instead of `despawn()`, on it or on its ancestor",
        format_type_list(types)
    )]
    Despawned {
        /// The despawned entity with the lowest index.
        entity: Entity,
        /// The simulated types that the entity had.
        types: Vec<&'static str>,
    },
    /// A delayed command that was pending at the checkpoint has been applied or cancelled.
    #[doc(alias = "DelayedCommandApplied")]
    #[error(
        "a delayed command that was pending at the checkpoint has been applied or cancelled, and \
         cannot run again: keep the timer in a simulated component, or use a `Sequence`"
    )]
    DelayLanded,
    /// The checkpoint was saved in another world.
    #[doc(alias = "WorldMismatch")]
    #[error("the checkpoint is from another app: restore it in the app that saved it")]
    OtherApp,
    /// An earlier checkpoint was restored after this one was saved, or this one is more than 2³¹
    /// change ticks old.
    #[error(
        "the checkpoint of step {step} is invalid: an earlier checkpoint was restored after it \
         was saved, or it is too old. Save a new one when the simulation reaches that step again"
    )]
    Invalidated {
        /// The checkpoint's [step count](crate::Checkpoint::steps).
        step: u64,
    },
    /// The checkpoint was saved before the active recording or playback started.
    #[error("the checkpoint is from before the recording or the playback began: stop that first")]
    BeforeReplay,
    /// The [`History`](crate::History) has fewer steps than the rewind requested.
    #[doc(alias = "OutOfRange")]
    #[error("cannot rewind {asked} steps, because the history has {kept}: see `History::steps`")]
    TooFar {
        /// The requested number of steps.
        asked: u64,
        /// The available number of steps.
        kept: u64,
    },
    /// A step or a restore is running.
    #[error(
        "a step is running: save checkpoints in `Hook::AfterStep` or outside the fixed group, and \
         restore them outside the fixed group"
    )]
    InStep,
    /// A [`CheckpointParticipant`](crate::extension::CheckpointParticipant) cannot save or restore
    /// its state, for the given reason.
    #[error("{0}")]
    Rejected(String),
    /// The schedule could not be saved or restored.
    #[error(transparent)]
    Phase(#[from] PhaseError),
}

/// A type that steps change and that is not registered for rollback.
#[doc(alias = "UnregisteredType")]
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[error("`{name}`, {cause} `{system}`: call `{remedy}`")]
pub struct ForgottenType {
    /// The type's path. For a state or a message, it is the path of `S` or `M`.
    pub name: String,
    /// The name of a system that changes the type.
    pub system: String,
    pub(super) cause: &'static str,
    pub(super) remedy: &'static str,
}

/// Lists the last four of `types`. User types are registered last, so they are included.
fn format_type_list(types: &[&str]) -> String {
    let names = types.iter().rev().map(|name| ShortName(name).to_string());
    let ellipsis = (types.len() > 4).then(|| "...".into());
    Vec::from_iter(names.take(4).chain(ellipsis)).join(", ")
}
