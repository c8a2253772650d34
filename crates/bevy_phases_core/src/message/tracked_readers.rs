//! Finds the fixed readers of each tracked message type, and tracks the reads in Bevy's fixed
//! schedules.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, SystemKey};

use crate::bevy_internals::{SystemHandle, run_schedule};
use crate::error::PhaseError;
use crate::scheduler::{StepFootprint, iter_last_runs};
use crate::system::{PendingMessages, ReaderId, ReaderTracker};
use crate::unwind::holding;

/// The fixed readers of each queue in the [`ReaderTracker`], derived from the [`StepFootprint`].
#[derive(Resource, Default)]
pub(crate) struct TrackedReaders {
    /// The footprint revision and the queue count that this was built from.
    cache_key: (u64, usize),
    /// The readers of each queue, by queue index.
    by_queue: Vec<Vec<ReaderId>>,
    /// One entry for each Bevy schedule and queue index that it reads, with one reading system.
    in_schedules: Vec<(InternedScheduleLabel, usize, SystemKey)>,
    /// Set if the cursor of some reader cannot be tracked.
    error: Option<PhaseError>,
}

impl TrackedReaders {
    /// Copies the unread messages of every fixed reader, by queue index. Returns
    /// [`PhaseError::UnwatchableReader`] if the cursor of some reader cannot be tracked.
    pub(crate) fn save_pending(
        world: &mut World,
    ) -> Result<Vec<Option<PendingMessages>>, PhaseError> {
        Self::refresh(world);
        let mut tracked = world.resource_mut::<Self>();
        tracked.error.clone().map_or(Ok(()), Err)?;
        let by_queue = core::mem::take(&mut tracked.by_queue);
        let pending = Vec::from_iter(by_queue.iter().enumerate().map(|(index, readers)| {
            ReaderTracker::with_queue(world, index, |world, queue| queue.save(world, readers))
        }));
        world.resource_mut::<Self>().by_queue = by_queue;
        Ok(pending)
    }

    /// Rebuilds the resource if the fixed systems or the tracked message types have changed.
    fn refresh(world: &mut World) {
        let footprint = world.resource::<StepFootprint>();
        let queues = &world.resource::<ReaderTracker>().queues;
        let cache_key = (footprint.revision(), queues.len());
        if world.resource::<Self>().cache_key == cache_key {
            return;
        }
        let mut tracked = Self {
            cache_key,
            ..Self::default()
        };
        for (index, &(id, _)) in queues.iter().enumerate() {
            let mut readers = Vec::new();
            let systems = footprint.systems();
            for system in systems.filter(|system| system.reads(id) && !system.writes(id)) {
                let label = system.schedule();
                match system.handle {
                    SystemHandle::InPhase(system_id) => readers.push(ReaderId::System(system_id)),
                    SystemHandle::InSchedule(key) => {
                        if !system.gates.is_empty() || !is_trackable(world, label, id) {
                            tracked.error = Some(PhaseError::UnwatchableReader {
                                system: system.name().into(),
                                schedule: label,
                            });
                        }
                        if !readers.contains(&ReaderId::Schedule(label)) {
                            readers.push(ReaderId::Schedule(label));
                            tracked.in_schedules.push((label, index, key));
                        }
                    }
                }
            }
            tracked.by_queue.push(readers);
        }
        *world.resource_mut() = tracked;
    }
}

/// Returns whether one cursor can represent all readers of the messages `id` in the schedule
/// `label`.
///
/// It cannot if the schedule has writers on both sides of a reader or readers on both sides of a
/// writer, or if a custom pipeline runs the schedule.
fn is_trackable(world: &World, label: InternedScheduleLabel, id: ComponentId) -> bool {
    let surveys = world.resource::<StepFootprint>().surveys();
    let Some(survey) = surveys.iter().find(|survey| survey.label() == label) else {
        return false;
    };
    let mut write_flags = Vec::from_iter(iter_last_runs(world, label).filter_map(|(key, _)| {
        let mut accessors = survey.systems().iter().filter(|system| system.reads(id));
        let system = accessors.find(
            |system| matches!(system.handle, SystemHandle::InSchedule(other) if other == key),
        )?;
        Some(system.writes(id))
    }));
    write_flags.dedup();
    write_flags.len() <= 2
}

/// Runs Bevy's fixed schedule `label` as a single reader of the tracked messages that it reads.
pub(crate) fn run_tracked_schedule(world: &mut World, label: InternedScheduleLabel) {
    TrackedReaders::refresh(world);
    let id = ReaderId::Schedule(label);
    let all_reads = &world.resource::<TrackedReaders>().in_schedules;
    let reads = Vec::from_iter(all_reads.iter().filter(|read| read.0 == label).copied());
    for &(_, index, _) in &reads {
        ReaderTracker::with_queue(world, index, |world, queue| queue.begin_read(world, id));
    }
    let outer = world
        .resource_mut::<ReaderTracker>()
        .current_system
        .replace(id);
    holding(
        world,
        outer,
        |world, _| run_schedule(world, label),
        |world, outer| world.resource_mut::<ReaderTracker>().current_system = outer,
    );
    for (_, index, reader_key) in reads {
        let last_run = iter_last_runs(world, label).find(|(key, _)| *key == reader_key);
        let read_at = last_run.map(|(_, tick)| tick);
        ReaderTracker::with_queue(world, index, |world, queue| {
            queue.end_read(world, id, read_at);
        });
    }
}
