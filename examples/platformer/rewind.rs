//! Rewinds the simulation by up to ten seconds while R is pressed.

use std::time::Duration;

use bevy::prelude::*;
use bevy_phases::prelude::*;

use crate::menu::Screen;

/// The rewind speed, as a multiple of real time.
const REWIND_SPEED: u32 = 2;

/// Keeps ten seconds of history, and adds the rewind key.
pub fn plugin(app: &mut App) {
    app.add_plugins(HistoryPlugin::new(Duration::from_secs(10)))
        .add_systems(Phase::PreUpdate, rewind_while_pressed);
}

/// Pauses virtual time and rewinds while R is pressed.
///
/// `pending_time` carries the remainder of less than one timestep to the next frame.
fn rewind_while_pressed(world: &mut World, mut pending_time: Local<Duration>) -> Result {
    let keys = world.resource::<ButtonInput<KeyCode>>();
    let (is_pressed, was_released) = (
        keys.pressed(KeyCode::KeyR),
        keys.just_released(KeyCode::KeyR),
    );
    // Stay paused if the menu is open.
    if was_released && *world.resource::<State<Screen>>() == Screen::Play {
        world.resource_mut::<Time<Virtual>>().unpause();
    }
    if is_pressed {
        world.resource_mut::<Time<Virtual>>().pause();
        *pending_time += world.resource::<Time<Real>>().delta() * REWIND_SPEED;
        let timestep = world.resource::<Time<Fixed>>().timestep();
        let step_count = pending_time.div_duration_f32(timestep) as u32;
        *pending_time = pending_time.saturating_sub(timestep * step_count);
        let available_steps = world.resource::<History>().steps();
        world.rewind(available_steps.min(step_count.into()))?;
    }
    Ok(())
}
