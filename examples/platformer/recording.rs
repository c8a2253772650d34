//! Handles `--record FILE` and `--play FILE`.

use std::error::Error;
use std::path::PathBuf;

use bevy::prelude::*;
use bevy_phases::PlaybackEnded;
use bevy_phases::prelude::*;

/// Starts a recording or a playback if the command line requests one.
///
/// Fails if the arguments are invalid, or if the recording or playback cannot start.
pub fn apply_arguments(app: &mut App) -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let record_path: Option<PathBuf> = arguments.opt_value_from_str("--record")?;
    let playback_path: Option<PathBuf> = arguments.opt_value_from_str("--play")?;
    match (record_path, playback_path, arguments.finish().as_slice()) {
        (None, None, []) => {}
        (Some(path), None, []) => {
            app.world_mut().start_recording(0)?;
            // After a crash, the saved replay reproduces the steps that led to it.
            app.save_replay_on_panic(&path);
            app.add_systems(Phase::Shutdown, move |world: &mut World| -> Result {
                let replay = world.stop_recording().ok_or("nothing was recorded")?;
                replay.save(&path)?;
                info!("saved {} steps to {}", replay.steps(), path.display());
                Ok(())
            });
        }
        (None, Some(path), []) => {
            app.world_mut().start_playback(Replay::load(path)?)?;
            // Pause at the end: the overlay's timeline can seek backwards only until a live step
            // runs.
            app.add_observer(
                |ended: On<PlaybackEnded>, mut time: ResMut<Time<Virtual>>| {
                    info!("the playback ended: {:?}", ended.0);
                    time.pause();
                },
            );
        }
        _ => return Err("usage: platformer [--record FILE | --play FILE]".into()),
    }
    Ok(())
}
