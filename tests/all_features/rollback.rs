//! Rolling back mispredicted input gives the same simulation as running only the correct input.

use bevy::time::DelayedCommandQueue;

use super::*;

/// The number of correct steps before a checkpoint, and the lengths of the one or two mispredicted
/// runs that are rolled back to that checkpoint.
type Misprediction = (u64, Vec<u64>);

fn generate_misprediction() -> impl Strategy<Value = Misprediction> {
    let length = prop_oneof![3 => 1..8u64, 1 => 1..=60u64];
    (0..25u64, prop::collection::vec(length, 1..3))
}

#[cfg(feature = "serialize")]
fn add_replay_plugin(app: &mut App) {
    app.add_plugins(ReplayPlugin)
        .record_buttons::<char>("actions");
}

/// Runs the `correct` script to its end. For each of `mispredictions`, takes a checkpoint, runs the
/// `mispredicted` script and rolls back.
fn run_with_mispredictions(
    app: &mut App,
    [correct, mispredicted]: [&[PlayerInput]; 2],
    frames: &[FrameConfig],
    mispredictions: &[Misprediction],
) {
    let end_step = correct.len() as u64;
    for (correct_steps, lengths) in mispredictions {
        run_until_step(
            app,
            end_step.min(app.step_count() + correct_steps),
            correct,
            frames,
        );
        // Wait for pending delayed commands: a rollback fails if one was applied after the
        // checkpoint.
        let mut delayed = app.world_mut().query::<&DelayedCommandQueue>();
        while delayed.iter(app.world()).count() > 0 && app.step_count() < end_step {
            run_until_step(app, app.step_count() + 1, correct, frames);
        }
        if app.step_count() == end_step {
            return;
        }
        let checkpoint = app.checkpoint().unwrap();
        for length in lengths {
            run_until_step(app, checkpoint.steps() + length, mispredicted, frames);
            app.rollback_to(&checkpoint).unwrap();
        }
    }
    run_until_step(app, end_step, correct, frames);
}

#[cfg(feature = "serialize")]
#[test]
fn determinism_check_reports_no_false_positive() {
    let mut app = create_scripted_game();
    add_replay_plugin(&mut app);
    app.world_mut().start_recording(0).unwrap();
    run_until_step(&mut app, 120, &create_coverage_script(), &[]);
    let replay = app.world_mut().stop_recording().unwrap();
    let create_playback_app = || {
        let mut app = create_full_game();
        add_replay_plugin(&mut app);
        app
    };
    check_determinism(create_playback_app, &replay).unwrap();
}

proptest! {
    #![proptest_config(create_seeded_config(8))]

    #[test]
    fn rolled_back_mispredictions_do_not_affect_simulation(
        correct in prop::collection::vec(any::<PlayerInput>(), 60..120),
        mispredicted in prop::collection::vec(any::<PlayerInput>(), 20..60),
        frames in prop::collection::vec(generate_frame(), 1..12),
        mispredictions in prop::collection::vec(generate_misprediction(), 1..8),
        has_history in any::<bool>(),
    ) {
        let mut app = create_scripted_game();
        if has_history {
            app.add_plugins(HistoryPlugin::new(ms(100)));
        }
        #[cfg(feature = "serialize")]
        {
            add_replay_plugin(&mut app);
            app.world_mut().start_recording(0).unwrap();
        }
        run_with_mispredictions(&mut app, [&correct, &mispredicted], &frames, &mispredictions);
        assert_same_lines(&run_script(&correct, &[]), &app.world().resource::<Log>().0);

        #[cfg(feature = "serialize")]
        {
            let replay = app.world_mut().stop_recording().unwrap();
            prop_assert_eq!(replay.steps() as usize, correct.len());
            let mut playback_app = create_full_game();
            add_replay_plugin(&mut playback_app);
            playback_app.verify_replay(replay).unwrap();
        }
    }
}
