//! The component that enables transform interpolation for an entity.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_reflect::prelude::*;
use bevy_transform::components::Transform;

use super::plugin::InterpolationState;
use super::progress::InterpolationProgress;
use crate::registry::Simulated;
use crate::transform::{Interpolation, SimdTransform};

/// Interpolates an entity's transform between its last two fixed steps, so that it moves smoothly
/// at any frame rate.
///
/// `Transform` always contains the simulated value. Bevy's `PostUpdate` writes the interpolated
/// value to the `GlobalTransform` of the entity and its descendants. Steps never read that value.
/// To interpolate any other component, use [`Eased`](crate::Eased).
///
/// A write to `Transform` outside the fixed group is rendered immediately, on the axes that it
/// changed. For the same effect inside a step, call [`teleport`](Self::teleport).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// # use std::time::Duration;
/// fn move_player(mut transform: Single<&mut Transform>) {
///     transform.translation.x += 10.0;
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, TransformPlugin, PhasesPlugin));
/// let player = app.world_mut().spawn(PreviousTransform::default()).id();
/// app.insert_resource(Time::<Fixed>::from_hz(100.0))
///     .add_systems(Phase::FixedUpdate, move_player)
///     .run_frame(Duration::from_millis(25));
/// assert_eq!(app.world().get::<GlobalTransform>(player).unwrap().translation().x, 15.0);
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[require(Transform, Simulated)]
#[component(on_remove = mark_transform_changed)]
#[doc(alias("interpolate", "interpolate_transform", "TransformInterpolation"))]
pub struct PreviousTransform {
    /// The local transform at which the interpolation starts.
    pub(super) start: SimdTransform,
    /// The last captured local transform, at which the interpolation ends.
    pub(super) end: SimdTransform,
    /// The parent that `start` and `end` are relative to.
    pub(super) parent: Option<Entity>,
    pub(super) progress: InterpolationProgress,
    /// Whether the last rendered transform was interpolated.
    pub(super) is_interpolated: bool,
    /// Whether `exclude_moving_trees` has excluded this root's tree from Bevy's propagation in this frame.
    pub(super) is_excluded_from_propagation: bool,
}

impl PreviousTransform {
    /// Interpolates each change linearly over `steps` steps, starting with the step that makes the
    /// change. Use it for an entity that a system with the same
    /// [`spanning`](crate::SystemAdapters::spanning) moves.
    ///
    /// # Panics
    /// If `steps` is not in `1..=65_535`.
    #[track_caller]
    pub fn spanning(steps: u32) -> Self {
        Self {
            progress: InterpolationProgress::new(steps),
            ..Self::default()
        }
    }

    /// Skips interpolation for this step: the transform at its end is rendered immediately.
    #[doc(alias("snap", "reset_interpolation"))]
    pub fn teleport(&mut self) {
        self.progress.snap();
    }

    /// Returns the interpolated transform that is rendered, relative to the parent. `transform` is
    /// the entity's `Transform`, and `alpha` is [`FixedTiming::alpha`](crate::FixedTiming::alpha).
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_phases::prelude::*;
    /// # #[derive(Component)] struct MainCamera;
    /// fn move_camera(
    ///     target: Single<(&Transform, &PreviousTransform), Without<MainCamera>>,
    ///     mut camera: Single<&mut Transform, With<MainCamera>>,
    ///     timing: Res<FixedTiming>,
    /// ) {
    ///     let (transform, previous) = *target;
    ///     camera.translation = previous.eased(transform, timing.alpha()).translation;
    /// }
    /// ```
    #[doc(alias = "interpolated")]
    pub fn eased(&self, transform: &Transform, alpha: f32) -> Transform {
        let interpolated = self.interpolate(transform, alpha);
        Transform {
            translation: interpolated.translation.into(),
            rotation: interpolated.rotation,
            scale: interpolated.scale.into(),
        }
    }

    /// Stops the interpolation, and captures `transform`, which is relative to `parent`.
    #[inline]
    pub(super) fn reset_to(&mut self, transform: SimdTransform, parent: Option<Entity>) {
        (self.end, self.parent) = (transform, parent);
        self.progress.stop();
    }

    /// Returns whether the entity is moving, with the rotation and scale of `current` at every
    /// alpha. The matrix that Bevy has propagated then only needs a new translation.
    #[inline]
    pub(super) fn is_translation_only(&self, current: &SimdTransform) -> bool {
        let Self { start, end, .. } = self;
        self.progress.is_moving() && start.is_translation_of(end) && current.is_translation_of(end)
    }
}

impl Interpolation for PreviousTransform {
    #[inline]
    fn is_interpolated(&self) -> bool {
        self.is_interpolated
    }

    #[inline(always)]
    fn interpolate(&self, transform: &Transform, alpha: f32) -> SimdTransform {
        let (current, progress) = (SimdTransform::new(transform), self.progress);
        match progress.is_moving() {
            true => {
                current.lerp_unchanged_axes(&self.start, &self.end, progress.get_fraction(alpha))
            }
            false => current,
        }
    }
}

impl InterpolationState for PreviousTransform {
    fn progress(&self) -> InterpolationProgress {
        self.progress
    }

    fn snap(&mut self) {
        self.teleport();
    }

    fn restore_from(&mut self, saved: &Self) {
        let replaced = core::mem::replace(self, *saved);
        self.is_interpolated = replaced.is_interpolated;
    }
}

/// Makes Bevy propagate the entity again, so that its `GlobalTransform` does not stay interpolated
/// after [`PreviousTransform`] is removed.
fn mark_transform_changed(mut world: DeferredWorld, context: HookContext) {
    if let Some(mut transform) = world.get_mut::<Transform>(context.entity) {
        transform.set_changed();
    }
}
