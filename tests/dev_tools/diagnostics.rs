//! `PhaseDiagnosticsPlugin`: clock counters and the timings of phases and systems.

use bevy::diagnostic::{DiagnosticPath, DiagnosticsStore};
use bevy_phases::{PhaseDiagnosticsPlugin as Diagnostics, PhaseTimings};

use crate::support::*;

fn get_diagnostic(app: &App, path: &DiagnosticPath) -> Option<f64> {
    app.world()
        .resource::<DiagnosticsStore>()
        .get(path)?
        .value()
}

#[test]
fn clock_counters_appear_in_diagnostics_and_phase_list() {
    let mut app = create_app();
    let config = FixedStepConfig::default().with_overload(FixedOverload::Accumulate);
    app.add_plugins(Diagnostics::default())
        .insert_resource(config.with_max_backlog(4))
        .run_frames([200]);
    let paths = [
        Diagnostics::STEPS_PER_FRAME,
        Diagnostics::DROPPED_STEPS,
        Diagnostics::BACKLOG,
    ];
    assert_eq!(
        paths.map(|path| get_diagnostic(&app, &path)),
        [10.0, 6.0, 4.0].map(Some)
    );
    let line = "FixedUpdateGroup (10ms a step, 10 this frame, 6 dropped, backlog 4)";
    assert_contains_all(app.list_phases(), &[line]);
}

#[test]
fn timings_are_measured_only_when_enabled() {
    let mut app = create_app();
    app.add_plugins(Diagnostics::default())
        .add_systems(Phase::Update, (|| ()).named("noop"));
    let is_timed = |app: &mut App| {
        app.run_frames([10, 10]);
        let systems = app.list_systems();
        [
            get_diagnostic(app, &Diagnostics::phase_time("Update")).is_some(),
            get_diagnostic(app, &Diagnostics::system_time("noop")).is_some(),
            app.list_phases().iter().all(|row| row.time.is_some()),
            systems.iter().all(|row| row.time.is_some()),
        ]
    };
    assert_eq!(is_timed(&mut app), [false; 4]);
    app.insert_resource(PhaseTimings(true));
    assert_eq!(is_timed(&mut app), [true; 4]);
    let [phase, system] = [
        Diagnostics::phase_time("Update"),
        Diagnostics::system_time("noop"),
    ];
    assert!(get_diagnostic(&app, &phase) >= get_diagnostic(&app, &system));
}

#[test]
fn elapsed_time_is_attributed_to_system_and_phase() {
    // Only lower bounds are asserted, so the test passes on a machine of any speed.
    let busy_wait = || {
        let start = std::time::Instant::now();
        while start.elapsed() < ms(1) {}
    };
    let mut app = create_app();
    app.add_plugins(Diagnostics::timed())
        .add_systems(Phase::FixedUpdate, busy_wait.named("busy_wait"))
        .add_systems(Phase::Update, busy_wait.named("skipped").run_if(|| false))
        .add_hook(Hook::AfterStep, busy_wait.named("hooked"))
        .run_frames([10, 30]);
    let paths = [
        Diagnostics::system_time("busy_wait"),
        Diagnostics::phase_time("FixedUpdate"),
        Diagnostics::system_time("hooked"),
        Diagnostics::phase_time("Hook::AfterStep"),
    ];
    for path in paths {
        assert!(get_diagnostic(&app, &path) >= Some(3.0), "{path}");
    }
    assert_eq!(
        get_diagnostic(&app, &Diagnostics::system_time("skipped")),
        Some(0.0)
    );
    app.run_frames([1]);
    assert_eq!(
        get_diagnostic(&app, &Diagnostics::system_time("busy_wait")),
        Some(0.0)
    );
}
