//! The registry resource, its entries, and the type-erased functions that an entry holds.

use core::any::{Any, type_name};
use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::ComponentIdSet;
use bevy_reflect::PartialReflect;

use crate::schedule::scope_field;

/// Every simulated component and resource type.
#[derive(Resource, Default)]
pub(crate) struct SimulationRegistry {
    /// The entries with a column are in the order in which they received it, which is the order of
    /// the columns in a checkpoint.
    pub(crate) entries: Vec<SimulatedType>,
    /// The types that have a column. Observers can read this during [`Self::scope`].
    pub(crate) saved_types: ComponentIdSet,
    /// The types that add `Simulated` to their entity.
    pub(super) types_requiring_simulated: ComponentIdSet,
    /// The type and module paths given to `not_simulated` and `not_simulated_in`.
    pub(crate) excluded_paths: Vec<String>,
    /// Whether user code has called `simulate`. Recordings have per-type checksums only then.
    pub(crate) has_user_types: bool,
}

/// The registry's entry for one type.
pub(crate) struct SimulatedType {
    pub(crate) id: ComponentId,
    /// The full path of the type, for error messages.
    pub(crate) name: &'static str,
    /// Saves and restores the values. `None` if checkpoints do not contain the type.
    pub(crate) column: Option<Box<dyn Column>>,
    /// Hashes the values. `None` if runs are not compared by the type.
    pub(crate) hasher: Option<Box<dyn TypeHasher>>,
    /// Whether recordings store the type's checksum. If not, only `check_determinism` hashes it.
    pub(crate) is_recorded: bool,
}

impl SimulatedType {
    /// The name under which the type is hashed, if it has a hasher.
    pub(crate) fn short_name(&self) -> Option<&str> {
        self.hasher.as_deref().map(TypeHasher::short_name)
    }
}

impl SimulationRegistry {
    /// Returns the entry for `T`, which is created with no functions if there is none.
    pub(crate) fn register<T: Component>(world: &mut World) -> &mut SimulatedType {
        let id = world.register_component::<T>();
        let entries = &mut world.get_resource_or_init::<Self>().into_inner().entries;
        let entry = match entries.iter().position(|entry| entry.id == id) {
            Some(index) if entries[index].column.is_some() => return &mut entries[index],
            // The entry may be about to receive a column, which must come after the existing ones.
            Some(index) => entries.remove(index),
            None => SimulatedType {
                id,
                name: type_name::<T>(),
                column: None,
                hasher: None,
                is_recorded: false,
            },
        };
        entries.push_mut(entry)
    }

    /// Runs `body` with the entries moved out of the world.
    pub(crate) fn scope<T>(
        world: &mut World,
        body: impl FnOnce(&mut World, &mut Vec<SimulatedType>) -> T,
    ) -> T {
        scope_field(world, |registry: &mut Self| &mut registry.entries, body)
    }

    /// Whether `type_path` is an excluded type, an instance of an excluded generic type, or in an
    /// excluded module.
    pub(crate) fn is_excluded(&self, type_path: &str) -> bool {
        let paths = self.excluded_paths.iter();
        let mut suffixes = paths.filter_map(|path| type_path.strip_prefix(path));
        suffixes.any(|suffix| suffix.is_empty() || suffix.starts_with([':', '<']))
    }
}

/// One type's values in a checkpoint. `None` if no simulated entity had the type.
pub(crate) type SavedColumn = Option<Arc<dyn Any + Send + Sync>>;

/// The change tick that a restore gives to the values that it writes, and the frame of the restore.
#[derive(Clone, Copy)]
pub(crate) struct RestoreTick {
    pub(crate) tick: Tick,
    pub(crate) frame: u64,
}

/// Saves and restores one type's values on all simulated entities.
pub(crate) trait Column: Send + Sync {
    /// Copies the values, and shares the chunks that are unchanged since `previous`.
    fn save(&mut self, world: &mut World, previous: &SavedColumn) -> SavedColumn;

    /// Whether `saved` has a value for `entity`.
    fn contains(&self, saved: &SavedColumn, entity: Entity) -> bool;

    /// Inserts and removes the component until exactly the entities in `saved` have it, and returns
    /// whether it changed any. With `replace`, it also reinserts immutable values that have changed.
    fn restore_structure(&mut self, world: &mut World, saved: &SavedColumn, replace: bool) -> bool;

    /// Overwrites the values that differ from `saved`, and gives them the change tick `restore`.
    fn restore_values(&mut self, world: &mut World, saved: &SavedColumn, restore: RestoreTick);

    /// Gives restored values their saved change ticks, for steps, and stops tracking the values
    /// that were restored before `oldest_frame`.
    fn restore_change_ticks(&mut self, world: &mut World, oldest_frame: u64);

    /// Gives restored values the change tick of their restore again, for frame systems.
    fn mark_restored_changed(&mut self, world: &mut World);
}

/// Hashes and inspects one type's values on all simulated entities.
pub(crate) trait TypeHasher: Send + Sync {
    /// The type's name without module paths, so that moving the type does not invalidate replays.
    /// Several types can have the same short name.
    fn short_name(&self) -> &str;

    /// Hashes all values. The result is independent of entity ids and of iteration order.
    fn compute_checksum(&mut self, world: &mut World) -> u64;

    /// Calls `visit` with each entity, its value and the value's last change tick.
    fn visit_values(
        &mut self,
        world: &mut World,
        visit: &mut dyn FnMut(Entity, &dyn PartialReflect, Tick),
    );

    /// Clones the value on `entity`, if it has one.
    fn clone_value(&self, world: &World, entity: Entity) -> Option<Box<dyn PartialReflect>>;
}
