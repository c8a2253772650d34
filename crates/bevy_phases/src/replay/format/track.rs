//! [`Track`]: the encoded values of one input, resource or checksum over the steps of a replay.
//!
//! Entries are kept as the text that they have in the file. The file size is therefore known while
//! recording, and a loaded file takes no more memory than its size.

use core::fmt::{self, Write};

use serde::de::{DeserializeSeed, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::limits::MAX_STEPS;

/// Terminates each entry in [`Track::text`]. JSON never contains this character unescaped.
const TERMINATOR: char = '\0';
/// The size at which a new block starts. A lookup scans one block linearly.
const BLOCK_BYTES: usize = 128;
/// The maximum bytes that a run takes in a file in addition to its entries.
const RUN_OVERHEAD_BYTES: usize = "[9999999,],".len();

/// A sparse map from steps to encoded entries, in ascending order of step.
#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    /// All entries, each followed by [`TERMINATOR`].
    text: String,
    /// An index into `text`. A block is a series of entries for consecutive steps, and is stored as
    /// its first step and its byte offset.
    blocks: Vec<(u32, u32)>,
    /// The step after that of the last entry, or 0 if the track is empty.
    end_step: u32,
}

impl Track {
    /// Appends `entry` for `step`, which must be later than the step of every existing entry.
    pub(crate) fn push(&mut self, step: u32, entry: &str) {
        let is_full = |&(_, offset): &(_, u32)| self.text.len() - offset as usize >= BLOCK_BYTES;
        if step != self.end_step || self.blocks.last().is_none_or(is_full) {
            self.blocks.push((step, self.text.len() as u32));
        }
        self.text.push_str(entry);
        self.text.push(TERMINATOR);
        self.end_step = step + 1;
    }

    /// [`push`](Self::push) for an entry from a file. Fails if `step` is out of order or range.
    pub(super) fn try_push(&mut self, step: u32, entry: &str) -> Result<(), String> {
        if let Some(last) = self.last_step().filter(|last| step <= *last) {
            return Err(format!("steps are out of order: {step} follows {last}"));
        }
        if step >= MAX_STEPS {
            return Err(format!("step {step} exceeds the limit of {MAX_STEPS}"));
        }
        self.push(step, entry);
        Ok(())
    }

    /// Iterates over the steps and entries of the block at `index`.
    fn block_entries(&self, index: usize) -> impl Iterator<Item = (u32, &str)> {
        let (first_step, start) = self.blocks[index];
        let next_block = self.blocks.get(index + 1);
        let end = next_block.map_or(self.text.len(), |&(_, offset)| offset as usize);
        (first_step..).zip(self.text[start as usize..end].split_terminator([TERMINATOR]))
    }

    /// Iterates over all steps and their entries.
    fn entries(&self) -> impl Iterator<Item = (u32, &str)> {
        (0..self.blocks.len()).flat_map(|index| self.block_entries(index))
    }

    /// Returns the latest entry at or before `step`, with the step of that entry.
    pub(crate) fn latest_entry(&self, step: u32) -> Option<(u32, &str)> {
        let block_count = self.blocks.partition_point(|&(first, _)| first <= step);
        let index = block_count.checked_sub(1)?;
        let entry_count = (step - self.blocks[index].0) as usize + 1;
        self.block_entries(index).take(entry_count).last()
    }

    /// Returns the step of the last entry.
    pub(super) fn last_step(&self) -> Option<u32> {
        self.end_step.checked_sub(1)
    }

    /// Returns the last entry, with its step.
    pub(crate) fn last(&self) -> Option<(u32, &str)> {
        self.latest_entry(self.last_step()?)
    }

    /// Returns the entry of exactly `step`.
    pub(crate) fn get(&self, step: u32) -> Option<&str> {
        let (entry_step, entry) = self.latest_entry(step)?;
        (entry_step == step).then_some(entry)
    }

