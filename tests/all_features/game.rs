//! A game that uses every feature and logs everything that its fixed systems observe.

use std::collections::BTreeSet;

use bevy::input::keyboard::Key;
use bevy::input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll};
use bevy::window::PrimaryWindow;
use bevy_phases::SequenceCue;
use bevy_phases_rapier2d::PhasesRapierPlugin;
use bevy_rapier2d::prelude::*;

use crate::support::*;

/// The values that the fixed systems observed. Two runs are equal if their logs are.
#[derive(Resource, Reflect, Clone, Default)]
pub struct Log(pub Vec<String>);

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Mode {
    #[default]
    Play,
    Menu,
    Reset,
}

/// A stable identifier and sort key for an entity. Entity IDs and query iteration order may differ
/// between runs.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Hero,
    Turret,
    Muzzle,
    Item,
    Drone,
    Crate(u8),
    Ball(u8),
    Shot(u64),
}

#[derive(Component, Clone)]
struct Shot;

#[derive(Component, Reflect, Clone)]
struct Heat(f32);

/// A message that contains the index of the step in which a shot was fired.
#[derive(Message, Clone, Debug)]
struct Hit(u64);

/// Creates a game with states, 2D and 3D physics, sequences, interpolation, messages and multi-rate
/// systems.
pub fn create_full_game() -> App {
    let mut app = create_game();
    app.spawn((Window::default(), PrimaryWindow));
    use_single_threaded_executors(&mut app)
        .add_plugins((SequencePlugin, StateStackPlugin::<Mode>::default()))
        .add_plugins(PhasesRapierPlugin::default())
        .add_plugins(bevy_phases_rapier3d::PhasesRapierPlugin::default())
        .init_state::<Mode>()
        .init_resource::<Log>()
        .add_message::<Hit>()
        .simulate::<Log>()
        .simulate::<Role>()
        .simulate::<Heat>()
        .ease::<Heat>(|from, to, alpha| Heat(from.0.lerp(to.0, alpha)))
        .simulate_message::<Hit>()
        .latch_buttons::<char>()
        .add_observer(|event: On<SequenceCue>, mut log: ResMut<Log>| {
            log.0.push(event.cue.to_string());
        })
        .add_systems(OnEnter(Mode::Play), (spawn_level, spawn_balls).chain())
        .add_systems(OnEnter(Mode::Reset), |mut next: ResMut<NextState<Mode>>| {
            next.set(Mode::Play);
        })
        .add_systems(
            FixedPreUpdate,
            (log_transforms, log_changes, log_input, log_hits).chain(),
        )
        .add_systems(
            Phase::FixedFirst,
            (
                log_removals.every(5),
                log_collisions.every(3),
                log_changes.every(6),
            ),
        )
        .add_systems(
            Phase::FixedUpdate,
            (move_hero, fire_shot, carry_item).run_if(in_state(Mode::Play)),
        )
        .add_systems(Phase::FixedUpdate, (log_hits.every(4), change_mode))
        .add_systems(
            Phase::FixedUpdate,
            (add_heat.every(2), move_drone.spanning_with_offset(5, 2)),
        )
        .add_systems(Phase::FixedPreUpdate, log_interpolation)
        .add_systems(Phase::FixedLast, log_hits.every_with_offset(7, 3))
        // A frame system that reads messages must not affect the simulation.
        .add_systems(
            Update,
            (|mut hits: MessageReader<Hit>| hits.clear()).every(3),
        );
    #[cfg(feature = "animation")]
    app.add_plugins(SpriteAnimationPlugin).add_systems(
        Phase::FixedLast,
        |animation: Single<&SpriteAnimation>, mut log: ResMut<Log>| {
            log.0.push(format!("sprite {}", animation.index()));
        },
    );
    app
}

