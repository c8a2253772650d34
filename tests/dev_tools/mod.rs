//! Tests of the adaptive executor, debug shapes, diagnostics and the overlay.

mod adaptive;
mod debug_frame;
mod diagnostics;
#[cfg(feature = "overlay")]
mod overlay;
