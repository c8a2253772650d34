//! The checksum tracks. Each stores four base64 characters for each step in which its value
//! changes.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::bounded_serde::deserialize_map;
use super::track::{Track, TrackVisitor};

/// The length of an encoded checksum: 24 bits in base64.
const ENCODED_LEN: usize = 4;
/// The longest gap, in steps, for which repeating a checksum takes fewer bytes than a new run.
const MAX_FILLED_GAP: u32 = 3;

/// The `sums` object of a file.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
#[serde(deny_unknown_fields)]
pub(crate) struct Checksums {
    /// The number of steps that have checksums: all except a last step that never completed.
    pub(crate) steps: u32,
    /// The combined checksum of the systems registered with `add_checksum`.
    #[serde(default, rename = "own", skip_serializing_if = "Option::is_none")]
    pub(crate) custom: Option<ChecksumTrack>,
    /// The checksum of each simulated type, by short type name.
    #[serde(deserialize_with = "deserialize_map")]
    pub(crate) types: BTreeMap<String, ChecksumTrack>,
}

impl Checksums {
    /// Returns whether no step has a checksum.
    pub(super) fn is_empty(&self) -> bool {
        self.steps == 0 || self.named_tracks().all(|(_, track)| track.is_empty())
    }

    /// Iterates over every track, with its key in the file.
    pub(super) fn named_tracks(&self) -> impl Iterator<Item = (&str, &Track)> {
        let types = self.types.iter().map(|(name, track)| (&**name, &track.0));
        types.chain(self.custom.iter().map(|track| ("own", &track.0)))
    }

    /// Keeps only the first `step_count` steps of every track.
    pub(super) fn truncate(&mut self, step_count: u32) {
        self.steps = self.steps.min(step_count);
        let tracks = self.types.values_mut().chain(&mut self.custom);
        tracks.for_each(|track| track.0.truncate(step_count));
    }
}

/// A track of the low 24 bits of a checksum, which must be well mixed. A step with no entry has the
/// checksum of the previous step. In a file, the entries of a run are concatenated into one string.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChecksumTrack(Track);

/// Encodes the low 24 bits of `checksum` into `buffer`, and returns the text.
fn encode_checksum(checksum: u64, buffer: &mut [u8; ENCODED_LEN]) -> &str {
    _ = BASE64_STANDARD.encode_slice(&checksum.to_le_bytes()[..3], buffer);
    str::from_utf8(buffer).expect("base64 is ASCII")
}

impl ChecksumTrack {
    /// Adds an entry for `step` if `checksum` has changed. A gap of up to [`MAX_FILLED_GAP`] steps
    /// since the last entry is filled with copies of that entry.
    pub(crate) fn record(&mut self, step: u32, checksum: u64) {
        let mut buffer = [0; ENCODED_LEN];
        let entry = encode_checksum(checksum, &mut buffer);
        if let Some((last_step, last_entry)) = self.0.last() {
            if last_entry == entry {
                return;
            }
            if (2..=MAX_FILLED_GAP + 1).contains(&(step - last_step)) {
                let last_entry = last_entry.to_owned();
                (last_step + 1..step).for_each(|gap_step| self.0.push(gap_step, &last_entry));
            }
        }
        self.0.push(step, entry);
    }

    /// Returns whether the track has a value for `step`, and that value differs from `checksum`.
    pub(crate) fn is_mismatch(&self, step: u32, checksum: u64) -> bool {
        let recorded = self.0.latest_entry(step);
        recorded.is_some_and(|(_, entry)| entry != encode_checksum(checksum, &mut [0; ENCODED_LEN]))
    }
}

impl Serialize for ChecksumTrack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize_runs(["\"", "", "\""], serializer)
    }
}

impl<'de> Deserialize<'de> for ChecksumTrack {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let track = deserializer.deserialize_seq(TrackVisitor(push_checksums));
        track.map(Self)
    }
}

/// Splits the JSON string `item` into checksums, and appends them to `track` from `first_step` on.
fn push_checksums(track: &mut Track, first_step: u32, item: &str) -> Result<(), String> {
    let text = serde_json::from_str::<String>(item).unwrap_or_default();
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    if text.is_empty() || !text.len().is_multiple_of(ENCODED_LEN) || !text.bytes().all(is_base64) {
        return Err("checksums must be base64 text, with four characters for each step".into());
    }
    let mut offsets = (first_step..=u32::MAX).zip((0..text.len()).step_by(ENCODED_LEN));
    offsets.try_for_each(|(step, offset)| track.try_push(step, &text[offset..][..ENCODED_LEN]))
}
