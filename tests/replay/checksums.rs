//! Replay checksums: automatic ones of simulated types, and custom ones from `add_checksum`.

use bevy_phases::ReplayError;

use super::*;

#[derive(Component, Reflect, Clone)]
struct Player(u32);

#[derive(Component, Reflect, Clone)]
struct Follows(Entity, std::collections::HashMap<u8, f32>);

#[derive(Resource)]
struct Speed(u32);

/// Creates a game whose `Player` advances by 1 in each step before step 12, and by `speed` from
/// then on. Calls `configure` before it spawns the player.
fn create_runner_game(speed: u32, configure: impl FnOnce(&mut App)) -> App {
    create_replay_game(|app| {
        let move_players =
            |mut players: Query<&mut Player>, speed: Res<Speed>, count: Res<FixedStepCount>| {
                let speed = if count.get() < 12 { 1 } else { speed.0 };
                players.iter_mut().for_each(|mut player| player.0 += speed);
            };
        app.insert_resource(Speed(speed))
            .add_systems(Phase::FixedUpdate, move_players);
        configure(app);
        app.spawn(Player(0));
    })
}

fn record_thirty_steps(app: App) -> Replay {
    record_replay(app, |app| app.run_frames([10; 30]))
}

#[test]
fn simulated_types_are_checksummed_and_mismatch_names_type() {
    let create_variant = |speed| create_runner_game(speed, |app| _ = app.simulate::<Player>());
    let replay = record_thirty_steps(create_variant(1));
    create_variant(1).verify_replay(replay.clone()).unwrap();
    let error = create_variant(2).verify_replay(replay.clone()).unwrap_err();
    assert!(
        matches!(&error, ReplayError::StateMismatch { step: 12, types } if *types == ["Player"])
    );

    let mut playback_app = create_variant(2);
    playback_app
        .world_mut()
        .start_playback(replay.clone())
        .unwrap();
    assert_contains_all(
        &capture_warnings(|| playback_app.run_frames([10; 30]))[0],
        &["step 12", "`Player`"],
    );
    assert_eq!(
        get_replay_status(&playback_app),
        ReplayStatus::Mismatch { step: 12 }
    );
    let error = create_runner_game(1, |_| ())
        .verify_replay(replay)
        .unwrap_err();
    assert_contains_all(error, &["`Player`", "does not simulate"]);
}

#[test]
fn checksum_ignores_entity_ids_and_iteration_order() {
    let create_variant = |is_reordered: bool| {
        create_runner_game(1, |app| {
            app.simulate::<Player>().simulate::<Follows>();
            let mut numbers = Vec::from_iter(0..200);
            if is_reordered {
                numbers.reverse();
                app.spawn(Name::new("menu"));
            }
            for number in numbers {
                let leader = app.spawn(Player(number));
                let map = (0..20).map(|key| (key, f32::from(key))).collect();
                let follower = app.spawn((Follows(leader, map), Player(7)));
                if is_reordered && number % 3 == 0 {
                    app.world_mut()
                        .entity_mut(follower)
                        .insert(Name::new("seen"));
                }
            }
        })
    };
    create_variant(true)
        .verify_replay(record_thirty_steps(create_variant(false)))
        .unwrap();
}

#[test]
fn skipped_checksum_system_has_distinct_value() {
    let create_variant = |despawn_step: u64| {
        create_runner_game(1, |app| {
            let despawn_player = move |player: Single<Entity, With<Player>>,
                                       count: Res<FixedStepCount>,
                                       mut commands: Commands| {
                if count.get() == despawn_step {
                    commands.entity(*player).despawn();
                }
            };
            app.add_systems(Phase::FixedUpdate, despawn_player)
                .add_checksum(|player: Single<&Player>| u64::from(player.0));
        })
    };
    let replay = record_thirty_steps(create_variant(20));
    create_variant(20).verify_replay(replay.clone()).unwrap();
    let error = create_variant(25).verify_replay(replay).unwrap_err();
    assert!(matches!(error, ReplayError::Mismatch { step: 20 }));
}

#[test]
fn equal_halves_of_a_checksum_do_not_cancel_out() {
    let duplicate_halves =
        |player: Single<&Player>| u64::from(player.0) << 32 | u64::from(player.0);
    let create_variant =
        |speed| create_runner_game(speed, |app| _ = app.add_checksum(duplicate_halves));
    let error = create_variant(2)
        .verify_replay(record_thirty_steps(create_variant(1)))
        .unwrap_err();
    assert!(matches!(error, ReplayError::Mismatch { step: 12 }));
}

#[test]
fn verification_fails_without_checksums() {
    let replay = record_thirty_steps(create_runner_game(1, |_| ()));
    let error = create_runner_game(2, |_| ())
        .verify_replay(replay.clone())
        .unwrap_err();
    assert!(matches!(error, ReplayError::NothingToCompare));
    let report = check_determinism(|| create_runner_game(2, |_| ()), &replay).unwrap_err();
    assert_contains_all(report, &["nothing to compare"]);
}
