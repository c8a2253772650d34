//! Restoring a checkpoint during a recording or a playback.

use super::*;

/// Creates a simulation with replays and history, whose `Score` depends on each step's input.
fn create_recordable_app() -> App {
    let update_score = |keys: Res<ButtonInput<KeyCode>>, mut score: ResMut<Score>| {
        score.0 = score.0 * 3 % 1000 + 1 + u32::from(keys.pressed(KeyCode::Space));
    };
    let mut app = create_simulation();
    app.add_plugins((ReplayPlugin, HistoryPlugin::new(ms(1000))))
        .add_systems(Phase::FixedUpdate, update_score);
    app
}

/// Runs `steps` steps, with the space key pressed for the first two of every `period` steps.
fn run_with_key_presses(app: &mut App, steps: u64, period: u64) {
    for step in 0..steps {
        app.set_key(KeyCode::Space, step % period < 2);
        app.run_frames([10]);
    }
}

fn get_replay_status(app: &App) -> ReplayStatus {
    *app.world().resource()
}

#[test]
fn rewind_moves_recording_and_playback_position() {
    let mut app = create_recordable_app();
    app.world_mut().start_recording(0).unwrap();
    run_with_key_presses(&mut app, 60, 5);
    app.rewind(40).unwrap();
    run_with_key_presses(&mut app, 50, 7);
    let replay = app.world_mut().stop_recording().unwrap();

    let mut playback_app = create_recordable_app();
    playback_app.world_mut().start_playback(replay).unwrap();
    playback_app.run_frames([10; 60]);
    playback_app.rewind(40).unwrap();
    playback_app.run_frames([10; 50]);
    assert_eq!(
        (get_replay_status(&playback_app), get_score(&playback_app)),
        (ReplayStatus::Finished { steps: 70 }, get_score(&app))
    );
}

#[test]
fn rewind_before_recording_start_fails() {
    let mut app = create_recordable_app();
    run_with_key_presses(&mut app, 5, 3);
    let before = app.checkpoint().unwrap();
    app.world_mut().start_recording(0).unwrap();
    run_with_key_presses(&mut app, 5, 3);
    assert_contains_all(
        app.rewind_to(&before).unwrap_err(),
        &["before the recording", "stop that"],
    );
    assert_eq!(
        (app.step_count(), get_replay_status(&app)),
        (10, ReplayStatus::Recording { steps: 5 })
    );
    app.rewind(app.world().resource::<History>().steps())
        .unwrap();
    assert_eq!(
        get_replay_status(&app),
        ReplayStatus::Recording { steps: 0 }
    );
}

#[test]
fn schedule_rollback_interrupts_recording_and_keeps_recorded_steps() {
    let mut app = create_recordable_app();
    let snapshot = app.save_schedule();
    app.world_mut().start_recording(0).unwrap();
    run_with_key_presses(&mut app, 9, 4);
    let warnings = capture_warnings(|| app.rollback_schedule(&snapshot).unwrap());
    assert_contains_all(&warnings[0], &["ends after 9 steps", "rollback_to"]);
    run_with_key_presses(&mut app, 3, 4);
    assert_eq!(
        get_replay_status(&app),
        ReplayStatus::Interrupted { steps: 9 }
    );
    assert!(app.world_mut().start_recording(0).is_err());
    let replay = app.world_mut().stop_recording().unwrap();
    assert_eq!(replay.steps(), 9);
    create_recordable_app().verify_replay(replay).unwrap();
}
