//! Divergence attribution: each test injects one known cause of nondeterminism among about twenty
//! deterministic systems, and checks the report.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use bevy::diagnostic::{FrameCount, FrameCountPlugin};
use bevy::time::common_conditions::on_timer;
use bevy_phases::{Difference, Variation};

use crate::replay::harness::*;
use crate::support::*;

#[derive(Component, Reflect, Clone)]
#[require(Fuel, Transform)]
struct Ship(u32);

#[derive(Component, Reflect, Clone, Default)]
struct Fuel {
    litres: f32,
}

#[derive(Component, Reflect, Clone)]
struct Shield;

#[derive(Component, Reflect, Clone)]
struct Escorts(Entity);

#[derive(Resource, Reflect, Clone, Default)]
struct Score(u32);

/// Adds `count` deterministic systems, numbered from `first_index`. They write the same types as
/// the faulty systems, so declared access alone cannot identify the faulty one.
fn add_deterministic_systems(app: &mut App, first_index: u32, count: u32) {
    for index in first_index..first_index + count {
        let update_all = move |mut ships: Query<(&mut Fuel, &mut Transform)>,
                               mut score: ResMut<Score>| {
            score.0 = score.0.wrapping_mul(3).wrapping_add(index);
            for (mut fuel, mut transform) in &mut ships {
                fuel.litres += 1.0;
                transform.translation.x += fuel.litres;
            }
        };
        app.add_systems(
            Phase::FixedUpdate,
            update_all.named(format!("deterministic {index}")),
        );
    }
}

/// Inserts or removes the `Shield` of ship 2, which moves the ship between tables.
fn toggle_shield(ships: Query<(Entity, &Ship, Has<Shield>)>, mut commands: Commands) {
    for (entity, _, has_shield) in ships.iter().filter(|(_, ship, _)| ship.0 == 2) {
        match has_shield {
            true => commands.entity(entity).remove::<Shield>(),
            false => commands.entity(entity).insert(Shield),
        };
    }
}

/// Creates a game with four ships, and calls `inject_fault` between two groups of nine
/// deterministic systems.
fn create_fleet_game(inject_fault: &impl Fn(&mut App)) -> App {
    create_replay_game(|app| {
        app.add_plugins(FrameCountPlugin)
            .init_resource::<Score>()
            .simulate::<Score>()
            .simulate::<Ship>()
            .simulate::<Fuel>()
            .simulate::<Shield>()
            .simulate::<Escorts>();
        for (index, name) in (0..).zip(["Ada", "Bea", "Cat", "Dot"]) {
            app.spawn((Ship(index), Name::new(name)));
        }
        add_deterministic_systems(app, 0, 9);
        inject_fault(app);
        add_deterministic_systems(app, 9, 9);
        app.add_systems(Phase::FixedUpdate, toggle_shield.every(4));
    })
}

/// Records 40 steps of the game with `inject_fault`, and runs the check `config` on the replay.
fn run_check(inject_fault: impl Fn(&mut App), config: DeterminismCheck) -> Result<(), Divergence> {
    let replay = record_replay(create_fleet_game(&inject_fault), |app| {
        app.run_frames([10; 40]);
    });
    config.run(|| create_fleet_game(&inject_fault), &replay)
}

/// Returns the difference that the default check finds. Panics on any other result.
fn find_difference(inject_fault: impl Fn(&mut App)) -> Difference {
    match run_check(inject_fault, default()) {
        Err(Divergence::Found(difference)) => *difference,
        other => panic!("expected `Divergence::Found`, got {other:?}"),
    }
}

fn is_at_or_after_step(step: u64) -> impl Fn(Res<FixedStepCount>) -> bool {
    move |count| count.get() >= step
}

