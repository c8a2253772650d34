//! The plugin that installs the phases.

use std::sync::Arc;

use bevy_app::{App, FixedMain, Main, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_time::{Real, Time};

use super::default_pipeline::DefaultPipeline;
use super::pipeline::ActivePipeline;
use crate::bevy_internals::replace_system;
use crate::clock::{FixedStepConfig, FixedStepCount, FixedTiming, FrameStatus};
use crate::message::{MessageRetention, TrackedReaders};
use crate::phase::{PhaseTimings, PhaseTree};
use crate::runner::{FixedLoopState, LifecycleState, run_fixed_leaves, run_main};
use crate::scheduler::{Scheduler, StepFootprint, SyncProgress, attach_new_leaves};
use crate::system::{GatesInSchedules, ProvidedResources, ReaderTracker, Retired};

/// Adds the phase tree, the default scheduler and the capped fixed loop, without any built-in slot
/// systems. `PhasesPlugin` adds this plugin.
///
/// It requires Bevy's `TimePlugin`. Adding it again has no effect, so other plugins may add it too.
///
/// # Panics
/// If the app has already run a frame, or lacks Bevy's `MainSchedulePlugin`.
#[derive(Clone, Copy, Debug, Default)]
pub struct PhasesCorePlugin;

impl Plugin for PhasesCorePlugin {
    fn build(&self, app: &mut App) {
        let world = init_core(app);
        if world.contains_resource::<LifecycleState>() {
            return;
        }
        let time = world.get_resource::<Time<Real>>();
        assert!(
            time.is_none_or(|time| time.first_update().is_none()),
            "the app has already run a frame: add `PhasesPlugin` before the first update"
        );
        let main_runner = run_main.into_configs();
        assert!(
            replace_system(world, Main.intern(), Main::run_main, main_runner),
            "`MainSchedulePlugin` is missing: start from `App::new()`"
        );
        let runner = run_fixed_leaves.into_configs();
        replace_system(world, FixedMain.intern(), FixedMain::run_fixed_main, runner);

        app.init_resource::<LifecycleState>()
            .init_resource::<FixedLoopState>()
            .register_type::<FixedStepConfig>()
            .register_type::<FixedStepCount>()
            .register_type::<FixedTiming>()
            .register_type::<FrameStatus>()
            .add_observer(Scheduler::check_change_ticks);
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// Inserts the resources that setup methods write to, unless they exist, so that those methods work
/// before the plugin is added. Returns the app's world.
pub(super) fn init_core(app: &mut App) -> &mut World {
    if !app.world().contains_resource::<ActivePipeline>() {
        app.insert_resource(ActivePipeline(Arc::new(DefaultPipeline)))
            .insert_resource(PhaseTree::new())
            .init_resource::<Schedules>()
            .init_resource::<Scheduler>()
            .init_resource::<FrameStatus>()
            .init_resource::<FixedStepConfig>()
            .init_resource::<FixedStepCount>()
            .init_resource::<FixedTiming>()
            .init_resource::<GatesInSchedules>()
            .init_resource::<MessageRetention>()
            .init_resource::<PhaseTimings>()
            .init_resource::<ProvidedResources>()
            .init_resource::<StepFootprint>()
            .init_resource::<SyncProgress>()
            .init_resource::<ReaderTracker>()
            .init_resource::<TrackedReaders>();
        app.world_mut().register_disabling_component::<Retired>();
        attach_new_leaves(app.world_mut());
    }
    app.world_mut()
}
