//! Saves the last-run ticks and the unread messages of fixed systems.

use bevy_ecs::prelude::*;
use bevy_phases_core::{StepMemory, holding};

use super::error::HistoryError;
use super::participant::{CheckpointParticipant, HistoryStage};
use crate::registry::SimulationRegistry;

/// The participant for [`StepMemory`]. It is saved last, because others may write messages.
pub(super) struct SystemStates;

impl CheckpointParticipant for SystemStates {
    type Saved = StepMemory;

    fn save(world: &mut World) -> Result<StepMemory, HistoryError> {
        let types = world.resource::<SimulationRegistry>().saved_types.clone();
        Ok(with_step_queues(world, |world| {
            StepMemory::of(world, &types)
        })?)
    }

    fn restore(world: &mut World, saved: &StepMemory, stage: HistoryStage) {
        if stage == HistoryStage::Restored {
            with_step_queues(world, |world| saved.restore(world));
        }
    }
}

/// Present if steps read some message types from queues of their own. The function puts those queues
/// into the world (`true`) or takes them out (`false`), and returns the previous setting.
#[derive(Resource)]
pub(crate) struct StepQueueSwap(pub(crate) fn(&mut World, bool) -> bool);

/// Runs `body` with the message queues that steps read in the world.
pub(super) fn with_step_queues<T>(world: &mut World, body: impl FnOnce(&mut World) -> T) -> T {
    let Some(&StepQueueSwap(swap)) = world.get_resource() else {
        return body(world);
    };
    let previous = swap(world, true);
    let swap_back = |world: &mut World, previous| _ = swap(world, previous);
    holding(world, previous, |world, _| body(world), swap_back)
}
