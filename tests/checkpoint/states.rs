//! Restoring states, state stacks and state-scoped entities.

use bevy::ecs::entity_disabling::Disabled;
use bevy_phases::{EntityPolicy, StackEvent};

use super::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Play,
    Menu,
}

fn get_screen(app: &App) -> Screen {
    *app.world().resource::<State<Screen>>().get()
}

#[test]
fn rollback_runs_no_transition_and_despawns_entities_of_undone_state() {
    let mut app = create_simulation();
    app.init_state::<Screen>().simulate_state::<Screen>();
    let menu_entries = Trace::from_system(&mut app, OnEnter(Screen::Menu), is_resimulating);
    let other_transitions = Trace::from_system(&mut app, OnExit(Screen::Menu), || ());
    app.add_systems(OnEnter(Screen::Play), other_transitions.push_system(()));
    let open_menu = |mut next: ResMut<NextState<Screen>>| next.set(Screen::Menu);
    app.add_systems(Phase::FixedUpdate, open_menu.run_if(is_at_step(1)));
    let hero = app.spawn((Health(1), DespawnOnExit(Screen::Play)));
    let checkpoint = app.checkpoint().unwrap();
    other_transitions.take();
    app.run_frames([30]);
    let button = app.spawn(DespawnOnExit(Screen::Menu));
    assert!(collect_healths(&mut app).is_empty());

    app.rollback_to(&checkpoint).unwrap();
    app.run_frames([10]);
    assert_eq!(
        (get_screen(&app), app.get(hero), app.exists(button)),
        (Screen::Play, Health(1), false)
    );
    app.run_frames([10]);
    assert_eq!(
        (menu_entries.take(), other_transitions.take()),
        (vec![false, true], vec![])
    );
}

#[test]
fn restore_pauses_and_resumes_state_members() {
    for policy in [EntityPolicy::Pause, EntityPolicy::Disable] {
        let mut app = create_simulation();
        let plugin =
            StateStackPlugin::default().with_policy(Screen::Play, StackEvent::Blur, policy);
        app.init_state::<Screen>().add_plugins(plugin);
        let hero = app.spawn((Health(1), StateMember(Screen::Play)));
        let sprite = app.spawn(ChildOf(hero));
        let sky = app.spawn((StateMember(Screen::Play), DespawnOnExit(Screen::Play)));
        let get_suspended_flags = |app: &App| {
            let entities = [hero, sprite, sky].map(|entity| app.world().entity(entity));
            entities.map(|entity| entity.contains::<Paused>() || entity.contains::<Disabled>())
        };
        let update_stack = |app: &mut App, operation: fn(&mut StateStack<Screen>)| {
            operation(&mut app.world_mut().resource_mut());
            app.run_frames([10]);
        };
        let in_play = app.checkpoint().unwrap();
        update_stack(&mut app, |stack| stack.push(Screen::Menu));
        let under_menu = app.checkpoint().unwrap();
        for _ in 0..2 {
            update_stack(&mut app, StateStack::pop);
            assert_eq!(
                (get_screen(&app), get_suspended_flags(&app)),
                (Screen::Play, [false; 3])
            );
            app.rewind_to(&under_menu).unwrap();
            assert_eq!(
                (get_screen(&app), get_suspended_flags(&app)),
                (Screen::Menu, [true; 3])
            );
        }
        let button = app.spawn(StateMember(Screen::Menu));
        app.rewind_to(&in_play).unwrap();
        assert_eq!(
            (get_suspended_flags(&app), app.exists(button)),
            ([false; 3], false)
        );
    }
}

#[test]
fn unsimulated_state_keeps_members_paused_across_restore() {
    let mut app = create_simulation();
    app.init_state::<Screen>()
        .not_simulated::<Screen>()
        .add_plugins(StateStackPlugin::<Screen>::default());
    let hero = app.spawn((Health(1), StateMember(Screen::Play)));
    for (pushed_screen, is_paused) in [(Some(Screen::Menu), true), (None, false)] {
        let before = app.checkpoint().unwrap();
        let mut stack = app.world_mut().resource_mut::<StateStack<Screen>>();
        match pushed_screen {
            Some(screen) => stack.push(screen),
            None => stack.pop(),
        }
        app.run_frames([10]);
        app.rewind_to(&before).unwrap();
        assert_eq!(app.world().entity(hero).contains::<Paused>(), is_paused);
    }
}

#[test]
fn all_state_scope_components_despawn_reversibly() {
    let mut app = create_simulation();
    app.init_state::<Screen>()
        .simulate_state::<Screen>()
        .run_frames([10]);
    app.spawn((Health(1), DespawnOnEnter(Screen::Menu)));
    app.spawn((Health(2), DespawnWhen::<Screen>::new(|_| true)));
    let checkpoint = app.checkpoint().unwrap();
    app.insert_resource(NextState::Pending(Screen::Menu))
        .run_frames([10]);
    assert!(collect_healths(&mut app).is_empty());
    app.rewind_to(&checkpoint).unwrap();
    assert_eq!(collect_healths(&mut app).len(), 2);
}
