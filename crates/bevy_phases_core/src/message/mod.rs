//! Message delivery for readers that do not run in every frame, and across a rollback.
//!
//! **Retention.** Bevy drops a message at the second update after it was written, so a reader
//! misses nothing only if it runs between any two updates. Before each update, this module finds
//! the readers that are still waiting for a step or for a [`Gate`](crate::Gate), and defers the
//! update of the message types that they read. `reader_index` finds those readers, `reader_group`
//! tracks when they were last due, and `retention` performs the update.
//!
//! **Rollback.** A reader's cursor is private to its system, so `tracked_queue` records its
//! position each time the reader runs, and redelivers the unread messages after a restore.
//! `tracked_readers` determines which readers to track. [`StepMemory`](crate::StepMemory) is the
//! public interface.
//!
//! [`Removed`] reports component removals as messages, so that both mechanisms apply to them.

mod reader_group;
mod reader_index;
mod removed;
mod retention;
mod tracked_queue;
mod tracked_readers;

pub use removed::Removed;
pub(crate) use retention::{MessageRetention, update_messages};
pub(crate) use tracked_queue::track_messages;
pub(crate) use tracked_readers::{TrackedReaders, run_tracked_schedule};
