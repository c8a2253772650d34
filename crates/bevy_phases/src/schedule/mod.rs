//! The phase tree, the fixed timestep and the kinds of system.
//!
//! A frame runs the leaves of a tree of [`Phase`]s, interleaved with Bevy's own schedules. The
//! systems of a phase run in registration order. The phases of [`FixedUpdateGroup`] run once per
//! step, as often as the accumulator in [`FixedTiming`] and the cap in [`FixedStepConfig`] allow.
//!
//! | To | Use |
//! |---|---|
//! | Add systems and hooks, or drive frames by hand | [`PhaseAppExt`] |
//! | Enable, disable, run or list phases and systems | [`PhaseControl`] |
//! | Name a system, or run it every Nth step or once | [`SystemAdapters`], [`IntoOnceSystem`] |
//! | Order a system against the built-in ones | [`PhaseSystems`], [`HookSystems`] |
//! | Save the clock and the phase flags | [`ScheduleSnapshot`] |
//!
//! The scheduler is implemented in [`bevy_phases_core`], and re-exported here.

mod lazy_activation;
pub(crate) mod replay_started;
mod resource_scope;
mod slots;

#[doc(inline)]
pub use bevy_phases_core::{
    AllGroups, FixedOverload, FixedStepConfig, FixedStepCount, FixedTiming, FixedUpdateGroup, Hook,
    IntoOnceSystem, IntoPhaseSystem, MAX_DELTA, MainGroup, Named, Phase, PhaseAppExt,
    PhaseCommandsExt, PhaseControl, PhaseError, PhaseList, PhaseRow, PhaseSpec, PhaseWorldExt,
    Removed, RenderGroup, ScheduleSnapshot, ShutdownGroup, StartupGroup, SyncProgress,
    SystemAdapters, SystemList, SystemRow, SystemStatus, is_resimulating, ticks_per_step,
};
pub(crate) use lazy_activation::{disable_until_added, on_first_added, on_fixed_access_changed};
pub(crate) use resource_scope::{scope_field, scope_query, scope_resource};
pub(crate) use slots::add_slots;
pub use slots::{HookSystems, PhaseSystems};
