//! Moves two characters on a grid at a speed in cells per second, with periodic systems.
//!
//! `ticks_per_step` converts the speed to a period in fixed steps. Both systems have that period,
//! and an offset makes them alternate.
//!
//! ```text
//! cargo run --example grid_movement
//! ```

use std::time::Duration;

use bevy::prelude::*;
use bevy_phases::prelude::*;

/// The cell index of each character.
#[derive(Resource)]
struct Positions {
    fox: usize,
    hare: usize,
}

fn main() {
    let fixed_time = Time::<Fixed>::from_hz(60.0);
    let period = ticks_per_step(6.0, fixed_time.timestep());
    println!("6 cells a second at 60 Hz is one cell every {period} steps\n");

    let mut app = App::new();
    app.add_plugins((MinimalPlugins, PhasesPlugin))
        .insert_resource(fixed_time)
        .insert_resource(Positions { fox: 0, hare: 3 })
        .add_systems(
            Phase::FixedUpdate,
            (
                move_hare.every(period),
                move_fox.every_with_offset(period, period / 2),
                print_grid.run_if(resource_changed::<Positions>),
            ),
        );

    // The frame durations vary, but each move happens in the same step as at a constant frame rate.
    for millis in [7, 90, 16, 33, 150, 4].repeat(3) {
        app.run_frame(Duration::from_millis(millis));
    }
}

fn move_hare(mut positions: ResMut<Positions>) {
    positions.hare += 1;
}

fn move_fox(mut positions: ResMut<Positions>) {
    positions.fox += 1;
}

/// Prints the step number and the row of cells.
fn print_grid(positions: Res<Positions>, step_count: Res<FixedStepCount>) {
    let mut cells = ['.'; 12];
    cells[positions.hare] = 'h';
    cells[positions.fox] = 'F';
    println!("step {:>2}  {}", step_count.get(), String::from_iter(cells));
}
