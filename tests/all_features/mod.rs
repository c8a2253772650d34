//! End-to-end determinism: with every feature in use, equal step input gives an equal simulation at
//! any frame timing.

mod game;
mod rollback;

use std::time::Duration;

use bevy::input::keyboard::Key;
use bevy::input::touch::TouchPhase;
use bevy_phases::{Buttons, Latchable, LatchedButtons, PadInput, TouchContact, TouchPoint};
use proptest::prelude::*;

use crate::support::*;
use game::{Log, create_full_game};

/// The player's input for one step: a byte for each of the menu, reset, fire and carry buttons, the
/// mouse, the stick and the touch screen. `build_inputs` decodes it.
type PlayerInput = [u8; 7];

/// The duration of one frame and the settings of the virtual clock during it.
#[derive(Clone, Debug)]
struct FrameConfig {
    micros: u64,
    speed: f32,
    is_paused: bool,
    /// Whether `step_fixed(1)` is called before the frame.
    is_single_stepped: bool,
}

/// A frame that lasts exactly one timestep.
const ONE_STEP_FRAME: FrameConfig = FrameConfig {
    micros: 10_000,
    speed: 1.0,
    is_paused: false,
    is_single_stepped: false,
};

/// Generates frames of up to 400 ms, most of them shorter than a timestep.
fn generate_frame() -> impl Strategy<Value = FrameConfig> {
    let micros = prop_oneof![4 => 0..9_000u64, 2 => 0..50_000u64, 1 => 0..400_000u64];
    let speed = prop::sample::select(vec![1.0, 1.0, 1.0, 0.0, 0.3, 8.0]);
    (
        micros,
        speed,
        prop::bool::weighted(0.3),
        prop::bool::weighted(0.1),
    )
        .prop_map(
            |(micros, speed, is_paused, is_single_stepped)| FrameConfig {
                micros,
                speed,
                is_paused,
                is_single_stepped,
            },
        )
}

fn set_button<T: Latchable>(buttons: &mut Buttons<T>, button: T, is_pressed: bool) {
    match is_pressed {
        true => buttons.press(button),
        false => buttons.release(button),
    }
}

/// The device input and the custom action buttons of one step.
type ScriptedInput = (StepInput, Buttons<char>);

/// Decodes `script` into the input to inject in each step.
fn build_inputs(script: &[PlayerInput]) -> Vec<ScriptedInput> {
    let (mut input, mut actions) = (StepInput::default(), Buttons::default());
    let mut inputs = Vec::new();
    for &[menu, reset, fire, carry, motion, stick, touch] in script {
        input.keys.clear_edges();
        input.logical_keys.clear_edges();
        input.mouse_buttons.clear_edges();
        actions.clear_edges();
        set_button(&mut input.keys, KeyCode::Escape, menu < 25);
        set_button(&mut input.keys, KeyCode::KeyR, reset < 8);
        set_button(&mut input.logical_keys, Key::Enter, reset > 128);
        set_button(&mut input.mouse_buttons, MouseButton::Left, fire < 128);
        set_button(&mut actions, 'c', carry < 180);
        input.mouse_motion.x = f32::from(motion) / 100.0;
        input.mouse_scroll.delta.y = f32::from(motion % 3);
        input.cursor = Some(Vec2::splat(touch.into()));
        let analog = vec![(GamepadAxis::LeftStickX.into(), f32::from(stick) / 256.0)];
        input.gamepads = Vec::from_iter((stick > 20).then(|| PadInput {
            analog,
            ..default()
        }));
        let point = TouchPoint {
            position: Vec2::splat(touch.into()),
            force: None,
        };
        let phases = [TouchPhase::Started, TouchPhase::Moved, TouchPhase::Ended];
        let create_contact = |&phase| TouchContact {
            id: 0,
            phase,
            start: default(),
            previous: point,
            current: point,
        };
        input.touches = Vec::from_iter(phases.get(usize::from(touch % 5)).map(create_contact));
        inputs.push((input.clone(), actions.clone()));
    }
    inputs
}

