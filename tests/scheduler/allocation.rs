//! Checks that a steady-state frame allocates nothing. The allocation counter is thread-local, so
//! the tests keep Bevy on the calling thread.

use bevy::ecs::schedule::ScheduleCleanupPolicy;
use bevy::ecs::system::{Adapt, IntoAdapterSystem, RunSystemError};
use bevy::input::mouse::MouseMotion;
use bevy::transform::systems::{
    mark_dirty_trees, propagate_parent_transforms, sync_simple_transforms,
};
use bevy_phases::PhaseDiagnosticsPlugin;

use crate::support::*;

#[derive(Resource)]
struct Absent;

#[derive(Component, Clone)]
struct Glow(f32);

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Screen;

/// Runs 200 warm-up frames, then returns the number of allocations in 200 more.
fn count_allocations(app: &mut App) -> u64 {
    let run_workload = |app: &mut App| {
        for frame in 0..200 {
            app.set_mouse_button(MouseButton::Left, frame % 7 < 3);
            app.move_mouse(1.0);
            app.run_frames([[3, 10, 27][frame % 3]]);
        }
    };
    run_workload(app);
    allocation_counter::measure(|| run_workload(app)).count_total
}

/// Adds entities, plugins and systems that exercise the per-frame code paths.
fn add_workload(app: &mut App) -> &mut App {
    let move_entities = |mut query: Query<&mut Transform>| {
        for mut transform in &mut query {
            transform.translation.x += 1.0;
        }
    };
    let brighten = |mut glow: Single<&mut Glow>| glow.0 += 1.0;
    let sequence = Sequence::new("beat").forever(|body| body.call(|_, _| ()).wait(ms(25)));
    let gamepad = app.spawn(());
    app.set_gamepad_connected(gamepad, true);
    let child = (
        Transform::default(),
        children![PreviousTransform::default()],
    );
    app.spawn((
        children![child],
        PreviousTransform::default(),
        Glow(0.0),
        Eased::<Glow>::spanning(3),
        Ttl::new(ms(1_000_000)),
        SequencePlayer::new(&sequence, SequenceClock::Fixed),
    ));
    let fixed_systems = (move_entities, (|| ()).every(7), |_: Commands| ());
    let frame_systems = ((|| ()).run_if(|| true), |_: Res<Absent>| ());
    use_single_threaded_executors(app)
        .add_plugins((
            SequencePlugin,
            DebugFramePlugin,
            PhaseDiagnosticsPlugin::timed(),
        ))
        .add_plugins(StateStackPlugin::<Screen>::default())
        .init_state::<Screen>()
        .ease::<Glow>(|from, to, alpha| Glow(from.0.lerp(to.0, alpha)))
        .add_systems(Phase::FixedUpdate, brighten.spanning(3))
        .provides::<Absent>()
        .add_systems(Phase::FixedUpdate, fixed_systems)
        .add_systems(Phase::Update, frame_systems)
        .add_systems(Phase::AssetSync, || ())
        .add_system(Phase::Startup, || None::<()>)
        .add_systems(Phase::Render, |mut frame: ResMut<DebugFrame>| {
            frame.circle(Vec2::ZERO, 1.0, Color::WHITE);
        })
}

/// A system adapter that excludes the system's allocations from the count.
struct Uncounted;

impl<S: System<In = (), Out = ()>> Adapt<S> for Uncounted {
    type In = ();
    type Out = ();

    fn adapt(
        &mut self,
        (): (),
        run: impl FnOnce(()) -> Result<(), RunSystemError>,
    ) -> Result<(), RunSystemError> {
        let mut result = Ok(());
        allocation_counter::opt_out(|| result = run(()));
        result
    }
}

/// Wraps Bevy's transform propagation systems in [`Uncounted`]. They allocate tasks, and execute
/// other tests' tasks while they wait for their own.
fn exclude_propagation_from_count(world: &mut World, schedule: &mut Schedule) {
    let policy = ScheduleCleanupPolicy::RemoveSystemsOnly;
    let removed = schedule.remove_systems_in_set(TransformSystems::Propagate, world, policy);
    assert_eq!(removed.unwrap(), 3);
    let systems = (
        IntoAdapterSystem::new(Uncounted, mark_dirty_trees),
        IntoAdapterSystem::new(Uncounted, propagate_parent_transforms),
        IntoAdapterSystem::new(Uncounted, sync_simple_transforms),
    );
    schedule.add_systems(systems.chain().in_set(TransformSystems::Propagate));
}

#[test]
fn steady_state_frame_does_not_allocate() {
    let mut app = create_game();
    app.world_mut()
        .schedule_scope(PostUpdate, exclude_propagation_from_count);
    assert_eq!(count_allocations(add_workload(&mut app)), 0);
    let mut query = app.world_mut().query::<&GlobalTransform>();
    for transform in query.iter(app.world()) {
        assert!(transform.translation().x > 500.0);
    }
}

#[test]
fn interpolation_spawns_no_tasks_in_headless_app() {
    let mut app = create_app();
    app.run_frames([10]);
    // Bevy's parallel executor allocates a task for each system.
    let run = || _ = app.world_mut().try_run_schedule(PostUpdate);
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}

#[test]
fn memory_usage_is_constant_during_long_pause() {
    #[derive(Message)]
    struct Hover;

    let mut app = create_app();
    let write_hover = |mut hovers: MessageWriter<Hover>| _ = hovers.write(Hover);
    let read_motion = |_: MessageReader<MouseMotion>| ();
    use_single_threaded_executors(&mut app)
        .add_plugins(bevy::input::InputPlugin)
        .add_message::<Hover>()
        .add_systems(FixedUpdate, (write_hover, read_motion))
        .add_systems(Update, (write_hover, |_: MessageReader<Hover>| ()))
        .run_frames([10, 10]);
    app.virtual_time_mut().pause();
    let mut run_paused_frames = |frame_count| {
        for _ in 0..frame_count {
            app.move_mouse(1.0);
            app.run_frames([4]);
        }
    };
    run_paused_frames(100);
    let allocation_info = allocation_counter::measure(|| run_paused_frames(100_000));
    assert_eq!(allocation_info.bytes_current, 0);
}

#[test]
fn step_spawns_no_tasks_with_default_executors() {
    let mut app = create_game();
    app.add_systems(Phase::FixedUpdate, || ())
        .run_frames([10, 10]);
    let run = || app.step_fixed(10).unwrap();
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}
