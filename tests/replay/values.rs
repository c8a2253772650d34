//! Lossless serialization: every recorded value plays back bit for bit.

use std::collections::{BTreeMap, HashMap};

use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::*;

/// A float whose `Debug` prints its bits, and whose `PartialEq` is IEEE 754 equality.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
struct Float<T>(T);

impl std::fmt::Debug for Float<f32> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:#x}", self.0.to_bits())
    }
}

impl std::fmt::Debug for Float<f64> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:#x}", self.0.to_bits())
    }
}

/// A recursive value that covers serde's data model and enum representations.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
enum TestValue {
    Unit,
    Single(Float<f32>),
    Pair(Float<f64>, u128),
    Text(String),
    Optional(Option<Option<()>>),
    Boxed(Option<Box<TestValue>>),
    List(Vec<TestValue>),
    Grid(BTreeMap<(i8, Option<bool>), TestValue>),
    Named(BTreeMap<String, TestValue>),
    Untagged(Untagged),
    Fields {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        letter: Option<char>,
        #[serde(flatten)]
        tagged: Tagged,
    },
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(untagged)]
enum Untagged {
    Number(Float<f32>),
    Numbers(Vec<Option<Float<f32>>>),
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(tag = "kind")]
enum Tagged {
    Empty,
    At { x: Float<f32> },
}

/// A value that is recorded both as a resource and as a message.
#[derive(Resource, Message, Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Payload(Option<TestValue>);

/// Generates arbitrary bit patterns and edge cases: zeros, a subnormal, infinity and NaNs.
fn generate_f32() -> impl Strategy<Value = Float<f32>> {
    let edge_cases = vec![
        0,
        1 << 31,
        1,
        0x7F80_0000,
        0x7F80_0001,
        0xFFC0_0123,
        0x15AE_43FD,
    ];
    prop_oneof![any::<u32>(), prop::sample::select(edge_cases)]
        .prop_map(|bits| Float(f32::from_bits(bits)))
}

/// Generates nested values, including strings that equal the file format's escape keys.
fn generate_value() -> impl Strategy<Value = TestValue> {
    let text = || prop_oneof![".{0,4}", "[$](f32|map|some|absent)"];
    let double = prop_oneof![
        any::<u64>(),
        any::<u64>().prop_map(|bits| bits | 0x7FF << 52)
    ];
    let tagged = prop_oneof![
        Just(Tagged::Empty),
        generate_f32().prop_map(|x| Tagged::At { x })
    ];
    let numbers = prop::collection::vec(prop::option::of(generate_f32()), 0..3);
    let leaf = prop_oneof![
        Just(TestValue::Unit),
        generate_f32().prop_map(TestValue::Single),
        (double, any::<u128>())
            .prop_map(|(bits, integer)| TestValue::Pair(Float(f64::from_bits(bits)), integer)),
        text().prop_map(TestValue::Text),
        any::<Option<Option<()>>>().prop_map(TestValue::Optional),
        generate_f32().prop_map(|number| TestValue::Untagged(Untagged::Number(number))),
        numbers.prop_map(|numbers| TestValue::Untagged(Untagged::Numbers(numbers))),
        (any::<Option<char>>(), tagged)
            .prop_map(|(letter, tagged)| TestValue::Fields { letter, tagged }),
    ];
    leaf.prop_recursive(4, 24, 3, move |inner| {
        let key = any::<(i8, Option<bool>)>();
        prop_oneof![
            prop::option::of(inner.clone().prop_map(Box::new)).prop_map(TestValue::Boxed),
            prop::collection::vec(inner.clone(), 0..3).prop_map(TestValue::List),
            prop::collection::btree_map(key, inner.clone(), 0..3).prop_map(TestValue::Grid),
            prop::collection::btree_map(text(), inner, 0..3).prop_map(TestValue::Named),
        ]
    })
}

