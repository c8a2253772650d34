//! Retains a message type until its fixed and gated readers have run.
//!
//! A message update drops the messages written before the previous update. A reader therefore
//! misses nothing if it runs between any two updates of its message type, so an update that would
//! come sooner is deferred for that type.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::message::{MessageRegistry, ShouldUpdateMessages};
use bevy_ecs::prelude::*;
use bevy_ecs::query::ComponentIdSet;
use bevy_time::{Time, Virtual};

use super::reader_group::ReaderAccess;
use super::reader_index::ReaderIndex;
use crate::bevy_internals::PartialUpdate;
use crate::clock::{FrameStatus, stands_still};
use crate::scheduler::StepFootprint;

/// The retention state, boxed so that it is cheap to move out of the world during an update.
#[derive(Resource, Default)]
pub(crate) struct MessageRetention(Option<Box<RetentionState>>);

#[derive(Default)]
struct RetentionState {
    readers: ReaderIndex,
    partial_update: PartialUpdate,
    /// The message types that are not retained for fixed readers while the clock is paused.
    dropped_in_pause: ComponentIdSet,
    /// The change ticks of the last two updates, latest first.
    updates: [Tick; 2],
    /// The message types that skipped one of the last two updates.
    deferred: Vec<DeferredUpdate>,
    /// The message type and access of each reader that would miss a message in this update. It is a
    /// field so that its allocation is reused.
    at_risk: Vec<(ComponentId, ReaderAccess)>,
}

/// The update history of a message type that has skipped an update.
struct DeferredUpdate {
    id: ComponentId,
    /// The change ticks of the last two updates of this type, latest first.
    updates: [Tick; 2],
    /// Whether this type skips the current update.
    is_retained: bool,
}

impl MessageRetention {
    /// Stops retaining the `Messages` resource `id` for fixed readers while the clock is paused.
    pub(crate) fn drop_in_pause(&mut self, id: ComponentId) {
        self.0.get_or_insert_default().dropped_in_pause.insert(id);
    }
}

/// Decides which message types this frame updates. Call it before the frame advances the clocks.
///
/// `are_steps_stalled` is whether manual stepping has stopped, which is treated like a pause.
pub(crate) fn update_messages(world: &mut World, are_steps_stalled: bool) {
    let is_stalled = are_steps_stalled || stands_still(world.resource::<Time<Virtual>>());
    let Some(mut registry) = world.get_resource_mut::<MessageRegistry>() else {
        return;
    };
    // Bevy updates messages only after a step, so they would accumulate during a pause.
    if is_stalled {
        registry.should_update = ShouldUpdateMessages::Ready;
        StepFootprint::refresh(world);
    } else if registry.should_update == ShouldUpdateMessages::Waiting {
        return;
    }
    let state = world.resource_mut::<MessageRetention>().0.take();
    let mut state = state.unwrap_or_default();
    state.update(world);
    world.resource_mut::<MessageRetention>().0 = Some(state);
}

impl RetentionState {
    /// Updates every message type that no waiting reader needs, and records the update.
    fn update(&mut self, world: &mut World) {
        self.readers.refresh(world);
        let now = world.increment_change_tick();
        self.find_readers_at_risk(world, now);
        while let Some((id, access)) = self.at_risk.pop() {
            if access != ReaderAccess::Mutable || !self.readers.has_read_only_reader(world, id) {
                self.defer_update(id);
            }
        }
        // If no type is deferred, Bevy's own system performs the update.
        if !self.deferred.is_empty() {
            self.partial_update.run(world, |id, changed| {
                match self.deferred.iter().find(|entry| entry.id == id) {
                    Some(entry) => !entry.is_retained,
                    None => changed.is_newer_than(self.updates[1], now),
                }
            });
        }

        self.updates = [now, self.updates[0]];
        self.deferred.retain_mut(|entry| {
            if !core::mem::take(&mut entry.is_retained) {
                entry.updates = [now, entry.updates[0]];
            }
            entry.updates != self.updates
        });
    }

    /// Advances every reader group to the update at `now`, and fills `at_risk`.
    fn find_readers_at_risk(&mut self, world: &World, now: Tick) {
        for group in &mut self.readers.groups {
            if group.advance(world, [self.updates[0], now]) {
                continue;
            }
            let is_paused = group.waits_for_steps(world)
                && world.resource::<FrameStatus>().is_paused(world.resource());
            for reader in &group.readers {
                let id = reader.messages_id;
                let deferred = self.deferred.iter().find(|entry| entry.id == id);
                let [latest, earlier] = deferred.map_or(self.updates, |entry| entry.updates);
                let ticks = world.get_resource_change_ticks_by_id(id);
                let has_messages = ticks.is_some_and(|ticks| ticks.is_changed(earlier, now));
                if has_messages
                    && !(is_paused && self.dropped_in_pause.contains(id))
                    && !group.was_due_since(latest, now)
                    && group.is_waiting(world, reader, now)
                {
                    self.at_risk.push((id, reader.access));
                }
            }
        }
    }

    /// Excludes the `Messages` resource `id` from the current update.
    fn defer_update(&mut self, id: ComponentId) {
        match self.deferred.iter_mut().find(|entry| entry.id == id) {
            Some(entry) => entry.is_retained = true,
            None => self.deferred.push(DeferredUpdate {
                id,
                updates: self.updates,
                is_retained: true,
            }),
        }
    }
}
