//! Tests of the `clock` module.

mod fixed_step;
mod manual_steps;
mod model;
