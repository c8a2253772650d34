//! Interpolates any component in place. The component contains the interpolated value from the end
//! of `Phase::PostUpdate` until the next frame or step begins, and the simulated value otherwise.

use bevy_app::App;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::Mutable;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_ecs::system::SystemChangeTick;
use bevy_ecs::world::DeferredWorld;
use bevy_phases_core::{
    FixedTiming, FrameStatus, Hook, OutOfTurn, Phase, PhaseAppExt, PhaseTree, Place, Slot,
};

use super::plugin::{CaptureState, InterpolationState, InterpolationSystems, add_capture};
use super::progress::{InterpolationProgress, for_each, is_fixed_group_disabled};
use crate::checkpoint::participant::HistoryStage;
use crate::schedule::PhaseSystems;

/// A component that [`Eased`] can interpolate: any mutable component that is `Clone`.
#[doc(alias = "Interpolatable")]
pub trait Easable: Component<Mutability = Mutable> + Clone {}

impl<C: Component<Mutability = Mutable> + Clone> Easable for C {}

/// Interpolates an entity's component `C`, such as a colour, between its last two fixed steps.
///
/// Register the interpolation function with [`ease::<C>`](EaseAppExt::ease) first, which has an
/// example. To interpolate `Transform`, use [`PreviousTransform`](crate::PreviousTransform).
#[derive(Component, Clone, Debug)]
#[component(on_add = warn_if_unregistered::<C>, on_discard = reset_on_discard::<C>)]
#[doc(alias("interpolate", "interpolate_component", "Interpolated"))]
pub struct Eased<C: Easable> {
    /// The start value of the interpolation, and the last captured value, at which it ends.
    endpoints: Option<[C; 2]>,
    progress: InterpolationProgress,
    /// The change ticks at which `C` equals the captured value. A restore sets the second one.
    captured_ticks: [Tick; 2],
    /// The simulation's change tick of `C`, while [`interpolate_values`] has replaced that tick.
    original_tick: Option<Tick>,
    /// Whether the last rendered value was interpolated.
    is_interpolated: bool,
}

impl<C: Easable> Default for Eased<C> {
    fn default() -> Self {
        Self::spanning(1)
    }
}

impl<C: Easable> Eased<C> {
    /// Interpolates each change over `steps` steps, like
    /// [`PreviousTransform::spanning`](crate::PreviousTransform::spanning).
    ///
    /// # Panics
    /// If `steps` is not in `1..=65_535`.
    #[track_caller]
    pub fn spanning(steps: u32) -> Self {
        Self {
            endpoints: None,
            progress: InterpolationProgress::new(steps),
            captured_ticks: Default::default(),
            original_tick: None,
            is_interpolated: false,
        }
    }

    /// Skips interpolation for this step: the value at its end is rendered immediately.
    #[doc(alias("snap", "reset_interpolation"))]
    pub fn teleport(&mut self) {
        self.progress.snap();
    }

    /// Returns whether `value` is unchanged since it was captured.
    #[inline]
    fn is_captured(&self, value: &impl DetectChanges) -> bool {
        self.captured_ticks.contains(&value.last_changed())
    }

    /// Stops the interpolation, and captures `value` as the end value.
    #[inline]
    fn reset_to(&mut self, value: &Ref<C>) {
        match &mut self.endpoints {
            Some([_, end]) => end.clone_from(value),
            None => self.endpoints = Some([C::clone(value), C::clone(value)]),
        }
        self.captured_ticks = [value.last_changed(); 2];
        self.progress.stop();
    }

    /// Resets `value` to the simulated value and change tick, if they have been replaced.
    #[inline]
    fn reset_value(&mut self, value: &mut Mut<C>) {
        if let Some(tick) = self.original_tick.take() {
            if let Some([_, end]) = self.endpoints.as_ref().filter(|_| self.is_interpolated) {
                value.bypass_change_detection().clone_from(end);
            }
            value.set_last_changed(tick);
        }
    }
}

impl<C: Easable> InterpolationState for Eased<C> {
    fn progress(&self) -> InterpolationProgress {
        self.progress
    }

    fn snap(&mut self) {
        self.teleport();
    }

    fn restore_from(&mut self, saved: &Self) {
        let replaced = core::mem::replace(self, saved.clone());
        self.is_interpolated = replaced.is_interpolated;
    }
}

