//! Detects changes of the states that steps read, so that the press that caused one can be
//! discarded. Otherwise the key that closes a menu would also reach the first step after it.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_phases_core::FrameStatus;

use super::latch::PressFrameMask;
use crate::state::{StateIndex, refresh_state_index};

/// Compares the change ticks of the states that steps read across a frame's state transitions.
#[derive(Default)]
pub(super) struct StateChangeTracker {
    /// Each state resource with its change tick before the transitions, or `None` if it was absent.
    change_ticks: Vec<(ComponentId, Option<Tick>)>,
    /// The frame that requested the transitions, if any occur.
    requesting_frame: PressFrameMask,
}

fn get_change_tick(world: &World, resource: ComponentId) -> Option<Tick> {
    Some(world.get_resource_change_ticks_by_id(resource)?.changed)
}

impl StateChangeTracker {
    /// Records the current change ticks. It must be called before the frame's state transitions.
    pub(super) fn record_change_ticks(&mut self, world: &mut World) {
        refresh_state_index(world);
        let index = world.resource::<StateIndex>();
        for &id in &index.read_by_steps {
            self.change_ticks.push((id, get_change_tick(world, id)));
        }
        if !self.change_ticks.is_empty() {
            let frame_began = world.resource::<FrameStatus>().frame_began();
            self.requesting_frame = match index.is_step_dependency_changed(world, frame_began) {
                true => PressFrameMask::LATEST,
                false => PressFrameMask::PREVIOUS,
            };
        }
    }

    /// Returns the frame that requested the change, if a state has changed since
    /// [`Self::record_change_ticks`]. Clears the recorded ticks.
    pub(super) fn take_requesting_frame(&mut self, world: &World) -> Option<PressFrameMask> {
        let mut recorded = self.change_ticks.drain(..);
        let is_changed = recorded.any(|(id, tick)| get_change_tick(world, id) != tick);
        is_changed.then_some(self.requesting_frame)
    }
}
