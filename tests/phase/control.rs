//! Enabling, dispatching, registering and listing phases.

use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

const FIXED_PHASES: [Phase; 5] = [
    Phase::FixedFirst,
    Phase::FixedPreUpdate,
    Phase::FixedUpdate,
    Phase::FixedPostUpdate,
    Phase::FixedLast,
];

/// Creates the group `Custom(label)` with one custom child for each character of `children`.
fn create_group(label: char, children: &str) -> PhaseSpec {
    let children = children.chars().map(|child| Custom(child).intern());
    PhaseSpec::group(Custom(label), children)
}

/// Registers a custom leaf for each character of `labels`. Each leaf records its label when it
/// runs.
fn add_leaves(app: &mut App, labels: &str) -> Trace<char> {
    let trace = Trace::new();
    for label in labels.chars() {
        app.register_phase(PhaseSpec::leaf(Custom(label))).unwrap();
        app.add_systems(Custom(label), trace.push_system(label));
    }
    trace
}

#[test]
fn leaf_of_disabled_group_can_be_reenabled() {
    let mut app = create_app();
    let calls = Trace::from_system(&mut app, Phase::FixedUpdate, || ());
    app.disable_phase(FixedUpdateGroup).unwrap();
    app.run_frames([10]);
    assert_eq!((calls.take().len(), app.step_count()), (0, 1));
    app.enable_phase(Phase::FixedUpdate).unwrap();
    app.run_frames([10]);
    assert_eq!((calls.take().len(), app.step_count()), (1, 2));
    assert!(app.is_phase_enabled(Phase::FixedUpdate));
    assert!(!app.is_phase_enabled(FixedUpdateGroup));
    assert!(!app.is_phase_enabled(MainGroup));
}

#[test]
fn enabled_flag_is_read_on_leaf_entry() {
    let (mut app, trace) = (create_app(), Trace::new());
    let disable = |world: &mut World| {
        world.disable_phase(Phase::Update).unwrap();
        world.disable_phase(Phase::Render).unwrap();
    };
    app.add_systems(Phase::Update, (disable, trace.push_system("update")))
        .add_systems(Phase::Render, trace.push_system("render"))
        .run_frames([1, 1]);
    assert_eq!(trace.take(), ["update"]);
}

#[test]
fn unknown_label_returns_error() {
    let mut app = create_app();
    for label in [Custom('x').intern(), Update.intern()] {
        let expected = Err(PhaseError::UnknownPhase(label));
        assert_eq!(app.disable_phase(label), expected);
        assert_eq!(app.enable_phase(label), expected);
        assert_eq!(app.run_phase(label, ms(1)), expected);
        assert_eq!(app.world_mut().add_system(label, || ()), expected);
        assert!(!app.is_phase_enabled(label));
    }
}

#[test]
fn run_phase_runs_each_leaf_once_without_advancing_clocks() {
    let (mut app, trace) = (create_app(), Trace::new());
    for phase in FIXED_PHASES {
        let read_delta = move |time: Res<Time>| (phase, time.delta());
        app.add_systems(phase, read_delta.pipe(trace.push_input_system()));
    }
    app.run_frames([3]);
    let before = app.save_schedule();
    app.run_phase(FixedUpdateGroup, ms(500)).unwrap();
    assert_eq!(trace.take(), FIXED_PHASES.map(|phase| (phase, ms(500))));
    assert_eq!(app.save_schedule(), before);
    let time = app.world().resource::<Time>();
    assert_eq!((time.delta(), time.elapsed()), (ms(3), ms(3)));
}

#[test]
fn run_phase_flushes_commands_first_and_keeps_removal_trackers() {
    #[derive(Component)]
    struct Marker;

    let mut app = create_app();
    let counts = Trace::from_system(&mut app, Phase::Render, |query: Query<&Marker>| {
        query.count()
    });
    let despawned = app.spawn(Marker);
    app.world_mut().despawn(despawned);
    app.world_mut().commands().spawn(Marker);
    for _ in 0..3 {
        app.run_phase(RenderGroup, ms(1)).unwrap();
    }
    assert_eq!(counts.take(), [1, 1, 1]);
    assert_eq!(Vec::from_iter(app.world().removed::<Marker>()), [despawned]);
}

#[test]
fn custom_phases_run_only_when_dispatched() {
    let mut app = create_app();
    let trace = add_leaves(&mut app, "ab");
    app.register_phase(create_group('G', "ab")).unwrap();
    app.run_frames([10]);
    assert!(trace.take().is_empty());
    app.run_phase(Custom('G'), ms(1)).unwrap();
    assert_eq!(trace.take(), ['a', 'b']);
}

#[test]
fn shared_leaf_runs_once_per_path() {
    let mut app = create_app();
    let trace = add_leaves(&mut app, "a");
    app.register_phase(create_group('G', "a")).unwrap();
    app.register_phase(create_group('H', "Ga")).unwrap();
    app.run_phase(Custom('H'), ms(1)).unwrap();
    assert_eq!(trace.take(), ['a', 'a']);
}

