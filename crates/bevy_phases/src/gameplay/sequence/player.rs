//! The component that plays sequences, and the interpreter of their instructions.

use core::time::Duration;
use std::borrow::Cow;

use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;

use super::script::{Callback, Instruction, Sequence};

/// The number of ended playbacks whose status a player retains.
const MAX_ENDED_PLAYBACKS: usize = 64;

/// The statuses of a playback that has not ended.
const ACTIVE_STATUSES: [SequenceStatus; 2] = [SequenceStatus::Playing, SequenceStatus::Paused];

/// The clock that advances a playback.
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceClock {
    /// Ticks once per step, in `Phase::FixedFirst`. It is deterministic, so use it for anything that
    /// is simulated.
    Fixed,
    /// Ticks once per frame by virtual time, in `Phase::First`. It stops while `Time<Virtual>` is
    /// paused.
    Frame,
    /// Ticks once per frame by real time, in `Phase::Update`. It ignores the pause and the speed of
    /// `Time<Virtual>`, so use it for menus.
    Presentation,
}

/// The status of a playback.
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceStatus {
    /// The playback advances with its clock.
    Playing,
    /// The playback is suspended until [`SequencePlayer::resume`] is called.
    Paused,
    /// The playback has executed its last instruction.
    Finished,
    /// [`SequencePlayer::cancel`] has stopped the playback.
    Cancelled,
    /// The playback was stopped because it looped without waiting.
    Faulted,
}

/// Plays any number of [`Sequence`]s concurrently for its entity.
///
/// Despawning the entity cancels the playbacks, and [`Paused`](crate::Paused) suspends them. The
/// component contains their whole state, so a clone is a snapshot of them.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// let fuse = Sequence::new("fuse").wait_ticks(2).emit("bang");
/// let player = SequencePlayer::new(&fuse, SequenceClock::Fixed);
/// let bomb = app.add_plugins(SequencePlugin).world_mut().spawn(player).id();
/// app.step_fixed(3)?;
/// let player = app.world().get::<SequencePlayer>(bomb).unwrap();
/// assert_eq!(player.status("fuse"), Some(SequenceStatus::Finished));
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Component, Reflect, Clone, Debug, Default)]
#[reflect(opaque, Component, Default, Clone)]
pub struct SequencePlayer {
    pub(super) playbacks: Vec<Playback>,
}

impl SequencePlayer {
    /// Creates a player that plays `sequence` on `clock`.
    pub fn new(sequence: &Sequence, clock: SequenceClock) -> Self {
        let mut player = Self::default();
        player.play(sequence, clock);
        player
    }

    /// Starts `sequence` at the next tick of `clock`. Replaces any playback with the same name.
    pub fn play(&mut self, sequence: &Sequence, clock: SequenceClock) {
        let playback = Playback {
            sequence: sequence.clone(),
            clock,
            status: SequenceStatus::Playing,
            next_index: 0,
            wait: Wait::Start,
            loops: Vec::new(),
            plays_since_end: 0,
        };
        let same_name = self.find_index(sequence.name());
        match same_name.or_else(|| self.select_evicted_index()) {
            Some(index) => self.playbacks[index] = playback,
            None => self.playbacks.push(playback),
        }
    }

    /// Ages the ended playbacks, and returns the index of the oldest if there are more than
    /// [`MAX_ENDED_PLAYBACKS`]. Indices must stay stable, because a playback may be executing.
    fn select_evicted_index(&mut self) -> Option<usize> {
        let mut ended_count = 0;
        for playback in &mut self.playbacks {
            if !ACTIVE_STATUSES.contains(&playback.status) {
                playback.plays_since_end = playback.plays_since_end.saturating_add(1);
                ended_count += 1;
            }
        }
        let candidates = (ended_count > MAX_ENDED_PLAYBACKS).then_some(0..self.playbacks.len())?;
        candidates.max_by_key(|index| self.playbacks[*index].plays_since_end)
    }

    /// Pauses the playback called `name`. Returns `false` if no such playback was playing.
    pub fn pause(&mut self, name: &str) -> bool {
        self.change_status(name, &[SequenceStatus::Playing], SequenceStatus::Paused)
    }

    /// Resumes the playback called `name`. Returns `false` if no such playback was paused.
    pub fn resume(&mut self, name: &str) -> bool {
        self.change_status(name, &[SequenceStatus::Paused], SequenceStatus::Playing)
    }

    /// Stops the playback called `name` permanently. Returns `false` if no such playback was playing
    /// or paused.
    pub fn cancel(&mut self, name: &str) -> bool {
        self.change_status(name, &ACTIVE_STATUSES, SequenceStatus::Cancelled)
    }

