//! The default pipeline: stores the systems of every phase, orders them and runs them.
//!
//! A Bevy schedule cannot remove a single system or be built in linear time, so the scheduler owns
//! the systems. The `Schedule` with a leaf's label only stages what `add_systems` registers. A
//! system then passes through these stages:
//!
//! 1. **Registration** (`add_systems`, `registry`, `system_record`, `phase_state`) moves it, with
//!    its sets, edges and run conditions, into the `Scheduler` resource.
//! 2. **Ordering** (`set_graph`, `order`) sorts a leaf topologically. Ties are broken by
//!    [`Slot`](crate::Slot) position and then by registration order.
//! 3. **Planning** (`planning`, `plan`, `plan_entry`) lays the systems out in that
//!    order, with their barriers, run conditions and parallel waves.
//! 4. **Execution** (`dispatch`, `run`, `period_index`, `executor`, `error_handling`) runs the
//!    systems that are due. The others are not visited. `sync_loop` then repeats the sync phases
//!    while they make [progress](SyncProgress).
//!
//! Enabling or disabling a system changes a flag and keeps the plan. Adding or removing a system
//! invalidates the plan, and the next run rebuilds it.
//!
//! For rollback, `remove_systems` retains a removed system while a snapshot can restore it
//! (`snapshot_refcount`), and `last_runs` saves and restores change ticks. For inspection, see
//! [`SystemRow`], [`PhaseTimes`], [`StepFootprint`] and [`Tracer`].

mod add_systems;
mod dispatch;
mod error_handling;
mod executor;
mod fixed_access;
mod introspection;
mod last_runs;
mod nonempty_phase_cache;
mod order;
mod period_index;
mod phase_state;
mod pipeline_access;
mod plan;
mod plan_entry;
mod planning;
mod registry;
mod remove_systems;
mod run;
mod set_graph;
mod set_lint;
mod snapshot_refcount;
mod sync_loop;
mod system_record;
mod trace;

pub(crate) use add_systems::{Source, add_systems, drain_all_staged_systems, end_setup};
pub(crate) use dispatch::{attach_new_leaves, begin_frame, get_pipeline_range, run_leaf};
pub(crate) use fixed_access::iter_last_runs;
pub use fixed_access::{FootprintChanged, StepFootprint};
pub(crate) use introspection::end_frame_times;
pub use introspection::{PhaseTimes, SystemRow, SystemStatus};
pub(crate) use last_runs::LastRuns;
pub(crate) use nonempty_phase_cache::NonEmptyPhaseCache;
pub(crate) use pipeline_access::PipelineAccess;
pub(crate) use plan::SystemRange;
pub(crate) use planning::prepare_plan;
pub(crate) use registry::Scheduler;
pub(crate) use run::run_systems;
pub(crate) use set_lint::warn_sets_configured_elsewhere;
pub(crate) use snapshot_refcount::SnapshotRef;
pub use sync_loop::SyncProgress;
pub use trace::{TracedTurn, Tracer};
