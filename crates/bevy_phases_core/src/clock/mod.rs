//! The fixed clock, as plain data.
//!
//! The timestep is stored in Bevy's `Time<Fixed>`. This module adds:
//!
//! - [`FixedStepConfig`]: the maximum number of steps in a frame, and the [`FixedOverload`] policy
//!   for the excess.
//! - [`FixedTiming`]: the accumulator and the interpolation factor. It exposes at most one timestep
//!   of the accumulator as Bevy's overstep, and picks up changes that other code makes to that
//!   overstep.
//! - [`FixedStepCount`]: the number of completed steps.
//! - [`FrameStatus`]: the frame count, and whether a step is running or being resimulated.
//! - [`Moment`]: a position of the clock that can be saved and restored.
//!
//! The [`runner`](crate::runner) advances the clock.

mod config;
mod frame_status;
mod leaf_tick;
mod speed;
mod state;
mod timing;

pub use config::{FixedOverload, FixedStepConfig};
pub use frame_status::{FrameStatus, is_resimulating};
pub use speed::{MAX_DELTA, at_speed, stands_still};
pub use state::{Moment, MomentError};
pub(crate) use timing::edit_timing;
pub use timing::{FixedStepCount, FixedTiming};
