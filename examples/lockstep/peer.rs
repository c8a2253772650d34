//! Connects a `ggrs` session to an app.
//!
//! The three `ggrs` requests, save, load and advance, map to `checkpoint`, `rollback_to` and
//! `step_fixed`. What `ggrs` calls a frame is a fixed step.

use std::time::Duration;

use bevy::prelude::*;
use bevy_phases::prelude::*;
use ggrs::{
    GgrsError, GgrsRequest, P2PSession, PlayerType, PredictRepeatLast, SessionBuilder, SessionState,
};

use super::game::{self, PlayerInput, PlayerInputs};
use super::link::{self, Socket};

/// The types of the `ggrs` session. Its saved state is a `Checkpoint`.
struct SessionConfig;

impl ggrs::Config for SessionConfig {
    type Input = PlayerInput;
    type InputPredictor = PredictRepeatLast;
    type State = Checkpoint;
    type Address = ();
}

/// One player's app and network session.
pub struct Peer {
    app: App,
    session: P2PSession<SessionConfig>,
    player_number: usize,
    input_rng: fastrand::Rng,
    /// The local player's current input.
    input: PlayerInput,
    /// The checksum after each step, including predicted steps.
    checksums: Vec<u64>,
    /// The number of leading `checksums` that no rollback can change.
    confirmed_step_count: usize,
    pub rollback_count: u32,
}

/// Runs two peers until both have confirmed `step_count` steps, and returns the peers.
pub fn run_match(step_count: usize) -> Result<[Peer; 2]> {
    let [socket_a, socket_b] = link::create_socket_pair();
    let mut peers = [Peer::new(0, socket_a)?, Peer::new(1, socket_b)?];
    while peers
        .iter()
        .any(|peer| peer.confirmed_step_count < step_count)
    {
        peers.iter_mut().try_for_each(Peer::run_frame)?;
    }
    Ok(peers)
}

impl Peer {
    /// Creates the peer that controls `player_number`, 0 or 1, and communicates through `socket`.
    fn new(player_number: usize, socket: Socket) -> Result<Self> {
        let session = SessionBuilder::new()
            .with_max_prediction_window(16)
            .with_disconnect_timeout(Duration::from_hours(1))
            .add_player(PlayerType::Local, player_number)?
            .add_player(PlayerType::Remote(()), 1 - player_number)?;
        Ok(Self {
            app: game::create_app(),
            session: session.start_p2p_session(socket)?,
            player_number,
            input_rng: fastrand::Rng::with_seed(player_number as u64),
            input: PlayerInput::default(),
            checksums: Vec::new(),
            confirmed_step_count: 0,
            rollback_count: 0,
        })
    }

    /// Returns the checksums of the steps for which both players' input is known.
    pub fn confirmed_checksums(&self) -> &[u64] {
        &self.checksums[..self.confirmed_step_count]
    }

    /// Exchanges input with the remote peer, handles the session's requests and runs one frame.
    fn run_frame(&mut self) -> Result {
        self.session.poll_remote_clients();
        if self.session.current_state() != SessionState::Running {
            return Ok(());
        }
        // Read before advancing: this frame's requests correct every step that is confirmed now.
        let confirmed_step_count = usize::try_from(self.session.confirmed_frame()).unwrap_or(0);
        let input = self.generate_input();
        self.session.add_local_input(self.player_number, input)?;
        match self.session.advance_frame() {
            // This peer is too far ahead of the remote input, and must wait.
            Err(GgrsError::PredictionThreshold) => return Ok(()),
            requests => requests?
                .into_iter()
                .try_for_each(|request| self.handle_request(request))?,
        }
        self.confirmed_step_count = confirmed_step_count.min(self.checksums.len());
        self.app.run_frame(Duration::from_secs(1) / 64);
        Ok(())
    }

    /// Saves a checkpoint, rolls back to one, or runs one step.
    fn handle_request(&mut self, request: GgrsRequest<SessionConfig>) -> Result {
        let world = self.app.world_mut();
        match request {
            GgrsRequest::SaveGameState { cell, frame } => {
                cell.save(frame, Some(world.checkpoint()?), None);
            }
            GgrsRequest::LoadGameState { cell, frame } => {
                let checkpoint = cell
                    .load()
                    .ok_or_else(|| format!("no checkpoint was saved for step {frame}"))?;
                world.rollback_to(&checkpoint)?;
                self.checksums.truncate(checkpoint.steps() as usize);
                self.rollback_count += 1;
            }
            GgrsRequest::AdvanceFrame { inputs } => {
                world.resource_mut::<PlayerInputs>().0 =
                    inputs.iter().map(|(input, _)| *input).collect();
                world.step_fixed(1)?;
                self.checksums.push(game::compute_checksum(world));
            }
        }
        Ok(())
    }

    /// Returns random input that changes about three times per second.
    fn generate_input(&mut self) -> PlayerInput {
        if self.input_rng.u8(..20) == 0 {
            self.input.direction = self.input_rng.i8(-1..=1);
            self.input.is_firing = self.input_rng.bool();
        }
        self.input
    }
}
