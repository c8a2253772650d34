//! Message retention. A reader that is delayed only by its period or its clock receives every
//! message exactly once. Any other reader does not delay message cleanup.

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy::input::gamepad::GamepadButtonStateChangedEvent;
use bevy::input::keyboard::KeyboardInput;
use proptest::prelude::*;

use crate::support::*;

#[derive(Message, Clone)]
struct Hit(u32);

#[derive(Message)]
struct Unread;

fn write_hit(mut hits: MessageWriter<Hit>, mut next_id: Local<u32>) {
    hits.write(Hit(*next_id));
    *next_id += 1;
}

/// Creates a system that records the id of each `Hit` that it reads.
fn create_reader(trace: &Trace<u32>) -> SystemConfigs {
    let trace = trace.clone();
    (move |mut hits: MessageReader<Hit>| hits.read().for_each(|hit| trace.push(hit.0)))
        .into_configs()
}

/// Creates an app that writes a `Hit` in each run of `schedule`, and an `Unread` in each frame.
fn create_writer_app(schedule: impl ScheduleLabel) -> App {
    let mut app = create_game();
    use_single_threaded_executors(&mut app)
        .add_message::<Hit>()
        .add_message::<Unread>()
        .add_systems(schedule, write_hit)
        .add_systems(Update, |mut writer: MessageWriter<Unread>| {
            _ = writer.write(Unread);
        });
    app
}

/// Returns the number of buffered messages of type `M`.
fn count_retained<M: Message>(app: &App) -> usize {
    app.world().resource::<Messages<M>>().len()
}

/// Asserts that `trace` contains consecutive ids from 0, and at least `min_count` of them.
#[track_caller]
fn assert_no_gaps(trace: &Trace<u32>, min_count: usize) {
    let ids = trace.take();
    assert!(ids.len() >= min_count, "{ids:?}");
    assert_eq!(ids, Vec::from_iter(0..ids.len() as u32));
}

#[test]
fn periodic_reader_receives_every_message_while_other_types_are_cleared() {
    let labels = [
        Phase::FixedUpdate.intern(),
        FixedPreUpdate.intern(),
        Phase::Update.intern(),
        Update.intern(),
        Hook::AfterStep.intern(),
    ];
    for (label, fps) in labels
        .into_iter()
        .flat_map(|label| [(label, 144), (label, 60)])
    {
        let (mut app, ids) = (create_writer_app(Phase::FixedFirst), Trace::new());
        app.add_systems(label, create_reader(&ids).every(4));
        app.run_frames_at(fps, 4 * fps);
        assert_no_gaps(&ids, 390);
        assert!(count_retained::<Hit>(&app) <= 16, "{label:?}");
        assert!(count_retained::<Unread>(&app) <= 4, "{label:?}");
    }
}

#[test]
fn periodic_reader_in_custom_leaf_retains_messages_only_while_leaf_is_dispatched() {
    let (mut app, ids) = (create_writer_app(Update), Trace::new());
    app.register_phase(PhaseSpec::leaf(Custom('a'))).unwrap();
    let dispatch = |mut commands: Commands| commands.run_phase(Custom('a'), ms(1));
    app.add_systems(Custom('a'), create_reader(&ids).every(9))
        .add_systems(Phase::Update, dispatch.named("dispatch"))
        .run_frames([10; 100]);
    assert_no_gaps(&ids, 90);
    app.remove_system("dispatch").unwrap();
    app.run_frames([10; 100]);
    assert_eq!(count_retained::<Hit>(&app), 2);
}

/// Functions that stop or restart the steps: by pausing, by a speed of 0, and by manual stepping.
const CLOCK_STOPPERS: [fn(&mut App, bool); 3] = [
    |app, stopped| match stopped {
        true => app.virtual_time_mut().pause(),
        false => app.virtual_time_mut().unpause(),
    },
    |app, stopped| {
        let speed = if stopped { 0.0 } else { 1.0 };
        app.virtual_time_mut().set_relative_speed(speed);
    },
    |app, stopped| {
        let config = FixedStepConfig::default();
        match stopped {
            true => app.insert_resource(config.with_manual_steps()),
            false => app.insert_resource(config),
        };
    },
];

