//! Shows that Rapier physics in fixed steps does not depend on the frame rate.
//!
//! A ball hits a stack of crates, once at 30 and once at 144 frames per second. The final positions
//! of the crates are bit-identical.
//!
//! ```text
//! cargo run --example physics_3d
//! ```

use std::time::Duration;

use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_phases_rapier3d::PhasesRapierPlugin;
use bevy_rapier3d::prelude::*;

#[derive(Component)]
struct Crate;

fn main() {
    let [positions_at_30_fps, positions_at_144_fps] = [30, 144].map(|fps| {
        let positions = simulate_scene(fps);
        println!("at {fps} fps the crates end at {positions:?}");
        positions
    });
    assert_eq!(positions_at_30_fps, positions_at_144_fps);
}

/// Simulates three seconds at `fps` frames per second, and returns the position of each crate.
fn simulate_scene(fps: u32) -> Vec<Vec3> {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, PhasesPlugin))
        // Replaces `RapierPhysicsPlugin`, and advances the physics once in each fixed step.
        .add_plugins(PhasesRapierPlugin::default())
        .add_systems(Phase::Startup, spawn_scene)
        .add_systems(Phase::FixedLast, pause_after_three_seconds);
    while !app.world().resource::<Time<Virtual>>().is_paused() {
        app.run_frame(Duration::from_secs(1) / fps);
    }
    let mut crates = app.world_mut().query_filtered::<&Transform, With<Crate>>();
    crates
        .iter(app.world())
        .map(|transform| transform.translation)
        .collect()
}

/// Spawns the floor, three stacked crates, and a ball that moves towards the crates.
fn spawn_scene(mut commands: Commands) {
    commands.spawn((
        Collider::cuboid(20.0, 0.5, 20.0),
        Transform::from_xyz(0.0, -0.5, 0.0),
    ));
    for height in [0.5, 1.5, 2.5] {
        commands.spawn((
            Crate,
            RigidBody::Dynamic,
            Collider::cuboid(0.5, 0.5, 0.5),
            Transform::from_xyz(0.0, height, 0.0),
        ));
    }
    commands.spawn((
        RigidBody::Dynamic,
        Collider::ball(0.4),
        Velocity::linear(Vec3::new(12.0, 0.0, 0.5)),
        Transform::from_xyz(-3.0, 1.8, 0.0),
    ));
}

/// Pauses virtual time from inside a step, so that the simulation ends on the same step at every
/// frame rate.
fn pause_after_three_seconds(
    fixed_time: Res<Time<Fixed>>,
    mut virtual_time: ResMut<Time<Virtual>>,
) {
    if fixed_time.elapsed_secs() >= 3.0 {
        virtual_time.pause();
    }
}
