//! The plugin, and the order of its systems relative to Rapier's.

use core::marker::PhantomData;

use bevy_app::{App, Plugin, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParamItem;
use bevy_phases::{HookSystems, PhaseAppExt, PhaseSystems, Place, Slot};
use bevy_time::Time;
use bevy_transform::TransformSystems;
use bevy_transform::components::Transform;
use bevy_transform::systems::{mark_dirty_trees, propagate_parent_transforms};

use super::bevy_rapier::plugin::systems as rapier;
use super::bevy_rapier::prelude::*;
use super::insertion_order::{self, SystemConfigs};
use super::late_writes::{
    LateWrites, reapply_late_writes, record_synced_values, stash_late_writes,
};
use super::removals::{self, apply_removals};
use super::system_filter::disable_systems;
use super::{change_order, change_tick_filter, checkpoint, collisions, context_reset, pause};

/// Runs one Rapier step in each fixed step. Add it instead of `RapierPhysicsPlugin`.
///
/// `Hooks` is Rapier's system parameter for physics hooks: see [`with_hooks`](Self::with_hooks).
///
/// # Panics
/// Adding the plugin panics if `RapierPhysicsPlugin` has been added, or if a body, a collider, a
/// joint, a character controller or a context has been spawned.
pub struct PhasesRapierPlugin<Hooks = NoUserData> {
    length_unit: f32,
    substeps: usize,
    hooks: PhantomData<fn() -> Hooks>,
}

impl Default for PhasesRapierPlugin {
    fn default() -> Self {
        Self {
            length_unit: 1.0,
            substeps: 1,
            hooks: PhantomData,
        }
    }
}

impl<Hooks> PhasesRapierPlugin<Hooks> {
    /// Scales gravity and Rapier's tolerances to a world with `length_unit` units per metre. The
    /// default is 1.
    ///
    /// # Panics
    /// If `length_unit` is not positive and finite.
    #[track_caller]
    pub fn with_length_unit(self, length_unit: f32) -> Self {
        assert!(
            length_unit > 0.0 && length_unit.is_finite(),
            "`length_unit` must be positive and finite, but is {length_unit}"
        );
        Self {
            length_unit,
            ..self
        }
    }

    /// Divides each step into `substeps` Rapier steps. The default is 1.
    ///
    /// # Panics
    /// If `substeps` is 0.
    #[track_caller]
    pub fn with_substeps(self, substeps: usize) -> Self {
        assert!(substeps > 0, "`substeps` must be at least 1, but is 0");
        Self { substeps, ..self }
    }

    /// Filters and modifies contacts with `NewHooks`, a system parameter that implements
    /// `BevyPhysicsHooks`.
    pub fn with_hooks<NewHooks>(self) -> PhasesRapierPlugin<NewHooks> {
        PhasesRapierPlugin {
            length_unit: self.length_unit,
            substeps: self.substeps,
            hooks: PhantomData,
        }
    }
}

impl<Hooks> Plugin for PhasesRapierPlugin<Hooks>
where
    Hooks: BevyPhysicsHooks + 'static,
    for<'w, 's> SystemParamItem<'w, 's, Hooks>: BevyPhysicsHooks,
{
    fn build(&self, app: &mut App) {
        let world = app.world();
        assert!(
            !world.contains_resource::<Messages<MassModifiedMessage>>(),
            "Rapier is already set up: `PhasesRapierPlugin` replaces `RapierPhysicsPlugin`"
        );
        // Rapier inserts these queues without registering them, so nothing would clear them.
        app.add_message::<CollisionEvent>()
            .add_message::<ContactForceEvent>()
            .add_message::<MassModifiedMessage>();
        let rapier = RapierPhysicsPlugin::<Hooks>::default().with_length_unit(self.length_unit);
        app.add_plugins(rapier.with_default_system_setup(false));
        insertion_order::register_insertion_index(app);
        checkpoint::register_physics_types(app);

        let get_systems = RapierPhysicsPlugin::<Hooks>::get_systems;
        let get_sync = || get_systems(PhysicsSet::SyncBackend);
        let sync = wrap_sync(disable_systems(
            get_sync,
            &removals::get_removal_system_types(),
        ));
        let step = get_systems(PhysicsSet::StepSimulation);
        let step = wrap_step(insertion_order::step_in_insertion_order::<Hooks>(step));
        let writeback = wrap_writeback(get_systems(PhysicsSet::Writeback));
        let prepare = (sync_timestep, pause::reinsert_resumed_colliders);
        app.insert_resource(TimestepMode::Fixed {
            dt: 0.0,
            substeps: self.substeps,
        })
        .register_required_components::<Collider, change_tick_filter::SyncedTransform>()
        .init_resource::<change_tick_filter::SuppressedChangeTicks>()
        .init_resource::<collisions::RawCollisions>()
        .init_resource::<collisions::SuspendedContacts>()
        .init_resource::<context_reset::ContextReset>()
        .init_resource::<pause::PausedSet>()
        .init_resource::<removals::MultibodyPropertySystem>()
        .init_resource::<removals::RemovalCount>()
        .init_resource::<LateWrites<Sleeping>>()
        .init_resource::<LateWrites<Transform>>()
        .init_resource::<LateWrites<Velocity>>()
        .add_observer(context_reset::request_context_reset)
        .configure_sets(
            PhaseSystems::PhysicsStep.phase(),
            (RapierTransformPropagateSet, RapierBevyComponentApply).in_set(PhysicsSet::SyncBackend),
        )
        .add_engine_systems(PhaseSystems::PreparePhysics, prepare)
        .add_engine_systems(PhaseSystems::PhysicsStep, (sync, step).chain())
        .add_engine_systems(PhaseSystems::PhysicsWriteback, writeback)
        // A step applies its own removals. Otherwise the result would depend on frame timing.
        .add_engine_systems(HookSystems::SettlePhysics, apply_removals)
        .add_engine_systems(AfterTransitions, apply_removals)
        // Bevy drops a removal after two frames, and the next step may be later than that.
        .add_systems(
            PostUpdate,
            apply_removals.before(TransformSystems::Propagate),
        );
    }
}

/// The slot after the state transitions of a step, which can despawn entities.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct AfterTransitions;

impl Slot for AfterTransitions {
    fn place(&self) -> Place {
        Place::after(HookSystems::ChangeStates)
    }
}

// Each `wrap_*` function puts this crate's systems into Rapier's set, so that a user system that is
// ordered relative to the set runs before or after all of them.

/// Adds this crate's systems to `rapier_systems`, which copy components into Rapier.
fn wrap_sync(rapier_systems: SystemConfigs) -> SystemConfigs {
    let before = (
        apply_removals,
        pause::mark_changed_after_enable,
        pause::discard_paused_translations,
        pause::reinsert_resumed_colliders,
    );
    let interleaved = (
        insertion_order::sync_in_insertion_order(),
        // Rapier's transform propagation omits this system, and would miss a moved parent or child.
        mark_dirty_trees
            .run_if(any_with_component::<ChildOf>)
            .after(rapier::update_character_controls)
            .before(RapierTransformPropagateSet),
        record_synced_values::<Transform>
            .after(propagate_parent_transforms)
            .in_set(RapierTransformPropagateSet),
        (context_reset::reset_contexts, apply_removals)
            .chain()
            .after(RapierTransformPropagateSet)
            .before(rapier::on_add_entity_with_parent),
        // A change of context removes the entity's handles.
        apply_removals
            .after(rapier::on_change_context)
            .before(rapier::reset_removed_soft_body_cluster_components),
        removals::apply_multibody_changes
            .after(rapier::apply_collider_user_changes)
            .after(rapier::apply_joint_user_changes)
            .before(rapier::apply_multibody_joint_properties)
            .in_set(RapierBevyComponentApply),
        (
            context_reset::restore_motions,
            pause::accumulate_impulses,
            change_order::wake_in_handle_order,
            change_tick_filter::suppress_change_ticks,
        )
            .after(rapier::init_joints)
            .before(RapierBevyComponentApply),
        (
            record_synced_values::<Velocity>,
            record_synced_values::<Sleeping>,
        )
            .after(rapier::apply_rigid_body_user_changes)
            .in_set(RapierBevyComponentApply),
    );
    let after = change_tick_filter::restore_change_ticks;
    let systems = (before, (interleaved, rapier_systems), after);
    systems.chain().in_set(PhysicsSet::SyncBackend)
}

/// Adds this crate's systems to `rapier_systems`, which step the simulation.
fn wrap_step(rapier_systems: SystemConfigs) -> SystemConfigs {
    let systems = (
        pause::sync_paused_bodies,
        pause::sync_paused_joints,
        pause::sync_paused_colliders,
        pause::sync_paused_soft_bodies,
        change_order::sort_modified_lists,
        collisions::swap_collision_queue,
        rapier_systems,
        collisions::forward_collisions,
    );
    systems.chain().in_set(PhysicsSet::StepSimulation)
}

/// Adds this crate's systems to `rapier_systems`, which copy the step's results into components.
fn wrap_writeback(rapier_systems: SystemConfigs) -> SystemConfigs {
    let before = (
        removals::drop_stale_mass_messages,
        stash_late_writes::<Transform>,
        stash_late_writes::<Velocity>,
        stash_late_writes::<Sleeping>,
    );
    let after = (
        reapply_late_writes::<Transform>,
        reapply_late_writes::<Velocity>,
        reapply_late_writes::<Sleeping>,
    );
    let systems = (before, rapier_systems, after);
    systems.chain().in_set(PhysicsSet::Writeback)
}

/// Sets Rapier's timestep to the fixed timestep, and keeps its number of substeps.
fn sync_timestep(
    mut mode: ResMut<TimestepMode>,
    mut contexts: Query<&mut RapierContextSimulation>,
    time: Res<Time>,
) {
    let (TimestepMode::Fixed { substeps, .. }
    | TimestepMode::Variable { substeps, .. }
    | TimestepMode::Interpolated { substeps, .. }) = *mode;
    let dt = time.delta_secs();
    mode.set_if_neq(TimestepMode::Fixed { dt, substeps });
    // Character controllers read `dt` before Rapier's step sets it.
    for mut simulation in &mut contexts {
        simulation.integration_parameters.dt = dt;
    }
}
