//! Benchmarks interpolation against `bevy_transform_interpolation`, and its scaling with the size
//! of a hierarchy.

use benches::{TIMESTEP, create_bevy_app, create_phases_app, make_single_threaded};
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_phases::prelude::*;
use bevy_transform_interpolation::prelude::{
    RotationInterpolation, TransformInterpolationPlugin, TranslationInterpolation,
};

use crate::table::{Comparison, Table, Workload, measure_cold_frames, measure_frames};

/// Marks an entity that moves in each step.
#[derive(Component, Clone)]
struct Moving;

/// The parameters of one interpolation benchmark.
#[derive(Clone, Copy)]
struct Scenario {
    /// The number of root entities.
    entity_count: usize,
    /// Every `stride`th root entity moves.
    stride: usize,
    frames_per_step: f64,
    /// Whether moving entities rotate as well as translate.
    rotates: bool,
    /// The number of descendants of each root entity.
    descendant_count: usize,
    /// Whether a fixed system reads `GlobalTransform`.
    reads_global_transform: bool,
    /// Whether the CPU caches are evicted before each frame.
    has_cold_caches: bool,
}

/// Adds transform propagation, the movement system and the frame duration of `scenario` to `app`.
fn add_movement(mut app: App, scenario: Scenario) -> App {
    let move_entities = move |mut transforms: Query<&mut Transform, With<Moving>>| {
        for mut transform in &mut transforms {
            transform.translation.x += 1.0;
            if scenario.rotates {
                transform.rotate_z(0.1);
            }
        }
    };
    if scenario.reads_global_transform {
        app.add_systems(FixedUpdate, |_: Query<&GlobalTransform>| ());
    }
    // The frame duration does not divide the timestep, so alpha changes in every frame.
    let frame_duration = TIMESTEP.div_f64(scenario.frames_per_step + 0.001);
    app.add_plugins(TransformPlugin)
        .add_systems(FixedUpdate, move_entities)
        .insert_resource(TimeUpdateStrategy::ManualDuration(frame_duration));
    app
}

/// Times the frames of `scenario`, with `interpolation_bundle` on each root entity.
fn measure_scenario(
    app: App,
    interpolation_bundle: impl Bundle + Clone,
    scenario: Scenario,
) -> Workload {
    let mut app = add_movement(app, scenario);
    let world = app.world_mut();
    for index in 0..scenario.entity_count {
        let mut tree = vec![
            world
                .spawn((Transform::IDENTITY, interpolation_bundle.clone()))
                .id(),
        ];
        if index % scenario.stride == 0 {
            world.entity_mut(tree[0]).insert(Moving);
        }
        // Each node has up to three children, as in a character's skeleton.
        for descendant_index in 0..scenario.descendant_count {
            let descendant = (
                Transform::from_xyz(1.0, 0.0, 0.0),
                ChildOf(tree[descendant_index / 3]),
            );
            tree.push(world.spawn(descendant).id());
        }
    }
    match scenario.has_cold_caches {
        true => measure_cold_frames(make_single_threaded(app)),
        false => measure_frames(make_single_threaded(app)),
    }
}

/// Compares the time that `PreviousTransform` adds with the time that
/// `bevy_transform_interpolation` adds. The reference interpolates rotation only if it changes.
fn compare_with_third_party(scenario: Scenario) -> Comparison {
    let mut reference_app = create_bevy_app();
    reference_app.add_plugins(TransformInterpolationPlugin::default());
    let reference = match scenario.rotates {
        true => measure_scenario(
            reference_app,
            (TranslationInterpolation, RotationInterpolation),
            scenario,
        ),
        false => measure_scenario(reference_app, TranslationInterpolation, scenario),
    };
    // The baseline has no `GlobalTransform` reader, so propagating transforms for steps counts as
    // added time.
    let baseline_scenario = Scenario {
        reads_global_transform: false,
        ..scenario
    };
    Comparison::new(measure_scenario(
        create_phases_app(),
        PreviousTransform::default(),
        scenario,
    ))
    .with_reference(reference)
    .with_baselines(
        measure_scenario(create_phases_app(), (), baseline_scenario),
        measure_scenario(create_bevy_app(), (), baseline_scenario),
    )
}