/// Runs `faulty_system` in `FixedUpdate` from step 15, asserts that the check attributes the
/// divergence to that system alone, and returns the difference.
fn find_difference_in_system<M>(
    faulty_system: impl IntoScheduleConfigs<bevy::ecs::system::ScheduleSystem, M> + Copy,
) -> Difference {
    let difference = find_difference(|app| {
        app.add_systems(
            Phase::FixedUpdate,
            faulty_system
                .run_if(is_at_or_after_step(15))
                .named("faulty"),
        );
    });
    assert_contains_all(&difference, &["system  faulty, in FixedUpdate"]);
    assert!(
        difference.suspects.is_empty() && !difference.is_outside_steps,
        "{difference}"
    );
    difference
}

#[test]
fn deterministic_game_passes() {
    run_check(|_| (), default()).unwrap();
}

#[test]
fn reports_local_that_is_not_rolled_back() {
    fn faulty_system(mut runs: Local<u32>, mut score: ResMut<Score>) {
        *runs += 1;
        score.0 ^= *runs;
    }

    let difference = find_difference_in_system(faulty_system);
    assert_eq!(
        (difference.variation, &difference.entity),
        (Variation::Rollbacks, &None)
    );
    assert_contains_all(difference, &["Score.0", "`Local`"]);
    let inject_fault = |app: &mut App| _ = app.add_systems(Phase::FixedUpdate, faulty_system);
    run_check(inject_fault, DeterminismCheck::without_rollbacks()).unwrap();
}

#[test]
fn reports_removed_components_reader() {
    fn faulty_system(mut removed: RemovedComponents<Shield>, mut fuel: Query<&mut Fuel>) {
        removed
            .read()
            .for_each(|entity| fuel.get_mut(entity).unwrap().litres -= 9.0);
    }

    let difference = find_difference_in_system(faulty_system);
    assert_contains_all(difference, &["\"Cat\"", "Fuel.litres", "RemovedComponents"]);
}

#[test]
fn reports_query_order_dependence() {
    let difference = find_difference_in_system(|mut fuel: Query<&mut Fuel>| {
        (1..)
            .zip(&mut fuel)
            .for_each(|(rank, mut fuel)| fuel.litres += rank as f32);
    });
    assert_eq!(
        (difference.step, difference.variation),
        (15, Variation::QueryOrder)
    );
    assert_contains_all(difference, &["Fuel.litres", "order of a query"]);
}

#[test]
fn reports_query_order_dependence_through_command() {
    let difference =
        find_difference_in_system(|ships: Query<Entity, With<Ship>>, mut commands: Commands| {
            commands.spawn(Escorts(ships.iter().next().unwrap()));
        });
    assert_contains_all(difference, &["Escorts", "by a command"]);
}

#[test]
fn reports_real_time_dependence() {
    let difference = find_difference_in_system(
        |mut ships: Query<(&Ship, &mut Transform)>, time: Res<Time<Real>>| {
            let mut ship = ships.iter_mut().find(|(ship, _)| ship.0 == 1).unwrap().1;
            ship.translation.y += time.delta().as_millis() as f32;
        },
    );
    let entity = difference.entity.clone().unwrap();
    let expected = format!(
        "the simulation diverges in step 15, with five frames for each step

  system  faulty, in FixedUpdate
  entity  {entity}
  value   Transform.translation.y
            10.0  with one step in each frame
            2.0   with five frames for each step

`faulty` reads `Time<Real>`, which advances per frame. In a fixed system, read `Time`."
    );
    assert_eq!(difference.to_string(), expected);
    assert_contains_all(entity, &["Bea"]);
}

#[test]
fn user_crate_with_bevy_prefix_is_not_classified_as_engine() {
    let is_reported_as_engine = |name: &'static str| {
        let add_real_time = |mut score: ResMut<Score>, time: Res<Time<Real>>| {
            score.0 ^= time.delta().subsec_millis();
        };
        let difference = find_difference(|app| {
            _ = app.add_systems(Phase::FixedUpdate, add_real_time.named(name));
        });
        difference.to_string().contains("This is an engine system")
    };
    assert!(!is_reported_as_engine("bevy_game::drift"));
    assert!(is_reported_as_engine("bevy_rapier2d::drift"));
}

