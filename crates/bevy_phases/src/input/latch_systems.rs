//! The systems that drive every latch, built-in or user-defined, through frames and steps.

use bevy_app::App;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_phases_core::{FrameStatus, Phase, PhaseAppExt, PhaseTree, PhaseWorldExt, StepFootprint};

use super::fixed_input::{BuiltInLatches, FixedInput};
use super::focus::FocusTracker;
use super::latch::{InputQueue, Latch, PressFrameMask};
use super::messages::{register_input_messages, update_gamepad_messages};
use super::state_change::StateChangeTracker;
use crate::schedule::{HookSystems, PhaseSystems, on_fixed_access_changed, scope_resource};
use crate::state::{AfterStepTransitions, BeforeStepTransitions};

/// A resource that contains an [`InputQueue`].
pub(super) trait LatchResource: Resource<Mutability = Mutable> + Default {
    type Latch: Latch;
    /// Whether its buttons stay pressed when the window loses focus.
    const IGNORES_FOCUS: bool;

    fn queue_mut(&mut self) -> &mut Box<InputQueue<Self::Latch>>;
}

impl LatchResource for FixedInput {
    type Latch = BuiltInLatches;
    const IGNORES_FOCUS: bool = false;

    fn queue_mut(&mut self) -> &mut Box<InputQueue<BuiltInLatches>> {
        &mut self.queue
    }
}

/// An operation that [`LatchRegistry::apply`] performs on every latch.
#[derive(Clone, Copy)]
enum LatchOperation {
    /// Adds the frame's input to the pending input.
    Capture,
    /// Releases the pressed buttons, because the window has lost focus.
    HandleFocusLoss,
    /// Discards all pending input.
    Clear,
    /// Discards the pending presses of the given frame.
    DiscardPresses(PressFrameMask),
    /// Computes the next step's input and swaps it into the world.
    Advance { is_paused: bool },
    /// Records the buttons that user systems have reset so far as reset for this step only.
    RecordTemporaryResets,
    /// Swaps the latest step's input into the world again.
    SwapIn,
    /// Swaps the frame's input back into the world.
    SwapOut,
}

/// A type-erased [`TypedLatch`].
trait ErasedLatch: Send + Sync {
    fn apply(&mut self, world: &mut World, operation: LatchOperation);
}

/// The state of a latch that is stored outside the resource `R`, so that a restore leaves it
/// intact.
#[derive(Default)]
struct TypedLatch<R: LatchResource> {
    view: <R::Latch as Latch>::View,
    /// Replaces the queue in `R` while the queue is used together with `&mut World`. It is reused,
    /// because `scope_field` would allocate a default box on every call.
    placeholder: Box<InputQueue<R::Latch>>,
}

impl<R: LatchResource> ErasedLatch for TypedLatch<R> {
    fn apply(&mut self, world: &mut World, operation: LatchOperation) {
        use LatchOperation::*;

        let input = world.resource::<FixedInput>();
        let (clear_count, is_enabled) = (input.queue.clear_count, input.is_enabled());
        let (view, queue) = (&mut self.view, &mut self.placeholder);
        core::mem::swap(queue, world.resource_mut::<R>().queue_mut());
        queue.sync_clear_count(clear_count);
        // Recorded input already reflects the resets, and other injected input is used as given.
        if matches!(operation, Advance { .. } | RecordTemporaryResets | SwapOut)
            && !queue.is_injected
        {
            let is_persistent = !matches!(operation, RecordTemporaryResets);
            let latch = &mut queue.latch;
            latch.record_resets(&queue.current, view, world, is_persistent);
        }
        if let Advance { is_paused } = operation {
            queue.advance(is_paused);
        }
        match operation {
            Capture => queue.latch.capture(world, &queue.current),
            HandleFocusLoss if !R::IGNORES_FOCUS => queue.latch.handle_focus_loss(),
            Clear => queue.latch.clear(),
            DiscardPresses(frame) => queue.latch.discard_presses(frame),
            Advance { .. } | SwapIn if queue.is_injected || is_enabled => {
                queue.latch.swap_in(&queue.current, view, world);
            }
            Advance { .. } | SwapOut => R::Latch::swap_out(view, world),
            HandleFocusLoss | RecordTemporaryResets | SwapIn => {}
        }
        core::mem::swap(queue, world.resource_mut::<R>().queue_mut());
    }
}

/// Every latch of the app, in registration order.
#[derive(Resource, Default)]
struct LatchRegistry {
    latches: Vec<Box<dyn ErasedLatch>>,
    state_changes: StateChangeTracker,
    /// Whether a step's input may be in the world, and has to be swapped out.
    is_swapped_in: bool,
}

