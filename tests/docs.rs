//! Runs the Rust code blocks of the README and the manual as doctests.
#![cfg(doctest)]

/// Declares one module per page, with the Markdown file at `$path` as its documentation.
macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident = $path:literal;)*) => {
        $($(#[$condition])* #[doc = include_str!($path)] mod $name {})*
    };
}

pages! {
    readme = "../README.md";
    clock = "../docs/clock.md";
    debug_frame = "../docs/debug-frame.md";
    extending = "../docs/extending.md";
    frame = "../docs/frame.md";
    #[cfg(feature = "animation")]
    gameplay = "../docs/gameplay.md";
    getting_started = "../docs/getting-started.md";
    input = "../docs/input.md";
    interpolation = "../docs/interpolation.md";
    messages = "../docs/messages.md";
    #[cfg(feature = "overlay")]
    overlay = "../docs/overlay.md";
    physics = "../docs/physics.md";
    #[cfg(feature = "serialize")]
    replay = "../docs/replay.md";
    rollback = "../docs/rollback.md";
    snapshots = "../docs/snapshots.md";
    states = "../docs/states.md";
    systems = "../docs/systems.md";
}
