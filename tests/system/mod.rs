//! Tests of the `system` module.

mod convergence;
mod gates;
mod multi_rate;
mod named;
mod once;
mod runtime_changes;
mod runtime_model;
mod waiting;
