//! Counts the live snapshots of each step, because a rollback may restore any of them.

use core::ops::RangeBounds;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The number of live snapshots for each step, shared with their [`SnapshotRef`]s.
#[derive(Clone, Debug, Default)]
pub(super) struct SnapshotRefCounts(Arc<Mutex<Counts>>);

#[derive(Debug, Default)]
struct Counts {
    by_step: BTreeMap<u64, usize>,
    /// Whether a step's count has dropped to 0 since this flag was last taken.
    has_released: bool,
}

/// Keeps a snapshot's step counted until the last clone is dropped. It is not part of the
/// snapshot's value, so any two references are equal.
#[derive(Clone, Debug, Default)]
pub(crate) struct SnapshotRef {
    _inner: Option<Arc<SnapshotRefInner>>,
}

/// Decrements the count of its step on drop.
#[derive(Debug)]
struct SnapshotRefInner(SnapshotRefCounts, u64);

impl SnapshotRefCounts {
    fn lock(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts a snapshot of `step` until the returned reference is dropped.
    pub(super) fn acquire(&self, step: u64) -> SnapshotRef {
        *self.lock().by_step.entry(step).or_default() += 1;
        let _inner = Some(Arc::new(SnapshotRefInner(self.clone(), step)));
        SnapshotRef { _inner }
    }

    /// Whether a live snapshot is from one of `steps`, which may be an empty range.
    pub(super) fn contains_any(&self, steps: impl RangeBounds<u64>) -> bool {
        let from = (steps.start_bound(), core::ops::Bound::Unbounded);
        let counts = self.lock();
        let first = counts.by_step.range(from).next();
        first.is_some_and(|(step, _)| steps.contains(step))
    }

    /// Returns whether the last snapshot of some step was dropped since the previous call.
    pub(super) fn take_released_flag(&self) -> bool {
        core::mem::take(&mut self.lock().has_released)
    }
}

impl Drop for SnapshotRefInner {
    fn drop(&mut self) {
        let mut counts = self.0.lock();
        let count = counts.by_step.entry(self.1).or_insert(1);
        *count -= 1;
        if *count == 0 {
            counts.by_step.remove(&self.1);
            counts.has_released = true;
        }
    }
}

impl PartialEq for SnapshotRef {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for SnapshotRef {}
