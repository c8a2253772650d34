//! Panic-safe cleanup of state that is temporarily moved out of the world.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::prelude::*;

/// Calls `body` with `state`, then passes `state` to `restore`, even if `body` panics. Returns the
/// result of `body`, or resumes its panic.
///
/// Use it when moving state out of the world, so that shutdown systems and crash reports still find
/// that state after a system panics.
#[inline]
#[doc(alias = "with_restore_on_unwind")]
pub fn holding<H, T>(
    world: &mut World,
    mut state: H,
    body: impl FnOnce(&mut World, &mut H) -> T,
    restore: impl FnOnce(&mut World, H),
) -> T {
    let result = catch_unwind(AssertUnwindSafe(|| body(world, &mut state)));
    restore(world, state);
    result.unwrap_or_else(|panic| resume_unwind(panic))
}
