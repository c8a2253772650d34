//! Disables individual systems in the configurations that Rapier's plugin returns.

use core::any::TypeId;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleConfigs;

use super::insertion_order::SystemConfigs;

/// Returns the result of `create_configs`, in which each system with a type in `system_types` has a
/// condition that is always false. Other systems can still be ordered relative to those systems.
///
/// # Panics
/// If the number of matching systems differs from the length of `system_types`.
pub(super) fn disable_systems(
    create_configs: impl Fn() -> SystemConfigs,
    system_types: &[TypeId],
) -> SystemConfigs {
    let mut configs = create_configs();
    let count = disable_matching(&mut configs, create_configs(), system_types);
    let expected = system_types.len();
    assert!(
        count == expected,
        "found {count} of bevy_rapier's removal systems instead of {expected}: use bevy_rapier 0.37"
    );
    configs
}

/// Disables the matching systems in `configs`, and returns their number. `probe` is an identical
/// configuration, which is consumed because Bevy exposes a system only after it joins a schedule.
fn disable_matching(configs: &mut SystemConfigs, probe: SystemConfigs, types: &[TypeId]) -> usize {
    match (configs, probe) {
        (
            ScheduleConfigs::Configs { configs, .. },
            ScheduleConfigs::Configs {
                configs: probes, ..
            },
        ) => {
            let pairs = configs.iter_mut().zip(probes);
            pairs
                .map(|(config, probe)| disable_matching(config, probe, types))
                .sum()
        }
        (config, probe) => {
            let mut schedule = Schedule::default();
            let mut systems = schedule.add_systems(probe).graph().systems.iter();
            let is_match = systems.any(|(_, system, _)| types.contains(&system.system_type()));
            if is_match {
                config.run_if_dyn(Box::new(IntoSystem::into_system(|| false)));
            }
            is_match.into()
        }
    }
}
