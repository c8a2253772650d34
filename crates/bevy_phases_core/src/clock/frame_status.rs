//! The progress of the current frame and step.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_reflect::prelude::*;
use bevy_time::{Time, Virtual};

use super::timing::FixedStepCount;
use crate::error::PhaseError;
use crate::phase::FixedUpdateGroup;

/// The progress of the current frame, for plugins that need to know whether a step is running.
#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Resource, Default)]
pub struct FrameStatus {
    pub(crate) frames: u64,
    /// The highest step count reached before a rollback. Steps below it are resimulated.
    pub(crate) resimulation_end: u64,
    pub(crate) in_fixed_group: bool,
    pub(crate) in_step: bool,
    /// The index of the running step. It stays set during `Hook::AfterStep`.
    pub(crate) current_step: Option<u64>,
    pub(crate) frame_began: Tick,
    pub(crate) frame_ended: Tick,
    pub(crate) step_began: Tick,
    /// Whether `Time<Virtual>` was paused when the frame began. Bevy's `was_paused` is not used
    /// because it is also true at speed 0.
    pub(crate) began_paused: bool,
    /// Whether the remaining steps of the running `step_fixed` call are cancelled.
    pub(crate) are_steps_cancelled: bool,
}

impl FrameStatus {
    /// Returns the number of completed frames.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// Returns whether a step has advanced `Time<Fixed>` and has not been counted yet. Running
    /// fixed leaves with `run_phase` is not a step.
    pub fn is_in_step(&self) -> bool {
        self.in_step
    }

    /// Returns whether the fixed group is running: in a step, between two consecutive steps, or in
    /// a `run_phase` call on fixed leaves.
    pub fn is_in_fixed_group(&self) -> bool {
        self.in_fixed_group
    }

    /// Returns the change tick at the start of the latest frame. The frame's changes are newer.
    pub fn frame_began(&self) -> Tick {
        self.frame_began
    }

    /// Returns the change tick at the end of the latest completed frame. Later changes are newer.
    pub fn frame_ended(&self) -> Tick {
        self.frame_ended
    }

    /// Returns the change tick at the start of the latest step. The step's changes are newer.
    pub fn step_began(&self) -> Tick {
        self.step_began
    }

    /// Returns whether `time` is paused now or was paused when the latest frame began. Speed 0 does
    /// not count as paused.
    pub fn is_paused(&self, time: &Time<Virtual>) -> bool {
        self.began_paused || time.is_paused()
    }

    /// Returns whether a rollback has undone `step`, so that running it is a resimulation.
    #[doc(alias = "is_resimulated_step")]
    pub fn is_repeating(&self, step: u64) -> bool {
        step < self.resimulation_end
    }

    /// Clears the resimulation range, so [`is_resimulating`] returns `false` for the remaining
    /// steps.
    pub fn end_resimulation(&mut self) {
        self.resimulation_end = 0;
    }

    /// Marks every step below the count `steps` as resimulated, as a seek does.
    pub fn resimulate_until(&mut self, steps: u64) {
        self.resimulation_end = steps;
    }

    /// Cancels the remaining steps of the running `step_fixed` call.
    #[doc(alias = "cancel_pending_steps")]
    pub fn cut_requested_steps(&mut self) {
        self.are_steps_cancelled = true;
    }

    /// Guards an operation that would move the clock during a step.
    ///
    /// # Errors
    /// [`PhaseError::PhaseRunning`] if the fixed group is running.
    pub fn check_outside_fixed_group(&self) -> Result<(), PhaseError> {
        if self.in_fixed_group {
            return Err(PhaseError::PhaseRunning(FixedUpdateGroup.intern()));
        }
        Ok(())
    }
}

/// A run condition that is true in steps that are resimulated after `rollback_to` or
/// [`rollback_schedule`](crate::PhaseControl::rollback_schedule), in steps that a replay seek skips,
/// and in the state transitions that those steps cause. Use it to keep sounds and particles from
/// playing twice.
pub fn is_resimulating(count: Res<FixedStepCount>, status: Res<FrameStatus>) -> bool {
    status.is_repeating(status.current_step.unwrap_or(count.get()))
}
