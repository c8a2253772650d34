//! Benchmarks manually requested steps with Rapier, comparing Bevy's default executors ("untuned")
//! with single-threaded ones ("tuned").

use benches::{create_phases_app, make_single_threaded};
use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;

use crate::table::{Comparison, Table, Workload, measure_repeatedly};

const REPLAY_STEPS: u32 = 1000;

/// A horizontal velocity whose sign flips in each step, which keeps the body awake.
#[derive(Component, Reflect, Clone)]
struct Pusher(f32);

/// Creates a game with `body_count` balls on a floor.
fn create_game(body_count: u32, is_single_threaded: bool) -> App {
    let reverse_velocities = |mut query: Query<(&mut Pusher, &mut Velocity)>| {
        for (mut pusher, mut velocity) in &mut query {
            pusher.0 = -pusher.0;
            velocity.linear.x = pusher.0;
        }
    };
    let mut app = create_phases_app();
    app.add_plugins((TransformPlugin, ReplayPlugin, PhasesRapierPlugin::default()))
        .simulate::<Pusher>()
        .add_systems(Phase::FixedUpdate, reverse_velocities);
    let world = app.world_mut();
    world.spawn((
        Collider::cuboid(900.0, 1.0),
        Transform::from_xyz(0.0, -1.5, 0.0),
    ));
    for index in 0..body_count {
        let body = (RigidBody::Dynamic, Velocity::zero(), Collider::ball(0.5));
        world.spawn((
            body,
            Pusher(1.0),
            Transform::from_xyz(index as f32 * 1.5, 0.0, 0.0),
        ));
    }
    if is_single_threaded {
        make_single_threaded(app)
    } else {
        app
    }
}

/// Times the creation of a game and its verification of a replay of `REPLAY_STEPS` steps.
fn measure_verification(body_count: u32, is_single_threaded: bool) -> Workload {
    let mut app = create_game(body_count, true);
    app.world_mut().start_recording(0).unwrap();
    app.run_startup();
    app.step_fixed(REPLAY_STEPS).unwrap();
    measure_repeatedly(app.world_mut().stop_recording().unwrap(), move |replay| {
        create_game(body_count, is_single_threaded)
            .verify_replay(replay.clone())
            .unwrap();
    })
}

/// Times one call of `step_fixed(1)`.
fn measure_step_fixed(body_count: u32, is_single_threaded: bool) -> Workload {
    let mut app = create_game(body_count, is_single_threaded);
    app.update();
    measure_repeatedly(app, |app| app.step_fixed(1).unwrap())
}

/// Times a rollback followed by eight steps.
fn measure_resimulation(body_count: u32, is_single_threaded: bool) -> Workload {
    let mut app = create_game(body_count, is_single_threaded);
    (0..20).for_each(|_| app.update());
    let checkpoint = app.checkpoint().unwrap();
    measure_repeatedly(app, move |app| {
        app.rollback_to(&checkpoint).unwrap();
        (0..8).for_each(|_| app.step_fixed(1).unwrap());
    })
}

/// Runs the "untuned beside tuned" rows.
pub fn run_benchmarks(table: &mut Table) {
    let benchmarks: [(_, fn(_, _) -> Workload); 3] = [
        ("verifying 1000 steps", measure_verification),
        ("step_fixed", measure_step_fixed),
        ("resimulating 8 steps", measure_resimulation),
    ];
    for (name, measure) in benchmarks {
        for body_count in [5, 200] {
            table.run_row(
                "untuned beside tuned",
                format!("{name}, {body_count} bodies"),
                || {
                    Comparison::new(measure(body_count, false))
                        .with_reference(measure(body_count, true))
                },
            );
        }
    }
}
