//! The state of the active recording or playback.

use std::path::PathBuf;

use bevy_ecs::prelude::*;

use super::channel::Channel;
use super::message_channel::{MessageChannels, describe_unknown_track};
use super::status::{PlaybackEnded, ReplayStatus};
use crate::replay::format::{Replay, ReplayData, ReplayError, Track};

/// The active recording or playback, and the configuration that all of them share.
#[derive(Resource, Default)]
pub(crate) struct Session {
    /// The channels of recorded resources and buttons, with their keys in the file.
    pub(super) channels: Vec<(&'static str, Box<dyn Channel>)>,
    /// The recorded data, until `stop_recording` takes it.
    pub(crate) recording: Option<Box<ReplayData>>,
    /// The replay that is playing. It is retained after its last step until a live step begins, so
    /// that a backward seek remains possible.
    pub(crate) playback: Option<Replay>,
    pub(crate) mode: PlaybackMode,
    /// Incremented at the start of each recording and playback.
    pub(crate) id: u64,
    /// The first step of the playback whose checksums differed, and the types that differed.
    pub(super) mismatch: Option<(u32, Vec<String>)>,
    /// The replay step that is running. It remains set if the step panics.
    pub(super) running_step: Option<u32>,
    /// The replay step that has just completed. `None` after a live step.
    pub(crate) completed_step: Option<u32>,
    /// Whether a fast-forward is running. Its remaining steps are cancelled if the playback ends.
    pub(crate) is_fast_forwarding: bool,
    /// Whether the playback has applied the schedule state from the start of the recording.
    pub(super) has_applied_schedule: bool,
    /// The path given to `save_replay_on_panic`.
    pub(crate) panic_save_path: Option<PathBuf>,
}

/// Saves the recording after a panic outside a step. `App::run` owns the app, so no other code can
/// observe such a panic. A panic in a step is handled earlier, when the fixed group exits.
impl Drop for Session {
    fn drop(&mut self) {
        if std::thread::panicking() && self.running_step.is_none() {
            self.save_after_panic();
        }
    }
}

/// Determines whether a playback saves keyframes, and whether a checksum mismatch ends it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum PlaybackMode {
    /// For `start_playback`: saves keyframes for seeking, and ends at a mismatch.
    #[default]
    Interactive,
    /// For `verify_replay`: saves no keyframes, and ends at a mismatch.
    Verifying,
    /// For `check_determinism`: saves no keyframes, and continues after a mismatch.
    Comparing,
}

impl Session {
    /// Registers `channel` under the key `name`.
    ///
    /// # Panics
    /// If a channel already has that name.
    #[track_caller]
    pub(crate) fn add_channel(world: &mut World, name: &'static str, channel: impl Channel) {
        let mut session = world.get_resource_or_init::<Self>();
        assert!(
            !session.has_channel(name),
            "`{name}` is recorded twice: choose a unique name"
        );
        session.channels.push((name, Box::new(channel)));
    }

    fn has_channel(&self, name: &str) -> bool {
        self.channels.iter().any(|(key, _)| *key == name)
    }

    /// Writes the recording to [`Self::panic_save_path`], if both exist, and logs the result.
    pub(super) fn save_after_panic(&self) {
        if let Some((path, data)) = self.panic_save_path.as_ref().zip(self.recording.clone()) {
            match Replay(data.into()).save(path) {
                Ok(()) => log::error!("saved the recording after a panic: {}", path.display()),
                Err(error) => log::error!("cannot save the recording after a panic: {error}"),
            }
        }
    }

    /// Assigns a new id, and clears the state of the previous recording or playback.
    fn reset(&mut self) {
        self.truncate(0);
        self.id += 1;
        (self.playback, self.mismatch, self.completed_step) = (None, None, None);
        self.has_applied_schedule = false;
    }

    /// Shortens the recording, if there is one, to `step_count` steps. Also discards the running
    /// step and the channels' cached state.
    pub(super) fn truncate(&mut self, step_count: u32) {
        self.running_step = None;
        for (_, channel) in &mut self.channels {
            channel.reset();
        }
        if let Some(data) = &mut self.recording {
            data.truncate(step_count);
        }
    }

    /// Starts a recording that has an empty track for each channel.
    pub(crate) fn begin_recording(&mut self, seed: u64) {
        self.reset();
        let data = self.recording.insert(Box::new(ReplayData::new(seed)));
        for &(name, _) in &self.channels {
            data.resources.insert(name.into(), Track::default());
        }
    }

    /// Starts playing `replay`, which must have passed [`Self::check_compatibility`].
    pub(crate) fn begin_playback(&mut self, replay: Replay, mode: PlaybackMode) {
        self.reset();
        (self.playback, self.mode) = (Some(replay), mode);
    }

    /// Fails with `ReplayError::Incompatible` if a track in `data` has no channel or does not
    /// deserialize, or if a resource or button channel has no track.
    pub(crate) fn check_compatibility(world: &World, data: &ReplayData) -> Result<(), ReplayError> {
        let session = world.resource::<Self>();
        if let Some(name) = data.resources.keys().find(|key| !session.has_channel(key)) {
            return Err(ReplayError::incompatible(describe_unknown_track(name)));
        }
        for (name, channel) in &session.channels {
            let track = data.resources.get(*name);
            let track = track.ok_or_else(|| ReplayError::missing_track(name))?;
            let result = track.check_entries(name, |entry| channel.validate_entry(entry));
            result.map_err(ReplayError::incompatible)?;
        }
        let message_channels = world.resource::<MessageChannels>();
        let result = message_channels.validate_tracks(&data.messages);
        result.map_err(ReplayError::incompatible)
    }

    /// Returns the error for the playback's first checksum mismatch, if there was one.
    pub(crate) fn mismatch_error(&self) -> Option<ReplayError> {
        match self.mismatch.clone()? {
            (step, types) if types.is_empty() => Some(ReplayError::Mismatch { step }),
            (step, types) => Some(ReplayError::StateMismatch { step, types }),
        }
    }
}

/// Sets the final `status` of a playback, and triggers [`PlaybackEnded`].
pub(crate) fn end_playback(world: &mut World, status: ReplayStatus) {
    world.insert_resource(status);
    world.trigger(PlaybackEnded(status));
}
