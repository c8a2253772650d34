//! Executes the entries of a frame, and passes each leaf to the default scheduler or the custom
//! pipeline.

use std::sync::Arc;

use bevy_app::{FixedMainScheduleOrder, MainScheduleOrder, RunFixedMainLoop};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_time::{Real, Time};

use super::fixed_loop::run_fixed_loop_schedule;
use super::fixed_loop_state::FixedLoopState;
use super::hooks::{run_hook, run_in_fixed_group};
use super::layout::{self, FrameEntry};
use crate::bevy_internals::run_schedule;
use crate::error::{PhaseError, or_panic};
use crate::message::run_tracked_schedule;
use crate::phase::{AllGroups, Leaf, Phase, PhaseTree, Side, run_in_leaf};
use crate::scheduler::{
    self, NonEmptyPhaseCache, Scheduler, StepFootprint, SystemRange, TracedTurn, Tracer,
};
use crate::system::ReaderTracker;

/// The methods of a custom [`Pipeline`](crate::Pipeline) that the runner calls. A separate trait
/// keeps this module independent of `ext`.
pub(crate) trait LeafRunner: Send + Sync {
    fn prepare_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError>;
    fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError>;
    fn begin_frame(&self, world: &mut World) -> Result<(), PhaseError>;
}

/// The custom pipeline. The resource is absent if the app uses the default scheduler.
#[derive(Resource)]
pub(crate) struct CustomRunner(pub(crate) Arc<dyn LeafRunner>);

/// A shared handle to the cached [`Layout`]. Remove the resource to invalidate the cache.
#[derive(Resource, Clone)]
pub(crate) struct Dispatcher(Arc<Layout>);

/// The execution order of a frame and of a step, and the settings that dispatch depends on.
struct Layout {
    custom: Option<Arc<dyn LeafRunner>>,
    /// The leaf of each [`Phase`], by discriminant.
    built_in: [Leaf; Phase::ALL.len()],
    frame: Vec<FrameEntry>,
    /// The entries of each fixed leaf.
    step: [Vec<FrameEntry>; 5],
    /// Whether message reads in Bevy's fixed schedules are tracked for rollback.
    tracks_readers: bool,
    tracer: Option<Tracer>,
    /// The result of [`get_order_ticks`] when this layout was built.
    order_ticks: [Tick; 2],
}

impl Dispatcher {
    /// Returns the cached dispatcher, or builds one if there is none or Bevy's schedule order has
    /// changed. Fails if a required plugin is missing.
    pub(crate) fn get_or_build(world: &mut World) -> Result<Self, PhaseError> {
        match world.get_resource::<Self>() {
            Some(cached) if cached.0.order_ticks == get_order_ticks(world) => Ok(cached.clone()),
            _ => Self::build(world),
        }
    }

    /// Builds the dispatcher and caches it in the world.
    #[cold]
    fn build(world: &mut World) -> Result<Self, PhaseError> {
        if !world.contains_resource::<FixedLoopState>() {
            return Err(PhaseError::MissingPlugin("PhasesPlugin"));
        }
        if !world.contains_resource::<Time<Real>>() {
            return Err(PhaseError::MissingPlugin("TimePlugin"));
        }
        let main_order = &world.resource::<MainScheduleOrder>().labels;
        let fixed_order = &world.resource::<FixedMainScheduleOrder>().labels;
        let tree = world.resource::<PhaseTree>();
        let custom = world.get_resource::<CustomRunner>();
        let dispatcher = Self(Arc::new(Layout {
            custom: custom.map(|runner| runner.0.clone()),
            built_in: Phase::ALL.map(|phase| tree.built_in(phase)),
            frame: layout::build_frame(main_order),
            step: layout::build_step(fixed_order),
            tracks_readers: world.resource::<ReaderTracker>().is_enabled,
            tracer: world.resource::<Scheduler>().tracer,
            order_ticks: get_order_ticks(world),
        }));
        // A later change to either schedule order must get a different change tick.
        world.increment_change_tick();
        world.insert_resource(dispatcher.clone());
        Ok(dispatcher)
    }

    pub(crate) fn frame(&self) -> &[FrameEntry] {
        &self.0.frame
    }

    /// Prepares every enabled leaf of the phase `label`, so that any error is returned before a
    /// system runs. Returns all leaves of the phase.
    pub(crate) fn prepare(
        &self,
        world: &mut World,
        label: InternedScheduleLabel,
    ) -> Result<Arc<[Leaf]>, PhaseError> {
        let tree = world.resource::<PhaseTree>();
        let leaves = tree.node(label)?.leaves.clone();
        tree.check_not_running(|leaf| leaves.contains(leaf))?;
        tree.check_groups_are_empty(label, world.resource())?;
        for leaf in leaves.iter() {
            if !world.resource::<PhaseTree>().state(*leaf).disabled {
                scheduler::prepare_plan(world, *leaf)?;
                if let Some(custom) = &self.0.custom {
                    custom.prepare_leaf(world, leaf)?;
                }
            }
        }
        Ok(leaves)
    }

