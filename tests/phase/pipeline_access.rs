//! Checkpoints require a custom pipeline to report the access of the fixed systems that it runs.

use bevy::ecs::schedule::{ScheduleConfigs, ScheduleLabel};
use bevy::ecs::system::ScheduleSystem;
use bevy_phases::{DefaultPipeline, HistoryError, Leaf, SystemFootprint};

use crate::support::*;

#[derive(Resource, Reflect, Clone, Default)]
struct Score(u32);

fn increment_score(mut score: ResMut<Score>) {
    score.0 += 1;
}

/// A pipeline whose variant selects where it puts the systems that it is given.
enum TestPipeline {
    /// Runs them itself, without reporting their access.
    Unreported,
    /// Runs them itself and reports their access.
    Reported,
    /// Passes them to `DefaultPipeline`.
    Delegating,
    /// Adds them to the `Schedule` that has the leaf's label.
    Staging,
}

/// The systems of one `add_system` call.
struct Batch {
    leaf: Leaf,
    schedule: Schedule,
    footprints: Vec<SystemFootprint>,
}

#[derive(Resource, Default)]
struct Batches(Vec<Batch>);

impl Pipeline for TestPipeline {
    fn add_systems(
        &self,
        world: &mut World,
        leaf: &Leaf,
        systems: ScheduleConfigs<ScheduleSystem>,
    ) {
        match self {
            Self::Delegating => DefaultPipeline.add_systems(world, leaf, systems),
            Self::Staging => {
                let mut schedules = world.resource_mut::<Schedules>();
                schedules.add_systems(leaf.label(), systems);
            }
            Self::Unreported | Self::Reported => {
                let mut schedule = Schedule::default();
                let graph = schedule.add_systems(systems).graph_mut();
                graph.initialize(world);
                let footprints = Vec::from_iter(graph.systems.iter().map(|(key, ..)| {
                    let system = &graph.systems[key];
                    SystemFootprint::from_system(leaf, system, system.access())
                }));
                world.resource_mut::<Batches>().0.push(Batch {
                    leaf: *leaf,
                    schedule,
                    footprints,
                });
            }
        }
    }

    fn run_leaf(&self, world: &mut World, leaf: &Leaf) -> Result<(), PhaseError> {
        let mut batches = std::mem::take(&mut world.resource_mut::<Batches>().0);
        for batch in batches.iter_mut().filter(|batch| batch.leaf == *leaf) {
            batch.schedule.run(world);
        }
        world.resource_mut::<Batches>().0 = batches;
        DefaultPipeline.run_leaf(world, leaf)
    }

    fn report_access(&self, world: &mut World, leaf: &Leaf) -> Option<Vec<SystemFootprint>> {
        let batches = world.resource::<Batches>().0.iter();
        let in_leaf = batches.filter(|batch| batch.leaf == *leaf);
        let footprints = in_leaf.flat_map(|batch| batch.footprints.clone());
        matches!(self, Self::Reported).then(|| footprints.collect())
    }
}

fn create_pipeline_app(pipeline: TestPipeline) -> App {
    let mut app = create_game();
    app.init_resource::<Batches>()
        .init_resource::<Score>()
        .set_pipeline(pipeline);
    app
}

/// Asserts that a rollback undoes the steps of a fixed system that `pipeline` was given.
#[track_caller]
fn assert_rolls_back(pipeline: TestPipeline) {
    let mut app = create_pipeline_app(pipeline);
    app.simulate::<Score>()
        .add_system(Phase::FixedUpdate, increment_score);
    app.step_fixed(2).unwrap();
    let checkpoint = app.checkpoint().unwrap();
    app.step_fixed(3).unwrap();
    assert_eq!(app.world().resource::<Score>().0, 5);
    app.rollback_to(&checkpoint).unwrap();
    assert_eq!(app.world().resource::<Score>().0, 2);
    app.step_fixed(1).unwrap();
    assert_eq!(app.world().resource::<Score>().0, 3);
}

#[test]
fn unreported_fixed_systems_fail_the_checkpoint() {
    let mut app = create_pipeline_app(TestPipeline::Unreported);
    // A frame system needs no report.
    app.simulate::<Score>().add_system(Phase::Update, || ());
    app.checkpoint().unwrap();

    app.add_system(Phase::FixedUpdate, increment_score);
    let error = app.checkpoint().unwrap_err();
    let expected = PhaseError::UnreportedAccess {
        pipeline: std::any::type_name::<TestPipeline>(),
        phase: Phase::FixedUpdate.intern(),
    };
    assert_eq!(error, HistoryError::Phase(expected));
    assert_contains_all(error, &["TestPipeline", "FixedUpdate", "report_access"]);
}

#[test]
#[cfg_attr(not(feature = "debug"), ignore = "the check needs type names")]
fn reported_write_to_an_unregistered_type_fails_the_checkpoint() {
    let mut app = create_pipeline_app(TestPipeline::Reported);
    // The system is added after a checkpoint, so the report has to be requested again.
    app.checkpoint().unwrap();
    app.add_system(Phase::FixedUpdate, increment_score);
    let error = app.checkpoint().unwrap_err();
    assert!(matches!(error, HistoryError::Forgotten(_)), "{error}");
    assert_contains_all(error, &["Score", "increment_score"]);
}

#[test]
fn reported_reader_of_simulated_messages_fails_the_checkpoint() {
    #[derive(Message, Clone)]
    struct Hit;

    let mut app = create_pipeline_app(TestPipeline::Reported);
    app.add_message::<Hit>()
        .simulate_message::<Hit>()
        .add_system(Phase::FixedUpdate, |mut hits: MessageReader<Hit>| {
            hits.clear();
        });
    let error = app.checkpoint().unwrap_err();
    assert_contains_all(error, &["FixedUpdate", "custom pipeline"]);
}

#[test]
fn reported_write_to_a_registered_type_is_rolled_back() {
    assert_rolls_back(TestPipeline::Reported);
}

#[test]
fn delegating_pipelines_need_no_report() {
    assert_rolls_back(TestPipeline::Delegating);
    assert_rolls_back(TestPipeline::Staging);
}
