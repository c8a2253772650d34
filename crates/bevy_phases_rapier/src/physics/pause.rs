//! Excludes entities with `Paused` or `Disabled` from the simulation. Both count as paused here. A
//! paused body keeps its transform and its velocity.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Allow, QueryFilter};
use bevy_ecs::system::SystemChangeTick;
use bevy_ecs::system::lifetimeless::Read;
use bevy_phases::{Paused, Simulated};

use super::bevy_rapier::prelude::*;
use super::bevy_rapier::rapier::dynamics::{self, JointEnabled};
use super::context::Context;
use super::insertion_order::InsertionIndex;

/// The objects that this module has disabled in Rapier.
#[derive(Resource, Clone, Default)]
#[require(Simulated)]
pub(super) struct PausedSet {
    /// A copy of each paused body. Rapier clears the mass of a disabled body, so the copy, which
    /// keeps the mass, accumulates impulses as velocity.
    bodies: EntityHashMap<Box<dynamics::RigidBody>>,
    colliders: EntityHashSet,
    soft_bodies: EntityHashSet,
    joints: EntityHashSet,
    /// Each `Disabled` entity, with the tick of the last sync in which Rapier's queries matched it.
    disabled_since: EntityHashMap<Tick>,
    /// The tick at the end of Rapier's last sync.
    last_sync: Tick,
}

impl PausedSet {
    /// Whether `collider` or its parent `body` is paused.
    pub(super) fn contains(&self, collider: Entity, body: Option<Entity>) -> bool {
        let is_body_paused = |body| self.bodies.contains_key(&body);
        self.colliders.contains(&collider) || body.is_some_and(is_body_paused)
    }
}

/// Marks the components that were written while their entity was `Disabled` as changed once it is
/// enabled, because Rapier's queries missed those writes.
pub(super) fn mark_changed_after_enable(
    world: &mut World,
    disabled: &mut QueryState<Entity, (With<Disabled>, With<InsertionIndex>)>,
) {
    let mut paused = world.resource_mut::<PausedSet>();
    let mut disabled_since = core::mem::take(&mut paused.disabled_since);
    let (last_sync, now) = (paused.last_sync, world.change_tick());
    disabled_since.retain(|&entity, &mut since| match world.get_entity_mut(entity) {
        Ok(entity) if entity.contains::<Disabled>() => true,
        Ok(mut entity) => {
            for id in entity.archetype().components().to_vec() {
                if let Ok(mut value) = entity.get_mut_by_id(id)
                    && value.last_changed().is_newer_than(since, now)
                {
                    value.set_changed();
                }
            }
            false
        }
        Err(_) => false,
    });
    for entity in disabled.iter(world) {
        disabled_since.entry(entity).or_insert(last_sync);
    }
    world.resource_mut::<PausedSet>().disabled_since = disabled_since;
}

/// Moves the `ExternalImpulse` of each paused body into its copy, to be applied when it resumes.
pub(super) fn accumulate_impulses(
    mut paused: ResMut<PausedSet>,
    mut impulses: Query<&mut ExternalImpulse>,
) {
    for (entity, copy) in &mut paused.bodies {
        if let Ok(mut impulse) = impulses.get_mut(*entity)
            && *impulse != ExternalImpulse::default()
        {
            copy.apply_impulse(impulse.impulse, false);
            copy.apply_torque_impulse(impulse.torque_impulse, false);
            impulse.reset();
        }
    }
}

type Link = Read<RapierContextEntityLink>;

/// The entities with the Rapier handle `H` that match `F`, including `Disabled` ones. `D` is
/// Rapier's marker for disabling the object, which then stays disabled when it resumes.
type Objects<'w, 's, H, D, F = ()> =
    Query<'w, 's, (Entity, Read<H>, Link, Has<D>), (F, Allow<Disabled>)>;

type IsPaused = Or<(With<Paused>, With<Disabled>)>;
type PausedBodies<'w, 's> = Objects<'w, 's, RapierRigidBodyHandle, RigidBodyDisabled, IsPaused>;
type PausedColliders<'w, 's> =
    Objects<'w, 's, RapierColliderHandle, ColliderDisabled, (IsPaused, Without<RigidBody>)>;

