//! System adapters (named, periodic, multi-step and once-systems) and per-system access data.
//!
//! [`SystemAdapters`] adds `named`, `every` and `spanning` to anything that `add_systems` accepts,
//! and [`IntoOnceSystem`] adds `once`. [`Named`] refers to named systems in ordering constraints,
//! and a [`Gate`] is the period and offset of a periodic system.
//!
//! An adapter adds its systems to a marker set, and may add a run condition. In a Bevy schedule the
//! run condition implements the adapter. In a phase, the [scheduler](crate::scheduler) reads the
//! marker sets and discards those conditions, so a system that is not due costs nothing.
//!
//! [`SystemFootprint`] is the declared access of one system, and [`ScheduleSurvey`] caches it for
//! the systems of a Bevy schedule. The private files also track the resources that systems wait
//! for (`provided_resources`) and the unread messages of each reader (`reader_cursors`).

mod access;
mod adapters;
mod gate;
mod multi_rate;
mod name;
mod once;
mod provided_resources;
mod reader_cursors;
mod retired;

pub use access::{ScheduleSurvey, SystemFootprint};
pub use adapters::SystemAdapters;
pub(crate) use adapters::is_adapter_condition;
pub(crate) use gate::GatesInSchedules;
pub use gate::{Gate, ticks_per_step};
pub(crate) use multi_rate::StepSpan;
pub use name::Named;
pub(crate) use name::{NameKey, NameMarker, NameRef};
pub use once::{IntoOnceSystem, IntoPhaseSystem};
pub(crate) use once::{OnceMarker, is_finish_signal};
pub(crate) use provided_resources::ProvidedResources;
pub(crate) use reader_cursors::{PendingMessages, ReaderId, ReaderTracker, TrackedQueue};
pub use retired::Retired;
