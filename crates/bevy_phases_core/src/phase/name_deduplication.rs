//! Generates unique names for phases and systems that share a name.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_platform::collections::HashMap;

/// Makes equal names unique by appending `#2`, `#3` and so on.
#[derive(Clone, Debug, Default)]
pub(crate) struct NameDeduplicator(HashMap<Arc<str>, SuffixPool>);

/// The suffix numbers allocated for one stem.
#[derive(Clone, Debug, Default)]
struct SuffixPool {
    /// The highest number allocated so far.
    highest: usize,
    /// The released numbers, which are reused first.
    free: BTreeSet<usize>,
}

/// A name allocated by a [`NameDeduplicator`].
#[derive(Clone, Debug)]
pub(crate) struct UniqueName {
    /// The stem, followed by `#number` unless `number` is 1.
    pub(crate) name: Arc<str>,
    /// The name that was requested.
    pub(crate) stem: Arc<str>,
    number: usize,
}

impl NameDeduplicator {
    /// Allocates a unique name for `stem`, with the lowest free number.
    pub(crate) fn allocate(&mut self, stem: &Arc<str>) -> UniqueName {
        let pool = self.0.entry(stem.clone()).or_default();
        let number = pool.free.pop_first().unwrap_or(pool.highest + 1);
        pool.highest = pool.highest.max(number);
        let name = match number {
            1 => stem.clone(),
            _ => format!("{stem}#{number}").into(),
        };
        let stem = stem.clone();
        UniqueName { name, stem, number }
    }

    /// Releases `name` so that its number can be reused.
    pub(crate) fn release(&mut self, name: &UniqueName) {
        if let Some(pool) = self.0.get_mut(&name.stem) {
            pool.free.insert(name.number);
            if pool.free.len() == pool.highest {
                self.0.remove(&name.stem);
            }
        }
    }
}
