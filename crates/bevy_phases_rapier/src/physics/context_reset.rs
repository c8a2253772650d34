//! Resets a context when it is empty, and every context when a replay starts. Rapier's free lists,
//! trees and caches depend on the whole history of a context, and affect its results.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_phases::{FreshStart, Simulated};

use super::bevy_rapier::prelude::*;
use super::bevy_rapier::rapier::dynamics::{self, RigidBodyVelocity};
use super::bevy_rapier::rapier::geometry::{DefaultBroadPhase, NarrowPhase};
use super::collisions::{SuspendedContacts, find_reported_contacts};
use super::context::{Context, ContextItem};
use super::insertion_order::InsertionIndex;

/// The state of a reset of non-empty contexts.
#[derive(Resource, Clone, Default)]
#[require(Simulated)]
pub(super) struct ContextReset {
    /// Whether the next step resets every context.
    is_requested: bool,
    /// The motion of each body that has not yet been reinserted into its context.
    pending: EntityHashMap<Motion>,
}

/// The state of a body that may exist only inside Rapier.
#[derive(Clone)]
struct Motion {
    velocity: RigidBodyVelocity<f32>,
    /// The joint coordinates and the generalized velocities, if the body is a multibody link.
    link: Option<(dynamics::MultibodyJoint, Vec<f32>)>,
}

/// The broad and narrow phase of a context before its first step. They contain settings, so a reset
/// cannot use their defaults.
#[derive(Component, Clone)]
pub(super) struct InitialPhases(DefaultBroadPhase, NarrowPhase);

/// Requests a reset of every context when a recording or a playback starts.
pub(super) fn request_context_reset(_: On<FreshStart>, mut reset: ResMut<ContextReset>) {
    reset.is_requested = true;
}

/// Resets the empty contexts, and the others too if a reset is requested. Their entities lose their
/// handles, so Rapier reinserts them later in the same sync.
pub(super) fn reset_contexts(
    mut contexts: Query<(Entity, Context, Option<&InitialPhases>)>,
    indices: Query<&InsertionIndex, Allow<Disabled>>,
    mut reset: ResMut<ContextReset>,
    mut suspended: ResMut<SuspendedContacts>,
    mut commands: Commands,
) {
    let is_requested = core::mem::take(&mut reset.is_requested);
    for (entity, mut context, initial) in &mut contexts {
        let (bodies, colliders) = (&*context.bodies, &*context.colliders);
        let narrow_phase = &context.simulation.narrow_phase;
        if bodies.bodies.is_empty() && colliders.colliders.is_empty() {
            suspended.discard_orphans(|collider| indices.contains(collider));
            if let Some(initial) = initial {
                clear_context(&mut context, initial);
            } else {
                let broad_phase = context.simulation.broad_phase.clone();
                let initial = InitialPhases(broad_phase, narrow_phase.clone());
                commands.entity(entity).insert(initial);
            }
        } else if is_requested
            && let Some(initial) = initial
            // Objects without an entity, such as soft body particles, could not be reinserted.
            && bodies.soft_bodies.is_empty()
            && bodies.bodies.len() == bodies.entity2body().len()
            && colliders.colliders.len() == colliders.entity2collider().len()
        {
            let get_index = |entity| indices.get(entity).ok();
            let mut contacts = find_reported_contacts(
                &colliders.colliders,
                narrow_phase.contact_pairs(),
                narrow_phase.intersection_pairs(),
            );
            contacts.sort_unstable_by_key(|(a, b, _)| [get_index(*a), get_index(*b)]);
            for contact in contacts {
                suspended.suspend(contact);
            }

            reset.pending.extend(capture_motions(&context));
            let mut owners = Vec::from_iter(bodies.entity2body().keys());
            owners.extend(colliders.entity2collider().keys());
            owners.extend(context.joints.entity2impulse_joint().keys());
            owners.sort_unstable_by_key(|owner| get_index(**owner));
            for owner in owners {
                commands.entity(*owner).try_remove::<(
                    RapierRigidBodyHandle,
                    RapierColliderHandle,
                    RapierImpulseJointHandle,
                    RapierMultibodyJointHandle,
                )>();
            }
            clear_context(&mut context, initial);
        }
    }
}

/// Returns `context` to its state before the first step, and keeps its settings.
fn clear_context(context: &mut ContextItem, initial: &InitialPhases) {
    let simulation = &mut *context.simulation;
    InitialPhases(simulation.broad_phase, simulation.narrow_phase) = initial.clone();
    (simulation.islands, simulation.ccd_solver) = Default::default();
    (simulation.pipeline, simulation.collision_pipeline) = Default::default();
    (*context.bodies, *context.colliders, *context.joints) = Default::default();
}

/// Returns the [`Motion`] of each body in `context`.
fn capture_motions<'a>(context: &'a ContextItem) -> impl Iterator<Item = (Entity, Motion)> + 'a {
    context.bodies.entity2body().iter().map(|(entity, handle)| {
        let joints = &context.joints.multibody_joints;
        let link = joints.rigid_body_link(*handle).and_then(|id| {
            let multibody = joints.get_multibody(id.multibody)?;
            let link = multibody.link(id.id)?;
            let velocities = multibody.joint_velocity(link).iter().copied().collect();
            Some((link.joint, velocities))
        });
        let velocity = *context.bodies.bodies[*handle].vels();
        (*entity, Motion { velocity, link })
    })
}

/// Applies the captured [`Motion`] of each reinserted body. A `Velocity` component takes precedence
/// over the captured velocity, because a user system may have written it.
pub(super) fn restore_motions(
    bodies: Query<(&RapierRigidBodyHandle, &RapierContextEntityLink)>,
    with_velocity: Query<(), With<Velocity>>,
    all_bodies: Query<(), (With<RigidBody>, Allow<Disabled>)>,
    mut contexts: Query<Context>,
    mut reset: ResMut<ContextReset>,
) {
    reset.pending.retain(|entity, motion| {
        let Ok((handle, link)) = bodies.get(*entity) else {
            return all_bodies.contains(*entity);
        };
        let Ok(mut context) = contexts.get_mut(link.0) else {
            return false;
        };
        if let Some(body) = context.bodies.bodies.get_mut(handle.0)
            && !with_velocity.contains(*entity)
        {
            body.set_vels(motion.velocity, false);
        }
        let joints = &mut context.joints.multibody_joints;
        if let Some((joint, velocities)) = &motion.link
            && let Some(&id) = joints.rigid_body_link(handle.0)
            && let Some(multibody) = joints.get_multibody_mut(id.multibody)
            && let Some(link) = multibody.link_mut(id.id)
            && link.joint.ndofs() == velocities.len()
        {
            link.joint = *joint;
            let first_row = link.assembly_id();
            multibody
                .generalized_velocity_mut()
                .rows_mut(first_row, velocities.len())
                .copy_from_slice(velocities);
        }
        false
    });
}