/// Returns the `paused` bodies and all non-fixed links of their multibodies. Rapier solves a
/// multibody as a unit, and panics if only some of its links are enabled.
fn expand_to_multibodies(paused: &PausedBodies, contexts: &Query<Context>) -> EntityHashSet {
    let mut expanded = EntityHashSet::new();
    for (entity, handle, link, _) in paused {
        if expanded.insert(entity)
            && let Ok(context) = contexts.get(link.0)
            && let joints = &context.joints.multibody_joints
            && let Some(link_id) = joints.rigid_body_link(handle.0)
            && let Some(multibody) = joints.get_multibody(link_id.multibody)
        {
            let bodies = context.bodies;
            for handle in multibody.links().map(|link| link.rigid_body_handle()) {
                if bodies
                    .bodies
                    .get(handle)
                    .is_some_and(|body| !body.is_fixed())
                {
                    expanded.extend(bodies.rigid_body_entity(handle));
                }
            }
        }
    }
    expanded
}

/// Disables paused bodies in Rapier. Enables resumed ones, and applies their accumulated impulses.
pub(super) fn sync_paused_bodies(
    paused_bodies: PausedBodies,
    bodies: Objects<RapierRigidBodyHandle, RigidBodyDisabled>,
    mut contexts: Query<Context>,
    mut paused: ResMut<PausedSet>,
    ticks: SystemChangeTick,
) {
    paused.last_sync = ticks.this_run();
    let current = expand_to_multibodies(&paused_bodies, &contexts);
    for (entity, copy) in paused.bodies.extract_if(|id, _| !current.contains(id)) {
        if let Ok((_, handle, link, is_disabled)) = bodies.get(entity)
            && let Ok(mut context) = contexts.get_mut(link.0)
            && let Some(body) = context.bodies.bodies.get_mut(handle.0)
        {
            body.set_enabled(!is_disabled);
            body.set_vels(*body.vels() + *copy.vels(), true);
        }
    }
    for entity in current {
        if let Ok((_, handle, link, _)) = bodies.get(entity)
            && let Ok(mut context) = contexts.get_mut(link.0)
            && let Some(body) = context.bodies.bodies.get_mut(handle.0)
        {
            paused.bodies.entry(entity).or_insert_with(|| {
                let mut copy = Box::new(body.clone());
                copy.set_vels(Default::default(), false);
                copy
            });
            body.set_enabled(false);
            // Rapier's step does not move a disabled kinematic body to its target.
            let target = *body.next_position();
            if body.is_kinematic() && *body.position() != target {
                body.set_position(target, false);
            }
        }
    }
}

/// Disables each impulse joint while one of its bodies is paused. Otherwise Rapier would solve a
/// joint that is created or changed during the pause, or whose other body resumes, and panic on the
/// disabled body.
pub(super) fn sync_paused_joints(
    all_joints: Objects<RapierImpulseJointHandle, ImpulseJointDisabled>,
    mut contexts: Query<Context>,
    paused: ResMut<PausedSet>,
) {
    let PausedSet { bodies, joints, .. } = paused.into_inner();
    if bodies.is_empty() && joints.is_empty() {
        return;
    }
    joints.retain(|joint| all_joints.contains(*joint));
    let mut sorted = Vec::from_iter(&all_joints);
    sorted.sort_unstable_by_key(|(_, handle, ..)| handle.0.0.into_raw_parts());
    for (entity, handle, link, is_disabled) in sorted {
        if let Ok(mut context) = contexts.get_mut(link.0)
            && let Some(joint) = context.joints.impulse_joints.get(handle.0)
        {
            let handles = [joint.body1(), joint.body2()];
            let ends = handles.map(|body| context.bodies.rigid_body_entity(body));
            let state = match ends.iter().flatten().any(|end| bodies.contains_key(end)) {
                true if joint.data.enabled == JointEnabled::Disabled => continue,
                true => {
                    joints.insert(entity);
                    JointEnabled::Disabled
                }
                false if joints.remove(&entity) && !is_disabled => JointEnabled::Enabled,
                false => continue,
            };
            if let Some(joint) = context.joints.impulse_joints.get_mut(handle.0, true) {
                joint.data.enabled = state;
            }
        }
    }
}

