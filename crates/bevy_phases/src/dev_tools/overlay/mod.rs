//! A debug overlay in Bevy's UI that shows the fixed clock, the phases and a timeline.
//!
//! One exclusive system, in `update`, runs before each frame. It consumes the overlay's keys and
//! clicks (`input`), applies them, and refreshes two UI roots: the `panel`, which contains the
//! step `graph` and the `tree` of phases, and the `timeline`. All are built from `widgets`.

// In dependency order: a module imports only from earlier groups.
mod settings;
mod widgets;

mod graph;
mod input;
mod timeline;
mod tree;

mod panel;

mod update;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_phases_core::{Hook, PhaseAppExt, Place, Slot};

pub use settings::{OverlayKeys, PhaseOverlay};

/// Draws a debug overlay with a graph of the steps, the run times of the phases and a timeline. It
/// has keys to pause, single-step and change the speed. [`PhaseOverlay`] contains its settings.
///
/// It requires [`PhasesPlugin`](crate::PhasesPlugin). To be visible, it also needs Bevy's UI and a
/// camera.
#[doc(alias("DebugOverlay", "profiler"))]
#[derive(Clone, Copy, Debug, Default)]
pub struct PhaseOverlayPlugin;

/// The overlay's slot, late in `Hook::BeforeFrame`. No system has read the frame's input at that
/// point, and a hook still runs when phases are disabled.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct OverlaySystems;

impl Slot for OverlaySystems {
    fn place(&self) -> Place {
        Place::late(Hook::BeforeFrame, 0)
    }
}

impl Plugin for PhaseOverlayPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<PhaseOverlay>()
            .register_type::<PhaseOverlay>()
            .add_engine_systems(OverlaySystems, update::update_overlay);
    }
}
