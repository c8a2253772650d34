//! The apps, bundles and assertions that the physics tests share.

use super::*;

pub fn create_physics_app() -> App {
    let mut app = create_game();
    app.add_plugins(PhasesRapierPlugin::default());
    app
}

pub fn create_transform(x: f32, y: f32) -> Transform {
    Transform::from_xyz(x, y, 0.0)
}

/// Creates a ball without gravity that starts at `x` and moves along the x axis at `speed`.
pub fn create_ball(x: f32, speed: f32) -> impl Bundle {
    let velocity = Velocity::linear(create_vector(speed, 0.0));
    let body = (RigidBody::Dynamic, GravityScale(0.0), velocity);
    (body, Collider::ball(0.5), create_transform(x, 0.0))
}

/// Creates a static floor whose surface is at y = 0.
pub fn create_floor() -> impl Bundle {
    (create_cuboid(20.0, 0.5), create_transform(0.0, -0.5))
}

/// Creates a static wall whose centre is at `x`.
pub fn create_wall(x: f32) -> impl Bundle {
    (create_cuboid(0.5, 5.0), create_transform(x, 0.0))
}

pub fn create_impulse(x: f32, y: f32) -> ExternalImpulse {
    ExternalImpulse {
        impulse: create_vector(x, y),
        ..default()
    }
}

pub fn insert_bundle(app: &mut App, entity: Entity, bundle: impl Bundle) {
    app.world_mut().entity_mut(entity).insert(bundle);
}

pub fn despawn_all(app: &mut App, entities: impl IntoIterator<Item = Entity>) {
    for entity in entities {
        app.world_mut().despawn(entity);
    }
}

pub fn get_x(app: &App, body: Entity) -> f32 {
    app.get::<Transform>(body).translation.x
}

pub fn get_y(app: &App, body: Entity) -> f32 {
    app.get::<Transform>(body).translation.y
}

/// Returns the component `C` of the only context.
pub fn get_context<C: Component>(app: &mut App) -> &C {
    let mut contexts = app.world_mut().query::<&C>();
    contexts.single(app.world()).unwrap()
}

#[track_caller]
pub fn assert_near(actual: f32, expected: f32) {
    assert!((actual - expected).abs() < 0.01, "{actual} != {expected}");
}

/// Records each collision message as `started`, or as `stopped` with the bits of its flags.
pub fn trace_collisions(app: &mut App) -> Trace<String> {
    let trace = Trace::new();
    let writer = trace.clone();
    let record = move |mut messages: MessageReader<CollisionEvent>| {
        for message in messages.read() {
            writer.push(match message {
                CollisionEvent::Started(..) => "started".to_string(),
                CollisionEvent::Stopped(.., flags) => format!("stopped {}", flags.bits()),
            });
        }
    };
    app.add_systems(Phase::FixedLast, record);
    trace
}
