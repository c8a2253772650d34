//! Benchmarks the frame time that each gameplay plugin adds, with few and with many entities.

use std::time::Duration;

use benches::{create_phases_app, make_single_threaded};
use bevy::prelude::*;
use bevy_phases::prelude::*;

use crate::table::{Comparison, Table, measure_frames};

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Play,
    Menu,
}

/// Spawns `count` entities, each with a clone of `bundle`.
fn spawn_copies(
    app: &mut App,
    count: usize,
    bundle: impl Bundle<Effect: bevy::ecs::bundle::NoBundleEffect> + Clone,
) {
    app.world_mut().spawn_batch(vec![bundle; count]);
}

/// Runs the "engine" rows. Each row's baseline is the same app with a count of 0.
pub fn run_benchmarks(table: &mut Table) {
    for count in [100, 100_000] {
        let mut run_row = |name, setup: fn(&mut App, usize)| {
            table.run_row("engine", format!("{count} {name}"), || {
                let measure = |count| {
                    let mut app = create_phases_app();
                    setup(&mut app, count);
                    measure_frames(make_single_threaded(app))
                };
                Comparison::new(measure(count)).with_baseline(|| measure(0))
            });
        };
        run_row("TTLs", |app, count| {
            spawn_copies(app, count, Ttl::new(Duration::MAX));
        });
        run_row("sequences, each calling every 8th step", |app, count| {
            let sequence = Sequence::new("beat").forever(|body| body.call(|_, _| ()).wait_ticks(8));
            spawn_copies(
                app.add_plugins(SequencePlugin),
                count,
                SequencePlayer::new(&sequence, SequenceClock::Fixed),
            );
        });
        run_row("animations", |app, count| {
            let clip = SpriteClip::uniform(0..8, Duration::from_millis(100));
            let sprite = Sprite::from_atlas_image(default(), default());
            app.add_plugins(SpriteAnimationPlugin);
            spawn_copies(app, count, (sprite, SpriteAnimation::looping(&clip)));
        });
        run_row("debug lines queued", |app, count| {
            app.add_plugins(DebugFramePlugin).add_systems(
                Phase::Update,
                move |mut frame: ResMut<DebugFrame>| {
                    (0..count).for_each(|index| {
                        frame.line(Vec2::ZERO, Vec2::splat(index as f32), Color::WHITE);
                    });
                },
            );
        });
        run_row("state members paused or resumed", |app, count| {
            let toggle_menu = |mut stack: ResMut<StateStack<Screen>>| match stack.covered() {
                [] => stack.push(Screen::Menu),
                _ => stack.pop(),
            };
            app.init_state::<Screen>()
                .add_plugins(StateStackPlugin::<Screen>::default())
                .add_systems(Phase::Update, toggle_menu);
            spawn_copies(app, count, StateMember(Screen::Play));
        });
    }
}
