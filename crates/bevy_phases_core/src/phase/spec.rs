//! The description of a custom phase.

use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};

/// The description of a custom phase, for [`register_phase`](crate::PhaseControl::register_phase).
///
/// ```
/// # use bevy::{ecs::schedule::ScheduleLabel, prelude::*};
/// # use bevy_phases_core::*;
/// # use std::time::Duration;
/// #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
/// struct EnemyTurn;
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.register_phase(PhaseSpec::leaf(EnemyTurn))?;
/// app.add_systems(EnemyTurn, || println!("the enemies move"));
/// app.run_phase(EnemyTurn, Duration::ZERO)?;
/// # Ok::<(), PhaseError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PhaseSpec {
    pub(crate) label: InternedScheduleLabel,
    /// The children of a group, or `None` for a leaf.
    pub(super) children: Option<Vec<InternedScheduleLabel>>,
    /// The index among the top-level rows of a listing, or `None` to append.
    pub(super) position: Option<usize>,
}

impl PhaseSpec {
    /// Describes a leaf: a phase that contains systems.
    pub fn leaf(label: impl ScheduleLabel) -> Self {
        Self {
            label: label.intern(),
            children: None,
            position: None,
        }
    }

    /// Describes a group that runs `children` in order. The children must already be registered.
    /// They may be built in, and may also belong to other groups.
    pub fn group(
        label: impl ScheduleLabel,
        children: impl IntoIterator<Item = InternedScheduleLabel>,
    ) -> Self {
        Self {
            children: Some(children.into_iter().collect()),
            ..Self::leaf(label)
        }
    }

    /// Lists this phase at index `position` among the top-level rows, instead of last. Execution
    /// order is not affected.
    pub fn position(mut self, position: usize) -> Self {
        self.position = Some(position);
        self
    }
}
