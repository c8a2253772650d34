//! The slot systems that record and play each step.
//!
//! A step runs [`begin_step`], [`process_input`] and [`end_step`], in that order.

use bevy_app::{App, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_input::keyboard::KeyboardInput;
use bevy_input::mouse::{MouseButtonInput, MouseMotion, MouseWheel};
use bevy_input::touch::TouchInput;
use bevy_phases_core::{
    FrameStatus, Moment, Phase, PhaseAppExt, PhaseTree, PhaseWorldExt, Place, Slot, StepFootprint,
    StepSchedule,
};
use bevy_transform::components::Transform;
use bevy_window::Window;

use super::checksums::{find_checksum_mismatch, record_checksums};
use super::message_channel::{MessageChannels, MessageMode};
use super::position::{ReplayPosition, interrupt_on_snapshot_restore};
use super::session::{PlaybackMode, Session, end_playback};
use super::status::{ReplaySeed, ReplayStatus};
use crate::checkpoint::SimulateAppExt;
use crate::checksum::{CustomChecksums, register_hasher};
use crate::gameplay::ttl::Ttl;
use crate::input::{FixedInput, latch_input};
use crate::replay::format::Replay;
use crate::schedule::replay_started::FreshStart;
use crate::schedule::{HookSystems, PhaseSystems, on_fixed_access_changed, scope_resource};
use crate::state::Paused;

/// The slots in which a playback reapplies recorded resources: after frame systems may have
/// overwritten them, and before state transitions or rendering read them.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum ReapplySystems {
    BeforeTransitions,
    BeforeDrawing,
}

impl Slot for ReapplySystems {
    fn place(&self) -> Place {
        match self {
            Self::BeforeTransitions => Place::after(HookSystems::CaptureInput),
            Self::BeforeDrawing => Place::early(Phase::PostUpdate, 0),
        }
    }
}

/// Registers the built-in checksums and message channels, and adds the driver's systems.
pub(crate) fn add_driver(app: &mut App) {
    let world = app.world_mut();
    register_hasher::<Transform>(world, true);
    register_hasher::<ChildOf>(world, true);
    register_hasher::<Disabled>(world, true);
    register_hasher::<Paused>(world, true);
    register_hasher::<Ttl>(world, true);
    MessageChannels::add::<KeyboardInput>(world, "bevy/keyboard", true);
    MessageChannels::add::<MouseButtonInput>(world, "bevy/mouse_buttons", true);
    MessageChannels::add::<MouseMotion>(world, "bevy/mouse_motion", true);
    MessageChannels::add::<MouseWheel>(world, "bevy/mouse_wheel", true);
    MessageChannels::add::<TouchInput>(world, "bevy/touches", true);
    on_fixed_access_changed(app, MessageChannels::refresh_readers);

    let before_steps = sync_replay_clock
        .after(RunFixedMainLoopSystems::BeforeFixedMainLoop)
        .before(RunFixedMainLoopSystems::FixedMainLoop);
    let on_start = |_: On<FreshStart>, mut commands: Commands| commands.queue(update_idle_systems);
    app.init_resource::<Session>()
        .init_resource::<CustomChecksums>()
        .init_resource::<ReplayStatus>()
        .init_resource::<ReplaySeed>()
        .register_type::<ReplayStatus>()
        .register_type::<ReplaySeed>()
        .add_checkpoint_participant::<ReplayPosition>()
        .add_observer(interrupt_on_snapshot_restore)
        .add_observer(on_start)
        .add_systems(RunFixedMainLoop, before_steps)
        .add_engine_systems(ReapplySystems::BeforeTransitions, reapply_last_step)
        .add_engine_systems(ReapplySystems::BeforeDrawing, reapply_last_step)
        .add_engine_systems(PhaseSystems::BeginStep, begin_step)
        .add_engine_systems(PhaseSystems::LatchInput, process_input.after(latch_input))
        .add_engine_systems(HookSystems::TakeChecksums, end_step)
        .add_engine_systems(HookSystems::LeaveSteps, exit_fixed_group);
    update_idle_systems(app.world_mut());
}

