//! Applies delayed commands on the fixed clock, if a step or a startup system queued them.
//!
//! Bevy computes their due time from `Time<Fixed>`, but compares it with `Time<Virtual>` once per
//! frame, which depends on the frame rate. Each queue stays on its entity, so user code can still
//! cancel it by despawning that entity.

use core::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_phases_core::{FixedStepCount, FrameStatus, Phase, PhaseAppExt, PhaseTree};
use bevy_time::{DelayedCommandQueue, Fixed, Real, Time};

use crate::checkpoint::participant::{CheckpointParticipant, register_participant};
use crate::checkpoint::{HistoryError, SimulateAppExt};
use crate::registry::{Cloned, Simulated};
use crate::schedule::{PhaseSystems, disable_until_added, on_first_added, scope_query};

/// The due time of the `DelayedCommandQueue` on the same entity.
#[derive(Component, Clone)]
#[require(Simulated)]
struct StepDelay {
    /// The elapsed fixed time at which the commands are applied.
    due_at: Duration,
    /// The order of queueing, which breaks ties between equal due times.
    queue_index: u64,
    /// The first step that counts towards the delay.
    first_step: u64,
    /// The elapsed fixed time at the latest check.
    checked_at: Duration,
}

/// Adds the observer that intercepts delayed commands, and the system that applies them. The system
/// is idle until the first interception.
pub(crate) fn add_delayed_commands(app: &mut App) {
    app.add_observer(intercept_delayed_queue)
        .simulate_with::<Cloned<StepDelay>>()
        .add_engine_systems(PhaseSystems::DelayedCommands, apply_delayed_commands);
    disable_until_added::<StepDelay, _>(app, apply_delayed_commands);
    on_first_added::<StepDelay>(app, register_participant::<StepDelay>);
}

/// Rejects a restore if a command that was pending at the checkpoint no longer is, because a command
/// queue can be applied only once.
impl CheckpointParticipant for StepDelay {
    type Saved = Vec<Entity>;

    fn save(world: &mut World) -> Result<Vec<Entity>, HistoryError> {
        scope_query::<Entity, With<Self>, _>(world, |world, query| Ok(query.iter(world).collect()))
    }

    fn validate(world: &World, pending: &Vec<Entity>) -> Result<(), HistoryError> {
        let is_intact = pending.iter().all(|id| world.get_entity(*id).is_ok());
        is_intact.then_some(()).ok_or(HistoryError::DelayLanded)
    }
}

/// Gives a queue that the fixed group or startup has spawned a [`StepDelay`], and sets its
/// `submit_at` to the maximum so that Bevy never applies it.
fn intercept_delayed_queue(
    added: On<Add<DelayedCommandQueue>>,
    mut queues: Query<&mut DelayedCommandQueue>,
    (time, fixed, real): (Res<Time>, Res<Time<Fixed>>, Res<Time<Real>>),
    (status, count, tree): (Res<FrameStatus>, Res<FixedStepCount>, Res<PhaseTree>),
    mut queue_count: Local<u64>,
    mut commands: Commands,
) {
    let is_startup = real.first_update().is_none() && tree.is_leaf_enabled(Phase::FixedFirst);
    if (status.is_in_fixed_group() || is_startup)
        && let Ok(mut queue) = queues.get_mut(added.entity)
    {
        let submit_at = core::mem::replace(&mut queue.submit_at, Duration::MAX);
        let delay = submit_at.saturating_sub(time.elapsed());
        *queue_count += 1;
        commands.entity(added.entity).insert(StepDelay {
            due_at: fixed.elapsed().saturating_add(delay),
            queue_index: *queue_count,
            first_step: count.get() + u64::from(status.is_in_step()),
            checked_at: fixed.elapsed(),
        });
    }
}

/// Applies the queues that are due in this step, ordered by due time and then by queueing. In a
/// resimulated step, despawns the queues that the undone steps had spawned.
fn apply_delayed_commands(world: &mut World, delays: &mut QueryState<(Entity, &mut StepDelay)>) {
    let status = *world.resource::<FrameStatus>();
    if !status.is_in_step() {
        return;
    }
    let fixed = *world.resource::<Time<Fixed>>();
    let step = world.resource::<FixedStepCount>().get();
    let (is_resimulated, now) = (status.is_repeating(step), world.change_tick());
    let (mut due, mut undone) = (Vec::new(), Vec::new());
    for (entity, mut delay) in delays.iter_mut(world) {
        if delay.added().is_newer_than(status.step_began(), now) {
            continue;
        }
        if !is_resimulated {
            // Loading a snapshot sets the clock, and the clock advances while the fixed group is
            // disabled. Neither counts towards the delay.
            let remaining = delay.due_at.saturating_sub(delay.checked_at);
            delay.due_at = (fixed.elapsed() - fixed.delta()).saturating_add(remaining);
        }
        delay.checked_at = fixed.elapsed();
        if is_resimulated && step < delay.first_step {
            undone.push(entity);
        } else if delay.due_at <= fixed.elapsed() {
            due.push((delay.due_at, delay.queue_index, entity));
        }
    }
    for entity in undone {
        world.despawn(entity);
    }
    due.sort_unstable();
    for (.., entity) in due {
        // An earlier command may have cancelled this queue.
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && let Some(mut delayed) = entity.take::<DelayedCommandQueue>()
        {
            entity.despawn();
            delayed.queue.apply(world);
        }
    }
}
