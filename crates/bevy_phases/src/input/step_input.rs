//! The input of one step as plain data, which can be injected and recorded.

use bevy_input::gamepad::{GamepadButton, GamepadInput};
use bevy_input::keyboard::{Key, KeyCode};
use bevy_input::mouse::{AccumulatedMouseScroll, MouseButton};
use bevy_input::touch::{ForceTouch, TouchPhase};
use bevy_math::Vec2;
use bevy_reflect::Reflect;

use super::buttons::Buttons;

/// The contents of Bevy's input resources and components during one step.
#[derive(Reflect, Clone, Debug, Default, PartialEq)]
pub struct StepInput {
    /// The contents of `ButtonInput<KeyCode>`.
    pub keys: Buttons<KeyCode>,
    /// The contents of `ButtonInput<Key>`.
    pub logical_keys: Buttons<Key>,
    /// The contents of `ButtonInput<MouseButton>`.
    pub mouse_buttons: Buttons<MouseButton>,
    /// The contents of `AccumulatedMouseMotion`.
    pub mouse_motion: Vec2,
    /// The contents of `AccumulatedMouseScroll`.
    pub mouse_scroll: AccumulatedMouseScroll,
    /// The contents of the `Gamepad` components, sorted by slot.
    pub gamepads: Vec<PadInput>,
    /// The contents of `Touches`.
    pub touches: Vec<TouchContact>,
    /// The value of `Window::cursor_position`. `None` leaves the window unchanged.
    pub cursor: Option<Vec2>,
}

/// The state of one touch in one step.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serialize", serde(deny_unknown_fields))]
pub struct TouchContact {
    /// Bevy's touch id. A touch that ends and one that starts in the same step may have the same
    /// id.
    pub id: u64,
    /// The phase in this step. It is `Moved` for a touch that stays down, even if it is stationary.
    pub phase: TouchPhase,
    /// The sample at the start of the touch.
    pub start: TouchPoint,
    /// The sample in the previous step.
    pub previous: TouchPoint,
    /// The sample in this step.
    pub current: TouchPoint,
}

/// A sample of a touch's position and force.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serialize", serde(deny_unknown_fields))]
pub struct TouchPoint {
    /// The position in the window, in logical pixels.
    pub position: Vec2,
    /// The pressure, if the device reports it.
    #[cfg_attr(
        feature = "serialize",
        serde(default, skip_serializing_if = "Option::is_none")
    )]
    pub force: Option<ForceTouch>,
}

/// The state of one gamepad in one step.
#[derive(Reflect, Clone, Debug, Default, PartialEq)]
#[doc(alias = "GamepadState")]
pub struct PadInput {
    /// The gamepad's index, from 0 in order of first connection. If the slot has no device, a
    /// virtual gamepad entity is spawned for the input.
    pub slot: u8,
    /// Whether the device has disconnected. It remains in the input only to report the last presses
    /// and releases of its buttons.
    pub disconnected: bool,
    /// The digital state of the buttons.
    pub buttons: Buttons<GamepadButton>,
    /// The non-zero values of the axes and analog buttons.
    pub analog: Vec<(GamepadInput, f32)>,
}

impl StepInput {
    /// Returns the input of the gamepad in `slot`, or `None` if the step has none.
    pub fn gamepad(&self, slot: u8) -> Option<&PadInput> {
        find_gamepad(&self.gamepads, slot)
    }
}

/// Returns the element of `gamepads` that is in `slot`.
pub(super) fn find_gamepad(gamepads: &[PadInput], slot: u8) -> Option<&PadInput> {
    gamepads.iter().find(|pad| pad.slot == slot)
}
