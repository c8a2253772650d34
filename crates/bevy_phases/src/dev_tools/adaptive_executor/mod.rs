//! An executor for Bevy's schedules that switches between single-threaded and multi-threaded
//! execution. It times each run, and `selector` picks the mode of the next run from those times.

mod selector;

use bevy_app::{App, FixedMainScheduleOrder, MainScheduleOrder, Plugin, RunFixedMainLoop};
use bevy_ecs::error::ErrorHandler;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{
    FixedBitSet, MultiThreadedExecutor, ScheduleLabel, SingleThreadedExecutor, SystemExecutor,
    SystemSchedule,
};
use bevy_phases_core::PhaseAppExt;
use bevy_platform::time::Instant;

use selector::{ExecutionMode, ModeSelector};

use crate::schedule::HookSystems;

/// Runs each of Bevy's frame and fixed schedules on whichever of Bevy's two executors is measured
/// to be faster for it. The multi-threaded executor costs tens of microseconds per run, even for a
/// small schedule.
///
/// It requires [`PhasesPlugin`](crate::PhasesPlugin), and replaces any executor that the app set on
/// those schedules. Systems with no ordering constraint between them may change order when the
/// executor changes, as they may in any frame under the multi-threaded executor.
#[derive(Clone, Copy, Debug, Default)]
pub struct AdaptiveExecutorPlugin;

impl Plugin for AdaptiveExecutorPlugin {
    fn build(&self, app: &mut App) {
        app.add_engine_systems(HookSystems::SetUp, install_executors);
    }
}

/// Sets an [`AdaptiveExecutor`] on each frame and fixed schedule except `RunFixedMainLoop`.
fn install_executors(
    mut schedules: ResMut<Schedules>,
    frame_order: Res<MainScheduleOrder>,
    fixed_order: Res<FixedMainScheduleOrder>,
) {
    let labels = frame_order.labels.iter().chain(&fixed_order.labels);
    for label in labels.filter(|label| **label != RunFixedMainLoop.intern()) {
        if let Some(schedule) = schedules.get_mut(*label) {
            schedule.set_executor(AdaptiveExecutor {
                serial: SingleThreadedExecutor::new(),
                parallel: MultiThreadedExecutor::new(),
                is_parallel_initialized: false,
                selector: ModeSelector::default(),
            });
        }
    }
}

/// Delegates each run of a schedule to the executor that `selector` picks.
struct AdaptiveExecutor {
    serial: SingleThreadedExecutor,
    parallel: MultiThreadedExecutor,
    /// Initializing `parallel` is quadratic in the system count, so it is deferred until first use.
    is_parallel_initialized: bool,
    selector: ModeSelector,
}

impl SystemExecutor for AdaptiveExecutor {
    fn init(&mut self, schedule: &SystemSchedule) {
        self.serial.init(schedule);
        self.is_parallel_initialized = false;
    }

    fn run(
        &mut self,
        schedule: &mut SystemSchedule,
        world: &mut World,
        skipped: Option<&FixedBitSet>,
        error_handler: ErrorHandler,
    ) {
        let mode = self.selector.select_mode();
        if mode == ExecutionMode::Parallel && !self.is_parallel_initialized {
            self.is_parallel_initialized = true;
            self.parallel.init(schedule);
        }
        let start = Instant::now();
        match mode {
            ExecutionMode::Serial => self.serial.run(schedule, world, skipped, error_handler),
            ExecutionMode::Parallel => self.parallel.run(schedule, world, skipped, error_handler),
        }
        self.selector.record_run(mode, start.elapsed());
    }

    fn set_apply_final_deferred(&mut self, apply: bool) {
        self.serial.set_apply_final_deferred(apply);
        self.parallel.set_apply_final_deferred(apply);
    }
}
