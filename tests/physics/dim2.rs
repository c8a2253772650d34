//! The physics tests in 2D, and the constructors that differ between the dimensions.

#[path = "basics.rs"]
mod basics;
#[path = "context_reset.rs"]
mod context_reset;
#[path = "determinism.rs"]
mod determinism;
#[path = "fixtures.rs"]
mod fixtures;
#[path = "pause.rs"]
mod pause;
// Without the `debug` feature, components have no names.
#[cfg(feature = "debug")]
#[path = "registration.rs"]
mod registration;
#[path = "removals.rs"]
mod removals;

use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;
use fixtures::*;

use crate::support::*;

fn create_vector(x: f32, y: f32) -> Vec2 {
    Vec2::new(x, y)
}

fn create_cuboid(half_width: f32, half_height: f32) -> Collider {
    Collider::cuboid(half_width, half_height)
}

fn create_hinge() -> RevoluteJointBuilder {
    RevoluteJointBuilder::new()
}
