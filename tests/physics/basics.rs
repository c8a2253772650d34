//! Stepping, user writes, collision messages and plugin configuration.

use std::iter::repeat_n;

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::schedule::ScheduleLabel;
use bevy::ecs::system::SystemParam;

use super::*;

#[test]
fn position_is_independent_of_frame_rate_and_interpolation() {
    let final_xs =
        [(5, false), (20, false), (5, true), (8, true)].map(|(frame_ms, is_interpolated)| {
            let mut app = create_physics_app();
            let body = app.spawn(create_ball(0.0, 50.0));
            if is_interpolated {
                insert_bundle(&mut app, body, PreviousTransform::default());
            }
            app.run_frames(repeat_n(frame_ms, 2000 / frame_ms as usize));
            assert_eq!(app.step_count(), 200);
            get_x(&app, body)
        });
    assert_near(final_xs[0], 100.0);
    assert_eq!(final_xs.map(f32::to_bits), [final_xs[0].to_bits(); 4]);
}

#[test]
fn rapier_uses_the_fixed_timestep_and_keeps_substeps() {
    let mut app = create_game();
    app.add_plugins(
        PhasesRapierPlugin::default()
            .with_length_unit(100.0)
            .with_substeps(4),
    );
    let body = app.spawn(create_ball(0.0, 100.0));
    app.run_frames([10]);
    app.set_timestep(50);
    app.run_frames([50]);
    assert_near(get_x(&app, body), 6.0);
    let mode = TimestepMode::Fixed {
        dt: 0.05,
        substeps: 4,
    };
    assert_eq!(*app.world().resource::<TimestepMode>(), mode);
}

#[test]
fn teleporting_a_body_with_a_child_takes_effect() {
    let mut app = create_physics_app();
    let body = app.spawn((create_ball(0.0, 100.0), PreviousTransform::default()));
    let child = app.spawn((create_transform(1.0, 0.0), ChildOf(body)));
    app.run_frames([15]);
    let teleport = |mut body: Single<&mut Transform, With<RigidBody>>| body.translation.x = 500.0;
    app.add_systems(Phase::FixedUpdate, teleport.every_with_offset(100, 2))
        .run_frames([30]);
    assert_near(get_x(&app, body), 502.0);
    assert_near(app.get::<GlobalTransform>(child).translation().x, 502.5);
}

#[test]
fn writes_from_every_phase_take_effect() {
    type Body<'a> = (&'a mut Transform, &'a mut Velocity, &'a mut ExternalImpulse);
    let get_speed = |app: &App, body| app.get::<Velocity>(body).linear.y;
    let writes: [(fn(Single<Body>), fn(&App, Entity) -> f32, f32); 3] = [
        (|mut body| body.0.translation.y = 500.0, get_y, 500.0),
        (|mut body| body.1.linear.y = 7.0, get_speed, 7.0),
        (|mut body| body.2.impulse.y = 6.0, get_speed, 3.0),
    ];
    let phases = Phase::ALL[3..19].iter().map(|phase| (phase.intern(), None));
    let bevy_schedules = [
        FixedUpdate.intern(),
        FixedPostUpdate.intern(),
        PostUpdate.intern(),
    ];
    let late_sets = [
        PhaseSystems::PhysicsStep.intern(),
        PhysicsSet::SyncBackend.intern(),
        PhysicsSet::StepSimulation.intern(),
    ];
    let late_sets = late_sets.map(|set| (Phase::FixedUpdate.intern(), Some(set)));
    let after_writeback = (
        Phase::FixedPostUpdate.intern(),
        Some(PhysicsSet::Writeback.intern()),
    );
    let other_positions = bevy_schedules
        .map(|label| (label, None))
        .into_iter()
        .chain(late_sets)
        .chain([after_writeback]);
    for (label, after_set) in phases.chain(other_positions) {
        for (write, read, expected) in writes {
            let mut app = create_physics_app();
            let components = (
                ColliderMassProperties::Mass(2.0),
                ExternalImpulse::default(),
            );
            let body = app.spawn((
                create_ball(0.0, 100.0),
                components,
                PreviousTransform::default(),
            ));
            app.run_frames([15]);
            let write_once = (move |body: Single<Body>| write(body)).map(Some).once();
            match after_set {
                Some(set) => app.add_systems(label, write_once.after(set)),
                None => app.add_systems(label, write_once),
            };
            app.run_frames([10, 3, 27]);
            assert!(
                (read(&app, body) - expected).abs() < 0.01,
                "{label:?} {after_set:?}: {expected}"
            );
            let actual_x = get_x(&app, body);
            assert!((actual_x - 5.0).abs() < 0.01, "{label:?} lost a step");
        }
    }
}

#[test]
fn despawn_between_distant_steps_removes_the_collider() {
    let count_colliders =
        |app: &mut App| get_context::<RapierContextColliders>(app).colliders.len();
    let mut app = create_physics_app();
    app.set_timestep(250);
    let body = app.spawn(create_ball(0.0, 0.0));
    app.run_frames(repeat_n(10, 26));
    assert_eq!(count_colliders(&mut app), 1);
    app.world_mut().despawn(body);
    app.run_frames(repeat_n(10, 30));
    assert_eq!(count_colliders(&mut app), 0);
}

