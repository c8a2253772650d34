//! The integration with `bevy_rapier3d`.

#[path = "physics/mod.rs"]
mod physics;

use bevy_phases::{Cloned, SimulateAppExt};
use bevy_rapier3d as bevy_rapier;
pub use physics::plugin::PhasesRapierPlugin;

/// Expands to the parameter builders of Rapier's `init_rigid_bodies`: `$bodies` for the query of
/// new bodies, and `$other` for every other parameter.
macro_rules! body_parameters {
    ($other:expr, $bodies:expr) => {
        ($other, $other, $other, $bodies, $other)
    };
}
use body_parameters;

/// Registers the components that exist only in 3D for rollback.
fn register_dimension_types(app: &mut bevy_app::App) {
    app.simulate_with::<Cloned<bevy_rapier::dynamics::GyroscopicForces>>()
        .simulate_with::<Cloned<bevy_rapier::control::RayCastVehicleController>>();
}
