//! Applies entity policies to the members of the states in a stack.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::event::EventPattern;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_ecs::resource::IsResource;
use bevy_ecs::system::SystemIdMarker;
use bevy_ecs::world::DeferredWorld;
use bevy_input::gamepad::GamepadSettings;
use bevy_phases_core::Retired;
use bevy_platform::collections::HashMap;
use bevy_reflect::prelude::*;
use bevy_state::state::{State, StateTransitionEvent, States};
use bevy_window::{Monitor, Window};

use super::pause_ownership::{acquire_marker, has_stack_marker, release_marker};
use super::stack::StateStack;
use crate::checkpoint::participant::HistoryStage;
use crate::checkpoint::{RestoreInProgress, StateRestored, retire_or_despawn};
use crate::registry::{Simulated, is_subtree_simulated};
use crate::state::Paused;

/// Makes an entity a member of a state in a [`StateStack`]. Each [`EntityPolicy`] of the state
/// applies to the entity and its descendants, except descendants with their own `StateMember<S>`.
#[derive(Component, Reflect, Clone, Debug, PartialEq, Eq)]
#[reflect(Component)]
// Bevy scenes store this path, so it does not follow the module.
#[type_path = "bevy_phases::gameplay::state::members"]
pub struct StateMember<S: States>(pub S);

/// A change of a state's position in a [`StateStack`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackEvent {
    /// The state is pushed, or replaces the top state.
    Enter,
    /// Another state is pushed over the state.
    Blur,
    /// The state is the top again after a pop.
    Focus,
    /// The state is popped or replaced.
    Exit,
}

/// The operation that is applied to a state's members on a [`StackEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityPolicy {
    /// Leaves the members unchanged.
    Keep,
    /// Inserts [`Paused`]. The members are still rendered.
    Pause,
    /// Inserts Bevy's `Disabled`, which excludes the members from queries.
    Disable,
    /// Removes the markers that `Pause` and `Disable` inserted, but not those that user code inserted.
    Resume,
    /// Despawns the members, or [retires](crate::Retire) them if they are simulated.
    Despawn,
}

/// The policies that `StateStackPlugin::with_policy` has set.
#[derive(Resource)]
pub(super) struct Policies<S: States>(pub(super) HashMap<(S, StackEvent), EntityPolicy>);

/// Returns the configured policy of `state` for `event`, or the default policy for `event`.
fn get_policy<S: States>(world: &World, state: &S, event: StackEvent) -> EntityPolicy {
    let policies = &world.resource::<Policies<S>>().0;
    match (policies.get(&(state.clone(), event)), event) {
        (Some(policy), _) => *policy,
        (None, StackEvent::Enter | StackEvent::Focus) => EntityPolicy::Resume,
        (None, StackEvent::Blur) => EntityPolicy::Pause,
        (None, StackEvent::Exit) => EntityPolicy::Despawn,
    }
}

/// Applies the policy of `state` for `event` to the members of `state` and their descendants.
pub(super) fn apply_policy<S: States>(world: &mut World, state: &S, event: StackEvent) {
    let policy = get_policy(world, state, event);
    let members = find_members::<S>(world, |member_state| member_state == state);
    visit_subtrees::<S>(world, members, |node| apply_to_entity::<S>(node, policy));
}

/// Returns the members, including disabled ones, whose state satisfies `filter`.
fn find_members<S: States>(world: &mut World, filter: impl Fn(&S) -> bool) -> Vec<Entity> {
    let mut query = world.query_filtered::<(Entity, &StateMember<S>), Allow<Disabled>>();
    let members = query.iter(world).filter(|(_, member)| filter(&member.0));
    members.map(|(entity, _)| entity).collect()
}

/// Updates the members that are not simulated after a restore has changed the stack. The checkpoint
/// has already restored the markers of the simulated ones.
pub(super) fn sync_unsimulated_members<S: States>(
    restored: On<StateRestored<S>>,
    mut commands: Commands,
) {
    let exited = restored.0.clone();
    commands.queue(move |world: &mut World| {
        for state in &exited {
            let policy = get_policy(world, state, StackEvent::Exit);
            let mut members = find_members::<S>(world, |member_state| member_state == state);
            members.retain(|member| !is_subtree_simulated(world, *member));
            visit_subtrees::<S>(world, members, |node| apply_to_entity::<S>(node, policy));
        }
        for member in find_members::<S>(world, |state| !exited.contains(state)) {
            sync_subtree::<S>(world, member, |node| !node.contains::<Simulated>());
        }
    });
}

/// Reapplies the policies of a stack that is not rolled back, which overrides the markers that a
/// restore has given its members.
pub(super) fn reapply_after_restore<S: States>(stage: On<HistoryStage>, mut commands: Commands) {
    if *stage == HistoryStage::Restored {
        commands.queue(|world: &mut World| {
            for member in find_members::<S>(world, |_| true) {
                sync_subtree::<S>(world, member, |_| true);
            }
        });
    }
}

