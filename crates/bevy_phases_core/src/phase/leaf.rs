//! The identifier and the run-time state of a leaf.

use core::time::Duration;
use std::sync::Arc;

use bevy_ecs::schedule::InternedScheduleLabel;

use super::hook::Hook;
use super::label::Phase;

/// The number of built-in phases and hooks.
pub(crate) const BUILT_IN_LEAVES: usize = Phase::ALL.len() + Hook::ALL.len();

/// Identifies a phase that contains systems. It is passed to the methods of a
/// [`Pipeline`](crate::Pipeline).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// The index in `PhaseTree::leaves`: built-in phases, then hooks, then custom leaves.
    pub(crate) index: usize,
    pub(super) label: InternedScheduleLabel,
}

impl Leaf {
    /// Returns the label that systems are added to.
    pub fn label(&self) -> InternedScheduleLabel {
        self.label
    }

    /// Returns the built-in phase, or `None` for a custom leaf.
    pub fn phase(&self) -> Option<Phase> {
        Phase::ALL.get(self.index).copied()
    }

    /// Returns the hook, or `None` if this leaf is a phase.
    pub(crate) fn hook(&self) -> Option<Hook> {
        let index = self.index.checked_sub(Phase::ALL.len())?;
        Hook::ALL.get(index).copied()
    }

    pub(crate) fn is_custom(&self) -> bool {
        self.index >= BUILT_IN_LEAVES
    }

    /// Returns the leaf's bit in a bit set of built-in leaves, or 0 for a custom leaf.
    pub(crate) fn bit(&self) -> u32 {
        if self.is_custom() { 0 } else { 1 << self.index }
    }

    pub(crate) fn is_fixed(&self) -> bool {
        self.phase().is_some_and(Phase::is_fixed)
    }

    /// Returns whether this leaf runs once in every step: a fixed phase or [`Hook::AfterStep`].
    pub(crate) fn runs_every_step(&self) -> bool {
        self.is_fixed() || self.hook() == Some(Hook::AfterStep)
    }

    /// Returns whether this leaf performs process-wide setup (startup or asset sync), which
    /// restoring a snapshot must not undo.
    pub(crate) fn is_excluded_from_snapshots(&self) -> bool {
        let is_setup = |phase| Phase::STARTUP.contains(&phase) || Phase::SYNC.contains(&phase);
        self.phase().is_some_and(is_setup) || self.hook() == Some(Hook::BeforeStartup)
    }
}

/// The run-time state of a leaf.
#[derive(Clone, Debug)]
pub(crate) struct LeafState {
    pub(crate) leaf: Leaf,
    /// Unique in the app and stable between runs, so that snapshots can use it as a key.
    pub(crate) name: Arc<str>,
    pub(crate) disabled: bool,
    /// Whether the leaf runs in every step, or a step has run it with `run_phase`.
    pub(crate) simulated: bool,
    /// The number of completed runs of a custom leaf. Always 0 for a built-in leaf.
    pub(crate) runs: u64,
    /// The execution time in the current frame, if profiling is enabled.
    pub(super) time_this_frame: Duration,
    /// The execution time in the previous frame, if profiling was enabled.
    pub(crate) time_last_frame: Duration,
}
