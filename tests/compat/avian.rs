//! Compatibility with the Avian physics engine.

use avian2d::prelude::*;

use crate::support::*;

/// Adds Avian without gravity, and spawns a body that moves 1 unit along x in each 10 ms step.
fn spawn_moving_body(app: &mut App) -> Entity {
    app.add_plugins(PhysicsPlugins::default())
        .insert_resource(Gravity::ZERO);
    app.run_startup();
    app.spawn((
        RigidBody::Dynamic,
        Collider::circle(0.5),
        LinearVelocity(Vec2::X * 100.0),
    ))
}

/// Returns the simulated x coordinate of `body`, rounded to a whole number.
fn get_rounded_x(app: &App, body: Entity) -> f32 {
    app.get::<Transform>(body).translation.x.round()
}

#[test]
fn avian_obeys_the_step_limit_and_the_fixed_group_flag() {
    let mut app = create_game();
    let body = spawn_moving_body(&mut app);
    app.run_frames([10, 25, 5]);
    assert_eq!(get_rounded_x(&app, body), 4.0);
    app.run_frames([250]);
    assert_eq!(get_rounded_x(&app, body), 14.0);
    app.disable_phase(FixedUpdateGroup).unwrap();
    app.run_frames([50]);
    assert_eq!(get_rounded_x(&app, body), 14.0);
    app.enable_phase(FixedUpdateGroup).unwrap();
    app.step_fixed(3).unwrap();
    assert_eq!(get_rounded_x(&app, body), 17.0);
}

#[test]
fn interpolation_does_not_affect_an_avian_body() {
    let mut app = create_game();
    let body = spawn_moving_body(&mut app);
    app.world_mut()
        .entity_mut(body)
        .insert(PreviousTransform::default());
    app.run_frames([7; 15]);
    let interpolated_x = app.get::<GlobalTransform>(body).translation().x;
    assert_eq!(
        (get_rounded_x(&app, body), (interpolated_x * 10.0).round()),
        (10.0, 95.0)
    );
}

#[test]
fn run_frame_finishes_plugins_before_the_first_frame() {
    let mut app = create_game();
    app.add_plugins(PhysicsPlugins::default());
    let body = app.spawn((RigidBody::Dynamic, Collider::circle(0.5)));
    app.run_frames([50]);
    assert!(app.get::<Transform>(body).translation.y < 0.0);
}
