//! Sprite-sheet animation on the fixed clock.

use core::time::Duration;
use std::sync::Arc;

use bevy_app::{App, Plugin};
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_phases_core::{PhaseAppExt, at_speed};
use bevy_reflect::prelude::*;
use bevy_sprite::Sprite;
use bevy_time::Time;

use crate::checkpoint::SimulateAppExt;
use crate::checkpoint::participant::HistoryStage;
use crate::registry::{Cloned, Simulated};
use crate::schedule::PhaseSystems;
use crate::state::Paused;

/// Advances every [`SpriteAnimation`] in each step.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpriteAnimationPlugin;

impl Plugin for SpriteAnimationPlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<SpriteAnimation>()
            .simulate_with::<Cloned<SpriteAnimation>>()
            .add_observer(sync_restored_sprites)
            .add_engine_systems(PhaseSystems::Animation, advance_animations);
    }
}

/// A list of animation frames, each a texture atlas index with a duration. It is cheap to clone.
#[derive(Reflect, Clone, Debug, PartialEq, Eq)]
#[reflect(opaque, Clone)]
pub struct SpriteClip {
    /// Each frame's atlas index, and its end time relative to the start of the clip.
    frames: Arc<[(usize, Duration)]>,
}

impl SpriteClip {
    /// Creates a clip from `frames`, which are pairs of an atlas index and a duration.
    ///
    /// # Panics
    /// If the total duration is zero.
    #[track_caller]
    pub fn new(frames: impl IntoIterator<Item = (usize, Duration)>) -> Self {
        let mut end = Duration::ZERO;
        let frames = frames.into_iter().map(|(index, duration)| {
            end = end.saturating_add(duration);
            (index, end)
        });
        let frames: Arc<[_]> = frames.collect();
        assert!(
            !end.is_zero(),
            "a `SpriteClip` needs at least one frame with a non-zero duration (frame count: {})",
            frames.len()
        );
        Self { frames }
    }

    /// Creates a clip that displays each of the atlas `indices` for `frame_duration`.
    ///
    /// # Panics
    /// If the total duration is zero.
    #[track_caller]
    pub fn uniform(indices: impl IntoIterator<Item = usize>, frame_duration: Duration) -> Self {
        Self::new(indices.into_iter().map(|index| (index, frame_duration)))
    }

    /// Returns the total duration of the frames at a speed of 1.
    pub fn duration(&self) -> Duration {
        self.frames[self.frames.len() - 1].1
    }
}

/// Plays a [`SpriteClip`] on the `TextureAtlas` of its entity's `Sprite`. To change the clip,
/// insert a new `SpriteAnimation`. The component contains the whole playback state, so a clone is a
/// snapshot of it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{prelude::*, *};
/// # use std::time::Duration;
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesPlugin));
/// let tenth = Duration::from_millis(100);
/// let swing = SpriteClip::new([(4, tenth), (5, tenth)]);
/// app.add_plugins(SpriteAnimationPlugin)
///     .world_mut()
///     .spawn(SpriteAnimation::one_shot(&swing))
///     .observe(|_: On<SpriteAnimationCompleted>| println!("swing completed"));
/// app.step_fixed(20)?;
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component)]
#[component(on_insert = sync_inserted_sprite)]
pub struct SpriteAnimation {
    clip: SpriteClip,
    /// The playback time relative to the start of the clip.
    position: Duration,
    speed: f32,
    looping: bool,
}

/// Triggered in the step in which a one-shot animation ends. Its last frame remains displayed.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct SpriteAnimationCompleted {
    /// The animated entity.
    pub entity: Entity,
}

/// Triggered in each step in which a looping animation restarts.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct SpriteAnimationLooped {
    /// The animated entity.
    pub entity: Entity,
    /// The number of loops that ended in this step. It exceeds 1 only if a loop is shorter than a
    /// step.
    pub rounds: u32,
}

impl SpriteAnimation {
    /// Creates an animation that repeats `clip` indefinitely.
    pub fn looping(clip: &SpriteClip) -> Self {
        Self {
            clip: clip.clone(),
            position: Duration::ZERO,
            speed: 1.0,
            looping: true,
        }
    }

