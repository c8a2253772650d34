//! Multi-rate systems (`spanning`), which run once per several steps with a scaled delta time, and
//! interpolation over those steps.

use std::time::Duration;

use bevy::time::common_conditions::on_timer;
use proptest::prelude::*;

use crate::support::*;

#[derive(Component, Reflect, Clone)]
struct Distance(f32);

/// Creates an app and an interpolated entity. A system that spans `span` steps adds 1 to the
/// entity's x translation and `Distance` for each millisecond of its delta time.
fn create_moving_app(span: u32, offset: u32) -> (App, Entity) {
    let advance = |mut query: Query<(&mut Transform, &mut Distance)>, time: Res<Time>| {
        for (mut transform, mut distance) in &mut query {
            transform.translation.x += time.delta().as_millis() as f32;
            distance.0 += time.delta().as_millis() as f32;
        }
    };
    let mut app = create_game();
    use_single_threaded_executors(&mut app)
        .simulate::<Distance>()
        .ease::<Distance>(|from, to, alpha| Distance(from.0.lerp(to.0, alpha)))
        .add_systems(
            Phase::FixedUpdate,
            advance.spanning_with_offset(span, offset),
        );
    let interpolation = (
        PreviousTransform::spanning(span),
        Eased::<Distance>::spanning(span),
    );
    let entity = app.spawn((Distance(0.0), interpolation));
    (app, entity)
}

/// Runs `frames` and returns the interpolated x translation of `entity` after each frame. Asserts
/// that the interpolated `Distance` has the same value.
#[track_caller]
fn sample_positions(
    app: &mut App,
    entity: Entity,
    frames: impl IntoIterator<Item = u64>,
) -> Vec<f32> {
    let mut positions = Vec::new();
    for delta_ms in frames {
        app.run_frames([delta_ms]);
        let position = app.get::<GlobalTransform>(entity).translation().x;
        let distance = app.get::<Distance>(entity).0;
        assert!(
            (position - distance).abs() < 0.01,
            "{position} != {distance}"
        );
        positions.push((position * 100.0).round() / 100.0);
    }
    positions
}

#[test]
fn only_spanning_system_and_its_conditions_read_scaled_time() {
    let mut app = create_app();
    let read_clocks = |time: Res<Time>, fixed: Res<Time<Fixed>>| {
        assert_eq!(time.delta(), fixed.delta());
        assert_eq!(time.elapsed(), fixed.elapsed());
        [time.delta().as_millis(), time.elapsed().as_millis()]
    };
    let (spanning_clocks, timer_steps) = (Trace::new(), Trace::new());
    let systems = (
        read_clocks.pipe(spanning_clocks.push_input_system()),
        timer_steps
            .push_step_count_system()
            .run_if(on_timer(ms(80))),
    );
    app.add_systems(Phase::FixedUpdate, systems.spanning(4));
    let step_clocks = Trace::from_system(&mut app, Phase::FixedUpdate, read_clocks);
    app.run_in_parallel(Phase::FixedUpdate).run_frames([45, 45]);
    assert_eq!(spanning_clocks.take(), [[40, 40], [40, 80], [40, 120]]);
    assert_eq!(timer_steps.take(), [4]);
    let expected = Vec::from_iter((1..=9).map(|step| [10, 10 * step]));
    assert_eq!(step_clocks.take(), expected);
}

#[test]
fn timestep_set_by_spanning_system_persists() {
    let mut app = create_app();
    let double_timestep = |mut fixed: ResMut<Time<Fixed>>| fixed.set_timestep(ms(20));
    app.add_systems(Phase::FixedUpdate, double_timestep.spanning(4))
        .run_frames([50]);
    assert_eq!((app.step_count(), app.get_fixed_elapsed()), (3, ms(50)));
}

