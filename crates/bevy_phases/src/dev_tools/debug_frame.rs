//! [`DebugFrame`]: a queue of debug shapes that systems in any phase can write to.

use bevy_app::{App, Last, Plugin};
use bevy_color::Color;
use bevy_ecs::prelude::*;
use bevy_math::Vec2;
use bevy_phases_core::PhaseAppExt;
use bevy_reflect::prelude::*;

use crate::schedule::{HookSystems, PhaseSystems};

/// Adds the [`DebugFrame`] and drains it at the end of each frame. With the `gizmos` feature, and
/// Bevy's `GizmoPlugin` in the app, its shapes are drawn as gizmos.
#[derive(Clone, Copy, Debug, Default)]
pub struct DebugFramePlugin;

/// The system set that draws the [`DebugFrame`] and clears the shapes of frame systems. It runs in
/// Bevy's `Last`, after every phase. Order a custom renderer of the shapes before this set.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DrainDebugFrame;

impl Plugin for DebugFramePlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<DebugFrame>()
            .register_type::<DebugFrame>()
            .add_engine_systems(PhaseSystems::ResetDebugFrame, begin_step_shapes)
            .add_engine_systems(HookSystems::LeaveSteps, end_step_shapes)
            .add_systems(Last, clear_frame_shapes.in_set(DrainDebugFrame));
        #[cfg(feature = "gizmos")]
        app.add_systems(
            Last,
            draw_shapes
                .run_if(resource_exists::<bevy_gizmos::config::GizmoConfigStore>)
                .in_set(DrainDebugFrame)
                .before(clear_frame_shapes)
                .before(bevy_gizmos::GizmoMeshSystems),
        );
    }
}

/// A shape in the [`DebugFrame`], in world space.
#[derive(Reflect, Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the field names are self-explanatory")]
pub enum DebugShape {
    /// A line segment.
    Line { start: Vec2, end: Vec2 },
    /// The outline of a circle.
    Circle { center: Vec2, radius: f32 },
    /// The outline of an axis-aligned rectangle.
    Rectangle { center: Vec2, size: Vec2 },
    /// Text in Bevy's stroke font.
    Text {
        center: Vec2,
        text: String,
        size: f32,
    },
}

/// The debug shapes to draw in this frame. Shapes queued in a fixed step are retained until the
/// next step, so they do not flicker in frames that run no step.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// fn draw_range(mut frame: ResMut<DebugFrame>) {
///     frame.circle(Vec2::ZERO, 120.0, bevy_color::Color::WHITE);
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// app.add_plugins(DebugFramePlugin).add_systems(Phase::FixedUpdate, draw_range);
/// app.step_fixed(3)?;
/// assert_eq!(app.world().resource::<DebugFrame>().shapes().count(), 1);
/// # Ok::<(), BevyError>(())
/// ```
#[doc(alias = "DebugDraw")]
#[derive(Resource, Reflect, Debug, Default)]
#[reflect(Resource, Default)]
pub struct DebugFrame {
    /// The shapes queued outside steps. They are cleared at the end of each frame.
    frame_shapes: Vec<(DebugShape, Color)>,
    /// The shapes queued in the latest step. They are cleared when the next step starts.
    step_shapes: Vec<(DebugShape, Color)>,
    /// Whether new shapes are added to `step_shapes`.
    is_in_step: bool,
    /// Whether the capacity warning has been logged.
    has_overflowed: bool,
}

impl DebugFrame {
    /// The maximum number of shapes for a frame, and separately for a step. Further shapes are
    /// dropped, and a warning is logged once.
    pub const CAPACITY: usize = 1 << 18;

    /// Queues a line from `start` to `end`.
    #[inline]
    pub fn line(&mut self, start: Vec2, end: Vec2, color: impl Into<Color>) {
        self.push(DebugShape::Line { start, end }, color.into());
    }

    /// Queues the outline of a circle.
    pub fn circle(&mut self, center: Vec2, radius: f32, color: impl Into<Color>) {
        self.push(DebugShape::Circle { center, radius }, color.into());
    }

    /// Queues the outline of an axis-aligned rectangle. `size` is its full width and height.
    pub fn rectangle(&mut self, center: Vec2, size: Vec2, color: impl Into<Color>) {
        self.push(DebugShape::Rectangle { center, size }, color.into());
    }

    /// Queues `text`, centered on `center`. `size` is the height of a capital letter.
    pub fn text(
        &mut self,
        center: Vec2,
        text: impl Into<String>,
        size: f32,
        color: impl Into<Color>,
    ) {
        let text = text.into();
        self.push(DebugShape::Text { center, text, size }, color.into());
    }

    /// Iterates over the queued shapes: first those of the latest step, then those of the frame.
    pub fn shapes(&self) -> impl Iterator<Item = &(DebugShape, Color)> {
        self.step_shapes.iter().chain(&self.frame_shapes)
    }

    /// Adds `shape` to the queue of the current step or frame, unless that queue is full.
    #[inline]
    fn push(&mut self, shape: DebugShape, color: Color) {
        let queue = match self.is_in_step {
            true => &mut self.step_shapes,
            false => &mut self.frame_shapes,
        };
        let capacity = Self::CAPACITY;
        if queue.len() < capacity {
            queue.push((shape, color));
        } else if !core::mem::replace(&mut self.has_overflowed, true) {
            log::warn!("the debug frame is full at {capacity} shapes: further shapes are dropped");
        }
    }
}

/// Clears the previous step's shapes, and directs new shapes to the step queue.
fn begin_step_shapes(mut frame: ResMut<DebugFrame>) {
    frame.step_shapes.clear();
    frame.is_in_step = true;
}

/// Directs new shapes to the frame queue, after the last step of a frame.
fn end_step_shapes(mut frame: ResMut<DebugFrame>) {
    frame.is_in_step = false;
}

/// Clears the shapes that were queued outside steps.
fn clear_frame_shapes(mut frame: ResMut<DebugFrame>) {
    frame.frame_shapes.clear();
}

/// Draws every queued shape as a 2D gizmo.
#[cfg(feature = "gizmos")]
fn draw_shapes(frame: Res<DebugFrame>, mut gizmos: bevy_gizmos::gizmos::Gizmos) {
    for (shape, color) in frame.shapes() {
        match *shape {
            DebugShape::Line { start, end } => gizmos.line_2d(start, end, *color),
            DebugShape::Circle { center, radius } => drop(gizmos.circle_2d(center, radius, *color)),
            DebugShape::Rectangle { center, size } => gizmos.rect_2d(center, size, *color),
            DebugShape::Text {
                center,
                ref text,
                size,
            } => gizmos.text_2d(center, text, size, Vec2::ZERO, *color),
        }
    }
}
