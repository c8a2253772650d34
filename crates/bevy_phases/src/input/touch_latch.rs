//! The latch for `Touches`.

use bevy_ecs::prelude::*;
use bevy_input::touch::TouchPhase::{self, Canceled, Ended, Moved, Started};
use bevy_input::touch::{Touch, TouchInput, Touches};

use super::latch::{Latch, PressFrameMask};
use super::step_input::{TouchContact, TouchPoint};
use super::view_swap::ViewSwap;
use crate::bevy_internals::TouchInjector;

/// The touches whose end no step has consumed, ordered by start frame and then by id.
#[derive(Clone, Debug, Default)]
pub(super) struct TouchLatch(Vec<TrackedTouch>);

/// One touch, from its start to its end.
#[derive(Clone, Debug)]
struct TrackedTouch {
    id: u64,
    start: TouchPoint,
    /// The sample of the latest frame.
    latest: TouchPoint,
    /// The sample of the latest step, or `None` if no step has included this touch.
    last_step: Option<TouchPoint>,
    /// The frame of the pending press. It is empty once the press is consumed or discarded.
    press: PressFrameMask,
    /// `Ended` or `Canceled`, or `None` while the touch is down.
    end: Option<TouchPhase>,
}

/// Returns the current position and force of `touch`.
fn sample_touch(touch: &Touch) -> TouchPoint {
    TouchPoint {
        position: touch.position(),
        force: touch.force(),
    }
}

fn is_down(contact: &TouchContact) -> bool {
    matches!(contact.phase, Started | Moved)
}

impl TrackedTouch {
    fn new(touch: &Touch, press: PressFrameMask) -> Self {
        let start = TouchPoint {
            position: touch.start_position(),
            force: touch.start_force(),
        };
        Self {
            id: touch.id(),
            start,
            latest: sample_touch(touch),
            last_step: None,
            press,
            end: None,
        }
    }

    /// Updates `latest` and `end` from `frame`. `is_id_reused` means that a new touch with the same
    /// id started in `frame`, so this one has ended.
    fn update_from(&mut self, frame: &Touches, is_id_reused: bool) {
        let mut canceled = frame.iter_just_canceled();
        let canceled = canceled.find(|touch| touch.id() == self.id);
        let pressed = frame.get_pressed(self.id).filter(|_| !is_id_reused);
        let touch = pressed.or(canceled).or(frame.get_released(self.id));
        self.latest = touch.map_or(self.latest, sample_touch);
        let end_phase = if canceled.is_some() { Canceled } else { Ended };
        self.end = pressed.is_none().then_some(end_phase);
    }

    /// Returns whether a step has to include this touch. That is false only if its press was
    /// discarded and it ended before any step included it.
    fn is_pending(&self) -> bool {
        self.end.is_none() || self.last_step.is_some() || self.press != PressFrameMask::NONE
    }
}

impl Latch for TouchLatch {
    type Step = Vec<TouchContact>;
    type View = (ViewSwap<Touches>, TouchInjector);

    fn capture(&mut self, world: &mut World, _: &Self::Step) {
        let Some(frame) = world.get_resource::<Touches>() else {
            return;
        };
        for tracked in &mut self.0 {
            tracked.press.advance_frame();
            if tracked.end.is_none() {
                tracked.update_from(frame, frame.just_pressed(tracked.id));
            }
        }
        let old_count = self.0.len();
        for touch in frame.iter_just_pressed() {
            let tracked = TrackedTouch::new(touch, PressFrameMask::LATEST);
            self.0.push_mut(tracked).update_from(frame, false);
        }
        // Also track the touches whose press edge was cleared before the capture, as by a UI.
        for touch in frame.iter() {
            let is_same = |other: &TrackedTouch| other.id == touch.id() && other.end.is_none();
            if !self.0.iter().any(is_same) {
                self.0.push(TrackedTouch::new(touch, PressFrameMask::NONE));
            }
        }
        self.0[old_count..].sort_unstable_by_key(|tracked| tracked.id);
        self.0.retain(TrackedTouch::is_pending);
    }

    fn clear(&mut self) {
        self.discard_presses(PressFrameMask::ALL);
    }

    fn discard_presses(&mut self, frame: PressFrameMask) {
        self.0.retain_mut(|tracked| {
            tracked.press.remove(frame);
            tracked.is_pending()
        });
    }

    fn recover_presses(&mut self, _: &Self::Step) {
        for tracked in &mut self.0 {
            if tracked.last_step.is_none() {
                tracked.press = PressFrameMask::LATEST;
            }
        }
    }

    fn advance(&mut self, step: &mut Self::Step) {
        // End the contacts that injected input left down, which have no tracked touch.
        step.retain_mut(|contact| {
            let is_same =
                |other: &TrackedTouch| other.id == contact.id && other.last_step.is_some();
            let needs_end = is_down(contact) && !self.0.iter().any(is_same);
            (contact.phase, contact.previous) = (Ended, contact.current);
            needs_end
        });
        self.0.retain_mut(|tracked| {
            // `Touches` stores one pressed touch per id, so defer a second tap to a later step.
            let is_conflict = |other: &TouchContact| other.id == tracked.id && is_down(other);
            if step.iter().any(is_conflict) {
                return true;
            }
            let press = core::mem::take(&mut tracked.press);
            let previous = tracked.last_step.replace(tracked.latest);
            let contact = step.push_mut(TouchContact {
                id: tracked.id,
                phase: match previous {
                    None if press != PressFrameMask::NONE => Started,
                    _ => tracked.end.unwrap_or(Moved),
                },
                start: tracked.start,
                previous: previous.unwrap_or(tracked.start),
                current: tracked.latest,
            });
            is_down(contact)
        });
    }

    /// Rebuilds `Touches` from two synthetic frames of messages. The first recreates the older
    /// contacts as of the previous step, and the second applies this step's changes.
    fn swap_in(&self, step: &Self::Step, (swap, injector): &mut Self::View, world: &mut World) {
        swap.swap_in_resource(world, |touches| {
            touches.reset_all();
            if step.is_empty() {
                return false;
            }
            let older = step.iter().filter(|contact| contact.phase != Started);
            let started = step.iter().filter(|contact| contact.phase == Started);
            let history = older.clone().flat_map(|contact| {
                let samples = [(Started, contact.start), (Moved, contact.previous)];
                build_messages(contact.id, samples)
            });
            injector.run_frame(touches, history);
            let updates = older.flat_map(|contact| {
                let samples = [(Moved, contact.current), (contact.phase, contact.current)];
                build_messages(contact.id, samples)
            });
            let starts = started.flat_map(|contact| {
                let samples = [(Started, contact.start), (Moved, contact.current)];
                build_messages(contact.id, samples)
            });
            injector.run_frame(touches, updates.chain(starts));
            step.iter()
                .any(|contact| contact.phase != Moved || contact.previous != contact.current)
        });
    }

    fn swap_out((swap, _): &mut Self::View, world: &mut World) {
        swap.swap_out_resource(world);
    }
}

/// Builds one message of the touch `id` for each element of `samples`.
fn build_messages(id: u64, samples: [(TouchPhase, TouchPoint); 2]) -> [TouchInput; 2] {
    samples.map(|(phase, point)| TouchInput {
        phase,
        position: point.position,
        window: Entity::PLACEHOLDER,
        force: point.force,
        id,
    })
}
