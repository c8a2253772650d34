//! Interpolation of `Transform` through `PreviousTransform`.

use std::f32::consts::FRAC_PI_2;
use std::iter::repeat_n;

use crate::support::*;

#[derive(Component)]
struct Moving;

fn move_entities(mut movers: Query<&mut Transform, With<Moving>>) {
    movers
        .iter_mut()
        .for_each(|mut transform| transform.translation.x += 10.0);
}

/// Creates a game with an interpolated entity that moves along x by 10 in each step.
fn create_movement_game() -> (App, Entity) {
    let mut app = create_game();
    app.add_systems(Phase::FixedUpdate, move_entities);
    let mover = app.spawn((Moving, PreviousTransform::default()));
    (app, mover)
}

fn get_rendered_translation(app: &App, entity: Entity) -> Vec3 {
    app.get::<GlobalTransform>(entity).translation()
}

/// Runs a frame for each duration in `frames`, in milliseconds, and returns the rendered x of
/// `entity` after each.
fn collect_rendered_x(
    app: &mut App,
    entity: Entity,
    frames: impl IntoIterator<Item = u64>,
) -> Vec<f32> {
    let run_frame = |frame_ms| {
        app.run_frames([frame_ms]);
        get_rendered_translation(app, entity).x
    };
    frames.into_iter().map(run_frame).collect()
}

#[test]
fn transform_is_simulated_and_render_phases_see_interpolated_global_transform() {
    let (mut app, mover) = create_movement_game();
    let read_x = |global: Single<&GlobalTransform>| global.translation().x;
    let rendered = Trace::from_system(&mut app, Phase::RenderFirst, read_x);
    let after_propagation = Trace::new();
    let culling = read_x
        .pipe(after_propagation.push_input_system())
        .after(TransformSystems::Propagate);
    app.add_systems(PostUpdate, culling).run_frames([35]);
    assert_eq!(app.get::<Transform>(mover).translation.x, 30.0);
    assert_eq!(
        (rendered.take(), after_propagation.take()),
        (vec![25.0], vec![25.0])
    );
}

#[test]
fn frame_write_to_z_does_not_interrupt_interpolation() {
    let (mut app, mover) = create_movement_game();
    app.add_systems(Phase::Update, |mut transform: Single<&mut Transform>| {
        transform.translation.z += 1.0;
    });
    assert_eq!(
        collect_rendered_x(&mut app, mover, [12, 2, 2, 2]),
        [2.0, 4.0, 6.0, 8.0]
    );
    assert_eq!(get_rendered_translation(&app, mover).z, 4.0);
}

#[test]
fn frame_rotation_snaps_while_translation_interpolates() {
    let (mut app, mover) = create_movement_game();
    app.run_frames([15]);
    for (degrees, frame_ms, x) in [
        (90.0f32, 1, 6.0),
        (0.0, 1, 7.0),
        (45.0, 10, 17.0),
        (45.0, 1, 18.0),
    ] {
        let rotation = Quat::from_rotation_z(degrees.to_radians());
        app.world_mut()
            .get_mut::<Transform>(mover)
            .unwrap()
            .rotation = rotation;
        app.run_frames([frame_ms]);
        let expected = Transform::from_xyz(x, 0.0, 0.0).with_rotation(rotation);
        assert_eq!(app.get::<GlobalTransform>(mover), expected.into());
    }
}

#[test]
fn write_outside_fixed_group_snaps() {
    let (mut app, mover) = create_movement_game();
    app.run_frames([15]);
    app.world_mut()
        .get_mut::<Transform>(mover)
        .unwrap()
        .translation
        .x = 500.0;
    assert_eq!(
        collect_rendered_x(&mut app, mover, [0, 2, 8]),
        [500.0, 500.0, 505.0]
    );
}

#[test]
fn spawned_hierarchy_renders_at_spawn_position() {
    for phase in [
        Phase::FixedFirst,
        Phase::FixedUpdate,
        Phase::FixedLast,
        Phase::Update,
    ] {
        let mut app = create_game();
        let spawn = |mut commands: Commands| {
            let previous = PreviousTransform::default();
            commands.spawn((
                Transform::from_xyz(500.0, 0.0, 0.0),
                previous,
                children![previous],
            ));
            Some(())
        };
        let x_positions =
            Trace::from_system(&mut app, Phase::Render, |query: Query<&GlobalTransform>| {
                Vec::from_iter(query.iter().map(|global| global.translation().x))
            });
        app.add_system(phase, spawn).run_frames([15, 2, 8]);
        assert_eq!(x_positions.take().concat(), [500.0; 6], "{phase:?}");
    }
}

#[test]
fn entity_moved_while_disabled_starts_from_new_position() {
    use bevy::ecs::entity_disabling::Disabled;

    let (mut app, _) = create_movement_game();
    let pooled = app.spawn(PreviousTransform::default());
    app.run_frames([15, 10]);
    app.world_mut()
        .entity_mut(pooled)
        .insert((Disabled, Transform::from_xyz(500.0, 0.0, 0.0)));
    app.run_frames([10, 10]);
    app.world_mut()
        .entity_mut(pooled)
        .remove::<Disabled>()
        .insert(Moving);
    assert_eq!(collect_rendered_x(&mut app, pooled, [10]), [505.0]);
}

