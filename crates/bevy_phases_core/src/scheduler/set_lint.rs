//! Detects a system that was moved to a phase while its set is still configured in a Bevy schedule.

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashSet;

use super::registry::Scheduler;
use super::set_graph::SetGraph;
use crate::bevy_internals::{Node, SetUsage, iter_set_usage};
use crate::phase::Leaf;
use crate::system::{Gate, NameMarker, OnceMarker};

/// Warns about each set that `leaf` uses and that has systems, run conditions or ordering only in
/// the Bevy schedule of the same name. Checks each leaf once. A schedule's conditions are visible
/// only until it is built, so call this before it first runs.
pub(crate) fn warn_sets_configured_elsewhere(world: &mut World, leaf: Leaf) {
    let state = &mut world.resource_mut::<Scheduler>().into_inner().phases[leaf.index];
    if state.ids.is_empty() || core::mem::replace(&mut state.has_linted_sets, true) {
        return;
    }
    let (scheduler, schedules) = (world.resource::<Scheduler>(), world.resource::<Schedules>());
    let Some(phase) = leaf.phase() else { return };
    let Some(schedule) = phase.bevy_schedule().and_then(|label| schedules.get(label)) else {
        return;
    };
    let state = &scheduler.phases[leaf.index];
    let sets = SetGraph::new(scheduler, leaf);
    let systems = state.ids.iter().copied().map(Node::System);
    let nonempty: HashSet<_> = systems.flat_map(|node| sets.iter_ancestors(node)).collect();
    let links = sets.ordering_links.iter();
    let ordered: HashSet<_> = links.flat_map(|link| [link.from, link.to]).collect();

    for (set, in_schedule) in iter_set_usage(schedule.graph()) {
        let node = Node::Set(set);
        let has_conditions = |node| state.set_conditions.contains_key(&node);
        let in_phase = SetUsage {
            has_systems: nonempty.contains(&node),
            has_conditions: sets.iter_ancestors(node).chain([node]).any(has_conditions),
            is_ordered: ordered.contains(&node),
        };
        let is_marker = set.is::<Gate>() || set.is::<NameMarker>() || set.is::<OnceMarker>();
        let usage = if in_schedule.has_systems && !in_phase.has_systems && in_phase.is_ordered {
            "has systems"
        } else if !in_phase.has_systems || is_marker || set.is_system_type_set() {
            continue;
        } else if in_schedule.has_conditions && !in_phase.has_conditions {
            "has a run condition"
        } else if in_schedule.is_ordered && !in_phase.is_ordered {
            "is ordered"
        } else {
            continue;
        };
        log::warn!(
            "`Phase::{phase:?}` uses the set `{set:?}`, which {usage} only in Bevy's `{phase:?}`. \
             Sets are per schedule, so that has no effect in the phase: configure the set there \
             too, or leave the system in Bevy's schedule"
        );
    }
}
