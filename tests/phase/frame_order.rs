//! The order of the phases relative to Bevy's schedules.

use std::iter::repeat_n;

use bevy::app::{FixedMain, FixedMainScheduleOrder, MainScheduleOrder};
use bevy::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy::state::app::StatesPlugin;
use bevy::time::{TimePlugin, TimeUpdateStrategy};

use crate::support::*;

const STARTUP: &str =
    "[StateTransition] [PreStartup] PreStartup [Startup] Startup PostStartup [PostStartup]";
const BEFORE_STEPS: &str =
    "[First] [PreUpdate] Ingress First PreUpdate [StateTransition] [BeforeFixedMainLoop]";
const STEP: &str = "FixedFirst [FixedFirst] [FixedPreUpdate] FixedPreUpdate [FixedUpdate] \
    FixedUpdate FixedPostUpdate [FixedPostUpdate] [FixedLast] FixedLast";
const AFTER_STEPS: &str = "[AfterFixedMainLoop] [Update] Update [SpawnScene] PostUpdate \
    [PostUpdate] RenderFirst PreRender Render PostRender RenderLast Last [Last]";

/// Records each run of a phase by name, and of a Bevy schedule by name in brackets. Returns a
/// function that drains the trace into a string.
fn trace_schedules(app: &mut App) -> impl Fn() -> String + use<> {
    let trace = Trace::new();
    for phase in Phase::ALL {
        if !matches!(phase, Phase::AssetSync | Phase::AssetSyncDeps) {
            app.add_systems(phase, trace.push_system(format!("{phase:?}")));
        }
    }
    let main = app.world().resource::<MainScheduleOrder>();
    let fixed = app.world().resource::<FixedMainScheduleOrder>();
    let mut labels = [&main.startup_labels[..], &main.labels, &fixed.labels].concat();
    labels.sort_by_key(|label| format!("{label:?}"));
    labels.dedup();
    for label in labels {
        if label != RunFixedMainLoop.intern() {
            app.add_systems(label, trace.push_system(format!("[{label:?}]")));
        }
    }
    for set in [
        RunFixedMainLoopSystems::BeforeFixedMainLoop,
        RunFixedMainLoopSystems::AfterFixedMainLoop,
    ] {
        let system = trace.push_system(format!("[{set:?}]"));
        app.add_systems(RunFixedMainLoop, system.in_set(set));
    }
    move || trace.take().join(" ")
}

#[test]
fn schedule_order_is_independent_of_plugin_order() {
    let plugin_orders: [fn(&mut App) -> &mut App; 3] = [
        |app| app.add_plugins((PhasesPlugin, MinimalPlugins, StatesPlugin)),
        |app| app.add_plugins((MinimalPlugins, PhasesPlugin, StatesPlugin)),
        |app| app.add_plugins((StatesPlugin, MinimalPlugins, PhasesPlugin)),
    ];
    for add_plugins in plugin_orders {
        let mut app = App::new();
        add_plugins(&mut app).insert_resource(TimeUpdateStrategy::FixedTimesteps(2));
        let take_order = trace_schedules(&mut app);
        app.update();
        assert_eq!(take_order(), [STARTUP, BEFORE_STEPS, AFTER_STEPS].join(" "));
        app.update();
        assert_eq!(
            take_order(),
            [BEFORE_STEPS, STEP, STEP, AFTER_STEPS].join(" ")
        );
    }
}

#[test]
fn third_party_schedules_keep_their_position() {
    let mut app = create_game();
    let world = app.world_mut();
    let mut main = world.resource_mut::<MainScheduleOrder>();
    main.insert_after(SpawnScene, Custom('m'));
    let mut fixed = world.resource_mut::<FixedMainScheduleOrder>();
    fixed.insert_after(FixedPostUpdate, Custom('f'));
    let take_order = trace_schedules(&mut app);
    app.run_frames([10]);
    let order = take_order();
    assert_contains_all(&order, &["[SpawnScene] [Custom('m')] PostUpdate"]);
    assert_contains_all(&order, &["[FixedPostUpdate] [Custom('f')] [FixedLast]"]);
    app.disable_phase(FixedUpdateGroup).unwrap();
    app.run_frames([10]);
    assert!(!take_order().contains("Custom('f')"));
}

#[test]
fn disabling_phases_skips_only_bevy_fixed_schedules() {
    let mut app = create_game();
    let take_order = trace_schedules(&mut app);
    app.run_startup();
    take_order();
    app.disable_phase(AllGroups).unwrap();
    app.enable_phase(Phase::FixedUpdate).unwrap();
    app.run_frames([10]);
    assert_eq!(
        take_order(),
        "[First] [PreUpdate] [StateTransition] [BeforeFixedMainLoop] [FixedUpdate] FixedUpdate \
         [AfterFixedMainLoop] [Update] [SpawnScene] [PostUpdate] [Last]"
    );
}

