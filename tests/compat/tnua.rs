//! Compatibility with `bevy-tnua` on Rapier.
//!
//! Tnua's own Rapier backend needs the renderer, so this file has a minimal replacement. Like the
//! original, it reads the character's position from `GlobalTransform`.

use bevy::asset::AssetPlugin;
use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;
use bevy_tnua::builtins::{TnuaBuiltinJumpConfig, TnuaBuiltinWalkConfig};
use bevy_tnua::prelude::*;
use bevy_tnua_physics_integration_layer::TnuaPipelineSystems;
use bevy_tnua_physics_integration_layer::data_for_backends::{
    TnuaMotor, TnuaProximitySensor, TnuaProximitySensorOutput, TnuaRigidBodyTracker,
};

use super::taps::{JumpCount, assert_taps_arrive_once_and_replay};
use crate::support::*;

#[derive(TnuaScheme)]
#[scheme(basis = TnuaBuiltinWalk)]
enum Moves {
    Jump(TnuaBuiltinJump),
}

/// Copies the body's state to Tnua's tracker, and sets each sensor's distance to the floor.
fn update_sensors(
    character: Single<(
        Entity,
        &GlobalTransform,
        &Velocity,
        &mut TnuaRigidBodyTracker,
    )>,
    mut sensors: Query<&mut TnuaProximitySensor>,
) {
    let (entity, global_transform, velocity, mut tracker) = character.into_inner();
    (tracker.translation, tracker.velocity) =
        (global_transform.translation(), velocity.linear.extend(0.0));
    tracker.gravity = Vec3::NEG_Y * 9.81;
    for mut sensor in &mut sensors {
        // The floor is the plane y = 0.
        let proximity = global_transform.transform_point(sensor.cast_origin).y;
        sensor.output = (proximity <= sensor.cast_range).then_some(TnuaProximitySensorOutput {
            entity,
            proximity,
            normal: Dir3::Y,
            entity_linvel: Vec3::ZERO,
            entity_angvel: Vec3::ZERO,
        });
    }
}

/// Applies the output of Tnua's motor to the Rapier velocity.
fn apply_motor(character: Single<(&TnuaMotor, &mut Velocity)>, time: Res<Time>) {
    let (motor, mut velocity) = character.into_inner();
    velocity.linear += motor.lin.calc_boost(time.delta_secs()).truncate();
}

/// Walks along x, and jumps while Space or a gamepad's South button is pressed.
fn apply_controls(
    (keys, gamepads): (Res<ButtonInput<KeyCode>>, Query<&Gamepad>),
    mut controller: Single<&mut TnuaController<Moves>>,
) {
    controller.initiate_action_feeding();
    controller.basis.desired_motion = Vec3::X;
    if keys.pressed(KeyCode::Space)
        || gamepads
            .iter()
            .any(|gamepad| gamepad.pressed(GamepadButton::South))
    {
        controller.action(Moves::Jump(default()));
    }
}

/// Increments `JumpCount` in the step in which a jump starts.
fn count_jumps(controller: Single<&TnuaController<Moves>>, mut jump_count: ResMut<JumpCount>) {
    jump_count.0 += u64::from(controller.action_flow_status().just_starting().is_some());
}

/// Adds Rapier, Tnua, the minimal backend and one character.
fn add_game(app: &mut App) {
    app.add_plugins((AssetPlugin::default(), PhasesRapierPlugin::default()))
        .add_plugins(TnuaControllerPlugin::<Moves>::new(FixedUpdate))
        .init_resource::<JumpCount>()
        .add_systems(
            FixedUpdate,
            update_sensors.in_set(TnuaPipelineSystems::Sensors),
        )
        .add_systems(FixedUpdate, apply_controls.in_set(TnuaUserControlsSystems))
        .add_systems(
            FixedUpdate,
            (apply_motor, count_jumps).in_set(TnuaPipelineSystems::Motors),
        );
    let config = app.world_mut().add_asset(MovesConfig {
        basis: TnuaBuiltinWalkConfig {
            float_height: 1.0,
            speed: 3.0,
            ..default()
        },
        jump: TnuaBuiltinJumpConfig {
            height: 0.6,
            ..default()
        },
    });
    app.spawn((
        (
            TnuaController::<Moves>::default(),
            TnuaConfig::<Moves>(config),
        ),
        (RigidBody::Dynamic, Collider::ball(0.5), Velocity::zero()),
        (
            Transform::from_xyz(0.0, 1.0, 0.0),
            PreviousTransform::default(),
        ),
    ));
}

#[test]
fn every_tap_causes_one_jump_and_replays() {
    assert_taps_arrive_once_and_replay(2, 1_000, add_game);
}

#[test]
fn character_movement_is_bit_identical_at_any_frame_rate() {
    let [expected_positions, other_runs @ ..] = [100, 20, 30, 60].map(|fps| {
        let mut app = create_game();
        add_game(&mut app);
        let position_trace = Trace::from_system(
            &mut app,
            FixedLast,
            |transform: Single<&Transform, With<RigidBody>>| transform.translation,
        );
        let mut input = StepInput::default();
        for step in 0..300 {
            input.keys.held = Vec::from_iter((step % 100 > 70).then_some(KeyCode::Space));
            app.world_mut()
                .resource_mut::<FixedInput>()
                .inject(input.clone());
        }
        app.run_frames_at(fps, 3 * fps + 1);
        position_trace.take()[..300].to_vec()
    });
    assert!(
        expected_positions[299].x > 5.0
            && expected_positions.iter().any(|position| position.y > 1.4)
    );
    assert!(
        other_runs
            .iter()
            .all(|positions| *positions == expected_positions)
    );
}
