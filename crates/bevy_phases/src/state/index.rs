//! An index of the app's state types, and of the fixed systems' access to them.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_phases_core::{ScheduleSurvey, StepFootprint};
use bevy_state::state::StateTransition;

use crate::bevy_internals::{StateTypes, collect_state_types};

/// The resources of every state type. Call `refresh_state_index` before reading it.
#[derive(Resource)]
pub(crate) struct StateIndex {
    /// The access of the systems in `StateTransition`.
    survey: ScheduleSurvey,
    /// The [`StepFootprint`] revision at the last rebuild.
    footprint_revision: u64,
    /// The state stacks, sorted by name, so that their order does not depend on plugin order.
    pub(super) stacks: Vec<StateStackEntry>,
    /// Every resource that stores a state or requests a transition.
    pub(super) resources: Vec<ComponentId>,
    /// The state resources that fixed systems read and do not write.
    pub(crate) read_by_steps: Vec<ComponentId>,
    /// The subset of `resources` whose changes can cause a change in `read_by_steps`.
    step_dependencies: Vec<ComponentId>,
    /// Whether a fixed system writes any of `resources`.
    pub(crate) is_written_by_steps: bool,
    /// The resources of each state type.
    pub(crate) types: Vec<StateTypes>,
}

/// The type-erased registration of a `StateStack<S>`.
#[derive(Clone, Copy)]
pub(crate) struct StateStackEntry {
    /// The type name of `S`.
    pub(crate) name: &'static str,
    /// The id of `Messages<StateTransitionEvent<S>>`, which identifies `S` in [`StateTypes`].
    pub(crate) messages: ComponentId,
    /// The id of `StateStack<S>`.
    pub(crate) stack: ComponentId,
    /// Applies the pending pushes and pops.
    pub(crate) apply: fn(&mut World),
}

impl Default for StateIndex {
    fn default() -> Self {
        Self {
            survey: ScheduleSurvey::new(StateTransition),
            footprint_revision: 0,
            stacks: Vec::new(),
            resources: Vec::new(),
            read_by_steps: Vec::new(),
            step_dependencies: Vec::new(),
            is_written_by_steps: false,
            types: Vec::new(),
        }
    }
}

impl StateIndex {
    /// Registers `stack`, and returns whether it is the app's first one.
    pub(crate) fn add_stack(&mut self, stack: StateStackEntry) -> bool {
        self.stacks.push(stack);
        self.stacks.sort_by_key(|stack| stack.name);
        self.stacks.len() == 1
    }

    /// Returns whether the fixed systems or `StateTransition` have changed since the last rebuild.
    pub(super) fn is_stale(&self, world: &World) -> bool {
        self.footprint_revision != world.resource::<StepFootprint>().revision()
            || self.survey.is_stale(world.resource())
    }

    /// Recomputes every field except `stacks`.
    pub(super) fn rebuild(&mut self, world: &mut World) {
        self.survey.update(world);
        let footprint = world.resource::<StepFootprint>();
        self.footprint_revision = footprint.revision();
        self.types = collect_state_types(&self.survey);
        self.resources = self.collect_resources(&self.types);
        self.is_written_by_steps = self.resources.iter().any(|id| footprint.writes(*id));

        let is_read_only = |id: &ComponentId| footprint.reads(*id) && !footprint.writes(*id);
        let values = self.types.iter().flat_map(|state| &state.values);
        self.read_by_steps = values.copied().filter(is_read_only).collect();
        // Start from the states that steps read, and add their source states transitively.
        let states = self.types.iter().cloned();
        let (mut dependencies, mut others): (Vec<_>, Vec<_>) =
            states.partition(|state| state.values.iter().any(is_read_only));
        while let Some(index) = others.iter().position(|other| {
            let mut sources = dependencies.iter().flat_map(|state| &state.sources);
            sources.any(|id| *id == other.messages)
        }) {
            dependencies.push(others.swap_remove(index));
        }
        self.step_dependencies = self.collect_resources(&dependencies);
    }

    /// Returns the value resources of `states`, followed by their `StateStack` resources.
    fn collect_resources(&self, states: &[StateTypes]) -> Vec<ComponentId> {
        let has_state = |messages| states.iter().any(|state| state.messages == messages);
        let stacks = self.stacks.iter().filter(|entry| has_state(entry.messages));
        let values = states.iter().flat_map(|state| &state.values).copied();
        values.chain(stacks.map(|entry| entry.stack)).collect()
    }

    /// [`is_any_state_changed`] for only the states that steps read, and their source states.
    pub(crate) fn is_step_dependency_changed(&self, world: &World, since: Tick) -> bool {
        is_any_changed(world, &self.step_dependencies, since)
    }
}

/// Returns whether any state has changed, or had a transition requested, after the tick `since`.
pub(super) fn is_any_state_changed(world: &World, since: Tick) -> bool {
    is_any_changed(world, &world.resource::<StateIndex>().resources, since)
}

/// Returns whether any of `resources` exists and has changed after the tick `since`.
fn is_any_changed(world: &World, resources: &[ComponentId], since: Tick) -> bool {
    let now = world.read_change_tick();
    resources
        .iter()
        .filter_map(|id| world.get_resource_change_ticks_by_id(*id))
        .any(|ticks| ticks.is_changed(since, now))
}
