//! Periodic systems: the period and offset that decide on which ticks a system runs.

use core::fmt;
use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::BoxedCondition;

use crate::clock::{FixedStepCount, FrameStatus};

/// Restricts a system to the ticks where `tick % period == offset`. Created by
/// [`every`](crate::SystemAdapters::every) and
/// [`every_with_offset`](crate::SystemAdapters::every_with_offset).
///
/// Ticks count from 0. They are steps in a fixed phase, frames in another built-in phase, and the
/// leaf's own runs in a custom leaf. In a Bevy schedule they are steps inside a step and
/// frames elsewhere.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gate {
    period: u32,
    offset: u32,
}

impl Gate {
    /// Creates a gate with `offset` reduced modulo `period`. Panics if `period` is 0.
    #[track_caller]
    pub(crate) fn new(period: u32, offset: u32) -> Self {
        assert!(period > 0, "the period must be at least 1, but is 0");
        Self {
            period,
            offset: offset % period,
        }
    }

    /// The number of ticks from one run to the next.
    pub fn period(self) -> u32 {
        self.period
    }

    /// The first tick on which the gate is open.
    pub fn offset(self) -> u32 {
        self.offset
    }

    /// Whether a system with this gate runs on `tick`.
    pub fn is_open(self, tick: u64) -> bool {
        self == self.open_at(tick)
    }

    /// Whether `self` and `other` are both open on some tick, which is when their offsets are equal
    /// modulo the greatest common divisor of their periods.
    pub(crate) fn overlaps(self, other: Self) -> bool {
        let (mut divisor, mut remainder) = (self.period, other.period);
        while remainder != 0 {
            (divisor, remainder) = (remainder, divisor % remainder);
        }
        self.offset % divisor == other.offset % divisor
    }

    /// Returns the gate with the same period that is open on `tick`.
    pub(crate) fn open_at(self, tick: u64) -> Self {
        Self {
            offset: (tick % u64::from(self.period)) as u32,
            ..self
        }
    }

    /// Creates the run condition that implements this gate in a Bevy schedule.
    pub(super) fn create_condition(self) -> BoxedCondition {
        let is_open = move |status: Option<Res<FrameStatus>>,
                            steps: Option<Res<FixedStepCount>>,
                            _: Local<GateRegistration>| {
            let (status, steps) = status.zip(steps).expect("`every` needs `PhasesPlugin`");
            match status.in_fixed_group {
                true => self.is_open(steps.get()),
                false => self.is_open(status.frames),
            }
        };
        Box::new(IntoSystem::into_system(is_open))
    }
}

/// Counts the gate conditions that Bevy schedules have initialized, so that a new gate can be
/// detected without polling those schedules.
#[derive(Resource, Default)]
pub(crate) struct GatesInSchedules(pub(crate) u64);

/// A `Local` of the gate condition that increments [`GatesInSchedules`] on initialization.
struct GateRegistration;

impl FromWorld for GateRegistration {
    fn from_world(world: &mut World) -> Self {
        world.get_resource_or_init::<GatesInSchedules>().0 += 1;
        Self
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.offset {
            0 => write!(f, "every {}", self.period),
            offset => write!(f, "every {} from {offset}", self.period),
        }
    }
}

/// Returns the period for a system that moves one cell per run at a speed of `cells_per_second`.
///
/// The period is `1 / (cells_per_second × timestep)`, rounded half up, and at least 1.
///
/// ```
/// # use bevy_phases_core::*;
/// # use std::time::Duration;
/// assert_eq!(ticks_per_step(6.0, Duration::from_secs_f64(1.0 / 60.0)), 10);
/// ```
///
/// # Panics
/// If `cells_per_second` is not positive and finite, or `timestep` is zero.
#[track_caller]
pub fn ticks_per_step(cells_per_second: f64, timestep: Duration) -> u32 {
    assert!(
        cells_per_second > 0.0 && cells_per_second.is_finite(),
        "`cells_per_second` must be positive and finite, but is {cells_per_second}"
    );
    assert!(!timestep.is_zero(), "`timestep` must be longer than zero");
    // `Duration` may have rounded 1/60 s up by half a nanosecond, which would turn 2.5 into 2.
    let shortest_nanos = timestep.as_nanos() as f64 - 0.5;
    ((1e9 / (cells_per_second * shortest_nanos)).round() as u32).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_per_step_rounds_halves_up_and_is_at_least_one() {
        let timestep = Duration::from_secs_f64(1.0 / 60.0);
        for (speed, expected) in [(6.0, 10), (24.0, 3), (1000.0, 1), (40.0, 2), (24.1, 2)] {
            assert_eq!(ticks_per_step(speed, timestep), expected, "speed {speed}");
        }
        assert_eq!(ticks_per_step(40.0, Duration::from_millis(10)), 3);
        assert_eq!(ticks_per_step(1e-300, timestep), u32::MAX);
    }

    #[test]
    fn ticks_per_step_panics_unless_speed_is_positive_and_finite() {
        for speed in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            let attempt = || ticks_per_step(speed, Duration::from_millis(10));
            assert!(std::panic::catch_unwind(attempt).is_err(), "{speed}");
        }
    }

    #[test]
    #[should_panic(expected = "the period must be at least 1")]
    fn zero_period_panics() {
        Gate::new(0, 0);
    }
}
