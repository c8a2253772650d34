//! Rollback of unread messages and of message reader cursors.

use bevy::ecs::schedule::ScheduleLabel;

use super::*;

/// A message that contains the index of the step that wrote it.
#[derive(Message, Clone)]
pub(super) struct Hit(u64);

pub(super) fn write_hit(count: Res<FixedStepCount>, mut hits: MessageWriter<Hit>) {
    hits.write(Hit(count.get()));
}

/// Returns the step index of each unread `Hit`.
pub(super) fn read_hits(mut hits: MessageReader<Hit>) -> Vec<u64> {
    hits.read().map(|hit| hit.0).collect()
}

/// Creates a simulation with `Hit` registered for rollback.
pub(super) fn create_app_with_hits() -> App {
    let mut app = create_simulation();
    app.add_message::<Hit>().simulate_message::<Hit>();
    app
}

#[test]
fn unread_message_is_read_exactly_once_after_rollback() {
    for (schedule, extra_steps) in [FixedUpdate.intern(), Phase::FixedUpdate.intern()]
        .into_iter()
        .flat_map(|schedule| [(schedule, 1), (schedule, 2), (schedule, 9)])
    {
        for write_step in [0, extra_steps] {
            let mut app = create_app_with_hits();
            let count_hits =
                |In(hits): In<Vec<u64>>, mut score: ResMut<Score>| score.0 += hits.len() as u32;
            app.add_systems(
                schedule,
                (
                    read_hits.pipe(count_hits),
                    write_hit.run_if(is_at_step(write_step)),
                )
                    .chain(),
            );
            app.run_frames([10]);
            let checkpoint = app.checkpoint().unwrap();
            app.run_frames(vec![10; extra_steps as usize]);
            app.rollback_to(&checkpoint).unwrap();
            app.run_frames([10; 12]);
            assert_eq!(
                get_score(&app),
                1,
                "{schedule:?}, written in step {write_step}, rolled back {extra_steps} steps"
            );
        }
    }
}

#[test]
fn readers_receive_same_messages_after_rollback_in_any_position() {
    for is_parallel in [false, true] {
        let (mut app, traces) = (create_app_with_hits(), [(); 5].map(|()| Trace::new()));
        if is_parallel {
            app.run_in_parallel(Phase::FixedUpdate);
        }
        let create_reader = |index: usize| read_hits.pipe(traces[index].push_input_system());
        let systems = (
            create_reader(0),
            write_hit,
            create_reader(1),
            create_reader(2).every(7),
            write_hit,
            create_reader(3),
        );
        app.add_systems(Phase::FixedUpdate, systems)
            .add_systems(FixedLast, create_reader(4));
        let take_traces = || traces.each_ref().map(Trace::take);
        app.run_frames([10; 10]);
        let first = app.checkpoint().unwrap();
        take_traces();
        app.run_frames([10; 12]);
        let expected = take_traces();
        app.rollback_to(&first).unwrap();
        // A checkpoint taken after a rollback must also save the restored unread messages.
        let second = app.checkpoint().unwrap();
        for checkpoint in [second, first] {
            app.rollback_to(&checkpoint).unwrap();
            app.run_frames([10; 12]);
            assert_eq!(take_traces(), expected);
        }
    }
}

#[test]
fn frame_reader_does_not_reread_restored_messages() {
    let mut app = create_app_with_hits();
    let frame_hits = Trace::from_system(&mut app, Update, read_hits);
    app.add_systems(Phase::FixedUpdate, (read_hits.map(drop), write_hit))
        .run_frames([10]);
    let checkpoint = app.checkpoint().unwrap();
    app.run_frames([10]);
    app.rewind_to(&checkpoint).unwrap();
    app.run_frames([10]);
    assert_eq!(frame_hits.take(), [[0], [1], [1]]);
}
