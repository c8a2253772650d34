//! Tracks when the message readers that share a clock and a set of gates were last due to run.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;

use crate::bevy_internals::SystemHandle;
use crate::clock::FrameStatus;
use crate::phase::{Hook, Leaf, Phase, PhaseTree};
use crate::scheduler::{Scheduler, iter_last_runs};
use crate::system::Gate;

/// The maximum number of clock ticks tested in one update. A clock that advances further between
/// two frames was set directly, and did not run those ticks.
const MAX_SCANNED_TICKS: usize = 1 << 20;

/// The message readers that are due on the same ticks.
pub(crate) struct ReaderGroup {
    /// A leaf whose tick counter is the same as that of the readers' leaves.
    pub(crate) clock: Leaf,
    pub(crate) gates: Vec<Gate>,
    pub(crate) readers: Vec<Reader>,
    /// The first tick of `clock` that has not been tested against `gates`.
    next_tick: u64,
    /// Whether `clock` is a custom leaf that is no longer run, so that no tick is expected.
    is_clock_stopped: bool,
    /// The change ticks of the two message updates between which the readers were last due.
    last_due_interval: Option<[Tick; 2]>,
}

/// One system's access to one message type.
pub(crate) struct Reader {
    /// The id of the `Messages` resource.
    pub(crate) messages_id: ComponentId,
    pub(crate) access: ReaderAccess,
    pub(crate) system: SystemHandle,
    pub(crate) schedule: InternedScheduleLabel,
    /// The change tick at which this entry was created.
    pub(crate) known_since: Tick,
}

/// How a system accesses a `Messages` resource.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReaderAccess {
    /// A run condition reads the messages, even when the system is skipped.
    InCondition,
    /// The system has a `MessageReader` or other read-only access.
    ReadOnly,
    /// The system writes, mutates or drains the messages. Its access does not tell which.
    Mutable,
}

impl ReaderGroup {
    pub(crate) fn new(world: &World, clock: Leaf, gates: Vec<Gate>) -> Self {
        Self {
            clock,
            gates,
            readers: Vec::new(),
            next_tick: get_next_tick(world, clock),
            is_clock_stopped: false,
            last_due_interval: None,
        }
    }

    /// Returns whether the group's clock advances in steps.
    pub(crate) fn waits_for_steps(&self, world: &World) -> bool {
        world.resource::<PhaseTree>().state(self.clock).simulated
    }

    /// Tests the clock ticks that elapsed between the message updates at `previous` and `now`.
    /// Returns whether the readers were due on one of them.
    pub(crate) fn advance(&mut self, world: &World, [previous, now]: [Tick; 2]) -> bool {
        let step_began = world.resource::<FrameStatus>().step_began;
        let has_stepped = step_began.is_newer_than(previous, now);
        let was_due = if self.gates.is_empty() {
            has_stepped
        } else {
            let next = get_next_tick(world, self.clock);
            let ticks = core::mem::replace(&mut self.next_tick, next)..next;
            if self.clock.is_custom() && (has_stepped || !self.waits_for_steps(world)) {
                self.is_clock_stopped = ticks.is_empty();
            }
            let is_open = |tick| self.gates.iter().all(|gate| gate.is_open(tick));
            ticks.rev().take(MAX_SCANNED_TICKS).any(is_open)
        };
        if was_due {
            self.last_due_interval = Some([previous, now]);
        }
        was_due
    }

    /// Returns whether the readers have been due since the message update at `update`.
    pub(crate) fn was_due_since(&self, update: Tick, now: Tick) -> bool {
        self.last_due_interval
            .is_some_and(|[_, end]| end.is_newer_than(update, now))
    }

    /// Returns whether `reader` is expected to run when it is next due: it is enabled, its clock is
    /// running, and it was not skipped when it was last due.
    pub(crate) fn is_waiting(&self, world: &World, reader: &Reader, now: Tick) -> bool {
        let tree = world.resource::<PhaseTree>();
        let (leaf, last_run) = match reader.system {
            SystemHandle::InPhase(system_id) => {
                let scheduler = world.resource::<Scheduler>();
                let Some(leaf) = scheduler.get_leaf_if_active(system_id) else {
                    return false;
                };
                (Some(leaf), scheduler.get_last_run(leaf, system_id))
            }
            SystemHandle::InSchedule(key) => {
                let is_owner = |phase: &Phase| phase.bevy_schedule() == Some(reader.schedule);
                let owner = Phase::FIXED.into_iter().find(is_owner);
                let last_run = iter_last_runs(world, reader.schedule).find(|run| run.0 == key);
                let leaf = owner.map(|phase| tree.built_in(phase));
                (leaf, last_run.map(|(_, tick)| tick))
            }
        };
        let was_skipped = self.last_due_interval.is_some_and(|[start, _]| {
            !reader.known_since.is_newer_than(start, now)
                && last_run.is_some_and(|tick| !tick.is_newer_than(start, now))
        });
        !self.is_clock_stopped
            && leaf.is_none_or(|leaf| !tree.state(leaf).disabled)
            && (reader.access == ReaderAccess::InCondition || !was_skipped)
    }
}

/// Returns the tick that the next run of `clock` will test its gates against.
fn get_next_tick(world: &World, clock: Leaf) -> u64 {
    // `Hook::AfterStep` runs after the step count is incremented.
    clock.tick(world) + u64::from(clock.hook() == Some(Hook::AfterStep))
}