/// Enables [`reapply_last_step`] only while there is a playback with resource or button channels.
fn update_idle_systems(world: &mut World) {
    let session = world.resource::<Session>();
    let is_idle = session.playback.is_none() || session.channels.is_empty();
    world.set_engine_systems_idle(reapply_last_step, is_idle);
}

/// Records the initial schedule state, or applies the recorded schedule state and clock for the
/// next step. It must run before the fixed loop reads that step's timestep.
pub(crate) fn sync_replay_clock(world: &mut World) -> Result {
    match *world.resource() {
        ReplayStatus::Recording { steps: 0 } => {
            let schedule = StepSchedule::of(world)?;
            if let Some(data) = &mut world.resource_mut::<Session>().recording {
                data.schedule = Some(schedule);
            }
        }
        ReplayStatus::Playing { step, .. } => {
            let tree = world.resource::<PhaseTree>();
            let can_step = tree.is_leaf_enabled(Phase::FixedFirst);
            let mut session = world.resource_mut::<Session>();
            let Some(Replay(data)) = session.playback.clone() else {
                return Ok(());
            };
            if can_step
                && !core::mem::replace(&mut session.has_applied_schedule, true)
                && let Some(schedule) = &data.schedule
            {
                schedule.apply(world)?;
            }
            if let Some(clock) = data.clock.state_at(step)
                && clock != Moment::of(world)
            {
                clock.seek(world)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Records the step's messages and clock, or applies all of its recorded input. It runs first in
/// the step, so that a step that panics early is still part of the recording.
fn begin_step(world: &mut World) {
    // A manual dispatch of the fixed leaves is not a step, so it is neither recorded nor played.
    let is_step = world.resource::<FrameStatus>().is_in_step();
    let status = *world.resource::<ReplayStatus>();
    let result = scope_resource(world, |world, session: &mut Session| {
        // If a step is still running, it has panicked. Discard its data before it is retried.
        if let (ReplayStatus::Recording { steps }, Some(_)) = (status, session.running_step)
            && is_step
        {
            session.truncate(steps);
        }
        match (status, &mut session.recording, &session.playback) {
            (ReplayStatus::Recording { steps: step }, Some(data), _) if is_step => {
                session.running_step = Some(step);
                // With the latch disabled, steps would read input that is not recorded.
                world.resource_mut::<FixedInput>().set_enabled(true);
                data.steps = step + 1;
                MessageChannels::begin_step(world, MessageMode::Record(step, &mut data.messages))?;
                data.clock.record(step, Moment::of(world))
            }
            (ReplayStatus::Playing { step, .. }, _, Some(Replay(data))) if is_step => {
                session.running_step = Some(step);
                world
                    .resource_mut::<FixedInput>()
                    .set_playback_input(data.input.input_at(step));
                for (name, channel) in &mut session.channels {
                    channel.play(world, step, &data.resources[*name]);
                }
                MessageChannels::begin_step(world, MessageMode::Play(step, &data.messages))
            }
            _ => {
                // A live step releases an ended playback.
                session.playback.take_if(|_| is_step);
                MessageChannels::begin_step(world, MessageMode::Live)
            }
        }
    });
    interrupt_recording_on_error(world, result);
}

/// Records the step's latched input or, in a playback, reapplies the step's recorded resources.
fn process_input(world: &mut World) {
    match (world.resource::<Session>().running_step, world.resource()) {
        (Some(step), ReplayStatus::Recording { .. }) => {
            let result = scope_resource(world, |world, session| record_input(world, session, step));
            interrupt_recording_on_error(world, result);
        }
        (Some(step), _) => reapply_resources(world, step),
        (None, _) => {}
    }
}

/// Appends the channels' and the devices' input of `step` to the recording. Fails if a value cannot
/// be serialized, or if the recording exceeds a size limit.
fn record_input(world: &World, session: &mut Session, step: u32) -> Result<(), String> {
    let Some(data) = &mut session.recording else {
        return Ok(());
    };
    for (name, channel) in &mut session.channels {
        if let Some(track) = data.resources.get_mut(*name) {
            let result = channel.record(world, step, track);
            result.map_err(|cause| format!("`{name}` cannot be recorded: {cause}"))?;
        }
    }
    let access = world.resource::<StepFootprint>();
    let window_id = world.component_id::<Window>();
    let may_read_cursor = access.is_open_ended() || window_id.is_some_and(|id| access.reads(id));
    let input = world.resource::<FixedInput>().current();
    data.input.record(step, input, may_read_cursor)?;
    data.check_size_limits()
}

/// If `result` is an error, logs it and ends the recording before the running step.
fn interrupt_recording_on_error(world: &mut World, result: Result<(), String>) {
    if let (Err(cause), ReplayStatus::Recording { steps }) = (result, *world.resource()) {
        log::warn!("the recording ends after {steps} steps, which remain available: {cause}");
        world.resource_mut::<Session>().truncate(steps);
        *world.resource_mut() = ReplayStatus::Interrupted { steps };
    }
}

/// Reapplies the recorded resources of the last played step, or of step 0 before the first step.
fn reapply_last_step(world: &mut World) {
    match *world.resource() {
        ReplayStatus::Playing { step, .. } => reapply_resources(world, step.saturating_sub(1)),
        _ => update_idle_systems(world),
    }
}

/// Resets each recorded resource that has been overwritten to its value in `step` of the playback.
fn reapply_resources(world: &mut World, step: u32) {
    if !world.resource::<Session>().channels.is_empty() {
        scope_resource(world, |world, session: &mut Session| {
            if let Some(Replay(data)) = &session.playback {
                for (name, channel) in &mut session.channels {
                    channel.reapply(world, step, &data.resources[*name]);
                }
            }
        });
    }
}

/// Records or compares the step's checksums, advances [`ReplayStatus`], and prepares the clock for
/// the next step.
fn end_step(world: &mut World) -> Result {
    let mut session = world.resource_mut::<Session>();
    session.completed_step = session.running_step.take();
    match (session.completed_step, *world.resource()) {
        (Some(step), ReplayStatus::Recording { .. }) => {
            scope_resource(world, |world, session: &mut Session| {
                if let Some(data) = &mut session.recording {
                    record_checksums(world, step, data);
                }
            });
            *world.resource_mut() = ReplayStatus::Recording { steps: step + 1 };
        }
        (Some(step), ReplayStatus::Playing { steps, .. }) => advance_playback(world, step, steps),
        _ => {}
    }
    let is_playing = matches!(world.resource(), ReplayStatus::Playing { .. });
    if !is_playing && world.resource::<Session>().is_fast_forwarding {
        world.resource_mut::<FrameStatus>().cut_requested_steps();
    }
    sync_replay_clock(world)
}

/// Compares the checksums of the completed `step`, then moves to the next of the replay's `steps`
/// or ends the playback.
fn advance_playback(world: &mut World, step: u32, steps: u32) {
    if let Some(Replay(data)) = world.resource::<Session>().playback.clone()
        && let Some(types) = find_checksum_mismatch(world, step, &data)
    {
        let mut session = world.resource_mut::<Session>();
        if session.mode != PlaybackMode::Comparing {
            session.mismatch = Some((step, types));
            // A fast-forward returns the error to its caller instead.
            if let (Some(error), false) = (session.mismatch_error(), session.is_fast_forwarding) {
                log::warn!("{error}");
            }
            return end_playback(world, ReplayStatus::Mismatch { step });
        }
        session.mismatch.get_or_insert((step, types));
    }
    match step + 1 {
        next_step if next_step == steps => end_playback(world, ReplayStatus::Finished { steps }),
        step => *world.resource_mut() = ReplayStatus::Playing { step, steps },
    }
}

/// Swaps the frame message queues into the world, and saves the recording if a step has panicked.
fn exit_fixed_group(world: &mut World) {
    MessageChannels::exit_fixed_group(world);
    let session = world.resource::<Session>();
    if session.running_step.is_some() {
        session.save_after_panic();
    }
}
