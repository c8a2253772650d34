//! Recording, playback, verification and saving a replay on panic.

use bevy::app::ScheduleRunnerPlugin;
use bevy::input::mouse::MouseMotion;
use bevy::time::TimeUpdateStrategy;
use bevy_phases::{PlaybackEnded, ReplayError};
use serde_json::{Value, json};

use super::*;

/// Plays `replay` in frames of `frame_ms` milliseconds while sending live input, and pauses when
/// the playback ends. Returns the final status and `Digest`.
fn play_with_live_input(replay: Replay, frame_ms: u64) -> (ReplayStatus, Digest) {
    let mut app = create_digest_game();
    app.add_observer(|_: On<PlaybackEnded>, mut time: ResMut<Time<Virtual>>| time.pause());
    app.world_mut().start_playback(replay).unwrap();
    while let ReplayStatus::Playing { .. } = app.world().resource() {
        app.tap_key(KeyCode::Space);
        app.move_mouse(3.0);
        app.world_mut()
            .resource_mut::<ButtonInput<char>>()
            .press('x');
        app.insert_resource(Aim(Vec2::NEG_ONE))
            .run_frames([frame_ms]);
    }
    (*app.world().resource(), *app.world().resource())
}

#[test]
fn playback_reproduces_run_at_any_frame_rate_and_ignores_live_input() {
    let (replay, digest) = record_all_devices(600);
    let replay = Replay::from_bytes(&replay.to_bytes().unwrap()).unwrap();
    for frame_ms in [33, 1, 400] {
        let finished = ReplayStatus::Finished { steps: 600 };
        assert_eq!(
            play_with_live_input(replay.clone(), frame_ms),
            (finished, digest),
            "frames of {frame_ms} ms"
        );
    }
    let mut app = create_digest_game();
    app.verify_replay(replay).unwrap();
    assert_eq!((app.step_count(), *app.world().resource()), (600, digest));
}

#[test]
fn mismatch_reports_first_divergent_step() {
    let mut file: Value =
        serde_json::from_slice(&record_all_devices(600).0.to_bytes().unwrap()).unwrap();
    let motion = file["input"]["mouse_motion"].as_array_mut().unwrap();
    motion.retain(|run| run[0].as_u64() < Some(412));
    let last = motion.last_mut().unwrap().as_array_mut().unwrap();
    last.truncate(413 - last[0].as_u64().unwrap() as usize);
    motion.push(json!([412, [0.125, 0.0]]));
    let replay = Replay::from_bytes(file.to_string().as_bytes()).unwrap();
    assert_eq!(
        play_with_live_input(replay.clone(), 33).0,
        ReplayStatus::Mismatch { step: 412 }
    );
    let error = create_digest_game().verify_replay(replay).unwrap_err();
    assert!(matches!(error, ReplayError::Mismatch { step: 412 }));
}

#[test]
fn playback_ignores_live_gamepad() {
    let mut recorder = create_digest_game();
    recorder.world_mut().start_recording(0).unwrap();
    recorder.run_frames([50]);
    let replay = recorder.world_mut().stop_recording().unwrap();

    let mut app = create_digest_game();
    let gamepad = app.spawn(());
    app.set_gamepad_connected(gamepad, true);
    app.set_gamepad_button(gamepad, GamepadButton::South, true);
    app.run_frames([0]);
    app.verify_replay(replay).unwrap();
    assert!(
        app.world()
            .get::<Gamepad>(gamepad)
            .unwrap()
            .pressed(GamepadButton::South)
    );
}

#[test]
fn recording_started_late_restores_its_clock() {
    let mut app = create_digest_game();
    app.run_frames([95, 100]);
    app.insert_resource(Digest::default());
    app.world_mut().start_recording(5).unwrap();
    app.run_frames([50]);
    app.virtual_time_mut().pause();
    app.run_frames([50]);
    app.step_fixed(2).unwrap();
    let replay = app.world_mut().stop_recording().unwrap();
    assert_eq!((replay.seed(), replay.steps()), (5, 7));
    assert_eq!(
        play_with_live_input(replay, 16),
        (ReplayStatus::Finished { steps: 7 }, *app.world().resource())
    );
}

#[test]
fn recording_can_be_copied_while_in_progress() {
    let mut app = create_digest_game();
    app.world_mut().start_recording(0).unwrap();
    app.set_key(KeyCode::Space, true);
    app.run_frames([30]);
    let replay = app.world().recording().unwrap();
    app.run_frames([30]);
    assert_eq!(replay.input(2).unwrap().keys.held, [KeyCode::Space]);
    assert_eq!(replay.input(3), None);
    create_digest_game().verify_replay(replay).unwrap();
    assert_eq!(
        *app.world().resource::<ReplayStatus>(),
        ReplayStatus::Recording { steps: 6 }
    );
}

#[test]
fn recording_includes_step_that_panicked() {
    fn panic_on_space(keys: Res<ButtonInput<KeyCode>>) {
        assert!(!keys.pressed(KeyCode::Space), "broken");
    }

    let mut app = create_digest_game();
    app.add_systems(Phase::FixedUpdate, panic_on_space);
    app.world_mut().start_recording(0).unwrap();
    app.run_frames([30]);
    app.set_key(KeyCode::Space, true);
    capture_panic_message(|| app.run_frames([10]));
    let replay = app.world_mut().stop_recording().unwrap();
    let replay = Replay::from_bytes(&replay.to_bytes().unwrap()).unwrap();

    let mut unfixed = create_digest_game();
    unfixed.add_systems(Phase::FixedUpdate, panic_on_space);
    assert_eq!(
        capture_panic_message(|| unfixed.verify_replay(replay.clone())),
        "broken"
    );
    create_digest_game().verify_replay(replay).unwrap();
}

