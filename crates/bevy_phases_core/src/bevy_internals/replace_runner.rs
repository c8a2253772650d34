//! Replaces the systems with which Bevy runs `Main`, `FixedMain` and the fixed loop.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleCleanupPolicy, ScheduleConfigs};
use bevy_ecs::system::ScheduleSystem;

use super::schedule_scope::schedule_scope;

/// Replaces the system `original` with `replacement` in the schedule `label`. Returns `false` if
/// the schedule does not exist.
///
/// # Panics
/// If `original` cannot be removed from the schedule.
pub(crate) fn replace_system<M>(
    world: &mut World,
    label: InternedScheduleLabel,
    original: impl IntoSystemSet<M>,
    mut replacement: ScheduleConfigs<ScheduleSystem>,
) -> bool {
    let original = original.into_system_set().intern();
    // Joining the original's set preserves the ordering constraints of other plugins.
    replacement.in_set_inner(original);
    schedule_scope(world, label, |world, schedule| {
        let policy = ScheduleCleanupPolicy::RemoveSystemsOnlyAllowBreakages;
        if let Err(error) = schedule.remove_systems_in_set(original, world, policy) {
            panic!("cannot replace the system {original:?} in `{label:?}`: {error}");
        }
        schedule.add_systems(replacement);
    })
    .is_some()
}

#[cfg(test)]
mod tests {
    use bevy_app::{App, FixedMain, Main, RunFixedMainLoop};
    use bevy_ecs::schedule::ScheduleLabel;
    use bevy_time::{TimePlugin, run_fixed_main_schedule};

    use super::*;

    fn replaces_one_system<M>(label: impl ScheduleLabel, original: impl IntoSystemSet<M>) -> bool {
        let (mut app, label) = (App::new(), label.intern());
        app.add_plugins(TimePlugin);
        let count_systems = |app: &App| app.get_schedule(label).unwrap().graph().systems.len();
        let expected = count_systems(&app);
        replace_system(app.world_mut(), label, original, (|| ()).into_configs());
        count_systems(&app) == expected
    }

    #[test]
    fn each_bevy_runner_is_in_its_expected_schedule() {
        assert!(replaces_one_system(Main, Main::run_main));
        assert!(replaces_one_system(FixedMain, FixedMain::run_fixed_main));
        let fixed_loop = run_fixed_main_schedule;
        assert!(replaces_one_system(RunFixedMainLoop, fixed_loop));
    }
}
