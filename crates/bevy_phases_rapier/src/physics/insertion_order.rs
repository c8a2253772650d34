//! Makes Rapier process entities in the order in which they gained a physics component.
//!
//! Rapier's queries iterate by archetype, and the order of archetypes depends on everything else in
//! the app. Where the two orders differ, a filtered instance of Rapier's system runs first, on one
//! batch of entities at a time, and leaves no work for Rapier's own instance.

use core::sync::atomic::{AtomicU64, Ordering};

use bevy_app::App;
use bevy_ecs::entity::EntityLocation;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryBuilder, QueryData, QueryFilter};
use bevy_ecs::schedule::ScheduleConfigs;
use bevy_ecs::system::{
    BoxedSystem, ParamBuilder, QueryParamBuilder, ScheduleSystem, SystemParamItem,
};
use bevy_phases::Simulated;

use super::bevy_rapier::plugin::systems::*;
use super::bevy_rapier::prelude::*;
use super::body_parameters;

pub(super) type SystemConfigs = ScheduleConfigs<ScheduleSystem>;

/// An increasing number that an entity receives with its first physics component.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[require(Simulated)]
pub(super) struct InsertionIndex(u64);

impl Default for InsertionIndex {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Marks the entities of the current batch of a [`BatchedSystem`].
#[derive(Component)]
#[component(storage = "SparseSet")]
struct BatchMarker;

/// Makes [`InsertionIndex`] a required component of `C`. Panics if an entity has already had `C`.
fn require_insertion_index<C: Component>(app: &mut App) {
    if let Err(error) = app.try_register_required_components::<C, InsertionIndex>() {
        let name = core::any::type_name::<C>();
        panic!("add `PhasesRapierPlugin` before spawning an entity with `{name}`: {error}");
    }
}

/// Gives every context, body, cluster, collider, joint and controller an [`InsertionIndex`].
pub(super) fn register_insertion_index(app: &mut App) {
    require_insertion_index::<RapierContextSimulation>(app);
    require_insertion_index::<RigidBody>(app);
    require_insertion_index::<SoftBody>(app);
    require_insertion_index::<SoftBodyCluster>(app);
    require_insertion_index::<Collider>(app);
    require_insertion_index::<ImpulseJoint>(app);
    require_insertion_index::<MultibodyJoint>(app);
    require_insertion_index::<KinematicCharacterController>(app);
}

/// The builder of a system parameter that is not filtered.
const ANY: ParamBuilder = ParamBuilder;

/// The builder of a query parameter that matches only the current batch.
fn batch<D: QueryData, F: QueryFilter>() -> QueryParamBuilder<fn(&mut QueryBuilder<D, F>)> {
    QueryParamBuilder::new(|query| _ = query.with::<BatchMarker>())
}

/// Creates a [`BatchedSystem`] from Rapier's `$system` and a tuple of parameter builders.
macro_rules! batched {
    ($system:expr, $parameters:expr) => {
        BatchedSystem {
            build: |world| Box::new($parameters.build_state(world).build_system($system)),
            system: None,
        }
    };
}

/// Returns the systems that move character controllers and initialize new bodies, colliders and
/// joints in insertion order. Each runs directly before the Rapier system whose work it does.
pub(super) fn sync_in_insertion_order() -> SystemConfigs {
    type New<C, Handle> = (With<C>, Without<Handle>);
    type NewImpulseJoint = New<ImpulseJoint, RapierImpulseJointHandle>;
    type NewMultibodyJoint = New<MultibodyJoint, RapierMultibodyJointHandle>;
    type Controller = KinematicCharacterController;

    let has_translation = |entity: EntityRef| {
        let controller = entity.get::<Controller>();
        controller.is_some_and(|controller| controller.translation.is_some())
    };
    (
        batched!(
            update_character_controls,
            (ANY, ANY, ANY, batch(), ANY, ANY)
        )
        .for_matching::<(With<Controller>, With<RapierContextEntityLink>)>(has_translation)
        .before(update_character_controls),
        batched!(init_rigid_bodies, body_parameters!(ANY, batch()))
            .for_matching::<New<RigidBody, RapierRigidBodyHandle>>(|_| true)
            .after(reset_removed_soft_body_components)
            .before(init_rigid_bodies),
        batched!(init_soft_bodies, (ANY, ANY, ANY, batch()))
            .for_matching::<New<SoftBody, RapierSoftBodyHandle>>(|_| true)
            .after(init_rigid_bodies)
            .before(init_soft_bodies),
        batched!(
            init_colliders,
            (ANY, ANY, ANY, ANY, batch(), ANY, ANY, ANY, ANY)
        )
        .for_matching::<New<Collider, RapierColliderHandle>>(|_| true)
        .after(init_soft_body_clusters)
        .before(init_colliders),
        batched!(init_joints, (ANY, ANY, ANY, batch(), batch(), ANY))
            .for_matching::<Or<(NewImpulseJoint, NewMultibodyJoint)>>(|_| true)
            .after(init_colliders)
            .before(init_joints),
    )
        .into_configs()
}

/// Returns the systems that step multiple contexts in insertion order, so that the order of their
/// messages is deterministic. `rapier_step` runs instead if there is at most one context.
pub(super) fn step_in_insertion_order<Hooks>(rapier_step: SystemConfigs) -> SystemConfigs
where
    Hooks: BevyPhysicsHooks + 'static,
    for<'w, 's> SystemParamItem<'w, 's, Hooks>: BevyPhysicsHooks,
{
    type IsContext = With<RapierContextSimulation>;

    let mut system = batched!(
        step_simulation::<Hooks>,
        (ANY, batch(), ANY, ANY, ANY, ANY, ANY, ANY, ANY)
    );
    let step_each = move |world: &mut World, contexts: &mut PendingQuery<IsContext>| {
        let pending = contexts.iter(world).map(PendingEntity::new).collect();
        system.run(world, pending)
    };
    let has_multiple = |contexts: Query<(), IsContext>| contexts.count() > 1;
    let step_single = rapier_step.run_if(not(has_multiple));
    (step_each.run_if(has_multiple), step_single).into_configs()
}

type PendingQuery<F> = QueryState<(EntityRef<'static>, &'static InsertionIndex), F>;

/// An entity that a Rapier system is about to process.
struct PendingEntity {
    index: InsertionIndex,
    entity: Entity,
    location: EntityLocation,
}

impl PendingEntity {
    fn new((entity, &index): (EntityRef, &InsertionIndex)) -> Self {
        Self {
            index,
            entity: entity.id(),
            location: entity.location(),
        }
    }

