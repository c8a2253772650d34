//! Tools for inspecting and tuning an app: an overlay, diagnostics, debug shapes and an adaptive
//! executor.
//!
//! Each tool is an independent plugin, and none of them changes the simulation's logic.
//!
//! - [`PhaseDiagnosticsPlugin`] publishes the fixed clock's counters, and optionally the run time
//!   of each phase and system, as Bevy diagnostics.
//! - [`DebugFramePlugin`] adds the [`DebugFrame`], a queue of debug shapes that any phase can write
//!   to. With the `gizmos` feature, the shapes are drawn as gizmos.
//! - `PhaseOverlayPlugin`, with the `overlay` feature, shows a graph of the steps, a profile of the
//!   phases and a timeline in Bevy's UI. It has keys to pause, single-step and change the speed.
//! - [`AdaptiveExecutorPlugin`] runs each of Bevy's schedules on the executor, single-threaded or
//!   multi-threaded, that it measures to be faster.

mod adaptive_executor;
pub(crate) mod debug_frame;
pub(crate) mod diagnostics;
#[cfg(feature = "gizmos")]
pub(crate) mod gizmos;
#[cfg(feature = "overlay")]
pub(crate) mod overlay;

pub use adaptive_executor::AdaptiveExecutorPlugin;
pub use debug_frame::{DebugFrame, DebugFramePlugin, DebugShape, DrainDebugFrame};
pub use diagnostics::PhaseDiagnosticsPlugin;
#[cfg(feature = "overlay")]
pub use overlay::{OverlayKeys, PhaseOverlay, PhaseOverlayPlugin};
