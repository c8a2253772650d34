//! Checks that parallel phases produce the same results as serial phases.

use std::thread::{self, ThreadId};

use proptest::prelude::*;

use crate::support::*;

#[derive(Resource, Default)]
struct Cell<const N: usize>(u64);

#[derive(Component)]
struct Spawned(u64);

/// Creates a system that hashes `Cell<FROM>` and `id` into `Cell<TO>`, so the result depends on the
/// execution order.
fn mix_cells<const FROM: usize, const TO: usize>(id: u64) -> SystemConfigs {
    let system = move |from: Res<Cell<FROM>>, mut to: ResMut<Cell<TO>>| {
        to.0 = to.0.wrapping_mul(31).wrapping_add(from.0 ^ id);
    };
    system.into_configs()
}

/// Creates the system variant with the index `kind`. The variants differ in access, run conditions
/// and use of commands.
fn create_system(kind: u8, id: u64) -> SystemConfigs {
    match kind {
        0 => mix_cells::<0, 1>(id),
        1 => mix_cells::<1, 0>(id),
        2 => mix_cells::<2, 3>(id),
        3 => mix_cells::<3, 2>(id),
        4 => mix_cells::<0, 2>(id),
        5 => mix_cells::<3, 2>(id).run_if(|cell: Res<Cell<0>>| cell.0.is_multiple_of(2)),
        6 => (|cell: Res<Cell<1>>, mut commands: Commands| _ = commands.spawn(Spawned(cell.0)))
            .into_configs(),
        7 => (move |mut commands: Commands| _ = commands.spawn(Spawned(id))).every(2),
        8 => {
            (|spawned: Query<&Spawned>, mut cell: ResMut<Cell<3>>| cell.0 ^= spawned.count() as u64)
                .into_configs()
        }
        9 => (|world: &mut World| world.resource_mut::<Cell<0>>().0 ^= 5).into_configs(),
        10 => (|mut cell: ResMut<Cell<1>>| {
            cell.0 ^= 9;
            Some(())
        })
        .once(),
        11 => mix_cells::<2, 3>(id).in_set(WhileEven),
        12 => mix_cells::<1, 0>(id).in_set(WhileEven),
        _ => ApplyDeferred.into_configs(),
    }
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct WhileEven;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Id(u64);

/// Runs four frames of `systems`, each given as a kind and an optional predecessor. Returns the
/// cell values and the spawned entities.
fn run_systems(systems: &[(u8, Option<u64>)], parallel: bool) -> ([u64; 4], Vec<(Entity, u64)>) {
    let mut app = create_game();
    app.init_resource::<Cell<0>>()
        .init_resource::<Cell<1>>()
        .init_resource::<Cell<2>>()
        .init_resource::<Cell<3>>()
        .configure_sets(
            Phase::Update,
            WhileEven.run_if(|cell: Res<Cell<2>>| cell.0.is_multiple_of(2)),
        );
    if parallel {
        app.run_in_parallel(Phase::Update);
    }
    for (id, &(kind, predecessor)) in (0..).zip(systems) {
        let system = create_system(kind, id).in_set(Id(id));
        match predecessor.filter(|predecessor| *predecessor < id) {
            Some(predecessor) => app.add_systems(Phase::Update, system.after(Id(predecessor))),
            None => app.add_systems(Phase::Update, system),
        };
    }
    app.run_frames([1; 4]);
    let world = app.world_mut();
    let mut query = world.query::<(Entity, &Spawned)>();
    let spawned = Vec::from_iter(
        query
            .iter(world)
            .map(|(entity, spawned)| (entity, spawned.0)),
    );
    let cells = [
        world.resource::<Cell<0>>().0,
        world.resource::<Cell<1>>().0,
        world.resource::<Cell<2>>().0,
        world.resource::<Cell<3>>().0,
    ];
    (cells, spawned)
}

proptest! {
    #![proptest_config(create_seeded_config(150))]

    #[test]
    fn parallel_phase_result_matches_serial_phase(
        systems in prop::collection::vec((0..14u8, prop::option::weighted(0.2, 0..20u64)), 1..20),
    ) {
        prop_assert_eq!(run_systems(&systems, true), run_systems(&systems, false));
    }
}

#[cfg(feature = "multi_threaded")]
#[test]
fn independent_systems_run_concurrently() {
    // The channel is a rendezvous, so the systems would deadlock if they ran serially.
    let (sender, receiver) = std::sync::mpsc::sync_channel::<ThreadId>(0);
    let receiver = std::sync::Mutex::new(receiver);
    let mut app = create_game();
    app.run_in_parallel(Phase::Update)
        .add_systems(Phase::Update, move || {
            sender.send(thread::current().id()).unwrap();
        });
    let on_two_threads = Trace::from_system(&mut app, Phase::Update, move || {
        receiver.lock().unwrap().recv().unwrap() != thread::current().id()
    });
    app.run_frames([1]);
    assert_eq!(on_two_threads.take(), [true]);
}

#[test]
fn non_send_system_runs_on_main_thread() {
    let mut app = create_game();
    app.run_in_parallel(MainGroup)
        .insert_non_send(thread::current().id())
        .add_systems(Phase::Update, (|| (), || ()));
    let is_main_thread = |main_id: NonSend<ThreadId>| *main_id == thread::current().id();
    let on_main_thread = Trace::from_system(&mut app, Phase::Update, is_main_thread);
    app.run_frames([1; 20]);
    assert_eq!(on_main_thread.take(), [true; 20]);
}

#[test]
fn panic_in_wave_propagates_to_caller_and_logs_system_name() {
    for panic_index in 0..3 {
        let mut app = create_game();
        app.run_in_parallel(Phase::Update);
        for index in 0..3 {
            let system = move || assert!(index != panic_index, "broken");
            app.add_systems(Phase::Update, system.named(format!("system {index}")));
        }
        let mut message = String::new();
        let warnings = capture_warnings(|| message = capture_panic_message(|| app.run_frames([1])));
        assert_eq!(message, "broken");
        let expected = format!("phase `Update` panicked at `system {panic_index}`");
        assert_eq!(warnings, [expected]);
    }
}

#[test]
fn non_panicking_error_handler_receives_panics_and_phase_continues() {
    for is_parallel in [false, true] {
        let (mut app, trace) = (create_game(), Trace::new());
        if is_parallel {
            app.run_in_parallel(Phase::Update);
        }
        let create_system = |tag: char, panics: bool| {
            let trace = trace.clone();
            move |mut commands: Commands| {
                let trace = trace.clone();
                commands.queue(move |_: &mut World| {
                    trace.push(tag);
                    assert_ne!(tag, 'c');
                });
                assert!(!panics);
            }
        };
        let systems = (
            create_system('b', true),
            trace.push_system('a'),
            create_system('c', false),
            create_system('d', false),
        );
        capture_errors(app.add_systems(Phase::Update, systems).world_mut());
        app.run_frames([1]);
        assert_eq!(trace.take(), ['a', 'b', 'c', 'd']);
        assert_eq!(take_errors().len(), 2);
    }
}
