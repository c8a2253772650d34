//! Distinguishes resources from other components. Bevy makes every resource require `IsResource`.

use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;

/// Whether `T`, which must be registered in `world`, is a resource.
pub(crate) fn is_resource<T: Component>(world: &World) -> bool {
    let required = world.get_required_components::<T>();
    let mut ids = required.into_iter().flat_map(|all| all.iter_ids());
    ids.any(|id| Some(id) == world.component_id::<IsResource>())
}

#[test]
fn only_resources_require_the_resource_marker() {
    let mut world = World::new();
    world.init_resource::<Schedules>();
    world.register_component::<Name>();
    assert!(is_resource::<Schedules>(&world) && !is_resource::<Name>(&world));
}
