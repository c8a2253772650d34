//! A panic-safe `World::try_schedule_scope`. Bevy's version drops the schedule if a system panics.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;

/// Removes the schedule `label` from `world`, passes both to `body`, and reinserts the schedule
/// even if `body` panics. Returns `None` if the schedule does not exist.
pub(super) fn schedule_scope<T>(
    world: &mut World,
    label: InternedScheduleLabel,
    body: impl FnOnce(&mut World, &mut Schedule) -> T,
) -> Option<T> {
    let mut schedules = world.resource_mut::<Schedules>();
    // The scheduler interprets a change to `Schedules` as systems having been added.
    let schedule = schedules.bypass_change_detection().remove(label);
    let mut guard = ScheduleGuard { world, schedule };
    Some(body(guard.world, guard.schedule.as_mut()?))
}

/// Reinserts the schedule on drop. `holding` is not used because it would move the large
/// `Schedule` value two more times.
struct ScheduleGuard<'w> {
    world: &'w mut World,
    schedule: Option<Schedule>,
}

impl Drop for ScheduleGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(schedule) = self.schedule.take()
            && let mut schedules = self.world.resource_mut::<Schedules>()
            && let Some(other) = schedules.bypass_change_detection().insert(schedule)
        {
            log::warn!(
                "systems added to Bevy's `{:?}` while it ran are discarded: add them to a phase",
                other.label()
            );
        }
    }
}

/// Runs the schedule `label` if it exists.
pub(crate) fn run_schedule(world: &mut World, label: InternedScheduleLabel) {
    schedule_scope(world, label, |world, schedule| schedule.run(world));
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use bevy_app::{App, Update};
    use bevy_ecs::schedule::ScheduleLabel;

    use super::*;

    #[test]
    fn schedule_survives_a_panic_unlike_with_world_run_schedule() {
        let keeps_schedule = |run: fn(&mut World, InternedScheduleLabel)| {
            let mut app = App::new();
            app.add_systems(Update, || -> () { panic!("broken") });
            let attempt = AssertUnwindSafe(|| run(app.world_mut(), Update.intern()));
            catch_unwind(attempt).is_err() && app.get_schedule(Update).is_some()
        };
        assert!(keeps_schedule(run_schedule));
        assert!(!keeps_schedule(|world, label| world.run_schedule(label)));
    }
}
