//! The simulation: two players, each a ball that rolls and shoots at crates.
//!
//! This module has no networking code. Its systems read only `PlayerInputs`.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimePlugin;
use bevy_phases::prelude::*;
use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;
use serde::{Deserialize, Serialize};

/// One player's input for one step, as sent over the network.
#[derive(Serialize, Deserialize, Clone, Copy, Default, PartialEq)]
pub struct PlayerInput {
    /// The horizontal direction: -1, 0 or 1.
    pub direction: i8,
    pub is_firing: bool,
}

/// The input for the next step, indexed by player number.
#[derive(Resource, Default)]
pub struct PlayerInputs(pub Vec<PlayerInput>);

#[derive(Component, Reflect, Clone)]
struct Player {
    /// The index into `PlayerInputs`.
    number: usize,
    /// The number of steps until the player can fire again.
    cooldown: u32,
}

/// The number of collisions that projectiles have started.
#[derive(Resource, Reflect, Clone, Default)]
struct Hits(u32);

/// Creates the headless game and runs its startup phases.
pub fn create_app() -> App {
    let mut app = App::new();
    app.add_plugins((
        TaskPoolPlugin::default(),
        TimePlugin,
        TransformPlugin,
        PhasesPlugin,
    ))
    .add_plugins(PhasesRapierPlugin::default())
    // Frames run no steps of their own: the network session requests each step.
    .insert_resource(FixedStepConfig::default().with_manual_steps())
    .init_resource::<PlayerInputs>()
    .init_resource::<Hits>()
    // Registers the types for rollback. The Rapier plugin registers the physics state.
    .simulate::<Player>()
    .simulate::<Hits>()
    .add_systems(Phase::Startup, spawn_scene)
    .add_systems(Phase::FixedUpdate, (apply_inputs, count_hits))
    .run_startup();
    app
}

/// Returns a checksum of all translations and of the hit count.
///
/// The hashes are added, because the query order may differ between peers.
pub fn compute_checksum(world: &mut World) -> u64 {
    let hash_translation = |transform: &Transform| {
        let bytes = transform.translation.to_array().map(f32::to_le_bytes);
        u64::from(crc32fast::hash(bytes.as_flattened()))
    };
    let translation_checksum: u64 = world
        .query::<&Transform>()
        .iter(world)
        .map(hash_translation)
        .sum();
    translation_checksum + u64::from(world.resource::<Hits>().0)
}

/// Spawns the floor, two walls, three crates and the two players.
fn spawn_scene(mut commands: Commands) {
    for (x, y) in [(0.0, -10.0), (-18.0, 5.0), (18.0, 5.0)] {
        commands.spawn((Collider::cuboid(10.0, 10.0), Transform::from_xyz(x, y, 0.0)));
    }
    for height in [0.5, 1.5, 2.5] {
        let transform = Transform::from_xyz(0.0, height, 0.0);
        commands.spawn((RigidBody::Dynamic, Collider::cuboid(0.5, 0.5), transform));
    }
    for (number, x) in [(0, -5.0), (1, 5.0)] {
        commands.spawn((
            Player {
                number,
                cooldown: 0,
            },
            (RigidBody::Dynamic, Collider::ball(0.5), Velocity::zero()),
            Transform::from_xyz(x, 0.5, 0.0),
        ));
    }
}

/// Sets each player's velocity from its input, and spawns a projectile if the player fires.
fn apply_inputs(
    mut players: Query<(&mut Player, &Transform, &mut Velocity)>,
    inputs: Res<PlayerInputs>,
    mut commands: Commands,
) {
    // Sort the players, so that every peer spawns the projectiles in the same order.
    let mut players = Vec::from_iter(&mut players);
    players.sort_by_key(|(player, ..)| player.number);
    for ((mut player, transform, mut velocity), input) in players.into_iter().zip(&inputs.0) {
        velocity.linear.x = f32::from(input.direction) * 3.0;
        player.cooldown = player.cooldown.saturating_sub(1);
        if input.is_firing && player.cooldown == 0 {
            player.cooldown = 20;
            commands.spawn((
                (
                    RigidBody::Dynamic,
                    Collider::ball(0.2),
                    ActiveEvents::COLLISION_EVENTS,
                ),
                Velocity::linear(Vec2::new(-transform.translation.x * 2.0, 2.0)),
                Transform::from_translation(transform.translation + Vec3::Y),
                // Removes the projectile after one second, in a way that a rollback can undo.
                Ttl::new(Duration::from_secs(1)),
            ));
        }
    }
}

/// Adds the collisions that started to `Hits`.
fn count_hits(mut collisions: MessageReader<CollisionEvent>, mut hits: ResMut<Hits>) {
    let started_collisions = collisions
        .read()
        .filter(|collision| matches!(collision, CollisionEvent::Started(..)));
    hits.0 += started_collisions.count() as u32;
}
