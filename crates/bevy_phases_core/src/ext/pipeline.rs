//! The interface between the runner and the scheduler that runs the user systems.

use core::time::Duration;
use std::sync::Arc;

use bevy_app::{FixedMain, FixedMainScheduleOrder, Main, MainScheduleOrder};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleConfigs, ScheduleLabel};
use bevy_ecs::system::ScheduleSystem;

use super::introspection::PhaseList;
use crate::clock::{FixedTiming, FrameStatus};
use crate::error::PhaseError;
use crate::phase::{Leaf, PhaseSpec, PhaseTree};
use crate::runner::{self, LeafRunner};
use crate::scheduler::{Scheduler, SystemRow, attach_new_leaves};
use crate::snapshot::{ScheduleSnapshot, StepSchedule};
use crate::system::SystemFootprint;

/// Controls the order, the dispatch and the command barriers of user systems. Install one with
/// [`set_pipeline`](crate::PhaseAppExt::set_pipeline). The default is
/// [`DefaultPipeline`](crate::DefaultPipeline).
///
/// Only [`add_systems`](Self::add_systems) and [`run_leaf`](Self::run_leaf) are required. Every
/// operation of [`PhaseControl`](crate::PhaseControl) is forwarded to a provided method, whose
/// default uses the built-in tree and clock. To support checkpoints, a pipeline that runs fixed
/// systems itself also implements [`report_access`](Self::report_access).
///
/// Methods take `&self` because a running system may call back into the pipeline. Store mutable
/// state in the world.
///
/// Bevy's `add_systems` cannot be intercepted: it adds to the `Schedule` that has the leaf's label.
/// To support it, run that schedule in [`run_leaf`](Self::run_leaf). Slot systems and hooks stay in
/// the default scheduler, which runs each [`Slot`](crate::Slot) before or after `run_leaf`.
///
/// ```
/// # use bevy::ecs::{schedule::ScheduleConfigs, system::ScheduleSystem};
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// struct Logged;
///
/// impl Pipeline for Logged {
///     fn add_systems(&self, world: &mut World, leaf: &Leaf, new: ScheduleConfigs<ScheduleSystem>)
/// {
///         DefaultPipeline.add_systems(world, leaf, new);
///     }
///
///     fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
///         println!("{:?}", leaf.label());
///         DefaultPipeline.run_leaf(world, leaf)
///     }
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.set_pipeline(Logged).update();
/// ```
#[expect(
    unused_variables,
    reason = "the names document the defaults' parameters"
)]
pub trait Pipeline: Send + Sync + 'static {
    /// Adds `systems` to `leaf`, which may be running.
    fn add_systems(&self, world: &mut World, leaf: &Leaf, systems: ScheduleConfigs<ScheduleSystem>);

    /// Runs the systems of `leaf` and applies their commands. Called only for an enabled leaf.
    fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError>;

    /// The fallible form of [`add_systems`](Self::add_systems), for a pipeline that validates
    /// systems.
    fn try_add_systems(
        &self,
        world: &mut World,
        leaf: &Leaf,
        systems: ScheduleConfigs<ScheduleSystem>,
    ) -> Result<(), PhaseError> {
        self.add_systems(world, leaf, systems);
        Ok(())
    }

    /// Returns any error that would prevent `leaf` from running, so that `run_phase` and
    /// `step_fixed` fail before they run a system.
    fn prepare_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
        Ok(())
    }

    /// Called at the start of each frame, before [`Phase::Ingress`](crate::Phase::Ingress).
    fn begin_frame(&self, world: &mut World) -> Result<(), PhaseError> {
        Ok(())
    }

    /// Lists the systems of `leaf` in execution order.
    fn list_systems(&self, world: &mut World, leaf: &Leaf) -> Vec<SystemRow> {
        Vec::new()
    }

    /// Reports the access of the systems in `leaf` that this pipeline runs itself, for the
    /// [`StepFootprint`](crate::StepFootprint). Systems passed to
    /// [`DefaultPipeline`](crate::DefaultPipeline), or to the `Schedule` with the leaf's label, are
    /// included already.
    ///
    /// Build each entry with [`SystemFootprint::from_system`], or copy the entries of a
    /// [`ScheduleSurvey`](crate::ScheduleSurvey). This method is called for each enabled leaf that
    /// runs in steps, while that leaf is not running, and again after `add_system` or
    /// `remove_system`.
    ///
    /// The default returns `None`. If the pipeline has kept systems for the leaf, checkpoints then
    /// fail with [`PhaseError::UnreportedAccess`].
    ///
    /// A rollback does not restore the last-run ticks of reported systems, which `Changed` and
    /// `Added` depend on. If one of them reads messages that are registered for rollback,
    /// checkpoints fail with [`PhaseError::UnwatchableReader`].
    fn report_access(&self, world: &mut World, leaf: &Leaf) -> Option<Vec<SystemFootprint>> {
        None
    }

    /// See [`PhaseControl::set_system_enabled`](crate::PhaseControl::set_system_enabled).
    fn set_system_enabled(
        &self,
        world: &mut World,
        name: &str,
        enabled: bool,
    ) -> Result<(), PhaseError> {
        Err(PhaseError::Unsupported("set_system_enabled"))
    }

    /// See [`PhaseControl::remove_system`](crate::PhaseControl::remove_system).
    fn remove_system(&self, world: &mut World, name: &str) -> Result<(), PhaseError> {
        Err(PhaseError::Unsupported("remove_system"))
    }

    /// Returns the names of the finished once-systems of `leaf`, for a snapshot.
    fn finished_systems(&self, world: &World, leaf: &Leaf) -> Vec<String> {
        world.resource::<Scheduler>().list_finished_names(*leaf)
    }

    /// Marks exactly the once-systems in `names` as finished in `leaf`, when a snapshot is
    /// restored.
    fn set_finished_systems(&self, world: &mut World, leaf: &Leaf, names: &[String]) {
        let mut scheduler = world.resource_mut::<Scheduler>();
        scheduler.restore_finished(*leaf, names);
    }

    /// Enables or disables every leaf of the phase `label`.
    fn set_phase_enabled(
        &self,
        world: &mut World,
        label: InternedScheduleLabel,
        enabled: bool,
    ) -> Result<(), PhaseError> {
        let mut tree = world.resource_mut::<PhaseTree>();
        tree.set_enabled(label, enabled)
    }

    /// See [`PhaseControl::is_phase_enabled`](crate::PhaseControl::is_phase_enabled).
    fn is_phase_enabled(&self, world: &World, label: InternedScheduleLabel) -> bool {
        world.resource::<PhaseTree>().is_enabled(label)
    }

    /// See [`PhaseControl::run_phase`](crate::PhaseControl::run_phase).
    fn run_phase(
        &self,
        world: &mut World,
        label: InternedScheduleLabel,
        dt: Duration,
    ) -> Result<(), PhaseError> {
        runner::run_phase(world, label, dt)
    }

    /// See [`PhaseControl::step_fixed`](crate::PhaseControl::step_fixed).
    fn step_fixed(&self, world: &mut World, steps: u32) -> Result<(), PhaseError> {
        runner::step_fixed(world, steps)
    }

    /// See [`PhaseControl::register_phase`](crate::PhaseControl::register_phase).
    fn register_phase(&self, world: &mut World, spec: PhaseSpec) -> Result<(), PhaseError> {
        let label = spec.label;
        let main = world.resource::<MainScheduleOrder>();
        let fixed = world.resource::<FixedMainScheduleOrder>();
        let is_taken = main.labels.contains(&label)
            || main.startup_labels.contains(&label)
            || fixed.labels.contains(&label);
        if is_taken || [Main.intern(), FixedMain.intern()].contains(&label) {
            return Err(PhaseError::DuplicatePhase(label));
        }
        world.resource_mut::<PhaseTree>().register(spec)?;
        attach_new_leaves(world);
        Ok(())
    }

    /// See [`PhaseControl::list_phases`](crate::PhaseControl::list_phases).
    fn list_phases(&self, world: &World) -> PhaseList {
        let mut timing = *world.resource::<FixedTiming>();
        if let Some(fixed) = world.get_resource() {
            timing.sync_from(fixed);
        }
        PhaseList::new(world.resource(), timing)
    }

    /// See [`PhaseControl::save_schedule`](crate::PhaseControl::save_schedule).
    fn save_schedule(&self, world: &World) -> ScheduleSnapshot {
        ScheduleSnapshot::capture(world, |leaf| self.finished_systems(world, leaf))
    }

    /// See [`PhaseControl::restore_schedule`](crate::PhaseControl::restore_schedule).
    fn restore_schedule(
        &self,
        world: &mut World,
        snapshot: &ScheduleSnapshot,
    ) -> Result<(), PhaseError> {
        snapshot.restore(world, &|world, leaf, names| {
            self.set_finished_systems(world, leaf, names);
        })
    }

    /// See [`PhaseControl::rollback_schedule`](crate::PhaseControl::rollback_schedule).
    fn rollback_schedule(
        &self,
        world: &mut World,
        snapshot: &ScheduleSnapshot,
    ) -> Result<(), PhaseError> {
        snapshot.roll_back(world, &|world, leaf, names| {
            self.set_finished_systems(world, leaf, names);
        })
    }
}

