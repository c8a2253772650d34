//! The arithmetic of transform interpolation.
//!
//! Translation and scale are handled per axis, and rotation as a whole. `start` and `end` are the
//! captured endpoints, and `current` is the entity's `Transform`. An axis on which `current`
//! differs from `end` was written after the capture, and is not interpolated.

use bevy_math::{Quat, Vec3A};

use crate::transform::SimdTransform;

/// The quaternion dot product at or below which slerp is used: a rotation of more than 16°.
const SLERP_THRESHOLD: f32 = 0.99;

impl SimdTransform {
    /// Returns whether `self` and `other` have the same rotation and scale.
    #[inline]
    pub(super) fn is_translation_of(&self, other: &Self) -> bool {
        self.rotation == other.rotation && self.scale == other.scale
    }

    /// Copies the scale of `end` to this start transform on each axis whose sign changes, so that
    /// the scale is not interpolated through zero.
    #[inline]
    pub(super) fn snap_flipped_axes(&mut self, end: &Self) {
        let is_flipped = (self.scale * end.scale).cmplt(Vec3A::ZERO);
        self.scale = Vec3A::select(is_flipped, end.scale, self.scale);
    }

    /// Copies `current` to this start transform on each axis on which it differs from `end`, so
    /// that the axis is not interpolated.
    pub(super) fn snap_written_axes(&mut self, end: &Self, current: &Self) {
        *self = current.lerp_unchanged_axes(self, end, 0.0);
    }

    /// Returns whether an axis moves from this start transform to `end`, and still has the value of
    /// `end` in `current`.
    pub(super) fn has_remaining_motion(&self, end: &Self, current: &Self) -> bool {
        let has_motion =
            |start: Vec3A, end: Vec3A, value: Vec3A| (start.cmpne(end) & value.cmpeq(end)).any();
        has_motion(self.translation, end.translation, current.translation)
            || has_motion(self.scale, end.scale, current.scale)
            || (self.rotation != end.rotation && current.rotation == end.rotation)
    }

    /// Translates this start transform by the offset from `end` to `current`, and snaps the
    /// rotation and the scale axes that differ between the two.
    pub(super) fn apply_offset(&mut self, end: &Self, current: &Self) {
        let translation = self.translation + (current.translation - end.translation);
        self.snap_written_axes(end, current);
        self.translation = translation;
    }

    /// Interpolates from `start` to `end` by `alpha`. `self` is the current transform: an axis on
    /// which it differs from `end` keeps its value.
    #[inline(always)]
    pub(super) fn lerp_unchanged_axes(mut self, start: &Self, end: &Self, alpha: f32) -> Self {
        let lerp = |start: Vec3A, end: Vec3A, current: Vec3A| {
            Vec3A::select(current.cmpeq(end), start + (end - start) * alpha, current)
        };
        self.translation = lerp(start.translation, end.translation, self.translation);
        if start.rotation != end.rotation && self.rotation == end.rotation {
            self.rotation = interpolate_rotation(start.rotation, end.rotation, alpha);
        }
        self.scale = lerp(start.scale, end.scale, self.scale);
        self
    }
}

/// Interpolates from `start` to `end` by `alpha`. A small rotation uses normalized lerp, which is
/// cheaper than slerp and within 0.01° of it.
#[inline]
fn interpolate_rotation(start: Quat, end: Quat, alpha: f32) -> Quat {
    if start.dot(end) > SLERP_THRESHOLD {
        (start + (end - start) * alpha).normalize()
    } else {
        start.slerp(end, alpha)
    }
}

#[test]
fn rotation_is_interpolated_at_constant_angular_velocity() {
    for degrees in (1..180).map(|degrees| degrees as f32) {
        let end = Quat::from_rotation_z(degrees.to_radians());
        let rotation = interpolate_rotation(Quat::IDENTITY, end, 0.2);
        let error = rotation.to_euler(bevy_math::EulerRot::ZYX).0.to_degrees() - degrees * 0.2;
        assert!(error.abs() < 0.01, "error of {error}° at {degrees}°");
    }
}
