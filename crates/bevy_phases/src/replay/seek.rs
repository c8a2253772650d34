//! Saves keyframes during a playback, and seeks to any step from the nearest keyframe.

use bevy_app::{App, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_ecs::prelude::*;
use bevy_phases_core::{FrameStatus, PhaseAppExt, holding};

use super::driver::{PlaybackMode, ReplayStatus, Session, sync_replay_clock};
use super::fast_forward::fast_forward_to;
use super::format::ReplayError;
use crate::checkpoint::{HistoryError, Keyframe};
use crate::registry::SimulationRegistry;
use crate::schedule::HookSystems;
use crate::state::{refresh_state_index, run_transitions_to_fixpoint};

/// The number of steps between two keyframes at the start of a playback.
const INITIAL_INTERVAL: u32 = 64;
/// The total entity count of all keyframes. It determines the keyframe limit, which is then clamped
/// to `MIN_KEYFRAMES..=MAX_KEYFRAMES`.
const ENTITY_BUDGET: usize = 1 << 20;
const MIN_KEYFRAMES: usize = 8;
const MAX_KEYFRAMES: usize = 256;

/// The keyframes of the current playback.
#[derive(Resource, Default)]
pub(super) struct Keyframes {
    /// The [`Session::id`] of that playback, or 0 if there is no interactive playback.
    session_id: u64,
    /// The number of times that the interval has doubled to stay within the keyframe limit.
    interval_doublings: u32,
    /// Each keyframe with the step that runs after it, in ascending order.
    entries: Vec<(u32, Keyframe)>,
    /// The error of the latest save, if it failed.
    save_error: Option<HistoryError>,
    /// Whether a step has been played. Until then, frames may still set up the initial state, so
    /// each frame replaces the first keyframe.
    has_played_step: bool,
}

impl Keyframes {
    /// Whether the current session has played a step.
    fn has_session_played(&self, world: &World) -> bool {
        self.has_played_step && self.session_id == world.resource::<Session>().id
    }

    /// Records that `step` runs next, and returns whether to save a keyframe before it.
    fn advance_to(&mut self, step: u32) -> bool {
        self.has_played_step |= step > 0;
        if !self.has_played_step {
            self.entries.clear();
        }
        step.is_multiple_of(INITIAL_INTERVAL << self.interval_doublings)
            && self.entries.last().is_none_or(|(last, _)| *last < step)
    }

    /// Appends `keyframe`. Above the limit, doubles the interval and drops every other keyframe.
    fn push(&mut self, step: u32, keyframe: Keyframe) {
        let limit = ENTITY_BUDGET / keyframe.entity_count().max(1);
        self.entries.push((step, keyframe));
        while self.entries.len() > limit.clamp(MIN_KEYFRAMES, MAX_KEYFRAMES) {
            self.interval_doublings += 1;
            let interval = INITIAL_INTERVAL << self.interval_doublings;
            self.entries.retain(|(step, _)| step % interval == 0);
        }
    }
}

/// Adds the systems that save keyframes.
pub(super) fn add_keyframes(app: &mut App) {
    let before_steps = save_initial_keyframe
        .after(sync_replay_clock)
        .before(RunFixedMainLoopSystems::FixedMainLoop);
    app.init_resource::<Keyframes>()
        .add_systems(RunFixedMainLoop, before_steps)
        .add_engine_systems(HookSystems::Save, update_keyframes);
}

/// Saves the keyframe of step 0, which has no previous step to save it.
fn save_initial_keyframe(world: &mut World) {
    if let ReplayStatus::Playing { step: 0, .. } = world.resource() {
        update_keyframes(world);
    }
}

/// Drops the keyframes of an earlier playback, and saves a keyframe if one is due.
fn update_keyframes(world: &mut World) {
    let session = world.resource::<Session>();
    let is_seekable = session.playback.is_some() && session.mode == PlaybackMode::Interactive;
    let session_id = if is_seekable { session.id } else { 0 };
    if world.resource::<Keyframes>().session_id != session_id {
        world.insert_resource(Keyframes::default());
        world.resource_mut::<Keyframes>().session_id = session_id;
    }
    if is_seekable
        && let ReplayStatus::Playing { step, .. } = *world.resource()
        && world.resource::<SimulationRegistry>().has_user_types
        && world.resource_mut::<Keyframes>().advance_to(step)
    {
        let result = Keyframe::save(world);
        let mut keyframes = world.resource_mut::<Keyframes>();
        keyframes.save_error = result.map(|keyframe| keyframes.push(step, keyframe)).err();
    }
}

/// Implements [`ReplayWorldExt::seek_playback`](super::ReplayWorldExt::seek_playback).
pub(super) fn seek_to(world: &mut World, target: u32) -> Result<(), ReplayError> {
    let session = world.get_resource::<Session>();
    let replay = session.and_then(|session| session.playback.as_ref());
    let steps = replay.ok_or(ReplayError::NotPlaying)?.steps();
    let frame = world.resource::<FrameStatus>();
    frame.check_outside_fixed_group()?;
    let status = *world.resource::<ReplayStatus>();
    // The current step, if `target` can be reached from it without a restore.
    let resume_step = match status {
        _ if target > steps => {
            let step = target;
            return Err(ReplayError::PastTheEnd { step, steps });
        }
        ReplayStatus::Finished { .. } if target == steps => return Ok(()),
        ReplayStatus::Playing { step, .. } => (step <= target).then_some(step),
        ReplayStatus::Finished { .. } | ReplayStatus::Mismatch { .. } => None,
        _ => return Err(ReplayError::NotPlaying),
    };
    if resume_step.is_none() {
        // A restore updates the step only while the status is `Playing`.
        *world.resource_mut() = ReplayStatus::Playing { step: steps, steps };
    }
    if let Err(error) = restore_nearest_keyframe(world, target, resume_step)
        && resume_step.is_none()
    {
        *world.resource_mut() = status;
        return Err(error);
    }
    // Apply pending transitions: the menu that started the playback may have set the level's state.
    let keyframes = world.resource::<Keyframes>();
    if resume_step == Some(0) && target > 0 && !keyframes.has_session_played(world) {
        refresh_state_index(world);
        run_transitions_to_fixpoint(world);
    }
    // Flag the intermediate steps as resimulated, so that they play no sounds or other effects.
    let mut frame = world.resource_mut::<FrameStatus>();
    frame.resimulate_until(u64::MAX);
    holding(
        world,
        (),
        |world, ()| fast_forward_to(world, target),
        |world, ()| world.resource_mut::<FrameStatus>().end_resimulation(),
    )
}

/// Restores the latest restorable keyframe that is after `resume_step` and not after `target`.
/// If there is none, returns the error of the latest save, or else of the first failed restore.
fn restore_nearest_keyframe(
    world: &mut World,
    target: u32,
    resume_step: Option<u32>,
) -> Result<(), ReplayError> {
    let keyframes = world.resource::<Keyframes>();
    let is_current = keyframes.session_id == world.resource::<Session>().id;
    let mut candidates = keyframes.entries.clone();
    candidates.retain(|&(step, _)| is_current && step <= target && Some(step) > resume_step);
    let mut error = keyframes.save_error.clone();
    for (_, keyframe) in candidates.into_iter().rev() {
        match keyframe.restore(world) {
            Ok(()) => return Ok(()),
            Err(cause) => _ = error.get_or_insert(cause),
        }
    }
    Err(error.map_or(ReplayError::NotSimulated, ReplayError::History))
}