/// The installed pipeline, custom or default.
#[derive(Resource, Clone)]
pub(super) struct ActivePipeline(pub(super) Arc<dyn Pipeline>);

impl ActivePipeline {
    /// Returns the installed pipeline, or an error if the plugin has not been added.
    pub(super) fn get(world: &World) -> Result<Arc<dyn Pipeline>, PhaseError> {
        match world.get_resource::<Self>() {
            Some(active) => Ok(active.0.clone()),
            None => Err(PhaseError::MissingPlugin("PhasesPlugin")),
        }
    }
}

impl StepSchedule {
    /// Saves the current state of the leaves that run in steps.
    ///
    /// # Errors
    /// [`PhaseError::MissingPlugin`] if the plugin has not been added.
    pub fn of(world: &World) -> Result<Self, PhaseError> {
        let snapshot = ActivePipeline::get(world)?.save_schedule(world);
        Ok(Self::from_snapshot(snapshot, world.resource()))
    }

    /// Restores the saved state between two steps. A saved leaf that the app lacks is ignored.
    ///
    /// # Errors
    /// If the plugin has not been added, or a step is running.
    pub fn apply(&self, world: &mut World) -> Result<(), PhaseError> {
        let pipeline = ActivePipeline::get(world)?;
        let status = world.resource::<FrameStatus>();
        if status.in_step {
            return status.check_outside_fixed_group();
        }
        self.restore(world, &|world, leaf, names| {
            pipeline.set_finished_systems(world, leaf, names);
        });
        Ok(())
    }
}

impl LeafRunner for ActivePipeline {
    fn prepare_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
        self.0.prepare_leaf(world, leaf)
    }

    fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
        self.0.run_leaf(world, leaf)
    }

    fn begin_frame(&self, world: &mut World) -> Result<(), PhaseError> {
        self.0.begin_frame(world)
    }
}
