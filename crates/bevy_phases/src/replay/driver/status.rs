//! The public state of a recording or a playback.

use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;

/// The seed of the run that is being recorded or played. Seed all random number generators from it.
#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Resource, Default)]
pub struct ReplaySeed(pub u64);

/// The state of the recording or playback. Steps are counted from the start of the recording.
#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub enum ReplayStatus {
    /// Nothing is being recorded or played.
    #[default]
    Idle,
    /// A recording is active.
    Recording {
        /// The number of completed steps.
        steps: u32,
    },
    /// A playback is active, and steps ignore live input.
    Playing {
        /// The step that is running, or runs next.
        step: u32,
        /// The length of the replay.
        steps: u32,
    },
    /// A playback reached its end. Steps read live input again.
    Finished {
        /// The length of the replay.
        steps: u32,
    },
    /// A playback stopped because a checksum differs. Steps read live input again.
    #[doc(alias = "Desync")]
    Mismatch {
        /// The first step whose checksum differs.
        step: u32,
    },
    /// `restore_schedule` or `rollback_schedule` ended a recording or a playback, or a recording
    /// exceeded a limit. The log has the cause. `stop_recording` returns the recorded steps, and
    /// must be called before another recording or playback can start.
    Interrupted {
        /// The number of steps before the interruption.
        steps: u32,
    },
}

/// Triggered immediately after a playback's last step, with the final status. An observer that
/// pauses `Time<Virtual>` stops the simulation at exactly that step.
#[derive(Event, Clone, Copy, Debug)]
pub struct PlaybackEnded(pub ReplayStatus);
