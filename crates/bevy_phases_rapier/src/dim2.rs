//! The integration with `bevy_rapier2d`.

#[path = "physics/mod.rs"]
mod physics;

use bevy_rapier2d as bevy_rapier;
pub use physics::plugin::PhasesRapierPlugin;

impl PhasesRapierPlugin {
    /// Creates the default plugin with `pixels_per_meter` as its
    /// [length unit](Self::with_length_unit).
    ///
    /// # Panics
    /// If `pixels_per_meter` is not positive and finite.
    #[track_caller]
    pub fn pixels_per_meter(pixels_per_meter: f32) -> Self {
        Self::default().with_length_unit(pixels_per_meter)
    }
}

/// Expands to the parameter builders of Rapier's `init_rigid_bodies`: `$bodies` for the query of
/// new bodies, and `$other` for every other parameter.
macro_rules! body_parameters {
    ($other:expr, $bodies:expr) => {
        ($other, $other, $other, $bodies)
    };
}
use body_parameters;

/// Registers the components that exist only in 2D for rollback. There are none.
fn register_dimension_types(_: &mut bevy_app::App) {}
