//! Interpolates transforms and other components between fixed steps, for smooth motion at any
//! frame rate.
//!
//! | To | Use |
//! |---|---|
//! | Interpolate a `Transform` | Insert [`PreviousTransform`] |
//! | Interpolate any other component, such as a colour | Call [`ease`](EaseAppExt::ease), and insert [`Eased`] |
//! | Jump to a value without interpolating | [`PreviousTransform::teleport`], [`Eased::teleport`] |
//! | Interpolate over several steps | [`PreviousTransform::spanning`], [`Eased::spanning`] |
//! | Make a camera track an interpolated entity | [`PreviousTransform::eased`] |
//! | Order a system after the interpolated transforms are written | [`EaseTransforms`] |
//!
//! # Architecture
//!
//! Each step captures the start values in [`PhaseSystems::SnapshotTransforms`], and the end values
//! are captured after the frame's last step. The frame then renders the value at
//! [`FixedTiming::alpha`](crate::FixedTiming::alpha) between the two, so rendering lags the
//! simulation by up to one step. The systems are idle until an entity has the component.
//!
//! Steps never read an interpolated value. An interpolated transform is written only to
//! `GlobalTransform`, which the [`transform`](crate::transform) module resets for steps. Any other
//! component is overwritten in place, and reset before the next frame or step.
//!
//! `plugin.rs` and `progress.rs` have the scheduling and the state that both kinds share.
//! `transform.rs`, `capture.rs`, `apply.rs` and `math.rs` interpolate transforms, and
//! `component.rs` other components.
//!
//! The [guide](crate::guide::interpolation) lists the cases that snap instead of interpolating.
//!
//! [`PhaseSystems::SnapshotTransforms`]: crate::PhaseSystems::SnapshotTransforms
#![doc(alias("interpolate", "lerp", "smoothing"))]

mod apply;
mod capture;
mod component;
mod math;
mod plugin;
mod progress;
mod transform;

use bevy_app::{App, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_phases_core::PhaseAppExt;
use bevy_transform::TransformSystems;

use capture::{OriginalParents, capture_end_transforms, capture_start_transforms};
pub use component::{Easable, EaseAppExt, Eased};
use plugin::add_capture;
pub use transform::PreviousTransform;

use crate::bevy_internals::{PropagationOrderPass, propagates_transforms};
use crate::schedule::{HookSystems, on_first_added};
use crate::transform::{self as propagation, StepTransforms};

/// The system set that writes interpolated transforms to `GlobalTransform`. It runs in Bevy's
/// `PostUpdate`, last in `TransformSystems::Propagate`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "InterpolateTransforms")]
pub struct EaseTransforms;

/// Adds transform interpolation, and transform propagation for steps.
///
/// The order of the calls matters, because the systems of a slot run in registration order: the
/// second propagation pass precedes the capture of the start transforms, and the capture of the end
/// transforms precedes the swap back to the rendered ones.
pub(crate) fn add_interpolation(app: &mut App) {
    propagation::add_second_propagation::<PreviousTransform>(app);
    add_capture::<PreviousTransform, _, _>(app, capture_start_transforms, capture_end_transforms);
    app.register_type::<PreviousTransform>()
        .init_resource::<OriginalParents>()
        .add_engine_systems(HookSystems::SetUp, add_render_systems);
    propagation::add_step_propagation::<PreviousTransform>(app);
    on_first_added::<PreviousTransform>(app, capture::add_snap_observers);
    propagation::track_transform_readers(app);
}

/// Adds the interpolation systems to `PostUpdate` if that schedule propagates transforms. An app
/// without propagation renders nothing, and would only pay for running a parallel `PostUpdate`.
fn add_render_systems(mut schedules: ResMut<Schedules>, mut state: ResMut<StepTransforms>) {
    if let Some(schedule) = schedules.get_mut(PostUpdate)
        && propagates_transforms(schedule)
    {
        state.is_rendered = true;
        let interpolate = apply::interpolate_transforms.in_set(EaseTransforms);
        schedule
            .add_systems(
                (apply::exclude_moving_trees, interpolate).in_set(TransformSystems::Propagate),
            )
            .add_build_pass(PropagationOrderPass {
                before: apply::exclude_moving_trees.into_system_set().intern(),
                after: EaseTransforms.intern(),
            });
    }
}
