//! Benchmarks `PhasesRapierPlugin` against `RapierPhysicsPlugin` in Bevy's fixed schedule.

use std::time::{Duration, Instant};

use benches::{TIMESTEP, create_bevy_app, create_phases_app, make_single_threaded};
use bevy::prelude::*;

use crate::table::{Comparison, Table, Workload, measure_frames};

/// Moves every second body to a separate archetype.
#[derive(Component)]
struct OddBody;

/// Runs the rows of one Rapier dimension. `$create_cuboid` builds a collider from a half-width and
/// a half-height.
macro_rules! run_rapier_rows {
    ($table:expr, $name:literal, $plugin_crate:ident, $rapier_crate:ident, $create_cuboid:expr) => {{
        use $rapier_crate::prelude::*;

        let create_cuboid: fn(f32, f32) -> Collider = $create_cuboid;
        let compare = |measure: &dyn Fn(App) -> Workload| {
            let (mut subject, mut reference) = (create_phases_app(), create_bevy_app());
            let (dt, substeps) = (TIMESTEP.as_secs_f32(), 1);
            let rapier_plugin = RapierPhysicsPlugin::<NoUserData>::default().in_fixed_schedule();
            subject.add_plugins((
                TransformPlugin,
                $plugin_crate::PhasesRapierPlugin::default(),
            ));
            reference
                .insert_resource(TimestepMode::Fixed { dt, substeps })
                .add_plugins((TransformPlugin, rapier_plugin));
            let [subject, reference] = [subject, reference].map(|mut app| {
                let floor = Transform::from_xyz(0.0, -1.5, 0.0);
                app.world_mut().spawn((create_cuboid(500.0, 1.0), floor));
                measure(make_single_threaded(app))
            });
            Comparison::new(subject).with_reference(reference)
        };
        let spawn_bodies = move |world: &mut World, body_count: i32, is_mixed: bool| {
            Vec::from_iter((0..body_count).map(|index| {
                let (x, y) = ((index % 400 - 200) as f32 * 1.5, (index / 400) as f32);
                let body = (
                    RigidBody::Dynamic,
                    Velocity::zero(),
                    Sleeping::disabled(),
                    create_cuboid(0.5, 0.5),
                );
                let transform = Transform::from_xyz(x, y, 0.0);
                match is_mixed && index % 2 == 1 {
                    true => world.spawn((body, transform, OddBody)).id(),
                    false => world.spawn((body, transform)).id(),
                }
            }))
        };
        $table.run_row($name, "2000 awake bodies", || {
            compare(&|mut app| {
                spawn_bodies(app.world_mut(), 2000, false);
                measure_frames(app)
            })
        });
        for (case, is_mixed) in [("of one archetype", false), ("of two in turn", true)] {
            $table.run_row($name, format!("spawning 1000 bodies {case}"), || {
                compare(&|app| {
                    measure_spawning(app, move |world| spawn_bodies(world, 1000, is_mixed))
                })
            });
        }
    }};
}

/// Times `spawn` and the following frame. Despawning the returned entities is not timed.
fn measure_spawning(mut app: App, spawn: impl Fn(&mut World) -> Vec<Entity> + 'static) -> Workload {
    Workload::new(move |iterations| {
        let mut elapsed = Duration::ZERO;
        for _ in 0..iterations {
            app.update();
            let start = Instant::now();
            let bodies = spawn(app.world_mut());
            app.update();
            elapsed += start.elapsed();
            bodies
                .into_iter()
                .for_each(|body| _ = app.world_mut().despawn(body));
        }
        elapsed
    })
}

/// Runs the "Rapier 2D" and "Rapier 3D" rows.
pub fn run_benchmarks(table: &mut Table) {
    run_rapier_rows!(
        table,
        "Rapier 2D",
        bevy_phases_rapier2d,
        bevy_rapier2d,
        Collider::cuboid
    );
    run_rapier_rows!(
        table,
        "Rapier 3D",
        bevy_phases_rapier3d,
        bevy_rapier3d,
        |x, y| Collider::cuboid(x, y, x)
    );
}
