//! The state stack: push and pop, transition schedules, and entity policies.

use bevy::ecs::entity_disabling::Disabled;
use bevy_phases::{EntityPolicy, StackEvent};

use crate::support::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Play,
    Menu,
    Options,
}

use Screen::*;

/// Creates an app with `plugin` that has entered `Play`, and a trace of its enter, exit, blur and
/// focus schedules.
fn create_stack_app(plugin: StateStackPlugin<Screen>) -> (App, Trace<String>) {
    let (mut app, trace) = (create_game(), Trace::new());
    app.add_plugins(plugin).init_state::<Screen>();
    for state in [Play, Menu, Options] {
        let record_event = |event| trace.push_system(format!("{event} {state:?}"));
        app.add_systems(OnEnter(state), record_event("enter"))
            .add_systems(OnExit(state), record_event("exit"))
            .add_systems(OnBlur(state), record_event("blur"))
            .add_systems(OnFocus(state), record_event("focus"));
    }
    app.run_frames([0]);
    assert_eq!(trace.take(), ["enter Play"]);
    (app, trace)
}

/// Applies `change` to the state stack and runs a frame of one step.
fn update_stack(app: &mut App, change: impl FnOnce(&mut StateStack<Screen>)) {
    change(&mut app.world_mut().resource_mut());
    app.run_frames([10]);
}

/// Requests `screen` through `NextState` and runs a frame of `delta_ms` milliseconds.
fn set_screen(app: &mut App, screen: Screen, delta_ms: u64) {
    app.insert_resource(NextState::Pending(screen));
    app.run_frames([delta_ms]);
}

fn has_component<C: Component>(app: &App, entity: Entity) -> bool {
    app.world().entity(entity).contains::<C>()
}

#[test]
fn covered_state_runs_only_blur_and_focus_schedules() {
    let (mut app, trace) = create_stack_app(default());
    let level = app.spawn(DespawnOnExit(Play));
    update_stack(&mut app, |stack| stack.push(Menu));
    let menu = app.spawn(DespawnOnExit(Menu));
    app.run_frames([10]);
    update_stack(&mut app, StateStack::pop);
    app.run_frames([10]);
    let expected = ["blur Play", "enter Menu", "exit Menu", "focus Play"];
    assert_eq!(trace.take(), expected);
    assert!(app.exists(level) && !app.exists(menu));
}

#[test]
fn in_state_matches_top_and_in_stack_matches_any_entry() {
    let (mut app, _) = create_stack_app(default());
    let in_state_flags = Trace::from_system(&mut app, Phase::FixedUpdate, in_state(Play));
    let in_stack_flags = Trace::from_system(&mut app, Phase::FixedUpdate, in_stack(Play));
    update_stack(&mut app, |stack| stack.push(Menu));
    update_stack(&mut app, StateStack::pop);
    set_screen(&mut app, Options, 10);
    assert_eq!(in_state_flags.take(), [false, true, false]);
    assert_eq!(in_stack_flags.take(), [true, true, false]);
}

#[test]
fn requests_apply_in_order_and_next_state_replaces_top() {
    let (mut app, trace) = create_stack_app(default());
    update_stack(&mut app, |stack| {
        stack.push(Menu);
        stack.push(Options);
        stack.pop();
    });
    set_screen(&mut app, Options, 10);
    assert_eq!(
        trace.take().join(", "),
        "blur Play, enter Menu, blur Menu, enter Options, exit Options, focus Menu, \
         exit Menu, enter Options"
    );
    let stack = app.world().resource::<StateStack<Screen>>();
    assert_eq!(stack.covered(), [Play]);
}

#[test]
fn invalid_request_warns_and_leaves_stack_unchanged() {
    let (mut app, trace) = create_stack_app(default());
    let warnings = capture_warnings(|| {
        update_stack(&mut app, StateStack::pop);
        update_stack(&mut app, |stack| stack.push(Play));
    });
    assert_contains_all(warnings.join("\n"), &["not popped", "not pushed"]);
    assert!(trace.take().is_empty());
}

