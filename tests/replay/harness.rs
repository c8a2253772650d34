//! Test games and recording helpers, shared by the replay and determinism tests.

use bevy::input::keyboard::Key;
use bevy::input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseScrollUnit};
use serde::{Deserialize, Serialize};

use crate::support::*;

/// A recorded resource that frames write and steps read.
#[derive(Resource, Serialize, Deserialize, Clone, Default, PartialEq)]
pub(crate) struct Aim(pub(crate) Vec2);

/// A running CRC-32 of the input and the clock of every step. `replay-v2.json` keys a checksum by
/// this type's name.
#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Digest(pub(crate) u32);

/// Hashes the step's input, seed and clock into `Digest`. The checksums of the replay fixtures
/// depend on these values and their order.
pub(crate) fn update_digest(
    mut digest: ResMut<Digest>,
    buttons: (
        Res<ButtonInput<KeyCode>>,
        Res<ButtonInput<Key>>,
        Res<ButtonInput<MouseButton>>,
    ),
    mouse: (Res<AccumulatedMouseMotion>, Res<AccumulatedMouseScroll>),
    custom: (Res<Aim>, Res<ButtonInput<char>>, Res<ReplaySeed>),
    clock: (Res<Time>, Res<FixedStepCount>),
    gamepads: Query<&Gamepad>,
) {
    let mut hasher = crc32fast::Hasher::new_with_initial(digest.0);
    let button_states = [
        describe_button(&buttons.0, KeyCode::Space),
        describe_button(&buttons.1, Key::Character("Space".into())),
        describe_button(&buttons.2, MouseButton::Left),
        describe_button(&custom.1, 'x'),
    ];
    hasher.update(button_states.concat().as_bytes());
    for number in [
        mouse.0.delta.x,
        mouse.1.delta.y,
        custom.0.0.x,
        clock.0.delta_secs(),
    ] {
        hasher.update(&number.to_le_bytes());
    }
    for number in [
        custom.2.0,
        clock.1.get(),
        clock.0.elapsed().as_nanos() as u64,
    ] {
        hasher.update(&number.to_le_bytes());
    }
    for gamepad in &gamepads {
        hasher.update(describe_button(gamepad.digital(), GamepadButton::South).as_bytes());
        hasher.update(&gamepad.left_stick().x.to_le_bytes());
    }
    digest.0 = hasher.finalize();
}

/// Creates a game that reads buttons, the mouse, gamepads and `Aim`, with `Digest` as its custom
/// checksum. `replay-v1.json` was recorded from this game.
pub(crate) fn create_digest_game() -> App {
    let mut app = create_game();
    use_single_threaded_executors(&mut app)
        .add_plugins(ReplayPlugin)
        .init_resource::<Aim>()
        .init_resource::<Digest>()
        .record_resource::<Aim>("aim")
        .record_buttons::<char>("actions")
        .add_systems(Phase::FixedUpdate, update_digest)
        .add_checksum(|digest: Res<Digest>| u64::from(digest.0));
    app
}

/// Records `steps` steps of the digest game in 7 ms frames, with keyboard, mouse and gamepad input
/// and timestep changes. Returns the replay and the final `Digest`.
pub(crate) fn record_all_devices(steps: u64) -> (Replay, Digest) {
    let mut app = create_digest_game();
    let gamepad = app.spawn(());
    app.world_mut().start_recording(u64::MAX - 1).unwrap();
    for frame in 0u32.. {
        let mut actions = app.world_mut().resource_mut::<ButtonInput<char>>();
        actions.clear();
        match frame % 41 {
            1 => actions.press('x'),
            9 => actions.release('x'),
            2 | 6 => app.set_key(KeyCode::Space, frame % 41 == 2),
            8 => app.tap_key(KeyCode::Space),
            3 | 13 => app.set_mouse_button(MouseButton::Left, frame % 41 == 3),
            4 | 30 => app.set_gamepad_connected(gamepad, frame % 41 == 4),
            7 => app.set_gamepad_button(gamepad, GamepadButton::South, true),
            11 | 15 => {
                app.set_gamepad_axis(gamepad, GamepadAxis::LeftStickX, (frame % 7) as f32 / 7.0);
            }
            16..=20 => app.move_mouse(frame as f32 / 3.0),
            21 => app.scroll(MouseScrollUnit::Line, -1.0),
            22 => _ = app.insert_resource(Aim(Vec2::splat(frame as f32 / 7.0))),
            25 => app.set_timestep(8 + u64::from(frame % 5)),
            _ => {}
        }
        app.run_frames([7]);
        if app.step_count() == steps {
            break;
        }
    }
    (
        app.world_mut().stop_recording().unwrap(),
        *app.world().resource(),
    )
}

/// Serializes and deserializes `replay`. Panics if `replay` is `None`.
pub(crate) fn round_trip_replay(replay: Option<Replay>) -> Replay {
    Replay::from_bytes(&replay.unwrap().to_bytes().unwrap()).unwrap()
}

/// Creates a game with `ReplayPlugin`, and calls `configure` on it.
pub(crate) fn create_replay_game(configure: impl FnOnce(&mut App)) -> App {
    let mut app = create_game();
    configure(use_single_threaded_executors(&mut app).add_plugins(ReplayPlugin));
    app
}

/// Records `app` with seed 7 while `run` drives it. Returns the replay after a serialization round
/// trip.
pub(crate) fn record_replay(mut app: App, run: impl FnOnce(&mut App)) -> Replay {
    app.world_mut().start_recording(7).unwrap();
    run(&mut app);
    round_trip_replay(app.world_mut().stop_recording())
}

pub(crate) fn get_replay_status(app: &App) -> ReplayStatus {
    *app.world().resource()
}
