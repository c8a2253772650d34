//! Latching of keys, mouse buttons, mouse motion and scrolling.

use std::time::Duration;

use bevy::input::keyboard::{Key, KeyboardFocusLost};
use bevy::input::mouse::{
    AccumulatedMouseMotion, AccumulatedMouseScroll, MouseScrollPixelsPerLine, MouseScrollUnit,
};
use proptest::prelude::*;

use super::*;

#[test]
fn each_press_is_delivered_once_at_any_frame_rate() {
    for fps in [30, 60, 144, 240] {
        let mut app = create_game();
        use_single_threaded_executors(&mut app).insert_resource(Time::<Fixed>::from_hz(64.0));
        let phase_trace = Trace::from_system(&mut app, Phase::FixedUpdate, describe_jump_key);
        let schedule_trace = Trace::from_system(&mut app, FixedUpdate, describe_jump_key);
        let frames_per_press = fps / 15;
        for frame in 0..1000 * frames_per_press {
            if frame % frames_per_press < 2 {
                app.set_key(JUMP, frame % frames_per_press == 0);
            }
            app.run_frame(Duration::from_secs(1) / fps);
        }
        for states in [phase_trace.take(), schedule_trace.take()] {
            let count_edges = |edge| {
                states
                    .iter()
                    .filter(|state| [edge, "tap"].contains(state))
                    .count()
            };
            assert_eq!(
                (count_edges("press"), count_edges("release")),
                (1000, 1000),
                "{fps} fps"
            );
        }
    }
}

#[test]
fn tap_between_steps_is_pressed_in_next_step_and_released_in_following() {
    let (mut app, steps) = create_traced_game();
    app.set_key(JUMP, true);
    app.run_frames([3]);
    app.set_key(JUMP, false);
    app.run_frames([3, 4, 10, 10]);
    assert_eq!(steps.take(), ["press", "release", "up"]);
}

#[test]
fn edge_reaches_first_step_and_frame_input_is_unchanged() {
    let (mut app, steps) = create_traced_game();
    let frames = Trace::from_system(&mut app, Phase::Update, describe_jump_key);
    app.set_key(JUMP, true);
    app.run_frames([30, 3]);
    app.set_key(JUMP, false);
    app.run_frames([3, 14]);
    assert_eq!(steps.take(), ["press", "held", "held", "release", "up"]);
    assert_eq!(frames.take(), ["press", "held", "release", "up"]);
}

#[test]
fn logical_keys_and_mouse_buttons_are_latched() {
    let mut app = create_game();
    let describe_input = |keys: Res<ButtonInput<Key>>, mouse: Res<ButtonInput<MouseButton>>| {
        let key = Key::Character("KeyA".into());
        [
            describe_button(&keys, key),
            describe_button(&mouse, MouseButton::Left),
        ]
    };
    let steps = Trace::from_system(&mut app, FixedFirst, describe_input);
    app.set_key(KeyCode::KeyA, true);
    app.set_mouse_button(MouseButton::Left, true);
    app.run_frames([5, 15]);
    app.send(KeyboardFocusLost);
    app.run_frames([10, 10]);
    let expected = ["press", "held", "release", "up"].map(|state| [state; 2]);
    assert_eq!(steps.take(), expected);
}

#[test]
fn losing_focus_releases_keys() {
    let (mut app, steps) = create_traced_game();
    app.set_key(JUMP, true);
    app.run_frames([10]);
    app.send(KeyboardFocusLost);
    app.run_frames([2, 2, 6, 10]);
    assert_eq!(steps.take(), ["press", "release", "up"]);
}

#[test]
fn mouse_motion_is_accumulated_and_delivered_once() {
    let mut app = create_game();
    let motion = |motion: Res<AccumulatedMouseMotion>| motion.delta.x;
    let steps = Trace::from_system(&mut app, Phase::FixedUpdate, motion);
    let frames = Trace::from_system(&mut app, Phase::Update, motion);
    for (frame_ms, x) in [(5, 10.0), (5, 8.0), (20, 10.0)] {
        app.move_mouse(x);
        app.run_frames([frame_ms]);
    }
    assert_eq!(steps.take(), [18.0, 10.0, 0.0]);
    assert_eq!(frames.take(), [10.0, 8.0, 10.0]);
}

#[test]
fn scrolling_is_accumulated_across_units() {
    use MouseScrollUnit::{Line, Pixel};
    let mut app = create_game();
    let scroll = |scroll: Res<AccumulatedMouseScroll>| (scroll.unit, scroll.delta.y);
    let steps = Trace::from_system(&mut app, Phase::FixedUpdate, scroll);
    for (unit, y) in [(Line, 1.0), (Line, 2.0), (Line, 1.0), (Pixel, 7.0)] {
        app.scroll(unit, y);
        app.run_frames([5]);
    }
    let mixed = **app.world().resource::<MouseScrollPixelsPerLine>() + 7.0;
    assert_eq!(steps.take(), [(Line, 3.0), (Pixel, mixed)]);
}

#[test]
fn reset_in_pre_update_consumes_press() {
    let (mut app, steps) = create_traced_game();
    app.add_systems(
        Phase::PreUpdate,
        |mut keys: ResMut<ButtonInput<KeyCode>>| {
            keys.reset(JUMP);
        },
    );
    app.set_key(JUMP, true);
    app.run_frames([10]);
    assert_eq!(steps.take(), ["up"]);
}