#[test]
fn controller_with_a_child_applies_every_translation() {
    let mut app = create_physics_app();
    let controller = (
        KinematicCharacterController::default(),
        Collider::ball(0.5),
        Transform::default(),
    );
    let character = app.spawn((
        RigidBody::KinematicPositionBased,
        controller,
        children![Transform::default()],
    ));
    let move_character = |mut controller: Single<&mut KinematicCharacterController>| {
        controller.translation = Some(create_vector(1.0, 0.0));
    };
    app.add_systems(Phase::FixedUpdate, move_character.every_with_offset(5, 1))
        .run_frames([10; 50]);
    assert_near(get_x(&app, character), 10.0);
}

#[test]
fn body_can_be_removed_at_any_point_of_its_first_step() {
    let removals: [fn(&mut World, Entity); 3] = [
        |world, body| _ = world.despawn(body),
        |world, body| _ = world.entity_mut(body).remove::<(RigidBody, Collider)>(),
        |world, body| _ = world.entity_mut(body).insert(Disabled),
    ];
    let sets = [
        PhysicsSet::SyncBackend.intern(),
        PhysicsSet::StepSimulation.intern(),
        PhaseSystems::PhysicsStep.intern(),
    ];
    let cases = sets.map(|set| removals.map(|remove| (set, remove)));
    for (set, remove) in cases.into_iter().flatten() {
        let mut app = create_physics_app();
        let bullet = app.spawn((create_ball(0.0, 100.0), ActiveEvents::COLLISION_EVENTS));
        let target = app.spawn((create_ball(0.9, 0.0), ReadMassProperties::default()));
        let remove_bullet = move |world: &mut World| {
            remove(world, bullet);
            Some(())
        };
        app.add_systems(Phase::FixedUpdate, remove_bullet.once().after(set))
            .run_frames([30]);
        assert!(app.get::<ReadMassProperties>(target).mass > 0.0);
        let transform = app.world().get::<Transform>(bullet);
        assert!(transform.is_none_or(|transform| transform.translation.x < 1.5));
    }
}

#[test]
fn component_removal_late_in_a_step_survives_frames_without_steps() {
    let mut app = create_physics_app();
    let body = app.spawn(create_ball(0.0, 0.0));
    app.add_system(Phase::FixedLast, move |mut commands: Commands| {
        commands.entity(body).remove::<GravityScale>();
        Some(())
    });
    app.run_frames([1; 30]);
    assert!(app.get::<Velocity>(body).linear.y < -0.1);
}

#[test]
fn disabling_the_fixed_group_stops_physics() {
    let mut app = create_physics_app();
    let body = app.spawn(create_ball(0.0, 100.0));
    app.run_frames([20]);
    app.disable_phase(FixedUpdateGroup).unwrap();
    app.run_frames([50]);
    assert_near(get_x(&app, body), 2.0);
}

#[test]
fn collision_message_reaches_each_reader_once_and_is_cleared() {
    for frame_ms in [2, 70] {
        let mut app = create_physics_app();
        let count_messages =
            |mut collisions: MessageReader<CollisionEvent>| collisions.read().count();
        let readers = [
            Phase::FixedFirst,
            Phase::FixedLast,
            Phase::First,
            Phase::Update,
        ];
        let readers = readers.map(|phase| Trace::from_system(&mut app, phase, count_messages));
        app.spawn((create_ball(0.0, 50.0), ActiveEvents::COLLISION_EVENTS));
        app.spawn((Collider::ball(0.5), Sensor, create_transform(3.0, 0.0)));
        app.run_frames(repeat_n(frame_ms, 420 / frame_ms as usize));
        // One message when the ball enters the sensor, and one when it leaves.
        let totals = readers.map(|trace| trace.take().iter().sum::<usize>());
        assert_eq!(totals, [2; 4]);
        let messages = app.world().resource::<Messages<CollisionEvent>>();
        assert!(messages.is_empty());
    }
}

#[test]
fn hooks_filter_contacts() {
    #[derive(SystemParam)]
    struct DelayedContacts<'w> {
        count: Res<'w, FixedStepCount>,
    }

    impl BevyPhysicsHooks for DelayedContacts<'_> {
        fn filter_contact_pair(&self, _: PairFilterContextView) -> Option<SolverFlags> {
            (self.count.get() >= 10).then_some(SolverFlags::default())
        }
    }

    let mut app = create_game();
    app.add_plugins(PhasesRapierPlugin::default().with_hooks::<DelayedContacts>());
    let body = app.spawn((create_ball(0.0, 50.0), ActiveHooks::FILTER_CONTACT_PAIRS));
    for wall_x in [2.0, 9.0] {
        app.spawn(create_wall(wall_x));
    }
    app.run_frames([100; 3]);
    let actual_x = get_x(&app, body);
    assert!((7.5..8.5).contains(&actual_x), "{actual_x}");
}

#[test]
fn invalid_configuration_panics_with_the_cause() {
    let zero_scale = || PhasesRapierPlugin::default().with_length_unit(0.0);
    assert_contains_all(capture_panic_message(zero_scale), &["positive"]);
    let no_substeps = || PhasesRapierPlugin::default().with_substeps(0);
    assert_contains_all(capture_panic_message(no_substeps), &["at least 1"]);
    let mut app = create_game();
    app.add_plugins(RapierPhysicsPlugin::<NoUserData>::default());
    let add_twice = || _ = app.add_plugins(PhasesRapierPlugin::default());
    let message = capture_panic_message(add_twice);
    assert_contains_all(message, &["replaces `RapierPhysicsPlugin`"]);
    let mut app = create_game();
    app.spawn(RigidBody::Dynamic);
    let add_late = || _ = app.add_plugins(PhasesRapierPlugin::default());
    assert_contains_all(capture_panic_message(add_late), &["before spawning"]);
}
