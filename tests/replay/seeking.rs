//! `seek_playback` and its keyframes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bevy::ecs::entity_disabling::Disabled;
use bevy::input::mouse::AccumulatedMouseMotion;
use bevy_phases::{PlaybackEnded, ReplayError, Retired};
use proptest::prelude::*;

use super::*;

#[derive(Component, Reflect, Clone, Debug)]
struct Drone {
    spawn_step: u64,
    leader: Option<Entity>,
}

/// An unsimulated child component, which must be retired and restored with its drone.
#[derive(Component)]
struct Lamp(u64);

/// Creates a game that spawns a drone with a `Ttl` every 9 steps. Each drone references the newest
/// drone that existed before it.
fn create_drone_game() -> App {
    fn spawn_drone(
        count: Res<FixedStepCount>,
        drones: Query<(Entity, &Drone)>,
        mut commands: Commands,
    ) {
        let spawn_step = count.get();
        let newest = drones.iter().max_by_key(|(_, drone)| drone.spawn_step);
        let leader = newest.map(|(entity, _)| entity);
        let ttl = Ttl::new(ms(10 * (5 + spawn_step * 37 % 150)));
        commands.spawn((
            Drone { spawn_step, leader },
            ttl,
            Transform::default(),
            children![Lamp(spawn_step)],
        ));
    }
    fn move_drones(
        mut drones: Query<(&Drone, &mut Transform)>,
        leaders: Query<&Drone>,
        mouse: Res<AccumulatedMouseMotion>,
    ) {
        for (drone, mut transform) in &mut drones {
            let leader = drone.leader.and_then(|leader| leaders.get(leader).ok());
            transform.translation.x +=
                mouse.delta.x + leader.map_or(0.0, |leader| leader.spawn_step as f32);
        }
    }

    create_replay_game(|app| {
        app.simulate::<Drone>()
            .add_systems(Phase::FixedUpdate, (spawn_drone.every(9), move_drones));
    })
}

/// Returns the spawn step, x bits and lamp value of each drone, sorted. Asserts that there are as
/// many lamps as drones.
fn capture_scene(app: &mut App) -> Vec<(u64, u32, u64)> {
    let world = app.world_mut();
    let lamp_count = world.query::<&Lamp>().iter(world).count();
    let mut drones = world.query::<(&Drone, &Transform, &Children)>();
    let drones = drones.iter(world).map(|(drone, transform, children)| {
        (
            drone.spawn_step,
            transform.translation.x.to_bits(),
            world.get::<Lamp>(children[0]).unwrap().0,
        )
    });
    let mut drones = Vec::from_iter(drones);
    drones.sort_unstable();
    assert_eq!(drones.len(), lamp_count);
    drones
}

/// Records `steps` steps. Returns the replay, and the scene before each step and after the last.
fn record_drone_game(steps: u32) -> (Replay, Vec<Vec<(u64, u32, u64)>>) {
    let mut scenes = vec![Vec::new()];
    let replay = record_replay(create_drone_game(), |app| {
        for step in 0..steps {
            app.move_mouse((step % 5) as f32);
            app.run_frames([10]);
            scenes.push(capture_scene(app));
        }
    });
    (replay, scenes)
}

/// Adds two counters: index 0 counts all steps, and index 1 those that are not resimulated.
fn add_step_counters(app: &mut App) -> Arc<[AtomicU32; 2]> {
    let counts = Arc::<[AtomicU32; 2]>::default();
    let count = |index: usize| {
        let counts = counts.clone();
        move || _ = counts[index].fetch_add(1, Relaxed)
    };
    app.add_systems(
        Phase::FixedLast,
        (count(0), count(1).run_if(not(is_resimulating))),
    );
    counts
}

fn count_retired(app: &mut App) -> usize {
    let world = app.world_mut();
    world
        .query_filtered::<(), (With<Retired>, Allow<Disabled>)>()
        .iter(world)
        .count()
}

