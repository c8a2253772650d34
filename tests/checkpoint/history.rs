//! `HistoryPlugin`: the rewind range and the memory use of the history buffer.

use super::*;

/// Creates an app with `millis` milliseconds of history, in which each step increments `Score`.
fn create_app_with_history(millis: u64) -> App {
    // Omit `TransformPlugin`: propagation frees memory on other threads, which the allocation
    // counter does not measure.
    let mut app = create_app();
    use_single_threaded_executors(&mut app)
        .init_resource::<Score>()
        .simulate::<Score>()
        .simulate::<Health>()
        .add_plugins(HistoryPlugin::new(ms(millis)))
        .add_systems(Phase::FixedUpdate, |mut score: ResMut<Score>| score.0 += 1);
    app
}

#[test]
fn rewind_is_limited_to_start_and_history_length() {
    let mut app = create_app_with_history(200);
    app.run_frames([50]);
    app.rewind(5).unwrap();
    assert_eq!((app.step_count(), get_score(&app)), (0, 0));
    app.run_frames([100; 5]);
    assert_eq!(
        app.rewind(21),
        Err(HistoryError::TooFar {
            asked: 21,
            kept: 20
        })
    );
    for _ in 0..20 {
        app.rewind(1).unwrap();
    }
    assert_eq!(
        (get_score(&app), app.world().resource::<History>().steps()),
        (30, 0)
    );
}

#[test]
fn history_is_truncated_by_rollback_and_cleared_by_schedule_restore() {
    let mut app = create_app_with_history(1000);
    app.run_frames([50]);
    let (checkpoint, snapshot) = (app.checkpoint().unwrap(), app.save_schedule());
    app.run_frames([50]);
    app.rollback_to(&checkpoint).unwrap();
    app.run_frames([20]);
    app.rewind(4).unwrap();
    assert_eq!(get_score(&app), 3);
    app.restore_schedule(&snapshot).unwrap();
    assert_eq!(app.world().resource::<History>().steps(), 0);
}

/// Returns the net number of bytes that `operation` allocates on the current thread.
fn measure_retained_bytes(operation: impl FnOnce()) -> i64 {
    allocation_counter::measure(operation).bytes_current
}

#[test]
fn repeated_spawn_and_retire_leaks_no_memory_or_entities() {
    let mut app = create_app_with_history(200);
    let spawn_projectile = |mut commands: Commands| {
        commands.spawn((
            Health(1),
            Ttl::new(ms(100)),
            children![Transform::default()],
        ));
    };
    app.add_systems(Phase::FixedUpdate, spawn_projectile);
    let run_and_rewind = |app: &mut App| {
        for _ in 0..10 {
            app.run_frames([50; 20]);
            app.rewind(15).unwrap();
        }
        app.world().entities().count_spawned()
    };
    run_and_rewind(&mut app);
    let entity_count = run_and_rewind(&mut app);
    let bytes = measure_retained_bytes(|| assert_eq!(run_and_rewind(&mut app), entity_count));
    assert!(bytes < 4_000, "{bytes} bytes in 1,000 steps");
}

#[test]
fn unchanged_components_use_little_history_memory() {
    let [one_changed_bytes, all_changed_bytes] = [1, usize::MAX].map(|changed_count| {
        let mut app = create_app_with_history(1000);
        app.world_mut().spawn_batch((0..20_000).map(Health));
        let heal = move |mut healths: Query<&mut Health>| {
            healths
                .iter_mut()
                .take(changed_count)
                .for_each(|mut health| health.0 += 1);
        };
        app.add_systems(Phase::FixedUpdate, heal).run_frames([20]);
        measure_retained_bytes(|| app.step_fixed(10).unwrap())
    });
    assert!(
        one_changed_bytes * 10 < all_changed_bytes,
        "{one_changed_bytes} bytes with one component changed, {all_changed_bytes} with all"
    );
}