#[test]
fn reports_frame_count_in_run_condition() {
    let is_odd = |frames: Res<FrameCount>| frames.0 % 2 == 1;
    let add_bonus = |mut score: ResMut<Score>| score.0 ^= 64;
    let difference = find_difference(|app| {
        _ = app.add_systems(
            Phase::FixedUpdate,
            add_bonus.run_if(is_odd).named("add_bonus"),
        );
    });
    assert_contains_all(difference, &["system  add_bonus", "Score.0", "frame count"]);
}

#[test]
fn reports_difference_between_identical_runs() {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    let difference = find_difference_in_system(|mut score: ResMut<Score>| {
        score.0 ^= COUNTER.fetch_add(1, Relaxed);
    });
    assert_eq!(
        (difference.step, difference.variation),
        (15, Variation::Steady)
    );
}

fn drain_fuel(mut ships: Query<&mut Fuel>) {
    ships.iter_mut().for_each(|mut fuel| fuel.litres -= 0.5);
}

#[test]
fn reports_frame_system_writing_simulated_state() {
    let difference = find_difference(|app| {
        _ = app.add_systems(
            Phase::Render,
            drain_fuel
                .run_if(is_at_or_after_step(15))
                .named("drain_fuel"),
        );
    });
    assert_contains_all(
        difference,
        &[
            "before step 15",
            "drain_fuel, in Render",
            "Fuel.litres",
            "A frame writes",
        ],
    );
}

#[cfg(feature = "debug")]
#[test]
fn reports_system_in_bevy_schedule() {
    fn read_fuel(_: Query<&Fuel>, _: Commands) {}
    fn add_real_time(mut ships: Query<&mut Fuel>, time: Res<Time<Real>>) {
        ships
            .iter_mut()
            .for_each(|mut fuel| fuel.litres += time.delta_secs());
    }
    fn copy_fuel(mut ships: Query<(&Fuel, &mut Transform)>) {
        ships
            .iter_mut()
            .for_each(|(fuel, mut transform)| transform.translation.y = fuel.litres);
    }

    let difference =
        find_difference(|app| _ = app.add_systems(Update, (read_fuel, drain_fuel, read_fuel)));
    assert_contains_all(&difference, &["::drain_fuel, in Update", "Fuel.litres"]);
    assert!(difference.suspects.is_empty());
    let difference = find_difference(|app| {
        _ = app.add_systems(FixedUpdate, (read_fuel, add_real_time, copy_fuel).chain());
    });
    assert_contains_all(
        difference,
        &[
            "::add_real_time, in FixedUpdate",
            "Fuel.litres",
            "`Time<Real>`",
        ],
    );
}

#[test]
fn reports_write_that_bypasses_change_detection() {
    #[derive(Resource, Reflect, Clone, Default)]
    struct Untracked(u32);

    let difference = find_difference(|app| {
        let write_untracked =
            |mut untracked: ResMut<Untracked>| untracked.bypass_change_detection().0 += 1;
        app.init_resource::<Untracked>()
            .simulate::<Untracked>()
            .add_systems(Phase::FixedUpdate, write_untracked);
    });
    assert_contains_all(difference, &["Untracked.0", "bypass_change_detection"]);
}

#[test]
fn reports_despawn_that_prevents_rollback() {
    let inject_fault = |app: &mut App| {
        let wreck = app.spawn(Shield);
        let despawn_wreck = move |mut commands: Commands| commands.entity(wreck).try_despawn();
        app.add_systems(
            Phase::FixedUpdate,
            despawn_wreck.run_if(is_at_or_after_step(15)),
        );
    };
    assert_contains_all(
        run_check(inject_fault, default()).unwrap_err(),
        &["retire()", "without_rollbacks"],
    );
    run_check(inject_fault, DeterminismCheck::without_rollbacks()).unwrap();
}