#[test]
fn spanning_in_bevy_schedule_panics_and_names_the_phase_to_use() {
    let mut app = create_app();
    use_single_threaded_executors(&mut app).add_systems(FixedUpdate, (|| ()).spanning(4));
    let message = capture_panic_message(|| app.run_frames([10]));
    assert_contains_all(message, &["`Phase::FixedUpdate`"]);
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn motion_is_uniform_at_any_frame_rate_and_offset_across_pauses_and_rollbacks(
        (span, offset) in (1..9u32).prop_flat_map(|span| (Just(span), 0..span)),
        frames in prop::collection::vec((0..60u64, 0..6u8, 0..12u64), 10..40),
    ) {
        let (mut app, entity) = create_moving_app(span, offset);
        app.add_plugins(HistoryPlugin::new(ms(200)));
        let mut elapsed = 0;
        for (delta_ms, action, depth) in frames {
            match action {
                0 => app.virtual_time_mut().pause(),
                1 => {
                    let depth = depth.min(app.world().resource::<History>().steps());
                    if depth > 0 {
                        app.rewind(depth).unwrap();
                        app.step_fixed(depth as u32).unwrap();
                    }
                }
                _ => app.virtual_time_mut().unpause(),
            }
            elapsed += if app.virtual_time_mut().is_paused() { 0 } else { delta_ms };
            let expected = elapsed.saturating_sub(10 * u64::from(offset + 1)) as f32;
            prop_assert_eq!(sample_positions(&mut app, entity, [delta_ms]), [expected]);
        }
    }
}

#[test]
fn timestep_change_keeps_motion_continuous() {
    let (mut app, entity) = create_moving_app(4, 0);
    assert_eq!(sample_positions(&mut app, entity, [10, 10]), [0.0, 10.0]);
    app.set_timestep(20);
    // The remaining motion of the current span is distributed over its now longer steps.
    let expected = [15.0, 20.0, 25.0, 30.0, 35.0, 40.0, 50.0, 60.0, 70.0, 80.0];
    assert_eq!(sample_positions(&mut app, entity, [10; 10]), expected);
}

#[test]
fn position_is_constant_while_fixed_group_is_disabled() {
    for span in [1, 4] {
        let (mut app, entity) = create_moving_app(span, 0);
        app.run_frames([63]);
        app.disable_phase(FixedUpdateGroup).unwrap();
        let stopped_x = app.get::<Transform>(entity).translation.x;
        assert_eq!(sample_positions(&mut app, entity, [4; 20]), [stopped_x; 20]);
        app.enable_phase(FixedUpdateGroup).unwrap();
        let positions = sample_positions(&mut app, entity, [4; 20]);
        assert!(positions.is_sorted(), "{positions:?}");
        assert!(
            positions[0] >= stopped_x && positions[19] > stopped_x,
            "{positions:?}"
        );
    }
}

#[test]
fn rewind_restores_interpolated_position_within_span() {
    let (mut app, entity) = create_moving_app(4, 0);
    app.add_plugins(HistoryPlugin::new(Duration::from_secs(1)))
        .run_frames([95]);
    for expected in [75.0, 65.0, 55.0, 45.0, 35.0] {
        app.rewind(1).unwrap();
        assert_eq!(sample_positions(&mut app, entity, [0]), [expected]);
    }
}

#[test]
fn write_within_span_interpolates_from_current_interpolated_position() {
    let (mut app, entity) = create_moving_app(4, 0);
    let teleport = |entity: Single<(&mut Transform, &mut Distance)>| {
        let (mut transform, mut distance) = entity.into_inner();
        (transform.translation.x, distance.0) = (100.0, 100.0);
    };
    app.add_systems(Phase::FixedUpdate, teleport.every_with_offset(100, 2));
    assert_eq!(
        sample_positions(&mut app, entity, [10; 4]),
        [0.0, 10.0, 20.0, 40.0]
    );
}

#[test]
fn frame_write_snaps_its_axis_and_origin_shift_preserves_motion_within_span() {
    let (mut app, entity) = create_moving_app(4, 0);
    let shift_origin = |mut transform: Single<&mut Transform>| transform.translation.x -= 1000.0;
    let shift_origin = shift_origin
        .every_with_offset(100, 2)
        .before(PhaseSystems::SnapshotTransforms);
    app.add_systems(Phase::FixedFirst, shift_origin)
        .run_frames([10]);
    let mut transform = app.world_mut().get_mut::<Transform>(entity).unwrap();
    transform.translation.z = 7.0;
    for x in [10.0, -980.0, -970.0, -960.0] {
        app.run_frames([10]);
        let translation = app.get::<GlobalTransform>(entity).translation();
        assert_eq!(translation, Vec3::new(x, 0.0, 7.0));
    }
}

#[test]
fn per_step_rotation_does_not_affect_spanning_translation() {
    let (mut app, entity) = create_moving_app(6, 2);
    let rotate = |mut transform: Single<&mut Transform>| transform.rotate_z(0.01);
    app.add_systems(Phase::FixedUpdate, rotate).run_frames([30]);
    let expected = Vec::from_iter((1..=40).map(|frame| 4.0 * frame as f32));
    assert_eq!(sample_positions(&mut app, entity, [4; 40]), expected);
}
