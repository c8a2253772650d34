//! App constructors and input helpers shared by the benchmark suite and the soak test.

use std::time::Duration;

use bevy::diagnostic::FrameCountPlugin;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::input::keyboard::{Key, KeyboardInput};
use bevy::input::{ButtonState, InputPlugin};
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use bevy_phases::prelude::*;

/// Bevy's default fixed timestep (64 Hz).
pub const TIMESTEP: Duration = Duration::from_micros(15_625);

/// Creates a headless Bevy app with time, input and states, in which each frame runs one step.
///
/// It omits `TransformPlugin`, which wakes a thread in each frame. That cost varies between apps by
/// a few microseconds, which would hide the differences between short frames.
pub fn create_bevy_app() -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), FrameCountPlugin, TimePlugin))
        .add_plugins((InputPlugin, StatesPlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TIMESTEP));
    app
}

/// Creates the app of [`create_bevy_app`] with `PhasesPlugin` added.
pub fn create_phases_app() -> App {
    let mut app = create_bevy_app();
    app.add_plugins(PhasesPlugin);
    app
}

/// Finishes the plugins of `app`, and sets every Bevy schedule to `SingleThreadedExecutor`.
///
/// Phases are not affected. Row labels call such an app "tuned".
pub fn make_single_threaded(mut app: App) -> App {
    app.finish();
    app.cleanup();
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    app
}

/// Writes the raw `KeyboardInput` message for a press or release of `key_code`.
pub fn send_key(app: &mut App, key_code: KeyCode, is_pressed: bool) {
    app.world_mut().write_message(KeyboardInput {
        key_code,
        logical_key: Key::Character(format!("{key_code:?}").into()),
        state: if is_pressed {
            ButtonState::Pressed
        } else {
            ButtonState::Released
        },
        text: None,
        repeat: false,
        window: Entity::PLACEHOLDER,
    });
}
