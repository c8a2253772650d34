//! The labels of the built-in phases and groups.

use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_reflect::Reflect;

/// A built-in leaf of the tree. Add systems to it as to any Bevy schedule.
///
/// The variants are in execution order. Square brackets name Bevy's own schedules.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// fn aim() {}
/// fn shoot() {}
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// // No `chain` is needed: a phase runs its systems in the order of registration.
/// app.add_systems(Phase::FixedUpdate, (aim, shoot)).update();
/// ```
#[derive(ScheduleLabel, Reflect, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// Runs once, after \[PreStartup\].
    PreStartup,
    /// Runs once, after \[Startup\].
    Startup,
    /// Runs once, before \[PostStartup\] propagates the initial transforms.
    PostStartup,
    /// Receives external data, such as network packets. Bevy has advanced time and polled input.
    Ingress,
    /// Frame bookkeeping. Frame-clock sequences advance first.
    First,
    /// The last phase that can consume input before it is latched for the fixed steps.
    PreUpdate,
    /// Begins a step, before \[FixedFirst\]. Input is latched first.
    FixedFirst,
    /// Decides what the step will do, after \[FixedPreUpdate\].
    FixedPreUpdate,
    /// The simulation, after \[FixedUpdate\]. TTL runs first and physics last.
    FixedUpdate,
    /// Reacts to the step's results, before \[FixedPostUpdate\].
    FixedPostUpdate,
    /// Ends a step, after \[FixedLast\].
    FixedLast,
    /// Per-frame game logic, after \[Update\].
    Update,
    /// The last phase that can change what this frame renders, before \[PostUpdate\].
    PostUpdate,
    /// Begins the render group. Transforms have been propagated and interpolated.
    RenderFirst,
    /// Prepares drawing.
    PreRender,
    /// Issues immediate-mode drawing.
    Render,
    /// Draws overlays.
    PostRender,
    /// Ends the render group.
    RenderLast,
    /// Ends the frame, before \[Last\].
    Last,
    /// Runs once, after the frame that sent `AppExit`.
    PreShutdown,
    /// Saves data and releases resources.
    Shutdown,
    /// The last phase of the app.
    PostShutdown,
    /// The first half of a convergence pass. It belongs to no group.
    AssetSync,
    /// The second half of a convergence pass. It belongs to no group.
    AssetSyncDeps,
}

impl Phase {
    /// Every built-in leaf, in declaration order.
    pub const ALL: [Phase; 24] = {
        use Phase::*;
        [
            PreStartup,
            Startup,
            PostStartup,
            Ingress,
            First,
            PreUpdate,
            FixedFirst,
            FixedPreUpdate,
            FixedUpdate,
            FixedPostUpdate,
            FixedLast,
            Update,
            PostUpdate,
            RenderFirst,
            PreRender,
            Render,
            PostRender,
            RenderLast,
            Last,
            PreShutdown,
            Shutdown,
            PostShutdown,
            AssetSync,
            AssetSyncDeps,
        ]
    };
    /// The leaves of [`StartupGroup`].
    pub(crate) const STARTUP: [Phase; 3] = [Self::PreStartup, Self::Startup, Self::PostStartup];
    /// The leaves of [`FixedUpdateGroup`].
    pub(crate) const FIXED: [Phase; 5] = [
        Self::FixedFirst,
        Self::FixedPreUpdate,
        Self::FixedUpdate,
        Self::FixedPostUpdate,
        Self::FixedLast,
    ];
    /// The leaves of [`RenderGroup`].
    pub(crate) const RENDER: [Phase; 5] = [
        Self::RenderFirst,
        Self::PreRender,
        Self::Render,
        Self::PostRender,
        Self::RenderLast,
    ];
    /// The leaves of [`ShutdownGroup`].
    pub(crate) const SHUTDOWN: [Phase; 3] = [Self::PreShutdown, Self::Shutdown, Self::PostShutdown];
    /// The two leaves of a convergence pass.
    pub(crate) const SYNC: [Phase; 2] = [Self::AssetSync, Self::AssetSyncDeps];

    /// Returns whether this leaf is part of a fixed step.
    pub fn is_fixed(self) -> bool {
        Self::FIXED.contains(&self)
    }

    /// Returns the Bevy schedule with the same name, if there is one.
    pub(crate) fn bevy_schedule(self) -> Option<InternedScheduleLabel> {
        Some(match self {
            Self::PreStartup => bevy_app::PreStartup.intern(),
            Self::Startup => bevy_app::Startup.intern(),
            Self::PostStartup => bevy_app::PostStartup.intern(),
            Self::First => bevy_app::First.intern(),
            Self::PreUpdate => bevy_app::PreUpdate.intern(),
            Self::FixedFirst => bevy_app::FixedFirst.intern(),
            Self::FixedPreUpdate => bevy_app::FixedPreUpdate.intern(),
            Self::FixedUpdate => bevy_app::FixedUpdate.intern(),
            Self::FixedPostUpdate => bevy_app::FixedPostUpdate.intern(),
            Self::FixedLast => bevy_app::FixedLast.intern(),
            Self::Update => bevy_app::Update.intern(),
            Self::PostUpdate => bevy_app::PostUpdate.intern(),
            Self::Last => bevy_app::Last.intern(),
            _ => return None,
        })
    }
}

/// The root of the built-in tree: [`StartupGroup`], [`MainGroup`] and [`ShutdownGroup`].
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AllGroups;

/// The leaves from [`Phase::PreStartup`] to [`Phase::PostStartup`].
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StartupGroup;

/// One frame: the leaves from [`Phase::Ingress`] to [`Phase::Last`].
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MainGroup;

/// One step: the leaves from [`Phase::FixedFirst`] to [`Phase::FixedLast`].
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FixedUpdateGroup;

/// The leaves from [`Phase::RenderFirst`] to [`Phase::RenderLast`].
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RenderGroup;

/// The leaves from [`Phase::PreShutdown`] to [`Phase::PostShutdown`].
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShutdownGroup;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discriminant_equals_index_in_all() {
        for (index, phase) in Phase::ALL.into_iter().enumerate() {
            assert_eq!(phase as usize, index);
        }
    }
}
