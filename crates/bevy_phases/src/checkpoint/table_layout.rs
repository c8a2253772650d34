//! Saves and restores which entities are simulated and their table rows, which fix query order.

use std::sync::Arc;

use bevy_ecs::entity::EntityIndexSet;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use bevy_ecs::storage::TableId;
use bevy_phases_core::Retired;
use bevy_platform::collections::HashMap;

use super::retire::retire_for_keyframes_or_despawn;
use super::tracker::LiveEntitySet;
use crate::bevy_internals::swap_with_last_row;
use crate::registry::chunk::{CHUNK_ROWS, share_or_copy, slices_equal};
use crate::registry::{Simulated, get_saved_components};
use crate::schedule::scope_query;

/// The simulated entities of each table in row order, keyed by table id. They are stored in chunks
/// that checkpoints share.
pub(super) struct TableLayout(HashMap<u32, Arc<[Arc<[Entity]>]>>);

/// The difference between a saved [`TableLayout`] and the world.
#[derive(Default)]
pub(super) struct LayoutDiff {
    /// The saved entities that are no longer simulated.
    pub(super) missing: Vec<Entity>,
    /// The simulated entities that were not saved.
    added: Vec<Entity>,
    /// The tables whose rows differ.
    changed_tables: Vec<TableId>,
}

/// Calls `visit` with each non-empty table of simulated entities.
fn for_each_table(world: &mut World, mut visit: impl FnMut(TableId, &[Entity])) {
    scope_query::<(Entity, Has<Disabled>), With<Simulated>, _>(world, |world, query| {
        for (entities, _) in query.contiguous_iter(world).into_iter().flatten() {
            if let Some(first) = entities.first() {
                visit(world.entity(*first).location().table_id, entities);
            }
        }
    });
}

impl TableLayout {
    /// Saves the current layout, and shares the unchanged parts of `previous`.
    pub(super) fn save(world: &mut World, previous: Option<&Self>) -> Self {
        let mut tables = HashMap::with_capacity(previous.map_or(0, |layout| layout.0.len()));
        for_each_table(world, |table, entities| {
            let old = previous.and_then(|layout| layout.0.get(&table.as_u32()));
            let chunks = entities.chunks(CHUNK_ROWS);
            let unchanged = old.filter(|old| {
                let mut pairs = old.iter().zip(chunks.clone());
                old.len() == chunks.len() && pairs.all(|(a, b)| slices_equal(a, b))
            });
            let copy =
                |(i, chunk): (usize, _)| share_or_copy(old.and_then(|old| old.get(i)), chunk);
            let copy_all = || chunks.enumerate().map(copy).collect();
            tables.insert(table.as_u32(), unchanged.cloned().unwrap_or_else(copy_all));
        });
        Self(tables)
    }

    #[cfg(feature = "serialize")]
    pub(super) fn entity_count(&self) -> usize {
        let chunks = self.0.values().flat_map(|chunks| chunks.iter());
        chunks.map(|chunk| chunk.len()).sum()
    }

    fn get_chunks(&self, table: TableId) -> &[Arc<[Entity]>] {
        self.0.get(&table.as_u32()).map_or(&[], |chunks| chunks)
    }

    /// Compares the saved layout with the world's, chunk by chunk.
    pub(super) fn diff(&self, world: &mut World) -> LayoutDiff {
        let (mut diff, mut added) = (LayoutDiff::default(), EntityIndexSet::new());
        let mut live_tables = Vec::with_capacity(self.0.len());
        for_each_table(world, |table, entities| {
            live_tables.push(table.as_u32());
            let (saved, mut live) = (self.get_chunks(table), entities.chunks(CHUNK_ROWS));
            for index in 0..saved.len().max(live.len()) {
                let saved = saved.get(index).map_or(&[][..], |chunk| chunk);
                let live = live.next().unwrap_or_default();
                if !slices_equal(saved, live) {
                    diff.missing.extend_from_slice(saved);
                    added.extend(live);
                    diff.changed_tables.push(table);
                }
            }
        });
        diff.changed_tables.dedup();
        live_tables.sort_unstable();
        for (table, chunks) in &self.0 {
            if live_tables.binary_search(table).is_err() {
                diff.missing.extend(chunks.concat());
            }
        }
        diff.missing.retain(|entity| !added.swap_remove(entity));
        diff.added.extend(added);
        diff
    }

    /// Sorts the rows of each changed table into their saved order. Entities that a frame system has
    /// moved in from another table end up last.
    pub(super) fn sort_rows(&self, world: &mut World, diff: &LayoutDiff) {
        for &table in &diff.changed_tables {
            let mut row = 0;
            for &entity in self.get_chunks(table).iter().flat_map(|chunk| chunk.iter()) {
                let location = world.get_entity(entity).map(|entity| entity.location());
                let Some(location) = location.ok().filter(|found| found.table_id == table) else {
                    continue;
                };
                if location.table_row.index() != row {
                    swap_with_last_row(world, entity);
                    swap_with_last_row(world, world.storages().tables[table].entities()[row]);
                }
                row += 1;
            }
        }
    }
}

impl LayoutDiff {
    pub(super) fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.changed_tables.is_empty()
    }

    /// Makes exactly the saved entities simulated, and returns whether it changed any. An added
    /// entity loses its saved components if `live` contains it, and is despawned otherwise.
    pub(super) fn restore_membership(&self, world: &mut World, live: &LiveEntitySet) -> bool {
        for entity in &self.missing {
            if let Ok(mut entity) = world.get_entity_mut(*entity) {
                entity.insert(Simulated);
            }
        }
        let mut has_changed = !self.missing.is_empty();
        for &entity in &self.added {
            // Bevy owns a resource's entity, so only the resource's column changes it.
            let entity_ref = world.get_entity(entity).ok();
            let Some(entity_ref) = entity_ref.filter(|found| !found.contains::<IsResource>())
            else {
                continue;
            };
            has_changed = true;
            if live.contains(world, entity) {
                let ids = get_saved_components(world, entity_ref);
                world
                    .entity_mut(entity)
                    .remove_by_ids(&ids)
                    .remove::<Simulated>();
            } else {
                undo_spawn(world, entity, live);
            }
        }
        has_changed
    }
}

/// Despawns `entity` together with its ancestors and descendants that are not in `live`.
/// Descendants that are in `live` are detached.
pub(super) fn undo_spawn(world: &mut World, entity: Entity, live: &LiveEntitySet) {
    // The entity may already have been removed with an ancestor.
    if world.get_entity(entity).is_err() || world.get::<Retired>(entity).is_some() {
        return;
    }
    let get_parent = |child: &Entity| Some(world.get::<ChildOf>(*child)?.parent());
    let ancestors = core::iter::successors(Some(entity), get_parent);
    let new_ancestors = ancestors.take_while(|ancestor| !live.contains(world, *ancestor));
    let root = new_ancestors.last().unwrap_or(entity);
    let mut stack = vec![root];
    while let Some(entity) = stack.pop() {
        let children = world.get::<Children>(entity);
        for child in children.map_or(Vec::new(), |children| children.to_vec()) {
            match live.contains(world, child) {
                false => stack.push(child),
                true => _ = world.entity_mut(child).remove::<ChildOf>(),
            }
        }
    }
    retire_for_keyframes_or_despawn(world, root);
}
