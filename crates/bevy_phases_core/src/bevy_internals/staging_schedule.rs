//! Receives the systems that Bevy's `add_systems` registers for a leaf.
//!
//! `add_systems` cannot be intercepted, so the `Schedule` with a leaf's label is only a staging
//! area: the scheduler extracts its contents and replaces it with an empty schedule.

use core::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::passes::AutoInsertApplyDeferredPass;
use bevy_ecs::schedule::{InternedScheduleLabel, NodeId, ScheduleConfigs, ScheduleGraph};
use bevy_ecs::system::ScheduleSystem;

use super::batch::{Batch, GraphExtractor};
use super::build_pass::{GraphVisitor, VisitorPass};
use super::graph::move_systems_to_graph;
use super::proxy_schedule::CallbackExecutor;

/// A handle to the Bevy schedule that stages a leaf's new systems.
#[derive(Clone)]
pub(crate) struct StagingSchedule {
    label: InternedScheduleLabel,
    /// Called when `World::run_schedule` runs this label.
    run: fn(&mut World, InternedScheduleLabel),
    extractor: SharedExtractor,
}

impl StagingSchedule {
    /// Turns the schedule `label` into a staging schedule, creating it if needed. Systems that it
    /// already contains count as staged. Running the schedule then calls `run`.
    pub(crate) fn install(
        schedules: &mut Schedules,
        label: InternedScheduleLabel,
        run: fn(&mut World, InternedScheduleLabel),
    ) -> Self {
        let staging = Self {
            label,
            run,
            extractor: SharedExtractor::default(),
        };
        staging.configure_schedule(schedules.entry(label));
        staging
    }

    fn configure_schedule(&self, schedule: &mut Schedule) {
        let Self { label, run, .. } = *self;
        let callback = move |world: &mut World, _| run(world, label);
        schedule.set_executor(CallbackExecutor(callback));
        self.extractor.attach(schedule);
    }

    /// Whether [`drain`](Self::drain) may return anything. A schedule that is missing from
    /// `schedules` counts: it may be running, in which case its build has extracted its systems.
    #[inline]
    pub(crate) fn may_have_staged_systems(&self, schedules: &Schedules) -> bool {
        schedules.get(self.label).is_none_or(has_staged_systems)
    }

    /// Returns everything that is staged, and leaves the schedule empty.
    pub(crate) fn drain(&self, world: &mut World) -> Batch {
        let mut schedules = world.resource_mut::<Schedules>();
        let Some(schedule) = schedules.bypass_change_detection().get_mut(self.label) else {
            return mem::take(&mut self.extractor.lock().batch);
        };
        let mut staged = mem::replace(schedule, Schedule::new(self.label));
        self.configure_schedule(schedule);
        let systems = &staged.graph().systems;
        if systems.iter().count() < systems.len() {
            move_systems_to_graph(&mut staged, world);
        }
        self.extractor.take_batch(staged.graph_mut())
    }
}

/// Whether `schedule` has any system or set.
#[inline]
pub(crate) fn has_staged_systems(schedule: &Schedule) -> bool {
    !schedule.graph().systems.is_empty() || !schedule.graph().system_sets.is_empty()
}

impl Batch {
    /// Extracts the contents of `systems` by adding them to a temporary schedule.
    pub(crate) fn from_configs(systems: ScheduleConfigs<ScheduleSystem>) -> Self {
        let (extractor, mut schedule) = (SharedExtractor::default(), Schedule::default());
        extractor.attach(&mut schedule);
        extractor.take_batch(schedule.add_systems(systems).graph_mut())
    }
}

/// A [`GraphExtractor`] shared with a schedule's build pass. The pass records `_ignore_deferred`
/// edges, and extracts the graph if other code builds the schedule.
#[derive(Clone, Default)]
struct SharedExtractor(Arc<Mutex<GraphExtractor>>);

impl SharedExtractor {
    /// Adds the build pass to `schedule`, and disables Bevy's automatic sync points.
    fn attach(&self, schedule: &mut Schedule) {
        schedule.remove_build_pass::<AutoInsertApplyDeferredPass>();
        schedule.add_build_pass(VisitorPass(self.clone()));
    }

    fn lock(&self) -> MutexGuard<'_, GraphExtractor> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Extracts the rest of `graph`, resets the extractor, and returns the complete batch.
    fn take_batch(&self, graph: &mut ScheduleGraph) -> Batch {
        let mut extractor = mem::take(&mut *self.lock());
        extractor.extract(graph);
        // `remove_systems_in_set` builds the schedule first, so it removes only the placeholders.
        // Drop the systems that those replaced.
        let systems = &mut extractor.batch.systems;
        systems.retain(|system| graph.systems.get(system.key).is_some());
        extractor.batch
    }
}

impl GraphVisitor for SharedExtractor {
    fn visit_graph(&self, graph: &mut ScheduleGraph) {
        self.lock().extract(graph);
    }

    fn visit_ignore_deferred_edge(&self, from: NodeId, to: NodeId) {
        self.lock().ignore_deferred_edges.insert((from, to));
    }
}

#[cfg(test)]
mod tests {
    use bevy_app::Update;
    use bevy_ecs::schedule::{ScheduleCleanupPolicy, ScheduleLabel};

    use super::super::batch::{Node, Relation::*};
    use super::*;

    fn first() {}
    fn second() {}

    #[test]
    fn batch_contains_systems_conditions_and_every_relation() {
        let systems = (first.run_if(|| true), second).chain_ignore_deferred();
        let batch = Batch::from_configs(systems.run_if(|| true).after(ApplyDeferred));
        let condition_counts = batch.systems.iter().map(|system| system.conditions.len());
        assert!(condition_counts.eq([1, 0]));
        assert!(matches!(batch.conditions[..], [(Node::Tuple(_), _)]));
        let link_counts = [Contains, Precedes, PrecedesIgnoringDeferred].map(|relation| {
            let links = batch.links.iter();
            links.filter(|link| link.relation == relation).count()
        });
        assert_eq!(link_counts, [4, 2, 1]);
    }

    #[test]
    fn drain_omits_systems_that_other_code_removed() {
        let mut world = World::new();
        let mut schedules = world.get_resource_or_init::<Schedules>();
        let staging = StagingSchedule::install(&mut schedules, Update.intern(), |_, _| ());
        assert!(!staging.may_have_staged_systems(&schedules));
        schedules.add_systems(Update, (first, second));
        assert!(staging.may_have_staged_systems(&schedules));
        let policy = ScheduleCleanupPolicy::RemoveSystemsOnly;
        let removal = world.schedule_scope(Update, |world, schedule| {
            schedule.remove_systems_in_set(first, world, policy)
        });
        removal.unwrap();

        let systems = staging.drain(&mut world).systems;
        let types = systems.iter().map(|staged| staged.system.system_type());
        assert!(types.eq([second.system_type_id()]));
        assert!(!staging.may_have_staged_systems(world.resource()));
    }
}
