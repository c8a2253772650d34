//! Compatibility with Bevy's default plugins. Audio, text and gizmos process a phase's changes in
//! the same frame.

use bevy::asset::AssetPlugin;
use bevy::audio::AudioPlugin;
use bevy::camera::RenderTargetInfo;
use bevy::camera::visibility::VisibleEntities;
use bevy::gizmos::{GizmoHandles, GizmoPlugin};
use bevy::mesh::MeshPlugin;
use bevy::sprite::SpritePlugin;
use bevy::text::{TextLayoutInfo, TextPlugin};

use crate::support::*;

/// Creates a game with the asset, image and mesh plugins.
fn create_game_with_assets() -> App {
    let mut app = create_game();
    app.add_plugins((AssetPlugin::default(), ImagePlugin::default(), MeshPlugin));
    app
}

// With `window`, `DefaultPlugins` opens a window, which fails on a test thread.
#[cfg(not(feature = "window"))]
#[test]
fn plugin_works_before_or_after_default_plugins() {
    for is_added_first in [true, false] {
        let (mut app, default_plugins) = (
            App::new(),
            DefaultPlugins.build().disable::<bevy::log::LogPlugin>(),
        );
        match is_added_first {
            true => app.add_plugins((PhasesPlugin, default_plugins)),
            false => app.add_plugins((default_plugins, PhasesPlugin)),
        };
        let move_entity = |keys: Res<ButtonInput<KeyCode>>,
                           mut transform: Single<&mut Transform>| {
            transform.translation.x += if keys.just_pressed(KeyCode::Space) {
                100.0
            } else {
                10.0
            };
        };
        app.add_systems(FixedUpdate, move_entity).set_timestep(10);
        let entity = app.spawn(PreviousTransform::default());
        app.tap_key(KeyCode::Space);
        app.run_frames([3, 252]);
        assert_eq!(app.get::<GlobalTransform>(entity).translation().x, 185.0);
    }
}

#[test]
fn sound_spawned_in_post_update_plays_in_the_same_frame() {
    let mut app = create_game_with_assets();
    let spawn_sound = |mut pitches: ResMut<Assets<Pitch>>, mut commands: Commands| {
        let pitch = pitches.add(Pitch::new(440.0, ms(60_000)));
        commands.spawn((AudioPlayer(pitch), PlaybackSettings::ONCE.muted()));
    };
    let sink_counts =
        Trace::from_system(&mut app, Phase::RenderFirst, |sinks: Query<&AudioSink>| {
            sinks.count()
        });
    app.add_plugins(AudioPlugin::default())
        .add_systems(Phase::PostUpdate, spawn_sound)
        .run_frames([1]);
    assert_eq!(
        sink_counts.take(),
        [1],
        "without a sound card, use tests/fixtures/silent-alsa.conf"
    );
}

#[test]
fn text_changed_in_post_update_is_laid_out_in_the_same_frame() {
    let mut app = create_game_with_assets();
    app.add_plugins((TextPlugin, SpritePlugin));
    let label = app.spawn(Text2d::new("a"));
    let mut visible_entities = VisibleEntities::default();
    visible_entities.push(label, std::any::TypeId::of::<Sprite>());
    let mut camera = Camera::default();
    camera.computed.target_info = Some(RenderTargetInfo {
        physical_size: UVec2::splat(100),
        scale_factor: 1.0,
    });
    app.spawn((camera, visible_entities));
    app.run_frames([1, 1]);
    let glyph_counts = Trace::from_system(
        &mut app,
        Phase::RenderFirst,
        |text: Single<&TextLayoutInfo>| text.glyphs.len(),
    );
    app.add_systems(Phase::PostUpdate, |mut text: Single<&mut Text2d>| {
        text.0.push('a');
    })
    .run_frames([1, 1]);
    assert_eq!(glyph_counts.take(), [2, 3]);
}

/// Returns the number of points in the gizmo meshes that the renderer would extract.
fn count_gizmo_points(app: &App) -> usize {
    let assets = app.world().resource::<Assets<GizmoAsset>>();
    let handles = app
        .world()
        .resource::<GizmoHandles>()
        .handles()
        .values()
        .flatten();
    let buffers = handles
        .filter_map(|handle| assets.get(handle))
        .map(GizmoAsset::buffer);
    buffers
        .map(|buffer| buffer.list_positions.len() + buffer.strip_positions.len())
        .sum()
}

#[test]
fn debug_shapes_become_gizmos_in_the_same_frame() {
    let shapes: [fn(ResMut<DebugFrame>); 4] = [
        |mut frame| frame.line(Vec2::ZERO, Vec2::ONE, Color::WHITE),
        |mut frame| frame.circle(Vec2::ZERO, 1.0, Color::WHITE),
        |mut frame| frame.rectangle(Vec2::ZERO, Vec2::ONE, Color::WHITE),
        |mut frame| frame.text(Vec2::ZERO, "hi", 1.0, Color::WHITE),
    ];
    for shape in shapes {
        let mut app = create_game_with_assets();
        app.add_plugins((DebugFramePlugin, GizmoPlugin))
            .add_systems(Phase::Last, shape.every(2))
            .run_frames([10]);
        assert!(count_gizmo_points(&app) > 0);
        app.run_frames([10]);
        assert_eq!(count_gizmo_points(&app), 0);
    }
}

#[test]
fn gizmos_drawn_in_a_step_persist_until_the_next_step() {
    for phase in [Phase::FixedFirst, Phase::FixedUpdate, Phase::FixedLast] {
        let mut app = create_game_with_assets();
        let draw_line = |mut gizmos: Gizmos| gizmos.line_2d(Vec2::ZERO, Vec2::ONE, Color::WHITE);
        app.add_plugins(GizmoPlugin).add_systems(phase, draw_line);
        app.step_fixed(1).unwrap();
        for frame_ms in [1, 1, 30, 1] {
            app.run_frames([frame_ms]);
            assert_eq!(count_gizmo_points(&app), 2, "{phase:?}");
        }
    }
}

// The gizmo systems are identified by name, and system names need the `debug` feature.
#[cfg(feature = "debug")]
#[test]
fn gizmo_systems_do_not_use_the_thread_pool_in_a_step() {
    let mut app = create_game_with_assets();
    app.add_plugins(GizmoPlugin).run_frames([10, 10]);
    let thread_ids = Trace::from_system(&mut app, FixedLast, || std::thread::current().id());
    app.run_frames([10; 200]);
    assert_eq!(thread_ids.take(), [std::thread::current().id(); 200]);
}
