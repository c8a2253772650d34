//! Tests of checkpoints and of restoring them with `rollback_to`, `rewind_to` and `rewind`.

mod change_detection;
mod entities;
mod errors;
mod history;
mod messages;
mod participants;
#[cfg(feature = "serialize")]
mod replays;
mod states;

use crate::support::*;

#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
struct Health(u32);

#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq)]
struct Score(u32);

/// Creates a game with `Score` and `Health` registered for rollback.
fn create_simulation() -> App {
    let mut app = create_game();
    app.init_resource::<Score>()
        .simulate::<Score>()
        .simulate::<Health>();
    app
}

fn get_score(app: &App) -> u32 {
    app.world().resource::<Score>().0
}

/// Returns a run condition that is true while the step count equals `step`.
fn is_at_step(step: u64) -> impl Fn(Res<FixedStepCount>) -> bool {
    move |count| count.get() == step
}

/// Returns the value of every `Health`, in query iteration order.
fn collect_healths(app: &mut App) -> Vec<u32> {
    let world = app.world_mut();
    world
        .query::<&Health>()
        .iter(world)
        .map(|health| health.0)
        .collect()
}
