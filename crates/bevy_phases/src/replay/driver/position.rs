//! Keeps a recording or a playback consistent with the simulation across a restore.

use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_phases_core::ScheduleRestored;

use super::session::{Session, end_playback};
use super::status::ReplayStatus;
use crate::checkpoint::participant::{CheckpointParticipant, HistoryStage};
use crate::checkpoint::{HistoryError, RestoreInProgress};

/// The progress of a recording or a playback, as a checkpoint saves it.
#[derive(Clone, Copy)]
pub(super) struct ReplayPosition {
    /// The [`Session::id`] of the recording or playback.
    session_id: u64,
    /// The step that runs next.
    step: u32,
}

impl ReplayPosition {
    /// Returns the current position, or `None` if nothing is being recorded or played.
    fn from_world(world: &World) -> Option<Self> {
        match *world.get_resource()? {
            ReplayStatus::Recording { steps: step } | ReplayStatus::Playing { step, .. } => {
                let session_id = world.resource::<Session>().id;
                Some(Self { session_id, step })
            }
            _ => None,
        }
    }
}

/// Moves a playback to the restored step, or truncates a recording there. A checkpoint from before
/// the active session cannot be restored.
impl CheckpointParticipant for ReplayPosition {
    type Saved = Option<Self>;

    fn save(world: &mut World) -> Result<Option<Self>, HistoryError> {
        Ok(Self::from_world(world))
    }

    fn validate(world: &World, saved: &Option<Self>) -> Result<(), HistoryError> {
        let saved_id = saved.map(|saved| saved.session_id);
        let is_valid = Self::from_world(world).is_none_or(|now| saved_id == Some(now.session_id));
        is_valid.then_some(()).ok_or(HistoryError::BeforeReplay)
    }

    fn restore(world: &mut World, saved: &Option<Self>, stage: HistoryStage) {
        let (Some(saved), HistoryStage::Restoring) = (saved, stage) else {
            return;
        };
        match world.resource_mut::<ReplayStatus>().into_inner() {
            ReplayStatus::Playing { step, .. } => *step = saved.step,
            ReplayStatus::Recording { steps } => {
                *steps = saved.step;
                world.resource_mut::<Session>().truncate(saved.step);
            }
            _ => {}
        }
    }
}

/// Interrupts a recording or a playback that has run a step when a `ScheduleSnapshot` is restored.
/// A snapshot restores the clock and leaves the state to user code, which a replay cannot
/// reproduce.
pub(super) fn interrupt_on_snapshot_restore(_: On<ScheduleRestored>, mut world: DeferredWorld) {
    let steps = ReplayPosition::from_world(&world).map_or(0, |position| position.step);
    if steps > 0 && !RestoreInProgress::is_set(&world) {
        log::warn!(
            "the replay ends after {steps} steps, because a schedule snapshot was restored: use \
             `rollback_to` or `rewind_to`, which also restore the replay position"
        );
        let status = ReplayStatus::Interrupted { steps };
        let previous = core::mem::replace(&mut *world.resource_mut(), status);
        if let ReplayStatus::Playing { .. } = previous {
            let command = move |world: &mut World| end_playback(world, status);
            world.commands().queue(command);
        }
    }
}
