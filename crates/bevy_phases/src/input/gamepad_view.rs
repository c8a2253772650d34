//! Swaps a step's gamepad input into `Gamepad` components, so that the step sees exactly the
//! gamepads of its input, whichever devices are connected.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_input::gamepad::{Gamepad, GamepadInput};

use super::step_input::{PadInput, find_gamepad};
use super::view_swap::ViewSwap;

/// Marks a gamepad entity that was spawned for input whose slot has no device.
#[derive(Component)]
pub(super) struct VirtualGamepad;

/// One view for each gamepad entity. A virtual gamepad precedes the device in the same slot.
#[derive(Default)]
pub(super) struct GamepadViews(Vec<GamepadView>);

/// The swapped-out input of one gamepad entity, and the changes to undo after the step.
struct GamepadView {
    slot: u8,
    entity: Entity,
    swap: ViewSwap<Gamepad>,
    /// The analog values that were last written to the step's `Gamepad`.
    analog: Vec<(GamepadInput, f32)>,
    /// Whether `Gamepad` was inserted on the entity for this step only.
    inserted_gamepad: bool,
    /// Whether `Disabled` was inserted on the entity for this step only.
    inserted_disabled: bool,
}

/// Swaps the buttons and axes of two gamepads. Each keeps its vendor and product ids.
fn swap_input(first: &mut Gamepad, second: &mut Gamepad) {
    core::mem::swap(first.digital_mut(), second.digital_mut());
    core::mem::swap(first.analog_mut(), second.analog_mut());
}

impl GamepadView {
    fn new(slot: u8, entity: Entity) -> Self {
        Self {
            slot,
            entity,
            swap: ViewSwap::default(),
            analog: Vec::new(),
            inserted_gamepad: false,
            inserted_disabled: false,
        }
    }

    /// Swaps `input` into the entity's `Gamepad`, if it has one.
    fn swap_in(&mut self, world: &mut World, input: &PadInput) {
        let Some(gamepad) = world.get_mut::<Gamepad>(self.entity) else {
            return;
        };
        self.swap.swap_in(gamepad, swap_input, |gamepad| {
            input.buttons.write_to(gamepad.digital_mut());
            let is_analog_changed = self.analog != input.analog;
            let zeroed = self.analog.drain(..).map(|(control, _)| (control, 0.0));
            for (control, value) in zeroed.chain(input.analog.iter().copied()) {
                gamepad.analog_mut().set(control, value);
            }
            self.analog.extend_from_slice(&input.analog);
            is_analog_changed || input.buttons.has_edges()
        });
    }

    /// Disables the entity until [`GamepadViews::swap_out`], if it is an enabled gamepad.
    fn disable_for_step(&mut self, world: &mut World) {
        let mut entity = world.entity_mut(self.entity);
        self.inserted_disabled = entity.contains::<Gamepad>() && !entity.contains::<Disabled>();
        if self.inserted_disabled {
            entity.insert(Disabled);
        }
    }
}

impl GamepadViews {
    /// Swaps each element of `step` into a `Gamepad`, and disables all other gamepads. Spawns and
    /// despawns virtual gamepads as needed. `devices` yields the device entity of each slot.
    pub(super) fn swap_in(
        &mut self,
        world: &mut World,
        step: &[PadInput],
        devices: impl Iterator<Item = (u8, Entity)> + Clone,
    ) {
        self.swap_out(world);
        let views = &mut self.0;
        views.retain(|view| match world.get_entity_mut(view.entity) {
            Ok(entity) if entity.contains::<VirtualGamepad>() => {
                let has_input = find_gamepad(step, view.slot).is_some();
                if !has_input {
                    entity.despawn();
                }
                has_input
            }
            Ok(_) => devices.clone().any(|pair| pair == (view.slot, view.entity)),
            Err(_) => false,
        });
        for (slot, entity) in devices {
            if world.get_entity(entity).is_ok() && views.iter().all(|view| view.entity != entity) {
                views.push(GamepadView::new(slot, entity));
            }
        }

        for input in step {
            if !has_gamepad(world, views, input.slot) {
                add_missing_gamepad(world, views, input);
            }
        }
        // Only the first entity with a `Gamepad` in each slot receives the slot's input.
        for index in 0..views.len() {
            let slot = views[index].slot;
            let is_first = !has_gamepad(world, &views[..index], slot);
            match find_gamepad(step, slot).filter(|_| is_first) {
                Some(input) => views[index].swap_in(world, input),
                None => views[index].disable_for_step(world),
            }
        }
    }

    /// Returns the `Gamepad` that currently contains the step's input for `slot`.
    pub(super) fn get_swapped_in<'w>(&self, world: &'w World, slot: u8) -> Option<&'w Gamepad> {
        let mut views = self.0.iter();
        let view = views.find(|view| view.slot == slot && view.swap.is_swapped_in())?;
        world.get(view.entity)
    }

    /// Swaps the frame's input back, and removes the components that were inserted for the step.
    pub(super) fn swap_out(&mut self, world: &mut World) {
        for view in &mut self.0 {
            if core::mem::take(&mut view.inserted_disabled)
                && let Ok(mut entity) = world.get_entity_mut(view.entity)
            {
                entity.remove::<Disabled>();
            }
            if let Some(gamepad) = world.get_mut::<Gamepad>(view.entity) {
                view.swap.swap_out(gamepad, swap_input);
                if core::mem::take(&mut view.inserted_gamepad) {
                    world.entity_mut(view.entity).remove::<Gamepad>();
                }
            }
        }
    }
}

/// Returns whether any of `views` is in `slot` and its entity has a `Gamepad`.
fn has_gamepad(world: &World, views: &[GamepadView], slot: u8) -> bool {
    let mut in_slot = views.iter().filter(|view| view.slot == slot);
    in_slot.any(|view| world.get::<Gamepad>(view.entity).is_some())
}

/// Adds a `Gamepad` for `input`, whose slot has none.
fn add_missing_gamepad(world: &mut World, views: &mut Vec<GamepadView>, input: &PadInput) {
    if input.disconnected
        && let Some(view) = views.iter_mut().find(|view| view.slot == input.slot)
    {
        // Bevy removes the component on disconnection, but the step has to see the releases.
        world.entity_mut(view.entity).insert(Gamepad::default());
        view.inserted_gamepad = true;
    } else {
        let name = Name::new("Virtual gamepad");
        let entity = world.spawn((VirtualGamepad, Gamepad::default(), name)).id();
        views.insert(0, GamepadView::new(input.slot, entity));
    }
}
