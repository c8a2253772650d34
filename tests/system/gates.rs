//! Periodic systems: `every` and `every_with_offset`.

use std::iter::repeat_n;

use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

/// Calls `run_tick` `tick_count` times and returns the indices of the calls in which a periodic
/// system in `label` ran.
fn collect_due_ticks(
    label: impl ScheduleLabel,
    (period, offset): (u32, u32),
    tick_count: u32,
    run_tick: impl Fn(&mut App),
) -> Vec<u32> {
    let (mut app, trace) = (create_app(), Trace::new());
    app.register_phase(PhaseSpec::leaf(Custom('a'))).unwrap();
    let system = trace.push_system(()).every_with_offset(period, offset);
    app.add_systems(label, system);
    let is_due = |_: &u32| {
        run_tick(&mut app);
        !trace.take().is_empty()
    };
    (0..tick_count).filter(is_due).collect()
}

#[test]
fn period_counts_frames_in_variable_phase() {
    let run_frame = |app: &mut App| app.run_frames([35]);
    let collect_ticks =
        |label, gate, tick_count| collect_due_ticks(label, gate, tick_count, run_frame);
    assert_eq!(
        collect_ticks(Phase::Update.intern(), (6, 3), 18),
        [3, 9, 15]
    );
    assert_eq!(collect_ticks(Phase::Update.intern(), (4, 6), 8), [2, 6]);
    assert_eq!(collect_ticks(Update.intern(), (4, 6), 8), [2, 6]);
}

#[test]
fn period_counts_dispatches_in_custom_leaf() {
    let dispatch = |app: &mut App| {
        app.run_frames([10, 10]);
        app.run_phase(Custom('a'), ms(1)).unwrap();
    };
    assert_eq!(collect_due_ticks(Custom('a'), (4, 1), 8, dispatch), [1, 5]);
}

#[test]
fn periodic_fixed_system_runs_on_same_steps_at_any_frame_rate() {
    for label in [Phase::FixedUpdate.intern(), FixedUpdate.intern()] {
        for delta_ms in [4, 100] {
            let (mut app, trace) = (create_app(), Trace::new());
            let system = trace.push_step_count_system().every_with_offset(20, 5);
            app.add_systems(label, system)
                .run_frames(repeat_n(delta_ms, 600 / delta_ms as usize));
            assert_eq!((app.step_count(), trace.take()), (60, vec![5, 25, 45]));
        }
    }
}

#[test]
fn periodic_and_unconditional_systems_keep_registration_order() {
    let (mut app, trace) = (create_app(), Trace::new());
    let systems = (
        trace.push_system('a').every(3),
        trace.push_system('b'),
        (trace.push_system('c'), trace.push_system('d').every(3))
            .chain()
            .every(2),
        trace.push_system('e').every(1).run_if(|| false),
        trace.push_system(' '),
    );
    app.add_systems(Phase::Update, systems).run_frames([1; 7]);
    assert_eq!(trace.take_string(), "abcd b bc ab bc b abcd ");
}

#[test]
fn zero_period_panics_at_registration() {
    assert_contains_all(capture_panic_message(|| (|| ()).every(0)), &["at least 1"]);
}
