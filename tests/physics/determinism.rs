//! A random scene and script give bit-identical results, independently of frame lengths, unrelated
//! archetypes, earlier levels and rollbacks.

use std::time::Duration;

use bevy::ecs::entity_disabling::Disabled;
use bevy_phases::Retired;
use proptest::prelude::*;

use super::*;

const STEP_COUNT: u64 = 70;

/// The number of positions in a step at which a script can run an action.
const POSITION_COUNT: usize = 7;

#[derive(Clone, Copy, Debug)]
enum ObjectKind {
    Plain,
    Damped,
    Compound,
    Asleep,
    Sensor,
    Controller,
    /// Has an impulse joint to the previous object.
    Hinged,
    /// Has a multibody joint to the previous object.
    Linked,
    /// Belongs to the second context.
    Isolated,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Spawn(ObjectKind),
    Despawn,
    Expire,
    Teleport,
    SetVelocity,
    Impulse,
    Wake,
    SetMotor,
    Pause,
    Disable,
}

/// A step, a position in that step, an action, and the bit mask of the objects that it applies to.
type ScriptEntry = (u64, usize, Action, u32);

/// The conditions of a run, none of which may affect the result.
#[derive(Clone, Debug, Default)]
struct Environment {
    /// Frame lengths in microseconds, which repeat.
    frame_micros: Vec<u64>,
    unrelated_archetype_count: usize,
    /// The bit masks of the objects that have `Unrelated<0>` and `PreviousTransform`.
    component_masks: [u32; 2],
    has_earlier_level: bool,
    /// The first step, the step count and the script of each run that is rolled back.
    mispredictions: Vec<(u64, u64, Vec<ScriptEntry>)>,
}

/// The active script, and the step count at which the clock pauses.
#[derive(Resource)]
struct ActiveScript(Vec<ScriptEntry>, u64);

#[derive(Resource, Reflect, Clone, Default)]
struct Scene {
    objects: Vec<Entity>,
    floors: Vec<Entity>,
    second_context: Option<Entity>,
    component_masks: [u32; 2],
    log: Vec<String>,
}

#[derive(Component)]
struct Unrelated<const N: usize>;

fn is_bit_set(mask: u32, index: usize) -> bool {
    mask >> (index % 32) & 1 == 1
}

/// Spawns an object of `kind` in the next cell of a grid.
fn spawn_object(world: &mut World, kind: ObjectKind) {
    use ObjectKind as Kind;

    let scene = world.resource::<Scene>();
    let (index, masks) = (scene.objects.len(), scene.component_masks);
    let second_link = RapierContextEntityLink(scene.second_context.unwrap());
    let previous = scene.objects.last().copied().filter(|&object| {
        world.get(object) == Some(&RigidBody::Dynamic) && world.get(object) != Some(&second_link)
    });
    let (column, row) = ((index % 4) as f32, (index / 4 % 5) as f32);
    let transform = create_transform(column * 0.85 + row * 0.1, 0.45 + row * 0.85);
    let collider = (create_cuboid(0.4, 0.4), ActiveEvents::COLLISION_EVENTS);
    let mut object = world.spawn((RigidBody::Dynamic, collider, Velocity::zero(), transform));
    let joint = create_hinge()
        .local_anchor1(create_vector(0.45, 0.0))
        .local_anchor2(create_vector(-0.45, 0.0));
    let create_child = |x| (Collider::ball(0.2), create_transform(x, 0.3));
    match (kind, previous) {
        (Kind::Damped, _) => object.insert(Damping {
            linear_damping: 0.5,
            angular_damping: 0.1,
        }),
        (Kind::Compound, _) => object.insert(children![
            create_child(0.3),
            (create_child(-0.2), Friction::new(0.9)),
            create_child(0.1)
        ]),
        (Kind::Asleep, _) => object.insert(Sleeping {
            sleeping: true,
            ..default()
        }),
        (Kind::Sensor, _) => object
            .remove::<RigidBody>()
            .insert((Sensor, Collider::ball(1.0))),
        (Kind::Controller, _) => object.insert((
            RigidBody::KinematicPositionBased,
            KinematicCharacterController::default(),
        )),
        (Kind::Hinged, Some(previous)) => object.insert(ImpulseJoint::new(previous, joint)),
        (Kind::Linked, Some(previous)) => object.insert(MultibodyJoint::new(previous, joint)),
        (Kind::Isolated, _) => object.insert(second_link),
        _ => &mut object,
    };
    if is_bit_set(masks[0], index) {
        object.insert(Unrelated::<0>);
    }
    if is_bit_set(masks[1], index) {
        object.insert(PreviousTransform::default());
    }
    let object = object.id();
    world.resource_mut::<Scene>().objects.push(object);
}

fn toggle_marker<C: Component + Default>(object: &mut EntityWorldMut) {
    match object.contains::<C>() {
        true => object.remove::<C>(),
        false => object.insert(C::default()),
    };
}

