//! Restoring entities, relationships, resources and query iteration order.

use bevy::ecs::entity_disabling::Disabled;
use proptest::prelude::*;

use super::*;

#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[component(storage = "SparseSet")]
struct Burning(u32);

#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[relationship(relationship_target = Followers)]
struct Follows(Entity);

#[derive(Component, Clone)]
#[relationship_target(relationship = Follows, linked_spawn)]
struct Followers(Vec<Entity>);

/// A component that is not `Clone`, like a playing sound.
#[derive(Component)]
struct Sound(u32);

#[test]
fn retired_subtree_is_restored_with_same_entity_ids() {
    let mut app = create_simulation();
    let level = app.spawn(());
    let [first, coin, last] = [1, 2, 3].map(|health| app.spawn((Health(health), ChildOf(level))));
    let sound = app.spawn((Sound(7), ChildOf(coin), Transform::from_xyz(1.0, 0.0, 0.0)));
    let checkpoint = app.checkpoint().unwrap();
    app.world_mut().entity_mut(coin).retire();

    let mut sounds = app.world_mut().query::<(&Sound, Has<Disabled>)>();
    let get_children = |app: &App| app.world().get::<Children>(level).unwrap().to_vec();
    assert_eq!(
        (collect_healths(&mut app), get_children(&app)),
        (vec![1, 3], vec![first, last])
    );
    assert_eq!(sounds.iter(app.world()).count(), 0);

    app.rewind_to(&checkpoint).unwrap();
    assert_eq!(
        (app.get(coin), get_children(&app)),
        (Health(2), vec![first, coin, last])
    );
    let (restored_sound, is_disabled) = sounds.get(app.world(), sound).unwrap();
    assert_eq!((restored_sound.0, is_disabled), (7, false));
    assert_eq!(app.get::<Transform>(sound).translation.x, 1.0);
}

#[test]
fn retired_entity_is_despawned_once_no_checkpoint_references_it() {
    let mut app = create_simulation();
    let [unreferenced, old] = [0, 1].map(|health| app.spawn(Health(health)));
    app.world_mut().entity_mut(unreferenced).retire();
    let first = app.checkpoint().unwrap();
    let new = app.spawn(Health(2));
    let second = app.checkpoint().unwrap();
    let newest = app.spawn(Health(3));
    for entity in [old, new, newest] {
        app.world_mut().commands().entity(entity).retire();
    }
    let step_and_check_existence = |app: &mut App| {
        app.step_fixed(1).unwrap();
        [unreferenced, old, new, newest].map(|entity| app.exists(entity))
    };
    assert_eq!(
        step_and_check_existence(&mut app),
        [false, true, true, false]
    );
    drop(second);
    assert_eq!(
        step_and_check_existence(&mut app),
        [false, true, false, false]
    );
    drop(first);
    assert_eq!(step_and_check_existence(&mut app), [false; 4]);
}

#[test]
fn retire_triggers_one_removal_and_restore_sets_is_restoring() {
    let (mut app, removals) = (create_simulation(), Trace::new());
    let removed_counts = Trace::from_system(
        &mut app,
        Phase::FixedUpdate,
        |mut removed: Removed<Sound>| removed.read().count(),
    );
    let observer_trace = removals.clone();
    let observe = move |_: On<Remove<(Health, Sound)>>| observer_trace.push(());
    app.add_observer(observe.run_if(not(is_restoring)));
    let entity = app.spawn((Health(1), Sound(0)));
    let checkpoint = app.checkpoint().unwrap();
    app.spawn(Health(2));
    app.rewind_to(&checkpoint).unwrap();
    app.world_mut().entity_mut(entity).retire();
    drop(checkpoint);
    app.run_frames([10; 3]);
    assert!(!app.exists(entity));
    assert_eq!(
        (removals.take().len(), removed_counts.take()),
        (1, vec![1, 0, 0])
    );
}

#[test]
fn linked_relationship_source_is_retired_and_restored_with_target() {
    let mut app = create_simulation();
    app.simulate::<Follows>();
    let leader = app.spawn(Health(1));
    let follower = app.spawn((Health(2), Follows(leader)));
    let checkpoint = app.checkpoint().unwrap();
    app.world_mut().entity_mut(leader).retire();
    assert!(collect_healths(&mut app).is_empty());
    app.rewind_to(&checkpoint).unwrap();
    assert_eq!(app.get::<Followers>(leader).0, [follower]);
    assert_eq!(app.get::<Health>(follower), Health(2));
}

#[test]
fn unsimulated_entities_are_not_restored() {
    let mut app = create_simulation();
    let hero = app.spawn((Health(1), Transform::default()));
    let [camera, prop] = [(); 2].map(|()| app.spawn((Transform::default(), ChildOf(hero))));
    let checkpoint = app.checkpoint().unwrap();
    for entity in [hero, camera, prop] {
        app.world_mut()
            .entity_mut(entity)
            .insert(Transform::from_xyz(5.0, 0.0, 0.0));
    }
    let group = app.spawn(());
    let car = app.spawn((Health(2), ChildOf(group)));
    app.world_mut().entity_mut(camera).insert(ChildOf(car));
    app.world_mut().entity_mut(prop).insert(Ttl::new(ms(0)));
    app.step_fixed(1).unwrap();

    app.rewind_to(&checkpoint).unwrap();
    app.step_fixed(1).unwrap();
    let x_positions = [hero, camera, prop].map(|entity| app.get::<Transform>(entity).translation.x);
    assert_eq!(x_positions, [0.0, 5.0, 5.0]);
    assert_eq!([group, car].map(|entity| app.exists(entity)), [false; 2]);
    assert_eq!(app.get::<ChildOf>(prop).parent(), hero);
}

