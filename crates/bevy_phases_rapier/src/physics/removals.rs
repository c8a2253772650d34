//! Applies despawns and component removals to Rapier, at points and in an order that are
//! independent of frames and archetypes.
//!
//! Each instance of a system reads `RemovedComponents` through its own cursor, which checkpoints
//! cannot save. Therefore every Rapier system that reads removals has exactly one active instance,
//! which [`apply_removals`] runs. A second instance would read the same removals later, after a
//! rollback has undone them, and for example turn a restored sensor into a solid collider.

use core::any::TypeId;
use std::collections::HashMap;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Allow, QueryFilter};
use bevy_ecs::system::{BoxedSystem, SystemChangeTick, SystemParam};
use bevy_phases::holding;

use super::bevy_rapier::plugin::systems::*;
use super::bevy_rapier::prelude::*;
use super::collisions::{SuspendedContacts, find_reported_contacts};
use super::context::Context;

/// The total number of component removals in the world at the last [`apply_removals`].
#[derive(Resource, Default)]
pub(super) struct RemovalCount(usize);

/// Returns the types of the Rapier systems that [`apply_removals`] runs. Their instances in Rapier's
/// own configuration must be disabled.
pub(super) fn get_removal_system_types() -> [TypeId; 7] {
    [
        reset_removed_soft_body_cluster_components.system_type_id(),
        sync_removals.system_type_id(),
        reset_removed_rigid_body_components.system_type_id(),
        reset_removed_collider_components.system_type_id(),
        sync_soft_body_removals.system_type_id(),
        reset_removed_soft_body_components.system_type_id(),
        apply_multibody_joint_properties.system_type_id(),
    ]
}

/// Runs Rapier's removal systems if any component has been removed since the last call. All callers
/// share one instance of each system.
pub(super) fn apply_removals(world: &mut World) -> Result {
    let queues = world.removed_components().iter();
    let counts = queues.map(|(_, queue)| queue.oldest_message_count() + queue.len());
    let count = counts.sum();
    if core::mem::replace(&mut world.resource_mut::<RemovalCount>().0, count) != count {
        world.run_system_cached(reset_removed_soft_body_cluster_components)?;
        world.run_system_cached(remove_in_handle_order)?;
        world.run_system_cached(sync_removals)?;
        world.run_system_cached(reset_removed_rigid_body_components)?;
        world.run_system_cached(reset_removed_collider_components)?;
        world.run_system_cached(sync_soft_body_removals)?;
        world.run_system_cached(reset_removed_soft_body_components)?;
        // No change is newer than the current tick, so this applies only removals.
        let now = world.change_tick();
        MultibodyPropertySystem::run(world, now)?;
    }
    Ok(())
}

/// The only active instance of `apply_multibody_joint_properties`, which reads both removals and
/// changes.
#[derive(Resource)]
pub(super) struct MultibodyPropertySystem(Option<BoxedSystem>);

impl FromWorld for MultibodyPropertySystem {
    fn from_world(world: &mut World) -> Self {
        let mut system = IntoSystem::into_system(apply_multibody_joint_properties);
        system.initialize(world);
        Self(Some(Box::new(system)))
    }
}

impl MultibodyPropertySystem {
    /// Applies the unread removals, and the changes that are newer than `last_run`.
    fn run(world: &mut World, last_run: Tick) -> Result {
        // `resource_scope` would count as a removal, so `apply_removals` could never be skipped.
        let mut system = world
            .resource_mut::<Self>()
            .0
            .take()
            .ok_or("nested physics step")?;
        system.set_last_run(last_run);
        let put_back = |world: &mut World, system| world.resource_mut::<Self>().0 = Some(system);
        let result = holding(
            world,
            system,
            |world, system| system.run((), world),
            put_back,
        );
        Ok(result.map_err(|error| error.to_string())?)
    }
}

/// Applies the changes to multibody joint properties since the previous step. It uses its own
/// last-run tick, which checkpoints save.
pub(super) fn apply_multibody_changes(world: &mut World, ticks: SystemChangeTick) -> Result {
    MultibodyPropertySystem::run(world, ticks.last_run())
}

