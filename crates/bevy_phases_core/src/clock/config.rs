//! The configuration of the fixed loop: the step cap and the overload policy.

use core::num::NonZeroU32;
use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;

use super::speed::at_speed;
use crate::error::{PhaseError, or_panic};

/// The default step cap is the number of steps in this much real time, clamped to
/// `MIN_DEFAULT_CAP..=MAX_DEFAULT_CAP`.
const DEFAULT_CAP_FRAME_TIME: Duration = Duration::from_millis(100);
const MIN_DEFAULT_CAP: u32 = 10;
const MAX_DEFAULT_CAP: u32 = 1_000;

/// The policy for due steps that exceed the step cap of a frame.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FixedOverload {
    /// Discard the excess steps. The simulation slows down temporarily and never has to catch up.
    #[default]
    Drop,
    /// Keep the excess steps for later frames, so that the simulation catches up with real time if
    /// it can.
    Accumulate,
}

/// Limits the number of fixed steps in one frame. It may be changed while the app runs.
///
/// The timestep itself is stored in Bevy's `Time<Fixed>`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # use std::time::Duration;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.insert_resource(Time::<Fixed>::from_hz(100.0))
///     .insert_resource(FixedStepConfig::default().with_max_steps(3))
///     .run_frame(Duration::from_millis(55));
///
/// let timing = app.world().resource::<FixedTiming>();
/// assert_eq!((timing.steps_this_frame(), timing.dropped_steps()), (3, 2));
/// assert_eq!(timing.alpha(), 0.5);
/// ```
#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Resource, Default)]
#[must_use]
pub struct FixedStepConfig {
    max_steps: Option<NonZeroU32>,
    overload: FixedOverload,
    max_backlog: Option<u32>,
    is_manual: bool,
}

impl FixedStepConfig {
    /// Sets the maximum number of steps in one frame, for any timestep and speed.
    ///
    /// The default is the number of steps in 100 ms of real time, clamped to between 10 and 1,000,
    /// and raised to the count in `TimeUpdateStrategy::FixedTimesteps` if that is higher.
    ///
    /// # Panics
    /// If `max_steps` is 0. [`set_max_steps`](Self::set_max_steps) returns an error instead.
    #[track_caller]
    #[doc(alias = "spiral_of_death")]
    pub fn with_max_steps(mut self, max_steps: u32) -> Self {
        or_panic(self.set_max_steps(max_steps));
        self
    }

    /// Sets the policy for steps that exceed the cap.
    pub fn with_overload(self, overload: FixedOverload) -> Self {
        Self { overload, ..self }
    }

    /// Limits the backlog of [`FixedOverload::Accumulate`] to `steps`. Further steps are dropped.
    pub fn with_max_backlog(mut self, steps: u32) -> Self {
        self.max_backlog = Some(steps);
        self
    }

    /// Disables automatic stepping, for netcode: steps run only through
    /// [`step_fixed`](crate::PhaseControl::step_fixed).
    /// [`FixedTiming::alpha`](crate::FixedTiming::alpha) then tracks the time since those steps.
    pub fn with_manual_steps(mut self) -> Self {
        self.is_manual = true;
        self
    }

    /// Returns whether steps run only through `step_fixed`.
    pub fn is_manual(&self) -> bool {
        self.is_manual
    }

    /// Sets the maximum number of steps in one frame.
    ///
    /// # Errors
    /// [`PhaseError::ZeroStepCap`] if `max_steps` is 0.
    pub fn set_max_steps(&mut self, max_steps: u32) -> Result<(), PhaseError> {
        self.max_steps = Some(NonZeroU32::new(max_steps).ok_or(PhaseError::ZeroStepCap)?);
        Ok(())
    }

    /// Returns the configured step cap, or the lower bound of the default cap if none is set.
    pub fn max_steps(&self) -> u32 {
        self.max_steps.map_or(MIN_DEFAULT_CAP, NonZeroU32::get)
    }

    /// Returns the step cap of a frame. `scripted_steps` is the count in
    /// `TimeUpdateStrategy::FixedTimesteps`, or 0 under any other strategy.
    pub(crate) fn compute_cap(&self, timestep: Duration, speed: f64, scripted_steps: u32) -> u32 {
        let count_steps = |time: Duration| {
            let nanos = at_speed(time, speed).as_nanos();
            u32::try_from(nanos.div_ceil(timestep.as_nanos())).unwrap_or(u32::MAX)
        };
        match self.max_steps {
            Some(cap) => cap.get(),
            None => count_steps(DEFAULT_CAP_FRAME_TIME)
                .clamp(MIN_DEFAULT_CAP, MAX_DEFAULT_CAP)
                .max(count_steps(timestep.saturating_mul(scripted_steps))),
        }
    }

    /// Returns the policy for steps that exceed the cap.
    pub fn overload(&self) -> FixedOverload {
        self.overload
    }

    /// Returns the maximum number of whole steps carried over to later frames, or `None` if there
    /// is no limit.
    pub fn max_backlog(&self) -> Option<u32> {
        match self.overload {
            FixedOverload::Drop => Some(0),
            FixedOverload::Accumulate => self.max_backlog,
        }
    }
}
