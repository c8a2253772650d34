//! A copy of the simulated state, which two apps can compare even if their entity ids differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use bevy_reflect::PartialReflect;

use crate::checksum::{HashedValue, hash_entities, hash_unordered, hash_values, sort_hashed_types};
use crate::registry::{SimulatedType, SimulationRegistry};

/// The type name of the custom checksum, which is compared as a value on a placeholder entity.
const CUSTOM_CHECKSUM_NAME: &str = "add_checksum";

/// A copy of all hashed values.
#[derive(Default)]
pub(super) struct StateCopy {
    /// The hash of all entities' digests.
    pub(super) digest: u64,
    pub(super) entities: BTreeMap<Entity, EntityState>,
}

/// The hashed values of one entity or resource.
pub(super) struct EntityState {
    /// The hash of `values`.
    pub(super) digest: u64,
    /// The entity's id and `Name`, for the report. `None` for a resource or the custom checksum.
    pub(super) label: Option<String>,
    /// The values by [`HashedValue::type_index`].
    pub(super) values: BTreeMap<usize, Arc<ValueCopy>>,
}

/// A copy of one component or resource, with the change tick and the hashes of its [`HashedValue`].
pub(super) struct ValueCopy {
    pub(super) type_name: String,
    /// `None` for the custom checksum.
    pub(super) id: Option<ComponentId>,
    pub(super) tick: Tick,
    pub(super) shallow_hash: u64,
    pub(super) deep_hash: u64,
    /// A clone of the value, or `deep_hash` if there is no value to clone.
    pub(super) reflected: Box<dyn PartialReflect>,
}

impl StateCopy {
    /// Copies the state of `world`, and shares the values that are unchanged since `previous`.
    /// Returns `previous` itself if nothing has changed.
    pub(super) fn capture(world: &mut World, previous: &Arc<Self>) -> Arc<Self> {
        SimulationRegistry::scope(world, |world, entries| {
            let types = &mut sort_hashed_types(entries);
            let hashed_values = hash_values(world, types);
            let digests = hash_entities(&hashed_values);
            let digest = hash_unordered(digests.values().copied());
            if digest == previous.digest {
                return previous.clone();
            }
            let mut entities = BTreeMap::new();
            for hashed in hashed_values {
                let (entity, type_index) = (hashed.entity, hashed.type_index);
                let value = match previous.get_value(entity, type_index) {
                    Some(value) if value.deep_hash == hashed.deep_hash => value.clone(),
                    _ => copy_value(world, types.get(type_index).map(|entry| &**entry), hashed),
                };
                let state = entities.entry(entity).or_insert_with(|| EntityState {
                    digest: digests[&entity],
                    label: format_label(world, entity),
                    values: BTreeMap::new(),
                });
                state.values.insert(type_index, value);
            }
            Arc::new(Self { digest, entities })
        })
    }

    pub(super) fn get_value(&self, entity: Entity, type_index: usize) -> Option<&Arc<ValueCopy>> {
        self.entities.get(&entity)?.values.get(&type_index)
    }
}

/// Clones the value that `hashed` describes. `entry` is its type, or `None` for the custom
/// checksum.
fn copy_value(world: &World, entry: Option<&SimulatedType>, hashed: HashedValue) -> Arc<ValueCopy> {
    let clone = entry.and_then(|entry| entry.hasher.as_ref()?.clone_value(world, hashed.entity));
    let type_name = entry.and_then(SimulatedType::short_name);
    Arc::new(ValueCopy {
        type_name: type_name.unwrap_or(CUSTOM_CHECKSUM_NAME).into(),
        id: entry.map(|entry| entry.id),
        tick: hashed.tick,
        shallow_hash: hashed.shallow_hash,
        deep_hash: hashed.deep_hash,
        reflected: clone.unwrap_or_else(|| Box::new(hashed.deep_hash)),
    })
}

/// Returns the [`EntityState::label`] of `entity`.
fn format_label(world: &World, entity: Entity) -> Option<String> {
    let entity_ref = world.get_entity(entity).ok()?;
    match entity_ref.get::<Name>() {
        _ if entity_ref.contains::<IsResource>() => None,
        Some(name) => Some(format!("{entity} \"{name}\"")),
        None => Some(entity.to_string()),
    }
}
