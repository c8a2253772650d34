//! Merges the phases and hooks into Bevy's schedule order.

use bevy_app::{
    FixedPostUpdate, FixedPreUpdate, FixedUpdate, Last, PostStartup, PostUpdate, PreStartup,
    PreUpdate, RunFixedMainLoop, Startup, Update,
};
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};

use crate::phase::{Hook, Phase};

/// One item in the execution order of startup, a frame or a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FrameEntry {
    Phase(Phase),
    /// A schedule that belongs to Bevy or to another plugin.
    Schedule(InternedScheduleLabel),
    Hook(Hook),
    /// Retries unfinished startup systems and runs the convergence passes.
    BeginFrame,
    /// Runs Bevy's `RunFixedMainLoop`, which runs the steps that are due.
    FixedLoop,
    /// Ends the frame for profiling.
    EndFrame,
}

/// Inserts entries next to Bevy's schedules. Each method panics if its `anchor` schedule has been
/// removed from the schedule order.
struct LayoutBuilder(Vec<FrameEntry>);

impl LayoutBuilder {
    fn new(labels: &[InternedScheduleLabel]) -> Self {
        Self(labels.iter().copied().map(FrameEntry::Schedule).collect())
    }

    fn find_index(&self, anchor: impl ScheduleLabel) -> usize {
        let expected = FrameEntry::Schedule(anchor.intern());
        let index = self.0.iter().position(|entry| *entry == expected);
        index.unwrap_or_else(|| {
            panic!(
                "phases are ordered relative to Bevy's `{anchor:?}`: keep it in the schedule order"
            )
        })
    }

    fn insert_before(&mut self, anchor: impl ScheduleLabel, entry: FrameEntry) {
        self.0.insert(self.find_index(anchor), entry);
    }

    fn insert_after(&mut self, anchor: impl ScheduleLabel, entries: &[FrameEntry]) {
        let index = self.find_index(anchor) + 1;
        self.0.splice(index..index, entries.iter().copied());
    }
}

/// Returns the execution order of startup, given `MainScheduleOrder::startup_labels`.
pub(crate) fn build_startup(labels: &[InternedScheduleLabel]) -> Vec<FrameEntry> {
    let mut order = LayoutBuilder::new(labels);
    order.insert_after(PreStartup, &[FrameEntry::Phase(Phase::PreStartup)]);
    order.insert_after(Startup, &[FrameEntry::Phase(Phase::Startup)]);
    order.insert_before(PostStartup, FrameEntry::Phase(Phase::PostStartup));
    order.0
}

/// Returns the execution order of a frame, given `MainScheduleOrder::labels`.
pub(crate) fn build_frame(labels: &[InternedScheduleLabel]) -> Vec<FrameEntry> {
    let mut order = LayoutBuilder::new(labels);
    let first_entries = [
        FrameEntry::BeginFrame,
        FrameEntry::Phase(Phase::Ingress),
        FrameEntry::Phase(Phase::First),
        FrameEntry::Phase(Phase::PreUpdate),
        FrameEntry::Hook(Hook::AfterPreUpdate),
    ];
    order.insert_after(PreUpdate, &first_entries);
    let loop_index = order.find_index(RunFixedMainLoop);
    order.0[loop_index] = FrameEntry::Hook(Hook::AfterStateTransition);
    order.0.insert(loop_index + 1, FrameEntry::FixedLoop);
    order.insert_after(Update, &[FrameEntry::Phase(Phase::Update)]);
    order.insert_before(PostUpdate, FrameEntry::Phase(Phase::PostUpdate));
    order.insert_after(PostUpdate, &Phase::RENDER.map(FrameEntry::Phase));
    order.insert_before(Last, FrameEntry::Phase(Phase::Last));
    order.insert_before(Last, FrameEntry::EndFrame);
    order.0
}

/// Returns the entries that each leaf of `Phase::FIXED` runs, given
/// `FixedMainScheduleOrder::labels`.
///
/// Another plugin's schedule belongs to the preceding leaf, so that it is disabled and rolled back
/// with the fixed group.
pub(crate) fn build_step(labels: &[InternedScheduleLabel]) -> [Vec<FrameEntry>; 5] {
    let mut order = LayoutBuilder::new(labels);
    order.0.insert(0, FrameEntry::Phase(Phase::FixedFirst));
    order.insert_after(FixedPreUpdate, &[FrameEntry::Phase(Phase::FixedPreUpdate)]);
    order.insert_after(FixedUpdate, &[FrameEntry::Phase(Phase::FixedUpdate)]);
    order.insert_before(FixedPostUpdate, FrameEntry::Phase(Phase::FixedPostUpdate));
    order.0.push(FrameEntry::Phase(Phase::FixedLast));

    let mut leaves = [const { Vec::new() }; 5];
    let mut leaf_index = 0;
    for entry in order.0 {
        let is_owner = |phase: &Phase| {
            entry == FrameEntry::Phase(*phase)
                || Some(entry) == phase.bevy_schedule().map(FrameEntry::Schedule)
        };
        leaf_index = Phase::FIXED.iter().position(is_owner).unwrap_or(leaf_index);
        leaves[leaf_index].push(entry);
    }
    leaves
}
