//! The overlay, without a renderer. The tests set the UI layout that a drag needs.

use bevy::camera::Viewport;
use bevy::input::keyboard::{Key, KeyboardInput};
use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::window::PrimaryWindow;
use bevy_phases::PhaseTimings;

use crate::support::*;

/// The total of the pressed buttons, keyboard messages and mouse motion that the steps have seen.
#[derive(Resource, Reflect, Clone, Default)]
struct InputCount(u32);

fn count_input(
    (keys, logical): (Res<ButtonInput<KeyCode>>, Res<ButtonInput<Key>>),
    (buttons, motion): (Res<ButtonInput<MouseButton>>, Res<AccumulatedMouseMotion>),
    mut key_events: MessageReader<KeyboardInput>,
    mut input_count: ResMut<InputCount>,
) {
    let pressed_count =
        keys.get_pressed().len() + logical.get_pressed().len() + buttons.get_pressed().len();
    input_count.0 += (pressed_count + key_events.read().count()) as u32 + motion.delta.x as u32;
}

/// Creates a game with a window, a camera, the overlay and an `InputCount`.
fn create_overlay_game() -> App {
    let mut app = create_game();
    app.spawn((Window::default(), PrimaryWindow));
    app.spawn(Camera2d);
    use_single_threaded_executors(&mut app)
        .add_plugins((PhaseOverlayPlugin, ReplayPlugin))
        .init_resource::<InputCount>()
        .simulate::<InputCount>()
        .add_systems(Phase::FixedUpdate, count_input.named("count_input"));
    app
}

fn tap_and_run_frame(app: &mut App, key: KeyCode) {
    app.tap_key(key);
    app.run_frames([10]);
}

fn get_input_count(app: &App) -> u32 {
    app.world().resource::<InputCount>().0
}

/// Returns the entities whose `Name` equals `name`.
fn find_named(app: &mut App, name: &str) -> Vec<Entity> {
    let world = app.world_mut();
    let mut names = world.query::<(Entity, &Name)>();
    names
        .iter(world)
        .filter(|(_, other)| other.as_str() == name)
        .map(|(entity, _)| entity)
        .collect()
}

/// Returns the heights of the last `count` bars of the graph's `series`, in percent.
fn get_bar_heights(app: &mut App, series: &str, count: usize) -> Vec<Val> {
    let bars = find_named(app, series);
    bars[bars.len() - count..]
        .iter()
        .map(|bar| app.get::<Node>(*bar).height)
        .collect()
}

/// Returns the contents of all `Text` components, joined by newlines.
fn collect_text(app: &mut App) -> String {
    let world = app.world_mut();
    Vec::from_iter(world.query::<&Text>().iter(world).map(|text| text.as_str())).join("\n")
}

/// Lays out the timeline from x = 0 to 1,000, puts the cursor on it at `x`, and sends mouse motion.
fn move_cursor_on_timeline(app: &mut App, x: f32) {
    for name in ["Phase overlay's timeline", "Timeline bar"] {
        let (node, size) = (find_named(app, name)[0], Vec2::new(1000.0, 40.0));
        let transform = UiGlobalTransform::from_translation(Vec2::new(500.0, 700.0));
        app.world_mut()
            .entity_mut(node)
            .insert((ComputedNode { size, ..default() }, transform));
    }
    let world = app.world_mut();
    let mut window = world.query::<&mut Window>().single_mut(world).unwrap();
    window.set_cursor_position(Some(Vec2::new(x, 700.0)));
    app.move_mouse(50.0);
}

/// Drags through `x_positions`, one per frame, and releases the button. Returns the step count
/// after each position.
fn drag_timeline(app: &mut App, x_positions: &[f32]) -> Vec<u64> {
    move_cursor_on_timeline(app, x_positions[0]);
    app.set_mouse_button(MouseButton::Left, true);
    let steps = x_positions.iter().map(|x| {
        move_cursor_on_timeline(app, *x);
        app.run_frames([10]);
        app.step_count()
    });
    let steps = steps.collect();
    app.set_mouse_button(MouseButton::Left, false);
    app.run_frames([10]);
    steps
}

