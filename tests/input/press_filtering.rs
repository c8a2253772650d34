//! Which presses the latch discards: during pauses, at state changes, on reset and on focus loss.

use bevy::input::keyboard::{Key, KeyboardFocusLost};
use bevy::input::mouse::AccumulatedMouseMotion;

use super::*;

/// The two ways to stop (`true`) and resume (`false`) the steps: pausing the virtual clock, and
/// disabling the fixed group.
const STOP_METHODS: [fn(&mut App, bool); 2] = [
    |app, is_stopped| {
        if is_stopped {
            app.virtual_time_mut().pause();
        } else {
            app.virtual_time_mut().unpause();
        }
    },
    |app, is_stopped| match is_stopped {
        true => app.disable_phase(FixedUpdateGroup).unwrap(),
        false => app.enable_phase(FixedUpdateGroup).unwrap(),
    },
];

#[test]
fn tap_while_stopped_is_discarded() {
    for set_stopped in STOP_METHODS {
        let (mut app, steps) = create_traced_game();
        let frames = Trace::from_system(&mut app, Phase::Update, describe_jump_key);
        set_stopped(&mut app, true);
        app.tap_key(JUMP);
        app.run_frames([10]);
        set_stopped(&mut app, false);
        app.run_frames([10]);
        assert_eq!(
            (frames.take(), steps.take()),
            (vec!["tap", "up"], vec!["up"])
        );
    }
}

#[test]
fn release_while_stopped_is_delivered() {
    for set_stopped in STOP_METHODS {
        let (mut app, steps) = create_traced_game();
        app.set_key(JUMP, true);
        app.run_frames([10]);
        set_stopped(&mut app, true);
        app.set_key(JUMP, false);
        app.run_frames([10, 10]);
        set_stopped(&mut app, false);
        app.run_frames([20]);
        assert_eq!(steps.take(), ["press", "release", "up"]);
    }
}

#[test]
fn zero_speed_retains_presses_including_in_resuming_frame() {
    for press_frame in [2, 4] {
        let (mut app, steps) = create_traced_game();
        let resume = |mut time: ResMut<Time<Virtual>>| time.set_relative_speed(1.0);
        app.add_systems(Phase::PreUpdate, resume.every_with_offset(100, 4));
        app.virtual_time_mut().set_relative_speed(0.0);
        for frame in 0..7 {
            if frame == press_frame {
                app.tap_key(JUMP);
            }
            app.run_frames([10]);
        }
        assert_eq!(steps.take(), ["press", "release"]);
    }
}

#[test]
fn manual_step_while_paused_sees_press_of_button_still_down() {
    let (mut app, steps) = create_traced_game();
    app.virtual_time_mut().pause();
    let mut single_step = |keys: &[bool]| {
        for is_pressed in keys {
            app.set_key(JUMP, *is_pressed);
            app.run_frames([10, 10]);
        }
        app.step_fixed(1).unwrap();
    };
    [&[true, false][..], &[true], &[], &[false]]
        .into_iter()
        .for_each(&mut single_step);
    assert_eq!(steps.take(), ["up", "press", "held", "release"]);
}

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Menu,
    Play,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct InPlay;

impl ComputedStates for InPlay {
    type SourceStates = Screen;

    fn compute(screen: Screen) -> Option<Self> {
        (screen == Screen::Play).then_some(Self)
    }
}

fn close_menu(keys: Res<ButtonInput<KeyCode>>, mut next: ResMut<NextState<Screen>>) {
    if keys.just_pressed(JUMP) {
        next.set(Screen::Play);
    }
}

/// Returns the keys that were just pressed, sorted, and the horizontal mouse motion.
fn read_presses_and_motion(
    keys: Res<ButtonInput<KeyCode>>,
    motion: Res<AccumulatedMouseMotion>,
) -> (Vec<KeyCode>, f32) {
    let mut key_codes = Vec::from_iter(keys.get_just_pressed().copied());
    key_codes.sort();
    (key_codes, motion.delta.x)
}

#[test]
fn state_change_discards_only_presses_of_requesting_frame() {
    for (phase, is_computed) in [Phase::PreUpdate, Phase::Update]
        .into_iter()
        .flat_map(|phase| [(phase, false), (phase, true)])
    {
        let (mut app, steps) = (create_game(), Trace::new());
        let system = read_presses_and_motion.pipe(steps.push_input_system());
        let gated = match is_computed {
            true => system.run_if(in_state(InPlay)),
            false => system.run_if(in_state(Screen::Play)),
        };
        app.init_state::<Screen>()
            .add_computed_state::<InPlay>()
            .add_systems(phase, close_menu)
            .add_systems(FixedUpdate, gated)
            .run_frames([10]);
        for (key, frame_ms) in [(KeyCode::KeyA, 2), (JUMP, 2), (KeyCode::KeyB, 6)] {
            app.tap_key(key);
            app.move_mouse(10.0);
            app.run_frames([frame_ms]);
        }
        assert_eq!(
            steps.take(),
            [(vec![KeyCode::KeyA, KeyCode::KeyB], 30.0)],
            "{phase:?}"
        );
    }
}

