//! Benchmarks saving and restoring checkpoints against `bevy_ggrs`.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use benches::{create_phases_app, make_single_threaded};
use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;

use crate::table::{Comparison, Table, Workload};

/// The number of earlier snapshots that the subject and the reference each retain.
const RETAINED_COUNT: u8 = 8;

/// A 12-byte component. Each `N` is a distinct component type.
#[derive(Component, Reflect, Clone, Copy, Default)]
struct Payload<const N: usize>([f32; 3]);

/// Returns a workload that sums the durations returned by `time_iteration`. The warm-up fills the
/// snapshot buffer.
fn measure_with_timer(mut time_iteration: impl FnMut() -> Duration + 'static) -> Workload {
    (0..=RETAINED_COUNT).for_each(|_| _ = time_iteration());
    Workload::new(move |iterations| (0..iterations).map(|_| time_iteration()).sum())
}

/// Times a checkpoint, including the drop of the oldest one, and a rollback to it. `change` runs
/// untimed before both.
fn measure_save_and_load(mut app: App, mut change: impl FnMut(&mut World) + 'static) -> Workload {
    let mut checkpoints = VecDeque::new();
    app.update();
    measure_with_timer(move || {
        let world = app.world_mut();
        change(world);
        let start = Instant::now();
        checkpoints.truncate(RETAINED_COUNT.into());
        checkpoints.push_front(world.checkpoint().unwrap());
        let save_time = start.elapsed();
        change(world);
        let start = Instant::now();
        world.rollback_to(&checkpoints[0]).unwrap();
        let load_time = start.elapsed();
        world.clear_trackers();
        save_time + load_time
    })
}

/// Times a save and load of `entity_count` entities, of which `changed_count` have changed.
fn measure_components(entity_count: usize, changed_count: usize) -> Workload {
    let mut app = create_phases_app();
    app.simulate::<Payload<0>>()
        .simulate::<Payload<1>>()
        .simulate::<Payload<2>>();
    let payloads = <(Payload<0>, Payload<1>, Payload<2>)>::default();
    (0..entity_count).for_each(|_| _ = app.world_mut().spawn(payloads));
    let mut query = app
        .world_mut()
        .query::<(&mut Payload<0>, &mut Payload<1>, &mut Payload<2>)>();
    measure_save_and_load(make_single_threaded(app), move |world| {
        for (mut a, mut b, mut c) in query.iter_mut(world).take(changed_count) {
            (a.0[0], b.0[0], c.0[0]) = (a.0[0] + 1.0, b.0[0] + 1.0, c.0[0] + 1.0);
        }
    })
}

/// Times a save and load of `body_count` awake bodies, with one physics step before both.
fn measure_rapier_bodies(body_count: i32) -> Workload {
    let mut app = create_phases_app();
    app.add_plugins((TransformPlugin, PhasesRapierPlugin::default()));
    let world = app.world_mut();
    world.spawn((
        Collider::cuboid(900.0, 1.0),
        Transform::from_xyz(0.0, -1.5, 0.0),
    ));
    for index in 0..body_count {
        let transform =
            Transform::from_xyz((index / 5) as f32 * 1.5 - 800.0, (index % 5) as f32, 0.0);
        let body = (RigidBody::Dynamic, Velocity::zero(), Sleeping::disabled());
        world.spawn((body, Collider::cuboid(0.5, 0.5), transform));
    }
    measure_save_and_load(make_single_threaded(app), |world| {
        world.step_fixed(1).unwrap();
    })
}

/// Runs the "save and load" rows.
pub fn run_benchmarks(table: &mut Table) {
    for entity_count in [1000, 10_000, 100_000] {
        for (case, changed_count) in [("all", entity_count), ("a hundredth", entity_count / 100)] {
            table.run_row(
                "save and load",
                format!("{entity_count} entities, {case} changing"),
                || {
                    let reference = benches_ggrs::create_save_and_load_timer(
                        entity_count,
                        changed_count,
                        RETAINED_COUNT.into(),
                    );
                    Comparison::new(measure_components(entity_count, changed_count))
                        .with_reference(measure_with_timer(reference))
                },
            );
        }
    }
    for body_count in [500, 5000] {
        table.run_row(
            "save and load",
            format!("{body_count} Rapier bodies"),
            || Comparison::new(measure_rapier_bodies(body_count)),
        );
    }
}