/// Creates a game that records `Payload`. The trace has the resource, messages and mouse motion of
/// each step.
fn create_tracing_game() -> (App, Trace<String>) {
    let mut app = create_replay_game(|app| {
        app.record_resource::<Payload>("payload")
            .record_message::<Payload>("messages");
    });
    let format_input = |payload: Option<Res<Payload>>,
                        mut messages: MessageReader<Payload>,
                        input: Res<FixedInput>| {
        let motion = input.current().mouse_motion.to_array().map(Float);
        format!(
            "{:?} {:?} {motion:?}",
            payload.as_deref(),
            Vec::from_iter(messages.read())
        )
    };
    let trace = Trace::from_system(&mut app, Phase::FixedUpdate, format_input);
    (app, trace)
}

/// Records a step for each payload and mouse motion in `script`. Asserts that playback and
/// `Replay::resource` return the same bits.
fn assert_round_trip(script: &[(Option<Payload>, Float<f32>)]) {
    let (app, recorded_trace) = create_tracing_game();
    let replay = record_replay(app, |app| {
        for (payload, motion) in script {
            match payload {
                Some(payload) => app.insert_resource(payload.clone()).send(payload.clone()),
                None => _ = app.world_mut().remove_resource::<Payload>(),
            }
            let mouse_motion = Vec2::new(motion.0, 0.0);
            let input = StepInput {
                mouse_motion,
                ..default()
            };
            app.world_mut().resource_mut::<FixedInput>().inject(input);
            app.run_frames([10]);
        }
    });
    let (mut playback_app, playback_trace) = create_tracing_game();
    playback_app.insert_resource(Payload(Some(TestValue::Unit)));
    playback_app
        .world_mut()
        .start_playback(replay.clone())
        .unwrap();
    playback_app.seek_playback(replay.steps()).unwrap();
    assert_same_lines(&recorded_trace.take(), &playback_trace.take());
    for (step, (payload, _)) in (0..).zip(script) {
        let stored = replay.resource::<Payload>("payload", step).unwrap();
        assert_eq!(format!("{stored:?}"), format!("{payload:?}"));
    }
}

proptest! {
    #![proptest_config(create_seeded_config(40))]

    #[test]
    fn arbitrary_values_round_trip_bit_for_bit(
        script in prop::collection::vec(
            (prop::option::of(prop::option::of(generate_value()).prop_map(Payload)), generate_f32()),
            1..30,
        ),
    ) {
        assert_round_trip(&script);
    }
}

#[test]
fn nan_infinity_and_signed_zeros_round_trip() {
    let create_step = |value| {
        (
            Some(Payload(Some(TestValue::Single(Float(value))))),
            Float(value),
        )
    };
    assert_round_trip(&[f32::NAN, f32::INFINITY, 0.0, -0.0, 0.0].map(create_step));
}

#[test]
fn hash_map_with_non_string_keys_round_trips() {
    #[derive(Resource, Serialize, Deserialize, Clone, Debug, PartialEq)]
    struct Tiles(HashMap<IVec2, u8>);

    let tiles = Tiles([(IVec2::X, 1), (IVec2::NEG_ONE, 2)].into());
    let app = create_replay_game(|app| _ = app.record_resource::<Tiles>("tiles"));
    let replay = record_replay(app, |app| {
        app.insert_resource(tiles.clone()).run_frames([20]);
    });
    assert_eq!(replay.resource("tiles", 1).unwrap(), Some(tiles));
    assert_eq!(replay.resource::<Tiles>("tiles", 2).unwrap(), None);
    assert_contains_all(
        replay.resource::<Tiles>("walls", 0).unwrap_err(),
        &["lacks `walls`"],
    );
    assert_contains_all(
        replay.resource::<u8>("tiles", 0).unwrap_err(),
        &["`tiles` at step 0"],
    );
}

#[test]
fn unserializable_value_interrupts_recording_and_keeps_recorded_steps() {
    let (mut app, _) = create_tracing_game();
    app.world_mut().start_recording(0).unwrap();
    app.run_frames([30]);
    let nested = (0..200).fold(TestValue::Unit, |inner, _| TestValue::List(vec![inner]));
    let warnings = capture_warnings(|| app.insert_resource(Payload(Some(nested))).run_frames([30]));
    assert_contains_all(
        &warnings[0],
        &["after 3 steps", "`payload`", "nested too deeply"],
    );
    assert_eq!(
        round_trip_replay(app.world_mut().stop_recording()).steps(),
        3
    );
}
