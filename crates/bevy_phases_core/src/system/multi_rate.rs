//! Systems that cover several steps in one run, and see a `Time` with a scaled delta.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::BoxedCondition;
use bevy_time::{Fixed, Time};

use crate::clock::FrameStatus;

/// The marker set of a `spanning` system, with the number of steps that one run covers.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StepSpan(pub(super) u32);

impl StepSpan {
    /// Runs `body` with `Time`, and inside a step also `Time<Fixed>`, advanced from the start of
    /// the span to its end. Restores both afterwards, even if `body` panics. `get_world` returns
    /// the world that `context` borrows.
    pub(crate) fn with_scaled_time<C>(
        self,
        context: &mut C,
        get_world: fn(&mut C) -> &mut World,
        body: impl FnOnce(&mut C),
    ) {
        let world = get_world(context);
        let time = scale_time::<()>(world, self.0);
        let is_in_step = world.resource::<FrameStatus>().in_step;
        let fixed_time = is_in_step.then(|| scale_time::<Fixed>(world, self.0));
        let result = catch_unwind(AssertUnwindSafe(|| body(context)));
        restore_time(get_world(context), time);
        if let Some(fixed_time) = fixed_time {
            restore_time(get_world(context), fixed_time);
        }
        result.unwrap_or_else(|panic| resume_unwind(panic));
    }
}

/// Multiplies the last advance of `Time<T>` by `steps`, and returns the original clock.
fn scale_time<T: Copy + Default + Send + Sync + 'static>(world: &mut World, steps: u32) -> Time<T> {
    let mut time = world.resource_mut::<Time<T>>();
    let mut scaled = Time::new_with(*time.context());
    scaled.set_wrap_period(time.wrap_period());
    scaled.advance_to(time.elapsed().saturating_sub(time.delta()));
    scaled.advance_by(time.delta().saturating_mul(steps));
    core::mem::replace(time.bypass_change_detection(), scaled)
}

/// Restores `Time<T>` to `saved`, but keeps its context, so a timestep set by the system persists.
fn restore_time<T: Copy + Default + Send + Sync + 'static>(world: &mut World, mut saved: Time<T>) {
    let mut time = world.resource_mut::<Time<T>>();
    *saved.context_mut() = *time.context();
    *time.bypass_change_detection() = saved;
}

/// Creates a run condition that panics, to reject `spanning` in a Bevy schedule, where other
/// systems would see the scaled `Time` too. A phase discards this condition.
pub(super) fn create_panic_condition() -> BoxedCondition {
    Box::new(IntoSystem::into_system(|| -> bool {
        panic!("`spanning` works in phases only: add the system to e.g. `Phase::FixedUpdate`")
    }))
}
