//! The API for add-on authors, such as a physics integration. A game does not need it.
//!
//! | To | Use |
//! |---|---|
//! | Run systems at a fixed position relative to user systems | [`Slot`], [`Place`] |
//! | Find out which types fixed systems read and write | [`StepFootprint`], [`ScheduleSurvey`] |
//! | Inspect the frame, the clock or the tree | [`FrameStatus`], [`Moment`], [`PhaseTree`] |
//! | Save state that is not a component in checkpoints | [`CheckpointParticipant`] |
//! | React to a checkpoint, a restore or the start of a replay | [`HistoryStage`], [`FreshStart`] |
//! | Profile or trace systems | [`PhaseTimes`], [`Tracer`] |
//! | Replace the scheduler | [`Pipeline`] |
//!
//! The [guide](crate::guide::extending) has examples.

#[cfg(feature = "serialize")]
#[doc(inline)]
pub use bevy_phases_core::FormatVersion;
#[doc(inline)]
pub use bevy_phases_core::{
    DefaultPipeline, FootprintChanged, FrameStatus, Gate, Leaf, Moment, MomentError, OutOfTurn,
    PhaseTimes, PhaseTimings, PhaseTree, PhasesCorePlugin, Pipeline, Place, Retired,
    ScheduleRestored, ScheduleSurvey, Slot, StepFootprint, StepMemory, StepSchedule,
    SystemFootprint, TracedTurn, Tracer, at_speed, holding, stands_still,
};

pub use crate::checkpoint::participant::{CheckpointParticipant, HistoryStage};
pub use crate::registry::chunk::WriteInPlace;
pub use crate::schedule::replay_started::FreshStart;
