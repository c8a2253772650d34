//! The plugin that sets up a state stack and configures its entity policies.

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_phases_core::PhaseAppExt;
use bevy_platform::collections::HashMap;
use bevy_state::state::{
    FreelyMutableState, StateTransition, StateTransitionEvent, StateTransitionSystems, States,
};

use super::members::{self, EntityPolicy, Policies, StackEvent, StateMember};
use super::pause_ownership::add_marker_ownership;
use super::stack::StateStack;
use super::transitions::{apply_requests, intercept_covered_state};
use crate::checkpoint::{ActiveStates, SimulateAppExt, register_state, register_state_resource};
use crate::registry::{Cloned, SimulationRegistry};
use crate::schedule::HookSystems;
use crate::state::{StateIndex, StateStackEntry, apply_stacks};

/// Adds a [`StateStack`] for the state type `S`, so that one state can cover another, as a pause
/// menu covers the game. The app must also call `init_state` or `insert_state`.
///
/// `State<S>` is the top of the stack, so `in_state` tests the top and `NextState<S>` replaces it.
/// [`in_stack`](crate::in_stack) tests the whole stack. Covering a state runs
/// [`OnBlur`](crate::OnBlur) instead of `OnExit`, and uncovering it runs
/// [`OnFocus`](crate::OnFocus) instead of `OnEnter`. Setting `NextState<S>` to a covered state exits
/// every state down to and including that state, and then enters it.
///
/// # Panics
/// At startup, if the state `S` has not been initialized.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
/// enum Screen {
///     Play,
///     Menu,
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, bevy::state::app::StatesPlugin, PhasesPlugin));
/// app.insert_state(Screen::Play)
///     .add_plugins(StateStackPlugin::<Screen>::default());
/// let player = app.world_mut().spawn(StateMember(Screen::Play)).id();
/// app.world_mut().resource_mut::<StateStack<Screen>>().push(Screen::Menu);
/// app.update();
/// assert!(app.world().entity(player).contains::<Paused>());
/// ```
pub struct StateStackPlugin<S: States> {
    policies: HashMap<(S, StackEvent), EntityPolicy>,
    /// For each call of `adopting`, the function that adds its observer.
    auto_memberships: Vec<fn(&mut App)>,
}

impl<S: States> Default for StateStackPlugin<S> {
    fn default() -> Self {
        Self {
            policies: HashMap::default(),
            auto_memberships: Vec::new(),
        }
    }
}

impl<S: FreelyMutableState> StateStackPlugin<S> {
    /// Sets the `policy` that is applied to the [members](crate::StateMember) of `state` on `event`.
    /// The defaults are to pause on blur, resume on enter and on focus, and despawn on exit.
    pub fn with_policy(mut self, state: S, event: StackEvent, policy: EntityPolicy) -> Self {
        self.policies.insert((state, event), policy);
        self
    }

    /// Makes each entity to which a `C` is added a member of the top state, unless it is already a
    /// member or has a parent. Resources, observers, systems, windows and gamepads are exempt.
    #[doc(alias = "with_auto_membership")]
    pub fn adopting<C: Component>(mut self) -> Self {
        self.auto_memberships
            .push(|app| _ = app.add_observer(members::add_to_top_state::<S, C>));
        self
    }
}

impl<S: FreelyMutableState> Plugin for StateStackPlugin<S> {
    fn build(&self, app: &mut App) {
        let set_up = (add_transition_systems::<S>, register_stack_rollback::<S>);
        app.init_resource::<StateStack<S>>()
            .insert_resource(Policies(self.policies.clone()))
            .simulate_with::<Cloned<StateMember<S>>>()
            .add_engine_systems(HookSystems::SetUp, set_up)
            .add_observer(members::sync_moved_subtree::<S, Insert<(ChildOf, StateMember<S>)>>)
            .add_observer(members::sync_moved_subtree::<S, Remove<(ChildOf, StateMember<S>)>>);
        let world = app.world_mut();
        let stack = StateStackEntry {
            name: core::any::type_name::<S>(),
            messages: world.register_component::<Messages<StateTransitionEvent<S>>>(),
            stack: world.register_component::<StateStack<S>>(),
            apply: apply_requests::<S>,
        };
        if world.get_resource_or_init::<StateIndex>().add_stack(stack) {
            app.add_engine_systems(HookSystems::ApplyStateStacks, apply_stacks);
            add_marker_ownership(app);
        }
        self.auto_memberships.iter().for_each(|add| add(app));
    }
}

/// Adds the stack's systems to `StateTransition`. It runs at startup, because `StatesPlugin` skips
/// its set-up if that schedule already exists.
fn add_transition_systems<S: FreelyMutableState>(
    mut schedules: ResMut<Schedules>,
    messages: Option<Res<Messages<StateTransitionEvent<S>>>>,
) {
    let name = core::any::type_name::<S>();
    assert!(
        messages.is_some(),
        "`StateStackPlugin<{name}>` requires its state to be initialized: call `init_state` or `insert_state`"
    );
    let policies = members::apply_transition_policies::<S>
        .after(StateTransitionSystems::ExitSchedules)
        .before(StateTransitionSystems::TransitionSchedules);
    let intercept =
        intercept_covered_state::<S>.before(StateTransitionSystems::DependentTransitions);
    schedules.add_systems(StateTransition, (intercept, policies));
}

/// Registers `S` and its stack for rollback, unless `S` is excluded with `not_simulated`. It runs at
/// startup, when all exclusions are known.
fn register_stack_rollback<S: FreelyMutableState>(world: &mut World) {
    let registry = world.resource::<SimulationRegistry>();
    if registry.is_excluded(core::any::type_name::<S>()) {
        world.add_observer(members::reapply_after_restore::<S>);
    } else {
        register_state::<S>(world);
        register_state_resource::<StateStack<S>>(world);
        world.resource_mut::<ActiveStates<S>>().get_covered =
            |world| world.resource::<StateStack<S>>().covered.clone();
        world.add_observer(members::sync_unsimulated_members::<S>);
    }
}
