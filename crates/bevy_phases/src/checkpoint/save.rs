//! The contents of a checkpoint, how it is saved, and the systems that maintain checkpoints.

use core::fmt;
use core::time::Duration;
use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;
use bevy_phases_core::{
    FrameStatus, Moment, PhaseAppExt, PhaseControl, PhaseError, PhaseWorldExt, ScheduleSnapshot,
};
use bevy_time::Time;
use bevy_transform::components::Transform;

use super::children_order::ChildrenOrder;
use super::column::for_each_column;
use super::error::HistoryError;
use super::insertions::enable_tracking;
use super::participant::{HistoryStage, Participants, SavedParticipant, save_participant};
use super::registration::SimulateAppExt;
use super::restore_flag::RestoreInProgress;
use super::system_state::{SystemStates, with_step_queues};
use super::table_layout::TableLayout;
use super::tracker::CheckpointTracker;
use super::unregistered_types::{LastTypeCheck, check_unregistered_types};
use crate::registry::{Cloned, SavedColumn, Simulated};
use crate::schedule::{HookSystems, PhaseSystems};
use crate::state::Paused;

/// An in-memory snapshot of the whole simulation between two steps, returned by
/// [`checkpoint`](crate::HistoryControl::checkpoint).
///
/// It can be restored many times, and is cheap to clone. It shares unchanged data with the previous
/// checkpoint. Drop it when it is no longer needed, because it retains the ids of retired entities.
#[doc(alias = "snapshot")]
#[derive(Clone)]
pub struct Checkpoint(pub(super) Arc<CheckpointData>);

pub(super) struct CheckpointData {
    pub(super) world_id: WorldId,
    /// Every change after the checkpoint has a newer tick.
    pub(super) tick: Tick,
    /// The elapsed time of the fixed clock.
    pub(super) elapsed: Duration,
    pub(super) schedule: ScheduleSnapshot,
    pub(super) table_layout: TableLayout,
    pub(super) children_order: ChildrenOrder,
    /// One for each registry entry with a column, in the registry's order.
    pub(super) columns: Vec<SavedColumn>,
    pub(super) participants: Vec<Box<dyn SavedParticipant>>,
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Checkpoint after {} steps", self.steps())
    }
}

impl Checkpoint {
    /// The number of steps that were complete when the checkpoint was saved.
    pub fn steps(&self) -> u64 {
        self.0.schedule.steps()
    }

    pub(super) fn save(world: &mut World) -> Result<Self, HistoryError> {
        check_between_steps(world)?;
        with_step_queues(world, enable_tracking);
        world.trigger(HistoryStage::Saving);
        world.flush();
        let mut participants = Vec::new();
        while let Some((_, save)) = world.resource::<Participants>().0.get(participants.len()) {
            participants.push(save(world)?);
        }
        participants.push(save_participant::<SystemStates>(world)?);
        check_unregistered_types(world)?;
        if !world.contains_resource::<MaintenanceSystems>() {
            world.insert_resource(MaintenanceSystems);
            world.set_engine_systems_idle(MaintenanceSystems, false);
        }
        let previous = world.resource::<CheckpointTracker>().get_latest();
        let previous: Option<&CheckpointData> = previous.as_deref();
        CheckpointTracker::release_dropped(world);
        let is_in_frame = !world.resource::<FrameStatus>().is_in_fixed_group();
        let previous_columns = previous.map_or(&[][..], |data| &data.columns);
        let mut columns = Vec::with_capacity(previous_columns.len());
        for_each_column(world, |world, index, column| {
            column.restore_change_ticks(world, 0);
            columns.push(column.save(world, previous_columns.get(index).unwrap_or(&None)));
            if is_in_frame {
                column.mark_restored_changed(world);
            }
        });
        let data = Arc::new(CheckpointData {
            world_id: world.id(),
            elapsed: Moment::of(world).elapsed,
            schedule: world.save_schedule(),
            table_layout: TableLayout::save(world, previous.map(|data| &data.table_layout)),
            children_order: ChildrenOrder::save(world, previous.map(|data| &data.children_order)),
            columns,
            participants,
            tick: world.increment_change_tick(),
        });
        world
            .resource_mut::<CheckpointTracker>()
            .push(&data, data.tick);
        Ok(Self(data))
    }
}

/// Fails if a required plugin is missing, or if a step or a restore is running.
pub(super) fn check_between_steps(world: &World) -> Result<(), HistoryError> {
    if !world.contains_resource::<CheckpointTracker>() {
        Err(PhaseError::MissingPlugin("PhasesPlugin").into())
    } else if world.resource::<FrameStatus>().is_in_step() || RestoreInProgress::is_set(world) {
        Err(HistoryError::InStep)
    } else if !world.contains_resource::<Time>() {
        Err(PhaseError::MissingPlugin("TimePlugin").into())
    } else {
        Ok(())
    }
}

/// The systems that are idle until the first checkpoint. The resource exists once they are active.
#[derive(SystemSet, Resource, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct MaintenanceSystems;

/// Adds the resources and systems of checkpoints, and registers the built-in simulated types.
pub(crate) fn add_checkpoints(app: &mut App) {
    let set = MaintenanceSystems;
    app.register_type::<Simulated>()
        .init_resource::<CheckpointTracker>()
        .init_resource::<LastTypeCheck>()
        .init_resource::<Participants>()
        .init_resource::<RestoreInProgress>()
        .simulate_with::<Cloned<Transform>>()
        .simulate_with::<Cloned<ChildOf>>()
        .simulate_with::<Cloned<Disabled>>()
        .simulate_with::<Cloned<Paused>>()
        .add_engine_systems(PhaseSystems::BeginStep, restore_change_ticks.in_set(set))
        .add_engine_systems(HookSystems::LeaveSteps, maintain_checkpoints.in_set(set));
    app.world_mut().set_engine_systems_idle(set, true);
}

/// Gives restored values their saved change ticks, so that steps see the original changes. Values
/// restored at least one whole frame ago keep those ticks, since every frame system has seen them.
pub(super) fn restore_change_ticks(world: &mut World) {
    let oldest_frame = world.resource::<FrameStatus>().frames().saturating_sub(1);
    for_each_column(world, |world, _, column| {
        column.restore_change_ticks(world, oldest_frame);
    });
}

/// Marks restored values as changed for frame systems, and releases dropped checkpoints.
fn maintain_checkpoints(world: &mut World) {
    for_each_column(world, |world, _, column| {
        column.mark_restored_changed(world);
    });
    CheckpointTracker::release_dropped(world);
}
