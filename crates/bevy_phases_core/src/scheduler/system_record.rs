//! The scheduler's per-system data.

use core::time::Duration;
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_platform::collections::{HashMap, HashSet};

use crate::bevy_internals::{InitializedCondition, InitializedSystem, Link, PhaseSystemId};
use crate::phase::{Leaf, UniqueName};
use crate::system::{Gate, NameRef, StepSpan};

/// The run conditions of one system or set.
pub(super) type Conditions = Vec<InitializedCondition>;

/// The registration data of one system.
pub(super) struct SystemRecord {
    pub(super) leaf: Leaf,
    /// The unique name under which the system is listed.
    pub(super) name: UniqueName,
    /// The names that user code assigned to the system or to tuples that contain it.
    pub(super) aliases: Vec<Alias>,
    pub(super) gates: Box<[Gate]>,
    pub(super) span: Option<StepSpan>,
    pub(super) is_once: bool,
    /// The name of this once-system in snapshots, or `None` if they do not cover it.
    pub(super) snapshot_name: Option<Arc<str>>,
    pub(super) origin: Origin,
    /// The set memberships and ordering edges of all systems in this system's batch.
    pub(super) links: Arc<[Link]>,
    /// `None` while a plan owns the system, and after it has finished permanently.
    pub(super) instance: Option<SystemInstance>,
    pub(super) time_this_frame: Duration,
    pub(super) time_last_frame: Duration,
}

/// A system with its own run conditions.
pub(super) struct SystemInstance {
    pub(super) system: InitializedSystem,
    pub(super) conditions: Conditions,
}

/// A user-assigned name of a system.
pub(super) struct Alias {
    pub(super) name: Arc<str>,
    /// `None` if the system was added to the `Named` set without a `named` call.
    pub(super) name_ref: Option<Arc<NameRef>>,
}

/// How and when a system was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// Added to a slot with `add_engine_systems`.
    Slot,
    /// Added by user code before the end of startup, so it exists in every run of the program.
    Setup,
    /// Added by user code after startup.
    Runtime,
}

impl SystemRecord {
    /// Iterates over the aliases and the listed name.
    pub(super) fn iter_names(&self) -> impl Iterator<Item = &Arc<str>> {
        let aliases = self.aliases.iter().map(|alias| &alias.name);
        aliases.chain([&self.name.name])
    }

    /// Iterates over the aliases that come from a `named` call, each with its reference.
    pub(super) fn iter_name_refs(&self) -> impl Iterator<Item = (&Arc<str>, &Arc<NameRef>)> {
        let aliases = self.aliases.iter();
        aliases.filter_map(|alias| Some((&alias.name, alias.name_ref.as_ref()?)))
    }
}

type IdSet = HashSet<PhaseSystemId>;

/// The status of all systems, stored as sets of ids because most systems have no flag.
#[derive(Clone, Debug, Default)]
pub(super) struct StatusFlags {
    pub(super) disabled: IdSet,
    pub(super) idle: IdSet,
    pub(super) finished: IdSet,
    /// The missing resources of each waiting system. Inserting any of them ends the wait.
    pub(super) awaited: HashMap<PhaseSystemId, Vec<ComponentId>>,
}

/// Adds `id` to `flagged` if `value` is true and removes it otherwise. Returns whether `flagged`
/// changed.
pub(super) fn set_flag(flagged: &mut IdSet, id: PhaseSystemId, value: bool) -> bool {
    match value {
        true => flagged.insert(id),
        false => flagged.remove(&id),
    }
}

impl StatusFlags {
    /// Clears all flags of the system `id`.
    pub(super) fn clear_system(&mut self, id: PhaseSystemId) {
        self.disabled.remove(&id);
        self.idle.remove(&id);
        self.finished.remove(&id);
        self.awaited.remove(&id);
    }
}
