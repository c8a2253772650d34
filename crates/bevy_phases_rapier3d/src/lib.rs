#![doc = include_str!("../README.md")]

mod dimension;

// The 2D and the 3D crate share this folder.
mod physics;

pub use physics::PhasesRapierPlugin;
