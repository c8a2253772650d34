//! Checks the asymptotic cost of schedule changes. Measures allocations, because timing is not
//! reproducible.

use std::sync::{Mutex, MutexGuard, PoisonError};

use allocation_counter::{AllocationInfo, measure};
use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct IndexedPhase(usize);

#[derive(Resource, Default)]
struct Shared;

/// Serializes the tests of this file. System names are interned in a process-wide pool, so a
/// concurrent test that adds thousands of names would distort the measurements.
fn lock_name_pool() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Creates an app with `system_count` named fixed systems that all write one resource.
fn create_app_with_systems(system_count: usize) -> App {
    let mut app = create_app();
    use_single_threaded_executors(&mut app).init_resource::<Shared>();
    for index in 0..system_count {
        let system = |_: ResMut<Shared>| ();
        app.add_systems(Phase::FixedUpdate, system.named(format!("system {index}")));
    }
    app
}

#[test]
fn multiple_changes_in_one_frame_cause_one_rebuild() {
    let _guard = lock_name_pool();
    let measure_changes = |removal_count: usize| {
        let mut app = create_app_with_systems(400);
        app.run_frames([10, 10]);
        measure(|| {
            for index in 0..removal_count {
                app.remove_system(&format!("system {index}")).unwrap();
            }
            app.add_system(Phase::FixedUpdate, || ()).run_frames([10]);
        })
    };
    assert!(measure_changes(200).bytes_total <= measure_changes(1).bytes_total);
}

#[test]
fn toggling_and_restoring_cause_no_rebuild() {
    let _guard = lock_name_pool();
    let mut app = create_app_with_systems(400);
    app.add_system(Phase::FixedUpdate, || Some(()));
    let snapshot = app.save_schedule();
    app.run_frames([10, 10]);
    let cost = measure(|| {
        app.set_system_enabled("system 7", false).unwrap();
        app.restore_schedule(&snapshot).unwrap();
        app.run_frames([10]);
    });
    assert!(cost.count_total < 20, "{cost:?}");
}

#[test]
fn add_remove_cost_is_constant_over_ten_thousand_cycles() {
    let _guard = lock_name_pool();
    let cycles: [fn(&mut App, String); 3] = [
        |app, name| {
            let system = (|| ()).named(name.clone()).run_if(|| true);
            app.add_system(Phase::FixedUpdate, system);
            app.run_frames([10]);
            app.remove_system(&name).unwrap();
        },
        |app, name| {
            let pair = (|| (), (|| Some(())).once()).chain().run_if(|| true);
            app.add_systems(Phase::Update, pair.named(name.clone()));
            app.run_frames([10]);
            app.remove_system(&name).unwrap();
        },
        |app, _| {
            app.add_system(Phase::FixedUpdate, || Some(()))
                .run_frames([10]);
        },
    ];
    for (case, run_cycle) in cycles.into_iter().enumerate() {
        let mut app = create_app_with_systems(3);
        let measure_batch = |batch: usize| {
            measure(|| {
                for index in 0..1000 {
                    run_cycle(&mut app, format!("{case} {batch} {index}"));
                }
            })
        };
        let costs = Vec::from_iter((0..10).map(measure_batch));
        let byte_limit = costs[1].bytes_total * 11 / 10;
        assert!(costs[9].bytes_total < byte_limit, "{costs:?}");
        let leaked: i64 = costs[1..].iter().map(|cost| cost.count_current).sum();
        assert!(leaked < 900, "case {case} leaked {leaked} allocations");
    }
}

#[test]
fn phase_registration_and_schedule_build_scale_linearly() {
    let _guard = lock_name_pool();
    let measure_phases = |count: usize| {
        let mut app = create_app();
        let register = |index| {
            app.register_phase(PhaseSpec::leaf(IndexedPhase(index)))
                .unwrap();
            app.add_system(IndexedPhase(index), || ());
            app.run_phase(IndexedPhase(index), ms(1)).unwrap();
        };
        measure(|| (0..count).for_each(register))
    };
    let measure_build = |count: usize| {
        let mut app = create_app_with_systems(count);
        measure(|| app.run_frames([10]))
    };
    let cases: [&dyn Fn(usize) -> AllocationInfo; 2] = [&measure_phases, &measure_build];
    for measure_cost in cases {
        let (small, large) = (measure_cost(500), measure_cost(4000));
        let byte_limit = 10 * small.bytes_total;
        assert!(large.bytes_total < byte_limit, "{small:?} {large:?}");
    }
}
