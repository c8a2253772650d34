//! Propagates `GlobalTransform` down from any set of entities, visiting each entity once. The
//! arithmetic is Bevy's, so simulated transforms are bit-identical to those that Bevy propagates.

use core::ops::Range;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::FixedBitSet;
use bevy_ecs::system::SystemParam;
use bevy_math::Affine3A;
use bevy_transform::components::{GlobalTransform, Transform};

use super::simd_transform::SimdTransform;

/// A component that makes an entity's rendered transform differ from its `Transform`. Propagation
/// is generic over this trait, so that it does not depend on the interpolation module.
pub(crate) trait Interpolation: Component {
    /// Returns whether the entity's last rendered transform was interpolated.
    fn is_interpolated(&self) -> bool;

    /// Returns the local transform to render at `alpha`, given the entity's current `transform`.
    fn interpolate(&self, transform: &Transform, alpha: f32) -> SimdTransform;
}

/// Selects the local transforms that a pass propagates, and stores the results.
pub(crate) trait Propagation {
    /// The alpha to interpolate at, or `None` to propagate the simulated transforms.
    fn alpha(&self) -> Option<f32>;

    /// Stores `affine`, the propagated transform of `entity`, in `global`.
    fn write(&mut self, entity: Entity, global: &mut Mut<GlobalTransform>, affine: Affine3A);
}

/// The entities whose subtrees remain to be propagated. Its buffers are reused between passes.
#[derive(Default)]
pub(crate) struct PropagationQueue {
    /// The depth-first traversal stack, which `sibling_ranges` partitions.
    stack: Vec<Entity>,
    sibling_ranges: Vec<SiblingRange>,
    /// Entities at any depth. One may be a descendant of another.
    dirty: Vec<Entity>,
    /// The entity indices of `dirty`.
    is_dirty: FixedBitSet,
    /// The indices of the entities that are not dirty and have no dirty ancestor left.
    is_clean: FixedBitSet,
}

/// Siblings on the traversal stack, which are propagated in one loop.
struct SiblingRange {
    range: Range<usize>,
    /// The global transform of their parent, or `None` for a root.
    parent: Option<Affine3A>,
}

impl PropagationQueue {
    /// Queues `siblings`, whose parent's final global transform is `parent` (`None` for a root).
    #[inline]
    pub(crate) fn push_siblings(&mut self, siblings: &[Entity], parent: Option<Affine3A>) {
        let start = self.stack.len();
        // Most sibling lists are so short that a call to `memcpy` would be slower.
        siblings.iter().for_each(|entity| self.stack.push(*entity));
        let range = start..self.stack.len();
        self.sibling_ranges.push(SiblingRange { range, parent });
    }

    /// Queues `entity`, whose ancestors may be out of date too.
    pub(crate) fn push_dirty(&mut self, entity: Entity) {
        self.dirty.push(entity);
        self.is_dirty.grow_and_insert(to_index(entity));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sibling_ranges.is_empty() && self.dirty.is_empty()
    }
}

/// Returns the index of `entity` in a bit set.
#[inline]
pub(super) fn to_index(entity: Entity) -> usize {
    entity.index_u32() as usize
}

/// The components that propagation accesses on each entity.
type NodeData<I> = (
    &'static Transform,
    Option<&'static I>,
    &'static mut GlobalTransform,
    Option<&'static Children>,
);

/// The system parameter that propagates transforms through the subtrees in a [`PropagationQueue`].
#[derive(SystemParam)]
pub(crate) struct Subtrees<'w, 's, I: Interpolation> {
    nodes: Query<'w, 's, NodeData<I>>,
    parents: Query<'w, 's, &'static ChildOf>,
}

