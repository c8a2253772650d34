//! Writes the interpolated transforms to `GlobalTransform`, after Bevy's propagation.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemChangeTick;
use bevy_math::Affine3A;
use bevy_phases_core::{FixedTiming, PhaseTree};
use bevy_transform::components::{GlobalTransform, Transform, TransformTreeChanged};

use super::capture::OriginalParents;
use super::progress::{for_each, is_fixed_group_disabled};
use super::transform::PreviousTransform;
use crate::transform::{
    Interpolation, Propagation, PropagationQueue, SimdTransform, StepTransforms, Subtrees,
};

/// An interpolated entity without a parent.
#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Root {
    transform: &'static Transform,
    previous: &'static mut PreviousTransform,
    global: &'static mut GlobalTransform,
}

/// The state of [`interpolate_transforms`] for one frame.
#[derive(Default)]
pub(super) struct InterpolationPass {
    alpha: f32,
    /// Whether `alpha` is the same as in the previous frame, for example during a pause.
    is_alpha_unchanged: bool,
    is_fixed_group_disabled: bool,
    /// The simulated global transforms of the entities that the latest step reparented. They are
    /// rendered instead of the interpolated ones.
    overrides: EntityHashMap<Affine3A>,
}

/// Matches a root whose tree Bevy is about to propagate.
type ChangedRoot = (Without<ChildOf>, Changed<TransformTreeChanged>);

/// Excludes the trees of moving roots from Bevy's propagation, by resetting the change tick of
/// `TransformTreeChanged`. [`interpolate_transforms`] propagates those trees completely.
pub(super) fn exclude_moving_trees(
    mut roots: Query<
        (&mut PreviousTransform, &mut TransformTreeChanged),
        (With<Children>, With<GlobalTransform>, ChangedRoot),
    >,
    ticks: SystemChangeTick,
) {
    for (mut previous, mut tree) in &mut roots {
        if previous.progress.is_moving() {
            previous
                .bypass_change_detection()
                .is_excluded_from_propagation = true;
            tree.set_last_changed(ticks.last_run());
        }
    }
}

impl InterpolationPass {
    /// Updates `previous` for this frame, and returns whether the entity's `GlobalTransform` has to
    /// be written. Stops the interpolation if the fixed group is disabled or `parent` has changed.
    #[inline(always)]
    fn prepare_entity(
        &self,
        previous: &mut Mut<PreviousTransform>,
        transform: &Transform,
        parent: Option<Entity>,
    ) -> bool {
        let is_replaced = previous.is_changed();
        let previous = previous.bypass_change_detection();
        if !previous.progress.is_moving() && !previous.is_interpolated && !is_replaced {
            return false;
        }
        if self.is_fixed_group_disabled || previous.parent != parent {
            previous.reset_to(SimdTransform::new(transform), parent);
        }
        // An unconditional store would dirty the cache line.
        if previous.is_interpolated != previous.progress.is_moving() {
            previous.is_interpolated ^= true;
        }
        true
    }

    /// Writes the interpolated transform of `root`, and returns whether its descendants have to be
    /// propagated.
    #[inline(always)]
    fn interpolate_root(&self, root: &mut RootItem) -> bool {
        let is_excluded_from_propagation = root.previous.is_excluded_from_propagation;
        if !self.prepare_entity(&mut root.previous, root.transform, None)
            && !is_excluded_from_propagation
        {
            return false;
        }
        if is_excluded_from_propagation {
            root.previous
                .bypass_change_detection()
                .is_excluded_from_propagation = false;
        }
        let (previous, current) = (&root.previous, SimdTransform::new(root.transform));
        let local = previous.interpolate(root.transform, self.alpha);
        let is_propagated = !is_excluded_from_propagation && !previous.is_changed();
        let affine = match is_propagated && previous.is_translation_only(&current) {
            // Reuse the rotation and scale that are already in `GlobalTransform`.
            true => Affine3A {
                translation: local.translation,
                ..root.global.affine()
            },
            false => local.to_affine(),
        };
        if self.is_alpha_unchanged && root.global.affine() == affine {
            return is_excluded_from_propagation;
        }
        *root.global = affine.into();
        true
    }
}

impl Propagation for InterpolationPass {
    fn alpha(&self) -> Option<f32> {
        Some(self.alpha)
    }

    #[inline]
    fn write(&mut self, entity: Entity, global: &mut Mut<GlobalTransform>, affine: Affine3A) {
        let replacement = (!self.overrides.is_empty()).then(|| self.overrides.get(&entity));
        global.set_if_neq((*replacement.flatten().unwrap_or(&affine)).into());
    }
}

/// Writes the interpolated `GlobalTransform` of each entity with a [`PreviousTransform`], and
/// propagates it to the entity's descendants.
pub(super) fn interpolate_transforms(
    mut queries: ParamSet<(
        // Most entities have neither parent nor children, so their loop skips the hierarchy.
        Query<Root, (Without<ChildOf>, Without<Children>)>,
        Query<(Root, &Children), Without<ChildOf>>,
        Query<(Entity, &Transform, &mut PreviousTransform, &ChildOf)>,
        Subtrees<PreviousTransform>,
    )>,
    (mut pass, mut queue): (Local<InterpolationPass>, Local<PropagationQueue>),
    (timing, tree, original_parents): (Res<FixedTiming>, Res<PhaseTree>, Res<OriginalParents>),
    mut step_transforms: ResMut<StepTransforms>,
    ticks: SystemChangeTick,
) {
    let (pass, alpha) = (&mut *pass, timing.alpha());
    pass.is_alpha_unchanged = core::mem::replace(&mut pass.alpha, alpha) == alpha;
    pass.is_fixed_group_disabled = is_fixed_group_disabled(&tree);
    step_transforms.begin_render_pass(&mut queue, ticks.this_run());

    for_each(
        queries.p0(),
        #[inline(always)]
        |mut root| _ = pass.interpolate_root(&mut root),
    );
    queries.p1().iter_mut().for_each(|(mut root, children)| {
        if pass.interpolate_root(&mut root) {
            queue.push_siblings(children, Some(root.global.affine()));
        }
    });
    for (entity, transform, mut previous, child_of) in &mut queries.p2() {
        if pass.prepare_entity(&mut previous, transform, Some(child_of.parent())) {
            queue.push_dirty(entity);
        }
    }
    // The previous frame's overrides have to be overwritten, even if nothing else has changed.
    for (entity, _) in pass.overrides.drain() {
        queue.push_dirty(entity);
    }
    if queue.is_empty() {
        return;
    }
    let (mut subtrees, mut cache) = (queries.p3(), EntityHashMap::new());
    for (&entity, &original_parent) in &original_parents.0 {
        let parent = subtrees.get_parent(entity);
        if parent.is_some() && parent != original_parent {
            let simulated = subtrees.compute_simulated(entity, &mut cache);
            pass.overrides.insert(entity, simulated);
        }
    }
    subtrees.propagate(&mut queue, pass);
}
