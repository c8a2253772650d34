//! An empty schedule whose executor calls a closure. A leaf runs inside one to get what Bevy
//! provides for every schedule: a tracing span, and the check against change tick wraparound.

use core::fmt;

use bevy_ecs::error::ErrorHandler;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{
    FixedBitSet, InternedScheduleLabel, ScheduleLabel, SystemExecutor, SystemSchedule,
};

/// An executor that ignores its schedule and calls the closure.
pub(super) struct CallbackExecutor<F>(pub(super) F);

impl<F: FnMut(&mut World, ErrorHandler) + Send + Sync> SystemExecutor for CallbackExecutor<F> {
    fn init(&mut self, _: &SystemSchedule) {}

    fn run(
        &mut self,
        _: &mut SystemSchedule,
        world: &mut World,
        _: Option<&FixedBitSet>,
        error_handler: ErrorHandler,
    ) {
        self.0(world, error_handler);
    }

    fn set_apply_final_deferred(&mut self, _: bool) {}
}

/// Has the `Debug` output of the wrapped label, but is a different label. With the same label,
/// `Stepping` would treat the leaf as empty.
#[derive(ScheduleLabel, Clone, PartialEq, Eq, Hash)]
struct ProxyLabel(InternedScheduleLabel);

impl fmt::Debug for ProxyLabel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Creates an empty schedule that is displayed as `label` and calls `run` each time it runs.
pub(crate) fn create_proxy_schedule(
    label: InternedScheduleLabel,
    run: impl FnMut(&mut World, ErrorHandler) + Send + Sync + 'static,
) -> Box<Schedule> {
    let mut schedule = Box::new(Schedule::new(ProxyLabel(label)));
    schedule.set_executor(CallbackExecutor(run));
    schedule
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bevy_calls_the_executor_of_an_empty_schedule() {
        let (mut world, label) = (World::new(), bevy_app::Update.intern());
        let mut schedule =
            create_proxy_schedule(label, |world, _| _ = world.spawn(Name::new("ran")));
        schedule.run(&mut world);
        assert_eq!(world.query::<&Name>().iter(&world).count(), 1);
        assert_eq!(format!("{:?}", schedule.label()), "Update");
    }
}
