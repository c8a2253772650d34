#![doc = include_str!("../README.md")]

#[doc(inline)]
pub use bevy_phases_rapier::dim2::PhasesRapierPlugin;
