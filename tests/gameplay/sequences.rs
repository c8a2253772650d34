//! Sequence playback: waits, loops, clocks and playback control.

use bevy_phases::{SequenceCue, SequenceEnded, SequenceStatus};

use crate::support::*;

/// Creates an app and an entity that plays `sequence` on `clock`. The trace records each cue with
/// its step count, and each final status.
fn create_sequence_app(sequence: &Sequence, clock: SequenceClock) -> (App, Entity, Trace<String>) {
    let (mut app, trace) = (create_app(), Trace::new());
    let (cues, endings) = (trace.clone(), trace.clone());
    app.add_plugins(SequencePlugin)
        .add_observer(move |event: On<SequenceCue>, count: Res<FixedStepCount>| {
            cues.push(format!("{} {}", event.cue, count.get()));
        })
        .add_observer(move |event: On<SequenceEnded>| endings.push(format!("{:?}", event.status)));
    let owner = app.spawn(SequencePlayer::new(sequence, clock));
    (app, owner, trace)
}

fn get_player(app: &mut App, owner: Entity) -> Mut<'_, SequencePlayer> {
    app.world_mut().get_mut(owner).unwrap()
}

/// Creates an endless sequence that emits the cue `beat` on every tick.
fn create_beat() -> Sequence {
    Sequence::new("beat").forever(|body| body.emit("beat").wait_ticks(1))
}

#[test]
fn fixed_sequence_timing_is_independent_of_frame_rate() {
    let sequence = Sequence::new("intro")
        .emit("a")
        .wait(ms(25))
        .emit("b")
        .wait_ticks(2)
        .call(|world, owner| _ = world.entity_mut(owner).insert(Name::new("called")))
        .emit("c");
    for delta_ms in [4, 100] {
        let (mut app, owner, trace) = create_sequence_app(&sequence, SequenceClock::Fixed);
        app.run_frames(vec![delta_ms; 100 / delta_ms as usize]);
        assert_eq!(trace.take(), ["a 0", "b 3", "c 5", "Finished"]);
        assert_eq!(app.get::<Name>(owner).as_str(), "called");
        let status = get_player(&mut app, owner).status("intro");
        assert_eq!(status, Some(SequenceStatus::Finished));
    }
}

#[test]
fn nested_loops_do_not_drift() {
    let sequence = Sequence::new("loops").repeat(2, |outer| {
        outer
            .repeat(2, |inner| inner.wait(ms(15)).emit("in"))
            .emit("out")
    });
    let (mut app, _, trace) = create_sequence_app(&sequence, SequenceClock::Fixed);
    app.run_frames([100]);
    let expected = ["in 2", "in 3", "out 3", "in 5", "in 6", "out 6", "Finished"];
    assert_eq!(trace.take(), expected);
}

#[test]
fn each_clock_advances_in_its_phase_before_user_systems() {
    let cases = [
        (SequenceClock::Frame, Phase::Ingress, Phase::First),
        (SequenceClock::Fixed, Phase::PreUpdate, Phase::FixedFirst),
        (SequenceClock::Presentation, Phase::FixedLast, Phase::Update),
    ];
    for (clock, earlier_phase, phase) in cases {
        let (mut app, _, trace) = create_sequence_app(&create_beat(), clock);
        app.add_systems(earlier_phase, trace.push_system("before".into()))
            .add_systems(phase, trace.push_system("user".into()))
            .run_frames([10]);
        let events = trace.take();
        assert_eq!([&events[0], &events[2]], ["before", "user"]);
        assert!(events[1].starts_with("beat"), "{events:?}");
    }
}

#[test]
fn only_presentation_clock_advances_while_paused() {
    let sequence = Sequence::new("fade").wait(ms(15)).emit("done");
    use SequenceClock::*;
    for (clock, event_count) in [(Fixed, 0), (Frame, 0), (Presentation, 2)] {
        let (mut app, _, trace) = create_sequence_app(&sequence, clock);
        app.virtual_time_mut().pause();
        app.run_frames([10; 4]);
        assert_eq!(trace.take().len(), event_count, "{clock:?}");
    }
}

#[test]
fn playback_can_be_paused_resumed_and_cancelled() {
    let (mut app, owner, trace) = create_sequence_app(&create_beat(), SequenceClock::Fixed);
    let controls = [
        SequencePlayer::pause,
        SequencePlayer::resume,
        SequencePlayer::cancel,
    ];
    for control in controls {
        app.run_frames([10]);
        assert!(control(&mut get_player(&mut app, owner), "beat"));
        assert!(!control(&mut get_player(&mut app, owner), "beat"));
    }
    app.run_frames([10]);
    assert_eq!(trace.take(), ["beat 0", "beat 2"]);
    let status = get_player(&mut app, owner).status("beat");
    assert_eq!(status, Some(SequenceStatus::Cancelled));
    assert_eq!(get_player(&mut app, owner).status("other"), None);
}

#[test]
fn paused_owner_suspends_its_sequences() {
    let (mut app, owner, trace) = create_sequence_app(&create_beat(), SequenceClock::Fixed);
    app.world_mut().entity_mut(owner).insert(Paused);
    app.run_frames([30]);
    app.world_mut().entity_mut(owner).remove::<Paused>();
    app.run_frames([10]);
    assert_eq!(trace.take(), ["beat 3"]);
}

#[test]
fn despawning_owner_from_its_own_sequence_cancels_playback() {
    let sequence = Sequence::new("despawn")
        .call(|world, owner| _ = world.despawn(owner))
        .emit("after");
    let (mut app, owner, trace) = create_sequence_app(&sequence, SequenceClock::Fixed);
    app.run_frames([30]);
    assert!(!app.exists(owner) && trace.take().is_empty());
}

#[test]
fn loop_without_wait_faults_only_its_own_playback() {
    let busy_loops = [
        Sequence::new("spin").forever(|body| body.wait(ms(0)).wait_ticks(0)),
        Sequence::new("spin").repeat(u32::MAX, |outer| {
            outer.repeat(u32::MAX, |inner| inner.call(|_, _| ()))
        }),
    ];
    for sequence in busy_loops {
        let (mut app, owner, trace) = create_sequence_app(&sequence, SequenceClock::Fixed);
        get_player(&mut app, owner).play(&create_beat(), SequenceClock::Fixed);
        let warnings = capture_warnings(|| app.run_frames([20]));
        assert_eq!(trace.take(), ["Faulted", "beat 0", "beat 1"]);
        assert_contains_all(warnings.concat(), &["`spin`", "without waiting"]);
    }
}

#[test]
fn player_retains_status_of_only_most_recently_ended_playbacks() {
    let (mut app, owner, _) = create_sequence_app(&create_beat(), SequenceClock::Fixed);
    for index in 0..10_000 {
        let sequence = Sequence::new(format!("sequence {index}"));
        get_player(&mut app, owner).play(&sequence, SequenceClock::Fixed);
        app.step_fixed(1).unwrap();
    }
    let player = get_player(&mut app, owner);
    let retained =
        (0..10_000).filter(|index| player.status(&format!("sequence {index}")).is_some());
    assert!(retained.eq(9_935..10_000));
    assert_eq!(player.status("beat"), Some(SequenceStatus::Playing));
}
