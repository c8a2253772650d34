//! The state of one type of button in one step.

use core::hash::Hash;

use bevy_input::ButtonInput;
use bevy_reflect::Reflect;

/// The bounds of a button type in a `ButtonInput`. It is implemented for every type that meets
/// them.
pub trait Latchable: Clone + Eq + Hash + Send + Sync + 'static {}

impl<T: Clone + Eq + Hash + Send + Sync + 'static> Latchable for T {}

/// The contents of a `ButtonInput<T>` in one step.
#[derive(Reflect, Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serialize", serde(default, deny_unknown_fields))]
pub struct Buttons<T> {
    /// The buttons that are down.
    #[cfg_attr(feature = "serialize", serde(skip_serializing_if = "Vec::is_empty"))]
    pub held: Vec<T>,
    /// The buttons that were pressed since the previous step.
    #[cfg_attr(feature = "serialize", serde(skip_serializing_if = "Vec::is_empty"))]
    pub just_pressed: Vec<T>,
    /// The buttons that were released since the previous step.
    #[cfg_attr(feature = "serialize", serde(skip_serializing_if = "Vec::is_empty"))]
    pub just_released: Vec<T>,
}

impl<T> Default for Buttons<T> {
    fn default() -> Self {
        Self {
            held: Vec::new(),
            just_pressed: Vec::new(),
            just_released: Vec::new(),
        }
    }
}

impl<T: Latchable> Buttons<T> {
    /// Adds `button` to `held` and `just_pressed`. Does nothing if it is already held.
    pub fn press(&mut self, button: T) {
        if insert_unique(&mut self.held, &button) {
            insert_unique(&mut self.just_pressed, &button);
        }
    }

    /// Moves `button` from `held` to `just_released`. Does nothing if it is not held.
    pub fn release(&mut self, button: T) {
        if self.held.contains(&button) {
            self.held.retain(|held| *held != button);
            insert_unique(&mut self.just_released, &button);
        }
    }

    /// Clears `just_pressed` and `just_released`, which gives the next step's state if no button
    /// changes.
    pub fn clear_edges(&mut self) {
        self.just_pressed.clear();
        self.just_released.clear();
    }

    /// Returns whether any button was just pressed or just released.
    pub(super) fn has_edges(&self) -> bool {
        !self.just_pressed.is_empty() || !self.just_released.is_empty()
    }

    /// Overwrites `input` with exactly this state. `ButtonInput` has no setters for edges, so this
    /// sets both edges with a press and a release, and then clears the surplus ones.
    pub(super) fn write_to(&self, input: &mut ButtonInput<T>) {
        input.reset_all();
        for button in self.just_pressed.iter().chain(&self.just_released) {
            input.press(button.clone());
            input.release(button.clone());
        }
        for button in &self.held {
            input.press(button.clone());
        }
        for button in self.held.iter().chain(&self.just_released) {
            if !self.just_pressed.contains(button) {
                input.clear_just_pressed(button.clone());
            }
        }
        for button in &self.just_pressed {
            if !self.just_released.contains(button) {
                input.clear_just_released(button.clone());
            }
        }
    }
}

/// Appends `button` to `buttons` if it is absent, and returns whether it was. A `Vec` serves as the
/// set because few buttons are down at once, and its order is deterministic.
pub(super) fn insert_unique<T: Latchable>(buttons: &mut Vec<T>, button: &T) -> bool {
    let is_new = !buttons.contains(button);
    if is_new {
        buttons.push(button.clone());
    }
    is_new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_to_reproduces_every_combination_of_held_and_edge_flags() {
        for bits in 0..8 {
            let [held, pressed, released] = [1, 2, 4].map(|bit| bits & bit != 0);
            let build_list = |present: bool| Vec::from_iter(present.then_some('a'));
            let buttons = Buttons {
                held: build_list(held),
                just_pressed: build_list(pressed),
                just_released: build_list(released),
            };
            let mut input = ButtonInput::default();
            input.press('b');
            buttons.write_to(&mut input);
            let actual = [
                input.pressed('a'),
                input.just_pressed('a'),
                input.just_released('a'),
            ];
            assert_eq!(actual, [held, pressed, released]);
            assert!(!input.pressed('b'));
        }
    }
}
