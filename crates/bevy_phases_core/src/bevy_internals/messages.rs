//! Updates a subset of the message types.
//!
//! The entries of Bevy's `MessageRegistry` are private, and it updates every registered type that
//! exists in the world passed to it. So the types to update are moved temporarily into a scratch
//! world, and the registry runs on that world.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::change_detection::{MaybeLocation, Tick};
use bevy_ecs::component::{ComponentDescriptor, ComponentId};
use bevy_ecs::message::{MessageRegistry, ShouldUpdateMessages};
use bevy_ecs::prelude::*;
use bevy_ecs::ptr::OwningPtr;
use bevy_ecs::resource::{IS_RESOURCE, IsResource};

/// An arbitrary message type. The layout of `Messages<M>` does not depend on `M`.
#[derive(Message)]
struct Probe;

/// Returns `true` if `id` is a `Messages<M>`. It also returns `true` for the few other resources
/// that have the same layout and a destructor.
pub(crate) fn may_be_messages(world: &World, id: ComponentId) -> bool {
    world.components().get_info(id).is_some_and(|info| {
        let mut required_ids = info.required_components().iter_ids();
        info.layout() == Layout::new::<Messages<Probe>>()
            && info.drop().is_some()
            && required_ids.any(|required_id| required_id == IS_RESOURCE)
    })
}

/// Has the layout of any `Messages<M>`, is valid for any bytes, and has no destructor.
#[derive(Component)]
struct ErasedMessages(
    #[expect(dead_code, reason = "only its bytes are used")] MaybeUninit<Messages<Probe>>,
);

/// Reusable state for updating a subset of the message types.
#[derive(Default)]
pub(crate) struct PartialUpdate {
    /// Contains none of the app's resources between two updates.
    scratch_world: Option<Box<World>>,
    /// Each is an `ErasedMessages` in the scratch world, and has that layout in the app's world.
    candidates: Vec<ComponentId>,
    /// The resources that are currently in the scratch world.
    moved: Vec<ComponentId>,
}

impl PartialUpdate {
    /// Replaces Bevy's message update for this frame, and updates only the types for which `is_due`
    /// returns `true`. `is_due` receives the id and the change tick of each candidate resource.
    #[expect(unsafe_code, reason = "Bevy cannot move a resource of unknown type")]
    pub(crate) fn run(&mut self, world: &mut World, is_due: impl Fn(ComponentId, Tick) -> bool) {
        let scratch = self.scratch_world.get_or_insert_default();
        while scratch.components().num_registered() < world.components().num_registered() {
            let descriptor = ComponentDescriptor::new::<ErasedMessages>();
            let id = scratch.register_component_with_descriptor(descriptor);
            if may_be_messages(world, id) {
                scratch.spawn(IsResource::new(id));
                self.candidates.push(id);
            }
        }
        let mut registry = core::mem::take(&mut *world.resource_mut::<MessageRegistry>());
        for &id in &self.candidates {
            if let Some(messages) = world.get_resource_mut_by_id(id)
                && is_due(id, messages.last_changed())
            {
                // SAFETY: the value has the layout of an `ErasedMessages`, which is the type of
                // `id` in the scratch world, and any bytes are an `ErasedMessages`. Nothing touches
                // the original until it is overwritten.
                unsafe {
                    let copy = messages.as_ref().as_ptr().cast::<ErasedMessages>().read();
                    OwningPtr::make(copy, |pointer| {
                        scratch.insert_resource_by_id(id, pointer, MaybeLocation::caller());
                    });
                }
                self.moved.push(id);
            }
        }
        // Each registered `ComponentId` is absent from `scratch`, or has the registered type.
        let tick_before_move = Tick::new(scratch.change_tick().get().wrapping_sub(1));
        let run_updates = || registry.run_updates(scratch, tick_before_move);
        let result = catch_unwind(AssertUnwindSafe(run_updates));
        for id in self.moved.drain(..) {
            let copy = scratch.get_resource_by_id(id).expect("the copy exists");
            let mut original = world.get_resource_mut_by_id(id).expect("the source exists");
            // SAFETY: these are the bytes of the same value, and so of its type, even if a message
            // panicked as it was dropped. The original is overwritten without being dropped, and
            // the copy is removed without being dropped, so the value has one owner again.
            unsafe {
                let original = original
                    .bypass_change_detection()
                    .as_ptr()
                    .cast::<ErasedMessages>();
                original.write(copy.as_ptr().cast::<ErasedMessages>().read());
            }
            scratch.remove_resource_by_id(id);
        }
        scratch.clear_trackers();
        registry.should_update = ShouldUpdateMessages::Waiting;
        *world.resource_mut() = registry;
        result.unwrap_or_else(|panic| resume_unwind(panic));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Message)]
    struct Large(#[expect(dead_code, reason = "only its size matters")] [String; 9]);

    #[derive(Resource)]
    struct Score;

    #[test]
    fn messages_of_any_type_are_recognized() {
        let mut world = World::new();
        let ids = [
            world.register_component::<Messages<Large>>(),
            world.register_component::<Score>(),
        ];
        assert_eq!(ids.map(|id| may_be_messages(&world, id)), [true, false]);
    }

    #[test]
    fn only_due_types_are_updated_and_change_ticks_are_preserved() {
        let (mut world, mut update) = (World::new(), PartialUpdate::default());
        MessageRegistry::register_message::<Probe>(&mut world);
        MessageRegistry::register_message::<Large>(&mut world);
        world.write_message(Probe);
        world.write_message(Large(core::array::from_fn(|index| index.to_string())));
        let probe = world.register_component::<Messages<Probe>>();
        let get_tick = |world: &World| world.resource_ref::<Messages<Large>>().last_changed();
        let expected_tick = get_tick(&world);
        let lengths = [probe, probe, probe, IS_RESOURCE, IS_RESOURCE].map(|retained| {
            world.increment_change_tick();
            update.run(&mut world, |id, _| id != retained);
            [
                world.resource::<Messages<Probe>>().len(),
                world.resource::<Messages<Large>>().len(),
            ]
        });
        assert_eq!(lengths, [[1, 1], [1, 0], [1, 0], [1, 0], [0, 0]]);
        assert_eq!(get_tick(&world), expected_tick);
    }
}
