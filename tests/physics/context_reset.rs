//! Context resets: a level is independent of earlier levels, and the start of a replay preserves
//! settings and motion.

use bevy_phases::FreshStart;

use super::*;

/// Splits the bodies of a level into two archetypes.
#[derive(Component)]
struct OddMarker;

/// Spawns a floor and a stack of 12 boxes, and returns all of them.
fn spawn_level(app: &mut App) -> Vec<Entity> {
    let mut level = vec![app.spawn(create_floor())];
    for index in 0..12 {
        let x = (index % 3) as f32 * 0.9 + index as f32 * 0.03;
        let transform = create_transform(x, 0.5 + (index / 3) as f32);
        let collider = (create_cuboid(0.4, 0.4), ActiveEvents::COLLISION_EVENTS);
        level.push(app.spawn((RigidBody::Dynamic, collider, transform)));
        if index % 2 == 1 {
            insert_bundle(app, level[index + 1], OddMarker);
        }
    }
    level
}

#[test]
fn level_is_independent_of_earlier_levels() {
    let mut app = create_physics_app();
    let results = [0, 0, 7].map(|empty_step_count| {
        app.run_frames([10 * empty_step_count]);
        let level = spawn_level(&mut app);
        app.run_frames([100; 8]);
        let transforms = Vec::from_iter(level.iter().map(|body| app.get::<Transform>(*body)));
        despawn_all(&mut app, level);
        transforms
    });
    assert!(results[0] == results[1] && results[0] == results[2]);
}

#[cfg(feature = "serialize")]
#[test]
fn each_level_verifies_in_a_new_app_despite_a_persistent_collider() {
    let create_replay_app = || {
        let mut app = create_physics_app();
        let checksum = |transforms: Query<&Transform>| {
            let xs = transforms.iter().map(|transform| transform.translation.x);
            xs.map(f32::to_bits).map(u64::from).sum::<u64>()
        };
        app.add_plugins(ReplayPlugin).add_checksum(checksum);
        app.spawn(create_wall(-1.0));
        app
    };
    let mut app = create_replay_app();
    for _ in 0..3 {
        let level = spawn_level(&mut app);
        app.world_mut().start_recording(0).unwrap();
        app.run_frames([7; 100]);
        let replay = app.world_mut().stop_recording().unwrap();
        despawn_all(&mut app, level);

        let mut verifier = create_replay_app();
        spawn_level(&mut verifier);
        verifier.verify_replay(replay).unwrap();
    }
}

#[test]
fn reset_keeps_settings_and_velocities_and_repeats_no_message() {
    let mut app = create_game();
    app.add_plugins(PhasesRapierPlugin::default().with_length_unit(10.0));
    let messages = trace_collisions(&mut app);

    let rigid_body = (
        RigidBody::Dynamic,
        GravityScale(0.0),
        ColliderMassProperties::Mass(1.0),
    );
    let body = app.spawn((
        rigid_body,
        Collider::ball(0.5),
        Transform::default(),
        ActiveEvents::COLLISION_EVENTS,
        create_impulse(10.0, 0.0),
    ));
    app.spawn((Collider::ball(20.0), Sensor));
    app.run_frames([100]);
    app.world_mut().trigger(FreshStart);
    app.run_frames([100]);
    assert_near(get_x(&app, body), 2.0);
    assert_eq!(messages.take(), ["started"]);
    let simulation = get_context::<RapierContextSimulation>(&mut app);
    assert_eq!(simulation.integration_parameters.length_unit, 10.0);
}

#[test]
fn reset_keeps_the_motion_of_a_multibody() {
    let results = [false, true].map(|is_reset| {
        let mut app = create_physics_app();
        let pivot = app.spawn((RigidBody::Fixed, Transform::default()));
        let joint = MultibodyJoint::new(
            pivot,
            create_hinge().local_anchor2(create_vector(-2.0, 0.0)),
        );
        let pendulum = app.spawn((
            RigidBody::Dynamic,
            Collider::ball(0.5),
            joint,
            create_transform(2.0, 0.0),
        ));
        app.run_frames([100; 4]);
        if is_reset {
            app.world_mut().trigger(FreshStart);
        }
        app.run_frames([100; 2]);
        get_x(&app, pendulum)
    });
    assert!(results[0] < 1.5);
    assert_near(results[1], results[0]);
}
