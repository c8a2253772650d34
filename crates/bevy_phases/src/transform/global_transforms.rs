//! Writes the simulated `GlobalTransform`s for steps, and swaps the last rendered ones back in for
//! the rest of the frame.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Allow, QueryData};
use bevy_ecs::schedule::FixedBitSet;
use bevy_ecs::system::SystemChangeTick;
use bevy_math::Affine3A;
use bevy_transform::components::{GlobalTransform, Transform};

use super::hierarchy::{compute_global, to_index};
use super::{Interpolation, Propagation, PropagationQueue, SimdTransform, Subtrees};
use crate::registry::Simulated;

/// The state of transform propagation for steps.
#[derive(Resource, Default)]
pub(crate) struct StepTransforms {
    /// Whether frames propagate transforms for rendering. A server may not.
    pub(crate) is_rendered: bool,
    /// Whether a step can read `GlobalTransform`.
    pub(super) is_read_by_steps: bool,
    /// Whether the observer for removals of `ChildOf` has been added.
    pub(super) tracks_orphans: bool,
    /// Whether a restore has happened since the last step. A restore gives transforms their old
    /// change ticks, so change detection does not find them.
    pub(super) is_restored: bool,
    /// The change tick of the latest propagation. `GlobalTransform` includes all older changes.
    propagated_at: Option<Tick>,
    /// Whether a frame has written interpolated transforms since the last step.
    may_be_interpolated: bool,
    /// Entities whose `GlobalTransform` is out of date although no change tick indicates it.
    stale: Vec<Entity>,
    /// The length of the prefix of `stale` that steps have propagated. The frame needs all of it.
    propagated_stale_count: usize,
    /// Entities that were disabled or restored as disabled. No other pass propagates them.
    disabled: Vec<Entity>,
    swapped: SwappedTransforms,
    /// Whether the world contains the simulated transforms, and `swapped` the rendered ones.
    is_simulated_active: bool,
}

/// The `GlobalTransform` that is not in the world, for each entity that steps have overwritten
/// since the last frame's propagation.
#[derive(Default)]
struct SwappedTransforms {
    // Two parallel lists, because the padding of a tuple stalls the processor on each push.
    entities: Vec<Entity>,
    transforms: Vec<GlobalTransform>,
    /// The entity indices of `entities`.
    indices: FixedBitSet,
}

impl SwappedTransforms {
    /// Stores `transform` for `entity`, unless `entity` already has an entry.
    #[inline]
    fn insert_if_new(&mut self, entity: Entity, transform: GlobalTransform) {
        if !self.indices.contains(to_index(entity)) {
            self.indices.grow_and_insert(to_index(entity));
            self.entities.push(entity);
            self.transforms.push(transform);
        }
    }

    /// Removes the entries of the entities in `removed`.
    fn remove_all(&mut self, removed: &EntityHashSet) {
        let mut is_kept = self.entities.iter().map(|entity| !removed.contains(entity));
        self.transforms.retain(|_| is_kept.next() == Some(true));
        for entity in self.entities.extract_if(.., |id| removed.contains(id)) {
            self.indices.remove(to_index(entity));
        }
    }

    fn clear(&mut self) {
        self.entities.clear();
        self.transforms.clear();
        self.indices.clear();
    }
}

/// Every `GlobalTransform`, including those of disabled entities.
type Globals<'w, 's> = Query<'w, 's, &'static mut GlobalTransform, Allow<Disabled>>;

/// An entity in the transform hierarchy, with the change ticks that invalidate its `global`.
#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Node {
    entity: Entity,
    transform: Ref<'static, Transform>,
    global: &'static mut GlobalTransform,
    parent: Option<Ref<'static, ChildOf>>,
    children: Option<&'static Children>,
}

impl StepTransforms {
    /// Resets the state after Bevy's propagation at tick `now`, and adds the entities that Bevy's
    /// change detection has missed to `queue`.
    pub(crate) fn begin_render_pass(&mut self, queue: &mut PropagationQueue, now: Tick) {
        (self.propagated_at, self.may_be_interpolated) = (Some(now), true);
        for entity in self.stale.drain(..) {
            queue.push_dirty(entity);
        }
        self.propagated_stale_count = 0;
        self.swapped.clear();
    }

    /// Swaps the simulated transforms into the world if `is_simulated`, and otherwise the rendered
    /// ones. Does not trigger change detection.
    fn swap_in(&mut self, is_simulated: bool, globals: &mut Globals) {
        if core::mem::replace(&mut self.is_simulated_active, is_simulated) != is_simulated {
            let swapped = &mut self.swapped;
            for (entity, stored) in swapped.entities.iter().zip(&mut swapped.transforms) {
                if let Ok(mut global) = globals.get_mut(*entity) {
                    *stored = core::mem::replace(global.bypass_change_detection(), *stored);
                }
            }
        }
    }

