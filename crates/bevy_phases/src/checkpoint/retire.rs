//! Reversible despawning.
//!
//! Retiring removes the components that checkpoints have saved, so that physics, relationships and
//! observers see the removal. The other components stay on the entity, which is disabled.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityIndexSet;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryBuilder;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_phases_core::Retired;

use super::tracker::{CheckpointTracker, RetiredSubtree};
use crate::registry::{collect_subtree, get_saved_components, is_subtree_simulated};

/// Despawns an entity in a way that restoring a checkpoint can undo.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// let coin = app.world_mut().spawn((Simulated, Name::new("coin"))).id();
/// let before = app.checkpoint()?;
/// app.world_mut().entity_mut(coin).retire();
/// app.rewind_to(&before)?;
/// assert_eq!(app.world_mut().query::<&Name>().get(app.world(), coin)?.as_str(), "coin");
/// # Ok::<(), BevyError>(())
/// ```
pub trait Retire {
    /// Removes the entity and its descendants from the game. Their ids are freed once no checkpoint
    /// contains them, so without a checkpoint this is `despawn`. Retiring twice has no effect.
    #[doc(alias("despawn_reversibly", "despawn_rollback"))]
    fn retire(self);
}

impl Retire for EntityWorldMut<'_> {
    fn retire(self) {
        let root = self.id();
        retire_subtree(self.into_world_mut(), root);
    }
}

impl Retire for &mut EntityCommands<'_> {
    fn retire(self) {
        self.queue_silenced(|entity: EntityWorldMut| entity.retire());
    }
}

/// Retires `root` if it or a descendant is simulated, and despawns it otherwise.
pub(crate) fn retire_or_despawn(world: &mut World, root: Entity) {
    match is_subtree_simulated(world, root) {
        true => retire_subtree(world, root),
        false => _ = world.try_despawn(root),
    }
}

fn retire_subtree(world: &mut World, root: Entity) {
    if world.get::<Retired>(root).is_some() {
        return;
    }
    let Some((entities, spawn_tick)) = find_saved_subtree(world, root) else {
        return retire_for_keyframes_or_despawn(world, root);
    };
    let subtree = disable_subtree(world, entities, spawn_tick);
    if let Some(latest) = world.resource_mut::<CheckpointTracker>().entries.last_mut() {
        latest.retired.push(subtree);
    }
}

/// Removes a subtree that no past checkpoint contains. It is retired if a keyframe contains it.
pub(super) fn retire_for_keyframes_or_despawn(world: &mut World, root: Entity) {
    if let Some(tracker) = world.get_resource::<CheckpointTracker>()
        && !tracker.keyframes.is_empty()
        && let entities = collect_subtree(world, root)
        && CheckpointTracker::is_in_keyframe(world, entities.iter().copied())
    {
        let subtree = disable_subtree(world, entities, world.read_change_tick());
        world
            .resource_mut::<CheckpointTracker>()
            .keyframe_subtrees
            .push(subtree);
    } else {
        _ = world.try_despawn(root);
    }
}

/// Strips and disables the entities of `subtree`, whose first element is its root.
fn disable_subtree(world: &mut World, subtree: Vec<Entity>, spawn_tick: Tick) -> RetiredSubtree {
    let root = subtree[0];
    let parent = world.get::<ChildOf>(root).map(ChildOf::parent);
    let mut entities = Vec::new();
    for entity in subtree {
        remove_saved_components(world, entity);
        // An observer may have despawned or retired the entity.
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && !entity.contains::<Retired>()
        {
            entities.push((entity.id(), entity.contains::<Disabled>()));
            // Queries that were created before the plugin was added filter only on `Disabled`.
            entity.insert(Retired).insert_if_new(Disabled);
        }
    }
    if let Ok(mut root) = world.get_entity_mut(root) {
        root.remove::<ChildOf>();
    }
    RetiredSubtree {
        spawn_tick,
        parent,
        entities,
    }
}

/// Returns the subtree of `root` and its oldest spawn tick, if a checkpoint contains part of it.
fn find_saved_subtree(world: &World, root: Entity) -> Option<(Vec<Entity>, Tick)> {
    let tracker = world.get_resource::<CheckpointTracker>()?;
    tracker.entries.last()?;
    let (subtree, now) = (collect_subtree(world, root), world.read_change_tick());
    let entities = subtree.iter().filter_map(|id| world.get_entity(*id).ok());
    let spawn_ticks = entities.map(|entity| entity.spawn_tick());
    let oldest = spawn_ticks.max_by_key(|tick| now.get().wrapping_sub(tick.get()))?;
    tracker
        .contains_spawn(oldest, now)
        .then_some((subtree, oldest))
}

/// Removes the saved components and the custom relationships of `entity`, and retires the sources
/// of its `linked_spawn` relationships.
fn remove_saved_components(world: &mut World, entity: Entity) {
    let Ok(entity_ref) = world.get_entity(entity) else {
        return;
    };
    let (mut ids, mut linked) = (get_saved_components(world, entity_ref), Vec::new());
    let kept = [
        world.component_id::<ChildOf>(),
        world.component_id::<Children>(),
        world.component_id::<Disabled>(),
    ];
    for id in entity_ref.archetype().iter_components() {
        if let Some(info) = world.components().get_info(id)
            && let Some(accessor) = info.relationship_accessor()
            && !kept.contains(&Some(id))
        {
            ids.push(id);
            if let RelationshipAccessor::RelationshipTarget {
                linked_spawn: true,
                relationship,
                ..
            } = accessor
            {
                linked.push(*relationship);
            }
        }
    }
    ids.retain(|id| !kept.contains(&Some(*id)));
    ids.sort_unstable();
    ids.dedup();
    // Reading a relationship by id is unsafe, so its sources are found as the entities that lose it.
    let before = Vec::from_iter(
        linked
            .into_iter()
            .map(|id| (id, find_entities_with(world, id))),
    );
    world.entity_mut(entity).remove_by_ids(&ids);
    world.flush();
    for (id, before) in before {
        let after = find_entities_with(world, id);
        let sources = before.difference(&after).filter(|id| **id != entity);
        sources.for_each(|source| retire_subtree(world, *source));
    }
}

fn find_entities_with(world: &mut World, id: ComponentId) -> EntityIndexSet {
    let mut builder = QueryBuilder::<(Entity, Has<Disabled>)>::new(world);
    let mut query = builder.with_id(id).build();
    query.iter(world).map(|(entity, _)| entity).collect()
}

/// Enables a retired subtree and reattaches it to its parent. Columns restore its saved components.
pub(super) fn revive_subtree(world: &mut World, subtree: RetiredSubtree) {
    for (entity, was_disabled) in &subtree.entities {
        if let Ok(mut entity) = world.get_entity_mut(*entity) {
            if !was_disabled {
                entity.remove::<Disabled>();
            }
            entity.remove::<Retired>();
        }
    }
    if let Some((root, _)) = subtree.entities.first()
        && let Some(parent) = subtree.parent.filter(|id| world.get_entity(*id).is_ok())
        && let Ok(mut root) = world.get_entity_mut(*root)
    {
        root.insert(ChildOf(parent));
    }
}
