//! A pause menu on the state stack. Virtual time is paused while the menu animates in real time.

use std::time::Duration;

use bevy::prelude::*;
use bevy_phases::prelude::*;

use crate::camera::VIEW_SIZE;

/// The states on the stack. `Menu` is pushed on top of `Play`.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    #[default]
    Play,
    Menu,
}

/// Adds the state stack, and pauses virtual time while `Screen::Play` is covered.
pub fn plugin(app: &mut App) {
    // Pausing the clock instead of the entities keeps the pause out of a recording, and allows
    // single-stepping while paused.
    app.init_state::<Screen>()
        .not_simulated::<Screen>()
        .add_plugins(StateStackPlugin::<Screen>::default())
        .add_systems(OnBlur(Screen::Play), |mut time: ResMut<Time<Virtual>>| {
            time.pause();
        })
        .add_systems(OnFocus(Screen::Play), |mut time: ResMut<Time<Virtual>>| {
            time.unpause();
        })
        .add_systems(OnEnter(Screen::Menu), spawn_menu)
        .add_systems(Phase::PreUpdate, toggle_menu);
}

/// Pushes or pops `Screen::Menu` when P, Escape or a gamepad's Start button is pressed.
fn toggle_menu(
    keys: Res<ButtonInput<KeyCode>>,
    gamepads: Query<&Gamepad>,
    mut stack: ResMut<StateStack<Screen>>,
) {
    if keys.any_just_pressed([KeyCode::KeyP, KeyCode::Escape])
        || gamepads
            .iter()
            .any(|gamepad| gamepad.just_pressed(GamepadButton::Start))
    {
        match stack.covered() {
            [] => stack.push(Screen::Menu),
            _ => stack.pop(),
        }
    }
}

/// Spawns a translucent backdrop, the title and a blinking hint.
fn spawn_menu(camera: Single<Entity, With<Camera>>, mut commands: Commands) {
    let blink = Sequence::new("blink").forever(|sequence| {
        sequence
            .wait(Duration::from_millis(600))
            .call(|world, label| {
                if let Some(mut visibility) = world.get_mut::<Visibility>(label) {
                    visibility.toggle_inherited_hidden();
                }
            })
    });
    commands.spawn((
        // `StateMember` despawns the menu when its state is popped.
        (StateMember(Screen::Menu), ChildOf(*camera)),
        Sprite::from_color(Color::BLACK.with_alpha(0.55), VIEW_SIZE * 4.0),
        Transform::from_xyz(0.0, 0.0, 10.0),
        children![
            (
                Text2d::new("PAUSED"),
                TextFont::from_font_size(72.0),
                Transform::from_xyz(0.0, 90.0, 1.0)
            ),
            (
                Text2d::new("P resumes"),
                Transform::from_xyz(0.0, 30.0, 1.0),
                SequencePlayer::new(&blink, SequenceClock::Presentation),
            ),
        ],
    ));
}
