//! Hides redundant `GlobalTransform` changes from Rapier.
//!
//! A frame's transform propagation updates the change ticks of values that a step has already
//! synchronized. Rapier would list those colliders as modified, which affects its results.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemChangeTick;
use bevy_transform::components::GlobalTransform;

use super::bevy_rapier::prelude::RigidBody;

/// The `GlobalTransform` of a collider at Rapier's last sync. It is not updated for rigid bodies.
#[derive(Component, Clone, Default)]
pub(super) struct SyncedTransform(GlobalTransform);

/// The original change ticks that [`suppress_change_ticks`] replaced in this step.
#[derive(Resource, Default)]
pub(super) struct SuppressedChangeTicks(Vec<(Entity, Tick)>);

/// Backdates the change tick of each collider's `GlobalTransform` whose value has not changed.
pub(super) fn suppress_change_ticks(
    mut colliders: Query<
        (Entity, &mut GlobalTransform, &mut SyncedTransform),
        (Changed<GlobalTransform>, Without<RigidBody>),
    >,
    mut suppressed: ResMut<SuppressedChangeTicks>,
    ticks: SystemChangeTick,
) {
    for (entity, mut global, mut synced) in &mut colliders {
        if synced.0 != *global {
            synced.0 = *global;
        } else {
            suppressed.0.push((entity, global.last_changed()));
            global.set_last_changed(ticks.last_run());
        }
    }
}

/// Restores the suppressed change ticks after Rapier's sync, so that other systems see them.
pub(super) fn restore_change_ticks(
    mut globals: Query<&mut GlobalTransform>,
    mut suppressed: ResMut<SuppressedChangeTicks>,
) {
    for (entity, tick) in suppressed.0.drain(..) {
        if let Ok(mut global) = globals.get_mut(entity) {
            global.set_last_changed(tick);
        }
    }
}
