//! The system sets that contain the built-in systems, and their positions in phases and hooks.

use bevy_app::App;
use bevy_ecs::schedule::SystemSet;
use bevy_phases_core::{Hook, Phase, PhaseAppExt, Place, Slot};

/// The difference in order between consecutive built-in slots. Other crates use the values between.
const ORDER_SPACING: i32 = 100;

/// Defines an enum of [`Slot`]s from one list of `Variant => Leaf` entries, so that no variant can
/// be left unregistered. `$getter` returns a variant's phase or hook, and `ALL` lists the variants.
/// The enum must have a `runs_last` method.
macro_rules! define_slots {
    (
        $(#[$enum_meta:meta])*
        pub enum $name:ident { $($(#[$meta:meta])* $variant:ident => $leaf:ident,)* }
        $(#[$getter_meta:meta])*
        pub fn $getter:ident(self) -> $leaf_type:ident;
    ) => {
        $(#[$enum_meta])*
        #[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$meta])* $variant,)*
        }

        impl $name {
            const ALL: &[Self] = &[$(Self::$variant),*];

            $(#[$getter_meta])*
            pub fn $getter(self) -> $leaf_type {
                match self {
                    $(Self::$variant => $leaf_type::$leaf,)*
                }
            }
        }

        impl Slot for $name {
            fn place(&self) -> Place {
                match self.runs_last() {
                    true => Place::late(self.$getter(), *self as i32 * ORDER_SPACING),
                    false => Place::early(self.$getter(), *self as i32 * ORDER_SPACING),
                }
            }
        }
    };
}

define_slots! {
    /// The [`Slot`]s that contain the built-in systems of the phases.
    ///
    /// Within a phase they run in declaration order, before user systems unless
    /// [`runs_last`](Self::runs_last) returns `true`. Commands are applied before and after each
    /// set. User systems can be ordered against these sets, or added to them.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_phases::prelude::*;
    /// fn log_expiring(lifetimes: Query<&Ttl>) {}
    ///
    /// # let mut app = App::new();
    /// # app.add_plugins((MinimalPlugins, PhasesPlugin));
    /// app.add_systems(Phase::FixedUpdate, log_expiring.before(PhaseSystems::Ttl));
    /// app.step_fixed(1)?;
    /// # Ok::<(), PhaseError>(())
    /// ```
    pub enum PhaseSystems {
        /// In `First`. Advances the sequences that use the frame clock.
        FrameSequences => First,
        /// First in `FixedFirst`. Afterwards, no interpolated value is in the world, and
        /// `GlobalTransform` has its simulated value if fixed systems read it.
        BeginStep => FixedFirst,
        /// In `FixedFirst`. Clears the debug shapes of the previous step.
        ResetDebugFrame => FixedFirst,
        /// In `FixedFirst`. Records each transform as the start value for interpolation.
        SnapshotTransforms => FixedFirst,
        /// In `FixedFirst`. For user systems that inject the step's input or clear the latch.
        BeforeLatch => FixedFirst,
        /// In `FixedFirst`. Swaps the step's input into Bevy's input resources.
        LatchInput => FixedFirst,
        /// In `FixedFirst`. For user systems that read the step's input, or modify it for this step
        /// only.
        AfterLatch => FixedFirst,
        /// In `FixedFirst`. Applies the commands that earlier steps delayed until this step.
        DelayedCommands => FixedFirst,
        /// In `FixedFirst`. Advances the sequences that use the fixed clock.
        FixedSequences => FixedFirst,
        /// In `FixedFirst`. Sets the physics timestep, and suspends the bodies of paused entities.
        PreparePhysics => FixedFirst,
        /// In `FixedUpdate`. Removes the entities whose time to live has expired.
        Ttl => FixedUpdate,
        /// Last in `FixedUpdate`. Copies the writes of user systems to the physics engine, and
        /// steps it.
        PhysicsStep => FixedUpdate,
        /// In `FixedPostUpdate`. Writes the physics results to transforms and velocities.
        PhysicsWriteback => FixedPostUpdate,
        /// In `FixedPostUpdate`. Sets each animated sprite to the step's animation frame.
        Animation => FixedPostUpdate,
        /// Last in `FixedLast`. Swaps the frame's input back into Bevy's input resources.
        #[doc(alias = "RestoreFrameInput")]
        LeaveFixedInput => FixedLast,
        /// In `Update`. Advances the sequences that use the presentation clock.
        PresentationSequences => Update,
    }

    /// Returns the phase that contains this set.
    pub fn phase(self) -> Phase;
}

impl PhaseSystems {
    /// Returns whether this set runs after user systems instead of before them.
    pub fn runs_last(self) -> bool {
        matches!(self, Self::PhysicsStep | Self::LeaveFixedInput)
    }
}

define_slots! {
    /// The [`Slot`]s that contain the built-in systems of the hooks.
    ///
    /// Within a hook they run in declaration order, before user systems, except for
    /// [`Save`](Self::Save).
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_phases::prelude::*;
    /// fn update_score() {}
    ///
    /// # let mut app = App::new();
    /// # app.add_plugins((MinimalPlugins, PhasesPlugin));
    /// app.add_hook(Hook::AfterStep, update_score.before(HookSystems::TakeChecksums));
    /// app.step_fixed(1)?;
    /// # Ok::<(), PhaseError>(())
    /// ```
    pub enum HookSystems {
        /// At `BeforeStartup`. Performs the setup that depends on other plugins.
        SetUp => BeforeStartup,
        /// At `AfterPreUpdate`. Adds the frame's input to the latch.
        CaptureInput => AfterPreUpdate,
        /// At `AfterStateTransition`. Applies the pending pushes and pops of state stacks.
        ApplyStateStacks => AfterStateTransition,
        /// At `AfterStateTransition`. Saves the first checkpoint of an empty history.
        BeginHistory => AfterStateTransition,
        /// At `AfterStep`. Applies the step's removals to the physics engine.
        #[doc(alias = "ApplyPhysicsRemovals")]
        SettlePhysics => AfterStep,
        /// At `AfterStep`. Applies the state transitions that the step requested.
        ChangeStates => AfterStep,
        /// At `AfterStep`. Records or verifies the step's checksum for a replay.
        TakeChecksums => AfterStep,
        /// Last at `AfterStep`. For systems that save the simulation, since the step is complete.
        Save => AfterStep,
        /// At `AfterFixedGroup`. Restores the values that were swapped out for the steps, and
        /// finalizes the data that was captured during them.
        #[doc(alias = "ExitFixedGroup")]
        LeaveSteps => AfterFixedGroup,
    }

    /// Returns the hook that contains this set.
    pub fn hook(self) -> Hook;
}

impl HookSystems {
    /// Returns whether this set runs after user systems instead of before them.
    fn runs_last(self) -> bool {
        self == Self::Save
    }
}

/// Registers every built-in slot, so that user systems can also be ordered against an empty one.
pub(crate) fn add_slots(app: &mut App) {
    for slot in PhaseSystems::ALL {
        app.add_slot(*slot);
    }
    for slot in HookSystems::ALL {
        app.add_slot(*slot);
    }
}
