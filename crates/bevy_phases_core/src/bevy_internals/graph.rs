//! Queries a schedule's graph, and moves the systems of a built schedule back into its graph.

use core::any::Any;
use core::fmt;
use core::hash::Hash;

use bevy_ecs::intern::Interner;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::graph::Direction;
use bevy_ecs::schedule::{InternedSystemSet, NodeId, ScheduleGraph, SystemKey};
use bevy_platform::collections::HashSet;
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

/// An interned system set that outlives its graph.
///
/// A graph exposes its sets only as `&dyn SystemSet`, and Bevy's interner accepts only sized
/// values, so this type has its own interner.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SetId(InternedSystemSet);

impl SetId {
    /// Interns `set`.
    pub(crate) fn new(set: &dyn SystemSet) -> Self {
        static SETS: Interner<dyn SystemSet> = Interner::new();
        Self(SETS.intern(set))
    }

    /// Returns the set's value if its type is `T`.
    pub(crate) fn downcast<T: Any>(self) -> Option<&'static T> {
        (self.0.0 as &dyn Any).downcast_ref()
    }

    pub(crate) fn is<T: Any>(self) -> bool {
        self.downcast::<T>().is_some()
    }

    /// Whether this is the implicit set that represents a function in `before` and `after`.
    pub(crate) fn is_system_type_set(self) -> bool {
        self.0.system_type().is_some()
    }
}

impl fmt::Debug for SetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Iterates over the sets that directly contain `node`.
pub(super) fn iter_parents(graph: &ScheduleGraph, node: NodeId) -> impl Iterator<Item = NodeId> {
    let hierarchy = graph.hierarchy().graph();
    hierarchy.neighbors_directed(node, Direction::Incoming)
}

/// Iterates over all sets that contain `node`, innermost first.
pub(super) fn iter_ancestors(graph: &ScheduleGraph, node: NodeId) -> impl Iterator<Item = NodeId> {
    collect_ancestors(node, |node| iter_parents(graph, node)).into_iter()
}

/// Returns the transitive closure of `get_parents` from `node`, in breadth-first order.
pub(crate) fn collect_ancestors<N: Copy + Eq + Hash, I: Iterator<Item = N>>(
    node: N,
    get_parents: impl Fn(N) -> I,
) -> IndexSet<N, FixedHasher> {
    let mut ancestors: IndexSet<_, _> = get_parents(node).collect();
    let mut visited_count = 0;
    while let Some(&set) = ancestors.get_index(visited_count) {
        ancestors.extend(get_parents(set));
        visited_count += 1;
    }
    ancestors
}

/// How one schedule uses a set.
pub(crate) struct SetUsage {
    /// Whether the set contains a system, directly or through other sets.
    pub(crate) has_systems: bool,
    /// Whether the set or one of its ancestors has a run condition.
    pub(crate) has_conditions: bool,
    /// Whether the set is an endpoint of an ordering edge.
    pub(crate) is_ordered: bool,
}

/// Iterates over the named sets of `graph` and their usage.
pub(crate) fn iter_set_usage(graph: &ScheduleGraph) -> impl Iterator<Item = (SetId, SetUsage)> {
    let systems = collect_system_keys(graph).into_iter().map(NodeId::from);
    let nonempty: HashSet<_> = systems.flat_map(|id| iter_ancestors(graph, id)).collect();
    let edges = graph.dependency().all_edges();
    let ordered: HashSet<_> = edges.flat_map(|(from, to)| [from, to]).collect();
    let sets = &graph.system_sets;
    let named_sets = sets.iter().filter(|(_, set, _)| !set.is_anonymous());
    named_sets.map(move |(key, set, _)| {
        let ancestors = iter_ancestors(graph, key.into()).filter_map(|node| node.as_set());
        let usage = SetUsage {
            has_systems: nonempty.contains(&NodeId::from(key)),
            has_conditions: ancestors.chain([key]).any(|key| sets.has_conditions(key)),
            is_ordered: ordered.contains(&NodeId::from(key)),
        };
        (SetId::new(set), usage)
    })
}

/// Returns the system keys in registration order, which only the dependency graph preserves.
pub(super) fn collect_system_keys(graph: &ScheduleGraph) -> Vec<SystemKey> {
    let nodes = graph.dependency().graph().nodes();
    nodes.filter_map(|node| node.as_system()).collect()
}

/// Moves the systems of a built `schedule` back into its graph, where they are accessible.
///
/// Bevy moves them at the start of a build and leaves them there if the build fails, so this adds
/// a hierarchy cycle and rebuilds. The schedule cannot run afterwards.
pub(super) fn move_systems_to_graph(schedule: &mut Schedule, world: &mut World) {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Cycle;

    schedule.configure_sets(Cycle.in_set(Cycle));
    _ = schedule.initialize(world);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_build_leaves_systems_in_the_graph_in_registration_order() {
        fn first() {}
        fn second() {}

        let (mut world, mut schedule) = (World::new(), Schedule::default());
        schedule.add_systems((first.after(second), second));
        schedule.run(&mut world);
        assert_eq!(schedule.graph().systems.iter().count(), 0);

        move_systems_to_graph(&mut schedule, &mut world);
        let keys = collect_system_keys(schedule.graph()).into_iter();
        let types = keys.map(|key| schedule.graph().systems[key].system_type());
        assert!(types.eq([first.system_type_id(), second.system_type_id()]));
    }
}
