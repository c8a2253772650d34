//! Tests the `Pipeline` trait with custom implementations.

use std::collections::HashMap;

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};
use bevy_phases::{DefaultPipeline, Leaf};

use crate::support::*;

/// A pipeline that puts each batch of added systems in a separate schedule, so commands are applied
/// after every batch.
struct BatchPipeline;

/// The schedules of [`BatchPipeline`] for each leaf, in registration order.
#[derive(Resource, Default)]
struct BatchSchedules(HashMap<InternedScheduleLabel, Vec<Schedule>>);

impl Pipeline for BatchPipeline {
    fn add_systems(&self, world: &mut World, leaf: &Leaf, systems: SystemConfigs) {
        let mut batch = Schedule::default();
        batch
            .set_executor(SingleThreadedExecutor::new())
            .add_systems(systems);
        let mut stored = world.get_resource_or_init::<BatchSchedules>();
        stored.0.entry(leaf.label()).or_default().push(batch);
    }

    fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
        let mut stored = world.get_resource_or_init::<BatchSchedules>();
        let mut batches = stored.0.remove(&leaf.label()).unwrap_or_default();
        batches.iter_mut().for_each(|batch| batch.run(world));
        let mut stored = world.resource_mut::<BatchSchedules>();
        stored.0.insert(leaf.label(), batches);
        Ok(())
    }
}

#[test]
fn pipeline_controls_barriers() {
    let (mut app, trace) = (create_app(), Trace::new());
    let count_names = |names: Query<&Name>| names.count();
    app.set_pipeline(BatchPipeline)
        .add_system(Phase::Update, |mut commands: Commands| {
            commands.spawn(Name::new("new"));
        })
        .add_system(Phase::Update, count_names.pipe(trace.push_input_system()))
        .run_frames([1]);
    assert_eq!(trace.take(), [1]);
}

#[test]
fn slot_systems_and_adapters_run_in_custom_pipeline() {
    let (mut app, trace) = (create_game(), Trace::new());
    app.set_pipeline(BatchPipeline).run_startup();
    app.add_system(Phase::FixedUpdate, trace.push_step_count_system().every(2));
    let trace_presses = trace
        .push_step_count_system()
        .run_if(|keys: Res<ButtonInput<KeyCode>>| keys.just_pressed(KeyCode::Space));
    app.add_system(Phase::FixedPostUpdate, trace_presses);
    let ttl_entity = app.spawn(Ttl::new(ms(15)));
    app.run_frames([10]);
    app.tap_key(KeyCode::Space);
    app.run_frames([1, 39]);
    assert_eq!(trace.take(), [0, 1, 2, 4]);
    assert!(!app.exists(ttl_entity));
}

#[test]
fn unimplemented_pipeline_method_returns_unsupported() {
    let mut app = create_app();
    app.set_pipeline(BatchPipeline);
    let expected = Err(PhaseError::Unsupported("set_system_enabled"));
    assert_eq!(app.set_system_enabled("any", false), expected);
}

/// A pipeline that records `run_leaf` and `step_fixed` calls, and delegates systems to
/// `DefaultPipeline`.
struct SpyPipeline(Trace<String>);

impl Pipeline for SpyPipeline {
    fn add_systems(&self, world: &mut World, leaf: &Leaf, systems: SystemConfigs) {
        DefaultPipeline.add_systems(world, leaf, systems);
    }

    fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
        self.0.push(format!("run {:?}", leaf.label()));
        DefaultPipeline.run_leaf(world, leaf)
    }

    fn step_fixed(&self, _: &mut World, steps: u32) -> Result<(), PhaseError> {
        self.0.push(format!("step {steps}"));
        Ok(())
    }
}

#[test]
fn calls_are_forwarded_to_the_pipeline() {
    let (mut app, trace) = (create_app(), Trace::new());
    app.set_pipeline(SpyPipeline(trace.clone()))
        .add_systems(Phase::Render, trace.push_system("system".into()));
    app.step_fixed(3).unwrap();
    app.run_phase(Phase::Render.intern(), ms(1)).unwrap();
    assert_eq!(trace.take(), ["step 3", "run Render", "system"]);
    assert_eq!(app.step_count(), 0);
}

#[test]
fn set_pipeline_panics_after_first_frame() {
    let mut app = create_app();
    app.run_frames([1]);
    let message = capture_panic_message(|| _ = app.set_pipeline(BatchPipeline));
    assert_contains_all(message, &["before running"]);
}

#[test]
fn slot_systems_surround_custom_pipeline_regardless_of_call_order() {
    use bevy_rapier2d::prelude::{RigidBody, Velocity};

    let set_velocity = |mut body: Single<&mut Velocity>| body.linear.x = 100.0;
    for run_before_adding in [false, true] {
        let mut app = create_game();
        app.add_plugins(bevy_phases_rapier2d::PhasesRapierPlugin::default())
            .set_pipeline(BatchPipeline);
        if run_before_adding {
            app.run_frames([10]);
        }
        let body = app.spawn((
            RigidBody::KinematicVelocityBased,
            Velocity::zero(),
            Transform::default(),
        ));
        app.add_system(Phase::FixedUpdate, set_velocity)
            .run_frames([10]);
        let x = app.get::<Transform>(body).translation.x;
        assert!((x - 1.0).abs() < 1e-4, "{x}");
    }
}

#[test]
fn pipeline_supports_add_systems_by_running_the_leaf_schedule() {
    struct SchedulePipeline;

    impl Pipeline for SchedulePipeline {
        fn add_systems(&self, world: &mut World, leaf: &Leaf, systems: SystemConfigs) {
            let mut schedules = world.resource_mut::<Schedules>();
            schedules.add_systems(leaf.label(), systems);
        }

        fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
            world.run_schedule(leaf.label());
            Ok(())
        }
    }

    let (mut app, trace) = (create_app(), Trace::new());
    app.set_pipeline(SchedulePipeline)
        .add_engine_systems(PhaseSystems::PhysicsStep, trace.push_system('p'))
        .add_engine_systems(PhaseSystems::Ttl, trace.push_system('t'))
        .add_systems(Phase::FixedUpdate, trace.push_system('a'))
        .add_system(Phase::FixedUpdate, trace.push_system('b'))
        .run_frames([20]);
    assert_eq!(trace.take_string(), "tabptabp");
}
