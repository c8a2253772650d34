//! Adding and removing systems at run time.

use std::sync::Arc;

use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

#[test]
fn duplicate_name_returns_error_and_adds_no_system() {
    let (mut app, trace) = (create_started_app(), Trace::new());
    app.add_systems(Phase::First, trace.push_system('a').named("existing"));
    let before = app.list_systems().to_vec();
    let create_pair = || (trace.push_system('b'), trace.push_system('c'));
    let (first, second) = create_pair();
    let attempts = [
        (trace.push_system('b').named("existing"), "existing"),
        (create_pair().named("existing"), "existing"),
        (
            (first.named("new"), second.named("new")).into_configs(),
            "new",
        ),
    ];
    for (systems, name) in attempts {
        let result = app.world_mut().add_system(Phase::Update, systems);
        assert_eq!(result, Err(PhaseError::DuplicateSystem(name.into())));
    }
    assert_eq!(*app.list_systems(), before);
    app.run_frames([1]);
    assert_eq!(trace.take(), ['a']);
}

#[test]
fn system_that_creates_ordering_cycle_is_rejected() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Early;

    let (mut app, trace) = (create_started_app(), Trace::new());
    let [first, last] = ["first", "last"].map(Named::new);
    let early = trace.push_system('a').named("first").in_set(Early);
    let late = trace.push_system('b').named("last").after(Early);
    app.add_systems(Phase::Update, early)
        .add_systems(Phase::Update, late);
    let attempts = [
        trace.push_system('x').after(last.clone()).before(first),
        trace.push_system('x').after(last).in_set(Early),
    ];
    for system in attempts {
        let world = app.world_mut();
        let result = world.add_system(Phase::Update, system.named("new"));
        let expected = ["cannot be ordered", "`new`", "`last`"];
        assert_contains_all(result.unwrap_err(), &expected);
    }
    app.run_frames([1]);
    assert_eq!(trace.take(), ['a', 'b']);
}

#[test]
fn system_can_be_toggled_or_removed_immediately_after_adding() {
    let (mut app, trace) = (create_started_app(), Trace::new());
    let inner_trace = trace.clone();
    let add_systems = move |world: &mut World| -> Result<Option<()>> {
        let system = inner_trace.push_system('d').named("disabled");
        world.add_system(Phase::Update, system)?;
        world.set_system_enabled("disabled", false)?;
        let mut schedules = world.resource_mut::<Schedules>();
        schedules.add_systems(Phase::Update, inner_trace.push_system('r').named("removed"));
        PhaseControl::remove_system(world, "removed")?;
        Ok(Some(()))
    };
    app.add_system(Phase::Update, add_systems)
        .run_frames([1, 1]);
    assert!(trace.take().is_empty());
    app.set_system_enabled("disabled", true).unwrap();
    app.run_frames([1]);
    assert_eq!(trace.take(), ['d']);
}

#[test]
fn removed_function_can_be_readded_while_another_system_depends_on_it() {
    #[derive(Resource, Default)]
    struct RunCount(u32);

    fn increment(mut run_count: ResMut<RunCount>) {
        run_count.0 += 1;
    }

    let (mut app, trace) = (create_app(), Trace::new());
    let reader = (|run_count: Res<RunCount>| run_count.0).pipe(trace.push_input_system());
    let systems = (reader.after(increment), increment.named("count"));
    app.init_resource::<RunCount>()
        .add_systems(Phase::Update, systems)
        .run_frames([1]);
    app.remove_system("count").unwrap();
    app.add_systems(Phase::Update, increment).run_frames([1]);
    assert_eq!(trace.take(), [1, 2]);
}

#[test]
fn chain_order_and_shared_condition_persist_after_member_is_removed() {
    let (mut app, trace) = (create_started_app(), Trace::new());
    let alternate = |mut is_on: Local<bool>| {
        *is_on = !*is_on;
        *is_on
    };
    let chain = (
        trace.push_system('a').after(Named::new("z")),
        trace.push_system('b').named("b"),
        trace.push_system('c'),
    );
    app.add_systems(Phase::Update, chain.chain().run_if(alternate))
        .add_systems(Phase::Update, trace.push_system('z').named("z"))
        .run_frames([1]);
    app.remove_system("b").unwrap();
    app.run_frames([1, 1]);
    assert_eq!(trace.take_string(), "zabczzac");
}

