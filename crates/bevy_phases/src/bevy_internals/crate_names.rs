//! Distinguishes engine types and systems from user-defined ones, by the crate name in their paths.
//! The `bevy_` prefix alone is not sufficient, because many user crates have it too.

/// The crates whose types are input, presentation, derived or already saved in checkpoints. The
/// names are separated by spaces, and omit the `bevy_` prefix.
const IGNORED_CRATES: &str = "a11y animation anti_alias app asset audio camera \
    camera_controller clipboard core_pipeline dev_tools diagnostic ecs extract feathers gilrs \
    gizmos gizmos_render gltf image input input_focus light log material mesh pbr phases \
    phases_core picking post_process remote render scene shader solari sprite sprite_render text \
    time transform ui ui_render ui_widgets window winit world_serialization";

/// Returns whether `path` starts with `bevy_NAME::`, for a `NAME` in the space-separated `crates`.
fn is_from_crates(path: &str, crates: &str) -> bool {
    path.strip_prefix("bevy_")
        .and_then(|rest| rest.split_once("::"))
        .is_some_and(|(crate_name, _)| crates.split(' ').any(|name| name == crate_name))
}

/// Returns whether `path` names an engine type that never needs to be registered as simulated.
pub(crate) fn is_ignored_engine_type(path: &str) -> bool {
    is_from_crates(path, IGNORED_CRATES)
}

/// Returns whether the system named `system` is defined by Bevy, Rapier or this workspace.
#[cfg(any(feature = "overlay", feature = "serialize"))]
pub(crate) fn is_engine_system(system: &str) -> bool {
    let simulation_crates = "phases_rapier rapier2d rapier3d state";
    is_ignored_engine_type(system) || is_from_crates(system, simulation_crates)
}

/// Removes the `@Phase` suffix that a generated system name has in listings.
#[cfg(any(feature = "overlay", feature = "serialize"))]
pub(crate) fn strip_phase_suffix(system: &str) -> &str {
    system.split_once('@').map_or(system, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use core::any::type_name;

    use super::*;

    #[test]
    fn types_are_classified_by_exact_crate_name() {
        assert!(is_ignored_engine_type(type_name::<bevy_time::Time>()));
        assert!(!is_ignored_engine_type("bevy_game::time::Time"));
        assert!(!is_ignored_engine_type("bevy_time_trial::Lap"));
    }
}