/// Spawns the 2D bodies, the drone, the item and the hero's hierarchy.
fn spawn_level(mut commands: Commands) {
    let interpolated = PreviousTransform::default();
    commands.spawn((
        StateMember(Mode::Play),
        Collider::cuboid(500.0, 1.0),
        Transform::from_xyz(0.0, -3.0, 0.0),
    ));
    for index in 0..6 {
        let transform =
            Transform::from_xyz(f32::from(index) * 0.7, f32::from(index % 2) - 1.5, 0.0);
        let body = (
            RigidBody::Dynamic,
            Collider::cuboid(0.5, 0.5),
            ActiveEvents::COLLISION_EVENTS,
        );
        commands.spawn((
            Role::Crate(index),
            StateMember(Mode::Play),
            body,
            transform,
            interpolated,
        ));
    }
    commands.spawn((
        (
            Role::Drone,
            StateMember(Mode::Play),
            PreviousTransform::spanning(5),
        ),
        (Heat(0.0), Eased::<Heat>::default()),
    ));
    let cue_loop = Sequence::new("beat").forever(|sequence| sequence.wait(ms(73)).emit("cue"));
    commands.spawn((
        Role::Item,
        StateMember(Mode::Play),
        Transform::from_xyz(9.0, 1.0, 0.0),
    ));
    commands.spawn((
        (Role::Hero, StateMember(Mode::Play), interpolated),
        SequencePlayer::new(&cue_loop, SequenceClock::Fixed),
        #[cfg(feature = "animation")]
        SpriteAnimation::looping(&SpriteClip::uniform(0..5, ms(23))),
        children![(
            Role::Turret,
            interpolated,
            children![(Role::Muzzle, Transform::from_xyz(2.0, 0.0, 0.0))]
        )],
    ));
}

/// Spawns the 3D bodies.
fn spawn_balls(mut commands: Commands) {
    use bevy_rapier3d::prelude::{Collider, RigidBody};

    let floor = (
        Collider::cuboid(9.0, 1.0, 9.0),
        Transform::from_xyz(0.0, -1.0, 0.0),
    );
    commands.spawn((StateMember(Mode::Play), floor));
    for index in 0..3 {
        let transform =
            Transform::from_translation(Vec3::new(0.1, 0.9, 0.2) * f32::from(index + 1));
        let body = (RigidBody::Dynamic, Collider::ball(0.5), transform);
        commands.spawn((Role::Ball(index), StateMember(Mode::Play), body));
    }
}

/// Logs the moved and added entities, and the order of each entity's children.
fn log_changes(
    moved: Query<&Role, Changed<Transform>>,
    added: Query<&Role, Added<Role>>,
    parents: Query<(&Role, &Children)>,
    roles: Query<&Role>,
    mut log: ResMut<Log>,
) {
    // Sort with a `BTreeSet`: the query's `sort` would compare change ticks with the world's last
    // tick instead of the system's.
    let (moved, added) = (BTreeSet::from_iter(&moved), BTreeSet::from_iter(&added));
    log.0.push(format!("moved {moved:?} new {added:?}"));
    for (parent, children) in parents.iter().sort::<&Role>() {
        let children = Vec::from_iter(children.iter().map(|child| roles.get(child).ok()));
        log.0.push(format!("{parent:?} has {children:?}"));
    }
}

fn move_hero(
    mut roles: Query<(&Role, &mut Transform)>,
    (motion, gamepad): (Res<AccumulatedMouseMotion>, Option<Single<&Gamepad>>),
    time: Res<Time>,
) {
    let stick = gamepad.map_or(0.0, |gamepad| gamepad.left_stick().x);
    for (role, mut transform) in &mut roles {
        match role {
            Role::Hero => transform.translation.x += motion.delta.x + stick,
            Role::Turret => transform.rotate_z(time.delta_secs() * 7.0),
            _ => {}
        }
    }
}

fn move_drone(mut drone: Single<&mut Transform, With<Heat>>, time: Res<Time>) {
    drone.translation.y += time.delta_secs() * time.elapsed_secs();
}

fn add_heat(mut heat: Single<&mut Heat>, motion: Res<AccumulatedMouseMotion>) {
    heat.0 += motion.delta.x;
}

/// Logs the drone's interpolated position and `Heat`. A multi-step interpolation keeps state
/// between steps, so its result must be the same in every run.
fn log_interpolation(
    drone: Single<(&Transform, &PreviousTransform, Ref<Heat>)>,
    mut log: ResMut<Log>,
) {
    let (transform, previous, heat) = drone.into_inner();
    let lag = transform.translation.y - previous.eased(transform, 0.5).translation.y;
    log.0
        .push(format!("lag {lag} heat {} {}", heat.0, heat.is_changed()));
}

