//! Tests of the `state` module.

mod transitions;
