//! Saves and restores the values of one type.
//!
//! A value is restored together with its change ticks, so resimulated steps see the original
//! changes, and a tick that equals the saved one implies an equal value. Frame systems have to see
//! restored values as changed, so outside the fixed group those values have the restore's tick.

use std::sync::Arc;

use bevy_ecs::component::ComponentMutability;
use bevy_ecs::entity::EntityIndexMap;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::FixedBitSet;

use crate::registry::chunk::{
    CHUNK_ROWS, Chunk, Chunks, ReadQuery, RowMask, WriteInPlace, any_pair, read_chunks,
    share_or_copy, slices_equal,
};
use crate::registry::{Column, Copier, RestoreTick, SavedColumn, SimulationRegistry};

/// Adds the type that `C` copies to checkpoints, unless it already has a column.
pub(super) fn register_column<C: Copier>(world: &mut World)
where
    Mutability<C>: WriteInPlace<C::Of>,
{
    let entry = SimulationRegistry::register::<C::Of>(world);
    entry.column.get_or_insert(Box::new(TypedColumn::<C> {
        read_query: None,
        write_query: None,
        restored_rows: Vec::new(),
    }));
    let id = entry.id;
    world
        .resource_mut::<SimulationRegistry>()
        .saved_types
        .insert(id);
}

/// Calls `visit` with each registered column and its index in a checkpoint.
pub(super) fn for_each_column(
    world: &mut World,
    mut visit: impl FnMut(&mut World, usize, &mut dyn Column),
) {
    SimulationRegistry::scope(world, |world, entries| {
        let columns = entries.iter_mut().flat_map(|entry| &mut entry.column);
        for (index, column) in columns.enumerate() {
            visit(world, index, &mut **column);
        }
    });
}

type Mutability<C> = <<C as Copier>::Of as Component>::Mutability;

struct TypedColumn<C: Copier>
where
    Mutability<C>: WriteInPlace<C::Of>,
{
    read_query: Option<ReadQuery<C::Of>>,
    write_query: Option<<Mutability<C> as WriteInPlace<C::Of>>::Query>,
    restored_rows: Vec<RestoredRows<C::Saved>>,
}

/// The rows that one restore wrote, and that nothing has written since.
struct RestoredRows<S> {
    restore: RestoreTick,
    chunks: Arc<Chunks<S>>,
    /// The rows of each chunk, by the chunk's index.
    masks: Vec<RowMask>,
}

fn downcast_chunks<S: 'static>(saved: &SavedColumn) -> Option<&Chunks<S>> {
    saved.as_ref()?.downcast_ref()
}

impl<C: Copier> TypedColumn<C>
where
    Mutability<C>: WriteInPlace<C::Of>,
{
    /// Gives each restored row the restore's tick if `is_changed`, and otherwise its saved tick. A
    /// row with any other tick has been written since, and is no longer tracked.
    fn set_restored_ticks(&mut self, world: &mut World, is_changed: bool) {
        let Some(query) = &mut self.write_query else {
            return;
        };
        self.restored_rows.retain_mut(|restored| {
            let (chunks, masks) = (&restored.chunks, &mut restored.masks);
            let restore_tick = restored.restore.tick;
            let is_unwritten = |tick, saved| (tick == saved) | (tick == restore_tick);
            let selected = (0..masks.len()).filter(|&i| masks[i] != 0).collect();
            let old_masks = core::mem::replace(masks, vec![0; chunks.len()]);
            Mutability::<C>::write_chunks(query, world, chunks, selected, |index, rows| {
                let saved_ticks = &chunks[index].changed[rows.first_row..];
                // In the common case, steps have written every row since the restore.
                if !any_pair(rows.changed, saved_ticks, is_unwritten) {
                    return false;
                }
                let (old_mask, mut mask) = (old_masks[index] >> rows.first_row, 0);
                for (row, (tick, &saved)) in rows.changed.iter_mut().zip(saved_ticks).enumerate() {
                    if old_mask >> row & 1 == 1 && is_unwritten(*tick, saved) {
                        *tick = if is_changed { restore_tick } else { saved };
                        mask |= 1 << row;
                    }
                }
                masks[index] |= mask << rows.first_row;
                false
            });
            masks.iter().any(|mask| *mask != 0)
        });
    }
}