#[test]
fn custom_group_accepts_built_in_leaves_and_previously_added_systems() {
    let (mut app, trace) = (create_app(), Trace::new());
    let [first, second, third] = [1, 2, 3].map(|id| trace.push_system(id));
    app.add_systems(Phase::Render, trace.push_system(0))
        .add_systems(Custom('a'), (first, second, third));
    app.register_phase(PhaseSpec::leaf(Custom('a'))).unwrap();
    let children = [RenderGroup.intern(), Custom('a').intern()];
    app.register_phase(PhaseSpec::group(Custom('G'), children))
        .unwrap();
    app.run_phase(Custom('G'), ms(1)).unwrap();
    assert_eq!(trace.take(), [0, 1, 2, 3]);
}

#[test]
fn invalid_registration_returns_error_and_keeps_phase_tree() {
    let mut app = create_app();
    add_leaves(&mut app, "a");
    let before = app.list_phases().to_vec();
    let intern_label = |label| Custom(label).intern();
    use PhaseError::*;
    let (position, last) = (5, 4);
    let out_of_range = PositionOutOfRange { position, last };
    let cases = [
        (create_group('a', ""), DuplicatePhase(intern_label('a'))),
        (
            PhaseSpec::leaf(MainGroup),
            DuplicatePhase(MainGroup.intern()),
        ),
        (PhaseSpec::leaf(Update), DuplicatePhase(Update.intern())),
        (create_group('G', "ax"), UnknownChild(intern_label('x'))),
        (create_group('G', "G"), UnknownChild(intern_label('G'))),
        (create_group('G', "aa"), RepeatedChild(intern_label('a'))),
        (create_group('G', "a").position(position), out_of_range),
    ];
    for (spec, error) in cases {
        assert_eq!(app.register_phase(spec), Err(error));
        assert_eq!(*app.list_phases(), before);
    }
}

#[test]
fn reentering_running_phase_returns_error() {
    let mut app = create_app();
    let first_runs = Trace::from_system(&mut app, Phase::First, || ());
    let attempts = Trace::from_system(&mut app, Phase::Update, |world: &mut World| {
        world.commands().spawn(Name::new("pending"));
        let results = [
            world.run_phase(MainGroup, ms(500)),
            world.register_phase(PhaseSpec::leaf(Custom('a'))),
        ];
        let spawned_count = world.query::<&Name>().iter(world).count();
        (results, spawned_count, world.resource::<Time>().delta())
    });
    app.run_frames([3]);
    let error = Err(PhaseError::PhaseRunning(Phase::Update.intern()));
    assert_eq!(attempts.take(), [([error.clone(), error], 0, ms(3))]);
    assert_eq!(first_runs.take().len(), 1);
}

#[test]
fn step_fixed_inside_step_returns_error() {
    let mut app = create_app();
    let attempts = Trace::from_system(&mut app, FixedUpdate, |world: &mut World| {
        world.step_fixed(1).err()
    });
    app.run_frames([10]);
    let expected = PhaseError::PhaseRunning(Phase::FixedUpdate.intern());
    assert_eq!(attempts.take(), [Some(expected)]);
    assert_eq!(app.step_count(), 1);
}

#[test]
fn time_is_restored_after_nested_dispatch_and_steps() {
    let mut app = create_app();
    app.register_phase(PhaseSpec::leaf(Custom('a'))).unwrap();
    let trace = Trace::new();
    let trace_delta = || (|time: Res<Time>| time.delta()).pipe(trace.push_input_system());
    let dispatch_and_step = |mut commands: Commands| {
        commands.run_phase(Custom('a'), ms(500));
        commands.step_fixed(2);
    };
    app.add_systems(Custom('a'), trace_delta())
        .add_systems(Phase::FixedUpdate, trace_delta())
        .add_systems(Phase::Update, (dispatch_and_step, trace_delta()).chain())
        .run_frames([3]);
    assert_eq!(trace.take(), [500, 10, 10, 3].map(ms));
    assert_eq!(app.step_count(), 2);
    assert_eq!(app.get_timing().accumulator(), ms(3));
}

#[test]
fn failed_command_reaches_error_handler() {
    let mut app = create_app();
    capture_errors(app.world_mut());
    app.add_systems(Phase::Update, |mut commands: Commands| {
        commands.disable_phase(Custom('x'));
        commands.disable_phase(Phase::Update);
    });
    app.run_frames([1, 1]);
    let errors = take_errors();
    assert_eq!(errors.len(), 1);
    assert_contains_all(&errors[0], &["Custom('x')", "not a phase"]);
}

#[test]
fn list_phases_returns_tree_in_execution_order() {
    let mut app = create_app();
    add_leaves(&mut app, "ab");
    app.register_phase(create_group('G', "ba").position(0))
        .unwrap();
    app.disable_phase(Custom('a')).unwrap();
    let phases = app.list_phases();
    let text = phases.to_string();
    let expected_prefix = "\
Custom('G')
├─ Custom('b')
└─ Custom('a') (disabled)
AllGroups
├─ StartupGroup
│  ├─ PreStartup
";
    assert!(text.starts_with(expected_prefix), "{text}");
    let leaves = phases[3..].iter().filter(|row| !row.is_group);
    let labels = Vec::from_iter(leaves.map(|row| row.phase));
    assert_eq!(labels, Phase::ALL.map(|phase| phase.intern()));
}
