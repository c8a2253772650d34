//! Records a scripted headless game to a file, and verifies the recording at any frame rate.
//!
//! A replay stores the input of each fixed step, and checksums of the simulated state. `verify`
//! plays the input back in a new app and fails at the first checksum mismatch.
//!
//! ```text
//! cargo run --example replay --features serialize -- record run.json --fps 144
//! cargo run --example replay --features serialize -- verify run.json --fps 30
//! ```

mod game;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_phases::ReplayError;
use bevy_phases::prelude::*;

const USAGE: &str = "usage: replay (record | verify) FILE [--fps N]
Without --fps, `record` runs at 60 frames a second and `verify` at full speed.";
/// The duration of the recorded game.
const RECORDING_DURATION: Duration = Duration::from_secs(60);
/// The value of `ReplaySeed`, which the replay file stores.
const SEED: u64 = 7;

type CliResult<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match run_command(pico_args::Arguments::from_env()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Parses the command line and runs the subcommand.
fn run_command(mut arguments: pico_args::Arguments) -> CliResult {
    let frame_duration = arguments.opt_value_from_fn("--fps", parse_frame_duration)?;
    let [subcommand, path] = <[_; 2]>::try_from(arguments.finish()).map_err(|_| USAGE)?;
    match subcommand.to_str() {
        Some("record") => record_replay(
            &PathBuf::from(path),
            frame_duration.unwrap_or(Duration::from_secs(1) / 60),
        ),
        Some("verify") => verify_replay_file(&PathBuf::from(path), frame_duration),
        _ => Err(USAGE.into()),
    }
}

/// Converts the value of `--fps` to the duration of one frame.
fn parse_frame_duration(fps: &str) -> CliResult<Duration> {
    match fps.parse() {
        Ok(fps @ 1.0..=10_000.0) => Ok(Duration::from_secs(1).div_f64(fps)),
        _ => Err("--fps takes a number from 1 to 10000".into()),
    }
}

/// Runs the scripted player in frames of `frame_duration`, and saves the replay to `path`.
fn record_replay(path: &Path, frame_duration: Duration) -> CliResult {
    let mut app = game::create_app();
    app.add_plugins(game::scripted_player_plugin);
    app.world_mut().start_recording(SEED)?;
    for _ in 0..RECORDING_DURATION.div_duration_f64(frame_duration).round() as u32 {
        app.run_frame(frame_duration);
    }
    let replay = app
        .world_mut()
        .stop_recording()
        .ok_or("nothing was recorded")?;
    replay.save(path)?;
    println!(
        "{}: recorded {} steps, {}",
        path.display(),
        replay.steps(),
        game::format_score(&app)
    );
    Ok(())
}

/// Verifies the replay at `path` in frames of `frame_duration`, or at full speed if that is `None`.
///
/// Fails if the file cannot be loaded, has no checksums or does not match the simulation.
fn verify_replay_file(path: &Path, frame_duration: Option<Duration>) -> CliResult {
    let replay = Replay::load(path)?;
    let step_count = replay.steps();
    let prefix_with_path = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
    if !replay.has_checksums() {
        return Err(prefix_with_path(&"the replay has no checksums to verify").into());
    }
    let mut app = game::create_app();
    let start = Instant::now();
    match frame_duration {
        Some(frame_duration) => play_replay(&mut app, replay, frame_duration),
        None => app.verify_replay(replay),
    }
    .map_err(|error| prefix_with_path(&error))?;
    let steps_per_second = f64::from(step_count) / start.elapsed().as_secs_f64();
    println!(
        "{}: {step_count} steps match, {}, at {steps_per_second:.0} steps a second",
        path.display(),
        game::format_score(&app)
    );
    Ok(())
}

/// Plays `replay` in frames of `frame_duration` until it ends or a checksum differs.
fn play_replay(app: &mut App, replay: Replay, frame_duration: Duration) -> Result<(), ReplayError> {
    // Pause when the playback ends, so that the rest of that frame runs no live steps.
    app.add_observer(
        |_: On<bevy_phases::PlaybackEnded>, mut time: ResMut<Time<Virtual>>| time.pause(),
    );
    app.world_mut().start_playback(replay)?;
    loop {
        match *app.world().resource() {
            ReplayStatus::Playing { .. } => app.run_frame(frame_duration),
            ReplayStatus::Mismatch { step } => return Err(ReplayError::Mismatch { step }),
            _ => return Ok(()),
        }
    }
}
