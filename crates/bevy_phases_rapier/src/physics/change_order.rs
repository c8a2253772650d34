//! Makes Rapier process changes in handle order. By default it processes them in the order of
//! modification, which is query order and therefore depends on archetypes.

use bevy_ecs::prelude::*;

use super::bevy_rapier::prelude::*;
use super::context::Context;

/// The data `D` and the context link of each entity whose component `C` has changed.
type ChangedQuery<'w, 's, D, C> = Query<'w, 's, (D, &'static RapierContextEntityLink), Changed<C>>;

/// Wakes bodies whose `Sleeping` or `ImpulseJoint` has changed, in handle order. Waking takes effect
/// immediately, so this must run before Rapier's systems apply the same changes.
pub(super) fn wake_in_handle_order(
    bodies: ChangedQuery<(&RapierRigidBodyHandle, &Sleeping), Sleeping>,
    joints: ChangedQuery<&RapierImpulseJointHandle, ImpulseJoint>,
    mut contexts: Query<Context>,
) {
    let mut woken = Vec::from_iter(bodies.iter().filter(|((_, state), _)| !state.sleeping));
    woken.sort_unstable_by_key(|((handle, _), _)| handle.0.into_raw_parts());
    for ((&RapierRigidBodyHandle(handle), _), link) in woken {
        if let Ok(mut context) = contexts.get_mut(link.0)
            && let bodies = &mut context.bodies.bodies
            && bodies.get(handle).is_some_and(|body| body.is_sleeping())
        {
            bodies[handle].wake_up(true);
            context.simulation.islands.wake_up(bodies, handle, true);
        }
    }
    let mut changed = Vec::from_iter(&joints);
    changed.sort_unstable_by_key(|(handle, _)| handle.0.0.into_raw_parts());
    for (handle, link) in changed {
        if let Ok(mut context) = contexts.get_mut(link.0) {
            context.joints.impulse_joints.get_mut(handle.0, true);
        }
    }
}

/// Puts Rapier's lists of modified bodies and colliders in handle order. The lists cannot be sorted
/// directly, but mutable iteration over a set rebuilds its list.
pub(super) fn sort_modified_lists(mut contexts: Query<Context>) {
    for mut context in &mut contexts {
        context.bodies.bodies.iter_mut().for_each(drop);
        let colliders = &mut context.colliders.colliders;
        if !colliders.take_modified().is_empty() {
            colliders.iter_mut().for_each(drop);
        }
    }
}
