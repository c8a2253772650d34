//! The snapshot of the change detection and message state of the fixed systems.

use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::ComponentIdSet;
use bevy_ecs::schedule::{InternedScheduleLabel, SystemKey};

use crate::bevy_internals::set_last_runs;
use crate::clock::FrameStatus;
use crate::error::PhaseError;
use crate::message::{TrackedReaders, track_messages};
use crate::phase::PhaseTree;
use crate::runner::Dispatcher;
use crate::scheduler::{LastRuns, Scheduler, StepFootprint, iter_last_runs};
use crate::system::{PendingMessages, ReaderId, ReaderTracker, SystemFootprint};

/// A snapshot of each fixed system's last-run tick and unread messages. Restoring it together with
/// the change ticks of the data makes `Changed` and `Added` give the same results as before.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// #[derive(Message, Clone)]
/// struct Hit;
///
/// #[derive(Resource, Default)]
/// struct Hits(usize);
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// let count = |mut new: MessageReader<Hit>, mut hits: ResMut<Hits>| hits.0 += new.read().count();
/// app.add_message::<Hit>().init_resource::<Hits>().add_systems(Phase::FixedUpdate, count);
/// let world = app.world_mut();
/// StepMemory::keep_messages::<Hit>(world);
/// StepMemory::watch(world);
///
/// world.write_message(Hit);
/// let memory = StepMemory::of(world, &Default::default())?;
/// world.step_fixed(1)?;
/// memory.restore(world);
/// world.step_fixed(1)?;
/// assert_eq!(world.resource::<Hits>().0, 2);
/// # Ok::<(), PhaseError>(())
/// ```
#[doc(alias = "SystemStateSnapshot")]
pub struct StepMemory {
    /// The last-run ticks of the systems and run conditions in phases.
    in_phases: LastRuns,
    /// The last-run ticks of the systems in each saved Bevy schedule.
    in_schedules: Vec<(InternedScheduleLabel, Arc<[(SystemKey, Tick)]>)>,
    /// The change tick at the start of the latest step.
    step_began: Tick,
    /// The unread messages, by queue index in the `ReaderTracker`.
    pending: Vec<Option<PendingMessages>>,
}

impl StepMemory {
    /// Enables tracking of message cursors and of the system that is modifying the world.
    #[doc(alias = "enable_tracking")]
    pub fn watch(world: &mut World) {
        let mut tracker = world.get_resource_or_init::<ReaderTracker>();
        if !core::mem::replace(&mut tracker.is_enabled, true) {
            for index in 0..tracker.queues.len() {
                ReaderTracker::with_queue(world, index, |world, queue| queue.reset_cursors(world));
            }
            invalidate_plans(world);
        }
    }

    /// Includes the message type `M` in snapshots. The messages of [`Removed`](crate::Removed) are
    /// always included.
    #[doc(alias = "track_messages")]
    pub fn keep_messages<M: Message + Clone>(world: &mut World) {
        if track_messages::<M>(world) && world.resource::<ReaderTracker>().is_enabled {
            invalidate_plans(world);
        }
    }

    /// Returns whether the `Messages` resource with the id `messages` is included in snapshots.
    pub fn keeps(world: &World, messages: ComponentId) -> bool {
        let mut queues = world.resource::<ReaderTracker>().queues.iter();
        queues.any(|(id, _)| *id == messages)
    }

    /// Returns the name of the user's fixed system that has exclusive world access or whose
    /// commands are being applied. For a system in one of Bevy's schedules, only the schedule is
    /// named.
    #[doc(alias = "current_system")]
    pub fn acting_system(world: &World) -> Option<String> {
        match world.get_resource::<ReaderTracker>()?.current_system? {
            ReaderId::System(id) => Some(
                world
                    .resource::<Scheduler>()
                    .get_user_system_name(id)?
                    .into(),
            ),
            ReaderId::Schedule(label) => Some(format!("a system in {label:?}")),
        }
    }

    /// Takes a snapshot between two steps. Restoring a Bevy schedule rebuilds it, so only those of
    /// Bevy's fixed schedules that read one of `types` are included.
    ///
    /// # Errors
    /// - [`PhaseError::UnreportedAccess`] if a custom pipeline runs fixed systems and does not
    ///   report their access.
    /// - [`PhaseError::UnwatchableReader`] if the cursor of a message reader cannot be tracked.
    #[doc(alias = "capture")]
    pub fn of(world: &mut World, types: &ComponentIdSet) -> Result<Self, PhaseError> {
        Self::watch(world);
        StepFootprint::refresh(world);
        world.resource::<StepFootprint>().check_complete(world)?;
        let pending = TrackedReaders::save_pending(world)?;

        let reads_any = |system: &SystemFootprint| !system.read_types().is_disjoint(types);
        let mut in_schedules = Vec::new();
        for survey in world.resource::<StepFootprint>().surveys() {
            if survey.systems().iter().any(reads_any) {
                let label = survey.label();
                in_schedules.push((label, iter_last_runs(world, label).collect()));
            }
        }
        let leaves = world.resource::<PhaseTree>().simulated.clone();
        Ok(Self {
            in_phases: world.resource_mut::<Scheduler>().get_last_runs(&leaves),
            in_schedules,
            step_began: world.resource::<FrameStatus>().step_began,
            pending,
        })
    }

    /// Restores the snapshot. Call it outside the fixed group. Messages written since the snapshot
    /// are dropped if a fixed system reads their type.
    pub fn restore(&self, world: &mut World) {
        StepFootprint::refresh(world);
        let leaves = world.resource::<PhaseTree>().simulated.clone();
        let mut scheduler = world.resource_mut::<Scheduler>();
        scheduler.set_last_runs(&leaves, &self.in_phases);
        for (label, runs) in &self.in_schedules {
            set_last_runs(world, *label, runs.clone(), self.step_began);
        }
        for (index, pending) in self.pending.iter().enumerate() {
            if let Some(pending) = pending {
                ReaderTracker::with_queue(world, index, |world, queue| {
                    queue.restore(world, pending);
                });
            }
        }
    }
}

/// Invalidates the dispatcher and the plans of the fixed and custom leaves, which cache what is
/// tracked.
fn invalidate_plans(world: &mut World) {
    world.remove_resource::<Dispatcher>();
    if let Some(tree) = world.get_resource::<PhaseTree>() {
        let leaves = tree.leaves.iter().map(|state| state.leaf);
        let leaves = Vec::from_iter(leaves.filter(|leaf| leaf.is_fixed() || leaf.is_custom()));
        let mut scheduler = world.resource_mut::<Scheduler>();
        scheduler.invalidate_plans(leaves.into_iter());
    }
}
