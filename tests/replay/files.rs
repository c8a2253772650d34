//! The replay file format: version compatibility, saving, size limits and malformed input.

use std::collections::BTreeMap;
use std::fs;

use bevy_phases::ReplayError;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::*;

const VERSION_1: &str = include_str!("../fixtures/replay-v1.json");

const VERSION_2: &str = include_str!("../fixtures/replay-v2.json");

fn parse_version_1() -> Value {
    serde_json::from_str(VERSION_1).unwrap()
}

/// Parses `bytes` as a replay, and returns the JSON that the replay serializes to.
fn normalize_replay(bytes: impl AsRef<[u8]>) -> Value {
    let replay = Replay::from_bytes(bytes.as_ref()).unwrap();
    serde_json::from_slice(&replay.to_bytes().unwrap()).unwrap()
}

#[test]
fn version_1_fixture_round_trips_and_verifies() {
    let replay = Replay::from_bytes(VERSION_1.as_bytes()).unwrap();
    assert_eq!((replay.seed(), replay.steps()), (u64::MAX - 1, 60));
    assert!(replay.has_checksums());
    let reloaded = round_trip_replay(Some(replay.clone()));
    assert!((0..60).all(|step| reloaded.input(step) == replay.input(step)));
    create_digest_game().verify_replay(replay).unwrap();
    create_digest_game()
        .verify_replay(reloaded.clone())
        .unwrap();
    let mut modified_app = create_digest_game();
    modified_app.insert_resource(Digest(1));
    assert_contains_all(
        modified_app.verify_replay(reloaded).unwrap_err(),
        &["at step 0"],
    );
}

#[test]
fn version_2_fixture_round_trips_and_verifies() {
    let replay = Replay::from_bytes(VERSION_2.as_bytes()).unwrap();
    assert_eq!(
        normalize_replay(VERSION_2),
        serde_json::from_str::<Value>(VERSION_2).unwrap()
    );
    inputs::create_logging_game().verify_replay(replay).unwrap();
}

#[test]
fn documented_example_parses() {
    let (_, rest) = include_str!("../../docs/replay.md")
        .split_once("```json")
        .unwrap();
    let (example, _) = rest.split_once("```").unwrap();
    let input = Replay::from_bytes(example.as_bytes())
        .unwrap()
        .input(2)
        .unwrap();
    assert_eq!(
        (input.keys.held, input.mouse_motion.x),
        (vec![KeyCode::Space], 4.0)
    );
}

#[test]
fn parsing_ignores_key_order_whitespace_and_encoding() {
    // Serializing through `Value` also sorts the keys.
    let pretty = serde_json::to_string_pretty(&parse_version_1()).unwrap();
    let utf_16 = "\u{feff}".encode_utf16().chain(pretty.encode_utf16());
    let encodings = [
        pretty.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{pretty}\n\n").into_bytes(),
        utf_16.flat_map(u16::to_le_bytes).collect(),
    ];
    for encoded in encodings {
        assert_eq!(normalize_replay(encoded), normalize_replay(VERSION_1));
    }
}

