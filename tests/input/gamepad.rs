//! Latching of gamepads, driven by Bevy's raw gamepad messages.

use bevy_phases::PadInput;

use crate::support::*;

const JUMP: GamepadButton = GamepadButton::South;

/// Returns the state of the `JUMP` button and the left stick's x for each gamepad.
fn describe_gamepads(gamepads: Query<&Gamepad>) -> Vec<(&'static str, f32)> {
    let describe = |gamepad: &Gamepad| {
        (
            describe_button(gamepad.digital(), JUMP),
            gamepad.left_stick().x,
        )
    };
    gamepads.iter().map(describe).collect()
}

/// Creates a game with a connected gamepad. Returns the app, the gamepad, and a trace of
/// `describe_gamepads` in each step.
fn create_game_with_gamepad() -> (App, Entity, Trace<Vec<(&'static str, f32)>>) {
    let mut app = create_game();
    let steps = Trace::from_system(&mut app, FixedUpdate, describe_gamepads);
    let gamepad = app.spawn(());
    app.set_gamepad_connected(gamepad, true);
    app.run_frames([0]);
    (app, gamepad, steps)
}

#[test]
fn buttons_are_latched_and_axes_use_latest_value() {
    let (mut app, gamepad, steps) = create_game_with_gamepad();
    let frames = Trace::from_system(&mut app, Phase::Update, describe_gamepads);
    app.set_gamepad_button(gamepad, JUMP, true);
    app.run_frames([3]);
    app.set_gamepad_axis(gamepad, GamepadAxis::LeftStickX, 1.0);
    app.run_frames([17]);
    app.set_gamepad_button(gamepad, JUMP, false);
    app.set_gamepad_axis(gamepad, GamepadAxis::LeftStickX, 0.0);
    app.run_frames([20]);
    let expected = [("press", 1.0), ("held", 1.0), ("release", 0.0), ("up", 0.0)];
    assert_eq!(steps.take().concat(), expected);
    let expected = [("press", 0.0), ("held", 1.0), ("release", 0.0)];
    assert_eq!(frames.take().concat(), expected);
}

#[test]
fn step_sees_same_gamepad_entity_and_vendor() {
    let (mut app, gamepad, _) = create_game_with_gamepad();
    let trace = Trace::from_system(
        &mut app,
        Phase::FixedUpdate,
        |gamepad: Single<(Entity, &Gamepad)>| (gamepad.0, gamepad.1.vendor_id()),
    );
    app.run_frames([10]);
    assert_eq!(trace.take(), [(gamepad, Some(7))]);
}

#[test]
fn disconnect_releases_pressed_buttons() {
    let (mut app, gamepad, steps) = create_game_with_gamepad();
    let frames = Trace::from_system(&mut app, Phase::Update, describe_gamepads);
    app.set_gamepad_button(gamepad, JUMP, true);
    app.set_gamepad_axis(gamepad, GamepadAxis::LeftStickX, 1.0);
    app.run_frames([10]);
    app.set_gamepad_connected(gamepad, false);
    app.run_frames([3, 17]);
    assert_eq!(
        steps.take(),
        [vec![("press", 1.0)], vec![("release", 0.0)], vec![]]
    );
    assert_eq!(frames.take().concat(), [("press", 1.0)]);

    app.set_gamepad_connected(gamepad, true);
    app.set_gamepad_button(gamepad, JUMP, true);
    app.run_frames([10]);
    assert_eq!(steps.take(), [[("press", 0.0)]]);
}

#[test]
fn despawn_releases_pressed_buttons() {
    let (mut app, gamepad, steps) = create_game_with_gamepad();
    app.set_gamepad_button(gamepad, JUMP, true);
    app.run_frames([10]);
    app.world_mut().despawn(gamepad);
    app.run_frames([10, 10]);
    assert_eq!(
        steps.take(),
        [vec![("press", 0.0)], vec![("release", 0.0)], vec![]]
    );
}

#[test]
fn gamepads_are_latched_independently() {
    let (mut app, first, _) = create_game_with_gamepad();
    let second = app.spawn(());
    app.set_gamepad_connected(second, true);
    let jumpers = Trace::from_system(
        &mut app,
        Phase::FixedUpdate,
        |gamepads: Query<(Entity, &Gamepad)>| {
            let jumping = gamepads
                .iter()
                .filter(|(_, gamepad)| gamepad.just_pressed(JUMP));
            Vec::from_iter(jumping.map(|(entity, _)| entity))
        },
    );
    for gamepad in [second, first] {
        app.set_gamepad_button(gamepad, JUMP, true);
        app.run_frames([5, 5]);
    }
    assert_eq!(jumpers.take(), [[second], [first]]);
}

#[test]
fn press_while_paused_is_discarded() {
    let (mut app, gamepad, steps) = create_game_with_gamepad();
    app.virtual_time_mut().pause();
    app.set_gamepad_button(gamepad, JUMP, true);
    app.run_frames([10]);
    app.virtual_time_mut().unpause();
    app.run_frames([10]);
    assert_eq!(steps.take(), [[("held", 0.0)]]);
}

#[test]
fn injected_input_needs_no_device() {
    let mut app = create_game();
    let steps = Trace::from_system(&mut app, Phase::FixedUpdate, describe_gamepads);
    let mut gamepad = PadInput::default();
    gamepad.buttons.press(JUMP);
    gamepad.analog.push((GamepadAxis::LeftStickX.into(), 0.5));
    let input = StepInput {
        gamepads: vec![gamepad],
        ..default()
    };
    app.world_mut().resource_mut::<FixedInput>().inject(input);
    app.run_frames([30]);
    assert_eq!(
        steps.take(),
        [vec![("press", 0.5)], vec![("release", 0.0)], vec![]]
    );
}

#[cfg(feature = "gamepad")]
#[test]
fn gilrs_is_polled_once_with_or_without_explicit_plugin() {
    for is_added_explicitly in [false, true] {
        let mut app = create_game();
        if is_added_explicitly {
            app.add_plugins(bevy::gilrs::GilrsPlugin);
        }
        app.run_frames([10]);
        let systems = app.get_schedule(PreUpdate).unwrap().systems().unwrap();
        let polls = systems.filter(|(_, system)| system.name().ends_with("gilrs_event_system"));
        assert_eq!(polls.count(), 1);
    }
}

#[test]
fn tap_has_analog_value_in_its_step() {
    let (mut app, gamepad, _) = create_game_with_gamepad();
    let values = Trace::from_system(&mut app, FixedUpdate, |gamepad: Single<&Gamepad>| {
        gamepad.get(GamepadButton::South)
    });
    app.set_gamepad_button(gamepad, GamepadButton::South, true);
    app.set_gamepad_button(gamepad, GamepadButton::South, false);
    app.run_frames([20]);
    assert_eq!(values.take(), [Some(1.0), Some(0.0)]);
}
