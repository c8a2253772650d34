//! The definition of a sequence, and the methods that build it.

use core::fmt;
use core::time::Duration;
use std::borrow::Cow;
use std::sync::Arc;

use bevy_ecs::prelude::*;

/// A named list of instructions, such as calls and waits, that a
/// [`SequencePlayer`](crate::SequencePlayer) executes over time. It is cheap to clone.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// # use std::time::Duration;
/// let fuse = Sequence::new("fuse")
///     .repeat(3, |blink| blink.emit("blink").wait(Duration::from_millis(500)))
///     .call(|world, bomb| _ = world.despawn(bomb));
/// ```
#[derive(Clone)]
#[must_use]
#[doc(alias("coroutine", "cutscene", "timeline"))]
pub struct Sequence(Arc<Script>);

/// The data that the clones of a [`Sequence`] share.
#[derive(Clone)]
struct Script {
    name: Cow<'static, str>,
    instructions: Vec<Instruction>,
}

/// A function that receives the world and the entity that plays the sequence.
pub(super) type Callback = Arc<dyn Fn(&mut World, Entity) + Send + Sync>;

/// One operation of a [`Sequence`]. A loop is its body followed by one of the last three variants.
#[derive(Clone)]
pub(super) enum Instruction {
    Call(Callback),
    Emit(Cow<'static, str>),
    Wait(Duration),
    WaitTicks(u32),
    /// Jumps to the instruction at index `start` until the body has run `times` times.
    Repeat {
        start: usize,
        times: u32,
    },
    /// Jumps to the instruction at this index unconditionally.
    Jump(usize),
    /// Stops the playback as faulted. It ends an infinite loop that contains no wait.
    Fault,
}

impl Sequence {
    /// Creates an empty sequence. A player identifies its playbacks by `name`.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        let (name, instructions) = (name.into(), Vec::new());
        Self(Arc::new(Script { name, instructions }))
    }

    /// Returns the name that was given to [`new`](Self::new).
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Appends a call of `function` with the world and the entity that plays the sequence.
    pub fn call(self, function: impl Fn(&mut World, Entity) + Send + Sync + 'static) -> Self {
        self.append(Instruction::Call(Arc::new(function)))
    }

    /// Appends an instruction that triggers a [`SequenceCue`](crate::SequenceCue) with `cue` on the
    /// entity that plays the sequence.
    pub fn emit(self, cue: impl Into<Cow<'static, str>>) -> Self {
        self.append(Instruction::Emit(cue.into()))
    }

    /// Appends a wait of `duration`. The time by which a tick overshoots it counts towards the next
    /// wait, so loops do not drift.
    pub fn wait(self, duration: Duration) -> Self {
        self.append(Instruction::Wait(duration))
    }

    /// Appends a wait of `ticks` ticks of the playback's clock, which are steps or frames.
    pub fn wait_ticks(self, ticks: u32) -> Self {
        self.append(Instruction::WaitTicks(ticks))
    }

    /// Appends a loop that runs the instructions that `body` appends `times` times.
    pub fn repeat(self, times: u32, body: impl FnOnce(Self) -> Self) -> Self {
        if times == 0 {
            return self;
        }
        let start = self.instructions().len();
        body(self).append(Instruction::Repeat { start, times })
    }

    /// Appends a loop that runs the instructions that `body` appends until the playback is
    /// cancelled. If they contain no non-zero wait, the playback faults after one iteration.
    pub fn forever(self, body: impl FnOnce(Self) -> Self) -> Self {
        let start = self.instructions().len();
        let sequence = body(self);
        let is_wait = |instruction: &Instruction| match instruction {
            Instruction::Wait(duration) => !duration.is_zero(),
            Instruction::WaitTicks(ticks) => *ticks > 0,
            _ => false,
        };
        match sequence.instructions().iter().skip(start).any(is_wait) {
            true => sequence.append(Instruction::Jump(start)),
            false => sequence.append(Instruction::Fault),
        }
    }

    /// Appends `instruction`. Copies the script first if a clone shares it.
    fn append(mut self, instruction: Instruction) -> Self {
        Arc::make_mut(&mut self.0).instructions.push(instruction);
        self
    }

    pub(super) fn instructions(&self) -> &[Instruction] {
        &self.0.instructions
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Sequence").field(&self.name()).finish()
    }
}
