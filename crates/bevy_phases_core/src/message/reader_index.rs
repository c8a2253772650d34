//! Finds the message readers that do not run in every frame.

use bevy_app::MainScheduleOrder;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::ComponentIdSet;

use super::reader_group::{Reader, ReaderAccess, ReaderGroup};
use crate::bevy_internals::{iter_set_usage, may_be_messages};
use crate::phase::{Hook, Leaf, Phase, PhaseTree};
use crate::scheduler::{Scheduler, StepFootprint};
use crate::system::{Gate, GatesInSchedules, ScheduleSurvey, SystemFootprint};

/// The fixed and gated message readers, grouped by clock and gates.
#[derive(Default)]
pub(crate) struct ReaderIndex {
    pub(crate) groups: Vec<ReaderGroup>,
    /// The revisions that `groups` was built from: of the gates in Bevy's schedules, of the fixed
    /// systems, and of the gated systems in phases.
    revisions: [u64; 3],
    /// The access of those of Bevy's frame schedules that have had to be inspected.
    surveys: Vec<ScheduleSurvey>,
    /// The types that some system accesses read-only. Computed on demand, because it requires
    /// inspecting every schedule.
    read_only_types: Option<ComponentIdSet>,
}

impl ReaderIndex {
    /// Rebuilds the index if the systems have changed.
    #[inline]
    pub(crate) fn refresh(&mut self, world: &mut World) {
        let revisions = [
            world.resource::<GatesInSchedules>().0,
            world.resource::<StepFootprint>().revision(),
            world.resource::<Scheduler>().reader_revision,
        ];
        let previous = core::mem::replace(&mut self.revisions, revisions);
        if previous[0] != revisions[0] {
            self.inspect_schedules(world, |schedule| {
                iter_set_usage(schedule.graph()).any(|(set, _)| set.is::<Gate>())
            });
        }
        if previous != revisions {
            self.rebuild(world);
        }
    }

    /// Refills the groups. A group that still has readers keeps its record of when it was due.
    #[cold]
    fn rebuild(&mut self, world: &World) {
        self.read_only_types = None;
        let (tree, scheduler) = (world.resource::<PhaseTree>(), world.resource::<Scheduler>());
        let step_clock = tree.built_in(Phase::FixedUpdate);
        let frame_clock = tree.built_in(Phase::Update);
        let groups = &mut self.groups;
        groups.iter_mut().for_each(|group| group.readers.clear());

        for system in world.resource::<StepFootprint>().systems() {
            let leaf = tree.leaf(system.schedule()).ok();
            let own_clock = leaf.filter(|leaf| leaf.is_custom() && !system.gates.is_empty());
            add_readers(groups, world, own_clock.unwrap_or(step_clock), system);
        }
        for state in &tree.leaves {
            let (leaf, ends_step) = (state.leaf, state.leaf.hook() == Some(Hook::AfterStep));
            if ends_step || !state.simulated {
                let systems =
                    scheduler.collect_footprints(leaf, |gates| ends_step || !gates.is_empty());
                let has_own_clock = ends_step || leaf.is_custom();
                let clock = if has_own_clock { leaf } else { frame_clock };
                for system in systems.iter().flatten() {
                    add_readers(groups, world, clock, system);
                }
            }
        }
        let in_schedules = self.surveys.iter().flat_map(ScheduleSurvey::systems);
        for system in in_schedules.filter(|system| !system.gates.is_empty()) {
            add_readers(groups, world, frame_clock, system);
        }
        groups.retain(|group| !group.readers.is_empty());
    }

    /// Returns whether some system accesses the messages `id` read-only. If none does, the systems
    /// with mutable access are treated as the readers.
    pub(crate) fn has_read_only_reader(&mut self, world: &mut World, id: ComponentId) -> bool {
        if let Some(types) = &self.read_only_types {
            return types.contains(id);
        }
        self.inspect_schedules(world, |_| true);
        let scheduler = world.resource::<Scheduler>();
        let leaves = world.resource::<PhaseTree>().leaves.iter();
        let in_phases =
            leaves.filter_map(|state| scheduler.collect_footprints(state.leaf, |_| true));
        let in_phases = Vec::from_iter(in_phases.flatten());
        let in_schedules = self.surveys.iter().flat_map(ScheduleSurvey::systems);
        let in_steps = world.resource::<StepFootprint>().systems();
        let systems = in_schedules.chain(&in_phases).chain(in_steps);
        let types =
            systems.flat_map(|system| system.read_types().iter().filter(|id| !system.writes(*id)));
        self.read_only_types.insert(types.collect()).contains(id)
    }

    /// Adds a survey for each of Bevy's frame schedules that matches `filter`, and updates all
    /// surveys.
    fn inspect_schedules(&mut self, world: &mut World, filter: fn(&Schedule) -> bool) {
        for &label in &world.resource::<MainScheduleOrder>().labels {
            let is_new = self.surveys.iter().all(|survey| survey.label() != label);
            if is_new && world.resource::<Schedules>().get(label).is_some_and(filter) {
                self.surveys.push(ScheduleSurvey::new(label));
            }
        }
        for survey in &mut self.surveys {
            survey.update(world);
        }
    }
}

/// Adds a [`Reader`] for each message type that `system` accesses to the group of `clock` and the
/// system's gates. Skips a system whose gates are never open together.
fn add_readers(
    groups: &mut Vec<ReaderGroup>,
    world: &World,
    clock: Leaf,
    system: &SystemFootprint,
) {
    let gates = &system.gates;
    if gates.iter().any(|a| gates.iter().any(|b| !a.overlaps(*b))) {
        return;
    }
    let read_types = system.read_types().iter();
    for messages_id in read_types.filter(|id| may_be_messages(world, *id)) {
        let is_match = |group: &ReaderGroup| group.clock == clock && group.gates == *gates;
        let index = groups.iter().position(is_match).unwrap_or_else(|| {
            groups.push(ReaderGroup::new(world, clock, gates.clone()));
            groups.len() - 1
        });
        groups[index].readers.push(Reader {
            messages_id,
            access: if system.read_by_conditions.contains(messages_id) {
                ReaderAccess::InCondition
            } else if system.writes(messages_id) {
                ReaderAccess::Mutable
            } else {
                ReaderAccess::ReadOnly
            },
            system: system.handle,
            schedule: system.schedule(),
            known_since: world.read_change_tick(),
        });
    }
}
