//! Discovers the app's state types from the access of the systems in `StateTransition`, because
//! Bevy has no list of them. Also constructs `PreviousState`, which has no public constructor.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_phases_core::ScheduleSurvey;
use bevy_state::state::{
    FreelyMutableState, NextState, PreviousState, State, StateTransitionEvent,
    StateTransitionSystems,
};

/// The resource ids of one state type `S`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StateTypes {
    /// `Messages<StateTransitionEvent<S>>`. It is identified as the resource that the state's
    /// transition system writes and a system in `ExitSchedules` reads.
    pub(crate) messages: ComponentId,
    /// `State<S>`, `PreviousState<S>` and, unless `S` is a computed state, `NextState<S>`.
    pub(crate) values: Vec<ComponentId>,
    /// The resources of the source states that `S` is derived from, including their messages.
    pub(crate) sources: Vec<ComponentId>,
}

/// Returns the resources of each state type, given the survey of the `StateTransition` schedule.
pub(crate) fn collect_state_types(survey: &ScheduleSurvey) -> Vec<StateTypes> {
    let iter_systems = |set: StateTransitionSystems| {
        let systems = survey.systems().iter();
        systems.filter(move |system| system.is_in(set.clone()))
    };
    let exits = Vec::from_iter(iter_systems(StateTransitionSystems::ExitSchedules));
    let is_read_on_exit = |id: &ComponentId| exits.iter().any(|exit| exit.reads(*id));
    let mut states = Vec::new();
    for system in iter_systems(StateTransitionSystems::DependentTransitions) {
        let (read, written) = (system.read_types(), system.written_types());
        if let Some(messages) = written.iter().find(is_read_on_exit) {
            states.push(StateTypes {
                messages,
                values: written.iter().filter(|id| *id != messages).collect(),
                sources: read.iter().filter(|id| !system.writes(*id)).collect(),
            });
        }
    }
    states
}

/// Returns a `PreviousState` that contains `state`, by running a transition from `state` in a
/// temporary world.
pub(crate) fn create_previous_state<S: FreelyMutableState>(state: S) -> PreviousState<S> {
    let (mut world, mut schedule) = (World::new(), Schedule::default());
    world.init_resource::<Messages<StateTransitionEvent<S>>>();
    world.insert_resource(NextState::PendingIfDifferent(state.clone()));
    world.insert_resource(State::new(state));
    S::register_state(&mut schedule);
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule.run(&mut world);
    world
        .remove_resource()
        .expect("a state transition should insert `PreviousState`")
}

#[cfg(test)]
mod tests {
    use bevy_app::App;
    use bevy_state::app::{AppExtStates, StatesPlugin};
    use bevy_state::state::{StateTransition, States};

    use super::*;

    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Screen;

    #[test]
    fn state_resources_are_discovered_from_system_access() {
        let (mut app, mut survey) = (App::new(), ScheduleSurvey::new(StateTransition));
        app.add_plugins(StatesPlugin).init_state::<Screen>();
        survey.update(app.world_mut());
        let world = app.world_mut();
        let mut values = vec![
            world.register_component::<State<Screen>>(),
            world.register_component::<NextState<Screen>>(),
            world.register_component::<PreviousState<Screen>>(),
        ];
        values.sort();
        let expected = StateTypes {
            messages: world.register_component::<Messages<StateTransitionEvent<Screen>>>(),
            values,
            sources: Vec::new(),
        };
        assert_eq!(collect_state_types(&survey), [expected]);
    }

    #[test]
    fn created_previous_state_contains_the_given_value() {
        assert_eq!(*create_previous_state(Screen), Screen);
    }
}
