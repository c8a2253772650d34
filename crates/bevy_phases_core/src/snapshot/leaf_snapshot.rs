//! Saves and restores the state of each leaf, for `ScheduleSnapshot` and `StepSchedule`.
//!
//! The pipeline owns the once-systems of phases, so callers pass in its accessors. Those of hooks
//! are always in the default scheduler.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

use crate::phase::{Leaf, LeafState, PhaseTree};
use crate::scheduler::{Scheduler, drain_all_staged_systems};

/// The saved state of one leaf. The field names are serialized keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serialize", serde(rename = "LeafState"))]
pub(super) struct LeafSnapshot {
    disabled: bool,
    /// The run count of a custom leaf, which its gates test.
    runs: u64,
    /// The names of the finished once-systems.
    finished: Vec<String>,
}

/// The saved leaves, by name. A leaf in its initial state is omitted.
pub(super) type LeafSnapshots = BTreeMap<String, LeafSnapshot>;

/// Calls `Pipeline::set_finished_systems`.
pub(super) type SetFinished<'a> = &'a dyn Fn(&mut World, &Leaf, &[String]);

/// Selects what [`restore_leaves`] restores.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RestoreScope {
    /// Every leaf.
    All,
    /// The leaves that run in steps, except for their disabled flags.
    Rollback,
    /// The leaves that run in steps or that were saved.
    Replay,
}

/// Saves every leaf. `get_finished` calls `Pipeline::finished_systems`.
pub(super) fn save_leaves(
    world: &World,
    get_finished: impl Fn(&Leaf) -> Vec<String>,
) -> LeafSnapshots {
    let save_leaf = |state: &LeafState| {
        let snapshot = LeafSnapshot {
            disabled: state.disabled,
            runs: state.runs,
            finished: match state.leaf.hook() {
                Some(_) => world
                    .resource::<Scheduler>()
                    .list_finished_names(state.leaf),
                None => get_finished(&state.leaf),
            },
        };
        (snapshot != LeafSnapshot::default()).then(|| (state.name.to_string(), snapshot))
    };
    let leaves = &world.resource::<PhaseTree>().leaves;
    leaves.iter().filter_map(save_leaf).collect()
}

/// Restores the leaves in `scope` from `snapshots`. A leaf without an entry is reset to its initial
/// state, and an entry without a leaf is ignored.
pub(super) fn restore_leaves(
    world: &mut World,
    snapshots: &LeafSnapshots,
    scope: RestoreScope,
    set_finished: SetFinished,
) {
    drain_all_staged_systems(world);
    let initial = LeafSnapshot::default();
    let mut restored = Vec::new();
    for state in &mut world.resource_mut::<PhaseTree>().leaves {
        let snapshot = snapshots.get(&*state.name);
        let is_in_scope = match scope {
            RestoreScope::All => true,
            RestoreScope::Rollback => state.simulated,
            RestoreScope::Replay => state.simulated || snapshot.is_some(),
        };
        if is_in_scope {
            let snapshot = snapshot.unwrap_or(&initial);
            if scope != RestoreScope::Rollback {
                // A hook cannot be disabled, even by an edited file.
                state.disabled = snapshot.disabled && state.leaf.hook().is_none();
            }
            state.runs = snapshot.runs;
            restored.push((state.leaf, &snapshot.finished));
        }
    }
    for (leaf, names) in restored {
        match leaf.hook() {
            Some(_) => world
                .resource_mut::<Scheduler>()
                .restore_finished(leaf, names),
            None => set_finished(world, &leaf, names),
        }
    }
}
