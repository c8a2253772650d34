//! Phase labels, hooks, slots and the phase tree.
//!
//! A *phase* is a node of the [`PhaseTree`]. A *leaf* ([`Leaf`]) contains systems, and a *group*
//! runs its children in order. The built-in leaves are the variants of [`Phase`], and the built-in
//! groups descend from [`AllGroups`]. A [`PhaseSpec`] describes a custom phase.
//!
//! Plugins have two more ways to position systems. A [`Hook`] is a point between phases. A [`Slot`]
//! is a system set with a fixed position ([`Place`]) before or after the user systems of a leaf.
//!
//! This module stores only the structure and each leaf's state, such as whether it is enabled. The
//! [`scheduler`](crate::scheduler) owns the systems, and the [`runner`](crate::runner) decides when
//! each leaf runs.

mod hook;
mod label;
mod leaf;
mod name_deduplication;
mod slot;
mod spec;
mod tree;

pub use hook::Hook;
pub use label::{
    AllGroups, FixedUpdateGroup, MainGroup, Phase, RenderGroup, ShutdownGroup, StartupGroup,
};
pub use leaf::Leaf;
pub(crate) use leaf::{BUILT_IN_LEAVES, LeafState};
pub(crate) use name_deduplication::{NameDeduplicator, UniqueName};
pub(crate) use slot::Side;
pub use slot::{Place, Slot};
pub use spec::PhaseSpec;
pub(crate) use tree::run_in_leaf;
pub use tree::{PhaseTimings, PhaseTree};
