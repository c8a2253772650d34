//! The `App` extension trait.

use core::time::Duration;
use std::sync::Arc;

use bevy_app::{App, PluginsState};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_ecs::system::ScheduleSystem;
use bevy_time::{Real, Time, TimeUpdateStrategy};

use super::pipeline::{ActivePipeline, Pipeline};
use super::plugin::init_core;
use super::world::PhaseWorldExt;
use crate::bevy_internals::SetId;
use crate::clock::MAX_DELTA;
use crate::error::{PhaseError, or_panic};
use crate::message::MessageRetention;
use crate::phase::{Hook, Leaf, PhaseTree, Slot};
use crate::runner::{self, CustomRunner, Dispatcher};
use crate::scheduler::{self, PipelineAccess, Scheduler, Source};
use crate::system::{IntoPhaseSystem, ProvidedResources};

/// Sets up phases and runs frames manually. The setup methods may be called before or after the
/// plugin is added.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # use std::time::Duration;
/// #[derive(Resource)]
/// struct Level;
///
/// fn load(mut commands: Commands) -> Option<()> {
///     commands.insert_resource(Level);
///     Some(())
/// }
///
/// fn play(_: Res<Level>) {}
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.provides::<Level>()
///     .add_system(Phase::FixedUpdate, play)
///     .add_system(Phase::Update, load)
///     .run_frame(Duration::from_millis(16));
/// assert_eq!(app.list_systems()[0].status, SystemStatus::Waiting);
/// ```
pub trait PhaseAppExt {
    /// Adds `system` to `phase`. Unlike with `add_systems`, a system that returns `Option<()>`
    /// needs no `once()`.
    ///
    /// # Panics
    /// If `phase` is a group, or the system's name is already in use.
    fn add_system<M>(
        &mut self,
        phase: impl ScheduleLabel,
        system: impl IntoPhaseSystem<M>,
    ) -> &mut Self;

    /// Declares that the resource `R` will be inserted later. Phase systems that take a
    /// non-optional `Res<R>` or `ResMut<R>` are skipped whenever it is absent.
    fn provides<R: Resource>(&mut self) -> &mut Self;

    /// Declares that `M` is an input message: those written during a pause are not delivered to
    /// steps. Other messages are retained until the steps resume. `PhasesPlugin` declares Bevy's
    /// input messages.
    fn drop_messages_in_pause<M: Message>(&mut self) -> &mut Self;

    /// Allows the systems of the leaf `phase`, or of every leaf of a group, to run on several
    /// threads.
    ///
    /// Systems that have conflicting access or queue commands keep their order, so the result
    /// equals that of a serial run. It is faster only for systems that take tens of microseconds or
    /// more.
    ///
    /// # Panics
    /// If `phase` is not a phase.
    fn run_in_parallel(&mut self, phase: impl ScheduleLabel) -> &mut Self;

