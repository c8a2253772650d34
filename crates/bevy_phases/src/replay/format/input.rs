//! The tracks of Bevy's keyboard, mouse, touch and gamepad input.

use bevy_input::gamepad::{GamepadAxis, GamepadButton, GamepadInput};
use bevy_input::keyboard::{Key, KeyCode};
use bevy_input::mouse::{AccumulatedMouseScroll, MouseButton};
use bevy_math::Vec2;
use serde::{Deserialize, Serialize};

use super::bounded_serde::deserialize_list;
use super::delta_track::{DeltaEncode, DeltaTrack, NamedTrack};
use super::limits::MAX_CONTROLS;
use crate::input::{Buttons, PadInput, StepInput, TouchContact};

/// The `input` object of a file: a track for each field of [`StepInput`].
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
#[serde(deny_unknown_fields)]
pub(crate) struct InputTracks {
    keys: DeltaTrack<Buttons<KeyCode>>,
    logical_keys: DeltaTrack<Buttons<Key>>,
    mouse_buttons: DeltaTrack<Buttons<MouseButton>>,
    mouse_motion: DeltaTrack<Vec2>,
    mouse_scroll: DeltaTrack<AccumulatedMouseScroll>,
    #[serde(default, skip_serializing_if = "DeltaTrack::is_empty")]
    touches: DeltaTrack<Vec<TouchContact>>,
    #[serde(default, skip_serializing_if = "DeltaTrack::is_empty")]
    cursor: DeltaTrack<Option<Vec2>>,
    /// Indexed by gamepad slot.
    #[serde(deserialize_with = "deserialize_list::<MAX_CONTROLS, _, _>")]
    gamepads: Vec<GamepadTracks>,
}

/// The tracks of one gamepad slot.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
#[serde(deny_unknown_fields)]
struct GamepadTracks {
    presence: DeltaTrack<Presence>,
    buttons: DeltaTrack<Buttons<GamepadButton>>,
    /// A track for each analog control, in order of first appearance.
    #[serde(deserialize_with = "deserialize_list::<MAX_CONTROLS, _, _>")]
    analog: Vec<(AnalogControl, DeltaTrack<f32>)>,
}

/// The connection state of a gamepad slot.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
enum Presence {
    /// The step's input has no gamepad in the slot.
    #[default]
    Absent,
    Connected,
    /// The step's input has the gamepad, flagged as disconnected.
    Disconnected,
}

/// The connection state is predicted to stay the same.
impl DeltaEncode for Presence {
    fn is_predicted_by(&self, previous: &Self) -> bool {
        self == previous
    }
}

/// A serializable copy of [`GamepadInput`], which does not implement serde's traits.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
enum AnalogControl {
    Axis(GamepadAxis),
    Button(GamepadButton),
}

impl From<GamepadInput> for AnalogControl {
    fn from(input: GamepadInput) -> Self {
        match input {
            GamepadInput::Axis(axis) => Self::Axis(axis),
            GamepadInput::Button(button) => Self::Button(button),
        }
    }
}

impl From<AnalogControl> for GamepadInput {
    fn from(control: AnalogControl) -> Self {
        match control {
            AnalogControl::Axis(axis) => Self::Axis(axis),
            AnalogControl::Button(button) => Self::Button(button),
        }
    }
}

impl InputTracks {
    /// Records the `input` of `step`. The cursor is recorded as `None` unless `include_cursor` is
    /// set. Fails if the input exceeds a [limit](super::limits).
    pub(crate) fn record(
        &mut self,
        step: u32,
        input: &StepInput,
        include_cursor: bool,
    ) -> Result<(), String> {
        self.keys.record(step, &input.keys)?;
        self.logical_keys.record(step, &input.logical_keys)?;
        self.mouse_buttons.record(step, &input.mouse_buttons)?;
        self.mouse_motion.record(step, &input.mouse_motion)?;
        self.mouse_scroll.record(step, &input.mouse_scroll)?;
        self.touches.record(step, &input.touches)?;
        let cursor = input.cursor.filter(|_| include_cursor);
        self.cursor.record(step, &cursor)?;
        let required_lengths = input.gamepads.iter().map(|pad| usize::from(pad.slot) + 1);
        let slot_count = required_lengths.fold(self.gamepads.len(), usize::max);
        self.gamepads.resize_with(slot_count, Default::default);
        let mut slots = (0..=u8::MAX).zip(&mut self.gamepads);
        slots.try_for_each(|(slot, tracks)| tracks.record(step, input.gamepad(slot)))
    }

