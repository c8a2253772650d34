//! Replays of the `platformer` example's simulation, with placeholder sprites.

#[path = "../../examples/platformer/level.rs"]
mod level;
#[path = "../../examples/platformer/player.rs"]
mod player;

use bevy_phases_rapier2d::PhasesRapierPlugin;

use super::*;

/// Replaces the example's `art` module, which needs the renderer.
mod art {
    use super::*;

    #[derive(Resource)]
    pub struct Art {
        pub player: Sprite,
        pub coin: Sprite,
        pub crate_box: Sprite,
        pub idle: SpriteClip,
        pub run: SpriteClip,
        pub jump: SpriteClip,
        pub spin: SpriteClip,
    }
}

/// Creates a headless app with the example's level and player.
fn create_platformer() -> App {
    let [idle, run, jump, spin] =
        [1, 2, 3, 4].map(|frame_count| SpriteClip::uniform(0..frame_count, ms(90)));
    let [player, coin, crate_box] = default();
    create_replay_game(|app| {
        app.insert_resource(art::Art {
            player,
            coin,
            crate_box,
            idle,
            run,
            jump,
            spin,
        })
        .add_plugins((SequencePlugin, SpriteAnimationPlugin))
        .add_plugins(PhasesRapierPlugin::pixels_per_meter(100.0).with_substeps(2))
        .add_plugins((level::plugin, player::plugin));
    })
}

#[test]
fn platformer_is_deterministic_and_seekable() {
    let replay = record_replay(create_platformer(), |app| {
        for frame in 0..170 {
            app.set_key(KeyCode::KeyA, (20..55).contains(&frame));
            app.set_key(KeyCode::KeyD, frame > 70);
            app.set_key(KeyCode::Space, frame % 50 == 20);
            app.set_key(KeyCode::KeyF, frame % 25 == 0);
            app.run_frames([17]);
        }
        assert!(app.world().resource::<level::Score>().0 > 0);
    });
    check_determinism(create_platformer, &replay).unwrap();

    let (mut app, steps) = (create_platformer(), replay.steps());
    app.world_mut().start_playback(replay).unwrap();
    for target_step in [steps - 1, 30, 250, 0, 150, steps] {
        app.seek_playback(target_step).unwrap();
    }
    assert_eq!(get_replay_status(&app), ReplayStatus::Finished { steps });
}
