//! A headless server with a custom main loop, which sleeps until the next fixed step is due.
//!
//! The server disables the render phases, and catches up after a slow frame instead of dropping
//! steps. It exits after one second.
//!
//! ```text
//! cargo run --example dedicated_server
//! ```

use std::thread::sleep;
use std::time::Instant;

use bevy::prelude::*;
use bevy::time::TimePlugin;
use bevy_phases::prelude::*;

/// Fixed steps per second.
const TICK_RATE: u32 = 30;

fn main() -> Result<AppExit> {
    // Steps that do not fit in one frame run in later frames, up to a backlog of five seconds.
    let step_config = FixedStepConfig::default()
        .with_overload(FixedOverload::Accumulate)
        .with_max_backlog(5 * TICK_RATE);
    let mut app = App::new();
    app.add_plugins((TimePlugin, PhasesPlugin))
        .insert_resource(Time::<Fixed>::from_hz(TICK_RATE.into()))
        .insert_resource(step_config)
        .add_systems(Phase::Startup, || println!("the match begins"))
        .add_systems(Phase::FixedUpdate, end_match)
        .add_systems(Phase::FixedLast, broadcast_state.every(10))
        .add_systems(Phase::Shutdown, || println!("the match is saved"));
    app.disable_phase(RenderGroup)?;

    // Startup runs before the clock is read, so that its duration is not simulated.
    app.run_startup();
    let mut last_frame_start = Instant::now();
    loop {
        let frame_start = Instant::now();
        app.run_frame(frame_start - last_frame_start);
        last_frame_start = frame_start;
        if let Some(exit) = app.should_exit() {
            return Ok(exit);
        }
        // The next step is due when the accumulated time reaches one timestep.
        let timing = app.world().resource::<FixedTiming>();
        let accumulated_time = timing.accumulator() + frame_start.elapsed();
        sleep(timing.timestep().saturating_sub(accumulated_time));
    }
}

/// Prints the step number and the simulated time, where a real server would send its state.
fn broadcast_state(step_count: Res<FixedStepCount>, time: Res<Time>) {
    println!(
        "step {:>2} at {:.3} s",
        step_count.get(),
        time.elapsed_secs()
    );
}

/// Requests an exit after one second of simulated time.
fn end_match(step_count: Res<FixedStepCount>, mut exit: MessageWriter<AppExit>) {
    if step_count.get() == u64::from(TICK_RATE) {
        exit.write(AppExit::Success);
    }
}
