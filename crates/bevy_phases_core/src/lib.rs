#![doc = include_str!("../README.md")]
//!
//! # Modules
//!
//! Each module imports only those above it in this table. Every public item is also re-exported at
//! the crate root.
//!
//! | Module | Contents |
//! |---|---|
//! | [`phase`] | Phase labels, hooks, slots and the phase tree |
//! | [`clock`] | The fixed clock: its configuration, accumulator and step count |
//! | [`system`] | System adapters (named, periodic, run-once) and system access |
//! | [`scheduler`] | The default scheduler, which orders and runs the systems of each phase |
//! | [`message`] | Message retention and rollback for readers that do not run in every frame |
//! | [`runner`] | Startup, the frame loop, the fixed loop and shutdown |
//! | [`snapshot`] | Saving and restoring the state of the schedule and of its systems |
//! | [`ext`] | The plugin, the `App`, `World` and `Commands` extension traits, and [`Pipeline`] |
#![cfg_attr(docsrs, feature(doc_cfg))]

mod bevy_internals;
mod error;
mod unwind;

pub mod clock;
pub mod ext;
pub mod message;
pub mod phase;
pub mod runner;
pub mod scheduler;
pub mod snapshot;
pub mod system;

#[doc(no_inline)]
pub use clock::{
    FixedOverload, FixedStepConfig, FixedStepCount, FixedTiming, FrameStatus, MAX_DELTA, Moment,
    MomentError, at_speed, is_resimulating, stands_still,
};
pub use error::PhaseError;
#[doc(no_inline)]
pub use ext::{
    DefaultPipeline, PhaseAppExt, PhaseCommandsExt, PhaseControl, PhaseList, PhaseRow,
    PhaseWorldExt, PhasesCorePlugin, Pipeline, SystemList,
};
#[doc(no_inline)]
pub use message::Removed;
#[doc(no_inline)]
pub use phase::{
    AllGroups, FixedUpdateGroup, Hook, Leaf, MainGroup, Phase, PhaseSpec, PhaseTimings, PhaseTree,
    Place, RenderGroup, ShutdownGroup, Slot, StartupGroup,
};
#[doc(no_inline)]
pub use runner::OutOfTurn;
#[doc(no_inline)]
pub use scheduler::{
    FootprintChanged, PhaseTimes, StepFootprint, SyncProgress, SystemRow, SystemStatus, TracedTurn,
    Tracer,
};
#[cfg(feature = "serialize")]
#[doc(no_inline)]
pub use snapshot::FormatVersion;
#[doc(no_inline)]
pub use snapshot::{ScheduleRestored, ScheduleSnapshot, StepMemory, StepSchedule};
#[doc(no_inline)]
pub use system::{
    Gate, IntoOnceSystem, IntoPhaseSystem, Named, Retired, ScheduleSurvey, SystemAdapters,
    SystemFootprint, ticks_per_step,
};
pub use unwind::holding;
