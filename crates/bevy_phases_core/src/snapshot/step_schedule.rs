//! The schedule state that a replay starts from.
//!
//! The public methods of [`StepSchedule`] go through the app's pipeline, so they are in `ext`.

use bevy_ecs::prelude::*;

use super::leaf_snapshot::{LeafSnapshots, RestoreScope, SetFinished, restore_leaves};
use super::schedule::ScheduleSnapshot;
use crate::phase::PhaseTree;

/// The part of a [`ScheduleSnapshot`] that a replay starts from: the disabled flags, gate ticks and
/// finished once-systems of the leaves that run in steps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[doc(alias = "FixedPhaseState")]
pub struct StepSchedule(LeafSnapshots);

impl StepSchedule {
    /// Extracts the leaves that run in steps from `snapshot`.
    pub(crate) fn from_snapshot(mut snapshot: ScheduleSnapshot, tree: &PhaseTree) -> Self {
        for state in tree.leaves.iter().filter(|state| !state.simulated) {
            snapshot.phases.remove(&*state.name);
        }
        Self(snapshot.phases)
    }

    /// Restores the saved leaves, and resets the other leaves that run in steps.
    pub(crate) fn restore(&self, world: &mut World, set_finished: SetFinished) {
        restore_leaves(world, &self.0, RestoreScope::Replay, set_finished);
    }
}
