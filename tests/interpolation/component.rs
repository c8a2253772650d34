//! Interpolation of components other than `Transform`.

use bevy::ecs::entity_disabling::Disabled;

use crate::support::*;

#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
struct Zoom(f32);

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Room(u8);

/// Creates a game with an entity whose interpolated `Zoom` increases by 10 in each of the first
/// five steps.
fn create_zoom_game() -> (App, Entity) {
    let zoom_in =
        |mut query: Query<&mut Zoom>| query.iter_mut().for_each(|mut zoom| zoom.0 += 10.0);
    let mut app = create_game();
    app.ease::<Zoom>(|from, to, alpha| Zoom(from.0.lerp(to.0, alpha)))
        .add_systems(
            Phase::FixedUpdate,
            zoom_in.run_if(|count: Res<FixedStepCount>| count.get() < 5),
        );
    let camera = app.spawn((Zoom(0.0), Eased::<Zoom>::default()));
    (app, camera)
}

/// Returns the zoom, and whether it is marked as changed.
fn read_zoom(zoom: Single<Ref<Zoom>>) -> (f32, bool) {
    (zoom.0, zoom.is_changed())
}

/// Runs a frame of `frame_ms` milliseconds, and returns the rendered zoom of `camera`.
fn run_frame_and_get_zoom(app: &mut App, camera: Entity, frame_ms: u64) -> f32 {
    app.run_frames([frame_ms]);
    app.get::<Zoom>(camera).0
}

#[test]
fn rendering_sees_interpolated_value_and_update_sees_simulated_value() {
    let (mut app, _) = create_zoom_game();
    let update_traces = [
        Trace::from_system(&mut app, First, read_zoom),
        Trace::from_system(&mut app, Update, read_zoom),
    ];
    let steps = Trace::from_system(&mut app, Phase::FixedFirst, read_zoom);
    let render_traces = [
        Trace::from_system(&mut app, PostUpdate, read_zoom),
        Trace::from_system(&mut app, Phase::Render, read_zoom),
    ];
    app.run_frames([45, 0, 10, 10, 10]);

    let expected = [
        (35.0, true),
        (35.0, true),
        (45.0, true),
        (50.0, true),
        (50.0, false),
    ];
    assert_eq!(render_traces.map(|trace| trace.take()), [expected; 2]);
    let [first, update] = update_traces.map(|trace| trace.take());
    assert_eq!(
        update,
        [
            (40.0, true),
            (40.0, false),
            (50.0, true),
            (50.0, false),
            (50.0, false)
        ]
    );
    assert_eq!(
        first,
        [
            (0.0, true),
            (40.0, true),
            (40.0, false),
            (50.0, true),
            (50.0, false)
        ]
    );
    assert_eq!(
        steps.take()[4..],
        [(40.0, true), (50.0, true), (50.0, false)]
    );
}

#[test]
fn manual_step_and_checkpoint_use_simulated_value() {
    let (mut app, camera) = create_zoom_game();
    app.simulate::<Zoom>().run_frames([15]);
    let checkpoint = app.checkpoint().unwrap();
    app.run_frames([10]);
    app.step_fixed(1).unwrap();
    assert_eq!(run_frame_and_get_zoom(&mut app, camera, 0), 25.0);
    app.rewind_to(&checkpoint).unwrap();
    assert_eq!(
        [0, 10].map(|frame_ms| run_frame_and_get_zoom(&mut app, camera, frame_ms)),
        [10.0, 15.0]
    );
}

#[test]
fn write_outside_steps_snaps_and_persists() {
    let set_zoom = |mut zoom: Single<&mut Zoom>| {
        zoom.0 = 100.0;
        Some(())
    };
    let writes: [&dyn Fn(&mut App, Entity); 3] = [
        &|app, _| _ = app.add_system(Phase::Update, set_zoom),
        &|app, camera| {
            let replace = move |mut commands: Commands| {
                commands.entity(camera).insert(Zoom(100.0));
                Some(())
            };
            app.add_system(Phase::Last, replace);
        },
        &|app, camera| app.world_mut().get_mut::<Zoom>(camera).unwrap().0 = 100.0,
    ];
    for write in writes {
        let (mut app, camera) = create_zoom_game();
        app.run_frames([12]);
        write(&mut app, camera);
        assert_eq!(
            [1, 2, 10].map(|frame_ms| run_frame_and_get_zoom(&mut app, camera, frame_ms)),
            [100.0, 100.0, 105.0]
        );
    }
}

