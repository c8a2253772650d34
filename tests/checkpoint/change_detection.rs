//! Change detection after a restore, in fixed systems and in frame systems.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::schedule::ScheduleLabel;

use super::*;

fn count_changed(query: Query<&Health, Changed<Health>>) -> usize {
    query.count()
}

fn count_added(query: Query<&Health, Added<Health>>) -> usize {
    query.count()
}

/// Changes one `Health` and the `Score`, and spawns an entity with `Health`.
fn modify_and_spawn(
    mut query: Query<&mut Health>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) {
    query
        .iter_mut()
        .take(1)
        .for_each(|mut health| health.0 += 1);
    score.0 += 1;
    commands.spawn(Health(0));
}

#[test]
fn fixed_systems_detect_same_changes_after_rollback() {
    let schedules = [
        Phase::FixedFirst.intern(),
        FixedPreUpdate.intern(),
        FixedLast.intern(),
    ];
    for (schedule, steps_before) in schedules
        .into_iter()
        .flat_map(|schedule| (3..7).map(move |steps| (schedule, steps)))
    {
        let mut app = create_simulation();
        let trace = Trace::new();
        let detectors = (
            count_changed.pipe(trace.push_input_system()),
            count_added.pipe(trace.push_input_system()),
            count_changed.pipe(trace.push_input_system()).every(4),
            trace.push_system(99).run_if(resource_changed::<Score>),
        );
        app.add_systems(schedule, detectors.chain())
            .add_systems(Phase::FixedUpdate, modify_and_spawn.every(3));
        (0..3).for_each(|health| _ = app.spawn(Health(health)));
        app.run_frames([10 * steps_before]);
        let checkpoint = app.checkpoint().unwrap();
        trace.take();
        app.run_frames([90]);
        let expected = trace.take();
        for frames in [&[90][..], &[0, 0, 0, 10, 80]] {
            app.rollback_to(&checkpoint).unwrap();
            app.run_frames(frames.iter().copied());
            assert_eq!(trace.take(), expected, "{schedule:?} after {steps_before}");
        }
    }
}

#[test]
fn frame_systems_see_restored_values_as_changed_once_and_never_added() {
    for frame_ms in [0, 30] {
        let mut app = create_simulation();
        let [changed_counts, added_counts] = [
            Trace::from_system(&mut app, Update, count_changed),
            Trace::from_system(&mut app, Update, count_added),
        ];
        let [modified, retired, _] = [1, 2, 3].map(|health| app.spawn(Health(health)));
        app.run_frames([10]);
        let checkpoint = app.checkpoint().unwrap();
        app.world_mut().get_mut::<Health>(modified).unwrap().0 = 0;
        app.world_mut().entity_mut(retired).retire();
        app.run_frames([10]);
        _ = (changed_counts.take(), added_counts.take());
        app.rewind_to(&checkpoint).unwrap();
        let _later_checkpoint = app.checkpoint().unwrap();
        app.run_frames([frame_ms; 4]);
        assert_eq!(
            (changed_counts.take(), added_counts.take()),
            (vec![2, 0, 0, 0], vec![0; 4])
        );
    }
}

#[test]
fn write_directly_after_restore_is_saved_by_next_checkpoint() {
    let mut app = create_simulation();
    let entity = app.spawn(Health(1));
    let set_health =
        |app: &mut App, value| app.world_mut().get_mut::<Health>(entity).unwrap().0 = value;
    let first = app.checkpoint().unwrap();
    set_health(&mut app, 2);
    app.rewind_to(&first).unwrap();
    set_health(&mut app, 3);
    let second = app.checkpoint().unwrap();
    set_health(&mut app, 4);
    for (checkpoint, value) in [(second, 3), (first, 1)] {
        app.rewind_to(&checkpoint).unwrap();
        assert_eq!(collect_healths(&mut app), [value]);
    }
}

#[test]
fn rewound_transform_propagates_to_children() {
    for frame_ms in [0, 5] {
        let mut app = create_simulation();
        let hero = app.spawn(PreviousTransform::default());
        let sprite = app.spawn((Transform::default(), ChildOf(hero)));
        let translate = |mut transform: Single<&mut Transform, With<PreviousTransform>>| {
            transform.translation.x += 1.0;
        };
        app.add_systems(Phase::FixedUpdate, translate)
            .run_frames([20]);
        let checkpoint = app.checkpoint().unwrap();
        app.run_frames([50]);
        app.rewind_to(&checkpoint).unwrap();
        app.run_frames([frame_ms]);
        assert_eq!(app.get::<GlobalTransform>(sprite).translation().x, 2.0);
    }
}

#[test]
fn is_resimulating_is_true_after_rollback_but_not_rewind() {
    let mut app = create_simulation();
    let resimulation_flags = Trace::from_system(&mut app, Phase::FixedUpdate, is_resimulating);
    let checkpoint = app.checkpoint().unwrap();
    app.step_fixed(2).unwrap();
    app.rollback_to(&checkpoint).unwrap();
    app.step_fixed(3).unwrap();
    app.rewind_to(&checkpoint).unwrap();
    app.step_fixed(1).unwrap();
    assert_eq!(
        resimulation_flags.take(),
        [false, false, true, true, false, false]
    );
}

#[test]
fn fixed_systems_see_simulated_global_transform_under_disabled_parent() {
    for frame_ms in [3, 10, 40] {
        let mut app = create_simulation();
        let parent = app.spawn(PreviousTransform::default());
        let child = app.spawn((Transform::default(), ChildOf(parent)));
        let translate = move |mut transform: Single<&mut Transform, With<PreviousTransform>>,
                              mut commands: Commands| {
            transform.translation.x += 10.0;
            if transform.translation.x == 30.0 {
                commands.entity(parent).insert(Disabled);
            }
        };
        let get_child_x =
            move |query: Query<&GlobalTransform>| query.get(child).unwrap().translation().x;
        let trace = Trace::from_system(&mut app, Phase::FixedPreUpdate, get_child_x);
        app.add_systems(Phase::FixedUpdate, translate)
            .run_frames(vec![frame_ms; 120 / frame_ms as usize]);
        assert_eq!(
            trace.take()[2..6],
            [20.0, 30.0, 30.0, 30.0],
            "{frame_ms} ms"
        );

        let checkpoint = app.checkpoint().unwrap();
        app.world_mut().entity_mut(parent).remove::<Disabled>();
        app.run_frames([30, 30]);
        app.rollback_to(&checkpoint).unwrap();
        trace.take();
        app.run_frames([10; 3]);
        assert_eq!(trace.take(), [30.0; 3], "{frame_ms} ms");
    }
}

#[test]
fn resource_registered_with_a_copier_is_restored() {
    #[derive(Resource, Clone)]
    struct Counter(u32);

    for is_inserted_first in [true, false] {
        let mut app = create_app();
        if is_inserted_first {
            app.insert_resource(Counter(0));
        }
        app.simulate_with::<bevy_phases::Cloned<Counter>>()
            .insert_resource(Counter(0))
            .add_systems(Phase::FixedUpdate, |mut counter: ResMut<Counter>| {
                counter.0 += 1;
            });
        app.step_fixed(2).unwrap();
        let checkpoint = app.checkpoint().unwrap();
        app.step_fixed(3).unwrap();
        app.rewind_to(&checkpoint).unwrap();
        assert_eq!(app.world().resource::<Counter>().0, 2);
    }
}
