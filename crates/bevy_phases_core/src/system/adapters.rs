//! The `named`, `every` and `spanning` adapters.

use core::any::TypeId;
use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{BoxedCondition, ScheduleConfigs};
use bevy_ecs::system::ScheduleSystem;

use super::gate::Gate;
use super::multi_rate::{StepSpan, create_panic_condition};
use super::name::add_name;
use super::once::create_once_condition;

/// Adapters for anything that `add_systems` accepts.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// fn regenerate() {}
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.add_systems(Phase::FixedUpdate, regenerate.every(60).named("regen"));
/// app.set_system_enabled("regen", false)?;
/// assert!(app.list_systems().to_string().contains("regen (every 60, disabled)"));
/// # Ok::<(), PhaseError>(())
/// ```
pub trait SystemAdapters<M>: IntoScheduleConfigs<ScheduleSystem, M> {
    /// Assigns `name`, which must be unique in the app, for listing, enabling, disabling and
    /// ordering with [`Named`](crate::Named). On a tuple, the name refers to all of its systems.
    fn named(self, name: impl Into<Cow<'static, str>>) -> ScheduleConfigs<ScheduleSystem> {
        add_name(self.into_configs(), &name.into())
    }

    /// Runs on every `period`th tick, starting with tick 0. [`Gate`] defines ticks.
    ///
    /// # Panics
    /// If `period` is 0.
    #[track_caller]
    fn every(self, period: u32) -> ScheduleConfigs<ScheduleSystem> {
        self.every_with_offset(period, 0)
    }

    /// Runs when `tick % period == offset % period`.
    ///
    /// # Panics
    /// If `period` is 0.
    #[track_caller]
    fn every_with_offset(self, period: u32, offset: u32) -> ScheduleConfigs<ScheduleSystem> {
        let gate = Gate::new(period, offset);
        let mut systems = self.in_set(gate);
        systems.run_if_dyn(gate.create_condition());
        systems
    }

    /// Runs every `steps` steps in a fixed phase, like [`every`](Self::every), and covers all steps
    /// until the next run: the system and its conditions see a `Time` whose delta is `steps`
    /// timesteps.
    ///
    /// # Panics
    /// If `steps` is 0, or if the system runs in a Bevy schedule instead of a phase.
    #[doc(alias = "every_with_scaled_delta")]
    #[track_caller]
    fn spanning(self, steps: u32) -> ScheduleConfigs<ScheduleSystem> {
        self.spanning_with_offset(steps, 0)
    }

    /// Like [`spanning`](Self::spanning), but runs when `step % steps == offset % steps`.
    ///
    /// # Panics
    /// If `steps` is 0, or if the system runs in a Bevy schedule instead of a phase.
    #[track_caller]
    fn spanning_with_offset(self, steps: u32, offset: u32) -> ScheduleConfigs<ScheduleSystem> {
        let mut systems = self.every_with_offset(steps, offset);
        systems.run_if_dyn(create_panic_condition());
        systems.in_set(StepSpan(steps))
    }
}

impl<M, T: IntoScheduleConfigs<ScheduleSystem, M>> SystemAdapters<M> for T {}

/// Whether an adapter added `condition`. Such a condition is needed only in a Bevy schedule.
pub(crate) fn is_adapter_condition(condition: &BoxedCondition) -> bool {
    static ADAPTER_TYPES: LazyLock<[TypeId; 3]> = LazyLock::new(|| {
        [
            Gate::new(1, 0).create_condition().system_type(),
            create_once_condition(Arc::default()).system_type(),
            create_panic_condition().system_type(),
        ]
    });
    ADAPTER_TYPES.contains(&condition.system_type())
}
