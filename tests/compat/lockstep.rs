//! Rollback networking with `ggrs`, using the peers of the `lockstep` example.

#[path = "../../examples/lockstep/game.rs"]
mod game;
#[path = "../../examples/lockstep/link.rs"]
mod link;
#[path = "../../examples/lockstep/peer.rs"]
mod peer;

#[test]
fn peers_on_a_lossy_link_confirm_equal_checksums() {
    const STEP_COUNT: usize = 10_000;
    let [peer_a, peer_b] = peer::run_match(STEP_COUNT).unwrap();
    let is_desynced =
        |step: &usize| peer_a.confirmed_checksums()[*step] != peer_b.confirmed_checksums()[*step];
    assert_eq!((0..STEP_COUNT).find(is_desynced), None);
    // Equal checksums prove little unless rollbacks occurred and the state kept changing.
    assert!(peer_a.rollback_count > 200 && peer_b.rollback_count > 200);
    let state_changes = peer_a
        .confirmed_checksums()
        .array_windows()
        .filter(|[previous, next]| previous != next);
    assert!(state_changes.count() > STEP_COUNT / 2);
}
