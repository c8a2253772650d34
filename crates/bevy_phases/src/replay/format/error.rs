//! The errors of loading, saving and playing replays.

use core::fmt::{self, Write};
use std::path::PathBuf;

use bevy_phases_core::PhaseError;

use super::limits::{MAX_MEBIBYTES, MAX_STEPS};
use crate::checkpoint::HistoryError;

/// The reason why a replay could not be loaded, saved or played.
#[derive(thiserror::Error, Debug)]
#[non_exhaustive]
pub enum ReplayError {
    /// Loading or saving a file failed.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file that was being read or written.
        path: PathBuf,
        /// The underlying error.
        cause: Box<ReplayError>,
    },
    /// An I/O operation failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The data does not parse: it is truncated, is not a replay, or has a newer format version.
    #[error("cannot read the replay: {0}")]
    Format(#[from] serde_json::Error),
    /// The data is not text, or it parses but fails validation.
    #[error("the replay is corrupt: {0}")]
    Invalid(String),
    /// The data is larger than [`Replay::MAX_BYTES`](crate::Replay::MAX_BYTES).
    #[error("the replay is larger than the limit of {MAX_MEBIBYTES} MiB")]
    TooLarge,
    /// The replay has this many steps, more than [`Replay::MAX_STEPS`](crate::Replay::MAX_STEPS).
    #[error("the replay has {0} steps, more than the limit of {MAX_STEPS}")]
    TooLong(u64),
    /// The replay's resources, messages or checksums differ from those that the app registers.
    #[error("the replay is incompatible with this app: {0}")]
    Incompatible(String),
    /// A recording or a playback is already active.
    #[error("a recording or a playback is active: call `stop_recording` or `stop_playback` first")]
    Busy,
    /// The playback diverged from the recording, according to a checksum added with `add_checksum`.
    #[doc(alias("Desync", "ChecksumMismatch"))]
    #[error("the playback differs from the recording at step {step}")]
    Mismatch {
        /// The first step whose checksum differs, counted from the start of the recording.
        step: u32,
    },
    /// The playback diverged from the recording, according to the checksums of simulated types.
    #[doc(alias = "Desync")]
    #[error(
        "the playback differs from the recording at step {step}, in `{}`: use \
         `check_determinism` to find the cause",
        types.join("`, `")
    )]
    StateMismatch {
        /// The first step after which the state differs, counted from the start of the recording.
        step: u32,
        /// The short names of the types that differ after that step.
        types: Vec<String>,
    },
    /// The replay played to its end, but has no checksums to verify the result against.
    #[doc(alias = "NoChecksums")]
    #[error(
        "the replay has no checksums, so there is nothing to compare: record it in an app that \
         calls `simulate` or `add_checksum`"
    )]
    NothingToCompare,
    /// A seek was requested with no active playback.
    #[error("no replay is playing: call `start_playback` before seeking")]
    NotPlaying,
    /// The target of a seek is beyond the end of the replay.
    #[doc(alias = "StepOutOfRange")]
    #[error("cannot seek to step {step}: the replay has {steps} steps")]
    PastTheEnd {
        /// The requested step.
        step: u32,
        /// The number of steps in the replay.
        steps: u32,
    },
    /// A backward seek was requested in an app that has registered no types for rollback.
    #[error("seeking backward needs checkpoints: register the app's state with `simulate`")]
    NotSimulated,
    /// A backward seek failed, because a checkpoint could not be saved or restored.
    #[error(transparent)]
    History(#[from] HistoryError),
    /// Playback cannot continue, because `Phase::FixedFirst` is disabled or the playback was
    /// stopped.
    #[error("playback stopped at step {step}: the fixed group is disabled or playback was ended")]
    Stalled {
        /// The step that did not run.
        step: u32,
    },
    /// An operation on the phases failed.
    #[error(transparent)]
    Phase(#[from] PhaseError),
}

impl ReplayError {
    /// Creates the error for a replay that has no track called `name`.
    pub(crate) fn missing_track(name: &str) -> Self {
        Self::incompatible(format!("the replay lacks `{name}`"))
    }

    /// Creates [`Self::Incompatible`], truncating a long `cause`.
    pub(crate) fn incompatible(cause: String) -> Self {
        Self::Incompatible(truncate_message(&cause).unwrap_or(cause))
    }

    /// Creates [`Self::Invalid`], truncating a long `cause`.
    pub(super) fn invalid(cause: String) -> Self {
        Self::Invalid(truncate_message(&cause).unwrap_or(cause))
    }

    /// Creates [`Self::Format`], truncating a long `cause`.
    pub(super) fn from_json(cause: serde_json::Error) -> Self {
        Self::Format(truncate_message(&cause).map_or(cause, serde::de::Error::custom))
    }
}

/// Returns `message` with its middle removed, or `None` if it is short enough already. A message
/// may quote a value as large as the file, and its start and end give the error and its location.
fn truncate_message(message: &impl fmt::Display) -> Option<String> {
    let mut writer = TruncatingWriter::default();
    write!(writer, "{message}").ok()?;
    writer.is_truncated.then_some(writer.text)
}

/// A writer that keeps only the start and end of each long fragment. It truncates while formatting,
/// because there may not be enough memory for a full copy of the message.
#[derive(Default)]
struct TruncatingWriter {
    text: String,
    is_truncated: bool,
}

impl Write for TruncatingWriter {
    fn write_str(&mut self, fragment: &str) -> fmt::Result {
        const KEPT_BYTES: usize = 300;
        let head_end = fragment.floor_char_boundary(KEPT_BYTES);
        let tail_start = fragment.ceil_char_boundary(fragment.len().saturating_sub(KEPT_BYTES));
        if head_end >= tail_start {
            return self.text.write_str(fragment);
        }
        self.is_truncated = true;
        let (head, tail) = (&fragment[..head_end], &fragment[tail_start..]);
        write!(self.text, "{head}…{tail}")
    }
}
