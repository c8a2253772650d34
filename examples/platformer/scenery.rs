//! The background: a sky that is fixed to the camera, and parallax layers with a sun and hills.

use bevy::color::ColorToPacked;
use bevy::prelude::*;
use bevy_phases::prelude::*;

use crate::art::create_image;
use crate::camera::VIEW_SIZE;

/// The fraction of the camera's translation that a layer copies. A layer near 1 appears distant.
#[derive(Component)]
struct Parallax(f32);

/// Adds the background.
pub fn plugin(app: &mut App) {
    app.insert_resource(ClearColor(Color::srgb_u8(34, 28, 68)))
        .add_systems(Phase::Startup, (spawn_sky, spawn_hills))
        .add_systems(Phase::Update, apply_parallax);
}

/// Spawns a color gradient and stars as children of the camera.
fn spawn_sky(
    camera: Single<Entity, With<Camera>>,
    mut images: ResMut<Assets<Image>>,
    mut commands: Commands,
) {
    let (zenith, horizon) = (Srgba::rgb_u8(34, 28, 68), Srgba::rgb_u8(255, 150, 118));
    let bands = (0..48).map(|band| zenith.mix(&horizon, (band as f32 / 40.0).min(1.0).powi(2)));
    let sky = Sprite {
        image: images.add(create_image(
            UVec2::new(1, 48),
            bands.map(Srgba::to_u8_array),
        )),
        custom_size: Some(VIEW_SIZE * Vec2::new(4.0, 1.0)),
        ..default()
    };
    commands.spawn((sky, Transform::from_xyz(0.0, 0.0, -30.0), ChildOf(*camera)));
    for star in (0..70).map(|star| star as f32) {
        // A low-discrepancy sequence distributes the stars evenly without a random generator.
        let unit_position = Vec2::new(star * 0.754_877, star * 0.569_84).fract();
        let position = Vec3::new(
            (unit_position.x - 0.5) * VIEW_SIZE.x,
            unit_position.y * VIEW_SIZE.y / 2.0,
            -29.0,
        );
        let star_sprite = Sprite::from_color(
            Color::WHITE.with_alpha(unit_position.y * 0.5),
            Vec2::splat(3.0),
        );
        commands.spawn((
            star_sprite,
            Transform::from_translation(position),
            ChildOf(*camera),
        ));
    }
}

/// Spawns one parallax layer for the sun, and two for the hills.
fn spawn_hills(
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<ColorMaterial>>,
    mut commands: Commands,
) {
    let mut create_shape = |mesh: Mesh, [r, g, b]: [u8; 3], position: Vec2| {
        let material = MeshMaterial2d(materials.add(Color::srgb_u8(r, g, b)));
        (
            Mesh2d(meshes.add(mesh)),
            material,
            Transform::from_translation(position.extend(0.0)),
        )
    };
    let create_layer = |parallax_factor: f32| {
        (
            Parallax(parallax_factor),
            Transform::from_xyz(0.0, 0.0, -25.0 * parallax_factor),
            Visibility::default(),
        )
    };

    let sun = create_shape(
        Circle::new(90.0).into(),
        [255, 222, 168],
        Vec2::new(330.0, 10.0),
    );
    commands.spawn(create_layer(0.97)).with_child(sun);
    for (parallax_factor, color, height) in
        [(0.85, [150, 88, 128], 400.0), (0.65, [98, 64, 112], 290.0)]
    {
        let mut hill_layer = commands.spawn(create_layer(parallax_factor));
        for hill in (-6..12).map(|hill| hill as f32) {
            let peak_height = height * (0.8 + 0.25 * (hill * 2.4 + parallax_factor * 9.0).sin());
            let outline = Triangle2d::new(
                Vec2::Y * peak_height,
                Vec2::X * -1.1 * peak_height,
                Vec2::X * 1.1 * peak_height,
            );
            hill_layer.with_child(create_shape(
                outline.into(),
                color,
                Vec2::new(hill * 270.0, -400.0 * parallax_factor),
            ));
        }
    }
}

/// Positions each layer at its fraction of the camera's translation.
fn apply_parallax(
    camera: Single<&Transform, With<Camera>>,
    mut layers: Query<(&Parallax, &mut Transform), Without<Camera>>,
) {
    for (Parallax(parallax_factor), mut layer) in &mut layers {
        layer.translation = (camera.translation.xy() * parallax_factor).extend(layer.translation.z);
    }
}