#[test]
fn teleport_is_not_interpolated() {
    let (mut app, mover) = create_movement_game();
    let child = app.spawn((Transform::from_xyz(1.0, 0.0, 0.0), ChildOf(mover)));
    app.run_frames([15]);
    let teleport = |target: Single<(&mut Transform, &mut PreviousTransform)>| {
        let (mut transform, mut previous) = target.into_inner();
        transform.translation.x = 500.0;
        previous.teleport();
        Some(())
    };
    app.add_system(Phase::FixedUpdate, teleport);
    assert_eq!(
        collect_rendered_x(&mut app, child, [10, 2, 8]),
        [501.0, 501.0, 506.0]
    );
}

#[test]
fn children_inherit_interpolation_and_interpolate_in_parent_space() {
    let (mut app, mover) = create_movement_game();
    let rider = app.spawn((Moving, PreviousTransform::default(), ChildOf(mover)));
    let hat = app.spawn((Transform::from_xyz(1.0, 0.0, 0.0), ChildOf(rider)));
    assert_eq!(
        collect_rendered_x(&mut app, hat, [15, 2, 8]),
        [11.0, 15.0, 31.0]
    );
}

#[test]
fn reparenting_snaps() {
    let (mut app, mover) = create_movement_game();
    let vehicle = app.spawn(Transform::from_xyz(100.0, 0.0, 0.0));
    app.run_frames([15]);
    let enter_vehicle = move |mut commands: Commands| {
        let seat = Transform::from_xyz(-80.0, 0.0, 0.0);
        commands.entity(mover).insert((ChildOf(vehicle), seat));
        Some(())
    };
    app.add_system(Phase::FixedLast, enter_vehicle);
    assert_eq!(collect_rendered_x(&mut app, mover, [10, 10]), [20.0, 25.0]);
}

#[test]
fn reparented_entity_keeps_global_transform_until_next_step() {
    for is_interpolated in [false, true] {
        let (mut app, mover) = create_movement_game();
        let item = app.spawn(Transform::from_xyz(100.0, 0.0, 0.0));
        let child = app.spawn((Transform::default(), ChildOf(item)));
        if is_interpolated {
            app.world_mut()
                .entity_mut(item)
                .insert(PreviousTransform::default());
        }
        let pick_up = move |mut commands: Commands| {
            commands
                .entity(item)
                .insert((ChildOf(mover), Transform::from_xyz(80.0, 0.0, 0.0)));
        };
        // From step 2 on, the command inserts the parent that the item already has.
        app.add_systems(
            Phase::FixedLast,
            pick_up.run_if(|count: Res<FixedStepCount>| count.get() > 0),
        );
        assert_eq!(
            collect_rendered_x(&mut app, child, [18, 4, 4, 6]),
            [100.0, 100.0, 100.0, 102.0]
        );
    }
}

#[test]
fn scale_sign_change_snaps() {
    let (mut app, mover) = create_movement_game();
    let flip = |mut transform: Single<&mut Transform>| transform.scale = Vec3::new(-1.0, 3.0, 1.0);
    app.add_systems(Phase::FixedUpdate, flip.every_with_offset(9, 1))
        .run_frames([25]);
    let expected = Transform::from_xyz(15.0, 0.0, 0.0).with_scale(Vec3::new(-1.0, 2.0, 1.0));
    assert_eq!(app.get::<GlobalTransform>(mover), expected.into());
}

#[test]
fn reenabled_entity_snaps_and_child_is_propagated() {
    use bevy::ecs::entity_disabling::Disabled;

    let (mut app, mover) = create_movement_game();
    let child = app.spawn((Transform::default(), ChildOf(mover)));
    app.run_frames([15]);
    for entity in [mover, child] {
        app.world_mut().entity_mut(entity).insert(Disabled);
    }
    app.run_frames([7]);
    for entity in [mover, child] {
        app.world_mut().entity_mut(entity).remove::<Disabled>();
        assert_eq!(collect_rendered_x(&mut app, entity, [1, 1]), [10.0; 2]);
    }
}

#[test]
fn origin_shift_before_snapshot_preserves_interpolation() {
    let (mut app, mover) = create_movement_game();
    let shift = |mut transform: Single<&mut Transform>| transform.translation.x -= 1_000.0;
    let shift = shift
        .every_with_offset(9, 1)
        .before(PhaseSystems::SnapshotTransforms);
    app.add_systems(Phase::FixedFirst, shift);
    assert_eq!(
        collect_rendered_x(&mut app, mover, [18, 4, 4]),
        [8.0, -988.0, -984.0]
    );
}