    /// Decodes the input of `step`.
    pub(crate) fn input_at(&self, step: u32) -> StepInput {
        StepInput {
            keys: self.keys.value_at(step),
            logical_keys: self.logical_keys.value_at(step),
            mouse_buttons: self.mouse_buttons.value_at(step),
            mouse_motion: self.mouse_motion.value_at(step),
            mouse_scroll: self.mouse_scroll.value_at(step),
            touches: self.touches.value_at(step),
            cursor: self.cursor.value_at(step),
            gamepads: (0..=u8::MAX)
                .zip(&self.gamepads)
                .filter_map(|(slot, tracks)| tracks.input_at(slot, step))
                .collect(),
        }
    }

    /// Keeps only the first `step_count` steps of every track.
    pub(super) fn truncate(&mut self, step_count: u32) {
        self.keys.truncate(step_count);
        self.logical_keys.truncate(step_count);
        self.mouse_buttons.truncate(step_count);
        self.mouse_motion.truncate(step_count);
        self.mouse_scroll.truncate(step_count);
        self.touches.truncate(step_count);
        self.cursor.truncate(step_count);
        for gamepad in &mut self.gamepads {
            gamepad.presence.truncate(step_count);
            gamepad.buttons.truncate(step_count);
            for (_, track) in &mut gamepad.analog {
                track.truncate(step_count);
            }
        }
    }

    /// Iterates over every track, with its key in the file and the validator of its entries.
    pub(super) fn named_tracks(&self) -> impl Iterator<Item = NamedTrack<'_>> {
        let gamepad_tracks = self.gamepads.iter().flat_map(|pad| {
            let analog = pad.analog.iter().map(|(_, track)| track.named("analog"));
            analog.chain([pad.presence.named("presence"), pad.buttons.named("buttons")])
        });
        gamepad_tracks.chain([
            self.keys.named("keys"),
            self.logical_keys.named("logical_keys"),
            self.mouse_buttons.named("mouse_buttons"),
            self.mouse_motion.named("mouse_motion"),
            self.mouse_scroll.named("mouse_scroll"),
            self.touches.named("touches"),
            self.cursor.named("cursor"),
        ])
    }
}

impl GamepadTracks {
    /// Records the slot's `input` in `step`, or its absence. An analog control that has a track but
    /// is missing from `input` is recorded as 0.
    fn record(&mut self, step: u32, input: Option<&PadInput>) -> Result<(), String> {
        let presence = match input {
            None => Presence::Absent,
            Some(gamepad) if gamepad.disconnected => Presence::Disconnected,
            Some(_) => Presence::Connected,
        };
        self.presence.record(step, &presence)?;
        let Some(input) = input else { return Ok(()) };
        self.buttons.record(step, &input.buttons)?;
        for control in input.analog.iter().map(|&(control, _)| control.into()) {
            if self.analog.iter().all(|(known, _)| *known != control) {
                if self.analog.len() == MAX_CONTROLS {
                    return Err(format!("a gamepad has more than {MAX_CONTROLS} axes"));
                }
                self.analog.push((control, DeltaTrack::default()));
            }
        }
        self.analog.iter_mut().try_for_each(|(control, track)| {
            let control = GamepadInput::from(*control);
            let reading = input.analog.iter().find(|(other, _)| *other == control);
            track.record(step, reading.map_or(&0.0, |(_, value)| value))
        })
    }

    /// Decodes the input of the gamepad in `slot` at `step`, or returns `None` if it was absent.
    /// Analog controls at +0.0 are omitted.
    fn input_at(&self, slot: u8, step: u32) -> Option<PadInput> {
        let presence = self.presence.value_at(step);
        let tracks = self.analog.iter();
        let analog = tracks.map(|(control, track)| ((*control).into(), track.value_at(step)));
        (presence != Presence::Absent).then(|| PadInput {
            slot,
            disconnected: presence == Presence::Disconnected,
            buttons: self.buttons.value_at(step),
            analog: analog.filter(|(_, value)| value.to_bits() != 0).collect(),
        })
    }
}
