//! Recording, playback, seeking and verification of replays.
//!
//! A [`Replay`] stores the seed, the clock and the input of each step, with checksums of the state
//! after it. It does not store the state itself: a playback runs the same steps on the same input,
//! so the app must be deterministic and must start from the same state. Add [`ReplayPlugin`] first.
//!
//! | To | Use |
//! |---|---|
//! | Start or stop a recording or a playback, or seek | [`ReplayWorldExt`] |
//! | Record custom input, add a checksum, or verify a replay headless | [`ReplayAppExt`] |
//! | Save, load or inspect a recording | [`Replay`] |
//! | Track progress | [`ReplayStatus`], [`PlaybackEnded`] |
//! | Seed random number generators | [`ReplaySeed`] |
//! | Find the cause of a checksum mismatch | [`determinism`](crate::determinism) |
//!
//! # Architecture
//!
//! - `format/` defines the recorded data and its file format.
//! - `driver/` has the slot systems that run in every step. At the start of a step they record its
//!   input or replace it with the recorded input. At the end they record or compare the
//!   [checksums](crate::checksum). A rollback moves the recording or playback to the restored step.
//! - `fast_forward.rs` plays steps without running frames, for seeking and verification.
//! - `seek.rs` saves [checkpoints](crate::checkpoint) as keyframes during a playback. A seek
//!   restores the nearest keyframe before its target, and fast-forwards from there.
//! - `world_ext.rs` and `app_ext.rs` are the public API.
//!
//! The [guide](crate::guide::replay) explains what is recorded and how to start at a level.
#![doc(alias("recording", "playback", "demo"))]

mod app_ext;
pub(crate) mod driver;
mod fast_forward;
pub(crate) mod format;
mod seek;
mod world_ext;

use bevy_app::{App, Plugin};

pub use app_ext::ReplayAppExt;
pub use driver::{PlaybackEnded, ReplaySeed, ReplayStatus};
pub use format::{Replay, ReplayError};
pub use world_ext::ReplayWorldExt;
pub(crate) use world_ext::start_playback;

/// Enables recording and playback of [`Replay`]s, through [`ReplayWorldExt`] and [`ReplayAppExt`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// # use std::time::Duration;
/// let make_app = || {
///     let mut app = App::new();
///     app.add_plugins((MinimalPlugins, PhasesPlugin, ReplayPlugin))
///         .add_checksum(|seed: Res<ReplaySeed>, steps: Res<FixedStepCount>| seed.0 * steps.get());
///     app
/// };
/// let mut app = make_app();
/// app.world_mut().start_recording(7)?;
/// app.run_frame(Duration::from_millis(100));
/// let replay = app.world_mut().stop_recording().unwrap();
/// make_app().verify_replay(replay)?;
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplayPlugin;

impl Plugin for ReplayPlugin {
    fn build(&self, app: &mut App) {
        driver::add_driver(app);
        seek::add_keyframes(app);
    }
}
