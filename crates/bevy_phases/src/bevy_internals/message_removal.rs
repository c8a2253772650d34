//! Removes unread messages from a `Messages` buffer through reflection, since it has no such
//! method.

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_reflect::{GetPath, Reflect};

/// Removes the messages after `cursor` for which `should_remove` returns `true`, and advances
/// `cursor` to the end. `should_remove` is called once per message, in order.
///
/// No other reader may be ahead of `cursor`. Messages that were written before the latest buffer
/// update are skipped.
pub(crate) fn remove_messages<M: Message + Clone>(
    world: &mut World,
    cursor: &mut MessageCursor<M>,
    mut should_remove: impl FnMut(&M) -> bool,
) where
    Messages<M>: Reflect,
{
    let Some(mut messages) = world.get_resource_mut::<Messages<M>>() else {
        return;
    };
    let current_count = messages.iter_current_update_messages().len();
    let unread_count = cursor.len(&messages).min(current_count);
    let read_count = current_count - unread_count;
    let iter_unread = || messages.iter_current_update_messages().skip(read_count);
    // `None` until the first removal, so that nothing is cloned in the common case.
    let mut retained: Option<Vec<M>> = None;
    for (index, message) in iter_unread().enumerate() {
        if should_remove(message) {
            retained.get_or_insert_with(|| iter_unread().take(index).cloned().collect());
        } else if let Some(retained) = &mut retained {
            retained.push(message.clone());
        }
    }
    if let Some(retained) = retained
        && pop_messages(&mut *messages, unread_count).is_some()
    {
        messages.extend(retained);
    }
    cursor.clear(&messages);
}

/// Removes the last `count` messages and decreases the message counter to match. Returns `None` if
/// `messages` does not have the expected fields.
fn pop_messages(messages: &mut dyn Reflect, count: usize) -> Option<()> {
    let total_count = *messages.path::<usize>("message_count").ok()?;
    let buffer = messages.reflect_path_mut("messages_b.messages").ok()?;
    let buffer = buffer.reflect_mut().as_list().ok()?;
    (0..count).for_each(|_| _ = buffer.pop());
    *messages.path_mut("message_count").ok()? = total_count - count;
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Message, Reflect, Clone, Debug, PartialEq)]
    struct Number(u8);

    #[test]
    fn other_readers_receive_retained_messages_once_and_in_order() {
        let mut world = World::new();
        let (mut filter_cursor, mut reader) = (MessageCursor::default(), MessageCursor::default());
        let is_even = |number: &Number| number.0.is_multiple_of(2);
        world.init_resource::<Messages<Number>>();
        for (written, expected) in [([1, 2, 3], vec![1, 3]), ([4, 5, 6], vec![5])] {
            world.write_message_batch(written.map(Number));
            remove_messages(&mut world, &mut filter_cursor, is_even);
            let received = reader.read(world.resource::<Messages<Number>>());
            assert_eq!(Vec::from_iter(received.map(|number| number.0)), expected);
        }
    }
}
