//! Saving and restoring the position of the fixed clock.

use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};

use super::frame_status::FrameStatus;
use super::speed::MAX_DELTA;
use super::timing::{FixedStepCount, edit_timing};

/// The state of the fixed clock between two steps.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// let start = Moment::of(app.world());
/// app.step_fixed(5)?;
/// start.seek(app.world_mut())?;
/// assert_eq!(app.world().resource::<FixedStepCount>().get(), 0);
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "FixedClockState")]
pub struct Moment {
    /// The number of completed steps.
    pub steps: u64,
    /// The elapsed time of `Time<Fixed>`.
    pub elapsed: Duration,
    /// The length of the next step.
    pub timestep: Duration,
}

/// The reason why the clock cannot be set to a [`Moment`].
#[derive(thiserror::Error, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MomentError {
    /// The timestep is zero, so the fixed loop would never drain the accumulator.
    #[error("the timestep is zero")]
    ZeroTimestep,
    /// The timestep is longer than [`MAX_DELTA`].
    #[error("the timestep is longer than a year")]
    TimestepTooLong,
    /// The elapsed time or the step count is so large that the clock could overflow.
    #[error("the clock is out of range: the limits are 500 years and `u64::MAX / 2` steps")]
    OutOfRange,
    /// A step is running. The clock can only be set between steps.
    #[error("a step is running: set the clock in `Hook::AfterStep` or outside the fixed group")]
    InStep,
}

impl Moment {
    /// Returns the current state of the clock. Inside a step, returns the state at the start of
    /// that step.
    #[doc(alias = "from_world")]
    pub fn of(world: &World) -> Self {
        let fixed = world.resource::<Time<Fixed>>();
        let is_in_step = world.resource::<FrameStatus>().in_step && !fixed.delta().is_zero();
        let (elapsed, timestep) = match is_in_step {
            true => (fixed.elapsed() - fixed.delta(), fixed.delta()),
            false => (fixed.elapsed(), fixed.timestep()),
        };
        Self {
            steps: world.resource::<FixedStepCount>().get(),
            elapsed,
            timestep,
        }
    }

    /// Validates the fields, for example after reading them from a file.
    ///
    /// # Errors
    /// If the timestep is zero or longer than [`MAX_DELTA`], or the clock could overflow.
    pub fn check(&self) -> Result<(), MomentError> {
        if self.timestep.is_zero() {
            Err(MomentError::ZeroTimestep)
        } else if self.timestep > MAX_DELTA {
            Err(MomentError::TimestepTooLong)
        } else if self.elapsed > MAX_DELTA * 500 || self.steps > u64::MAX / 2 {
            Err(MomentError::OutOfRange)
        } else {
            Ok(())
        }
    }

    /// Sets the clock to this state, forwards or backwards. The accumulator is unchanged.
    ///
    /// # Errors
    /// If [`check`](Self::check) fails or a step is running.
    pub fn seek(self, world: &mut World) -> Result<(), MomentError> {
        self.check()?;
        if world.resource::<FrameStatus>().in_step {
            return Err(MomentError::InStep);
        }
        let mut fixed = world.resource_mut::<Time<Fixed>>();
        // `Time` cannot run backwards, so it is rebuilt.
        let mut new_clock = Time::new_with(*fixed.context());
        new_clock.set_wrap_period(fixed.wrap_period());
        new_clock.set_timestep(self.timestep);
        new_clock.advance_by(self.elapsed.saturating_sub(self.timestep));
        new_clock.advance_to(self.elapsed);
        *fixed = new_clock;
        world.resource_mut::<FixedStepCount>().0 = self.steps;
        edit_timing(world, |_| ());
        Ok(())
    }
}
