//! Reads and writes one type's values on simulated entities, in chunks of consecutive table rows.

use core::slice;
use std::sync::Arc;

use bevy_ecs::change_detection::{ContiguousMut, Tick};
use bevy_ecs::component::{Immutable, Mutable};
use bevy_ecs::entity::EntityIndexMap;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::FixedBitSet;

use super::entities::Simulated;

/// One bit for each row of a chunk.
pub(crate) type RowMask = u128;

/// The maximum number of rows in a chunk.
pub(crate) const CHUNK_ROWS: usize = RowMask::BITS as usize;

/// Whether `predicate` is true for two elements with the same index. Unlike `Iterator::any` it does
/// not short-circuit, so the compiler can vectorize it.
#[inline]
pub(crate) fn any_pair<T: Copy>(a: &[T], b: &[T], predicate: impl Fn(T, T) -> bool) -> bool {
    let pairs = a.iter().zip(b);
    pairs.fold(false, |found, (a, b)| found | predicate(*a, *b))
}

/// A vectorized `a == b`.
#[inline]
pub(crate) fn slices_equal<T: Copy + PartialEq>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && !any_pair(a, b, |a, b| a != b)
}

/// Returns `previous` if it equals `current`, and otherwise a copy of `current`.
pub(crate) fn share_or_copy<T: Copy + Eq>(previous: Option<&Arc<[T]>>, current: &[T]) -> Arc<[T]> {
    let equal = previous.filter(|previous| slices_equal(previous, current));
    equal.cloned().unwrap_or_else(|| current.into())
}

/// The saved values and change ticks of up to [`CHUNK_ROWS`] consecutive rows of a table.
pub struct Chunk<S> {
    pub(crate) entities: Arc<[Entity]>,
    pub(crate) added: Arc<[Tick]>,
    pub(crate) changed: Box<[Tick]>,
    pub(crate) values: Box<[S]>,
}

/// All saved chunks of one type, keyed by each chunk's first entity.
pub type Chunks<S> = EntityIndexMap<Arc<Chunk<S>>>;

/// Up to [`CHUNK_ROWS`] consecutive rows, borrowed from the world.
pub(crate) struct Rows<'a, T> {
    pub(crate) entities: &'a [Entity],
    pub(crate) added: &'a [Tick],
    pub(crate) changed: &'a [Tick],
    pub(crate) values: &'a [T],
}

/// The live values that correspond to consecutive rows of a saved chunk.
pub struct RowsMut<'a, T> {
    /// The index of the first row within the saved chunk.
    pub(crate) first_row: usize,
    pub(crate) changed: &'a mut [Tick],
    pub(crate) values: &'a mut [T],
}

/// Reads `T` on all simulated entities. `Has<Disabled>` includes disabled ones, because `Allow` is
/// not available in contiguous queries.
pub(crate) type ReadQuery<T> =
    QueryState<(Entity, Ref<'static, T>, Has<Disabled>), With<Simulated>>;

/// Calls `visit` with each chunk of `T`, in table order. A sparse-set component has chunks of one row.
pub(crate) fn read_chunks<T: Component>(
    query: &mut ReadQuery<T>,
    world: &World,
    mut visit: impl FnMut(Rows<T>),
) {
    if let Ok(tables) = query.contiguous_iter(world) {
        for (entities, table, _) in tables {
            let (added, changed) = (table.added_ticks_slice(), table.changed_ticks_slice());
            let values = table.into_inner();
            for start in (0..entities.len()).step_by(CHUNK_ROWS) {
                let rows = start..entities.len().min(start + CHUNK_ROWS);
                visit(Rows {
                    entities: &entities[rows.clone()],
                    added: &added[rows.clone()],
                    changed: &changed[rows.clone()],
                    values: &values[rows],
                });
            }
        }
        return;
    }
    for (entity, value, _) in query.iter(world) {
        visit(Rows {
            entities: &[entity],
            added: &[value.added()],
            changed: &[value.last_changed()],
            values: slice::from_ref(&*value),
        });
    }
}

/// Selects, by a component's mutability, how a restore overwrites its values.
///
/// It is implemented for `Mutable` and `Immutable`, so every component satisfies the bound
/// `T::Mutability: WriteInPlace<T>`. Generic code that calls
/// [`simulate`](crate::SimulateAppExt::simulate) has to repeat that bound.
pub trait WriteInPlace<T> {
    /// The query state that is cached between calls.
    #[doc(hidden)]
    type Query: FromWorld + Send + Sync;

    /// Calls `visit` with the index and the live rows of each chunk in `selected`. If `visit`
    /// returns `true`, the rows receive their saved `added` ticks.
    #[doc(hidden)]
    fn write_chunks<S>(
        _query: &mut Self::Query,
        _world: &mut World,
        _chunks: &Chunks<S>,
        _selected: FixedBitSet,
        _visit: impl FnMut(usize, RowsMut<T>) -> bool,
    ) {
    }
}

/// Writes nothing: a restore reinserts an immutable component instead.
impl<T> WriteInPlace<T> for Immutable {
    type Query = ();
}

impl<T: Component<Mutability = Mutable>> WriteInPlace<T> for Mutable {
    type Query = QueryState<(Entity, &'static mut T, Has<Disabled>), With<Simulated>>;

    fn write_chunks<S>(
        query: &mut Self::Query,
        world: &mut World,
        chunks: &Chunks<S>,
        mut selected: FixedBitSet,
        mut visit: impl FnMut(usize, RowsMut<T>) -> bool,
    ) {
        // Writing a slice of change ticks would not update a table's summary tick.
        let tables = query.contiguous_iter_mut(world).ok();
        for (entities, table, _) in tables
            .filter(|_| !T::HAS_SUMMARY_TICK)
            .into_iter()
            .flatten()
        {
            let (values, mut ticks) = ContiguousMut::bypass_change_detection_split(table);
            for (start, entities) in (0..).step_by(CHUNK_ROWS).zip(entities.chunks(CHUNK_ROWS)) {
                if let Some((index, _, chunk)) = chunks.get_full(&entities[0])
                    && selected.contains(index)
                    && slices_equal(&chunk.entities, entities)
                {
                    selected.remove(index);
                    let range = start..start + entities.len();
                    let rows = RowsMut {
                        first_row: 0,
                        changed: &mut ticks.changed_mut()[range.clone()],
                        values: &mut values[range.clone()],
                    };
                    if visit(index, rows) {
                        ticks.added_mut()[range].copy_from_slice(&chunk.added);
                    }
                }
            }
        }
        // The remaining chunks are no longer contiguous, so each row is looked up.
        let mut query = query.query_mut(world);
        for index in selected.ones() {
            for (row, entity) in chunks[index].entities.iter().enumerate() {
                if let Ok((_, mut value, _)) = query.get_mut(*entity) {
                    let mut changed = [value.last_changed()];
                    let rows = RowsMut {
                        first_row: row,
                        changed: &mut changed,
                        values: slice::from_mut(value.bypass_change_detection()),
                    };
                    if visit(index, rows) {
                        value.set_last_added(chunks[index].added[row]);
                    }
                    value.set_last_changed(changed[0]);
                }
            }
        }
    }
}
