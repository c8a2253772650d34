//! The fixed-timestep accumulator: step counts, the step cap, overload policies and pausing.

use std::iter::repeat_n;
use std::time::Duration;

use bevy::time::TimeUpdateStrategy;
use bevy_phases::MAX_DELTA;

use crate::support::*;

fn read_delta(time: Res<Time>) -> Duration {
    time.delta()
}

/// Creates an app that keeps the time beyond the step cap as a backlog.
fn create_accumulating_app() -> App {
    let mut app = create_app();
    app.insert_resource(FixedStepConfig::default().with_overload(FixedOverload::Accumulate));
    app
}

/// Returns the step count and the accumulated time that no step has consumed.
fn get_steps_and_accumulator(app: &App) -> (u64, Duration) {
    (app.step_count(), app.get_timing().accumulator())
}

/// Returns the numbers of completed and dropped steps.
fn get_steps_and_dropped(app: &App) -> (u64, u64) {
    (app.step_count(), app.get_timing().dropped_steps())
}

#[test]
fn whole_steps_run_and_remainder_sets_alpha() {
    let mut app = create_app();
    app.run_frames([25]);
    assert_eq!((app.step_count(), app.get_timing().alpha()), (2, 0.5));
    app.run_frames([5]);
    assert_eq!((app.step_count(), app.get_timing().alpha()), (3, 0.0));
}

#[test]
fn frame_shorter_than_timestep_runs_no_step() {
    let mut app = create_app();
    let frames = Trace::from_system(&mut app, Phase::Update, read_delta);
    app.run_frames([9]);
    assert_eq!((app.step_count(), frames.take()), (0, vec![ms(9)]));
}

#[test]
fn fixed_phases_read_timestep_and_zero_based_step_count() {
    let mut app = create_app();
    let read_clock = |time: Res<Time>, count: Res<FixedStepCount>| (count.get(), time.delta());
    let observed = Trace::from_system(&mut app, Phase::FixedLast, read_clock);
    app.run_frames([25]);
    assert_eq!(observed.take(), [(0, ms(10)), (1, ms(10))]);
}

#[test]
fn drop_policy_discards_whole_steps_beyond_cap() {
    let mut app = create_app();
    let frames = Trace::from_system(&mut app, Phase::Update, read_delta);
    app.run_frames([255]);
    assert_eq!(get_steps_and_dropped(&app), (10, 15));
    assert_eq!(app.get_timing().alpha(), 0.5);
    assert_eq!(frames.take(), [ms(250)]);
}

#[test]
fn accumulate_policy_defers_steps_to_later_frames() {
    let mut app = create_accumulating_app();
    app.run_frames([255]);
    assert_eq!(get_steps_and_accumulator(&app), (10, ms(155)));
    assert_eq!(app.get_timing().alpha(), 1.0);
    let fixed = app.world().resource::<Time<Fixed>>();
    assert_eq!(fixed.overstep_fraction(), 1.0);
    app.run_frames([0]);
    assert_eq!(app.step_count(), 20);
    app.run_frames([0]);
    assert_eq!(app.step_count(), 25);
}

#[test]
fn accumulate_policy_includes_time_clamped_by_max_delta() {
    let mut app = create_accumulating_app();
    app.run_frames([1000]);
    app.run_frames(repeat_n(0, 20));
    assert_eq!(get_steps_and_dropped(&app), (100, 0));
}

#[test]
fn one_hour_frame_leaves_no_backlog() {
    let mut app = create_app();
    app.run_frames([3_600_000]);
    assert_eq!(get_steps_and_accumulator(&app), (10, ms(0)));
    assert_eq!(app.get_timing().dropped_steps(), 359_990);
}

#[test]
fn step_can_change_timestep() {
    let mut app = create_app();
    app.add_systems(Phase::FixedUpdate, |mut time: ResMut<Time<Fixed>>| {
        time.set_timestep(ms(5));
    });
    app.run_frames([35]);
    assert_eq!(get_steps_and_accumulator(&app), (6, ms(0)));
    assert_eq!(app.get_timing().timestep(), ms(5));
}

#[test]
fn step_fixed_runs_while_paused() {
    let mut app = create_app();
    let frames = Trace::from_system(&mut app, Phase::Update, || ());
    app.run_frames([4]);
    frames.take();
    app.virtual_time_mut().pause();
    app.run_frames(repeat_n(10, 30));
    assert_eq!(app.step_count(), 0);
    app.step_fixed(1).unwrap();
    assert_eq!(app.step_count(), 1);
    assert_eq!(app.get_fixed_elapsed(), ms(10));
    assert_eq!(app.get_timing().accumulator(), ms(4));
    assert_eq!(frames.take().len(), 30);
}

#[test]
fn step_fixed_runs_while_fixed_main_loop_set_is_disabled() {
    let mut app = create_app();
    let disabled_loop = RunFixedMainLoopSystems::FixedMainLoop.run_if(|| false);
    app.configure_sets(RunFixedMainLoop, disabled_loop)
        .run_frames([30]);
    app.step_fixed(2).unwrap();
    assert_eq!(app.step_count(), 2);
}

#[test]
fn backlog_is_retained_while_paused() {
    let mut app = create_accumulating_app();
    app.run_frames([255]);
    app.virtual_time_mut().pause();
    app.run_frames([1000, 10]);
    assert_eq!(get_steps_and_accumulator(&app), (10, ms(155)));
}

#[test]
fn pausing_inside_step_ends_fixed_loop() {
    let mut app = create_app();
    app.add_systems(Phase::FixedUpdate, |mut time: ResMut<Time<Virtual>>| {
        time.pause();
    });
    app.run_frames([50]);
    assert_eq!(app.step_count(), 1);
}

