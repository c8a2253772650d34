//! Latching for a user-defined `ButtonInput<T>`.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_input::ButtonInput;

use super::button_latch::ButtonLatch;
use super::buttons::{Buttons, Latchable};
use super::latch::InputQueue;
use super::latch_systems::{LatchResource, register_latch};

/// Adds latches for input other than Bevy's built-in devices.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{LatchedButtons, prelude::*};
/// # use std::time::Duration;
/// #[derive(Clone, Debug, PartialEq, Eq, Hash)]
/// struct Dash;
///
/// fn read_network_input(mut actions: ResMut<ButtonInput<Dash>>) {
///     actions.clear();
///     actions.press(Dash);
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// app.latch_buttons::<Dash>().add_systems(Phase::Ingress, read_network_input);
/// app.run_frame(Duration::from_millis(1));
/// app.run_frame(Duration::from_millis(15));
/// let step = app.world().resource::<LatchedButtons<Dash>>().current();
/// assert_eq!(step.just_pressed, [Dash]);
/// ```
pub trait InputAppExt {
    /// Latches `ButtonInput<T>` by the same rules as the keyboard, and inserts that resource if it
    /// is absent. User systems must clear and fill it in every frame, by the end of
    /// `Phase::PreUpdate`. Its buttons are not released when the window loses focus.
    fn latch_buttons<T: Latchable>(&mut self) -> &mut Self;

    /// Makes leafwing-input-manager compute `ActionState<A>` in each step, from that step's input.
    /// No tap is then lost, and injected and played-back input also drives the actions.
    ///
    /// Without an `InputManagerPlugin<A>`, a system returns an error at startup.
    #[cfg(feature = "leafwing")]
    fn latch_actions<A: leafwing_input_manager::Actionlike>(&mut self) -> &mut Self;
}

impl InputAppExt for App {
    fn latch_buttons<T: Latchable>(&mut self) -> &mut Self {
        if !self.world().contains_resource::<LatchedButtons<T>>() {
            register_latch::<LatchedButtons<T>>(self);
        }
        self.init_resource::<ButtonInput<T>>()
    }

    #[cfg(feature = "leafwing")]
    fn latch_actions<A: leafwing_input_manager::Actionlike>(&mut self) -> &mut Self {
        super::leafwing::latch_actions::<A>(self);
        self
    }
}

/// The equivalent of [`FixedInput`](crate::FixedInput) for a type registered with
/// [`latch_buttons`](InputAppExt::latch_buttons). Clearing or disabling `FixedInput` also applies
/// to this latch.
#[derive(Resource, Clone, Debug)]
pub struct LatchedButtons<T: Latchable>(Box<InputQueue<ButtonLatch<T>>>);

impl<T: Latchable> Default for LatchedButtons<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<T: Latchable> LatchedButtons<T> {
    /// Returns the buttons of the running step, or of the latest one.
    pub fn current(&self) -> &Buttons<T> {
        &self.0.current
    }

    /// Queues `buttons` to replace the live buttons in one future step. Each step consumes one
    /// queued value.
    pub fn inject(&mut self, buttons: Buttons<T>) {
        self.0.injected.push_back(buttons);
    }

    /// Sets `buttons` from a replay as the input of the next step.
    #[cfg(feature = "serialize")]
    pub(crate) fn set_playback_input(&mut self, buttons: Buttons<T>) {
        self.0.playback = Some(buttons);
    }
}

impl<T: Latchable> LatchResource for LatchedButtons<T> {
    type Latch = ButtonLatch<T>;
    const IGNORES_FOCUS: bool = true;

    fn queue_mut(&mut self) -> &mut Box<InputQueue<ButtonLatch<T>>> {
        &mut self.0
    }
}
