//! Tests the extension API with a third-party plugin that uses only public items of the core crate.

use bevy::ecs::schedule::ScheduleLabel;
use bevy::time::TimePlugin;
use bevy_phases::{PhasesCorePlugin, Place, Slot, StepFootprint};

use crate::support::*;

#[derive(Component)]
struct Health(i32);

#[derive(Component)]
struct Mana;

/// Clamps `Health` and logs the systems that may have written it. Its systems run only if a fixed
/// system has write access to `Health`.
struct AuditPlugin;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
enum AuditSystems {
    Clamp,
    Report,
}

impl Slot for AuditSystems {
    fn place(&self) -> Place {
        match self {
            Self::Clamp => Place::before(PhaseSystems::PhysicsStep),
            Self::Report => Place::after(HookSystems::ChangeStates),
        }
    }
}

#[derive(Resource, Default)]
struct Log(Vec<String>);

impl Plugin for AuditPlugin {
    fn build(&self, app: &mut App) {
        let health = app.world_mut().register_component::<Health>();
        let is_written = move |footprint: Res<StepFootprint>| footprint.writes(health);
        let report_writers =
            move |footprint: Res<StepFootprint>, query: Query<&Health>, mut log: ResMut<Log>| {
                let writers = Vec::from_iter(footprint.writers(health).map(|writer| writer.name()));
                for Health(value) in &query {
                    log.0.push(format!("{value} by {}", writers.join(" and ")));
                }
            };
        app.add_plugins(PhasesCorePlugin)
            .init_resource::<Log>()
            .add_engine_systems(AuditSystems::Clamp, clamp_health.run_if(is_written))
            .add_engine_systems(AuditSystems::Report, report_writers.run_if(is_written));
    }
}

fn clamp_health(mut query: Query<&mut Health>) {
    for mut health in &mut query {
        health.0 = health.0.max(0);
    }
}

fn apply_damage(mut health: Single<&mut Health>) {
    health.0 -= 7;
}

/// Returns a system that appends `text` to the `Log`.
fn create_log_system(text: &'static str) -> impl Fn(ResMut<Log>) {
    move |mut log| log.0.push(text.into())
}

#[test]
fn slot_position_is_independent_of_plugin_order() {
    let plugin_orders: [fn(&mut App) -> &mut App; 3] = [
        |app| app.add_plugins((AuditPlugin, PhasesPlugin)),
        |app| app.add_plugins((PhasesPlugin, AuditPlugin)),
        |app| app.add_plugins(AuditPlugin),
    ];
    for add_plugins in plugin_orders {
        let mut app = App::new();
        app.add_engine_systems(HookSystems::TakeChecksums, create_log_system("checksum"));
        add_plugins(app.add_plugins(TimePlugin))
            .add_engine_systems(HookSystems::ChangeStates, create_log_system("states"));
        app.spawn(Health(10));
        app.step_fixed(1).unwrap();
        app.add_system(Phase::FixedUpdate, apply_damage.named("damage"));
        app.step_fixed(2).unwrap();
        assert_eq!(
            app.world().resource::<Log>().0.join(", "),
            "states, checksum, states, 3 by damage, checksum, states, 0 by damage, checksum"
        );
    }
}

/// Runs one step and returns whether the fixed systems read `Health`, write `Health`, and have
/// unbounded access.
fn get_access_flags(app: &mut App) -> [bool; 3] {
    let health = app.world_mut().register_component::<Health>();
    app.run_frames([10]);
    let footprint = app.world().resource::<StepFootprint>();
    [
        footprint.reads(health),
        footprint.writes(health),
        footprint.is_open_ended(),
    ]
}

#[test]
fn footprint_includes_fixed_systems_and_their_conditions() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct ConditionalSet;

    let has_no_health = |query: Query<&Health>| query.is_empty();
    let filter_by_health = |_: Query<&Mana, With<Health>>| ();
    let labels = [
        Phase::FixedFirst.intern(),
        Phase::FixedLast.intern(),
        FixedPreUpdate.intern(),
    ];
    for label in labels {
        let cases = [
            (apply_damage.into_configs(), [true, true, false]),
            ((|| ()).run_if(has_no_health), [true, false, false]),
            ((|| (), || ()).run_if(has_no_health), [true, false, false]),
            ((|| ()).in_set(ConditionalSet), [true, false, false]),
            (filter_by_health.into_configs(), [false; 3]),
            ((|_: Commands| ()).into_configs(), [false, false, true]),
            ((|_: &mut World| ()).into_configs(), [false, false, true]),
        ];
        for (case, (systems, expected)) in cases.into_iter().enumerate() {
            let mut app = create_game();
            app.configure_sets(label, ConditionalSet.run_if(has_no_health))
                .add_systems(Phase::Update, apply_damage)
                .add_systems(Update, apply_damage);
            assert_eq!(get_access_flags(&mut app), [false; 3]);
            app.add_systems(label, systems);
            assert_eq!(
                get_access_flags(&mut app),
                expected,
                "case {case} in {label:?}"
            );
        }
    }
}

#[test]
fn footprint_tracks_removed_systems_and_phases_dispatched_by_steps() {
    let mut app = create_app();
    app.register_phase(PhaseSpec::leaf(Custom('a'))).unwrap();
    app.add_systems(Custom('a'), apply_damage.named("damage"));
    app.run_phase(Custom('a'), ms(1)).unwrap();
    assert_eq!(get_access_flags(&mut app), [false; 3]);
    let dispatch = |mut commands: Commands| commands.run_phase(Custom('a'), ms(1));
    app.add_systems(Phase::FixedUpdate, dispatch);
    assert_eq!(get_access_flags(&mut app), [true; 3]);

    let get_revision = |app: &App| app.world().resource::<StepFootprint>().revision();
    let before = get_revision(&app);
    app.run_frames([30]);
    assert_eq!(get_revision(&app), before);
    app.remove_system("damage").unwrap();
    assert_eq!(get_access_flags(&mut app), [false, false, true]);
    assert!(get_revision(&app) > before);
}
