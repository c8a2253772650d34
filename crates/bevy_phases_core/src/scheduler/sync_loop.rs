//! Repeats the two sync phases until they reach a fixed point.

use core::panic::Location;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashSet;

use super::nonempty_phase_cache::NonEmptyPhaseCache;
use super::plan::SystemRange;
use super::registry::Scheduler;
use super::run::run_systems;
use crate::error::PhaseError;
use crate::phase::{Phase, PhaseTree, run_in_leaf};

/// The number of passes after which the loop logs a warning and stops.
const MAX_PASSES: usize = 64;

/// Lets a system in [`Phase::AssetSync`] or [`Phase::AssetSyncDeps`] request another pass.
///
/// Inserting a new resource or finishing a once-system also requests one.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// #[derive(Resource)]
/// struct Chunks(u32);
///
/// fn mesh_a_chunk(mut left: ResMut<Chunks>, mut progress: ResMut<SyncProgress>) {
///     if left.0 > 0 {
///         left.0 -= 1;
///         progress.mark();
///     }
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.insert_resource(Chunks(5)).add_systems(Phase::AssetSync, mesh_a_chunk).update();
/// assert_eq!(app.world().resource::<Chunks>().0, 0);
/// ```
#[derive(Resource, Debug, Default)]
pub struct SyncProgress {
    /// The call sites of `mark` in the current pass.
    mark_locations: Vec<&'static Location<'static>>,
    /// The lists of systems that have already been reported as not converging.
    reported: HashSet<String>,
}

impl SyncProgress {
    /// Requests another pass, because this one produced data that other sync systems may need.
    #[track_caller]
    pub fn mark(&mut self) {
        if !self.mark_locations.contains(&Location::caller()) {
            self.mark_locations.push(Location::caller());
        }
    }
}

/// Runs the sync phases until a pass makes no progress. Does nothing if they have no systems.
#[inline]
pub(super) fn run_sync_phases(
    world: &mut World,
    phase_cache: &mut NonEmptyPhaseCache,
) -> Result<(), PhaseError> {
    let has_systems = |phase: Phase| phase_cache.may_have_systems(world, phase as usize);
    match Phase::SYNC.into_iter().any(has_systems) {
        true => run_passes(world, phase_cache),
        false => Ok(()),
    }
}

/// Runs up to [`MAX_PASSES`] passes. Does nothing if a sync phase is already running.
fn run_passes(world: &mut World, phase_cache: &mut NonEmptyPhaseCache) -> Result<(), PhaseError> {
    let tree = world.resource::<PhaseTree>();
    let sync_leaves = Phase::SYNC.map(|phase| tree.built_in(phase));
    if tree
        .check_not_running(|leaf| sync_leaves.contains(leaf))
        .is_err()
    {
        return Ok(());
    }
    for pass in 1..=MAX_PASSES {
        world.resource_mut::<SyncProgress>().mark_locations.clear();
        let start = world.increment_change_tick();
        let (mut ran_a_system, mut finished_a_system) = (false, false);
        for leaf in sync_leaves {
            if !phase_cache.may_have_systems(world, leaf.index) {
                continue;
            }
            let run = |world: &mut World| run_systems(world, leaf, SystemRange::All);
            let progress = run_in_leaf(world, leaf, run)
                .transpose()?
                .unwrap_or_default();
            ran_a_system |= progress.ran_a_system;
            finished_a_system |= progress.finished_a_system;
        }
        let is_marked = || !world.resource::<SyncProgress>().mark_locations.is_empty();
        let has_new_resource = || iter_added_resources(world, start).next().is_some();
        if !ran_a_system || !(finished_a_system || is_marked() || has_new_resource()) {
            break;
        }
        if pass == MAX_PASSES {
            warn_not_converged(world, start);
        }
    }
    Ok(())
}

/// Iterates over the resources that were added after the change tick `start`.
fn iter_added_resources(world: &World, start: Tick) -> impl Iterator<Item = ComponentId> {
    let now = world.read_change_tick();
    let ids = world.resource_entities().iter().map(|(id, _)| id);
    ids.filter(move |id| {
        let ticks = world.get_resource_change_ticks_by_id(*id);
        ticks.is_some_and(|ticks| ticks.is_added(start, now))
    })
}

/// Logs the systems that ran and the progress that was made since `last_pass`, the change tick at
/// the start of the final pass. Logs once for each distinct list of systems.
fn warn_not_converged(world: &mut World, last_pass: Tick) {
    let (now, scheduler) = (world.read_change_tick(), world.resource::<Scheduler>());
    let mut running = Vec::new();
    let states = Phase::SYNC.map(|phase| &scheduler.phases[phase as usize]);
    for plan in states.iter().filter_map(|state| state.get_plan()) {
        for (entry, system) in plan.entries.iter().zip(&plan.systems) {
            let has_run = system.get().get_last_run().is_newer_than(last_pass, now);
            running.extend(has_run.then_some(&*entry.name));
        }
    }
    let locations = world.resource::<SyncProgress>().mark_locations.iter();
    let mut progress = Vec::from_iter(locations.map(|location| format!("`mark` at {location}")));
    for id in iter_added_resources(world, last_pass) {
        let name = world.components().get_name(id);
        progress.extend(name.map(|name| format!("new resource `{name}`")));
    }

    let running = running.join(", ");
    let mut sync_progress = world.resource_mut::<SyncProgress>();
    if sync_progress.reported.insert(running.clone()) {
        log::warn!(
            "the sync phases did not converge in {MAX_PASSES} passes; continuing the frame. Still \
             running: {running}. Still making progress: {}",
            progress.join(", ")
        );
    }
}
