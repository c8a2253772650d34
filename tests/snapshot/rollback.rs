//! Manual rollback: restoring the schedule and components, correcting an input and resimulating.

use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;

use crate::support::*;

/// The step and the name of each logged event.
#[derive(Resource, Clone, Debug, Default, PartialEq)]
struct EventLog(Vec<(u64, &'static str)>);

/// Returns a system that appends `event` to the [`EventLog`].
fn log_event(event: &'static str) -> impl Fn(&mut World) {
    move |world| {
        let step = world.resource::<FixedStepCount>().get();
        world.resource_mut::<EventLog>().0.push((step, event));
    }
}

type SavedComponents = (Transform, PreviousTransform, Ttl, SequencePlayer);

/// Creates an app with a periodic system, a once-system, and an entity that plays a sequence and
/// moves faster while D is pressed.
fn create_test_app() -> (App, Entity) {
    let mut app = create_game();
    let move_entity = |keys: Res<ButtonInput<KeyCode>>, mut transform: Single<&mut Transform>| {
        let is_pressed = keys.pressed(KeyCode::KeyD);
        transform.translation.x += if is_pressed { 3.0 } else { 1.0 };
    };
    let is_past_threshold = |transform: Single<&Transform>| transform.translation.x > 12.0;
    let systems = (
        move_entity,
        log_event("periodic").every(4),
        log_event("once").map(Some).once().run_if(is_past_threshold),
    );
    app.add_plugins(SequencePlugin)
        .init_resource::<EventLog>()
        .add_systems(Phase::FixedUpdate, systems);
    let log_sequence = |world: &mut World, _| log_event("sequence")(world);
    let sequence = Sequence::new("loop").forever(|body| body.wait(ms(35)).call(log_sequence));
    let sequence_player = SequencePlayer::new(&sequence, SequenceClock::Fixed);
    let entity = app.spawn((
        PreviousTransform::default(),
        Ttl::new(ms(1000)),
        sequence_player,
    ));
    (app, entity)
}

/// Queues the input of one step for each of `key_states`, with D pressed if the state is `true`.
fn inject_input(app: &mut App, key_states: impl IntoIterator<Item = bool>) {
    for is_pressed in key_states {
        let mut input = StepInput::default();
        input.keys.held.extend(is_pressed.then_some(KeyCode::KeyD));
        app.world_mut().resource_mut::<FixedInput>().inject(input);
    }
}

/// Runs a frame without steps to update interpolation, and returns the state to compare.
fn capture_state(app: &mut App, entity: Entity) -> impl PartialEq + std::fmt::Debug + use<> {
    app.run_frames([0]);
    let log = app.world().resource::<EventLog>().clone();
    let transforms = (
        app.get::<Transform>(entity),
        app.get::<GlobalTransform>(entity),
    );
    let step_count = app.save_schedule().steps();
    (log, transforms, app.get::<Ttl>(entity), step_count)
}

#[test]
fn resimulation_with_corrected_input_matches_reference_run() {
    let is_pressed_at = |step| (6..9).contains(&step);
    let (mut reference_app, entity) = create_test_app();
    inject_input(&mut reference_app, (0..15).map(is_pressed_at));
    reference_app.run_frames([55, 100]);

    let (mut app, actual_entity) = create_test_app();
    app.run_frames([55]);
    let snapshot = app.save_schedule();
    let saved: SavedComponents = (
        app.get(entity),
        app.get(entity),
        app.get(entity),
        app.get(entity),
    );
    let log = app.world().resource::<EventLog>().clone();
    let latch = app.world().resource::<FixedInput>().clone();
    app.run_frames([100]);
    let expected_state = capture_state(&mut reference_app, entity);
    assert_ne!(capture_state(&mut app, actual_entity), expected_state);

    app.rollback_schedule(&snapshot).unwrap();
    app.insert_resource(log).insert_resource(latch);
    app.world_mut().entity_mut(entity).insert(saved);
    inject_input(&mut app, (5..15).map(is_pressed_at));
    app.step_fixed(10).unwrap();
    assert_eq!(capture_state(&mut app, actual_entity), expected_state);
}

#[test]
fn restored_transform_is_interpolated_without_step() {
    let (mut app, entity) = create_test_app();
    app.run_frames([25]);
    let saved: (Transform, PreviousTransform) = (app.get(entity), app.get(entity));
    let expected = app.get::<GlobalTransform>(entity);
    app.run_frames([50]);
    app.world_mut().entity_mut(entity).insert(saved);
    app.run_frames([0]);
    assert_eq!(app.get::<GlobalTransform>(entity), expected);
}

#[test]
fn rapier_body_without_contacts_rolls_back_from_transform_and_velocity() {
    let mut app = create_game();
    app.add_plugins(PhasesRapierPlugin::default());
    let velocity = Velocity::linear(Vec2::new(3.0, 8.0));
    let body = app.spawn((
        RigidBody::Dynamic,
        Collider::ball(0.5),
        velocity,
        PreviousTransform::default(),
    ));
    app.run_frames([55]);
    let snapshot = app.save_schedule();
    let saved: (Transform, Velocity) = (app.get(body), app.get(body));
    app.run_frames([100]);
    let expected = app.get::<Transform>(body);

    app.rollback_schedule(&snapshot).unwrap();
    app.world_mut().entity_mut(body).insert(saved);
    app.step_fixed(10).unwrap();
    assert_eq!(app.get::<Transform>(body), expected);
}
