//! A build pass that gives a visitor access to a schedule's graph and adds no edges.
//!
//! Bevy moves systems and conditions out of the graph when it builds a schedule, so a build pass
//! is the only way to reach them afterwards. The tests of `schedule_inspection` and
//! `staging_schedule` cover this.

use core::fmt;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::passes::IgnoreDeferred;
use bevy_ecs::schedule::{
    FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, SystemKey,
    SystemSetKey,
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

/// The callbacks of a [`VisitorPass`].
pub(super) trait GraphVisitor: Send + Sync + 'static {
    /// Called during each build, while `graph` contains its systems and conditions.
    fn visit_graph(&self, graph: &mut ScheduleGraph);

    /// Called when an `_ignore_deferred` edge is added to the schedule.
    fn visit_ignore_deferred_edge(&self, _from: NodeId, _to: NodeId) {}
}

/// Adapts a [`GraphVisitor`] to [`ScheduleBuildPass`]. Bevy keys passes by type, so a schedule has
/// at most one pass for each visitor type.
pub(super) struct VisitorPass<V>(pub(super) V);

impl<V> fmt::Debug for VisitorPass<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("VisitorPass")
    }
}

impl<V: GraphVisitor> ScheduleBuildPass for VisitorPass<V> {
    type EdgeOptions = IgnoreDeferred;

    fn add_dependency(&mut self, from: NodeId, to: NodeId, options: Option<&IgnoreDeferred>) {
        if options.is_some() {
            self.0.visit_ignore_deferred_edge(from, to);
        }
    }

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
        _: FlattenedDependencies,
    ) -> Result<(), ScheduleBuildError> {
        self.0.visit_graph(graph);
        Ok(())
    }
}