impl<I: Interpolation> Subtrees<'_, '_, I> {
    /// Propagates every subtree in `queue` through `pass`, and empties `queue`.
    pub(crate) fn propagate(&mut self, queue: &mut PropagationQueue, pass: &mut impl Propagation) {
        self.drain_stack(queue, pass);
        for position in 0..queue.dirty.len() {
            let entity = queue.dirty[position];
            if self.nodes.contains(entity) && !queue.is_clean.contains(to_index(entity)) {
                let root = self.find_dirty_root(entity, queue);
                let parent = self.get_parent(root).map(|parent| self.nodes.get(parent));
                // Bevy does not propagate below a parent that has no transform.
                if let Ok(parent) = parent.transpose() {
                    queue.push_siblings(&[root], parent.map(|(_, _, global, _)| global.affine()));
                    self.drain_stack(queue, pass);
                }
            }
        }
        queue.dirty.clear();
        queue.is_dirty.clear();
        queue.is_clean.clear();
    }

    /// Returns the highest dirty ancestor of `entity`, or `entity` if it has none. Flags the visited
    /// ancestors as clean, which they are once the caller has propagated the returned entity.
    fn find_dirty_root(&self, entity: Entity, queue: &mut PropagationQueue) -> Entity {
        let mut root = entity;
        for ancestor in self.parents.iter_ancestors(entity) {
            if queue.is_clean.contains(to_index(ancestor)) || !self.nodes.contains(ancestor) {
                break;
            }
            queue.is_clean.grow_and_insert(to_index(ancestor));
            if queue.is_dirty.contains(to_index(ancestor)) {
                root = ancestor;
            }
        }
        root
    }

    /// Propagates the entities on the stack of `queue` and all their descendants, depth first.
    fn drain_stack(&mut self, queue: &mut PropagationQueue, pass: &mut impl Propagation) {
        let (alpha, has_dirty) = (pass.alpha(), !queue.dirty.is_empty());
        while let Some(SiblingRange { range, parent }) = queue.sibling_ranges.pop() {
            // The entities above `range` on the stack have been propagated.
            queue.stack.truncate(range.end);
            for position in range.rev() {
                let entity = queue.stack[position];
                let node = self.nodes.get_mut(entity);
                let Ok((transform, interpolation, mut global, children)) = node else {
                    continue;
                };
                let local = match interpolation.zip(alpha) {
                    Some((interpolation, alpha)) => interpolation.interpolate(transform, alpha),
                    None => SimdTransform::new(transform),
                };
                let local = local.to_affine();
                let affine = parent.map_or(local, |parent| parent * local);
                pass.write(entity, &mut global, affine);
                if has_dirty {
                    queue.is_clean.grow_and_insert(to_index(entity));
                }
                if let Some(children) = children {
                    queue.push_siblings(children, Some(global.affine()));
                }
            }
        }
        queue.stack.clear();
    }

    pub(crate) fn get_parent(&self, entity: Entity) -> Option<Entity> {
        self.parents.get(entity).ok().map(ChildOf::parent)
    }

    /// Calls [`compute_global`] with this parameter's queries.
    pub(crate) fn compute_simulated(&self, entity: Entity, cache: &mut AffineCache) -> Affine3A {
        let get_local = |node| Some(*self.nodes.get(node).ok()?.0);
        compute_global(entity, cache, |node| self.get_parent(node), get_local)
    }
}

/// The global transforms that [`compute_global`] has computed so far.
type AffineCache = EntityHashMap<Affine3A>;

/// Computes the simulated global transform of `entity` from the local transforms of its ancestors.
/// `cache` keeps the results for the ancestors too. A missing transform counts as the identity.
pub(super) fn compute_global(
    entity: Entity,
    cache: &mut AffineCache,
    get_parent: impl Fn(Entity) -> Option<Entity>,
    get_local: impl Fn(Entity) -> Option<Transform>,
) -> Affine3A {
    let ancestors = core::iter::successors(Some(entity), |node| get_parent(*node));
    let uncached = Vec::from_iter(ancestors.take_while(|node| !cache.contains_key(node)));
    for node in uncached.into_iter().rev() {
        let local = get_local(node).map_or(Affine3A::IDENTITY, |local| local.compute_affine());
        let global = get_parent(node).map_or(local, |parent| cache[&parent] * local);
        cache.insert(node, global);
    }
    cache[&entity]
}
