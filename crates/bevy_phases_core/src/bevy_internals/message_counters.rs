//! Reads and advances the private message counter of Bevy's `Messages`.
//!
//! Bevy numbers the messages of a type consecutively, and a reader's cursor is such a number. The
//! counter survives `clear` and `update`, and only writing advances it.

use core::iter::repeat_n;

use bevy_ecs::prelude::*;

/// The maximum number of filler messages buffered at a time.
const MAX_FILLER_BATCH: usize = 1024;

/// Returns the number of messages ever written to `messages`, which is the id of the next one.
pub(crate) fn count_written<M: Message>(messages: &Messages<M>) -> usize {
    messages.oldest_message_count() + messages.len()
}

/// Clears `queue` and advances its counter to at least `target`, by writing and discarding
/// clones of `filler`.
pub(crate) fn skip_to_count<M: Message + Clone>(
    queue: &mut Messages<M>,
    target: usize,
    filler: &M,
) {
    queue.clear();
    while let gap @ 1.. = target.saturating_sub(count_written(queue)) {
        queue.write_batch(repeat_n(filler, gap.min(MAX_FILLER_BATCH)).cloned());
        queue.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Message, Clone)]
    struct Number(u32);

    #[test]
    fn counter_is_the_next_id_and_cursors_survive_a_skip() {
        let mut messages = Messages::default();
        let mut cursor = messages.get_cursor();
        for expected_id in 0..3 {
            assert_eq!(count_written(&messages), expected_id);
            assert_eq!(messages.write(Number(0)).id, expected_id);
            messages.update();
        }
        // The second target is below the counter, which must not decrease.
        for (target, expected_id) in [(2_500, 2_500), (1, 2_501)] {
            skip_to_count(&mut messages, target, &Number(0));
            assert_eq!(messages.write(Number(7)).id, expected_id);
            assert!(cursor.read(&messages).map(|number| number.0).eq([7]));
        }
    }
}
