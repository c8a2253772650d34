//! [`ReplayData`]: the top-level object of a replay file, and its validation.

use std::collections::BTreeMap;

use bevy_phases_core::{FormatVersion, StepSchedule};
use serde::{Deserialize, Serialize};

use super::bounded_serde::{
    check_value_size, deserialize_list, deserialize_map, deserialize_value,
};
use super::checksums::Checksums;
use super::clock::ClockTrack;
use super::input::InputTracks;
use super::limits::{MAX_BYTES, MAX_MEBIBYTES, MAX_NAMES, MAX_STEPS, MAX_VALUE_BYTES};
use super::track::{Track, check_last_step};

/// The format version that is written. Version 2 is a superset of version 1, so both are read.
pub(super) type Version = FormatVersion<2>;

/// The part of [`MAX_BYTES`] that is reserved for the schedule state, the fixed-size fields, and
/// the checksums of a step that is still running.
const RESERVED_BYTES: usize = 2 * MAX_VALUE_BYTES;

/// The bytes that a track takes in a file in addition to its name and its runs.
const TRACK_OVERHEAD_BYTES: usize = 48;

/// The contents of a replay. The field order is the key order in the file.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayData {
    version: Version,
    #[serde(with = "decimal_string")]
    pub(crate) seed: u64,
    /// The number of recorded steps, including a last one that never completed.
    pub(crate) steps: u32,
    pub(crate) clock: ClockTrack,
    /// The state of the fixed phases before step 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "deserialize_value")]
    pub(crate) schedule: Option<StepSchedule>,
    pub(crate) input: InputTracks,
    /// The tracks of `record_resource` and `record_buttons`, by registered name.
    #[serde(deserialize_with = "deserialize_map")]
    pub(crate) resources: BTreeMap<String, Track>,
    /// The tracks of recorded messages, by registered name.
    #[serde(default, deserialize_with = "deserialize_map")]
    pub(crate) messages: BTreeMap<String, Track>,
    /// The checksums of format version 2.
    #[serde(default, rename = "sums")]
    pub(crate) checksum_tracks: Checksums,
    /// The checksums of format version 1: one for each completed step, or none at all.
    #[serde(default, rename = "checksums", skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "deserialize_list::<{ MAX_STEPS as usize }, _, _>")]
    pub(crate) v1_checksums: Vec<u32>,
}

impl ReplayData {
    /// Creates a recording with no steps.
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            seed,
            ..Self::default()
        }
    }

    /// Iterates over every track except the clock's, with its key in the file.
    fn named_tracks(&self) -> impl Iterator<Item = (&str, &Track)> {
        let registered = self.resources.iter().chain(&self.messages);
        let registered = registered.map(|(name, track)| (name.as_str(), track));
        let input = self.input.named_tracks().map(|(named, _)| named);
        registered
            .chain(input)
            .chain(self.checksum_tracks.named_tracks())
    }

    /// Keeps only the first `step_count` steps.
    pub(crate) fn truncate(&mut self, step_count: u32) {
        self.steps = step_count;
        self.clock.truncate(step_count);
        self.input.truncate(step_count);
        for (_, track) in self.resources.iter_mut().chain(&mut self.messages) {
            track.truncate(step_count);
        }
        self.checksum_tracks.truncate(step_count);
    }

    /// Fails if the recording, with its latest step, exceeds a limit and so could not be saved or
    /// loaded. The schedule state is written once, so it is checked in the first step only.
    pub(crate) fn check_size_limits(&self) -> Result<(), String> {
        let mut file_size = RESERVED_BYTES + self.clock.max_encoded_len();
        for (name, track) in self.named_tracks() {
            file_size += name.len() + TRACK_OVERHEAD_BYTES + track.max_encoded_len();
        }
        let name_count =
            self.resources.len() + self.messages.len() + self.checksum_tracks.types.len();
        if file_size > MAX_BYTES {
            Err(format!("the size limit of {MAX_MEBIBYTES} MiB is reached"))
        } else if self.steps > MAX_STEPS {
            Err(format!("the limit of {MAX_STEPS} steps is reached"))
        } else if name_count > MAX_NAMES {
            Err(format!(
                "{name_count} tracks exceed the limit of {MAX_NAMES}"
            ))
        } else if self.steps == 1 {
            let json = serde_json::to_string(&self.schedule).map_err(|error| error.to_string())?;
            check_value_size(&json)
        } else {
            Ok(())
        }
    }

    /// Validates data that was read from a file: the clock, the input entries, and the length of
    /// each track. The types of resources and messages are unknown here, so their entries are
    /// validated when playback starts.
    pub(super) fn validate(&self) -> Result<(), String> {
        let steps = self.steps;
        self.clock.validate(steps)?;
        for ((name, track), validate_entry) in self.input.named_tracks() {
            track.check_entries(name, validate_entry)?;
        }
        for (name, track) in self.named_tracks() {
            check_last_step(name, track.last_step(), steps)?;
        }
        let v1_count = (!self.v1_checksums.is_empty()).then_some(self.v1_checksums.len() as u32);
        let v2_count = self
            .checksum_tracks
            .named_tracks()
            .next()
            .map(|_| self.checksum_tracks.steps);
        for count in v1_count.into_iter().chain(v2_count) {
            // Only the last step may lack a checksum, if it never completed.
            if !matches!(steps.checked_sub(count), Some(0 | 1)) {
                return Err(format!("found {count} checksums for {steps} steps"));
            }
        }
        Ok(())
    }
}

/// Serializes the `u64` seed as a decimal string, because JSON tools round numbers above 2^53.
mod decimal_string {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(value: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(value)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        let seed = String::deserialize(deserializer)?.parse();
        seed.map_err(|error| D::Error::custom(format_args!("invalid seed: {error}")))
    }
}
