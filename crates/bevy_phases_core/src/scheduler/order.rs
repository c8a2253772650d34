//! Sorts the systems of a leaf topologically.
//!
//! An ordered set is represented by two auxiliary vertices, its start and its end, so an edge
//! between two sets is a single edge regardless of how many systems they contain.

use core::cmp::Reverse;
use std::collections::BinaryHeap;

use bevy_platform::collections::HashMap;

use crate::bevy_internals::{Link, Node, PhaseSystemId, Relation};
use crate::phase::Side;

/// The primary sort key of a system: whether it runs before or after user systems, and the index of
/// its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(pub(super) Side, pub(super) usize);

impl Rank {
    /// The rank of a system that is in no slot.
    pub(super) const USER: Self = Self(Side::User, 0);
}

/// A system to be sorted.
pub(super) struct Candidate {
    pub(super) id: PhaseSystemId,
    pub(super) rank: Rank,
    pub(super) is_slot_system: bool,
    /// Every set that contains the system, innermost first.
    pub(super) sets: Vec<Node>,
}

/// An incoming edge of a vertex.
pub(super) struct Edge {
    pub(super) from: usize,
    /// Whether the commands queued up to `from` must be applied before the edge's target runs.
    pub(super) requires_barrier: bool,
}

/// A sorted dependency graph. The vertices are the systems in registration order, followed by the
/// auxiliary vertices.
pub(super) struct Order {
    pub(super) systems: Vec<Candidate>,
    /// The incoming edges of each vertex.
    pub(super) predecessors: Vec<Vec<Edge>>,
    /// The rank of each vertex, promoted to that of any early slot system that depends on it.
    pub(super) ranks: Vec<Rank>,
    /// The vertices in execution order.
    pub(super) sequence: Vec<usize>,
    /// The system or set that each vertex represents.
    nodes: Vec<Node>,
}

impl Order {
    /// Sorts `systems`, which must be in registration order, by the ordering edges `links`. Ties
    /// are broken by rank and then by registration order. The error lists the nodes of a cycle.
    pub(super) fn sort(systems: Vec<Candidate>, links: &[Link]) -> Result<Self, Vec<Node>> {
        let mut order = Self {
            predecessors: systems.iter().map(|_| Vec::new()).collect(),
            ranks: systems.iter().map(|system| system.rank).collect(),
            nodes: systems.iter().map(|entry| Node::System(entry.id)).collect(),
            sequence: Vec::new(),
            systems,
        };
        order.add_edges(links);
        order.sort_vertices()?;
        // Promote the predecessors of early slot systems, which would otherwise be delayed.
        let mut has_promoted = false;
        for &vertex in order.sequence.iter().rev() {
            let rank = order.ranks[vertex];
            for edge in &order.predecessors[vertex] {
                if rank < Rank::USER.min(order.ranks[edge.from]) {
                    order.ranks[edge.from] = rank;
                    has_promoted = true;
                }
            }
        }
        if has_promoted {
            order.sort_vertices()?;
        }
        Ok(order)
    }

    /// Iterates over the systems in execution order, each with its vertex.
    pub(super) fn iter_sorted(&self) -> impl Iterator<Item = (usize, &Candidate)> {
        let vertices = self.sequence.iter();
        vertices.filter_map(|vertex| Some((*vertex, self.systems.get(*vertex)?)))
    }