#[test]
fn copied_previous_transform_interpolates_with_source() {
    let (mut app, _) = create_movement_game();
    let fire = |muzzle: Single<(&Transform, &PreviousTransform)>, mut commands: Commands| {
        commands.spawn((*muzzle.0, *muzzle.1));
    };
    let x_positions =
        Trace::from_system(&mut app, Phase::Render, |query: Query<&GlobalTransform>| {
            Vec::from_iter(query.iter().map(|global| global.translation().x))
        });
    app.add_systems(Phase::FixedUpdate, fire.every_with_offset(9, 1))
        .run_frames([22, 4]);
    assert_eq!(x_positions.take(), [[12.0; 2], [16.0; 2]]);
}

#[test]
fn rotation_and_scale_interpolate_in_3d() {
    let mut app = create_game();
    app.add_systems(
        Phase::FixedUpdate,
        |mut transform: Single<&mut Transform>| {
            transform.rotate_x(FRAC_PI_2);
            transform.scale += 2.0;
        },
    );
    let entity = app.spawn(PreviousTransform::default());
    app.run_frames([15]);
    let transform = app.get::<GlobalTransform>(entity).compute_transform();
    assert!(
        transform
            .rotation
            .abs_diff_eq(Quat::from_rotation_x(FRAC_PI_2 / 2.0), 1e-5)
    );
    assert!(transform.scale.abs_diff_eq(Vec3::splat(2.0), 1e-5));
}

#[test]
fn position_is_monotonic_across_disabled_fixed_group() {
    let (mut app, mover) = create_movement_game();
    let mut x_positions = collect_rendered_x(&mut app, mover, [15]);
    app.disable_phase(FixedUpdateGroup).unwrap();
    x_positions.extend(collect_rendered_x(&mut app, mover, repeat_n(3, 20)));
    app.enable_phase(FixedUpdateGroup).unwrap();
    x_positions.extend(collect_rendered_x(&mut app, mover, repeat_n(3, 20)));
    assert!(
        x_positions.is_sorted() && x_positions[40] > 50.0,
        "{x_positions:?}"
    );
}

#[test]
fn pause_freezes_rendered_transform() {
    let (mut app, mover) = create_movement_game();
    app.run_frames([15]);
    app.virtual_time_mut().pause();
    let changed_flags = Trace::from_system(
        &mut app,
        Phase::Last,
        |global: Single<Ref<GlobalTransform>>| global.is_changed(),
    );
    assert_eq!(collect_rendered_x(&mut app, mover, [3, 30]), [5.0, 5.0]);
    assert!(!changed_flags.take()[1]);
    let child = app.spawn((Transform::from_xyz(1.0, 0.0, 0.0), ChildOf(mover)));
    assert_eq!(collect_rendered_x(&mut app, child, [3, 3]), [6.0, 6.0]);
}

#[test]
fn stationary_entity_is_not_marked_changed() {
    type AnyChanged = Or<(
        Changed<Transform>,
        Changed<GlobalTransform>,
        Changed<PreviousTransform>,
    )>;

    let (mut app, mover) = create_movement_game();
    app.spawn((Transform::default(), ChildOf(mover)));
    let changed_counts =
        Trace::from_system(&mut app, Phase::Last, |query: Query<(), AnyChanged>| {
            query.count()
        });
    app.run_frames([15]);
    app.world_mut().entity_mut(mover).remove::<Moving>();
    app.run_frames([10]);
    assert_eq!(get_rendered_translation(&app, mover).x, 10.0);
    changed_counts.take();
    app.run_frames([3, 10, 30]);
    assert_eq!(changed_counts.take(), [0, 0, 0]);
}

#[test]
fn removing_previous_transform_renders_simulated_transform() {
    let (mut app, mover) = create_movement_game();
    app.run_frames([15]);
    app.world_mut()
        .entity_mut(mover)
        .remove::<PreviousTransform>();
    assert_eq!(collect_rendered_x(&mut app, mover, [1]), [10.0]);
}

#[test]
fn eased_returns_rendered_transform() {
    let (mut app, mover) = create_movement_game();
    let predict_x = |target: Single<(&Transform, &PreviousTransform)>, timing: Res<FixedTiming>| {
        target.1.eased(target.0, timing.alpha()).translation.x
    };
    let predictions = Trace::from_system(&mut app, Phase::Update, predict_x);
    let x_positions = collect_rendered_x(&mut app, mover, [3, 9, 4, 27]);
    assert_eq!(predictions.take(), x_positions);
}

#[test]
fn transform_written_after_post_update_is_propagated_next_frame() {
    for (phase, expected) in [(Phase::PostUpdate, [7.0, 7.0]), (Phase::Last, [0.0, 7.0])] {
        for is_interpolated in [false, true] {
            let mut app = create_game();
            let entity = app.spawn(Transform::default());
            if is_interpolated {
                app.world_mut()
                    .entity_mut(entity)
                    .insert(PreviousTransform::default());
            }
            app.run_frames([10]);
            app.add_system(phase, |mut transform: Single<&mut Transform>| {
                transform.translation.x = 7.0;
                Some(())
            });
            assert_eq!(
                collect_rendered_x(&mut app, entity, [5, 10]),
                expected,
                "{phase:?}"
            );
        }
    }
}
