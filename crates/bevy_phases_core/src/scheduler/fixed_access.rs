//! The combined data access of all fixed systems.

use bevy_app::FixedMainScheduleOrder;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::ComponentIdSet;
use bevy_ecs::schedule::{InternedScheduleLabel, SystemKey};

use super::nonempty_phase_cache::NonEmptyPhaseCache;
use super::pipeline_access::PipelineAccess;
use super::planning::prepare_plan;
use super::registry::Scheduler;
use crate::error::PhaseError;
use crate::phase::{Leaf, PhaseTree};
use crate::system::{ScheduleSurvey, SystemFootprint};
use crate::unwind::holding;

/// The types that the user's fixed systems and their run conditions read and write.
///
/// It covers the fixed phases, Bevy's fixed schedules, the custom leaves that a step has run, and
/// the systems that a custom pipeline [reports](crate::Pipeline::report_access). It is derived from
/// Bevy's system access and refreshed at the start of each step. Plugins use it to skip work for
/// types that no step accesses.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// #[derive(Component)]
/// struct Health(u32);
///
/// fn heal(mut healths: Query<&mut Health>) {
///     healths.iter_mut().for_each(|mut health| health.0 += 1);
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.add_systems(Phase::FixedUpdate, heal.named("heal")).step_fixed(1)?;
///
/// let health = app.world().component_id::<Health>().unwrap();
/// let footprint = app.world().resource::<StepFootprint>();
/// assert!(footprint.writes(health));
/// assert!(footprint.writers(health).map(|system| system.name()).eq(["heal"]));
/// # Ok::<(), PhaseError>(())
/// ```
#[derive(Resource, Clone, Debug, Default)]
#[doc(alias = "FixedSystemAccess")]
pub struct StepFootprint {
    leaves: Vec<LeafFootprint>,
    /// The access of Bevy's fixed schedules, in execution order.
    schedules: Vec<ScheduleSurvey>,
    /// The union of the reads of all user systems.
    reads: ComponentIdSet,
    /// The union of the writes of all user systems.
    writes: ComponentIdSet,
    is_open_ended: bool,
    revision: u64,
}

/// The access of the systems in one leaf that runs in steps.
#[derive(Clone, Debug)]
struct LeafFootprint {
    leaf: Leaf,
    /// The systems in the default scheduler, as of `scheduler_revision`.
    systems: Vec<SystemFootprint>,
    scheduler_revision: u64,
    /// The result of `Pipeline::report_access`, as of `pipeline_revision`.
    reported: Option<Vec<SystemFootprint>>,
    pipeline_revision: u64,
}

/// Triggered after the [`StepFootprint`] is rebuilt, before the step that it describes.
#[derive(Event, Clone, Copy, Debug)]
#[doc(alias = "FixedSystemAccessChanged")]
pub struct FootprintChanged;

impl StepFootprint {
    /// Returns whether a user system declares access to the type `id`. Write access counts as read
    /// access.
    pub fn reads(&self, id: ComponentId) -> bool {
        self.reads.contains(id)
    }

    /// Returns whether a user system declares write access to the type `id`.
    pub fn writes(&self, id: ComponentId) -> bool {
        self.writes.contains(id)
    }

    /// Returns whether a user system [can access types that it does not
    /// declare](SystemFootprint::is_open_ended). Assume that such a system reads whatever its
    /// commands and calls read implicitly, as `set_parent_in_place` reads `GlobalTransform`, and
    /// that it reads no messages and no states.
    #[doc(alias = "has_unbounded_access")]
    pub fn is_open_ended(&self) -> bool {
        self.is_open_ended
    }

    /// Iterates over every fixed system, including slot systems that are not idle. The systems of
    /// one leaf are in execution order, followed by those that a custom pipeline reports.
    pub fn systems(&self) -> impl Iterator<Item = &SystemFootprint> + Clone {
        let in_phases = self
            .leaves
            .iter()
            .flat_map(|entry| entry.systems.iter().chain(entry.reported.iter().flatten()));
        in_phases.chain(self.schedules.iter().flat_map(ScheduleSurvey::systems))
    }

    /// Returns the access of Bevy's fixed schedules.
    pub(crate) fn surveys(&self) -> &[ScheduleSurvey] {
        &self.schedules
    }

    /// Iterates over the user systems that read the type `id`.
    pub fn readers(&self, id: ComponentId) -> impl Iterator<Item = &SystemFootprint> {
        self.user_systems().filter(move |system| system.reads(id))
    }

    /// Iterates over the user systems that write the type `id`.
    pub fn writers(&self, id: ComponentId) -> impl Iterator<Item = &SystemFootprint> {
        self.user_systems().filter(move |system| system.writes(id))
    }

    /// Returns a counter that increases whenever the fixed systems change. Use it to invalidate
    /// cached results.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Updates the resource outside a step. This initializes the fixed systems.
    pub fn refresh(world: &mut World) {
        Self::refresh_with_cache(world, &mut NonEmptyPhaseCache::default());
    }

    /// Rebuilds the resource and triggers [`FootprintChanged`] if the fixed systems have changed,
    /// reusing the caller's `phase_cache`.
    #[inline]
    pub(crate) fn refresh_with_cache(world: &mut World, phase_cache: &mut NonEmptyPhaseCache) {
        phase_cache.refresh(world);
        if world.resource::<Self>().is_stale(world) {
            let footprint = core::mem::take(&mut *world.resource_mut::<Self>());
            holding(
                world,
                footprint,
                |world, footprint| footprint.rebuild(world),
                |world, footprint| *world.resource_mut() = footprint,
            );
            world.trigger(FootprintChanged);
            world.flush();
        }
    }

