//! Records values from systems for later assertions.

use std::sync::{Arc, Mutex};

use super::*;

/// A shared list of recorded values. Systems append to it without declaring world access, so
/// tracing never affects system order. Clones share one list.
pub struct Trace<T>(Arc<Mutex<Vec<T>>>);

impl<T> Clone for Trace<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + Sync + 'static> Trace<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Adds `system` to `schedule` and returns a trace that records the output of each run.
    pub fn from_system<M>(
        app: &mut App,
        schedule: impl ScheduleLabel,
        system: impl IntoSystem<(), T, M>,
    ) -> Self {
        let trace = Self::new();
        app.add_systems(schedule, system.pipe(trace.push_input_system()));
        trace
    }

    pub fn push(&self, value: T) {
        self.0.lock().unwrap().push(value);
    }

    /// Removes and returns the recorded values.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// Returns a system that records its piped input.
    pub fn push_input_system(&self) -> impl Fn(In<T>) + use<T> {
        let trace = self.clone();
        move |In(value)| trace.push(value)
    }

    /// Returns a system that records `value` on each run.
    pub fn push_system(&self, value: T) -> impl Fn() + use<T>
    where
        T: Clone,
    {
        let trace = self.clone();
        move || trace.push(value.clone())
    }
}

impl Trace<char> {
    /// Removes the recorded characters and returns them as a string.
    pub fn take_string(&self) -> String {
        String::from_iter(self.take())
    }
}

impl Trace<u64> {
    /// Returns a system that records the `FixedStepCount` on each run.
    pub fn push_step_count_system(&self) -> impl Fn(Res<FixedStepCount>) + use<> {
        let trace = self.clone();
        move |count| trace.push(count.get())
    }
}
