//! The entry point of the check, which runs the variations and selects the earliest mismatch.

use bevy_app::App;

use super::attribution::attribute_difference;
use super::report::Divergence;
use super::run::Run;
use super::trace_recorder::{FirstMismatch, TraceRecorder, find_frame_clock_readers};
use super::variation::Variation;
use crate::checksum::CustomChecksums;
use crate::registry::SimulationRegistry;
use crate::replay::driver::Session;
use crate::replay::format::{Replay, ReplayError};

/// Plays `replay` at several frame rates, with jitter, pauses, reordered queries and rollbacks, and
/// compares the simulated state after each step.
///
/// `make_app` builds a headless app with `ReplayPlugin`, as for
/// [`verify_replay`](crate::ReplayAppExt::verify_replay). It is called once for each run.
///
/// # Errors
/// A [`Divergence`] with the earliest difference and the system that caused it, or with the reason
/// why the replay could not be checked.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// #[derive(Resource, Reflect, Clone, Default)]
/// struct Fuel(f32);
///
/// fn burn_fuel(mut fuel: ResMut<Fuel>, time: Res<Time<Real>>) {
///     fuel.0 -= time.delta_secs();
/// }
///
/// let make_app = || {
///     let mut app = App::new();
///     app.add_plugins((MinimalPlugins, PhasesPlugin, ReplayPlugin))
///         .init_resource::<Fuel>()
///         .simulate::<Fuel>()
///         .add_systems(Phase::FixedUpdate, burn_fuel);
///     app
/// };
/// let mut app = make_app();
/// app.world_mut().start_recording(0)?;
/// app.step_fixed(20)?;
/// let replay = app.world_mut().stop_recording().unwrap();
///
/// let report = check_determinism(make_app, &replay).unwrap_err().to_string();
/// assert!(report.contains("Fuel.0") && report.contains("Time<Real>"));
/// # Ok::<(), BevyError>(())
/// ```
pub fn check_determinism(make_app: impl Fn() -> App, replay: &Replay) -> Result<(), Divergence> {
    DeterminismCheck::default().run(make_app, replay)
}

/// A configurable [`check_determinism`]. The default runs every [`Variation`].
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct DeterminismCheck {
    skips_rollbacks: bool,
}

impl DeterminismCheck {
    /// Skips [`Variation::Rollbacks`]. Use it for an app that never restores a checkpoint, and so
    /// may keep state in a `Local` or call `despawn`.
    pub fn without_rollbacks() -> Self {
        Self {
            skips_rollbacks: true,
        }
    }

    /// Runs the check. See [`check_determinism`] for the parameters and the errors.
    pub fn run(self, make_app: impl Fn() -> App, replay: &Replay) -> Result<(), Divergence> {
        let step_count = replay.steps();
        let play = |variation, recorder, end_step| {
            let result = Run::play(make_app(), replay, variation, recorder, end_step);
            result.map_err(|cause| Divergence::Unplayable { variation, cause })
        };
        let (app, baseline) = play(Variation::Steady, TraceRecorder::default(), step_count)?;
        let world = app.world();
        let is_simulated = world.resource::<SimulationRegistry>().has_user_types;
        if step_count == 0 || !is_simulated && world.resource::<CustomChecksums>().0.is_empty() {
            let (variation, cause) = (Variation::Steady, ReplayError::NothingToCompare);
            return Err(Divergence::Unplayable { variation, cause });
        }
        let clock_readers = find_frame_clock_readers(world);
        let recording_mismatch = world.resource::<Session>().mismatch_error();
        drop(app);

        let mut earliest = None::<(FirstMismatch, Variation)>;
        for variation in Variation::ALL {
            if variation == Variation::Rollbacks && (self.skips_rollbacks || !is_simulated) {
                continue;
            }
            // Only a mismatch before the earliest known one changes the result.
            let end_step = earliest.map_or(step_count, |(mismatch, _)| mismatch.step);
            let recorder = TraceRecorder {
                digests: baseline.digests.clone(),
                ..TraceRecorder::default()
            };
            match play(variation, recorder, end_step).map(|(_, recorder)| recorder.mismatch) {
                Ok(Some(found)) if found.step < end_step => earliest = Some((found, variation)),
                Err(error) if earliest.is_none() => return Err(error),
                _ => {}
            }
        }
        let Some((FirstMismatch { step, run_index }, variation)) = earliest else {
            return recording_mismatch
                .map_or(Ok(()), |error| Err(Divergence::FromRecording(error)));
        };

        let record_trace = |variation, run_index| {
            let recorder = TraceRecorder {
                traced_run_index: Some(run_index),
                ..TraceRecorder::default()
            };
            play(variation, recorder, step_count).map(|(_, recorder)| recorder.trace)
        };
        let expected = record_trace(Variation::Steady, step as usize)?;
        let actual = record_trace(variation, run_index)?;
        match attribute_difference([&expected, &actual], step, variation, clock_readers) {
            Some(difference) => Err(Divergence::Found(Box::new(difference))),
            None => Err(Divergence::Elusive { step, variation }),
        }
    }
}
