//! Exchanges the frame's and the step's value of an input resource or component.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;

/// Stores the value of `T` that is not in the world: the frame's during a step, otherwise the
/// step's. Each value has its own change tick, so a swap alone does not trigger change detection.
#[derive(Default)]
pub(super) struct ViewSwap<T> {
    stored: T,
    /// The change tick of the frame's value. `Some` while the step's value is in the world.
    frame_tick: Option<Tick>,
    /// The change tick of the step's value.
    step_tick: Tick,
}

impl<T> ViewSwap<T> {
    /// Moves the step's value into `target` with `swap`, unless it is there already. Then calls
    /// `update`, which writes the step's input to it and returns whether to mark it as changed.
    pub(super) fn swap_in(
        &mut self,
        mut target: Mut<T>,
        swap: fn(&mut T, &mut T),
        update: impl FnOnce(&mut T) -> bool,
    ) {
        if self.frame_tick.is_none() {
            self.frame_tick = Some(target.last_changed());
            swap(target.bypass_change_detection(), &mut self.stored);
        }
        if update(target.bypass_change_detection()) {
            target.set_changed();
            self.step_tick = target.last_changed();
        }
        target.set_last_changed(self.step_tick);
    }

    /// Returns whether the step's value is in the world.
    pub(super) fn is_swapped_in(&self) -> bool {
        self.frame_tick.is_some()
    }

    /// Moves the frame's value and change tick back into `target`, unless they are there already.
    pub(super) fn swap_out(&mut self, mut target: Mut<T>, swap: fn(&mut T, &mut T)) {
        if let Some(frame_tick) = self.frame_tick.take() {
            swap(target.bypass_change_detection(), &mut self.stored);
            target.set_last_changed(frame_tick);
        }
    }
}

impl<R: Resource<Mutability = Mutable>> ViewSwap<R> {
    /// [`Self::swap_in`] for a resource. Does nothing if `R` is absent, as without `InputPlugin`.
    pub(super) fn swap_in_resource(
        &mut self,
        world: &mut World,
        update: impl FnOnce(&mut R) -> bool,
    ) {
        if let Some(target) = world.get_resource_mut() {
            self.swap_in(target, core::mem::swap, update);
        }
    }

    /// [`Self::swap_out`] for a resource. Does nothing if `R` is absent.
    pub(super) fn swap_out_resource(&mut self, world: &mut World) {
        if self.is_swapped_in()
            && let Some(target) = world.get_resource_mut()
        {
            self.swap_out(target, core::mem::swap);
        }
    }
}