/// Registers interpolation for components other than `Transform`.
pub trait EaseAppExt {
    /// Interpolates the component `C`, such as a colour, on the entities that have [`Eased<C>`].
    ///
    /// `blend(start, end, alpha)` returns the value at the fraction `alpha`, from 0 to 1, between
    /// `start` and `end`. Bevy's `PostUpdate`, the render phases and the renderer read that value.
    /// Steps and `Update` read the simulated value. A second call for `C` replaces `blend`.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_phases::prelude::*;
    /// # use std::time::Duration;
    /// /// A colour in linear RGB.
    /// #[derive(Component, Clone)]
    /// struct Tint(Vec3);
    ///
    /// # let mut app = App::new();
    /// # app.add_plugins((MinimalPlugins, PhasesPlugin));
    /// let lamp = app.world_mut().spawn((Tint(Vec3::ZERO), Eased::<Tint>::default())).id();
    /// app.insert_resource(Time::<Fixed>::from_hz(100.0))
    ///     .ease::<Tint>(|start, end, alpha| Tint(start.0.lerp(end.0, alpha)))
    ///     .add_systems(Phase::FixedUpdate, |mut tint: Single<&mut Tint>| tint.0 += 0.5)
    ///     .run_frame(Duration::from_millis(25));
    /// assert_eq!(app.world().get::<Tint>(lamp).unwrap().0, Vec3::splat(0.75));
    /// ```
    #[doc(alias("interpolate", "interpolate_color", "register_interpolation"))]
    fn ease<C: Easable>(
        &mut self,
        blend: impl Fn(&C, &C, f32) -> C + Send + Sync + 'static,
    ) -> &mut Self;
}

impl EaseAppExt for App {
    fn ease<C: Easable>(
        &mut self,
        blend: impl Fn(&C, &C, f32) -> C + Send + Sync + 'static,
    ) -> &mut Self {
        use InterpolationSlot::{BeforeFrame, BeforeStep, Draw};
        let is_registered = self.world().contains_resource::<Interpolator<C>>();
        self.insert_resource(Interpolator::<C> {
            blend: Box::new(blend),
            applied_at: None,
        });
        if is_registered {
            return self;
        }
        let set = InterpolationSystems(core::any::TypeId::of::<Eased<C>>());
        self.add_engine_systems(Draw, interpolate_values::<C>.in_set(set))
            .add_engine_systems(BeforeFrame, reset_values::<C>.in_set(set))
            .add_engine_systems(BeforeStep, reset_values::<C>.in_set(set))
            .add_observer(keep_inserted_value::<C>)
            .add_observer(|_: On<OutOfTurn>, mut commands: Commands| {
                commands.run_system_cached(reset_values::<C>);
            })
            .add_observer(sync_with_checkpoint::<C>);
        add_capture::<Eased<C>, _, _>(self, capture_start_values::<C>, capture_end_values::<C>);
        self
    }
}

/// The interpolation function of `C`.
#[derive(Resource)]
struct Interpolator<C: Easable> {
    blend: Box<dyn Fn(&C, &C, f32) -> C + Send + Sync>,
    /// The change tick at which the interpolated values were written, until they are reset.
    applied_at: Option<Tick>,
}

/// The slots in which interpolated values are written and reset.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum InterpolationSlot {
    /// Writes the values before Bevy's `PostUpdate`, which computes UI layout and projections.
    Draw,
    /// Resets the values at the start of a frame.
    BeforeFrame,
    /// Resets the values for a step that runs outside a frame.
    BeforeStep,
}

impl Slot for InterpolationSlot {
    fn place(&self) -> Place {
        match self {
            Self::Draw => Place::late(Phase::PostUpdate, 0),
            Self::BeforeFrame => Place::early(Hook::BeforeFrame, 0),
            Self::BeforeStep => Place::before(PhaseSystems::BeginStep),
        }
    }
}

/// At the start of a step, captures each `C` that is new or has changed since its last capture.
fn capture_start_values<C: Easable>(
    values: Query<(Ref<C>, &mut Eased<C>)>,
    mut capture: ResMut<CaptureState<Eased<C>>>,
) {
    capture.is_end_pending = true;
    let capture = &*capture;
    for_each(values, |(value, mut eased)| {
        if eased.progress.is_unknown() || !eased.is_captured(&value) {
            capture.record_span(eased.progress);
            eased.reset_to(&value);
        }
    });
}

/// At the end of a step, captures each `C` that has changed and starts interpolating it. Does
/// nothing if the end of this step has already been captured.
fn capture_end_values<C: Easable>(
    values: Query<(Ref<C>, &mut Eased<C>)>,
    (mut capture, interpolator): (ResMut<CaptureState<Eased<C>>>, Res<Interpolator<C>>),
) {
    if !core::mem::take(&mut capture.is_end_pending) {
        return;
    }
    let (capture, blend) = (&*capture, &interpolator.blend);
    for_each(values, |(value, mut eased)| {
        let is_changed = !eased.is_captured(&value);
        if eased.progress.is_unknown() {
            capture.record_span(eased.progress);
            eased.reset_to(&value);
        } else if is_changed || eased.progress.is_moving() {
            let eased = eased.into_inner();
            let fraction = eased.progress.advance_step();
            if is_changed && let Some([start, end]) = &mut eased.endpoints {
                match fraction {
                    Some(fraction) => *start = blend(start, end, fraction),
                    None => core::mem::swap(start, end),
                }
                eased.reset_to(&value);
                eased.progress.start();
            }
        }
    });
}

