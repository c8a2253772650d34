//! The latch for a `ButtonInput<T>`.

use bevy_ecs::prelude::*;
use bevy_input::ButtonInput;

use super::buttons::{Buttons, Latchable, insert_unique};
use super::latch::{Latch, PressFrameMask};
use super::view_swap::ViewSwap;

/// Accumulates the presses and releases of buttons of type `T` until a step consumes them.
#[derive(Clone, Debug)]
pub(super) struct ButtonLatch<T> {
    /// The buttons that were down in the latest frame, except for the `suppressed` ones.
    held: Vec<T>,
    /// The pending presses, with the frames in which they occurred.
    presses: Vec<(T, PressFrameMask)>,
    /// The pending releases of buttons that were held in the latest step.
    releases: Vec<T>,
    /// The buttons that Bevy reports as down, but that count as up until they are pressed again,
    /// because the window lost focus or a step reset them.
    suppressed: Vec<T>,
    /// The buttons that user systems reset in the latest step, for that step only.
    temporary_resets: Vec<T>,
    /// The other buttons that user systems reset in the latest step. They get no release edge.
    persistent_resets: Vec<T>,
}

impl<T> Default for ButtonLatch<T> {
    fn default() -> Self {
        Self {
            held: Vec::new(),
            presses: Vec::new(),
            releases: Vec::new(),
            suppressed: Vec::new(),
            temporary_resets: Vec::new(),
            persistent_resets: Vec::new(),
        }
    }
}

impl<T: Latchable> ButtonLatch<T> {
    /// Adds the edges of `frame` to the pending ones. `last_held` has the buttons that were held in
    /// the latest step.
    pub(super) fn capture_from(&mut self, frame: &ButtonInput<T>, last_held: &[T]) {
        for (_, frames) in &mut self.presses {
            frames.advance_frame();
        }
        self.suppressed
            .retain(|button| frame.pressed(button.clone()) && !frame.just_pressed(button.clone()));
        self.held.retain(|button| frame.pressed(button.clone()));
        for button in frame.get_pressed() {
            if !self.suppressed.contains(button) {
                insert_unique(&mut self.held, button);
            }
        }
        for button in frame.get_just_pressed() {
            self.record_press(button);
        }
        for button in frame.get_just_released() {
            if last_held.contains(button) {
                insert_unique(&mut self.releases, button);
            }
        }
    }

    /// Adds a pending press of `button` in the latest frame.
    fn record_press(&mut self, button: &T) {
        match self.presses.iter_mut().find(|(other, _)| other == button) {
            Some((_, frames)) => frames.insert(PressFrameMask::LATEST),
            None => self.presses.push((button.clone(), PressFrameMask::LATEST)),
        }
    }

    /// Records a press of `button` if it is suppressed. `ButtonInput` has no edge for such a press,
    /// because it never received the release.
    pub(super) fn press_if_suppressed(&mut self, button: &T) {
        if self.suppressed.contains(button) {
            self.suppressed.retain(|other| other != button);
            self.held.push(button.clone());
            self.record_press(button);
        }
    }

    /// Returns whether `button` was down in the latest frame. A step can hold a button that is not,
    /// if it was pressed and released between two steps.
    pub(super) fn is_held(&self, button: &T) -> bool {
        self.held.contains(button)
    }

    /// Implements [`Latch::record_resets`], where `input` is the step's value in the world.
    pub(super) fn record_resets_from(
        &mut self,
        input: &ButtonInput<T>,
        step: &Buttons<T>,
        is_persistent: bool,
    ) {
        let is_reset = |button: &&T| !input.pressed(T::clone(button));
        for button in step.held.iter().filter(is_reset) {
            if !is_persistent {
                insert_unique(&mut self.temporary_resets, button);
            } else if !self.temporary_resets.contains(button) {
                self.held.retain(|other| other != button);
                insert_unique(&mut self.suppressed, button);
                insert_unique(&mut self.persistent_resets, button);
            }
        }
    }
}

impl<T: Latchable> Latch for ButtonLatch<T> {
    type Step = Buttons<T>;
    type View = ViewSwap<ButtonInput<T>>;

    fn capture(&mut self, world: &mut World, last_step: &Buttons<T>) {
        if let Some(frame) = world.get_resource() {
            self.capture_from(frame, &last_step.held);
        }
    }

    fn handle_focus_loss(&mut self) {
        self.suppressed.append(&mut self.held);
    }

    fn clear(&mut self) {
        self.presses.clear();
    }

    fn discard_presses(&mut self, frame: PressFrameMask) {
        self.presses.retain_mut(|(_, frames)| frames.remove(frame));
    }

    fn recover_presses(&mut self, last_step: &Buttons<T>) {
        for index in 0..self.held.len() {
            let button = self.held[index].clone();
            if !last_step.held.contains(&button) || self.releases.contains(&button) {
                self.record_press(&button);
            }
        }
    }

    fn record_resets(
        &mut self,
        step: &Buttons<T>,
        view: &Self::View,
        world: &World,
        is_persistent: bool,
    ) {
        if !step.held.is_empty()
            && view.is_swapped_in()
            && let Some(input) = world.get_resource()
        {
            self.record_resets_from(input, step, is_persistent);
        }
    }

    /// Holds every pressed button for at least one step, so that `pressed` also reports a tap.
    fn advance(&mut self, step: &mut Buttons<T>) {
        step.clear_edges();
        let presses = self.presses.drain(..).map(|(button, _)| button);
        step.just_pressed.extend(presses);
        for button in step.held.drain(..) {
            let is_released = !self.held.contains(&button)
                || self.releases.contains(&button)
                || step.just_pressed.contains(&button);
            if is_released && !self.persistent_resets.contains(&button) {
                step.just_released.push(button);
            }
        }
        step.held.extend_from_slice(&self.held);
        for button in &step.just_pressed {
            insert_unique(&mut step.held, button);
        }
        self.releases.clear();
        self.temporary_resets.clear();
        self.persistent_resets.clear();
    }

    fn swap_in(&self, step: &Buttons<T>, view: &mut Self::View, world: &mut World) {
        view.swap_in_resource(world, |input| {
            step.write_to(input);
            step.has_edges()
        });
    }

    fn swap_out(view: &mut Self::View, world: &mut World) {
        view.swap_out_resource(world);
    }
}
