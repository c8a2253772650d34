//! A small platformer with fixed-step physics, interpolation, rewind and replays. The controls are
//! listed on the screen.
//!
//! ```text
//! cargo run --example platformer --features window
//! cargo run --example platformer --features window -- --record run.json
//! cargo run --example platformer --features window -- --play run.json
//! ```
//!
//! - `player` and `level`: the simulation, which runs in fixed steps.
//! - `art`, `camera`, `hud` and `scenery`: rendering, which is not rolled back.
//! - `menu`: a pause menu on the state stack.
//! - `rewind` and `recording`: history and replays.
//! - `tools`: debug keys for interpolation and the fixed timestep.

mod art;
mod camera;
mod hud;
mod level;
mod menu;
mod player;
mod recording;
mod rewind;
mod scenery;
mod tools;

use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_phases_rapier2d::PhasesRapierPlugin;

fn main() -> AppExit {
    let window = Window {
        title: "bevy_phases platformer".into(),
        ..default()
    };
    let window_plugin = WindowPlugin {
        primary_window: Some(window),
        ..default()
    };
    let mut app = App::new();
    app.add_plugins(
        DefaultPlugins
            .set(window_plugin)
            // Nearest-neighbor sampling keeps the pixel art sharp.
            .set(ImagePlugin::default_nearest()),
    )
    .add_plugins((PhasesPlugin, AdaptiveExecutorPlugin, ReplayPlugin))
    .add_plugins((SequencePlugin, SpriteAnimationPlugin, DebugFramePlugin))
    .add_plugins(PhaseOverlayPlugin)
    .add_plugins(PhasesRapierPlugin::pixels_per_meter(100.0).with_substeps(2))
    .init_resource::<art::Art>()
    // Within a phase, systems run in registration order, so the order of these plugins matters.
    .add_plugins((tools::plugin, menu::plugin, level::plugin, player::plugin))
    .add_plugins((rewind::plugin, camera::plugin, scenery::plugin, hud::plugin))
    .add_systems(Phase::Shutdown, |step_count: Res<FixedStepCount>| {
        info!("shutting down after {} steps", step_count.get());
    });
    if let Err(error) = recording::apply_arguments(&mut app) {
        error!("{error}");
        return AppExit::error();
    }
    app.run()
}