/// The input that `create_scripted_game` injects, and the step count at which it stops.
#[derive(Resource, Default)]
struct InputScript {
    /// The input of each step, repeated cyclically.
    inputs: Vec<ScriptedInput>,
    /// The step count at which the virtual clock is paused.
    end_step: u64,
}

/// Creates the full game, with its input injected from the `InputScript` resource.
fn create_scripted_game() -> App {
    fn inject_input(
        (script, count): (Res<InputScript>, Res<FixedStepCount>),
        (mut input, mut actions): (ResMut<FixedInput>, ResMut<LatchedButtons<char>>),
    ) {
        let scripted = script.inputs[count.get() as usize % script.inputs.len()].clone();
        input.inject(scripted.0);
        actions.inject(scripted.1);
    }
    fn pause_at_end(
        script: Res<InputScript>,
        count: Res<FixedStepCount>,
        mut time: ResMut<Time<Virtual>>,
    ) {
        if count.get() == script.end_step {
            time.pause();
        }
    }

    let mut app = create_full_game();
    app.add_systems(
        Phase::FixedFirst,
        inject_input.in_set(PhaseSystems::BeforeLatch),
    )
    .add_hook(Hook::AfterStep, pause_at_end);
    app
}

/// Runs `app` with the input of `script` until the step count is `steps`. Cycles through `frames`
/// followed by `ONE_STEP_FRAME`, which guarantees progress.
fn run_until_step(app: &mut App, steps: u64, script: &[PlayerInput], frames: &[FrameConfig]) {
    app.insert_resource(InputScript {
        inputs: build_inputs(script),
        end_step: steps,
    })
    .run_startup();
    for frame in frames.iter().chain([&ONE_STEP_FRAME]).cycle() {
        if frame.is_single_stepped && app.step_count() < steps {
            app.step_fixed(1).unwrap();
        }
        if app.step_count() == steps {
            break;
        }
        let mut clock = app.virtual_time_mut();
        clock.set_relative_speed(frame.speed);
        match frame.is_paused {
            true => clock.pause(),
            false => clock.unpause(),
        }
        // Send live device input, which the injected input must override in every step.
        app.tap_key(KeyCode::Escape);
        app.move_mouse(5.0);
        app.run_frame(Duration::from_micros(frame.micros));
    }
}

/// Runs all of `script` in a new game with the timing of `frames`, and returns the game's `Log`.
fn run_script(script: &[PlayerInput], frames: &[FrameConfig]) -> Vec<String> {
    let mut app = create_scripted_game();
    run_until_step(&mut app, script.len() as u64, script, frames);
    app.world().resource::<Log>().0.clone()
}

/// Returns 200 steps of input that exercise every feature of the game.
fn create_coverage_script() -> Vec<PlayerInput> {
    let create_input =
        |step: u32| [37, 11, 101, 23, 7, 5, 3].map(|multiplier| (step * multiplier + 30) as u8);
    (0..200).map(create_input).collect()
}

#[test]
fn coverage_script_exercises_every_feature() {
    let log = run_script(&create_coverage_script(), &[]).join("\n");
    assert_contains_all(
        log,
        &[
            "in Menu",
            "true Some(Ttl",
            "cue",
            "lag 0.0",
            "hit ",
            "removal",
            "contact true",
            "press",
            "Some(Touch",
        ],
    );
}

proptest! {
    #![proptest_config(create_seeded_config(20))]

    #[test]
    fn frame_times_pauses_and_speeds_do_not_affect_simulation(
        script in prop::collection::vec(any::<PlayerInput>(), 60..160),
        frames in prop::collection::vec(generate_frame(), 1..30),
    ) {
        assert_same_lines(&run_script(&script, &[]), &run_script(&script, &frames));
    }
}
