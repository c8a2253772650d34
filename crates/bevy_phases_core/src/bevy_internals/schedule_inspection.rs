//! Reads and modifies the systems and conditions of a Bevy schedule, through a build pass.

use core::any::TypeId;
use std::sync::Arc;
use std::sync::mpsc::channel;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::FilteredAccessSet;
use bevy_ecs::resource::IS_RESOURCE;
use bevy_ecs::schedule::{
    ConditionWithAccess, InternedScheduleLabel, ScheduleGraph, SystemKey, SystemWithAccess,
};
use bevy_ecs::system::SystemStateFlags;

use super::batch::PhaseSystemId;
use super::build_pass::{GraphVisitor, VisitorPass};
use super::graph::{SetId, collect_system_keys, iter_ancestors};
use super::schedule_scope::schedule_scope;

/// The metadata and the declared access of one system.
pub(crate) struct SystemInfo {
    pub(crate) name: String,
    pub(crate) handle: SystemHandle,
    pub(crate) flags: SystemStateFlags,
    pub(crate) access: FilteredAccessSet,
    /// The combined access of the run conditions of the system and of its sets.
    pub(crate) condition_access: FilteredAccessSet,
    /// The named sets that contain the system, directly or through other sets.
    pub(crate) sets: Vec<SetId>,
}

/// Identifies a system in a phase or in a Bevy schedule.
#[derive(Clone, Copy, Debug)]
pub(crate) enum SystemHandle {
    InPhase(PhaseSystemId),
    InSchedule(SystemKey),
}

/// Rebuilds the schedule `label` and returns its systems in registration order, without barriers.
/// Returns `None` if the schedule does not exist or fails to build.
pub(crate) fn inspect_schedule(
    world: &mut World,
    label: InternedScheduleLabel,
) -> Option<Vec<SystemInfo>> {
    let (sender, receiver) = channel();
    visit_by_rebuilding(world, label, move |graph| {
        for key in collect_system_keys(graph) {
            if !is_barrier(&graph.systems[key]) {
                _ = sender.send(read_system_info(graph, key));
            }
        }
    })?;
    Some(receiver.try_iter().collect())
}

/// Sets the last-run ticks of the systems in the Bevy schedule `label` to `last_runs`.
///
/// A run condition gets the tick of the first of its systems that ran after `step_start`, or
/// `step_start` if none did.
pub(crate) fn set_last_runs(
    world: &mut World,
    label: InternedScheduleLabel,
    last_runs: Arc<[(SystemKey, Tick)]>,
    step_start: Tick,
) {
    let now = world.change_tick();
    visit_by_rebuilding(world, label, move |graph| {
        let has_run = |(_, tick): &&(_, Tick)| tick.is_newer_than(step_start, now);
        // Later writes win, so the systems that ran are visited last and in reverse order.
        let defaults = last_runs.iter().map(|(key, _)| (*key, step_start));
        for (key, tick) in defaults.chain(last_runs.iter().rev().filter(has_run).copied()) {
            let set_ticks = |conditions: Option<&mut Vec<ConditionWithAccess>>| {
                let conditions = conditions.into_iter().flatten();
                conditions.for_each(|condition| condition.set_last_run(tick));
            };
            set_ticks(graph.systems.get_conditions_mut(key));
            let sets = iter_ancestors(graph, key.into()).filter_map(|node| node.as_set());
            for set in Vec::from_iter(sets) {
                set_ticks(graph.system_sets.get_conditions_mut(set));
            }
        }
        for (key, tick) in last_runs.iter() {
            if let Some(system) = graph.systems.get_mut(*key) {
                system.set_last_run(*tick);
            }
        }
    });
}

type BoxedVisitor = Box<dyn Fn(&mut ScheduleGraph) + Send + Sync>;

impl GraphVisitor for BoxedVisitor {
    fn visit_graph(&self, graph: &mut ScheduleGraph) {
        self(graph);
    }
}

/// Forces a rebuild of the schedule `label` and calls `visit` during it. Returns `None` if the
/// schedule does not exist or fails to build.
fn visit_by_rebuilding(
    world: &mut World,
    label: InternedScheduleLabel,
    visit: impl Fn(&mut ScheduleGraph) + Send + Sync + 'static,
) -> Option<()> {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Rebuild;

    schedule_scope(world, label, |world, schedule| {
        schedule.configure_sets(Rebuild);
        schedule.add_build_pass(VisitorPass::<BoxedVisitor>(Box::new(visit)));
        let result = schedule.initialize(world);
        schedule.remove_build_pass::<VisitorPass<BoxedVisitor>>();
        result.ok().map(drop)
    })?
}

/// Whether `system` is an `ApplyDeferred`.
pub(crate) fn is_barrier(system: &SystemWithAccess) -> bool {
    system.system_type() == TypeId::of::<ApplyDeferred>()
}

/// Iterates over the resources in a system's parameters. `access` does not distinguish
/// `Option<Res<R>>` from `Res<R>`.
pub(crate) fn iter_resource_params(
    access: &FilteredAccessSet,
) -> impl Iterator<Item = ComponentId> {
    let parameters = access.filtered_accesses().iter();
    parameters
        .filter(|parameter| parameter.with_filters().any(|id| id == IS_RESOURCE))
        .filter_map(|parameter| parameter.access().reads().as_finite_set())
        .flatten()
}

fn read_system_info(graph: &ScheduleGraph, key: SystemKey) -> SystemInfo {
    let system = &graph.systems[key];
    let (mut sets, mut conditions) = (Vec::new(), Vec::new());
    for set_key in iter_ancestors(graph, key.into()).filter_map(|node| node.as_set()) {
        let set = &graph.system_sets[set_key];
        sets.extend((!set.is_anonymous()).then(|| SetId::new(set)));
        conditions.extend(graph.system_sets.get_conditions(set_key));
    }
    conditions.extend(graph.systems.get_conditions(key));
    let mut condition_access = FilteredAccessSet::new();
    for ConditionWithAccess { access, .. } in conditions.into_iter().flatten() {
        condition_access.extend(access.to_filtered_access_set().into_owned());
    }
    SystemInfo {
        name: system.name().to_string(),
        handle: SystemHandle::InSchedule(key),
        flags: system.flags(),
        access: system.access().to_filtered_access_set().into_owned(),
        condition_access,
        sets,
    }
}

#[cfg(test)]
mod tests {
    use bevy_app::{App, Update};
    use bevy_ecs::schedule::ScheduleLabel;

    use super::*;

    #[derive(Resource, Default)]
    struct Seen(Vec<(u32, bool)>);

    #[derive(Resource)]
    struct Ready;

    #[test]
    fn inspection_reports_access_and_preserves_system_state() {
        let record_run = |mut count: Local<u32>, ready: Res<Ready>, mut seen: ResMut<Seen>| {
            *count += 1;
            seen.0.push((*count, ready.is_changed()));
        };
        let has_names = |names: Query<&Name>| names.count() < 9;
        let mut app = App::new();
        app.init_resource::<Seen>()
            .insert_resource(Ready)
            .add_systems(Update, record_run.run_if(has_names))
            .update();
        let systems = inspect_schedule(app.world_mut(), Update.intern()).unwrap();
        app.update();

        let world = app.world();
        assert_eq!(world.resource::<Seen>().0, [(1, true), (2, false)]);
        let expected = [world.component_id::<Ready>(), world.component_id::<Seen>()];
        let resources = iter_resource_params(&systems[0].access);
        assert!(resources.map(Some).eq(expected));
        let name = world.component_id::<Name>().unwrap();
        assert!(systems[0].condition_access.combined_access().has_read(name));
    }
}
