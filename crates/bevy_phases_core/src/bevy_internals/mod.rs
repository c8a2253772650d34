//! Code that depends on how Bevy's schedules and messages work internally.
//!
//! Each assumption about Bevy has a test that fails when Bevy changes it, so start here when
//! upgrading Bevy. All `unsafe` code of the crate is in `initialized_system` and `messages`.
//!
//! - **Taking systems from Bevy.** `staging_schedule` receives what `add_systems` registers for a
//!   leaf, and `batch` extracts the systems, sets and edges from its graph.
//! - **Reading Bevy's schedules.** `graph` queries a schedule graph, `build_pass` gives access to
//!   one during a build, and `schedule_inspection` reads system access and sets last-run ticks.
//! - **Running systems.** `initialized_system` runs systems serially or in parallel,
//!   `proxy_schedule` wraps a run in a Bevy schedule, and `stepping` supports Bevy's `Stepping`.
//! - **Running the frame.** `replace_runner` replaces Bevy's runner systems, `schedule_scope` runs
//!   a schedule panic-safely, and `fixed_schedule_tuning` cuts the overhead of the fixed schedules.
//! - **Messages.** `messages` updates a subset of the message types.

mod batch;
mod build_pass;
mod fixed_schedule_tuning;
mod graph;
mod initialized_system;
mod message_counters;
mod messages;
mod proxy_schedule;
mod replace_runner;
mod schedule_inspection;
mod schedule_scope;
mod staging_schedule;
mod stepping;

pub(crate) use batch::{Batch, BatchSystem, Link, Node, PhaseSystemId, Relation};
pub(crate) use fixed_schedule_tuning::tune_fixed_schedules;
pub(crate) use graph::{SetId, SetUsage, collect_ancestors, iter_set_usage};
pub(crate) use initialized_system::{InitializedCondition, InitializedSystem, RunResult, Wave};
pub(crate) use message_counters::{count_written, skip_to_count};
pub(crate) use messages::{PartialUpdate, may_be_messages};
pub(crate) use proxy_schedule::create_proxy_schedule;
pub(crate) use replace_runner::replace_system;
pub(crate) use schedule_inspection::{
    SystemHandle, SystemInfo, inspect_schedule, is_barrier, iter_resource_params, set_last_runs,
};
pub(crate) use schedule_scope::run_schedule;
pub(crate) use staging_schedule::{StagingSchedule, has_staged_systems};
pub(crate) use stepping::get_skipped_systems;
