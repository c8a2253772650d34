//! The level: platforms, crates, a moving lift and collectible coins.

use std::time::Duration;

use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_rapier2d::prelude::*;

use super::art::Art;
use super::player::Player;

/// The `[left, top, width, thickness]` of each platform, in pixels.
const PLATFORMS: [[f32; 4]; 8] = [
    [-900.0, 0.0, 1800.0, 400.0],
    [-900.0, 420.0, 520.0, 420.0],
    [-180.0, 120.0, 180.0, 28.0],
    [80.0, 230.0, 200.0, 28.0],
    [560.0, 300.0, 220.0, 28.0],
    [1060.0, 40.0, 520.0, 440.0],
    [1340.0, 170.0, 160.0, 28.0],
    [1720.0, 110.0, 700.0, 510.0],
];

/// Marks a coin that has not been collected.
#[derive(Component, Reflect, Clone)]
pub struct Coin;

/// The number of coins collected.
#[derive(Resource, Reflect, Clone, Default)]
pub struct Score(pub u32);

/// Registers `Score` and `Coin` for rollback, and adds the level's systems.
pub fn plugin(app: &mut App) {
    app.init_resource::<Score>()
        .simulate::<Score>()
        .simulate::<Coin>()
        .add_systems(Phase::Startup, (spawn_platforms, spawn_crates, spawn_lift))
        .add_systems(Phase::FixedUpdate, collect_coins);
}

/// Returns the sprite and collider of a platform of `size`, with a top strip of `surface_color`.
fn create_platform(size: Vec2, surface_color: Color) -> impl Bundle {
    let surface_transform = Transform::from_xyz(0.0, size.y / 2.0 - 5.0, 0.1);
    (
        Sprite::from_color(Color::srgb_u8(52, 38, 74), size),
        Collider::cuboid(size.x / 2.0, size.y / 2.0),
        children![(
            Sprite::from_color(surface_color, Vec2::new(size.x + 8.0, 10.0)),
            surface_transform
        )],
    )
}

/// Spawns `PLATFORMS`, with three coins above each except the first floor and the left wall.
fn spawn_platforms(art: Res<Art>, mut commands: Commands) {
    for [left, top, width, thickness] in PLATFORMS {
        let center_x = left + width / 2.0;
        let transform = Transform::from_xyz(center_x, top - thickness / 2.0, 0.0);
        commands.spawn((
            create_platform(Vec2::new(width, thickness), Color::srgb_u8(92, 200, 138)),
            transform,
        ));
        for offset in [-48.0, 0.0, 48.0].into_iter().filter(|_| left > -900.0) {
            commands.spawn((
                (
                    Coin,
                    Sensor,
                    Collider::ball(14.0),
                    ActiveEvents::COLLISION_EVENTS,
                ),
                (art.coin.clone(), SpriteAnimation::looping(&art.spin)),
                Transform::from_xyz(center_x + offset, top + 40.0, 1.0),
            ));
        }
    }
}

/// Spawns two pyramids of ten dynamic crates.
fn spawn_crates(art: Res<Art>, mut commands: Commands) {
    for stack_origin in [Vec2::new(600.0, 20.0), Vec2::new(2180.0, 130.0)] {
        for (row, column) in (0..4).flat_map(|row| (row..4).map(move |column| (row, column))) {
            let position = stack_origin
                + Vec2::new(column as f32 * 44.0 - row as f32 * 22.0, row as f32 * 40.0);
            commands.spawn((
                (
                    RigidBody::Dynamic,
                    Collider::cuboid(20.0, 20.0),
                    ColliderMassProperties::Mass(1.0),
                ),
                (art.crate_box.clone(), PreviousTransform::default()),
                Transform::from_translation(position.extend(1.0)),
            ));
        }
    }
}

/// Spawns a kinematic platform. A sequence on the fixed clock reverses its velocity every two
/// seconds.
fn spawn_lift(mut commands: Commands) {
    let append_move = |sequence: Sequence, speed: f32| {
        let velocity = Velocity::linear(Vec2::Y * speed);
        sequence
            .call(move |world, lift| _ = world.entity_mut(lift).insert(velocity))
            .wait(Duration::from_secs(2))
    };
    let shuttle = Sequence::new("shuttle")
        .forever(|sequence| append_move(append_move(sequence, 100.0), -100.0));
    commands.spawn((
        create_platform(Vec2::new(130.0, 24.0), Color::srgb_u8(255, 214, 88)),
        (
            RigidBody::KinematicVelocityBased,
            PreviousTransform::default(),
        ),
        SequencePlayer::new(&shuttle, SequenceClock::Fixed),
        Transform::from_xyz(420.0, 90.0, 0.0),
    ));
}

/// Increments `Score` for each coin that the player touches, and removes the coin.
fn collect_coins(
    mut collisions: MessageReader<CollisionEvent>,
    player: Single<Entity, With<Player>>,
    coins: Query<(), With<Coin>>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) {
    for collision in collisions.read() {
        let CollisionEvent::Started(a, b, _) = *collision else {
            continue;
        };
        for (coin, other) in [(a, b), (b, a)] {
            if other == *player && coins.contains(coin) {
                // The coin fades out until its `Ttl` expires. A rewind can undo that removal.
                score.0 += 1;
                commands
                    .entity(coin)
                    .remove::<(Coin, Collider)>()
                    .insert(Ttl::new(Duration::from_millis(250)));
            }
        }
    }
}