#[test]
fn latch_can_be_cleared_or_disabled() {
    let (mut app, steps) = create_traced_game();
    app.tap_key(JUMP);
    app.run_frames([5]);
    app.world_mut().resource_mut::<FixedInput>().clear();
    app.run_frames([5]);
    assert_eq!(steps.take(), ["up"]);

    app.world_mut()
        .resource_mut::<FixedInput>()
        .set_enabled(false);
    app.set_key(JUMP, true);
    app.run_frames([20]);
    assert_eq!(steps.take(), ["press", "press"]);
}

#[test]
fn injected_input_replaces_one_step_and_defers_live_input() {
    let (mut app, steps) = create_traced_game();
    let mut input = StepInput::default();
    input.keys.press(KeyCode::KeyA);
    app.world_mut().resource_mut::<FixedInput>().inject(input);
    let injected = Trace::from_system(
        &mut app,
        Phase::FixedUpdate,
        |keys: Res<ButtonInput<KeyCode>>| describe_button(&keys, KeyCode::KeyA),
    );
    app.tap_key(JUMP);
    app.run_frames([30]);
    assert_eq!(injected.take(), ["press", "release", "up"]);
    assert_eq!(steps.take(), ["up", "press", "release"]);
}

#[test]
fn user_systems_run_before_and_after_latch() {
    let (mut app, trace) = (create_game(), Trace::new());
    for set in [PhaseSystems::AfterLatch, PhaseSystems::BeforeLatch] {
        let describe_input =
            move |keys: Res<ButtonInput<KeyCode>>| (set, describe_button(&keys, JUMP));
        app.add_systems(
            Phase::FixedFirst,
            describe_input.pipe(trace.push_input_system()).in_set(set),
        );
    }
    app.tap_key(JUMP);
    app.run_frames([5, 5]);
    let expected = [
        (PhaseSystems::BeforeLatch, "up"),
        (PhaseSystems::AfterLatch, "press"),
    ];
    assert_eq!(trace.take(), expected);
}

#[test]
fn frame_input_is_restored_when_last_fixed_leaf_is_disabled() {
    let (mut app, steps) = create_traced_game();
    let frames = Trace::from_system(&mut app, Phase::Update, describe_jump_key);
    app.disable_phase(Phase::FixedLast).unwrap();
    app.set_key(JUMP, true);
    app.run_frames([20]);
    assert_eq!(
        (steps.take(), frames.take()),
        (vec!["press", "held"], vec!["press"])
    );
}

#[test]
fn change_detection_is_separate_for_steps_and_frames() {
    let mut app = create_game();
    let is_changed = |keys: Res<ButtonInput<KeyCode>>| keys.is_changed();
    let steps = Trace::from_system(&mut app, Phase::FixedUpdate, is_changed);
    let frames = Trace::from_system(&mut app, Phase::Update, is_changed);
    app.run_frames([10]);
    _ = (steps.take(), frames.take());
    app.set_key(JUMP, true);
    app.run_frames([5, 15, 10]);
    assert_eq!(steps.take(), [true, false, false]);
    assert_eq!(frames.take(), [true, false, false]);
}

#[test]
fn custom_buttons_can_be_latched() {
    let mut app = create_game();
    let map_actions = |keys: Res<ButtonInput<KeyCode>>, mut actions: ResMut<ButtonInput<char>>| {
        actions.clear();
        if keys.pressed(JUMP) {
            actions.press('j');
        } else {
            actions.release('j');
        }
    };
    app.latch_buttons::<char>()
        .add_systems(Phase::PreUpdate, map_actions);
    let steps = Trace::from_system(
        &mut app,
        Phase::FixedUpdate,
        |actions: Res<ButtonInput<char>>| describe_button(&actions, 'j'),
    );
    app.set_key(JUMP, true);
    app.run_frames([3, 17]);
    app.virtual_time_mut().pause();
    for is_pressed in [false, true, false] {
        app.set_key(JUMP, is_pressed);
        app.run_frames([10]);
    }
    app.virtual_time_mut().unpause();
    app.run_frames([20]);
    assert_eq!(steps.take(), ["press", "held", "release", "up"]);
}

proptest! {
    #![proptest_config(create_seeded_config(64))]

    /// A step sees `just_pressed` exactly if a frame since the previous step had a press, and then
    /// also sees `pressed`.
    #[test]
    fn steps_see_edges_since_previous_step(
        frames in prop::collection::vec((0..30u64, 0..3u8), 1..60),
    ) {
        let mut app = create_game();
        let steps = Trace::from_system(&mut app, Phase::FixedUpdate, |keys: Res<ButtonInput<KeyCode>>| {
            [keys.pressed(JUMP), keys.just_pressed(JUMP), keys.just_released(JUMP)]
        });
        use_single_threaded_executors(&mut app);
        let [mut is_pressed, mut has_new_press, mut was_pressed] = [false; 3];
        for (frame_ms, toggle_count) in frames {
            for _ in 0..toggle_count {
                is_pressed = !is_pressed;
                app.set_key(JUMP, is_pressed);
                has_new_press |= is_pressed;
            }
            app.run_frames([frame_ms]);
            for states in steps.take() {
                prop_assert_eq!(states, [is_pressed || has_new_press, has_new_press, was_pressed && (has_new_press || !is_pressed)]);
                (has_new_press, was_pressed) = (false, is_pressed || has_new_press);
            }
        }
    }
}
