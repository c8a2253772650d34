//! Tests of transform propagation for fixed systems.

mod global_transforms;
