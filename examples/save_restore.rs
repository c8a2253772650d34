//! Saves the schedule's state in a save game, and restores it in a new app.
//!
//! A `ScheduleSnapshot` records the step count, which once-systems have finished, and when each
//! periodic system is next due.
//!
//! ```text
//! cargo run --example save_restore --features serialize
//! ```

use std::time::Duration;

use bevy::prelude::*;
use bevy_phases::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Resource, Serialize, Deserialize, Clone, Copy, Default)]
struct Gold(u32);

/// The contents of a save file: the user's own state and the schedule's state.
#[derive(Serialize, Deserialize)]
struct SavedGame {
    gold: Gold,
    schedule: ScheduleSnapshot,
}

fn main() -> Result {
    let mut original_app = create_app();
    original_app.run_frame(Duration::from_millis(65));
    let json = serde_json::to_string(&SavedGame {
        gold: *original_app.world().resource(),
        schedule: original_app.save_schedule(),
    })?;
    println!("\nSaved: {json}");
    println!("\nIn a new app, the gift is not repeated and wages stay periodic:");

    let saved_game: SavedGame = serde_json::from_str(&json)?;
    let mut restored_app = create_app();
    restored_app.restore_schedule(&saved_game.schedule)?;
    restored_app.insert_resource(saved_game.gold);
    restored_app.run_frame(Duration::from_millis(65));
    Ok(())
}

/// Creates a headless app with a timestep of 10 ms.
fn create_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, PhasesPlugin))
        .insert_resource(Time::<Fixed>::from_hz(100.0))
        .init_resource::<Gold>()
        // A snapshot identifies systems by name. An explicit name keeps old saves valid when the
        // function is renamed or moved.
        .add_systems(
            Phase::FixedUpdate,
            (grant_welcome_gift.once().named("gift"), pay_wages.every(4)),
        );
    app
}

/// Adds 100 gold. Returning `Some(())` finishes the once-system.
fn grant_welcome_gift(mut gold: ResMut<Gold>) -> Option<()> {
    gold.0 += 100;
    println!("a gift: {} gold", gold.0);
    Some(())
}

/// Adds 5 gold, every fourth step.
fn pay_wages(mut gold: ResMut<Gold>, step_count: Res<FixedStepCount>) {
    gold.0 += 5;
    println!("wages in step {}: {} gold", step_count.get(), gold.0);
}
