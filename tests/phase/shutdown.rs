//! The shutdown phases, after an `AppExit` or a caught panic.

use std::num::NonZero;

use bevy::app::ScheduleRunnerPlugin;
use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

const SHUTDOWN_PHASES: [Phase; 3] = [Phase::PreShutdown, Phase::Shutdown, Phase::PostShutdown];

/// Returns a trace that records each run of a shutdown phase.
fn trace_shutdown(app: &mut App) -> Trace<Phase> {
    let trace = Trace::new();
    for phase in SHUTDOWN_PHASES {
        app.add_systems(phase, trace.push_system(phase));
    }
    trace
}

fn exit_twice(mut exits: MessageWriter<AppExit>) {
    exits.write_batch([AppExit::from_code(3), AppExit::Success]);
}

#[test]
fn exit_from_any_schedule_runs_shutdown_once_and_keeps_exit_code() {
    for schedule in [Phase::Update.intern(), Last.intern(), Startup.intern()] {
        let mut app = create_app();
        let trace = trace_shutdown(&mut app);
        app.add_plugins(ScheduleRunnerPlugin::default())
            .add_systems(Phase::Last, trace.push_system(Phase::Last))
            .add_systems(schedule, exit_twice);
        assert_eq!(app.run(), AppExit::Error(NonZero::new(3).unwrap()));
        assert_eq!(
            trace.take(),
            [&[Phase::Last][..], &SHUTDOWN_PHASES].concat()
        );
    }
}

#[test]
fn no_phase_runs_after_shutdown() {
    let mut app = create_app();
    let trace = trace_shutdown(&mut app);
    let systems = (trace.push_system(Phase::FixedUpdate), exit_twice);
    app.add_systems(Phase::FixedUpdate, systems);
    app.run_frames([10, 10]);
    app.run_shutdown();
    let expected = [&[Phase::FixedUpdate][..], &SHUTDOWN_PHASES].concat();
    assert_eq!(trace.take(), expected);
}

#[test]
fn shutdown_can_run_after_a_caught_panic() {
    let calls: [fn(&mut App); 3] = [
        |app| app.run_frames([10]),
        |app| app.run_phase(MainGroup, ms(10)).unwrap(),
        |app| app.step_fixed(1).unwrap(),
    ];
    for call in calls {
        for schedule in [Phase::FixedUpdate.intern(), FixedUpdate.intern()] {
            let mut app = create_game();
            let trace = trace_shutdown(&mut app);
            app.add_systems(schedule, || -> () { panic!("broken") });
            assert_eq!(capture_panic_message(|| call(&mut app)), "broken");
            app.run_shutdown();
            assert_eq!(trace.take(), SHUTDOWN_PHASES);
        }
    }
}

#[test]
fn phase_runs_after_caught_panic() {
    let (mut app, trace) = (create_app(), Trace::new());
    let panic_on_first_run = |mut run_count: Local<u32>| {
        *run_count += 1;
        assert!(*run_count > 1, "broken");
    };
    let systems = (panic_on_first_run, trace.push_step_count_system());
    app.add_systems(Phase::FixedUpdate, systems);
    capture_panic_message(|| app.run_phase(FixedUpdateGroup, ms(10)));
    app.run_phase(FixedUpdateGroup, ms(10)).unwrap();
    assert_eq!(trace.take(), [0]);
}
