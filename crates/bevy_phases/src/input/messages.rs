//! Keeps the input messages that are written during a pause from reaching later steps.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_input::gamepad::{
    GamepadAxisChangedEvent, GamepadButtonChangedEvent, GamepadButtonStateChangedEvent,
    GamepadEvent, RawGamepadAxisChangedEvent, RawGamepadButtonChangedEvent, RawGamepadEvent,
};
use bevy_input::gestures::{DoubleTapGesture, PanGesture, PinchGesture, RotationGesture};
use bevy_input::keyboard::KeyboardInput;
use bevy_input::mouse::{MouseButtonInput, MouseMotion, MouseWheel};
use bevy_input::touch::TouchInput;
use bevy_phases_core::{PhaseAppExt, StepFootprint};
use bevy_window::{CursorMoved, Ime, WindowEvent};

/// Registers Bevy's input messages with [`PhaseAppExt::drop_messages_in_pause`].
pub(super) fn register_input_messages(app: &mut App) {
    app.drop_messages_in_pause::<KeyboardInput>()
        .drop_messages_in_pause::<Ime>()
        .drop_messages_in_pause::<MouseButtonInput>()
        .drop_messages_in_pause::<MouseMotion>()
        .drop_messages_in_pause::<MouseWheel>()
        .drop_messages_in_pause::<CursorMoved>()
        .drop_messages_in_pause::<TouchInput>()
        .drop_messages_in_pause::<PinchGesture>()
        .drop_messages_in_pause::<RotationGesture>()
        .drop_messages_in_pause::<DoubleTapGesture>()
        .drop_messages_in_pause::<PanGesture>()
        .drop_messages_in_pause::<WindowEvent>()
        .drop_messages_in_pause::<GamepadEvent>()
        .drop_messages_in_pause::<GamepadAxisChangedEvent>()
        .drop_messages_in_pause::<GamepadButtonChangedEvent>()
        .drop_messages_in_pause::<GamepadButtonStateChangedEvent>()
        .drop_messages_in_pause::<RawGamepadEvent>()
        .drop_messages_in_pause::<RawGamepadAxisChangedEvent>()
        .drop_messages_in_pause::<RawGamepadButtonChangedEvent>();
}

/// Updates the gamepad message buffers an extra time in a paused frame.
///
/// Window messages are written before the frame's buffer update, but these are written after it.
/// They would survive into the next frame, and the press that ends the pause would reach a step.
pub(super) fn update_gamepad_messages(world: &mut World) {
    update_if_read_by_steps::<GamepadEvent>(world);
    update_if_read_by_steps::<GamepadAxisChangedEvent>(world);
    update_if_read_by_steps::<GamepadButtonChangedEvent>(world);
    update_if_read_by_steps::<GamepadButtonStateChangedEvent>(world);
}

/// Calls `Messages::<M>::update` if a fixed system reads `M`.
fn update_if_read_by_steps<M: Message>(world: &mut World) {
    let id = world.component_id::<Messages<M>>();
    if id.is_some_and(|id| world.resource::<StepFootprint>().reads(id))
        && let Some(mut messages) = world.get_resource_mut::<Messages<M>>()
    {
        messages.update();
    }
}
