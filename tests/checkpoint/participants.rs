//! `CheckpointParticipant`, implemented as an add-on would.

use bevy_phases::extension::{CheckpointParticipant, HistoryStage};

use crate::support::*;

/// State that only its participant saves.
#[derive(Resource, Default)]
struct ExternalState {
    value: u32,
    is_locked: bool,
    stages: Vec<HistoryStage>,
}

fn check_unlocked(world: &World) -> Result<u32, HistoryError> {
    let state = world.resource::<ExternalState>();
    match state.is_locked {
        true => Err(HistoryError::Rejected("the state is locked".into())),
        false => Ok(state.value),
    }
}

impl CheckpointParticipant for ExternalState {
    type Saved = u32;

    fn save(world: &mut World) -> Result<u32, HistoryError> {
        check_unlocked(world)
    }

    fn validate(world: &World, _: &u32) -> Result<(), HistoryError> {
        check_unlocked(world).map(drop)
    }

    fn restore(world: &mut World, saved: &u32, stage: HistoryStage) {
        let mut state = world.resource_mut::<Self>();
        state.value = *saved;
        state.stages.push(stage);
    }
}

/// Saves a checkpoint after 2 steps, and then runs 3 more. Each step increments the value.
fn create_app_with_checkpoint() -> (App, Checkpoint) {
    let increment = |mut state: ResMut<ExternalState>| state.value += 1;
    let mut app = create_app();
    app.init_resource::<ExternalState>()
        .not_simulated::<ExternalState>()
        .add_checkpoint_participant::<ExternalState>()
        .add_checkpoint_participant::<ExternalState>()
        .add_systems(Phase::FixedUpdate, increment);
    app.step_fixed(2).unwrap();
    let checkpoint = app.checkpoint().unwrap();
    app.step_fixed(3).unwrap();
    (app, checkpoint)
}

#[test]
fn a_participant_is_called_once_at_each_stage_of_a_restore() {
    use HistoryStage::*;

    let (mut app, checkpoint) = create_app_with_checkpoint();
    app.rollback_to(&checkpoint).unwrap();
    let state = app.world().resource::<ExternalState>();
    assert_eq!(state.value, 2);
    assert_eq!(state.stages, [Restoring, Reshaped, Restored]);
}

#[test]
fn an_error_from_a_participant_fails_the_call_and_changes_nothing() {
    let (mut app, checkpoint) = create_app_with_checkpoint();
    app.world_mut().resource_mut::<ExternalState>().is_locked = true;
    let expected = HistoryError::Rejected("the state is locked".into());
    assert_eq!(app.checkpoint().unwrap_err(), expected);
    assert_eq!(app.rollback_to(&checkpoint), Err(expected));
    assert_eq!(app.world().resource::<ExternalState>().value, 5);
    assert_eq!(app.step_count(), 5);
}

#[test]
fn an_invalidated_checkpoint_is_reported_with_its_step() {
    let (mut app, earlier) = create_app_with_checkpoint();
    let later = app.checkpoint().unwrap();
    app.rewind_to(&earlier).unwrap();
    let result = app.rewind_to(&later);
    assert_eq!(result, Err(HistoryError::Invalidated { step: 5 }));
}
