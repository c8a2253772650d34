//! Naming, listing, toggling and removing systems.

use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

/// Returns the names of the systems in `phase`, in execution order.
fn list_system_names(app: &mut App, phase: Phase) -> Vec<String> {
    let systems = app.list_systems();
    let rows = systems.iter().filter(|row| row.phase == phase.intern());
    rows.map(|row| row.name.clone()).collect()
}

#[test]
fn disabled_system_keeps_its_order_and_locals() {
    let (mut app, trace) = (create_app(), Trace::new());
    let count_runs = |mut run_count: Local<u32>| {
        *run_count += 1;
        *run_count
    };
    let systems = (
        count_runs.pipe(trace.push_input_system()).named("count"),
        trace.push_system(0),
    );
    app.add_systems(Phase::Update, systems).run_frames([1]);
    app.set_system_enabled("count", false).unwrap();
    app.run_frames([1]);
    app.set_system_enabled("count", true).unwrap();
    app.run_frames([1]);
    assert_eq!(trace.take(), [1, 0, 0, 2, 0]);
}

#[test]
fn toggling_and_removing_take_effect_within_the_running_phase() {
    let (mut app, trace) = (create_app(), Trace::new());
    let control = |world: &mut World| {
        world.set_system_enabled("off", false).unwrap();
        world.set_system_enabled("on", true).unwrap();
        world.remove_system("removed").unwrap();
        world.remove_system("control").unwrap();
    };
    app.add_systems(Phase::Update, control.named("control"));
    for name in ["off", "on", "removed"] {
        app.add_systems(Phase::Update, trace.push_system(name).named(name));
    }
    app.set_system_enabled("on", false).unwrap();
    app.run_frames([1, 1]);
    assert_eq!(trace.take(), ["on", "on"]);
    assert_eq!(list_system_names(&mut app, Phase::Update), ["off", "on"]);
}

#[test]
fn name_applies_to_tuple_for_ordering_and_toggling() {
    let (mut app, trace) = (create_app(), Trace::new());
    let pair = (trace.push_system(0), trace.push_system(1)).named("pair");
    let dependent = trace.push_system(2).after(Named::new("pair"));
    app.add_systems(Phase::Update, dependent)
        .add_systems(Phase::Update, pair)
        .run_frames([1]);
    app.set_system_enabled("pair", false).unwrap();
    app.run_frames([1]);
    assert_eq!(trace.take(), [0, 1, 2, 2]);
}

#[test]
fn removing_system_frees_its_name_and_captured_state() {
    let (mut app, trace) = (create_app(), Trace::new());
    let ref_counter = std::sync::Arc::new(());
    for iteration in 0..20 {
        let (trace, ref_counter) = (trace.clone(), ref_counter.clone());
        let system = move || trace.push((iteration, std::sync::Arc::strong_count(&ref_counter)));
        app.add_system(Phase::Update, system.named("temporary"))
            .run_frames([1]);
        app.remove_system("temporary").unwrap();
        app.run_frames([1]);
    }
    let expected = Vec::from_iter((0..20).map(|iteration| (iteration, 2)));
    assert_eq!(trace.take(), expected);
}

#[test]
fn unknown_or_duplicate_name_returns_error() {
    let mut app = create_app();
    let unknown = Err(PhaseError::UnknownSystem("unknown".into()));
    assert_eq!(app.set_system_enabled("unknown", false), unknown);
    assert_eq!(app.world_mut().remove_system("unknown"), unknown);

    app.add_systems(Phase::First, (|| ()).named("duplicate"))
        .add_systems(Phase::Last, (|| ()).named("duplicate"));
    let duplicate = Err(PhaseError::DuplicateSystem("duplicate".into()));
    assert_eq!(app.run_phase(MainGroup, ms(1)), duplicate);
}

#[cfg(feature = "debug")]
#[test]
fn generated_names_are_stable_and_can_toggle_systems() {
    fn unnamed_system() {}

    let mut app = create_app();
    app.add_systems(Phase::Update, (unnamed_system, unnamed_system));
    let name = "suite::system::named::generated_names_are_stable_and_can_toggle_systems::unnamed_system@Update";
    let names = [name.to_string(), format!("{name}#2")];
    assert_eq!(list_system_names(&mut app, Phase::Update), names);
    app.set_system_enabled(&names[1], false).unwrap();
    let expected = ["├─ unnamed_system\n", "└─ unnamed_system#2 (disabled)\n"];
    assert_contains_all(app.list_systems(), &expected);
}

#[test]
fn list_systems_reports_execution_order_and_periods() {
    let mut app = create_app();
    let regen = (|| ()).named("regen").every_with_offset(6, 3);
    app.add_systems(Phase::Update, regen.after(Named::new("eat")))
        .add_systems(Phase::Update, (|| ()).named("eat"));
    assert_eq!(list_system_names(&mut app, Phase::Update), ["eat", "regen"]);
    assert_contains_all(app.list_systems(), &["└─ regen (every 6 from 3)"]);
}
