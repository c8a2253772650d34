//! A stacked bar graph of the steps in recent frames, with one column for each frame.

use std::collections::VecDeque;

use bevy_color::Color;
use bevy_ecs::prelude::*;
use bevy_phases_core::FixedTiming;
use bevy_ui::prelude::*;

use super::widgets::*;

/// The number of frames that the graph shows.
const FRAME_COUNT: usize = 80;
/// The lower bound of the scale: the step count at the graph's full height, a power of two.
const MIN_SCALE: u64 = 4;
/// The upper bound of the scale. Taller columns are clipped.
const MAX_SCALE: u64 = 64;

/// The entity name and the color of each bar in a column, from the bottom up.
const SERIES: [(&str, Color); 4] = [
    ("steps", GREEN),
    ("single", BLUE),
    ("backlog", AMBER),
    ("dropped", RED),
];

/// The graph's data and UI entities.
pub(super) struct Graph {
    /// The step count of each series in each frame, oldest frame first.
    samples: VecDeque<[u64; SERIES.len()]>,
    /// The total of dropped steps at the previous sample.
    previous_dropped: u64,
    /// The bar entities, in the same order as `samples`.
    columns: Vec<[Entity; SERIES.len()]>,
    scale_label: Entity,
    legend_labels: [Entity; SERIES.len()],
}

impl Graph {
    /// Spawns an empty graph and its legend under `parent`.
    pub(super) fn spawn(world: &mut World, parent: Entity) -> Self {
        let plot_node = Node {
            height: px(64),
            flex_shrink: 0.0,
            overflow: Overflow::clip(),
            ..Node::DEFAULT
        };
        let plot = spawn_box(world, parent, DARK_GRAY, plot_node);
        let column_node = Node {
            flex_direction: FlexDirection::ColumnReverse,
            width: percent(100.0 / FRAME_COUNT as f32),
            padding: UiRect::right(px(1)),
            ..Node::DEFAULT
        };
        let bar_node = Node {
            flex_shrink: 0.0,
            height: percent(0),
            ..Node::DEFAULT
        };
        let columns = Vec::from_iter((0..FRAME_COUNT).map(|_| {
            let column = spawn_child(world, plot, column_node.clone());
            SERIES.map(|(name, color)| {
                let bar = spawn_box(world, column, color, bar_node.clone());
                world.entity_mut(bar).insert(Name::new(name)).id()
            })
        }));
        let scale_label = spawn_label(world, plot, DIM);
        world.entity_mut(scale_label).insert(Node {
            position_type: PositionType::Absolute,
            left: px(4),
            ..Node::DEFAULT
        });
        let legend = spawn_child(world, parent, create_row());
        Self {
            samples: VecDeque::from([[0; SERIES.len()]; FRAME_COUNT]),
            previous_dropped: world.resource::<FixedTiming>().dropped_steps(),
            columns,
            scale_label,
            legend_labels: SERIES.map(|(_, color)| spawn_label(world, legend, color)),
        }
    }

    /// Appends a sample for the frame that has just ended, and updates the bars and labels.
    /// `single_steps` is the number of steps that were requested manually, not by the fixed clock.
    pub(super) fn record_frame(&mut self, world: &mut World, single_steps: u64) {
        let timing = world.resource::<FixedTiming>();
        let (steps, backlog) = (timing.steps_this_frame().into(), timing.backlog_steps());
        let total_dropped = timing.dropped_steps();
        let dropped = total_dropped.saturating_sub(self.previous_dropped);
        self.previous_dropped = total_dropped;
        let sample = [steps, single_steps, backlog, dropped];
        self.samples.pop_front();
        self.samples.push_back(sample);

        let sum_series = |sample: &[u64; _]| sample.iter().copied().fold(0, u64::saturating_add);
        let peak = self.samples.iter().map(sum_series).fold(0, u64::max);
        let scale = peak.clamp(MIN_SCALE, MAX_SCALE).next_power_of_two();
        let bars = self.columns.iter().flatten();
        for (&step_count, &bar) in self.samples.iter().flatten().zip(bars) {
            let height = percent(100.0 * step_count.min(scale) as f32 / scale as f32);
            set_node_field(world, bar, |node| &mut node.height, height);
        }
        set_text(world, self.scale_label, scale.to_string());
        let [steps_label, single_label, backlog_label, dropped_label] = self.legend_labels;
        set_text(world, steps_label, format!("steps {steps}"));
        set_text(world, single_label, "single");
        set_text(world, backlog_label, format!("backlog {backlog}"));
        set_text(world, dropped_label, format!("dropped {total_dropped}"));
    }
}
