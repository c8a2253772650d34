//! The marker component of reversibly despawned entities.

use bevy_ecs::prelude::*;

/// Marks an entity that is despawned reversibly: it keeps its id because a checkpoint refers to it.
///
/// Queries skip the entity unless they mention this component, and [`Removed`](crate::Removed)
/// reports it as despawned.
#[doc(alias = "RollbackDespawned")]
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Retired;
