//! Sprite animation on the fixed clock.

use bevy_phases::{SpriteAnimationCompleted, SpriteAnimationLooped};

use crate::support::*;

fn create_clip() -> SpriteClip {
    SpriteClip::new([(4, ms(20)), (5, ms(10)), (6, ms(20))])
}

fn create_loop() -> SpriteAnimation {
    SpriteAnimation::looping(&create_clip())
}

/// Creates an app and a sprite that plays `animation`. The trace records each animation event, and
/// the atlas index after each step.
fn create_animation_app(animation: SpriteAnimation) -> (App, Entity, Trace<String>) {
    let (mut app, trace) = (create_app(), Trace::new());
    let (looped, completed) = (trace.clone(), trace.clone());
    let read_index =
        |sprite: Single<&Sprite>| sprite.texture_atlas.as_ref().unwrap().index.to_string();
    let record_index = read_index.pipe(trace.push_input_system());
    app.add_plugins(SpriteAnimationPlugin)
        .add_systems(Phase::FixedPostUpdate, record_index)
        .add_observer(move |event: On<SpriteAnimationLooped>| {
            looped.push(format!("x{}", event.rounds));
        })
        .add_observer(move |_: On<SpriteAnimationCompleted>| completed.push("end".into()));
    let entity = app.spawn((Sprite::from_atlas_image(default(), default()), animation));
    (app, entity, trace)
}

#[test]
fn frame_durations_are_independent_of_frame_rate() {
    for delta_ms in [5, 70] {
        let (mut app, entity, trace) = create_animation_app(create_loop());
        assert_eq!(app.get::<Sprite>(entity).texture_atlas.unwrap().index, 4);
        app.run_frames(vec![delta_ms; 70 / delta_ms as usize]);
        assert_eq!(trace.take().join(" "), "4 5 6 6 x1 4 4 5");
    }
}

#[test]
fn one_shot_completes_once_and_keeps_last_frame() {
    let (mut app, entity, trace) =
        create_animation_app(SpriteAnimation::one_shot(&create_clip()).with_speed(2.0));
    app.run_frames([50]);
    assert_eq!(trace.take().join(" "), "5 6 end 6 6 6");
    assert!(app.get::<SpriteAnimation>(entity).is_completed());
}

#[test]
fn loops_shorter_than_step_are_counted() {
    let (mut app, _, trace) =
        create_animation_app(SpriteAnimation::looping(&SpriteClip::uniform(0..3, ms(1))));
    app.run_frames([10]);
    assert_eq!(trace.take(), ["x3", "1"]);
}

#[test]
fn paused_entity_keeps_frame_without_change_detection() {
    let (mut app, entity, trace) = create_animation_app(create_loop());
    let is_changed = |sprite: Single<Ref<Sprite>>| sprite.is_changed();
    let changed = Trace::from_system(&mut app, Phase::FixedLast, is_changed);
    app.run_frames([40]);
    app.world_mut().entity_mut(entity).insert(Paused);
    app.run_frames([20]);
    assert_eq!(trace.take().join(" "), "4 5 6 6 6 6");
    assert_eq!(changed.take(), [true, true, true, false, false, false]);
}

#[test]
fn inserting_saved_clone_restores_animation() {
    let (mut app, entity, trace) = create_animation_app(create_loop());
    app.run_frames([10]);
    let saved = app.get::<SpriteAnimation>(entity);
    trace.take();
    app.run_frames([60]);
    let expected = trace.take();
    app.world_mut().entity_mut(entity).insert(saved);
    app.run_frames([60]);
    assert_eq!(trace.take(), expected);
}

#[test]
fn empty_clip_zero_duration_or_invalid_speed_panics() {
    let message = capture_panic_message(|| SpriteClip::new([]));
    assert_contains_all(message, &["at least one frame"]);
    let message = capture_panic_message(|| SpriteClip::uniform(0..3, ms(0)));
    assert_contains_all(message, &["non-zero duration"]);
    for speed in [-1.0, f32::NAN] {
        let message = capture_panic_message(|| create_loop().with_speed(speed));
        assert_contains_all(message, &["negative or not finite"]);
    }
}

#[test]
fn rewind_restores_atlas_index() {
    let (mut app, entity, _) = create_animation_app(create_loop());
    app.world_mut().entity_mut(entity).insert(Simulated);
    let checkpoint = app.checkpoint().unwrap();
    app.run_frames([30]);
    app.rewind_to(&checkpoint).unwrap();
    assert_eq!(app.get::<Sprite>(entity).texture_atlas.unwrap().index, 4);
}
