//! Finds the types that steps change but that are neither registered nor excluded.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_phases_core::{StepFootprint, StepMemory};

use super::error::{ForgottenType, HistoryError};
use super::insertions::UnsavedInsertions;
use crate::bevy_internals::{WrapperType, is_ignored_engine_type, parse_wrapper_type};
use crate::registry::SimulationRegistry;
use crate::state::{StateIndex, refresh_state_index};

/// The [`StepFootprint`] revision and the number of [`UnsavedInsertions`] at the last passed check.
#[derive(Resource, Default, PartialEq)]
pub(super) struct LastTypeCheck(u64, usize);

/// Fails with every unregistered type. The search is repeated only if its inputs have changed.
pub(super) fn check_unregistered_types(world: &mut World) -> Result<(), HistoryError> {
    let revision = world.resource::<StepFootprint>().revision();
    let check = LastTypeCheck(revision, world.resource::<UnsavedInsertions>().0.len());
    if *world.resource::<LastTypeCheck>() != check {
        refresh_state_index(world);
        let types = find_unregistered_types(world);
        if !types.is_empty() {
            return Err(HistoryError::Forgotten(types));
        }
        *world.resource_mut() = check;
    }
    Ok(())
}

fn find_unregistered_types(world: &World) -> Vec<ForgottenType> {
    let saved_types = &world.resource::<SimulationRegistry>().saved_types;
    let mut found = Vec::<ForgottenType>::new();
    let mut check = |id, cause, system: &str| {
        if !saved_types.contains(id)
            && let Some((name, remedy)) = classify_type(world, id)
            && found.iter().all(|known| known.name != name)
        {
            found.push(ForgottenType {
                name,
                system: system.into(),
                cause,
                remedy,
            });
        }
    };
    let systems = world.resource::<StepFootprint>().systems();
    for system in systems.filter(|system| !system.is_engine_work()) {
        let ids = system.written_types().iter();
        ids.for_each(|id| check(id, "written by", system.name()));
    }
    for (id, system) in &world.resource::<UnsavedInsertions>().0 {
        check(*id, "inserted or removed by", system);
    }
    let states = world.resource::<StateIndex>().types.iter();
    let derived = states.filter(|state| state.sources.iter().any(|id| saved_types.contains(*id)));
    for id in derived.flat_map(|state| &state.values) {
        check(*id, "derived from a simulated state in", "StateTransition");
    }
    found
}

/// Returns the name of the unsaved type `id` and the method that registers it, or `None` if the
/// type needs no registration.
fn classify_type(world: &World, id: ComponentId) -> Option<(String, &'static str)> {
    let info = world.components().get_info(id)?;
    if let Some(RelationshipAccessor::RelationshipTarget { .. }) = info.relationship_accessor() {
        return None;
    }
    let registry = world.resource::<SimulationRegistry>();
    // Without the `debug` feature, a name is a placeholder with no path.
    let is_user_type = |path: &str| path.contains("::") && !is_ignored_engine_type(path);
    let type_path = info.name().to_string();
    let (name, remedy) = match parse_wrapper_type(&type_path) {
        Some(WrapperType::State(name)) => (name, "simulate_state` or `simulate_computed_state"),
        Some(WrapperType::Messages(name)) => {
            // A message that only frame systems read cannot affect the simulation.
            let mut readers = world.resource::<StepFootprint>().readers(id);
            let is_read = readers.any(|system| !system.writes(id));
            (is_read && !StepMemory::keeps(world, id)).then_some((name, "simulate_message"))?
        }
        // A clock with a user-defined context is user state, although `Time` is Bevy's type.
        Some(WrapperType::Clock(context)) if is_user_type(context) => {
            let is_excluded = registry.is_excluded(&type_path) || registry.is_excluded(context);
            return (!is_excluded).then_some((type_path, "simulate"));
        }
        _ => (&*type_path, "simulate"),
    };
    (is_user_type(name) && !registry.is_excluded(name)).then(|| (name.into(), remedy))
}
