//! Captures log warnings, system errors and panics on the calling test's thread.

use std::cell::RefCell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy::ecs::error::FallbackErrorHandler;

use super::*;

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = RefCell::default();
    static ERRORS: RefCell<Vec<String>> = RefCell::default();
}

/// A logger that appends the records of the `bevy_phases` crates to `WARNINGS`.
struct WarningLogger;

impl log::Log for WarningLogger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("bevy_phases")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            WARNINGS.with_borrow_mut(|warnings| warnings.push(record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

/// Runs `operation` and returns the warnings and errors that the `bevy_phases` crates logged on
/// this thread.
pub fn capture_warnings(operation: impl FnOnce()) -> Vec<String> {
    _ = log::set_logger(&WarningLogger);
    log::set_max_level(log::LevelFilter::Warn);
    WARNINGS.take();
    operation();
    WARNINGS.take()
}

/// Replaces the panicking error handler of `world` with one that stores the first line of each
/// error for [`take_errors`].
pub fn capture_errors(world: &mut World) {
    world.insert_resource(FallbackErrorHandler(|error, _| {
        let text = error.to_string();
        let message = text.lines().next().unwrap_or_default();
        ERRORS.with_borrow_mut(|errors| errors.push(message.into()));
    }));
}

/// Returns the errors that [`capture_errors`] stored on this thread since the last call.
pub fn take_errors() -> Vec<String> {
    ERRORS.take()
}

/// Runs `operation` and returns its panic message. Panics if `operation` returns normally.
#[track_caller]
pub fn capture_panic_message<T>(operation: impl FnOnce() -> T) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(operation)) else {
        panic!("expected the operation to panic, but it returned");
    };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast::<&str>().unwrap().to_string(),
    }
}

/// Asserts that `text` contains each of `substrings`.
#[track_caller]
pub fn assert_contains_all(text: impl Display, substrings: &[&str]) {
    let text = text.to_string();
    for substring in substrings {
        assert!(text.contains(substring), "missing `{substring}` in: {text}");
    }
}

/// Asserts that `actual` equals `expected`. Reports the first differing line and the five lines
/// before it, whereas `assert_eq!` would print both logs in full.
#[track_caller]
pub fn assert_same_lines(expected: &[String], actual: &[String]) {
    if let Some(line) = expected.iter().zip(actual).position(|(a, b)| a != b) {
        let before = expected[line.saturating_sub(5)..line].join("\n");
        assert_eq!(
            expected[line], actual[line],
            "line {line}, after:\n{before}"
        );
    }
    assert_eq!(expected.len(), actual.len());
}