    /// Adds `systems` that run at `hook`, between phases.
    ///
    /// # Panics
    /// If a system's name is already in use.
    fn add_hook<M>(
        &mut self,
        hook: Hook,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self;

    /// Registers the position of `slot`, for a slot that contains only user systems.
    ///
    /// # Panics
    /// If the slot's position is not in a leaf or at a hook.
    fn add_slot(&mut self, slot: impl Slot) -> &mut Self;

    /// Adds a plugin's `systems` to `slot`, and registers the slot's position.
    ///
    /// # Panics
    /// If the slot's position is not in a leaf or at a hook, or a system's name is already in use.
    #[doc(alias = "add_slot_systems")]
    fn add_engine_systems<M>(
        &mut self,
        slot: impl Slot,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self;

    /// Installs a custom `pipeline`. Call it before `add_system`, which passes systems to the
    /// pipeline that is installed at the time.
    ///
    /// # Panics
    /// If a phase has already run.
    fn set_pipeline(&mut self, pipeline: impl Pipeline) -> &mut Self;

    /// Finishes the app's plugins as Bevy's runners do, then runs startup. Does nothing if both
    /// have been done.
    fn run_startup(&mut self);

    /// Runs one whole frame, including Bevy's schedules, preceded by startup if it has not run.
    /// Real time advances by exactly `dt`, clamped to [`MAX_DELTA`].
    fn run_frame(&mut self, dt: Duration);

    /// Runs the shutdown phases, unless they have already run. Later frames run no phases and no
    /// steps.
    fn run_shutdown(&mut self);
}

impl PhaseAppExt for App {
    #[track_caller]
    fn add_system<M>(
        &mut self,
        phase: impl ScheduleLabel,
        system: impl IntoPhaseSystem<M>,
    ) -> &mut Self {
        let (world, label) = (init_core(self), phase.intern());
        if world.resource::<PhaseTree>().leaf(label) == Err(PhaseError::UnknownPhase(label)) {
            // One of Bevy's schedules, or a leaf that is registered later.
            return self.add_systems(phase, system.into_phase_system());
        }
        world.resource_mut::<Scheduler>().is_called_from_app = true;
        let result = world.add_system(phase, system);
        world.resource_mut::<Scheduler>().is_called_from_app = false;
        or_panic(result);
        self
    }

    fn provides<R: Resource>(&mut self) -> &mut Self {
        ProvidedResources::declare::<R>(init_core(self));
        self
    }

    fn drop_messages_in_pause<M: Message>(&mut self) -> &mut Self {
        let world = init_core(self);
        let id = world.register_component::<Messages<M>>();
        world.resource_mut::<MessageRetention>().drop_in_pause(id);
        self
    }

    #[track_caller]
    fn run_in_parallel(&mut self, phase: impl ScheduleLabel) -> &mut Self {
        let world = init_core(self);
        let node = or_panic(world.resource::<PhaseTree>().node(phase.intern()));
        for &leaf in node.leaves.clone().iter() {
            world.resource_mut::<Scheduler>().run_in_parallel(leaf);
        }
        self
    }

    #[track_caller]
    fn add_hook<M>(
        &mut self,
        hook: Hook,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        self.add_system(hook, systems.into_configs())
    }

    #[track_caller]
    fn add_slot(&mut self, slot: impl Slot) -> &mut Self {
        register_slot(init_core(self), &slot);
        self
    }

    #[track_caller]
    fn add_engine_systems<M>(
        &mut self,
        slot: impl Slot,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        let world = init_core(self);
        let (leaf, source) = (register_slot(world, &slot), Source::Slot(SetId::new(&slot)));
        let systems = systems.in_set(slot);
        or_panic(scheduler::add_systems(world, leaf, systems, source));
        self
    }

    #[track_caller]
    fn set_pipeline(&mut self, pipeline: impl Pipeline) -> &mut Self {
        let world = init_core(self);
        assert!(
            !world.contains_resource::<Dispatcher>(),
            "another pipeline has run a phase: call `set_pipeline` before running the app"
        );
        world.insert_resource(PipelineAccess {
            pipeline_name: core::any::type_name_of_val(&pipeline),
            report_access: |world, leaf| {
                ActivePipeline::get(world).ok()?.report_access(world, leaf)
            },
            revision: 1,
            undelegated_counts: Default::default(),
        });
        let active = ActivePipeline(Arc::new(pipeline));
        world.resource_mut::<Scheduler>().has_custom_pipeline = true;
        world.insert_resource(CustomRunner(Arc::new(active.clone())));
        self.insert_resource(active)
    }

    #[track_caller]
    fn run_startup(&mut self) {
        while self.plugins_state() == PluginsState::Adding {
            #[cfg(not(target_arch = "wasm32"))]
            bevy_tasks::tick_global_task_pools_on_main_thread();
        }
        if self.plugins_state() == PluginsState::Ready {
            self.finish();
        }
        if self.plugins_state() == PluginsState::Finished {
            self.cleanup();
        }
        or_panic(runner::run_startup(self.world_mut()));
    }

    #[track_caller]
    fn run_frame(&mut self, dt: Duration) {
        self.run_startup();
        let world = self.world_mut();
        let mut real = world.resource_mut::<Time<Real>>();
        if real.last_update().is_none() {
            // Bevy's first update only starts the clock.
            real.update_with_duration(Duration::ZERO);
        }
        let manual = TimeUpdateStrategy::ManualDuration(dt.min(MAX_DELTA));
        let strategy = core::mem::replace(&mut *world.resource_mut(), manual);
        self.update();
        *self.world_mut().resource_mut() = strategy;
    }

    #[track_caller]
    fn run_shutdown(&mut self) {
        or_panic(runner::run_shutdown(self.world_mut()));
    }
}

/// Registers the position of `slot` with the scheduler, and returns the leaf that contains it.
#[track_caller]
fn register_slot(world: &mut World, slot: &impl Slot) -> Leaf {
    let position = slot.place();
    let leaf = or_panic(world.resource::<PhaseTree>().leaf(position.label));
    let mut scheduler = world.resource_mut::<Scheduler>();
    scheduler.add_slot(leaf, position, SetId::new(slot));
    leaf
}
