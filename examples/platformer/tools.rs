//! Debug keys that demonstrate the fixed timestep and interpolation.
//!
//! - I toggles interpolation.
//! - T toggles the step rate between 64 Hz and 10 Hz.
//! - H stalls one frame for 400 ms.
//! - B toggles outlines at the simulated positions of the rigid bodies.

use std::time::Duration;

use bevy::input::common_conditions::{input_just_pressed, input_toggle_active};
use bevy::prelude::*;
use bevy_phases::prelude::*;
use bevy_rapier2d::prelude::*;

/// Whether transforms are interpolated between steps.
#[derive(Resource, PartialEq)]
pub struct InterpolationEnabled(pub bool);

/// Adds the debug keys.
pub fn plugin(app: &mut App) {
    app.insert_resource(InterpolationEnabled(true))
        .add_systems(
            Phase::PreUpdate,
            (
                toggle_interpolation.run_if(input_just_pressed(KeyCode::KeyI)),
                toggle_step_rate.run_if(input_just_pressed(KeyCode::KeyT)),
                stall_frame.run_if(input_just_pressed(KeyCode::KeyH)),
            ),
        )
        .add_systems(
            Phase::Update,
            outline_bodies.run_if(input_toggle_active(false, KeyCode::KeyB)),
        )
        .add_systems(
            Phase::FixedLast,
            skip_interpolation.run_if(resource_equals(InterpolationEnabled(false))),
        );
}

fn toggle_interpolation(mut interpolation: ResMut<InterpolationEnabled>) {
    interpolation.0 = !interpolation.0;
}

/// Marks the step's movement as a teleport, so that each entity renders at its simulated position.
fn skip_interpolation(mut previous_transforms: Query<&mut PreviousTransform>) {
    for mut previous in &mut previous_transforms {
        previous.teleport();
    }
}

/// Switches between 64 Hz and 10 Hz. At 10 Hz the effect of interpolation is easy to see.
fn toggle_step_rate(mut fixed_time: ResMut<Time<Fixed>>) {
    let is_slow = fixed_time.timestep() == Duration::from_millis(100);
    fixed_time.set_timestep_hz(if is_slow { 64.0 } else { 10.0 });
}

/// Blocks for 400 ms, so that the next frame exceeds the step limit.
fn stall_frame() {
    std::thread::sleep(Duration::from_millis(400));
}

/// Draws a circle at each body's simulated position, which is up to one step ahead of its sprite.
fn outline_bodies(bodies: Query<&Transform, With<RigidBody>>, mut debug_frame: ResMut<DebugFrame>) {
    for body in &bodies {
        debug_frame.circle(body.translation.xy(), 20.0, Color::WHITE);
    }
}
