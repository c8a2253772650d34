//! Shared test helpers: apps with a scripted clock, simulated input devices, and capture of system
//! output, warnings, errors and panics.

mod capture;
mod devices;
mod trace;

use std::time::Duration;

use bevy::ecs::schedule::{ScheduleConfigs, ScheduleLabel, SingleThreadedExecutor};
use bevy::ecs::system::ScheduleSystem;
use bevy::input::InputPlugin;
pub use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::TimePlugin;
pub use bevy_phases::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub use capture::{
    assert_contains_all, assert_same_lines, capture_errors, capture_panic_message,
    capture_warnings, take_errors,
};
pub use devices::{InputDevices, describe_button};
pub use trace::Trace;

/// One or more systems with their ordering constraints and run conditions.
pub type SystemConfigs = ScheduleConfigs<ScheduleSystem>;

/// A label for custom phases.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Custom(pub char);

/// Converts milliseconds to a `Duration`.
pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Creates an app with only `TimePlugin` and `PhasesPlugin`, and a timestep of 10 ms.
pub fn create_app() -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, PhasesPlugin))
        .insert_resource(Time::<Fixed>::from_duration(ms(10)));
    app
}

/// Creates an app with [`create_app`] and runs its startup phases.
pub fn create_started_app() -> App {
    let mut app = create_app();
    app.run_startup();
    app
}

/// Creates an app with [`create_app`] and adds the task pool, input, transform and state plugins.
pub fn create_game() -> App {
    let mut app = create_app();
    app.add_plugins((
        TaskPoolPlugin::default(),
        InputPlugin,
        TransformPlugin,
        StatesPlugin,
    ));
    app
}

/// Gives every schedule a single-threaded executor at startup. Avoids the thread pool's overhead in
/// tests that run thousands of frames.
pub fn use_single_threaded_executors(app: &mut App) -> &mut App {
    app.add_hook(Hook::BeforeStartup, |mut schedules: ResMut<Schedules>| {
        for (_, schedule) in schedules.iter_mut() {
            schedule.set_executor(SingleThreadedExecutor::new());
        }
    })
}

/// Creates a proptest configuration with a fixed seed, so every run tests the same `cases` inputs.
pub fn create_seeded_config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x5EED),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Shorthand methods that advance and inspect an `App`.
pub trait TestApp {
    /// Runs one frame for each delta time in `millis`.
    fn run_frames(&mut self, millis: impl IntoIterator<Item = u64>);
    /// Runs `frame_count` frames with a delta time of `1 / fps` seconds each.
    fn run_frames_at(&mut self, fps: u32, frame_count: u32);
    /// Returns the number of completed steps.
    fn step_count(&self) -> u64;
    fn get_timing(&self) -> FixedTiming;
    /// Returns the elapsed time of `Time<Fixed>`.
    fn get_fixed_elapsed(&self) -> Duration;
    fn virtual_time_mut(&mut self) -> Mut<'_, Time<Virtual>>;
    fn set_timestep(&mut self, millis: u64);
    fn spawn(&mut self, bundle: impl Bundle) -> Entity;
    /// Returns a clone of the component `C` of `entity`. Panics if the component is missing.
    fn get<C: Component + Clone>(&self, entity: Entity) -> C;
    fn exists(&self, entity: Entity) -> bool;
}

impl TestApp for App {
    fn run_frames(&mut self, millis: impl IntoIterator<Item = u64>) {
        millis
            .into_iter()
            .for_each(|delta_ms| self.run_frame(ms(delta_ms)));
    }

    fn run_frames_at(&mut self, fps: u32, frame_count: u32) {
        (0..frame_count).for_each(|_| self.run_frame(Duration::from_secs(1) / fps));
    }

    fn step_count(&self) -> u64 {
        self.world().resource::<FixedStepCount>().get()
    }

    fn get_timing(&self) -> FixedTiming {
        *self.world().resource()
    }

    fn get_fixed_elapsed(&self) -> Duration {
        self.world().resource::<Time<Fixed>>().elapsed()
    }

    fn virtual_time_mut(&mut self) -> Mut<'_, Time<Virtual>> {
        self.world_mut().resource_mut()
    }

    fn set_timestep(&mut self, millis: u64) {
        let mut fixed_time = self.world_mut().resource_mut::<Time<Fixed>>();
        fixed_time.set_timestep(ms(millis));
    }

    fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    #[track_caller]
    fn get<C: Component + Clone>(&self, entity: Entity) -> C {
        self.world().get::<C>(entity).unwrap().clone()
    }

    fn exists(&self, entity: Entity) -> bool {
        self.world().get_entity(entity).is_ok()
    }
}
