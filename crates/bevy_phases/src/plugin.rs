//! The plugin that installs the scheduler and the subjects that every app uses.

use bevy_app::{App, Plugin};
use bevy_phases_core::PhasesCorePlugin;

use crate::checkpoint::add_checkpoints;
use crate::gameplay::delayed_commands::add_delayed_commands;
use crate::gameplay::ttl::add_ttl;
use crate::input::add_input_latch;
use crate::interpolation::add_interpolation;
use crate::schedule::add_slots;
use crate::state::add_step_transitions;

/// Adds the phase tree, registration-order scheduling and the capped fixed timestep, together with
/// input latching, state transitions between steps, checkpoints, interpolation and TTL.
///
/// It requires Bevy's `TimePlugin`, which `DefaultPlugins` and `MinimalPlugins` include. The
/// plugins can be added in any order.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// # use std::time::Duration;
/// let mut app = App::new();
/// app.add_plugins((MinimalPlugins, PhasesPlugin))
///     .insert_resource(Time::<Fixed>::from_hz(50.0))
///     .run_frame(Duration::from_millis(50));
/// assert_eq!(app.world().resource::<FixedStepCount>().get(), 2);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PhasesPlugin;

impl Plugin for PhasesPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(PhasesCorePlugin);
        add_slots(app);
        add_checkpoints(app);
        add_step_transitions(app);
        add_input_latch(app);
        add_interpolation(app);
        add_ttl(app);
        add_delayed_commands(app);
        #[cfg(feature = "gizmos")]
        crate::dev_tools::gizmos::add_late_gizmo_collection(app);
    }

    /// Adds `GilrsPlugin` if the app has `InputPlugin` and lacks it. Adding it in `build` would
    /// make a later `DefaultPlugins` panic on the duplicate.
    #[cfg(feature = "gamepad")]
    fn finish(&self, app: &mut App) {
        if app.is_plugin_added::<bevy_input::InputPlugin>()
            && !app.is_plugin_added::<bevy_gilrs::GilrsPlugin>()
        {
            app.add_plugins(bevy_gilrs::GilrsPlugin);
        }
    }
}
