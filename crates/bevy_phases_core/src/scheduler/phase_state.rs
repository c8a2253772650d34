//! The scheduler's per-leaf state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use bevy_ecs::prelude::*;
use bevy_platform::collections::{HashMap, HashSet};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

use super::order::Rank;
use super::plan::{Plan, SystemRange};
use super::system_record::Conditions;
use crate::bevy_internals::{Link, Node, PhaseSystemId, SetId};
use crate::phase::Place;

/// The systems, sets and plan of one leaf.
#[derive(Default)]
pub(super) struct PhaseState {
    /// The systems that are sorted and planned.
    pub(super) ids: BTreeSet<PhaseSystemId>,
    /// The finished once-systems that were added at runtime. Plan rebuilds skip them.
    pub(super) finished_runtime_ids: BTreeSet<PhaseSystemId>,
    /// The once-systems that snapshots cover, by snapshot name.
    pub(super) saved: BTreeMap<Arc<str>, PhaseSystemId>,
    /// The names that a restored snapshot lists as finished, but that no system has yet.
    pub(super) unmatched_finished_names: BTreeSet<Arc<str>>,

    /// The links between sets. A link that involves a system is in that system's record instead,
    /// so it is dropped with the system.
    pub(super) set_links: IndexSet<Link, FixedHasher>,
    pub(super) set_conditions: HashMap<Node, SetConditions>,
    /// The sets that may be ordered before another node.
    pub(super) predecessor_sets: HashSet<Node>,
    /// The position, `Debug` name and set of each slot, in execution order.
    pub(super) slots: Vec<(Place, Arc<str>, SetId)>,
    pub(super) is_parallel: bool,

    /// The result of the latest sort, or `None` if it is out of date.
    pub(super) sequence: Option<Vec<PhaseSystemId>>,
    pub(super) plan: PlanState,
    /// Incremented when a plan is built and when a slot system's idle flag changes.
    pub(super) revision: u64,
    /// Whether a status flag has changed since the plan's period index was built.
    pub(super) has_flag_changes: bool,
    /// Whether a startup leaf is known to have nothing left to retry.
    pub(super) is_retry_complete: bool,
    /// Whether `warn_sets_configured_elsewhere` has checked this leaf.
    pub(super) has_linted_sets: bool,

    /// The Bevy schedule that wraps each run. `None` while the leaf is running.
    pub(super) proxy_schedule: Option<Box<Schedule>>,
    /// The argument of the current run, which cannot be passed through `Schedule::run`.
    pub(super) range: SystemRange,
    /// The result of the current run, which cannot be returned through `Schedule::run`.
    pub(super) progress: RunProgress,
}

/// The run conditions of a set or a tuple.
#[derive(Default)]
pub(super) struct SetConditions {
    pub(super) conditions: Conditions,
    /// For a tuple, the links that its systems share. The conditions are dropped after the last of
    /// those systems.
    pub(super) owner: Option<Weak<[Link]>>,
}

/// Whether a leaf has a plan, and where it is.
#[derive(Default)]
pub(super) enum PlanState {
    #[default]
    Unbuilt,
    Ready(Box<Plan>),
    /// The plan is moved out to be initialized or run. `is_stale` is set if the systems or sets of
    /// the leaf have changed since.
    InUse {
        is_stale: bool,
    },
}

/// The result of one run of a leaf.
#[derive(Clone, Copy, Default)]
pub(crate) struct RunProgress {
    pub(super) ran_a_system: bool,
    pub(super) finished_a_system: bool,
}

impl PhaseState {
    /// Returns the plan, unless it is unbuilt or in use.
    pub(super) fn get_plan(&self) -> Option<&Plan> {
        match &self.plan {
            PlanState::Ready(plan) => Some(plan),
            _ => None,
        }
    }

    /// Returns the rank of a system that is in `sets`: that of the earliest slot among them.
    pub(super) fn get_rank(&self, sets: &[Node]) -> Rank {
        let mut slots = self.slots.iter().enumerate();
        let first = slots.find(|(_, (.., set))| sets.contains(&Node::Set(*set)));
        first.map_or(Rank::USER, |(index, (place, ..))| Rank(place.side, index))
    }
}
