//! Once-systems in schedule snapshots, and rollback of the systems that steps add and remove.

use std::sync::Arc;

use crate::support::*;

/// Creates a once-system that records `tag` and finishes on its first run.
fn trace_once(trace: &Trace<char>, tag: char) -> SystemConfigs {
    trace.push_system(tag).map(Some).once()
}

/// Adds three unnamed once-systems with the same type name, runs a frame and returns the trace.
fn run_three_once_systems(app: &mut App, trace: &Trace<char>) -> String {
    for tag in ['a', 'b', 'c'] {
        app.add_system(Phase::Update, trace_once(trace, tag));
    }
    app.run_frames([10]);
    trace.take_string()
}

#[test]
fn snapshot_does_not_finish_unnamed_runtime_once_system_with_same_type_name() {
    let (mut first, mut second) = (create_started_app(), create_started_app());
    let trace = Trace::new();
    run_three_once_systems(&mut first, &trace);
    second.restore_schedule(&first.save_schedule()).unwrap();
    assert_eq!(run_three_once_systems(&mut second, &trace), "abc");
}

#[test]
fn restore_does_not_rerun_unnamed_runtime_once_system() {
    let (mut app, trace) = (create_started_app(), Trace::new());
    let snapshot = app.save_schedule();
    assert_eq!(run_three_once_systems(&mut app, &trace), "abc");
    app.restore_schedule(&snapshot).unwrap();
    app.run_frames([10]);
    assert!(trace.take().is_empty());
}

#[test]
fn named_runtime_once_system_is_saved() {
    let trace = Trace::new();
    let add_systems = |app: &mut App| {
        let single = trace_once(&trace, 'a').named("single");
        let pair = (trace_once(&trace, 'b'), trace_once(&trace, 'c').every(99));
        app.add_system(Phase::Update, single)
            .add_system(Phase::Update, pair.named("pair"));
    };
    let mut app = create_started_app();
    app.run_frames([1]);
    let before = app.save_schedule();
    add_systems(&mut app);
    app.run_frames([1]);
    let after = app.save_schedule();
    app.restore_schedule(&before).unwrap();
    app.run_frames([1]);
    assert_eq!(trace.take_string(), "abab");

    let mut other = create_started_app();
    other.restore_schedule(&after).unwrap();
    add_systems(&mut other);
    other.run_frames([1; 100]);
    assert_eq!(trace.take(), ['c']);
}

#[test]
fn unnamed_setup_once_system_is_saved_by_path() {
    fn intro(mut commands: Commands) -> Option<()> {
        commands.spawn(Name::new("intro"));
        Some(())
    }

    let create_test_app = |other_count: usize| {
        let mut app = create_app();
        for _ in 0..other_count {
            app.add_system(Phase::Update, || None::<()>);
        }
        app.add_system(Phase::Update, intro);
        app
    };
    let (mut first, mut second) = (create_test_app(0), create_test_app(2));
    first.run_frames([1]);
    let snapshot = first.save_schedule();
    let path =
        "suite::snapshot::once_systems::unnamed_setup_once_system_is_saved_by_path::intro@Update";
    assert_contains_all(format!("{snapshot:?}"), &[path]);
    second.restore_schedule(&snapshot).unwrap();
    second.run_frames([1]);
    let world = second.world_mut();
    assert_eq!(world.query::<&Name>().iter(world).count(), 0);
}

#[test]
fn once_systems_in_startup_and_sync_phases_are_excluded_from_snapshots() {
    for phase in [
        Phase::PreStartup,
        Phase::Startup,
        Phase::AssetSync,
        Phase::AssetSyncDeps,
    ] {
        let trace = Trace::new();
        let create_test_app = || {
            let mut app = create_app();
            app.add_system(phase, trace_once(&trace, 'o').named("camera"));
            app
        };
        let mut first = create_test_app();
        let older = first.save_schedule();
        first.run_frames([10]);
        let newer = first.save_schedule();
        first.restore_schedule(&older).unwrap();
        first.rollback_schedule(&older).unwrap();
        first.run_frames([10]);
        assert_eq!(trace.take(), ['o'], "{phase:?}");

        let mut second = create_test_app();
        second.restore_schedule(&newer).unwrap();
        second.run_frames([10]);
        assert_eq!(trace.take(), ['o'], "{phase:?}");
    }
}

#[test]
fn resimulated_steps_run_same_systems_as_original_steps() {
    let (mut app, trace) = (create_app(), Trace::new());
    let inner_trace = trace.clone();
    let script = move |world: &mut World| match world.resource::<FixedStepCount>().get() {
        0 => world.add_system(
            Phase::FixedUpdate,
            trace_once(&inner_trace, 'w').every_with_offset(9, 4),
        ),
        2 => world.add_system(
            Phase::FixedUpdate,
            inner_trace.push_system('s').named("added"),
        ),
        3 => world.add_system(Phase::FixedUpdate, trace_once(&inner_trace, 'o')),
        5 => PhaseControl::remove_system(world, "removed"),
        _ => Ok(()),
    };
    let script = script.map(|result| result.unwrap());
    app.add_systems(Phase::FixedFirst, (script, trace.push_system('|')))
        .add_systems(Phase::FixedUpdate, trace.push_system('.').named("removed"))
        .run_frames([20]);
    let snapshot = app.save_schedule();
    trace.take();
    for _ in 0..3 {
        app.step_fixed(5).unwrap();
        assert_eq!(trace.take_string(), "|.s|.so|.ws|s|s");
        app.rollback_schedule(&snapshot).unwrap();
    }
}

#[test]
fn finished_system_is_retained_only_while_earlier_snapshot_exists() {
    let (mut app, ref_counter) = (create_started_app(), Arc::new(()));
    let captured = ref_counter.clone();
    app.add_system(Phase::FixedUpdate, move || {
        (Arc::strong_count(&captured) > 0).then_some(())
    });
    let snapshot = app.save_schedule();
    let copy = snapshot.clone();
    app.run_frames([10]);
    let _later = app.save_schedule();
    drop(snapshot);
    app.run_frames([10]);
    assert_eq!(Arc::strong_count(&ref_counter), 2);
    drop(copy);
    app.run_frames([10]);
    assert_eq!(Arc::strong_count(&ref_counter), 1);
}
