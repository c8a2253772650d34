//! Saving, restoring and rolling back the schedule.

use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

/// Creates an app with one system of each kind that a snapshot covers. The names of the
/// once-systems are stored in `snapshot-v1.json`.
fn create_test_app() -> (App, Trace<&'static str>) {
    let (mut app, trace) = (create_app(), Trace::new());
    let create_once_system = |name| trace.push_system(name).map(Some).once().named(name);
    let fixed_once = create_once_system("ambush").every_with_offset(100, 5);
    let frame_systems = (
        create_once_system("intro"),
        trace.push_system("frame").every(3),
    );
    app.register_phase(PhaseSpec::leaf(Custom('a'))).unwrap();
    app.add_systems(Phase::Startup, trace.push_system("startup"))
        .add_systems(Phase::FixedUpdate, trace.push_system("step").every(4))
        .add_systems(Phase::FixedUpdate, fixed_once)
        .add_systems(Phase::Update, frame_systems)
        .add_systems(Phase::Render, trace.push_system("render"))
        .add_systems(Custom('a'), trace.push_system("custom").every(2));
    (app, trace)
}

/// Runs two frames and the custom leaf, disables `Phase::Render`, and returns a snapshot.
fn run_and_save(app: &mut App) -> ScheduleSnapshot {
    app.run_frames([12, 12]);
    app.run_phase(Custom('a'), ms(1)).unwrap();
    app.disable_phase(Phase::Render).unwrap();
    app.save_schedule()
}

/// Runs two frames, each followed by the custom leaf, and returns the systems that ran.
fn run_continuation(app: &mut App, trace: &Trace<&'static str>) -> String {
    trace.take();
    for _ in 0..2 {
        app.run_frames([18]);
        app.run_phase(Custom('a'), ms(1)).unwrap();
    }
    trace.take().join(" ")
}

/// The result of [`run_continuation`] from the state that [`run_and_save`] saves.
const EXPECTED_CONTINUATION: &str = "step ambush frame custom";

#[test]
fn restored_app_continues_like_saved_app() {
    let (mut app, trace) = create_test_app();
    let snapshot = run_and_save(&mut app);
    assert_eq!(run_continuation(&mut app, &trace), EXPECTED_CONTINUATION);
    app.enable_phase(Phase::Render).unwrap();
    app.set_timestep(3);
    app.run_frames([1000]);
    app.restore_schedule(&snapshot).unwrap();
    assert_eq!(app.save_schedule(), snapshot);
    assert_eq!(run_continuation(&mut app, &trace), EXPECTED_CONTINUATION);
}

#[test]
fn snapshot_restores_into_app_before_startup() {
    let snapshot = run_and_save(&mut create_test_app().0);
    let (mut app, trace) = create_test_app();
    app.restore_schedule(&snapshot).unwrap();
    app.run_startup();
    assert_eq!(run_continuation(&mut app, &trace), EXPECTED_CONTINUATION);
}

#[test]
fn rollback_restores_only_fixed_state() {
    let (mut app, trace) = create_test_app();
    let snapshot = app.save_schedule();
    app.run_frames([63]);
    app.disable_phase(Phase::Render).unwrap();
    app.rollback_schedule(&snapshot).unwrap();
    assert_eq!(app.step_count(), 0);
    assert_eq!(app.get_timing().accumulator(), ms(3));
    assert_eq!(app.get_fixed_elapsed(), ms(0));
    trace.take();
    app.run_frames([60]);
    assert_eq!(trace.take(), ["step", "step", "ambush"]);
}

#[test]
fn is_resimulating_is_true_for_repeated_steps() {
    let mut app = create_app();
    let flags = Trace::from_system(&mut app, Phase::FixedUpdate, is_resimulating);
    let snapshot = app.save_schedule();
    app.step_fixed(2).unwrap();
    app.rollback_schedule(&snapshot).unwrap();
    app.step_fixed(3).unwrap();
    assert_eq!(flags.take(), [false, false, true, true, false]);
}

#[test]
fn snapshot_inside_step_stores_start_of_step() {
    let mut app = create_app();
    let snapshots = Trace::from_system(&mut app, Phase::FixedFirst, |world: &mut World| {
        let snapshot = world.save_schedule();
        let result = world.rollback_schedule(&snapshot);
        let expected = PhaseError::PhaseRunning(FixedUpdateGroup.intern());
        assert_eq!(result, Err(expected));
        snapshot
    });
    app.run_frames([30]);
    app.rollback_schedule(&snapshots.take()[1]).unwrap();
    assert_eq!((app.step_count(), app.get_fixed_elapsed()), (1, ms(10)));
}

#[test]
fn snapshot_with_unknown_phase_is_rejected_without_changes() {
    let snapshot = run_and_save(&mut create_test_app().0);
    let mut app = create_app();
    let before = app.save_schedule();
    let error = app.restore_schedule(&snapshot).unwrap_err();
    assert_contains_all(error, &["Custom('a')", "not registered"]);
    assert_eq!(app.save_schedule(), before);
}

#[cfg(feature = "serialize")]
mod stored {
    use serde_json::{Value, json};

    use super::*;

    const VERSION_1: &str = include_str!("../fixtures/snapshot-v1.json");

    #[test]
    fn snapshot_round_trips_through_json() {
        let snapshot = run_and_save(&mut create_test_app().0);
        let text = serde_json::to_string(&snapshot).unwrap();
        assert_eq!(snapshot, serde_json::from_str(&text).unwrap());
    }

    #[test]
    fn version_1_fixture_loads_completely() {
        let snapshot = serde_json::from_str(VERSION_1).unwrap();
        assert_eq!(run_and_save(&mut create_test_app().0), snapshot);
        let (mut app, trace) = create_test_app();
        app.run_startup();
        app.restore_schedule(&snapshot).unwrap();
        assert_eq!(run_continuation(&mut app, &trace), EXPECTED_CONTINUATION);
    }

    #[test]
    fn corrupt_or_newer_snapshot_is_rejected_with_cause() {
        let huge_duration = json!({ "secs": u64::MAX, "nanos": 0 });
        let zero_duration = json!({ "secs": 0, "nanos": 0 });
        let incomplete_phases = json!({ "Render": {} });
        let cases = [
            ("version", json!(2), "version 2 is newer"),
            ("version", json!(0), "no format version 0"),
            ("steps", json!(-1), "invalid value"),
            ("steps", json!(u64::MAX), "out of range"),
            ("frames", json!(u64::MAX), "out of range"),
            ("elapsed", huge_duration.clone(), "out of range"),
            ("timestep", huge_duration, "longer than a year"),
            ("timestep", zero_duration, "timestep is zero"),
            ("phases", incomplete_phases, "missing field `disabled`"),
        ];
        for (field, value, cause) in cases {
            let mut stored: Value = serde_json::from_str(VERSION_1).unwrap();
            stored[field] = value;
            let (mut app, _) = create_test_app();
            let before = app.save_schedule();
            let error = match serde_json::from_value(stored) {
                Ok(snapshot) => app.restore_schedule(&snapshot).unwrap_err().to_string(),
                Err(error) => error.to_string(),
            };
            assert_contains_all(error, &[cause]);
            assert_eq!(app.save_schedule(), before);
        }
    }

    #[test]
    fn newer_version_error_takes_precedence_over_unknown_fields() {
        let error = serde_json::from_str::<ScheduleSnapshot>(r#"{"epoch": 1, "version": 2}"#);
        assert_contains_all(error.unwrap_err(), &["version 2 is newer"]);
    }
}
