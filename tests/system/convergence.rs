//! The asset sync phases, which repeat until they reach a fixed point.

use crate::support::*;

#[derive(Resource)]
struct Stage<const N: u8>;

/// Inserts `Stage<TO>` once `Stage<FROM>` exists.
fn insert_stage<const FROM: u8, const TO: u8>(_: Res<Stage<FROM>>, mut commands: Commands) {
    commands.insert_resource(Stage::<TO>);
}

#[test]
fn dependency_chain_registered_in_reverse_converges_before_next_leaf() {
    let mut app = create_app();
    app.provides::<Stage<0>>()
        .provides::<Stage<1>>()
        .add_systems(
            Phase::AssetSync,
            (insert_stage::<1, 2>, insert_stage::<0, 1>),
        )
        .add_systems(Phase::PreUpdate, |mut commands: Commands| {
            commands.insert_resource(Stage::<0>);
        });
    let has_last_stage = |stage: Option<Res<Stage<2>>>| stage.is_some();
    let observed = Trace::from_system(&mut app, Phase::Update, has_last_stage);
    assert!(capture_warnings(|| app.run_frames([1])).is_empty());
    assert_eq!(observed.take(), [true]);
}

#[test]
fn sync_pass_runs_at_frame_start_and_after_each_leaf_that_ran_a_system() {
    let (mut app, trace) = (create_app(), Trace::new());
    app.add_systems(Phase::AssetSyncDeps, trace.push_system('d'))
        .add_systems(Phase::AssetSync, trace.push_system('s'))
        .add_systems(Phase::Update, trace.push_system('U'))
        .add_systems(Phase::Last, trace.push_system('L').run_if(|| false))
        .run_frames([1]);
    assert_eq!(trace.take_string(), "sdUsd");
}

#[test]
fn reported_progress_or_finished_once_system_triggers_another_pass() {
    let mut app = create_app();
    let passes = Trace::from_system(&mut app, Phase::AssetSync, || ());
    let report_progress_twice = |mut run_count: Local<u32>, mut progress: ResMut<SyncProgress>| {
        *run_count += 1;
        if *run_count <= 2 {
            progress.mark();
        }
    };
    app.add_systems(Phase::AssetSyncDeps, report_progress_twice)
        .run_frames([1]);
    assert_eq!(passes.take().len(), 3);
    app.add_system(Phase::AssetSyncDeps, || Some(()))
        .run_frames([1]);
    assert_eq!(passes.take().len(), 2);
}

#[test]
fn non_converging_loop_stops_at_pass_limit_and_warns_once() {
    fn always_progress(mut progress: ResMut<SyncProgress>) {
        progress.mark();
    }

    let mut app = create_app();
    let passes = Trace::from_system(&mut app, Phase::AssetSync, || ());
    let warnings = capture_warnings(|| {
        app.add_systems(
            Phase::AssetSyncDeps,
            always_progress.named("always_progress"),
        )
        .run_frames([1; 5]);
    });
    assert_eq!(passes.take().len(), 5 * 64);
    assert_eq!(warnings.len(), 1);
    let expected = ["64 passes", "always_progress", "convergence.rs"];
    assert_contains_all(&warnings[0], &expected);
}
