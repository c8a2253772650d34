//! Advances the fixed clock between steps, and decides whether another step runs.

use core::time::Duration;

use bevy_app::AppExit;
use bevy_ecs::message::{MessageRegistry, ShouldUpdateMessages};
use bevy_ecs::prelude::*;
use bevy_ecs::system::{SystemChangeTick, SystemParam};
use bevy_time::{Fixed, Real, Time, TimeUpdateStrategy, Virtual};

use crate::clock::{
    FixedStepConfig, FixedStepCount, FixedTiming, FrameStatus, at_speed, stands_still,
};

/// The approximate number of overloaded frames in close succession that triggers the warning. A
/// single slow frame is normal.
const OVERLOAD_WARNING_FRAMES: u32 = 30;

/// With manual stepping, the time without a step after which the simulation counts as stalled, for
/// example because netcode is waiting for a peer.
const MANUAL_STALL_TIMEOUT: Duration = Duration::from_millis(250);

/// Determines how many steps one run of the fixed loop takes.
pub(crate) enum StepSource {
    /// Steps run while the accumulator contains a whole timestep.
    Accumulator,
    /// The number of steps remaining in a `step_fixed` call.
    Requested(u32),
}

/// The state of the fixed loop that persists between frames.
#[derive(Resource, Default)]
pub(crate) struct FixedLoopState {
    /// The step count of a `step_fixed` call, until the loop takes it.
    pub(crate) requested_steps: Option<u32>,
    /// Whether Bevy's fixed loop system has been replaced.
    pub(crate) is_installed: bool,
    /// The virtual clock's relative speed at the start of the frame.
    pub(crate) speed_at_start: f64,
    has_stepped: bool,
    /// Increases in frames that drop steps, and decreases in the others.
    overload_score: u32,
    has_warned_of_overload: bool,
    /// With manual stepping, the elapsed real time at the last addition to the accumulator.
    last_real_elapsed: Duration,
    /// With manual stepping, the virtual time since the last step.
    since_manual_step: Duration,
}

impl FixedLoopState {
    /// Returns whether manual stepping has run no step for [`MANUAL_STALL_TIMEOUT`].
    pub(crate) fn has_stalled(&self) -> bool {
        self.since_manual_step > MANUAL_STALL_TIMEOUT
    }
}

/// The resources that the fixed loop accesses between steps.
#[derive(SystemParam)]
pub(crate) struct FixedLoopParams<'w> {
    pub(crate) time: ResMut<'w, Time>,
    real: Res<'w, Time<Real>>,
    virtual_time: Res<'w, Time<Virtual>>,
    fixed: ResMut<'w, Time<Fixed>>,
    strategy: Option<Res<'w, TimeUpdateStrategy>>,
    config: Res<'w, FixedStepConfig>,
    timing: ResMut<'w, FixedTiming>,
    count: ResMut<'w, FixedStepCount>,
    status: ResMut<'w, FrameStatus>,
    state: ResMut<'w, FixedLoopState>,
    messages: Option<ResMut<'w, MessageRegistry>>,
    exits: Option<Res<'w, Messages<AppExit>>>,
    ticks: SystemChangeTick,
}

