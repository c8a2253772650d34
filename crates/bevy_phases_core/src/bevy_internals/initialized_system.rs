//! A system paired with its declared access, and the `unsafe` call that runs systems in parallel.

use core::borrow::BorrowMut;
use core::marker::PhantomData;
use core::time::Duration;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Access, FilteredAccessSet};
use bevy_ecs::schedule::{BoxedCondition, SystemWithAccess};
use bevy_ecs::system::RunSystemError;
use bevy_platform::time::Instant;
use bevy_tasks::{ComputeTaskPool, TaskPool};

/// A system of type `S`, stored in an `H`, with the access that its initialization returned.
///
/// The fields are private to this file, so `access` is always what `system` declared.
pub(crate) struct InitializedSystem<S: ?Sized = SystemWithAccess, H = S> {
    system: H,
    /// `None` until the system is initialized.
    access: Option<Box<FilteredAccessSet>>,
    is_exclusive: bool,
    system_type: PhantomData<S>,
}

/// A run condition. It is stored as a plain box, not as the larger `ConditionWithAccess`, because
/// memory reads dominate the cost of a run.
pub(crate) type InitializedCondition =
    InitializedSystem<dyn ReadOnlySystem<In = (), Out = bool>, BoxedCondition>;

impl<S: System<In = ()> + ?Sized, H: BorrowMut<S>> InitializedSystem<S, H> {
    /// Wraps `system`. Call [`initialize`](Self::initialize) before running it.
    pub(crate) fn new(system: H) -> Self {
        Self {
            system,
            access: None,
            is_exclusive: false,
            system_type: PhantomData,
        }
    }

    /// Initializes the system and stores its access. Does nothing if it is already initialized.
    pub(crate) fn initialize(&mut self, world: &mut World) {
        if self.access.is_none() {
            let access = self.system.borrow_mut().initialize(world);
            self.is_exclusive = access.is_exclusive();
            self.access = Some(Box::new(access.to_filtered_access_set().into_owned()));
        }
    }

    pub(crate) fn is_exclusive(&self) -> bool {
        self.is_exclusive
    }

    pub(crate) fn get(&self) -> &S {
        self.system.borrow()
    }

    /// Returns the declared access. Panics if the system is not initialized.
    pub(crate) fn access(&self) -> &FilteredAccessSet {
        self.access.as_ref().expect("the system is initialized")
    }

    /// Runs the system without applying its commands.
    #[inline]
    pub(crate) fn run(&mut self, world: &mut World) -> Result<S::Out, RunSystemError> {
        let system = self.system.borrow_mut();
        system.run_without_applying_deferred((), world)
    }

    pub(crate) fn apply_deferred(&mut self, world: &mut World) {
        self.system.borrow_mut().apply_deferred(world);
    }

    pub(crate) fn set_last_run(&mut self, tick: Tick) {
        self.system.borrow_mut().set_last_run(tick);
    }

    /// Clamps the last-run tick against wraparound, if the system is initialized.
    pub(crate) fn check_change_tick(&mut self, check: CheckChangeTicks) {
        if self.access.is_some() {
            self.system.borrow_mut().check_change_tick(check);
        }
    }
}

/// The result of one system run.
pub(crate) type RunResult = Result<(), RunSystemError>;

/// The result and the duration of one system run. The outer error is a panic payload.
pub(crate) type TimedResult = (std::thread::Result<RunResult>, Duration);

/// Systems that are verified to be safe to run in parallel.
pub(crate) struct Wave<'a>(Vec<&'a mut InitializedSystem>);

