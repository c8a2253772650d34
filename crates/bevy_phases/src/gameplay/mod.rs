//! Gameplay components that advance with the fixed step and support rollback.
//!
//! | To | Use | Plugin |
//! |---|---|---|
//! | Despawn an entity after a duration | [`Ttl`] | None |
//! | Run a timed script, such as a cutscene | [`Sequence`], [`SequencePlayer`] | [`SequencePlugin`] |
//! | Animate a sprite sheet | `SpriteAnimation` | `SpriteAnimationPlugin` (`animation` feature) |
//! | Push a state over another, such as a pause menu | [`StateStack`], [`StateMember`] | [`StateStackPlugin`] |
//!
//! The features are independent of each other, and each has its own file or directory. Each keeps
//! its state in a component or resource that is registered for rollback, and updates it in a slot of
//! [`PhaseSystems`](crate::PhaseSystems) or [`HookSystems`](crate::HookSystems). Lifetimes,
//! sequences and animations do not advance on an entity that is [`Paused`](crate::Paused).
//!
//! This module also applies Bevy's delayed commands on the fixed clock, if a step or a startup
//! system queued them. That needs no set-up.

#[cfg(feature = "animation")]
pub(crate) mod animation;
pub(crate) mod delayed_commands;
pub(crate) mod sequence;
pub(crate) mod state_stack;
pub(crate) mod ttl;

#[cfg(feature = "animation")]
pub use animation::{
    SpriteAnimation, SpriteAnimationCompleted, SpriteAnimationLooped, SpriteAnimationPlugin,
    SpriteClip,
};
pub use sequence::{
    Sequence, SequenceClock, SequenceCue, SequenceEnded, SequencePlayer, SequencePlugin,
    SequenceStatus,
};
pub use state_stack::{
    EntityPolicy, OnBlur, OnFocus, StackEvent, StateMember, StateStack, StateStackPlugin, in_stack,
};
pub use ttl::Ttl;
