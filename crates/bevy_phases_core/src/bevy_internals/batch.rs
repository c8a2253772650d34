//! Extracts systems, sets and ordering edges from a Bevy schedule graph. `ScheduleConfigs` is
//! opaque, so they can be read only after they have been added to a graph.

use core::mem;
use core::sync::atomic::{AtomicU64, Ordering};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ConditionWithAccess, NodeId, ScheduleGraph, SystemKey, SystemWithAccess};
use bevy_platform::collections::{HashMap, HashSet};

use super::graph::{SetId, collect_system_keys, iter_parents};

/// Identifies a system or a tuple of systems. Ids increase in registration order and are never
/// reused within the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PhaseSystemId(u64);

impl PhaseSystemId {
    fn allocate() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(NEXT_ID.fetch_add(1, Ordering::Relaxed))
    }
}

/// A system or a set. Unlike Bevy's `NodeId`, it stays valid after its graph is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    System(PhaseSystemId),
    /// The anonymous set that Bevy creates for a tuple with a run condition.
    Tuple(PhaseSystemId),
    Set(SetId),
}

impl Node {
    /// Returns the set's id if this node is a named set.
    pub(crate) fn as_set(self) -> Option<SetId> {
        match self {
            Self::Set(set) => Some(set),
            _ => None,
        }
    }

    pub(crate) fn is_system(self) -> bool {
        matches!(self, Self::System(_))
    }
}

/// The meaning of a [`Link`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    /// The set `from` directly contains `to`.
    Contains,
    /// `from` runs before `to`, and its commands are applied in between.
    Precedes,
    /// `from` runs before `to`, with no barrier required in between.
    PrecedesIgnoringDeferred,
}

/// An edge of the set hierarchy or of the dependency graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Link {
    pub(crate) from: Node,
    pub(crate) relation: Relation,
    pub(crate) to: Node,
}

/// A system extracted from a graph, with its own run conditions.
pub(crate) struct BatchSystem {
    /// The key of the placeholder that replaced the system in the graph.
    pub(super) key: SystemKey,
    pub(crate) id: PhaseSystemId,
    pub(crate) system: SystemWithAccess,
    pub(crate) conditions: Vec<ConditionWithAccess>,
    /// The named sets that directly contain the system.
    pub(crate) sets: Vec<SetId>,
}

/// Everything that one or more calls of `add_systems` and `configure_sets` registered.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) systems: Vec<BatchSystem>,
    pub(crate) links: Vec<Link>,
    /// The run conditions of sets and tuples.
    pub(crate) conditions: Vec<(Node, Vec<ConditionWithAccess>)>,
}

/// Moves the contents of one graph into a [`Batch`], in one or more calls of `extract`.
#[derive(Default)]
pub(super) struct GraphExtractor {
    pub(super) batch: Batch,
    /// The `_ignore_deferred` edges, which Bevy reports only to a build pass.
    pub(super) ignore_deferred_edges: HashSet<(NodeId, NodeId)>,
    /// The nodes extracted so far.
    nodes: HashMap<NodeId, Node>,
}

impl GraphExtractor {
    /// Extracts what was added to `graph` since the last call. Each system is replaced by an
    /// `ApplyDeferred` placeholder.
    pub(super) fn extract(&mut self, graph: &mut ScheduleGraph) {
        let sets = Vec::from_iter(graph.system_sets.iter().map(|(key, set, _)| {
            let node = self.nodes.entry(key.into()).or_insert_with(|| match set {
                _ if set.is_anonymous() => Node::Tuple(PhaseSystemId::allocate()),
                _ => Node::Set(SetId::new(set)),
            });
            (key, *node)
        }));
        for (key, node) in sets {
            if let Some(conditions) = graph.system_sets.get_conditions_mut(key)
                && !conditions.is_empty()
            {
                self.batch.conditions.push((node, mem::take(conditions)));
            }
        }
        for key in collect_system_keys(graph) {
            if !self.nodes.contains_key(&NodeId::from(key)) {
                self.extract_system(graph, key);
            }
        }
        self.read_links(graph);
    }

    fn extract_system(&mut self, graph: &mut ScheduleGraph, key: SystemKey) {
        let id = PhaseSystemId::allocate();
        self.nodes.insert(key.into(), Node::System(id));
        let sets = iter_parents(graph, key.into()).filter_map(|set| self.nodes[&set].as_set());
        let sets = sets.collect();
        let placeholder = SystemWithAccess::new(Box::new(ApplyDeferred));
        let conditions = graph.systems.get_conditions_mut(key).map(mem::take);
        self.batch.systems.push(BatchSystem {
            key,
            id,
            system: mem::replace(&mut graph.systems[key], placeholder),
            conditions: conditions.unwrap_or_default(),
            sets,
        });
    }

    /// Replaces the batch's links. Extraction leaves the edges in `graph`, so it has all of them.
    fn read_links(&mut self, graph: &ScheduleGraph) {
        self.batch.links.clear();
        let mut add_link = |from: NodeId, relation, to: NodeId| {
            let (from, to) = (self.nodes[&from], self.nodes[&to]);
            self.batch.links.push(Link { from, relation, to });
        };
        for child in graph.hierarchy().nodes() {
            iter_parents(graph, child).for_each(|set| add_link(set, Relation::Contains, child));
        }
        for (from, to) in graph.dependency().all_edges() {
            match self.ignore_deferred_edges.contains(&(from, to)) {
                true => add_link(from, Relation::PrecedesIgnoringDeferred, to),
                false => add_link(from, Relation::Precedes, to),
            }
        }
    }
}
