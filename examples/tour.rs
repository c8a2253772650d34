//! A headless tour of the phase tree, the fixed-step clock and the run-time controls. Start here.
//!
//! The example prints the phase tree, and then one table for each scenario, with a row per frame:
//!
//! - `dt`: the duration of the frame.
//! - `steps`: the number of fixed steps that the frame ran.
//! - `alpha`: the interpolation factor between the last two steps.
//! - `dropped`: the total number of steps discarded because of overload.
//! - `backlog`: the number of steps deferred to later frames.
//! - `cart`: the simulated position, from `Transform`.
//! - `render`: the interpolated position, from `GlobalTransform`.
//!
//! ```text
//! cargo run --example tour
//! ```

use std::time::Duration;

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy_phases::prelude::*;

#[derive(Component)]
struct Cart;

/// Custom phases: the group `Game`, and its leaves `Collect` and `Write`.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
enum SavePhase {
    Game,
    Collect,
    Write,
}

fn main() -> Result {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, PhasesPlugin))
        .insert_resource(Time::<Fixed>::from_duration(Duration::from_millis(10)))
        .add_systems(Phase::Startup, spawn_cart)
        .add_systems(Phase::FixedUpdate, move_cart)
        .add_systems(Phase::Render, print_frame)
        .add_systems(Phase::Shutdown, print_step_count);

    println!("The phase tree\n\n{}", app.list_phases());
    println!("A cart moves 10 in each step of 10 ms, and is rendered between its last two steps.");
    run_scenario(&mut app, "Ordinary frames", &[16, 16, 4, 4]);

    run_scenario(
        &mut app,
        "A slow frame under Drop: ten steps run, and the rest are discarded",
        &[255, 16],
    );

    // The default policy, `Drop`, discards the steps above the per-frame limit. `Accumulate` defers
    // them.
    app.insert_resource(FixedStepConfig::default().with_overload(FixedOverload::Accumulate));
    run_scenario(
        &mut app,
        "A slow frame under Accumulate: later frames catch up",
        &[255, 16, 16, 16],
    );

    // Disabling a group skips all of its phases.
    app.disable_phase(FixedUpdateGroup)?;
    run_scenario(
        &mut app,
        "The fixed group disabled: the clock advances, but the cart does not move",
        &[16, 16],
    );
    app.enable_phase(FixedUpdateGroup)?;

    println!("\nA custom phase group runs when it is dispatched\n");
    // A leaf contains systems, and a group runs its children in order. This group is not part of
    // the frame, so only `run_phase` runs it.
    let children = [SavePhase::Collect.intern(), SavePhase::Write.intern()];
    for child in children {
        app.register_phase(PhaseSpec::leaf(child))?;
        app.add_systems(child, move || println!("  {child:?} runs"));
    }
    app.register_phase(PhaseSpec::group(SavePhase::Game, children))?;
    app.run_phase(SavePhase::Game, Duration::ZERO)?;

    app.world_mut().write_message(AppExit::Success);
    run_scenario(
        &mut app,
        "An exit: the frame ends, and then shutdown runs",
        &[16],
    );
    Ok(())
}

/// Prints `title` and the table header, then runs one frame for each of `frame_durations_ms`.
fn run_scenario(app: &mut App, title: &str, frame_durations_ms: &[u64]) {
    println!("\n{title}\n");
    println!("      dt  steps  alpha  dropped  backlog   cart  render");
    for millis in frame_durations_ms {
        app.run_frame(Duration::from_millis(*millis));
    }
}

fn spawn_cart(mut commands: Commands) {
    // `PreviousTransform` enables transform interpolation for the entity.
    commands.spawn((Cart, Transform::default(), PreviousTransform::default()));
}

fn move_cart(mut cart: Single<&mut Transform, With<Cart>>) {
    cart.translation.x += 10.0;
}

/// Prints the table row of the current frame.
fn print_frame(
    real_time: Res<Time<Real>>,
    timing: Res<FixedTiming>,
    cart: Single<(&Transform, &GlobalTransform), With<Cart>>,
) {
    let (transform, global_transform) = *cart;
    println!(
        "{:>5} ms  {:>5}  {:>5.2}  {:>7}  {:>7}  {:>5}  {:>6.1}",
        real_time.delta().as_millis(),
        timing.steps_this_frame(),
        timing.alpha(),
        timing.dropped_steps(),
        timing.backlog_steps(),
        transform.translation.x,
        global_transform.translation().x,
    );
}

fn print_step_count(step_count: Res<FixedStepCount>) {
    println!("\n  Shutdown runs, after {} steps", step_count.get());
}
