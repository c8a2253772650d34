//! Checksums of the simulated state, which detect a desync between two runs.
//!
//! With the `serialize` feature, a recording stores checksums after each step and a playback
//! compares them. All checksums are the same in every build, and are independent of entity ids and
//! of query order. This module has no public items.
//!
//! | Checksum | Covers | Used by | Source |
//! |---|---|---|---|
//! | Per type | All values of a type given to [`simulate`](crate::SimulateAppExt::simulate) | Replay files | `type_checksum.rs` |
//! | Custom | The results of the systems given to `add_checksum` | Replay files, `check_determinism` | `custom.rs` |
//! | State digest | Each entity's values together, including those given to [`compare`](crate::SimulateAppExt::compare) | `check_determinism` | `state_digest.rs` |
//!
//! `reflect_hash.rs` hashes a single value for all three.
#![doc(alias("desync", "hash", "fingerprint"))]
#![cfg_attr(not(feature = "serialize"), allow(dead_code, unused_imports))]

mod custom;
mod reflect_hash;
mod state_digest;
mod type_checksum;

pub(crate) use custom::CustomChecksums;
pub(crate) use reflect_hash::{hash_reflected, hash_unordered, mix_hash};
pub(crate) use state_digest::{HashedValue, compute_digest, hash_entities, hash_values};
pub(crate) use type_checksum::{
    for_each_type_checksum, register_debug_hasher, register_hasher, sort_hashed_types,
};
