//! Checkpoint errors: each names its cause and remedy, and leaves the world unchanged.

use super::messages::{create_app_with_hits, read_hits, write_hit};
use super::*;

/// Asserts that rolling back to `checkpoint` fails with an error that contains all `substrings`,
/// and that the step count, `Health` and `Score` are unchanged.
#[track_caller]
fn assert_rollback_fails(app: &mut App, checkpoint: &Checkpoint, substrings: &[&str]) {
    app.world_mut().resource_mut::<Score>().0 = 77;
    let before = (app.step_count(), collect_healths(app));
    assert_contains_all(app.rollback_to(checkpoint).unwrap_err(), substrings);
    assert_eq!(
        ((app.step_count(), collect_healths(app)), get_score(app)),
        (before, 77)
    );
}

#[test]
fn restore_fails_after_irreversible_despawn() {
    let mut app = create_simulation();
    let [despawned, retired] = [1, 2].map(|health| app.spawn(Health(health)));
    let checkpoint = app.checkpoint().unwrap();
    app.world_mut().despawn(despawned);
    app.world_mut().entity_mut(retired).retire();
    app.step_fixed(1).unwrap();
    assert_rollback_fails(
        &mut app,
        &checkpoint,
        &[&despawned.to_string(), "Health", "retire()"],
    );
}

#[test]
fn restore_fails_for_foreign_or_invalidated_checkpoint() {
    let mut app = create_simulation();
    assert_rollback_fails(
        &mut app,
        &create_simulation().checkpoint().unwrap(),
        &["another app"],
    );
    let [first, second] = [(); 2].map(|()| app.checkpoint().unwrap());
    app.rollback_to(&first).unwrap();
    assert_rollback_fails(&mut app, &second, &["step 0 is invalid", "Save a new one"]);
}

#[test]
fn restore_fails_after_delayed_command_is_applied() {
    let mut app = create_simulation();
    let queue_delayed_command = |mut commands: Commands| {
        commands
            .delayed()
            .duration(ms(50))
            .queue(|_: &mut World| ());
    };
    app.add_systems(
        Phase::FixedUpdate,
        queue_delayed_command.run_if(is_at_step(0)),
    )
    .run_frames([10]);
    let checkpoint = app.checkpoint().unwrap();
    app.step_fixed(2).unwrap();
    app.rollback_to(&checkpoint).unwrap();
    app.step_fixed(9).unwrap();
    assert_rollback_fails(&mut app, &checkpoint, &["delayed", "`Sequence`"]);
}

#[test]
fn checkpoint_and_restore_fail_inside_step() {
    let mut app = create_simulation();
    let checkpoint = app.checkpoint().unwrap();
    let errors = Trace::from_system(&mut app, Phase::FixedUpdate, move |world: &mut World| {
        [
            world.checkpoint().err(),
            world.rollback_to(&checkpoint).err(),
        ]
    });
    app.step_fixed(1).unwrap();
    for error in errors.take().concat() {
        assert_contains_all(error.unwrap(), &["a step is running", "Hook::AfterStep"]);
    }
    assert_eq!(app.step_count(), 1);
}

#[test]
fn checkpoint_fails_for_untrackable_message_reader() {
    let create_systems = || {
        (
            read_hits.map(drop).named("early"),
            write_hit,
            read_hits.map(drop),
        )
            .chain()
    };
    let mut app = create_app_with_hits();
    let error = app
        .add_systems(FixedUpdate, create_systems())
        .checkpoint()
        .unwrap_err();
    assert_contains_all(error, &["FixedUpdate", "move it to a phase"]);
    create_app_with_hits()
        .add_systems(Phase::FixedUpdate, create_systems())
        .checkpoint()
        .unwrap();
}

#[cfg(feature = "debug")]
mod unregistered_types {
    use super::*;
    use crate::checkpoint::messages::Hit;

    #[derive(Component, Reflect, Clone)]
    struct Mana;

    #[derive(Component, Reflect, Clone)]
    struct Stunned;

    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Mode;

    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    struct Derived;

    impl ComputedStates for Derived {
        type SourceStates = Mode;

        fn compute(_: Mode) -> Option<Self> {
            Some(Self)
        }
    }

    /// A message that a fixed system writes and none reads, so it needs no registration.
    #[derive(Message)]
    struct FrameMessage;

