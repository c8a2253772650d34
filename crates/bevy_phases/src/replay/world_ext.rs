//! The `World` methods that start and stop a recording or a playback.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_phases_core::{FrameStatus, PhaseError};

use super::driver::{PlaybackMode, ReplaySeed, ReplayStatus, Session, end_playback};
use super::format::{Replay, ReplayError};
use super::seek::{Keyframes, seek_to};
use crate::schedule::replay_started::FreshStart;

/// Starts and stops recording and playback. Both begin with the next step, so start them when the
/// app is in a reproducible state, such as before the first frame.
pub trait ReplayWorldExt {
    /// Starts a recording, and sets [`ReplaySeed`] to `seed`.
    ///
    /// # Errors
    /// [`ReplayError::Busy`] if a replay is playing or a recording has not been stopped, and
    /// [`ReplayError::Phase`] inside a step or without [`ReplayPlugin`](super::ReplayPlugin).
    fn start_recording(&mut self, seed: u64) -> Result<(), ReplayError>;

    /// Returns a copy of the current recording without stopping it, for example for a bug report.
    /// The copy includes a step that is running or has panicked.
    fn recording(&self) -> Option<Replay>;

    /// Stops the recording and returns it, if there is one.
    fn stop_recording(&mut self) -> Option<Replay>;

    /// Starts playing `replay`, and sets [`ReplaySeed`] to its seed. The fixed clock is set to the
    /// recorded one before each step.
    ///
    /// # Errors
    /// [`ReplayError::Incompatible`] if the app does not record the inputs that `replay` contains,
    /// and the errors of [`start_recording`](Self::start_recording).
    fn start_playback(&mut self, replay: Replay) -> Result<(), ReplayError>;

    /// Moves the playback so that `step` runs next. Seeking remains possible after the playback
    /// has ended, until a live step runs. A seek may invalidate existing checkpoints.
    ///
    /// # Errors
    /// - [`ReplayError::NotPlaying`] if there is no playback.
    /// - [`ReplayError::Phase`] inside the fixed group.
    /// - [`ReplayError::PastTheEnd`] if `step` is greater than the replay's length.
    /// - [`ReplayError::NotSimulated`] or [`ReplayError::History`] if a backward seek has no
    ///   checkpoint to restore. Checkpoints need [`simulate`](crate::SimulateAppExt::simulate).
    /// - A mismatch or [`ReplayError::Stalled`] if the playback stops before `step`.
    fn seek_playback(&mut self, step: u32) -> Result<(), ReplayError>;

    /// Stops the playback, if there is one. Steps read live input again.
    fn stop_playback(&mut self);
}

impl ReplayWorldExt for World {
    fn start_recording(&mut self, seed: u64) -> Result<(), ReplayError> {
        check_can_start(self)?;
        self.resource_mut::<Session>().begin_recording(seed);
        publish_start(self, seed, ReplayStatus::Recording { steps: 0 });
        Ok(())
    }

    fn recording(&self) -> Option<Replay> {
        let data = self.get_resource::<Session>()?.recording.as_deref()?;
        Some(Replay(Arc::new(data.clone())))
    }

    fn stop_recording(&mut self) -> Option<Replay> {
        let data = self.get_resource_mut::<Session>()?.recording.take()?;
        self.insert_resource(ReplayStatus::Idle);
        Some(Replay(data.into()))
    }

    fn start_playback(&mut self, replay: Replay) -> Result<(), ReplayError> {
        start_playback(self, replay, PlaybackMode::Interactive)
    }

    fn seek_playback(&mut self, step: u32) -> Result<(), ReplayError> {
        seek_to(self, step)
    }

    fn stop_playback(&mut self) {
        if let Some(ReplayStatus::Playing { .. }) = self.get_resource() {
            self.insert_resource(ReplayStatus::Idle);
        }
        if let Some(mut session) = self.get_resource_mut::<Session>() {
            session.playback = None;
            self.insert_resource(Keyframes::default());
        }
    }
}

/// [`ReplayWorldExt::start_playback`] in the given `mode`. An empty replay finishes immediately.
pub(crate) fn start_playback(
    world: &mut World,
    replay: Replay,
    mode: PlaybackMode,
) -> Result<(), ReplayError> {
    check_can_start(world)?;
    Session::check_compatibility(world, &replay.0)?;
    let (seed, steps) = (replay.seed(), replay.steps());
    world.resource_mut::<Session>().begin_playback(replay, mode);
    publish_start(world, seed, ReplayStatus::Playing { step: 0, steps });
    if steps == 0 {
        end_playback(world, ReplayStatus::Finished { steps });
    }
    Ok(())
}

/// Sets [`ReplaySeed`] and [`ReplayStatus`], triggers [`FreshStart`], and applies the commands of
/// its observers.
fn publish_start(world: &mut World, seed: u64, status: ReplayStatus) {
    world.insert_resource(ReplaySeed(seed));
    world.insert_resource(status);
    world.trigger(FreshStart);
    world.flush();
}

/// Fails if the plugin is missing, a recording or a playback is active, or a step is running.
fn check_can_start(world: &World) -> Result<(), ReplayError> {
    let status = world.get_resource::<ReplayStatus>();
    let status = status.ok_or(PhaseError::MissingPlugin("ReplayPlugin"))?;
    let is_recording = world.resource::<Session>().recording.is_some();
    if is_recording || matches!(status, ReplayStatus::Playing { .. }) {
        return Err(ReplayError::Busy);
    }
    // Starting between two steps is allowed, because a state transition there may start a level.
    match world.get_resource::<FrameStatus>() {
        Some(frame) if frame.is_in_step() => Ok(frame.check_outside_fixed_group()?),
        _ => Ok(()),
    }
}
