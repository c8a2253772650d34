//! Checks that, at one step per frame, systems in Bevy's own schedules observe the same values with
//! and without the plugin. The script avoids the differences that docs/migrating.md lists.

use bevy::input::InputPlugin;
use bevy::input::keyboard::KeyboardInput;
use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::input::touch::TouchPhase;
use bevy::state::app::StatesPlugin;
use bevy::state::state::FreelyMutableState;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use proptest::prelude::*;

use crate::support::*;

#[derive(States, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct SetByStep(u8);

#[derive(States, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct SetByFrame(u8);

#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Id(u32);

#[derive(Message, Debug)]
struct SpawnMessage(#[expect(dead_code, reason = "only read through `Debug`")] u32);

const KEYS: [KeyCode; 4] = [KeyCode::KeyA, KeyCode::KeyB, KeyCode::KeyC, KeyCode::KeyD];

/// Formats the time, state, input, messages and transforms that a system observes.
fn describe_world(
    keys: Res<ButtonInput<KeyCode>>,
    motion: Res<AccumulatedMouseMotion>,
    touches: Res<Touches>,
    time: Res<Time>,
    state: Res<State<SetByFrame>>,
    gamepads: Query<&Gamepad>,
    mut spawn_messages: MessageReader<SpawnMessage>,
    mut key_messages: MessageReader<KeyboardInput>,
    mut removed: RemovedComponents<Id>,
    query: Query<(&Id, Ref<Transform>, &GlobalTransform)>,
) -> String {
    let rows = query.iter().sort::<&Id>();
    let rows = rows.map(|(id, local, global)| (id, local.is_changed(), global.translation()));
    let describe_gamepad =
        |gamepad: &Gamepad| describe_button(gamepad.digital(), GamepadButton::South);
    let input = (
        KEYS.map(|key| describe_button(&keys, key)),
        Vec::from_iter(gamepads.iter().map(describe_gamepad)),
        motion.delta,
        touches.first_pressed_position(),
        touches.just_pressed(0),
        touches.just_released(0),
    );
    let messages = (
        Vec::from_iter(spawn_messages.read()),
        key_messages.read().count(),
        removed.read().count(),
    );
    let clock = (time.elapsed(), time.delta());
    let (state, rows) = (state.get(), Vec::from_iter(rows));
    format!("{clock:?} {state:?} {input:?} {messages:?} {rows:?}")
}

/// Returns a system that moves entities, spawns one when `spawn_key` is pressed, and sets the state
/// `S` when `state_key` is released.
fn create_gameplay_system<S: FreelyMutableState>(
    [spawn_key, state_key]: [KeyCode; 2],
    create_state: fn(u8) -> S,
) -> impl FnMut(Res<ButtonInput<KeyCode>>, Query<(Entity, &Id, &mut Transform)>, Commands) {
    let mut run_count = u32::from(spawn_key == KEYS[0]) * 1_000;
    move |keys, mut query, mut commands| {
        run_count += 1;
        for (_, id, mut transform) in &mut query {
            if (id.0 + run_count) % 3 == 0 {
                transform.translation.x += 1.0;
            }
        }
        if keys.just_pressed(spawn_key) {
            let parent = query.iter().max_by_key(|row| row.1).map(|row| row.0);
            let mut entity = commands.spawn((Id(run_count), Transform::from_xyz(1.0, 2.0, 3.0)));
            if let Some(parent) = parent {
                entity.insert(ChildOf(parent));
            }
            let entity = entity.id();
            commands.write_message(SpawnMessage(run_count));
            let delay = ms(u64::from(run_count % 7) * 15);
            commands
                .delayed()
                .duration(delay)
                .entity(entity)
                .try_despawn();
        }
        if keys.just_released(state_key) {
            commands.set_state(create_state(run_count as u8 % 3));
        }
    }
}

/// Runs one frame for each entry of `script`, whose flags toggle four keys, a gamepad button and a
/// touch, and move the mouse. Returns the observations of four schedules.
fn run_script(has_plugin: bool, script: &[[bool; 7]]) -> [Vec<String>; 4] {
    let mut app = App::new();
    let fixed_system = create_gameplay_system([KEYS[0], KEYS[1]], SetByStep);
    let frame_system = create_gameplay_system([KEYS[2], KEYS[3]], SetByFrame);
    app.add_plugins((
        TaskPoolPlugin::default(),
        TimePlugin,
        InputPlugin,
        TransformPlugin,
        StatesPlugin,
    ))
    .insert_resource(Time::<Fixed>::from_duration(ms(10)))
    .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
    .insert_state(SetByStep(0))
    .insert_state(SetByFrame(0))
    .add_message::<SpawnMessage>()
    .add_systems(FixedUpdate, fixed_system)
    .add_systems(Update, frame_system);
    if has_plugin {
        app.add_plugins(PhasesPlugin);
    }
    let describe_step_state = |state: Res<State<SetByStep>>| format!("{:?}", state.get());
    let traces = [
        Trace::from_system(&mut app, FixedPostUpdate, describe_world),
        Trace::from_system(&mut app, SpawnScene, describe_world),
        Trace::from_system(&mut app, Last, describe_world),
        Trace::from_system(&mut app, FixedFirst, describe_step_state),
    ];
    let gamepad = app.spawn(());
    app.set_gamepad_connected(gamepad, true);
    app.update();
    let mut pressed = [false; 7];
    for toggles in script {
        for index in (0..7).filter(|index| toggles[*index]) {
            pressed[index] = !pressed[index];
            let is_pressed = pressed[index];
            match index {
                0..4 => app.set_key(KEYS[index], is_pressed),
                4 => app.set_gamepad_button(gamepad, GamepadButton::South, is_pressed),
                5 if is_pressed => app.send_touch(0, TouchPhase::Started, 4.0),
                5 => app.send_touch(0, TouchPhase::Ended, 4.0),
                _ => app.move_mouse(3.0),
            }
        }
        app.update();
    }
    traces.map(|trace| trace.take())
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn one_step_per_frame_matches_bevy_without_plugin(
        script in prop::collection::vec(any::<[bool; 7]>(), 20..60),
    ) {
        let baseline = run_script(false, &script);
        for (expected, actual) in baseline.into_iter().zip(run_script(true, &script)) {
            prop_assert!(expected.len() >= script.len() && expected.len() == actual.len());
            for (expected, actual) in expected.iter().zip(&actual) {
                prop_assert_eq!(expected, actual);
            }
        }
    }
}