impl<C: Copier> Column for TypedColumn<C>
where
    Mutability<C>: WriteInPlace<C::Of>,
{
    fn save(&mut self, world: &mut World, previous: &SavedColumn) -> SavedColumn {
        let query = self.read_query.get_or_insert_with(|| ReadQuery::new(world));
        let old_chunks = downcast_chunks::<C::Saved>(previous);
        let old_count = old_chunks.map_or(0, |chunks| chunks.len());
        let (mut chunks, mut shared_count) = (Chunks::with_capacity(old_count), 0);
        read_chunks(query, world, |rows| {
            let chunk = match old_chunks.and_then(|chunks| chunks.get(&rows.entities[0])) {
                Some(old)
                    if C::MARKS_WRITES
                        && slices_equal(&old.changed, rows.changed)
                        && slices_equal(&old.entities, rows.entities) =>
                {
                    shared_count += 1;
                    old.clone()
                }
                old => Arc::new(Chunk {
                    entities: share_or_copy(old.map(|old| &old.entities), rows.entities),
                    added: share_or_copy(old.map(|old| &old.added), rows.added),
                    changed: rows.changed.into(),
                    values: rows.values.iter().map(C::save).collect(),
                }),
            };
            chunks.insert(rows.entities[0], chunk);
        });
        match chunks.len() {
            0 => None,
            count if count == shared_count && count == old_count => previous.clone(),
            _ => Some(Arc::new(chunks)),
        }
    }

    fn contains(&self, saved: &SavedColumn, entity: Entity) -> bool {
        downcast_chunks::<C::Saved>(saved)
            .is_some_and(|all| all.values().any(|chunk| chunk.entities.contains(&entity)))
    }

    fn restore_structure(&mut self, world: &mut World, saved: &SavedColumn, replace: bool) -> bool {
        let empty = Chunks::new();
        let chunks = downcast_chunks::<C::Saved>(saved).unwrap_or(&empty);
        let replace = replace && !Mutability::<C>::MUTABLE;
        let query = self.read_query.get_or_insert_with(|| ReadQuery::new(world));
        let mut matched = FixedBitSet::with_capacity(chunks.len());
        // The live entities outside matched chunks, each with its value's change tick.
        let mut unmatched = EntityIndexMap::new();
        read_chunks(query, world, |rows| {
            if let Some((index, _, chunk)) = chunks.get_full(&rows.entities[0])
                && slices_equal(&chunk.entities, rows.entities)
                && (!replace || slices_equal(&chunk.changed, rows.changed))
            {
                return matched.insert(index);
            }
            let entities = rows.entities.iter().copied();
            unmatched.extend(entities.zip(rows.changed.iter().copied()));
        });
        let mut has_inserted = false;
        for chunk in matched.zeroes().map(|index| &chunks[index]) {
            for (row, entity) in chunk.entities.iter().enumerate() {
                let live_tick = unmatched.swap_remove(entity);
                if live_tick.is_none_or(|tick| replace && tick != chunk.changed[row])
                    && let Ok(mut entity) = world.get_entity_mut(*entity)
                {
                    entity.insert(C::make(&chunk.values[row]));
                    has_inserted = true;
                }
            }
        }
        for entity in unmatched.keys() {
            if let Ok(mut entity) = world.get_entity_mut(*entity) {
                entity.remove::<C::Of>();
            }
        }
        has_inserted || !unmatched.is_empty()
    }

    fn restore_values(&mut self, world: &mut World, saved: &SavedColumn, restore: RestoreTick) {
        let Some(Ok(chunks)) = saved.clone().map(Arc::downcast::<Chunks<C::Saved>>) else {
            return;
        };
        let query = self
            .write_query
            .get_or_insert_with(|| FromWorld::from_world(world));
        let mut masks = vec![0; chunks.len()];
        let selected = (0..chunks.len()).collect();
        Mutability::<C>::write_chunks(query, world, &chunks, selected, |index, rows| {
            let range = rows.first_row..rows.first_row + rows.values.len();
            let saved_ticks = &chunks[index].changed[range.clone()];
            if C::MARKS_WRITES && slices_equal(rows.changed, saved_ticks) {
                return false;
            }
            let values = chunks[index].values[range.clone()].iter().zip(rows.values);
            if !C::MARKS_WRITES || !any_pair(rows.changed, saved_ticks, |a, b| a == b) {
                values.for_each(|(saved, value)| C::load(saved, value));
                rows.changed.fill(restore.tick);
                masks[index] |= RowMask::MAX >> (CHUNK_ROWS - range.len()) << range.start;
                return true;
            }
            let ticks = rows.changed.iter_mut().zip(saved_ticks);
            for (row, ((tick, saved_tick), (saved, value))) in range.zip(ticks.zip(values)) {
                if tick != saved_tick {
                    C::load(saved, value);
                    *tick = restore.tick;
                    masks[index] |= 1 << row;
                }
            }
            true
        });
        self.set_restored_ticks(world, true);
        if masks.iter().any(|mask| *mask != 0) {
            self.restored_rows.push(RestoredRows {
                restore,
                chunks,
                masks,
            });
        }
    }

    fn restore_change_ticks(&mut self, world: &mut World, oldest_frame: u64) {
        self.set_restored_ticks(world, false);
        self.restored_rows
            .retain(|rows| rows.restore.frame >= oldest_frame);
    }

    fn mark_restored_changed(&mut self, world: &mut World) {
        self.set_restored_ticks(world, true);
    }
}
