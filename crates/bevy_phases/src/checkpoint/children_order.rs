//! Saves and restores the order of children, since reinserting `ChildOf` appends the child.

use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;

use crate::registry::Simulated;
use crate::schedule::scope_query;

/// For each entity with several children, the change tick and the contents of its `Children`.
#[derive(Clone, Default)]
pub(super) struct ChildrenOrder(Arc<EntityHashMap<(Tick, Arc<[Entity]>)>>);

impl ChildrenOrder {
    /// Saves the current order, and shares the unchanged parts of `previous`.
    pub(super) fn save(world: &mut World, previous: Option<&Self>) -> Self {
        let previous = previous.cloned().unwrap_or_default();
        let get_unchanged = |(parent, children): &(Entity, Ref<Children>)| {
            let saved = previous.0.get(parent);
            saved.filter(|(tick, _)| *tick == children.last_changed())
        };
        scope_query::<(Entity, Ref<Children>), Allow<Disabled>, _>(world, |world, query| {
            let query = query.query(world);
            let parents = || query.iter().filter(|(_, children)| children.len() > 1);
            if parents().all(|row| get_unchanged(&row).is_some()) {
                return previous.clone();
            }
            let entries = parents().map(|row| {
                let copy = || (row.1.last_changed(), row.1[..].into());
                (row.0, get_unchanged(&row).cloned().unwrap_or_else(copy))
            });
            Self(Arc::new(entries.collect()))
        })
    }

    /// Sorts children into their saved order, with new children last. It skips a parent if neither
    /// the parent nor any of its saved children is simulated.
    pub(super) fn restore(&self, world: &mut World) {
        for (parent, (tick, order)) in self.0.iter() {
            let is_simulated = |entity: &Entity| world.get::<Simulated>(*entity).is_some();
            if let Ok(parent_ref) = world.get_entity(*parent)
                && let Some(children) = parent_ref.get_ref::<Children>()
                && children.last_changed() != *tick
                && children[..] != order[..]
                && order.iter().chain([parent]).any(is_simulated)
                && let Some(mut children) = world.get_mut::<Children>(*parent)
            {
                let indices = EntityHashMap::from_iter(order.iter().copied().zip(0..));
                children.sort_by_key(|child| *indices.get(child).unwrap_or(&usize::MAX));
            }
        }
    }
}
