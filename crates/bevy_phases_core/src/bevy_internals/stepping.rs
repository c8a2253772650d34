//! Supports Bevy's `Stepping` in phases. `Stepping` identifies systems by their types in a built
//! `Schedule`, so a leaf's systems are moved into a temporary one.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::passes::AutoInsertApplyDeferredPass;
use bevy_ecs::schedule::{FixedBitSet, InternedScheduleLabel, ScheduleConfigs, Stepping};

use super::graph::{collect_system_keys, move_systems_to_graph};
use super::initialized_system::{InitializedSystem, with_systems_swapped};

/// Returns the indices in `systems` that `Stepping` skips in this run of the leaf `label`, or
/// `None` if stepping is not enabled for the leaf.
#[inline]
pub(crate) fn get_skipped_systems(
    world: &mut World,
    label: InternedScheduleLabel,
    systems: &mut [InitializedSystem],
) -> Option<FixedBitSet> {
    let stepping = world.get_resource::<Stepping>();
    stepping.filter(|stepping| stepping.is_enabled())?;
    with_temporary_schedule(world, label, systems, |world, schedule| {
        world.resource_mut::<Stepping>().skipped_systems(schedule)
    })
}

/// Calls `inspect` with a built schedule that has `label` and contains `systems` in order.
#[cold]
fn with_temporary_schedule<T>(
    world: &mut World,
    label: InternedScheduleLabel,
    systems: &mut [InitializedSystem],
    inspect: impl FnOnce(&mut World, &Schedule) -> T,
) -> T {
    let configs = systems.iter().map(|_| ApplyDeferred.into_configs());
    let placeholders = ScheduleConfigs::Configs {
        configs: configs.collect(),
        collective_conditions: Vec::new(),
        metadata: Default::default(),
    };
    let mut schedule = Schedule::new(label);
    schedule.add_systems(placeholders.chain_ignore_deferred());
    schedule.remove_build_pass::<AutoInsertApplyDeferredPass>();
    // Initialize the placeholders now. Otherwise the build would reinitialize the real systems and
    // reset their change ticks.
    schedule.graph_mut().initialize(world);
    let keys = collect_system_keys(schedule.graph());
    with_systems_swapped(
        systems,
        &mut schedule,
        |schedule, index| &mut schedule.graph_mut().systems[keys[index]],
        |schedule| {
            _ = schedule.initialize(world);
            let result = inspect(world, schedule);
            move_systems_to_graph(schedule, world);
            result
        },
    )
}

#[cfg(test)]
mod tests {
    use bevy_ecs::schedule::ScheduleLabel;

    use super::super::initialized_system::tests::create_system;
    use super::*;

    #[test]
    fn temporary_schedule_preserves_system_order_and_last_run_ticks() {
        fn first() {}
        fn second(_: &mut World) {}

        let mut world = World::new();
        let mut systems = [
            create_system(&mut world, first),
            create_system(&mut world, second),
        ];
        for system in &mut systems {
            system.run(&mut world).unwrap();
        }
        let get_last_run = |system: &InitializedSystem| system.get().get_last_run();
        let last_runs = systems.each_ref().map(get_last_run);

        let label = bevy_app::Update.intern();
        let types = with_temporary_schedule(&mut world, label, &mut systems, |_, schedule| {
            let systems = schedule.systems().unwrap();
            Vec::from_iter(systems.map(|(_, system)| system.system_type()))
        });
        assert_eq!(types, [first.system_type_id(), second.system_type_id()]);
        assert_eq!(systems.each_ref().map(get_last_run), last_runs);
    }
}