#[test]
fn invalid_file_error_includes_path_and_cause() {
    let replace_value = |pointer: &str, value: Value| {
        let mut file = parse_version_1();
        *file.pointer_mut(pointer).unwrap() = value;
        file.to_string()
    };
    let cases = [
        (VERSION_1[..VERSION_1.len() / 2].into(), "EOF while parsing"),
        (String::new(), "EOF while parsing"),
        ("[".repeat(100_000), "cannot read the replay"),
        (r#"{"name": "a level"}"#.into(), "missing field `version`"),
        (
            r#"{"tracks": [], "version": 3}"#.into(),
            "version 3 is newer",
        ),
        (
            replace_value("/steps", json!(10_000_001)),
            "more than the limit of 10000000",
        ),
        (replace_value("/steps", json!(3)), "the replay has 3 steps"),
        (
            replace_value("/input/keys/0/0", json!(59)),
            "out of order: 4 follows 59",
        ),
        (
            replace_value("/clock/0/1/timestep/nanos", json!(0)),
            "the timestep is zero",
        ),
        (
            replace_value("/clock/0/1/elapsed/secs", json!(u64::MAX)),
            "out of range",
        ),
        (replace_value("/clock", json!([])), "no entry for step 0"),
        (
            replace_value("/checksums", json!([1, 2])),
            "2 checksums for 60 steps",
        ),
        (
            replace_value("/input/mouse_motion/0/1/0", json!(1e60)),
            "number out of range",
        ),
        (replace_value("/seed", json!("abc")), "invalid seed"),
        (
            replace_value("/input/keys/0", json!([1])),
            "a step with no value",
        ),
        (
            replace_value("/input/keys/0/1", json!({"held": vec!["F1"; 257]})),
            "more than 256 buttons",
        ),
        (
            VERSION_1.replace(r#""actions":"#, r#""aim":"#),
            "duplicate key `aim`",
        ),
        (
            VERSION_2.replace(r#""own":[[0,""#, r#""own":[[0,"?"#),
            "four characters for each step",
        ),
    ];
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("report.json");
    for (text, cause) in cases {
        fs::write(&path, text).unwrap();
        assert_contains_all(Replay::load(&path).unwrap_err(), &["report.json", cause]);
    }
    assert_contains_all(
        Replay::load(directory.path().join("missing.json")).unwrap_err(),
        &["missing.json"],
    );
}

#[test]
fn oversized_file_is_rejected_before_reading() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file()
        .set_len(Replay::MAX_BYTES as u64 + 1)
        .unwrap();
    let error = Replay::load(file.path()).unwrap_err();
    assert!(
        matches!(error, ReplayError::File { cause, .. } if matches!(*cause, ReplayError::TooLarge))
    );
}

#[test]
fn save_replaces_file_atomically() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("run.json");
    record_all_devices(10).0.save(&path).unwrap();
    record_all_devices(20).0.save(&path).unwrap();
    assert_eq!(Replay::load(&path).unwrap().steps(), 20);

    let occupied_path = directory.path().join("directory");
    fs::create_dir(&occupied_path).unwrap();
    assert_contains_all(
        record_all_devices(10).0.save(&occupied_path).unwrap_err(),
        &["directory"],
    );
    assert_eq!(
        fs::read_dir(&directory).unwrap().count(),
        2,
        "the failed save left a temporary file"
    );
}

#[cfg(unix)]
#[test]
fn save_preserves_permissions_and_follows_symlinks() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let [file, link, cyclic_link] =
        ["run.json", "latest", "cyclic"].map(|name| directory.path().join(name));
    symlink("run.json", &link).unwrap();
    record_all_devices(10).0.save(&link).unwrap();
    for (mode, steps) in [(0o600, 20), (0o444, 30)] {
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        record_all_devices(steps).0.save(&link).unwrap();
        assert!(link.is_symlink());
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, mode);
        assert_eq!(u64::from(Replay::load(&file).unwrap().steps()), steps);
    }
    symlink("cyclic", &cyclic_link).unwrap();
    assert_contains_all(
        record_all_devices(10).0.save(&cyclic_link).unwrap_err(),
        &["cyclic", "loop"],
    );
}