impl FixedLoopParams<'_> {
    /// Begins a run of the loop and returns its source of steps. Adds the frame's time to the
    /// accumulator, unless `step_fixed` started the run.
    pub(crate) fn begin_loop(&mut self) -> StepSource {
        if self.config.is_manual() {
            self.accumulate_manual_time();
        }
        if let Some(steps) = self.state.requested_steps.take() {
            self.status.are_steps_cancelled = false;
            return StepSource::Requested(steps);
        }
        if !self.config.is_manual() {
            self.timing.accumulator = self.timing.accumulator.saturating_add(self.frame_time());
        }
        self.timing.steps_this_frame = 0;
        StepSource::Accumulator
    }

    /// Mirrors the netcode's own accumulator, for interpolation. Netcode may step before or after
    /// the frame's fixed loop, so the first call in each frame adds the frame's time.
    fn accumulate_manual_time(&mut self) {
        let now = self.real.elapsed();
        if core::mem::replace(&mut self.state.last_real_elapsed, now) != now {
            let (time, timing) = (self.frame_time(), &mut *self.timing);
            let remainder = timing.accumulator.min(timing.timestep());
            timing.accumulator = remainder.saturating_add(time);
            self.state.since_manual_step = self.state.since_manual_step.saturating_add(time);
        }
    }

    /// Advances the clock into the next step if `source` allows another. Returns whether it did.
    pub(crate) fn begin_step(&mut self, source: &mut StepSource) -> bool {
        self.timing.sync_from(&self.fixed);
        let is_due = match source {
            StepSource::Accumulator => !self.config.is_manual() && self.consume_timestep(),
            StepSource::Requested(steps) if *steps == 0 || self.status.are_steps_cancelled => false,
            StepSource::Requested(steps) => {
                *steps -= 1;
                if self.config.is_manual() && !self.status.is_repeating(self.count.get()) {
                    let timing = &mut *self.timing;
                    timing.accumulator = timing.accumulator.saturating_sub(timing.timestep());
                }
                true
            }
        };
        self.timing.write_overstep(&mut self.fixed);
        if is_due {
            self.fixed.advance_by(self.timing.timestep());
            *self.time = self.fixed.as_generic();
            self.status.step_began = self.ticks.this_run();
            self.state.since_manual_step = Duration::ZERO;
        }
        self.status.in_step = is_due;
        self.status.current_step = is_due.then_some(self.count.get());
        is_due
    }

    /// Records that a step has begun. Returns `true` on the first call only.
    pub(crate) fn mark_first_step(&mut self) -> bool {
        !core::mem::replace(&mut self.state.has_stepped, true)
    }

    /// Increments the step count and requests a message update.
    pub(crate) fn end_step(&mut self) {
        self.status.in_step = false;
        self.count.0 += 1;
        // Bevy normally requests the message update in `FixedPostUpdate`, which may be disabled.
        if let Some(messages) = &mut self.messages
            && messages.should_update == ShouldUpdateMessages::Waiting
        {
            messages.should_update = ShouldUpdateMessages::Ready;
        }
    }

    /// Subtracts one timestep from the accumulator and returns `true` if a step is due and below
    /// the cap. Otherwise applies the overload policy and returns `false`.
    ///
    /// A step may pause the clock, change the config or send `AppExit`, so these are checked on
    /// every call.
    fn consume_timestep(&mut self) -> bool {
        let steps = self.timing.steps_this_frame;
        let is_due = self.timing.accumulator >= self.timing.timestep()
            && !stands_still(&self.virtual_time)
            && (steps == 0 || self.exits.as_ref().is_none_or(|exits| exits.is_empty()));
        let is_below_cap = is_due && (steps < self.config.max_steps() || steps < self.step_cap());
        let timing = &mut *self.timing;
        if is_below_cap {
            timing.accumulator -= timing.timestep();
            timing.steps_this_frame += 1;
            return true;
        }
        let max_backlog = self.config.max_backlog();
        let is_overloaded = is_due && max_backlog.is_some_and(|max| timing.limit_backlog(max));
        self.record_overload(is_overloaded);
        false
    }

    /// Returns the maximum number of steps in this frame.
    fn step_cap(&self) -> u32 {
        let scripted_steps = match self.strategy.as_deref() {
            Some(TimeUpdateStrategy::FixedTimesteps(steps)) => *steps,
            _ => 0,
        };
        let (timestep, speed) = (self.timing.timestep(), self.speed());
        self.config.compute_cap(timestep, speed, scripted_steps)
    }

    /// Returns the frame's virtual delta, without the clamping to Bevy's `max_delta`.
    fn frame_time(&self) -> Duration {
        match self.is_delta_clamped() {
            true => at_speed(self.real.delta(), self.speed()).max(self.virtual_time.delta()),
            false => self.virtual_time.delta(),
        }
    }

    /// Returns whether Bevy clamped the frame's virtual delta to `max_delta`.
    fn is_delta_clamped(&self) -> bool {
        self.virtual_time.delta() >= self.virtual_time.max_delta()
    }

    /// Returns the virtual clock's speed in this frame. Bevy lowers the effective speed of a
    /// clamped frame, so the speed at the start of the frame is used then.
    fn speed(&self) -> f64 {
        match self.is_delta_clamped() {
            true => self.state.speed_at_start,
            false => self.virtual_time.effective_speed_f64(),
        }
    }

    /// Updates the overload score, and logs a warning the first time that overload is sustained.
    fn record_overload(&mut self, is_overloaded: bool) {
        let state = &mut *self.state;
        // An overloaded frame outweighs a normal one, so overload in alternate frames warns too.
        let delta = if is_overloaded { 4 } else { -1 };
        state.overload_score = state.overload_score.saturating_add_signed(delta);
        if state.overload_score >= 4 * OVERLOAD_WARNING_FRAMES && !state.has_warned_of_overload {
            state.has_warned_of_overload = true;
            log::warn!(
                "the simulation runs slower than real time: frames keep dropping fixed steps at \
                 the cap of {}. Make a step cheaper, lengthen the timestep, or raise \
                 `FixedStepConfig::with_max_steps`",
                self.step_cap()
            );
        }
    }
}
