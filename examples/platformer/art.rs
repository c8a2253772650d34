//! Sprites generated from text, so that the example needs no asset files.

use std::time::Duration;

use bevy::asset::RenderAssetUsages;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use bevy_phases::prelude::*;

/// The side length of one texel, in world units.
const TEXEL_SIZE: f32 = 4.0;

/// The player's frames: idle, two for running, and jumping. In every sheet, a character is a texel
/// and a space separates two frames.
const PLAYER_SHEET: &str = "
    ..oo...oo. ..oo...oo. ..oo...oo. ..oo...oo.
    ..oOo.oOo. ..oOo.oOo. ..oOo.oOo. ..oOo.oOo.
    ..ooooooo. ..ooooooo. ..ooooooo. ..ooooooo.
    ..ooo#oo#. ..ooo#oo#. ..ooo#oo#. ..ooo#oo#.
    ..owwwwwww ..owwwwwww ..owwwwwww ..owwwwwww
    ...wwwww#. ...wwwww#. ...wwwww#. w..wwwww#.
    w..ttttt.. .tttttt... wttttttt.. otttttttO.
    oo.oowwo.. wo.oowwoO. oo.oowwo.. oo.oowwo..
    .oooowwo.. ooooowwo.. .oOoowwo.. .oooowwo..
    ...ooooo.. ...ooooo.. ...ooooo.. ...ooooo..
    ...O...O.. ..O.....O. ....O.O... ..OO...OO.
    ...##..##. .##.....## ....#.##.. ..........";

const COIN_SHEET: &str = "
    .yyyy. ..yy.. ..y... ..yy..
    ywyyyY .ywyY. ..w... .Yywy.
    ywyYyY .ywyY. ..w... .Yywy.
    yyyYyY .yyyY. ..y... .Yyyy.
    yyyyyY .yyyY. ..y... .Yyyy.
    .YYYY. ..YY.. ..Y... ..YY..";

const CRATE_SHEET: &str = "
    BBBBBBBBBB
    BBbbbbbbBB
    BbBbbbbBbB
    BbbBbbBbbB
    BbbbBBbbbB
    BbbbBBbbbB
    BbbBbbBbbB
    BbBbbbbBbB
    BBbbbbbbBB
    BBBBBBBBBB";

/// Returns the RGBA color of a sheet character. An unlisted character is transparent.
fn get_texel_color(texel: char) -> [u8; 4] {
    match texel {
        'o' => [244, 132, 62, 255],
        'O' => [184, 80, 44, 255],
        'w' => [255, 244, 224, 255],
        '#' => [44, 30, 52, 255],
        't' => [72, 206, 196, 255],
        'y' => [255, 214, 88, 255],
        'Y' => [224, 152, 48, 255],
        'b' => [190, 134, 88, 255],
        'B' => [122, 78, 62, 255],
        _ => [0; 4],
    }
}

/// The sprites and animation clips of the game.
#[derive(Resource)]
pub struct Art {
    pub player: Sprite,
    pub coin: Sprite,
    pub crate_box: Sprite,
    pub idle: SpriteClip,
    pub run: SpriteClip,
    pub jump: SpriteClip,
    pub spin: SpriteClip,
}

impl FromWorld for Art {
    fn from_world(world: &mut World) -> Self {
        let create_clip = |frames| SpriteClip::uniform(frames, Duration::from_millis(110));
        Self {
            player: create_sprite_sheet(world, PLAYER_SHEET),
            coin: create_sprite_sheet(world, COIN_SHEET),
            crate_box: create_sprite_sheet(world, CRATE_SHEET),
            idle: create_clip(0..1),
            run: create_clip(1..3),
            jump: create_clip(3..4),
            spin: create_clip(0..4),
        }
    }
}

/// Adds the image and atlas layout of `sheet_text` as assets, and returns a sprite that uses them.
fn create_sprite_sheet(world: &mut World, sheet_text: &str) -> Sprite {
    let rows = Vec::from_iter(sheet_text.trim().lines().map(str::trim));
    let frame_count = rows[0].split(' ').count() as u32;
    let size = UVec2::new(rows[0].len() as u32, rows.len() as u32);
    let frame_size = UVec2::new((size.x + 1) / frame_count - 1, size.y);
    let layout = TextureAtlasLayout::from_grid(frame_size, frame_count, 1, Some(UVec2::X), None);
    let image = create_image(size, rows.concat().chars().map(get_texel_color));
    Sprite {
        custom_size: Some(frame_size.as_vec2() * TEXEL_SIZE),
        ..Sprite::from_atlas_image(world.add_asset(image), world.add_asset(layout).into())
    }
}

/// Creates an image of `size` from RGBA `texels` in row-major order.
pub fn create_image(size: UVec2, texels: impl Iterator<Item = [u8; 4]>) -> Image {
    let extent = Extent3d {
        width: size.x,
        height: size.y,
        ..default()
    };
    let (format, usage) = (TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::default());
    Image::new(
        extent,
        TextureDimension::D2,
        texels.flatten().collect(),
        format,
        usage,
    )
}
