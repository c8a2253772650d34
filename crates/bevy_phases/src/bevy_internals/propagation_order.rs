//! Orders two system sets around Bevy's transform propagation, inside
//! `TransformSystems::Propagate`.
//!
//! `.after(sync_simple_transforms)` cannot be used: physics plugins add that system to `PostUpdate`
//! a second time, and ordering against a system with several instances is a schedule build error.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::graph::{DiGraph, Direction};
use bevy_ecs::schedule::{
    FlattenedDependencies, InternedSystemSet, NodeId, ScheduleBuildError, ScheduleBuildPass,
    ScheduleGraph, SystemKey, SystemSetKey,
};
use bevy_platform::hash::FixedHasher;
use bevy_transform::TransformSystems;
use bevy_transform::systems::{
    mark_dirty_trees, propagate_parent_transforms, sync_simple_transforms,
};
use indexmap::IndexSet;

/// A schedule build pass that enforces the order `mark_dirty_trees`, `before`, propagation,
/// `after`.
#[derive(Debug)]
pub(crate) struct PropagationOrderPass {
    /// Runs after the changed trees are flagged as dirty. Propagation skips a tree whose flag this
    /// set clears.
    pub(crate) before: InternedSystemSet,
    /// Runs after `GlobalTransform`s are propagated.
    pub(crate) after: InternedSystemSet,
}

/// Returns whether `schedule` has a system in `TransformSystems::Propagate`.
pub(crate) fn propagates_transforms(schedule: &Schedule) -> bool {
    !get_systems(schedule.graph(), TransformSystems::Propagate.intern()).is_empty()
}

impl ScheduleBuildPass for PropagationOrderPass {
    type EdgeOptions = ();

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        core::iter::empty()
    }

    fn build(
        &mut self,
        _: &mut World,
        graph: &mut ScheduleGraph,
        mut edges: FlattenedDependencies,
    ) -> Result<(), ScheduleBuildError> {
        let propagate_set = get_systems(graph, TransformSystems::Propagate.intern());
        // Ignores the instances that other plugins have added outside the set.
        let get_instances = |system_type: InternedSystemSet| {
            let mut systems = get_systems(graph, system_type);
            systems.retain(|system| propagate_set.contains(system));
            systems
        };
        let marking = get_instances(mark_dirty_trees.into_system_set().intern());
        let nested = get_instances(propagate_parent_transforms.into_system_set().intern());
        let flat = get_instances(sync_simple_transforms.into_system_set().intern());
        let propagation = [nested, flat].concat();
        let [before, after] = [self.before, self.after].map(|set| get_systems(graph, set));
        let constraints = [
            (&marking, &before),
            (&before, &propagation),
            (&before, &after),
            (&propagation, &after),
        ];
        for (earlier, later) in constraints {
            for from in earlier {
                later.iter().for_each(|to| edges.add_edge(*from, *to));
            }
        }
        Ok(())
    }
}

/// Returns the systems that are direct members of `set`.
fn get_systems(graph: &ScheduleGraph, set: InternedSystemSet) -> Vec<SystemKey> {
    let Some(key) = graph.system_sets.get_key(set) else {
        return Vec::new();
    };
    let hierarchy = graph.hierarchy();
    let members = hierarchy.neighbors_directed(key.into(), Direction::Outgoing);
    members.filter_map(|node| node.as_system()).collect()
}

#[cfg(test)]
mod tests {
    use bevy_app::{App, PostUpdate};
    use bevy_ecs::schedule::SingleThreadedExecutor;
    use bevy_transform::TransformPlugin;

    use super::*;

    #[test]
    fn sets_run_before_and_after_transform_propagation() {
        fn run_before() {}
        fn run_after() {}

        let mut app = App::new();
        let systems = (run_after, run_before).in_set(TransformSystems::Propagate);
        app.add_systems(PostUpdate, systems);
        let world = app.add_plugins(TransformPlugin).world_mut();
        world.schedule_scope(PostUpdate, |world, schedule| {
            schedule.add_build_pass(PropagationOrderPass {
                before: run_before.into_system_set().intern(),
                after: run_after.into_system_set().intern(),
            });
            schedule.set_executor(SingleThreadedExecutor::new());
            schedule.initialize(world).unwrap();
            let systems = schedule.systems().unwrap();
            let order = Vec::from_iter(systems.map(|(_, system)| system.system_type()));
            let first_two = [
                mark_dirty_trees.system_type_id(),
                run_before.system_type_id(),
            ];
            assert_eq!(order[..2], first_two);
            assert_eq!(order[4..], [run_after.system_type_id()]);
        });
    }
}
