//! A `Transform` in SIMD types, for the inner loops of propagation and interpolation.

use bevy_math::{Affine3A, Mat3A, Quat, Vec3A};
use bevy_reflect::Reflect;
use bevy_transform::components::Transform;

/// A `Transform` whose vectors are aligned for SIMD.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct SimdTransform {
    pub(crate) translation: Vec3A,
    pub(crate) rotation: Quat,
    pub(crate) scale: Vec3A,
}

impl SimdTransform {
    #[inline]
    pub(crate) fn new(transform: &Transform) -> Self {
        Self {
            translation: transform.translation.into(),
            rotation: transform.rotation,
            scale: transform.scale.into(),
        }
    }

    /// Returns the affine matrix, bit-identical to that of `Transform::compute_affine`.
    #[inline]
    pub(crate) fn to_affine(self) -> Affine3A {
        let rotation = Mat3A::from_quat(self.rotation);
        Affine3A::from_cols(
            rotation.x_axis * self.scale.x,
            rotation.y_axis * self.scale.y,
            rotation.z_axis * self.scale.z,
            self.translation,
        )
    }
}

#[test]
fn to_affine_is_bit_identical_to_compute_affine() {
    use bevy_math::{EulerRot, Vec3};

    let to_bits = |affine: Affine3A| affine.to_cols_array().map(f32::to_bits);
    for seed in (0..200).map(|index| index as f32 * 0.37) {
        let transform = Transform {
            translation: Vec3::new(seed, -seed * 3.1, 0.1),
            rotation: Quat::from_euler(EulerRot::XYZ, seed, seed * 1.7, seed * 0.3),
            scale: Vec3::new(seed, 1.0, -0.7),
        };
        let actual = SimdTransform::new(&transform).to_affine();
        assert_eq!(to_bits(actual), to_bits(transform.compute_affine()));
    }
}