#[test]
fn hotkeys_work_and_are_hidden_from_steps_and_recording() {
    let mut app = create_overlay_game();
    app.world_mut().start_recording(0).unwrap();
    let mut tap_and_count_steps = |key| {
        tap_and_run_frame(&mut app, key);
        app.run_frames([20]);
        app.step_count()
    };
    let keys = [
        KeyCode::F6,
        KeyCode::F7,
        KeyCode::F7,
        KeyCode::F6,
        KeyCode::F9,
        KeyCode::F8,
        KeyCode::F4,
        KeyCode::F3,
    ];
    assert_eq!(
        keys.map(&mut tap_and_count_steps),
        [0, 1, 2, 5, 11, 14, 17, 20]
    );
    let file = String::from_utf8(app.world().recording().unwrap().to_bytes().unwrap()).unwrap();
    assert!(
        get_input_count(&app) == 0 && !file.contains("Pressed") && !file.contains("held"),
        "{file}"
    );

    // F3 hid the overlay, so its other hotkeys now reach the steps.
    tap_and_run_frame(&mut app, KeyCode::F6);
    assert_eq!((app.step_count(), get_input_count(&app)), (21, 4));
}

#[test]
fn hotkey_can_be_rebound_and_other_keys_reach_steps() {
    let mut app = create_overlay_game();
    app.world_mut().resource_mut::<PhaseOverlay>().keys.faster = Some(KeyCode::KeyQ);
    [KeyCode::F9, KeyCode::KeyQ, KeyCode::KeyA]
        .into_iter()
        .for_each(|key| app.set_key(key, true));
    app.run_frames([5]);
    assert_eq!((app.step_count(), get_input_count(&app)), (1, 6));
    assert_contains_all(collect_text(&mut app), &["Q faster", "speed 2"]);
}

#[test]
fn pause_freezes_graph_and_manual_steps_appear_in_it() {
    let mut app = create_overlay_game();
    app.run_frames([10, 20, 30]);
    tap_and_run_frame(&mut app, KeyCode::F6);
    app.run_frames([10; 9]);
    assert_eq!(
        get_bar_heights(&mut app, "steps", 3),
        [25, 50, 75].map(percent)
    );
    tap_and_run_frame(&mut app, KeyCode::F7);
    app.run_frames([10; 9]);
    assert_eq!(
        get_bar_heights(&mut app, "steps", 3),
        [50, 75, 0].map(percent)
    );
    assert_eq!(get_bar_heights(&mut app, "single", 2), [0, 25].map(percent));

    tap_and_run_frame(&mut app, KeyCode::F6);
    app.run_frames([160, 10]);
    assert_eq!(get_bar_heights(&mut app, "dropped", 1), [percent(37.5)]);
    assert_contains_all(collect_text(&mut app), &["dropped 6", "100 Hz"]);
}

#[test]
fn tree_lists_phases_and_systems_and_fits_window() {
    let mut app = create_overlay_game();
    let work = || _ = std::hint::black_box((0..999).sum::<u32>());
    app.add_systems(Phase::FixedLast, work.named("never"))
        .set_system_enabled("never", false)
        .unwrap();
    app.run_frames([100; 8]);
    assert_contains_all(
        collect_text(&mut app),
        &[
            "FixedUpdateGroup",
            "  FixedUpdate\n",
            "    count_input",
            "never (off)",
            " ms",
        ],
    );
    (0..100).for_each(|_| _ = app.add_systems(Phase::Update, work));
    app.run_frames([100; 8]);
    assert_contains_all(collect_text(&mut app), &["more systems"]);
    let world = app.world_mut();
    assert_eq!(
        world
            .query::<&Text>()
            .iter(world)
            .map(|text| text.lines().count())
            .max(),
        Some(28)
    );
}

#[test]
fn tree_lists_user_crate_with_bevy_prefix() {
    let mut app = create_overlay_game();
    let work = || _ = std::hint::black_box((0..999).sum::<u32>());
    let names = ["aim", "brake", "climb", "dodge", "evade", "flee"];
    for name in names {
        app.add_systems(Phase::Update, work.named(format!("bevy_game::{name}")));
    }
    app.run_frames([100; 8]);
    assert_contains_all(collect_text(&mut app), &names);
}

