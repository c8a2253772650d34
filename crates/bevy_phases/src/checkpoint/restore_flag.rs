//! The flag that tells observers that a change is part of a restore.

use bevy_ecs::prelude::*;
use bevy_phases_core::holding;

/// The value of [`is_restoring`].
#[derive(Resource, Default)]
pub struct RestoreInProgress(bool);

impl RestoreInProgress {
    pub(crate) fn is_set(world: &World) -> bool {
        world.get_resource().is_some_and(|flag: &Self| flag.0)
    }

    /// Runs `body` with the flag set.
    pub(super) fn scope<T>(world: &mut World, body: impl FnOnce(&mut World) -> T) -> T {
        let previous = core::mem::replace(&mut world.resource_mut::<Self>().0, true);
        let reset = |world: &mut World, previous| world.resource_mut::<Self>().0 = previous;
        holding(world, previous, |world, _| body(world), reset)
    }
}

/// A run condition that is true while a checkpoint is restored, and while the ids of retired
/// entities are freed. Components that are added or removed at those times are not gameplay events.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases::prelude::*;
/// #[derive(Component)]
/// struct Coin;
///
/// fn play_pickup_sound(_: On<Remove<Coin>>) {}
///
/// App::new().add_observer(play_pickup_sound.run_if(not(is_restoring)));
/// ```
pub fn is_restoring(flag: Option<Res<RestoreInProgress>>) -> bool {
    flag.is_some_and(|flag| flag.0)
}
