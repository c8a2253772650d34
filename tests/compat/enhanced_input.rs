//! Compatibility with `bevy_enhanced_input`.

use bevy_enhanced_input::prelude::*;

use super::taps::{JumpCount, assert_taps_arrive_once_and_replay};
use crate::support::*;

/// The input context that contains the `Jump` action.
#[derive(Component)]
struct OnFoot;

#[derive(InputAction)]
#[action_output(bool)]
struct Jump;

#[test]
fn fixed_schedule_context_receives_every_tap_and_replays() {
    assert_taps_arrive_once_and_replay(20, 70, |app| {
        let spawn_player = |mut commands: Commands| {
            let player = commands.spawn(OnFoot).id();
            let jump = (Action::<Jump>::new(), ActionOf::<OnFoot>::new(player));
            let jump = commands.spawn(jump).id();
            commands.spawn((Binding::from(KeyCode::Space), BindingOf(jump)));
            commands.spawn((Binding::from(GamepadButton::South), BindingOf(jump)));
        };
        app.add_plugins(EnhancedInputPlugin)
            .add_input_context_to::<FixedPreUpdate, OnFoot>()
            .add_observer(|_: On<Start<Jump>>, mut jump_count: ResMut<JumpCount>| jump_count.0 += 1)
            .add_systems(Startup, spawn_player);
    });
}