#[test]
fn members_pause_resume_and_despawn_by_default() {
    let (mut app, _) = create_stack_app(default());
    let member = app.spawn((StateMember(Play), Ttl::new(ms(1000))));
    let child = app.spawn(ChildOf(member));
    let already_paused = app.spawn((StateMember(Play), Paused));
    let non_member = app.spawn(());
    update_stack(&mut app, |stack| stack.push(Menu));
    let late_member = app.spawn(StateMember(Play));
    let button = app.spawn(StateMember(Menu));
    let entities = [member, child, late_member, already_paused, non_member];
    let get_paused = |app: &App| entities.map(|entity| has_component::<Paused>(app, entity));
    assert_eq!(get_paused(&app), [true, true, true, true, false]);
    assert_eq!(app.get::<Ttl>(member).remaining(), ms(1000));

    update_stack(&mut app, StateStack::pop);
    assert_eq!(get_paused(&app), [false, false, false, true, false]);
    assert!(!app.exists(button));

    set_screen(&mut app, Options, 10);
    let alive = [member, child, non_member].map(|entity| app.exists(entity));
    assert_eq!(alive, [false, false, true]);
}

#[test]
fn policies_are_configurable_per_state() {
    let plugin = StateStackPlugin::default()
        .with_policy(Play, StackEvent::Blur, EntityPolicy::Disable)
        .with_policy(Menu, StackEvent::Exit, EntityPolicy::Disable);
    let (mut app, _) = create_stack_app(plugin);
    let members = [Play, Menu].map(|state| app.spawn(StateMember(state)));
    let get_disabled = |app: &App| members.map(|entity| has_component::<Disabled>(app, entity));
    for _ in 0..2 {
        update_stack(&mut app, |stack| stack.push(Menu));
        assert_eq!(get_disabled(&app), [true, false]);
        update_stack(&mut app, StateStack::pop);
        assert_eq!(get_disabled(&app), [false, true]);
    }
}

#[test]
fn automatic_membership_excludes_engine_entities() {
    #[derive(Resource)]
    #[require(Name::new("score"))]
    struct Score;

    let (mut app, _) = create_stack_app(StateStackPlugin::default().adopting::<Name>());
    app.insert_resource(Score);
    let enemy = app.spawn(Name::new("enemy"));
    let observer = app.spawn((
        Name::new("observer"),
        Observer::new(|_: On<Add<Paused>>| ()),
    ));
    let window = app.spawn((Name::new("window"), Window::default()));
    let gamepad = app.spawn(());
    app.set_gamepad_connected(gamepad, true);
    app.run_frames([10]);
    set_screen(&mut app, Menu, 10);
    let alive = [enemy, observer, window, gamepad].map(|entity| app.exists(entity));
    assert_eq!(alive, [false, true, true, true]);
    assert!(app.world().contains_resource::<Score>());
}

#[test]
fn stack_without_initialized_state_panics() {
    let mut app = create_game();
    app.add_plugins(StateStackPlugin::<Screen>::default());
    let message = capture_panic_message(|| app.run_frames([1]));
    assert_contains_all(message, &["init_state"]);
}

#[test]
fn state_changes_after_requesting_step_at_any_frame_rate() {
    let changes: [fn(&mut World); 2] = [
        |world| world.insert_resource(NextState::Pending(Menu)),
        |world| world.resource_mut::<StateStack<Screen>>().push(Menu),
    ];
    for change in changes {
        for delta_ms in [4, 100] {
            let (mut app, steps) = (create_stack_app(default()).0, Trace::new());
            let record_step = steps.push_step_count_system().run_if(in_state(Play));
            app.add_systems(Phase::FixedUpdate, record_step)
                .add_systems(Phase::FixedUpdate, change.every_with_offset(100, 2))
                .run_frames(vec![delta_ms; 100 / delta_ms as usize]);
            assert_eq!(steps.take(), [0, 1, 2]);
        }
    }
}

#[test]
fn key_pressed_in_popped_state_is_not_delivered_to_focused_state() {
    let (mut app, _) = create_stack_app(default());
    update_stack(&mut app, |stack| stack.push(Menu));
    let presses = Trace::new();
    let is_space_pressed = |keys: Res<ButtonInput<KeyCode>>| keys.just_pressed(KeyCode::Space);
    let record_press = is_space_pressed.pipe(presses.push_input_system());
    app.add_systems(Phase::FixedUpdate, record_press.run_if(in_state(Play)))
        .run_frames([10]);
    app.set_key(KeyCode::Space, true);
    app.run_frames([3]);
    update_stack(&mut app, StateStack::pop);
    assert_eq!(presses.take(), [false]);
}

