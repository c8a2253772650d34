//! The overlay's settings and key bindings.

use bevy_ecs::prelude::*;
use bevy_input::keyboard::KeyCode;
use bevy_reflect::prelude::*;

/// The settings of [`PhaseOverlayPlugin`](crate::PhaseOverlayPlugin). They may be changed at any
/// time.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// let mut overlay = PhaseOverlay { is_shown: false, ..default() };
/// overlay.keys.pause = Some(KeyCode::Pause);
/// App::new().insert_resource(overlay).add_plugins(PhaseOverlayPlugin);
/// ```
#[derive(Resource, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(Resource, Default)]
pub struct PhaseOverlay {
    /// Whether the overlay is visible. A hidden overlay has no entities, and consumes only the
    /// [`show`](OverlayKeys::show) key.
    pub is_shown: bool,
    /// Whether the overlay lists the phases and their systems. Profiling is enabled while it does.
    pub shows_tree: bool,
    /// The key bindings. The overlay consumes these keys, so user systems do not receive them.
    pub keys: OverlayKeys,
}

impl Default for PhaseOverlay {
    fn default() -> Self {
        Self {
            is_shown: true,
            shows_tree: true,
            keys: OverlayKeys::default(),
        }
    }
}

/// The overlay's key bindings. `None` leaves an action unbound.
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq)]
pub struct OverlayKeys {
    /// Shows or hides the overlay. F3 by default.
    pub show: Option<KeyCode>,
    /// Shows or hides the tree of phases and systems. F4 by default.
    pub tree: Option<KeyCode>,
    /// Pauses or resumes `Time<Virtual>`. F6 by default.
    pub pause: Option<KeyCode>,
    /// Pauses `Time<Virtual>` and runs one step. F7 by default.
    pub step: Option<KeyCode>,
    /// Halves the relative speed of `Time<Virtual>`. F8 by default.
    pub slower: Option<KeyCode>,
    /// Doubles the relative speed of `Time<Virtual>`. F9 by default.
    pub faster: Option<KeyCode>,
}

impl Default for OverlayKeys {
    fn default() -> Self {
        Self {
            show: Some(KeyCode::F3),
            tree: Some(KeyCode::F4),
            pause: Some(KeyCode::F6),
            step: Some(KeyCode::F7),
            slower: Some(KeyCode::F8),
            faster: Some(KeyCode::F9),
        }
    }
}

/// The command that a key of [`OverlayKeys`] triggers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    ToggleOverlay,
    ToggleTree,
    TogglePause,
    SingleStep,
    HalveSpeed,
    DoubleSpeed,
}

impl OverlayKeys {
    /// Iterates over the bound keys, each with its action and its caption, in display order.
    pub(super) fn bindings(self) -> impl Iterator<Item = (KeyCode, Action, &'static str)> {
        [
            (self.pause, Action::TogglePause, "pause"),
            (self.step, Action::SingleStep, "step"),
            (self.show, Action::ToggleOverlay, "hide"),
            (self.slower, Action::HalveSpeed, "slower"),
            (self.faster, Action::DoubleSpeed, "faster"),
            (self.tree, Action::ToggleTree, "tree"),
        ]
        .into_iter()
        .filter_map(|(key, action, caption)| Some((key?, action, caption)))
    }
}
