//! Delta encoding of input: a track has an entry only for steps whose value differs from the value
//! predicted from the previous step.

use bevy_input::mouse::AccumulatedMouseScroll;
use bevy_math::Vec2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bounded_serde::check_value_size;
use super::limits::MAX_CONTROLS;
use super::lossless_json::{decode, encode};
use super::track::Track;
use crate::input::{Buttons, Latchable, TouchContact};

/// An input value with a rule that predicts it from the previous step. Before the first entry of a
/// track, the value is the default.
pub(crate) trait DeltaEncode: Clone + Default + Serialize + DeserializeOwned {
    /// Returns the value of the steps after `entry` that have no entry of their own. One prediction
    /// serves all of those steps. By default, the value stays the same.
    fn predict_from(entry: &str) -> Self {
        Self::decode_entry(entry).unwrap_or_default()
    }

    /// Returns whether `self` is, bit for bit, the value predicted from `previous`.
    fn is_predicted_by(&self, previous: &Self) -> bool;

    /// Returns the length of the value's longest list of buttons or touches.
    fn control_count(&self) -> usize {
        0
    }

    /// Fails if the value, or `entry`, its encoded form, exceeds a [limit](super::limits).
    fn check_limits(&self, entry: &str) -> Result<(), String> {
        match self.control_count() {
            ..=MAX_CONTROLS => check_value_size(entry),
            count => Err(format!(
                "an entry has more than {MAX_CONTROLS} buttons or touches: {count}"
            )),
        }
    }

    /// Decodes `entry`. Fails if it is malformed or exceeds a limit.
    fn decode_entry(entry: &str) -> Result<Self, String> {
        check_value_size(entry)?;
        let value: Self = decode(entry).map_err(|error| error.to_string())?;
        value.check_limits(entry).map(|()| value)
    }

    /// Returns the value of `track` in `step`. The track's entries must have been validated.
    fn value_at(track: &Track, step: u32) -> Self {
        match track.latest_entry(step) {
            Some((entry_step, entry)) if entry_step < step => Self::predict_from(entry),
            Some((_, entry)) => Self::decode_entry(entry).unwrap_or_default(),
            None => Self::default(),
        }
    }

    /// Appends `self` to `track` as the entry of `step`, unless it is the predicted value. `cache`
    /// avoids decoding the last entry again, and must be set to `None` when the track is truncated.
    fn record(&self, step: u32, track: &mut Track, cache: &mut Option<Self>) -> Result<(), String> {
        let previous = cache.get_or_insert_with(|| Self::value_at(track, step));
        if !self.is_predicted_by(previous) {
            let entry = encode(self).map_err(|error| error.to_string())?;
            self.check_limits(&entry)?;
            track.push(step, &entry);
            previous.clone_from(self);
        }
        Ok(())
    }
}

/// A delta-encoded [`Track`] whose value type `T` is known when the file is read.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
#[serde(transparent, bound = "")]
pub(super) struct DeltaTrack<T> {
    track: Track,
    /// The cache of [`DeltaEncode::record`].
    #[serde(skip)]
    cache: Option<T>,
}

impl<T: DeltaEncode> DeltaTrack<T> {
    /// Returns the recorded or predicted value of `step`.
    pub(super) fn value_at(&self, step: u32) -> T {
        T::value_at(&self.track, step)
    }

    /// Records `value` for `step`, unless it is the predicted value.
    pub(super) fn record(&mut self, step: u32, value: &T) -> Result<(), String> {
        value.record(step, &mut self.track, &mut self.cache)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.track.is_empty()
    }

    /// Removes the entries of step `step_count` and later.
    pub(super) fn truncate(&mut self, step_count: u32) {
        self.track.truncate(step_count);
        self.cache = None;
    }

    /// Returns a type-erased view of the track, labelled `name`.
    pub(super) fn named(&self, name: &'static str) -> NamedTrack<'_> {
        ((name, &self.track), |entry| {
            T::decode_entry(entry).map(drop)
        })
    }
}

/// A track with its name, and the function that validates one of its entries.
pub(super) type NamedTrack<'a> = ((&'a str, &'a Track), fn(&str) -> Result<(), String>);

/// Returns the bits of `vector`, for a comparison that distinguishes -0.0 from 0.0 and matches NaN.
fn to_bits(vector: Vec2) -> [u32; 2] {
    vector.to_array().map(f32::to_bits)
}

/// An analog axis is predicted to keep its value.
impl DeltaEncode for f32 {
    fn is_predicted_by(&self, previous: &Self) -> bool {
        self.to_bits() == previous.to_bits()
    }
}

/// The cursor is predicted to keep its position.
impl DeltaEncode for Option<Vec2> {
    fn is_predicted_by(&self, previous: &Self) -> bool {
        self.map(to_bits) == previous.map(to_bits)
    }
}

/// Pressed buttons are predicted to stay pressed, with no new presses or releases.
impl<T: Latchable + Serialize + DeserializeOwned> DeltaEncode for Buttons<T> {
    fn predict_from(entry: &str) -> Self {
        let mut buttons = Self::decode_entry(entry).unwrap_or_default();
        buttons.clear_edges();
        buttons
    }

    fn is_predicted_by(&self, previous: &Self) -> bool {
        self.held == previous.held && self.just_pressed.is_empty() && self.just_released.is_empty()
    }

    fn control_count(&self) -> usize {
        let edge_count = self.just_pressed.len().max(self.just_released.len());
        edge_count.max(self.held.len())
    }
}

/// Mouse motion is predicted to be zero.
impl DeltaEncode for Vec2 {
    fn predict_from(_: &str) -> Self {
        Self::ZERO
    }

    fn is_predicted_by(&self, _: &Self) -> bool {
        to_bits(*self) == [0, 0]
    }
}

/// Scrolling is predicted to be zero, in the default unit.
impl DeltaEncode for AccumulatedMouseScroll {
    fn predict_from(_: &str) -> Self {
        Self::default()
    }

    fn is_predicted_by(&self, _: &Self) -> bool {
        to_bits(self.delta) == [0, 0] && self.unit == Self::default().unit
    }
}

/// A step is predicted to have no touches.
impl DeltaEncode for Vec<TouchContact> {
    fn predict_from(_: &str) -> Self {
        Self::new()
    }

    fn is_predicted_by(&self, _: &Self) -> bool {
        self.is_empty()
    }

    fn control_count(&self) -> usize {
        self.len()
    }
}
