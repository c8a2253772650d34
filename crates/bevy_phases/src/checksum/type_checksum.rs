//! The checksum of all values of one simulated type, as replay format 2 stores it.

use core::fmt::Debug;
use std::borrow::Cow;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_reflect::{PartialReflect, Reflect};
use bevy_utils::prelude::ShortName;

use super::reflect_hash::{hash_reflected, hash_unordered, mix_hash};
use crate::registry::chunk::{ReadQuery, read_chunks};
use crate::registry::{SimulatedType, SimulationRegistry, TypeHasher};

/// Registers `T` to be hashed by reflection. With `is_recorded`, recordings store its checksum.
pub(crate) fn register_hasher<T: Component + Clone + Reflect>(
    world: &mut World,
    is_recorded: bool,
) {
    register::<T, T>(world, |value| Cow::Borrowed(value), is_recorded);
}

/// [`register_hasher`] for a type without `Reflect`. It hashes the `Debug` output of the part of
/// each value that `select` returns.
pub(crate) fn register_debug_hasher<T: Component>(
    world: &mut World,
    select: fn(&T) -> &dyn Debug,
    is_recorded: bool,
) {
    register::<T, String>(
        world,
        move |value| Cow::Owned(format!("{:?}", select(value))),
        is_recorded,
    );
}

fn register<T: Component, V: Clone + Reflect>(
    world: &mut World,
    view: impl Fn(&T) -> Cow<V> + Send + Sync + 'static,
    is_recorded: bool,
) {
    let entry = SimulationRegistry::register::<T>(world);
    entry.is_recorded |= is_recorded;
    entry.hasher.get_or_insert(Box::new(ReflectHasher {
        short_name: ShortName::of::<T>().to_string(),
        view,
        query: None,
        chunk_cache: Vec::new(),
    }));
}

/// Returns the entries that have a hasher, ordered by short name.
pub(crate) fn sort_hashed_types(entries: &mut [SimulatedType]) -> Vec<&mut SimulatedType> {
    let mut types = Vec::from_iter(entries.iter_mut().filter(|entry| entry.hasher.is_some()));
    types.sort_by(|a, b| a.short_name().cmp(&b.short_name()));
    types
}

/// Calls `visit` with the short name and the checksum of each recorded type, in the order of the
/// names. Types with the same short name have one combined checksum.
pub(crate) fn for_each_type_checksum(world: &mut World, mut visit: impl FnMut(&str, u64)) {
    SimulationRegistry::scope(world, |world, entries| {
        let recorded = entries.iter_mut().filter(|entry| entry.is_recorded);
        let hashers = recorded.filter_map(|entry| entry.hasher.as_deref_mut());
        let mut checksums = Vec::from_iter(hashers.map(|hasher| {
            let checksum = hasher.compute_checksum(world);
            (hasher.short_name(), checksum)
        }));
        checksums.sort_unstable();
        for group in checksums.chunk_by(|a, b| a.0 == b.0) {
            let checksums = group.iter().map(|(_, checksum)| *checksum);
            visit(group[0].0, checksums.fold(0, u64::wrapping_add));
        }
    });
}

/// Hashes the reflected value that `view` returns for each `T`.
struct ReflectHasher<T: Component, F> {
    short_name: String,
    view: F,
    query: Option<ReadQuery<T>>,
    /// For each chunk, a hash of its entities and change ticks, and the checksum of its values at
    /// that time. An unchanged chunk is not hashed again.
    chunk_cache: Vec<(u64, u64)>,
}

impl<T: Component, V: Clone + Reflect, F> TypeHasher for ReflectHasher<T, F>
where
    F: Fn(&T) -> Cow<V> + Send + Sync,
{
    fn short_name(&self) -> &str {
        &self.short_name
    }

    fn compute_checksum(&mut self, world: &mut World) -> u64 {
        let query = self.query.get_or_insert_with(|| ReadQuery::new(world));
        let (mut checksum, mut index) = (0u64, 0);
        read_chunks(query, world, |rows| {
            let ticks = rows.entities.iter().zip(rows.changed);
            let keys = ticks.map(|(entity, tick)| mix_hash(entity.to_bits(), tick.get().into()));
            let key = keys.fold(1, u64::wrapping_add);
            if index == self.chunk_cache.len() {
                self.chunk_cache.push((!key, 0));
            }
            if self.chunk_cache[index].0 != key {
                let hash =
                    |value| hash_reflected((self.view)(value).as_partial_reflect(), &mut |_| 0);
                self.chunk_cache[index] = (key, hash_unordered(rows.values.iter().map(hash)));
            }
            checksum = checksum.wrapping_add(self.chunk_cache[index].1);
            index += 1;
        });
        checksum
    }

    fn visit_values(
        &mut self,
        world: &mut World,
        visit: &mut dyn FnMut(Entity, &dyn PartialReflect, Tick),
    ) {
        let query = self.query.get_or_insert_with(|| ReadQuery::new(world));
        for (entity, value, _) in query.iter(world) {
            visit(entity, &*(self.view)(&value), value.last_changed());
        }
    }

    fn clone_value(&self, world: &World, entity: Entity) -> Option<Box<dyn PartialReflect>> {
        Some(Box::new((self.view)(world.get(entity)?).into_owned()))
    }
}
