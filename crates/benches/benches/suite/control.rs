//! Benchmarks the run-time control API, in apps with few and with many systems.

use std::hint::black_box;
use std::time::Instant;

use benches::{TIMESTEP, create_phases_app, make_single_threaded};
use bevy::prelude::*;
use bevy_phases::PhaseDiagnosticsPlugin;
use bevy_phases::prelude::*;

use crate::systems::{create_small_system, fill_schedule};
use crate::table::{Comparison, Table, Workload, measure_frames, measure_repeatedly};

/// Creates an app with `count` small systems in `phase`, each named by its index, and runs one
/// frame.
fn create_app_with_named_systems(phase: Phase, count: usize) -> App {
    let mut app = make_single_threaded(fill_schedule(create_phases_app(), phase, count, |index| {
        create_small_system(index).named(index.to_string())
    }));
    app.update();
    app
}

/// Times a cycle that adds a system with a new name, runs a frame and removes the system.
///
/// With `is_once_system`, the cycle adds a once-system that finishes by itself. The app has run
/// `prior_cycle_count` cycles beforehand, which exposes any cost that grows with past cycles.
fn measure_add_remove_cycles(prior_cycle_count: u32, is_once_system: bool) -> Workload {
    let run_cycle = move |(app, cycle_count): &mut (App, u32)| {
        *cycle_count += 1;
        let name = format!("guest {cycle_count}");
        if is_once_system {
            app.add_system(Phase::FixedUpdate, || Some(())).update();
        } else {
            app.add_system(
                Phase::FixedUpdate,
                create_small_system(0).named(name.clone()),
            )
            .update();
            app.remove_system(&name).unwrap();
        }
    };
    let create_initial_state = move || {
        let mut state = (create_app_with_named_systems(Phase::FixedUpdate, 10), 0);
        (0..prior_cycle_count).for_each(|_| run_cycle(&mut state));
        state
    };
    let mut state = create_initial_state();
    Workload::new(move |iterations| {
        // Recreate the app when the timed cycles have raised its count far above the intended one.
        if state.1 > 10 * prior_cycle_count {
            state = create_initial_state();
        }
        let start = Instant::now();
        (0..iterations).for_each(|_| run_cycle(&mut state));
        start.elapsed()
    })
}

/// Runs the "control" rows.
pub fn run_benchmarks(table: &mut Table) {
    for (name, is_once_system) in [("add, run and remove", false), ("add and retire", true)] {
        table.run_row(
            "control",
            format!("{name}, after 10,000 cycles and after 10"),
            || {
                Comparison::new(measure_add_remove_cycles(10_000, is_once_system))
                    .with_reference(measure_add_remove_cycles(10, is_once_system))
            },
        );
    }
    for count in [10, 1000] {
        let mut run_row = |name, operation: fn(&mut App)| {
            table.run_row("control", format!("{name}, {count} systems"), || {
                Comparison::new(measure_repeatedly(
                    create_app_with_named_systems(Phase::FixedUpdate, count),
                    operation,
                ))
            });
        };
        run_row("a frame", App::update);
        run_row("toggle a system, then a frame", |app| {
            app.set_system_enabled("5", app.world().resource::<FixedStepCount>().get() % 2 == 0)
                .unwrap();
            app.update();
        });
        run_row("step_fixed", |app| app.step_fixed(1).unwrap());
        run_row("run_phase", |app| {
            app.run_phase(Phase::FixedUpdate, TIMESTEP).unwrap();
        });
        run_row("list_systems", |app| drop(black_box(app.list_systems())));
        run_row("save and restore", |app| {
            app.restore_schedule(&app.save_schedule()).unwrap();
        });
        run_row("save, step and roll back", |app| {
            let snapshot = app.save_schedule();
            app.step_fixed(1).unwrap();
            app.rollback_schedule(&snapshot).unwrap();
        });
        table.run_row(
            "control",
            format!("a frame with {count} sync systems"),
            || {
                Comparison::new(measure_frames(create_app_with_named_systems(
                    Phase::AssetSync,
                    count,
                )))
            },
        );
        table.run_row(
            "control",
            format!("a frame with {count} timed systems"),
            || {
                let mut app = fill_schedule(
                    create_phases_app(),
                    Phase::Update,
                    count,
                    create_small_system,
                );
                app.add_plugins(PhaseDiagnosticsPlugin::timed());
                Comparison::new(measure_frames(make_single_threaded(app)))
            },
        );
    }
}
