//! Reorders table rows. Bevy fills the row of an entity that leaves a table with the last row, and
//! appends an entity that enters a table.

use bevy_ecs::prelude::*;

/// Swaps the row of `entity` with the last row of its table, by moving it out and back in.
pub(crate) fn swap_with_last_row(world: &mut World, entity: Entity) {
    #[derive(Component)]
    struct Moved;

    world.entity_mut(entity).insert(Moved).remove::<Moved>();
}

#[test]
fn moving_an_entity_out_and_back_swaps_it_with_the_last_row() {
    let mut world = World::new();
    let [a, b, c] = [(); 3].map(|()| world.spawn(Name::new("")).id());
    swap_with_last_row(&mut world, a);
    let mut query = world.query_filtered::<Entity, With<Name>>();
    assert!(query.iter(&world).eq([c, b, a]));
}
