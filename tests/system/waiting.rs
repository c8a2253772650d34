//! Systems that are skipped until a resource declared with `provides` exists.

use crate::support::*;

#[derive(Resource)]
struct Level(u32);

fn read_level(level: Res<Level>) -> u32 {
    level.0
}

#[test]
fn readers_wait_whenever_a_declared_resource_is_absent() {
    let mut app = create_app();
    app.provides::<Level>();
    let shared = Trace::from_system(&mut app, Phase::Update, read_level);
    let exclusive =
        Trace::from_system(&mut app, Phase::FixedUpdate, |level: ResMut<Level>| level.0);
    let optional = Trace::from_system(&mut app, Phase::Update, |_: Option<Res<Level>>| ());
    app.run_frames([10, 10]);
    assert_contains_all(app.list_systems(), &["(waiting)"]);
    app.insert_resource(Level(3)).run_frames([10]);
    app.world_mut().remove_resource::<Level>();
    app.run_frames([10]);
    app.insert_resource(Level(5)).run_frames([10]);
    assert_eq!((shared.take(), exclusive.take()), (vec![3, 5], vec![3, 5]));
    assert_eq!(optional.take().len(), 5);
}

#[test]
fn reader_runs_in_same_dispatch_that_inserts_its_resource() {
    let (mut app, trace) = (create_app(), Trace::new());
    let insert_level = |mut commands: Commands| commands.insert_resource(Level(3));
    let create_reader = || read_level.pipe(trace.push_input_system());
    let systems = (
        create_reader(),
        insert_level.every_with_offset(9, 2),
        create_reader(),
    );
    app.provides::<Level>()
        .add_systems(Phase::Update, systems.chain())
        .run_frames([1; 3]);
    assert_eq!(trace.take(), [3]);
}

#[test]
fn waiting_startup_system_runs_once_after_resource_is_inserted() {
    let mut app = create_app();
    app.provides::<Level>();
    let observed = Trace::from_system(&mut app, Phase::Startup, read_level);
    app.run_frames([1, 1]);
    app.insert_resource(Level(3)).run_frames([1, 1, 1]);
    assert_eq!(observed.take(), [3]);
}

#[test]
fn run_condition_waits_for_declared_resource() {
    let (mut app, trace) = (create_app(), Trace::new());
    let is_above_one = |level: Res<Level>| level.0 > 1;
    app.provides::<Level>()
        .add_systems(Phase::Update, trace.push_system(()).run_if(is_above_one))
        .run_frames([1]);
    app.insert_resource(Level(3)).run_frames([1]);
    assert_eq!(trace.take().len(), 1);
}

#[test]
fn shared_condition_defers_all_of_its_startup_systems() {
    let (mut app, trace) = (create_app(), Trace::new());
    let systems =
        (trace.push_system(0), trace.push_system(1)).run_if(|level: Res<Level>| level.0 > 1);
    app.provides::<Level>()
        .add_systems(Phase::Startup, systems)
        .run_frames([1]);
    app.insert_resource(Level(3)).run_frames([1, 1]);
    assert_eq!(trace.take(), [0, 1]);
}

#[test]
fn missing_undeclared_resource_error_names_phase_and_system() {
    let mut app = create_app();
    capture_errors(app.world_mut());
    app.add_systems(Phase::PreRender, read_level.map(drop).named("reader"))
        .add_systems(Phase::Update, read_level.map(drop).run_if(|| false))
        .run_frames([1]);
    let errors = take_errors();
    assert_eq!(errors.len(), 1);
    assert_contains_all(&errors[0], &["`reader`", "`PreRender`", "provides"]);
    #[cfg(feature = "debug")]
    assert_contains_all(&errors[0], &["Res<Level>"]);
}

#[derive(Resource)]
struct Music;

#[test]
fn system_waits_for_resource_in_derived_system_param() {
    #[derive(bevy::ecs::system::SystemParam)]
    struct LevelParams<'w> {
        level: Res<'w, Level>,
    }

    let mut app = create_app();
    app.provides::<Level>();
    let read_params = |params: LevelParams| params.level.0;
    let observed = Trace::from_system(&mut app, Phase::Update, read_params);
    app.run_frames([1, 1]);
    app.insert_resource(Level(3)).run_frames([1]);
    assert_eq!(observed.take(), [3]);
}

#[test]
fn each_reader_waits_for_its_own_resources() {
    let mut app = create_app();
    app.provides::<Music>().provides::<Level>();
    let music = Trace::from_system(&mut app, Phase::Update, |_: Res<Music>| ());
    let require_level = |_: Option<Res<Music>>, _: Res<Level>| ();
    let level = Trace::from_system(&mut app, Phase::Update, require_level);
    let both = Trace::from_system(&mut app, Phase::Update, |_: Res<Level>, _: Res<Music>| ());
    let take_run_counts = || [&music, &level, &both].map(|trace| trace.take().len());
    app.run_frames([1]);
    app.insert_resource(Level(3)).run_frames([1, 1]);
    assert_eq!(take_run_counts(), [0, 2, 0]);
    app.insert_resource(Music).run_frames([1]);
    assert_eq!(take_run_counts(), [1, 1, 1]);
}

#[test]
fn hook_system_waits_for_declared_resource() {
    let (mut app, trace) = (create_app(), Trace::new());
    app.provides::<Level>()
        .add_hook(Hook::AfterStep, read_level.pipe(trace.push_input_system()))
        .run_frames([10]);
    app.insert_resource(Level(3)).run_frames([10]);
    assert_eq!(trace.take(), [3]);
}