#[test]
fn captured_state_of_finished_or_removed_systems_and_conditions_is_dropped() {
    let ref_counter = Arc::new(());
    let create_system = || {
        let ref_counter = ref_counter.clone();
        move || Arc::strong_count(&ref_counter) > 0
    };
    let create_once_system = || {
        let system = create_system().map(|_| Some(()));
        system.once().run_if(create_system())
    };
    let mut app = create_app();
    app.add_systems(Phase::Startup, create_once_system())
        .run_frames([10]);
    assert_eq!(Arc::strong_count(&ref_counter), 1);

    let pair = (create_system().map(drop), create_system().map(drop)).run_if(create_system());
    app.add_system(Phase::FixedUpdate, pair.named("pair"))
        .add_system(Phase::FixedUpdate, create_once_system())
        .run_frames([10]);
    app.remove_system("pair").unwrap();
    app.run_frames([10]);
    assert_eq!(Arc::strong_count(&ref_counter), 1);
}

#[test]
fn schedule_rebuild_preserves_change_ticks_of_other_systems() {
    let mut app = create_started_app();
    let count_added = |query: Query<(), Added<Name>>| query.count();
    let added_counts = Trace::from_system(&mut app, Phase::Update, count_added);
    app.spawn(Name::new("first"));
    app.run_frames([1]);
    app.add_system(Phase::Update, || ()).run_frames([1]);
    assert_eq!(added_counts.take(), [1, 0]);
}

#[test]
fn hook_systems_are_ordered_listed_and_toggled() {
    let (mut app, trace) = (create_started_app(), Trace::new());
    let spawn = |mut commands: Commands| _ = commands.spawn(Name::new("spawned"));
    let count_names = (|names: Query<&Name>| char::from(b'0' + names.count() as u8))
        .pipe(trace.push_input_system());
    let save = trace.push_system('s').named("save");
    app.add_hook(Hook::AfterStep, save.in_set(HookSystems::Save))
        .add_hook(Hook::AfterStep, (spawn, count_names).named("user"))
        .add_engine_systems(HookSystems::TakeChecksums, trace.push_system('c'))
        .add_engine_systems(HookSystems::ChangeStates, trace.push_system('t'))
        .add_engine_systems(HookSystems::SettlePhysics, trace.push_system('p'))
        .run_frames([10]);
    app.set_system_enabled("user", false).unwrap();
    app.run_frames([10]);
    assert_eq!(trace.take_string(), "ptc1sptcs");

    let systems = app.list_systems();
    let hook = Hook::AfterStep.intern();
    let last = systems.iter().rfind(|row| row.phase == hook);
    assert_eq!(last.unwrap().name, "save");
    assert_contains_all(systems, &["Hook::AfterStep\n", "└─ save\n"]);
}

#[test]
fn ordering_cycle_is_rejected_before_startup_ends() {
    let mut app = create_app();
    let world = app.world_mut();
    let [first, second] = [("p", "q"), ("q", "p")].map(|(name, other)| {
        let system = (|| ()).named(name).after(Named::new(other));
        world.add_system(Phase::FixedUpdate, system)
    });
    assert_eq!(first, Ok(()));
    assert_contains_all(second.unwrap_err(), &["`p`", "`q`"]);
    app.run_frames([10]);
}

#[test]
fn rollback_to_later_step_fails_after_system_change_was_undone() {
    let mut app = create_app();
    let add = |mut commands: Commands| commands.add_system(Phase::FixedLast, || ());
    app.add_systems(Phase::FixedUpdate, add.every_with_offset(9, 1));
    let snapshots = [(); 3].map(|()| {
        let snapshot = app.save_schedule();
        app.step_fixed(1).unwrap();
        snapshot
    });
    app.rollback_schedule(&snapshots[0]).unwrap();
    let error = app.rollback_schedule(&snapshots[2]).unwrap_err();
    assert_contains_all(error, &["later step"]);
    assert_eq!(app.step_count(), 0);
    app.rollback_schedule(&snapshots[1]).unwrap();
}
