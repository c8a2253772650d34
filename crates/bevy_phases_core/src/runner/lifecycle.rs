//! The lifecycle of the app: startup, frames and shutdown.

use bevy_app::{AppExit, MainScheduleOrder};
use bevy_ecs::prelude::*;
use bevy_time::{Time, Virtual};

use super::dispatch::Dispatcher;
use super::fixed_loop_state::FixedLoopState;
use super::hooks::run_hook;
use super::layout::{self, FrameEntry};
use crate::clock::{FrameStatus, edit_timing};
use crate::error::{PhaseError, or_panic};
use crate::message::update_messages;
use crate::phase::{Hook, Phase, PhaseTree};
use crate::scheduler::{
    NonEmptyPhaseCache, StepFootprint, drain_all_staged_systems, end_setup,
    warn_sets_configured_elsewhere,
};

/// The stage of its lifecycle that the app is in.
#[derive(Resource, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum LifecycleState {
    /// Startup has not begun.
    #[default]
    Building,
    /// Startup is running.
    Starting,
    /// Startup has finished.
    Running,
    /// Shutdown has begun. Later frames run only Bevy's schedules, without the fixed loop.
    Stopped,
}

/// Triggered before phases run outside a frame: at shutdown, and when `run_phase` is called while
/// no phase is running.
#[derive(Event, Clone, Copy, Debug)]
#[doc(alias = "RunOutsideFrame")]
pub struct OutOfTurn;

/// Runs one frame, preceded by startup if it has not run and followed by shutdown if `AppExit` was
/// sent. This system replaces the runner of Bevy's `Main`.
pub(crate) fn run_main(world: &mut World) {
    or_panic(run_startup(world).and_then(|()| run_frame(world)));
    let exits = world.get_resource::<Messages<AppExit>>();
    if exits.is_some_and(|exits| !exits.is_empty()) {
        or_panic(run_shutdown(world));
    }
}

/// Validates the phases and runs the startup schedules and phases, unless startup has already
/// begun.
pub(crate) fn run_startup(world: &mut World) -> Result<(), PhaseError> {
    let state = world.get_resource::<LifecycleState>();
    if state.is_some_and(|state| *state != LifecycleState::Building) {
        return Ok(());
    }
    let dispatcher = Dispatcher::get_or_build(world)?;
    let tree = world.resource::<PhaseTree>();
    for root in &tree.roots {
        tree.check_groups_are_empty(*root, world.resource())?;
    }
    drain_all_staged_systems(world);
    for phase in Phase::ALL {
        warn_sets_configured_elsewhere(world, world.resource::<PhaseTree>().built_in(phase));
    }

    *world.resource_mut() = LifecycleState::Starting;
    let phase_cache = &mut NonEmptyPhaseCache::default();
    run_hook(world, Hook::BeforeStartup, phase_cache);
    edit_timing(world, |_| ());
    for entry in layout::build_startup(&world.resource::<MainScheduleOrder>().startup_labels) {
        dispatcher.run_entry(world, entry, phase_cache)?;
    }
    end_setup(world);
    *world.resource_mut() = LifecycleState::Running;
    Ok(())
}

/// Runs the entries of one frame and increments the frame count.
fn run_frame(world: &mut World) -> Result<(), PhaseError> {
    let dispatcher = Dispatcher::get_or_build(world)?;
    let is_stopped = *world.resource::<LifecycleState>() == LifecycleState::Stopped;
    let phase_cache = &mut NonEmptyPhaseCache::default();
    if !is_stopped {
        run_hook(world, Hook::BeforeFrame, phase_cache);
        begin_frame(world);
    }
    for &entry in dispatcher.frame() {
        if !is_stopped || matches!(entry, FrameEntry::Schedule(_)) {
            dispatcher.run_entry(world, entry, phase_cache)?;
        }
    }
    let end_tick = world.increment_change_tick();
    let mut status = world.resource_mut::<FrameStatus>();
    (status.frames, status.frame_ended) = (status.frames + 1, end_tick);
    Ok(())
}

/// Updates messages, and records the change tick and the virtual clock's state at the start of the
/// frame.
fn begin_frame(world: &mut World) {
    // The first step may be many frames away, so its readers are found now, to retain their
    // messages. The first frame is skipped: Bevy runs no step before the second frame either.
    if world.resource::<FrameStatus>().frames > 0 {
        if world.resource::<StepFootprint>().revision() == 0 {
            StepFootprint::refresh(world);
        }
        update_messages(world, world.resource::<FixedLoopState>().has_stalled());
    }
    let start_tick = world.increment_change_tick();
    let time = world.resource::<Time<Virtual>>();
    let (is_paused, speed) = (time.is_paused(), time.relative_speed_f64());
    world.resource_mut::<FixedLoopState>().speed_at_start = speed;
    let mut status = world.resource_mut::<FrameStatus>();
    (status.frame_began, status.began_paused) = (start_tick, is_paused);
}

/// Runs the shutdown phases, unless shutdown has already begun.
pub(crate) fn run_shutdown(world: &mut World) -> Result<(), PhaseError> {
    let dispatcher = Dispatcher::get_or_build(world)?;
    let mut state = world.resource_mut::<LifecycleState>();
    if !state.set_if_neq(LifecycleState::Stopped) {
        return Ok(());
    }
    world.trigger(OutOfTurn);
    world.flush();
    let phase_cache = &mut NonEmptyPhaseCache::default();
    let run = |phase| dispatcher.run_entry(world, FrameEntry::Phase(phase), phase_cache);
    Phase::SHUTDOWN.into_iter().try_for_each(run)
}