    fn user_systems(&self) -> impl Iterator<Item = &SystemFootprint> {
        self.systems().filter(|system| !system.is_engine_work())
    }

    /// Returns [`PhaseError::UnreportedAccess`] if a custom pipeline runs systems in an enabled
    /// leaf and has not reported their access.
    pub(crate) fn check_complete(&self, world: &World) -> Result<(), PhaseError> {
        let tree = world.resource::<PhaseTree>();
        for entry in &self.leaves {
            if entry.reported.is_none() && !tree.state(entry.leaf).disabled {
                PipelineAccess::check_all_delegated(world, entry.leaf)?;
            }
        }
        Ok(())
    }

    /// Returns whether `schedules` has the labels of Bevy's `FixedMainScheduleOrder`.
    fn matches_schedule_order(&self, world: &World) -> bool {
        let expected = world.resource::<FixedMainScheduleOrder>().labels.iter();
        let actual = self.schedules.iter().map(ScheduleSurvey::label);
        actual.eq(expected.copied())
    }

    /// Returns whether the fixed systems have changed since the last rebuild.
    fn is_stale(&self, world: &World) -> bool {
        let (tree, schedules) = (world.resource::<PhaseTree>(), world.resource());
        let scheduler = world.resource::<Scheduler>();
        let pipeline_revision = match scheduler.has_custom_pipeline {
            true => world.resource::<PipelineAccess>().revision,
            false => 0,
        };
        let has_changed = |entry: &LeafFootprint| {
            let leaf = entry.leaf;
            let is_current = scheduler.is_planned(leaf)
                && scheduler.revision(leaf) == entry.scheduler_revision
                && pipeline_revision == entry.pipeline_revision
                && !(leaf.is_custom() && scheduler.may_have_staged_systems(leaf, schedules));
            !is_current && !tree.state(leaf).disabled
        };
        self.leaves.len() != iter_step_leaves(tree).count()
            || self.leaves.iter().any(has_changed)
            || !self.matches_schedule_order(world)
            || (self.schedules.iter()).any(|survey| survey.is_stale(schedules))
    }

    /// Reads the access of every changed leaf and schedule, and increments the revision.
    #[cold]
    fn rebuild(&mut self, world: &mut World) {
        let new_leaves = iter_step_leaves(world.resource()).skip(self.leaves.len());
        self.leaves.extend(new_leaves.map(|leaf| LeafFootprint {
            leaf,
            systems: Vec::new(),
            scheduler_revision: 0,
            reported: None,
            pipeline_revision: 0,
        }));
        for entry in &mut self.leaves {
            entry.refresh(world);
        }
        if !self.matches_schedule_order(world) {
            let labels = &world.resource::<FixedMainScheduleOrder>().labels;
            self.schedules = labels.iter().copied().map(ScheduleSurvey::new).collect();
        }
        for survey in &mut self.schedules {
            survey.update(world);
        }

        let (mut reads, mut writes) = <(ComponentIdSet, ComponentIdSet)>::default();
        for system in self.user_systems() {
            reads.union_with(system.read_types());
            writes.union_with(system.written_types());
        }
        let is_open_ended = self.user_systems().any(SystemFootprint::is_open_ended);
        (self.reads, self.writes, self.is_open_ended) = (reads, writes, is_open_ended);
        self.revision += 1;
    }
}

impl LeafFootprint {
    /// Reads the leaf's access from the default scheduler and the custom pipeline, if it changed.
    fn refresh(&mut self, world: &mut World) {
        let (leaf, tree) = (self.leaf, world.resource::<PhaseTree>());
        // The systems of a disabled leaf may not be ready to be initialized.
        if tree.state(leaf).disabled {
            return;
        }
        // A pipeline may have moved the systems of a running leaf out of the world.
        if tree.check_not_running(|running| *running == leaf).is_ok()
            && let Some(pipeline) = world.get_resource::<PipelineAccess>()
            && pipeline.revision != self.pipeline_revision
        {
            self.pipeline_revision = pipeline.revision;
            self.reported = (pipeline.report_access)(world, &leaf);
        }
        // If `prepare` fails, the leaf reports the error when it runs.
        if prepare_plan(world, leaf).is_ok()
            && let scheduler = world.resource::<Scheduler>()
            && scheduler.revision(leaf) != self.scheduler_revision
            && let Some(systems) = scheduler.collect_footprints(leaf, |_| true)
        {
            (self.scheduler_revision, self.systems) = (scheduler.revision(leaf), systems);
        }
    }
}

/// Iterates over the leaves that run in steps, excluding hooks.
fn iter_step_leaves(tree: &PhaseTree) -> impl Iterator<Item = Leaf> {
    let leaves = tree.simulated.iter().copied();
    leaves.filter(|leaf| leaf.hook().is_none())
}

/// Iterates over the systems of Bevy's schedule `label` in execution order, with the change tick of
/// each system's last run. Yields nothing if the schedule is absent or has not been built.
pub(crate) fn iter_last_runs(
    world: &World,
    label: InternedScheduleLabel,
) -> impl Iterator<Item = (SystemKey, Tick)> {
    let schedule = world.resource::<Schedules>().get(label);
    let systems = schedule.and_then(|schedule| schedule.systems().ok());
    (systems.into_iter().flatten()).map(|(key, system)| (key, system.get_last_run()))
}