    /// Writes the simulated transforms to the subtrees of the entities in `disabled`. They are not
    /// swapped out again, so frames read them too.
    fn propagate_disabled(&mut self, nodes: &mut Query<(Node, Has<Disabled>)>) {
        let (mut visited, mut cache) = (EntityHashSet::new(), EntityHashMap::new());
        let is_disabled = |entity: &Entity| matches!(nodes.get(*entity), Ok((_, true)));
        self.disabled.retain(is_disabled);
        while let Some(entity) = self.disabled.pop() {
            let get_parent = |entity| Some(nodes.get(entity).ok()?.0.parent?.parent());
            let get_local = |entity| Some(*nodes.get(entity).ok()?.0.transform);
            let affine = compute_global(entity, &mut cache, get_parent, get_local);
            if visited.insert(entity)
                && let Ok((mut node, _)) = nodes.get_mut(entity)
            {
                node.global.set_if_neq(affine.into());
                self.disabled.extend(node.children.into_iter().flatten());
            }
        }
        self.swapped.remove_all(&visited);
    }

    /// Adds the subtree of `node` to `queue`. A root depends on no ancestor, so it is written
    /// immediately and only its children are queued.
    #[inline]
    fn invalidate_node(&mut self, node: &mut NodeItem, queue: &mut PropagationQueue) {
        if node.parent.is_some() {
            return queue.push_dirty(node.entity);
        }
        let affine = SimdTransform::new(&node.transform).to_affine();
        self.write(node.entity, &mut node.global, affine);
        if let Some(children) = node.children {
            queue.push_siblings(children, Some(node.global.affine()));
        }
    }
}

impl Propagation for StepTransforms {
    fn alpha(&self) -> Option<f32> {
        None
    }

    #[inline]
    fn write(&mut self, entity: Entity, global: &mut Mut<GlobalTransform>, affine: Affine3A) {
        if let Some(rendered) = global.replace_if_neq(affine.into())
            && self.is_rendered
        {
            self.swapped.insert_if_new(entity, rendered);
        }
    }
}

/// Updates `GlobalTransform` to the simulated value for every entity that was interpolated,
/// restored, disabled or moved since the latest propagation, and for its descendants.
pub(super) fn propagate_for_step<I: Interpolation>(
    mut queries: ParamSet<(
        Globals,
        Query<(Node, Ref<I>)>,
        Query<Node, Or<(Changed<Transform>, Changed<ChildOf>, Added<GlobalTransform>)>>,
        Subtrees<I>,
        Query<Node, With<Simulated>>,
        Query<(Node, Has<Disabled>)>,
    )>,
    state: ResMut<StepTransforms>,
    disabled: Query<Entity, (With<Simulated>, With<Disabled>)>,
    mut queue: Local<PropagationQueue>,
    ticks: SystemChangeTick,
) {
    let (state, now) = (state.into_inner(), ticks.this_run());
    state.swap_in(true, &mut queries.p0());
    if core::mem::take(&mut state.may_be_interpolated) {
        let mut nodes = queries.p1();
        nodes.iter_mut().for_each(|(mut node, interpolation)| {
            if interpolation.is_interpolated() || interpolation.is_changed() {
                state.invalidate_node(&mut node, &mut queue);
            }
        });
    }
    if core::mem::take(&mut state.is_restored) {
        state.disabled.extend(&disabled);
        queries.p4().iter_mut().for_each(|mut node| {
            // The steps before the checkpoint may not have read this transform yet.
            node.global.set_changed();
            state.invalidate_node(&mut node, &mut queue);
        });
    }
    if !state.disabled.is_empty() {
        state.propagate_disabled(&mut queries.p5());
    }
    let since = state.propagated_at.replace(now);
    let is_new = |tick: Tick| since.is_none_or(|since| tick.is_newer_than(since, now));
    let is_reparented = |parent: &Ref<ChildOf>| is_new(parent.last_changed());
    queries.p2().iter_mut().for_each(|mut node| {
        if is_new(node.transform.last_changed())
            || is_new(node.global.added())
            || node.parent.as_ref().is_some_and(is_reparented)
        {
            state.invalidate_node(&mut node, &mut queue);
        }
    });
    for entity in &state.stale[state.propagated_stale_count..] {
        queue.push_dirty(*entity);
    }
    if !state.is_rendered {
        state.stale.clear();
    }
    state.propagated_stale_count = state.stale.len();
    if !queue.is_empty() {
        queries.p3().propagate(&mut queue, state);
    }
}

/// Swaps the last rendered `GlobalTransform`s back into the world after the frame's last step.
pub(super) fn swap_in_rendered(mut state: ResMut<StepTransforms>, mut globals: Globals) {
    state.swap_in(false, &mut globals);
}

/// Records an entity whose `GlobalTransform` is stale because `C` was removed: it has lost its
/// parent (`ChildOf`), or propagation skipped it while it was `Disabled`.
pub(super) fn track_stale<C: Component>(removal: On<Remove<C>>, mut state: ResMut<StepTransforms>) {
    if state.is_rendered || state.is_read_by_steps {
        state.stale.push(removal.entity);
    }
}

/// Records a newly disabled entity for [`StepTransforms::propagate_disabled`].
pub(super) fn track_disabled(added: On<Add<Disabled>>, mut state: ResMut<StepTransforms>) {
    if state.is_read_by_steps {
        state.disabled.push(added.entity);
    }
}
