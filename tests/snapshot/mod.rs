//! Tests of the `snapshot` module.

mod once_systems;
mod rollback;
mod schedule;