/// Finds the entities whose Rapier object must be removed: those that have lost the handle `H`, and
/// those that still have it and match `Orphan`.
#[derive(SystemParam)]
struct RemovedHandles<'w, 's, H: Component, Orphan: QueryFilter + 'static> {
    removed: RemovedComponents<'w, 's, H>,
    owners: Query<'w, 's, (), (With<H>, Allow<Disabled>)>,
    orphans: Query<'w, 's, Entity, (With<H>, Orphan)>,
}

impl<H: Component, Orphan: QueryFilter> RemovedHandles<'_, '_, H, Orphan> {
    fn read(&mut self) -> Vec<Entity> {
        let removed = self.removed.read().filter(|id| !self.owners.contains(*id));
        removed.chain(&self.orphans).collect()
    }
}

/// Looks up `entities` in `handles`, and returns the handles that exist, sorted by `key`.
fn get_sorted_handles<H: Copy>(
    entities: &[Entity],
    handles: &HashMap<Entity, H>,
    key: fn(H) -> (u32, u32),
) -> Vec<H> {
    let mut handles = Vec::from_iter(entities.iter().filter_map(|id| handles.get(id).copied()));
    handles.sort_unstable_by_key(|handle| key(*handle));
    handles
}

/// Removes bodies, colliders and impulse joints in handle order, because the order of removal
/// determines which handles are allocated next. `sync_removals` then only updates its entity maps.
fn remove_in_handle_order(
    mut bodies: RemovedHandles<
        RapierRigidBodyHandle,
        (Without<RigidBody>, Without<SoftBodyCluster>),
    >,
    mut colliders: RemovedHandles<RapierColliderHandle, Without<Collider>>,
    mut joints: RemovedHandles<RapierImpulseJointHandle, Without<ImpulseJoint>>,
    mut contexts: Query<Context>,
    mut suspended: ResMut<SuspendedContacts>,
) {
    let (body_ids, collider_ids, joint_ids) = (bodies.read(), colliders.read(), joints.read());
    for context in &mut contexts {
        let simulation = context.simulation.into_inner();
        let (islands, narrow_phase) = (&mut simulation.islands, &simulation.narrow_phase);
        let (bodies, joints) = (context.bodies.into_inner(), context.joints.into_inner());
        let colliders = context.colliders.into_inner();
        let body_handles =
            get_sorted_handles(&body_ids, bodies.entity2body(), |id| id.into_raw_parts());
        let collider_handles =
            get_sorted_handles(&collider_ids, colliders.entity2collider(), |id| {
                id.into_raw_parts()
            });
        let joint_handles = get_sorted_handles(&joint_ids, joints.entity2impulse_joint(), |id| {
            id.0.into_raw_parts()
        });
        let (soft_bodies, colliders) = (&mut bodies.soft_bodies, &mut colliders.colliders);
        // Rapier reports the end of these contacts from a private list that checkpoints cannot save.
        for &handle in &collider_handles {
            let contacts = narrow_phase.contact_pairs_with(handle);
            let intersections = narrow_phase.intersection_pairs_with(handle);
            for contact in find_reported_contacts(colliders, contacts, intersections) {
                suspended.suspend(contact);
            }
        }
        for handle in body_handles {
            bodies.bodies.remove(
                handle,
                islands,
                colliders,
                &mut joints.impulse_joints,
                &mut joints.multibody_joints,
                soft_bodies,
                false,
            );
        }
        for handle in collider_handles {
            colliders.remove(handle, islands, &mut bodies.bodies, soft_bodies, true);
        }
        for handle in joint_handles {
            joints.impulse_joints.remove(handle, true);
        }
    }
}

/// Drops the `MassModifiedMessage`s of bodies that no longer exist. Rapier's writeback would panic
/// on them.
pub(super) fn drop_stale_mass_messages(
    mut messages: ResMut<Messages<MassModifiedMessage>>,
    mut cursor: Local<MessageCursor<MassModifiedMessage>>,
    bodies: Query<(), With<RapierContextEntityLink>>,
) {
    let mut modified = Vec::from_iter(cursor.read(&messages).map(|message| **message));
    let message_count = modified.len();
    modified.retain(|body| bodies.contains(*body));
    if modified.len() < message_count {
        messages.clear();
        messages.extend(modified.into_iter().map(Into::into));
        cursor.clear(&messages);
    }
}
