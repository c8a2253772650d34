//! The `bevy_ggrs` reference for the checkpoint benchmarks.
//!
//! It is a separate crate because `bevy_ggrs` depends on an older version of Bevy.

use std::time::{Duration, Instant};

use bevy::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy::prelude::*;
use bevy_ggrs::prelude::*;
use bevy_ggrs::{ConfirmedFrameCount, LoadWorld, RollbackFrameCount, SaveWorld, SnapshotPlugin};

/// A 12-byte component. Each `N` is a distinct component type.
#[derive(Component, Clone, Copy, Default)]
struct Payload<const N: usize>([f32; 3]);

/// Spawns `entity_count` rollback entities, and returns a closure that times one save and load.
///
/// The closure changes the first `changed_count` entities before the save and again before the
/// load; the changes are not timed. The latest `retained_count` snapshots are retained.
pub fn create_save_and_load_timer(
    entity_count: usize,
    changed_count: usize,
    retained_count: i32,
) -> impl FnMut() -> Duration {
    let mut app = App::new();
    app.add_plugins(SnapshotPlugin)
        .rollback_component_with_copy::<Payload<0>>()
        .rollback_component_with_copy::<Payload<1>>()
        .rollback_component_with_copy::<Payload<2>>();
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    let payloads = <(Payload<0>, Payload<1>, Payload<2>)>::default();
    (0..entity_count).for_each(|_| _ = app.world_mut().spawn((payloads, Rollback)));
    let mut query = app
        .world_mut()
        .query::<(&mut Payload<0>, &mut Payload<1>, &mut Payload<2>)>();
    let mut frame = 0;
    move || {
        let world = app.world_mut();
        frame += 1;
        world.insert_resource(RollbackFrameCount(frame));
        world.insert_resource(ConfirmedFrameCount(frame - retained_count));
        let durations = [SaveWorld.intern(), LoadWorld.intern()].map(|schedule| {
            for (mut a, mut b, mut c) in query.iter_mut(world).take(changed_count) {
                (a.0[0], b.0[0], c.0[0]) = (a.0[0] + 1.0, b.0[0] + 1.0, c.0[0] + 1.0);
            }
            let start = Instant::now();
            world.run_schedule(schedule);
            start.elapsed()
        });
        world.clear_trackers();
        durations.iter().sum()
    }
}
