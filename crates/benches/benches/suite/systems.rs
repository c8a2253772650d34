//! Benchmarks the cost of running, skipping and registering systems, against Bevy's schedules.

use std::hint::black_box;
use std::time::{Duration, Instant};

use benches::{create_bevy_app, create_phases_app, make_single_threaded};
use bevy::diagnostic::FrameCount;
use bevy::ecs::schedule::{ScheduleConfigs, ScheduleLabel};
use bevy::ecs::system::ScheduleSystem;
use bevy::prelude::*;
use bevy_phases::prelude::*;

use crate::table::{Comparison, Table, Workload, measure_frames};

type Systems = ScheduleConfigs<ScheduleSystem>;

/// The resource that a small system increments. Each `N` is a distinct resource type.
#[derive(Resource, Default)]
struct Counter<const N: usize>(u64);

/// A resource that is never inserted.
#[derive(Resource)]
struct MissingResource;

/// A Bevy system set whose systems share one run condition.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct ConditionSet(usize);

fn increment_counter<const N: usize>(mut counter: ResMut<Counter<N>>) {
    counter.0 += 1;
}

/// Returns one of four trivial systems, selected by `index`. Each increments a different resource.
pub fn create_small_system(index: usize) -> Systems {
    match index % 4 {
        0 => increment_counter::<0>.into_configs(),
        1 => increment_counter::<1>.into_configs(),
        2 => increment_counter::<2>.into_configs(),
        _ => increment_counter::<3>.into_configs(),
    }
}

/// Adds the counters to `app`, and `system(index)` to `label` for each index below `count`.
pub fn fill_schedule(
    mut app: App,
    label: impl ScheduleLabel + Clone,
    count: usize,
    system: impl Fn(usize) -> Systems,
) -> App {
    app.init_resource::<Counter<0>>()
        .init_resource::<Counter<1>>()
        .init_resource::<Counter<2>>()
        .init_resource::<Counter<3>>();
    for index in 0..count {
        app.add_systems(label.clone(), system(index));
    }
    app
}

/// Creates an app with `count` small systems in `Phase::Update`.
fn create_subject_app(count: usize) -> App {
    fill_schedule(
        create_phases_app(),
        Phase::Update,
        count,
        create_small_system,
    )
}

/// Creates an app without `PhasesPlugin`, with `count` small systems in `Update`.
fn create_reference_app(count: usize) -> App {
    fill_schedule(create_bevy_app(), Update, count, create_small_system)
}

/// Compares the frame times of two apps, both with single-threaded schedules.
fn compare_single_threaded(subject: App, reference: App) -> Comparison {
    Comparison::new(measure_frames(make_single_threaded(subject)))
        .with_reference(measure_frames(make_single_threaded(reference)))
}

/// Creates a Bevy app with `count` systems in one set that has `condition`. This is Bevy's cheapest
/// way to skip systems.
fn create_app_with_gated_set<M>(count: usize, condition: impl SystemCondition<M>) -> App {
    let mut app = fill_schedule(create_bevy_app(), Update, count, |index| {
        create_small_system(index).in_set(ConditionSet(0))
    });
    app.configure_sets(Update, ConditionSet(0).run_if(condition));
    app
}

