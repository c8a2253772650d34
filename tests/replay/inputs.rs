//! Recording of the input that frames pass to steps: messages, touches, the cursor and resources.

use bevy::input::keyboard::KeyboardInput;
use bevy::input::touch::TouchPhase;
use serde::{Deserialize, Serialize};

use super::*;

#[derive(Message, Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Order(u32);

#[derive(Resource, Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Target(Option<f32>);

/// A log of the input that the steps received. `replay-v2.json` depends on this type's name and on
/// the text of the entries.
#[derive(Resource, Reflect, Clone, Default)]
struct Heard(Vec<String>);

/// Contains values of many kinds, so that a change to the hashing of any kind fails the fixture
/// test. `replay-v2.json` keys a checksum by this type's name.
#[derive(Component, Reflect, Clone)]
struct Sundry(
    std::collections::HashMap<i8, Option<f64>>,
    [(char, bool); 1],
    Vec2,
    u128,
);

/// A simulated state. `replay-v2.json` keys a checksum by this type's name.
#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Weather(u8);

fn log_orders(mut orders: MessageReader<Order>, mut log: ResMut<Heard>) {
    log.0
        .extend(orders.read().map(|order| format!("order {}", order.0)));
}

fn log_keys(mut keys: MessageReader<KeyboardInput>, mut log: ResMut<Heard>) {
    let presses = keys.read().filter(|event| event.state.is_pressed());
    log.0
        .extend(presses.map(|event| format!("{:?}", event.key_code)));
}

/// Logs the touch position, the cursor position and `Target`.
fn log_pointers(
    (touches, window): (Res<Touches>, Single<&Window>),
    target: Option<Res<Target>>,
    mut log: ResMut<Heard>,
) {
    let (touch, cursor) = (touches.first_pressed_position(), window.cursor_position());
    let [touch, cursor] = [touch, cursor].map(|position| position.map(|position| position.x));
    let target = target.map(|target| target.0);
    log.0.push(format!(
        "finger {touch:?} cursor {cursor:?} target {target:?}"
    ));
}

/// Creates the game from which `replay-v2.json` was recorded. It must keep matching that file's
/// checksums.
pub fn create_logging_game() -> App {
    let mut app = create_digest_game();
    app.spawn(Window::default());
    let hero = app.spawn((Transform::from_xyz(1.0, -2.0, 0.5), Simulated));
    app.spawn((ChildOf(hero), Ttl::new(ms(95))));
    let map = [(-3, Some(f64::NAN)), (4, None)].into();
    app.spawn(Sundry(map, [('x', true)], Vec2::new(0.5, -0.0), u128::MAX));
    app.init_resource::<Heard>()
        .simulate::<Heard>()
        .simulate::<Digest>()
        .simulate::<Sundry>()
        .init_state::<Weather>()
        .simulate_state::<Weather>()
        .record_message::<Order>("orders")
        .record_resource::<Target>("target")
        .add_system(Phase::FixedUpdate, (|| Some(())).once().named("intro"))
        .add_systems(
            Phase::FixedUpdate,
            (log_keys, log_orders.every(5), log_pointers),
        );
    app
}

fn set_cursor(app: &mut App, x: Option<f32>) {
    let world = app.world_mut();
    let mut window = world.query::<&mut Window>().single_mut(world).unwrap();
    window.set_cursor_position(x.map(Vec2::splat));
}

/// Runs 50 frames of 4 ms with key, message, touch, cursor, resource, mouse and gamepad input.
fn send_all_input_kinds(app: &mut App) {
    let gamepad = app.spawn(());
    app.set_gamepad_connected(gamepad, true);
    for frame in 0..50 {
        match frame {
            3 => [KeyCode::KeyW, KeyCode::KeyO, KeyCode::KeyR, KeyCode::KeyD]
                .into_iter()
                .for_each(|key| app.tap_key(key)),
            6 | 7 | 30 => app.send(Order(frame)),
            9 => app.send_touch(1, TouchPhase::Started, 4.0),
            15 => app.send_touch(1, TouchPhase::Ended, 4.0),
            20 | 28 => set_cursor(app, (frame == 20).then_some(8.0)),
            22 => _ = app.insert_resource(Target(Some(f32::INFINITY))),
            33 => _ = app.world_mut().remove_resource::<Target>(),
            36..=42 => app.move_mouse(frame as f32),
            43 => app.set_gamepad_axis(gamepad, GamepadAxis::LeftStickX, 0.5),
            _ => {}
        }
        app.run_frames([4]);
    }
}

pub fn record_all_input_kinds() -> Replay {
    record_replay(create_logging_game(), send_all_input_kinds)
}

fn get_log(app: &App) -> &[String] {
    &app.world().resource::<Heard>().0
}

