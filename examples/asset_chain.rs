//! Loads a level asynchronously with once-systems that depend on each other's resources.
//!
//! A once-system returns `Option<()>`: it is retried after `None` and finishes after `Some(())`.
//! Here one loads the level text on a thread, two derive resources from the text, and one spawns
//! the scene. All four complete in the frame in which the text arrives.
//!
//! ```text
//! cargo run --example asset_chain
//! ```

use std::thread::{self, JoinHandle};
use std::time::Duration;

use bevy::app::ScheduleRunnerPlugin;
use bevy::diagnostic::FrameCount;
use bevy::prelude::*;
use bevy_phases::prelude::*;

/// The contents of the level file.
#[derive(Resource)]
struct LevelText(String);

/// One character for each tile, parsed from `LevelText`.
#[derive(Resource)]
struct Tiles(Vec<char>);

/// The indices of the `Tiles` on which an enemy spawns.
#[derive(Resource)]
struct SpawnPoints(Vec<usize>);

#[derive(Component)]
struct Enemy;

fn main() -> AppExit {
    let runner = ScheduleRunnerPlugin::run_loop(Duration::from_millis(20));
    App::new()
        .add_plugins((MinimalPlugins.set(runner), PhasesPlugin))
        // A phase system that takes a provided resource is skipped until that resource exists.
        .provides::<LevelText>()
        .provides::<Tiles>()
        .provides::<SpawnPoints>()
        // Registration order does not matter here: the phase repeats until no new resource appears.
        // `add_system` infers a once-system from the `Option<()>` return type.
        .add_system(Phase::AssetSync, find_spawn_points)
        .add_system(Phase::AssetSync, parse_tiles)
        .add_system(Phase::AssetSyncDeps, spawn_scene)
        .add_system(Phase::Startup, load_level)
        .add_system(Phase::Update, report_enemy_count)
        .run()
}

/// Starts the loader thread, and inserts `LevelText` when the thread has finished.
///
/// Returns `None` until then, so the system is retried at the start of each frame.
fn load_level(
    mut loader_thread: Local<Option<JoinHandle<String>>>,
    mut commands: Commands,
) -> Option<()> {
    loader_thread.get_or_insert_with(|| {
        thread::spawn(|| {
            // Simulates a slow file read.
            thread::sleep(Duration::from_millis(50));
            "..e....e.e".into()
        })
    });
    let text = loader_thread
        .take_if(|handle| handle.is_finished())?
        .join()
        .unwrap();
    println!("  loaded {text}");
    commands.insert_resource(LevelText(text));
    Some(())
}

/// Derives `Tiles` from `LevelText`.
fn parse_tiles(text: Res<LevelText>, mut commands: Commands) -> Option<()> {
    println!("  parsed {} tiles", text.0.len());
    commands.insert_resource(Tiles(text.0.chars().collect()));
    Some(())
}

/// Derives `SpawnPoints` from `Tiles`.
fn find_spawn_points(tiles: Res<Tiles>, mut commands: Commands) -> Option<()> {
    let points = Vec::from_iter((0..tiles.0.len()).filter(|index| tiles.0[*index] == 'e'));
    println!("  found spawn points {points:?}");
    commands.insert_resource(SpawnPoints(points));
    Some(())
}

/// Spawns an enemy at each spawn point.
fn spawn_scene(points: Res<SpawnPoints>, mut commands: Commands) -> Option<()> {
    for x in &points.0 {
        commands.spawn((Enemy, Transform::from_xyz(*x as f32, 0.0, 0.0)));
    }
    Some(())
}

/// Prints the enemy count in each frame, and exits once the scene has spawned.
fn report_enemy_count(
    frame_count: Res<FrameCount>,
    enemies: Query<&Enemy>,
    mut exit: MessageWriter<AppExit>,
) {
    println!("frame {}: {} enemies", frame_count.0, enemies.count());
    if !enemies.is_empty() {
        exit.write(AppExit::Success);
    }
}