/// Calls `visit` on `entities` and their descendants, except for retired entities.
fn visit_subtrees<S: States>(
    world: &mut World,
    mut entities: Vec<Entity>,
    visit: impl Fn(EntityWorldMut),
) {
    while let Some(entity) = entities.pop() {
        let children = world.get::<Children>(entity).into_iter().flatten();
        // A child with its own `StateMember` gets the policies of its own state.
        entities.extend(children.filter(|child| world.get::<StateMember<S>>(**child).is_none()));
        if let Ok(entity) = world.get_entity_mut(entity)
            && !entity.contains::<Retired>()
        {
            visit(entity);
        }
    }
}

/// Applies `policy` to `entity` on behalf of the stack of `S`.
fn apply_to_entity<S: States>(mut entity: EntityWorldMut, policy: EntityPolicy) {
    let id = entity.id();
    match policy {
        EntityPolicy::Keep => {}
        EntityPolicy::Pause => acquire_marker::<Paused, S>(&mut entity),
        EntityPolicy::Disable => acquire_marker::<Disabled, S>(&mut entity),
        EntityPolicy::Resume => {
            release_marker::<Paused, S>(&mut entity);
            release_marker::<Disabled, S>(&mut entity);
        }
        EntityPolicy::Despawn => retire_or_despawn(entity.into_world_mut(), id),
    }
}

/// Applies the exit and enter policies of the latest transition, whether a pop, a push or
/// `NextState` caused it. It runs after `OnExit` and before `OnEnter`.
pub(super) fn apply_transition_policies<S: States>(
    world: &mut World,
    mut cursor: Local<MessageCursor<StateTransitionEvent<S>>>,
) {
    if let Some(transition) = cursor.read(world.resource()).last().cloned()
        && (transition.exited != transition.entered || transition.allow_same_state_transitions)
    {
        if let Some(state) = &transition.exited {
            apply_policy(world, state, StackEvent::Exit);
        }
        if let Some(state) = &transition.entered {
            apply_policy(world, state, StackEvent::Enter);
        }
    }
}

/// Queues [`sync_subtree`] for an entity whose parent or membership has changed, unless a restore
/// changed it or no marker can be affected.
pub(super) fn sync_moved_subtree<S: States, E: EventPattern<Event: EntityEvent>>(
    moved: On<E>,
    mut world: DeferredWorld,
) {
    let entity = moved.event_target();
    let has_covered_states = !world.resource::<StateStack<S>>().covered().is_empty();
    if (has_covered_states || world.get_entity(entity).is_ok_and(has_stack_marker))
        && !RestoreInProgress::is_set(&world)
    {
        let sync = move |world: &mut World| sync_subtree::<S>(world, entity, |_| true);
        world.commands().queue(sync);
    }
}

/// Applies the policy of the nearest member at or above `root` to the subtree of `root`, and releases
/// this stack's other markers. Only entities that satisfy `filter` are changed.
fn sync_subtree<S: States>(world: &mut World, root: Entity, filter: fn(&EntityWorldMut) -> bool) {
    let get_parent = |child: &EntityRef| world.get_entity(child.get::<ChildOf>()?.parent()).ok();
    let mut ancestors = core::iter::successors(world.get_entity(root).ok(), get_parent);
    let member = ancestors.find_map(|node| Some((node, &node.get::<StateMember<S>>()?.0)));
    let top = world.get_resource::<State<S>>().map(State::get);
    let covered = world.resource::<StateStack<S>>().covered();
    let policy = match member {
        Some((_, state)) if covered.contains(state) => get_policy(world, state, StackEvent::Blur),
        // An exit policy may have paused or disabled the members until the state is entered again.
        Some((member, state)) if top != Some(state) && has_stack_marker(member) => return,
        _ => EntityPolicy::Keep,
    };
    visit_subtrees::<S>(world, vec![root], |mut entity| {
        if filter(&entity) {
            if policy != EntityPolicy::Pause {
                release_marker::<Paused, S>(&mut entity);
            }
            if policy != EntityPolicy::Disable {
                release_marker::<Disabled, S>(&mut entity);
            }
            apply_to_entity::<S>(entity, policy);
        }
    });
}

/// Matches the entities that Bevy manages. Gamepads are matched by `GamepadSettings`, which they keep
/// while they are disconnected.
type EngineEntity = Or<(
    With<IsResource>,
    With<Observer>,
    With<SystemIdMarker>,
    With<Window>,
    With<Monitor>,
    With<GamepadSettings>,
)>;

/// Matches the entities that never become members automatically.
type Exempt<S> = Or<(EngineEntity, With<ChildOf>, With<StateMember<S>>)>;

/// Makes an entity to which `C` was added a member of the top state, unless it is [`Exempt`].
pub(super) fn add_to_top_state<S: States, C: Component>(
    added: On<Add<C>>,
    exempt: Query<(), (Exempt<S>, Allow<Disabled>)>,
    top: Option<Res<State<S>>>,
    mut commands: Commands,
) {
    if let Some(top) = top.filter(|_| !exempt.contains(added.entity)) {
        let member = StateMember(top.get().clone());
        commands.entity(added.entity).try_insert_if_new(member);
    }
}
