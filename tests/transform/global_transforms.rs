//! `GlobalTransform` has the simulated value in a step, and the last rendered value in a frame.

use bevy::ecs::entity_disabling::Disabled;
use bevy::transform::helper::TransformHelper;
use proptest::prelude::*;

use crate::support::*;

fn create_transform(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

/// Adds a fixed system that moves `entity` along x by `amount` in each step.
fn add_movement(app: &mut App, entity: Entity, amount: f32) {
    app.add_systems(
        Phase::FixedUpdate,
        move |mut query: Query<&mut Transform>| {
            query.get_mut(entity).unwrap().translation.x += amount;
        },
    );
}

/// Returns a system that reads the global x of `entity`.
fn read_global_x(entity: Entity) -> impl Fn(Query<&GlobalTransform>) -> f32 {
    move |query| query.get(entity).unwrap().translation().x
}

#[test]
fn transforms_are_propagated_before_each_step_even_without_transform_plugin() {
    for (create, is_interpolated) in [
        (create_game as fn() -> App, false),
        (create_game, true),
        (create_app, true),
    ] {
        let mut app = create();
        let parent = app.spawn(create_transform(0.0));
        if is_interpolated {
            app.world_mut()
                .entity_mut(parent)
                .insert(PreviousTransform::default());
        }
        let child = app.spawn((create_transform(5.0), ChildOf(parent)));
        add_movement(&mut app, parent, 1.0);
        let trace = Trace::from_system(&mut app, FixedPreUpdate, read_global_x(child));
        app.run_frames([35, 3, 7]);
        app.step_fixed(1).unwrap();
        app.step_fixed(1).unwrap();
        assert_eq!(trace.take(), [5.0, 6.0, 7.0, 8.0, 9.0, 10.0]);
    }
}

#[test]
fn frame_sees_last_rendered_transform_whether_or_not_steps_read_it() {
    for is_read_in_steps in [false, true] {
        let mut app = create_game();
        let mover = app.spawn(PreviousTransform::default());
        let child = app.spawn((create_transform(0.0), ChildOf(mover)));
        add_movement(&mut app, mover, 10.0);
        if is_read_in_steps {
            app.add_systems(FixedUpdate, |_: Query<&GlobalTransform>| ());
        }
        let traces = [mover, child]
            .map(|entity| Trace::from_system(&mut app, Update, read_global_x(entity)));
        app.run_frames([10, 4, 4, 4, 4, 24, 4]);
        for trace in traces {
            assert_eq!(trace.take(), [0.0, 0.0, 4.0, 8.0, 12.0, 16.0, 40.0]);
        }
    }
}

#[test]
fn commands_and_systems_before_snapshot_see_simulated_transform() {
    let mut app = create_game();
    let (mover, item) = (
        app.spawn(PreviousTransform::default()),
        app.spawn(create_transform(100.0)),
    );
    add_movement(&mut app, mover, 10.0);
    app.run_frames([15]);
    app.add_system(Phase::FixedUpdate, move |mut commands: Commands| {
        commands.entity(item).set_parent_in_place(mover);
        Some(())
    });
    app.run_frames([10]);
    assert_eq!(app.get::<Transform>(item), create_transform(90.0));

    let (early, late) = (
        Trace::new(),
        Trace::from_system(&mut app, FixedFirst, read_global_x(mover)),
    );
    let shift = move |mut query: Query<&mut Transform>| {
        query.get_mut(mover).unwrap().translation.x += 100.0;
    };
    let before = (read_global_x(mover).pipe(early.push_input_system()), shift)
        .before(PhaseSystems::SnapshotTransforms);
    app.add_systems(Phase::FixedFirst, before).run_frames([20]);
    assert_eq!(
        (early.take(), late.take()),
        (vec![20.0, 130.0], vec![120.0, 230.0])
    );
}

#[test]
fn propagation_is_skipped_when_no_fixed_system_reads_it() {
    let mut app = create_game();
    let mover = app.spawn(PreviousTransform::default());
    add_movement(&mut app, mover, 10.0);
    let at_hook = Trace::from_system(&mut app, Hook::AfterStep, read_global_x(mover));
    app.run_frames([15, 20]);
    assert_eq!(at_hook.take(), [0.0, 5.0, 5.0]);
}

#[test]
fn ttl_observer_sees_simulated_transform() {
    let (mut app, positions) = (create_game(), Trace::new());
    let bomb = app.spawn((PreviousTransform::default(), Ttl::new(ms(30))));
    let observer_trace = positions.clone();
    app.add_systems(FixedPreUpdate, |mut transform: Single<&mut Transform>| {
        transform.translation.x += 10.0;
    })
    .add_observer(move |_: On<Remove<Ttl>>, query: Query<&GlobalTransform>| {
        observer_trace.push(read_global_x(bomb)(query));
    })
    .run_frames([15, 20]);
    assert_eq!(positions.take(), [20.0]);
}

#[test]
fn deep_hierarchy_with_interpolated_leaves_is_propagated() {
    let mut app = create_game();
    let mut node = app.spawn(create_transform(0.0));
    let mut leaf = node;
    // Bevy's single-threaded propagation is recursive, which limits the depth. At 20,000, a
    // quadratic traversal would take minutes.
    let depth = if cfg!(feature = "multi_threaded") {
        20_000
    } else {
        500
    };
    for _ in 0..depth {
        node = app.spawn((create_transform(1.0), ChildOf(node)));
        leaf = app.spawn((PreviousTransform::default(), ChildOf(node)));
    }
    let move_leaves = |mut leaves: Query<&mut Transform, With<PreviousTransform>>, _: Commands| {
        leaves
            .iter_mut()
            .for_each(|mut transform| transform.translation.x += 10.0);
    };
    app.add_systems(Phase::FixedUpdate, move_leaves)
        .run_frames([15, 10]);
    assert_eq!(
        app.get::<GlobalTransform>(leaf).translation().x,
        depth as f32 + 15.0
    );
}

/// A change to one entity of a hierarchy.
#[derive(Clone, Copy, Debug)]
enum Edit {
    Move(f32),
    SetParent(usize),
    RemoveParent,
    Disable,
    Enable,
    Interpolate,
}

/// Generates an edit, with the index of the node (of 8) that it applies to.
fn generate_edit() -> impl Strategy<Value = (usize, Edit)> {
    let simple = prop::sample::select(vec![
        Edit::RemoveParent,
        Edit::Disable,
        Edit::Enable,
        Edit::Interpolate,
    ]);
    let edit = prop_oneof![
        (-3.0..3.0f32).prop_map(Edit::Move),
        (0..8usize).prop_map(Edit::SetParent),
        simple
    ];
    (0..8usize, edit)
}

/// Applies `edit` to `nodes[index]`. Skips an edit that moves a disabled node, could create a cycle
/// or could give a disabled node children.
fn apply_edit(world: &mut World, nodes: &[Entity], (index, edit): (usize, Edit)) {
    let mut node = world.entity_mut(nodes[index]);
    match edit {
        Edit::Move(amount) if !node.contains::<Disabled>() => {
            let mut transform = node.get_mut::<Transform>().unwrap();
            transform.translation.x += amount;
            transform.rotate_z(amount);
        }
        // Nodes 6 and 7 are always leaves, because Bevy does not propagate below a disabled entity.
        Edit::SetParent(parent) if parent < index.min(6) => _ = node.insert(ChildOf(nodes[parent])),
        Edit::Disable if index >= 6 => _ = node.insert(Disabled),
        Edit::RemoveParent => _ = node.remove::<ChildOf>(),
        Edit::Enable => _ = node.remove::<Disabled>(),
        Edit::Interpolate => _ = node.insert_if_new(PreviousTransform::default()),
        _ => {}
    }
}

/// Returns the largest distance between a `GlobalTransform` and the value that `TransformHelper`
/// computes for it, measured at the point `Vec3::X`.
fn measure_max_error(query: Query<(Entity, &GlobalTransform)>, helper: TransformHelper) -> f32 {
    let error = |(entity, global): (Entity, &GlobalTransform)| {
        let expected = helper.compute_global_transform(entity).unwrap();
        expected
            .transform_point(Vec3::X)
            .distance(global.transform_point(Vec3::X))
    };
    query.iter().map(error).fold(0.0, f32::max)
}

proptest! {
    #![proptest_config(create_seeded_config(64))]

    #[test]
    fn global_transforms_are_correct_after_random_edits(
        step_edits in prop::collection::vec(prop::collection::vec(generate_edit(), 0..4), 30),
        frames in prop::collection::vec((0..40u64, prop::option::weighted(0.3, generate_edit())), 20),
    ) {
        let mut app = create_game();
        let nodes = [(); 8].map(|()| app.spawn(create_transform(1.0)));
        let errors = Trace::from_system(&mut app, FixedFirst, measure_max_error);
        let mut step_edits = step_edits.into_iter();
        use_single_threaded_executors(&mut app).add_systems(FixedUpdate, move |world: &mut World| {
            step_edits.next().into_iter().flatten().for_each(|edit| apply_edit(world, &nodes, edit));
        });
        for (frame_ms, edit) in frames {
            edit.into_iter().for_each(|edit| apply_edit(app.world_mut(), &nodes, edit));
            app.run_frames([frame_ms]);
        }
        app.run_frames([95; 4]);
        errors.push(app.world_mut().run_system_cached(measure_max_error).unwrap());
        let errors = errors.take();
        prop_assert!(errors.iter().all(|error| *error < 1e-3), "{errors:?}");
    }
}
