//! The overlay's colors, and helpers that spawn and update UI nodes. Sizes are in logical pixels.
//!
//! The setters write only values that differ, so an unchanged node is not laid out again. They
//! ignore an entity that user code has despawned.

use bevy_color::Color;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_text::{LineHeight, TextColor, TextFont, TextLayout};
use bevy_ui::prelude::*;

/// The color of primary text.
pub(super) const BRIGHT: Color = Color::srgb(0.93, 0.95, 0.98);
/// The color of secondary text.
pub(super) const DIM: Color = Color::srgb(0.62, 0.67, 0.76);
/// The background of the graph and of the timeline's bar.
pub(super) const DARK_GRAY: Color = Color::srgb(0.13, 0.15, 0.2);
pub(super) const GREEN: Color = Color::srgb(0.36, 0.86, 0.6);
pub(super) const BLUE: Color = Color::srgb(0.42, 0.7, 1.0);
pub(super) const AMBER: Color = Color::srgb(1.0, 0.8, 0.32);
pub(super) const RED: Color = Color::srgb(1.0, 0.42, 0.45);

/// The distance from a card to the window's edge, and a card's horizontal padding.
pub(super) const MARGIN: f32 = 12.0;
pub(super) const LINE_HEIGHT: f32 = 16.0;

/// Spawns a root node called `name` above the app's UI, with the position and size of `placement`.
pub(super) fn spawn_card(world: &mut World, name: &'static str, placement: Node) -> Entity {
    let node = Node {
        position_type: PositionType::Absolute,
        flex_direction: FlexDirection::Column,
        padding: UiRect::axes(px(MARGIN), px(10)),
        row_gap: px(6),
        border_radius: BorderRadius::all(px(8)),
        overflow: Overflow::clip(),
        ..placement
    };
    let background = BackgroundColor(Color::srgba(0.03, 0.035, 0.06, 0.98));
    let z_index = GlobalZIndex(i32::MAX - 64);
    let card = (Name::new(name), node, background, z_index);
    world.spawn(card).id()
}

/// Spawns `bundle` as the last child of `parent`.
pub(super) fn spawn_child(world: &mut World, parent: Entity, bundle: impl Bundle) -> Entity {
    world.spawn((bundle, ChildOf(parent))).id()
}

/// Returns a row that distributes its children from edge to edge.
pub(super) fn create_row() -> Node {
    Node {
        justify_content: JustifyContent::SpaceBetween,
        column_gap: px(8),
        flex_shrink: 0.0,
        ..Node::DEFAULT
    }
}

/// Spawns an empty text node that does not wrap.
pub(super) fn spawn_label(world: &mut World, parent: Entity, color: Color) -> Entity {
    let font = (TextFont::from_font_size(13.0), TextColor(color));
    let layout = (LineHeight::Px(LINE_HEIGHT), TextLayout::no_wrap());
    spawn_child(world, parent, (Text::default(), font, layout))
}

/// Spawns `node` with a background of `color`.
pub(super) fn spawn_box(world: &mut World, parent: Entity, color: Color, node: Node) -> Entity {
    spawn_child(world, parent, (node, BackgroundColor(color)))
}

/// Overwrites the existing component `C` of `entity` with `value`.
pub(super) fn set_component<C: Component<Mutability = Mutable> + PartialEq>(
    world: &mut World,
    entity: Entity,
    value: C,
) {
    if let Some(mut component) = world.get_mut::<C>(entity) {
        component.set_if_neq(value);
    }
}

/// Sets the text of `label`.
pub(super) fn set_text(world: &mut World, label: Entity, text: impl Into<String>) {
    set_component(world, label, Text(text.into()));
}

/// Sets the field that `get_field` selects in the `Node` of `entity` to `value`.
pub(super) fn set_node_field<T: PartialEq>(
    world: &mut World,
    entity: Entity,
    get_field: fn(&mut Node) -> &mut T,
    value: T,
) {
    if let Some(node) = world.get_mut::<Node>(entity) {
        node.map_unchanged(get_field).set_if_neq(value);
    }
}

/// Shows the flex node `entity`, or removes it from the layout.
pub(super) fn set_visible(world: &mut World, entity: Entity, visible: bool) {
    let display = if visible {
        Display::Flex
    } else {
        Display::None
    };
    set_node_field(world, entity, |node| &mut node.display, display);
}
