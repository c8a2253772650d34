//! Rapier applies each component removal exactly once, whatever the frames and rollbacks.

use std::iter::repeat_n;

use super::*;

/// A change that a step makes to an entity.
type Change = fn(EntityWorldMut);

/// Applies `change` to `entity` in the next step, after the writeback.
fn change_in_next_step(app: &mut App, entity: Entity, change: Change) {
    let mut change = Some(change);
    app.add_systems(Phase::FixedPostUpdate, move |world: &mut World| {
        if let Some(change) = change.take() {
            change(world.entity_mut(entity));
        }
    });
}

/// Asserts that a rolled-back `change` has no effect on the following steps. `spawn_scene` returns
/// the entity to change and the body whose transform is compared.
#[track_caller]
fn assert_rollback_undoes(change: Change, spawn_scene: impl Fn(&mut App) -> [Entity; 2]) {
    // `None` is the run without the change. Bevy keeps a removal for two frames.
    let [expected, actual @ ..] = [None, Some(0), Some(1), Some(2)].map(|idle_frame_count| {
        let mut app = create_physics_app();
        let [target, body] = spawn_scene(&mut app);
        app.run_frames([10; 3]);
        if let Some(idle_frame_count) = idle_frame_count {
            let checkpoint = app.checkpoint().unwrap();
            change_in_next_step(&mut app, target, change);
            app.run_frames([10].into_iter().chain(repeat_n(0, idle_frame_count)));
            app.rollback_to(&checkpoint).unwrap();
        }
        app.run_frames([10; 60]);
        app.get::<Transform>(body)
    });
    assert_eq!(actual, [expected; 3]);
}

/// Checks the retirement of an obstacle with `marker`, and the removal of `marker` alone.
#[track_caller]
fn assert_marker_is_restored<C: Component + Copy>(marker: C) {
    let spawn_scene = |app: &mut App| {
        let obstacle = app.spawn((Collider::ball(0.5), marker, create_transform(3.0, 0.0)));
        [obstacle, app.spawn(create_ball(0.0, 10.0))]
    };
    assert_rollback_undoes(|obstacle| obstacle.retire(), spawn_scene);
    assert_rollback_undoes(|mut obstacle| _ = obstacle.remove::<C>(), spawn_scene);
}

#[test]
fn restored_sensor_is_a_sensor() {
    assert_marker_is_restored(Sensor);
}

#[test]
fn restored_disabled_collider_is_disabled() {
    assert_marker_is_restored(ColliderDisabled);
}

#[test]
fn restored_disabled_body_is_disabled() {
    let spawn_scene = |app: &mut App| [app.spawn((create_ball(0.0, 10.0), RigidBodyDisabled)); 2];
    assert_rollback_undoes(|body| body.retire(), spawn_scene);
}

/// Spawns a horizontal pendulum with a multibody joint and `components`, and returns its link.
fn spawn_pendulum(app: &mut App, components: impl Bundle) -> Entity {
    let pivot = app.spawn((RigidBody::Fixed, Transform::default()));
    let hinge = create_hinge().local_anchor2(create_vector(-2.0, 0.0));
    let body = (RigidBody::Dynamic, Collider::ball(0.5));
    let joint = MultibodyJoint::new(pivot, hinge);
    app.spawn((body, joint, components, create_transform(2.0, 0.0)))
}

#[test]
fn multibody_property_removal_is_independent_of_frame_rate() {
    let [expected, actual] = [10, 2].map(|frame_ms| {
        let mut app = create_physics_app();
        let link = spawn_pendulum(&mut app, KinematicMultibodyJoint);
        app.run_frames([30]);
        change_in_next_step(&mut app, link, |mut link| {
            link.remove::<KinematicMultibodyJoint>();
        });
        app.run_frames(repeat_n(frame_ms, 300 / frame_ms as usize));
        get_y(&app, link)
    });
    assert!(expected < -0.1, "{expected}");
    assert_eq!(actual, expected);
}

#[test]
fn checkpoint_includes_a_multibody_property_removal() {
    let mut app = create_physics_app();
    let link = spawn_pendulum(&mut app, KinematicMultibodyJoint);
    app.run_frames([30]);
    change_in_next_step(&mut app, link, |mut link| {
        link.remove::<KinematicMultibodyJoint>();
    });
    app.run_frames([10]);
    let checkpoint = app.checkpoint().unwrap();
    let [expected, actual] = [(); 2].map(|()| {
        app.run_frames([10; 30]);
        let y = get_y(&app, link);
        app.rewind_to(&checkpoint).unwrap();
        y
    });
    assert!(expected < -0.1, "{expected}");
    assert_eq!(actual, expected);
}

#[test]
fn body_that_changes_context_leaves_the_old_one() {
    let mut app = create_physics_app();
    let second_context = app.spawn(RapierContextSimulation::default());
    let body = app.spawn(create_ball(0.0, 10.0));
    app.run_frames([10]);
    let contexts = [app.get::<RapierContextEntityLink>(body).0, second_context];
    insert_bundle(&mut app, body, RapierContextEntityLink(second_context));
    app.run_frames([10]);
    let get_colliders = |context| app.world().get::<RapierContextColliders>(context).unwrap();
    let counts = contexts.map(|context| get_colliders(context).colliders.len());
    assert_eq!(counts, [0, 1]);
    assert_near(get_x(&app, body), 0.2);
}
