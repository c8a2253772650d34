//! Accounts for the systems that a custom pipeline runs itself, whose access the default scheduler
//! cannot see.

use bevy_ecs::prelude::*;
use bevy_ecs::query::FilteredAccessSet;
use bevy_ecs::schedule::{ScheduleConfigs, SystemKey};
use bevy_ecs::system::{ScheduleSystem, SystemAccess};
use bevy_platform::collections::HashMap;

use crate::bevy_internals::{SystemHandle, SystemInfo};
use crate::error::PhaseError;
use crate::phase::Leaf;
use crate::system::SystemFootprint;

/// Counts the systems that the custom pipeline has not passed to the default scheduler. The
/// resource exists only if a custom pipeline is installed.
#[derive(Resource)]
pub(crate) struct PipelineAccess {
    pub(crate) pipeline_name: &'static str,
    /// Calls `Pipeline::report_access` on the installed pipeline.
    pub(crate) report_access: fn(&mut World, &Leaf) -> Option<Vec<SystemFootprint>>,
    /// Starts at 1, and increases whenever the pipeline's systems may have changed.
    pub(crate) revision: u64,
    /// The number of systems given to the pipeline and not delegated, by leaf index.
    pub(crate) undelegated_counts: HashMap<usize, usize>,
}

impl PipelineAccess {
    /// Returns the number of systems in `systems`.
    pub(crate) fn count_systems(systems: &ScheduleConfigs<ScheduleSystem>) -> isize {
        match systems {
            ScheduleConfigs::ScheduleConfig(_) => 1,
            ScheduleConfigs::Configs { configs, .. } => {
                configs.iter().map(Self::count_systems).sum()
            }
        }
    }

    /// Adds `delta` to the number of undelegated systems in `leaf`, and invalidates the reports.
    pub(crate) fn add_undelegated(world: &mut World, leaf: Leaf, delta: isize) {
        if let Some(mut access) = world.get_resource_mut::<Self>() {
            access.revision += 1;
            let count = access.undelegated_counts.entry(leaf.index).or_default();
            *count = count.saturating_add_signed(delta);
        }
    }

    /// Returns [`PhaseError::UnreportedAccess`] if `leaf` has undelegated systems.
    pub(super) fn check_all_delegated(world: &World, leaf: Leaf) -> Result<(), PhaseError> {
        if let Some(access) = world.get_resource::<Self>()
            && let Some(1..) = access.undelegated_counts.get(&leaf.index)
        {
            let (pipeline, phase) = (access.pipeline_name, leaf.label());
            return Err(PhaseError::UnreportedAccess { pipeline, phase });
        }
        Ok(())
    }
}

impl SystemFootprint {
    /// Describes an initialized `system` in `leaf`, for
    /// [`Pipeline::report_access`](crate::Pipeline::report_access). `access` is the result of the
    /// system's `System::initialize`. A run condition is a system too, and is described separately.
    pub fn from_system(
        leaf: &Leaf,
        system: &(impl System + ?Sized),
        access: &SystemAccess,
    ) -> Self {
        let info = SystemInfo {
            name: system.name().to_string(),
            // The null key matches no system in any schedule.
            handle: SystemHandle::InSchedule(SystemKey::default()),
            flags: system.flags(),
            access: access.to_filtered_access_set().into_owned(),
            condition_access: FilteredAccessSet::new(),
            sets: Vec::new(),
        };
        Self::new(leaf.label(), info)
    }
}
