//! Manual stepping, in which netcode calls `step_fixed` and frames run no steps.

use std::time::Duration;

use crate::support::*;

fn create_manual_step_app() -> App {
    let mut app = create_game();
    app.insert_resource(FixedStepConfig::default().with_manual_steps());
    app
}

#[test]
fn only_step_fixed_runs_steps_and_receives_latched_input() {
    let mut app = create_manual_step_app();
    let describe_space = |keys: Res<ButtonInput<KeyCode>>| describe_button(&keys, KeyCode::Space);
    let steps = Trace::from_system(&mut app, Phase::FixedUpdate, describe_space);
    app.tap_key(KeyCode::Space);
    app.run_frames([30, 500, 30]);
    assert_eq!((app.step_count(), app.get_timing().dropped_steps()), (0, 0));
    app.step_fixed(2).unwrap();
    assert_eq!(steps.take(), ["press", "release"]);
}

#[test]
fn alpha_advances_uniformly_for_any_stepping_phase_and_with_rollbacks() {
    for (phase, rolls_back) in [
        (Phase::PreUpdate, false),
        (Phase::Update, false),
        (Phase::Update, true),
    ] {
        let run_netcode = move |world: &mut World, mut pending: Local<Duration>| -> Result {
            *pending += world.resource::<Time>().delta();
            while let Some(remainder) = pending.checked_sub(ms(10)) {
                *pending = remainder;
                let snapshot = world.save_schedule();
                world.step_fixed(1)?;
                if rolls_back {
                    world.rollback_schedule(&snapshot)?;
                    world.step_fixed(1)?;
                }
            }
            Ok(())
        };
        let mut app = create_manual_step_app();
        let read_alpha = |timing: Res<FixedTiming>| timing.alpha();
        let alphas = Trace::from_system(&mut app, Phase::Render, read_alpha);
        app.add_systems(phase, run_netcode).run_frames([4; 6]);
        assert_eq!(alphas.take(), [0.4, 0.8, 0.2, 0.6, 0.0, 0.4], "{phase:?}");
    }
}

#[test]
fn interpolation_stops_at_latest_transform_when_steps_stall() {
    let mut app = create_manual_step_app();
    let move_right = |mut transform: Single<&mut Transform>| transform.translation.x += 10.0;
    app.add_systems(Phase::FixedUpdate, move_right);
    let entity = app.spawn(PreviousTransform::default());
    let read_x = move |query: Query<&GlobalTransform>| query.get(entity).unwrap().translation().x;
    let positions = Trace::from_system(&mut app, Phase::Render, read_x);
    app.run_frames([10]);
    app.step_fixed(1).unwrap();
    app.run_frames([4; 4]);
    assert_eq!(positions.take(), [0.0, 4.0, 8.0, 10.0, 10.0]);
}
