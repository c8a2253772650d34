//! `AdaptiveExecutorPlugin`. The choice of executor depends on wall-clock time, so unit tests cover
//! the selection logic.

use crate::support::*;

#[test]
fn bevy_schedules_preserve_order_conditions_and_commands() {
    let (mut app, trace) = (create_game(), Trace::new());
    let spawn_batch = |mut commands: Commands| {
        // Do enough work for the plugin to try the parallel executor.
        commands.spawn_batch(vec![Name::new("new"); 1000]);
    };
    let count_batches = |names: Query<&Name>| names.count() / 1000;
    let systems = (
        spawn_batch,
        count_batches.pipe(trace.push_input_system()),
        trace.push_system(0).run_if(|| false),
    );
    app.add_plugins(AdaptiveExecutorPlugin)
        .add_systems(Update, systems.chain())
        .run_frames([10; 12]);
    app.add_systems(Update, || ()).run_frames([10; 12]);
    assert_eq!(trace.take(), Vec::from_iter(1..=24));
}

#[cfg(feature = "multi_threaded")]
#[test]
fn schedule_initially_runs_on_calling_thread() {
    let (mut app, trace) = (create_game(), Trace::new());
    for _ in 0..20 {
        app.add_systems(
            Update,
            (|| std::thread::current().id()).pipe(trace.push_input_system()),
        );
    }
    // The plugin measures the single-threaded executor first. Bevy's default executor would use the
    // thread pool.
    app.add_plugins(AdaptiveExecutorPlugin).run_frames([10; 5]);
    assert_eq!(trace.take(), [std::thread::current().id(); 100]);
}
