//! Recordings that start at a state transition in a running game.

use super::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Menu,
    Level,
}

#[derive(Component, Reflect, Clone)]
struct Car(u64);

/// The replay of each finished level.
#[derive(Resource, Default)]
struct LevelReplays(Vec<Replay>);

/// Creates a game whose level uses the replay seed, a once-system and a manually dispatched phase.
/// Exiting the level stops the recording.
fn create_racing_game() -> App {
    fn spawn_car(seed: Res<ReplaySeed>, mut commands: Commands) {
        commands.spawn((Car(seed.0), DespawnOnExit(Screen::Level)));
    }
    fn drive_car(
        mut car: Single<&mut Car>,
        keys: Res<ButtonInput<KeyCode>>,
        mut next: ResMut<NextState<Screen>>,
    ) {
        car.0 += 1 + u64::from(keys.pressed(KeyCode::Space));
        if car.0 > 40 {
            next.set(Screen::Menu);
        }
    }
    fn store_replay(world: &mut World) {
        let replay = world.stop_recording();
        world.resource_mut::<LevelReplays>().0.extend(replay);
    }

    create_replay_game(|app| {
        let apply_wind = |mut car: Single<&mut Car>| car.0 += 3;
        let run_weather_phase = |world: &mut World| world.run_phase(Custom('w'), ms(10)).unwrap();
        let apply_head_start = |mut car: Single<&mut Car>| {
            car.0 += 5;
            Some(())
        };
        app.register_phase(PhaseSpec::leaf(Custom('w'))).unwrap();
        app.init_state::<Screen>()
            .init_resource::<LevelReplays>()
            .simulate_state::<Screen>()
            .simulate::<Car>()
            .add_systems(OnEnter(Screen::Level), spawn_car)
            .add_systems(OnExit(Screen::Level), store_replay)
            .add_systems(Custom('w'), apply_wind.every(7))
            .add_systems(
                Phase::FixedUpdate,
                (run_weather_phase, apply_head_start.once(), drive_car),
            );
    })
}

fn enter_level(app: &mut App) -> &mut App {
    app.insert_resource(NextState::Pending(Screen::Level))
}

#[test]
fn level_recording_plays_in_same_app_and_in_new_app() {
    let mut app = create_racing_game();
    for seed in [3, 9] {
        app.run_frames([37, 50]);
        app.world_mut().start_recording(seed).unwrap();
        enter_level(&mut app).set_key(KeyCode::Space, seed == 9);
        app.run_frames([10; 40]);
    }
    let replays = std::mem::take(&mut app.world_mut().resource_mut::<LevelReplays>().0);
    assert_eq!(replays.len(), 2);
    for replay in replays {
        let (replay, steps) = (round_trip_replay(Some(replay.clone())), replay.steps());
        enter_level(&mut create_racing_game())
            .verify_replay(replay.clone())
            .unwrap();
        check_determinism(
            || std::mem::take(enter_level(&mut create_racing_game())),
            &replay,
        )
        .unwrap();
        enter_level(&mut app)
            .world_mut()
            .start_playback(replay.clone())
            .unwrap();
        app.run_frames([16; 30]);
        assert_eq!(get_replay_status(&app), ReplayStatus::Finished { steps });

        enter_level(&mut app)
            .world_mut()
            .start_playback(replay)
            .unwrap();
        [8, 2, steps]
            .into_iter()
            .for_each(|step| app.seek_playback(step).unwrap());
    }
}

#[test]
fn recording_can_start_in_transition_requested_by_step() {
    let mut app = create_racing_game();
    let request_level = |mut next: ResMut<NextState<Screen>>| next.set(Screen::Level);
    app.add_systems(Phase::FixedFirst, request_level.every_with_offset(1000, 4))
        .add_systems(OnExit(Screen::Menu), |world: &mut World| {
            world.start_recording(2).unwrap();
        })
        .run_frames([30; 20]);
    let replay = app
        .world_mut()
        .resource_mut::<LevelReplays>()
        .0
        .pop()
        .unwrap();
    enter_level(&mut create_racing_game())
        .verify_replay(replay)
        .unwrap();
}
