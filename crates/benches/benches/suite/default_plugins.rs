//! Benchmarks the main world of a `DefaultPlugins` game, without a window or a GPU.

use benches::TIMESTEP;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::settings::WgpuSettings;
use bevy::time::TimeUpdateStrategy;
use bevy_phases::prelude::*;

use crate::table::{Comparison, Table, Workload, measure_frames};

/// Times frames with `sprite_count` rotating sprites. `is_adaptive` adds `PhasesPlugin` and
/// `AdaptiveExecutorPlugin`; otherwise the app is unmodified Bevy.
fn measure_sprite_game(sprite_count: usize, is_adaptive: bool) -> Workload {
    let no_gpu = WgpuSettings {
        backends: None,
        ..default()
    };
    let render_plugin = RenderPlugin {
        render_creation: no_gpu.into(),
        ..default()
    };
    let mut app = App::new();
    app.add_plugins(DefaultPlugins.set(render_plugin).disable::<LogPlugin>())
        .insert_resource(TimeUpdateStrategy::ManualDuration(TIMESTEP))
        .add_systems(
            FixedUpdate,
            |mut transforms: Query<&mut Transform, With<Sprite>>| {
                transforms
                    .iter_mut()
                    .for_each(|mut transform| transform.rotate_z(0.1));
            },
        );
    if is_adaptive {
        app.add_plugins((PhasesPlugin, AdaptiveExecutorPlugin));
    }
    app.finish();
    app.cleanup();
    app.world_mut().spawn(Camera2d);
    app.world_mut()
        .spawn_batch(vec![Sprite::sized(Vec2::ONE); sprite_count]);
    measure_frames(app)
}

/// Runs the "DefaultPlugins" rows.
pub fn run_benchmarks(table: &mut Table) {
    for sprite_count in [100, 10_000, 100_000] {
        table.run_row(
            "DefaultPlugins",
            format!("{sprite_count} sprites, adaptive"),
            || {
                Comparison::new(measure_sprite_game(sprite_count, true))
                    .with_reference(measure_sprite_game(sprite_count, false))
            },
        );
    }
}
