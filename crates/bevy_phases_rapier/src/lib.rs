#![doc = include_str!("../README.md")]
#![allow(clippy::duplicate_mod, reason = "each dimension compiles `physics`")]

#[cfg(feature = "dim2")]
pub mod dim2;
#[cfg(feature = "dim3")]
pub mod dim3;
