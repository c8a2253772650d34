//! Simulates input devices by writing the raw messages that a window or gilrs would write. Bevy's
//! own input systems then process the messages.

use bevy::input::ButtonState;
use bevy::input::gamepad::{
    GamepadConnection, GamepadConnectionEvent, RawGamepadAxisChangedEvent,
    RawGamepadButtonChangedEvent, RawGamepadEvent,
};
use bevy::input::keyboard::{Key, KeyboardInput};
use bevy::input::mouse::{MouseButtonInput, MouseMotion, MouseScrollUnit, MouseWheel};
use bevy::input::touch::TouchPhase;

use super::*;

/// Writes device messages, which take effect in the next frame.
pub trait InputDevices {
    /// Writes `message` to the world. Panics if its type is not registered.
    fn send(&mut self, message: impl Message);

    fn set_key(&mut self, key_code: KeyCode, pressed: bool) {
        self.send(KeyboardInput {
            key_code,
            logical_key: Key::Character(format!("{key_code:?}").into()),
            state: to_button_state(pressed),
            text: None,
            repeat: false,
            window: Entity::PLACEHOLDER,
        });
    }

    /// Presses and releases `key_code` within one frame.
    fn tap_key(&mut self, key_code: KeyCode) {
        self.set_key(key_code, true);
        self.set_key(key_code, false);
    }

    fn set_mouse_button(&mut self, button: MouseButton, pressed: bool) {
        self.send(MouseButtonInput {
            button,
            state: to_button_state(pressed),
            window: Entity::PLACEHOLDER,
        });
    }

    /// Moves the mouse horizontally by `x`.
    fn move_mouse(&mut self, x: f32) {
        self.send(MouseMotion { delta: Vec2::X * x });
    }

    /// Scrolls vertically by `y`, measured in `unit`.
    fn scroll(&mut self, unit: MouseScrollUnit, y: f32) {
        self.send(MouseWheel {
            unit,
            x: 0.0,
            y,
            window: Entity::PLACEHOLDER,
            phase: TouchPhase::Moved,
        });
    }

    /// Reports `phase` for the touch `id` at the position `(x, 0)`.
    fn send_touch(&mut self, id: u64, phase: TouchPhase, x: f32) {
        self.send(TouchInput {
            phase,
            position: Vec2::X * x,
            window: Entity::PLACEHOLDER,
            force: None,
            id,
        });
    }

    /// Connects or disconnects `gamepad`. Writes both the raw and the processed event, as gilrs
    /// does.
    fn set_gamepad_connected(&mut self, gamepad: Entity, connected: bool) {
        let connection = match connected {
            true => GamepadConnection::Connected {
                name: "Test pad".into(),
                vendor_id: Some(7),
                product_id: None,
            },
            false => GamepadConnection::Disconnected,
        };
        let event = GamepadConnectionEvent::new(gamepad, connection);
        self.send(RawGamepadEvent::Connection(event.clone()));
        self.send(event);
    }

    fn set_gamepad_button(&mut self, gamepad: Entity, button: GamepadButton, pressed: bool) {
        let change = RawGamepadButtonChangedEvent::new(gamepad, button, pressed.into());
        self.send(RawGamepadEvent::Button(change));
    }

    fn set_gamepad_axis(&mut self, gamepad: Entity, axis: GamepadAxis, value: f32) {
        let change = RawGamepadAxisChangedEvent::new(gamepad, axis, value);
        self.send(RawGamepadEvent::Axis(change));
    }
}

impl InputDevices for App {
    fn send(&mut self, message: impl Message) {
        self.world_mut().write_message(message).unwrap();
    }
}

fn to_button_state(pressed: bool) -> ButtonState {
    match pressed {
        true => ButtonState::Pressed,
        false => ButtonState::Released,
    }
}

/// Returns the state of `button` in `input`: `"press"` (just pressed), `"release"` (just released),
/// `"tap"` (both), `"held"` (pressed since an earlier update) or `"up"`.
pub fn describe_button<T: bevy_phases::Latchable>(
    input: &ButtonInput<T>,
    button: T,
) -> &'static str {
    let just_pressed = input.just_pressed(button.clone());
    let just_released = input.just_released(button.clone());
    match (just_pressed, just_released, input.pressed(button)) {
        (true, true, _) => "tap",
        (true, false, _) => "press",
        (false, true, _) => "release",
        (false, false, true) => "held",
        (false, false, false) => "up",
    }
}
