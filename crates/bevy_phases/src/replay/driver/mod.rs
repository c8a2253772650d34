//! Records or plays one step at a time.
//!
//! The [`Session`] resource holds the active recording or playback, and [`ReplayStatus`] is its
//! public state. The slot systems in `systems.rs` advance both in every step. They use:
//!
//! - `channel.rs` for recorded resources and buttons, and `message_channel.rs` for messages;
//! - `checksums.rs` to record or compare the state after the step;
//! - `position.rs` to keep the session consistent with a restore.

mod channel;
mod checksums;
mod message_channel;
mod position;
mod session;
mod status;
mod systems;

pub(super) use channel::{ButtonChannel, ResourceChannel};
pub(super) use checksums::check_checksum_support;
pub(super) use message_channel::MessageChannels;
pub(crate) use session::{PlaybackMode, Session, end_playback};
pub use status::{PlaybackEnded, ReplaySeed, ReplayStatus};
pub(super) use systems::{add_driver, sync_replay_clock};