/// On a left click, spawns a shot at the muzzle and writes a `Hit`. The `Hit` is delayed if the
/// step index is a multiple of 4.
fn fire_shot(
    (mouse, count): (Res<ButtonInput<MouseButton>>, Res<FixedStepCount>),
    roles: Query<(&Role, &GlobalTransform)>,
    mut commands: Commands,
) {
    let step = count.get();
    if mouse.just_pressed(MouseButton::Left)
        && let Some((_, muzzle)) = roles.iter().find(|(role, _)| **role == Role::Muzzle)
    {
        commands.spawn((
            (
                Role::Shot(step),
                Shot,
                StateMember(Mode::Play),
                Ttl::new(ms(45)),
            ),
            (muzzle.compute_transform(), PreviousTransform::default()),
            (
                RigidBody::Dynamic,
                Collider::ball(0.3),
                Velocity::linear(Vec2::NEG_Y * 40.0),
            ),
        ));
        match step % 4 {
            0 => {
                _ = commands
                    .delayed()
                    .duration(ms(step % 9 * 11))
                    .write_message(Hit(step));
            }
            _ => _ = commands.write_message(Hit(step)),
        }
    }
}

/// Parents the item to the turret while the `'c'` action is pressed.
fn carry_item(
    actions: Res<ButtonInput<char>>,
    roles: Query<(Entity, &Role)>,
    mut commands: Commands,
) {
    let find_entity = |role| roles.iter().find(|(_, other)| **other == role).unwrap().0;
    if actions.just_pressed('c') {
        commands
            .entity(find_entity(Role::Item))
            .set_parent_in_place(find_entity(Role::Turret));
    } else if actions.just_released('c') {
        commands
            .entity(find_entity(Role::Item))
            .remove_parent_in_place();
    }
}

/// Toggles the menu on Escape, and resets the level on R.
fn change_mode(
    (keys, mode): (Res<ButtonInput<KeyCode>>, Res<State<Mode>>),
    mut stack: ResMut<StateStack<Mode>>,
    mut next: ResMut<NextState<Mode>>,
) {
    match (mode.get(), keys.just_pressed(KeyCode::Escape)) {
        (Mode::Play, true) => stack.push(Mode::Menu),
        (Mode::Menu, true) => stack.pop(),
        _ if keys.just_pressed(KeyCode::KeyR) => next.set(Mode::Reset),
        _ => {}
    }
}

/// Logs the time, the state, and each entity's exact `GlobalTransform`, pause flag and `Ttl`.
fn log_transforms(
    roles: Query<(&Role, &GlobalTransform, Has<Paused>, Option<&Ttl>)>,
    (mode, time): (Res<State<Mode>>, Res<Time>),
    mut log: ResMut<Log>,
) {
    log.0
        .push(format!("{:?} in {:?}", time.elapsed(), mode.get()));
    for (role, global, is_paused, ttl) in roles.iter().sort::<&Role>() {
        // Adding 0.0 normalizes -0.0, because Bevy does not overwrite a value with one that differs
        // only in the sign of a zero.
        let bits = global
            .affine()
            .to_cols_array()
            .map(|value| (value + 0.0).to_bits());
        log.0
            .push(format!("{role:?} {bits:x?} {is_paused} {ttl:?}"));
    }
}

fn log_input(
    (keys, scroll, touches): (
        Res<ButtonInput<Key>>,
        Res<AccumulatedMouseScroll>,
        Res<Touches>,
    ),
    window: Single<&Window>,
    mut log: ResMut<Log>,
) {
    let (key, cursor) = (describe_button(&keys, Key::Enter), window.cursor_position());
    let touch = (
        touches.get_pressed(0),
        touches.just_pressed(0),
        touches.just_released(0),
    );
    log.0
        .push(format!("{key} {} {cursor:?} {touch:?}", scroll.delta));
}

fn log_hits(mut hits: MessageReader<Hit>, mut log: ResMut<Log>) {
    log.0
        .extend(hits.read().map(|hit| format!("hit {}", hit.0)));
}

fn log_removals(mut shots: Removed<Shot>, mut log: ResMut<Log>) {
    log.0.extend(shots.read().map(|_| "removal".to_string()));
}

fn log_collisions(mut collisions: MessageReader<CollisionEvent>, mut log: ResMut<Log>) {
    let started = collisions
        .read()
        .map(|event| matches!(event, CollisionEvent::Started(..)));
    log.0
        .extend(started.map(|is_start| format!("contact {is_start}")));
}
