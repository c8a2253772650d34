//! Collects the gizmos that are drawn in `Phase::FixedLast`.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_gizmos::collect_requested_gizmos;
use bevy_gizmos::config::DefaultGizmoConfigGroup;
use bevy_gizmos::gizmos::GizmoStorage;
use bevy_phases_core::PhaseAppExt;
use bevy_time::Fixed;

use crate::schedule::PhaseSystems;

/// Adds a second collection of the default group's fixed-step gizmos at the end of each step. Bevy
/// collects them in its own `FixedLast` schedule, which runs before `Phase::FixedLast`.
pub(crate) fn add_late_gizmo_collection(app: &mut App) {
    let collect = collect_requested_gizmos::<DefaultGizmoConfigGroup, Fixed>
        .run_if(resource_exists::<GizmoStorage<DefaultGizmoConfigGroup, Fixed>>);
    app.add_engine_systems(PhaseSystems::LeaveFixedInput, collect);
}
