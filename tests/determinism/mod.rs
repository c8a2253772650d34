//! Tests of `check_determinism` and its divergence reports.

mod check;
