//! Strategies for copying a component into and out of a checkpoint.

use core::marker::PhantomData;

use bevy_ecs::prelude::*;

/// Defines how checkpoints copy a component or a resource. Register it with
/// [`simulate_with`](crate::SimulateAppExt::simulate_with).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::{Copier, prelude::*};
/// #[derive(Component)]
/// #[require(Simulated)]
/// struct Path {
///     goal: Vec2,
///     cache: Vec<Vec2>,
/// }
///
/// struct GoalOnly;
///
/// impl Copier for GoalOnly {
///     type Of = Path;
///     type Saved = Vec2;
///
///     fn save(path: &Path) -> Vec2 {
///         path.goal
///     }
///
///     fn make(goal: &Vec2) -> Path {
///         Path { goal: *goal, cache: Vec::new() }
///     }
/// }
///
/// App::new().simulate_with::<GoalOnly>();
/// ```
#[doc(alias = "SnapshotStrategy")]
pub trait Copier: 'static {
    /// The component or resource type that is copied.
    type Of: Component;
    /// The representation of a value in a checkpoint.
    type Saved: Send + Sync + 'static;

    /// Whether every write to the type triggers change detection. If `true`, a value whose change
    /// tick is unchanged is not copied again.
    const MARKS_WRITES: bool = true;

    /// Copies `value` for a checkpoint.
    fn save(value: &Self::Of) -> Self::Saved;

    /// Builds a value from `saved`, for an entity that no longer has the component.
    fn make(saved: &Self::Saved) -> Self::Of;

    /// Overwrites an existing `value` with `saved`. Override this to reuse allocations.
    #[inline]
    fn load(saved: &Self::Saved, value: &mut Self::Of) {
        *value = Self::make(saved);
    }
}

/// The [`Copier`] that clones `T`. Use `Cloned<T, false>` for a type that is written with
/// `bypass_change_detection`.
#[doc(alias = "CloneStrategy")]
pub struct Cloned<T, const MARKS_WRITES: bool = true>(PhantomData<T>);

impl<T: Component + Clone, const MARKS_WRITES: bool> Copier for Cloned<T, MARKS_WRITES> {
    type Of = T;
    type Saved = T;

    const MARKS_WRITES: bool = MARKS_WRITES;

    #[inline]
    fn save(value: &T) -> T {
        value.clone()
    }

    #[inline]
    fn make(saved: &T) -> T {
        saved.clone()
    }

    #[inline]
    fn load(saved: &T, value: &mut T) {
        value.clone_from(saved);
    }
}
