//! System order within a phase: registration order, constraints and barriers.

use bevy::ecs::schedule::ScheduleLabel;
use proptest::prelude::*;

use crate::support::*;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Set(usize);

#[derive(Component)]
struct Spawned;

fn spawn_entity(mut commands: Commands) {
    commands.spawn(Spawned);
}

fn count_spawned(spawned: Query<&Spawned>) -> usize {
    spawned.count()
}

#[test]
fn unconstrained_systems_run_in_registration_order() {
    let (mut app, trace) = (create_app(), Trace::new());
    for index in 0..8 {
        app.add_systems(Phase::Update, trace.push_system(index));
    }
    app.run_frames([1]);
    assert_eq!(trace.take(), [0, 1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn earliest_registered_system_with_completed_predecessors_runs_next() {
    let (mut app, trace) = (create_app(), Trace::new());
    let systems = (
        trace.push_system('A').in_set(Set(0)).after(Set(2)),
        trace.push_system('B').after(Set(0)),
        trace.push_system('C').in_set(Set(2)),
        trace.push_system('D'),
    );
    app.add_systems(Phase::Update, systems);
    app.run_frames([1]);
    assert_eq!(trace.take(), ['C', 'A', 'B', 'D']);
}

#[test]
fn commands_apply_only_at_barriers() {
    let trace = Trace::new();
    let spawn = spawn_entity;
    let counter = || count_spawned.pipe(trace.push_input_system());
    let skipped_barrier = ApplyDeferred.run_if(|| false);
    let cases = [
        ((spawn, counter()).into_configs(), 0),
        ((spawn, ApplyDeferred, counter()).into_configs(), 1),
        ((spawn, counter().after(spawn)).into_configs(), 1),
        ((spawn, counter()).chain(), 1),
        ((spawn, counter()).chain_ignore_deferred(), 0),
        ((spawn, skipped_barrier, counter()).into_configs(), 0),
        ((spawn, (|| ()).run_if(|| false), counter()).chain(), 1),
    ];
    for (case, (systems, expected)) in cases.into_iter().enumerate() {
        let mut app = create_app();
        app.add_systems(Phase::Update, systems)
            .add_systems(Phase::PostUpdate, counter())
            .run_frames([1]);
        assert_eq!(trace.take(), [expected, 1], "case {case}");
    }
}

#[test]
fn slot_systems_surround_user_systems() {
    let (mut app, trace) = (create_app(), Trace::new());
    let late = trace.push_system("late").after(PhaseSystems::PhysicsStep);
    let early = trace.push_system("early").before(PhaseSystems::Ttl);
    app.add_engine_systems(PhaseSystems::PhysicsStep, trace.push_system("physics"))
        .add_systems(Phase::FixedUpdate, trace.push_system("user"))
        .add_engine_systems(PhaseSystems::Ttl, trace.push_system("ttl"))
        .add_systems(Phase::FixedUpdate, (late, early))
        .run_frames([10]);
    assert_eq!(trace.take(), ["early", "ttl", "user", "physics", "late"]);
}

#[test]
fn ordering_cycle_error_names_phase_and_systems_before_any_system_runs() {
    fn system_a() {}
    fn system_b() {}

    let (mut app, trace) = (create_app(), Trace::new());
    let cycle = (
        system_a.after(system_b).named("system_a"),
        system_b.after(system_a).named("system_b"),
    );
    app.add_systems(Phase::First, trace.push_system(()))
        .add_systems(Phase::Update, cycle);
    let expected = ["`Update`", "system_a", "system_b"];
    for _ in 0..2 {
        let error = app.run_phase(MainGroup, ms(1)).unwrap_err();
        assert!(matches!(error, PhaseError::InvalidOrder { .. }));
        assert_contains_all(error, &expected);
    }
    assert!(trace.take().is_empty());
    assert_contains_all(capture_panic_message(|| app.run_frames([1])), &expected);
}

#[test]
fn adding_system_to_group_fails_and_lists_its_leaves() {
    let leaves = ["RenderGroup", "RenderFirst", "PostRender"];
    let error = create_app().world_mut().add_system(RenderGroup, || ());
    assert_contains_all(error.unwrap_err(), &leaves);
    let message = capture_panic_message(|| _ = create_app().add_system(RenderGroup, || ()));
    assert_contains_all(message, &leaves);

    for frames_before in [0, 2] {
        let mut app = create_app();
        app.run_frames(vec![1; frames_before]);
        app.add_systems(RenderGroup, || ());
        assert_contains_all(capture_panic_message(|| app.run_frames([1])), &leaves);
    }
}

#[test]
fn set_configured_only_in_same_named_bevy_schedule_logs_warning() {
    let mut app = create_app();
    let systems = (
        (|| ()).after(Set(0)),
        (|| ()).in_set(Set(1)),
        (|| ()).in_set(Set(2)),
    );
    app.add_systems(Update, (|| ()).in_set(Set(0)))
        .configure_sets(Update, (Set(1).run_if(|| false), Set(2).run_if(|| false)))
        .configure_sets(Phase::Update, Set(2).run_if(|| false))
        .add_systems(Phase::Update, systems);
    let warnings = capture_warnings(|| app.run_frames([1, 1]));
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert_contains_all(&warnings[0], &["Phase::Update", "Set(0)", "has systems"]);
    assert_contains_all(&warnings[1], &["Set(1)", "run condition"]);
}

#[test]
fn system_added_to_running_phase_runs_in_next_dispatch() {
    let (mut app, trace) = (create_app(), Trace::new());
    let inner_trace = trace.clone();
    let add_systems = move |world: &mut World| {
        let [same, later, queued] =
            ["same", "later", "queued"].map(|tag| inner_trace.push_system(tag));
        world.add_system(Phase::Update, same).unwrap();
        world.add_system(Phase::Last, later).unwrap();
        world.commands().add_system(Phase::Update, queued);
        Some(())
    };
    app.add_system(Phase::Update, add_systems).run_frames([1]);
    assert_eq!(trace.take(), ["later"]);
    app.run_frames([1]);
    assert_eq!(trace.take(), ["same", "queued", "later"]);
    let (systems, phase) = (app.list_systems(), Phase::Update.intern());
    assert_eq!(systems.iter().filter(|row| row.phase == phase).count(), 3);
}

#[test]
fn empty_phase_runs_as_soon_as_system_is_added() {
    let (mut app, trace) = (create_app(), Trace::new());
    let inner_trace = trace.clone();
    app.run_frames([10, 10]);
    app.add_systems(Phase::Ingress, trace.push_system("between frames"));
    app.add_system(Phase::Update, move |mut schedules: ResMut<Schedules>| {
        schedules.add_systems(Phase::PostUpdate, inner_trace.push_system("within a frame"));
        Some(())
    });
    app.run_frames([10]);
    app.add_systems(Phase::Render, trace.push_system("before a dispatch"));
    app.run_phase(RenderGroup, ms(1)).unwrap();
    app.add_systems(Phase::FixedPreUpdate, trace.push_system("before a pass"));
    app.world_mut().run_schedule(bevy::app::FixedMain);
    app.add_systems(Phase::Shutdown, trace.push_system("before shutdown"));
    app.run_shutdown();
    assert_eq!(
        trace.take().join(", "),
        "between frames, within a frame, before a dispatch, before a pass, before shutdown"
    );
}

/// Computes the reference order: repeatedly selects the earliest registered system whose
/// predecessors in `edges` have all run.
fn compute_expected_order(system_count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut order = Vec::new();
    while let Some(next) = (0..system_count).find(|system| {
        let is_satisfied = |(from, to): &(_, _)| to != system || order.contains(from);
        !order.contains(system) && edges.iter().all(is_satisfied)
    }) {
        order.push(next);
    }
    order
}

/// Generates a system count and ordering edges. The edges agree with a random permutation, so the
/// graph is acyclic.
fn generate_graph() -> impl Strategy<Value = (usize, Vec<(usize, usize)>)> {
    (2..24usize).prop_flat_map(|node_count| {
        let permutation = Just(Vec::from_iter(0..node_count)).prop_shuffle();
        let pairs = prop::collection::vec((0..node_count, 0..node_count), 0..2 * node_count);
        (permutation, pairs).prop_map(move |(permutation, pairs)| {
            let pairs = pairs.into_iter().filter(|(a, b)| a != b);
            let edges = pairs.map(|(a, b)| (permutation[a.min(b)], permutation[a.max(b)]));
            (node_count, edges.collect())
        })
    })
}

/// The indices of the systems whose commands have been applied.
#[derive(Resource, Default)]
struct Applied(Vec<usize>);

proptest! {
    #![proptest_config(create_seeded_config(128))]

    #[test]
    fn random_graphs_match_reference_order(
        (system_count, edges) in generate_graph(),
        queue_commands in any::<[bool; 24]>(),
        first_batch in 0..24usize,
    ) {
        let (mut app, trace) = (create_app(), Trace::new());
        app.init_resource::<Applied>();
        for (index, queues_commands) in (0..system_count).zip(queue_commands) {
            if index == first_batch {
                // Force a rebuild, which must preserve the order of the existing systems.
                app.run_frames([1]);
            }
            let trace = trace.clone();
            let record = move |applied: Res<Applied>| trace.push((index, applied.0.clone()));
            let queue = move |mut commands: Commands| {
                commands.queue(move |world: &mut World| world.resource_mut::<Applied>().0.push(index));
            };
            let mut system = match queues_commands {
                true => record.pipe(queue).in_set(Set(index)),
                false => record.in_set(Set(index)),
            };
            for &(from, to) in edges.iter().filter(|(from, to)| index == *from.max(to)) {
                system = if to == index { system.after(Set(from)) } else { system.before(Set(to)) };
            }
            app.add_systems(Phase::Update, system);
        }
        trace.take();
        app.insert_resource(Applied::default()).run_frames([1]);

        let runs = trace.take();
        let order = Vec::from_iter(runs.iter().map(|run| run.0));
        prop_assert_eq!(order, compute_expected_order(system_count, &edges));
        for &(from, to) in edges.iter().filter(|(from, _)| queue_commands[*from]) {
            prop_assert!(runs.iter().any(|(index, applied)| *index == to && applied.contains(&from)));
        }
    }
}

#[test]
fn command_panic_log_names_the_queuing_system() {
    let mut app = create_app();
    let queue = |mut commands: Commands| commands.queue(|_: &mut World| -> () { panic!("broken") });
    app.add_systems(Phase::Update, (queue.named("queue"), (|| ()).named("next")));
    let warnings = capture_warnings(|| _ = capture_panic_message(|| app.run_frames([1])));
    assert_eq!(warnings, ["phase `Update` panicked at `queue`"]);
}
