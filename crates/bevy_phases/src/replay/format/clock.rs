//! The track of the fixed clock: its step count, elapsed time and timestep.

use core::time::Duration;

use bevy_phases_core::Moment;
use serde::{Deserialize, Serialize};

use super::track::check_last_step;

/// An upper bound on the bytes that an entry takes in a file.
const MAX_ENTRY_BYTES: usize = 160;

/// Pairs of a replay step and the clock's state at its start. There is an entry for step 0, and for
/// each step before which the clock did anything other than advance by one timestep.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub(crate) struct ClockTrack(Vec<(u32, ClockState)>);

/// The stored form of a [`Moment`].
#[derive(Serialize, Deserialize, Clone, Copy, Debug)]
#[serde(deny_unknown_fields)]
struct ClockState {
    count: u64,
    elapsed: Duration,
    timestep: Duration,
}

impl ClockTrack {
    /// Returns the clock's state at the start of `step`, extrapolated from the latest entry.
    pub(crate) fn state_at(&self, step: u32) -> Option<Moment> {
        let entry_count = self.0.partition_point(|(other, _)| *other <= step);
        let (entry_step, state) = self.0[..entry_count].last()?;
        let time_since_entry = state.timestep.saturating_mul(step - entry_step);
        Some(Moment {
            steps: state.count.saturating_add((step - entry_step).into()),
            elapsed: state.elapsed.saturating_add(time_since_entry),
            timestep: state.timestep,
        })
    }

    /// Adds an entry for `step` unless `moment` is the extrapolated state. Fails if `moment` is
    /// invalid.
    pub(crate) fn record(&mut self, step: u32, moment: Moment) -> Result<(), String> {
        moment.check().map_err(|error| error.to_string())?;
        if self.state_at(step) != Some(moment) {
            let state = ClockState {
                count: moment.steps,
                elapsed: moment.elapsed,
                timestep: moment.timestep,
            };
            self.0.push((step, state));
        }
        Ok(())
    }

    /// Removes the entries of step `step_count` and later.
    pub(super) fn truncate(&mut self, step_count: u32) {
        let entry_count = self.0.partition_point(|(step, _)| *step < step_count);
        self.0.truncate(entry_count);
    }

    /// Returns an upper bound on the bytes that the track takes in a file.
    pub(super) fn max_encoded_len(&self) -> usize {
        self.0.len() * MAX_ENTRY_BYTES
    }

    /// Checks that the track gives a valid clock state for each of a replay's `step_count` steps.
    pub(super) fn validate(&self, step_count: u32) -> Result<(), String> {
        let entry_steps = || self.0.iter().map(|(step, _)| *step);
        if !entry_steps().is_sorted_by(|previous, next| previous < next) {
            return Err("the steps of `clock` are out of order".into());
        }
        check_last_step("clock", entry_steps().next_back(), step_count)?;
        if step_count > 0 && self.state_at(0).is_none() {
            return Err("`clock` has no entry for step 0".into());
        }
        // Extrapolated values are largest in the step before each entry, and in the last step.
        let end_steps = entry_steps().chain([step_count]);
        for step in end_steps.filter_map(|end_step| end_step.checked_sub(1)) {
            let result = self.state_at(step).map_or(Ok(()), |moment| moment.check());
            result.map_err(|cause| format!("`clock` at step {step}: {cause}"))?;
        }
        Ok(())
    }
}
