//! Compares the fixed clock with a reference implementation of the accumulator loop.

use std::time::Duration;

use proptest::prelude::*;

use crate::support::*;

/// An operation that is applied to both the app and the model. Times are in nanoseconds.
#[derive(Clone, Debug)]
enum Action {
    Frame(u64),
    Timestep(u64),
    /// Sets the step cap, and whether steps beyond the cap are dropped.
    Config(u32, bool),
    Pause(bool),
    Step(u32),
}

fn generate_action() -> impl Strategy<Value = Action> {
    prop_oneof![
        8 => (0..40_000_000u64).prop_map(Action::Frame),
        2 => (0..2_000_000_000u64).prop_map(Action::Frame),
        1 => (100_000..50_000_000u64).prop_map(Action::Timestep),
        1 => (1..20u32, any::<bool>()).prop_map(|(cap, drops)| Action::Config(cap, drops)),
        1 => prop::bool::weighted(0.3).prop_map(Action::Pause),
        1 => (0..4u32).prop_map(Action::Step),
    ]
}

/// The reference accumulator. Times are in nanoseconds.
#[derive(Default)]
struct Model {
    timestep: u64,
    cap: u32,
    drops: bool,
    paused: bool,
    accumulator: u64,
    steps: u64,
    dropped_steps: u64,
}

impl Model {
    fn run_frame(&mut self, delta: u64) {
        if self.paused {
            return;
        }
        self.accumulator += delta;
        for _ in 0..self.cap {
            if self.accumulator >= self.timestep {
                self.accumulator -= self.timestep;
                self.steps += 1;
            }
        }
        if self.drops {
            self.dropped_steps += self.accumulator / self.timestep;
            self.accumulator %= self.timestep;
        }
    }
}

proptest! {
    #![proptest_config(create_seeded_config(64))]

    #[test]
    fn clock_conserves_time_and_matches_model(
        actions in prop::collection::vec(generate_action(), 1..80),
    ) {
        let mut app = create_app();
        let mut model = Model { timestep: 10_000_000, cap: 10, drops: true, ..default() };
        let (mut input_nanos, mut dropped_nanos) = (0, 0);
        for action in actions {
            let dropped_before = app.get_timing().dropped_steps();
            match action {
                Action::Frame(delta) => {
                    app.run_frame(Duration::from_nanos(delta));
                    model.run_frame(delta);
                    input_nanos += if model.paused { 0 } else { delta };
                    let overstep = app.world().resource::<Time<Fixed>>().overstep_fraction();
                    prop_assert!((0.0..=1.0).contains(&overstep));
                }
                Action::Timestep(nanos) => {
                    let mut fixed = app.world_mut().resource_mut::<Time<Fixed>>();
                    fixed.set_timestep(Duration::from_nanos(nanos));
                    model.timestep = nanos;
                }
                Action::Config(cap, drops) => {
                    let overload = [FixedOverload::Accumulate, FixedOverload::Drop][drops as usize];
                    let config = FixedStepConfig::default().with_max_steps(cap);
                    app.insert_resource(config.with_overload(overload));
                    (model.cap, model.drops) = (cap, drops);
                }
                Action::Pause(paused) => {
                    let mut time = app.virtual_time_mut();
                    if paused { time.pause() } else { time.unpause() }
                    model.paused = paused;
                }
                Action::Step(steps) => {
                    app.step_fixed(steps).unwrap();
                    model.steps += u64::from(steps);
                    input_nanos += u64::from(steps) * model.timestep;
                }
            }
            let timing = app.get_timing();
            dropped_nanos += (timing.dropped_steps() - dropped_before) * model.timestep;
            let elapsed = app.get_fixed_elapsed();
            prop_assert_eq!(
                elapsed + timing.accumulator(),
                Duration::from_nanos(input_nanos - dropped_nanos)
            );
            prop_assert_eq!(
                (app.step_count(), timing.dropped_steps(), timing.accumulator()),
                (model.steps, model.dropped_steps, Duration::from_nanos(model.accumulator))
            );
        }
    }
}
