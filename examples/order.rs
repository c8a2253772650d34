//! Shows the order of systems in a phase, and when their commands are applied.
//!
//! Systems run in registration order, but that order alone does not apply commands between them. An
//! explicit constraint such as `.after(..)` does, as in a Bevy schedule.
//!
//! ```text
//! cargo run --example order
//! ```

use bevy::prelude::*;
use bevy_phases::prelude::*;

#[derive(Component)]
struct Enemy;

fn main() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, PhasesPlugin)).add_systems(
        Phase::Update,
        (
            spawn_enemy,
            // Prints 0: the spawn command is still queued.
            print_enemy_count("registered after spawn_enemy"),
            // Prints 1: the constraint applies the spawn command first.
            print_enemy_count("ordered after spawn_enemy").after(spawn_enemy),
        ),
    );
    app.update();
    println!("\n{}", app.list_systems());
}

fn spawn_enemy(mut commands: Commands) {
    commands.spawn(Enemy);
}

/// Returns a system that prints `label` and the number of enemies.
fn print_enemy_count(label: &'static str) -> impl Fn(Query<&Enemy>) {
    move |enemies| println!("{label}: sees {} enemies", enemies.count())
}
