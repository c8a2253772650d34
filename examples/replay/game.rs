//! The recorded game: a ship collects coins whose positions derive from the replay seed.
//!
//! The benchmarks include this file too.

use std::time::Duration;

use bevy::input::keyboard::{Key, KeyboardInput};
use bevy::input::mouse::{AccumulatedMouseMotion, MouseMotion};
use bevy::input::{ButtonState, InputPlugin, InputSystems};
use bevy::prelude::*;
use bevy_phases::prelude::*;

/// The whole simulated state.
#[derive(Resource, Reflect, Clone, Default)]
struct Game {
    /// The position of the ship.
    ship: Vec2,
    /// The ship's direction: a unit vector, or zero.
    heading: Vec2,
    /// The position of the next coin.
    coin: Vec2,
    /// The number of coins collected.
    coins: u32,
}

/// Creates the headless game, without a source of input.
pub fn create_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, InputPlugin))
        .add_plugins((PhasesPlugin, AdaptiveExecutorPlugin, ReplayPlugin))
        .init_resource::<Game>()
        // Includes `Game` in the checksums that a playback verifies.
        .simulate::<Game>()
        .add_systems(Phase::FixedUpdate, (move_ship, collect_coin));
    app
}

/// Returns the number of collected coins as text.
pub fn format_score(app: &App) -> String {
    format!("{} coins", app.world().resource::<Game>().coins)
}

/// Steers the ship by the mouse motion and moves it, three times as fast while Space is pressed.
fn move_ship(
    mut game: ResMut<Game>,
    keys: Res<ButtonInput<KeyCode>>,
    mouse: Res<AccumulatedMouseMotion>,
    time: Res<Time>,
) {
    game.heading = (game.heading + mouse.delta).normalize_or_zero();
    let speed = if keys.pressed(KeyCode::Space) {
        90.0
    } else {
        30.0
    };
    game.ship = game.ship + game.heading * speed * time.delta_secs();
}

/// Collects the coin if the ship is in range, and positions the next coin.
fn collect_coin(
    mut game: ResMut<Game>,
    seed: Res<ReplaySeed>,
    mut fixed_time: ResMut<Time<Fixed>>,
) {
    if game.ship.distance(game.coin) > 5.0 {
        return;
    }
    game.coins += 1;
    // Randomness must derive from `ReplaySeed`, so that a playback reproduces it.
    let random_bits = crc32fast::hash(&(seed.0 ^ u64::from(game.coins)).to_le_bytes());
    let [x, y, ..] = random_bits.to_le_bytes();
    game.coin = Vec2::new(x.into(), y.into());
    // A replay also reproduces a change of the timestep.
    if game.coins == 10 {
        fixed_time.set_timestep(Duration::from_millis(10));
    }
}

/// Adds a scripted player. Like real devices, it writes raw input messages once per frame.
pub fn scripted_player_plugin(app: &mut App) {
    app.add_systems(PreUpdate, write_scripted_input.before(InputSystems));
}

/// Moves the mouse towards the coin, and presses Space while the coin is far away.
fn write_scripted_input(
    game: Res<Game>,
    keys: Res<ButtonInput<KeyCode>>,
    mut mouse: MessageWriter<MouseMotion>,
    mut keyboard: MessageWriter<KeyboardInput>,
) {
    let offset_to_coin = game.coin - game.ship;
    if offset_to_coin.normalize_or_zero().dot(game.heading) < 0.99 {
        mouse.write(MouseMotion {
            delta: offset_to_coin.round(),
        });
    }
    let should_boost = offset_to_coin.length() > 40.0;
    if should_boost != keys.pressed(KeyCode::Space) {
        keyboard.write(KeyboardInput {
            key_code: KeyCode::Space,
            logical_key: Key::Space,
            state: if should_boost {
                ButtonState::Pressed
            } else {
                ButtonState::Released
            },
            text: None,
            repeat: false,
            window: Entity::PLACEHOLDER,
        });
    }
}
