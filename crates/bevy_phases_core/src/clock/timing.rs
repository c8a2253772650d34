//! The accumulator and the step count of the fixed clock.

use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;
use bevy_time::{Fixed, Time};

/// The state of the fixed clock, as of the latest frame or step.
#[derive(Resource, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(Resource, Default)]
pub struct FixedTiming {
    timestep: Duration,
    pub(crate) accumulator: Duration,
    pub(crate) dropped_steps: u64,
    pub(crate) steps_this_frame: u32,
    /// The overstep last written to `Time<Fixed>`, used to detect changes by other code.
    published_overstep: Duration,
}

impl Default for FixedTiming {
    fn default() -> Self {
        Self {
            timestep: Time::<Fixed>::default().timestep(),
            accumulator: Duration::ZERO,
            dropped_steps: 0,
            steps_this_frame: 0,
            published_overstep: Duration::ZERO,
        }
    }
}

impl FixedTiming {
    /// Returns the duration of a step. Change it through `Time<Fixed>`.
    pub fn timestep(&self) -> Duration {
        self.timestep
    }

    /// Returns the time that no step has consumed yet, including the backlog.
    pub fn accumulator(&self) -> Duration {
        self.accumulator
    }

    /// Returns the interpolation factor between the last step and the next, from 0 to 1.
    pub fn alpha(&self) -> f32 {
        self.accumulator
            .min(self.timestep)
            .div_duration_f64(self.timestep) as f32
    }

    /// Returns the number of whole steps discarded since the app started.
    pub fn dropped_steps(&self) -> u64 {
        self.dropped_steps
    }

    /// Returns the number of steps run in this frame, excluding those run by `step_fixed`.
    pub fn steps_this_frame(&self) -> u32 {
        self.steps_this_frame
    }

    /// Returns the number of whole steps in the accumulator.
    pub fn backlog_steps(&self) -> u64 {
        u64::try_from(self.accumulator.as_nanos() / self.timestep.as_nanos()).unwrap_or(u64::MAX)
    }

    /// Drops the whole steps in the accumulator, for example after a loading screen. The fractional
    /// remainder is kept.
    pub fn discard_backlog(&mut self) {
        self.limit_backlog(0);
    }

    /// Drops the whole steps in excess of `max_steps`. Returns whether any were dropped.
    pub(crate) fn limit_backlog(&mut self, max_steps: u32) -> bool {
        if self.accumulator < self.timestep {
            return false;
        }
        let excess = self.backlog_steps().saturating_sub(max_steps.into());
        self.accumulator -=
            Duration::from_nanos_u128(u128::from(excess) * self.timestep.as_nanos());
        self.dropped_steps = self.dropped_steps.saturating_add(excess);
        excess > 0
    }

    /// Applies the changes that other code has made to the timestep or the overstep of `fixed`.
    pub(crate) fn sync_from(&mut self, fixed: &Time<Fixed>) {
        self.timestep = fixed.timestep();
        let total = self.accumulator.saturating_add(fixed.overstep());
        self.accumulator = total.saturating_sub(self.published_overstep);
        self.published_overstep = fixed.overstep();
    }

    /// Writes the accumulator to the overstep of `fixed`, limited to one timestep because other
    /// plugins interpolate with the overstep.
    pub(crate) fn write_overstep(&mut self, fixed: &mut Time<Fixed>) {
        self.published_overstep = self.accumulator.min(self.timestep);
        fixed.discard_overstep(fixed.overstep());
        fixed.accumulate_overstep(self.published_overstep);
    }
}

/// Calls `edit` on [`FixedTiming`], synchronizing with `Time<Fixed>` before and after.
pub(crate) fn edit_timing(world: &mut World, edit: impl FnOnce(&mut FixedTiming)) {
    let mut timing = *world.resource::<FixedTiming>();
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    timing.sync_from(&fixed);
    edit(&mut timing);
    timing.write_overstep(&mut fixed);
    *world.resource_mut::<FixedTiming>() = timing;
}

/// The number of completed fixed steps. It is 0 during the first step.
#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Resource, Default)]
pub struct FixedStepCount(pub(crate) u64);

impl FixedStepCount {
    /// Returns the number of completed steps.
    pub fn get(&self) -> u64 {
        self.0
    }
}
