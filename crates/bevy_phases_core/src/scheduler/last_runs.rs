//! Saves and restores the last-run ticks of systems and conditions, which change detection uses.

use core::cell::LazyCell;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;

use super::phase_state::PlanState;
use super::registry::Scheduler;
use super::system_record::Origin;
use crate::bevy_internals::{Node, PhaseSystemId};
use crate::phase::Leaf;

/// A leaf's index, a node in that leaf, and the index of one of the node's conditions, or `None`
/// for the system itself.
type LastRunKey = (usize, Node, Option<usize>);

/// The last-run ticks of the systems and conditions of some leaves, in plan order.
pub(crate) struct LastRuns(Vec<(LastRunKey, Tick)>);

impl Scheduler {
    /// Returns the last-run ticks in `leaves`, except for hooks and leaves without a ready plan.
    pub(crate) fn get_last_runs(&mut self, leaves: &[Leaf]) -> LastRuns {
        let mut runs = Vec::new();
        self.map_last_runs(leaves, |key, tick| {
            runs.push((key, tick));
            tick
        });
        LastRuns(runs)
    }

    /// Restores the last-run ticks in `leaves`. A system or condition with no saved tick keeps its
    /// current one. The lookup table is built only if a plan has changed.
    pub(crate) fn set_last_runs(&mut self, leaves: &[Leaf], LastRuns(runs): &LastRuns) {
        let by_key = LazyCell::new(|| HashMap::<LastRunKey, Tick>::from_iter(runs.iter().copied()));
        let mut in_order = runs.iter();
        self.map_last_runs(leaves, |key, current| match in_order.next() {
            Some((expected, tick)) if *expected == key => *tick,
            _ => *by_key.get(&key).unwrap_or(&current),
        });
        // Rebuild the reader groups: a reader that now appears to have skipped its run would not
        // cause messages to be retained.
        self.reader_revision += 1;
    }

    /// Replaces each last-run tick in `leaves` with the result of `map`.
    fn map_last_runs(&mut self, leaves: &[Leaf], mut map: impl FnMut(LastRunKey, Tick) -> Tick) {
        for leaf in leaves.iter().filter(|leaf| leaf.hook().is_none()) {
            let PlanState::Ready(plan) = &mut self.phases[leaf.index].plan else {
                continue;
            };
            for (entry, system) in plan.entries.iter().zip(&mut plan.systems) {
                let key = (leaf.index, Node::System(entry.id), None);
                system.set_last_run(map(key, system.get().get_last_run()));
            }
            for group in &mut plan.condition_groups {
                for (position, condition) in group.conditions.iter_mut().enumerate() {
                    let key = (leaf.index, group.node, Some(position));
                    condition.set_last_run(map(key, condition.get().get_last_run()));
                }
            }
        }
    }

    /// Invalidates the plans of `leaves`, so that they pick up newly tracked message types.
    pub(crate) fn invalidate_plans(&mut self, leaves: impl Iterator<Item = Leaf>) {
        leaves.for_each(|leaf| self.invalidate_plan(leaf));
    }

    /// Returns the name of the system `id`, or `None` if it is a slot system or is not registered.
    pub(crate) fn get_user_system_name(&self, id: PhaseSystemId) -> Option<&str> {
        let record = self.records.get(&id)?;
        (record.origin != Origin::Slot).then_some(&record.name.name)
    }
}