    /// Returns the status of the latest playback called `name`, or `None` if there is none. Only the
    /// latest 64 ended playbacks are retained.
    pub fn status(&self, name: &str) -> Option<SequenceStatus> {
        Some(self.playbacks[self.find_index(name)?].status)
    }

    fn find_index(&self, name: &str) -> Option<usize> {
        let has_name = |playback: &Playback| playback.sequence.name() == name;
        self.playbacks.iter().position(has_name)
    }

    /// Sets the status of the playback `name` to `to` if it is in `from`. Returns whether it was.
    fn change_status(&mut self, name: &str, from: &[SequenceStatus], to: SequenceStatus) -> bool {
        self.find_index(name)
            .filter(|index| from.contains(&self.playbacks[*index].status))
            .inspect(|index| self.playbacks[*index].status = to)
            .is_some()
    }
}

/// The execution state of one sequence.
#[derive(Clone, Debug)]
pub(super) struct Playback {
    pub(super) sequence: Sequence,
    clock: SequenceClock,
    status: SequenceStatus,
    /// The index of the next instruction.
    next_index: usize,
    wait: Wait,
    /// The stack of running counted loops: the index after each loop, and its completed iterations.
    loops: Vec<(usize, u32)>,
    /// The number of playbacks with a new name that were started since this one ended.
    plays_since_end: u32,
}

/// What a playback waits for before its next instruction.
#[derive(Clone, Copy, Debug)]
enum Wait {
    /// The first tick of its clock.
    Start,
    /// This remaining time.
    Time(Duration),
    /// This remaining number of ticks.
    Ticks(u32),
    /// Nothing: the wait has elapsed, with this overshoot.
    Elapsed(Duration),
}

/// An effect of a playback that needs `&mut World`, so the caller performs it.
pub(super) enum Action {
    Call(Callback),
    Emit(Cow<'static, str>),
    End(SequenceStatus),
}

impl Playback {
    /// Advances the wait by one tick of length `delta` if the playback is playing on `clock`.
    /// Returns whether instructions are due.
    #[inline]
    pub(super) fn advance_wait(&mut self, clock: SequenceClock, delta: Duration) -> bool {
        if self.clock != clock || self.status != SequenceStatus::Playing {
            return false;
        }
        self.wait = match self.wait {
            Wait::Time(remaining) if remaining > delta => Wait::Time(remaining - delta),
            Wait::Time(remaining) => Wait::Elapsed(delta - remaining),
            Wait::Ticks(remaining) if remaining > 1 => Wait::Ticks(remaining - 1),
            Wait::Start | Wait::Ticks(_) => Wait::Elapsed(Duration::ZERO),
            elapsed @ Wait::Elapsed(_) => elapsed,
        };
        matches!(self.wait, Wait::Elapsed(_))
    }

    /// Executes instructions until one yields an action. Returns `None` if the playback is waiting
    /// or not playing. Each instruction decrements `budget`, and the playback faults at zero.
    pub(super) fn next_action(&mut self, budget: &mut u32) -> Option<Action> {
        while let (SequenceStatus::Playing, Wait::Elapsed(overshoot)) = (self.status, self.wait) {
            let Some(instruction) = self.sequence.instructions().get(self.next_index) else {
                return self.end_with(SequenceStatus::Finished);
            };
            if *budget == 0 {
                return self.end_with(SequenceStatus::Faulted);
            }
            *budget -= 1;
            self.next_index += 1;
            match *instruction {
                Instruction::Call(ref callback) => return Some(Action::Call(callback.clone())),
                Instruction::Emit(ref cue) => return Some(Action::Emit(cue.clone())),
                Instruction::Wait(time) if time > overshoot => {
                    self.wait = Wait::Time(time - overshoot);
                }
                Instruction::Wait(time) => self.wait = Wait::Elapsed(overshoot - time),
                Instruction::WaitTicks(0) => {}
                Instruction::WaitTicks(ticks) => self.wait = Wait::Ticks(ticks),
                Instruction::Fault => return self.end_with(SequenceStatus::Faulted),
                Instruction::Jump(start) => self.next_index = start,
                Instruction::Repeat { start, times } => {
                    let running = self.loops.pop_if(|(end, _)| *end == self.next_index);
                    let iterations = running.map_or(1, |(_, completed)| completed + 1);
                    if iterations < times {
                        self.loops.push((self.next_index, iterations));
                        self.next_index = start;
                    }
                }
            }
        }
        None
    }

    /// Ends the playback with `status`, and returns the action that reports it.
    fn end_with(&mut self, status: SequenceStatus) -> Option<Action> {
        self.status = status;
        Some(Action::End(status))
    }
}
