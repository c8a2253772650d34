//! The [`Latch`] trait that every kind of input implements, and the queue that selects between
//! latched, injected and played-back input.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

/// The frames in which a pending press occurred, as a bit mask relative to the latest capture.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct PressFrameMask(u8);

impl PressFrameMask {
    pub(super) const NONE: Self = Self(0);
    pub(super) const LATEST: Self = Self(1);
    pub(super) const PREVIOUS: Self = Self(2);
    pub(super) const ALL: Self = Self(0b111);
    /// The bit for all frames before [`Self::PREVIOUS`].
    const OLDER: u8 = 4;

    /// Makes every press one frame older, saturating at [`Self::OLDER`].
    pub(super) fn advance_frame(&mut self) {
        self.0 = (self.0 << 1 | self.0 & Self::OLDER) & Self::ALL.0;
    }

    pub(super) fn insert(&mut self, frame: Self) {
        self.0 |= frame.0;
    }

    /// Clears the bits of `frame`, and returns whether any bit is still set.
    pub(super) fn remove(&mut self, frame: Self) -> bool {
        self.0 &= !frame.0;
        self.0 != 0
    }
}

/// Iterates over the entities that have a `C`, including disabled ones. It reads the archetypes
/// directly, because a latch is plain data and cannot cache a `QueryState`.
pub(super) fn iter_entities_with<C: Component>(
    world: &World,
) -> impl Iterator<Item = EntityRef<'_>> {
    let index = world.archetypes().component_index();
    let records = world.component_id::<C>().and_then(|id| index.get(&id));
    let archetype_ids = records.into_iter().flat_map(|records| records.keys());
    let entities = archetype_ids.flat_map(|id| world.archetypes()[*id].entities());
    entities.map(|entity| world.entity(entity.id()))
}

/// Accumulates one kind of input over frames until a step consumes it. Input that no step has
/// consumed is *pending*. A latch is plain data, so that it can be cloned.
pub(super) trait Latch: Clone + Default + Send + Sync + 'static {
    /// The input of one step.
    type Step: Clone + Default + Send + Sync;
    /// Stores the input that is not in the world: the frame's during a step, otherwise the step's.
    type View: Default + Send + Sync;

    /// Adds the frame's input to the pending input. `last_step` is the input of the latest step.
    fn capture(&mut self, world: &mut World, last_step: &Self::Step);

    /// Treats all buttons as released, because a window without focus may never get the releases.
    fn handle_focus_loss(&mut self) {}

    /// Discards the pending presses and motion.
    fn clear(&mut self);

    /// Discards the pending presses that occurred only in `frame`.
    fn discard_presses(&mut self, _frame: PressFrameMask) {}

    /// Recreates the presses that a pause discarded, for the buttons that went down after
    /// `last_step` and are still down. It is called before a manual step during a pause.
    fn recover_presses(&mut self, _last_step: &Self::Step) {}

    /// Records the held buttons of the step's input that user systems have reset in the world. A
    /// persistent reset lasts until the button is pressed again, and any other for this step only.
    fn record_resets(&mut self, _: &Self::Step, _: &Self::View, _: &World, _is_persistent: bool) {}

    /// Consumes the pending input to update `step` from the previous step's input to the next
    /// one's.
    fn advance(&mut self, step: &mut Self::Step);

    /// Writes `step` to Bevy's input resources or components, and saves the frame's input in
    /// `view`.
    fn swap_in(&self, step: &Self::Step, view: &mut Self::View, world: &mut World);

    /// Undoes [`swap_in`](Self::swap_in). Does nothing if the frame's input is in the world.
    fn swap_out(view: &mut Self::View, world: &mut World);
}

/// A latch, the input of the latest step, and the input that overrides the latch in future steps.
#[derive(Clone, Debug, Default)]
pub(super) struct InputQueue<L: Latch> {
    pub(super) latch: L,
    /// The input of the running step, or of the latest one.
    pub(super) current: L::Step,
    /// The injected input of future steps, one element per step.
    pub(super) injected: VecDeque<L::Step>,
    /// A replay's input for the next step. It replaces that step's element of `injected`.
    pub(super) playback: Option<L::Step>,
    /// Whether `current` came from `injected` or `playback`.
    pub(super) is_injected: bool,
    /// The number of `FixedInput::clear` calls that have been applied to `latch`, wrapping.
    pub(super) clear_count: u32,
}

impl<L: Latch> InputQueue<L> {
    /// Clears the latch if `clear_count` differs from the value of the previous call.
    pub(super) fn sync_clear_count(&mut self, clear_count: u32) {
        if core::mem::replace(&mut self.clear_count, clear_count) != clear_count {
            self.latch.clear();
        }
    }

    /// Sets `current` to the next step's input: played back, else injected, else latched.
    pub(super) fn advance(&mut self, is_paused: bool) {
        let injected = self.playback.take().or(self.injected.pop_front());
        self.is_injected = injected.is_some();
        if let Some(injected) = injected {
            self.current = injected;
        } else {
            if is_paused {
                self.latch.recover_presses(&self.current);
            }
            self.latch.advance(&mut self.current);
        }
    }
}