    /// Whether `self` precedes `next` both in insertion order and in every query.
    fn precedes(&self, next: &Self) -> bool {
        self.index < next.index
            && self.location.archetype_id == next.location.archetype_id
            && self.location.archetype_row.index() < next.location.archetype_row.index()
            && self.location.table_row.index() < next.location.table_row.index()
    }
}

/// An instance of a Rapier system that matches only entities with [`BatchMarker`].
struct BatchedSystem {
    build: fn(&mut World) -> BoxedSystem,
    /// Built on first use.
    system: Option<BoxedSystem>,
}

impl BatchedSystem {
    /// Returns a system that processes the entities that match `F` and `is_pending`. If they are
    /// already in insertion order, which is the common case, it leaves them to Rapier's instance.
    fn for_matching<F: QueryFilter + 'static>(
        mut self,
        is_pending: fn(EntityRef) -> bool,
    ) -> impl FnMut(&mut World, &mut PendingQuery<F>) -> Result {
        move |world, query| {
            let matching = query.iter(world).filter(|(entity, _)| is_pending(*entity));
            let pending = Vec::from_iter(matching.map(PendingEntity::new));
            match pending.array_windows().all(|[a, b]| a.precedes(b)) {
                true => Ok(()),
                false => self.run(world, pending),
            }
        }
    }

    /// Processes `pending` in insertion order. Consecutive entities of one archetype form a batch.
    fn run(&mut self, world: &mut World, mut pending: Vec<PendingEntity>) -> Result {
        let system = self.system.get_or_insert_with(|| {
            let mut system = (self.build)(world);
            system.initialize(world);
            system
        });
        pending.sort_unstable_by_key(|entry| entry.index);
        for batch in pending.chunk_by(|a, b| a.location.archetype_id == b.location.archetype_id) {
            // An observer of the inserted handles may have despawned an entity.
            for entry in batch {
                if let Ok(mut entity) = world.get_entity_mut(entry.entity) {
                    entity.insert(BatchMarker);
                }
            }
            system.run((), world).map_err(|error| error.to_string())?;
            for entry in batch {
                if let Ok(mut entity) = world.get_entity_mut(entry.entity) {
                    entity.remove::<BatchMarker>();
                }
            }
        }
        Ok(())
    }
}
