//! Latching of touches and of the cursor position.

use bevy::input::ButtonState;
use bevy::input::mouse::MouseButtonInput;
use bevy::input::touch::TouchPhase::{Canceled, Ended, Moved, Started};
use bevy::window::{PrimaryWindow, WindowEvent};

use crate::support::*;

#[test]
fn each_touch_starts_and_ends_once_at_any_frame_rate() {
    for (fps, frames_down, frames_up) in [(30, 1, 1), (120, 1, 1), (120, 0, 1), (240, 7, 0)] {
        let mut app = create_game();
        let steps = Trace::from_system(&mut app, FixedUpdate, |touches: Res<Touches>| {
            let starts = touches.iter_just_pressed().map(|touch| touch.position().x);
            (Vec::from_iter(starts), touches.iter_just_released().count())
        });
        use_single_threaded_executors(&mut app);
        for x in 0..100 {
            app.send_touch(0, Started, x as f32);
            app.run_frames_at(fps, frames_down);
            app.send_touch(0, Ended, x as f32);
            app.run_frames_at(fps, frames_up);
        }
        app.run_frames([100; 3]);
        let (starts, ends): (Vec<_>, Vec<_>) = steps.take().into_iter().unzip();
        assert!(
            starts.concat().into_iter().eq((0..100).map(|x| x as f32)),
            "{fps} fps"
        );
        assert_eq!(ends.into_iter().sum::<usize>(), 100);
    }
}

/// Returns the horizontal distance and delta of touch 1 if it is pressed, and whether it was just
/// canceled.
fn describe_touch(touches: Res<Touches>) -> (Option<[f32; 2]>, bool) {
    let touch = touches
        .get_pressed(1)
        .map(|touch| [touch.distance().x, touch.delta().x]);
    (touch, touches.just_canceled(1))
}

#[test]
fn drag_motion_is_delivered_once_and_frame_input_is_unchanged() {
    let mut app = create_game();
    let steps = Trace::from_system(&mut app, FixedUpdate, describe_touch);
    let frames = Trace::from_system(&mut app, Update, |touches: Res<Touches>| {
        touches.just_pressed(1)
    });
    for (phase, x, frame_ms) in [
        (Started, 5.0, 5),
        (Moved, 7.0, 5),
        (Moved, 8.0, 5),
        (Moved, 15.0, 15),
        (Canceled, 15.0, 20),
    ] {
        app.send_touch(1, phase, x);
        app.run_frames([frame_ms]);
    }
    let pressed = [[2.0, 2.0], [10.0, 8.0], [10.0, 0.0]].map(|motion| (Some(motion), false));
    assert_eq!(
        steps.take(),
        [&pressed[..], &[(None, true), (None, false)]].concat()
    );
    assert_eq!(frames.take(), [true, false, false, false, false]);
}

#[test]
fn pause_discards_tap_and_start_of_ongoing_touch() {
    let mut app = create_game();
    let steps = Trace::from_system(&mut app, FixedUpdate, |touches: Res<Touches>| {
        (
            touches.any_just_pressed() || touches.any_just_released(),
            touches.iter().count(),
        )
    });
    app.virtual_time_mut().pause();
    [(1, Started), (2, Started), (1, Ended)]
        .into_iter()
        .for_each(|(id, phase)| app.send_touch(id, phase, 0.0));
    app.run_frames([10]);
    app.virtual_time_mut().unpause();
    app.run_frames([10]);
    assert_eq!(steps.take(), [(false, 1)]);
}

/// Returns the cursor's x, and whether the `Window` is marked as changed.
fn read_cursor(window: Single<Ref<Window>>) -> (f32, bool) {
    (window.cursor_position().unwrap().x, window.is_changed())
}

fn set_cursor(app: &mut App, window: Entity, x: f32) {
    let mut window = app.world_mut().get_mut::<Window>(window).unwrap();
    window.set_cursor_position(Some(Vec2::splat(x)));
}

#[test]
fn step_sees_click_position_and_otherwise_latest_cursor() {
    let mut app = create_game();
    let window = app.spawn(Window::default());
    let steps = Trace::from_system(&mut app, FixedUpdate, read_cursor);
    let frames = Trace::from_system(&mut app, Update, read_cursor);
    app.set_mouse_button(MouseButton::Left, true);
    for x in [100.0, 300.0] {
        set_cursor(&mut app, window, x);
        app.run_frames([4]);
    }
    app.run_frames([12]);
    assert_eq!(steps.take(), [(100.0, true), (300.0, false)]);
    assert_eq!(
        frames.take(),
        [(100.0, true), (300.0, true), (300.0, false)]
    );
}

#[test]
fn click_position_is_kept_when_cursor_moves_in_same_frame() {
    for moves_before in [true, false] {
        let mut app = create_game();
        let window = app.add_message::<WindowEvent>().spawn(Window::default());
        let steps = Trace::from_system(&mut app, FixedUpdate, read_cursor);
        let create_move_event = |x, distance| {
            let (position, delta) = (Vec2::splat(x), Some(Vec2::splat(distance)));
            WindowEvent::from(CursorMoved {
                window,
                position,
                delta,
            })
        };
        if moves_before {
            app.send(create_move_event(100.0, 50.0));
        }
        let (button, state) = (MouseButton::Left, ButtonState::Pressed);
        app.send(WindowEvent::from(MouseButtonInput {
            button,
            state,
            window,
        }));
        app.set_mouse_button(button, true);
        app.send(create_move_event(300.0, 200.0));
        set_cursor(&mut app, window, 300.0);
        app.run_frames([10]);
        assert_eq!(steps.take()[0].0, 100.0);
    }
}

#[test]
fn injected_cursor_applies_to_primary_window_for_one_step() {
    let mut app = create_game();
    let window = app.spawn((Window::default(), PrimaryWindow));
    let steps = Trace::from_system(&mut app, FixedUpdate, read_cursor);
    let cursor = Some(Vec2::splat(42.0));
    app.world_mut()
        .resource_mut::<FixedInput>()
        .inject(StepInput {
            cursor,
            ..default()
        });
    app.run_frames([10]);
    assert_eq!(
        (
            steps.take()[0].0,
            app.get::<Window>(window).cursor_position()
        ),
        (42.0, None)
    );
}
