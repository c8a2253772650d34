//! A soak test: checks that memory use stays constant, and that no time or input is lost.
//!
//! The game has spawns, collisions, multi-step systems, interpolated components, pauses and slow
//! frames. The test simulates an hour with a history, seeks in a replay, and then simulates ten
//! million steps.
//!
//! ```text
//! cargo run --release -p benches --bin soak
//! ```

use std::alloc::System;
use std::time::Duration;

use benches::{TIMESTEP, create_phases_app, make_single_threaded, send_key};
use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The number of memory samples that `run_soak` takes.
const REPORT_COUNT: u64 = 10;

/// Totals for the final report. They are not rolled back.
#[derive(Resource, Default)]
struct Counters {
    shots: u64,
    collisions: u64,
}

/// A simulated value that is interpolated over four steps.
#[derive(Component, Reflect, Clone)]
struct Glow(f32);

/// Advances each `Glow`, and copies it to the entity's height.
fn move_glowing_entities(mut query: Query<(&mut Glow, &mut Transform)>, time: Res<Time>) {
    for (mut glow, mut transform) in &mut query {
        glow.0 += time.delta_secs();
        transform.translation.y = glow.0;
    }
}

/// Spawns a rigid body and an interpolated hierarchy on each press of Space. Both expire after one
/// second.
fn spawn_projectiles(
    keys: Res<ButtonInput<KeyCode>>,
    step_count: Res<FixedStepCount>,
    mut counters: ResMut<Counters>,
    mut commands: Commands,
) {
    if keys.just_pressed(KeyCode::Space) {
        counters.shots += 1;
        commands.spawn((
            (
                RigidBody::Dynamic,
                Collider::ball(0.2),
                ActiveEvents::COLLISION_EVENTS,
            ),
            // Spawn away from the other bodies: Rapier leaks a contact pair when a new collider
            // overlaps another one immediately.
            Transform::from_xyz((step_count.get() % 37) as f32 - 18.0, 1.5, 0.0),
            PreviousTransform::default(),
            Ttl::new(Duration::from_secs(1)),
        ));
        commands.spawn((
            (
                Glow(0.0),
                Eased::<Glow>::spanning(4),
                PreviousTransform::spanning(4),
            ),
            (
                Ttl::new(Duration::from_secs(1)),
                children![Transform::IDENTITY],
            ),
        ));
    }
}

fn count_collisions(mut collisions: MessageReader<CollisionEvent>, mut counters: ResMut<Counters>) {
    counters.collisions += collisions.read().count() as u64;
}

/// Returns the number of heap bytes that are currently allocated.
fn get_live_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

/// Returns a pseudorandom duration of 4 to 40 ms, or two seconds for every 5003rd `frame`.
fn get_frame_duration(frame: u64) -> Duration {
    match frame % 5003 {
        0 => Duration::from_secs(2),
        _ => Duration::from_nanos(4_000_000 + frame.wrapping_mul(2_654_435_761) % 36_000_000),
    }
}

fn main() {
    run_soak(
        create_game(|app| _ = app.add_plugins(HistoryPlugin::new(Duration::from_secs(10)))),
        64 * 3600,
    );
    run_seek_soak();
    run_soak(create_game(|_| ()), 10_000_000);
}

/// Creates the game, with the additions of `setup`.
fn create_game(setup: fn(&mut App)) -> App {
    let mut app = create_phases_app();
    app.add_plugins((TransformPlugin, ReplayPlugin, PhasesRapierPlugin::default()))
        .init_resource::<Counters>()
        .not_simulated::<Counters>()
        .simulate::<Glow>()
        .ease::<Glow>(|from, to, alpha| Glow(from.0.lerp(to.0, alpha)))
        .add_systems(
            Phase::FixedUpdate,
            (
                spawn_projectiles,
                count_collisions,
                move_glowing_entities.spanning(4),
            ),
        )
        .add_plugins(setup);
    app.world_mut()
        .spawn((Collider::cuboid(20.0, 0.5), Transform::default()));
    make_single_threaded(app)
}

