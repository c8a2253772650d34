//! Once-systems, which run until they return `Some(())`.

use bevy::ecs::schedule::ScheduleLabel;
use bevy_phases::SystemStatus;

use crate::support::*;

/// Returns a once-system that records `tag` on each run and finishes after `required_runs` runs.
fn create_once_system(
    trace: &Trace<char>,
    tag: char,
    required_runs: u32,
) -> impl FnMut(Local<u32>) -> Option<()> + use<> {
    let trace = trace.clone();
    move |mut run_count| {
        trace.push(tag);
        *run_count += 1;
        (*run_count >= required_runs).then_some(())
    }
}

#[test]
fn unfinished_startup_system_is_retried_without_blocking_frames() {
    let (mut app, trace) = (create_app(), Trace::new());
    app.add_system(Phase::Startup, create_once_system(&trace, 'o', 3))
        .add_system(Phase::Startup, trace.push_system('s'))
        .add_system(Phase::Update, trace.push_system('u'))
        .run_frames([1; 4]);
    assert_eq!(trace.take_string(), "osououuu");
}

#[test]
fn once_system_stays_pending_while_its_leaf_is_disabled() {
    for leaf in [Phase::Update, Phase::Startup] {
        let (mut app, trace) = (create_app(), Trace::new());
        app.add_system(leaf, create_once_system(&trace, 'o', 1));
        app.disable_phase(leaf).unwrap();
        app.run_frames([1; 5]);
        assert_eq!(trace.take_string(), "");
        app.enable_phase(leaf).unwrap();
        app.run_frames([1]);
        assert_eq!(trace.take_string(), "o");
        app.run_frames([1]);
        assert_eq!(trace.take_string(), "");
    }
}

#[test]
fn once_system_stays_pending_while_its_condition_is_false() {
    #[derive(Resource)]
    struct Ready;

    for label in [
        Phase::Update.intern(),
        Phase::Startup.intern(),
        Update.intern(),
    ] {
        let (mut app, trace) = (create_app(), Trace::new());
        let system = create_once_system(&trace, 'o', 2).once();
        app.add_systems(label, system.run_if(resource_exists::<Ready>))
            .run_frames([1; 3]);
        assert_eq!(trace.take_string(), "");
        app.insert_resource(Ready).run_frames([1; 4]);
        assert_eq!(trace.take_string(), "oo", "{label:?}");
    }
}

#[test]
fn add_system_infers_system_kind_from_return_type() {
    fn repeating_system() {}
    fn fallible_system() -> Result {
        Err("failure".into())
    }
    fn once_system(mut commands: Commands) -> Option<()> {
        commands.spawn(Name::new("spawned"));
        Some(())
    }
    fn fallible_once_system(mut failed: Local<bool>) -> Result<Option<()>> {
        if !std::mem::replace(&mut failed, true) {
            return Err("retry".into());
        }
        Ok(Some(()))
    }

    let mut app = create_app();
    capture_errors(app.world_mut());
    app.add_system(Phase::Last, repeating_system)
        .add_system(Phase::Last, fallible_system)
        .add_system(Phase::Last, once_system)
        .add_system(Phase::Last, fallible_once_system);
    let list_statuses = |app: &mut App| -> Vec<_> {
        let systems = app.list_systems();
        let phase = Phase::Last.intern();
        let rows = systems.iter().filter(|row| row.phase == phase);
        rows.map(|row| row.status).collect()
    };
    use SystemStatus::*;
    let statuses = list_statuses(&mut app);
    assert_eq!(statuses, [Repeating, Repeating, Pending, Pending]);
    app.run_frames([1; 3]);
    assert_eq!(list_statuses(&mut app), [Repeating, Repeating, Done, Done]);
    assert_eq!(take_errors(), ["failure", "retry", "failure", "failure"]);
    let world = app.world_mut();
    assert_eq!(world.query::<&Name>().iter(world).count(), 1);
}

#[test]
fn once_set_ordering_applies_before_and_after_system_finishes() {
    #[derive(Resource)]
    struct Level;

    fn load_level(mut commands: Commands) -> Option<()> {
        commands.insert_resource(Level);
        Some(())
    }

    let (mut app, trace) = (create_app(), Trace::new());
    let has_level = |level: Option<Res<Level>>| level.is_some();
    let reader = has_level.pipe(trace.push_input_system());
    app.add_systems(Phase::Update, reader.after(load_level.once_set()))
        .add_systems(Phase::Update, load_level.once().named("load"))
        .run_frames([1, 1]);
    assert_eq!(trace.take(), [true, true]);
}

#[test]
fn once_system_supports_periods_and_chains() {
    let (mut app, trace) = (create_app(), Trace::new());
    let once = create_once_system(&trace, 'o', 2).once();
    let periodic = once.every_with_offset(2, 1);
    app.add_systems(Phase::Update, (periodic, trace.push_system('.')).chain())
        .run_frames([1; 6]);
    assert_eq!(trace.take_string(), ".o..o...");
}

#[test]
fn once_system_added_to_startup_after_startup_runs() {
    let (mut app, trace) = (create_app(), Trace::new());
    app.add_system(Phase::Startup, trace.push_system('s'))
        .run_frames([1, 1]);
    app.add_system(Phase::Startup, create_once_system(&trace, 'o', 2));
    app.run_frames([1; 3]);
    assert_eq!(trace.take_string(), "soo");
}
