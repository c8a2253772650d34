//! The marker component that pauses an entity.

use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;

/// Pauses an entity: TTL, physics, sprite animation and sequences skip it.
///
/// The entity is not disabled, so it is still rendered and still matches queries. User systems can
/// skip it with `Without<Paused>`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// # use std::time::Duration;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// let spark = app.world_mut().spawn((Ttl::new(Duration::ZERO), Paused)).id();
/// app.step_fixed(10)?;
/// assert!(app.world().get_entity(spark).is_ok());
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Component, Default)]
// Bevy scenes store this path, so it does not follow the module.
#[type_path = "bevy_phases::simulation::paused"]
pub struct Paused;