/// Runs the "whole frame", "systems" and "first frame" rows.
pub fn run_benchmarks(table: &mut Table) {
    let subtract_empty_frame = |comparison: Comparison| {
        comparison.with_baseline(|| measure_frames(make_single_threaded(create_bevy_app())))
    };
    let compare_small_systems =
        |count| compare_single_threaded(create_subject_app(count), create_reference_app(count));
    for count in [0, 20, 200] {
        table.run_row("whole frame", format!("{count} small systems"), || {
            compare_small_systems(count)
        });
    }
    table.run_row("whole frame", "20 small systems and no step", || {
        let disable_steps = |mut app: App| {
            app.insert_resource(Time::<Fixed>::from_seconds(1e6));
            app
        };
        compare_single_threaded(
            fill_schedule(
                disable_steps(create_phases_app()),
                Phase::Update,
                20,
                create_small_system,
            ),
            fill_schedule(
                disable_steps(create_bevy_app()),
                Update,
                20,
                create_small_system,
            ),
        )
    });
    for count in [1000, 2000] {
        table.run_row("systems", format!("{count} small"), || {
            subtract_empty_frame(compare_small_systems(count))
        });
    }
    table.run_row("systems", "1000 with a condition each", || {
        let system = |index| create_small_system(index).run_if(resource_exists::<FrameCount>);
        let subject = fill_schedule(create_phases_app(), Phase::Update, 1000, system);
        subtract_empty_frame(compare_single_threaded(
            subject,
            fill_schedule(create_bevy_app(), Update, 1000, system),
        ))
    });
    for count in [10, 1000] {
        let mut run_row = |name, create_apps: fn(usize) -> (App, App)| {
            let group = if count == 10 {
                "whole frame"
            } else {
                "systems"
            };
            table.run_row(group, format!("{count} {name}"), || {
                let (subject, reference) = create_apps(count);
                let comparison = compare_single_threaded(subject, reference);
                if count == 10 {
                    comparison
                } else {
                    subtract_empty_frame(comparison)
                }
            });
        };
        run_row("every 60th tick", create_periodic_apps);
        run_row("every 60th tick, staggered", create_staggered_apps);
        run_row("finished once-systems", create_finished_once_apps);
        run_row("disabled", create_disabled_apps);
        run_row("waiting", create_waiting_apps);
    }
    table.run_row("systems", "100 that span 6 steps, beside every 6th", || {
        let measure = |adapt: fn(Systems) -> Systems| {
            measure_frames(make_single_threaded(fill_schedule(
                create_phases_app(),
                Phase::FixedUpdate,
                100,
                |index| adapt(create_small_system(index)),
            )))
        };
        Comparison::new(measure(|system| system.spanning(6)))
            .with_reference(measure(|system| system.every(6)))
    });
    table.run_row(
        "whole frame",
        "200 small systems, adaptive beside default Bevy",
        || {
            let mut subject = create_subject_app(200);
            subject.add_plugins(AdaptiveExecutorPlugin);
            Comparison::new(measure_frames(subject))
                .with_reference(measure_frames(create_reference_app(200)))
        },
    );
    for count in [0, 20, 200] {
        table.run_row(
            "whole frame",
            format!("{count} small systems, both untuned"),
            || {
                let subject = create_subject_app(count);
                Comparison::new(measure_frames(subject))
                    .with_reference(measure_frames(create_reference_app(count)))
            },
        );
    }
    table.run_row(
        "whole frame",
        "8 systems of 1 ms, parallel beside a chain",
        compare_parallel_phase,
    );
    table.run_row(
        "first frame",
        "2000 systems beside chains",
        compare_first_frame,
    );
    table.run_row(
        "first frame",
        "10000 systems in a phase, beside 1000",
        || {
            let measure_separate_adds =
                |count| measure_first_frame(move || create_subject_app(count));
            Comparison::new(measure_separate_adds(10_000))
                .with_reference(measure_separate_adds(1000))
        },
    );
    table.run_row(
        "first frame",
        "10000 systems in a tuple, beside 1000",
        || {
            let measure_tuple_add = |count| {
                measure_first_frame(move || {
                    fill_schedule(create_phases_app(), Phase::Update, 1, |_| {
                        group_systems((0..count).map(create_small_system))
                    })
                })
            };
            Comparison::new(measure_tuple_add(10_000)).with_reference(measure_tuple_add(1000))
        },
    );
}

/// Returns the subject and reference apps with `count` systems that run in every 60th frame.
fn create_periodic_apps(count: usize) -> (App, App) {
    let subject = fill_schedule(create_phases_app(), Phase::Update, count, |index| {
        create_small_system(index).every(60)
    });
    (
        subject,
        create_app_with_gated_set(count, |frame: Res<FrameCount>| frame.0.is_multiple_of(60)),
    )
}

/// Returns the subject and reference apps with `count` systems of period 60 and differing offsets.
fn create_staggered_apps(count: usize) -> (App, App) {
    let create_periodic_system =
        |index| create_small_system(index).every_with_offset(60, index as u32);
    let mut reference = fill_schedule(create_bevy_app(), Update, count, |index| {
        create_small_system(index).in_set(ConditionSet(index % 60))
    });
    for offset in 0..count.min(60) {
        let is_due = move |frame: Res<FrameCount>| frame.0 as usize % 60 == offset;
        reference.configure_sets(Update, ConditionSet(offset).run_if(is_due));
    }
    (
        fill_schedule(
            create_phases_app(),
            Phase::Update,
            count,
            create_periodic_system,
        ),
        reference,
    )
}

