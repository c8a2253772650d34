//! An ordered tree of phases and a deterministic fixed timestep for Bevy, with lossless input,
//! interpolation, rollback and replay. The same input gives the same game at any frame rate.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_phases::prelude::*;
//!
//! fn read_input() {}
//! fn walk() {}
//! fn think() {}
//!
//! App::new()
//!     .add_plugins((MinimalPlugins, PhasesPlugin))
//!     // These run in this order, and see each key press exactly once.
//!     .add_systems(Phase::FixedUpdate, (read_input, walk, think.every(10)))
//!     .update();
//! ```
//!
//! The [`guide`] is the manual, and begins with [getting started](guide::getting_started).
//!
//! # Modules
//!
//! Each module is one subject, and depends only on those above it in this table. Every item is also
//! exported from the crate root, and the common ones from the [`prelude`].
//!
//! | Module | Subject |
//! |---|---|
//! | [`schedule`] | The phase tree, the fixed timestep, and named, periodic and once-systems |
//! | [`state`] | State transitions between steps, and pausing entities |
//! | [`registry`] | Which types and entities are simulated |
//! | [`checksum`] | Hashes of the simulated state, which detect a desync |
//! | [`checkpoint`] | Rollback and rewind |
//! | [`input`] | Input that reaches each step exactly once |
//! | [`transform`] | Up-to-date `GlobalTransform`s in steps |
//! | [`interpolation`] | Smooth motion between steps |
//! | [`gameplay`] | Lifetimes, sequences, sprite animation and a state stack |
//! | `replay` | Recording, playback and seeking, with the `serialize` feature |
//! | `determinism` | Finding the system that causes a desync, with the `serialize` feature |
//! | [`dev_tools`] | An overlay, diagnostics, debug shapes and executor tuning |
//! | [`extension`] | The API for add-on authors |
#![cfg_attr(docsrs, feature(doc_cfg))]

mod bevy_internals;
pub mod checkpoint;
pub mod checksum;
#[cfg(feature = "serialize")]
pub mod determinism;
pub mod dev_tools;
pub mod extension;
pub mod gameplay;
#[cfg(all(doc, not(doctest)))]
pub mod guide;
pub mod input;
pub mod interpolation;
mod plugin;
pub mod registry;
#[cfg(feature = "serialize")]
pub mod replay;
pub mod schedule;
pub mod state;
pub mod transform;

pub use plugin::PhasesPlugin;
#[doc(no_inline)]
pub use {
    checkpoint::*, dev_tools::*, extension::*, gameplay::*, input::*, interpolation::*,
    registry::*, schedule::*, state::*,
};
#[cfg(feature = "serialize")]
#[doc(no_inline)]
pub use {determinism::*, replay::*};

/// The items that most games need. No name conflicts with `bevy::prelude`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        AdaptiveExecutorPlugin, AllGroups, Checkpoint, DebugFrame, DebugFramePlugin, EaseAppExt,
        Eased, FixedInput, FixedOverload, FixedStepConfig, FixedStepCount, FixedTiming,
        FixedUpdateGroup, History, HistoryControl, HistoryError, HistoryPlugin, Hook, HookSystems,
        InputAppExt, IntoOnceSystem, MainGroup, Named, OnBlur, OnFocus, Paused, Phase, PhaseAppExt,
        PhaseCommandsExt, PhaseControl, PhaseError, PhaseSpec, PhaseSystems, PhaseWorldExt,
        PhasesPlugin, Pipeline, PreviousTransform, Removed, RenderGroup, Retire, ScheduleSnapshot,
        Sequence, SequenceClock, SequencePlayer, SequencePlugin, ShutdownGroup, SimulateAppExt,
        Simulated, StartupGroup, StateMember, StateStack, StateStackPlugin, StepInput,
        SyncProgress, SystemAdapters, Ttl, in_stack, is_resimulating, is_restoring, ticks_per_step,
    };
    #[cfg(feature = "serialize")]
    #[doc(no_inline)]
    pub use crate::{
        DeterminismCheck, Divergence, Replay, ReplayAppExt, ReplayPlugin, ReplaySeed, ReplayStatus,
        ReplayWorldExt, check_determinism,
    };
    #[cfg(feature = "overlay")]
    #[doc(no_inline)]
    pub use crate::{PhaseOverlay, PhaseOverlayPlugin};
    #[cfg(feature = "animation")]
    #[doc(no_inline)]
    pub use crate::{SpriteAnimation, SpriteAnimationPlugin, SpriteClip};
}
