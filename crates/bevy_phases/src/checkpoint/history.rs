//! A sliding window with one checkpoint per step, for rewinding.

use core::time::Duration;
use std::collections::VecDeque;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_phases_core::{PhaseAppExt, PhaseError, ScheduleRestored};

use super::error::HistoryError;
use super::insertions::enable_tracking;
use super::restore_flag::RestoreInProgress;
use super::save::Checkpoint;
use crate::schedule::HookSystems;
use crate::schedule::replay_started::FreshStart;

/// Saves a checkpoint after each step and keeps the most recent ones, for
/// [`rewind`](crate::HistoryControl::rewind).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// # use std::time::Duration;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// app.add_plugins(HistoryPlugin::new(Duration::from_secs(10)));
/// app.step_fixed(100)?;
/// app.rewind(30)?;
/// assert_eq!(app.world().resource::<FixedStepCount>().get(), 70);
/// # Ok::<(), BevyError>(())
/// ```
#[doc(alias("RewindPlugin", "time travel"))]
#[derive(Clone, Copy, Debug)]
pub struct HistoryPlugin {
    span: Duration,
}

impl HistoryPlugin {
    /// Keeps the checkpoints of the last `span` of simulated time.
    pub fn new(span: Duration) -> Self {
        Self { span }
    }
}

impl Plugin for HistoryPlugin {
    fn build(&self, app: &mut App) {
        enable_tracking(app.world_mut());
        let is_empty = |history: Res<History>| history.checkpoints.is_empty();
        app.insert_resource(History {
            span: self.span,
            checkpoints: VecDeque::new(),
            error: None,
        })
        .add_engine_systems(HookSystems::BeginHistory, save_history.run_if(is_empty))
        .add_engine_systems(HookSystems::Save, save_history)
        // A recording or a playback cannot be rewound to before its start.
        .add_observer(|_: On<FreshStart>, mut history: ResMut<History>| history.clear())
        .add_observer(|_: On<ScheduleRestored>, mut world: DeferredWorld| {
            // User code has loaded a state that is unrelated to these checkpoints.
            if !RestoreInProgress::is_set(&world) {
                world.resource_mut::<History>().clear();
            }
        });
    }
}

/// The checkpoints that [`HistoryPlugin`] has saved, for consecutive steps.
#[derive(Resource, Debug)]
pub struct History {
    span: Duration,
    checkpoints: VecDeque<Checkpoint>,
    /// The error of the latest attempt to save a checkpoint, if it failed.
    error: Option<HistoryError>,
}

impl History {
    /// The maximum number of steps that [`rewind`](crate::HistoryControl::rewind) can undo.
    pub fn steps(&self) -> u64 {
        self.checkpoints.len().saturating_sub(1) as u64
    }

    /// Drops all checkpoints, for example when a new level begins.
    pub fn clear(&mut self) {
        self.checkpoints.clear();
    }

    /// Returns the checkpoint from `steps` steps ago.
    pub(super) fn find_checkpoint(world: &World, steps: u64) -> Result<Checkpoint, HistoryError> {
        let history = world.get_resource::<Self>();
        let history = history.ok_or(PhaseError::MissingPlugin("HistoryPlugin"))?;
        history.error.clone().map_or(Ok(()), Err)?;
        let age = usize::try_from(steps).unwrap_or(usize::MAX);
        let checkpoint = history.checkpoints.iter().nth_back(age);
        checkpoint.cloned().ok_or(HistoryError::TooFar {
            asked: steps,
            kept: history.steps(),
        })
    }

    /// Makes `checkpoint`, which has just been restored, the latest one.
    pub(super) fn truncate_to(&mut self, checkpoint: &Checkpoint) {
        let is_undone = |latest: &mut Checkpoint| latest.steps() >= checkpoint.steps();
        while self.checkpoints.pop_back_if(is_undone).is_some() {}
        self.push(checkpoint.clone());
    }

    /// Appends `checkpoint`, and drops the checkpoints that are more than `span` older.
    fn push(&mut self, checkpoint: Checkpoint) {
        // Steps are not consecutive if a playback has set the clock.
        let latest = self.checkpoints.back();
        if latest.is_some_and(|latest| latest.steps() + 1 != checkpoint.steps()) {
            self.clear();
        }
        let start = checkpoint.0.elapsed.saturating_sub(self.span);
        let is_expired = |oldest: &mut Checkpoint| oldest.0.elapsed < start;
        while self.checkpoints.pop_front_if(is_expired).is_some() {}
        self.checkpoints.push_back(checkpoint);
    }
}

/// Appends a checkpoint to the [`History`]. On failure it clears the history, and logs a new error.
fn save_history(world: &mut World) {
    let result = Checkpoint::save(world);
    let mut history = world.resource_mut::<History>();
    let previous_error = core::mem::replace(&mut history.error, result.clone().err());
    match result {
        Ok(checkpoint) => history.push(checkpoint),
        Err(error) => {
            history.clear();
            if previous_error.as_ref() != Some(&error) {
                log::error!("no history is kept, because {error}");
            }
        }
    }
}
