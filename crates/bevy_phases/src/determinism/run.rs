//! Plays a replay under one [`Variation`].

use core::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use bevy_phases_core::{PhaseAppExt, PhaseControl};
use bevy_time::{Fixed, Time, Virtual};

use super::trace_recorder::TraceRecorder;
use super::variation::Variation;
use crate::checkpoint::{HistoryControl, HistoryError};
use crate::checksum::mix_hash;
use crate::registry::Simulated;
use crate::replay::driver::PlaybackMode;
use crate::replay::{Replay, ReplayError, ReplayStatus, start_playback};

/// The number of frames without a step after which a step is forced, in case the app has paused or
/// slowed its clock.
const MAX_IDLE_FRAMES: u32 = 32;
/// The maximum number of steps that one rollback undoes.
const MAX_ROLLBACK_STEPS: u64 = 8;

/// Inserted and removed to move an entity between tables, which changes its position in queries.
/// Under [`Variation::ReversedQueries`], the field is the entity's rank in the unreversed order.
#[derive(Component)]
struct ShuffleMarker(u64);

/// One playback of the replay, in its own app.
pub(super) struct Run {
    app: App,
    variation: Variation,
    /// The source of pseudorandom numbers and of ranks. It is incremented for each one.
    counter: u64,
}

impl Run {
    /// Plays `replay` in `app` until `recorder` is done or `end_step` is next, and returns the app
    /// and the recorder. Fails if the playback cannot start, stalls, or cannot roll back.
    pub(super) fn play(
        mut app: App,
        replay: &Replay,
        variation: Variation,
        recorder: TraceRecorder,
        end_step: u32,
    ) -> Result<(App, TraceRecorder), ReplayError> {
        start_playback(app.world_mut(), replay.clone(), PlaybackMode::Comparing)?;
        recorder.install(&mut app);
        app.run_startup();
        let mut run = Self {
            app,
            variation,
            counter: 0,
        };
        while let Some(step) = run.next_step().filter(|step| *step < end_step) {
            match variation {
                Variation::Pauses => run.run_paused_frames(),
                Variation::QueryOrder => run.shuffle_entities(),
                Variation::ReversedQueries => run.reverse_entities(),
                // Playback sets `Time<Fixed>` in step 0, so the first checkpoint comes after it.
                Variation::Rollbacks if step > 0 => run.run_and_roll_back(replay.steps() - step)?,
                _ => {}
            }
            run.advance_playback()?;
        }
        let world = run.app.world_mut();
        let recorder = core::mem::take(&mut *world.resource_mut::<TraceRecorder>());
        let step = recorder.run_count as u32;
        match world.resource() {
            ReplayStatus::Playing { .. } | ReplayStatus::Finished { .. } => Ok((run.app, recorder)),
            _ => Err(ReplayError::Stalled { step }),
        }
    }

    /// The replay step that runs next. `None` if the playback has ended or the recorder is done.
    fn next_step(&self) -> Option<u32> {
        let is_done = self.app.world().resource::<TraceRecorder>().is_done();
        match *self.app.world().resource() {
            ReplayStatus::Playing { step, .. } if !is_done => Some(step),
            _ => None,
        }
    }

    /// Returns a pseudorandom number in `0..bound`. The sequence is the same in every run.
    fn random_below(&mut self, bound: u64) -> u64 {
        self.counter += 1;
        mix_hash(self.counter, 0) % bound
    }

    /// Runs one frame, with the duration that the variation specifies.
    fn run_frame(&mut self) {
        let timestep = self.app.world().resource::<Time<Fixed>>().timestep();
        let duration = match self.variation {
            Variation::FastFrames => timestep / 5,
            Variation::SlowFrames => timestep * 4,
            Variation::Jitter => match self.random_below(160) {
                percent @ ..150 => timestep * percent as u32 / 100,
                _ => timestep * 9,
            },
            _ => timestep,
        };
        self.app.run_frame(duration.max(Duration::from_nanos(1)));
    }

    /// Runs frames until one has run a step. Fails if even a forced step does not run.
    fn advance_playback(&mut self) -> Result<(), ReplayError> {
        let Some(step) = self.next_step() else {
            return Ok(());
        };
        for _ in 0..MAX_IDLE_FRAMES {
            self.run_frame();
            if self.next_step() != Some(step) {
                return Ok(());
            }
        }
        self.app.step_fixed(1)?;
        match self.next_step() == Some(step) {
            true => Err(ReplayError::Stalled { step }),
            false => Ok(()),
        }
    }

    fn virtual_time_mut(&mut self) -> Mut<'_, Time<Virtual>> {
        self.app.world_mut().resource_mut()
    }

    /// With probability 1/3, runs one to four frames with the clock paused.
    fn run_paused_frames(&mut self) {
        if self.random_below(3) == 0 && !self.virtual_time_mut().is_paused() {
            self.virtual_time_mut().pause();
            (0..=self.random_below(4)).for_each(|_| self.run_frame());
            self.virtual_time_mut().unpause();
        }
    }

    /// Returns the simulated entities, except resources, in query order.
    fn collect_entities(&mut self) -> Vec<Entity> {
        let world = self.app.world_mut();
        let mut query = world.query_filtered::<Entity, (With<Simulated>, Without<IsResource>)>();
        query.iter(world).collect()
    }

    /// Gives a random half of the simulated entities a [`ShuffleMarker`], and removes it from the
    /// rest.
    fn shuffle_entities(&mut self) {
        for entity in self.collect_entities() {
            let has_marker = self.random_below(2) == 0;
            let mut entity = self.app.world_mut().entity_mut(entity);
            match has_marker {
                true => entity.insert(ShuffleMarker(0)),
                false => entity.remove::<ShuffleMarker>(),
            };
        }
    }

    /// Reinserts the simulated entities into their tables in descending rank. Unlike a shuffle,
    /// this always changes which of a few entities is first.
    fn reverse_entities(&mut self) {
        let entities = self.collect_entities();
        let world = self.app.world_mut();
        let mut ranked = Vec::new();
        for entity in entities {
            self.counter += 1;
            let marker = world.entity_mut(entity).take::<ShuffleMarker>();
            ranked.push((marker.map_or(self.counter, |marker| marker.0), entity));
        }
        ranked.sort_unstable();
        for (rank, entity) in ranked.into_iter().rev() {
            world.entity_mut(entity).insert(ShuffleMarker(rank));
        }
    }

    /// Runs a random number of steps, rolls them back, and runs all but the last of them again.
    fn run_and_roll_back(&mut self, remaining_steps: u32) -> Result<(), ReplayError> {
        let checkpoint = self.app.checkpoint()?;
        // Stop before the last step, because a rollback does not resume a playback that has ended.
        let max_count = u64::from(remaining_steps) - 1;
        let step_count = max_count.min(1 + self.random_below(MAX_ROLLBACK_STEPS));
        (0..step_count).try_for_each(|_| self.advance_playback())?;
        if self.next_step().is_none() {
            return Ok(());
        }
        match self.app.rollback_to(&checkpoint) {
            Ok(()) => (1..step_count).try_for_each(|_| self.advance_playback()),
            // Not a divergence: user code gets the same error, and the state is unchanged.
            Err(HistoryError::DelayLanded) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
