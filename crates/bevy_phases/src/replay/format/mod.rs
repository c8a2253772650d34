//! The contents of a replay and its JSON file format.
//!
//! [`Replay`] is a shared handle to a `ReplayData`, and loads, validates and saves it. Apart from a
//! header, that data consists of *tracks*. A track is the value of one thing over time, stored as
//! an *entry* for each step whose value cannot be predicted from the previous step. A file groups
//! the entries of consecutive steps into a *run*: `[first_step, entry, entry, ...]`.
//!
//! | Module | Contents |
//! |---|---|
//! | `limits`, `bounded_serde` | Size limits, and deserializers that enforce them |
//! | `lossless_json` | The bit-exact encoding of an entry |
//! | `track` | The storage of one track, and its runs in a file |
//! | `delta_track`, `input` | Typed tracks with prediction rules, and those of Bevy's input |
//! | `clock`, `checksums` | The tracks of the fixed clock and of the checksums |
//! | `replay_data` | The top-level JSON object |
//! | `file`, `error` | The public API |

// In dependency order: a module imports only from earlier groups.
mod limits;
pub(super) mod lossless_json;

mod bounded_serde;
mod error;
mod track;

mod checksums;
mod clock;
mod delta_track;

mod input;

mod replay_data;

mod file;

pub(crate) use delta_track::DeltaEncode;
pub use error::ReplayError;
pub use file::Replay;
pub(crate) use replay_data::ReplayData;
pub(crate) use track::Track;
