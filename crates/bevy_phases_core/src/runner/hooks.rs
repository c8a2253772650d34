//! Runs the systems at a hook, and marks the extent of the fixed group.

use bevy_ecs::prelude::*;

use crate::clock::FrameStatus;
use crate::error::or_panic;
use crate::phase::{Hook, PhaseTree, run_in_leaf};
use crate::scheduler::{NonEmptyPhaseCache, SystemRange, run_systems};
use crate::unwind::holding;

/// Runs the systems at `hook`. Does nothing if the hook is already running, which happens when one
/// of its systems runs steps. Panics if the systems cannot be run.
#[inline]
pub(crate) fn run_hook(world: &mut World, hook: Hook, phase_cache: &mut NonEmptyPhaseCache) {
    if !phase_cache.may_have_systems(world, hook.index()) {
        return;
    }
    let tree = world.resource::<PhaseTree>();
    let leaf = tree.leaves[hook.index()].leaf;
    if tree.check_not_running(|running| *running == leaf).is_ok() {
        let run = |world: &mut World| run_systems(world, leaf, SystemRange::All);
        or_panic(run_in_leaf(world, leaf, run).transpose());
    }
}

/// Calls `body` with `FrameStatus::in_fixed_group` set. The outermost call then clears the flag and
/// runs [`Hook::AfterFixedGroup`], even if `body` panics.
pub(crate) fn run_in_fixed_group<T>(world: &mut World, body: impl FnOnce(&mut World) -> T) -> T {
    let mut status = world.resource_mut::<FrameStatus>();
    if core::mem::replace(&mut status.in_fixed_group, true) {
        return body(world);
    }
    let exit_group = |world: &mut World, ()| {
        world.resource_mut::<FrameStatus>().in_fixed_group = false;
        let phase_cache = &mut NonEmptyPhaseCache::default();
        run_hook(world, Hook::AfterFixedGroup, phase_cache);
    };
    holding(world, (), |world, ()| body(world), exit_group)
}
