//! The conditions under which a replay is played, and the likely cause of a divergence under each.

use core::fmt;

/// A way of playing a replay that must not affect the simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variation {
    /// One step per frame. This is the baseline for the other runs, including a second `Steady`
    /// run.
    #[doc(alias = "Baseline")]
    Steady,
    /// Five frames per step.
    FastFrames,
    /// Four steps per frame.
    SlowFrames,
    /// Frames of random duration, with occasional spikes.
    Jitter,
    /// The clock is paused for some frames between two steps.
    Pauses,
    /// Entities move between tables between two steps, as when a frame system inserts a component.
    QueryOrder,
    /// Queries yield the simulated entities in reverse order.
    ReversedQueries,
    /// Every step is rolled back and resimulated.
    Rollbacks,
}

impl Variation {
    /// Every variation, in the order in which the check runs them.
    pub(super) const ALL: [Self; 8] = [
        Self::Steady,
        Self::FastFrames,
        Self::SlowFrames,
        Self::Jitter,
        Self::Pauses,
        Self::QueryOrder,
        Self::ReversedQueries,
        Self::Rollbacks,
    ];

    /// Describes the faults that only this variation exposes, and their remedies.
    pub(super) fn describe_likely_cause(self) -> &'static str {
        match self {
            Self::Steady => {
                "Two identical runs differ. Look for a random number generator that is not seeded \
                 from `ReplaySeed`, the wall clock, the iteration order of a `HashMap`, or \
                 unordered systems in one of Bevy's schedules."
            }
            Self::QueryOrder | Self::ReversedQueries => {
                "The result depends on the order of a query, which frame systems can change. Sort \
                 by a stable key, or combine the items with an order-independent operation."
            }
            Self::Rollbacks => {
                "The system or its run condition uses state that is not rolled back: a `Local`, \
                 `on_timer`, `RemovedComponents`, or an unregistered type. Store the state in a \
                 type that is registered with `simulate`, and use `every` and `Removed<T>`."
            }
            _ => {
                "The system reads state that changes per frame instead of per step: \
                 `RemovedComponents` (use `Removed<T>`), the frame count, or a value or a message \
                 that a frame system writes (use `record_resource` or `record_message`)."
            }
        }
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Steady => "in a second run with one step in each frame",
            Self::FastFrames => "with five frames for each step",
            Self::SlowFrames => "with four steps in each frame",
            Self::Jitter => "with frames of random duration",
            Self::Pauses => "with pauses between steps",
            Self::QueryOrder => "with queries in shuffled order",
            Self::ReversedQueries => "with queries in reverse order",
            Self::Rollbacks => "with rollbacks",
        })
    }
}