    /// Executes one entry of the layout.
    pub(crate) fn run_entry(
        &self,
        world: &mut World,
        entry: FrameEntry,
        phase_cache: &mut NonEmptyPhaseCache,
    ) -> Result<(), PhaseError> {
        match entry {
            FrameEntry::Phase(phase) => {
                self.run_leaf(world, self.0.built_in[phase as usize], phase_cache)?;
            }
            FrameEntry::Schedule(label) => {
                run_schedule(world, label);
                self.trace_schedule(world, label);
            }
            FrameEntry::Hook(hook) => run_hook(world, hook, phase_cache),
            FrameEntry::BeginFrame => {
                phase_cache.refresh(world);
                if phase_cache.has_systems_in_group {
                    let tree = world.resource::<PhaseTree>();
                    tree.check_groups_are_empty(AllGroups.intern(), world.resource())?;
                }
                match &self.0.custom {
                    Some(custom) => custom.begin_frame(world)?,
                    None => scheduler::begin_frame(world, phase_cache)?,
                }
            }
            FrameEntry::FixedLoop => {
                run_fixed_loop_schedule(world);
                self.trace_schedule(world, RunFixedMainLoop);
            }
            FrameEntry::EndFrame => scheduler::end_frame_times(world),
        }
        Ok(())
    }

    /// Runs `leaf` if it is enabled. A fixed leaf also runs the Bevy schedules that belong to it.
    #[inline]
    pub(crate) fn run_leaf(
        &self,
        world: &mut World,
        leaf: Leaf,
        phase_cache: &mut NonEmptyPhaseCache,
    ) -> Result<(), PhaseError> {
        if !leaf.is_fixed() {
            if !self.has_work(world, leaf, phase_cache) {
                return Ok(());
            }
            let run = |world: &mut World| self.run_systems(world, leaf, phase_cache);
            return run_in_leaf(world, leaf, run).unwrap_or(Ok(()));
        }
        let entries = &self.0.step[leaf.index - Phase::FixedFirst as usize];
        let run = |world: &mut World| {
            entries.iter().try_for_each(|entry| match entry {
                FrameEntry::Phase(_) if !self.has_work(world, leaf, phase_cache) => Ok(()),
                FrameEntry::Phase(_) => self.run_systems(world, leaf, phase_cache),
                FrameEntry::Schedule(label) if self.0.tracks_readers => {
                    run_tracked_schedule(world, *label);
                    self.trace_schedule(world, *label);
                    Ok(())
                }
                _ => self.run_entry(world, *entry, phase_cache),
            })
        };
        run_in_leaf(world, leaf, run).unwrap_or(Ok(()))
    }

    /// Reports a completed run of `schedule` to the tracer, if one is set.
    #[inline]
    fn trace_schedule(&self, world: &mut World, schedule: impl ScheduleLabel) {
        if let Some(tracer) = self.0.tracer {
            tracer(world, TracedTurn::whole(schedule.intern()));
        }
    }

    /// Returns whether `leaf` may have a system to run.
    #[inline]
    fn has_work(
        &self,
        world: &mut World,
        leaf: Leaf,
        phase_cache: &mut NonEmptyPhaseCache,
    ) -> bool {
        leaf.is_custom()
            || phase_cache.may_have_systems(world, leaf.index)
            || self.0.custom.is_some()
    }

    /// Runs the systems of `leaf`. With a custom pipeline, the default scheduler runs the early and
    /// late slots around the pipeline.
    fn run_systems(
        &self,
        world: &mut World,
        leaf: Leaf,
        phase_cache: &mut NonEmptyPhaseCache,
    ) -> Result<(), PhaseError> {
        if leaf.is_custom() {
            scheduler::prepare_plan(world, leaf)?;
        }
        let Some(custom) = &self.0.custom else {
            return scheduler::run_leaf(world, leaf, SystemRange::All, phase_cache);
        };
        scheduler::run_systems(world, leaf, SystemRange::Side(Side::Early))?;
        custom.run_leaf(world, &leaf)?;
        scheduler::run_systems(world, leaf, SystemRange::Side(Side::Late)).map(drop)
    }
}

/// Returns the change ticks of Bevy's main and fixed schedule orders.
fn get_order_ticks(world: &World) -> [Tick; 2] {
    let main_order = world.resource_ref::<MainScheduleOrder>();
    let fixed_order = world.resource_ref::<FixedMainScheduleOrder>();
    [main_order.last_changed(), fixed_order.last_changed()]
}

/// Runs each fixed leaf once. This system replaces the runner of Bevy's `FixedMain`.
pub(crate) fn run_fixed_leaves(world: &mut World) {
    let run_all = |world: &mut World| {
        let dispatcher = Dispatcher::get_or_build(world)?;
        let phase_cache = &mut NonEmptyPhaseCache::default();
        StepFootprint::refresh_with_cache(world, phase_cache);
        let run = |phase| dispatcher.run_entry(world, FrameEntry::Phase(phase), phase_cache);
        Phase::FIXED.into_iter().try_for_each(run)
    };
    or_panic(run_in_fixed_group(world, run_all));
}