/// Replaces each moving `C` with its interpolated value, and stores the simulated value and change
/// tick in [`Eased`]. A value that a frame system has changed since its capture snaps.
fn interpolate_values<C: Easable>(
    values: Query<(&mut C, &mut Eased<C>)>,
    mut interpolator: ResMut<Interpolator<C>>,
    (timing, tree): (Res<FixedTiming>, Res<PhaseTree>),
    ticks: SystemChangeTick,
) {
    interpolator.applied_at = Some(ticks.this_run());
    let (alpha, blend) = (timing.alpha(), &interpolator.blend);
    let is_stopped = is_fixed_group_disabled(&tree);
    for_each(values, |(mut value, mut eased)| {
        if !eased.progress.is_moving() && !eased.is_interpolated || eased.original_tick.is_some() {
            return;
        }
        let eased = eased.bypass_change_detection();
        if is_stopped || !eased.is_captured(&value) {
            eased.progress.snap();
        }
        eased.original_tick = Some(value.last_changed());
        // Trigger change detection for the renderer, also for an interpolation's final value.
        let value = &mut *value;
        eased.is_interpolated = eased.progress.is_moving();
        if eased.is_interpolated
            && let Some([start, end]) = &mut eased.endpoints
        {
            let interpolated = blend(start, value, eased.progress.get_fraction(alpha));
            *end = core::mem::replace(value, interpolated);
        }
    });
}

/// Undoes [`interpolate_values`].
///
/// A write to an interpolated value in the rest of the frame is discarded, because it is based on
/// that value and must not reach the simulation. For example, Bevy derives some fields of a
/// `Projection` from the others. A write after the frame, or to an uninterpolated value, is kept.
fn reset_values<C: Easable>(
    values: Query<(&mut C, &mut Eased<C>), Allow<Disabled>>,
    (mut interpolator, status): (ResMut<Interpolator<C>>, Res<FrameStatus>),
    ticks: SystemChangeTick,
) {
    let Some(applied_at) = interpolator.applied_at.take() else {
        return;
    };
    let (now, frame_ended) = (ticks.this_run(), status.frame_ended());
    let has_frame_ended = frame_ended.is_newer_than(applied_at, now);
    for_each(values, |(mut value, mut eased)| {
        let eased = eased.bypass_change_detection();
        let keeps_write = match eased.is_interpolated {
            true => has_frame_ended && value.last_changed().is_newer_than(frame_ended, now),
            false => value.last_changed().is_newer_than(applied_at, now),
        };
        match keeps_write {
            true => eased.original_tick = None,
            false => eased.reset_value(&mut value),
        }
    });
}

/// Makes a `C` that is inserted over an interpolated value the simulated value. A `C` that is
/// inserted together with its [`Eased`] is a copy of another entity's interpolated value, and is
/// reset instead.
fn keep_inserted_value<C: Easable>(
    insert: On<Insert<C>>,
    mut values: Query<(&mut C, &mut Eased<C>), Allow<Disabled>>,
) {
    if let Ok((mut value, mut eased)) = values.get_mut(insert.entity)
        && eased.original_tick.is_some()
    {
        match eased.added() == value.last_changed() {
            true => eased.reset_value(&mut value),
            false => eased.original_tick = None,
        }
        value.set_changed();
    }
}

/// Runs [`reset_values`] before a checkpoint is saved or restored, and [`sync_after_restore`] after
/// a restore.
fn sync_with_checkpoint<C: Easable>(stage: On<HistoryStage>, mut commands: Commands) {
    if matches!(*stage, HistoryStage::Saving | HistoryStage::Restoring) {
        commands.run_system_cached(reset_values::<C>);
    } else if *stage == HistoryStage::Restored {
        commands.run_system_cached(sync_after_restore::<C>);
    }
}

/// Snaps the single-step interpolations. A multi-step interpolation was restored and continues, so
/// the restored change tick of its `C` counts as captured.
fn sync_after_restore<C: Easable>(values: Query<(Ref<C>, &mut Eased<C>)>) {
    for_each(values, |(value, mut eased)| {
        let eased = eased.bypass_change_detection();
        match eased.progress.is_multi_step() {
            true => eased.captured_ticks[1] = value.last_changed(),
            false => eased.teleport(),
        }
    });
}

/// Resets `C` and marks it as changed when [`Eased`] is removed or replaced, so that neither the
/// world nor the renderer keeps an interpolated value.
fn reset_on_discard<C: Easable>(mut world: DeferredWorld, context: HookContext) {
    let is_applied = |eased: &&Eased<C>| eased.is_interpolated || eased.original_tick.is_some();
    let eased = world.get(context.entity).filter(is_applied).cloned();
    if let Some((mut eased, mut value)) = eased.zip(world.get_mut::<C>(context.entity)) {
        eased.reset_value(&mut value);
        value.set_changed();
    }
}

/// Logs a warning once if `C` has no interpolation function.
fn warn_if_unregistered<C: Easable>(world: DeferredWorld, _: HookContext) {
    if !world.contains_resource::<Interpolator<C>>() {
        let name = core::any::type_name::<C>();
        bevy_utils::once!(log::warn!(
            "`Eased<{name}>` does nothing until the app calls `ease::<{name}>`"
        ));
    }
}