    /// Creates an animation that plays `clip` once.
    pub fn one_shot(clip: &SpriteClip) -> Self {
        Self {
            looping: false,
            ..Self::looping(clip)
        }
    }

    /// Returns this animation with the playback rate `speed`. See [`set_speed`](Self::set_speed).
    ///
    /// # Panics
    /// If `speed` is negative or not finite.
    #[track_caller]
    #[must_use]
    pub fn with_speed(mut self, speed: f32) -> Self {
        self.set_speed(speed);
        self
    }

    /// Sets the playback rate. The default `speed` is 1, and 0 pauses the animation.
    ///
    /// # Panics
    /// If `speed` is negative or not finite.
    #[track_caller]
    pub fn set_speed(&mut self, speed: f32) {
        assert!(
            speed >= 0.0 && speed.is_finite(),
            "animation speed {speed} is negative or not finite: use a finite speed of at least 0"
        );
        self.speed = speed;
    }

    /// Returns the clip that is playing.
    pub fn clip(&self) -> &SpriteClip {
        &self.clip
    }

    /// Returns the atlas index of the current frame.
    pub fn index(&self) -> usize {
        let frames = &self.clip.frames;
        let ended_count = frames.partition_point(|(_, end)| *end <= self.position);
        frames[ended_count.min(frames.len() - 1)].0
    }

    /// Returns whether a one-shot animation has ended.
    pub fn is_completed(&self) -> bool {
        self.position >= self.clip.duration()
    }

    /// Advances the playback by `timestep`, and returns how often it reached the end of the clip.
    fn advance(&mut self, timestep: Duration) -> u32 {
        let delta = at_speed(timestep, self.speed.into());
        self.position = self.position.saturating_add(delta);
        let length = self.clip.duration();
        if self.position < length {
            return 0;
        }
        if !self.looping {
            self.position = length;
            return 1;
        }
        let loop_count = self.position.as_nanos() / length.as_nanos();
        self.position = Duration::from_nanos_u128(self.position.as_nanos() % length.as_nanos());
        loop_count.try_into().unwrap_or(u32::MAX)
    }
}

/// Sets the atlas index of `sprite`. Triggers change detection only if `index` differs.
fn set_atlas_index(mut sprite: Mut<Sprite>, index: usize) {
    if let Some(atlas) = &mut sprite.bypass_change_detection().texture_atlas
        && core::mem::replace(&mut atlas.index, index) != index
    {
        sprite.set_changed();
    }
}

/// Displays the current frame of a newly inserted animation, because the next step may be several
/// frames later.
fn sync_inserted_sprite(mut world: DeferredWorld, context: HookContext) {
    if let Some(index) = world.get(context.entity).map(SpriteAnimation::index)
        && let Some(sprite) = world.get_mut(context.entity)
    {
        set_atlas_index(sprite, index);
    }
}

/// Displays the restored frame of each animation. `Sprite` is not rolled back, so it would keep the
/// index from before the restore until the next step.
fn sync_restored_sprites(
    stage: On<HistoryStage>,
    mut animations: Query<(&SpriteAnimation, &mut Sprite), With<Simulated>>,
) {
    if *stage == HistoryStage::Restored {
        for (animation, sprite) in &mut animations {
            set_atlas_index(sprite, animation.index());
        }
    }
}

/// Advances each animation by the timestep, updates its sprite and triggers its events.
fn advance_animations(
    animations: Query<(Entity, &mut SpriteAnimation, Option<&mut Sprite>), Without<Paused>>,
    time: Res<Time>,
    mut commands: Commands,
) {
    let animations = animations.into_iter();
    animations.for_each(|(entity, mut animation, sprite)| {
        if animation.is_completed() {
            return;
        }
        match (animation.advance(time.delta()), animation.looping) {
            (0, _) => {}
            (rounds, true) => commands.trigger(SpriteAnimationLooped { entity, rounds }),
            (_, false) => commands.trigger(SpriteAnimationCompleted { entity }),
        }
        if let Some(sprite) = sprite {
            set_atlas_index(sprite, animation.index());
        }
    });
}