impl<'a> Wave<'a> {
    /// Returns `None` if one of `systems` is uninitialized, exclusive or not `Send`, or if two of
    /// them have conflicting access.
    pub(crate) fn try_new(systems: Vec<&'a mut InitializedSystem>) -> Option<Self> {
        let mut combined = Access::new();
        for (index, next) in systems.iter().enumerate() {
            let access = next.access.as_deref()?;
            let is_disjoint = |other: &&mut InitializedSystem| other.access().is_compatible(access);
            let is_compatible = combined.is_compatible(access.combined_access())
                || systems[..index].iter().all(is_disjoint);
            if next.is_exclusive || !next.system.is_send() || !is_compatible {
                return None;
            }
            combined.extend(access.combined_access());
        }
        Some(Self(systems))
    }

    /// Runs the systems on the compute task pool. The results are in the order of the systems.
    #[expect(unsafe_code, reason = "Bevy has no safe API for parallel runs")]
    pub(crate) fn run(self, world: &mut World) -> Vec<TimedResult> {
        let world = world.as_unsafe_world_cell();
        ComputeTaskPool::get_or_init(TaskPool::default).scope(|scope| {
            for InitializedSystem { system, .. } in self.0 {
                scope.spawn(async move {
                    // SAFETY: nothing else may touch what the system declared that it accesses.
                    // The world is borrowed mutably until the scope has joined every task. Only
                    // `try_new` makes a wave, of `Send` systems that are not exclusive and whose
                    // declared accesses are compatible, and they have been borrowed since.
                    let run = || unsafe { system.run_unsafe((), world) };
                    let start = Instant::now();
                    // A pool with no threads would block forever on a task that panicked.
                    (catch_unwind(AssertUnwindSafe(run)), start.elapsed())
                });
            }
        })
    }
}

/// Swaps each of `systems` with the placeholder that `get_placeholder` returns for its index, runs
/// `body`, and swaps them back.
///
/// # Panics
/// If `body` leaves a different system at a placeholder's location.
pub(super) fn with_systems_swapped<C, T>(
    systems: &mut [InitializedSystem],
    container: &mut C,
    get_placeholder: impl Fn(&mut C, usize) -> &mut SystemWithAccess,
    body: impl FnOnce(&mut C) -> T,
) -> T {
    let get_address = |system: &SystemWithAccess| core::ptr::from_ref(&**system.system()).addr();
    // `access` stays `None` until the same system is back, so no other system can join a wave
    // with that access.
    let mut saved = Vec::new();
    for (index, InitializedSystem { system, access, .. }) in systems.iter_mut().enumerate() {
        saved.push((get_address(system), access.take()));
        core::mem::swap(system, get_placeholder(container, index));
    }
    let result = body(container);
    for (index, (wrapper, (expected, access))) in systems.iter_mut().zip(saved).enumerate() {
        core::mem::swap(&mut wrapper.system, get_placeholder(container, index));
        assert_eq!(get_address(&wrapper.system), expected);
        wrapper.access = access;
    }
    result
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    #[derive(Component)]
    struct Health;

    /// Wraps `system` and initializes it in `world`.
    pub(crate) fn create_system<M>(
        world: &mut World,
        system: impl IntoSystem<(), (), M>,
    ) -> InitializedSystem {
        let system = SystemWithAccess::new(Box::new(IntoSystem::into_system(system)));
        let mut system = InitializedSystem::new(system);
        system.initialize(world);
        system
    }

    fn can_share_wave<A, B>(a: impl IntoSystem<(), (), A>, b: impl IntoSystem<(), (), B>) -> bool {
        let world = &mut World::new();
        let mut systems = [create_system(world, a), create_system(world, b)];
        Wave::try_new(systems.iter_mut().collect()).is_some()
    }

    #[test]
    fn wave_rejects_conflicting_exclusive_and_non_send_systems() {
        let write_named = |_: Query<&mut Health, With<Name>>| ();
        let read_unnamed = |_: Query<&Health, Without<Name>>| ();
        assert!(can_share_wave(write_named, read_unnamed));
        assert!(!can_share_wave(write_named, |_: Query<&Health>| ()));
        assert!(!can_share_wave(|| (), |_: &mut World| ()));
        assert!(!can_share_wave(|| (), |_: NonSend<u8>| ()));
    }
}
