//! Handles the loss of window focus. A window without focus receives no releases, and Bevy
//! synthesizes them only for `KeyCode`, so logical keys and mouse buttons would stay pressed.

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_input::keyboard::{KeyboardFocusLost, KeyboardInput};
use bevy_input::mouse::MouseButtonInput;

use super::fixed_input::FixedInput;

/// Detects focus losses, and the later presses that `ButtonInput` ignores.
#[derive(Default)]
pub(super) struct FocusTracker {
    focus_losses: MessageCursor<KeyboardFocusLost>,
    keys: MessageCursor<KeyboardInput>,
    clicks: MessageCursor<MouseButtonInput>,
    /// Whether focus has ever been lost. Until then, `keys` and `clicks` need not be read.
    has_ever_lost_focus: bool,
}

impl FocusTracker {
    /// Forwards to [`FixedInput`] the presses of buttons that Bevy still reports as down after a
    /// focus loss. Returns whether the window lost focus in this frame.
    pub(super) fn process_messages(&mut self, world: &mut World) -> bool {
        let has_lost_focus = read_messages(&mut self.focus_losses, world).count() > 0;
        self.has_ever_lost_focus |= has_lost_focus;
        if !self.has_ever_lost_focus {
            return false;
        }
        let keys: Vec<_> = read_messages(&mut self.keys, world)
            .filter(|input| input.state.is_pressed() && !input.repeat)
            .map(|input| input.logical_key.clone())
            .collect();
        let clicks =
            read_messages(&mut self.clicks, world).filter(|input| input.state.is_pressed());
        let buttons = Vec::from_iter(clicks.map(|input| input.button));
        if !has_lost_focus && keys.len() + buttons.len() > 0 {
            let latches = &mut world.resource_mut::<FixedInput>().into_inner().queue.latch;
            for key in &keys {
                latches.logical_keys.press_if_suppressed(key);
            }
            for button in &buttons {
                latches.mouse_buttons.press_if_suppressed(button);
            }
        }
        has_lost_focus
    }
}

/// Reads the messages after `cursor`. Yields nothing if `M` is not registered.
fn read_messages<'a, M: Message>(
    cursor: &'a mut MessageCursor<M>,
    world: &'a World,
) -> impl Iterator<Item = &'a M> {
    let unread = world.get_resource().map(|messages| cursor.read(messages));
    unread.into_iter().flatten()
}
