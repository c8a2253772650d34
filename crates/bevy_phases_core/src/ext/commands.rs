//! The `Commands` extension trait.

use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

use super::world::{PhaseControl, PhaseWorldExt};
use crate::snapshot::ScheduleSnapshot;
use crate::system::IntoPhaseSystem;

/// Queues the operations of [`PhaseControl`] as commands. Errors are passed to Bevy's error
/// handler.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// fn freeze(mut commands: Commands) {
///     commands.disable_phase(FixedUpdateGroup);
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.add_systems(Phase::Update, freeze).update();
/// assert!(!app.is_phase_enabled(Phase::FixedUpdate));
/// ```
pub trait PhaseCommandsExt {
    /// Queues [`PhaseControl::disable_phase`].
    fn disable_phase(&mut self, label: impl ScheduleLabel);
    /// Queues [`PhaseControl::enable_phase`].
    fn enable_phase(&mut self, label: impl ScheduleLabel);
    /// Queues [`PhaseControl::run_phase`].
    fn run_phase(&mut self, label: impl ScheduleLabel, dt: Duration);
    /// Queues [`PhaseControl::step_fixed`].
    fn step_fixed(&mut self, steps: u32);
    /// Queues [`PhaseControl::set_system_enabled`].
    fn set_system_enabled(&mut self, name: impl Into<String>, enabled: bool);
    /// Queues [`PhaseControl::remove_system`].
    fn remove_system(&mut self, name: impl Into<String>);
    /// Queues [`PhaseControl::restore_schedule`].
    fn restore_schedule(&mut self, snapshot: ScheduleSnapshot);
    /// Queues [`PhaseControl::rollback_schedule`].
    fn rollback_schedule(&mut self, snapshot: ScheduleSnapshot);
    /// Queues [`PhaseWorldExt::add_system`]. A system with adapters is not `Send`, so construct
    /// such a system inside `Commands::queue` instead.
    fn add_system<M>(
        &mut self,
        phase: impl ScheduleLabel,
        system: impl IntoPhaseSystem<M> + Send + 'static,
    );
}

impl PhaseCommandsExt for Commands<'_, '_> {
    fn disable_phase(&mut self, label: impl ScheduleLabel) {
        self.queue(move |world: &mut World| world.disable_phase(label));
    }

    fn enable_phase(&mut self, label: impl ScheduleLabel) {
        self.queue(move |world: &mut World| world.enable_phase(label));
    }

    fn run_phase(&mut self, label: impl ScheduleLabel, dt: Duration) {
        self.queue(move |world: &mut World| world.run_phase(label, dt));
    }

    fn step_fixed(&mut self, steps: u32) {
        self.queue(move |world: &mut World| world.step_fixed(steps));
    }

    fn set_system_enabled(&mut self, name: impl Into<String>, enabled: bool) {
        let name = name.into();
        self.queue(move |world: &mut World| world.set_system_enabled(&name, enabled));
    }

    fn remove_system(&mut self, name: impl Into<String>) {
        let name = name.into();
        self.queue(move |world: &mut World| PhaseControl::remove_system(world, &name));
    }

    fn restore_schedule(&mut self, snapshot: ScheduleSnapshot) {
        self.queue(move |world: &mut World| world.restore_schedule(&snapshot));
    }

    fn rollback_schedule(&mut self, snapshot: ScheduleSnapshot) {
        self.queue(move |world: &mut World| world.rollback_schedule(&snapshot));
    }

    fn add_system<M>(
        &mut self,
        phase: impl ScheduleLabel,
        system: impl IntoPhaseSystem<M> + Send + 'static,
    ) {
        self.queue(move |world: &mut World| world.add_system(phase, system));
    }
}