    /// Removes the entries of step `step_count` and later.
    pub(super) fn truncate(&mut self, step_count: u32) {
        let block_count = self.blocks.partition_point(|(step, _)| *step < step_count);
        let (mut text_len, mut end_step) = (0, 0);
        if let Some(index) = block_count.checked_sub(1) {
            text_len = self.blocks[index].1 as usize;
            let entries = self.block_entries(index);
            for (step, entry) in entries.take_while(|(step, _)| *step < step_count) {
                (text_len, end_step) = (text_len + entry.len() + 1, step + 1);
            }
        }
        self.text.truncate(text_len);
        self.blocks.truncate(block_count);
        self.end_step = end_step;
    }

    /// Returns an upper bound on the bytes that the track's runs take in a file.
    pub(super) fn max_encoded_len(&self) -> usize {
        self.text.len() + self.blocks.len() * RUN_OVERHEAD_BYTES
    }

    pub(super) fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Calls `validate` on each entry, so that an invalid one is found before playback starts. The
    /// error contains the track's `name` and the step of the first invalid entry.
    pub(crate) fn check_entries<T, E: fmt::Display>(
        &self,
        name: &str,
        validate: impl Fn(&str) -> Result<T, E>,
    ) -> Result<(), String> {
        for (step, entry) in self.entries() {
            validate(entry).map_err(|cause| format!("`{name}` at step {step}: {cause}"))?;
        }
        Ok(())
    }

    /// Serializes the track as a list of runs. A run is `[first_step,` followed by `prefix`, the
    /// entries joined by `separator`, `suffix` and `]`.
    pub(super) fn serialize_runs<S: Serializer>(
        &self,
        [prefix, separator, suffix]: [&str; 3],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let mut json = String::with_capacity(self.max_encoded_len() + 2);
        let mut next_step = None;
        json.push('[');
        for (step, entry) in self.entries() {
            _ = match next_step.replace(step + 1) {
                Some(expected) if expected == step => json.write_str(separator),
                Some(_) => write!(json, "{suffix}],[{step},{prefix}"),
                None => write!(json, "[{step},{prefix}"),
            };
            json.push_str(entry);
        }
        if next_step.is_some() {
            json.extend([suffix, "]"]);
        }
        json.push(']');
        let json = RawValue::from_string(json).map_err(serde::ser::Error::custom)?;
        json.serialize(serializer)
    }
}

/// Fails if `last_step`, the step of the last entry of the track `name`, is not below the replay's
/// `step_count`.
pub(super) fn check_last_step(
    name: &str,
    last_step: Option<u32>,
    step_count: u32,
) -> Result<(), String> {
    match last_step.filter(|step| *step >= step_count) {
        Some(step) => Err(format!(
            "`{name}` has step {step}, but the replay has {step_count} steps"
        )),
        None => Ok(()),
    }
}

/// Appends one JSON item of a run to a track, given the step of the item's first entry. An item may
/// contain several entries.
type PushItem = fn(&mut Track, u32, &str) -> Result<(), String>;

/// Deserializes a list of runs into a [`Track`], appending each item with the given function.
pub(super) struct TrackVisitor(pub(super) PushItem);

impl<'de> Visitor<'de> for TrackVisitor {
    type Value = Track;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a track")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut runs: A) -> Result<Track, A::Error> {
        let mut track = Track::default();
        while let Some(()) = runs.next_element_seed(RunVisitor(&mut track, self.0))? {}
        track.text.shrink_to_fit();
        track.blocks.shrink_to_fit();
        Ok(track)
    }
}

/// Deserializes one run, `[first_step, item, ...]`, and appends it to the track.
struct RunVisitor<'a>(&'a mut Track, PushItem);

impl<'de> DeserializeSeed<'de> for RunVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for RunVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a step number followed by the values of consecutive steps")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut run: A) -> Result<(), A::Error> {
        let Self(track, push_item) = self;
        let (mut step, previous_end) = (run.next_element()?.unwrap_or(0), track.end_step);
        while let Some(item) = run.next_element::<&RawValue>()? {
            push_item(track, step, item.get()).map_err(Error::custom)?;
            step = track.end_step;
        }
        let has_entries = track.end_step != previous_end;
        has_entries.ok_or_else(|| Error::custom("a track has a step with no value"))
    }
}

impl Serialize for Track {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.serialize_runs(["", ",", ""], serializer)
    }
}

impl<'de> Deserialize<'de> for Track {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(TrackVisitor(Self::try_push))
    }
}
