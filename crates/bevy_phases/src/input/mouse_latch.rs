//! The latch for mouse motion and scrolling, which sums the deltas of the frames between two steps.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseScrollUnit};
use bevy_math::Vec2;

use super::latch::Latch;
use super::view_swap::ViewSwap;

/// A resource that contains the delta of one frame.
pub(super) trait FrameDelta: Resource<Mutability = Mutable> + Copy + Default {
    /// The representation of the delta in `StepInput`.
    type Step: Copy + Default + Send + Sync;

    fn delta(self) -> Vec2;
    /// Returns the sum of `self` and `frame`. `world` provides the settings for unit conversion.
    fn accumulate(self, frame: Self, world: &World) -> Self;
    fn to_step(self) -> Self::Step;
    fn from_step(step: Self::Step) -> Self;
}

/// The sum of the deltas that no step has consumed.
#[derive(Clone, Debug, Default)]
pub(super) struct DeltaLatch<R>(R);

impl<R: FrameDelta> Latch for DeltaLatch<R> {
    type Step = R::Step;
    type View = ViewSwap<R>;

    fn capture(&mut self, world: &mut World, _: &R::Step) {
        if let Some(frame) = world.get_resource() {
            self.0 = self.0.accumulate(*frame, world);
        }
    }

    fn clear(&mut self) {
        self.0 = R::default();
    }

    fn advance(&mut self, step: &mut R::Step) {
        *step = core::mem::take(&mut self.0).to_step();
    }

    fn swap_in(&self, step: &R::Step, view: &mut ViewSwap<R>, world: &mut World) {
        view.swap_in_resource(world, |resource| {
            let previous = core::mem::replace(resource, R::from_step(*step));
            previous.delta() != Vec2::ZERO || resource.delta() != Vec2::ZERO
        });
    }

    fn swap_out(view: &mut ViewSwap<R>, world: &mut World) {
        view.swap_out_resource(world);
    }
}

impl FrameDelta for AccumulatedMouseMotion {
    type Step = Vec2;

    fn delta(self) -> Vec2 {
        self.delta
    }

    fn accumulate(self, frame: Self, _: &World) -> Self {
        Self::from_step(self.delta + frame.delta)
    }

    fn to_step(self) -> Vec2 {
        self.delta
    }

    fn from_step(delta: Vec2) -> Self {
        Self { delta }
    }
}

impl FrameDelta for AccumulatedMouseScroll {
    type Step = Self;

    fn delta(self) -> Vec2 {
        self.delta
    }

    /// Converts both deltas to pixels if their units differ, as those of a wheel (lines) and a
    /// touchpad (pixels) do.
    fn accumulate(self, frame: Self, world: &World) -> Self {
        if frame.delta == Vec2::ZERO {
            self
        } else if self.delta == Vec2::ZERO || self.unit == frame.unit {
            Self {
                unit: frame.unit,
                delta: self.delta + frame.delta,
            }
        } else {
            let ratio = world.get_resource().copied().unwrap_or_default();
            Self {
                unit: MouseScrollUnit::Pixel,
                delta: self.to_pixels(&ratio).delta + frame.to_pixels(&ratio).delta,
            }
        }
    }

    fn to_step(self) -> Self {
        self
    }

    fn from_step(step: Self) -> Self {
        step
    }
}
