//! The interpolation state and the helpers that transforms and other components share.

use bevy_ecs::prelude::*;
use bevy_ecs::query::{IterQueryData, QueryFilter};
use bevy_phases_core::{Phase, PhaseTree};
use bevy_reflect::Reflect;
use bevy_tasks::ComputeTaskPool;

/// The minimum entity count for parallel iteration. Below it, waking the worker threads costs more
/// than it saves.
const PARALLEL_THRESHOLD: usize = 8192;

/// Whether a value is being interpolated, and how far the interpolation has advanced.
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct InterpolationProgress {
    motion: Motion,
    /// The number of steps that one interpolation takes.
    span: u16,
    /// The number of steps that have ended since the step that started the interpolation.
    age: u16,
}

/// The state of an interpolated value.
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq)]
enum Motion {
    /// There is no valid start value: nothing has been captured yet, or the value was teleported.
    Unknown,
    /// The captured value is rendered unchanged.
    Resting,
    /// The value is interpolated between its start and end values.
    Moving,
}

impl Default for InterpolationProgress {
    fn default() -> Self {
        Self::new(1)
    }
}

impl InterpolationProgress {
    /// Creates the state for interpolations that take `steps` steps each.
    ///
    /// # Panics
    /// If `steps` is not in `1..=65_535`.
    #[track_caller]
    pub(super) fn new(steps: u32) -> Self {
        let Ok(span @ 1..) = u16::try_from(steps) else {
            panic!("an interpolation span must have 1 to 65,535 steps, but `steps` is {steps}");
        };
        let (motion, age) = (Motion::Unknown, 0);
        Self { motion, span, age }
    }

    /// Returns whether an interpolation outlasts its step. If so, its end value has to be captured
    /// after every step, and checkpoints have to save it.
    #[inline]
    pub(super) fn is_multi_step(self) -> bool {
        self.span > 1
    }

    #[inline]
    pub(super) fn is_moving(self) -> bool {
        self.motion == Motion::Moving
    }

    /// Returns whether there is no valid start value.
    #[inline]
    pub(super) fn is_unknown(self) -> bool {
        self.motion == Motion::Unknown
    }

    /// Invalidates the start value, so that the next captured value is rendered uninterpolated.
    pub(super) fn snap(&mut self) {
        self.motion = Motion::Unknown;
    }

    /// Ends the interpolation. The captured end value remains valid as the next start value.
    #[inline]
    pub(super) fn stop(&mut self) {
        self.motion = Motion::Resting;
    }

    /// Starts a new interpolation.
    #[inline]
    pub(super) fn start(&mut self) {
        (self.motion, self.age) = (Motion::Moving, 0);
    }

    /// Returns the completed fraction of the interpolation, `alpha` steps after the latest step.
    #[inline]
    pub(super) fn get_fraction(self, alpha: f32) -> f32 {
        match self.is_multi_step() {
            true => (f32::from(self.age) + alpha) / f32::from(self.span),
            false => alpha,
        }
    }

    /// Counts a finished step. Returns the completed fraction if the interpolation continues.
    #[inline]
    pub(super) fn advance_step(&mut self) -> Option<f32> {
        if self.is_moving() {
            self.age += 1;
            if self.age < self.span {
                return Some(self.get_fraction(0.0));
            }
            self.stop();
        }
        None
    }
}

/// Returns whether the fixed group is disabled. Interpolation must stop then, because alpha keeps
/// cycling and would repeat the motion of the last step indefinitely.
pub(super) fn is_fixed_group_disabled(tree: &PhaseTree) -> bool {
    !tree.is_leaf_enabled(Phase::FixedFirst)
}

/// Calls `visit` on each item of `query`, in parallel if there are several threads and at least
/// [`PARALLEL_THRESHOLD`] entities.
#[inline]
pub(super) fn for_each<'s, D: IterQueryData, F: QueryFilter>(
    mut query: Query<'_, 's, D, F>,
    visit: impl Fn(D::Item<'_, 's>) + Send + Sync + Clone,
) {
    let has_threads = ComputeTaskPool::try_get().is_some_and(|pool| pool.thread_num() > 1);
    match has_threads && query.iter().size_hint().1 >= Some(PARALLEL_THRESHOLD) {
        true => query.par_iter_mut().for_each(visit),
        false => query.iter_mut().for_each(visit),
    }
}
