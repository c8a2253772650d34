//! The player character.
//!
//! The fixed systems read Bevy's ordinary input resources. `PhasesPlugin` latches the input, so
//! exactly one step sees each press at any frame rate.

use std::time::Duration;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_rapier2d::prelude::*;

use super::art::Art;

const SPAWN_POSITION: Vec3 = Vec3::new(100.0, 40.0, 2.0);
/// The horizontal speed, in pixels per second.
const RUN_SPEED: f32 = 340.0;
/// The initial vertical speed of a jump, in pixels per second.
const JUMP_SPEED: f32 = 760.0;

/// The player's simulated state, apart from its physics components.
#[derive(Component, Reflect, Clone, Default)]
pub struct Player {
    is_grounded: bool,
    faces_left: bool,
}

/// Registers `Player` for rollback, and adds the player's systems.
pub fn plugin(app: &mut App) {
    app.simulate::<Player>()
        .add_systems(Phase::Startup, spawn_player)
        .add_systems(
            Phase::FixedUpdate,
            (
                detect_ground,
                run_and_jump,
                fire_projectile,
                respawn_after_fall,
                select_animation_clip,
            ),
        )
        .add_systems(Phase::Update, fade_expiring_sprites);
}

/// The combined input of the keyboard and all gamepads.
#[derive(SystemParam)]
struct Controls<'w, 's> {
    keys: Res<'w, ButtonInput<KeyCode>>,
    gamepads: Query<'w, 's, &'static Gamepad>,
}

impl Controls<'_, '_> {
    /// Returns the horizontal input, from -1 (left) to 1 (right).
    fn direction(&self) -> f32 {
        let read_keys = |keys| f32::from(self.keys.any_pressed(keys));
        let keyboard_axis = read_keys([KeyCode::KeyD, KeyCode::ArrowRight])
            - read_keys([KeyCode::KeyA, KeyCode::ArrowLeft]);
        let gamepad_axes = self
            .gamepads
            .iter()
            .map(|gamepad| gamepad.left_stick().x + gamepad.dpad().x);
        (keyboard_axis + gamepad_axes.sum::<f32>()).clamp(-1.0, 1.0)
    }

    /// Returns whether `key`, or `button` on any gamepad, was pressed for this step.
    fn just_pressed(&self, key: KeyCode, button: GamepadButton) -> bool {
        self.keys.just_pressed(key)
            || self
                .gamepads
                .iter()
                .any(|gamepad| gamepad.just_pressed(button))
    }
}

/// Spawns the player as a dynamic body with an interpolated transform.
fn spawn_player(art: Res<Art>, mut commands: Commands) {
    // Friction would make the player stick to walls.
    let no_friction = Friction {
        coefficient: 0.0,
        combine_rule: CoefficientCombineRule::Min,
    };
    commands.spawn((
        (
            Player::default(),
            Transform::from_translation(SPAWN_POSITION),
            PreviousTransform::default(),
        ),
        (art.player.clone(), SpriteAnimation::looping(&art.idle)),
        (
            RigidBody::Dynamic,
            LockedAxes::ROTATION_LOCKED,
            Velocity::zero(),
            GravityScale(2.0),
        ),
        (
            Collider::capsule_y(10.0, 14.0),
            ColliderMassProperties::Mass(2.0),
            no_friction,
        ),
    ));
}

/// Sets `Player::is_grounded` by casting a ray downwards from each side of the player.
fn detect_ground(
    player: Single<(Entity, &Transform, &mut Player)>,
    rapier: ReadRapierContext,
) -> Result {
    let (entity, transform, mut player) = player.into_inner();
    let rapier = rapier.single()?;
    let ground_filter = QueryFilter::new()
        .exclude_rigid_body(entity)
        .exclude_sensors();
    player.is_grounded = [-12.0, 12.0].into_iter().any(|offset_x| {
        let ray_origin = transform.translation.xy() + Vec2::X * offset_x;
        rapier
            .cast_ray(ray_origin, Vec2::NEG_Y, 29.0, true, ground_filter)
            .is_some()
    });
    Ok(())
}

/// Sets the player's velocity and facing direction from the input.
fn run_and_jump(controls: Controls, player: Single<(&mut Player, &mut Velocity)>) {
    let (mut player, mut velocity) = player.into_inner();
    velocity.linear.x = controls.direction() * RUN_SPEED;
    if velocity.linear.x != 0.0 {
        player.faces_left = velocity.linear.x < 0.0;
    }
    if player.is_grounded && controls.just_pressed(KeyCode::Space, GamepadButton::South) {
        velocity.linear.y = JUMP_SPEED;
    }
}

/// Spawns a projectile with a lifetime of two seconds when the fire button is pressed.
fn fire_projectile(
    controls: Controls,
    player: Single<(&Player, &Transform)>,
    mut commands: Commands,
) {
    if controls.just_pressed(KeyCode::KeyF, GamepadButton::West) {
        let (player, transform) = *player;
        let direction_x = if player.faces_left { -1.0 } else { 1.0 };
        commands.spawn((
            Sprite::from_color(Color::srgb_u8(140, 255, 240), Vec2::splat(12.0)),
            Transform::from_translation(transform.translation + Vec3::X * direction_x * 24.0),
            (
                RigidBody::Dynamic,
                Ccd::enabled(),
                Velocity::linear(Vec2::new(direction_x * 900.0, 160.0)),
            ),
            (
                Collider::ball(6.0),
                ColliderMassProperties::Mass(1.0),
                Restitution::coefficient(0.7),
            ),
            (
                Ttl::new(Duration::from_secs(2)),
                PreviousTransform::default(),
            ),
        ));
    }
}

/// Moves the player to `SPAWN_POSITION` after a fall out of the level.
fn respawn_after_fall(
    player: Single<(&mut Transform, &mut PreviousTransform, &mut Velocity), With<Player>>,
) {
    let (mut transform, mut previous, mut velocity) = player.into_inner();
    if transform.translation.y < -500.0 {
        transform.translation = SPAWN_POSITION;
        *velocity = Velocity::zero();
        // Prevents interpolation from the old position to the new one.
        previous.teleport();
    }
}

/// Selects the jump, run or idle animation, and flips the sprite to the facing direction.
fn select_animation_clip(
    art: Res<Art>,
    player: Single<(&Player, &Velocity, &mut Sprite, &mut SpriteAnimation)>,
) {
    let (player, velocity, mut sprite, mut animation) = player.into_inner();
    let clip = match (player.is_grounded, velocity.linear.x == 0.0) {
        (false, _) => &art.jump,
        (true, false) => &art.run,
        (true, true) => &art.idle,
    };
    if animation.clip() != clip {
        *animation = SpriteAnimation::looping(clip);
    }
    sprite.flip_x = player.faces_left;
}

/// Sets each simulated sprite's alpha from its `Ttl`.
///
/// `Sprite` is not rolled back, so this also makes a coin opaque again when a rewind removes the
/// coin's `Ttl`.
fn fade_expiring_sprites(mut sprites: Query<(Option<&Ttl>, &mut Sprite), With<Simulated>>) {
    for (ttl, mut sprite) in &mut sprites {
        let elapsed_fraction = ttl.map_or(0.0, Ttl::fraction_elapsed);
        sprite.color.set_alpha(1.0 - elapsed_fraction.powi(3));
    }
}