#[test]
fn malformed_file_memory_is_proportional_to_size() {
    let repeat_item = |item: &str| vec![item; 3_000_000 / (item.len() + 1)].join(",");
    let names = Vec::from_iter((0..300_000).map(|index| format!(r#""{index}":[]"#))).join(",");
    let gamepad = r#"{"presence":[],"buttons":[],"analog":[]}"#;
    for (prefix, items) in [
        (r#""keys":["#, repeat_item("[0,{}]")),
        (r#""keys":["#, format!("[0,{}]", repeat_item("{}"))),
        (
            r#""logical_keys":["#,
            format!(r#"[0,{{"held":[{}]}}]"#, repeat_item(r#""F1""#)),
        ),
        (r#""gamepads":["#, repeat_item(gamepad)),
        (r#""resources":{"#, names),
        (r#""checksums":["#, repeat_item("0")),
    ] {
        let (head, tail) = VERSION_1.split_once(prefix).unwrap();
        let text = format!("{head}{prefix}{items},{tail}");
        let read = || assert!(Replay::from_bytes(text.as_bytes()).is_err());
        let peak_bytes = allocation_counter::measure(read).bytes_max;
        assert!(
            peak_bytes < 5 * text.len() as u64,
            "{peak_bytes} bytes for {prefix}"
        );
    }
}

#[test]
fn error_truncates_long_values() {
    let long_text = "é".repeat(100_000);
    let get_error_with = |key: &str, value: Value| {
        let mut file = parse_version_1();
        file[key] = value;
        let result = Replay::from_bytes(file.to_string().as_bytes())
            .and_then(|replay| create_digest_game().verify_replay(replay));
        let error = result.unwrap_err();
        assert!(format!("{error:?}").len() < 1000, "{key}");
        error
    };
    assert_contains_all(
        get_error_with("steps", json!(long_text)),
        &["string \"éé", "expected u64 at line 1"],
    );
    assert_contains_all(
        get_error_with("resources", json!({&long_text: [[99, 0]]})),
        &["corrupt", "éé"],
    );
    assert_contains_all(
        get_error_with("resources", json!({&long_text: [[0, 0]]})),
        &["incompatible", "éé"],
    );
}

#[test]
fn error_truncation_does_not_copy_message() {
    let text = json!({"version": 2, "steps": "a".repeat(1_000_000)}).to_string();
    let measure_peak_bytes = |read: &dyn Fn()| allocation_counter::measure(read).bytes_max;
    let replay_bytes =
        measure_peak_bytes(&|| assert!(Replay::from_bytes(text.as_bytes()).is_err()));
    let serde_bytes = measure_peak_bytes(&|| {
        assert!(serde_json::from_str::<BTreeMap<&str, u64>>(&text).is_err());
    });
    assert!(
        replay_bytes < serde_bytes + 10_000,
        "peak of {replay_bytes} bytes, against {serde_bytes} for serde_json alone"
    );
}

#[test]
fn recording_is_interrupted_at_size_limit_and_keeps_recorded_steps() {
    /// Serializes to 8 MiB but is small in memory, which keeps the test fast.
    #[derive(Resource, Deserialize, Clone, Default, PartialEq)]
    #[serde(try_from = "(u64, String)")]
    struct LargeValue(u64);

    impl From<(u64, String)> for LargeValue {
        fn from((step, _): (u64, String)) -> Self {
            Self(step)
        }
    }

    impl Serialize for LargeValue {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            (self.0, "x".repeat(8 << 20)).serialize(serializer)
        }
    }

    let mut app = create_replay_game(|app| {
        let increment = |mut value: ResMut<LargeValue>| value.0 += 1;
        app.init_resource::<LargeValue>()
            .record_resource::<LargeValue>("large")
            .add_systems(Update, increment);
    });
    app.world_mut().start_recording(0).unwrap();
    let warnings = capture_warnings(|| app.run_frames([10; 40]));
    assert_eq!(
        (get_replay_status(&app), warnings.len()),
        (ReplayStatus::Interrupted { steps: 31 }, 1)
    );
    assert_contains_all(&warnings[0], &["after 31 steps", "256 MiB"]);
    let replay = app.world_mut().stop_recording().unwrap();
    assert!(replay.resource("large", 30).unwrap() == Some(LargeValue(30)));
    assert!(replay.to_bytes().unwrap().len() > 248 << 20);
}

#[test]
fn unchanged_steps_do_not_increase_file_size() {
    let measure_file_size = |steps| {
        let mut app = create_game();
        app.add_plugins(ReplayPlugin)
            .world_mut()
            .start_recording(0)
            .unwrap();
        app.set_key(KeyCode::KeyW, true);
        app.run_frames([0]);
        app.step_fixed(steps).unwrap();
        app.world().recording().unwrap().to_bytes().unwrap().len()
    };
    assert_eq!(measure_file_size(100), measure_file_size(999));
}

/// Appends to `pointers` the JSON pointer of `value`, which is `path`, and those of its
/// descendants. Visits only the first four elements of an array.
fn collect_pointers(value: &Value, path: String, pointers: &mut Vec<String>) {
    match value {
        Value::Object(map) => {
            for (key, child) in map {
                let escaped_key = key.replace('/', "~1");
                collect_pointers(child, format!("{path}/{escaped_key}"), pointers);
            }
        }
        Value::Array(list) => {
            for (index, child) in list.iter().enumerate().take(4) {
                collect_pointers(child, format!("{path}/{index}"), pointers);
            }
        }
        _ => {}
    }
    pointers.push(path);
}

/// Generates bytes with a bias toward digits, which often keep the JSON valid and so reach the
/// later validation stages.
fn generate_byte() -> impl Strategy<Value = u8> {
    prop_oneof![any::<u8>(), b'0'..=b'9']
}

/// Selects the fixture of a format version, with the constructor of the game that recorded it.
fn generate_fixture() -> impl Strategy<Value = (&'static str, fn() -> App)> {
    let samples: [(_, fn() -> App); 2] = [
        (VERSION_1, create_digest_game),
        (VERSION_2, inputs::create_logging_game),
    ];
    prop::sample::select(samples.to_vec())
}

/// Parses `bytes` and plays 30 frames. Fails only if an error has an empty message.
fn load_and_play(bytes: &[u8], create_fixture_game: fn() -> App) -> Result<(), TestCaseError> {
    let result = Replay::from_bytes(bytes).and_then(|replay| {
        let mut app = create_fixture_game();
        app.world_mut().start_playback(replay)?;
        app.run_frames([33; 30]);
        Ok(app.step_count())
    });
    prop_assert!(result.is_ok() || result.is_err_and(|error| !error.to_string().is_empty()));
    Ok(())
}

proptest! {
    #![proptest_config(create_seeded_config(600))]

    #[test]
    fn mutated_bytes_never_panic_or_hang(
        (text, create_fixture_game) in generate_fixture(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), generate_byte()), 1..3),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        load_and_play(&bytes, create_fixture_game)?;
    }

    #[test]
    fn mutated_values_never_panic_or_hang(
        (text, create_fixture_game) in generate_fixture(),
        index in any::<prop::sample::Index>(),
        value in prop::sample::select(vec![
            json!(0), json!(1), json!(-1), json!(255), json!(999_999_999), json!(u32::MAX),
            json!(u64::MAX), json!(3e38), json!(null), json!([]), json!({}), json!("Disconnected"),
            json!({"$f32": "7fc00000"}), json!({"$map": [1]}), json!({"$some": null}),
        ]),
    ) {
        let (mut file, mut pointers) = (serde_json::from_str::<Value>(text)?, Vec::new());
        // Remove the checksums, which would stop playback at the first mutated step.
        file["checksums"] = json!([]);
        file["sums"] = json!({"steps": 0, "types": {}});
        collect_pointers(&file, String::new(), &mut pointers);
        *file.pointer_mut(index.get::<String>(&pointers)).unwrap() = value;
        load_and_play(file.to_string().as_bytes(), create_fixture_game)?;
    }
}
