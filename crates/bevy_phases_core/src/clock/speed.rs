//! Helpers for the speed of the virtual clock.

use core::time::Duration;

use bevy_time::{Time, Virtual};

/// The longest `dt` that `run_frame` and `run_phase` accept: one year. Bevy's clocks overflow on
/// durations near `Duration::MAX`.
pub const MAX_DELTA: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Returns whether `time` is paused or at speed 0, either now or when this frame's delta was
/// computed.
#[doc(alias = "is_time_stopped")]
pub fn stands_still(time: &Time<Virtual>) -> bool {
    time.is_paused() || time.was_paused() || time.relative_speed_f64() == 0.0
}

/// Multiplies `time` by `speed`. The result is exact if `speed` is 1, and is [`MAX_DELTA`] if the
/// product is not a valid `Duration`.
#[inline]
#[doc(alias = "scale_duration")]
pub fn at_speed(time: Duration, speed: f64) -> Duration {
    if speed == 1.0 {
        time
    } else {
        Duration::try_from_secs_f64(time.as_secs_f64() * speed).unwrap_or(MAX_DELTA)
    }
}
