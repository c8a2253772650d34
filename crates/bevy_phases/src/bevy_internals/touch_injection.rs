//! Writes to `Touches`, which has no public method to add a touch, by running Bevy's
//! `touch_screen_input_system` in a private world.

use bevy_ecs::prelude::*;
use bevy_input::touch::{TouchInput, Touches, touch_screen_input_system};

/// Owns the private world, which is created on first use.
#[derive(Default)]
pub(crate) struct TouchInjector(Option<Box<World>>);

impl TouchInjector {
    /// Updates `touches` as Bevy would in a frame that received the messages `inputs`.
    pub(crate) fn run_frame(
        &mut self,
        touches: &mut Touches,
        inputs: impl Iterator<Item = TouchInput>,
    ) {
        let world = self.0.get_or_insert_default();
        let mut messages = world.get_resource_or_init::<Messages<TouchInput>>();
        messages.clear();
        messages.extend(inputs);
        core::mem::swap(touches, &mut world.get_resource_or_init());
        world
            .run_system_cached(touch_screen_input_system)
            .expect("`Touches` and `Messages<TouchInput>` should exist in the private world");
        core::mem::swap(touches, &mut world.resource_mut());
    }
}

#[cfg(test)]
mod tests {
    use bevy_input::touch::TouchPhase::{Moved, Started};
    use bevy_math::Vec2;

    use super::*;

    #[test]
    fn run_frame_clears_edges_and_records_the_previous_position() {
        let (mut injector, mut touches) = (TouchInjector::default(), Touches::default());
        for (phase, position) in [(Started, Vec2::X), (Moved, Vec2::ONE)] {
            let message = TouchInput {
                phase,
                position,
                window: Entity::PLACEHOLDER,
                force: None,
                id: 3,
            };
            injector.run_frame(&mut touches, [message].into_iter());
            assert_eq!(touches.just_pressed(3), phase == Started);
        }
        assert_eq!(touches.get_pressed(3).unwrap().delta(), Vec2::Y);
    }
}
