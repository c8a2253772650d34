//! Records a digest after each step of a run, and the state after each system around one step.

use std::sync::Arc;

use bevy_app::{App, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_phases_core::{
    FrameStatus, PhaseAppExt, PhaseWorldExt, ScheduleSurvey, StepFootprint, SystemFootprint,
    TracedTurn,
};
use bevy_time::{Real, Time, Virtual};

use super::report::ClockReader;
use super::state_copy::StateCopy;
use crate::checkpoint::participant::HistoryStage;
use crate::checksum::compute_digest;
use crate::replay::driver::Session;
use crate::schedule::HookSystems;

/// The first step whose digest differs from the baseline's.
#[derive(Clone, Copy)]
pub(super) struct FirstMismatch {
    /// The step of the replay.
    pub(super) step: u32,
    /// The number of steps that had run before it. This exceeds `step` if steps were resimulated.
    pub(super) run_index: usize,
}

/// Collects the digests and the trace of one run.
#[derive(Resource, Default)]
pub(super) struct TraceRecorder {
    /// The expected digest after each replay step. The baseline run starts with none, and appends.
    pub(super) digests: Vec<u64>,
    pub(super) mismatch: Option<FirstMismatch>,
    /// The number of steps that have run, including resimulated ones.
    pub(super) run_count: usize,
    /// The [`FirstMismatch::run_index`] of the step to trace, if any. The trace begins at the end
    /// of the previous step.
    pub(super) traced_run_index: Option<usize>,
    pub(super) trace: Vec<TraceEntry>,
}

/// The state after one system, its commands, or a whole Bevy schedule has run.
pub(super) struct TraceEntry {
    /// What has run. `None` for the first entry of the trace, and after a restore.
    pub(super) source: Option<TracedTurn>,
    /// Whether the traced step has begun. It is `true` for all entries after the first such entry.
    pub(super) is_in_step: bool,
    /// The systems of Bevy's schedules that ran since the previous entry, in order, with their run
    /// ticks. Empty if the state is unchanged.
    pub(super) bevy_systems: Vec<(Tick, SystemFootprint)>,
    pub(super) state: Arc<StateCopy>,
    /// The change tick at which the entry was recorded.
    end_tick: Tick,
}

impl TraceRecorder {
    /// Inserts the recorder into `app`, with its systems and, if a step is to be traced, the
    /// tracer.
    pub(super) fn install(self, app: &mut App) {
        if self.traced_run_index.is_some() {
            let before_steps = |world: &mut World| {
                record_entry(world, Some(TracedTurn::whole(RunFixedMainLoop.intern())));
            };
            let before_steps = before_steps
                .after(RunFixedMainLoopSystems::BeforeFixedMainLoop)
                .before(RunFixedMainLoopSystems::FixedMainLoop);
            app.add_systems(RunFixedMainLoop, before_steps)
                .add_observer(|stage: On<HistoryStage>, mut commands: Commands| {
                    if *stage == HistoryStage::Restored {
                        commands.queue(|world: &mut World| record_entry(world, None));
                    }
                })
                .world_mut()
                .set_tracer(Some(|world, source| record_entry(world, Some(source))));
        }
        app.insert_resource(self)
            .add_engine_systems(HookSystems::Save, record_digest);
        record_entry(app.world_mut(), None);
    }

    /// Whether the traced step has completed or, without tracing, a mismatch has been found.
    pub(super) fn is_done(&self) -> bool {
        match self.traced_run_index {
            Some(run_index) => self.run_count > run_index,
            None => self.mismatch.is_some(),
        }
    }
}

/// Compares the digest after a replay step with the expected one, or stores it if there is none.
fn record_digest(world: &mut World) {
    let Some(step) = world.resource::<Session>().completed_step else {
        return;
    };
    let digest = compute_digest(world);
    let recorder = world.resource_mut::<TraceRecorder>().into_inner();
    let run_index = recorder.run_count;
    let mismatch = FirstMismatch { step, run_index };
    match recorder.digests.get(step as usize) {
        Some(expected) if *expected == digest => {}
        Some(_) => _ = recorder.mismatch.get_or_insert(mismatch),
        None => recorder.digests.push(digest),
    }
    recorder.run_count += 1;
    record_entry(world, None);
}

/// Appends the current state to the trace, if the traced step is running or runs next.
fn record_entry(world: &mut World, source: Option<TracedTurn>) {
    let recorder = world.resource::<TraceRecorder>();
    if recorder.traced_run_index != Some(recorder.run_count) {
        return;
    }
    let previous = recorder.trace.last();
    let was_in_step = previous.is_some_and(|entry| entry.is_in_step);
    let previous = previous.map(|entry| (entry.state.clone(), entry.end_tick));
    let (previous_state, start_tick) = previous.unwrap_or_default();
    let state = StateCopy::capture(world, &previous_state);
    let bevy_systems = match source.is_some() && !Arc::ptr_eq(&state, &previous_state) {
        true => find_systems_run_since(world, start_tick),
        false => Vec::new(),
    };
    let entry = TraceEntry {
        source,
        is_in_step: was_in_step || world.resource::<FrameStatus>().is_in_step(),
        bevy_systems,
        state,
        end_tick: world.increment_change_tick(),
    };
    world.resource_mut::<TraceRecorder>().trace.push(entry);
}

/// Returns the systems of Bevy's schedules that have run after `start_tick`, sorted by run tick.
fn find_systems_run_since(world: &mut World, start_tick: Tick) -> Vec<(Tick, SystemFootprint)> {
    let now = world.change_tick();
    let mut runs_by_schedule = Vec::new();
    for (_, schedule) in world.resource::<Schedules>().iter() {
        let systems = schedule.systems().into_iter().flatten();
        let runs = systems.map(|(_, system)| (system.get_last_run(), system.name().to_string()));
        let runs = Vec::from_iter(runs.filter(|(tick, _)| tick.is_newer_than(start_tick, now)));
        runs_by_schedule.extend((!runs.is_empty()).then_some((schedule.label(), runs)));
    }
    let mut systems = Vec::new();
    for (label, runs) in runs_by_schedule {
        let mut access = ScheduleSurvey::new(label);
        access.update(world);
        for (tick, name) in runs {
            let system = access.systems().iter().find(|system| system.name() == name);
            systems.extend(system.map(|system| (tick, system.clone())));
        }
    }
    systems.sort_by_key(|(tick, _)| tick.get().wrapping_sub(start_tick.get()));
    systems
}

/// Returns the fixed systems that read `Time<Real>` or `Time<Virtual>`.
pub(super) fn find_frame_clock_readers(world: &World) -> Vec<ClockReader> {
    let access = world.resource::<StepFootprint>();
    let mut readers = Vec::new();
    for (id, clock) in [
        (world.component_id::<Time<Real>>(), "Time<Real>"),
        (world.component_id::<Time<Virtual>>(), "Time<Virtual>"),
    ] {
        let systems = id.into_iter().flat_map(|id| access.readers(id));
        readers.extend(systems.map(|system| (system.name().into(), clock)));
    }
    readers
}
