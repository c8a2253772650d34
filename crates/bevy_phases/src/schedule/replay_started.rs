//! The event that signals the start of a recording or a playback.

use bevy_ecs::prelude::*;

/// Triggered when a recording or a playback starts.
///
/// A plugin with internal state that depends on earlier steps, such as a physics engine's contact
/// cache, must rebuild that state before the next step, so that both runs start identically.
#[derive(Event, Clone, Copy, Debug)]
#[doc(alias = "ReplayStarted")]
pub struct FreshStart;