#[test]
fn playback_gives_recorded_input_to_steps_and_live_input_to_frames() {
    let mut recording_app = create_logging_game();
    recording_app.world_mut().start_recording(7).unwrap();
    send_all_input_kinds(&mut recording_app);
    let substrings = [
        "KeyW\nKeyO\nKeyR\nKeyD\n",
        "order 6\norder 7\n",
        "finger Some(4",
        "cursor Some(8",
        "inf",
    ];
    assert_contains_all(get_log(&recording_app).join("\n"), &substrings);

    for frame_ms in [1, 25] {
        let mut app = create_logging_game();
        let keys = Trace::from_system(&mut app, Update, |keys: Res<ButtonInput<KeyCode>>| {
            Vec::from_iter(keys.get_just_pressed().copied())
        });
        let orders = Trace::from_system(&mut app, Update, |mut reader: MessageReader<Order>| {
            reader.read().count()
        });
        app.world_mut()
            .start_playback(record_all_input_kinds())
            .unwrap();
        set_cursor(&mut app, Some(99.0));
        while let ReplayStatus::Playing { .. } = get_replay_status(&app) {
            app.tap_key(KeyCode::KeyZ);
            app.send(Order(0));
            app.run_frames([frame_ms]);
        }
        assert_same_lines(get_log(&recording_app), get_log(&app));
        assert!(
            keys.take()
                .iter()
                .all(|pressed| *pressed == [KeyCode::KeyZ])
        );
        assert!(orders.take().iter().all(|count| *count == 1));

        app.insert_resource(Heard::default()).send(Order(1));
        app.run_frames([10; 6]);
        assert_contains_all(get_log(&app).join("\n"), &["order 1", "cursor Some(99"]);
    }
}

#[test]
fn message_written_in_step_is_read_once_and_not_recorded() {
    let create_writing_game = || {
        let mut app = create_logging_game();
        let write_order = |mut orders: MessageWriter<Order>| _ = orders.write(Order(77));
        app.add_systems(Phase::FixedLast, write_order.every(100));
        app
    };
    let mut app = create_writing_game();
    let frame_counts = Trace::from_system(&mut app, Update, |mut reader: MessageReader<Order>| {
        reader.read().count()
    });
    let replay = record_replay(app, |app| {
        app.run_frames([30; 4]);
        assert_eq!(
            get_log(app)
                .iter()
                .filter(|line| *line == "order 77")
                .count(),
            1
        );
    });
    assert_eq!(frame_counts.take(), [1, 0, 0, 0]);
    create_writing_game().verify_replay(replay).unwrap();
}

#[test]
fn recorded_messages_pass_determinism_check() {
    check_determinism(create_logging_game, &record_all_input_kinds()).unwrap();
}

#[test]
fn input_that_no_step_reads_is_not_recorded() {
    let replay = record_replay(create_digest_game(), |app| {
        app.spawn(Window::default());
        set_cursor(app, Some(8.0));
        app.tap_key(KeyCode::KeyA);
        app.run_frames([20]);
    });
    let file = String::from_utf8(replay.to_bytes().unwrap()).unwrap();
    assert!(
        !file.contains("cursor") && !file.contains("bevy/keyboard"),
        "{file}"
    );
}

#[test]
fn playback_overrides_frame_writes_to_recorded_resource() {
    let replay = record_replay(create_digest_game(), |app| {
        (1..=9).for_each(|value| {
            app.insert_resource(Aim(Vec2::splat(value as f32)))
                .run_frames([10]);
        });
    });
    let mut app = create_digest_game();
    let aim_at_cursor = |mut aim: ResMut<Aim>| aim.0 = Vec2::NEG_ONE;
    app.add_systems(PreUpdate, aim_at_cursor)
        .add_systems(Phase::Update, aim_at_cursor);
    let measure_aim_error =
        |aim: Res<Aim>, count: Res<FixedStepCount>| aim.0.x - count.get().max(1) as f32;
    let errors = [
        Trace::from_system(&mut app, Update, measure_aim_error),
        Trace::from_system(&mut app, Phase::Render, measure_aim_error),
    ];
    app.world_mut().start_playback(replay).unwrap();
    app.run_frames_at(144, 12);
    assert_eq!(errors.map(|trace| trace.take()), [[0.0; 12]; 2]);
}

#[test]
fn replay_with_injected_input_verifies() {
    let create_cutscene_game = || {
        let inject_cutscene_input =
            |count: Res<FixedStepCount>,
             mut input: ResMut<FixedInput>,
             mut actions: ResMut<bevy_phases::LatchedButtons<char>>| {
                if (10..20).contains(&count.get()) {
                    let mouse_motion = Vec2::X * count.get() as f32;
                    input.inject(StepInput {
                        mouse_motion,
                        ..default()
                    });
                    actions.inject(default());
                }
            };
        let mut app = create_digest_game();
        app.add_systems(
            Phase::FixedFirst,
            inject_cutscene_input.in_set(PhaseSystems::BeforeLatch),
        );
        app
    };
    let replay = record_replay(create_cutscene_game(), |app| {
        for frame in 0..40 {
            app.move_mouse(frame as f32);
            app.run_frames([10]);
        }
    });
    let mut app = create_cutscene_game();
    app.verify_replay(replay).unwrap();
    app.move_mouse(0.5);
    app.run_frames([10]);
    assert_eq!(
        app.world()
            .resource::<FixedInput>()
            .current()
            .mouse_motion
            .x,
        0.5
    );
}