#[test]
fn hidden_overlay_has_no_entities_and_disables_timings() {
    let mut app = create_overlay_game();
    app.run_frames([10]);
    assert!(app.world().resource::<PhaseTimings>().0);
    tap_and_run_frame(&mut app, KeyCode::F3);
    let world = app.world_mut();
    assert_eq!(
        (
            world.query::<&Node>().iter(world).count(),
            world.resource::<PhaseTimings>().0
        ),
        (0, false)
    );
    tap_and_run_frame(&mut app, KeyCode::F3);
    let root = find_named(&mut app, "Phase overlay")[0];
    app.world_mut().despawn(root);
    app.run_frames([10]);
    assert_eq!(
        ["Phase overlay", "Timeline bar"].map(|name| find_named(&mut app, name).len()),
        [1, 1]
    );
}

#[test]
fn overlay_targets_active_full_window_camera() {
    let mut app = create_overlay_game();
    let viewport = Some(Viewport {
        physical_size: UVec2::splat(200),
        ..default()
    });
    let scene = app.spawn((
        Camera3d::default(),
        Camera {
            order: 1,
            ..default()
        },
    ));
    app.spawn((
        Camera2d,
        Camera {
            order: 2,
            viewport,
            ..default()
        },
    ));
    app.spawn((
        Camera2d,
        Camera {
            order: 3,
            is_active: false,
            ..default()
        },
    ));
    app.run_frames([10]);
    let root = find_named(&mut app, "Phase overlay")[0];
    assert_eq!(app.get::<UiTargetCamera>(root).0, scene);
}

#[test]
fn drag_rewinds_history_and_is_hidden_from_steps_and_recording() {
    let mut app = create_overlay_game();
    app.add_plugins(HistoryPlugin::new(ms(1000)))
        .world_mut()
        .start_recording(0)
        .unwrap();
    app.run_frames([50; 10]);
    assert_eq!(
        drag_timeline(&mut app, &[800.0, 400.0, 900.0]),
        [40, 20, 20]
    );
    app.run_frames([10]);
    let replay = app.world_mut().stop_recording().unwrap();
    assert_eq!((get_input_count(&app), replay.steps()), (0, 22));
    assert!((0..22).all(|step| replay.input(step).unwrap().mouse_buttons == default()));
}

#[test]
fn drag_seeks_playback_in_both_directions_and_preserves_pause() {
    let mut recording_app = create_overlay_game();
    recording_app.world_mut().start_recording(0).unwrap();
    recording_app.run_frames([50; 40]);
    let mut app = create_overlay_game();
    app.world_mut()
        .start_playback(recording_app.world_mut().stop_recording().unwrap())
        .unwrap();
    app.run_frames([10]);
    tap_and_run_frame(&mut app, KeyCode::F6);
    assert_eq!(
        drag_timeline(&mut app, &[500.0, 1100.0, 100.0, 750.0]),
        [100, 200, 20, 150]
    );
    assert_eq!(app.step_count(), 150);
    assert_contains_all(collect_text(&mut app), &["step 150 of 200", "paused"]);
}

#[test]
fn long_seek_is_spread_over_frames() {
    let mut recording_app = create_overlay_game();
    recording_app.world_mut().start_recording(0).unwrap();
    recording_app.step_fixed(1000).unwrap();
    let mut app = create_overlay_game();
    app.world_mut()
        .start_playback(recording_app.world_mut().stop_recording().unwrap())
        .unwrap();
    app.run_frames([0]);
    assert_eq!(drag_timeline(&mut app, &[500.0]), [128]);
    app.run_frames([10; 2]);
    assert_eq!(app.step_count(), 500);
    assert_eq!(drag_timeline(&mut app, &[0.0, 480.0]), [0, 480]);
    app.run_frames([10]);
    assert_eq!(app.step_count(), 482);
}

#[test]
fn click_reaches_steps_without_timeline() {
    let mut app = create_overlay_game();
    app.run_frames([10]);
    drag_timeline(&mut app, &[500.0]);
    assert_eq!(get_input_count(&app), 101);
}

#[test]
fn overlay_is_not_simulated_when_node_is_registered() {
    let create_variant = || {
        let mut app = create_overlay_game();
        app.add_plugins(HistoryPlugin::new(ms(500)))
            .simulate::<Node>();
        app
    };
    let mut app = create_variant();
    app.world_mut().start_recording(0).unwrap();
    app.run_frames([20; 9]);
    tap_and_run_frame(&mut app, KeyCode::F3);
    app.rewind(6).unwrap();
    create_variant()
        .verify_replay(app.world_mut().stop_recording().unwrap())
        .unwrap();
}