#[test]
fn relative_speed_scales_time_beyond_max_delta() {
    let mut app = create_accumulating_app();
    app.virtual_time_mut().set_relative_speed(0.5);
    app.run_frames([40, 1000]);
    app.run_frames(repeat_n(0, 10));
    assert_eq!(app.step_count(), 52);
}

#[test]
fn fixed_timesteps_strategy_runs_one_step_per_update() {
    let mut app = create_app();
    app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    for expected in 0..5 {
        app.update();
        assert_eq!(app.step_count(), expected);
    }
}

#[test]
fn default_cap_drops_no_steps_at_high_step_rates() {
    for (hz, speed, fps, steps) in [
        (64.0, 8.0, 30, 1023),
        (1000.0, 1.0, 60, 1999),
        (64.0, 1.0, 10, 128),
    ] {
        let mut app = create_app();
        app.insert_resource(Time::<Fixed>::from_hz(hz));
        app.virtual_time_mut().set_relative_speed(speed);
        app.run_frames_at(fps, 2 * fps);
        assert_eq!(get_steps_and_dropped(&app), (steps, 0));
    }
}

#[test]
fn default_cap_is_100_ms_clamped_and_explicit_cap_is_absolute() {
    let default = FixedStepConfig::default();
    for (config, micros, speed, cap) in [
        (default, 50_000, 1.0, 10),
        (default, 10_000, 0.5, 10),
        (default, 10_000, 4.0, 40),
        (default, 2_000, 1.0, 50),
        (default, 10, 1.0, 1_000),
        (default.with_max_steps(10), 2_000, 8.0, 10),
    ] {
        let mut app = create_app();
        app.insert_resource(config)
            .insert_resource(Time::<Fixed>::from_duration(Duration::from_micros(micros)));
        app.virtual_time_mut().set_relative_speed(speed);
        app.run_frames([5_000]);
        assert_eq!(app.step_count(), cap);
    }
}

#[test]
fn default_cap_allows_steps_requested_by_fixed_timesteps() {
    for (requested_steps, speed, steps) in [(15, 1.0, 15), (15, 2.0, 30), (1_500, 1.0, 1_500)] {
        let mut app = create_app();
        app.insert_resource(TimeUpdateStrategy::FixedTimesteps(requested_steps));
        app.virtual_time_mut().set_relative_speed(speed);
        app.update();
        app.update();
        assert_eq!(app.step_count(), steps);
    }
}

#[test]
fn backlog_can_be_limited_or_discarded() {
    let mut app = create_accumulating_app();
    app.run_frames([255]);
    let mut timing = app.world_mut().resource_mut::<FixedTiming>();
    timing.discard_backlog();
    app.run_frames([0]);
    assert_eq!(get_steps_and_dropped(&app), (10, 15));
    assert_eq!(app.get_timing().accumulator(), ms(5));

    let config = *app.world().resource::<FixedStepConfig>();
    app.insert_resource(config.with_max_backlog(3));
    app.run_frames([200]);
    assert_eq!(app.get_timing().accumulator(), ms(35));
}

#[test]
fn discard_overstep_updates_accumulator() {
    let mut app = create_app();
    app.run_frames([8]);
    let mut fixed = app.world_mut().resource_mut::<Time<Fixed>>();
    fixed.discard_overstep(ms(5));
    app.run_frames([4]);
    assert_eq!(get_steps_and_accumulator(&app), (0, ms(7)));
}

#[test]
fn sustained_dropping_warns_once_and_isolated_long_frames_do_not_warn() {
    let mut app = create_app();
    assert!(capture_warnings(|| app.run_frames([2000, 10, 10, 2000])).is_empty());
    let warnings = capture_warnings(|| app.run_frames(repeat_n(200, 200)));
    assert_eq!(warnings.len(), 1);
    assert_contains_all(&warnings[0], &["cap of 10", "with_max_steps"]);
}

#[test]
fn zero_step_cap_is_rejected() {
    let mut config = FixedStepConfig::default();
    assert_eq!(config.set_max_steps(0), Err(PhaseError::ZeroStepCap));
    assert_eq!(config, FixedStepConfig::default());
    let message = capture_panic_message(|| config.with_max_steps(0));
    assert_contains_all(message, &["at least 1"]);
}

#[test]
fn delta_time_is_limited_to_max_delta() {
    for mut app in [create_app(), create_accumulating_app()] {
        app.run_frame(Duration::MAX);
        app.run_frame(Duration::MAX);
        assert_eq!(app.step_count(), 20);
        let real = app.world().resource::<Time<Real>>();
        assert_eq!(real.elapsed(), MAX_DELTA * 2);
        let result = app.run_phase(MainGroup, Duration::MAX);
        assert_eq!(result, Err(PhaseError::DeltaTooLong(Duration::MAX)));
    }
}

#[test]
fn stopping_clock_or_exiting_inside_step_ends_fixed_loop_at_any_frame_rate() {
    let stop_systems: [fn(&mut World); 3] = [
        |world| world.resource_mut::<Time<Virtual>>().pause(),
        |world| {
            let mut time = world.resource_mut::<Time<Virtual>>();
            time.set_relative_speed(0.0);
        },
        |world| _ = world.write_message(AppExit::Success),
    ];
    for stop in stop_systems {
        for delta_ms in [10, 33, 90] {
            let mut app = create_app();
            let is_fourth_step = |count: Res<FixedStepCount>| count.get() == 3;
            app.add_systems(Phase::FixedUpdate, stop.run_if(is_fourth_step))
                .run_frames([delta_ms; 6]);
            assert_eq!(app.step_count(), 4, "{delta_ms} ms");
        }
    }
}
