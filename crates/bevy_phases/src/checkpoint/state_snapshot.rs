//! Saves Bevy states in checkpoints, and makes the despawning of state-scoped entities reversible.

use core::marker::PhantomData;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_phases_core::StepMemory;
use bevy_state::state::StateTransitionSystems::{
    EnterSchedules, ExitSchedules, TransitionSchedules,
};
use bevy_state::state::{
    FreelyMutableState, NextState, PreviousState, State, StateTransition, StateTransitionEvent,
    States,
};
use bevy_state::state_scoped::{
    DespawnOnEnter, DespawnOnExit, DespawnWhen, despawn_entities_on_enter_state,
    despawn_entities_on_exit_state, despawn_entities_when_state,
};

use super::column::register_column;
use super::participant::HistoryStage;
use super::retire::retire_or_despawn;
use crate::checksum::register_debug_hasher;
use crate::registry::chunk::WriteInPlace;
use crate::registry::{Cloned, Copier, is_subtree_simulated, require_simulated};

/// Copies `State<S>`, which does not implement `Clone`.
struct StateCopier<S>(PhantomData<S>);

impl<S: States> Copier for StateCopier<S> {
    type Of = State<S>;
    type Saved = S;

    fn save(state: &State<S>) -> S {
        state.get().clone()
    }

    fn make(saved: &S) -> State<S> {
        State::new(saved.clone())
    }
}

/// Tracks the values of `S` that have been entered and not exited, across a restore.
#[derive(Resource)]
pub(crate) struct ActiveStates<S: States> {
    /// Returns the values below the top of a state stack.
    pub(crate) get_covered: fn(&World) -> Vec<S>,
    before_restore: Vec<S>,
}

impl<S: States> ActiveStates<S> {
    fn collect(world: &World) -> Vec<S> {
        let mut states = (world.resource::<Self>().get_covered)(world);
        states.extend(world.get_resource().map(StateCopier::save));
        states
    }
}

/// Triggered when a restore has changed the state `S`, with the values that are no longer active.
#[derive(Event)]
pub(crate) struct StateRestored<S: States>(pub(crate) Vec<S>);

/// Registers a resource that requests state changes. `check_determinism` compares its `Debug` output.
pub(crate) fn register_state_resource<R: Resource + Clone + core::fmt::Debug>(world: &mut World)
where
    R::Mutability: WriteInPlace<R>,
{
    register_column::<Cloned<R>>(world);
    require_simulated::<R>(world);
    register_debug_hasher::<R>(world, |resource| resource, false);
}

/// Registers the state or sub-state `S`, with its pending transition.
pub(crate) fn register_state<S: FreelyMutableState>(world: &mut World) {
    register_state_value::<S>(world);
    register_state_resource::<NextState<S>>(world);
}

/// Registers the current and previous values of `S`, its transition messages and its scoped entities.
///
/// # Panics
/// If `StatesPlugin` has not been added.
pub(super) fn register_state_value<S: States>(world: &mut World) {
    if world.contains_resource::<ActiveStates<S>>() {
        return;
    }
    register_column::<StateCopier<S>>(world);
    register_column::<Cloned<PreviousState<S>>>(world);
    register_debug_hasher::<State<S>>(world, |state| state.get(), true);
    require_simulated::<State<S>>(world);
    require_simulated::<PreviousState<S>>(world);
    StepMemory::keep_messages::<StateTransitionEvent<S>>(world);
    world.insert_resource(ActiveStates::<S> {
        get_covered: |_| Vec::new(),
        before_restore: Vec::new(),
    });
    world.add_observer(
        |stage: On<HistoryStage>, mut commands: Commands| match *stage {
            HistoryStage::Restoring => commands.queue(|world: &mut World| {
                world.resource_mut::<ActiveStates<S>>().before_restore =
                    ActiveStates::collect(world);
            }),
            HistoryStage::Restored => commands.queue(exit_undone_states::<S>),
            _ => {}
        },
    );
    let systems = (
        retire_scoped(|on: &DespawnOnExit<S>, event| event.exited.as_ref() == Some(&on.0))
            .in_set(ExitSchedules)
            .before(despawn_entities_on_exit_state::<S>),
        retire_scoped(|on: &DespawnOnEnter<S>, event| event.entered.as_ref() == Some(&on.0))
            .in_set(EnterSchedules)
            .before(despawn_entities_on_enter_state::<S>),
        retire_scoped(|when: &DespawnWhen<S>, event| (when.state_transition_evaluator)(event))
            .in_set(TransitionSchedules)
            .before(despawn_entities_when_state::<S>),
    );
    let mut schedules = world.resource_mut::<Schedules>();
    assert!(
        schedules.contains(StateTransition),
        "`StatesPlugin` is missing: add it, or `DefaultPlugins`, before `simulate_state`"
    );
    schedules.add_systems(StateTransition, systems);
}

/// Returns a system that retires the entities whose `C` matches the latest transition. It runs
/// before the Bevy system that would despawn them.
fn retire_scoped<S: States, C: Component>(
    matches: fn(&C, &StateTransitionEvent<S>) -> bool,
) -> impl FnMut(MessageReader<StateTransitionEvent<S>>, Query<(Entity, &C), Allow<Disabled>>, Commands)
{
    move |mut transitions, scoped, mut commands| {
        if let Some(event) = transitions.read().last()
            && (event.exited != event.entered || event.allow_same_state_transitions)
        {
            for (entity, _) in scoped.iter().filter(|(_, scope)| matches(scope, event)) {
                commands.queue(move |world: &mut World| retire_or_despawn(world, entity));
            }
        }
    }
}

/// Despawns the unsimulated entities that are scoped to a value of `S` that a restore has undone.
fn exit_undone_states<S: States>(world: &mut World) {
    let mut undone = core::mem::take(&mut world.resource_mut::<ActiveStates<S>>().before_restore);
    let active = ActiveStates::<S>::collect(world);
    if undone != active {
        undone.retain(|state| !active.contains(state));
        let mut query = world.query_filtered::<(Entity, &DespawnOnExit<S>), Allow<Disabled>>();
        let scoped = query.iter(world).filter(|(_, on)| undone.contains(&on.0));
        for entity in Vec::from_iter(scoped.map(|(entity, _)| entity)) {
            if !is_subtree_simulated(world, entity) {
                _ = world.try_despawn(entity);
            }
        }
        world.trigger(StateRestored(undone));
    }
}
