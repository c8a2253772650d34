//! Up-to-date `GlobalTransform`s in steps.
//!
//! Bevy propagates transforms once per frame, so a fixed system would read a `GlobalTransform` that
//! depends on the frame rate, and that may be [interpolated](crate::interpolation).
//! [`PhasesPlugin`](crate::PhasesPlugin) therefore propagates transforms at the start of each step.
//! This needs no set-up, and the module has no public items.
//!
//! | In | `GlobalTransform` contains |
//! |---|---|
//! | A step | The simulated transform at the start of the step |
//! | A frame before Bevy's `PostUpdate`, and between frames | The last rendered transform |
//! | The rest of the frame, and the renderer | The transform to render in this frame |
//!
//! # Propagation
//!
//! [`PhaseSystems::BeginStep`] propagates the subtrees that have changed or were rendered
//! interpolated. The arithmetic is Bevy's, so the results are bit-identical to Bevy's, also in a
//! server without `TransformPlugin`. The overwritten values are saved, and
//! [`HookSystems::LeaveSteps`] swaps them back in after the frame's last step.
//!
//! These systems are idle unless a step can read `GlobalTransform`: a fixed system declares access
//! to it, is exclusive, has `Commands` or sets a state.
//!
//! `hierarchy.rs` has the traversal, which interpolation shares, `global_transforms.rs` the systems
//! that run around steps, and `simd_transform.rs` the arithmetic.
#![doc(alias("GlobalTransform", "propagate", "propagation"))]

mod global_transforms;
mod hierarchy;
mod simd_transform;

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_phases_core::{PhaseAppExt, PhaseWorldExt, StepFootprint, SystemFootprint};
use bevy_transform::components::GlobalTransform;

pub(crate) use global_transforms::StepTransforms;
use global_transforms::{propagate_for_step, swap_in_rendered, track_disabled, track_stale};
pub(crate) use hierarchy::{Interpolation, Propagation, PropagationQueue, Subtrees};
pub(crate) use simd_transform::SimdTransform;

use crate::checkpoint::participant::HistoryStage;
use crate::schedule::{HookSystems, PhaseSystems, on_fixed_access_changed};
use crate::state::{StateIndex, refresh_state_index};

/// The sets through which [`update_idle_systems`] enables and disables propagation.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum PropagationSystems {
    /// The pass at the start of each step, and the swap after the frame's last step.
    Main,
    /// The pass that [`add_second_propagation`] adds.
    SecondPass,
}

/// Slots whose slot systems neither run user code nor depend on `GlobalTransform`, whatever access
/// they declare.
const NON_READING_SLOTS: [PhaseSystems; 6] = [
    PhaseSystems::BeginStep,
    PhaseSystems::SnapshotTransforms,
    PhaseSystems::BeforeLatch,
    PhaseSystems::LatchInput,
    PhaseSystems::AfterLatch,
    PhaseSystems::LeaveFixedInput,
];

/// Adds the systems and observers that propagate transforms for steps. `I` is the component that
/// interpolates an entity's rendered transform.
pub(crate) fn add_step_propagation<I: Interpolation>(app: &mut App) {
    let propagate = propagate_for_step::<I>.in_set(PropagationSystems::Main);
    let swap = swap_in_rendered.in_set(PropagationSystems::Main);
    app.init_resource::<StepTransforms>()
        .add_observer(track_restore)
        .add_observer(track_disabled)
        .add_observer(track_stale::<Disabled>)
        .add_engine_systems(PhaseSystems::BeginStep, propagate)
        .add_engine_systems(HookSystems::LeaveSteps, swap);
}

/// Adds a second pass to [`PhaseSystems::SnapshotTransforms`], for the writes of user systems that
/// are ordered before that set, such as an origin shift.
pub(crate) fn add_second_propagation<I: Interpolation>(app: &mut App) {
    let propagate = propagate_for_step::<I>.in_set(PropagationSystems::SecondPass);
    app.add_engine_systems(PhaseSystems::SnapshotTransforms, propagate);
}

/// Runs [`update_idle_systems`] now and whenever the fixed systems change. Call it after both
/// passes have been added.
pub(crate) fn track_transform_readers(app: &mut App) {
    on_fixed_access_changed(app, update_idle_systems);
    update_idle_systems(app.world_mut());
}

/// Sets [`StepTransforms::is_restored`] after a restore.
fn track_restore(stage: On<HistoryStage>, mut state: ResMut<StepTransforms>) {
    state.is_restored |= *stage == HistoryStage::Restored;
}

/// Makes the propagation systems idle unless a step can read `GlobalTransform`. The second pass
/// also requires a user system that runs before the input slots.
fn update_idle_systems(world: &mut World) {
    use PhaseSystems::{BeforeLatch, LatchInput};
    let global_id = world.register_component::<GlobalTransform>();
    if world.resource::<StepFootprint>().revision() > 0 {
        refresh_state_index(world);
    }
    let footprint = world.resource::<StepFootprint>();
    let can_read = |system: &SystemFootprint| {
        (system.reads(global_id) || system.is_open_ended())
            && !(system.is_engine_work() && NON_READING_SLOTS.iter().any(|set| system.is_in(*set)))
    };
    // The transition schedules of a state that a step sets run between steps, and can read it too.
    let is_read =
        footprint.systems().any(can_read) || world.resource::<StateIndex>().is_written_by_steps;
    let has_early_user_systems = footprint
        .systems()
        .take_while(|system| !system.is_in(BeforeLatch) && !system.is_in(LatchInput))
        .any(|system| !system.is_engine_work());
    let needs_second_pass = is_read && has_early_user_systems;

    world.set_engine_systems_idle(PropagationSystems::Main, !is_read);
    world.set_engine_systems_idle(PropagationSystems::SecondPass, !needs_second_pass);
    let mut state = world.resource_mut::<StepTransforms>();
    state.is_read_by_steps = is_read;
    if is_read && !core::mem::replace(&mut state.tracks_orphans, true) {
        world.add_observer(track_stale::<ChildOf>);
    }
}
