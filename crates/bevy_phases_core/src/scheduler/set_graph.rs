//! The set hierarchy and the ordering edges of a leaf.

use bevy_platform::collections::HashMap;

use super::registry::Scheduler;
use crate::bevy_internals::{Link, Node, Relation, collect_ancestors};
use crate::phase::Leaf;

/// The links of one leaf, split by relation.
#[derive(Default)]
pub(super) struct SetGraph {
    /// The sets that directly contain each node.
    parents: HashMap<Node, Vec<Node>>,
    pub(super) ordering_links: Vec<Link>,
}

impl SetGraph {
    /// Collects the links from the records of the systems in `leaf` and from its state.
    pub(super) fn new(scheduler: &Scheduler, leaf: Leaf) -> Self {
        let state = &scheduler.phases[leaf.index];
        let records = state.ids.iter().map(|id| &scheduler.records[id]);
        let mut batches = Vec::from_iter(records.map(|record| &*record.links));
        // The systems of one batch share their links.
        batches.dedup_by_key(|links| links.as_ptr());

        let mut sets = Self::default();
        for link in batches.into_iter().flatten().chain(&state.set_links) {
            match link.relation {
                Relation::Contains => sets.parents.entry(link.to).or_default().push(link.from),
                _ => sets.ordering_links.push(*link),
            }
        }
        sets
    }

    /// Iterates over all sets that contain `node`, innermost first.
    pub(super) fn iter_ancestors(&self, node: Node) -> impl Iterator<Item = Node> + use<> {
        let get_parents = |node| self.parents.get(&node).into_iter().flatten().copied();
        collect_ancestors(node, get_parents).into_iter()
    }
}
