//! Filters Rapier's collision messages.
//!
//! Rapier reports `Stopped` when it stops tracking a contact, and `Started` when it detects the
//! contact again. Across a pause or a context reset, such a contact is suspended instead, and user
//! systems receive a message only if it has really ended.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_phases::Simulated;
use bevy_platform::hash::FixedHasher;
use indexmap::IndexMap;

use super::bevy_rapier::prelude::*;
use super::bevy_rapier::rapier::geometry::{
    ColliderHandle, ColliderSet, CollisionEventFlags, ContactPair,
};
use super::pause::PausedSet;

/// The fields of a [`CollisionEvent`].
type Contact = (Entity, Entity, CollisionEventFlags);

/// The queue that receives Rapier's unfiltered messages. It is swapped with the app's queue for the
/// duration of Rapier's step.
#[derive(Resource, Default)]
pub(super) struct RawCollisions(Messages<CollisionEvent>);

/// The contacts that user systems consider active but Rapier is not tracking, by [`sort_pair`].
#[derive(Resource, Clone, Default)]
#[require(Simulated)]
pub(super) struct SuspendedContacts(IndexMap<[Entity; 2], Contact, FixedHasher>);

fn sort_pair(a: Entity, b: Entity) -> [Entity; 2] {
    [a.min(b), a.max(b)]
}

impl SuspendedContacts {
    /// Records that Rapier no longer tracks a contact that it has reported as started.
    pub(super) fn suspend(&mut self, (a, b, flags): Contact) {
        let contact = (a, b, flags - CollisionEventFlags::REMOVED);
        self.0.insert(sort_pair(a, b), contact);
    }

    /// Discards, without a message, the contacts for which neither collider satisfies `exists`.
    pub(super) fn discard_orphans(&mut self, exists: impl Fn(Entity) -> bool) {
        self.0.retain(|&[a, b], _| exists(a) || exists(b));
    }
}

/// Returns the pairs among `contacts` and `intersections` that Rapier has reported as started.
pub(super) fn find_reported_contacts<'a>(
    colliders: &ColliderSet,
    contacts: impl Iterator<Item = &'a ContactPair>,
    intersections: impl Iterator<Item = (ColliderHandle, ColliderHandle, bool)>,
) -> Vec<Contact> {
    let solid = contacts.filter(|pair| pair.has_any_active_contact());
    let solid = solid.map(|pair| (pair.collider1, pair.collider2, CollisionEventFlags::empty()));
    let sensor = intersections.filter(|(.., is_intersecting)| *is_intersecting);
    let sensor = sensor.map(|(a, b, _)| (a, b, CollisionEventFlags::SENSOR));
    let reported = solid.chain(sensor).filter_map(|(a, b, flags)| {
        let pair = [colliders.get(a)?, colliders.get(b)?];
        let events = pair[0].active_events() | pair[1].active_events();
        let [a, b] = pair.map(RapierContextColliders::entity_from_collider);
        let is_reported = events.contains(ActiveEvents::COLLISION_EVENTS.into());
        is_reported.then_some((a, b, flags))
    });
    reported.collect()
}

/// Swaps the app's collision queue with [`RawCollisions`], before Rapier's step.
pub(super) fn swap_collision_queue(
    mut messages: ResMut<Messages<CollisionEvent>>,
    mut raw: ResMut<RawCollisions>,
) {
    core::mem::swap(messages.bypass_change_detection(), &mut raw.0);
}

/// Swaps the queues back after Rapier's step and forwards the messages of real changes. Then writes
/// `Stopped` for each suspended contact that Rapier could have detected again but did not.
pub(super) fn forward_collisions(
    mut messages: ResMut<Messages<CollisionEvent>>,
    mut raw: ResMut<RawCollisions>,
    mut suspended: ResMut<SuspendedContacts>,
    paused: Res<PausedSet>,
    links: Query<&RapierContextEntityLink, (With<Collider>, Allow<Disabled>)>,
    contexts: Query<(
        &RapierContextColliders,
        &RapierRigidBodySet,
        &RapierConfiguration,
    )>,
) {
    core::mem::swap(messages.bypass_change_detection(), &mut raw.0);
    // Whether a collider is temporarily untracked, or `None` if it has been removed.
    let is_untracked = |collider| {
        let (colliders, bodies, config) = contexts.get(links.get(collider).ok()?.0).ok()?;
        Some(
            !config.physics_pipeline_active
                || !colliders.entity2collider().contains_key(&collider)
                || paused.contains(collider, colliders.collider_parent(bodies, collider)),
        )
    };
    // If one collider is paused, the removal of the other is reported when the pause ends.
    let is_pair_untracked = |a, b| match [a, b].map(is_untracked) {
        [Some(true), _] | [_, Some(true)] => Some(true),
        [a, b] => a.and(b),
    };
    for message in raw.0.drain() {
        use CollisionEvent::{Started, Stopped};
        match message {
            Started(a, b, _) if suspended.0.swap_remove(&sort_pair(a, b)).is_some() => {}
            Stopped(a, b, _) if suspended.0.contains_key(&sort_pair(a, b)) => {}
            Stopped(a, b, flags) if is_pair_untracked(a, b) == Some(true) => {
                suspended.suspend((a, b, flags));
            }
            _ => _ = messages.write(message),
        }
    }
    suspended.0.retain(|_, &mut (a, b, mut flags)| {
        let is_untracked = is_pair_untracked(a, b);
        flags.set(CollisionEventFlags::REMOVED, is_untracked.is_none());
        if is_untracked != Some(true) {
            messages.write(CollisionEvent::Stopped(a, b, flags));
        }
        is_untracked == Some(true)
    });
}
