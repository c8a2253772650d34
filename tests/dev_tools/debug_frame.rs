//! `DebugFrame`: the lifetime of queued shapes and the capacity of the queue.

use bevy_phases::{DebugShape, DrainDebugFrame};

use crate::support::*;

/// Returns a system that queues a circle of `radius`.
fn draw_circle(radius: f32) -> impl Fn(ResMut<DebugFrame>) {
    move |mut frame| frame.circle(Vec2::ZERO, radius, Color::WHITE)
}

/// Creates an app, and a trace of the radii of the circles that each frame draws.
fn create_drawing_app() -> (App, Trace<Vec<f32>>) {
    let (mut app, trace) = (create_app(), Trace::new());
    let collect_radii = |frame: Res<DebugFrame>| {
        let get_radius = |(shape, _): &(DebugShape, Color)| match shape {
            DebugShape::Circle { radius, .. } => Some(*radius),
            _ => None,
        };
        Vec::from_iter(frame.shapes().filter_map(get_radius))
    };
    app.add_plugins(DebugFramePlugin).add_systems(
        Last,
        collect_radii
            .pipe(trace.push_input_system())
            .before(DrainDebugFrame),
    );
    (app, trace)
}

#[test]
fn shape_from_variable_phase_lasts_one_frame() {
    let (mut app, radii) = create_drawing_app();
    for (radius, phase) in [
        (1.0, Phase::Ingress),
        (2.0, Phase::RenderLast),
        (3.0, Phase::Last),
    ] {
        app.add_systems(phase, draw_circle(radius).every(2));
    }
    app.run_frames([10, 10]);
    assert_eq!(radii.take(), [vec![1.0, 2.0, 3.0], vec![]]);
}

#[test]
fn shapes_from_step_last_until_next_step() {
    let (mut app, radii) = create_drawing_app();
    let draw_step_count = |mut frame: ResMut<DebugFrame>, count: Res<FixedStepCount>| {
        frame.circle(Vec2::ZERO, count.get() as f32, Color::WHITE);
    };
    app.add_systems(FixedUpdate, draw_step_count)
        .run_frames([10, 3, 3, 34]);
    assert_eq!(radii.take(), [[0.0], [0.0], [0.0], [4.0]]);
}

#[test]
fn queue_is_bounded_when_not_drained() {
    let (mut app, _) = create_drawing_app();
    app.add_systems(Phase::Update, |mut frame: ResMut<DebugFrame>| {
        (0..100_000).for_each(|_| frame.line(Vec2::ZERO, Vec2::ONE, Color::WHITE));
    });
    let warnings =
        capture_warnings(|| (0..5).for_each(|_| app.run_phase(Phase::Update, ms(1)).unwrap()));
    assert_eq!(warnings.len(), 1);
    let frame = app.world().resource::<DebugFrame>();
    assert_eq!(frame.shapes().count(), DebugFrame::CAPACITY);
}
