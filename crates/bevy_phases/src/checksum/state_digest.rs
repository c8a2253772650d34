//! A hash of the whole simulated state, in which each entity's values are hashed together.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;

use super::custom::CustomChecksums;
use super::reflect_hash::{hash_reflected, hash_unordered, mix_hash};
use super::type_checksum::sort_hashed_types;
use crate::registry::{SimulatedType, SimulationRegistry};

/// The hashes of one component on one entity.
#[derive(Clone, Copy)]
pub(crate) struct HashedValue {
    pub(crate) entity: Entity,
    /// The type's index in the result of [`sort_hashed_types`].
    pub(crate) type_index: usize,
    /// When the value last changed.
    pub(crate) tick: Tick,
    /// The hash with each `Entity` in the value replaced by 0.
    pub(crate) shallow_hash: u64,
    /// The hash with each `Entity` in the value replaced by the hash of that entity's values.
    pub(crate) deep_hash: u64,
}

/// Hashes every value of `types`. The custom checksum, if any, is appended as a value on
/// `Entity::PLACEHOLDER` with the type index `types.len()`.
pub(crate) fn hash_values(world: &mut World, types: &mut [&mut SimulatedType]) -> Vec<HashedValue> {
    let create_value = |entity, type_index, tick, hash| HashedValue {
        entity,
        type_index,
        tick,
        shallow_hash: hash,
        deep_hash: hash,
    };
    let (mut values, mut with_references) = (Vec::new(), Vec::new());
    let mut hashers = Vec::from_iter(types.iter_mut().flat_map(|entry| &mut entry.hasher));
    for (type_index, hasher) in hashers.iter_mut().enumerate() {
        hasher.visit_values(world, &mut |entity, value, tick| {
            let mut has_reference = false;
            let hash = hash_reflected(value, &mut |_| {
                has_reference = true;
                0
            });
            with_references.extend(has_reference.then_some(values.len()));
            values.push(create_value(entity, type_index, tick, hash));
        });
    }
    if !with_references.is_empty() {
        let entity_hashes = hash_entities(&values);
        let hash_entity = &mut |entity| *entity_hashes.get(&entity).unwrap_or(&0);
        for index in with_references {
            let hashed = &mut values[index];
            if let Some(value) = hashers[hashed.type_index].clone_value(world, hashed.entity) {
                hashed.deep_hash = hash_reflected(&*value, hash_entity);
            }
        }
    }
    if let Some(hash) = CustomChecksums::compute(world) {
        values.push(create_value(
            Entity::PLACEHOLDER,
            types.len(),
            Tick::new(0),
            hash,
        ));
    }
    values
}

/// Combines `values` into one hash per entity.
pub(crate) fn hash_entities(values: &[HashedValue]) -> EntityHashMap<u64> {
    let mut hashes = EntityHashMap::<u64>::new();
    for value in values {
        let hash = hashes.entry(value.entity).or_default();
        *hash = hash.wrapping_add(mix_hash(value.type_index as u64, value.deep_hash));
    }
    hashes
}

/// Hashes the simulated state. States that differ only in entity ids and order have equal digests.
pub(crate) fn compute_digest(world: &mut World) -> u64 {
    let values = SimulationRegistry::scope(world, |world, entries| {
        hash_values(world, &mut sort_hashed_types(entries))
    });
    hash_unordered(hash_entities(&values).values().copied())
}
