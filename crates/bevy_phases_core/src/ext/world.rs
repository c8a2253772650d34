//! The extension traits that control phases from a `World` or an `App`.

use core::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

use super::default_pipeline::DefaultPipeline;
use super::introspection::{PhaseList, SystemList};
use super::pipeline::{ActivePipeline, Pipeline};
use crate::bevy_internals::SetId;
use crate::error::{PhaseError, or_panic};
use crate::phase::{Leaf, PhaseSpec, PhaseTree};
use crate::runner::Dispatcher;
use crate::scheduler::{PipelineAccess, Scheduler, Tracer};
use crate::snapshot::ScheduleSnapshot;
use crate::system::IntoPhaseSystem;

mod sealed {
    use super::*;

    /// Gives [`PhaseControl`] access to the world of a `World` or an `App`.
    pub trait HasWorld {
        fn phase_world(&self) -> &World;
        fn phase_world_mut(&mut self) -> &mut World;
    }

    impl HasWorld for World {
        fn phase_world(&self) -> &World {
            self
        }

        fn phase_world_mut(&mut self) -> &mut World {
            self
        }
    }

    impl HasWorld for App {
        fn phase_world(&self) -> &World {
            self.world()
        }

        fn phase_world_mut(&mut self) -> &mut World {
            self.world_mut()
        }
    }
}

/// Controls the phases from a `World` or an `App`. An operation that returns an error changes
/// nothing.
///
/// If the plugin has not been added, the methods that list or save panic.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.disable_phase(RenderGroup)?;
/// app.step_fixed(3)?;
/// assert_eq!(app.save_schedule().steps(), 3);
/// assert!(app.list_phases().to_string().contains("PreRender (disabled)"));
/// # Ok::<(), PhaseError>(())
/// ```
pub trait PhaseControl: sealed::HasWorld {
    /// Disables the leaf `label`, or every leaf of a group. A running leaf finishes its run.
    fn disable_phase(&mut self, label: impl ScheduleLabel) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.set_phase_enabled(world, label.intern(), false)
    }

    /// Enables the leaf `label`, or every leaf of a group.
    fn enable_phase(&mut self, label: impl ScheduleLabel) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.set_phase_enabled(world, label.intern(), true)
    }

    /// Returns whether `label` is a phase whose leaves are all enabled.
    fn is_phase_enabled(&self, label: impl ScheduleLabel) -> bool {
        let world = self.phase_world();
        ActivePipeline::get(world)
            .is_ok_and(|pipeline| pipeline.is_phase_enabled(world, label.intern()))
    }

    /// Runs each enabled leaf of the phase `label` once, immediately, with `dt` as the delta of
    /// `Time`.
    ///
    /// Pending commands are applied first and after each leaf. The fixed clock, the step and frame
    /// counts and the change trackers do not advance. An exclusive system may call this method.
    ///
    /// # Errors
    /// If `label` is not a phase, one of its leaves is running or cannot be built, or `dt` exceeds
    /// [`MAX_DELTA`](crate::MAX_DELTA).
    fn run_phase(&mut self, label: impl ScheduleLabel, dt: Duration) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.run_phase(world, label.intern(), dt)
    }

    /// Runs and counts `steps` whole steps immediately, even while the clock is paused. The
    /// accumulator is unchanged.
    ///
    /// # Errors
    /// If the fixed group is running, or a fixed leaf cannot be built.
    fn step_fixed(&mut self, steps: u32) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.step_fixed(world, steps)
    }

    /// Adds a custom phase, which runs only through [`run_phase`](Self::run_phase).
    ///
    /// # Errors
    /// If a phase is running, the label is in use, or `spec` has an invalid child or position.
    fn register_phase(&mut self, spec: PhaseSpec) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.register_phase(world, spec)
    }

    /// Lists every phase.
    #[track_caller]
    fn list_phases(&self) -> PhaseList {
        let world = self.phase_world();
        or_panic(ActivePipeline::get(world)).list_phases(world)
    }

    /// Lists every system in a phase or at a hook.
    #[track_caller]
    fn list_systems(&mut self) -> SystemList {
        let world = self.phase_world_mut();
        let pipeline = or_panic(ActivePipeline::get(world));
        let phases = pipeline.list_phases(world).with_hooks(world.resource());
        let mut rows = Vec::new();
        for label in phases.distinct_leaves() {
            let leaf = or_panic(world.resource::<PhaseTree>().leaf(label));
            rows.extend(select_pipeline(&*pipeline, leaf).list_systems(world, &leaf));
        }
        SystemList::new(rows, phases)
    }

    /// Enables or disables the system or tuple of systems called `name`, with immediate effect. It
    /// keeps its position in the order and its `Local`s.
    fn set_system_enabled(&mut self, name: &str, enabled: bool) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.set_system_enabled(world, name, enabled)
    }

    /// Removes the system or tuple of systems called `name`, with immediate effect, and frees the
    /// name.
    fn remove_system(&mut self, name: &str) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        if let Some(mut access) = world.get_resource_mut::<PipelineAccess>() {
            access.revision += 1;
        }
        ActivePipeline::get(world)?.remove_system(world, name)
    }

    /// Takes a snapshot of the schedule's state. Inside a step, it records the clock as of the
    /// start of that step.
    #[track_caller]
    fn save_schedule(&self) -> ScheduleSnapshot {
        let world = self.phase_world();
        or_panic(ActivePipeline::get(world)).save_schedule(world)
    }

    /// Restores everything in `snapshot`, as when loading a saved game. Startup does not run again.
    ///
    /// # Errors
    /// If the fixed group is running, or the snapshot is invalid for this app.
    fn restore_schedule(&mut self, snapshot: &ScheduleSnapshot) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.restore_schedule(world, snapshot)
    }

    /// Rolls back the simulation's part of `snapshot`: fixed time, the step count, and the ticks
    /// and once-systems of the leaves that run in steps. The accumulator, the frame count and the
    /// disabled flags are unchanged. Systems that the undone steps added are removed, and those
    /// that they finished or removed are restored.
    ///
    /// # Errors
    /// If the fixed group is running, or the snapshot is invalid for this app.
    fn rollback_schedule(&mut self, snapshot: &ScheduleSnapshot) -> Result<(), PhaseError> {
        let world = self.phase_world_mut();
        ActivePipeline::get(world)?.rollback_schedule(world, snapshot)
    }
}

