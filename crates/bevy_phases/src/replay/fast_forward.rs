//! Plays steps without running frames.

use bevy_ecs::prelude::*;
use bevy_phases_core::{PhaseControl, holding};

use super::driver::{ReplayStatus, Session};
use super::format::ReplayError;

/// Plays steps until `target` is the next one or the playback finishes. Fails if no replay is
/// playing, if a checksum differs, or if the playback stops before `target`.
pub(super) fn fast_forward_to(world: &mut World, target: u32) -> Result<(), ReplayError> {
    let ReplayStatus::Playing { step: start, .. } = *world.resource() else {
        return Err(ReplayError::NotPlaying);
    };
    world.resource_mut::<Session>().is_fast_forwarding = true;
    holding(
        world,
        (),
        |world, ()| world.step_fixed(target.saturating_sub(start)),
        |world, ()| world.resource_mut::<Session>().is_fast_forwarding = false,
    )?;
    let session = world.resource::<Session>();
    let mismatch = session.mismatch_error();
    let next_step = session.completed_step.map_or(start, |step| step + 1);
    match *world.resource() {
        ReplayStatus::Finished { .. } => Ok(()),
        ReplayStatus::Playing { step, .. } if step >= target => Ok(()),
        ReplayStatus::Playing { step, .. } => Err(ReplayError::Stalled { step }),
        ReplayStatus::Mismatch { step } => Err(mismatch.unwrap_or(ReplayError::Mismatch { step })),
        _ => Err(ReplayError::Stalled { step: next_step }),
    }
}