/// Every entity translates and rotates, with one frame per step and warm caches.
const DEFAULT_SCENARIO: Scenario = Scenario {
    entity_count: 0,
    stride: 1,
    frames_per_step: 1.0,
    rotates: true,
    descendant_count: 0,
    reads_global_transform: false,
    has_cold_caches: false,
};

/// Times one hierarchy of `node_count` moving, interpolated entities: a chain if `is_deep`, and
/// otherwise a root with direct children.
fn measure_hierarchy(node_count: usize, is_deep: bool) -> Workload {
    let mut app = add_movement(create_phases_app(), DEFAULT_SCENARIO);
    let (world, node) = (app.world_mut(), (Moving, PreviousTransform::default()));
    (1..node_count).fold(world.spawn(node.clone()).id(), |parent, _| {
        let child = world.spawn((node.clone(), ChildOf(parent))).id();
        if is_deep { child } else { parent }
    });
    measure_frames(make_single_threaded(app))
}

/// A scalar component, for measuring the interpolation of custom types.
#[derive(Component, Clone, Default)]
struct Gauge(f32);

/// Times frames in which `entity_count` gauges change, with `Eased<Gauge>` if `is_interpolated`.
fn measure_gauges(entity_count: usize, is_interpolated: bool) -> Workload {
    let mut app = create_phases_app();
    let increment_gauges =
        |mut query: Query<&mut Gauge>| query.iter_mut().for_each(|mut gauge| gauge.0 += 1.0);
    app.ease::<Gauge>(|from, to, alpha| Gauge(from.0.lerp(to.0, alpha)))
        .add_systems(Phase::FixedUpdate, increment_gauges);
    for _ in 0..entity_count {
        let mut entity = app.world_mut().spawn(Gauge::default());
        if is_interpolated {
            entity.insert(Eased::<Gauge>::default());
        }
    }
    measure_frames(make_single_threaded(app))
}

/// Runs the interpolation rows, whose group label is "easing".
pub fn run_benchmarks(table: &mut Table) {
    for entity_count in [1000, 100_000] {
        let base_scenario = Scenario {
            entity_count,
            ..DEFAULT_SCENARIO
        };
        let cold_scenario = Scenario {
            has_cold_caches: true,
            ..base_scenario
        };
        let create_variant = |descendant_count, reads_global_transform| Scenario {
            descendant_count,
            reads_global_transform,
            ..base_scenario
        };
        let scenarios = [
            ("cold caches", cold_scenario),
            (
                "cold caches, not turning",
                Scenario {
                    rotates: false,
                    ..cold_scenario
                },
            ),
            (
                "cold caches, a tenth moving",
                Scenario {
                    stride: 10,
                    ..cold_scenario
                },
            ),
            (
                "cold caches, 4 frames a step",
                Scenario {
                    frames_per_step: 4.0,
                    ..cold_scenario
                },
            ),
            ("1 descendant", create_variant(1, false)),
            ("8 descendants", create_variant(8, false)),
            ("read by steps", create_variant(0, true)),
            ("1 descendant, read by steps", create_variant(1, true)),
            ("8 descendants, read by steps", create_variant(8, true)),
        ];
        for (name, scenario) in scenarios {
            table.run_row("easing", format!("{entity_count}, {name}"), || {
                compare_with_third_party(scenario)
            });
        }
        table.run_row(
            "easing",
            format!("{entity_count} floats, beside transforms"),
            || {
                let translation_only = Scenario {
                    rotates: false,
                    ..base_scenario
                };
                Comparison::new(measure_gauges(entity_count, true))
                    .with_reference(measure_scenario(
                        create_phases_app(),
                        PreviousTransform::default(),
                        translation_only,
                    ))
                    .with_baselines(
                        measure_gauges(entity_count, false),
                        measure_scenario(create_phases_app(), (), translation_only),
                    )
            },
        );
    }
    for (name, node_count, is_deep) in [("deep", 5000, true), ("wide", 100_000, false)] {
        table.run_row(
            "easing",
            format!("a tree {node_count} {name}, beside a tenth of it"),
            || {
                Comparison::new(measure_hierarchy(node_count, is_deep))
                    .with_reference(measure_hierarchy(node_count / 10, is_deep))
            },
        );
    }
}
