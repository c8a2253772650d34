//! Tests of recording, playback, seeking and the replay file format.

mod checksums;
mod files;
pub(crate) mod harness;
mod inputs;
mod levels;
#[cfg(feature = "animation")]
mod platformer;
mod playback;
mod seeking;
mod values;

use crate::support::*;
use harness::*;
