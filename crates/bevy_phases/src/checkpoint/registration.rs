//! The `App` methods that register types for rollback.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_phases_core::StepMemory;
use bevy_reflect::Reflect;
use bevy_state::state::{ComputedStates, FreelyMutableState};

use super::column::register_column;
use super::insertions::enable_tracking;
use super::participant::{CheckpointParticipant, register_participant};
use super::state_snapshot::{register_state, register_state_value};
use crate::bevy_internals::is_resource;
use crate::checksum::register_hasher;
use crate::registry::chunk::WriteInPlace;
use crate::registry::{Cloned, Copier, SimulationRegistry, require_simulated};

/// Registers the types that checkpoints save and checksums cover. `Transform`, the hierarchy,
/// physics and this crate's own types are already registered.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// #[derive(Component, Reflect, Clone)]
/// struct Health(u32);
///
/// #[derive(Resource)]
/// struct ScreenShake(f32);
///
/// App::new().simulate::<Health>().not_simulated::<ScreenShake>();
/// ```
pub trait SimulateAppExt {
    /// Registers the component or resource `T` for rollback and checksums. Every entity with a `T`
    /// becomes [`Simulated`](crate::Simulated).
    #[doc(alias("register_rollback", "rollback_component", "rollback_resource"))]
    fn simulate<T: Component + Clone + Reflect>(&mut self) -> &mut Self
    where
        T::Mutability: WriteInPlace<T>;

    /// Registers the type that `C` copies for rollback, without checksums. A resource needs
    /// nothing else. A component is saved only on [`Simulated`](crate::Simulated) entities, so it
    /// should require that marker.
    #[doc(alias = "register_rollback_with")]
    fn simulate_with<C: Copier>(&mut self) -> &mut Self
    where
        <C::Of as Component>::Mutability: WriteInPlace<C::Of>;

    /// Makes `check_determinism` compare `T`, a type given to
    /// [`simulate_with`](Self::simulate_with), so that it can name the system that writes it.
    #[doc(alias = "register_comparison")]
    fn compare<T: Component + Clone + Reflect>(&mut self) -> &mut Self;

    /// Registers the state or sub-state `S` for rollback. `DespawnOnExit<S>`, `DespawnOnEnter<S>` and
    /// `DespawnWhen<S>` then [retire](crate::Retire) simulated entities instead of despawning them.
    ///
    /// # Panics
    /// If `StatesPlugin` has not been added.
    fn simulate_state<S: FreelyMutableState>(&mut self) -> &mut Self;

    /// [`simulate_state`](Self::simulate_state) for the computed state `S`.
    fn simulate_computed_state<S: ComputedStates>(&mut self) -> &mut Self;

    /// Registers `M` for rollback: checkpoints save the messages that each fixed system has not read.
    fn simulate_message<M: Message + Clone>(&mut self) -> &mut Self;

    /// Excludes the component, resource, state or message `T` from rollback. Steps may write it, and
    /// a restore leaves it unchanged.
    #[doc(alias = "ignore_rollback")]
    fn not_simulated<T: 'static>(&mut self) -> &mut Self;

    /// [`not_simulated`](Self::not_simulated) for every type, including private ones, in the crate
    /// or module at `path`, such as `"bevy_hanabi"`.
    #[doc(alias = "ignore_rollback_in_module")]
    fn not_simulated_in(&mut self, path: &str) -> &mut Self;

    /// Adds the state of `P` to every later checkpoint. A second call has no effect.
    fn add_checkpoint_participant<P: CheckpointParticipant>(&mut self) -> &mut Self;
}

impl SimulateAppExt for App {
    fn simulate<T: Component + Clone + Reflect>(&mut self) -> &mut Self
    where
        T::Mutability: WriteInPlace<T>,
    {
        let world = self.world_mut();
        require_simulated::<T>(world);
        enable_tracking(world);
        register_hasher::<T>(world, true);
        world.resource_mut::<SimulationRegistry>().has_user_types = true;
        self.simulate_with::<Cloned<T>>()
    }

    fn simulate_with<C: Copier>(&mut self) -> &mut Self
    where
        <C::Of as Component>::Mutability: WriteInPlace<C::Of>,
    {
        let world = self.world_mut();
        register_column::<C>(world);
        if is_resource::<C::Of>(world) {
            require_simulated::<C::Of>(world);
        }
        self
    }

    fn compare<T: Component + Clone + Reflect>(&mut self) -> &mut Self {
        register_hasher::<T>(self.world_mut(), false);
        self
    }

    fn simulate_state<S: FreelyMutableState>(&mut self) -> &mut Self {
        register_state::<S>(self.world_mut());
        enable_tracking(self.world_mut());
        self
    }

    fn simulate_computed_state<S: ComputedStates>(&mut self) -> &mut Self {
        register_state_value::<S>(self.world_mut());
        self
    }

    fn simulate_message<M: Message + Clone>(&mut self) -> &mut Self {
        StepMemory::keep_messages::<M>(self.world_mut());
        enable_tracking(self.world_mut());
        self
    }

    fn not_simulated<T: 'static>(&mut self) -> &mut Self {
        self.not_simulated_in(core::any::type_name::<T>())
    }

    fn not_simulated_in(&mut self, path: &str) -> &mut Self {
        let mut registry = self
            .world_mut()
            .get_resource_or_init::<SimulationRegistry>();
        registry.excluded_paths.push(path.replace('-', "_"));
        self
    }

    fn add_checkpoint_participant<P: CheckpointParticipant>(&mut self) -> &mut Self {
        register_participant::<P>(self.world_mut());
        self
    }
}
