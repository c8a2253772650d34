//! Tests of the `message` module.

mod retention;
