//! The manual. Start with [`getting_started`], or with [`migrating`] if you have an existing game.

// Each page ends with link definitions that point to Markdown files. The first definition of a
// label takes precedence, so `links.md` is included first to redirect them to the guide modules.
macro_rules! pages {
    ($($name:ident = $file:literal;)*) => {$(
        #[doc = include_str!("links.md")]
        #[doc = include_str!(concat!("../../", env!("MANUAL_DIRECTORY"), "/", $file))]
        pub mod $name {}
    )*};
}

pages! {
    architecture = "architecture.md";
    clock = "clock.md";
    debug_frame = "debug-frame.md";
    extending = "extending.md";
    frame = "frame.md";
    gameplay = "gameplay.md";
    getting_started = "getting-started.md";
    input = "input.md";
    interpolation = "interpolation.md";
    messages = "messages.md";
    migrating = "migrating.md";
    other_engines = "other-engines.md";
    overlay = "overlay.md";
    performance = "performance.md";
    physics = "physics.md";
    pitfalls = "pitfalls.md";
    replay = "replay.md";
    rollback = "rollback.md";
    snapshots = "snapshots.md";
    states = "states.md";
    systems = "systems.md";
}
