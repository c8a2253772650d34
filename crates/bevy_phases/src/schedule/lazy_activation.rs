//! Keeps slot systems disabled until they are needed, so that unused features cost no frame time.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_phases_core::{FootprintChanged, PhaseWorldExt};

/// Calls `callback` once: immediately if an entity has a `C`, even a disabled entity, and otherwise
/// as a command when `C` is first added.
pub(crate) fn on_first_added<C: Component>(
    app: &mut App,
    callback: impl Fn(&mut World) + Copy + Send + Sync + 'static,
) {
    let world = app.world_mut();
    let mut query = world.query_filtered::<(), (With<C>, Allow<Disabled>)>();
    if query.iter(world).next().is_some() {
        return callback(world);
    }
    app.add_observer(
        move |on: On<Add<C>>, mut has_fired: Local<bool>, mut commands: Commands| {
            if !core::mem::replace(&mut *has_fired, true) {
                commands.queue(callback);
                commands.entity(on.observer()).despawn();
            }
        },
    );
}

/// Disables the slot systems in `systems` until an entity has a `C`.
pub(crate) fn disable_until_added<C: Component, M>(app: &mut App, systems: impl IntoSystemSet<M>) {
    let systems = systems.into_system_set().intern();
    app.world_mut().set_engine_systems_idle(systems, true);
    on_first_added::<C>(app, move |world| {
        world.set_engine_systems_idle(systems, false);
    });
}

/// Queues `callback` as a command whenever the set of fixed systems changes ([`FootprintChanged`]).
pub(crate) fn on_fixed_access_changed(app: &mut App, callback: fn(&mut World)) {
    app.add_observer(move |_: On<FootprintChanged>, mut commands: Commands| {
        commands.queue(callback);
    });
}