/// Applies `action` to the live objects in `mask`. For a spawn, `mask` selects a count from 1 to 3.
fn apply_action(world: &mut World, action: Action, mask: u32) {
    if let Action::Spawn(kind) = action {
        return (0..=mask % 3).for_each(|_| spawn_object(world, kind));
    }
    let objects = world.resource::<Scene>().objects.clone();
    for (index, object) in objects.into_iter().enumerate() {
        let Ok(mut object) = world.get_entity_mut(object) else {
            continue;
        };
        match action {
            _ if !is_bit_set(mask, index) || object.contains::<Retired>() => {}
            Action::Despawn => object.retire(),
            Action::Expire => _ = object.insert(Ttl::new(ms(30))),
            Action::Teleport => object.get_mut::<Transform>().unwrap().translation.y += 0.3,
            Action::SetVelocity => {
                object.get_mut::<Velocity>().unwrap().linear.x = index as f32 % 3.0 - 1.0;
            }
            Action::Impulse => _ = object.insert(create_impulse(0.3, 1.0)),
            Action::Wake if let Some(mut state) = object.get_mut::<Sleeping>() => {
                state.sleeping = false;
            }
            Action::SetMotor if let Some(mut joint) = object.get_mut::<ImpulseJoint>() => {
                joint.data = create_hinge().motor_velocity(2.0, 1.0).into();
            }
            Action::Pause => toggle_marker::<Paused>(&mut object),
            Action::Disable => toggle_marker::<Disabled>(&mut object),
            Action::Spawn(_) | Action::Wake | Action::SetMotor => {}
        }
    }
}

/// Spawns a floor in each context, and an object for each of `kinds`.
fn spawn_level(world: &mut World, kinds: &[ObjectKind]) {
    let second_link = RapierContextEntityLink(world.resource::<Scene>().second_context.unwrap());
    let first_floor = world.spawn(create_floor()).id();
    let second_floor = world.spawn((create_floor(), second_link)).id();
    world.resource_mut::<Scene>().floors = vec![first_floor, second_floor];
    kinds.iter().for_each(|kind| spawn_object(world, *kind));
}

/// Logs the collision messages of a step and the state of each object, by object index.
fn log_step(
    mut scene: ResMut<Scene>,
    mut collisions: MessageReader<CollisionEvent>,
    states: Query<(&Transform, &Velocity)>,
    parents: Query<&ChildOf>,
) {
    let Scene { objects, log, .. } = &mut *scene;
    let identify = |collider| {
        let index = objects.iter().position(|object| *object == collider);
        index.ok_or(parents.contains(collider))
    };
    for message in collisions.read() {
        let (CollisionEvent::Started(a, b, flags) | CollisionEvent::Stopped(a, b, flags)) =
            *message;
        let has_started = matches!(message, CollisionEvent::Started(..));
        let (a, b) = (identify(a), identify(b));
        log.push(format!("{a:?} {b:?} {has_started} {flags:?}"));
    }
    // `Debug` prints a float losslessly, so equal lines mean equal bits.
    for object in objects {
        log.push(format!("{:?}", states.get(*object).ok()));
    }
}

/// Adds a system at each position that runs the entries of the [`ActiveScript`], whose steps count
/// from `first_step`.
fn add_script_systems(app: &mut App, first_step: u64) {
    use Phase::{FixedFirst, FixedLast, FixedPostUpdate, FixedPreUpdate, FixedUpdate};

    let phases = [
        FixedFirst,
        FixedPreUpdate,
        FixedUpdate,
        FixedPostUpdate,
        FixedLast,
    ];
    for position in 0..POSITION_COUNT {
        let system = move |world: &mut World| {
            let step = world.resource::<FixedStepCount>().get() - first_step;
            for entry in world.resource::<ActiveScript>().0.clone() {
                if (entry.0, entry.1) == (step, position) {
                    apply_action(world, entry.2, entry.3);
                }
            }
        };
        match phases.get(position) {
            Some(&phase) => app.add_systems(phase, system),
            None if position == phases.len() => {
                let after_sync = system.after(PhysicsSet::SyncBackend);
                app.add_systems(FixedUpdate, after_sync.before(PhysicsSet::StepSimulation))
            }
            None => app.add_systems(FixedUpdate, system.after(PhaseSystems::PhysicsStep)),
        };
    }
}

fn move_controllers(mut controllers: Query<&mut KinematicCharacterController>) {
    for mut controller in &mut controllers {
        controller.translation = Some(create_vector(-0.02, -0.01));
    }
}

fn pause_at_end(
    script: Res<ActiveScript>,
    count: Res<FixedStepCount>,
    mut time: ResMut<Time<Virtual>>,
) {
    if count.get() == script.1 {
        time.pause();
    }
}

