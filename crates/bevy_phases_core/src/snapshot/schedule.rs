//! The snapshot of the fixed clock and of every leaf.

use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashSet;
use bevy_time::{Fixed, Time};

use super::leaf_snapshot::{LeafSnapshots, RestoreScope, SetFinished, restore_leaves, save_leaves};
use crate::clock::{FixedStepCount, FixedTiming, FrameStatus, Moment, edit_timing};
use crate::error::{PhaseError, or_panic};
use crate::phase::{Leaf, PhaseTree};
use crate::scheduler::{Scheduler, SnapshotRef};

/// The state of the fixed clock, the gate ticks, the disabled leaves and the finished once-systems,
/// returned by [`save_schedule`](crate::PhaseControl::save_schedule).
///
/// With the `serialize` feature it supports serde and includes a format version. A newer or
/// malformed snapshot fails to deserialize, and one with invalid values returns an error when it is
/// restored.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.add_system(Phase::FixedUpdate, || Some(()));
/// let snapshot = app.save_schedule();
/// app.step_fixed(3)?;
/// assert_eq!(app.list_systems()[0].status, SystemStatus::Done);
///
/// app.rollback_schedule(&snapshot)?;
/// assert_eq!(app.list_systems()[0].status, SystemStatus::Pending);
/// # Ok::<(), PhaseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct ScheduleSnapshot {
    #[cfg(feature = "serialize")]
    version: super::format_version::FormatVersion<1>,
    timestep: Duration,
    elapsed: Duration,
    accumulator: Duration,
    steps: u64,
    dropped_steps: u64,
    frames: u64,
    /// The state of each leaf, by name.
    pub(super) phases: LeafSnapshots,
    /// Keeps alive the systems that later steps finish or remove, so that a rollback can restore
    /// them.
    #[cfg_attr(feature = "serialize", serde(skip))]
    snapshot_ref: SnapshotRef,
}

/// Triggered after a [`ScheduleSnapshot`] is restored or rolled back to.
#[derive(Event, Clone, Copy, Debug)]
pub struct ScheduleRestored;

impl ScheduleSnapshot {
    /// Returns the number of completed steps at the time of the snapshot.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Takes a snapshot. `get_finished` calls `Pipeline::finished_systems`. Panics if `TimePlugin`
    /// is missing.
    pub(crate) fn capture(world: &World, get_finished: impl Fn(&Leaf) -> Vec<String>) -> Self {
        let mut timing = *world.resource::<FixedTiming>();
        timing.sync_from(or_panic(get_fixed_time(world)));
        let moment = Moment::of(world);
        Self {
            #[cfg(feature = "serialize")]
            version: super::format_version::FormatVersion,
            timestep: moment.timestep,
            elapsed: moment.elapsed,
            accumulator: timing.accumulator(),
            steps: moment.steps,
            dropped_steps: timing.dropped_steps(),
            frames: world.resource::<FrameStatus>().frames,
            phases: save_leaves(world, get_finished),
            snapshot_ref: world
                .resource::<Scheduler>()
                .create_snapshot_ref(moment.steps),
        }
    }

    /// Restores everything in the snapshot. Implements `PhaseControl::restore_schedule`.
    pub(crate) fn restore(
        &self,
        world: &mut World,
        set_finished: SetFinished,
    ) -> Result<(), PhaseError> {
        self.validate_and_seek(world)?;
        edit_timing(world, |timing| {
            timing.accumulator = self.accumulator;
            timing.dropped_steps = self.dropped_steps;
        });
        let mut status = world.resource_mut::<FrameStatus>();
        (status.frames, status.resimulation_end) = (self.frames, 0);
        world.resource_mut::<Scheduler>().clear_step_history();
        self.finish_restore(world, RestoreScope::All, set_finished);
        Ok(())
    }

    /// Restores only the state that steps change. Implements `PhaseControl::rollback_schedule`.
    pub(crate) fn roll_back(
        &self,
        world: &mut World,
        set_finished: SetFinished,
    ) -> Result<(), PhaseError> {
        let (current, target) = (world.resource::<FixedStepCount>().get(), self.steps);
        if world.resource::<Scheduler>().has_undone_in(current..target) {
            return Err(PhaseError::InvalidSnapshot(format!(
                "it is from a later step ({target}) than the current one ({current}), and a \
                 rollback has undone the addition or removal of systems between them: step \
                 forward instead"
            )));
        }
        self.validate_and_seek(world)?;
        let mut status = world.resource_mut::<FrameStatus>();
        status.resimulation_end = status.resimulation_end.max(current);
        world.resource_mut::<Scheduler>().undo_steps(target);
        self.finish_restore(world, RestoreScope::Rollback, set_finished);
        Ok(())
    }

    /// Restores the leaves in `scope` and triggers [`ScheduleRestored`].
    fn finish_restore(&self, world: &mut World, scope: RestoreScope, set_finished: SetFinished) {
        restore_leaves(world, &self.phases, scope, set_finished);
        world.trigger(ScheduleRestored);
        world.flush();
    }

    /// Returns the alphabetically first saved leaf name that `tree` does not contain.
    fn find_unknown_phase(&self, tree: &PhaseTree) -> Option<&String> {
        let known = HashSet::<&str>::from_iter(tree.leaves.iter().map(|state| &*state.name));
        self.phases.keys().find(|name| !known.contains(&***name))
    }

    /// Validates the snapshot against the app and sets the fixed clock. Nothing changes if this
    /// fails, and no later part of a restore can fail.
    fn validate_and_seek(&self, world: &mut World) -> Result<(), PhaseError> {
        get_fixed_time(world)?;
        let status = world.resource::<FrameStatus>();
        status.check_outside_fixed_group()?;
        if self.frames > u64::MAX / 2 {
            let cause = format!("the frame count {} is out of range", self.frames);
            return Err(PhaseError::InvalidSnapshot(cause));
        }
        if let Some(name) = self.find_unknown_phase(world.resource()) {
            let cause = format!("it contains the phase `{name}`, which is not registered");
            return Err(PhaseError::InvalidSnapshot(cause));
        }
        let moment = Moment {
            steps: self.steps,
            elapsed: self.elapsed,
            timestep: self.timestep,
        };
        let result = moment.seek(world);
        result.map_err(|cause| PhaseError::InvalidSnapshot(cause.to_string()))
    }
}

/// Returns `Time<Fixed>`, or an error if `TimePlugin` is missing.
fn get_fixed_time(world: &World) -> Result<&Time<Fixed>, PhaseError> {
    world
        .get_resource()
        .ok_or(PhaseError::MissingPlugin("TimePlugin"))
}
