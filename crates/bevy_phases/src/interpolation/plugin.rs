//! Schedules the capture of start and end values for an interpolation component, and registers the
//! component for rollback.

use core::any::TypeId;
use core::marker::PhantomData;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bevy_app::App;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::Mutable;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_phases_core::{PhaseAppExt, PhaseWorldExt, Place, Slot};

use super::progress::InterpolationProgress;
use crate::checkpoint::SimulateAppExt;
use crate::registry::Copier;
use crate::schedule::{HookSystems, PhaseSystems, on_first_added};
use crate::state::BeforeStepTransitions;

/// A component that stores the state of an interpolation: `PreviousTransform` or `Eased<C>`.
pub(super) trait InterpolationState:
    Component<Mutability = Mutable> + Clone + Default
{
    fn progress(&self) -> InterpolationProgress;

    /// Invalidates the start value, as `teleport` does.
    fn snap(&mut self);

    /// Overwrites `self` with `saved`, a copy from a checkpoint. Keeps the flag that records whether
    /// the last rendered value was interpolated, because a restore does not undo rendering.
    fn restore_from(&mut self, saved: &Self);
}

/// The state that the capture systems of the component `I` share.
#[derive(Resource, Default)]
pub(super) struct CaptureState<I: InterpolationState> {
    /// Whether the start values of a step have been captured and its end values have not.
    pub(super) is_end_pending: bool,
    /// The change tick of the latest capture. `None` if change ticks cannot identify the writes
    /// since then.
    pub(super) captured_at: Option<Tick>,
    /// Whether a capture system has encountered a multi-step interpolation. It is never cleared.
    has_multi_step: AtomicBool,
    marker: PhantomData<I>,
}

impl<I: InterpolationState> CaptureState<I> {
    /// Enables the capture after every step if `progress` spans several steps.
    #[inline]
    pub(super) fn record_span(&self, progress: InterpolationProgress) {
        if progress.is_multi_step() && !self.has_multi_step.load(Relaxed) {
            self.has_multi_step.store(true, Relaxed);
        }
    }
}

/// The slot that captures end values after every step. It precedes the state transitions, because
/// the writes of their schedules are not part of the step's motion.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct CaptureMultiStep;

impl Slot for CaptureMultiStep {
    fn place(&self) -> Place {
        Place::before(HookSystems::ChangeStates)
    }
}

/// The systems of the interpolation component with this `TypeId`. They are idle until an entity has
/// the component.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct InterpolationSystems(pub(super) TypeId);

/// Adds the capture systems of `I`, and registers `I` for rollback.
///
/// `capture_start` runs in every step. Only a frame's last step is rendered, so `capture_end` runs
/// after that step, and before state transitions. Once a multi-step interpolation exists, it runs
/// after every step.
pub(super) fn add_capture<I: InterpolationState, StartMarker, EndMarker: 'static>(
    app: &mut App,
    capture_start: impl IntoScheduleConfigs<bevy_ecs::system::ScheduleSystem, StartMarker>,
    capture_end: impl IntoSystem<(), (), EndMarker> + Copy + Send + Sync + 'static,
) {
    let set = InterpolationSystems(TypeId::of::<I>());
    let has_multi_step = |state: Res<CaptureState<I>>| state.has_multi_step.load(Relaxed);
    let make_end_system = || IntoSystem::into_system(capture_end).in_set(set);
    app.init_resource::<CaptureState<I>>()
        .simulate_with::<MultiStepStrategy<I>>()
        .add_engine_systems(PhaseSystems::SnapshotTransforms, capture_start.in_set(set))
        .add_engine_systems(CaptureMultiStep, make_end_system().run_if(has_multi_step))
        .add_engine_systems(HookSystems::LeaveSteps, make_end_system());
    app.world_mut().set_engine_systems_idle(set, true);
    let capture_before_transitions = move |_: On<BeforeStepTransitions>, mut commands: Commands| {
        commands.run_system_cached(capture_end);
    };
    on_first_added::<I>(app, move |world| {
        world.set_engine_systems_idle(set, false);
        world.add_observer(capture_before_transitions);
        world.add_observer(snap_on_enable::<I>);
    });
}

/// Snaps an entity that is enabled again, because nothing was captured while it was disabled.
fn snap_on_enable<I: InterpolationState>(
    enabled: On<Remove<Disabled>>,
    mut states: Query<&mut I, Allow<Disabled>>,
) {
    if let Ok(mut state) = states.get_mut(enabled.entity) {
        state.snap();
    }
}

/// The [`Copier`] that saves only multi-step interpolations. The step after a restore captures a
/// single-step interpolation again.
struct MultiStepStrategy<I>(PhantomData<I>);

impl<I: InterpolationState> Copier for MultiStepStrategy<I> {
    type Of = I;
    type Saved = Option<Box<I>>;

    fn save(state: &I) -> Self::Saved {
        let is_multi_step = state.progress().is_multi_step();
        is_multi_step.then(|| Box::new(state.clone()))
    }

    fn make(saved: &Self::Saved) -> I {
        let mut state = I::default();
        Self::load(saved, &mut state);
        state
    }

    fn load(saved: &Self::Saved, state: &mut I) {
        match saved {
            Some(saved) => state.restore_from(saved),
            None if state.progress().is_multi_step() => state.restore_from(&I::default()),
            None => {}
        }
    }
}
