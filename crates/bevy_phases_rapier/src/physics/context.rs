//! Mutable access to the components of a Rapier context.

use bevy_ecs::query::QueryData;

use super::bevy_rapier::prelude::*;

/// The components of one Rapier context, which is an independent physics world.
#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Context {
    pub(super) simulation: &'static mut RapierContextSimulation,
    pub(super) bodies: &'static mut RapierRigidBodySet,
    pub(super) colliders: &'static mut RapierContextColliders,
    pub(super) joints: &'static mut RapierContextJoints,
}