#[test]
fn setting_covered_state_exits_states_above_and_reenters_it() {
    let (mut app, trace) = create_stack_app(default());
    let old_entities = [app.spawn(StateMember(Play)), app.spawn(DespawnOnExit(Play))];
    let spawn =
        |mut commands: Commands| _ = commands.spawn((StateMember(Play), DespawnOnExit(Play)));
    let change = OnTransition {
        exited: Options,
        entered: Play,
    };
    app.add_systems(OnEnter(Play), spawn)
        .add_systems(change, trace.push_system("change".into()));
    update_stack(&mut app, |stack| {
        stack.push(Menu);
        stack.push(Options);
    });
    _ = trace.take();
    set_screen(&mut app, Play, 1);
    let expected = "exit Options, exit Menu, exit Play, change, enter Play";
    assert_eq!(trace.take().join(", "), expected);

    let world = app.world_mut();
    let mut members = world.query_filtered::<Has<Paused>, With<StateMember<Screen>>>();
    assert!(!members.single(world).unwrap());
    assert_eq!(world.resource::<StateStack<Screen>>().covered(), []);
    assert_eq!(**world.resource::<PreviousState<Screen>>(), Options);
    assert_eq!(old_entities.map(|entity| app.exists(entity)), [false; 2]);
}

#[test]
fn previous_state_tracks_pushes_and_pops() {
    let (mut app, _) = create_stack_app(default());
    let read_previous = |state: Res<PreviousState<Screen>>| **state;
    let on_enter = Trace::from_system(&mut app, OnEnter(Menu), read_previous);
    let on_focus = Trace::from_system(&mut app, OnFocus(Options), read_previous);
    set_screen(&mut app, Options, 1);
    update_stack(&mut app, |stack| stack.push(Menu));
    update_stack(&mut app, StateStack::pop);
    assert_eq!(on_enter.take(), [Options]);
    assert_eq!(on_focus.take(), [Menu]);
}

#[test]
fn policy_tracks_entities_added_to_or_removed_from_covered_hierarchy() {
    for policy in [EntityPolicy::Pause, EntityPolicy::Disable] {
        let plugin = StateStackPlugin::default().with_policy(Play, StackEvent::Blur, policy);
        let (mut app, _) = create_stack_app(plugin);
        let [member, reassigned] = [(); 2].map(|()| app.spawn(StateMember(Play)));
        let [orphan, reparented] = [(); 2].map(|()| app.spawn(ChildOf(member)));
        let (grandchild, non_member) = (app.spawn(ChildOf(orphan)), app.spawn(()));
        update_stack(&mut app, |stack| stack.push(Menu));
        let late_child = app.spawn(ChildOf(member));
        let world = app.world_mut();
        world.entity_mut(orphan).remove::<ChildOf>();
        world.entity_mut(reparented).insert(ChildOf(non_member));
        world.entity_mut(reassigned).insert(StateMember(Menu));
        let is_suspended = |app: &App, entity| {
            has_component::<Paused>(app, entity) || has_component::<Disabled>(app, entity)
        };
        let entities = [
            member, late_child, orphan, grandchild, reparented, reassigned,
        ];
        let suspended = entities.map(|entity| is_suspended(&app, entity));
        assert_eq!(suspended, [true, true, false, false, false, false]);
        update_stack(&mut app, StateStack::pop);
        assert!(!is_suspended(&app, late_child));
    }
}

#[test]
fn pop_preserves_pauses_by_user_and_by_other_stacks() {
    #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
    struct Layer(u8);

    let mut app = create_game();
    app.add_plugins((
        StateStackPlugin::<Screen>::default(),
        StateStackPlugin::<Layer>::default(),
    ))
    .init_state::<Screen>()
    .insert_state(Layer(0));
    let user_paused = app.spawn(StateMember(Play));
    let shared = app.spawn((StateMember(Play), StateMember(Layer(0))));
    update_stack(&mut app, |stack| stack.push(Menu));
    app.world_mut().entity_mut(user_paused).insert(Paused);
    app.world_mut()
        .resource_mut::<StateStack<Layer>>()
        .push(Layer(1));
    update_stack(&mut app, StateStack::pop);
    let get_paused =
        |app: &App| [user_paused, shared].map(|entity| has_component::<Paused>(app, entity));
    assert_eq!(get_paused(&app), [true, true]);
    app.world_mut().resource_mut::<StateStack<Layer>>().pop();
    app.run_frames([1]);
    assert_eq!(get_paused(&app), [true, false]);
}
