//! State transitions between steps: a state that a step sets is applied before the next step.

use crate::support::*;

#[derive(States, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Stage(u8);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct AboveOne;

impl ComputedStates for AboveOne {
    type SourceStates = Stage;

    fn compute(stage: Stage) -> Option<Self> {
        (stage.0 > 1).then_some(Self)
    }
}

/// Returns a system that requests a transition to `stage`.
fn set_stage(stage: u8) -> impl Fn(ResMut<NextState<Stage>>) {
    move |mut next| next.set(Stage(stage))
}

fn read_stage(stage: Res<State<Stage>>) -> u8 {
    stage.get().0
}

/// Creates an app in `Stage(0)` and a trace of the stage at the start of each step.
fn create_state_app() -> (App, Trace<u8>) {
    let mut app = create_game();
    app.insert_state(Stage(0));
    let stages = Trace::from_system(&mut app, FixedFirst, read_stage);
    (app, stages)
}

/// Sequences of frame delta times, in milliseconds, that each run three steps.
const THREE_STEP_FRAME_PATTERNS: [&[u64]; 3] = [&[30], &[10; 3], &[2; 15]];

#[test]
fn next_step_reads_state_after_chained_transitions() {
    for frames in THREE_STEP_FRAME_PATTERNS {
        let (mut app, stages) = create_state_app();
        let is_above_one = Trace::from_system(&mut app, FixedFirst, in_state(AboveOne));
        app.add_computed_state::<AboveOne>()
            .add_systems(FixedUpdate, set_stage(1).run_if(in_state(Stage(0))))
            .add_systems(OnEnter(Stage(1)), set_stage(2))
            .add_systems(OnExit(Stage(1)), set_stage(3))
            .run_frames(frames.iter().copied());
        assert_eq!(stages.take(), [0, 3, 3]);
        assert_eq!(is_above_one.take(), [false, true, true]);
    }
}

#[test]
fn set_state_command_applies_before_next_step() {
    let (mut app, stages) = create_state_app();
    app.add_systems(Phase::FixedUpdate, |mut commands: Commands| {
        commands.set_state(Stage(1));
    })
    .run_frames([30]);
    assert_eq!(stages.take(), [0, 1, 1]);
}

#[test]
fn first_step_reads_state_after_startup_transition_chain() {
    for frames in THREE_STEP_FRAME_PATTERNS {
        let (mut app, stages) = create_state_app();
        for stage in 0..3 {
            app.add_systems(OnEnter(Stage(stage)), set_stage(stage + 1));
        }
        app.run_frames(frames.iter().copied());
        assert_eq!(stages.take(), [3; 3]);
    }
}

#[test]
fn transition_chain_started_by_frame_advances_once_per_frame() {
    let (mut app, _) = create_state_app();
    let frames = Trace::from_system(&mut app, Update, read_stage);
    app.add_systems(OnEnter(Stage(1)), set_stage(2))
        .run_frames([10]);
    app.insert_resource(NextState::Pending(Stage(1)))
        .run_frames([30, 30]);
    assert_eq!(frames.take(), [0, 1, 2]);
}

#[test]
fn transition_loop_is_bounded_and_warns_once() {
    let (mut app, stages) = create_state_app();
    app.add_systems(FixedUpdate, set_stage(1))
        .add_systems(OnEnter(Stage(1)), set_stage(2))
        .add_systems(OnEnter(Stage(2)), set_stage(1));
    let warnings = capture_warnings(|| app.run_frames([30]));
    assert_eq!((warnings.len(), stages.take().len()), (1, 3));
    assert_contains_all(&warnings[0], &["OnEnter", "loop"]);
}

#[test]
fn is_resimulating_is_true_in_transition_of_resimulated_step() {
    let (mut app, _) = create_state_app();
    let flags = Trace::from_system(&mut app, OnEnter(Stage(1)), is_resimulating);
    app.add_systems(FixedUpdate, set_stage(1)).run_frames([0]);
    let snapshot = app.save_schedule();
    app.step_fixed(1).unwrap();
    app.rollback_schedule(&snapshot).unwrap();
    app.step_fixed(2).unwrap();
    assert_eq!(flags.take(), [false, true, false]);
}

#[test]
fn transform_written_in_on_enter_is_not_interpolated() {
    let (mut app, _) = create_state_app();
    let entity = app.spawn(PreviousTransform::default());
    let teleport = |mut transform: Single<&mut Transform>| transform.translation.x = 500.0;
    app.add_systems(FixedUpdate, set_stage(1).run_if(in_state(Stage(0))))
        .add_systems(OnEnter(Stage(1)), teleport)
        .run_frames([15]);
    assert_eq!(app.get::<GlobalTransform>(entity).translation().x, 500.0);
}

#[test]
fn transition_schedules_read_input_of_requesting_step() {
    for frames in THREE_STEP_FRAME_PATTERNS {
        let (mut app, _) = create_state_app();
        let is_space_pressed = |keys: Res<ButtonInput<KeyCode>>| keys.just_pressed(KeyCode::Space);
        let on_enter = Trace::from_system(&mut app, OnEnter(Stage(1)), is_space_pressed);
        let in_frames = Trace::from_system(&mut app, Update, is_space_pressed);
        let mut input = StepInput::default();
        input.keys.press(KeyCode::Space);
        app.world_mut().resource_mut::<FixedInput>().inject(input);
        app.add_systems(FixedUpdate, set_stage(1).run_if(is_space_pressed))
            .run_frames(frames.iter().copied());
        assert_eq!(on_enter.take(), [true]);
        assert!(!in_frames.take().contains(&true));
    }
}
