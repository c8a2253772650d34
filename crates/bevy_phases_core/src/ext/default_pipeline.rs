//! The [`Pipeline`] implementation of the default scheduler.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleConfigs;
use bevy_ecs::system::ScheduleSystem;

use super::pipeline::Pipeline;
use crate::clock::FrameStatus;
use crate::error::{PhaseError, or_panic};
use crate::phase::{Leaf, PhaseTree};
use crate::scheduler::{
    self, NonEmptyPhaseCache, PipelineAccess, Scheduler, Source, SystemRow,
    drain_all_staged_systems,
};

/// The pipeline that an app uses unless it installs another. A custom [`Pipeline`] can delegate to
/// it.
#[derive(Clone, Copy, Debug, Default)]
pub struct DefaultPipeline;

impl Pipeline for DefaultPipeline {
    fn add_systems(
        &self,
        world: &mut World,
        leaf: &Leaf,
        systems: ScheduleConfigs<ScheduleSystem>,
    ) {
        or_panic(self.try_add_systems(world, leaf, systems));
    }

    fn try_add_systems(
        &self,
        world: &mut World,
        leaf: &Leaf,
        systems: ScheduleConfigs<ScheduleSystem>,
    ) -> Result<(), PhaseError> {
        let count = PipelineAccess::count_systems(&systems);
        scheduler::add_systems(world, *leaf, systems, Source::User)?;
        PipelineAccess::add_undelegated(world, *leaf, -count);
        Ok(())
    }

    fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
        scheduler::prepare_plan(world, *leaf)?;
        let range = scheduler::get_pipeline_range(world, *leaf);
        scheduler::run_leaf(world, *leaf, range, &mut NonEmptyPhaseCache::default())
    }

    fn begin_frame(&self, world: &mut World) -> Result<(), PhaseError> {
        scheduler::begin_frame(world, &mut NonEmptyPhaseCache::default())
    }

    fn list_systems(&self, world: &mut World, leaf: &Leaf) -> Vec<SystemRow> {
        drain_all_staged_systems(world);
        let has_times = world.resource::<PhaseTree>().has_times;
        world
            .resource_mut::<Scheduler>()
            .list_rows(*leaf, has_times)
    }

    fn set_system_enabled(
        &self,
        world: &mut World,
        name: &str,
        enabled: bool,
    ) -> Result<(), PhaseError> {
        drain_all_staged_systems(world);
        world.resource_mut::<Scheduler>().set_enabled(name, enabled)
    }

    fn remove_system(&self, world: &mut World, name: &str) -> Result<(), PhaseError> {
        drain_all_staged_systems(world);
        let step = world.resource::<FrameStatus>().current_step;
        world.resource_mut::<Scheduler>().remove(name, step)
    }
}
