//! Saves and restores the state of the schedule and of its systems. Components and resources are
//! not included: checkpoints in `bevy_phases` add those.
//!
//! | Type | Contents | Used for |
//! |---|---|---|
//! | [`ScheduleSnapshot`] | The fixed clock and the state of every leaf | Saved games, rollback |
//! | [`StepSchedule`] | The state of the leaves that run in steps | The start of a replay |
//! | [`StepMemory`] | Each fixed system's last-run tick and unread messages | Rollback in one process |
//!
//! The state of a leaf is its disabled flag, its run count and its finished once-systems. The first
//! two types save and restore it through `leaf_snapshot`, and support serde with the `serialize`
//! feature.

#[cfg(feature = "serialize")]
mod format_version;
mod leaf_snapshot;
mod schedule;
mod step_schedule;
mod system_state;

#[cfg(feature = "serialize")]
pub use format_version::FormatVersion;
pub use schedule::{ScheduleRestored, ScheduleSnapshot};
pub use step_schedule::StepSchedule;
pub use system_state::StepMemory;
