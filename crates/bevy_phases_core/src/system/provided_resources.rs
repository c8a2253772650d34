//! The resources declared with `provides`, which systems wait for instead of failing.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{ComponentIdSet, FilteredAccessSet};

use crate::bevy_internals::iter_resource_params;

/// The ids of the resources declared with `provides`.
#[derive(Resource, Default)]
pub(crate) struct ProvidedResources(ComponentIdSet);

impl ProvidedResources {
    /// Makes systems wait for `R` while it is missing.
    pub(crate) fn declare<R: Resource>(world: &mut World) {
        let id = world.register_component::<R>();
        world.resource_mut::<Self>().0.insert(id);
    }

    /// Returns the resources in `access` that are missing from `world`, and whether any of them is
    /// declared. Bevy does not report which parameter failed validation, so the insertion of any
    /// of these resources ends the wait.
    pub(crate) fn find_missing(
        world: &World,
        access: &FilteredAccessSet,
    ) -> (Vec<ComponentId>, bool) {
        let mut missing = Vec::from_iter(iter_resource_params(access));
        missing.retain(|id| !world.contains_resource_by_id(*id));
        let declared = &world.resource::<Self>().0;
        let is_declared = missing.iter().any(|id| declared.contains(*id));
        (missing, is_declared)
    }
}
