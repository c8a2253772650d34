//! System names, represented as system sets. Bevy never frees an interned set, so each name uses a
//! numbered set from a pool, and the number is reused after the name's systems are removed.

use core::fmt;
use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedSystemSet, ScheduleConfigs};
use bevy_ecs::system::ScheduleSystem;
use bevy_platform::collections::HashMap;

/// The systems that were given a name with [`named`](crate::SystemAdapters::named), as a set to
/// order against: `heal.after(Named::new("regen"))`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Named(Cow<'static, str>);

impl Named {
    /// Creates the set of the systems named `name`.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self(name.into())
    }
}

impl SystemSet for Named {
    fn dyn_clone(&self) -> Box<dyn SystemSet> {
        Box::new(self.clone())
    }

    /// Acquires a key that is never released, because the lifetime of an ordering constraint is
    /// unknown. Bevy leaks every interned set in the same way.
    fn intern(&self) -> InternedSystemSet {
        NameKey::acquire(&self.0).intern()
    }
}

/// The set that represents a name: an index into the [`NamePool`].
#[derive(SystemSet, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct NameKey(usize);

/// Maps names to reusable keys. It is process-wide, like Bevy's set interner.
#[derive(Default)]
struct NamePool {
    /// Indexed by key: the name and its reference count.
    names: Vec<(Arc<str>, usize)>,
    keys: HashMap<Arc<str>, NameKey>,
    /// The keys whose reference count is 0.
    free: Vec<NameKey>,
}

fn lock_pool() -> MutexGuard<'static, NamePool> {
    static POOL: LazyLock<Mutex<NamePool>> = LazyLock::new(Mutex::default);
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl NameKey {
    /// Returns the key for `name`, allocating one if needed, and increments its reference count.
    fn acquire(name: &str) -> Self {
        let NamePool { names, keys, free } = &mut *lock_pool();
        let name = Arc::<str>::from(name);
        let key = *keys.entry(name.clone()).or_insert_with(|| {
            let key = free.pop().unwrap_or(Self(names.len()));
            names.resize_with(names.len().max(key.0 + 1), Default::default);
            names[key.0] = (name, 0);
            key
        });
        names[key.0].1 += 1;
        key
    }

    pub(crate) fn name(self) -> Arc<str> {
        lock_pool().names[self.0].0.clone()
    }
}

impl fmt::Debug for NameKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Named({:?})", self.name())
    }
}

/// A marker set on the first system of each `named` call. Counting the markers distinguishes a
/// named tuple from a duplicate name.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NameMarker {
    pub(crate) key: NameKey,
    /// Whether the `named` call covered exactly one system.
    pub(crate) is_single_system: bool,
}

/// Owns the references to `key` that `call_count` calls of `named` acquired, and releases them on
/// drop.
#[derive(Debug)]
pub(crate) struct NameRef {
    pub(crate) key: NameKey,
    pub(crate) call_count: usize,
}

impl Drop for NameRef {
    fn drop(&mut self) {
        let NamePool { names, keys, free } = &mut *lock_pool();
        let (name, ref_count) = &mut names[self.key.0];
        *ref_count -= self.call_count;
        if *ref_count == 0 {
            keys.remove(&core::mem::take(name));
            free.push(self.key);
        }
    }
}

/// Adds `systems` to the set for `name`, and the first of them to a [`NameMarker`].
pub(super) fn add_name(
    mut systems: ScheduleConfigs<ScheduleSystem>,
    name: &str,
) -> ScheduleConfigs<ScheduleSystem> {
    let mut leaves = Vec::new();
    collect_single_systems(&mut systems, &mut leaves);
    let marker = NameMarker {
        key: NameKey::acquire(name),
        is_single_system: leaves.len() == 1,
    };
    if let Some(first) = leaves.first_mut() {
        first.in_set_inner(marker.intern());
    }
    systems.in_set(marker.key)
}

/// Appends the individual systems of the nested tuple `systems` to `leaves`.
fn collect_single_systems<'a>(
    systems: &'a mut ScheduleConfigs<ScheduleSystem>,
    leaves: &mut Vec<&'a mut ScheduleConfigs<ScheduleSystem>>,
) {
    match systems {
        ScheduleConfigs::Configs { configs, .. } => {
            for config in configs {
                collect_single_systems(config, leaves);
            }
        }
        single => leaves.push(single),
    }
}
