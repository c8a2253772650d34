//! The input test that is shared by all third-party input plugins.

use crate::support::*;

/// The number of jumps so far. The replay's checksums cover it, so a playback must reproduce each
/// jump in the same step.
#[derive(Resource, Default)]
pub struct JumpCount(pub u64);

/// Asserts that each press causes exactly one jump at several frame rates, and that a replay
/// reproduces the jumps.
///
/// Presses Space and a gamepad button alternately: `tap_count` times for one frame, and then once
/// for 200 ms. `interval_ms` is the time between two presses. `add_game` adds the plugin under
/// test, and a system or observer that increments `JumpCount`.
#[track_caller]
pub fn assert_taps_arrive_once_and_replay(
    tap_count: u32,
    interval_ms: u32,
    add_game: fn(&mut App),
) {
    let create_jump_game = || {
        let mut app = create_game();
        use_single_threaded_executors(&mut app)
            .add_plugins(ReplayPlugin)
            .init_resource::<JumpCount>()
            .add_checksum(|jump_count: Res<JumpCount>| jump_count.0);
        add_game(&mut app);
        app
    };
    for fps in [30, 60, 144, 240] {
        let mut app = create_jump_game();
        let gamepad = app.spawn(());
        app.set_gamepad_connected(gamepad, true);
        app.world_mut().start_recording(0).unwrap();
        let interval_frames = fps * interval_ms / 1_000 + 1;
        app.run_frames_at(fps, interval_frames);
        for tap_index in 0..=tap_count {
            for (is_pressed, frame_count) in [
                (true, if tap_index == tap_count { fps / 5 } else { 1 }),
                (false, interval_frames),
            ] {
                match tap_index % 2 {
                    0 => app.set_key(KeyCode::Space, is_pressed),
                    _ => app.set_gamepad_button(gamepad, GamepadButton::South, is_pressed),
                }
                app.run_frames_at(fps, frame_count);
            }
        }
        assert_eq!(
            app.world().resource::<JumpCount>().0,
            u64::from(tap_count) + 1,
            "{fps} fps"
        );

        let replay = app.world_mut().stop_recording().unwrap();
        create_jump_game().verify_replay(replay.clone()).unwrap();
        let (mut playback_app, steps) = (create_jump_game(), replay.steps());
        playback_app.world_mut().start_playback(replay).unwrap();
        playback_app.run_frames(vec![23; steps as usize / 2]);
        assert_eq!(
            *playback_app.world().resource::<ReplayStatus>(),
            ReplayStatus::Finished { steps }
        );
    }
}
