//! Sorts a leaf's systems and builds its plan.

use std::sync::{Arc, Weak};

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;

use super::add_systems::drain_staged_systems;
use super::order::{Candidate, Order};
use super::phase_state::PlanState;
use super::plan::{Plan, PlanMode};
use super::plan_entry::{ConditionGroup, PlanEntry, SystemFlags};
use super::registry::Scheduler;
use super::set_graph::SetGraph;
use super::set_lint::warn_sets_configured_elsewhere;
use super::system_record::Origin;
use crate::bevy_internals::Node;
use crate::error::PhaseError;
use crate::phase::{Hook, Leaf};
use crate::system::ReaderTracker;
use crate::unwind::holding;

/// Registers the staged systems of `leaf` and rebuilds its plan if needed.
///
/// # Errors
/// `DuplicateSystem` if a staged system reuses a name, and `InvalidOrder` if there is a cycle.
#[inline]
pub(crate) fn prepare_plan(world: &mut World, leaf: Leaf) -> Result<(), PhaseError> {
    let is_current = |world: &World| {
        let scheduler = world.resource::<Scheduler>();
        scheduler.is_planned(leaf) && !scheduler.may_have_staged_systems(leaf, world.resource())
    };
    // Initializing a system may add another.
    while !is_current(world) && rebuild_plan(world, leaf)? {}
    Ok(())
}

/// The slow path of `prepare_plan`. Returns whether a new plan was built.
#[cold]
fn rebuild_plan(world: &mut World, leaf: Leaf) -> Result<bool, PhaseError> {
    drain_staged_systems(world, leaf);
    warn_sets_configured_elsewhere(world, leaf);
    let mut scheduler = world.resource_mut::<Scheduler>();
    while let Some(name) = scheduler.unchecked_names.last() {
        if scheduler.count_named_calls(name) > 1 {
            return Err(PhaseError::DuplicateSystem(name.to_string()));
        }
        scheduler.unchecked_names.pop();
    }
    let state = &scheduler.phases[leaf.index];
    let mode = match state.plan {
        PlanState::Ready(_) | PlanState::InUse { .. } => return Ok(false),
        _ if leaf.hook().is_some() => PlanMode::Hook,
        _ if state.is_parallel => PlanMode::Parallel,
        _ => PlanMode::Serial,
    };
    let order = scheduler.sort(leaf)?;
    let mut plan = scheduler.build_plan(leaf, &order);
    plan.tracks_readers =
        world.resource::<ReaderTracker>().is_enabled && (leaf.is_fixed() || leaf.is_custom());
    holding(
        world,
        plan,
        |world, plan| plan.initialize(world, &order, mode),
        |world, plan| world.resource_mut::<Scheduler>().return_plan(leaf, plan),
    );
    Ok(true)
}

impl Scheduler {
    /// Whether the staging schedule of `leaf` may contain systems or sets.
    #[inline]
    pub(crate) fn may_have_staged_systems(&self, leaf: Leaf, schedules: &Schedules) -> bool {
        self.staging[leaf.index].may_have_staged_systems(schedules)
    }

    /// Whether `leaf` has a plan with all of its registered systems. Staged systems are ignored.
    #[inline]
    pub(crate) fn is_planned(&self, leaf: Leaf) -> bool {
        !matches!(self.phases[leaf.index].plan, PlanState::Unbuilt)
            && self.unchecked_names.is_empty()
    }

    /// Sorts the systems of `leaf` and caches the sequence. Returns `InvalidOrder` for a cycle.
    pub(super) fn sort(&mut self, leaf: Leaf) -> Result<Order, PhaseError> {
        let (state, sets) = (&self.phases[leaf.index], SetGraph::new(self, leaf));
        let candidates = state.ids.iter().map(|&id| {
            let sets = Vec::from_iter(sets.iter_ancestors(Node::System(id)));
            Candidate {
                id,
                rank: state.get_rank(&sets),
                is_slot_system: self.records[&id].origin == Origin::Slot,
                sets,
            }
        });
        let order = Order::sort(candidates.collect(), &sets.ordering_links);
        let order = order.map_err(|cycle| PhaseError::InvalidOrder {
            phase: leaf.label(),
            cause: self.describe_cycle(&cycle),
        })?;
        let sequence = order.iter_sorted().map(|(_, system)| system.id);
        self.phases[leaf.index].sequence = Some(sequence.collect());
        Ok(order)
    }

    /// Formats `cycle` for an error message.
    fn describe_cycle(&self, cycle: &[Node]) -> String {
        let get_name = |node: &Node| match node {
            Node::System(id) => Some(format!("`{}`", self.records.get(id)?.name.name)),
            // Omit a function's implicit set, which repeats its system if that is in the leaf.
            Node::Set(set) if !set.is_system_type_set() || cycle.len() <= 2 => {
                Some(format!("the set `{set:?}`"))
            }
            _ => None,
        };
        let names = Vec::from_iter(cycle.iter().filter_map(get_name)).join(", ");
        format!("each of these must run before the next, and the last before the first: {names}")
    }

    /// Moves the systems and conditions of `leaf` into a new, uninitialized plan in `order`.
    fn build_plan(&mut self, leaf: Leaf, order: &Order) -> Box<Plan> {
        let state = &mut self.phases[leaf.index];
        state.plan = PlanState::InUse { is_stale: false };
        state.revision += 1;
        let sets = &mut state.set_conditions;
        let is_alive = |owner: &Weak<_>| owner.strong_count() > 0;
        sets.retain(|_, set| set.owner.as_ref().is_none_or(is_alive));

        let mut plan = Box::<Plan>::default();
        let mut group_indices = HashMap::<Node, u32>::default();
        for (vertex, system) in order.iter_sorted() {
            let Some(record) = self.records.get_mut(&system.id) else {
                continue;
            };
            let Some(mut instance) = record.instance.take() else {
                continue;
            };
            let system_node = Node::System(system.id);
            let nodes = system.sets.iter().rev().chain([&system_node]);
            let condition_groups = nodes.filter_map(|node| {
                let conditions = match node {
                    Node::System(_) => &mut instance.conditions,
                    _ => &mut sets.get_mut(node)?.conditions,
                };
                if !conditions.is_empty() {
                    group_indices.insert(*node, plan.condition_groups.len() as u32);
                    plan.condition_groups.push(ConditionGroup {
                        node: *node,
                        conditions: core::mem::take(conditions),
                        evaluated_in_run: 0,
                        is_satisfied: false,
                        awaited: Vec::new(),
                    });
                }
                group_indices.get(node).copied()
            });
            let condition_groups = condition_groups.collect();
            plan.entries.push(PlanEntry {
                id: system.id,
                name: Arc::clone(&record.name.name),
                gates: record.gates.clone(),
                span: record.span,
                is_once: record.is_once,
                condition_groups,
                vertex,
                barrier_count: 0,
                wave: 0,
                flags: SystemFlags::default(),
                tracked_queues: Box::default(),
                awaited: Vec::new(),
            });
            plan.systems.push(instance.system);
        }
        let has_gates = plan.entries.iter().any(|entry| !entry.gates.is_empty());
        if has_gates || leaf.hook() == Some(Hook::AfterStep) {
            self.reader_revision += 1;
        }
        plan
    }
}
