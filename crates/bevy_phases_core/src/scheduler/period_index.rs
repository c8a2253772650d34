//! Finds the systems that are due on a tick, at a cost proportional to their number.

use super::plan_entry::PlanEntry;
use crate::system::Gate;

/// The data that a run needs from an entry in the common case. It is small because memory reads
/// dominate the cost of running a leaf.
#[derive(Clone, Copy)]
pub(super) struct DueSystem {
    /// The entry's index in the plan.
    pub(super) index: u32,
    pub(super) barrier_count: u32,
    pub(super) queues_commands: bool,
    pub(super) kind: DispatchKind,
}

/// Selects the code path that runs a system.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DispatchKind {
    /// The system has no run condition.
    Plain,
    /// The system has exactly one condition group, with this index.
    Conditional(u32),
    /// The system waits for exactly one resource, with this component index.
    Waiting(u32),
    /// The system has several of either, or [must run alone](PlanEntry::must_run_alone).
    General,
}

impl DueSystem {
    fn new(index: u32, entry: &PlanEntry) -> Self {
        let kind = match (&entry.awaited[..], &*entry.condition_groups) {
            ([resource], _) => DispatchKind::Waiting(resource.index() as u32),
            _ if entry.must_run_alone() => DispatchKind::General,
            ([], []) => DispatchKind::Plain,
            ([], [group]) => DispatchKind::Conditional(*group),
            _ => DispatchKind::General,
        };
        Self {
            index,
            barrier_count: entry.barrier_count,
            queues_commands: entry.flags.queues_commands,
            kind,
        }
    }
}

/// The runnable systems of a plan, indexed by gate. It excludes disabled, idle, removed and
/// finished systems.
#[derive(Default)]
pub(super) struct PeriodIndex {
    ungated: Vec<DueSystem>,
    /// Sorted by each entry's first gate.
    gated: Vec<(Gate, DueSystem)>,
    /// One gate for each period in `gated`.
    periods: Vec<Gate>,
    /// Scratch buffer: the gated systems that are due.
    open: Vec<DueSystem>,
    /// Scratch buffer: `open` merged with `ungated`.
    merged: Vec<DueSystem>,
}

impl PeriodIndex {
    pub(super) fn is_empty(&self) -> bool {
        self.ungated.is_empty() && self.gated.is_empty()
    }

    /// Returns the due systems in plan order. Calls `get_tick` only if some system has a gate.
    #[inline]
    pub(super) fn get_due_systems(
        &mut self,
        entries: &[PlanEntry],
        get_tick: impl FnOnce() -> u64,
    ) -> &[DueSystem] {
        if self.gated.is_empty() {
            return &self.ungated;
        }
        self.merge_due_systems(entries, get_tick())
    }

    fn merge_due_systems(&mut self, entries: &[PlanEntry], tick: u64) -> &[DueSystem] {
        self.open.clear();
        for gate in self.periods.iter().map(|period| period.open_at(tick)) {
            let first = self.gated.partition_point(|(other, _)| *other < gate);
            let candidates = self.gated[first..].iter();
            for (_, system) in candidates.take_while(|(other, _)| *other == gate) {
                let other_gates = &entries[system.index as usize].gates[1..];
                if other_gates.iter().all(|gate| gate.is_open(tick)) {
                    self.open.push(*system);
                }
            }
        }
        self.open.sort_unstable_by_key(|system| system.index);

        self.merged.clear();
        let mut ungated = &self.ungated[..];
        for &system in &self.open {
            let split = ungated.partition_point(|other| other.index < system.index);
            self.merged.extend_from_slice(&ungated[..split]);
            self.merged.push(system);
            ungated = &ungated[split..];
        }
        self.merged.extend_from_slice(ungated);
        &self.merged
    }

    /// Rebuilds the index from the `entries` for which `is_included` returns `true`.
    pub(super) fn rebuild(
        &mut self,
        entries: &mut [PlanEntry],
        mut is_included: impl FnMut(&mut PlanEntry) -> bool,
    ) {
        self.ungated.clear();
        self.gated.clear();
        for (index, entry) in (0..).zip(entries) {
            if is_included(entry) {
                match entry.gates.first() {
                    Some(gate) => self.gated.push((*gate, DueSystem::new(index, entry))),
                    None => self.ungated.push(DueSystem::new(index, entry)),
                }
            }
        }
        self.gated
            .sort_unstable_by_key(|(gate, system)| (*gate, system.index));
        self.periods.clear();
        self.periods
            .extend(self.gated.iter().map(|(gate, _)| *gate));
        self.periods.dedup_by_key(|gate| gate.period());
        // Reserve the worst case, so that no later frame allocates.
        self.open.clear();
        self.open.reserve(self.gated.len());
        self.merged.clear();
        self.merged.reserve(self.gated.len() + self.ungated.len());
    }
}
