//! Input that reaches each step exactly once.
//!
//! Bevy's input resources describe one frame, so a frame with no step would lose its *edges*
//! (`just_pressed` and `just_released`), and a frame with two steps would deliver them twice. A
//! *latch* accumulates input over frames until a step consumes it. Fixed systems read the result
//! from Bevy's usual resources and components, and frame systems are unaffected.
//!
//! | To | Use |
//! |---|---|
//! | Inject a step's input, discard pending input or disable latching | [`FixedInput`] |
//! | Inspect or build the input of one step | [`StepInput`], [`Buttons`] |
//! | Latch a user-defined `ButtonInput<T>` | [`InputAppExt`], [`LatchedButtons`] |
//!
//! # How it works
//!
//! Buttons, mouse motion, gamepads, touches and the cursor each have a latch with the same cycle:
//!
//! 1. Once per frame, [`HookSystems::CaptureInput`](crate::HookSystems::CaptureInput) adds the
//!    frame's input to the latch. A pause discards pending input. So does a state change, for the
//!    presses of the frame that requested it.
//! 2. Once per step, [`PhaseSystems::LatchInput`](crate::PhaseSystems::LatchInput) builds a
//!    [`StepInput`] from the latch, unless one is injected or played back, and swaps it into the
//!    world.
//! 3. At the end of the step,
//!    [`PhaseSystems::LeaveFixedInput`](crate::PhaseSystems::LeaveFixedInput) swaps the frame's
//!    input back, with its original change ticks.
//!
//! Latches are plain data inside [`FixedInput`], so they can be cloned. The swapped-out frame input
//! is stored separately, where a restore does not overwrite it.
//!
//! The [guide](crate::guide::input) lists what a step sees in each situation.

mod button_latch;
mod buttons;
mod cursor_latch;
mod fixed_input;
mod focus;
mod gamepad_latch;
mod gamepad_view;
mod latch;
mod latch_systems;
mod latched_buttons;
#[cfg(feature = "leafwing")]
mod leafwing;
mod messages;
mod mouse_latch;
mod state_change;
mod step_input;
mod touch_latch;
mod view_swap;

pub use buttons::{Buttons, Latchable};
pub use fixed_input::FixedInput;
pub(crate) use latch_systems::add_input_latch;
#[cfg(feature = "serialize")]
pub(crate) use latch_systems::latch_input;
pub use latched_buttons::{InputAppExt, LatchedButtons};
pub use step_input::{PadInput, StepInput, TouchContact, TouchPoint};