#[test]
fn restore_undoes_resource_insertion_and_removal() {
    #[derive(Resource, Reflect, Clone)]
    struct Boss;

    let mut app = create_simulation();
    let checkpoint = app.simulate::<Boss>().checkpoint().unwrap();
    for _ in 0..2 {
        app.insert_resource(Boss)
            .world_mut()
            .remove_resource::<Score>();
        app.rewind_to(&checkpoint).unwrap();
        assert!(!app.world().contains_resource::<Boss>());
        assert_eq!(get_score(&app), 0);
    }
}

#[test]
fn restore_drops_delayed_commands_of_undone_steps() {
    let mut app = create_simulation();
    let queue_delayed_command = |mut commands: Commands| {
        let increment_score = |world: &mut World| world.resource_mut::<Score>().0 += 1;
        commands.delayed().duration(ms(50)).queue(increment_score);
    };
    app.add_systems(
        Phase::FixedUpdate,
        queue_delayed_command.run_if(is_at_step(1)),
    );
    let checkpoint = app.checkpoint().unwrap();
    app.step_fixed(3).unwrap();
    app.rewind_to(&checkpoint).unwrap();
    app.step_fixed(20).unwrap();
    assert_eq!(get_score(&app), 1);
}

#[test]
fn rollback_removes_observers_of_undone_steps() {
    #[derive(EntityEvent)]
    struct Interact(Entity);

    let mut app = create_simulation();
    let hero = app.spawn(Health(1));
    let add_observer = move |mut commands: Commands| {
        commands
            .entity(hero)
            .observe(|_: On<Interact>, mut score: ResMut<Score>| score.0 += 1);
    };
    app.add_systems(Phase::FixedUpdate, add_observer.run_if(is_at_step(0)));
    let checkpoint = app.checkpoint().unwrap();
    for _ in 0..2 {
        app.rollback_to(&checkpoint).unwrap();
        app.step_fixed(1).unwrap();
    }
    app.world_mut().trigger(Interact(hero));
    assert_eq!(get_score(&app), 1);
}

/// Formats the entities that have `Health`: first all of them, sorted, and then those without a
/// parent or children, in query iteration order.
fn describe_entities(app: &mut App) -> Vec<String> {
    let world = app.world_mut();
    type Row<'first_index> = (
        Entity,
        Option<&'first_index Burning>,
        Option<&'first_index ChildOf>,
        Option<&'first_index Children>,
    );
    let mut rows = world.query_filtered::<Row, With<Health>>();
    let mut lines = Vec::from_iter(rows.iter(world).map(|row| format!("{row:?}")));
    lines.sort();
    // Iteration order is guaranteed only within a table.
    let mut same_table =
        world.query_filtered::<(Entity, &Health), (Without<ChildOf>, Without<Children>)>();
    lines.extend(same_table.iter(world).map(|row| format!("{row:?}")));
    lines
}

proptest! {
    #![proptest_config(create_seeded_config(48))]

    #[test]
    fn every_checkpoint_restores_its_world_after_random_edits(
        edits in prop::collection::vec((0..12u8, any::<[prop::sample::Index; 2]>()), 0..80),
    ) {
        let mut app = create_simulation();
        app.simulate::<Burning>();
        (0..300).for_each(|health| _ = app.spawn(Health(health)));
        let mut saved = vec![(app.checkpoint().unwrap(), describe_entities(&mut app))];
        for (value, (edit, [first_index, second_index])) in (1000..).zip(edits) {
            let world = app.world_mut();
            let entities = Vec::from_iter(world.query_filtered::<Entity, With<Health>>().iter(world));
            let [entity, other] = [first_index, second_index].map(|index| entities[index.index(entities.len())]);
            let is_root = !world.entity(other).contains::<ChildOf>();
            let mut target = world.entity_mut(entity);
            match edit {
                0 => _ = world.spawn(Health(value)),
                1 | 2 => target.retire(),
                3 => target.get_mut::<Health>().unwrap().0 = value,
                4 => _ = target.insert(Burning(value)),
                5 => _ = target.remove::<(Burning, Health)>(),
                6 if is_root && entity != other => _ = target.insert(ChildOf(other)),
                7 => _ = world.spawn((Health(value), ChildOf(entity))),
                8 if saved.len() > 1 => _ = saved.remove(first_index.index(saved.len())),
                9 => {
                    saved.truncate(first_index.index(saved.len()) + 1);
                    let (checkpoint, expected) = saved.last().unwrap();
                    app.rewind_to(checkpoint).unwrap();
                    assert_same_lines(expected, &describe_entities(&mut app));
                }
                _ => saved.push((app.checkpoint().unwrap(), describe_entities(&mut app))),
            }
        }
        while let Some((checkpoint, expected)) = saved.pop() {
            app.rewind_to(&checkpoint).unwrap();
            assert_same_lines(&expected, &describe_entities(&mut app));
        }
    }
}

#[test]
fn marker_components_keep_the_type_paths_that_scenes_store() {
    #[derive(States, Reflect, Clone, Debug, PartialEq, Eq, Hash)]
    struct Level;

    let modules = [
        Simulated::module_path(),
        Paused::module_path(),
        Ttl::module_path(),
        StateMember::<Level>::module_path(),
    ];
    let expected = [
        "bevy_phases::simulation::simulated",
        "bevy_phases::simulation::paused",
        "bevy_phases::gameplay::ttl",
        "bevy_phases::gameplay::state::members",
    ];
    assert_eq!(modules, expected.map(Some));
}