#[test]
fn panic_in_app_run_saves_replay_that_reproduces_it() {
    let sets = [
        PhaseSystems::BeforeLatch,
        PhaseSystems::AfterLatch,
        PhaseSystems::FixedSequences,
    ];
    for set in sets {
        let create_panicking_game = || {
            let panic_on_condition = |input: Res<FixedInput>, count: Res<FixedStepCount>| {
                assert!(
                    input.current().mouse_motion.x != 5.0,
                    "broken in {}",
                    count.get()
                );
            };
            create_replay_game(|app| {
                _ = app.add_systems(Phase::FixedFirst, panic_on_condition.in_set(set));
            })
        };
        let directory = tempfile::tempdir().unwrap();
        let (mut app, path) = (create_panicking_game(), directory.path().join("crash.json"));
        let move_mouse = |mut frame: Local<f32>, mut mouse: MessageWriter<MouseMotion>| {
            *frame += 1.0;
            mouse.write(MouseMotion {
                delta: Vec2::X * *frame,
            });
        };
        app.add_plugins(ScheduleRunnerPlugin::default())
            .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
            .add_systems(First, move_mouse)
            .save_replay_on_panic(&path);
        app.world_mut().start_recording(0).unwrap();
        let panic_message = capture_panic_message(|| app.run());
        assert_contains_all(&panic_message, &["broken in"]);
        let replay = Replay::load(&path).unwrap();
        assert_eq!(
            capture_panic_message(|| create_panicking_game().verify_replay(replay)),
            panic_message
        );
    }
}

#[test]
fn replay_is_saved_on_frame_panic_and_caught_step_panic() {
    let directory = tempfile::tempdir().unwrap();
    for (phase, is_caught) in [(Phase::Update, false), (Phase::FixedLast, true)] {
        let create_panicking_game = || {
            let panic_on_condition =
                |count: Res<FixedStepCount>| assert!(count.get() != 5, "broken");
            create_replay_game(|app| _ = app.add_systems(phase, panic_on_condition))
        };
        let (mut app, path) = (
            create_panicking_game(),
            directory.path().join(format!("{phase:?}")),
        );
        app.save_replay_on_panic(&path)
            .world_mut()
            .start_recording(0)
            .unwrap();
        match is_caught {
            true => capture_panic_message(|| app.run_frames([10; 9])),
            false => capture_panic_message(move || app.run_frames([10; 9])),
        };
        let replay = Replay::load(&path).unwrap();
        assert_eq!(
            capture_panic_message(|| create_panicking_game().verify_replay(replay)),
            "broken"
        );
    }
}

#[test]
fn normal_exit_saves_no_replay() {
    let directory = tempfile::tempdir().unwrap();
    let mut app = create_digest_game();
    app.save_replay_on_panic(directory.path().join("crash.json"));
    app.world_mut().start_recording(0).unwrap();
    app.run();
    assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn manual_dispatch_of_fixed_group_is_not_recorded_as_step() {
    let mut app = create_digest_game();
    app.world_mut().start_recording(0).unwrap();
    app.run_phase(FixedUpdateGroup, ms(500)).unwrap();
    app.tap_key(KeyCode::Space);
    app.run_frames([10]);
    let replay = app.world_mut().stop_recording().unwrap();
    assert_eq!(replay.input(0).unwrap().keys.just_pressed, [KeyCode::Space]);
}

#[test]
fn live_input_resumes_after_playback() {
    let mut app = create_digest_game();
    let steps = Trace::from_system(
        &mut app,
        Phase::FixedUpdate,
        |keys: Res<ButtonInput<KeyCode>>| describe_button(&keys, KeyCode::KeyA),
    );
    app.world_mut()
        .start_playback(record_all_devices(600).0)
        .unwrap();
    app.tap_key(KeyCode::KeyA);
    app.run_frames([10]);
    app.world_mut().stop_playback();
    app.run_frames([10]);
    app.tap_key(KeyCode::KeyA);
    app.run_frames([10]);
    assert_eq!(steps.take(), ["up", "up", "press"]);
}

#[test]
fn incompatible_replay_is_rejected() {
    let (replay, _) = record_all_devices(50);
    let get_error = |app: &mut App| app.verify_replay(replay.clone()).unwrap_err();
    let mut app = create_replay_game(|_| ());
    assert_contains_all(get_error(&mut app), &["`actions`", "does not record"]);
    app.record_resource::<Aim>("aim")
        .record_buttons::<char>("actions");
    assert_contains_all(get_error(&mut app), &["add_checksum"]);
    assert_contains_all(
        get_error(create_digest_game().record_buttons::<u8>("more")),
        &["lacks `more`"],
    );
    assert_contains_all(
        get_error(create_game().add_checksum(|| 0)),
        &["`ReplayPlugin` is missing"],
    );

    let mut app = create_digest_game();
    app.disable_phase(FixedUpdateGroup).unwrap();
    assert!(matches!(
        get_error(&mut app),
        ReplayError::Stalled { step: 0 }
    ));
    app.world_mut().start_recording(0).unwrap();
    assert!(matches!(get_error(&mut app), ReplayError::Busy));
}
