//! Timed scripts that run on one of three clocks.
//!
//! `script.rs` builds the instruction list and `player.rs` interprets it. The systems in this file
//! advance the clocks, and perform the actions that need the world.

mod player;
mod script;

use core::time::Duration;
use std::borrow::Cow;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_phases_core::{PhaseAppExt, stands_still};
use bevy_time::{Real, Time, Virtual};

use player::Action;
pub use player::{SequenceClock, SequencePlayer, SequenceStatus};
pub use script::Sequence;

use crate::checkpoint::SimulateAppExt;
use crate::registry::Cloned;
use crate::schedule::PhaseSystems;
use crate::state::Paused;

/// The maximum number of instructions that one playback executes in one tick.
const MAX_INSTRUCTIONS_PER_TICK: u32 = 100_000;

/// Advances every [`SequencePlayer`].
#[derive(Clone, Copy, Debug, Default)]
pub struct SequencePlugin;

impl Plugin for SequencePlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<SequencePlayer>()
            .simulate_with::<Cloned<SequencePlayer, false>>();
        for (slot, clock) in [
            (PhaseSystems::FixedSequences, SequenceClock::Fixed),
            (PhaseSystems::FrameSequences, SequenceClock::Frame),
            (
                PhaseSystems::PresentationSequences,
                SequenceClock::Presentation,
            ),
        ] {
            app.add_engine_systems(slot, advance_sequences(clock));
        }
    }
}

/// Triggered by a sequence's [`emit`](Sequence::emit) instruction.
#[derive(EntityEvent, Clone, Debug)]
pub struct SequenceCue {
    /// The entity that plays the sequence.
    pub entity: Entity,
    /// The sequence that emitted the cue.
    pub sequence: Sequence,
    /// The argument of [`Sequence::emit`].
    pub cue: Cow<'static, str>,
}

/// Triggered when a playback finishes or faults.
#[derive(EntityEvent, Clone, Debug)]
pub struct SequenceEnded {
    /// The entity that played the sequence.
    pub entity: Entity,
    /// The sequence that ended.
    pub sequence: Sequence,
    /// The final status: `Finished` or `Faulted`.
    pub status: SequenceStatus,
}

/// The players of the entities that are not paused.
type Players = QueryState<(Entity, &'static mut SequencePlayer), Without<Paused>>;

/// Returns the system that advances the playbacks on `clock` by one tick.
fn advance_sequences(
    clock: SequenceClock,
) -> impl FnMut(&mut World, &mut Players, Local<Vec<(Entity, usize)>>) {
    move |world, players, mut due| {
        let Some(delta) = get_delta(world, clock) else {
            return;
        };
        players.iter_mut(world).for_each(|(entity, mut player)| {
            let playbacks = &mut player.bypass_change_detection().playbacks;
            for (index, playback) in playbacks.iter_mut().enumerate() {
                if playback.advance_wait(clock, delta) {
                    due.push((entity, index));
                }
            }
        });
        for (entity, index) in due.drain(..) {
            run_playback(world, entity, index);
        }
    }
}

/// Returns the duration of the current tick of `clock`, or `None` if it is paused or at speed 0.
fn get_delta(world: &World, clock: SequenceClock) -> Option<Duration> {
    let virtual_time = world.resource::<Time<Virtual>>();
    let get_real_delta = || world.resource::<Time<Real>>().delta();
    match clock {
        SequenceClock::Frame if stands_still(virtual_time) => None,
        SequenceClock::Fixed | SequenceClock::Frame => Some(world.resource::<Time>().delta()),
        SequenceClock::Presentation => Some(get_real_delta().min(virtual_time.max_delta())),
    }
}

/// Performs the due actions of the playback at `index` in the player of `entity`. The playback is
/// looked up again after each action, which may cancel, restart or despawn it.
fn run_playback(world: &mut World, entity: Entity, index: usize) {
    let mut budget = MAX_INSTRUCTIONS_PER_TICK;
    while let Some(mut player) = world.get_mut::<SequencePlayer>(entity)
        && let Some(playback) = player.playbacks.get_mut(index)
        && let Some(action) = playback.next_action(&mut budget)
    {
        match action {
            Action::Call(callback) => callback(world, entity),
            Action::Emit(cue) => {
                let sequence = playback.sequence.clone();
                world.trigger(SequenceCue {
                    entity,
                    sequence,
                    cue,
                });
            }
            Action::End(status) => {
                let sequence = playback.sequence.clone();
                if status == SequenceStatus::Faulted {
                    log::warn!(
                        "stopped sequence `{}` of {entity}: it loops without waiting. Add a wait",
                        sequence.name()
                    );
                }
                world.trigger(SequenceEnded {
                    entity,
                    sequence,
                    status,
                });
            }
        }
        world.flush();
    }
}