#[test]
fn running_fixed_main_manually_runs_fixed_phases_once() {
    let mut app = create_game();
    let take_order = trace_schedules(&mut app);
    app.world_mut().run_schedule(FixedMain);
    assert_eq!((take_order(), app.step_count()), (STEP.into(), 0));
}

#[test]
fn dispatching_main_group_skips_bevy_frame_schedules() {
    let mut app = create_game();
    let take_order = trace_schedules(&mut app);
    app.run_phase(MainGroup, ms(1)).unwrap();
    let after_steps = "Update PostUpdate RenderFirst PreRender Render PostRender RenderLast Last";
    assert_eq!(
        take_order(),
        format!("Ingress First PreUpdate {STEP} {after_steps}")
    );
}

#[test]
fn startup_runs_once_and_first_frame_keeps_its_delta() {
    let mut app = create_app();
    let startup_runs = Trace::from_system(&mut app, Phase::Startup, || ());
    let read_delta = |time: Res<Time<Real>>| time.delta();
    let deltas = Trace::from_system(&mut app, Phase::Update, read_delta);
    app.run_startup();
    app.run_startup();
    app.run_frames([7, 3]);
    assert_eq!(startup_runs.take().len(), 1);
    assert_eq!(deltas.take(), [ms(7), ms(3)]);
}

#[test]
fn startup_duration_is_excluded_from_frame_time() {
    let mut app = create_app();
    let start = app.world().resource::<Time<Real>>().startup();
    app.insert_resource(TimeUpdateStrategy::ManualInstant(start))
        .add_systems(Phase::Startup, move |mut strategy: ResMut<_>| {
            *strategy = TimeUpdateStrategy::ManualInstant(start + ms(5000));
        });
    app.update();
    app.update();
    assert_eq!(app.world().resource::<Time<Real>>().elapsed(), ms(0));
}

#[test]
fn messages_are_cleared_while_the_fixed_group_is_disabled() {
    #[derive(Message)]
    struct Ping;

    let mut app = create_app();
    app.add_message::<Ping>()
        .add_systems(Phase::Update, |mut pings: MessageWriter<Ping>| {
            pings.write(Ping);
        });
    app.run_frames([10]);
    app.disable_phase(FixedUpdateGroup).unwrap();
    app.run_frames(repeat_n(10, 1000));
    assert!(app.world().resource::<Messages<Ping>>().len() <= 3);
}

#[test]
fn replacing_executors_preserves_order_and_conditions() {
    let (mut app, trace) = (create_app(), Trace::new());
    let systems = (
        trace.push_system(0),
        trace.push_system(1).run_if(|| false),
        trace.push_system(2),
    );
    app.add_systems(Phase::Update, systems).run_frames([1]);
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    app.run_frames([1]);
    assert_eq!(trace.take(), [0, 2, 0, 2]);
}

#[test]
fn hooks_run_between_the_phases() {
    let (mut app, trace) = (create_app(), Trace::new());
    let hooks = [
        Hook::BeforeStartup,
        Hook::AfterPreUpdate,
        Hook::AfterStateTransition,
        Hook::AfterStep,
        Hook::AfterFixedGroup,
    ];
    for hook in hooks {
        app.add_hook(hook, trace.push_system(hook));
    }
    app.disable_phase(AllGroups).unwrap();
    app.run_frames([20]);
    assert_eq!(trace.take(), [0, 1, 2, 3, 3, 4].map(|index| hooks[index]));
}

#[test]
fn missing_plugin_error_names_the_plugin() {
    let mut app = App::new();
    app.add_plugins(PhasesPlugin);
    let message = capture_panic_message(|| app.update());
    assert_contains_all(message, &["`TimePlugin` is missing"]);

    let mut app = App::new();
    app.add_plugins(TimePlugin);
    let expected = Err(PhaseError::MissingPlugin("PhasesPlugin"));
    assert_eq!(app.step_fixed(1), expected);
    assert_eq!(app.disable_phase(MainGroup), expected);
}

#[test]
fn run_frame_calls_plugin_finish_and_cleanup_once() {
    struct LifecyclePlugin(Trace<&'static str>);

    impl Plugin for LifecyclePlugin {
        fn build(&self, app: &mut App) {
            app.add_systems(Phase::Startup, self.0.push_system("startup"));
        }

        fn finish(&self, _: &mut App) {
            self.0.push("finish");
        }

        fn cleanup(&self, _: &mut App) {
            self.0.push("cleanup");
        }
    }

    for prepare_app in [|_: &mut App| (), App::finish, App::run_startup] {
        let (mut app, trace) = (create_app(), Trace::new());
        prepare_app(app.add_plugins(LifecyclePlugin(trace.clone())));
        app.run_frames([1, 1]);
        assert_eq!(trace.take(), ["finish", "cleanup", "startup"]);
    }
}
