//! Temporarily moves a value out of a resource, so that it can be used together with `&mut World`.
//!
//! `World::resource_scope` removes and reinserts the whole resource, which is slower and hides the
//! resource from the observers that run in between.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryData, QueryFilter};
use bevy_phases_core::holding;

/// Runs `body` with the field of the resource `R` that `get_field` selects. The field has its
/// default value during the call, and is written back afterwards, also if `body` panics.
pub(crate) fn scope_field<R: Resource<Mutability = Mutable>, F: Default, T>(
    world: &mut World,
    get_field: impl Fn(&mut R) -> &mut F,
    body: impl FnOnce(&mut World, &mut F) -> T,
) -> T {
    let field = core::mem::take(get_field(&mut world.resource_mut()));
    holding(world, field, body, |world, field| {
        *get_field(&mut world.resource_mut()) = field;
    })
}

/// [`scope_field`] for the whole resource `R`.
pub(crate) fn scope_resource<R: Resource<Mutability = Mutable> + Default, T>(
    world: &mut World,
    body: impl FnOnce(&mut World, &mut R) -> T,
) -> T {
    scope_field(world, |resource: &mut R| resource, body)
}

/// The state of a query between calls of [`scope_query`].
#[derive(Resource)]
struct CachedQuery<D: QueryData + 'static, F: QueryFilter + 'static>(Option<Box<QueryState<D, F>>>);

/// Runs `body` with a query state that is built on the first call and reused on later ones.
pub(crate) fn scope_query<D: QueryData + 'static, F: QueryFilter + 'static, T>(
    world: &mut World,
    body: impl FnOnce(&mut World, &mut QueryState<D, F>) -> T,
) -> T {
    let cached = world
        .get_resource_or_insert_with(|| CachedQuery(None))
        .0
        .take();
    let mut query = cached.unwrap_or_else(|| Box::new(QueryState::new(world)));
    let result = body(world, &mut query);
    world.resource_mut::<CachedQuery<D, F>>().0 = Some(query);
    result
}
