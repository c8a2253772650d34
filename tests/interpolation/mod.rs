//! Tests of interpolation between steps.

mod component;
mod transform;