/// Appends the live heap size to `memory_samples`, and prints it after `progress`.
fn sample_memory(app: &App, progress: String, memory_samples: &mut Vec<usize>) {
    memory_samples.push(get_live_bytes());
    let entity_count = app.world().entities().count_spawned();
    println!(
        "{progress}: {} bytes live, {entity_count} entities",
        get_live_bytes()
    );
}

/// Asserts that the last of `memory_samples` exceeds the first by at most 1%.
fn assert_no_memory_growth(memory_samples: &[usize]) {
    let (first, last) = (memory_samples[0], memory_samples[memory_samples.len() - 1]);
    assert!(
        last <= first + first / 100,
        "live memory grew by more than 1%, from {first} to {last} bytes"
    );
}

/// Records ten minutes, and seeks 5000 times in the replay. Each resimulated step must match its
/// recorded checksums.
fn run_seek_soak() {
    let mut app = create_game(|_| ());
    app.world_mut().start_recording(0).unwrap();
    for frame in 0..64 * 600 {
        send_key(&mut app, KeyCode::Space, frame % 15 == 0);
        app.run_frame(TIMESTEP);
    }
    let replay = app.world_mut().stop_recording().unwrap();
    let (mut app, steps, mut memory_samples) =
        (create_game(|_| ()), replay.steps() - 9, Vec::new());
    app.world_mut().start_playback(replay).unwrap();
    app.seek_playback(steps).unwrap();
    for seek_count in 1..=5000u32 {
        app.seek_playback(seek_count.wrapping_mul(2_654_435_761) % steps)
            .unwrap();
        app.run_frame(TIMESTEP * 3);
        if seek_count % 1000 == 0 {
            sample_memory(&app, format!("{seek_count:>8} seeks"), &mut memory_samples);
        }
    }
    assert_no_memory_growth(&memory_samples);
}

/// Runs `app` for at least `total_steps` with pauses and key taps, then checks the clock, the input
/// and the memory use.
fn run_soak(mut app: App, total_steps: u64) {
    let (mut played_time, mut tap_count, mut memory_samples) = (Duration::ZERO, 0, Vec::new());
    for frame in 0.. {
        let is_paused = frame % 1000 >= 980;
        let mut time = app.world_mut().resource_mut::<Time<Virtual>>();
        if is_paused {
            time.pause();
        } else {
            time.unpause();
        }
        if frame % 10 == 0 {
            send_key(&mut app, KeyCode::Space, true);
            send_key(&mut app, KeyCode::Space, false);
            tap_count += u64::from(!is_paused);
        }
        app.run_frame(get_frame_duration(frame));
        if !is_paused {
            played_time += get_frame_duration(frame);
        }

        let steps = app.world().resource::<FixedStepCount>().get();
        if frame % 10 == 9
            && steps >= total_steps / REPORT_COUNT * (memory_samples.len() as u64 + 1)
        {
            sample_memory(&app, format!("{steps:>8} steps"), &mut memory_samples);
            if steps >= total_steps {
                break;
            }
        }
    }

    let world = app.world();
    let (timing, counters) = (
        world.resource::<FixedTiming>(),
        world.resource::<Counters>(),
    );
    let dropped_time = TIMESTEP * timing.dropped_steps() as u32;
    let accounted_time =
        world.resource::<Time<Fixed>>().elapsed() + dropped_time + timing.accumulator();
    println!("{played_time:?} played, {accounted_time:?} stepped, dropped or accumulated");
    println!(
        "{tap_count} taps, {} shots, {} collision messages",
        counters.shots, counters.collisions
    );
    assert_eq!(
        played_time, accounted_time,
        "the fixed clock lost or gained time"
    );
    assert_eq!(tap_count, counters.shots, "input was lost or duplicated");
    assert_no_memory_growth(&memory_samples);
}
