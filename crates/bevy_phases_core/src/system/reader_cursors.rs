//! The interface through which the scheduler reports message reads, so that a rollback can restore
//! each reader's cursor. The `message` module implements it.

use core::any::Any;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;

use crate::bevy_internals::PhaseSystemId;

/// Identifies the owner of a tracked cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ReaderId {
    /// A system in a phase.
    System(PhaseSystemId),
    /// One of Bevy's schedules, whose systems cannot be tracked individually.
    Schedule(InternedScheduleLabel),
}

/// The message types whose readers are tracked, and the system that is running.
#[derive(Resource, Default)]
pub(crate) struct ReaderTracker {
    /// Whether `StepMemory::watch` has enabled tracking.
    pub(crate) is_enabled: bool,
    /// The system or schedule that has exclusive world access, or whose commands are being applied.
    pub(crate) current_system: Option<ReaderId>,
    /// Each tracked `Messages` resource and its queue, which is `None` inside [`Self::with_queue`].
    pub(crate) queues: Vec<(ComponentId, Option<Box<dyn TrackedQueue>>)>,
}

impl ReaderTracker {
    /// Moves the queue at `index` out of the world for the duration of `body`. Returns `None` if
    /// the queue is already moved out.
    pub(crate) fn with_queue<T>(
        world: &mut World,
        index: usize,
        body: impl FnOnce(&mut World, &mut dyn TrackedQueue) -> T,
    ) -> Option<T> {
        let mut queue = world.resource_mut::<Self>().queues[index].1.take()?;
        let result = body(world, &mut *queue);
        world.resource_mut::<Self>().queues[index].1 = Some(queue);
        Some(result)
    }
}

/// The unread messages of one type for each reader, type-erased.
pub(crate) type PendingMessages = Box<dyn Any + Send + Sync>;

/// Tracks the reader cursors of one message type.
pub(crate) trait TrackedQueue: Send + Sync {
    /// Marks every message written so far as read by every reader.
    fn reset_cursors(&mut self, world: &World);

    /// Called before `reader` runs. Makes any restored messages visible to it.
    fn begin_read(&mut self, world: &mut World, reader: ReaderId);

    /// Called after `reader` has run. Records its cursor.
    ///
    /// `read_at` is the change tick of the read, if other systems may have written messages since.
    fn end_read(&mut self, world: &mut World, reader: ReaderId, read_at: Option<Tick>);

    /// Copies the unread messages of each of `readers`, and stops tracking all other readers.
    fn save(&mut self, world: &World, readers: &[ReaderId]) -> PendingMessages;

    /// Discards the queued messages and makes `pending` the unread messages of each reader.
    fn restore(&mut self, world: &mut World, pending: &PendingMessages);
}
