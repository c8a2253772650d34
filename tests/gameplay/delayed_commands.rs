//! `commands.delayed()` on the fixed clock.

use bevy::time::DelayedCommandQueue;

use crate::support::*;

/// Creates an app that queues a delayed command for each `(step, delay in ms)` in `delays`. Each
/// command records its delay and the step in which it is applied.
fn create_delay_app(delays: &'static [(u64, u64)]) -> (App, Trace<(u64, u64)>) {
    let (mut app, trace) = (create_app(), Trace::new());
    let inner_trace = trace.clone();
    let queue_commands = move |count: Res<FixedStepCount>, mut commands: Commands| {
        for &(_, delay) in delays.iter().filter(|(step, _)| *step == count.get()) {
            let inner_trace = inner_trace.clone();
            let record = move |world: &mut World| {
                inner_trace.push((delay, world.resource::<FixedStepCount>().get()));
            };
            commands.delayed().duration(ms(delay)).queue(record);
        }
    };
    use_single_threaded_executors(&mut app).add_systems(FixedUpdate, queue_commands);
    (app, trace)
}

#[test]
fn commands_apply_in_same_step_and_order_at_any_frame_rate() {
    for delta_ms in [1, 10, 33, 100] {
        let (mut app, applied) = create_delay_app(&[(0, 50), (0, 0), (1, 35), (2, 30), (3, 20)]);
        app.run_frames(vec![delta_ms; 100 / delta_ms as usize]);
        assert_eq!(applied.take(), [(0, 1), (35, 5), (50, 5), (30, 5), (20, 5)]);
    }
}

#[test]
fn earlier_dropped_steps_do_not_shorten_delay() {
    let (mut app, applied) = create_delay_app(&[(110, 1_000)]);
    app.run_frames([300; 11]);
    app.run_frames([16; 70]);
    assert_eq!(applied.take(), [(1_000, 210)]);
}

#[test]
fn restore_preserves_remaining_delay() {
    let mut long_running_app = create_app();
    long_running_app.step_fixed(6_000).unwrap();
    let (mut app, applied) = create_delay_app(&[(0, 500), (6_000, 1_000)]);
    app.run_frames([100]);
    app.restore_schedule(&long_running_app.save_schedule())
        .unwrap();
    app.run_frames([100; 11]);
    assert_eq!(applied.take(), [(500, 6_040), (1_000, 6_100)]);
}

#[test]
fn rollback_drops_commands_of_undone_steps_and_preserves_other_delays() {
    let (mut app, applied) = create_delay_app(&[(1, 100), (2, 200), (4, 300)]);
    app.run_frames([20]);
    let snapshot = app.save_schedule();
    for _ in 0..2 {
        app.run_frames([50]);
        app.rollback_schedule(&snapshot).unwrap();
    }
    app.run_frames([100; 5]);
    assert_eq!(applied.take(), [(100, 11), (200, 22), (300, 34)]);
}

#[test]
fn queue_is_cancelled_by_despawn_and_despawned_after_applying() {
    let (mut app, applied) = create_delay_app(&[(0, 50), (2, 60)]);
    let world = app.world_mut();
    let mut queues = world.query_filtered::<Entity, With<DelayedCommandQueue>>();
    app.run_frames([10]);
    let first = queues.single(app.world()).unwrap();
    app.world_mut().despawn(first);
    app.run_frames([100]);
    assert_eq!(applied.take(), [(60, 8)]);
    assert_eq!(queues.iter(app.world()).count(), 0);
}

#[test]
fn command_delayed_by_frame_system_uses_frame_clock() {
    let mut app = create_app();
    app.disable_phase(FixedUpdateGroup).unwrap();
    let target = app.spawn(());
    app.add_system(Phase::Update, move |mut commands: Commands| {
        commands.delayed().duration(ms(20)).entity(target).despawn();
        Some(())
    });
    app.run_frames([10, 19]);
    assert!(app.exists(target));
    app.run_frames([1]);
    assert!(!app.exists(target));
}

#[test]
fn command_delayed_in_startup_applies_in_same_step_at_any_frame_rate() {
    for delta_ms in [1, 10, 90, 700] {
        let (mut app, applied) = (create_app(), Trace::new());
        let trace = applied.clone();
        app.add_systems(Startup, move |mut commands: Commands| {
            let trace = trace.clone();
            let record =
                move |world: &mut World| trace.push(world.resource::<FixedStepCount>().get());
            commands.delayed().duration(ms(200)).queue(record);
        });
        while app.step_count() < 30 {
            app.run_frames([delta_ms]);
        }
        assert_eq!(applied.take(), [19], "{delta_ms} ms");
    }
}
