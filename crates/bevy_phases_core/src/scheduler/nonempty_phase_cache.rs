//! Caches which built-in leaves and hooks have systems, so that a frame need not look each one up.
//!
//! Bevy's `add_systems` sends no notification, but it updates the change tick of `Schedules`.
//! Running a schedule through this crate does not, so that tick signals staged systems.

use core::any::{Any, TypeId};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

use super::add_systems::drain_first_leaves;
use super::registry::Scheduler;
use crate::bevy_internals::has_staged_systems;
use crate::phase::{
    AllGroups, BUILT_IN_LEAVES, FixedUpdateGroup, Hook, MainGroup, Phase, PhaseTree, RenderGroup,
    ShutdownGroup, StartupGroup,
};

/// Up to this many schedules, scanning all of them is faster than looking up each built-in label.
const LINEAR_SCAN_THRESHOLD: usize = 256;

/// A cache for one pass over some leaves. It is valid until the world's change tick advances,
/// because nothing changes unless a system runs.
#[derive(Default)]
pub(crate) struct NonEmptyPhaseCache {
    /// The world's change tick at the last refresh.
    refreshed_at: Option<Tick>,
    /// Bit `n` is set if the leaf with index `n` may have a system to run.
    nonempty_mask: u32,
    /// Whether `add_systems` has added systems to a built-in group, which is an error.
    pub(crate) has_systems_in_group: bool,
}

impl NonEmptyPhaseCache {
    /// Whether the built-in leaf or the hook at `index` may have a system to run.
    #[inline]
    pub(crate) fn may_have_systems(&mut self, world: &mut World, index: usize) -> bool {
        self.refresh(world);
        self.nonempty_mask & (1 << index) != 0
    }

    /// Registers the newly staged systems of built-in leaves, and updates the cache if it is stale.
    #[inline]
    pub(crate) fn refresh(&mut self, world: &mut World) {
        if self.refreshed_at != Some(world.change_tick()) {
            self.recompute(world);
        }
    }

    fn recompute(&mut self, world: &mut World) {
        let schedules = world.resource_ref::<Schedules>();
        let changed = Some(schedules.last_changed());
        let mut scheduler = world.resource::<Scheduler>();
        if scheduler.built_in_drained_tick != changed {
            if may_have_staged_systems(&schedules) {
                let tree = world.resource::<PhaseTree>();
                let check = tree.check_groups_are_empty(AllGroups.intern(), &schedules);
                world.resource_mut::<Scheduler>().has_systems_in_group = check.is_err();
                drain_first_leaves(world, BUILT_IN_LEAVES);
            }
            // Ensure that the next change to `Schedules` gets a different tick.
            world.increment_change_tick();
            let updated = world.resource_mut::<Scheduler>().into_inner();
            updated.built_in_drained_tick = changed;
            scheduler = updated;
        }
        self.nonempty_mask = scheduler.nonempty_mask;
        self.has_systems_in_group = scheduler.has_systems_in_group;
        self.refreshed_at = Some(world.change_tick());
    }
}

/// Whether the schedule of a built-in phase, hook or group may have staged systems. This runs every
/// frame, because running `Main` also updates the change tick of `Schedules`.
fn may_have_staged_systems(schedules: &Schedules) -> bool {
    const BUILT_IN_LABEL_TYPES: [TypeId; 8] = [
        TypeId::of::<Phase>(),
        TypeId::of::<Hook>(),
        TypeId::of::<AllGroups>(),
        TypeId::of::<StartupGroup>(),
        TypeId::of::<MainGroup>(),
        TypeId::of::<FixedUpdateGroup>(),
        TypeId::of::<RenderGroup>(),
        TypeId::of::<ShutdownGroup>(),
    ];
    let mut entries = schedules.iter();
    entries.size_hint().0 > LINEAR_SCAN_THRESHOLD
        || entries.any(|(label, schedule)| {
            has_staged_systems(schedule)
                && BUILT_IN_LABEL_TYPES.contains(&(label as &dyn Any).type_id())
        })
}