proptest! {
    #![proptest_config(create_seeded_config(6))]

    #[test]
    fn random_seeks_and_rewinds_reproduce_recorded_scenes(
        operations in prop::collection::vec((0..=600u32, 0..90u32, 0..80u64), 8..16),
    ) {
        let ((replay, scenes), mut app) = (record_drone_game(600), create_drone_game());
        app.add_plugins(HistoryPlugin::new(ms(800)));
        app.world_mut().start_playback(replay).unwrap();
        for (target, played_steps, rewound_steps) in operations {
            app.seek_playback(target).unwrap();
            prop_assert_eq!(&capture_scene(&mut app), &scenes[target as usize]);
            app.run_frames((0..played_steps.min(599u32.saturating_sub(target))).map(|_| 10));
            if target < 600 {
                app.rewind(rewound_steps.min(app.world().resource::<History>().steps())).unwrap();
            }
            prop_assert_eq!(&capture_scene(&mut app), &scenes[app.step_count() as usize]);
        }
        app.seek_playback(600).unwrap();
        prop_assert_eq!(get_replay_status(&app), ReplayStatus::Finished { steps: 600 });
    }
}

#[test]
fn seek_within_played_range_resimulates_from_nearest_keyframe() {
    let ((replay, _), mut app) = (record_drone_game(1000), create_drone_game());
    let counts = add_step_counters(&mut app);
    app.world_mut().start_playback(replay).unwrap();
    app.run_frames([90; 110]);
    let first_run_count = counts[1].load(Relaxed);
    for target in [10, 980, 0, 500, 989, 300] {
        counts[0].store(0, Relaxed);
        app.seek_playback(target).unwrap();
        assert_eq!(
            get_replay_status(&app),
            ReplayStatus::Playing {
                step: target,
                steps: 1000
            }
        );
        assert_eq!(counts[0].load(Relaxed), target % 64);
    }
    app.run_frames([10]);
    assert_eq!(counts[1].load(Relaxed), first_run_count + 1);

    assert!(count_retired(&mut app) > 50);
    app.world_mut().stop_playback();
    app.run_frames([10]);
    assert_eq!(count_retired(&mut app), 0);
}

#[test]
fn keyframe_count_is_bounded() {
    /// A step counter with an `Arc` whose strong count gives the number of saved clones.
    #[derive(Resource, Reflect, Clone, Default)]
    struct CloneCounter(
        u32,
        #[reflect(ignore)]
        #[expect(dead_code, reason = "only its strong count is read")]
        Arc<()>,
    );

    let reference_count = Arc::new(());
    let create_counting_game = || {
        create_replay_game(|app| {
            app.insert_resource(CloneCounter(0, reference_count.clone()))
                .simulate::<CloneCounter>()
                .add_systems(Phase::FixedUpdate, |mut counter: ResMut<CloneCounter>| {
                    counter.0 += 1;
                });
        })
    };
    let replay = record_replay(create_counting_game(), |app| {
        app.step_fixed(20_000).unwrap();
    });
    let mut app = create_counting_game();
    app.world_mut().start_playback(replay).unwrap();
    for target in [19_999, 77] {
        app.seek_playback(target).unwrap();
        assert_eq!(app.world().resource::<CloneCounter>().0, target);
    }
    assert!((128..=260).contains(&Arc::strong_count(&reference_count)));
}

#[test]
fn finished_playback_is_seekable_until_live_step_runs() {
    let ((replay, scenes), mut app) = (record_drone_game(100), create_drone_game());
    app.add_observer(|_: On<PlaybackEnded>, mut time: ResMut<Time<Virtual>>| time.pause());
    app.world_mut().start_playback(replay).unwrap();
    app.run_frames([70; 20]);
    app.seek_playback(30).unwrap();
    assert_eq!(capture_scene(&mut app), scenes[30]);
    app.seek_playback(100).unwrap();
    app.step_fixed(1).unwrap();
    assert!(matches!(
        app.seek_playback(30),
        Err(ReplayError::NotPlaying)
    ));
}

#[test]
fn failed_seek_reports_cause_and_keeps_position() {
    let mut app = create_digest_game();
    app.world_mut()
        .start_playback(record_all_devices(100).0)
        .unwrap();
    app.seek_playback(70).unwrap();
    assert_contains_all(app.seek_playback(20).unwrap_err(), &["`simulate`"]);
    assert_contains_all(app.seek_playback(101).unwrap_err(), &["has 100 steps"]);
    assert_eq!(
        get_replay_status(&app),
        ReplayStatus::Playing {
            step: 70,
            steps: 100
        }
    );
}

#[cfg(feature = "debug")]
#[test]
fn backward_seek_reports_unregistered_type() {
    let mut app = create_digest_game();
    app.simulate::<Drone>()
        .world_mut()
        .start_playback(record_all_devices(100).0)
        .unwrap();
    app.seek_playback(70).unwrap();
    assert_contains_all(
        app.seek_playback(20).unwrap_err(),
        &["Digest", "call `simulate`"],
    );
}
