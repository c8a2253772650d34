//! Registers systems, from a direct call or from a leaf's staging schedule.

use core::time::Duration;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ConditionWithAccess, ScheduleConfigs};
use bevy_ecs::system::ScheduleSystem;
use bevy_platform::collections::{HashMap, HashSet};
use bevy_utils::prelude::DebugName;

use super::registry::Scheduler;
use super::system_record::{Alias, Conditions, Origin, SystemInstance, SystemRecord};
use crate::bevy_internals::{
    Batch, BatchSystem, InitializedSystem, Link, Node, PhaseSystemId, Relation, SetId,
};
use crate::clock::FrameStatus;
use crate::error::PhaseError;
use crate::phase::{Leaf, PhaseTree};
use crate::system::{NameKey, NameMarker, NameRef, OnceMarker, is_adapter_condition};

/// Who adds a batch of systems.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// User code.
    User,
    /// A plugin, through `add_engine_systems` with this slot.
    Slot(SetId),
}

/// Adds `systems` to `leaf`.
///
/// # Errors
/// `DuplicateSystem` if one of their names is in use, and `InvalidOrder` if they would create an
/// ordering cycle. No system is added in either case.
pub(crate) fn add_systems(
    world: &mut World,
    leaf: Leaf,
    systems: ScheduleConfigs<ScheduleSystem>,
    source: Source,
) -> Result<(), PhaseError> {
    drain_all_staged_systems(world);
    let batch = Batch::from_configs(systems);
    let name_refs = create_name_refs(&batch);
    let step = world.resource::<FrameStatus>().current_step;
    let leaf_name = world.resource::<PhaseTree>().state(leaf).name.clone();
    let mut scheduler = world.resource_mut::<Scheduler>();
    for (key, name_ref) in &name_refs {
        if name_ref.call_count + scheduler.count_named_calls(&key.name()) > 1 {
            return Err(PhaseError::DuplicateSystem(key.name().to_string()));
        }
    }

    let (ids, may_close_cycle) =
        scheduler.register_batch(leaf, &leaf_name, batch, &name_refs, source);
    // During setup, the cycle check for `App` calls and slot systems is deferred until the leaf
    // runs, so the leaf is sorted once instead of once per call.
    let can_defer_check = scheduler.is_called_from_app || matches!(source, Source::Slot(_));
    if (scheduler.is_setup_complete || !can_defer_check)
        && may_close_cycle
        && let Err(error) = scheduler.sort(leaf)
    {
        ids.into_iter().for_each(|id| scheduler.discard_system(id));
        return Err(error);
    }
    scheduler.restore_finished_flags(&ids, step.filter(|_| !leaf.is_excluded_from_snapshots()));
    Ok(())
}

/// Registers what Bevy's `add_systems` and `configure_sets` have staged for `leaf`.
#[cold]
pub(super) fn drain_staged_systems(world: &mut World, leaf: Leaf) {
    let staging = world.resource::<Scheduler>().staging[leaf.index].clone();
    let batch = staging.drain(world);
    if batch.systems.is_empty() && batch.links.is_empty() && batch.conditions.is_empty() {
        return;
    }
    let name_refs = create_name_refs(&batch);
    let leaf_name = world.resource::<PhaseTree>().state(leaf).name.clone();
    let mut scheduler = world.resource_mut::<Scheduler>();
    let (ids, _) = scheduler.register_batch(leaf, &leaf_name, batch, &name_refs, Source::User);
    scheduler.restore_finished_flags(&ids, None);
    let names = name_refs.keys().map(|key| key.name());
    scheduler.unchecked_names.extend(names);
}

/// Registers the staged systems of every leaf, so that all system names are known.
pub(crate) fn drain_all_staged_systems(world: &mut World) {
    let changed = world.resource_ref::<Schedules>().last_changed();
    let mut scheduler = world.resource_mut::<Scheduler>();
    if scheduler.drained_tick.replace(changed) != Some(changed) {
        // Ensure that the next change to `Schedules` gets a different tick.
        world.increment_change_tick();
        drain_first_leaves(world, usize::MAX);
    }
}

/// Registers the staged systems of the first `leaf_count` leaves.
pub(super) fn drain_first_leaves(world: &mut World, leaf_count: usize) {
    let (schedules, tree) = (world.resource::<Schedules>(), world.resource::<PhaseTree>());
    let staging = &world.resource::<Scheduler>().staging;
    let leaves = staging.iter().zip(&tree.leaves).take(leaf_count);
    let pending = leaves.filter(|(staging, _)| staging.may_have_staged_systems(schedules));
    for leaf in Vec::from_iter(pending.map(|(_, state)| state.leaf)) {
        drain_staged_systems(world, leaf);
    }
}

/// Ends the setup. Systems added afterwards have [`Origin::Runtime`], because they may not exist in
/// another run of the program.
pub(crate) fn end_setup(world: &mut World) {
    if !world.resource::<Scheduler>().is_setup_complete {
        drain_all_staged_systems(world);
        world.resource_mut::<Scheduler>().is_setup_complete = true;
    }
}

/// Iterates over the marker sets of type `T` that directly contain `system`.
fn iter_markers<T: 'static>(system: &BatchSystem) -> impl Iterator<Item = &'static T> {
    system.sets.iter().filter_map(|set| set.downcast())
}

