//! Registers Rapier's state and this crate's state for rollback.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_phases::extension::{CheckpointParticipant, HistoryStage, StepMemory};
use bevy_phases::{Cloned, Copier, HistoryError, SimulateAppExt};
use bevy_reflect::FromReflect;

use super::bevy_rapier::prelude::*;
use super::bevy_rapier::rapier::dynamics::{CCDSolver, IntegrationParameters, IslandManager};
use super::bevy_rapier::rapier::geometry::{DefaultBroadPhase, NarrowPhase};
use super::change_tick_filter::SyncedTransform;
use super::collisions::SuspendedContacts;
use super::context_reset::{ContextReset, InitialPhases};
use super::insertion_order::InsertionIndex;
use super::pause::PausedSet;
use super::removals::apply_removals;

/// Registers each type for rollback by cloning.
macro_rules! register_cloned {
    ($app:expr; $($type:ty),* $(,)?) => {
        $($app.simulate_with::<Cloned<$type>>();)*
    };
}

/// Registers the physics components, resources and messages for rollback.
pub(super) fn register_physics_types(app: &mut App) {
    register_cloned! { app;
        InsertionIndex, SuspendedContacts, PausedSet, ContextReset, SyncedTransform, InitialPhases,

        RapierConfiguration, RapierContextColliders, RapierContextJoints, RapierRigidBodySet,
        RapierContextEntityLink, DefaultRapierContext,

        RigidBody, RapierRigidBodyHandle, Velocity, AdditionalMassProperties, ReadMassProperties,
        ReadWorldMassProperties, LockedAxes, ExternalForce, ExternalImpulse, GravityScale, Ccd,
        SoftCcd, Dominance, Sleeping, Damping, RigidBodyDisabled, AdditionalSolverIterations,
        AdditionalPgsIterations, AllowFastRotation,

        Collider, RapierColliderHandle, ColliderScale, Sensor, ColliderMassProperties,
        ReadColliderMassProperties, Friction, Restitution, ActiveCollisionTypes, CollisionGroups,
        SolverGroups, ActiveHooks, ActiveEvents, ContactForceEventThreshold, ContactSkin,
        ColliderDisabled,

        ImpulseJoint, RapierImpulseJointHandle, ImpulseJointDisabled, ImpulseJointImpulses,
        MultibodyJoint, RapierMultibodyJointHandle, KinematicMultibodyJoint, MultibodyJointDamping,
        MultibodyJointFriction, MultibodyJointArmature, MultibodyJointSprings,
        MultibodyJointCouplings, MultibodySelfContactsDisabled, MultibodyJointState,

        KinematicCharacterController, KinematicCharacterControllerOutput, ControllerIgnored,
        PdController, PidController,

        SoftBody, RapierSoftBodyHandle, SoftBodyMaterial, SoftBodyDisabled, SoftBodyPinnedParticles,
        SoftBodyKinematicTargets, SoftBodyAttachments, SoftBodyExternalForce,
        SoftBodyExternalImpulse, SoftBodyVolumeFactor, SoftBodyState,

        SoftBodyCluster, SoftBodyClusterPinned, SoftBodyClusterKinematicTarget,
        SoftBodyClusterShapeMatching, SoftBodyClusterMaterial, DeformableCollider,
        DeformableColliderError,
    }
    // The determinism check compares the components through which user systems affect Rapier.
    app.compare::<RigidBody>()
        .compare::<Velocity>()
        .compare::<ExternalForce>()
        .compare::<ExternalImpulse>()
        .compare::<GravityScale>()
        .compare::<Damping>()
        .compare::<LockedAxes>()
        .compare::<Friction>()
        .compare::<Restitution>()
        .compare::<CollisionGroups>();
    super::register_dimension_types(app);
    StepMemory::keep_messages::<CollisionEvent>(app.world_mut());
    StepMemory::keep_messages::<ContactForceEvent>(app.world_mut());
    app.simulate_with::<SolverState>()
        .simulate_with::<CollidingEntitiesStrategy>()
        .add_checkpoint_participant::<PendingRemovals>();
}

/// Applies pending removals, whose queues a checkpoint cannot contain.
///
/// Before a save, this makes them part of the saved contexts. During a restore, it consumes the
/// removals that the restore causes, on contexts that are about to be overwritten.
struct PendingRemovals;

impl CheckpointParticipant for PendingRemovals {
    type Saved = ();

    fn save(world: &mut World) -> Result<(), HistoryError> {
        let reject = |error| HistoryError::Rejected(format!("Rapier's removals failed: {error}"));
        apply_removals(world).map_err(reject)
    }

    fn restore(world: &mut World, _: &(), stage: HistoryStage) {
        if stage == HistoryStage::Reshaped {
            // As a command, it reports an error to the world's error handler.
            world.commands().queue(apply_removals);
            world.flush();
        }
    }
}

/// The fields of `RapierContextSimulation` that persist between steps. A restore leaves the
/// context's event handler unchanged.
struct SolverState {
    islands: IslandManager,
    broad_phase: DefaultBroadPhase,
    narrow_phase: NarrowPhase,
    ccd_solver: CCDSolver,
    parameters: IntegrationParameters,
}

impl Copier for SolverState {
    type Of = RapierContextSimulation;
    type Saved = Self;

    fn save(simulation: &Self::Of) -> Self {
        Self {
            islands: simulation.islands.clone(),
            broad_phase: simulation.broad_phase.clone(),
            narrow_phase: simulation.narrow_phase.clone(),
            ccd_solver: simulation.ccd_solver.clone(),
            parameters: simulation.integration_parameters,
        }
    }

    fn make(saved: &Self) -> Self::Of {
        let mut simulation = RapierContextSimulation::default();
        Self::load(saved, &mut simulation);
        simulation
    }

    fn load(saved: &Self, simulation: &mut Self::Of) {
        simulation.islands.clone_from(&saved.islands);
        simulation.broad_phase.clone_from(&saved.broad_phase);
        simulation.narrow_phase.clone_from(&saved.narrow_phase);
        simulation.ccd_solver.clone_from(&saved.ccd_solver);
        simulation.integration_parameters = saved.parameters;
        (simulation.pipeline, simulation.collision_pipeline) = Default::default();
    }
}

/// Copies `CollidingEntities` by reflection, because it is not `Clone` and its field is private.
struct CollidingEntitiesStrategy;

impl Copier for CollidingEntitiesStrategy {
    type Of = CollidingEntities;
    type Saved = CollidingEntities;

    fn save(value: &CollidingEntities) -> CollidingEntities {
        CollidingEntities::from_reflect(value).expect("a value converts to its own type")
    }

    fn make(saved: &CollidingEntities) -> CollidingEntities {
        Self::save(saved)
    }
}
