//! Bodies, colliders, joints and controllers with `Paused` or `Disabled`.

use bevy::ecs::entity_disabling::Disabled;

use super::*;

/// Pauses (`true`) or resumes (`false`) an entity.
type PauseMethod = fn(&mut App, Entity, bool);

fn set_marker<C: Component + Default>(app: &mut App, entity: Entity, is_paused: bool) {
    let mut entity = app.world_mut().entity_mut(entity);
    match is_paused {
        true => entity.insert(C::default()),
        false => entity.remove::<C>(),
    };
}

const PAUSE_METHODS: [PauseMethod; 2] = [set_marker::<Paused>, set_marker::<Disabled>];

/// Pairs each of the `PAUSE_METHODS` with each of `cases`.
fn with_each_method<T: Copy, const N: usize>(
    cases: [T; N],
) -> impl Iterator<Item = (PauseMethod, T)> {
    let pair_with_cases = move |method| cases.map(|case| (method, case));
    PAUSE_METHODS.into_iter().flat_map(pair_with_cases)
}

#[test]
fn paused_body_stops_and_resumes_with_its_velocity() {
    for set_paused in PAUSE_METHODS {
        let mut app = create_physics_app();
        let body = app.spawn(create_ball(0.0, 10.0));
        app.run_frames([100]);
        set_paused(&mut app, body, true);
        app.run_frames([100; 50]);
        assert_near(get_x(&app, body), 1.0);
        set_paused(&mut app, body, false);
        app.run_frames([10]);
        assert_near(get_x(&app, body), 1.1);
    }
}

#[test]
fn impulse_on_a_paused_body_is_applied_on_resume() {
    for (set_paused, steps_before) in with_each_method([0, 2]) {
        let mut app = create_physics_app();
        let body = app.spawn((create_ball(0.0, 0.0), ColliderMassProperties::Mass(2.0)));
        app.run_frames([10 * steps_before]);
        set_paused(&mut app, body, true);
        app.run_frames([10 * steps_before]);
        insert_bundle(&mut app, body, create_impulse(20.0, 0.0));
        app.run_frames([30]);
        assert_eq!(get_x(&app, body), 0.0);
        set_paused(&mut app, body, false);
        app.run_frames([100]);
        assert_near(get_x(&app, body), 1.0);
    }
}

#[test]
fn writes_to_a_paused_body_are_kept() {
    let kinds = [RigidBody::Dynamic, RigidBody::KinematicPositionBased];
    for (set_paused, kind) in with_each_method(kinds) {
        let mut app = create_physics_app();
        let body = app.spawn(create_ball(0.0, 0.0));
        insert_bundle(&mut app, body, kind);
        app.run_frames([20]);
        set_paused(&mut app, body, true);
        app.run_frames([20]);
        let writes = (
            create_transform(5.0, 0.0),
            Velocity::linear(create_vector(10.0, 0.0)),
        );
        insert_bundle(&mut app, body, writes);
        app.run_frames([20, 20]);
        assert_near(get_x(&app, body), 5.0);
        set_paused(&mut app, body, false);
        app.run_frames([100]);
        let expected_x = if kind == RigidBody::Dynamic { 6.0 } else { 5.0 };
        assert_near(get_x(&app, body), expected_x);
    }
}

#[test]
fn rigid_body_disabled_persists_after_a_pause() {
    for set_paused in PAUSE_METHODS {
        let mut app = create_physics_app();
        let body = app.spawn((create_ball(0.0, 100.0), RigidBodyDisabled));
        let other = app.spawn(create_ball(-5.0, 100.0));
        for is_paused in [false, true, false] {
            set_paused(&mut app, body, is_paused);
            app.run_frames([10]);
        }
        app.run_frames([70]);
        assert_eq!(get_x(&app, body), 0.0);
        assert_near(get_x(&app, other), 5.0);
    }
}

#[test]
fn paused_collider_has_no_collisions() {
    for (set_paused, (is_resumed, expected_x)) in with_each_method([(false, 10.0), (true, 4.0)]) {
        let mut app = create_physics_app();
        let body = app.spawn(create_ball(0.0, 10.0));
        let wall = app.spawn(create_wall(5.0));
        for is_paused in [false, true, !is_resumed] {
            set_paused(&mut app, wall, is_paused);
            app.run_frames([100]);
        }
        app.run_frames([100; 7]);
        let actual_x = get_x(&app, body);
        assert!((actual_x - expected_x).abs() < 0.1, "{actual_x}");
    }
}

