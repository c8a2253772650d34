//! Cuts the overhead of Bevy's fixed schedules. Bevy adds a few trivial systems to them, and its
//! multi-threaded executor takes tens of microseconds for each schedule that is not empty.

use bevy_app::{FixedMainScheduleOrder, FixedPostUpdate};
use bevy_ecs::message::signal_message_update_system;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleCleanupPolicy, ScheduleLabel, SingleThreadedExecutor};
use bevy_ecs::system::ScheduleSystem;

use super::schedule_scope::schedule_scope;

/// Removes Bevy's message update signal, which the fixed loop sends itself, and switches each fixed
/// schedule that has only `bevy_gizmos` systems to the single-threaded executor.
pub(crate) fn tune_fixed_schedules(world: &mut World) {
    schedule_scope(world, FixedPostUpdate.intern(), |world, schedule| {
        let policy = ScheduleCleanupPolicy::RemoveSystemsOnly;
        _ = schedule.remove_systems_in_set(signal_message_update_system, world, policy);
    });
    let is_gizmos =
        |(_, system): (_, &ScheduleSystem)| system.name().to_string().starts_with("bevy_gizmos::");
    for label in world.resource::<FixedMainScheduleOrder>().labels.clone() {
        schedule_scope(world, label, |world, schedule| {
            _ = schedule.initialize(world);
            let has_only_gizmos = schedule.systems().is_ok_and(|mut all| all.all(is_gizmos));
            if schedule.systems_len() > 0 && has_only_gizmos {
                schedule.set_executor(SingleThreadedExecutor::new());
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use bevy_app::App;
    use bevy_time::TimePlugin;

    use super::*;

    #[test]
    fn time_plugin_adds_only_the_message_signal_to_fixed_post_update() {
        let (mut app, label) = (App::new(), FixedPostUpdate.intern());
        app.add_plugins(TimePlugin);
        let count_systems = |app: &App| app.get_schedule(label).unwrap().graph().systems.len();
        assert_eq!(count_systems(&app), 1);
        tune_fixed_schedules(app.world_mut());
        assert_eq!(count_systems(&app), 0);
    }
}
