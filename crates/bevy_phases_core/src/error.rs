//! The error type of this crate.

use core::time::Duration;

use bevy_ecs::schedule::InternedScheduleLabel;

/// The error of a phase operation. An operation that returns an error changes nothing.
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PhaseError {
    /// The named plugin has not been added to the app.
    #[error("`{0}` is missing: add it to the app")]
    MissingPlugin(&'static str),
    /// The label is neither built in nor registered.
    #[error(
        "`{0:?}` is not a phase: use a variant of `Phase` or a group, or call `register_phase` first"
    )]
    UnknownPhase(InternedScheduleLabel),
    /// The label is already used by a phase or by a schedule that Bevy runs.
    #[error("`{0:?}` is already a phase or one of the app's main schedules")]
    DuplicatePhase(InternedScheduleLabel),
    /// A group lists a child that is not registered.
    #[error("child `{0:?}` is not a phase: register children before their group")]
    UnknownChild(InternedScheduleLabel),
    /// A group lists a child twice.
    #[error("child `{0:?}` is listed twice")]
    RepeatedChild(InternedScheduleLabel),
    /// The position given to [`PhaseSpec::position`](crate::PhaseSpec::position) is past the end of
    /// the listing.
    #[error("position {position} is out of range: the last position is {last}")]
    PositionOutOfRange {
        /// The requested position.
        position: usize,
        /// The greatest valid position.
        last: usize,
    },
    /// The operation is not allowed while this phase is running.
    #[error("`{0:?}` is running: make this call outside it")]
    PhaseRunning(InternedScheduleLabel),
    /// A system reads messages that are registered for rollback, and its read cursor cannot be
    /// tracked. It is either in one of Bevy's fixed schedules, gated or interleaved with writers of
    /// the message, or run by a custom [`Pipeline`](crate::Pipeline).
    #[error(
        "cannot save the message cursor of `{system}` in `{schedule:?}`, because it is gated, is \
         interleaved with writers of the message, or is run by a custom pipeline: move it to a \
         phase that the default scheduler runs"
    )]
    #[doc(alias = "UntrackableMessageReader")]
    UnwatchableReader {
        /// The name of the system that reads the messages.
        system: String,
        /// The schedule or phase that contains the system.
        schedule: InternedScheduleLabel,
    },
    /// A custom [`Pipeline`](crate::Pipeline) runs fixed systems itself and does not report their
    /// access, so a checkpoint cannot check that the types they write are registered.
    #[error(
        "pipeline `{pipeline}` does not report the access of its systems in `{phase:?}`: implement \
         `Pipeline::report_access`, or pass the systems to `DefaultPipeline`"
    )]
    UnreportedAccess {
        /// The type name of the pipeline.
        pipeline: &'static str,
        /// The leaf that the systems were added to.
        phase: InternedScheduleLabel,
    },
    /// Systems were added to a group. Only leaves contain systems.
    #[error("`{group:?}` is a group and cannot contain systems: add them to one of {leaves:?}")]
    SystemInGroup {
        /// The group that was given systems.
        group: InternedScheduleLabel,
        /// The leaves of the group, which accept systems.
        leaves: Vec<InternedScheduleLabel>,
    },
    /// The ordering constraints of a phase's systems form a cycle.
    #[error("the systems of `{phase:?}` cannot be ordered: {cause}")]
    InvalidOrder {
        /// The phase that cannot run.
        phase: InternedScheduleLabel,
        /// A description of the cycle that names its systems.
        cause: String,
    },
    /// No system has this name.
    #[error("no system is named `{0}`: `list_systems` shows the names")]
    UnknownSystem(String),
    /// `named` was given the same name twice.
    #[error("two systems are named `{0}`: a name must be unique in the app")]
    DuplicateSystem(String),
    /// A system needs a resource that is absent and was not declared with `provides`.
    #[error(
        "`{system}` in phase `{phase:?}` needs `{parameter}`, which does not exist: \
         insert it, or declare it with `app.provides` to make the system wait"
    )]
    MissingResource {
        /// The phase of the system.
        phase: InternedScheduleLabel,
        /// The system's name.
        system: String,
        /// The parameter that could not be fetched.
        parameter: String,
    },
    /// A step cap of 0 would never run the simulation.
    #[error("the step cap must be at least 1: to stop the steps, pause `Time<Virtual>`")]
    ZeroStepCap,
    /// A delta time is longer than [`MAX_DELTA`](crate::MAX_DELTA).
    #[error("`dt` is {0:?}, which is longer than `MAX_DELTA` (one year)")]
    DeltaTooLong(Duration),
    /// A snapshot is incompatible with this app or contains invalid values.
    #[error("the snapshot cannot be restored: {0}")]
    InvalidSnapshot(String),
    /// The app's [`Pipeline`](crate::Pipeline) does not implement the named method.
    #[error("this app's pipeline does not support `{0}`")]
    Unsupported(&'static str),
}

/// Unwraps `result`, or panics at the caller's location with the error's message.
///
/// Used where no error can be returned. An invalid schedule is a programming error, on which Bevy
/// panics too.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T, PhaseError>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
