//! `Ttl` (time to live): countdown, pausing and despawning.

use bevy::ecs::schedule::ScheduleLabel;

use crate::support::*;

#[test]
fn entity_despawns_in_expiry_step_before_user_systems() {
    let mut app = create_app();
    let percentages = Trace::from_system(&mut app, Phase::FixedUpdate, |query: Query<&Ttl>| {
        Some((query.iter().next()?.fraction_elapsed() * 100.0).round())
    });
    app.spawn(Ttl::new(ms(25)));
    app.run_frames([30]);
    assert_eq!(percentages.take(), [Some(40.0), Some(80.0), None]);
}

#[test]
fn paused_entity_keeps_remaining_time() {
    let mut app = create_app();
    let entity = app.spawn((Ttl::new(ms(25)), Paused));
    app.run_frames([100]);
    assert_eq!(app.get::<Ttl>(entity).remaining(), ms(25));
    app.world_mut().entity_mut(entity).remove::<Paused>();
    app.run_frames([30]);
    assert!(!app.exists(entity));
}

#[test]
fn parent_and_child_can_expire_in_same_step() {
    let mut app = create_app();
    let parent = app.spawn((Ttl::new(ms(0)), Children::default()));
    let child = app.spawn((Ttl::new(ms(10)), ChildOf(parent)));
    assert_eq!(app.get::<Ttl>(parent).fraction_elapsed(), 1.0);
    app.run_frames([10]);
    assert!(!app.exists(parent) && !app.exists(child));
}

#[test]
fn countdown_is_idle_until_first_ttl_and_counts_its_first_step() {
    let mut app = create_app();
    let is_idle = |app: &mut App| {
        let (systems, phase) = (app.list_systems(), Phase::FixedUpdate.intern());
        let mut rows = systems.iter().filter(|row| row.phase == phase);
        rows.any(|row| row.status == bevy_phases::SystemStatus::Idle)
    };
    app.run_frames([10]);
    assert!(is_idle(&mut app));
    let spawn = |mut commands: Commands| _ = commands.spawn(Ttl::new(ms(100)));
    app.add_systems(Phase::FixedUpdate, spawn.before(PhaseSystems::Ttl));
    let read_remaining = |ttl: Single<&Ttl>| ttl.remaining();
    let remaining = Trace::from_system(&mut app, Phase::FixedUpdate, read_remaining);
    app.run_frames([10]);
    assert_eq!(remaining.take(), [ms(90)]);
    assert!(!is_idle(&mut app));
}
