//! Once-systems, which run until they return `Some(())`.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{BoxedCondition, InternedSystemSet, ScheduleConfigs};
use bevy_ecs::system::{
    Adapt, IntoAdapterSystem, RunSystemError, ScheduleSystem, SystemIn, SystemParamValidationError,
};

/// A system that returns `Option<()>`, or `Result<Option<()>>`: `None` to run again, and
/// `Some(())` to finish.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// fn greet(names: Query<&Name>) -> Option<()> {
///     println!("hello, {}", names.iter().next()?);
///     Some(())
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.add_systems(Phase::Update, greet.once()).update();
/// assert_eq!(app.list_systems()[0].status, SystemStatus::Pending);
/// app.world_mut().spawn(Name::new("player"));
/// app.update();
/// assert_eq!(app.list_systems()[0].status, SystemStatus::Done);
/// ```
///
/// Any other return type is a compile error:
///
/// ```compile_fail,E0599
/// # use bevy_phases_core::*;
/// fn counts() -> u32 { 1 }
/// counts.once();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a once-system",
    note = "a once-system returns `Option<()>` or `Result<Option<()>>`"
)]
pub trait IntoOnceSystem<M>: IntoSystem<(), Option<()>, M> {
    /// Converts this into a system that `add_systems` accepts. Call it before any other adapter.
    fn once(self) -> ScheduleConfigs<ScheduleSystem> {
        let is_finished = Arc::default();
        let mut system = IntoAdapterSystem::new(OnceAdapter(Arc::downgrade(&is_finished)), self)
            .in_set(OnceMarker(core::any::type_name::<Self>()));
        system.run_if_dyn(create_once_condition(is_finished));
        system
    }

    /// Returns this function's set, for ordering: `spawn.after(load.once_set())`. Bevy's `after`
    /// and `before` do not accept a function that returns `Option<()>`.
    fn once_set(self) -> InternedSystemSet {
        IntoSystem::into_system(self).default_system_sets()[0]
    }
}

impl<M, F: IntoSystem<(), Option<()>, M>> IntoOnceSystem<M> for F {}

/// The argument of [`add_system`](crate::PhaseAppExt::add_system): anything that `add_systems`
/// accepts, or a once-system without the `once` call.
///
/// ```compile_fail,E0277
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// fn counts() -> u32 { 1 }
/// App::new().add_system(Phase::Update, counts);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system that a phase can run",
    note = "a system returns `()` or `Result`, and a once-system `Option<()>` or `Result<Option<()>>`",
    note = "each parameter must be a system parameter, such as `Res`, `Query` or `Commands`"
)]
pub trait IntoPhaseSystem<M> {
    /// Converts this into Bevy's `ScheduleConfigs`.
    fn into_phase_system(self) -> ScheduleConfigs<ScheduleSystem>;
}

/// Selects the [`IntoPhaseSystem`] implementation for ordinary systems.
#[doc(hidden)]
pub struct IsPlain;

/// Selects the [`IntoPhaseSystem`] implementation for once-systems.
#[doc(hidden)]
pub struct IsOnce;

#[diagnostic::do_not_recommend]
impl<M, T: IntoScheduleConfigs<ScheduleSystem, M>> IntoPhaseSystem<(IsPlain, M)> for T {
    fn into_phase_system(self) -> ScheduleConfigs<ScheduleSystem> {
        self.into_configs()
    }
}

#[diagnostic::do_not_recommend]
impl<M, F: IntoOnceSystem<M>> IntoPhaseSystem<(IsOnce, M)> for F {
    fn into_phase_system(self) -> ScheduleConfigs<ScheduleSystem> {
        self.once()
    }
}

/// The message of the `Skipped` error with which a once-system reports that it has finished. A
/// schedule's systems must return `()`, and Bevy ignores this error.
const FINISH_SIGNAL: &str = "this once-system has finished";

/// The marker set of a once-system. It stores the function's path, which Bevy provides only with
/// its `debug` feature.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OnceMarker(pub(crate) &'static str);

/// Converts `Some(())` into the finish signal and sets the finished flag. The run condition owns
/// the flag, so there is no flag in a phase, which discards that condition.
struct OnceAdapter(Weak<AtomicBool>);

impl<S: System<In = (), Out = Option<()>>> Adapt<S> for OnceAdapter {
    type In = ();
    type Out = ();

    fn adapt(
        &mut self,
        (): (),
        run_system: impl FnOnce(SystemIn<'_, S>) -> Result<Option<()>, RunSystemError>,
    ) -> Result<(), RunSystemError> {
        if run_system(())?.is_none() {
            return Ok(());
        }
        if let Some(is_finished) = self.0.upgrade() {
            is_finished.store(true, Relaxed);
        }
        let signal = SystemParamValidationError::skipped::<Self>(FINISH_SIGNAL);
        Err(RunSystemError::Skipped(signal))
    }
}

/// Whether `skip` reports that a once-system has finished.
pub(crate) fn is_finish_signal(skip: &SystemParamValidationError) -> bool {
    skip.message == FINISH_SIGNAL
}

/// Creates the run condition that stops a finished once-system in a Bevy schedule.
pub(super) fn create_once_condition(is_finished: Arc<AtomicBool>) -> BoxedCondition {
    Box::new(IntoSystem::into_system(move || !is_finished.load(Relaxed)))
}