/// Runs `script` on a level of `kinds` for [`STEP_COUNT`] steps, and returns the log.
fn run_scene(
    kinds: &[ObjectKind],
    script: &[ScriptEntry],
    environment: &Environment,
) -> Vec<String> {
    let mut app = create_physics_app();
    let second_context = Some(app.spawn(RapierContextSimulation::default()));
    let create_scene = || Scene {
        second_context,
        component_masks: environment.component_masks,
        ..default()
    };
    use_single_threaded_executors(&mut app)
        .insert_resource(create_scene())
        .simulate::<Scene>()
        .run_startup();
    if environment.has_earlier_level {
        let earlier_kinds = [kinds, &[ObjectKind::Sensor, ObjectKind::Plain]].concat();
        spawn_level(app.world_mut(), &earlier_kinds[1..]);
        app.run_frames([33; 5]);
        let earlier = std::mem::replace(&mut *app.world_mut().resource_mut(), create_scene());
        despawn_all(&mut app, [earlier.objects, earlier.floors].concat());
        app.run_frames([0, 0]);
        let world = app.world_mut();
        world.resource_mut::<Messages<CollisionEvent>>().clear();
    }
    let spawners: [fn(&mut App) -> Entity; 3] = [
        |app| app.spawn(Unrelated::<1>),
        |app| app.spawn(Unrelated::<2>),
        |app| app.spawn((Unrelated::<1>, Unrelated::<2>)),
    ];
    for spawn_unrelated in &spawners[..environment.unrelated_archetype_count] {
        spawn_unrelated(&mut app);
    }
    spawn_level(app.world_mut(), kinds);

    let first_step = app.step_count();
    add_script_systems(&mut app, first_step);
    app.add_systems(Phase::FixedUpdate, move_controllers)
        .add_systems(Phase::FixedLast, log_step)
        .add_hook(Hook::AfterStep, pause_at_end);
    let run_until = |app: &mut App, end_step: u64, script: &[ScriptEntry]| {
        app.insert_resource(ActiveScript(script.to_vec(), first_step + end_step));
        app.virtual_time_mut().unpause();
        let mut frames = environment.frame_micros.iter().chain(&[10_000]).cycle();
        while app.step_count() < first_step + end_step {
            app.run_frame(Duration::from_micros(*frames.next().unwrap()));
        }
    };
    for (start_step, length, mut mispredicted) in environment.mispredictions.clone() {
        run_until(&mut app, start_step, script);
        let checkpoint = app.checkpoint().unwrap();
        let now = checkpoint.steps() - first_step;
        for (step, ..) in &mut mispredicted {
            *step = now + *step % length;
        }
        run_until(&mut app, now + length, &mispredicted);
        app.rollback_to(&checkpoint).unwrap();
    }
    run_until(&mut app, STEP_COUNT, script);
    std::mem::take(&mut app.world_mut().resource_mut::<Scene>().log)
}

fn generate_kind() -> impl Strategy<Value = ObjectKind> {
    use ObjectKind::*;
    prop::sample::select(vec![
        Plain, Damped, Compound, Asleep, Sensor, Controller, Hinged, Linked, Isolated,
    ])
}

fn generate_entry() -> impl Strategy<Value = ScriptEntry> {
    use Action::*;
    let modification = prop::sample::select(vec![
        Despawn,
        Expire,
        Teleport,
        SetVelocity,
        Impulse,
        Wake,
        SetMotor,
        Pause,
        Disable,
    ]);
    let action = prop_oneof![1 => generate_kind().prop_map(Spawn), 4 => modification];
    let mask = any::<[u32; 2]>().prop_map(|[a, b]| a & b);
    (0..STEP_COUNT, 0..POSITION_COUNT, action, mask)
}

fn generate_environment() -> impl Strategy<Value = Environment> {
    use prop::collection::vec;
    let frames = vec(prop_oneof![500..5_000u64, 500..90_000u64], 1..8);
    let mispredictions = vec((0..STEP_COUNT, 1..12u64, vec(generate_entry(), 0..5)), 0..4);
    let masks = any::<[u32; 2]>();
    (frames, 0..4usize, masks, any::<bool>(), mispredictions).prop_map(|mut fields| {
        fields.4.sort_by_key(|(start_step, ..)| *start_step);
        Environment {
            frame_micros: fields.0,
            unrelated_archetype_count: fields.1,
            component_masks: fields.2,
            has_earlier_level: fields.3,
            mispredictions: fields.4,
        }
    })
}

proptest! {
    #![proptest_config(create_seeded_config(20))]

    #[test]
    fn transforms_and_collisions_depend_only_on_the_script(
        kinds in prop::collection::vec(generate_kind(), 8..18),
        script in prop::collection::vec(generate_entry(), 0..24),
        environment in generate_environment(),
    ) {
        let expected = run_scene(&kinds, &script, &Environment::default());
        let actual = run_scene(&kinds, &script, &environment);
        prop_assert!(expected.iter().any(|line| line.contains(" true ")));
        assert_same_lines(&expected, &actual);
    }
}

#[test]
fn change_tick_of_an_unmoved_collider_has_no_effect() {
    use ObjectKind::*;
    let kinds = [
        Asleep, Linked, Plain, Hinged, Plain, Compound, Linked, Hinged,
    ];
    let script = [
        (13, 0, Action::SetMotor, 8_400_768),
        (42, 0, Action::Pause, 298_066_848),
        (28, 0, Action::Pause, 1_677_730_336),
    ];
    let environment = Environment {
        frame_micros: vec![22_778],
        has_earlier_level: true,
        ..default()
    };
    assert!(run_scene(&kinds, &script, &environment) == run_scene(&kinds, &script, &default()));
}