#[test]
fn reports_game_changed_since_recording() {
    let replay = record_replay(create_fleet_game(&|_| ()), |app| app.run_frames([10; 40]));
    let add_change = |app: &mut App| {
        _ = app.add_systems(Phase::FixedLast, drain_fuel.run_if(is_at_or_after_step(15)));
    };
    let report = check_determinism(|| create_fleet_game(&add_change), &replay).unwrap_err();
    assert_contains_all(report, &["agree with each other", "step 15", "`Fuel`"]);
}

#[test]
fn reports_divergence_in_custom_checksum() {
    let create_variant = || {
        let add_real_time = |mut digest: ResMut<Digest>, time: Res<Time<Real>>| {
            digest.0 ^= time.delta().subsec_micros();
        };
        let mut app = create_digest_game();
        app.add_systems(Phase::FixedUpdate, add_real_time.named("add_real_time"));
        app
    };
    let replay = record_replay(create_variant(), |app| app.run_frames([10; 9]));
    assert_contains_all(
        check_determinism(create_variant, &replay).unwrap_err(),
        &["system  add_real_time", "add_checksum"],
    );
}

#[test]
fn reports_query_order_dependence_in_single_step() {
    for step in 3..11 {
        let read_first_ship = |ships: Query<&Ship>, mut score: ResMut<Score>| {
            score.0 = ships.iter().next().unwrap().0;
        };
        let read_first_ship = || {
            read_first_ship
                .every_with_offset(100, step)
                .named("read_first_ship")
        };
        assert_contains_all(
            find_difference(|app| _ = app.add_systems(Phase::FixedUpdate, read_first_ship())),
            &["system  read_first_ship"],
        );
    }
}

#[test]
fn reports_nondeterministic_startup_system() {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    let randomize_score = |mut score: ResMut<Score>| score.0 = COUNTER.fetch_add(1, Relaxed);
    let difference = find_difference(|app| {
        _ = app.add_systems(Phase::Startup, randomize_score.named("randomize_score"));
    });
    assert_contains_all(
        difference,
        &[
            "before step 0",
            "randomize_score, in Startup",
            "`ReplaySeed`",
        ],
    );
}

#[test]
fn reports_divergence_through_physics_or_state() {
    use bevy_rapier2d::prelude::{Collider, ExternalImpulse, RigidBody};

    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Screen(u32);

    let difference = find_difference(|app| {
        let apply_impulse = |mut impulse: Single<&mut ExternalImpulse>, time: Res<Time<Real>>| {
            impulse.impulse.x = time.delta_secs();
        };
        app.add_plugins(bevy_phases_rapier2d::PhasesRapierPlugin::default())
            .add_systems(Phase::FixedUpdate, apply_impulse.named("apply_impulse"))
            .spawn((
                RigidBody::Dynamic,
                Collider::ball(1.0),
                Transform::IDENTITY,
                ExternalImpulse::default(),
            ));
    });
    assert_contains_all(
        difference,
        &["system  apply_impulse", "ExternalImpulse.impulse.x"],
    );
    let difference = find_difference(|app| {
        let push_screen = |mut stack: ResMut<StateStack<Screen>>, time: Res<Time<Real>>| {
            stack.push(Screen(time.delta().subsec_millis()));
        };
        app.init_state::<Screen>()
            .add_plugins(StateStackPlugin::<Screen>::default())
            .add_systems(
                Phase::FixedUpdate,
                push_screen.every(100).named("push_screen"),
            );
    });
    assert_contains_all(difference, &["system  push_screen", "StateStack<Screen>"]);
}

#[test]
fn reports_stateful_timer_condition() {
    let faulty_system = |mut score: ResMut<Score>| score.0 += 1;
    let difference = find_difference(|app| {
        let is_due = on_timer(Duration::from_millis(70));
        app.add_systems(
            Phase::FixedUpdate,
            faulty_system.run_if(is_due).named("faulty"),
        );
    });
    assert_eq!(difference.variation, Variation::Rollbacks);
    assert_contains_all(difference, &["system  faulty", "`on_timer`"]);
}
