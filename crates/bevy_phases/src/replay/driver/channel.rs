//! Records and plays user-defined input: resources and button types.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::input::{Buttons, Latchable, LatchedButtons};
use crate::replay::format::lossless_json::{ABSENT_VALUE, decode, encode, is_absent};
use crate::replay::format::{DeltaEncode, Track};

/// Transfers one user-defined input between the world and a [`Track`].
pub(crate) trait Channel: Send + Sync + 'static {
    /// Clears the cached state, after the track has been replaced or truncated.
    fn reset(&mut self);

    /// Appends the input of `step` to `track` if it has changed. Fails if it cannot be serialized.
    fn record(&mut self, world: &World, step: u32, track: &mut Track) -> Result<(), String>;

    /// Fails if `entry` does not deserialize to this channel's type.
    fn validate_entry(&self, entry: &str) -> Result<(), String>;

    /// Applies the recorded input of `step`, at the start of that step.
    fn play(&mut self, world: &mut World, step: u32, track: &Track) {
        self.reapply(world, step, track);
    }

    /// Writes the recorded value of the given step again, if a system has overwritten it.
    fn reapply(&mut self, _world: &mut World, _step: u32, _track: &Track) {}
}

/// The channel of a resource given to `record_resource`.
pub(crate) struct ResourceChannel<R> {
    /// The value last recorded or played, with its change tick. `Some(None)` means that the
    /// resource was absent.
    cached: Option<Option<(R, Tick)>>,
    /// The step of the track entry that was last played.
    played_entry_step: Option<u32>,
}

impl<R> Default for ResourceChannel<R> {
    fn default() -> Self {
        Self {
            cached: None,
            played_entry_step: None,
        }
    }
}

impl<R: Resource + Clone + PartialEq + Serialize> ResourceChannel<R> {
    /// Whether the resource is unchanged since [`Self::update_cache`]. Both the value and the
    /// change tick are compared: equal values can differ in their bits, and a write can bypass the
    /// tick.
    fn is_cache_valid(&self, world: &World) -> bool {
        match (&self.cached, world.get_resource_ref::<R>()) {
            (Some(Some((value, tick))), Some(current)) => {
                current.last_changed() == *tick && *current == *value
            }
            (Some(None), None) => true,
            _ => false,
        }
    }

    fn update_cache(&mut self, world: &World) {
        let current = world.get_resource_ref::<R>();
        self.cached = Some(current.map(|value| (R::clone(&value), value.last_changed())));
    }

    /// Serializes the resource, or its absence, as a track entry.
    fn encode_entry(world: &World) -> Result<String, String> {
        match world.get_resource::<R>() {
            Some(value) => encode(value).map_err(|error| error.to_string()),
            None => Ok(ABSENT_VALUE.into()),
        }
    }
}

impl<R> Channel for ResourceChannel<R>
where
    R: Resource + Clone + PartialEq + Serialize + DeserializeOwned,
{
    fn reset(&mut self) {
        *self = Self::default();
    }

    fn record(&mut self, world: &World, step: u32, track: &mut Track) -> Result<(), String> {
        if !self.is_cache_valid(world) {
            let entry = Self::encode_entry(world)?;
            if track.last().is_none_or(|(_, last)| last != entry) {
                track.push(step, &entry);
            }
            self.update_cache(world);
        }
        Ok(())
    }

    fn validate_entry(&self, entry: &str) -> Result<(), String> {
        if !is_absent(entry) {
            decode::<R>(entry).map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    fn reapply(&mut self, world: &mut World, step: u32, track: &Track) {
        let Some((entry_step, entry)) = track.latest_entry(step) else {
            return;
        };
        let is_same_entry = self.played_entry_step.replace(entry_step) == Some(entry_step);
        if is_same_entry && self.is_cache_valid(world) {
            return;
        }
        // Skip the write if the value is the same, because it would trigger change detection.
        if Self::encode_entry(world).as_deref() != Ok(entry) {
            match decode::<R>(entry) {
                Ok(value) if !is_absent(entry) => world.insert_resource(value),
                _ => _ = world.remove_resource::<R>(),
            }
        }
        self.update_cache(world);
    }
}

/// The channel of a button type given to `record_buttons`. The field is the last recorded state,
/// which is the base for delta encoding.
pub(crate) struct ButtonChannel<T>(pub(crate) Option<Buttons<T>>);

impl<T: Latchable + Serialize + DeserializeOwned> Channel for ButtonChannel<T> {
    fn reset(&mut self) {
        self.0 = None;
    }

    fn record(&mut self, world: &World, step: u32, track: &mut Track) -> Result<(), String> {
        let buttons = world.resource::<LatchedButtons<T>>().current();
        buttons.record(step, track, &mut self.0)
    }

    fn validate_entry(&self, entry: &str) -> Result<(), String> {
        Buttons::<T>::decode_entry(entry).map(drop)
    }

    fn play(&mut self, world: &mut World, step: u32, track: &Track) {
        let buttons = Buttons::value_at(track, step);
        world
            .resource_mut::<LatchedButtons<T>>()
            .set_playback_input(buttons);
    }
}
