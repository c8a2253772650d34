//! Tests of the `scheduler` module.

// Tracing spans allocate.
#[cfg(not(feature = "compat"))]
mod allocation;
#[cfg(not(feature = "compat"))]
mod complexity;
mod executor_parity;
mod order;
mod parallel;
