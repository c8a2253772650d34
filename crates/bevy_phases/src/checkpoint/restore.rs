//! Restores a checkpoint: first the entities and their component sets, then their order, and then
//! their values.

use bevy_ecs::prelude::*;
use bevy_phases_core::{FrameStatus, PhaseControl};

use super::column::for_each_column;
use super::error::HistoryError;
use super::participant::HistoryStage;
use super::restore_flag::RestoreInProgress;
use super::retire::revive_subtree;
use super::save::{Checkpoint, CheckpointData, check_between_steps, restore_change_ticks};
use super::table_layout::{LayoutDiff, undo_spawn};
use super::tracker::{CheckpointTracker, LiveEntitySet, RetiredSubtree, is_comparable};
use crate::registry::{RestoreTick, SimulationRegistry};

/// The maximum number of passes of [`restore_structure`]. Observers can react to an insertion or a
/// removal with another one, which the next pass undoes.
const MAX_STRUCTURE_PASSES: u32 = 8;

#[derive(Clone, Copy)]
pub(super) enum RestoreMode<'a> {
    /// The undone steps are resimulated afterwards.
    Rollback,
    /// The undone steps are discarded.
    Rewind,
    /// The checkpoint is a keyframe with these entities, and may be in the future.
    #[cfg_attr(not(feature = "serialize"), expect(dead_code))]
    Seek(&'a LiveEntitySet),
}

/// Restores `checkpoint`. If this returns an error, the world is unchanged.
pub(super) fn restore_checkpoint(
    world: &mut World,
    checkpoint: &Checkpoint,
    mode: RestoreMode,
) -> Result<(), HistoryError> {
    let data = &*checkpoint.0;
    let (index, diff) = validate_restore(world, checkpoint, mode)?;
    RestoreInProgress::scope(world, |world| {
        world.rollback_schedule(&data.schedule)?;
        if !matches!(mode, RestoreMode::Rollback) {
            world.resource_mut::<FrameStatus>().end_resimulation();
        }
        run_stage(world, data, HistoryStage::Restoring);
        restore_change_ticks(world);
        let older_entities = LiveEntitySet {
            tick: data.tick,
            retired: Default::default(),
        };
        let mut tracker = world.resource_mut::<CheckpointTracker>();
        let (live, subtrees) = match mode {
            RestoreMode::Seek(live) => (live, take_keyframe_subtrees(world, checkpoint, live)),
            _ => (&older_entities, tracker.truncate_after(index)),
        };
        let is_layout_equal = subtrees.is_empty() && live.retired.is_empty() && diff.is_empty();
        for subtree in subtrees.into_iter().rev() {
            revive_subtree(world, subtree);
        }
        let mut retired = Vec::from_iter(live.retired.iter().copied());
        retired.sort_unstable();
        for entity in retired {
            undo_spawn(world, entity, live);
        }
        restore_structure(world, data, live, is_layout_equal);
        data.children_order.restore(world);
        let restore = RestoreTick {
            tick: world.increment_change_tick(),
            frame: world.resource::<FrameStatus>().frames(),
        };
        for_each_column(world, |world, index, column| {
            column.restore_values(world, data.columns.get(index).unwrap_or(&None), restore);
        });
        run_stage(world, data, HistoryStage::Restored);
        Ok(())
    })
}

/// Calls the participants and then the observers for one `stage` of a restore.
fn run_stage(world: &mut World, data: &CheckpointData, stage: HistoryStage) {
    for participant in &data.participants {
        participant.restore(world, stage);
    }
    world.trigger(stage);
    world.flush();
}

/// Checks every precondition of a restore. Returns the checkpoint's index in the tracker, and the
/// difference between its table layout and the world's.
fn validate_restore(
    world: &mut World,
    checkpoint: &Checkpoint,
    mode: RestoreMode,
) -> Result<(usize, LayoutDiff), HistoryError> {
    let data = &*checkpoint.0;
    check_between_steps(world)?;
    if world.resource::<FrameStatus>().is_in_fixed_group() {
        return Err(HistoryError::InStep);
    }
    if data.world_id != world.id() {
        return Err(HistoryError::OtherApp);
    }
    world.flush();
    let index = match mode {
        RestoreMode::Seek(_) => is_comparable(data.tick, world.change_tick()).then_some(0),
        _ => world
            .resource::<CheckpointTracker>()
            .find_index(&checkpoint.0),
    };
    let step = checkpoint.steps();
    let index = index.ok_or(HistoryError::Invalidated { step })?;
    for participant in &data.participants {
        participant.validate(world)?;
    }
    let diff = data.table_layout.diff(world);
    let despawned = diff
        .missing
        .iter()
        .filter(|id| world.get_entity(**id).is_err());
    let Some(&entity) = despawned.min_by_key(|entity| entity.index()) else {
        return Ok((index, diff));
    };
    let entries = world.resource::<SimulationRegistry>().entries.iter();
    let columns = entries.filter_map(|entry| Some((entry.name, entry.column.as_ref()?)));
    let types = columns
        .zip(&data.columns)
        .filter_map(|((name, column), saved)| column.contains(saved, entity).then_some(name))
        .collect();
    Err(HistoryError::Despawned { entity, types })
}

/// Makes the keyframe `checkpoint` the only tracked checkpoint. Returns the retired subtrees that
/// `live` contains, and releases the others.
fn take_keyframe_subtrees(
    world: &mut World,
    checkpoint: &Checkpoint,
    live: &LiveEntitySet,
) -> Vec<RetiredSubtree> {
    let mut tracker = world.resource_mut::<CheckpointTracker>();
    let mut subtrees = core::mem::take(&mut tracker.keyframe_subtrees);
    subtrees.extend(tracker.entries.drain(..).flat_map(|entry| entry.retired));
    tracker.push(&checkpoint.0, live.tick);
    let is_needed = |subtree: &RetiredSubtree| subtree.ids().any(|id| live.contains(world, id));
    let (needed, others) = subtrees.into_iter().partition(is_needed);
    CheckpointTracker::release_subtrees(world, others);
    needed
}

/// Gives every entity its saved set of components and its saved table row. `is_layout_equal` skips
/// the first comparison of table layouts.
fn restore_structure(
    world: &mut World,
    data: &CheckpointData,
    live: &LiveEntitySet,
    is_layout_equal: bool,
) {
    for pass in 0..MAX_STRUCTURE_PASSES {
        let diff = match is_layout_equal && pass == 0 {
            true => LayoutDiff::default(),
            false => data.table_layout.diff(world),
        };
        let mut has_changed = diff.restore_membership(world, live);
        for_each_column(world, |world, index, column| {
            if let Some(saved) = data.columns.get(index) {
                has_changed |= column.restore_structure(world, saved, pass == 0);
            }
        });
        run_stage(world, data, HistoryStage::Reshaped);
        if !has_changed {
            return data.table_layout.sort_rows(world, &diff);
        }
    }
    log::error!(
        "the restore is incomplete after {MAX_STRUCTURE_PASSES} passes, because observers keep \
         undoing its insertions and removals: give them `.run_if(not(is_restoring))`"
    );
}
