//! Observes the components that steps insert and remove, which system access does not declare.

use std::collections::BTreeMap;

use bevy_ecs::component::ComponentId;
use bevy_ecs::event::EntityComponentsTrigger;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_phases_core::{FrameStatus, Retired, StepMemory};

use crate::registry::{Simulated, SimulationRegistry};

/// The unsaved types that a step has inserted into or removed from an existing simulated entity,
/// each with the name of the first system that did so.
#[derive(Resource, Default)]
pub(super) struct UnsavedInsertions(pub(super) BTreeMap<ComponentId, String>);

/// Starts tracking message readers and insertions, which only a game with checkpoints pays for.
pub(super) fn enable_tracking(world: &mut World) {
    if world.contains_resource::<UnsavedInsertions>() {
        return;
    }
    world.init_resource::<UnsavedInsertions>();
    StepMemory::watch(world);
    world.add_observer(|add: On<Add<()>>, world: DeferredWorld| {
        record_change(add.entity, add.trigger(), world);
    });
    world.add_observer(|remove: On<Remove<()>>, world: DeferredWorld| {
        record_change(remove.entity, remove.trigger(), world);
    });
    world.add_observer(simulate_entity_observer);
    // Bevy runs the observers above only in archetypes that have a component-specific observer.
    world.add_observer(|_: On<Add<Simulated>>| ());
    world.add_observer(|_: On<Remove<Simulated>>| ());
}

/// Marks an observer that a step attaches to simulated entities as [`Simulated`]. Otherwise it would
/// survive a rollback, and resimulating the step would attach a duplicate.
fn simulate_entity_observer(add: On<Add<Observer>>, mut world: DeferredWorld) {
    let is_simulated = |entity: &Entity| world.get::<Simulated>(*entity).is_some();
    if let Some(observer) = world.get::<Observer>(add.entity)
        && let targets @ [_, ..] = observer.descriptor().entities()
        && targets.iter().all(is_simulated)
        && world
            .get_resource()
            .is_some_and(FrameStatus::is_in_fixed_group)
    {
        world.commands().entity(add.entity).try_insert(Simulated);
    }
}

/// Adds the unsaved types in `change` to [`UnsavedInsertions`], if a step made the change.
fn record_change(entity: Entity, change: &EntityComponentsTrigger, mut world: DeferredWorld) {
    let is_spawn_or_despawn = change.old_archetype.is_none() || change.new_archetype.is_none();
    let status = world.get_resource::<FrameStatus>().copied();
    let Some(status) = status.filter(|status| status.is_in_step() && !is_spawn_or_despawn) else {
        return;
    };
    let entity = world.entity(entity);
    if !entity.contains::<Simulated>()
        || entity.contains::<Retired>()
        || (entity.spawn_tick()).is_newer_than(status.step_began(), world.read_change_tick())
    {
        return;
    }
    for &id in change.components {
        if !world
            .resource::<SimulationRegistry>()
            .saved_types
            .contains(id)
            && !world.resource::<UnsavedInsertions>().0.contains_key(&id)
            && let Some(system) = StepMemory::acting_system(&world)
        {
            world
                .resource_mut::<UnsavedInsertions>()
                .0
                .insert(id, system);
        }
    }
}
