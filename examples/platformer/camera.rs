//! A camera that tracks the player's interpolated position.
//!
//! The simulated position changes only once per step, so tracking it would cause jitter.

use bevy::camera::ScalingMode;
use bevy::prelude::*;
use bevy_phases::prelude::*;

use crate::player::Player;

/// The size of the area that is visible at every window size, in world units.
pub const VIEW_SIZE: Vec2 = Vec2::new(1280.0, 720.0);

/// The camera's initial position, and its lower bound in x and y.
const MIN_POSITION: Vec3 = Vec3::new(200.0, 240.0, 0.0);

/// Spawns the camera immediately, so that startup systems can attach children to it.
pub fn plugin(app: &mut App) {
    let scaling_mode = ScalingMode::AutoMin {
        min_width: VIEW_SIZE.x,
        min_height: VIEW_SIZE.y,
    };
    let projection = Projection::from(OrthographicProjection {
        scaling_mode,
        ..OrthographicProjection::default_2d()
    });
    app.world_mut().spawn((
        Camera2d,
        Msaa::Off,
        projection,
        Transform::from_translation(MIN_POSITION),
    ));
    app.add_systems(Phase::Update, track_player);
}

/// Moves the camera smoothly towards the player. It uses real time, so it also works during a
/// rewind, when virtual time is paused.
fn track_player(
    player: Single<(&Transform, &PreviousTransform), With<Player>>,
    mut camera: Single<&mut Transform, (With<Camera>, Without<Player>)>,
    timing: Res<FixedTiming>,
    time: Res<Time<Real>>,
) {
    let (transform, previous) = *player;
    let interpolated_position = previous.eased(transform, timing.alpha()).translation;
    let target = Vec3::new(
        interpolated_position.x.max(MIN_POSITION.x),
        (interpolated_position.y - 60.0).max(MIN_POSITION.y),
        0.0,
    );
    camera
        .translation
        .smooth_nudge(&target, 6.0, time.delta_secs());
}
