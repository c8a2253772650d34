//! The `World` and `App` methods that save and restore checkpoints.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_phases_core::PhaseAppExt;

use super::error::HistoryError;
use super::history::History;
use super::restore::{RestoreMode, restore_checkpoint};
use super::save::{Checkpoint, check_between_steps};

/// Saves and restores checkpoints, on `World` and `App`. A call that fails changes nothing.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// #[derive(Resource, Reflect, Clone, Default)]
/// struct Score(u32);
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// app.init_resource::<Score>()
///     .simulate::<Score>()
///     .add_systems(Phase::FixedUpdate, |mut score: ResMut<Score>| score.0 += 1);
/// app.step_fixed(3)?;
/// let checkpoint = app.checkpoint()?;
/// app.step_fixed(5)?;
/// app.rollback_to(&checkpoint)?;
/// assert_eq!(app.world().resource::<Score>().0, 3);
/// # Ok::<(), BevyError>(())
/// ```
#[doc(alias = "RollbackControl")]
pub trait HistoryControl {
    /// Saves the whole simulation between two steps. An `App` first runs its startup if necessary.
    ///
    /// It fails during a step, or if steps change a type that is not
    /// [registered](crate::SimulateAppExt).
    #[doc(alias("save", "snapshot"))]
    fn checkpoint(&mut self) -> Result<Checkpoint, HistoryError>;

    /// Restores `checkpoint` in order to resimulate the undone steps with corrected input.
    ///
    /// [`is_resimulating`](crate::is_resimulating) is true until those steps have run again. Later
    /// checkpoints become invalid.
    #[doc(alias("restore", "load", "resimulate"))]
    fn rollback_to(&mut self, checkpoint: &Checkpoint) -> Result<(), HistoryError>;

    /// Restores `checkpoint` and discards the undone steps, so the next steps are not resimulated
    /// ones. Later checkpoints become invalid.
    #[doc(alias("restore", "undo"))]
    fn rewind_to(&mut self, checkpoint: &Checkpoint) -> Result<(), HistoryError>;

    /// Rewinds by `steps` steps, to a checkpoint that [`HistoryPlugin`](crate::HistoryPlugin) saved.
    /// It fails if `steps` is greater than [`History::steps`].
    fn rewind(&mut self, steps: u64) -> Result<(), HistoryError>;
}

/// Restores `target`, and removes the undone steps from the [`History`].
fn restore(world: &mut World, target: &Checkpoint, mode: RestoreMode) -> Result<(), HistoryError> {
    restore_checkpoint(world, target, mode)?;
    if let Some(mut history) = world.get_resource_mut::<History>() {
        history.truncate_to(target);
    }
    Ok(())
}

impl HistoryControl for World {
    fn checkpoint(&mut self) -> Result<Checkpoint, HistoryError> {
        Checkpoint::save(self)
    }

    fn rollback_to(&mut self, checkpoint: &Checkpoint) -> Result<(), HistoryError> {
        restore(self, checkpoint, RestoreMode::Rollback)
    }

    fn rewind_to(&mut self, checkpoint: &Checkpoint) -> Result<(), HistoryError> {
        restore(self, checkpoint, RestoreMode::Rewind)
    }

    fn rewind(&mut self, steps: u64) -> Result<(), HistoryError> {
        self.rewind_to(&History::find_checkpoint(self, steps)?)
    }
}

impl HistoryControl for App {
    fn checkpoint(&mut self) -> Result<Checkpoint, HistoryError> {
        check_between_steps(self.world())?;
        self.run_startup();
        self.world_mut().checkpoint()
    }

    fn rollback_to(&mut self, checkpoint: &Checkpoint) -> Result<(), HistoryError> {
        self.world_mut().rollback_to(checkpoint)
    }

    fn rewind_to(&mut self, checkpoint: &Checkpoint) -> Result<(), HistoryError> {
        self.world_mut().rewind_to(checkpoint)
    }

    fn rewind(&mut self, steps: u64) -> Result<(), HistoryError> {
        self.world_mut().rewind(steps)
    }
}
