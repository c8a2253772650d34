//! Compatibility with `leafwing-input-manager`, with and without `latch_actions`.

use leafwing_input_manager::prelude::*;

use super::taps::{JumpCount, assert_taps_arrive_once_and_replay};
use crate::support::*;

#[derive(Actionlike, Reflect, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Jump;

fn is_jump_just_pressed(actions: Single<&ActionState<Jump>>) -> bool {
    actions.just_pressed(&Jump)
}

/// Creates a game that binds Space to `Jump`, and calls `latch_actions` if `is_latched`.
///
/// Returns the app, and the traces of `is_jump_just_pressed` in steps and in frames.
fn create_game_with_actions(is_latched: bool) -> (App, Trace<bool>, Trace<bool>) {
    let mut app = create_game();
    app.add_plugins(InputManagerPlugin::<Jump>::default());
    if is_latched {
        app.latch_actions::<Jump>();
    }
    app.spawn(InputMap::new([(Jump, KeyCode::Space)]));
    let step_trace = Trace::from_system(&mut app, Phase::FixedUpdate, is_jump_just_pressed);
    let frame_trace = Trace::from_system(&mut app, Phase::Update, is_jump_just_pressed);
    (app, step_trace, frame_trace)
}

#[test]
fn action_press_is_seen_by_one_step_and_one_frame() {
    for is_latched in [false, true] {
        let (mut app, step_trace, frame_trace) = create_game_with_actions(is_latched);
        app.set_key(KeyCode::Space, true);
        app.run_frames([4, 26]);
        assert_eq!(
            (step_trace.take(), frame_trace.take()),
            (vec![true, false, false], vec![true, false])
        );
    }
}

#[test]
fn action_press_is_seen_once_with_step_fixed() {
    for is_latched in [false, true] {
        let (mut app, step_trace, frame_trace) = create_game_with_actions(is_latched);
        app.set_key(KeyCode::Space, true);
        app.run_frames([4]);
        app.step_fixed(2).unwrap();
        app.run_frames([6]);
        assert_eq!(
            (step_trace.take(), frame_trace.take()),
            (vec![true, false, false], vec![true, false])
        );
    }
}

#[test]
fn latched_actions_receive_every_tap_and_replay() {
    assert_taps_arrive_once_and_replay(20, 70, |app| {
        let count_jumps = |In(has_jumped): In<bool>, mut jump_count: ResMut<JumpCount>| {
            jump_count.0 += u64::from(has_jumped);
        };
        app.latch_actions::<Jump>()
            .add_plugins(InputManagerPlugin::<Jump>::default())
            .add_systems(FixedUpdate, is_jump_just_pressed.pipe(count_jumps))
            .spawn(InputMap::new([(Jump, KeyCode::Space)]).with(Jump, GamepadButton::South));
    });
}

#[test]
fn latch_actions_panics_without_input_manager_plugin() {
    let mut app = create_game();
    app.latch_actions::<Jump>();
    assert_contains_all(
        capture_panic_message(|| app.run_frames([1])),
        &["latch_actions", "InputManagerPlugin"],
    );
}
