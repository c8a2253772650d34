//! Runs leafwing-input-manager's fixed-timestep update once per step instead of once per frame.

use bevy_app::{App, RunFixedMainLoop};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleCleanupPolicy, ScheduleConfigs};
use bevy_ecs::system::ScheduleSystem;
use bevy_input::prelude::{GamepadAxis, GamepadButton, KeyCode, MouseButton};
use bevy_phases_core::PhaseAppExt;
use leafwing_input_manager::prelude::updating::{EnabledInput, UpdatableInput};
use leafwing_input_manager::prelude::{Actionlike, MouseMove, MouseScroll};
use leafwing_input_manager::systems::{clear_central_input_store, update_action_state};

use crate::schedule::{HookSystems, PhaseSystems};

/// Present once the systems that fill `CentralInputStore` are added. All action types share them.
#[derive(Resource)]
struct StoreSystemsAdded;

/// Adds the slot systems that update `ActionState<A>` from each step's input.
pub(super) fn latch_actions<A: Actionlike>(app: &mut App) {
    if !app.world().contains_resource::<StoreSystemsAdded>() {
        let fill_store = (
            build_store_system::<KeyCode>(),
            build_store_system::<MouseButton>(),
            build_store_system::<MouseMove>(),
            build_store_system::<MouseScroll>(),
            build_store_system::<GamepadButton>(),
            build_store_system::<GamepadAxis>(),
        );
        app.insert_resource(StoreSystemsAdded)
            .add_engine_systems(PhaseSystems::LatchInput, clear_central_input_store)
            .add_engine_systems(PhaseSystems::AfterLatch, fill_store);
    }
    app.add_engine_systems(PhaseSystems::AfterLatch, update_action_state::<A>)
        .add_engine_systems(HookSystems::SetUp, remove_frame_update::<A>);
}

/// Returns the system that copies input of kind `I` to `CentralInputStore` while `I` is enabled.
fn build_store_system<I: UpdatableInput>() -> ScheduleConfigs<ScheduleSystem> {
    I::compute.run_if(|input: Res<EnabledInput<I>>| input.is_enabled)
}

/// Removes leafwing's per-frame update of the fixed `ActionState<A>`, which would overwrite the
/// steps' state with the frame's input.
///
/// # Errors
/// If `InputManagerPlugin<A>` has not been added.
fn remove_frame_update<A: Actionlike>(world: &mut World) -> Result {
    let policy = ScheduleCleanupPolicy::RemoveSystemsOnly;
    let removed = world.schedule_scope(RunFixedMainLoop, |world, schedule| {
        schedule.remove_systems_in_set(update_action_state::<A>, world, policy)
    });
    removed.map(drop).map_err(|_| {
        let name = core::any::type_name::<A>();
        format!("`latch_actions::<{name}>` requires `InputManagerPlugin<{name}>`: add it").into()
    })
}
