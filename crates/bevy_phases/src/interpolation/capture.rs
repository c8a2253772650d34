//! Captures the start and end transforms of each interpolation.
//!
//! A single-step [`PreviousTransform`] is written without change detection, so a new change tick on
//! it means that user code has written or replaced the component.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::event::EventPattern;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemChangeTick;
use bevy_phases_core::FrameStatus;
use bevy_transform::components::{GlobalTransform, Transform};

use super::plugin::CaptureState;
use super::progress::for_each;
use super::transform::PreviousTransform;
use crate::checkpoint::participant::HistoryStage;
use crate::transform::SimdTransform;

/// For each entity that the latest step reparented, its parent at the start of that step.
#[derive(Resource, Default)]
pub(super) struct OriginalParents(pub(super) EntityHashMap<Option<Entity>>);

/// Captures the transforms at the start of a step. An entity that is unchanged since the previous
/// capture is skipped, because its end transform is this step's start transform.
pub(super) fn capture_start_transforms(
    transforms: Query<(Ref<Transform>, &mut PreviousTransform, Option<Ref<ChildOf>>)>,
    mut capture: ResMut<CaptureState<PreviousTransform>>,
    mut original_parents: ResMut<OriginalParents>,
    status: Res<FrameStatus>,
    ticks: SystemChangeTick,
) {
    let now = ticks.this_run();
    let since = capture.captured_at.replace(now);
    capture.is_end_pending = true;
    original_parents.0.clear();
    let is_new = |tick: Tick| since.is_none_or(|since| tick.is_newer_than(since, now));
    let (capture, step_began) = (&*capture, status.step_began());
    for_each(
        transforms,
        #[inline(always)]
        |(transform, mut previous, parent)| {
            let is_changed = parent.as_ref().map(Ref::last_changed).is_some_and(is_new)
                || is_new(transform.last_changed())
                || is_new(previous.last_changed());
            if !is_changed {
                return;
            }
            let (current, progress) = (SimdTransform::new(&transform), previous.progress);
            let parent = parent.as_deref().map(ChildOf::parent);
            capture.record_span(progress);
            if !progress.is_multi_step() {
                previous.bypass_change_detection().reset_to(current, parent);
            } else if !progress.is_moving() || previous.parent != parent {
                previous.reset_to(current, parent);
            } else if previous.end != current {
                let PreviousTransform { start, end, .. } = &mut *previous;
                // A write earlier in this step, such as an origin shift, moves the whole
                // interpolation. A write outside the step snaps the axes that it changed.
                match transform.last_changed().is_newer_than(step_began, now) {
                    true => start.apply_offset(end, &current),
                    false => start.snap_written_axes(end, &current),
                }
                *end = current;
            }
        },
    );
}

/// Captures the transforms at the end of a step, and starts interpolating those that have moved.
/// Does nothing if the end of this step has already been captured.
pub(super) fn capture_end_transforms(
    transforms: Query<(&Transform, &mut PreviousTransform, Option<&ChildOf>)>,
    mut capture: ResMut<CaptureState<PreviousTransform>>,
    ticks: SystemChangeTick,
) {
    if !core::mem::take(&mut capture.is_end_pending) {
        return;
    }
    capture.captured_at = Some(ticks.this_run());
    let capture = &*capture;
    for_each(
        transforms,
        #[inline(always)]
        |(transform, mut tracked, parent)| {
            let (current, parent) = (SimdTransform::new(transform), parent.map(ChildOf::parent));
            let previous = tracked.bypass_change_detection();
            let old_progress = previous.progress;
            let must_snap = old_progress.is_unknown() || previous.parent != parent;
            let (has_moved, fraction) = (previous.end != current, previous.progress.advance_step());
            let PreviousTransform { start, end, .. } = previous;
            if must_snap {
                previous.reset_to(current, parent);
            } else if has_moved && fraction.is_some() && start.has_remaining_motion(end, &current) {
                // A per-step system rotates or depth-sorts an entity that a multi-step system
                // moves. That must not restart the interpolation of the other axes.
                start.snap_written_axes(end, &current);
                *end = current;
            } else if has_moved {
                *start = fraction.map_or(*end, |fraction| {
                    end.lerp_unchanged_axes(start, end, fraction)
                });
                start.snap_flipped_axes(&current);
                *end = current;
                previous.progress.start();
            }
            // Checkpoints copy only changed components.
            if old_progress.is_multi_step() && (must_snap || has_moved || old_progress.is_moving())
            {
                capture.record_span(old_progress);
                tracked.set_changed();
            }
        },
    );
}

/// Adds the observers that stop interpolation across a restore or a change of parent.
pub(super) fn add_snap_observers(world: &mut World) {
    world.add_observer(snap_on_restore);
    world.add_observer(record_original_parent::<Add<ChildOf>, false>);
    world.add_observer(record_original_parent::<Discard<ChildOf>, true>);
}

/// Snaps the single-step interpolations after a restore, because checkpoints do not save them.
fn snap_on_restore(
    stage: On<HistoryStage>,
    mut interpolations: Query<&mut PreviousTransform>,
    mut capture: ResMut<CaptureState<PreviousTransform>>,
) {
    if *stage == HistoryStage::Restored {
        // The restored transforms have their old change ticks, so all must be captured again.
        capture.captured_at = None;
        for mut previous in &mut interpolations {
            if previous.progress.is_moving() && !previous.progress.is_multi_step() {
                previous.bypass_change_detection().teleport();
            }
        }
    }
}

/// Adds an entity that a step reparents to [`OriginalParents`]. `HAD_PARENT` is whether the
/// `ChildOf` that is visible during the event `E` is the old one.
fn record_original_parent<E: EventPattern<Event: EntityEvent>, const HAD_PARENT: bool>(
    change: On<E>,
    children: Query<(&ChildOf, Ref<GlobalTransform>)>,
    status: Res<FrameStatus>,
    capture: Res<CaptureState<PreviousTransform>>,
    mut original_parents: ResMut<OriginalParents>,
    ticks: SystemChangeTick,
) {
    let (entity, now) = (change.event_target(), ticks.this_run());
    // An entity that this step spawned has no earlier global transform, and moves with its parent.
    if capture.is_end_pending
        && let Ok((child_of, global)) = children.get(entity)
        && !global.added().is_newer_than(status.step_began(), now)
    {
        let parent = HAD_PARENT.then_some(child_of.parent());
        original_parents.0.entry(entity).or_insert(parent);
    }
}
