//! Records which messages each fixed reader has not read yet, and redelivers them after a restore.
//!
//! A reader's cursor is inaccessible, so its position is recorded whenever the reader runs. The
//! cursor cannot be rewound either, so for the reader's first run after a restore the `Messages`
//! resource is replaced by a proxy that contains the restored messages under new ids.

use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;

use crate::bevy_internals::{count_written, skip_to_count};
use crate::system::{PendingMessages, ReaderId, ReaderTracker, TrackedQueue};

/// Adds `M` to the [`ReaderTracker`]. Returns `false` if it was already tracked.
pub(crate) fn track_messages<M: Message + Clone>(world: &mut World) -> bool {
    let id = world.register_component::<Messages<M>>();
    let queue = TypedQueue::<M> {
        cursors: HashMap::default(),
        default_cursor: 0,
        restored: HashMap::default(),
        proxies: HashMap::default(),
        active_proxy: None,
        count_before_read: 0,
    };
    let mut tracker = world.get_resource_or_init::<ReaderTracker>();
    let is_new = tracker.queues.iter().all(|(known, _)| *known != id);
    if is_new {
        tracker.queues.push((id, Some(Box::new(queue))));
    }
    is_new
}

/// The [`TrackedQueue`] of the message type `M`.
struct TypedQueue<M: Message> {
    /// The message count at each reader's latest read.
    cursors: HashMap<ReaderId, usize>,
    /// The cursor of a reader that has not run since tracking began or since the latest restore.
    default_cursor: usize,
    /// The restored messages that each reader receives on its next run. No slice is empty.
    restored: HashMap<ReaderId, Arc<[M]>>,
    /// Each reader's proxy. While a proxy is in the world, its entry stores the real resource.
    proxies: HashMap<ReaderId, Messages<M>>,
    /// The reader whose proxy is in the world.
    active_proxy: Option<ReaderId>,
    /// The message count just before the current reader ran.
    count_before_read: usize,
}

/// Clones the buffered messages whose id is at least `cursor`.
fn clone_since<M: Message + Clone>(queue: &Messages<M>, cursor: usize) -> impl Iterator<Item = M> {
    let ids = cursor.max(queue.oldest_message_count())..count_written(queue);
    ids.filter_map(|id| Some(queue.get_message(id)?.0.clone()))
}

impl<M: Message + Clone> TypedQueue<M> {
    /// Swaps the real resource back into the world if a proxy is active, and forwards the messages
    /// that were written to the proxy.
    fn swap_out_proxy(&mut self, world: &mut World) {
        if let Some(reader) = self.active_proxy.take()
            && let Some(proxy) = self.proxies.get_mut(&reader)
            && let Some(mut messages) = world.get_resource_mut::<Messages<M>>()
        {
            let messages = messages.bypass_change_detection();
            core::mem::swap(messages, proxy);
            messages.write_batch(clone_since(proxy, self.count_before_read));
        }
    }
}

impl<M: Message + Clone> TrackedQueue for TypedQueue<M> {
    fn reset_cursors(&mut self, world: &World) {
        self.cursors.clear();
        self.default_cursor = world.get_resource::<Messages<M>>().map_or(0, count_written);
    }

    fn begin_read(&mut self, world: &mut World, reader: ReaderId) {
        // A proxy is still active if the previous reader panicked.
        self.swap_out_proxy(world);
        let Some(mut messages) = world.get_resource_mut::<Messages<M>>() else {
            return;
        };
        self.count_before_read = count_written(&messages);
        if let Some(restored) = self.restored.remove(&reader) {
            let proxy = self.proxies.entry(reader).or_default();
            let oldest_id = messages.oldest_message_count();
            skip_to_count(
                proxy,
                oldest_id.saturating_sub(restored.len()),
                &restored[0],
            );
            proxy.write_batch(restored.iter().cloned().chain(clone_since(&messages, 0)));
            core::mem::swap(messages.bypass_change_detection(), proxy);
            self.active_proxy = Some(reader);
        }
    }

    fn end_read(&mut self, world: &mut World, reader: ReaderId, read_at: Option<Tick>) {
        self.swap_out_proxy(world);
        let now = world.change_tick();
        if let Some(messages) = world.get_resource_ref::<Messages<M>>() {
            let cursor = match read_at {
                Some(tick) if messages.last_changed().is_newer_than(tick, now) => {
                    self.count_before_read
                }
                _ => count_written(&messages),
            };
            self.cursors.insert(reader, cursor);
        }
    }

    fn save(&mut self, world: &World, readers: &[ReaderId]) -> PendingMessages {
        self.cursors.retain(|reader, _| readers.contains(reader));
        self.proxies.retain(|reader, _| readers.contains(reader));
        let collect_unread = |reader: &ReaderId| {
            let cursor = *self.cursors.get(reader).unwrap_or(&self.default_cursor);
            let restored = self.restored.get(reader).map_or(&[][..], Arc::as_ref);
            let queued = clone_since(world.get_resource::<Messages<M>>()?, cursor);
            let unread: Arc<[M]> = restored.iter().cloned().chain(queued).collect();
            Some((*reader, unread))
        };
        Box::new(Vec::from_iter(readers.iter().filter_map(collect_unread)))
    }

    fn restore(&mut self, world: &mut World, pending: &PendingMessages) {
        self.swap_out_proxy(world);
        // A type with no fixed reader is read only by frame systems, and is left unchanged.
        if let Some(pending) = pending.downcast_ref::<Vec<(ReaderId, Arc<[M]>)>>()
            && let Some((_, longest)) = pending.iter().max_by_key(|(_, unread)| unread.len())
            && let Some(mut messages) = world.get_resource_mut::<Messages<M>>()
        {
            // Reserve ids for the restored messages: a proxy must end at the real resource's count.
            let target = count_written(&messages) + longest.len();
            match longest.first() {
                Some(filler) => skip_to_count(&mut messages, target, filler),
                None => messages.clear(),
            }
            let nonempty = pending.iter().filter(|(_, unread)| !unread.is_empty());
            self.restored = nonempty.cloned().collect();
            self.reset_cursors(world);
        }
    }
}
