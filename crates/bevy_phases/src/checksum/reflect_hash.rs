//! Hashes any reflected value, with the same result in every build. Replay files store these
//! hashes, so the algorithm must never change.

use core::any::{Any, TypeId};
use core::num::{NonZeroU8, NonZeroU16, NonZeroU32, NonZeroU64};
use core::time::Duration;
use std::borrow::Cow;

use bevy_ecs::prelude::*;
use bevy_math::{Vec2, Vec3};
use bevy_reflect::{PartialReflect, Reflect, ReflectRef};
use bevy_transform::components::Transform;

/// Combines `hash` with `word`, using the finalizer of SplitMix64.
#[inline]
pub(crate) fn mix_hash(hash: u64, word: u64) -> u64 {
    let mut bits = hash.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(word) ^ 0x5851_F42D;
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

/// Hashes `value` recursively. Entity ids differ between runs, so `hash_entity` supplies the hash
/// of each `Entity` in it.
pub(crate) fn hash_reflected(
    value: &dyn PartialReflect,
    hash_entity: &mut dyn FnMut(Entity) -> u64,
) -> u64 {
    if let Some(concrete) = value.try_as_reflect().map(Reflect::as_any) {
        if let Some(hash) = hash_known_type(concrete) {
            return hash;
        }
        if let Some(entity) = concrete.downcast_ref() {
            return hash_entity(*entity);
        }
    }
    let mut hash = |field: &dyn PartialReflect| hash_reflected(field, hash_entity);
    match value.reflect_ref() {
        ReflectRef::Struct(value) => hash_ordered(value.iter_fields().map(|field| hash(field.1))),
        ReflectRef::TupleStruct(value) => hash_ordered(value.iter_fields().map(hash)),
        ReflectRef::Tuple(tuple) => hash_ordered(tuple.iter_fields().map(hash)),
        ReflectRef::List(list) => hash_ordered(list.iter().map(hash)),
        ReflectRef::Array(array) => hash_ordered(array.iter().map(hash)),
        ReflectRef::Enum(value) => {
            let fields = value.iter_fields().map(|field| hash(field.value()));
            fields.fold(hash_str(value.variant_name()), mix_hash)
        }
        ReflectRef::Map(map) => hash_unordered(map.iter().map(|(k, v)| mix_hash(hash(k), hash(v)))),
        ReflectRef::Set(set) => hash_unordered(set.iter().map(hash)),
        // An opaque value may contain a pointer or a wall-clock time.
        _ => 0,
    }
}

#[inline]
fn hash_ordered(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(1, mix_hash)
}

/// Combines `hashes` with a result that is independent of their order.
pub(crate) fn hash_unordered(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes
        .map(|hash| mix_hash(1, hash))
        .fold(0, u64::wrapping_add)
}

/// Hashes primitives, strings and the most common math types without reflection.
fn hash_known_type(value: &dyn Any) -> Option<u64> {
    let id = value.type_id();
    macro_rules! match_type {
        ($($($type:ty),* => $hash:expr;)*) => {$($(
            if id == TypeId::of::<$type>() {
                return value.downcast_ref::<$type>().map($hash);
            }
        )*)*};
    }
    match_type! {
        Transform => hash_transform;
        Vec2 => |vector| hash_ordered(vector.to_array().into_iter().map(hash_float));
        Vec3 => |vector| hash_ordered(vector.to_array().into_iter().map(hash_float));
        f32, f64 => |number| hash_float(*number);
        bool, char, u8, u16, u32, i8, i16, i32, i64, usize, isize => |number| *number as u64;
        u64 => |number| *number;
        u128, i128 => |number| mix_hash(*number as u64, (number >> 64) as u64);
        NonZeroU8, NonZeroU16, NonZeroU32 => |number| number.get().into();
        NonZeroU64 => |number| number.get();
        Duration => |duration| mix_hash(duration.as_secs(), duration.subsec_nanos().into());
        String, Cow<'static, str>, &'static str => |text| hash_str(text);
    }
    None
}

/// Returns the bits of `number` with NaN and zero canonicalized, since builds can differ in the
/// payload of a NaN and in the sign of a zero.
#[inline]
fn hash_float(number: impl Into<f64>) -> u64 {
    match number.into() {
        number if number.is_nan() => u64::MAX,
        number => (number + 0.0).to_bits(),
    }
}

/// Hashes a `Transform` in four independent lanes, because it is the most common simulated value.
fn hash_transform(transform: &Transform) -> u64 {
    let translation = transform.translation.extend(0.0).to_array();
    let scale = transform.scale.extend(0.0).to_array();
    let (rotation, mut hash) = (transform.rotation.to_array(), 1);
    // The equivalent iterator chain is measurably slower.
    for lane in 0..4 {
        let pair = mix_hash(hash_float(translation[lane]), hash_float(scale[lane]));
        hash = mix_hash(hash, mix_hash(pair, hash_float(rotation[lane])));
    }
    hash
}

fn hash_str(text: &str) -> u64 {
    let to_word = |bytes: &[u8]| bytes.iter().fold(0, |word, &b| word << 8 | u64::from(b));
    let words = text.as_bytes().chunks(8).map(to_word);
    words.fold(text.len() as u64, mix_hash)
}