#[test]
fn writes_to_interpolated_value_do_not_affect_simulation() {
    let (mut app, _) = create_zoom_game();
    let trace = Trace::from_system(&mut app, Update, |zoom: Single<&Zoom>| zoom.0);
    app.add_systems(PostUpdate, |mut zoom: Single<&mut Zoom>| {
        zoom.0 = zoom.0.round();
    });
    app.add_systems(Last, |mut zoom: Single<&mut Zoom>| zoom.set_changed());
    app.run_frames([13, 10, 10]);
    assert_eq!(trace.take(), [10.0, 20.0, 30.0]);
}

#[test]
fn dispatch_shutdown_and_clone_use_simulated_value() {
    let (mut app, camera) = create_zoom_game();
    let trace = Trace::new();
    for phase in [Phase::FixedLast, Phase::Shutdown] {
        app.add_systems(
            phase,
            (|query: Query<&Zoom>| Vec::from_iter(query.iter().map(|zoom| zoom.0)))
                .pipe(trace.push_input_system()),
        );
    }
    app.run_frames([15]);
    app.world_mut().entity_mut(camera).clone_and_spawn();
    app.run_phase(Phase::FixedLast, ms(10)).unwrap();
    app.run_frames([10]);
    app.run_shutdown();
    assert_eq!(
        trace.take(),
        [&[10.0][..], &[10.0; 2], &[20.0; 2], &[20.0; 2]]
    );
}

#[test]
fn teleport_state_entry_and_reenabling_snap() {
    let (mut app, camera) = create_zoom_game();
    let teleport = |mut eased: Single<&mut Eased<Zoom>>| eased.teleport();
    let change_room = |mut next: ResMut<NextState<Room>>| next.set(Room(1));
    app.init_state::<Room>()
        .add_systems(OnEnter(Room(1)), |mut zoom: Single<&mut Zoom>| {
            zoom.0 = 500.0;
        })
        .add_systems(
            Phase::FixedLast,
            (
                teleport.every_with_offset(9, 1),
                change_room.every_with_offset(9, 3),
            ),
        );
    assert_eq!(
        [15, 10, 10, 10, 10].map(|frame_ms| run_frame_and_get_zoom(&mut app, camera, frame_ms)),
        [5.0, 20.0, 25.0, 500.0, 505.0]
    );
    app.world_mut().entity_mut(camera).insert(Disabled);
    app.run_frames([0]);
    app.world_mut().entity_mut(camera).remove::<Disabled>();
    assert_eq!(run_frame_and_get_zoom(&mut app, camera, 0), 510.0);
}

#[test]
fn removing_eased_restores_simulated_value() {
    let (mut app, camera) = create_zoom_game();
    let rendered = Trace::from_system(&mut app, Phase::Render, read_zoom);
    app.run_frames([15]);
    app.world_mut().entity_mut(camera).remove::<Eased<Zoom>>();
    app.run_frames([0]);
    assert_eq!(rendered.take(), [(5.0, true), (10.0, true)]);
}

#[test]
fn parallel_interpolation_matches_single_entity() {
    let (mut app, camera) = create_zoom_game();
    let translate = |mut query: Query<&mut Transform>| {
        query
            .iter_mut()
            .for_each(|mut transform| transform.translation.x += 10.0);
    };
    let bundle = (
        Zoom(0.0),
        Eased::<Zoom>::default(),
        PreviousTransform::default(),
    );
    app.add_systems(Phase::FixedUpdate, translate)
        .world_mut()
        .spawn_batch(vec![bundle; 9000]);
    assert_eq!(run_frame_and_get_zoom(&mut app, camera, 25), 15.0);
    let world = app.world_mut();
    let mut results = world.query::<(&Zoom, &GlobalTransform)>();
    assert_eq!(
        results
            .iter(world)
            .filter(|(zoom, global)| (zoom.0, global.translation().x) == (15.0, 15.0))
            .count(),
        9000
    );
}