/// Returns the subject and reference apps with `count` systems that run only in the first frame.
fn create_finished_once_apps(count: usize) -> (App, App) {
    let subject = fill_schedule(create_phases_app(), Phase::Update, count, |_| {
        increment_counter::<0>.map(Some).once()
    });
    (subject, create_app_with_gated_set(count, run_once))
}

/// Returns the subject and reference apps with `count` disabled systems.
fn create_disabled_apps(count: usize) -> (App, App) {
    let mut subject = fill_schedule(create_phases_app(), Phase::Update, count, |index| {
        create_small_system(index).named(index.to_string())
    });
    for index in 0..count {
        subject
            .set_system_enabled(&index.to_string(), false)
            .unwrap();
    }
    (subject, create_app_with_gated_set(count, || false))
}

/// Returns the subject and reference apps with `count` systems that wait for `MissingResource`.
fn create_waiting_apps(count: usize) -> (App, App) {
    let mut subject = fill_schedule(create_phases_app(), Phase::Update, count, |_| {
        (|_: Res<MissingResource>| ()).into_configs()
    });
    subject.provides::<MissingResource>();
    (
        subject,
        create_app_with_gated_set(count, resource_exists::<MissingResource>),
    )
}

/// Combines `systems` into one configuration, equivalent to a tuple of any length.
fn group_systems(systems: impl Iterator<Item = Systems>) -> Systems {
    ScheduleConfigs::Configs {
        configs: systems.collect(),
        collective_conditions: Vec::new(),
        metadata: default(),
    }
}

/// Compares eight systems of 1 ms in a parallel phase with the same systems chained in Bevy.
fn compare_parallel_phase() -> Comparison {
    // Calibrate the number of rounds that takes 1 ms on this machine.
    let busy_loop = |rounds: u64| {
        (0..rounds).fold(1u64, |hash, round| black_box(hash.wrapping_mul(31) ^ round))
    };
    let start = Instant::now();
    busy_loop(10_000_000);
    let rounds = (10_000.0 / start.elapsed().as_secs_f64()) as u64;
    let create_heavy_systems =
        || group_systems((0..8).map(|_| (move || _ = busy_loop(rounds)).into_configs()));

    let (mut subject, mut reference) = (create_phases_app(), create_bevy_app());
    subject
        .add_systems(Phase::Update, create_heavy_systems())
        .run_in_parallel(Phase::Update);
    reference.add_systems(Update, create_heavy_systems().chain());
    compare_single_threaded(subject, reference)
}

/// Times `setup` and the first frame together, because an app can build its schedules in either.
fn measure_first_frame(setup: impl Fn() -> App + 'static) -> Workload {
    Workload::new(move |iterations| {
        let time_iteration = |_| {
            let start = Instant::now();
            let mut app = make_single_threaded(setup());
            app.update();
            start.elapsed()
        };
        (0..iterations).map(time_iteration).sum::<Duration>()
    })
}

/// Compares the setup and first frame of 2000 systems in four phases with four Bevy chains.
fn compare_first_frame() -> Comparison {
    let subject = || {
        let phases = [
            Phase::First,
            Phase::PreUpdate,
            Phase::Update,
            Phase::PostUpdate,
        ];
        let fill = |app, phase| {
            fill_schedule(app, phase, 1, |_| {
                group_systems((0..500).map(create_small_system))
            })
        };
        phases.into_iter().fold(create_phases_app(), fill)
    };
    let reference = || {
        let labels = [
            First.intern(),
            PreUpdate.intern(),
            Update.intern(),
            PostUpdate.intern(),
        ];
        let fill = |app, label| {
            fill_schedule(app, label, 1, |_| {
                group_systems((0..500).map(create_small_system)).chain()
            })
        };
        labels.into_iter().fold(create_bevy_app(), fill)
    };
    Comparison::new(measure_first_frame(subject)).with_reference(measure_first_frame(reference))
}
