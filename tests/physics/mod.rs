//! Rapier on the fixed step. `dim2` and `dim3` each include the other files, so every test runs in
//! both dimensions.
#![expect(clippy::duplicate_mod, reason = "both dimensions share the tests")]

mod dim2;
mod dim3;
