//! Every component of bevy_rapier is registered for rollback or explicitly excluded.

use std::any::type_name;
use std::collections::BTreeSet;

use bevy::ecs::system::QueryParamBuilder;
use bevy::ecs::world::FilteredEntityMut;
use bevy_phases::HistoryError;

use super::*;

/// The components and resources of bevy_rapier that checkpoints do not save.
const EXCLUDED_TYPES: [&str; 5] = [
    // A field of `CollisionGroups`, which no system reads as a component.
    "Group",
    // Read only at startup.
    "RapierContextInitialization",
    // Configuration. Its `dt` is overwritten in every step.
    "TimestepMode",
    // Used only by timestep modes other than `TimestepMode::Fixed`.
    "SimulationToRenderTime",
    "TransformInterpolation",
];

#[test]
fn every_rapier_component_is_registered_or_excluded() {
    let mut app = create_physics_app();
    // Initializing Rapier's systems registers the components that they access.
    app.run_frames([10]);
    let world = app.world_mut();
    let (crate_name, _) = type_name::<RigidBody>().split_once("::").unwrap();
    let registry = world.resource::<AppTypeRegistry>().clone();
    for (_, component) in registry.read().iter_with_data::<ReflectComponent>() {
        component.register_component(world);
    }
    let components = world.components().iter_registered();
    let components = components.filter(|(_, info)| info.name().starts_with(crate_name));
    let ids = Vec::from_iter(components.map(|(id, _)| id));

    // A checkpoint fails with each unregistered type that a fixed system can write.
    let query = QueryParamBuilder::new::<FilteredEntityMut, ()>(|query| {
        ids.iter().for_each(|id| _ = query.mut_id(*id));
    });
    let write_all = (query,)
        .build_state(world)
        .build_system(|_: Query<FilteredEntityMut>| ());
    app.add_systems(Phase::FixedUpdate, write_all);
    let Err(HistoryError::Forgotten(unregistered)) = app.checkpoint() else {
        panic!("the checkpoint did not report the excluded types");
    };
    let paths = unregistered.iter().map(|entry| &entry.name);
    let names = BTreeSet::from_iter(paths.filter_map(|path| path.rsplit("::").next()));
    assert_eq!(names, EXCLUDED_TYPES.into());
}

#[test]
fn rewind_removes_a_soft_body_cluster() {
    let mut app = create_physics_app();
    let rope = SoftBody::rope(create_vector(0.0, 0.0), create_vector(2.0, 0.0), 4);
    let rope = app.spawn((rope, Transform::default()));
    app.run_frames([30]);
    let checkpoint = app.checkpoint().unwrap();
    let [expected, actual] = [(); 2].map(|()| {
        let cluster = app.spawn((SoftBodyCluster::new(rope, 0..2), SoftBodyClusterPinned));
        app.run_frames([100]);
        let y = get_y(&app, rope);
        app.rewind_to(&checkpoint).unwrap();
        assert!(!app.exists(cluster));
        y
    });
    assert_eq!(actual, expected);
}
