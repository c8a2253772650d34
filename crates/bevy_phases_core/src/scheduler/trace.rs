//! The callback that observes the world after each system run.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;

/// A callback that runs after each system, and after its commands are applied. See
/// [`set_tracer`](crate::PhaseWorldExt::set_tracer).
pub type Tracer = fn(&mut World, TracedTurn);

/// Identifies the system, the commands or the Bevy schedule that has just run.
#[doc(alias = "SystemRunInfo")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TracedTurn {
    /// The leaf, the hook or the Bevy schedule.
    pub schedule: InternedScheduleLabel,
    /// The system's listed name, or `None` for a Bevy schedule, which is traced as a whole.
    pub system: Option<Arc<str>>,
    /// Whether the system's commands were applied, as opposed to the system being run.
    pub is_commands: bool,
}

impl TracedTurn {
    /// Describes a run of the whole Bevy schedule `schedule`.
    pub fn whole(schedule: InternedScheduleLabel) -> Self {
        Self {
            schedule,
            system: None,
            is_commands: false,
        }
    }
}