#[test]
fn stopped_clock_retains_only_message_types_with_fixed_readers() {
    for (set_stopped, frames_before) in CLOCK_STOPPERS
        .into_iter()
        .flat_map(|set_stopped| [(set_stopped, 0), (set_stopped, 5)])
    {
        let (mut app, phase_ids, bevy_ids) =
            (create_writer_app(Update), Trace::new(), Trace::new());
        app.add_systems(Phase::FixedUpdate, create_reader(&phase_ids))
            .add_systems(FixedUpdate, create_reader(&bevy_ids))
            .run_frames(vec![7; frames_before]);
        set_stopped(&mut app, true);
        app.run_frames([10; 1_000]);
        assert_eq!(count_retained::<Unread>(&app), 2);
        set_stopped(&mut app, false);
        app.run_frames([10; 4]);
        assert_no_gaps(&phase_ids, 1_000);
        assert_no_gaps(&bevy_ids, 1_000);
        assert_eq!(count_retained::<Hit>(&app), 2);
    }
}

#[test]
fn inactive_reader_retains_no_messages() {
    type SetUp = fn(&mut App, SystemConfigs);
    let cases: [SetUp; 7] = [
        |app, reader| _ = app.add_systems(Phase::FixedUpdate, reader.run_if(|| false)),
        |app, reader| _ = app.add_systems(FixedUpdate, reader.run_if(|| false)),
        |app, reader| _ = app.add_systems(Phase::FixedUpdate, reader.run_if(|| false).every(3)),
        |app, reader| _ = app.add_systems(Phase::Update, reader.every(2).every_with_offset(4, 1)),
        |app, reader| {
            app.add_systems(Phase::FixedUpdate, reader.named("reader"))
                .run_frames([10, 10]);
            app.set_system_enabled("reader", false).unwrap();
        },
        |app, reader| {
            app.add_systems(FixedUpdate, reader).run_frames([10, 10]);
            app.disable_phase(FixedUpdateGroup).unwrap();
        },
        // A fixed system that only writes the message does not count as a reader.
        |app, reader| {
            app.add_systems(FixedUpdate, write_hit)
                .add_systems(Update, reader);
        },
    ];
    for (index, set_up) in cases.into_iter().enumerate() {
        let mut app = create_writer_app(Update);
        set_up(&mut app, create_reader(&Trace::new()));
        app.run_frames([10; 10]);
        app.virtual_time_mut().pause();
        app.run_frames([10; 100]);
        assert_eq!(count_retained::<Hit>(&app), 2, "case {index}");
    }
}

#[test]
fn on_message_condition_and_drain_count_as_readers() {
    let drain_hits = |mut hits: ResMut<Messages<Hit>>| hits.drain().count();
    let count_hits = |mut hits: MessageReader<Hit>| hits.read().count();
    for is_drained in [false, true] {
        let (mut app, counts) = (create_game(), Trace::new());
        let system = match is_drained {
            true => drain_hits.pipe(counts.push_input_system()).into_configs(),
            false => count_hits
                .pipe(counts.push_input_system())
                .run_if(on_message::<Hit>),
        };
        app.add_message::<Hit>()
            .add_systems(Phase::FixedUpdate, system)
            .run_frames([10; 5]);
        app.virtual_time_mut().pause();
        app.send(Hit(0));
        app.run_frames([10; 10]);
        app.virtual_time_mut().unpause();
        app.run_frames([10]);
        assert_eq!(counts.take().last(), Some(&1));
    }
}

#[test]
fn resource_with_same_layout_as_messages_is_not_modified() {
    #[derive(Resource, Default)]
    struct ThreeBuffers([Vec<u8>; 3]);

    let (mut app, inserts) = (create_game(), Trace::new());
    let record = inserts.push_system(());
    app.init_resource::<ThreeBuffers>()
        .add_observer(move |_: On<Insert<ThreeBuffers>>| record())
        .add_systems(FixedUpdate, |_: Res<ThreeBuffers>| ())
        .add_systems(Update, |mut buffers: ResMut<ThreeBuffers>| {
            buffers.0[0].push(1);
        })
        .run_frames([10; 3]);
    app.virtual_time_mut().pause();
    app.run_frames([10; 7]);
    assert_eq!(app.world().resource::<ThreeBuffers>().0[0].len(), 10);
    assert!(inserts.take().is_empty());
}

