//! Preserves late writes: user writes between Rapier's sync and its writeback, which the writeback
//! would overwrite. Only the changed fields are preserved, so a write to one axis leaves the step's
//! result on the other axes.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemChangeTick;
use bevy_math::{Quat, Vec2, Vec3};
use bevy_transform::components::Transform;

use super::bevy_rapier::prelude::{RigidBody, Sleeping, Velocity};

/// A value that supports a three-way merge, field by field.
pub(super) trait Merge: Copy + PartialEq {
    /// Copies each field in which `written` differs from `base` into `self`.
    fn merge_changes(&mut self, base: &Self, written: &Self) {
        if written != base {
            *self = *written;
        }
    }
}

/// Implements [`Merge`] for each type by merging the listed fields.
macro_rules! impl_merge {
    ($($type:ty: $($field:ident),*;)*) => {$(
        impl Merge for $type {
            fn merge_changes(&mut self, base: &Self, written: &Self) {
                $(self.$field.merge_changes(&base.$field, &written.$field);)*
            }
        }
    )*};
}

impl Merge for bool {}
impl Merge for f32 {}
impl Merge for Quat {}

impl_merge! {
    Vec2: x, y;
    Vec3: x, y, z;
    Transform: translation, rotation;
    Velocity: linear, angular;
    Sleeping: sleeping;
}

/// The late writes to `C`, a component that the writeback sets, in the current step.
#[derive(Resource, Default)]
pub(super) struct LateWrites<C: Component> {
    /// The tick at which Rapier read `C`. Any newer change is a late write.
    sync_tick: Tick,
    /// The value of each body at `sync_tick`.
    synced: Vec<(Entity, C)>,
    /// Each body with a late write, its synced value and its written value.
    written: Vec<(Entity, C, C)>,
}

/// Records the value of `C` from which Rapier's step starts, for each body.
pub(super) fn record_synced_values<C: Component + Merge>(
    mut writes: ResMut<LateWrites<C>>,
    bodies: Query<(Entity, &C), With<RigidBody>>,
    ticks: SystemChangeTick,
) {
    writes.sync_tick = ticks.this_run();
    let synced = &mut writes.synced;
    synced.clear();
    bodies
        .iter()
        .for_each(|(body, value)| synced.push((body, *value)));
}

/// Saves the late writes to `C`. Runs before the writeback.
pub(super) fn stash_late_writes<C: Component + Merge>(
    writes: ResMut<LateWrites<C>>,
    bodies: Query<Ref<C>, With<RigidBody>>,
    ticks: SystemChangeTick,
) {
    let writes = writes.into_inner();
    let (sync_tick, now) = (writes.sync_tick, ticks.this_run());
    let is_late = |value: &Ref<C>| value.last_changed().is_newer_than(sync_tick, now);
    if !bodies.iter().any(|value| is_late(&value)) {
        return;
    }
    for (body, synced) in writes.synced.drain(..) {
        if let Some(value) = bodies.get(body).ok().filter(is_late) {
            writes.written.push((body, synced, *value));
        }
    }
}

/// Merges the saved late writes into the step's results. Runs after the writeback.
pub(super) fn reapply_late_writes<C: Component<Mutability = Mutable> + Merge>(
    mut writes: ResMut<LateWrites<C>>,
    mut bodies: Query<&mut C, With<RigidBody>>,
) {
    for (body, synced, written) in writes.written.drain(..) {
        if let Ok(mut value) = bodies.get_mut(body) {
            value.merge_changes(&synced, &written);
        }
    }
}
