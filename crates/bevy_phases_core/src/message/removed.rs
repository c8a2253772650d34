//! A replacement for `RemovedComponents` that fixed and gated systems can rely on.

use core::marker::PhantomData;

use bevy_ecs::message::MessageRegistry;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{SystemParam, SystemState};
use bevy_ecs::world::DeferredWorld;

use super::tracked_queue::track_messages;
use crate::system::Retired;

/// A system parameter that yields each entity whose `T` was removed or that was despawned with a
/// `T`, once for each removal.
///
/// Bevy clears `RemovedComponents` after two frames, so a fixed or gated system can miss removals.
/// This parameter uses messages, which are retained until such a system has run.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// # use std::time::Duration;
/// #[derive(Component)]
/// struct Enemy;
///
/// #[derive(Resource, Default)]
/// struct Kills(usize);
///
/// fn count(mut removed: Removed<Enemy>, mut kills: ResMut<Kills>) {
///     kills.0 += removed.read().count();
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.init_resource::<Kills>().add_systems(Phase::FixedUpdate, count);
/// app.world_mut().spawn(Enemy).despawn();
/// (0..20).for_each(|_| app.run_frame(Duration::from_millis(1)));
/// assert_eq!(app.world().resource::<Kills>().0, 1);
/// ```
#[derive(SystemParam)]
pub struct Removed<'w, 's, T: Component> {
    _subscription: Local<'s, Subscription<T>>,
    removals: MessageReader<'w, 's, Removal<T>>,
}

impl<T: Component> Removed<'_, '_, T> {
    /// Returns the entities that this system has not read yet, in order of removal.
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = Entity> {
        self.removals.read().map(|removal| removal.0)
    }

    /// Returns the number of unread removals.
    pub fn len(&self) -> usize {
        self.removals.len()
    }

    /// Returns whether there are no unread removals.
    pub fn is_empty(&self) -> bool {
        self.removals.is_empty()
    }

    /// Marks all removals as read.
    pub fn clear(&mut self) {
        self.removals.clear();
    }
}

/// The message that `T` was removed from an entity.
#[derive(Message)]
struct Removal<T: Component>(Entity, PhantomData<T>);

impl<T: Component> Clone for Removal<T> {
    fn clone(&self) -> Self {
        Self(self.0, PhantomData)
    }
}

/// Registers the [`Removal`] message and its observers when the first system that takes
/// `Removed<T>` is initialized.
struct Subscription<T>(PhantomData<T>);

impl<T: Component> FromWorld for Subscription<T> {
    fn from_world(world: &mut World) -> Self {
        if !world.contains_resource::<Messages<Removal<T>>>() {
            MessageRegistry::register_message::<Removal<T>>(world);
            // Systems are initialized after startup, so copy the removals that Bevy still buffers.
            let mut state = SystemState::<RemovedComponents<T>>::new(world);
            let removed = state.get(world);
            let buffered = removed.map_or(Vec::new(), |mut removed| removed.read().collect());
            for entity in buffered {
                world.write_message(Removal::<T>(entity, PhantomData));
            }
            track_messages::<Removal<T>>(world);
            // A component that stays on a retired entity is reported when the entity is retired,
            // and not again when it is despawned.
            world.add_observer(|on: On<Remove<T>>, world: DeferredWorld| {
                report_if::<T>(on.entity, world, |entity| !entity.contains::<Retired>());
            });
            world.add_observer(|on: On<Add<Retired>>, world: DeferredWorld| {
                report_if::<T>(on.entity, world, |entity| entity.contains::<T>());
            });
        }
        Self(PhantomData)
    }
}

/// Writes a [`Removal`] for `entity` if it matches `filter`.
fn report_if<T: Component>(
    entity: Entity,
    mut world: DeferredWorld,
    filter: fn(EntityRef) -> bool,
) {
    if filter(world.entity(entity)) {
        world.write_message(Removal::<T>(entity, PhantomData));
    }
}