    /// Creates a simulation whose fixed systems write unregistered types, and runs two steps.
    fn create_app_with_unregistered_types() -> App {
        fn cast_spell(_: Query<&mut Mana>, _: ResMut<NextState<Mode>>) {}
        fn write_ignored_types(
            _: Query<&mut Window>,
            _: MessageWriter<FrameMessage>,
            _: MessageWriter<AppExit>,
        ) {
        }
        fn stun_hero(hero: Single<Entity, With<Health>>, mut commands: Commands) {
            commands.entity(*hero).insert(Stunned);
            commands.spawn(Ttl::new(ms(0))).insert(Name::new("spark"));
        }

        let mut app = create_simulation();
        app.spawn(Health(1));
        app.init_state::<Mode>()
            .add_computed_state::<Derived>()
            .add_message::<Hit>()
            .add_message::<FrameMessage>()
            .add_systems(
                Phase::FixedUpdate,
                (
                    cast_spell,
                    write_ignored_types,
                    stun_hero,
                    write_hit,
                    read_hits.map(drop),
                ),
            )
            .run_frames([20]);
        app
    }

    /// Returns a sorted `"type system"` entry for each unregistered type that `checkpoint` reports.
    fn list_unregistered_types(app: &mut App) -> Vec<String> {
        let Err(HistoryError::Forgotten(types)) = app.checkpoint() else {
            return Vec::new();
        };
        let short_name = |path: &str| path.rsplit("::").next().unwrap().to_string();
        let mut entries = Vec::from_iter(types.iter().map(|unregistered| {
            format!(
                "{} {}",
                short_name(&unregistered.name),
                short_name(&unregistered.system)
            )
        }));
        entries.sort();
        entries
    }

    #[test]
    fn custom_clock_is_reported_until_registered_or_excluded() {
        #[derive(Reflect, Clone, Default)]
        struct MatchClock;

        fn advance_clock(mut clock: ResMut<Time<MatchClock>>, _: ResMut<Time<Virtual>>) {
            clock.advance_by(ms(1));
        }

        let [mut registered, mut excluded] = [(); 2].map(|()| {
            let mut app = create_simulation();
            app.init_resource::<Time<MatchClock>>()
                .add_systems(Phase::FixedUpdate, advance_clock);
            assert_eq!(
                list_unregistered_types(&mut app),
                ["MatchClock> advance_clock@FixedUpdate"]
            );
            app
        });
        excluded
            .not_simulated::<Time<MatchClock>>()
            .checkpoint()
            .unwrap();
        let checkpoint = registered
            .simulate::<Time<MatchClock>>()
            .checkpoint()
            .unwrap();
        registered.step_fixed(3).unwrap();
        registered.rewind_to(&checkpoint).unwrap();
        assert_eq!(
            registered.world().resource::<Time<MatchClock>>().elapsed(),
            ms(0)
        );
    }

    #[test]
    fn error_lists_each_type_and_system_until_registered() {
        let mut app = create_app_with_unregistered_types();
        let expected = [
            "Hit write_hit",
            "Mana cast_spell",
            "Mode cast_spell",
            "Stunned stun_hero",
        ];
        assert_eq!(
            list_unregistered_types(&mut app),
            expected.map(|entry| format!("{entry}@FixedUpdate"))
        );
        let remedies = [
            "`simulate`",
            "simulate_state",
            "simulate_message",
            "not_simulated",
        ];
        assert_contains_all(app.checkpoint().unwrap_err(), &remedies);
        app.simulate::<Mana>()
            .simulate_state::<Mode>()
            .simulate_message::<Hit>()
            .not_simulated::<Stunned>();
        assert_eq!(
            list_unregistered_types(&mut app),
            ["Derived StateTransition"]
        );
        app.simulate_computed_state::<Derived>()
            .checkpoint()
            .unwrap();
    }

    #[test]
    fn not_simulated_in_ignores_whole_modules_only() {
        let mut app = create_app_with_unregistered_types();
        app.not_simulated_in(module_path!())
            .not_simulated_in("suite::checkpoint::mess");
        assert_eq!(
            list_unregistered_types(&mut app),
            ["Hit write_hit@FixedUpdate"]
        );
    }

    #[test]
    fn history_warns_once_and_rewind_fails() {
        let mut app = create_simulation();
        app.add_plugins(HistoryPlugin::new(ms(100)))
            .add_systems(Phase::FixedUpdate, |_: Query<&mut Mana>| ());
        let warnings = capture_warnings(|| app.run_frames([30]));
        assert_eq!(warnings.len(), 1);
        assert_contains_all(&warnings[0], &["no history", "Mana"]);
        assert_contains_all(app.rewind(1).unwrap_err(), &["Mana"]);
    }
}
