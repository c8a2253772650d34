//! Entity lifetimes on the fixed clock.

use core::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_phases_core::PhaseAppExt;
use bevy_reflect::prelude::*;
use bevy_time::Time;

use crate::checkpoint::{Retire, SimulateAppExt};
use crate::registry::{Cloned, Simulated};
use crate::schedule::{PhaseSystems, disable_until_added};
use crate::state::Paused;

/// Time to live: counts down by the timestep in each step, and at zero despawns its entity with
/// [`Retire`], so that a restore can undo the despawn.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// # use std::time::Duration;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// let spark = app.world_mut().spawn(Ttl::new(Duration::from_millis(50))).id();
/// app.run_frame(Duration::from_millis(100));
/// assert!(app.world().get_entity(spark).is_err());
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(Component)]
#[require(Simulated)]
#[doc(alias("lifetime", "TimeToLive", "DespawnAfter"))]
pub struct Ttl {
    total: Duration,
    remaining: Duration,
}

impl Ttl {
    /// Creates a lifetime of `duration`, counted from the next run of [`PhaseSystems::Ttl`].
    pub const fn new(duration: Duration) -> Self {
        Self {
            total: duration,
            remaining: duration,
        }
    }

    /// Returns the time until the entity is despawned.
    pub fn remaining(&self) -> Duration {
        self.remaining
    }

    /// Returns the elapsed fraction of the lifetime, from 0 to 1. It is 1 for a lifetime of zero.
    pub fn fraction_elapsed(&self) -> f32 {
        if self.total.is_zero() {
            return 1.0;
        }
        1.0 - self.remaining.div_duration_f32(self.total)
    }
}

/// Registers [`Ttl`] for rollback and adds its system, which is idle until an entity has a `Ttl`.
pub(crate) fn add_ttl(app: &mut App) {
    app.register_type::<Ttl>()
        .register_type::<Paused>()
        .simulate_with::<Cloned<Ttl>>()
        .add_engine_systems(PhaseSystems::Ttl, count_down_ttl);
    disable_until_added::<Ttl, _>(app, count_down_ttl);
}

/// Subtracts the timestep from each [`Ttl`], and retires the entities whose lifetime has expired.
fn count_down_ttl(
    mut lifetimes: Query<(Entity, &mut Ttl), Without<Paused>>,
    time: Res<Time>,
    mut commands: Commands,
) {
    for (entity, mut ttl) in &mut lifetimes {
        ttl.remaining = ttl.remaining.saturating_sub(time.delta());
        if ttl.remaining.is_zero() {
            commands.entity(entity).retire();
        }
    }
}
