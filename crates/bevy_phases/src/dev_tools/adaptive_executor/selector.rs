//! Selects the serial or the parallel executor for a schedule, from the measured run time of each.

use core::time::Duration;

/// The executor that runs a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ExecutionMode {
    Serial,
    Parallel,
}

/// The serial run time below which the parallel executor is never tried, because waking the thread
/// pool takes longer.
const PARALLEL_THRESHOLD: Duration = Duration::from_micros(30);
/// The slower mode is measured again after the faster one has run for this many times the duration
/// of that measurement.
const RETRY_INTERVAL_FACTOR: u32 = 100;
/// The number of runs that make up a measurement.
const SAMPLE_COUNT: usize = 5;

/// A ring buffer of the latest run times in one mode.
#[derive(Default)]
struct RunTimes {
    samples: [Duration; SAMPLE_COUNT],
    /// The number of samples pushed, including overwritten ones.
    count: usize,
}

impl RunTimes {
    fn push(&mut self, run_time: Duration) {
        self.samples[self.count % SAMPLE_COUNT] = run_time;
        self.count += 1;
    }

    /// Returns the median, which ignores a single outlier, or `None` until the buffer is full.
    fn median(&self) -> Option<Duration> {
        let mut sorted = self.samples;
        sorted.sort_unstable();
        (self.count >= SAMPLE_COUNT).then_some(sorted[SAMPLE_COUNT / 2])
    }
}

/// Tracks the run times of one schedule, and selects the mode of its next run.
#[derive(Default)]
pub(super) struct ModeSelector {
    /// Indexed by [`ExecutionMode`].
    run_times: [RunTimes; 2],
    /// The total run time since the mode last changed.
    time_since_switch: Duration,
    last_mode: Option<ExecutionMode>,
}

impl ModeSelector {
    /// Returns a mode that still needs samples, or else the one with the lower median run time.
    pub(super) fn select_mode(&mut self) -> ExecutionMode {
        let [serial, parallel] = &self.run_times;
        let Some(serial_time) = serial.median().filter(|time| *time >= PARALLEL_THRESHOLD) else {
            return ExecutionMode::Serial;
        };
        let Some(parallel_time) = parallel.median() else {
            return ExecutionMode::Parallel;
        };
        let (faster, slower) = match parallel_time < serial_time {
            true => (ExecutionMode::Parallel, ExecutionMode::Serial),
            false => (ExecutionMode::Serial, ExecutionMode::Parallel),
        };
        // The workload changes over time, so the slower mode's samples are discarded periodically.
        let measurement_time = serial_time.max(parallel_time) * SAMPLE_COUNT as u32;
        if self.time_since_switch > measurement_time * RETRY_INTERVAL_FACTOR {
            self.run_times[slower as usize] = RunTimes::default();
            return slower;
        }
        faster
    }

    /// Records that a run in `mode` took `run_time`.
    pub(super) fn record_run(&mut self, mode: ExecutionMode, run_time: Duration) {
        self.run_times[mode as usize].push(run_time);
        self.time_since_switch += run_time;
        if self.last_mode.replace(mode) != Some(mode) {
            self.time_since_switch = Duration::ZERO;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Simulates `run_count` runs with the given serial and parallel run times, in microseconds.
    /// Returns the fraction of the runs that were parallel.
    fn simulate_runs(selector: &mut ModeSelector, run_count: u32, micros: [u64; 2]) -> f64 {
        let mut parallel_count = 0;
        for _ in 0..run_count {
            let mode = selector.select_mode();
            selector.record_run(mode, Duration::from_micros(micros[mode as usize]));
            parallel_count += u32::from(mode == ExecutionMode::Parallel);
        }
        f64::from(parallel_count) / f64::from(run_count)
    }

    #[test]
    fn schedule_below_threshold_never_runs_in_parallel() {
        let mut selector = ModeSelector::default();
        assert_eq!(simulate_runs(&mut selector, 10_000, [5, 60]), 0.0);
    }

    #[test]
    fn faster_mode_is_selected_for_nearly_every_run() {
        assert!(simulate_runs(&mut ModeSelector::default(), 10_000, [100, 300]) < 0.01);
        assert!(simulate_runs(&mut ModeSelector::default(), 10_000, [4000, 2200]) > 0.98);
    }

    #[test]
    fn selection_adapts_to_a_workload_change() {
        let mut selector = ModeSelector::default();
        simulate_runs(&mut selector, 1000, [100, 300]);
        assert!(simulate_runs(&mut selector, 1000, [4000, 2200]) > 0.95);
        simulate_runs(&mut selector, 10_000, [50, 300]);
        assert!(simulate_runs(&mut selector, 1000, [50, 300]) < 0.01);
    }

    #[test]
    fn single_outlier_does_not_change_the_selection() {
        let mut selector = ModeSelector::default();
        simulate_runs(&mut selector, 100, [100, 300]);
        selector.record_run(ExecutionMode::Serial, Duration::from_millis(50));
        assert_eq!(selector.select_mode(), ExecutionMode::Serial);
    }
}
