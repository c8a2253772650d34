//! Publishes the fixed clock's counters and the profiler's times as Bevy diagnostics.

use core::time::Duration;

use bevy_app::{App, Last, Plugin};
use bevy_diagnostic::{
    Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore, RegisterDiagnostic,
};
use bevy_ecs::prelude::*;
use bevy_phases_core::{FixedTiming, PhaseTimes, PhaseTimings};
use bevy_platform::collections::HashMap;
use bevy_platform::time::Instant;

/// Publishes the fixed clock's counters as Bevy diagnostics, and optionally the run time of each
/// phase and system.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// # use std::time::Duration;
/// # use bevy::diagnostic::DiagnosticsStore;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// app.add_plugins(PhaseDiagnosticsPlugin::default())
///     .run_frame(Duration::from_millis(50));
/// let store = app.world().resource::<DiagnosticsStore>();
/// let steps = store.get(&PhaseDiagnosticsPlugin::STEPS_PER_FRAME).unwrap();
/// assert_eq!(steps.value(), Some(3.0));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PhaseDiagnosticsPlugin {
    /// The initial value of [`PhaseTimings`].
    is_profiling: bool,
}

impl PhaseDiagnosticsPlugin {
    /// The number of steps that the fixed clock ran in the frame.
    pub const STEPS_PER_FRAME: DiagnosticPath = DiagnosticPath::const_new("phases/steps_per_frame");
    /// The number of steps dropped since the app started.
    pub const DROPPED_STEPS: DiagnosticPath = DiagnosticPath::const_new("phases/dropped_steps");
    /// The number of whole steps pending in the accumulator.
    pub const BACKLOG: DiagnosticPath = DiagnosticPath::const_new("phases/backlog");

    /// Creates the plugin with [`PhaseTimings`] enabled, so phase and system times are published.
    #[doc(alias = "with_profiling")]
    pub fn timed() -> Self {
        Self { is_profiling: true }
    }

    /// Returns the path of the run time, in milliseconds per frame, of the leaf phase that
    /// `list_systems` reports as `name`.
    pub fn phase_time(name: &str) -> DiagnosticPath {
        DiagnosticPath::new(format!("phases/phase/{}", name.replace('/', "_")))
    }

    /// Returns the path of the run time, in milliseconds per frame, of the system that
    /// `list_systems` reports as `name`.
    pub fn system_time(name: &str) -> DiagnosticPath {
        DiagnosticPath::new(format!("phases/system/{}", name.replace('/', "_")))
    }
}

impl Plugin for PhaseDiagnosticsPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(PhaseTimings(self.is_profiling))
            .register_diagnostic(Diagnostic::new(Self::STEPS_PER_FRAME))
            .register_diagnostic(
                Diagnostic::new(Self::DROPPED_STEPS)
                    .with_max_history_length(1)
                    .with_smoothing_factor(0.0),
            )
            .register_diagnostic(Diagnostic::new(Self::BACKLOG))
            .add_systems(Last, (measure_clock, measure_times).chain());
    }
}

/// Adds a measurement to the diagnostic at `path`, if that diagnostic exists and is enabled.
fn add_measurement(store: &mut DiagnosticsStore, path: &DiagnosticPath, time: Instant, value: f64) {
    if let Some(diagnostic) = store.get_mut(path).filter(|entry| entry.is_enabled) {
        diagnostic.add_measurement(DiagnosticMeasurement { time, value });
    }
}

/// Publishes the counters of the fixed clock.
fn measure_clock(mut store: ResMut<DiagnosticsStore>, timing: Res<FixedTiming>) {
    let now = Instant::now();
    let step_count = timing.steps_this_frame().into();
    for (path, count) in [
        (PhaseDiagnosticsPlugin::STEPS_PER_FRAME, step_count),
        (
            PhaseDiagnosticsPlugin::DROPPED_STEPS,
            timing.dropped_steps(),
        ),
        (PhaseDiagnosticsPlugin::BACKLOG, timing.backlog_steps()),
    ] {
        add_measurement(&mut store, &path, now, count as f64);
    }
}

/// The diagnostic path of each known phase or system name, so that a steady frame formats nothing.
#[derive(Default)]
struct PathCache(HashMap<String, DiagnosticPath>);

impl PathCache {
    /// Publishes each of `times` in milliseconds. A new name is registered at `create_path(name)`.
    fn publish_times<'a>(
        &mut self,
        store: &mut DiagnosticsStore,
        times: impl Iterator<Item = (&'a str, Duration)>,
        create_path: fn(&str) -> DiagnosticPath,
    ) {
        let now = Instant::now();
        for (name, time) in times {
            let path = self.0.entry_ref(name).or_insert_with(|| {
                store.add(Diagnostic::new(create_path(name)).with_suffix("ms"));
                create_path(name)
            });
            add_measurement(store, path, now, time.as_secs_f64() * 1000.0);
        }
    }
}

/// Publishes the run time of each phase and system, if the frame was profiled.
fn measure_times(
    mut store: ResMut<DiagnosticsStore>,
    times: PhaseTimes,
    mut phase_paths: Local<PathCache>,
    mut system_paths: Local<PathCache>,
) {
    if times.phases().next().is_some() {
        let create_path = PhaseDiagnosticsPlugin::phase_time;
        phase_paths.publish_times(&mut store, times.phases(), create_path);
        let create_path = PhaseDiagnosticsPlugin::system_time;
        system_paths.publish_times(&mut store, times.systems(), create_path);
    }
}
