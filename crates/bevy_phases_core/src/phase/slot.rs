//! Slots: system sets with a fixed position relative to the user systems of a leaf.

use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SystemSet};

/// A system set for a plugin's systems, with a fixed [`Place`] before or after the user systems.
///
/// Slots run in the order of their positions, regardless of plugin order, and commands are applied
/// before and after each slot. Add systems to a slot with
/// [`add_engine_systems`](crate::PhaseAppExt::add_engine_systems). User systems may be ordered
/// relative to a slot, or added to it, in which case they run before the slot systems.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
/// struct Pathfinding;
///
/// impl Slot for Pathfinding {
///     fn place(&self) -> Place {
///         Place::early(Phase::FixedUpdate, 0)
///     }
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.add_systems(Phase::FixedUpdate, (|| ()).named("walk"))
///     .add_engine_systems(Pathfinding, (|| ()).named("plan"));
/// let names = Vec::from_iter(app.list_systems().iter().map(|row| row.name.clone()));
/// assert_eq!(names, ["plan", "walk"]);
/// ```
#[doc(alias = "OrderedSystemSet")]
pub trait Slot: SystemSet {
    /// Returns the position of this slot.
    fn place(&self) -> Place;
}

/// The position of a [`Slot`]: a leaf or hook, a side of the user systems, and an order on that
/// side. Slots with equal positions run in the order of their `Debug` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "SlotPosition")]
pub struct Place {
    pub(crate) label: InternedScheduleLabel,
    pub(crate) side: Side,
    pub(crate) order: i64,
}

/// The section of a leaf that a system runs in: early slots, user systems or late slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Early,
    User,
    Late,
}

impl Place {
    /// Returns a position before the user systems of `label`. A lower `order` runs earlier.
    pub fn early(label: impl ScheduleLabel, order: i32) -> Self {
        Self {
            label: label.intern(),
            side: Side::Early,
            order: order.into(),
        }
    }

    /// Returns a position after the user systems of `label`. A lower `order` runs earlier.
    pub fn late(label: impl ScheduleLabel, order: i32) -> Self {
        Self {
            side: Side::Late,
            ..Self::early(label, order)
        }
    }

    /// Returns the position of `slot` with its order decreased by one.
    pub fn before(slot: impl Slot) -> Self {
        slot.place().offset_order(-1)
    }

    /// Returns the position of `slot` with its order increased by one.
    pub fn after(slot: impl Slot) -> Self {
        slot.place().offset_order(1)
    }

    fn offset_order(mut self, offset: i64) -> Self {
        self.order += offset;
        self
    }
}
