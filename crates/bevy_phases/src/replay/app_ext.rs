//! The `App` methods that configure recording and verify a replay.

use core::time::Duration;
use std::path::PathBuf;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_phases_core::PhaseAppExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::driver::{
    ButtonChannel, MessageChannels, PlaybackMode, ReplayStatus, ResourceChannel, Session,
    check_checksum_support,
};
use super::fast_forward::fast_forward_to;
use super::format::{Replay, ReplayError};
use super::world_ext::{ReplayWorldExt, start_playback};
use crate::checksum::CustomChecksums;
use crate::input::{InputAppExt, Latchable};

/// The number of steps between two zero-length frames of a verification. The frames let Bevy clear
/// its message queues.
const STEPS_PER_FRAME: u32 = 64;

/// Configures what a replay records in addition to Bevy's input, and verifies replays headless.
pub trait ReplayAppExt {
    /// Records the value that the resource `R` has at the start of each step. Use it for input that
    /// is written outside the simulation, such as an aim point. `name` is its key in the file.
    ///
    /// # Panics
    /// If a resource or a button type is already recorded under `name`.
    fn record_resource<R>(&mut self, name: &'static str) -> &mut Self
    where
        R: Resource + Clone + PartialEq + Serialize + DeserializeOwned;

    /// Latches `ButtonInput<T>` as [`latch_buttons`](InputAppExt::latch_buttons) does, and
    /// records it. `name` is its key in the file.
    ///
    /// # Panics
    /// If a resource or a button type is already recorded under `name`.
    fn record_buttons<T>(&mut self, name: &'static str) -> &mut Self
    where
        T: Latchable + Serialize + DeserializeOwned;

    /// Records the messages of type `M` that frame systems write and fixed systems read, such as a
    /// click on a UI button. `name` is their key in the file.
    ///
    /// # Panics
    /// If `M` is already recorded, or another message type is recorded under `name`.
    fn record_message<M>(&mut self, name: &'static str) -> &mut Self
    where
        M: Message + Clone + Serialize + DeserializeOwned;

    /// Saves the recording to `path` if a step panics, up to and including that step. Any other
    /// panic saves it too if the app is dropped during unwinding, as it is under `App::run`.
    fn save_replay_on_panic(&mut self, path: impl Into<PathBuf>) -> &mut Self;

    /// Adds a `system` that returns a checksum after each recorded or played step, for state that
    /// is not registered with [`simulate`](crate::SimulateAppExt::simulate). Use a hash function
    /// that is stable across builds; the hashers of `std` and Bevy are not.
    fn add_checksum<M>(&mut self, system: impl IntoSystem<(), u64, M> + 'static) -> &mut Self;

    /// Runs startup if it is pending, plays all of `replay` at full speed, and compares its
    /// checksums. The app keeps the state after the last step that ran. If that was the last step
    /// of the replay, a zero-length frame has run after it.
    ///
    /// # Errors
    /// - [`ReplayError::StateMismatch`] or [`ReplayError::Mismatch`] if a checksum differs.
    /// - [`ReplayError::NothingToCompare`] after playing a replay that has no checksums.
    /// - [`ReplayError::Incompatible`] if the app cannot compute one of the replay's checksums.
    /// - [`ReplayError::Stalled`] if the app disables the fixed group or stops the playback.
    /// - The errors of [`ReplayWorldExt::start_playback`].
    fn verify_replay(&mut self, replay: Replay) -> Result<(), ReplayError>;

    /// Runs startup if it is pending, then calls [`ReplayWorldExt::seek_playback`].
    fn seek_playback(&mut self, step: u32) -> Result<(), ReplayError>;
}

impl ReplayAppExt for App {
    #[track_caller]
    fn record_resource<R>(&mut self, name: &'static str) -> &mut Self
    where
        R: Resource + Clone + PartialEq + Serialize + DeserializeOwned,
    {
        Session::add_channel(self.world_mut(), name, ResourceChannel::<R>::default());
        self
    }

    #[track_caller]
    fn record_buttons<T>(&mut self, name: &'static str) -> &mut Self
    where
        T: Latchable + Serialize + DeserializeOwned,
    {
        self.latch_buttons::<T>();
        Session::add_channel(self.world_mut(), name, ButtonChannel::<T>(None));
        self
    }

    #[track_caller]
    fn record_message<M>(&mut self, name: &'static str) -> &mut Self
    where
        M: Message + Clone + Serialize + DeserializeOwned,
    {
        MessageChannels::add::<M>(self.world_mut(), name, false);
        self.add_message::<M>()
    }

    fn save_replay_on_panic(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        let mut session = self.world_mut().get_resource_or_init::<Session>();
        session.panic_save_path = Some(path.into());
        self
    }

    fn add_checksum<M>(&mut self, system: impl IntoSystem<(), u64, M> + 'static) -> &mut Self {
        let system_id = self.register_system(system);
        let mut checksums = self.world_mut().get_resource_or_init::<CustomChecksums>();
        checksums.0.push(system_id);
        self
    }

    fn verify_replay(&mut self, replay: Replay) -> Result<(), ReplayError> {
        start_playback(self.world_mut(), replay.clone(), PlaybackMode::Verifying)?;
        self.run_startup();
        let result = play_to_end(self, &replay);
        self.world_mut().stop_playback();
        result
    }

    fn seek_playback(&mut self, step: u32) -> Result<(), ReplayError> {
        if self.world().contains_resource::<ReplayStatus>() {
            self.run_startup();
        }
        self.world_mut().seek_playback(step)
    }
}

/// Fast-forwards the started playback of `replay` until it finishes or fails.
fn play_to_end(app: &mut App, replay: &Replay) -> Result<(), ReplayError> {
    check_checksum_support(app.world(), &replay.0)?;
    let mut reached = 0;
    loop {
        // A frame also runs after the last step, to reproduce a recorded panic in a frame system.
        app.run_frame(Duration::ZERO);
        let mismatch = app.world().resource::<Session>().mismatch_error();
        match *app.world().resource() {
            ReplayStatus::Finished { .. } if replay.has_checksums() => return Ok(()),
            ReplayStatus::Finished { .. } => return Err(ReplayError::NothingToCompare),
            ReplayStatus::Playing { step, steps } => {
                reached = steps.min(step + STEPS_PER_FRAME);
                fast_forward_to(app.world_mut(), reached)?;
            }
            _ => return Err(mismatch.unwrap_or(ReplayError::Stalled { step: reached })),
        }
    }
}
