//! The latch for gamepads, which assigns each device a stable slot number.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_input::gamepad::{Gamepad, GamepadButton, GamepadInput};

use super::button_latch::ButtonLatch;
use super::buttons::Buttons;
use super::gamepad_view::{GamepadViews, VirtualGamepad};
use super::latch::{Latch, PressFrameMask, iter_entities_with};
use super::step_input::{PadInput, find_gamepad};

/// The latch of each gamepad, indexed by slot. A slot stays assigned after a disconnection, because
/// gilrs reuses the entity when the device reconnects.
#[derive(Clone, Debug, Default)]
pub(super) struct GamepadLatches(Vec<GamepadLatch>);

/// The pending input of one device.
#[derive(Clone, Debug)]
struct GamepadLatch {
    entity: Entity,
    /// Whether the device was connected in the latest frame.
    is_connected: bool,
    /// Whether the device was connected in any frame since the previous step.
    was_connected: bool,
    buttons: ButtonLatch<GamepadButton>,
    /// The non-zero analog values of the latest frame.
    analog: Vec<(GamepadInput, f32)>,
}

impl GamepadLatches {
    /// Iterates over the latches with their slot numbers.
    fn iter_slots(&mut self) -> impl Iterator<Item = (u8, &mut GamepadLatch)> {
        (0..=u8::MAX).zip(&mut self.0)
    }

    /// Assigns the next slot to the device `entity`. If all 256 slots are assigned, reuses that of
    /// a disconnected device, or does nothing if there is none.
    fn assign_slot(&mut self, entity: Entity) {
        let latch = GamepadLatch {
            entity,
            is_connected: true,
            was_connected: true,
            buttons: ButtonLatch::default(),
            analog: Vec::new(),
        };
        let is_vacant = |latch: &GamepadLatch| !latch.is_connected && !latch.was_connected;
        if self.0.len() <= usize::from(u8::MAX) {
            self.0.push(latch);
        } else if let Some(slot) = self.0.iter().position(is_vacant) {
            self.0[slot] = latch;
        }
    }
}

impl Latch for GamepadLatches {
    type Step = Vec<PadInput>;
    type View = GamepadViews;

    fn capture(&mut self, world: &mut World, last_step: &Self::Step) {
        for entity in iter_entities_with::<Gamepad>(world) {
            if !entity.contains::<VirtualGamepad>()
                && self.0.iter().all(|latch| latch.entity != entity.id())
            {
                self.assign_slot(entity.id());
            }
        }
        for (slot, latch) in self.iter_slots() {
            latch.analog.clear();
            let is_enabled = world.get::<Disabled>(latch.entity).is_none();
            let device = world.get::<Gamepad>(latch.entity).filter(|_| is_enabled);
            latch.is_connected = device.is_some();
            let Some(device) = device else {
                // As after a focus loss, no releases will arrive.
                latch.buttons.handle_focus_loss();
                continue;
            };
            latch.was_connected = true;
            let last_held = find_gamepad(last_step, slot).map_or(&[][..], |pad| &pad.buttons.held);
            latch.buttons.capture_from(device.digital(), last_held);
            for (input, value) in device.analog().all_axes_and_values() {
                if value != 0.0 {
                    latch.analog.push((*input, value));
                }
            }
        }
    }

    fn clear(&mut self) {
        self.0.iter_mut().for_each(|latch| latch.buttons.clear());
    }

    fn discard_presses(&mut self, frame: PressFrameMask) {
        for latch in &mut self.0 {
            latch.buttons.discard_presses(frame);
        }
    }

    fn recover_presses(&mut self, last_step: &Self::Step) {
        let no_buttons = Buttons::default();
        for (slot, latch) in self.iter_slots() {
            let buttons = find_gamepad(last_step, slot).map_or(&no_buttons, |pad| &pad.buttons);
            latch.buttons.recover_presses(buttons);
        }
    }

    fn record_resets(
        &mut self,
        step: &Self::Step,
        views: &GamepadViews,
        world: &World,
        is_persistent: bool,
    ) {
        for pad in step {
            if let Some(GamepadLatch { buttons, .. }) = self.0.get_mut(usize::from(pad.slot))
                && let Some(gamepad) = views.get_swapped_in(world, pad.slot)
            {
                buttons.record_resets_from(gamepad.digital(), &pad.buttons, is_persistent);
            }
        }
    }

    fn advance(&mut self, step: &mut Vec<PadInput>) {
        for (slot, latch) in self.iter_slots() {
            let is_present = core::mem::take(&mut latch.was_connected) || latch.is_connected;
            if is_present && find_gamepad(step, slot).is_none() {
                step.push_mut(PadInput::default()).slot = slot;
            }
        }
        step.sort_unstable_by_key(|pad| pad.slot);
        step.retain_mut(|pad| {
            if let Some(latch) = self.0.get_mut(usize::from(pad.slot)) {
                latch.buttons.advance(&mut pad.buttons);
                pad.analog.clone_from(&latch.analog);
                // The analog value of a tapped button is zero again. Report 1.0 for the step that
                // holds the button, because some code reads only the value.
                for &button in &pad.buttons.held {
                    if !latch.buttons.is_held(&button) {
                        pad.analog.retain(|(input, _)| *input != button.into());
                        pad.analog.push((button.into(), 1.0));
                    }
                }
                pad.disconnected = !latch.is_connected;
            } else {
                // The previous step's injected input had a gamepad with no device. Release it.
                ButtonLatch::default().advance(&mut pad.buttons);
                pad.analog.clear();
                pad.disconnected = true;
            }
            !pad.disconnected || pad.buttons.has_edges()
        });
    }

    fn swap_in(&self, step: &Self::Step, views: &mut GamepadViews, world: &mut World) {
        let devices = (0..=u8::MAX).zip(self.0.iter().map(|latch| latch.entity));
        views.swap_in(world, step, devices);
    }

    fn swap_out(views: &mut GamepadViews, world: &mut World) {
        views.swap_out(world);
    }
}
