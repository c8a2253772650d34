//! The declared data access of a system, and a cache of it for the systems of a Bevy schedule.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{ComponentIdSet, FilteredAccessSet};
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_ecs::system::SystemStateFlags;

use super::gate::Gate;
use crate::bevy_internals::{SetId, SystemHandle, SystemInfo, inspect_schedule};

/// The components and resources that a system and its run conditions declare access to.
///
/// A `MessageReader<M>` reads the resource `Messages<M>`. A filter such as `With` reads nothing.
#[doc(alias = "SystemAccess")]
#[derive(Clone, Debug)]
pub struct SystemFootprint {
    name: String,
    schedule: InternedScheduleLabel,
    sets: Vec<SetId>,
    reads: ComponentIdSet,
    writes: ComponentIdSet,
    has_unbounded_access: bool,
    pub(crate) handle: SystemHandle,
    pub(crate) gates: Vec<Gate>,
    /// The subset of `reads` that the run conditions declare.
    pub(crate) read_by_conditions: ComponentIdSet,
    pub(crate) is_slot_system: bool,
}

impl SystemFootprint {
    pub(crate) fn new(schedule: InternedScheduleLabel, system: SystemInfo) -> Self {
        let gates = system.sets.iter().filter_map(|set| set.downcast());
        let mut footprint = Self {
            name: system.name,
            schedule,
            handle: system.handle,
            gates: gates.copied().collect(),
            sets: system.sets,
            reads: ComponentIdSet::new(),
            writes: ComponentIdSet::new(),
            read_by_conditions: ComponentIdSet::new(),
            has_unbounded_access: system.flags.contains(SystemStateFlags::DEFERRED),
            is_slot_system: false,
        };
        footprint.add_access(&system.condition_access);
        footprint.read_by_conditions = footprint.reads.clone();
        footprint.add_access(&system.access);
        footprint
    }

    /// Adds the types in `access`, or sets `has_unbounded_access` if they are not a finite set.
    fn add_access(&mut self, access: &FilteredAccessSet) {
        for parameter in access.filtered_accesses() {
            let (reads, writes) = (parameter.access().reads(), parameter.access().writes());
            match (reads.as_finite_set(), writes.as_finite_set()) {
                (Some(reads), Some(writes)) => {
                    self.reads.union_with(reads);
                    self.writes.union_with(writes);
                }
                _ => self.has_unbounded_access = true,
            }
        }
    }

    /// The system's name, as shown by `list_systems`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The phase or the Bevy schedule that contains the system.
    pub fn schedule(&self) -> InternedScheduleLabel {
        self.schedule
    }

    /// The gates that must all be open for the system to run.
    pub fn gates(&self) -> &[Gate] {
        &self.gates
    }

    /// Whether the system is in `set`, directly or through other sets.
    pub fn is_in(&self, set: impl SystemSet) -> bool {
        self.sets.contains(&SetId::new(&*set.intern()))
    }

    /// Whether the system declares access to the type `id`. Write access implies read access.
    pub fn reads(&self, id: ComponentId) -> bool {
        self.reads.contains(id)
    }

    /// Whether the system declares write access to the type `id`.
    pub fn writes(&self, id: ComponentId) -> bool {
        self.writes.contains(id)
    }

    /// Every type that the system [reads](Self::reads).
    pub fn read_types(&self) -> &ComponentIdSet {
        &self.reads
    }

    /// Every type that the system [writes](Self::writes).
    pub fn written_types(&self) -> &ComponentIdSet {
        &self.writes
    }

    /// Whether the system can access types that it does not declare: it is exclusive, queues
    /// commands, or takes a parameter such as `&World` or `Query<EntityMut>`.
    #[doc(alias = "has_unbounded_access")]
    pub fn is_open_ended(&self) -> bool {
        self.has_unbounded_access
    }

    /// Whether the system was added to a slot with
    /// [`add_engine_systems`](crate::PhaseAppExt::add_engine_systems).
    #[doc(alias = "is_slot_system")]
    pub fn is_engine_work(&self) -> bool {
        self.is_slot_system
    }
}

/// Caches the [`SystemFootprint`] of each system in a Bevy schedule.
#[doc(alias = "ScheduleAccessCache")]
#[derive(Clone, Debug)]
pub struct ScheduleSurvey {
    label: InternedScheduleLabel,
    /// The number of systems in the schedule's graph at the last update.
    system_count: usize,
    systems: Vec<SystemFootprint>,
}

impl ScheduleSurvey {
    /// Creates an empty cache for the schedule `label`. Call [`update`](Self::update) to fill it.
    pub fn new(label: impl ScheduleLabel) -> Self {
        Self {
            label: label.intern(),
            system_count: 0,
            systems: Vec::new(),
        }
    }

    /// The schedule's label.
    pub fn label(&self) -> InternedScheduleLabel {
        self.label
    }

    /// The systems as of the last [`update`](Self::update), in registration order.
    pub fn systems(&self) -> &[SystemFootprint] {
        &self.systems
    }

    /// Whether the schedule has changed since the last [`update`](Self::update).
    pub fn is_stale(&self, schedules: &Schedules) -> bool {
        schedules.get(self.label).is_some_and(|schedule| {
            schedule.is_changed() || schedule.graph().systems.len() != self.system_count
        })
    }

    /// Rebuilds the schedule and reads its systems if the cache is [stale](Self::is_stale). Returns
    /// whether the cache was updated.
    pub fn update(&mut self, world: &mut World) -> bool {
        // A build error is ignored here, because Bevy reports it when the schedule runs.
        if self.is_stale(world.resource())
            && let Some(systems) = inspect_schedule(world, self.label)
        {
            let to_footprint = |system| SystemFootprint::new(self.label, system);
            self.systems = systems.into_iter().map(to_footprint).collect();
            let schedule = world.resource::<Schedules>().get(self.label);
            self.system_count = schedule.map_or(0, |schedule| schedule.graph().systems.len());
            return true;
        }
        false
    }
}
