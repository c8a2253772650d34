//! Checkpoints that can be restored in any order, for seeking in a playback.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::error::HistoryError;
use super::history::History;
use super::restore::{RestoreMode, restore_checkpoint};
use super::save::Checkpoint;
use super::tracker::{CheckpointTracker, LiveEntitySet, RetiredSubtree};

/// A checkpoint that stays valid when an earlier one is restored. While it exists, its entities are
/// retired instead of despawned, also by a restore.
#[derive(Clone)]
pub(crate) struct Keyframe {
    checkpoint: Checkpoint,
    live_entities: Arc<LiveEntitySet>,
}

impl Keyframe {
    /// Saves the simulation. It fails if a checkpoint cannot be saved.
    pub(crate) fn save(world: &mut World) -> Result<Self, HistoryError> {
        let checkpoint = Checkpoint::save(world)?;
        let tracker = world.resource_mut::<CheckpointTracker>().into_inner();
        let subtrees = tracker.entries.iter().flat_map(|entry| &entry.retired);
        let subtrees = subtrees.chain(&tracker.keyframe_subtrees);
        let live_entities = Arc::new(LiveEntitySet {
            tick: checkpoint.0.tick,
            retired: subtrees.flat_map(RetiredSubtree::ids).collect(),
        });
        tracker.keyframes.push(Arc::downgrade(&live_entities));
        Ok(Self {
            checkpoint,
            live_entities,
        })
    }

    /// Restores the keyframe, which invalidates all other checkpoints and restarts the [`History`].
    pub(crate) fn restore(&self, world: &mut World) -> Result<(), HistoryError> {
        restore_checkpoint(
            world,
            &self.checkpoint,
            RestoreMode::Seek(&self.live_entities),
        )?;
        if let Some(mut history) = world.get_resource_mut::<History>() {
            history.clear();
            history.truncate_to(&self.checkpoint);
        }
        Ok(())
    }

    /// The number of simulated entities in the keyframe.
    pub(crate) fn entity_count(&self) -> usize {
        self.checkpoint.0.table_layout.entity_count()
    }
}
