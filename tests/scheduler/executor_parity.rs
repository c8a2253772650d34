//! Runs random schedules on this crate's executor and on Bevy's, and compares all observable
//! effects.

use bevy::ecs::schedule::graph::GraphInfo;
use bevy::ecs::schedule::{
    Chain, Schedulable, ScheduleConfigs, ScheduleLabel, SingleThreadedExecutor,
};
use proptest::prelude::*;

use crate::support::*;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Group(usize);

#[derive(Resource, Default)]
struct Total(u64);

#[derive(Component)]
struct Spawned;

#[derive(Clone, Copy, Debug)]
enum SystemKind {
    Write,
    ReadTotal,
    Spawn,
    CountAdded,
    /// Skipped by Bevy unless exactly one `Spawned` entity exists.
    RequireSingle,
    DespawnExclusively,
    Fail,
    Barrier,
}

#[derive(Clone, Copy, Debug)]
enum Condition {
    /// True on the evaluations whose bit is set.
    Pattern(u8),
    TotalChanged,
    Fail,
}

#[derive(Clone, Debug)]
struct SystemSpec {
    kind: SystemKind,
    conditions: Vec<Condition>,
    group: Option<usize>,
}

#[derive(Clone, Debug)]
struct Case {
    systems: Vec<SystemSpec>,
    /// The run conditions of two sets. The second set is nested in the first.
    groups: [Vec<Condition>; 2],
    ignore_deferred: bool,
}

fn generate_conditions() -> impl Strategy<Value = Vec<Condition>> {
    let condition = prop_oneof![
        6 => any::<[u8; 2]>().prop_map(|[a, b]| Condition::Pattern(a | b)),
        2 => Just(Condition::TotalChanged),
        1 => Just(Condition::Fail),
    ];
    prop_oneof![Just(Vec::new()), prop::collection::vec(condition, 1..3)]
}

fn generate_case() -> impl Strategy<Value = Case> {
    use SystemKind::*;
    let kinds = [
        Write,
        ReadTotal,
        Spawn,
        CountAdded,
        RequireSingle,
        DespawnExclusively,
        Fail,
        Barrier,
    ];
    let spec = (
        prop::sample::select(kinds.to_vec()),
        generate_conditions(),
        prop::option::of(0..2usize),
    )
        .prop_map(|(kind, conditions, group)| SystemSpec {
            kind,
            conditions,
            group,
        });
    (
        prop::collection::vec(spec, 1..16),
        [generate_conditions(), generate_conditions()],
        prop::bool::weighted(0.3),
    )
        .prop_map(|(systems, groups, ignore_deferred)| Case {
            systems,
            groups,
            ignore_deferred,
        })
}

/// Creates a system of `kind` that records its observations in `trace`, prefixed with `id`.
fn create_system(kind: SystemKind, id: usize, trace: &Trace<String>) -> SystemConfigs {
    let trace = trace.clone();
    let record = move |text: String| trace.push(format!("{id}: {text}"));
    match kind {
        SystemKind::Write => {
            (move |mut total: ResMut<Total>| total.0 = total.0 * 31 % 1009 + id as u64)
                .into_configs()
        }
        SystemKind::ReadTotal => {
            (move |total: Res<Total>| record(format!("{} {}", total.0, total.is_changed())))
                .into_configs()
        }
        SystemKind::Spawn => (|mut commands: Commands| _ = commands.spawn(Spawned)).into_configs(),
        SystemKind::CountAdded => {
            (move |added: Query<(), Added<Spawned>>| record(added.count().to_string()))
                .into_configs()
        }
        SystemKind::RequireSingle => {
            (move |_: Single<&Spawned>| record("single".into())).into_configs()
        }
        SystemKind::DespawnExclusively => (move |world: &mut World| {
            let mut spawned = world.query_filtered::<Entity, With<Spawned>>();
            let entities = Vec::from_iter(spawned.iter(world));
            record(entities.len().to_string());
            for entity in entities {
                world.despawn(entity);
            }
        })
        .into_configs(),
        SystemKind::Fail => {
            (move || -> Result { Err(format!("system {id}").into()) }).into_configs()
        }
        SystemKind::Barrier => ApplyDeferred.into_configs(),
    }
}

/// Adds `conditions` to `configs`. Their trace entries and errors contain `id`.
fn add_conditions<T: Schedulable<Metadata = GraphInfo, GroupMetadata = Chain>>(
    mut configs: ScheduleConfigs<T>,
    conditions: &[Condition],
    id: usize,
    trace: &Trace<String>,
) -> ScheduleConfigs<T> {
    for &condition in conditions {
        let trace = trace.clone();
        configs = match condition {
            Condition::Pattern(bits) => configs.run_if(move |mut run_count: Local<u32>| {
                trace.push(format!("condition of {id}"));
                *run_count += 1;
                bits.rotate_left(*run_count) & 1 == 1
            }),
            Condition::TotalChanged => configs.run_if(resource_changed::<Total>),
            Condition::Fail => {
                configs.run_if(move || -> Result<bool> { Err(format!("condition {id}").into()) })
            }
        };
    }
    configs
}

/// Adds the systems of `case` to `label` as a chain and runs six frames. Returns the trace and the
/// errors.
fn run_case(
    mut app: App,
    label: impl ScheduleLabel + Clone,
    case: &Case,
) -> (Vec<String>, Vec<String>) {
    let trace = Trace::new();
    capture_errors(app.world_mut());
    let outer_set = add_conditions(Group(0).into_configs(), &case.groups[0], 100, &trace);
    let inner_set = add_conditions(Group(1).in_set(Group(0)), &case.groups[1], 101, &trace);
    app.init_resource::<Total>()
        .configure_sets(label.clone(), outer_set)
        .configure_sets(label.clone(), inner_set);
    let configs = case.systems.iter().enumerate().map(|(id, spec)| {
        let system = create_system(spec.kind, id, &trace);
        let system = add_conditions(system, &spec.conditions, id, &trace);
        match spec.group {
            Some(group) => system.in_set(Group(group)),
            None => system,
        }
    });
    let systems = ScheduleConfigs::Configs {
        configs: configs.collect(),
        collective_conditions: Vec::new(),
        metadata: default(),
    };
    match case.ignore_deferred {
        true => app.add_systems(label, systems.chain_ignore_deferred()),
        false => app.add_systems(label, systems.chain()),
    };
    (0..6).for_each(|_| app.update());
    (trace.take(), take_errors())
}

proptest! {
    #![proptest_config(create_seeded_config(400))]

    #[test]
    fn executor_matches_bevy_single_threaded_executor(case in generate_case()) {
        let mut bevy_app = App::new();
        bevy_app.edit_schedule(Update, |schedule| {
            schedule.set_executor(SingleThreadedExecutor::new());
        });
        let actual = run_case(create_app(), Phase::Update, &case);
        prop_assert_eq!(actual, run_case(bevy_app, Update, &case));
    }
}
