//! Stores the checksums of a step in a recording, and compares them during a playback.

use bevy_ecs::prelude::*;

use crate::checksum::{CustomChecksums, for_each_type_checksum};
use crate::registry::{SimulatedType, SimulationRegistry};
use crate::replay::format::{ReplayData, ReplayError};

/// Appends the custom and the per-type checksums of the state after `step` to `data`.
pub(super) fn record_checksums(world: &mut World, step: u32, data: &mut ReplayData) {
    let stored = &mut data.checksum_tracks;
    stored.steps = step + 1;
    if let Some(checksum) = CustomChecksums::compute(world) {
        stored.custom.get_or_insert_default().record(step, checksum);
    }
    if world.resource::<SimulationRegistry>().has_user_types {
        let tracks = &mut stored.types;
        // `entry` allocates its key, so it is used only for a new type.
        for_each_type_checksum(world, |name, hash| match tracks.get_mut(name) {
            Some(track) => track.record(step, hash),
            None => tracks.entry(name.into()).or_default().record(step, hash),
        });
    }
}

/// Compares the state after `step` with the checksums in `data`. On a mismatch, returns the names
/// of the types that differ. The list is empty if only the custom checksum differs.
pub(super) fn find_checksum_mismatch(
    world: &mut World,
    step: u32,
    data: &ReplayData,
) -> Option<Vec<String>> {
    if let Some(&expected) = data.v1_checksums.get(step as usize) {
        return (CustomChecksums::compute_for_format_1(world)? != expected).then(Vec::new);
    }
    let (stored, mut types) = (&data.checksum_tracks, Vec::new());
    if step >= stored.steps {
        return None;
    }
    if !stored.types.is_empty() {
        for_each_type_checksum(world, |name, checksum| {
            let track = stored.types.get(name);
            if track.is_some_and(|track| track.is_mismatch(step, checksum)) {
                types.push(name.into());
            }
        });
    }
    let custom = stored.custom.as_ref().zip(CustomChecksums::compute(world));
    let custom_differs = custom.is_some_and(|(track, checksum)| track.is_mismatch(step, checksum));
    (custom_differs || !types.is_empty()).then_some(types)
}

/// Fails with `ReplayError::Incompatible` if `data` has a checksum that the app cannot compute.
pub(crate) fn check_checksum_support(world: &World, data: &ReplayData) -> Result<(), ReplayError> {
    let has_custom = data.checksum_tracks.custom.is_some() || !data.v1_checksums.is_empty();
    let entries = &world.resource::<SimulationRegistry>().entries;
    let recorded = entries.iter().filter(|entry| entry.is_recorded);
    let names = Vec::from_iter(recorded.filter_map(SimulatedType::short_name));
    let is_unknown = |name: &&String| !names.contains(&name.as_str());
    let cause = match data.checksum_tracks.types.keys().find(is_unknown) {
        Some(name) => format!("it has checksums of `{name}`, which the app does not simulate"),
        None if has_custom && world.resource::<CustomChecksums>().0.is_empty() => {
            "it has custom checksums, but the app does not call `add_checksum`".into()
        }
        None => return Ok(()),
    };
    Err(ReplayError::incompatible(cause))
}
