//! Rollback networking with `ggrs`: two peers simulate one Rapier scene over an unreliable link.
//!
//! Both peers run in this process. Each predicts the other's input, and rolls back to a checkpoint
//! after a misprediction. The example asserts that their checksums agree in every confirmed step.
//!
//! - `game`: the simulation, which has no networking code.
//! - `peer`: the integration of `ggrs` with checkpoints and manual steps.
//! - `link`: the simulated network.
//!
//! ```text
//! cargo run --example lockstep
//! ```

mod game;
mod link;
mod peer;

use bevy::prelude::Result;

/// The number of steps that both peers must confirm.
const STEP_COUNT: usize = 1_000;

fn main() -> Result {
    let [peer_a, peer_b] = peer::run_match(STEP_COUNT)?;
    for (name, peer) in [("A", &peer_a), ("B", &peer_b)] {
        let (step_count, rollback_count) = (peer.confirmed_checksums().len(), peer.rollback_count);
        println!(
            "peer {name} confirmed {step_count} steps, and rolled back {rollback_count} times"
        );
    }
    assert_eq!(
        peer_a.confirmed_checksums()[..STEP_COUNT],
        peer_b.confirmed_checksums()[..STEP_COUNT]
    );
    println!("their checksums are equal in every step");
    Ok(())
}
