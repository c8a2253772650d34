//! Checksums that user systems compute.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemId;

use super::reflect_hash::mix_hash;

/// The result of a checksum system that is skipped, for example because its `Single` has no match.
const SKIPPED_CHECKSUM: u64 = 0xD1D_0007_2011;

/// The systems given to `add_checksum`, in registration order.
#[derive(Resource, Default)]
pub(crate) struct CustomChecksums(pub(crate) Vec<SystemId<(), u64>>);

impl CustomChecksums {
    /// Runs the systems and mixes their results. Returns `None` if there are no systems.
    pub(crate) fn compute(world: &mut World) -> Option<u64> {
        Self::fold(world, mix_hash)
    }

    /// [`Self::compute`] with the algorithm of replay format 1.
    pub(crate) fn compute_for_format_1(world: &mut World) -> Option<u32> {
        let hash = Self::fold(world, |hash, part| hash.wrapping_mul(31).wrapping_add(part))?;
        Some((hash >> 32) as u32 ^ hash as u32)
    }

    fn fold(world: &mut World, combine: fn(u64, u64) -> u64) -> Option<u64> {
        (0..world.resource::<Self>().0.len()).fold(None, |hash, index| {
            let system = world.resource::<Self>().0[index];
            let part = world.run_system(system).unwrap_or(SKIPPED_CHECKSUM);
            Some(combine(hash.unwrap_or(0), part))
        })
    }
}
