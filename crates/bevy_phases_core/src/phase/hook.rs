//! Hooks: points between phases at which systems can run.

use bevy_ecs::schedule::ScheduleLabel;

use super::label::Phase;

/// A point between phases, for [`add_hook`](crate::PhaseAppExt::add_hook).
///
/// Systems at a hook are ordered, listed, toggled and timed like those of a phase, but each
/// system's commands are applied immediately after it. A hook belongs to no group, so disabling
/// phases does not affect it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # use std::time::Duration;
/// #[derive(Resource, Default)]
/// struct Saves(Vec<ScheduleSnapshot>);
///
/// fn save(world: &mut World) {
///     let snapshot = world.save_schedule();
///     world.resource_mut::<Saves>().0.push(snapshot);
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.init_resource::<Saves>().add_hook(Hook::AfterStep, save);
/// app.step_fixed(2)?;
/// assert_eq!(app.world().resource::<Saves>().0[1].steps(), 2);
/// # Ok::<(), PhaseError>(())
/// ```
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "HookPoint")]
pub enum Hook {
    /// Once, before any startup schedule. Every plugin has been added.
    BeforeStartup,
    /// Each frame, before any schedule. The clocks still have the values of the previous frame.
    BeforeFrame,
    /// Each frame, after [`Phase::PreUpdate`].
    AfterPreUpdate,
    /// Each frame, after Bevy's state transitions and before its fixed loop.
    AfterStateTransition,
    /// After each step, once the step count has been incremented. Save rollback snapshots here.
    AfterStep,
    /// On exit from the fixed group, after a sequence of steps or a manual run of fixed leaves. It
    /// also runs when a step panics, so restore temporarily swapped state here.
    AfterFixedGroup,
}

impl Hook {
    /// Every hook, in declaration order.
    pub(crate) const ALL: [Hook; 6] = [
        Self::BeforeStartup,
        Self::BeforeFrame,
        Self::AfterPreUpdate,
        Self::AfterStateTransition,
        Self::AfterStep,
        Self::AfterFixedGroup,
    ];

    /// Returns the hook's leaf index. The hooks follow the built-in phases.
    pub(crate) fn index(self) -> usize {
        Phase::ALL.len() + self as usize
    }
}
