//! The heads-up display: the controls, the score and the replay status.

use bevy::prelude::*;
use bevy_phases::prelude::*;

use crate::level::Score;
use crate::tools::InterpolationEnabled;

const CONTROLS_HELP: &str = "A D run   Space jump   F shoot   R rewind   P menu\n\
                    I interpolation   T 10 Hz   H stall   B bodies";

/// Marks the text entity of the display.
#[derive(Component)]
struct Hud;

/// Spawns the display in the top right corner.
pub fn plugin(app: &mut App) {
    let top_right_node = Node {
        position_type: PositionType::Absolute,
        top: px(16),
        right: px(20),
        ..default()
    };
    app.world_mut().spawn((
        (Hud, top_right_node, Text::default()),
        (
            TextFont::from_font_size(16.0),
            TextLayout::justify(Justify::Right),
        ),
    ));
    app.add_systems(Phase::PostUpdate, update_hud);
}

/// Updates the text. `set_if_neq` avoids a new text layout in frames in which nothing changed.
fn update_hud(
    mut hud: Single<&mut Text, With<Hud>>,
    score: Res<Score>,
    interpolation: Res<InterpolationEnabled>,
    replay_status: Res<ReplayStatus>,
) {
    let interpolation_text = if interpolation.0 {
        ""
    } else {
        "interpolation is off\n"
    };
    let replay_text = match *replay_status {
        ReplayStatus::Recording { .. } => "recording".into(),
        ReplayStatus::Finished { steps } => format!("all {steps} steps match"),
        ReplayStatus::Mismatch { step } => format!("step {step} differs"),
        _ => String::new(),
    };
    hud.set_if_neq(Text(format!(
        "{CONTROLS_HELP}\n\n{} coins\n{interpolation_text}{replay_text}",
        score.0
    )));
}