impl LatchRegistry {
    /// Performs `operation` on every latch.
    fn apply(&mut self, world: &mut World, operation: LatchOperation) {
        for latch in &mut self.latches {
            latch.apply(world, operation);
        }
    }

    /// If a state that steps read has changed, discards the presses of the frame that requested it.
    fn handle_state_changes(&mut self, world: &mut World) {
        if let Some(frame) = self.state_changes.take_requesting_frame(world) {
            self.apply(world, LatchOperation::DiscardPresses(frame));
        }
    }
}

/// Inserts the resource `R` and registers its latch. It may be called before [`add_input_latch`].
pub(super) fn register_latch<R: LatchResource>(app: &mut App) {
    let world = app.init_resource::<R>().world_mut();
    let mut registry = world.get_resource_or_init::<LatchRegistry>();
    registry.latches.push(Box::<TypedLatch<R>>::default());
}

/// Adds [`FixedInput`] and the slot systems that drive the latches.
pub(crate) fn add_input_latch(app: &mut App) {
    register_latch::<FixedInput>(app);
    app.register_type::<FixedInput>()
        .add_engine_systems(HookSystems::CaptureInput, capture_input)
        .add_engine_systems(PhaseSystems::LatchInput, latch_input)
        .add_engine_systems(PhaseSystems::AfterLatch, record_temporary_resets)
        .add_engine_systems(PhaseSystems::LeaveFixedInput, swap_out_step_input)
        // `FixedLast` may be disabled, or never reached.
        .add_engine_systems(HookSystems::LeaveSteps, swap_out_step_input)
        .add_observer(|_: On<BeforeStepTransitions>, mut commands: Commands| {
            commands.queue(swap_in_step_input);
        })
        .add_observer(|_: On<AfterStepTransitions>, mut commands: Commands| {
            commands.queue(swap_out_step_input);
        });
    register_input_messages(app);
    let world = app.world_mut();
    world.set_engine_systems_idle(record_temporary_resets, true);
    on_fixed_access_changed(app, |world| {
        let has_user_systems = (world.resource::<StepFootprint>().systems())
            .any(|system| !system.is_engine_work() && system.is_in(PhaseSystems::AfterLatch));
        world.set_engine_systems_idle(record_temporary_resets, !has_user_systems);
    });
}

/// Returns whether virtual time is paused, or was paused when the frame began.
fn is_paused(world: &World) -> bool {
    world.resource::<FrameStatus>().is_paused(world.resource())
}

/// Adds the frame's input to every latch. Then clears the latches if time is paused or
/// `FixedFirst` is disabled.
fn capture_input(world: &mut World, mut focus: Local<FocusTracker>) {
    scope_resource(world, |world, registry: &mut LatchRegistry| {
        registry.handle_state_changes(world);
        registry.apply(world, LatchOperation::Capture);
        if focus.process_messages(world) {
            registry.apply(world, LatchOperation::HandleFocusLoss);
        }
        let (is_paused, tree) = (is_paused(world), world.resource::<PhaseTree>());
        if is_paused || !tree.is_leaf_enabled(Phase::FixedFirst) {
            registry.apply(world, LatchOperation::Clear);
        }
        if is_paused {
            update_gamepad_messages(world);
        }
        registry.state_changes.record_change_ticks(world);
    });
}

/// Computes the input of the step that is starting, and swaps it into the world.
pub(crate) fn latch_input(world: &mut World) {
    scope_resource(world, |world, registry: &mut LatchRegistry| {
        registry.handle_state_changes(world);
        registry.is_swapped_in = true;
        let is_paused = is_paused(world);
        registry.apply(world, LatchOperation::Advance { is_paused });
    });
}

/// Swaps the latest step's input in again, because the state transitions that a step requests are
/// part of that step.
fn swap_in_step_input(world: &mut World) {
    scope_resource(world, |world, registry: &mut LatchRegistry| {
        registry.is_swapped_in = true;
        registry.apply(world, LatchOperation::SwapIn);
    });
}

/// Limits the button resets of the user systems in [`PhaseSystems::AfterLatch`] to the current
/// step. It is disabled while that set has no user systems.
fn record_temporary_resets(world: &mut World) {
    scope_resource(world, |world, registry: &mut LatchRegistry| {
        registry.apply(world, LatchOperation::RecordTemporaryResets);
    });
}

/// Swaps the frame's input back into the world, unless it is there already.
fn swap_out_step_input(world: &mut World) {
    if world.resource::<LatchRegistry>().is_swapped_in {
        scope_resource(world, |world, registry: &mut LatchRegistry| {
            registry.is_swapped_in = false;
            registry.apply(world, LatchOperation::SwapOut);
        });
    }
}
