//! Selects the counter that the gates of a leaf use.

use bevy_ecs::prelude::*;

use super::{FixedStepCount, FrameStatus};
use crate::phase::{Leaf, PhaseTree};

impl Leaf {
    /// Returns the tick that a [`Gate`](crate::Gate) tests in this leaf: the step count in a fixed
    /// phase, the frame count in any other built-in phase, and the number of completed runs in a
    /// custom leaf.
    pub fn tick(&self, world: &World) -> u64 {
        if self.runs_every_step() {
            world.resource::<FixedStepCount>().get()
        } else if self.is_custom() {
            world.resource::<PhaseTree>().state(*self).runs
        } else {
            world.resource::<FrameStatus>().frames
        }
    }
}
