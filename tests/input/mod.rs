//! Tests of the input latch, which gives each step the input that arrived since the previous step.

mod gamepad;
mod keyboard_mouse;
mod pointers;
mod press_filtering;

use crate::support::*;

const JUMP: KeyCode = KeyCode::Space;

fn describe_jump_key(keys: Res<ButtonInput<KeyCode>>) -> &'static str {
    describe_button(&keys, JUMP)
}

/// Creates a game, and a trace of the state of the `JUMP` key in each step.
fn create_traced_game() -> (App, Trace<&'static str>) {
    let mut app = create_game();
    let steps = Trace::from_system(&mut app, Phase::FixedUpdate, describe_jump_key);
    (app, steps)
}