#[test]
fn pause_drops_input_messages_and_zero_speed_retains_them() {
    for (set_stopped, expected) in [(CLOCK_STOPPERS[0], 0), (CLOCK_STOPPERS[1], 6)] {
        let mut app = create_game();
        let count_messages =
            |mut keys: MessageReader<KeyboardInput>,
             mut buttons: MessageReader<GamepadButtonStateChangedEvent>| {
                [keys.read().count(), buttons.read().count()]
            };
        let steps = Trace::from_system(&mut app, Phase::FixedUpdate, count_messages);
        let frames = Trace::from_system(&mut app, Phase::Update, count_messages);
        let gamepad = app.spawn(());
        app.set_gamepad_connected(gamepad, true);
        app.run_frames([10]);
        set_stopped(&mut app, true);
        _ = frames.take();
        for frame in 0..6 {
            app.set_key(KeyCode::KeyA, frame % 2 == 0);
            app.set_gamepad_button(gamepad, GamepadButton::South, frame % 2 == 0);
            app.run_frames([10]);
        }
        assert_eq!(frames.take(), [[1, 1]; 6]);
        set_stopped(&mut app, false);
        app.set_key(KeyCode::KeyB, true);
        app.run_frames([10]);
        assert_eq!(steps.take(), [[0, 0], [expected + 1, expected]]);
    }
}

#[test]
fn removed_yields_each_entity_once_on_any_clock() {
    let (mut app, traces) = (create_game(), [(); 3].map(|()| Trace::new()));
    let mut entities = vec![app.spawn(Ttl::new(ms(1)))];
    app.world_mut().entity_mut(entities[0]).remove::<Ttl>();
    entities.extend((1..=398).map(|steps| app.spawn(Ttl::new(ms(10 * steps)))));
    let read_removed = |mut removed: Removed<Ttl>| Vec::from_iter(removed.read());
    let create_reader = |index: usize| read_removed.pipe(traces[index].push_input_system());
    use_single_threaded_executors(&mut app)
        .add_systems(FixedPreUpdate, create_reader(0))
        .add_systems(Phase::FixedFirst, create_reader(1).every(7))
        .add_systems(Phase::Update, create_reader(2).every(11));
    app.run_frames_at(1_000, 9);
    app.run_frames_at(120, 500);
    for trace in traces {
        assert_eq!(trace.take().concat(), entities);
    }
}

fn generate_label() -> impl Strategy<Value = InternedScheduleLabel> {
    prop::sample::select(vec![
        Phase::First.intern(),
        Phase::FixedFirst.intern(),
        FixedUpdate.intern(),
        Phase::FixedLast.intern(),
        Update.intern(),
        Phase::Last.intern(),
    ])
}

proptest! {
    #![proptest_config(create_seeded_config(48))]

    #[test]
    fn readers_miss_no_messages_for_any_schedule_and_frame_sequence(
        writer in generate_label(),
        readers in prop::collection::vec((generate_label(), 1..9u32, 0..9u32), 1..5),
        frames in prop::collection::vec((prop_oneof![0..12u64, 0..150u64], 0..10u8), 40..120),
    ) {
        let mut app = create_writer_app(writer);
        let traces = Vec::from_iter(readers.into_iter().map(|(label, period, offset)| {
            let trace = Trace::new();
            app.add_systems(label, create_reader(&trace).every_with_offset(period, offset));
            trace
        }));
        for (delta_ms, action) in frames {
            if let Some(set_stopped) = CLOCK_STOPPERS[..2].get(usize::from(action / 2)) {
                set_stopped(&mut app, action % 2 == 0);
            }
            app.run_frames([delta_ms]);
        }
        CLOCK_STOPPERS.iter().for_each(|set_stopped| set_stopped(&mut app, false));
        app.run_frames([10; 30]);
        traces.iter().for_each(|trace| assert_no_gaps(trace, 20));
        prop_assert!(count_retained::<Hit>(&app) <= 16 && count_retained::<Unread>(&app) == 2);
    }
}
