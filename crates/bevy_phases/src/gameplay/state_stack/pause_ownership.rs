//! Records which `Paused` and `Disabled` markers a state stack has inserted, so that a stack never
//! removes a marker that user code or another stack needs.

use core::any::TypeId;
use core::marker::PhantomData;

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;

use crate::checkpoint::SimulateAppExt;
use crate::registry::Cloned;
use crate::state::Paused;

/// The stacks that own the entity's marker `C`, identified by the `TypeId` of their state type.
#[derive(Component, Clone)]
struct MarkerOwners<C: Component>(Vec<TypeId>, PhantomData<C>);

/// Returns whether any stack has paused or disabled `entity`.
pub(super) fn has_stack_marker(entity: EntityRef) -> bool {
    entity.contains::<MarkerOwners<Paused>>() || entity.contains::<MarkerOwners<Disabled>>()
}

/// Makes the stack of `S` an owner of the marker `C` on `entity`, and inserts `C` if it is missing.
/// Does nothing if user code has inserted `C`.
pub(super) fn acquire_marker<C: Component + Default, S: 'static>(entity: &mut EntityWorldMut) {
    let stack = TypeId::of::<S>();
    if let Some(mut owners) = entity.get_mut::<MarkerOwners<C>>() {
        if !owners.0.contains(&stack) {
            owners.0.push(stack);
        }
    } else if !entity.contains::<C>() {
        entity.insert((C::default(), MarkerOwners::<C>(vec![stack], PhantomData)));
    }
}

/// Removes the stack of `S` from the owners of the marker `C`, and removes `C` if no owner is left.
pub(super) fn release_marker<C: Component, S: 'static>(entity: &mut EntityWorldMut) {
    if let Some(mut owners) = entity.get_mut::<MarkerOwners<C>>() {
        owners.0.retain(|stack| *stack != TypeId::of::<S>());
        if owners.0.is_empty() {
            entity.remove::<(C, MarkerOwners<C>)>();
        }
    }
}

/// Registers marker ownership for rollback and adds its observers. Call it once per app.
pub(super) fn add_marker_ownership(app: &mut App) {
    app.simulate_with::<Cloned<MarkerOwners<Paused>>>()
        .simulate_with::<Cloned<MarkerOwners<Disabled>>>()
        .add_observer(clear_owners::<Paused>)
        .add_observer(clear_owners::<Disabled>);
}

/// Ends the stacks' ownership of a marker `C` that user code reinserts or removes.
fn clear_owners<C: Component>(
    discard: On<Discard<C>>,
    owners: Query<&MarkerOwners<C>, Allow<Disabled>>,
    mut commands: Commands,
) {
    let entity = discard.entity;
    if owners.get(entity).is_ok_and(|owners| !owners.0.is_empty()) {
        commands.entity(entity).try_remove::<MarkerOwners<C>>();
    }
}
