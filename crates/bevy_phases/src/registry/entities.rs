//! The marker of simulated entities, and the functions that add and query it.

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_reflect::prelude::*;

use super::entry::SimulationRegistry;

/// Marks an entity whose existence and registered components are saved in checkpoints.
///
/// It is added automatically with each type given to
/// [`simulate`](crate::SimulateAppExt::simulate), and with `PreviousTransform`, `Ttl` and physics
/// components.
#[doc(alias = "Rollback")]
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Component, Default)]
// Bevy scenes store this path, so it does not follow the module.
#[type_path = "bevy_phases::simulation::simulated"]
pub struct Simulated;

/// Adds [`Simulated`] to every entity that has a `T` now or receives one later.
pub(crate) fn require_simulated<T: Component>(world: &mut World) {
    let id = world.register_component::<T>();
    let mut registry = world.get_resource_or_init::<SimulationRegistry>();
    if registry.types_requiring_simulated.contains(id) {
        return;
    }
    registry.types_requiring_simulated.insert(id);
    // This fails once an archetype with `T` exists, which is common for resources.
    let requirement = world.try_register_required_components::<T, Simulated>();
    if requirement.is_err() {
        let mut query = world.query_filtered::<Entity, (With<T>, Allow<Disabled>)>();
        let markers = Vec::from_iter(query.iter(world).map(|entity| (entity, Simulated)));
        world.insert_batch_if_new(markers);
        world.add_observer(|add: On<Add<T>>, mut commands: Commands| {
            commands.entity(add.entity).try_insert_if_new(Simulated);
        });
    }
}

/// Returns the components of `entity` that checkpoints have saved, other than `ChildOf`.
///
/// Components that were added before [`Simulated`] are omitted, because a checkpoint from that time
/// has no copy of them.
pub(crate) fn get_saved_components(world: &World, entity: EntityRef) -> Vec<ComponentId> {
    let Some(marker_ticks) = entity.get_change_ticks::<Simulated>() else {
        return Vec::new();
    };
    let (registry, now) = (
        world.resource::<SimulationRegistry>(),
        world.read_change_tick(),
    );
    let predates_marker = |id| {
        let ticks = entity.get_change_ticks_by_id(id);
        ticks.is_some_and(|ticks| marker_ticks.added.is_newer_than(ticks.added, now))
    };
    let ids = entity.archetype().iter_components();
    ids.filter(|&id| registry.saved_types.contains(id))
        .filter(|&id| registry.types_requiring_simulated.contains(id) || !predates_marker(id))
        .filter(|&id| Some(id) != world.component_id::<ChildOf>())
        .collect()
}

/// Returns `root` and its descendants in breadth-first order.
pub(crate) fn collect_subtree(world: &World, root: Entity) -> Vec<Entity> {
    let (mut subtree, mut index) = (vec![root], 0);
    while let Some(&entity) = subtree.get(index) {
        subtree.extend(world.get::<Children>(entity).into_iter().flatten());
        index += 1;
    }
    subtree
}

/// Whether `root` or one of its descendants has [`Simulated`].
pub(crate) fn is_subtree_simulated(world: &World, root: Entity) -> bool {
    let mut subtree = collect_subtree(world, root).into_iter();
    subtree.any(|entity| world.get::<Simulated>(entity).is_some())
}
