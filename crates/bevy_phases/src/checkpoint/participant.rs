//! The extension point for simulation state that is not a component or a resource.

use core::any::TypeId;

use bevy_ecs::prelude::*;

use super::error::HistoryError;

/// Saves, validates and restores simulation state that a [`Copier`](crate::Copier) cannot reach,
/// such as a message queue or an external physics world.
///
/// Register it with
/// [`add_checkpoint_participant`](crate::SimulateAppExt::add_checkpoint_participant). Participants
/// are called in registration order, and only for checkpoints taken after their registration.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// use bevy_phases::extension::{CheckpointParticipant, HistoryStage};
///
/// /// An append-only log. A checkpoint needs only its length.
/// #[derive(Resource, Default)]
/// struct CombatLog(Vec<&'static str>);
///
/// impl CheckpointParticipant for CombatLog {
///     type Saved = usize;
///
///     fn save(world: &mut World) -> Result<usize, HistoryError> {
///         Ok(world.resource::<Self>().0.len())
///     }
///
///     fn restore(world: &mut World, length: &usize, stage: HistoryStage) {
///         if stage == HistoryStage::Restored {
///             world.resource_mut::<Self>().0.truncate(*length);
///         }
///     }
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// app.init_resource::<CombatLog>()
///     .add_checkpoint_participant::<CombatLog>()
///     .not_simulated::<CombatLog>()
///     .add_systems(Phase::FixedUpdate, |mut log: ResMut<CombatLog>| log.0.push("hit"));
/// let checkpoint = app.checkpoint()?;
/// app.step_fixed(3)?;
/// app.rewind_to(&checkpoint)?;
/// assert!(app.world().resource::<CombatLog>().0.is_empty());
/// # Ok::<(), BevyError>(())
/// ```
pub trait CheckpointParticipant: 'static {
    /// The state that a checkpoint stores for this participant.
    type Saved: Send + Sync + 'static;

    /// Captures the state, before components are copied. An error fails the checkpoint.
    fn save(world: &mut World) -> Result<Self::Saved, HistoryError>;

    /// Checks that `saved` can be restored, before anything changes. An error, usually
    /// [`HistoryError::Rejected`], fails the restore.
    fn validate(_world: &World, _saved: &Self::Saved) -> Result<(), HistoryError> {
        Ok(())
    }

    /// Restores `saved`. This is called at each `stage` of a restore, before that stage's observers.
    fn restore(_world: &mut World, _saved: &Self::Saved, _stage: HistoryStage) {}
}

/// The stages of saving and restoring a checkpoint. Each is also triggered as an event, for plugins
/// that have to flush or rebuild derived state.
#[doc(alias = "CheckpointEvent")]
#[derive(Event, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HistoryStage {
    /// A checkpoint is about to be saved.
    Saving,
    /// A restore has rolled back the schedule, and is about to change entities.
    Restoring,
    /// Entities have their saved sets of components, but values are not yet overwritten. Read the
    /// removals that the restore caused at this stage. It can occur several times in one restore.
    #[doc(alias = "StructureRestored")]
    Reshaped,
    /// The restore is complete.
    Restored,
}

/// The saved state of one participant, with its type erased.
pub(super) trait SavedParticipant: Send + Sync {
    fn validate(&self, world: &World) -> Result<(), HistoryError>;

    fn restore(&self, world: &mut World, stage: HistoryStage);
}

struct TypedParticipant<P: CheckpointParticipant>(P::Saved);

impl<P: CheckpointParticipant> SavedParticipant for TypedParticipant<P> {
    fn validate(&self, world: &World) -> Result<(), HistoryError> {
        P::validate(world, &self.0)
    }

    fn restore(&self, world: &mut World, stage: HistoryStage) {
        P::restore(world, &self.0, stage);
    }
}

type SaveResult = Result<Box<dyn SavedParticipant>, HistoryError>;

/// Saves the participant `P`.
pub(super) fn save_participant<P: CheckpointParticipant>(world: &mut World) -> SaveResult {
    Ok(Box::new(TypedParticipant::<P>(P::save(world)?)))
}

/// The save function of each registered participant.
#[derive(Resource, Default)]
pub(super) struct Participants(pub(super) Vec<(TypeId, fn(&mut World) -> SaveResult)>);

/// Adds `P` to future checkpoints, unless it is already registered.
pub(crate) fn register_participant<P: CheckpointParticipant>(world: &mut World) {
    let mut participants = world.get_resource_or_init::<Participants>();
    let type_id = TypeId::of::<P>();
    if participants.0.iter().all(|(id, _)| *id != type_id) {
        participants.0.push((type_id, save_participant::<P>));
    }
}