impl PhaseControl for World {}
impl PhaseControl for App {}

/// Returns the pipeline that owns the systems of `leaf`. Hooks always use the default scheduler.
fn select_pipeline(pipeline: &dyn Pipeline, leaf: Leaf) -> &dyn Pipeline {
    match leaf.hook() {
        Some(_) => &DefaultPipeline,
        None => pipeline,
    }
}

/// Adds systems while the app runs.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// let world = app.world_mut();
/// world.add_system(Phase::Update, (|| ()).named("storm"))?;
/// let result = world.add_system(Phase::Last, (|| ()).named("storm"));
/// assert_eq!(result, Err(PhaseError::DuplicateSystem("storm".into())));
/// world.remove_system("storm")?;
/// # Ok::<(), PhaseError>(())
/// ```
pub trait PhaseWorldExt {
    /// Adds a plain, fallible or once-system to the leaf or hook `phase`. If `phase` is running,
    /// the system first runs in its next run.
    ///
    /// # Errors
    /// If `phase` is not a leaf or a hook, a name is already in use, or the order would have a
    /// cycle.
    fn add_system<M>(
        &mut self,
        phase: impl ScheduleLabel,
        system: impl IntoPhaseSystem<M>,
    ) -> Result<(), PhaseError>;

    /// Disables (`is_idle`) or enables, with immediate effect, the slot systems that are the
    /// function `systems` or are directly in that set. An idle system has no run-time cost, so a
    /// plugin can keep its systems idle until they are needed.
    #[doc(alias = "set_slot_systems_enabled")]
    fn set_engine_systems_idle<M>(&mut self, systems: impl IntoSystemSet<M>, is_idle: bool);

    /// Sets or clears the tracer, starting with the next frame. It is called after each system in a
    /// phase or at a hook, after the system's commands, and after each of Bevy's schedules. While a
    /// tracer is set, parallel leaves run on one thread.
    fn set_tracer(&mut self, tracer: Option<Tracer>);
}

impl PhaseWorldExt for World {
    fn set_tracer(&mut self, tracer: Option<Tracer>) {
        if let Some(mut scheduler) = self.get_resource_mut::<Scheduler>() {
            scheduler.tracer = tracer;
            self.remove_resource::<Dispatcher>();
        }
    }

    fn set_engine_systems_idle<M>(&mut self, systems: impl IntoSystemSet<M>, is_idle: bool) {
        if let Some(mut scheduler) = self.get_resource_mut::<Scheduler>() {
            scheduler.set_idle(SetId::new(&*systems.into_system_set().intern()), is_idle);
        }
    }

    fn add_system<M>(
        &mut self,
        phase: impl ScheduleLabel,
        system: impl IntoPhaseSystem<M>,
    ) -> Result<(), PhaseError> {
        let pipeline = ActivePipeline::get(self)?;
        let leaf = self.resource::<PhaseTree>().leaf(phase.intern())?;
        let systems = system.into_phase_system();
        let count_staged = |world: &World| {
            let schedule = world.resource::<Schedules>().get(leaf.label());
            schedule.map_or(0, Schedule::systems_len) as isize
        };
        // The systems count as undelegated until the pipeline passes them to `DefaultPipeline`,
        // which subtracts them itself, adds them to the leaf's staging schedule, or rejects them.
        let (count, staged_before) = (PipelineAccess::count_systems(&systems), count_staged(self));
        PipelineAccess::add_undelegated(self, leaf, count);
        let result = select_pipeline(&*pipeline, leaf).try_add_systems(self, &leaf, systems);
        let released = match result {
            Ok(()) => (count_staged(self) - staged_before).max(0),
            Err(_) => count,
        };
        PipelineAccess::add_undelegated(self, leaf, -released);
        result
    }
}
