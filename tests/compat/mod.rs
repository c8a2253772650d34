//! Compatibility of `PhasesPlugin` with third-party plugins and with Bevy's optional features.

mod avian;
mod engine;
mod enhanced_input;
mod leafwing;
mod lockstep;
mod taps;
mod tnua;
mod tooling;
mod transform_interpolation;
