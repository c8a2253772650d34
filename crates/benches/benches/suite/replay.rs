//! Benchmarks recording, serializing, verifying and seeking replays.

use std::hint::black_box;
use std::time::Duration;

use benches::{create_phases_app, make_single_threaded, send_key};
use bevy::input::mouse::MouseMotion;
use bevy::prelude::*;
use bevy_phases::prelude::*;

#[expect(dead_code, reason = "only the example prints the score")]
#[path = "../../../../examples/replay/game.rs"]
mod example;

use crate::table::{Comparison, Table, measure_repeatedly};

const STEPS_PER_HOUR: u32 = 64 * 3600;

/// Creates an empty game whose checksum differs in every step.
fn create_game() -> App {
    let mut app = create_phases_app();
    app.add_plugins(ReplayPlugin)
        .add_checksum(|count: Res<FixedStepCount>| count.get().wrapping_mul(0x9E37_79B9_7F4A_7C15));
    make_single_threaded(app)
}

/// Runs one frame of one step with synthetic input: four key presses per second, and mouse motion
/// in half of the steps.
fn run_step_with_input(app: &mut App) {
    let step = app.world().resource::<FixedStepCount>().get();
    if step.is_multiple_of(8) {
        let keys = [KeyCode::KeyW, KeyCode::KeyA, KeyCode::KeyD, KeyCode::Space];
        send_key(app, keys[step as usize / 16 % 4], step.is_multiple_of(16));
    }
    if step % 128 < 64 {
        let delta = Vec2::new((step % 23) as f32 - 11.0, (step % 7) as f32 - 3.0);
        app.world_mut().write_message(MouseMotion { delta });
    }
    app.update();
}

/// Creates the empty game and starts a recording.
fn create_recording_game() -> App {
    let mut app = create_game();
    app.world_mut().start_recording(0).unwrap();
    app
}

/// Records `steps` steps of synthetic input.
fn record_replay(steps: u32) -> Replay {
    let mut app = create_recording_game();
    (0..=steps).for_each(|_| run_step_with_input(&mut app));
    app.world_mut().stop_recording().unwrap()
}

/// Records an hour of the `replay` example, and plays it up to its last step. Returns the playback
/// app and the replay's step count.
fn create_hour_playback() -> (App, u32) {
    let mut app = example::create_app();
    app.add_plugins(example::scripted_player_plugin);
    app.world_mut().start_recording(7).unwrap();
    (0..3600 * 60).for_each(|_| app.run_frame(Duration::from_secs(1) / 60));
    let replay = app.world_mut().stop_recording().unwrap();
    let (mut app, steps) = (example::create_app(), replay.steps());
    app.world_mut().start_playback(replay).unwrap();
    app.seek_playback(steps - 1).unwrap();
    (app, steps)
}

/// Creates a game with `entity_count` moving entities. With `is_recorded` it starts a recording,
/// which computes their checksums after each step.
fn create_moving_entities_game(entity_count: usize, is_recorded: bool) -> App {
    #[derive(Component, Reflect, Clone)]
    struct Speed(Vec2);

    let mut app = create_game();
    let move_entities = |mut query: Query<(&mut Transform, &mut Speed)>| {
        for (mut transform, mut speed) in &mut query {
            speed.0.y -= 0.1;
            transform.translation += speed.0.extend(0.0);
        }
    };
    app.simulate::<Speed>()
        .add_systems(Phase::FixedUpdate, move_entities);
    let bundles =
        (0..entity_count).map(|index| (Speed(Vec2::X * index as f32), Transform::IDENTITY));
    app.world_mut().spawn_batch(bundles);
    if is_recorded {
        app.world_mut().start_recording(0).unwrap();
    }
    app
}

/// Times `Replay::from_bytes` on `bytes`.
fn measure_deserialization(bytes: Vec<u8>) -> Comparison {
    Comparison::new(measure_repeatedly(bytes, |bytes| {
        drop(black_box(Replay::from_bytes(bytes).unwrap()));
    }))
}

/// Runs the "replay" rows.
pub fn run_benchmarks(table: &mut Table) {
    table.run_row("replay", "recording a step", || {
        Comparison::new(measure_repeatedly(
            create_recording_game(),
            run_step_with_input,
        ))
        .with_baseline(|| measure_repeatedly(create_game(), run_step_with_input))
    });
    table.run_row("replay", "reading an hour", || {
        let bytes = record_replay(STEPS_PER_HOUR).to_bytes().unwrap();
        println!("The file of an hour has {} bytes", bytes.len());
        measure_deserialization(bytes)
    });
    for entity_count in [100, 10_000] {
        table.run_row(
            "replay",
            format!("recording a step of {entity_count} simulated entities"),
            || {
                Comparison::new(measure_repeatedly(
                    create_moving_entities_game(entity_count, true),
                    App::update,
                ))
                .with_baseline(|| {
                    measure_repeatedly(
                        create_moving_entities_game(entity_count, false),
                        App::update,
                    )
                })
            },
        );
    }
    table.run_row("replay", "seeking in an hour, at worst", || {
        let ((app, steps), mut keyframe_index) = (create_hour_playback(), 0u32);
        // Seek forwards and backwards, always to the last step before a keyframe, which needs the
        // longest resimulation.
        Comparison::new(measure_repeatedly(app, move |app| {
            keyframe_index = (keyframe_index + 61) % (steps / 4096);
            app.seek_playback(keyframe_index * 4096 + 4095).unwrap();
        }))
    });
    table.run_row("replay", "checking the determinism of 1000 steps", || {
        let mut app = create_moving_entities_game(100, true);
        app.step_fixed(1000).unwrap();
        Comparison::new(measure_repeatedly(
            app.world_mut().stop_recording().unwrap(),
            |replay| {
                check_determinism(|| create_moving_entities_game(100, false), replay).unwrap();
            },
        ))
    });
    for steps in [100, 100_000] {
        table.run_row("replay", format!("writing {steps} steps"), || {
            Comparison::new(measure_repeatedly(record_replay(steps), |replay| {
                drop(black_box(replay.to_bytes()));
            }))
        });
        table.run_row("replay", format!("reading {steps} steps"), || {
            measure_deserialization(record_replay(steps).to_bytes().unwrap())
        });
        table.run_row("replay", format!("verifying {steps} steps"), || {
            let replay = record_replay(steps);
            Comparison::new(measure_repeatedly(create_game(), move |app| {
                app.verify_replay(replay.clone()).unwrap();
            }))
        });
    }
}
