//! Finishes and removes systems, and undoes both when a snapshot is restored.

use core::ops::Range;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::registry::Scheduler;
use super::snapshot_refcount::SnapshotRef;
use super::system_record::{Origin, set_flag};
use crate::bevy_internals::PhaseSystemId;
use crate::error::PhaseError;
use crate::phase::Leaf;
use crate::system::NameRef;

impl Scheduler {
    /// Marks each of the new systems `ids` as finished if a restored snapshot lists it, and records
    /// `step` as the step that added them.
    pub(super) fn restore_finished_flags(&mut self, ids: &[PhaseSystemId], step: Option<u64>) {
        for &id in ids {
            self.added_steps.extend(step.map(|step| (id, step)));
            let leaf = self.records[&id].leaf;
            let state = &mut self.phases[leaf.index];
            let mut unmatched = core::mem::take(&mut state.unmatched_finished_names);
            if self.take_snapshot_name(id, &mut unmatched) {
                self.set_finished(id, true);
            }
            self.phases[leaf.index].unmatched_finished_names = unmatched;
        }
    }

    /// Removes the snapshot name of the system `id` from `names`. Returns whether it was present.
    fn take_snapshot_name(&self, id: PhaseSystemId, names: &mut BTreeSet<Arc<str>>) -> bool {
        let record = &self.records[&id];
        // Without Bevy's `debug` feature, a stored snapshot may use the listed name instead.
        let take_listed = |names: &mut BTreeSet<_>| names.remove(&record.name.name);
        record.snapshot_name.as_ref().is_some_and(|name| {
            names.remove(name) || (record.origin != Origin::Runtime && take_listed(names))
        })
    }

    /// Finishes the once-system `id`, during `step` if there is one. An unnamed system that was
    /// added at runtime is removed, because nothing can refer to it.
    pub(super) fn finish_system(&mut self, id: PhaseSystemId, step: Option<u64>) {
        let Some(record) = self.records.get(&id) else {
            return;
        };
        match record.origin == Origin::Runtime && record.iter_name_refs().next().is_none() {
            true => self.remove_system(id, step),
            false => self.set_finished(id, true),
        }
    }

    /// Sets the finished flag of the system `id`. A runtime system is excluded from plans while it
    /// is finished.
    fn set_finished(&mut self, id: PhaseSystemId, finished: bool) {
        let record = &self.records[&id];
        let (leaf, state) = (record.leaf, &mut self.phases[record.leaf.index]);
        set_flag(&mut self.flags.finished, id, finished);
        if record.origin == Origin::Runtime {
            let (from, to) = match finished {
                true => (&mut state.ids, &mut state.finished_runtime_ids),
                false => (&mut state.finished_runtime_ids, &mut state.ids),
            };
            to.extend(from.take(&id));
        }
        // Rebuild the plan so that it releases a system that will not run again.
        if record.origin == Origin::Runtime || record.snapshot_name.is_none() {
            self.invalidate_plan(leaf);
        }
    }

    /// Removes the systems that have `name`, during `step` if there is one. Returns `UnknownSystem`
    /// if there are none.
    pub(crate) fn remove(&mut self, name: &str, step: Option<u64>) -> Result<(), PhaseError> {
        for id in self.find_by_name(name)? {
            self.mark_flags_changed(self.records[&id].leaf);
            self.remove_system(id, step);
        }
        Ok(())
    }

    /// Removes the system `id`, and retains it if a rollback to before `step` may restore it.
    fn remove_system(&mut self, id: PhaseSystemId, step: Option<u64>) {
        self.free_unreferenced_systems();
        let step = step.filter(|_| !self.records[&id].leaf.is_excluded_from_snapshots());
        let step = step.filter(|step| self.is_needed_by_snapshot(id, *step));
        match step.zip(self.take_system(id)) {
            Some((step, record)) => _ = self.removed.insert(id, (record, step)),
            None => self.discard_system(id),
        }
    }

    /// Drops the system `id` and all of its state permanently.
    pub(super) fn discard_system(&mut self, id: PhaseSystemId) {
        self.take_system(id);
        self.removed.remove(&id);
        self.added_steps.remove(&id);
        self.flags.clear_system(id);
    }

    /// Whether a live snapshot was taken between the addition of the system `id` and its removal
    /// in `step`.
    fn is_needed_by_snapshot(&self, id: PhaseSystemId, step: u64) -> bool {
        let first = self.added_steps.get(&id).map_or(0, |added| added + 1);
        self.snapshot_refs.contains_any(first..=step)
    }

    /// Drops the removed systems that no live snapshot can restore.
    #[inline]
    pub(super) fn free_unreferenced_systems(&mut self) {
        if !self.removed.is_empty() && self.snapshot_refs.take_released_flag() {
            self.discard_removed_if(|this, id, step| !this.is_needed_by_snapshot(id, step));
        }
    }