/// Counts the `named` calls for each name in `batch`, and takes ownership of their references.
fn create_name_refs(batch: &Batch) -> HashMap<NameKey, Arc<NameRef>> {
    let mut call_counts = HashMap::<NameKey, usize>::default();
    for marker in batch.systems.iter().flat_map(iter_markers::<NameMarker>) {
        *call_counts.entry(marker.key).or_default() += 1;
    }
    let to_name_ref = |(key, call_count)| (key, Arc::new(NameRef { key, call_count }));
    call_counts.into_iter().map(to_name_ref).collect()
}

/// Wraps `conditions` for execution, without the conditions that adapters added.
fn wrap_conditions(conditions: Vec<ConditionWithAccess>) -> Conditions {
    let boxed = conditions.into_iter().map(|wrapper| wrapper.condition);
    let user_conditions = boxed.filter(|condition| !is_adapter_condition(condition));
    user_conditions.map(InitializedSystem::new).collect()
}

/// Whether Bevy provides system names, which requires its `debug` feature.
fn has_system_names() -> bool {
    *DebugName::type_name::<()>() == *"()"
}

impl Scheduler {
    /// Registers `batch` in `leaf`. Returns the ids of the new systems, and whether one of them may
    /// precede an existing node, which a new cycle requires.
    fn register_batch(
        &mut self,
        leaf: Leaf,
        leaf_name: &str,
        batch: Batch,
        name_refs: &HashMap<NameKey, Arc<NameRef>>,
        source: Source,
    ) -> (Vec<PhaseSystemId>, bool) {
        self.invalidate_plan(leaf);
        let (links, may_close_cycle) = self.register_sets(leaf, batch.links, batch.conditions);
        let origin = match source {
            Source::Slot(_) => Origin::Slot,
            Source::User if self.is_setup_complete => Origin::Runtime,
            Source::User => Origin::Setup,
        };
        let mut tuple_counts = HashMap::<NameKey, usize>::default();
        let mut ids = Vec::new();
        for new in batch.systems {
            let name_marker = iter_markers::<NameMarker>(&new).find(|name| name.is_single_system);
            let stem = match (name_marker, source) {
                (Some(marker), _) => marker.key.name(),
                (_, Source::Slot(slot)) if !has_system_names() => {
                    format!("{slot:?}@{leaf_name}").into()
                }
                _ => format!("{}@{leaf_name}", new.system.name()).into(),
            };
            let name = self.deduplicator.allocate(&stem);
            let once = iter_markers::<OnceMarker>(&new).next();
            let snapshot_name = match once.filter(|_| !leaf.is_excluded_from_snapshots()) {
                None => None,
                Some(_) if name_marker.is_some() => Some(name.name.clone()),
                // The generated name of a runtime system does not identify it across runs, so it
                // is saved only if it is in a named tuple.
                Some(_) if origin == Origin::Runtime => {
                    let tuple =
                        iter_markers::<NameKey>(&new).find(|key| name_refs.contains_key(*key));
                    tuple.map(|key| {
                        let count = tuple_counts.entry(*key).or_default();
                        *count += 1;
                        format!("{}#{count}", key.name()).into()
                    })
                }
                Some(_) if has_system_names() => Some(name.name.clone()),
                Some(OnceMarker(path)) => {
                    let stem = format!("{path}@{leaf_name}").into();
                    Some(self.deduplicator.allocate(&stem).name)
                }
            };
            let to_alias = |key: &NameKey| Alias {
                name: key.name(),
                name_ref: name_refs.get(key).cloned(),
            };
            let span = iter_markers(&new).copied().next();
            let record = SystemRecord {
                leaf,
                name,
                aliases: iter_markers(&new).map(to_alias).collect(),
                gates: iter_markers(&new).copied().collect(),
                span,
                is_once: once.is_some(),
                snapshot_name,
                origin,
                links: links.clone(),
                instance: Some(SystemInstance {
                    system: InitializedSystem::new(new.system),
                    conditions: wrap_conditions(new.conditions),
                }),
                time_this_frame: Duration::ZERO,
                time_last_frame: Duration::ZERO,
            };
            self.insert_system(new.id, record);
            ids.push(new.id);
        }
        (ids, may_close_cycle)
    }

    /// Stores the links between sets and the conditions of sets in the state of `leaf`. Returns the
    /// links that involve a system, and whether one of those systems may precede an existing node.
    fn register_sets(
        &mut self,
        leaf: Leaf,
        links: Vec<Link>,
        conditions: Vec<(Node, Vec<ConditionWithAccess>)>,
    ) -> (Arc<[Link]>, bool) {
        let state = &mut self.phases[leaf.index];
        let has_system = |link: &Link| link.from.is_system() || link.to.is_system();
        let (system_links, set_links): (Vec<_>, Vec<_>) = links.into_iter().partition(has_system);
        for link in system_links.iter().chain(&set_links) {
            let node = match link.relation {
                Relation::Contains => link.to,
                _ => link.from,
            };
            if !node.is_system() {
                state.predecessor_sets.insert(node);
            }
        }
        state.set_links.extend(set_links);
        let may_close_cycle = system_links.iter().any(|link| match link.relation {
            Relation::Contains => state.predecessor_sets.contains(&link.from),
            _ => !link.to.is_system(),
        });

        let system_links = Arc::<[Link]>::from(system_links);
        let sources = HashSet::<Node>::from_iter(system_links.iter().map(|link| link.from));
        for (node, conditions) in conditions {
            let set = state.set_conditions.entry(node).or_default();
            set.conditions.extend(wrap_conditions(conditions));
            let is_system_tuple = matches!(node, Node::Tuple(_)) && sources.contains(&node);
            set.owner = is_system_tuple.then(|| Arc::downgrade(&system_links));
        }
        (system_links, may_close_cycle)
    }
}
