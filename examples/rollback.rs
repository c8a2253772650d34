//! Rolls back and resimulates when a remote player's input arrives late.
//!
//! The app predicts eight steps without input. It then restores the state before `LATE_INPUT_STEP`,
//! injects a jump and resimulates. The result equals that of an app that received the jump on time.
//!
//! This example saves its own state next to a `ScheduleSnapshot`. The `lockstep` example uses
//! checkpoints, which save the registered components and resources too.
//!
//! ```text
//! cargo run --example rollback
//! ```

use std::time::Duration;

use bevy::input::InputPlugin;
use bevy::prelude::*;
use bevy_phases::prelude::*;

/// The number of steps that had run when the remote player jumped.
const LATE_INPUT_STEP: u64 = 4;

/// The simulated state.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
struct Runner {
    distance: u32,
    height: u32,
}

/// The state before each step, indexed by step. A real game keeps only the most recent entries.
#[derive(Resource, Default)]
struct SavedStates(Vec<(ScheduleSnapshot, Runner)>);

fn main() -> Result {
    // Predict eight steps of 10 ms without the remote input.
    let mut app = create_app();
    app.run_frame(Duration::from_millis(80));
    println!("predicted: {:?}", app.world().resource::<Runner>());

    // Restore the state before the jump, and discard the mispredicted states.
    let current_step = app.world().resource::<FixedStepCount>().get();
    let mut saved_states = app.world_mut().resource_mut::<SavedStates>();
    let (snapshot, runner) = saved_states.0.split_off(LATE_INPUT_STEP as usize).remove(0);
    app.rollback_schedule(&snapshot)?;
    app.insert_resource(runner);
    // Resimulate up to the current step, this time with the jump.
    inject_jump(&mut app);
    app.step_fixed((current_step - LATE_INPUT_STEP) as u32)?;
    println!("corrected: {:?}", app.world().resource::<Runner>());

    println!("\nThe same game with the jump on time:");
    let mut reference_app = create_app();
    reference_app.step_fixed(LATE_INPUT_STEP as u32)?;
    inject_jump(&mut reference_app);
    reference_app.step_fixed((current_step - LATE_INPUT_STEP) as u32)?;
    println!(
        "on time:   {:?}",
        reference_app.world().resource::<Runner>()
    );
    Ok(())
}

/// Creates a headless app with a timestep of 10 ms.
fn create_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, InputPlugin, PhasesPlugin))
        .insert_resource(Time::<Fixed>::from_hz(100.0))
        .init_resource::<Runner>()
        .init_resource::<SavedStates>()
        .add_systems(Phase::FixedFirst, save_step_state)
        .add_systems(
            Phase::FixedUpdate,
            (
                move_runner,
                play_footstep.every(3).run_if(not(is_resimulating)),
            ),
        );
    app
}

/// Queues a press of Space as the input of the next step.
fn inject_jump(app: &mut App) {
    let mut input = StepInput::default();
    input.keys.press(KeyCode::Space);
    app.world_mut().resource_mut::<FixedInput>().inject(input);
}

/// Appends the schedule's state and the `Runner` to `SavedStates`.
fn save_step_state(world: &mut World) {
    let state = (world.save_schedule(), *world.resource());
    world.resource_mut::<SavedStates>().0.push(state);
}

/// Advances the runner by 1 on the ground or by 2 in the air, and starts a jump on Space.
fn move_runner(keys: Res<ButtonInput<KeyCode>>, mut runner: ResMut<Runner>) {
    runner.distance += if runner.height > 0 { 2 } else { 1 };
    runner.height = match keys.just_pressed(KeyCode::Space) {
        true => 5,
        false => runner.height.saturating_sub(1),
    };
}

/// Prints a line in place of a sound. Its run condition, `not(is_resimulating)`, prevents a
/// resimulated step from repeating the sound.
fn play_footstep(step_count: Res<FixedStepCount>) {
    println!("  a footstep sounds in step {}", step_count.get());
}