    /// Drops each removed system for which `predicate`, given its id and removal step, is true.
    fn discard_removed_if(&mut self, predicate: impl Fn(&Self, PhaseSystemId, u64) -> bool) {
        let removed = self.removed.iter();
        let matches = removed.filter(|(id, (_, step))| predicate(self, **id, *step));
        for id in Vec::from_iter(matches.map(|(id, _)| *id)) {
            self.discard_system(id);
        }
    }

    /// Retains the systems that a rollback to the step count `steps` needs, until the returned
    /// reference is dropped.
    pub(crate) fn create_snapshot_ref(&self, steps: u64) -> SnapshotRef {
        self.snapshot_refs.acquire(steps)
    }

    /// Undoes the additions and removals of systems in the step `steps` and all later steps. A
    /// removed system is not restored if another system has taken its name since.
    pub(crate) fn undo_steps(&mut self, steps: u64) {
        let removal_steps = self.removed.values().map(|(_, step)| step);
        let changed_steps = self.added_steps.values().chain(removal_steps);
        for &step in changed_steps.filter(|step| **step >= steps) {
            let (first, last) = self.undone_steps.unwrap_or((step, step));
            self.undone_steps = Some((first.min(step), last.max(step)));
        }
        let added = self.added_steps.iter().filter(|(_, step)| **step >= steps);
        for id in Vec::from_iter(added.map(|(id, _)| *id)) {
            if let Some(record) = self.records.get(&id) {
                self.mark_flags_changed(record.leaf);
            }
            self.discard_system(id);
        }
        let restored = self.removed.extract_if(|_, (_, step)| *step >= steps);
        let mut restored = Vec::from_iter(restored);
        restored.sort_unstable_by_key(|(id, _)| *id);
        for (id, (mut record, _)) in restored {
            let is_reassigned =
                |(name, name_ref): (&Arc<str>, _)| self.is_name_reassigned(name, name_ref);
            if record.iter_name_refs().any(is_reassigned) {
                self.discard_system(id);
                continue;
            }
            record.name = self.deduplicator.allocate(&record.name.stem);
            self.insert_system(id, record);
            self.set_finished(id, self.flags.finished.contains(&id));
        }
    }

    /// Whether one of `steps` may have added or removed a system and then been rolled back.
    pub(crate) fn has_undone_in(&self, steps: Range<u64>) -> bool {
        self.undone_steps
            .is_some_and(|(first, last)| steps.start.max(first) < steps.end.min(last + 1))
    }

    /// Whether `name` now belongs to a `named` call other than `expected`.
    fn is_name_reassigned(&self, name: &str, expected: &Arc<NameRef>) -> bool {
        let owner = self.by_name.get(name).and_then(BTreeSet::last);
        let records = owner.into_iter().map(|id| &self.records[id]);
        let mut name_refs = records.flat_map(|record| record.iter_name_refs());
        name_refs.any(|(other, name_ref)| **other == *name && !Arc::ptr_eq(name_ref, expected))
    }

    /// Clears the per-step history of added and removed systems. After a snapshot is loaded, those
    /// step numbers belong to a different timeline.
    pub(crate) fn clear_step_history(&mut self) {
        self.discard_removed_if(|_, _, _| true);
        self.added_steps.clear();
        self.undone_steps = None;
    }

    /// Returns the sorted snapshot names of the finished once-systems of `leaf`.
    pub(crate) fn list_finished_names(&self, leaf: Leaf) -> Vec<String> {
        let state = &self.phases[leaf.index];
        let saved = state.saved.iter();
        let finished = saved.filter(|(_, id)| self.flags.finished.contains(*id));
        let names = finished.map(|(name, _)| name);
        let names = names.chain(&state.unmatched_finished_names);
        let mut names = Vec::from_iter(names.map(|name| name.to_string()));
        names.sort_unstable();
        names
    }

    /// Marks exactly the once-systems of `leaf` in `names` as finished. Does nothing for a leaf
    /// that is excluded from snapshots.
    pub(crate) fn restore_finished(&mut self, leaf: Leaf, names: &[String]) {
        if leaf.is_excluded_from_snapshots() {
            return;
        }
        let mut names = names.iter().map(|name| name.as_str().into()).collect();
        for id in Vec::from_iter(self.phases[leaf.index].saved.values().copied()) {
            let finished = self.take_snapshot_name(id, &mut names);
            if finished != self.flags.finished.contains(&id) {
                self.set_finished(id, finished);
                self.mark_flags_changed(leaf);
            }
        }
        self.phases[leaf.index].unmatched_finished_names = names;
    }
}