#[test]
fn pause_sends_messages_only_for_changed_contacts() {
    let changes: [(fn(&mut World, Entity), &[&str]); 3] = [
        (|_, _| (), &["started"]),
        (
            |world, sensor| world.get_mut::<Transform>(sensor).unwrap().translation.x = 9.0,
            &["started", "stopped 1"],
        ),
        (
            |world, sensor| _ = world.despawn(sensor),
            &["started", "stopped 3"],
        ),
    ];
    for (set_paused, (change, expected)) in with_each_method(changes) {
        let mut app = create_physics_app();
        let messages = trace_collisions(&mut app);
        let body = app.spawn((
            create_ball(0.0, 0.0),
            ActiveEvents::COLLISION_EVENTS,
            CollidingEntities::default(),
        ));
        let sensor = app.spawn((Collider::ball(1.0), Sensor, Transform::default()));
        for is_paused in [false, true, false, true] {
            set_paused(&mut app, body, is_paused);
            app.run_frames([30]);
        }
        let colliding = app.world().get::<CollidingEntities>(body).unwrap();
        assert!(colliding.contains(sensor));
        change(app.world_mut(), sensor);
        app.run_frames([30]);
        set_paused(&mut app, body, false);
        app.run_frames([30]);
        assert_eq!(messages.take(), expected);
        let colliding = app.world().get::<CollidingEntities>(body).unwrap();
        assert_eq!(colliding.len(), expected.len() % 2);
    }
}

#[test]
fn pausing_one_link_pauses_the_whole_multibody() {
    for (set_paused, link_index) in with_each_method([0, 1]) {
        let mut app = create_physics_app();
        let root = app.spawn(create_ball(0.0, 0.0));
        let joint =
            MultibodyJoint::new(root, create_hinge().local_anchor1(create_vector(3.0, 0.0)));
        let links = [root, app.spawn((create_ball(3.0, 0.0), joint))];
        let force = ExternalForce {
            force: create_vector(10.0, 0.0),
            ..default()
        };
        insert_bundle(&mut app, root, force);
        app.run_frames([100]);
        set_paused(&mut app, links[link_index], true);
        let get_xs = |app: &App| links.map(|link| get_x(app, link));
        let before = get_xs(&app);
        app.run_frames([100; 3]);
        assert_near(get_xs(&app)[0], before[0]);
        assert_near(get_xs(&app)[1], before[1]);
        set_paused(&mut app, links[link_index], false);
        app.run_frames([100]);
        assert!(get_xs(&app)[0] > before[0] + 0.01);
        assert!(get_xs(&app)[1] > before[1] + 0.01);
    }
}

#[test]
fn paused_controller_stops_and_detects_the_floor_on_resume() {
    for (set_paused, is_floor_a_body) in with_each_method([false, true]) {
        let mut app = create_physics_app();
        let floor = app.spawn(create_floor());
        if is_floor_a_body {
            insert_bundle(&mut app, floor, RigidBody::Fixed);
        }
        let character = app.spawn((
            (RigidBody::KinematicPositionBased, Collider::ball(0.5)),
            KinematicCharacterController::default(),
            create_transform(0.0, 0.8),
        ));
        let move_character = |mut character: Single<&mut KinematicCharacterController>| {
            character.translation = Some(create_vector(0.05, -0.1));
        };
        app.add_systems(Phase::FixedUpdate, move_character)
            .run_frames([100]);
        let before = app.get::<Transform>(character).translation;
        for is_paused in [true, false] {
            assert_eq!(app.get::<Transform>(character).translation, before);
            set_paused(&mut app, floor, is_paused);
            set_paused(&mut app, character, is_paused);
            app.run_frames([100]);
        }
        assert!(get_x(&app, character) > before.x + 0.3);
        assert_near(get_y(&app, character), before.y);
    }
}

#[test]
fn paused_soft_body_stops_and_resumes() {
    for set_paused in PAUSE_METHODS {
        let mut app = create_physics_app();
        let rope = SoftBody::rope(create_vector(0.0, 0.0), create_vector(2.0, 0.0), 4);
        let rope = app.spawn((rope, Transform::default()));
        let heights = [false, true, false].map(|is_paused| {
            set_paused(&mut app, rope, is_paused);
            app.run_frames([100]);
            get_y(&app, rope)
        });
        assert_eq!(heights[1], heights[0]);
        assert!(heights[2] < heights[1] - 0.1, "{heights:?}");
    }
}

#[test]
fn joint_created_during_a_pause_is_disabled_until_both_bodies_resume() {
    let mut app = create_physics_app();
    let anchor = app.spawn((
        RigidBody::KinematicPositionBased,
        Collider::ball(0.5),
        Paused,
    ));
    let body = app.spawn((create_ball(2.0, 5.0), Paused));
    app.spawn(create_ball(10.0, 1.0));
    app.spawn(create_ball(20.0, 1.0));
    app.run_frames([20]);
    let hinge = create_hinge().local_anchor1(create_vector(2.0, 0.0));
    insert_bundle(&mut app, body, ImpulseJoint::new(anchor, hinge));
    for joint_end in [anchor, body] {
        app.run_frames([30]);
        assert_eq!(get_x(&app, body), 2.0);
        set_marker::<Paused>(&mut app, joint_end, false);
    }
    app.run_frames([100; 3]);
    let actual_x = get_x(&app, body);
    assert!((actual_x - 2.0).abs() < 0.1, "{actual_x}");
}
