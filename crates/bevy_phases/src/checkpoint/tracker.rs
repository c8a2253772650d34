//! Tracks the valid checkpoints and keyframes, and retains the retired entities that they contain.

use core::any::Any;
use std::sync::{Arc, Weak};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;

use super::restore_flag::RestoreInProgress;

/// The greatest age at which a change tick can still be compared with the current one.
const MAX_TICK_AGE: u32 = 1 << 31;

/// Whether `tick` is recent enough to be compared with `now`.
pub(super) fn is_comparable(tick: Tick, now: Tick) -> bool {
    now.get().wrapping_sub(tick.get()) < MAX_TICK_AGE
}

/// An entity and its descendants, retired together.
pub(super) struct RetiredSubtree {
    /// The spawn tick of the oldest entity.
    pub(super) spawn_tick: Tick,
    /// The former parent of the root.
    pub(super) parent: Option<Entity>,
    /// The entities, root first, each with whether it was `Disabled` before it was retired.
    pub(super) entities: Vec<(Entity, bool)>,
}

impl RetiredSubtree {
    pub(super) fn ids(&self) -> impl Iterator<Item = Entity> + Clone {
        self.entities.iter().map(|(entity, _)| *entity)
    }
}

/// The entities that were alive at `tick`: those spawned by then, except the `retired` ones.
pub(super) struct LiveEntitySet {
    pub(super) tick: Tick,
    pub(super) retired: EntityHashSet,
}

impl LiveEntitySet {
    pub(super) fn contains(&self, world: &World, entity: Entity) -> bool {
        let now = world.read_change_tick();
        let existed = |entity: EntityRef| !entity.spawn_tick().is_newer_than(self.tick, now);
        world.get_entity(entity).is_ok_and(existed) && !self.retired.contains(&entity)
    }
}

/// A checkpoint in the world's past.
pub(super) struct CheckpointEntry {
    checkpoint: Weak<dyn Any + Send + Sync>,
    tick: Tick,
    /// The subtrees retired between this checkpoint and the next, in order.
    pub(super) retired: Vec<RetiredSubtree>,
}

impl CheckpointEntry {
    fn is_valid(&self, now: Tick) -> bool {
        self.checkpoint.strong_count() > 0 && is_comparable(self.tick, now)
    }

    fn contains_spawn(&self, spawn_tick: Tick, now: Tick) -> bool {
        !spawn_tick.is_newer_than(self.tick, now)
    }
}

/// Weak references to everything that can be restored, and the retired entities that it needs.
#[derive(Resource, Default)]
pub(super) struct CheckpointTracker {
    /// The checkpoints in the world's past, oldest first.
    pub(super) entries: Vec<CheckpointEntry>,
    /// The entities of each playback keyframe. Keyframes stay valid when an earlier one is restored.
    pub(super) keyframes: Vec<Weak<LiveEntitySet>>,
    /// The retired subtrees that only keyframes contain.
    pub(super) keyframe_subtrees: Vec<RetiredSubtree>,
}

impl CheckpointTracker {
    /// Appends `checkpoint`, which was saved at `tick`.
    pub(super) fn push(&mut self, checkpoint: &Arc<impl Any + Send + Sync>, tick: Tick) {
        self.entries.push(CheckpointEntry {
            checkpoint: Arc::downgrade(checkpoint) as _,
            tick,
            retired: Vec::new(),
        });
    }

    /// Returns the latest checkpoint, unless it has been dropped.
    pub(super) fn get_latest<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.entries.last()?.checkpoint.upgrade()?.downcast().ok()
    }

    /// Returns the index of `checkpoint`, or `None` if it is not in the world's past.
    pub(super) fn find_index<T>(&self, checkpoint: &Arc<T>) -> Option<usize> {
        let mut addresses = self.entries.iter().map(|entry| entry.checkpoint.as_ptr());
        addresses.rposition(|address| core::ptr::addr_eq(address, Arc::as_ptr(checkpoint)))
    }

    /// Whether a valid checkpoint contains a living entity that was spawned at `spawn_tick`.
    pub(super) fn contains_spawn(&self, spawn_tick: Tick, now: Tick) -> bool {
        let latest = self.entries.iter().rfind(|entry| entry.is_valid(now));
        latest.is_some_and(|entry| entry.contains_spawn(spawn_tick, now))
    }

    /// Whether a keyframe contains one of `entities`.
    pub(super) fn is_in_keyframe(
        world: &World,
        entities: impl Iterator<Item = Entity> + Clone,
    ) -> bool {
        let keyframes = world.resource::<Self>().keyframes.iter().rev();
        let mut keyframes = keyframes.filter_map(Weak::upgrade);
        keyframes.any(|set| entities.clone().any(|entity| set.contains(world, entity)))
    }

    /// Invalidates the checkpoints after `index`, and returns the subtrees retired since, in order.
    pub(super) fn truncate_after(&mut self, index: usize) -> Vec<RetiredSubtree> {
        let mut retired = core::mem::take(&mut self.entries[index].retired);
        retired.extend(
            self.entries
                .drain(index + 1..)
                .flat_map(|entry| entry.retired),
        );
        retired
    }

    /// Removes dropped checkpoints and keyframes, and frees the entity ids that only they retained.
    pub(super) fn release_dropped(world: &mut World) {
        let now = world.change_tick();
        let tracker = world.resource_mut::<Self>().into_inner();
        let mut released = Vec::new();
        tracker.entries.dedup_by(|entry, previous| {
            let is_dropped = !entry.is_valid(now);
            if is_dropped {
                for subtree in entry.retired.drain(..) {
                    match previous.contains_spawn(subtree.spawn_tick, now) {
                        true => previous.retired.push(subtree),
                        false => released.push(subtree),
                    }
                }
            }
            is_dropped
        });
        if matches!(tracker.entries.first(), Some(oldest) if !oldest.is_valid(now)) {
            released.extend(tracker.entries.remove(0).retired);
        }
        let keyframe_count = tracker.keyframes.len();
        tracker.keyframes.retain(|set| set.strong_count() > 0);
        if tracker.keyframes.len() < keyframe_count {
            released.append(&mut tracker.keyframe_subtrees);
        }
        if !released.is_empty() {
            Self::release_subtrees(world, released);
        }
    }

    /// Despawns each of `subtrees`, unless a keyframe contains one of its entities.
    pub(super) fn release_subtrees(world: &mut World, subtrees: Vec<RetiredSubtree>) {
        RestoreInProgress::scope(world, |world| {
            for subtree in subtrees {
                match Self::is_in_keyframe(world, subtree.ids()) {
                    true => world.resource_mut::<Self>().keyframe_subtrees.push(subtree),
                    false => subtree.ids().for_each(|id| _ = world.try_despawn(id)),
                }
            }
        });
    }
}
