//! The [`FixedInput`] resource, which combines the latches of Bevy's built-in input devices.

use bevy_ecs::prelude::*;
use bevy_input::keyboard::{Key, KeyCode};
use bevy_input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseButton};
use bevy_reflect::prelude::*;

use super::button_latch::ButtonLatch;
use super::cursor_latch::CursorLatch;
use super::gamepad_latch::GamepadLatches;
use super::latch::{InputQueue, Latch, PressFrameMask};
use super::mouse_latch::DeltaLatch;
use super::step_input::StepInput;
use super::touch_latch::TouchLatch;

/// Controls the input that fixed steps see. Fixed systems read that input from Bevy's usual
/// input resources.
///
/// To roll the input back, clone this resource together with the simulation state.
///
/// ```
/// # use bevy::{input::InputPlugin, prelude::*};
/// # use bevy_phases::prelude::*;
/// #[derive(Resource, Default)]
/// struct Jumps(u32);
///
/// fn jump(keys: Res<ButtonInput<KeyCode>>, mut jumps: ResMut<Jumps>) {
///     jumps.0 += u32::from(keys.just_pressed(KeyCode::Space));
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, InputPlugin, PhasesPlugin));
/// app.init_resource::<Jumps>().add_systems(Phase::FixedUpdate, jump);
///
/// let mut input = StepInput::default();
/// input.keys.press(KeyCode::Space);
/// app.world_mut().resource_mut::<FixedInput>().inject(input);
/// app.step_fixed(3)?;
/// assert_eq!(app.world().resource::<Jumps>().0, 1);
/// # Ok::<(), PhaseError>(())
/// ```
#[derive(Resource, Reflect, Clone, Debug, Default)]
#[reflect(opaque, Resource, Default, Clone)]
#[doc(alias("InputLatch", "InputBuffer"))]
pub struct FixedInput {
    is_disabled: bool,
    pub(super) queue: Box<InputQueue<BuiltInLatches>>,
}

impl FixedInput {
    /// Returns the input of the running step, or of the latest one.
    pub fn current(&self) -> &StepInput {
        &self.queue.current
    }

    /// Queues `input` to replace the live input in one future step. Each step consumes one queued
    /// value. Live presses stay pending until the first step without injected input.
    #[doc(alias("inject_input", "netcode_input"))]
    pub fn inject(&mut self, input: StepInput) {
        self.queue.injected.push_back(input);
    }

    /// Sets `input` from a replay as the input of the next step.
    #[cfg(feature = "serialize")]
    pub(crate) fn set_playback_input(&mut self, input: StepInput) {
        // Live presses would otherwise accumulate and reach the first step after the playback.
        self.clear();
        self.queue.latch.cursor.is_playback = true;
        self.queue.playback = Some(input);
    }

    /// Discards the presses, mouse motion and scrolling that no step has consumed. A button that is
    /// down still reads as held, and one that was held in the latest step still gets its release.
    pub fn clear(&mut self) {
        let clear_count = self.queue.clear_count.wrapping_add(1);
        self.queue.sync_clear_count(clear_count);
    }

    /// Enables or disables latching. While it is disabled, a step without injected input sees the
    /// frame's input, as it would without this crate.
    pub fn set_enabled(&mut self, enabled: bool) {
        self.is_disabled = !enabled;
    }

    /// Returns whether latching is enabled. The default is `true`.
    pub fn is_enabled(&self) -> bool {
        !self.is_disabled
    }
}

/// Defines [`BuiltInLatches`] from a list of latch types, each named after the field of
/// [`StepInput`] that it produces.
macro_rules! define_built_in_latches {
    ($($field:ident: $latch:ty,)*) => {
        /// A composite latch that forwards every call to the latch of each built-in device.
        #[derive(Clone, Debug, Default)]
        pub(super) struct BuiltInLatches {
            $(pub(super) $field: $latch,)*
        }

        /// The view of each field of [`BuiltInLatches`].
        #[derive(Default)]
        pub(super) struct BuiltInViews {
            $($field: <$latch as Latch>::View,)*
        }

        impl Latch for BuiltInLatches {
            type Step = StepInput;
            type View = BuiltInViews;

            fn capture(&mut self, world: &mut World, last_step: &StepInput) {
                $(self.$field.capture(world, &last_step.$field);)*
            }

            fn handle_focus_loss(&mut self) {
                $(self.$field.handle_focus_loss();)*
            }

            fn clear(&mut self) {
                $(self.$field.clear();)*
            }

            fn discard_presses(&mut self, frame: PressFrameMask) {
                $(self.$field.discard_presses(frame);)*
            }

            fn recover_presses(&mut self, last_step: &StepInput) {
                $(self.$field.recover_presses(&last_step.$field);)*
            }

            fn record_resets(
                &mut self,
                step: &StepInput,
                views: &BuiltInViews,
                world: &World,
                is_persistent: bool,
            ) {
                $(self.$field.record_resets(&step.$field, &views.$field, world, is_persistent);)*
            }

            fn advance(&mut self, step: &mut StepInput) {
                $(self.$field.advance(&mut step.$field);)*
            }

            fn swap_in(&self, step: &StepInput, views: &mut BuiltInViews, world: &mut World) {
                $(self.$field.swap_in(&step.$field, &mut views.$field, world);)*
            }

            fn swap_out(views: &mut BuiltInViews, world: &mut World) {
                $(<$latch>::swap_out(&mut views.$field, world);)*
            }
        }
    };
}

define_built_in_latches! {
    keys: ButtonLatch<KeyCode>,
    logical_keys: ButtonLatch<Key>,
    mouse_buttons: ButtonLatch<MouseButton>,
    mouse_motion: DeltaLatch<AccumulatedMouseMotion>,
    mouse_scroll: DeltaLatch<AccumulatedMouseScroll>,
    gamepads: GamepadLatches,
    touches: TouchLatch,
    cursor: CursorLatch,
}