    /// Adds the edges for `links`, and connects each system to the endpoints of its ordered sets.
    fn add_edges(&mut self, links: &[Link]) {
        let mut endpoints = HashMap::<Node, (usize, usize)>::default();
        for link in links {
            let ends = [link.from, link.to];
            let is_chain = link.from.is_system() && link.to.is_system();
            // A removed system keeps its chain connected, but its other edges are dropped.
            if !is_chain && ends.iter().any(|end| self.is_removed_system(*end)) {
                continue;
            }
            let get_endpoints = |end| *endpoints.entry(end).or_insert_with(|| self.add_node(end));
            let [(_, from), (to, _)] = ends.map(get_endpoints);
            let requires_barrier = link.relation == Relation::Precedes;
            self.predecessors[to].push(Edge {
                from,
                requires_barrier,
            });
        }
        let requires_barrier = false;
        for (vertex, system) in self.systems.iter().enumerate() {
            for &(start, end) in system.sets.iter().filter_map(|set| endpoints.get(set)) {
                for (from, to) in [(start, vertex), (vertex, end)] {
                    self.predecessors[to].push(Edge {
                        from,
                        requires_barrier,
                    });
                }
            }
        }
    }

    fn find_vertex(&self, node: Node) -> Option<usize> {
        let Node::System(id) = node else {
            return None;
        };
        let result = self.systems.binary_search_by_key(&id, |system| system.id);
        result.ok()
    }

    fn is_removed_system(&self, node: Node) -> bool {
        node.is_system() && self.find_vertex(node).is_none()
    }

    /// Returns the start and end vertices of `node`. Adds two auxiliary vertices unless `node` is
    /// one of the systems being sorted.
    fn add_node(&mut self, node: Node) -> (usize, usize) {
        if let Some(vertex) = self.find_vertex(node) {
            return (vertex, vertex);
        }
        let (from, requires_barrier) = (self.nodes.len(), false);
        self.nodes.extend([node; 2]);
        self.ranks.extend([Rank::USER; 2]);
        self.predecessors.push(Vec::new());
        self.predecessors.push(vec![Edge {
            from,
            requires_barrier,
        }]);
        (from, from + 1)
    }

    /// Computes `sequence` with Kahn's algorithm. The error lists the nodes of a cycle.
    fn sort_vertices(&mut self) -> Result<(), Vec<Node>> {
        let mut successors = vec![Vec::new(); self.nodes.len()];
        for (vertex, edges) in self.predecessors.iter().enumerate() {
            for edge in edges {
                successors[edge.from].push(vertex);
            }
        }
        let mut in_degrees = Vec::from_iter(self.predecessors.iter().map(Vec::len));
        // An auxiliary vertex has the priority `None`, which sorts first.
        let get_key = |vertex: usize| {
            let system = self.systems.get(vertex);
            let priority = system.map(|system| (self.ranks[vertex], system.is_slot_system));
            Reverse((priority, vertex))
        };
        let roots = (0..in_degrees.len()).filter(|vertex| in_degrees[*vertex] == 0);
        let mut ready = BinaryHeap::from_iter(roots.map(get_key));

        self.sequence.clear();
        while let Some(Reverse((_, vertex))) = ready.pop() {
            self.sequence.push(vertex);
            for &successor in &successors[vertex] {
                in_degrees[successor] -= 1;
                if in_degrees[successor] == 0 {
                    ready.push(get_key(successor));
                }
            }
        }
        match in_degrees.iter().position(|count| *count > 0) {
            None => Ok(()),
            Some(blocked) => Err(self.find_cycle(blocked, &in_degrees)),
        }
    }

    /// Returns a cycle that blocks `vertex`. Every blocked vertex has a blocked predecessor, so
    /// following predecessors eventually revisits a vertex.
    fn find_cycle(&self, mut vertex: usize, in_degrees: &[usize]) -> Vec<Node> {
        let mut path = Vec::new();
        let mut path_indices = vec![None; in_degrees.len()];
        while path_indices[vertex].is_none() {
            path_indices[vertex] = Some(path.len());
            path.push(self.nodes[vertex]);
            let mut sources = self.predecessors[vertex].iter().map(|edge| edge.from);
            vertex = sources.find(|from| in_degrees[*from] > 0).unwrap_or(vertex);
        }
        let mut cycle = path.split_off(path_indices[vertex].unwrap_or(0));
        cycle.reverse();
        cycle.dedup();
        cycle
    }
}
