//! The benchmark harness: runs each row through Criterion, and builds the result table.
//!
//! A row compares a subject ("Ours" in the table) with an optional reference ("Theirs"). A
//! machine's speed drifts by more than the differences being measured. So while Criterion samples
//! the subject, the row's other workloads run in interleaved batches, and each figure is the median
//! over its batches.

use std::hint::black_box;
use std::time::{Duration, Instant};

use bevy::prelude::*;
use criterion::{Criterion, SamplingMode};

/// The maximum number of iterations that a workload runs before the next workload runs.
const MAX_BATCH_SIZE: u64 = 50;
/// The size of the buffer that evicts the CPU caches. It exceeds the last-level cache.
const EVICTION_BUFFER_BYTES: usize = 48 << 20;

/// A timed operation and its measurements.
pub struct Workload {
    run: Box<dyn FnMut(u64) -> Duration>,
    /// The mean time per iteration in each batch, in microseconds.
    batch_means: Vec<f64>,
}

impl Workload {
    /// Creates a workload. `run` executes the given number of iterations, and returns their time.
    pub fn new(run: impl FnMut(u64) -> Duration + 'static) -> Self {
        Self {
            run: Box::new(run),
            batch_means: Vec::new(),
        }
    }

    /// Runs `batch_size` timed iterations, records their mean and returns their total time.
    fn run_batch(&mut self, batch_size: u64) -> Duration {
        // Warm up with one untimed iteration, because the other workloads have just evicted this
        // workload's data from the caches.
        (self.run)(1);
        let elapsed = (self.run)(batch_size);
        self.batch_means
            .push(elapsed.as_secs_f64() * 1e6 / batch_size as f64);
        elapsed
    }

    /// Returns the median time per iteration in microseconds. Panics if no batch has run.
    fn into_median(mut self) -> f64 {
        self.batch_means.sort_by(f64::total_cmp);
        self.batch_means[self.batch_means.len() / 2]
    }
}

/// Returns a workload that times `operation` on `state`, after five warm-up iterations.
pub fn measure_repeatedly<T: 'static>(
    mut state: T,
    mut operation: impl FnMut(&mut T) + 'static,
) -> Workload {
    (0..5).for_each(|_| operation(&mut state));
    Workload::new(move |iterations| {
        let start = Instant::now();
        (0..iterations).for_each(|_| operation(&mut state));
        start.elapsed()
    })
}

/// Returns a workload that times `app.update()`.
pub fn measure_frames(app: App) -> Workload {
    measure_repeatedly(app, App::update)
}

/// Returns a workload that times `app.update()` with cold caches, as after rendering. The cache
/// eviction is not timed.
pub fn measure_cold_frames(mut app: App) -> Workload {
    let mut eviction_buffer = vec![0u64; EVICTION_BUFFER_BYTES / 8];
    (0..5).for_each(|_| app.update());
    Workload::new(move |iterations| {
        let time_frame = |_| {
            black_box(&mut eviction_buffer)
                .iter_mut()
                .step_by(8)
                .for_each(|word| *word += 1);
            let start = Instant::now();
            app.update();
            start.elapsed()
        };
        (0..iterations).map(time_frame).sum()
    })
}

/// The workloads of one table row.
pub struct Comparison {
    subject: Workload,
    reference: Option<Workload>,
    /// The workloads whose times are subtracted from `subject` and from `reference`.
    baselines: [Option<Workload>; 2],
}

impl Comparison {
    /// Creates a row that measures `subject` alone.
    pub fn new(subject: Workload) -> Self {
        Self {
            subject,
            reference: None,
            baselines: [None, None],
        }
    }

    /// Sets the workload that the subject is compared with.
    pub fn with_reference(self, reference: Workload) -> Self {
        Self {
            reference: Some(reference),
            ..self
        }
    }

    /// Subtracts the time of a workload created by `baseline` from the subject and the reference.
    pub fn with_baseline(self, baseline: impl Fn() -> Workload) -> Self {
        self.with_baselines(baseline(), baseline())
    }

    /// Sets a separate baseline for the subject and the reference. Call `with_reference` first:
    /// without a reference, the `reference` baseline is dropped.
    pub fn with_baselines(self, subject: Workload, reference: Workload) -> Self {
        let reference = self.reference.is_some().then_some(reference);
        Self {
            baselines: [Some(subject), reference],
            ..self
        }
    }

    /// Runs every workload for `iterations` in interleaved batches, and returns the subject's time.
    fn run_interleaved(&mut self, iterations: u64) -> Duration {
        let other_workloads = [&mut self.reference].into_iter().chain(&mut self.baselines);
        let mut other_workloads = Vec::from_iter(other_workloads.flatten());
        let mut run_round = |completed_iterations: u64| {
            let batch_size = MAX_BATCH_SIZE.min(iterations - completed_iterations);
            other_workloads
                .iter_mut()
                .for_each(|workload| _ = workload.run_batch(batch_size));
            self.subject.run_batch(batch_size)
        };
        (0..iterations)
            .step_by(MAX_BATCH_SIZE as usize)
            .map(&mut run_round)
            .sum()
    }
}

/// The Criterion runner, and the Markdown lines of the rows that have run.
pub struct Table {
    criterion: Criterion,
    lines: Vec<String>,
}

impl Table {
    /// Creates an empty table, and configures Criterion from the command line.
    pub fn from_args() -> Self {
        let criterion = Criterion::default()
            .sample_size(40)
            .warm_up_time(Duration::from_millis(300))
            .measurement_time(Duration::from_secs(1));
        Self {
            criterion: criterion.configure_from_args(),
            lines: Vec::new(),
        }
    }

    /// Measures the row `group: name`, and appends it to the table. `setup` is called only if the
    /// row passes Criterion's filter.
    pub fn run_row(&mut self, group: &str, name: impl AsRef<str>, setup: impl Fn() -> Comparison) {
        let mut comparison = None;
        self.criterion
            .benchmark_group(group)
            .sampling_mode(SamplingMode::Flat)
            .bench_function(name.as_ref(), |bencher| {
                let comparison = comparison.get_or_insert_with(&setup);
                bencher.iter_custom(|iterations| comparison.run_interleaved(iterations));
            });
        let Some(comparison) = comparison else { return };
        let has_baseline = comparison.baselines[0].is_some();
        let baselines = comparison
            .baselines
            .map(|baseline| baseline.map_or(0.0, Workload::into_median));
        let total_times = [Some(comparison.subject), comparison.reference]
            .map(|workload| workload.map(Workload::into_median));
        let net_times = [0, 1].map(|side| total_times[side].map(|total| total - baselines[side]));
        let ratio = net_times[1]
            .zip(net_times[0])
            .map(|(reference, subject)| reference / subject);
        let total_times = total_times.map(|total| total.filter(|_| has_baseline));
        let cells = net_times.into_iter().chain([ratio]).chain(total_times);
        let cells = cells.map(|cell| cell.map_or_default(|value| format!("{value:.2}")));
        let cells = Vec::from_iter(cells).join(" | ");
        let name = name.as_ref();
        self.lines.push(format!("| {group}: {name} | {cells} |"));
    }

    /// Prints the table as Markdown. The "whole" columns give the times before the baselines are
    /// subtracted.
    pub fn print(self) {
        println!("| Work | Ours, µs | Theirs, µs | Times as fast | Ours, whole | Theirs, whole |");
        println!("|---|--:|--:|--:|--:|--:|");
        println!("{}", self.lines.join("\n"));
    }
}