/// Disables paused colliders that are not rigid bodies, and enables resumed ones.
pub(super) fn sync_paused_colliders(
    current: PausedColliders,
    colliders: Objects<RapierColliderHandle, ColliderDisabled>,
    mut contexts: Query<Context>,
    mut paused: ResMut<PausedSet>,
) {
    update_paused(&mut paused.colliders, &current, |entity, is_resumed| {
        if let Ok((_, handle, link, is_disabled)) = colliders.get(entity)
            && let Ok(mut context) = contexts.get_mut(link.0)
            && let Some(collider) = context.colliders.colliders.get_mut(handle.0)
        {
            collider.set_enabled(is_resumed && !is_disabled);
        }
    });
}

/// Disables paused soft bodies, and enables resumed ones.
pub(super) fn sync_paused_soft_bodies(
    current: Objects<RapierSoftBodyHandle, SoftBodyDisabled, IsPaused>,
    soft_bodies: Objects<RapierSoftBodyHandle, SoftBodyDisabled>,
    mut contexts: Query<Context>,
    mut paused: ResMut<PausedSet>,
) {
    update_paused(&mut paused.soft_bodies, &current, |entity, is_resumed| {
        if let Ok((_, handle, link, is_disabled)) = soft_bodies.get(entity)
            && let Ok(mut context) = contexts.get_mut(link.0)
            && let Some(body) = context.bodies.soft_bodies.get_mut(handle.0)
        {
            body.set_enabled(is_resumed && !is_disabled);
        }
    });
}

/// Makes `recorded` equal to the entities of `current`. Calls `set_enabled` with `true` for each
/// entity that leaves the set, and with `false` for each that enters it.
fn update_paused<H: Component, D: Component, F: QueryFilter>(
    recorded: &mut EntityHashSet,
    current: &Objects<H, D, F>,
    mut set_enabled: impl FnMut(Entity, bool),
) {
    for entity in recorded.extract_if(|entity| !current.contains(*entity)) {
        set_enabled(entity, true);
    }
    for (entity, ..) in current {
        if recorded.insert(entity) {
            set_enabled(entity, false);
        }
    }
}

/// Discards the requested translation of each paused character controller.
pub(super) fn discard_paused_translations(
    mut controllers: Query<&mut KinematicCharacterController, With<Paused>>,
) {
    for mut controller in &mut controllers {
        if controller.translation.is_some() {
            controller.translation = None;
        }
    }
}

/// Inserts the colliders of resumed entities into the broad phase. Otherwise ray casts and character
/// controllers would miss them until Rapier's next step.
pub(super) fn reinsert_resumed_colliders(
    (paused_bodies, paused_colliders): (PausedBodies, PausedColliders),
    bodies: Query<(&RapierRigidBodyHandle, Link), Without<RigidBodyDisabled>>,
    colliders: Query<(&RapierColliderHandle, Link), Without<ColliderDisabled>>,
    mut contexts: Query<Context>,
    paused: Res<PausedSet>,
) {
    if paused.bodies.is_empty() && paused.colliders.is_empty() {
        return;
    }
    let still_paused = expand_to_multibodies(&paused_bodies, &contexts);
    let mut resumed = Vec::from_iter(paused.colliders.iter().copied());
    for entity in paused.bodies.keys() {
        if !still_paused.contains(entity)
            && let Ok((handle, link)) = bodies.get(*entity)
            && let Ok(context) = contexts.get(link.0)
            && let Some(body) = context.bodies.bodies.get(handle.0)
        {
            let handles = body.colliders().iter();
            resumed.extend(handles.filter_map(|handle| context.colliders.collider_entity(*handle)));
        }
    }
    resumed.retain(|entity| !paused_colliders.contains(*entity));
    let mut resumed = Vec::from_iter(resumed.iter().filter_map(|id| colliders.get(*id).ok()));
    resumed.sort_unstable_by_key(|(handle, _)| handle.0.into_raw_parts());
    for (handle, link) in resumed {
        if let Ok(context) = contexts.get_mut(link.0)
            && let Some(collider) = context.colliders.colliders.get(handle.0)
        {
            let simulation = context.simulation.into_inner();
            let parameters = &simulation.integration_parameters;
            let aabb = collider.compute_broad_phase_aabb(parameters, &context.bodies.bodies);
            simulation.broad_phase.set_aabb(parameters, handle.0, aabb);
        }
    }
}