#[test]
fn unread_or_unchanged_state_discards_nothing() {
    for (start, is_read) in [(Screen::Menu, false), (Screen::Play, true)] {
        let mut app = create_game();
        let steps = Trace::from_system(&mut app, FixedUpdate, read_presses_and_motion);
        if is_read {
            app.add_systems(FixedUpdate, |_: Res<State<Screen>>| ());
        }
        app.insert_state(start)
            .add_systems(Update, close_menu)
            .run_frames([0, 0]);
        app.tap_key(JUMP);
        app.move_mouse(50.0);
        app.run_frames([3, 7]);
        assert_eq!(steps.take(), [(vec![JUMP], 50.0)]);
    }
}

#[test]
fn reset_in_step_lasts_until_next_press() {
    for frames in [&[30][..], &[10; 3], &[5; 6]] {
        let mut app = create_game();
        let read_and_reset = |mut keys: ResMut<ButtonInput<KeyCode>>,
                              mut gamepad: Single<&mut Gamepad>| {
            let states = [
                describe_button(&keys, JUMP),
                describe_button(gamepad.digital(), GamepadButton::South),
            ];
            keys.reset(JUMP);
            gamepad.digital_mut().reset(GamepadButton::South);
            states
        };
        let steps = Trace::from_system(&mut app, FixedUpdate, read_and_reset);
        let gamepad = app.spawn(());
        app.set_gamepad_connected(gamepad, true);
        for is_pressed in [true, false, true] {
            app.set_key(JUMP, is_pressed);
            app.set_gamepad_button(gamepad, GamepadButton::South, is_pressed);
            app.run_frames(frames.iter().copied());
            let first = if is_pressed { "press" } else { "up" };
            assert_eq!(steps.take(), [[first; 2], ["up"; 2], ["up"; 2]]);
        }
    }
}

#[test]
fn writes_after_latch_last_one_step() {
    let mut app = create_game();
    let override_keys = |mut keys: ResMut<ButtonInput<KeyCode>>| {
        keys.reset(JUMP);
        keys.press(KeyCode::KeyA);
    };
    let read_both_keys =
        |keys: Res<ButtonInput<KeyCode>>| [JUMP, KeyCode::KeyA].map(|key| keys.pressed(key));
    let steps = Trace::from_system(&mut app, FixedUpdate, read_both_keys);
    app.add_systems(
        Phase::FixedFirst,
        override_keys
            .every_with_offset(9, 1)
            .in_set(PhaseSystems::AfterLatch),
    );
    app.set_key(JUMP, true);
    app.run_frames([30]);
    assert_eq!(steps.take(), [[true, false], [false, true], [true, false]]);
}

#[test]
fn synthetic_press_after_latch_does_not_affect_other_keys() {
    let (mut app, steps) = create_traced_game();
    let press_right = |mut keys: ResMut<ButtonInput<KeyCode>>| keys.press(KeyCode::ArrowRight);
    app.add_systems(
        Phase::FixedFirst,
        press_right.in_set(PhaseSystems::AfterLatch),
    );
    for _ in 0..10 {
        app.tap_key(JUMP);
        app.run_frames([4; 5]);
    }
    assert_eq!(steps.take(), ["press", "release"].repeat(10));
}

#[test]
fn press_after_focus_loss_needs_no_release() {
    let mut app = create_game();
    let describe_input = |keys: Res<ButtonInput<Key>>, mouse: Res<ButtonInput<MouseButton>>| {
        [
            describe_button(&keys, Key::Character("Space".into())),
            describe_button(&mouse, MouseButton::Left),
        ]
    };
    let steps = Trace::from_system(&mut app, FixedUpdate, describe_input);
    for _ in 0..2 {
        app.set_key(JUMP, true);
        app.set_mouse_button(MouseButton::Left, true);
        app.run_frames([20]);
        app.send(KeyboardFocusLost);
        app.run_frames([10, 10]);
        assert_eq!(
            steps.take(),
            ["press", "held", "release", "up"].map(|state| [state; 2])
        );
    }
}
