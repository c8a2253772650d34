//! Records and plays the messages that frame systems write and fixed systems read.
//!
//! Each such type has two queues. The step queue is in the world while steps run, and the frame
//! queue at all other times. A playback can therefore hide live messages from steps, and recorded
//! messages from frames, where Bevy would handle a recorded key press as a real one. Both queues
//! are also used while no replay is active, because a reader's cursor is valid for only one queue.

use std::collections::BTreeMap;

use bevy_ecs::component::ComponentId;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_phases_core::{FixedStepCount, StepFootprint, StepMemory};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::checkpoint::StepQueueSwap;
use crate::replay::format::Track;
use crate::replay::format::lossless_json::{decode, encode};
use crate::schedule::scope_resource;

/// The source of a step's messages. The fields are the step and the tracks by channel name.
pub(super) enum MessageMode<'a> {
    /// Messages come from the frame queue.
    Live,
    /// Messages come from the frame queue, and are appended to the tracks.
    Record(u32, &'a mut BTreeMap<String, Track>),
    /// Messages come from the tracks.
    Play(u32, &'a BTreeMap<String, Track>),
}

/// The channels of all recordable message types.
#[derive(Resource, Default)]
pub(crate) struct MessageChannels {
    entries: Vec<ChannelEntry>,
    has_active_channel: bool,
    /// Whether the world currently contains the step queues instead of the frame queues.
    uses_step_queues: bool,
}

/// The registration of one message type.
struct ChannelEntry {
    /// The key of the type's track in a replay file.
    name: &'static str,
    /// The id of the `Messages<M>` resource.
    queue_id: ComponentId,
    /// Whether this is one of Bevy's input messages, which stay inactive until a step reads them.
    is_builtin: bool,
    /// Whether the type has a step queue and is recorded.
    is_active: bool,
    /// The number of steps within which every reader runs at least once.
    reader_period: u64,
    channel: Box<dyn MessageChannel>,
}

impl MessageChannels {
    /// Registers `M` under `name`. A user registration of a type replaces the built-in one.
    ///
    /// # Panics
    /// If `M` or `name` is already registered, unless `is_builtin` is set.
    #[track_caller]
    pub(crate) fn add<M>(world: &mut World, name: &'static str, is_builtin: bool)
    where
        M: Message + Clone + Serialize + DeserializeOwned,
    {
        let queue_id = world.register_component::<Messages<M>>();
        let entries = &mut world.get_resource_or_init::<Self>().into_inner().entries;
        entries.retain(|entry| entry.queue_id != queue_id || !entry.is_builtin);
        let conflicts = |entry: &&ChannelEntry| entry.queue_id == queue_id || entry.name == name;
        match entries.iter().find(conflicts).map(|entry| entry.name) {
            Some(_) if is_builtin => {}
            Some(other) => panic!(
                "message `{name}` is recorded twice: `{other}` has the same name or type. Call \
                 `record_message` once per type, with a unique name"
            ),
            None => entries.push(ChannelEntry {
                name,
                queue_id,
                is_builtin,
                is_active: false,
                reader_period: 1,
                channel: Box::new(TypedMessageChannel::<M> {
                    swapped_out: Messages::default(),
                    frame_cursor: MessageCursor::default(),
                    step_cursor: MessageCursor::default(),
                }),
            }),
        }
    }

    fn iter_active(&mut self) -> impl Iterator<Item = &mut ChannelEntry> {
        self.entries.iter_mut().filter(|entry| entry.is_active)
    }

    /// Recomputes the reader periods after the fixed systems have changed. Activates all user
    /// channels, and the built-in channels that have a reader.
    pub(super) fn refresh_readers(world: &mut World) {
        scope_resource(world, |world, channels: &mut Self| {
            for entry in &mut channels.entries {
                let readers = world.resource::<StepFootprint>().readers(entry.queue_id);
                let periods = readers.map(|reader| {
                    let gate_periods = reader.gates().iter().map(|gate| gate.period().into());
                    gate_periods.fold(1, u64::saturating_mul)
                });
                let max_period = periods.max();
                entry.reader_period = max_period.unwrap_or(1);
                if !entry.is_active && (max_period.is_some() || !entry.is_builtin) {
                    (entry.is_active, channels.has_active_channel) = (true, true);
                    entry.channel.track_in_checkpoints(world);
                    world.insert_resource(StepQueueSwap(Self::select_queues));
                    if channels.uses_step_queues {
                        entry.channel.swap_queues(world);
                    }
                }
            }
        });
    }

    /// Fails if one of `tracks` has no channel, or has an entry that does not deserialize.
    pub(super) fn validate_tracks(&self, tracks: &BTreeMap<String, Track>) -> Result<(), String> {
        tracks.iter().try_for_each(|(name, track)| {
            let entry = self.entries.iter().find(|entry| entry.name == name);
            let channel = &entry.ok_or_else(|| describe_unknown_track(name))?.channel;
            track.check_entries(name, |text| channel.validate_entry(text))
        })
    }

    /// Swaps the step queues into the world and delivers the messages of this step. If channels
    /// fail to serialize or deserialize, the others still deliver, and the first error is returned.
    pub(super) fn begin_step(world: &mut World, mut mode: MessageMode) -> Result<(), String> {
        if !world.resource::<Self>().has_active_channel {
            return Ok(());
        }
        let step_count = world.resource::<FixedStepCount>().get();
        scope_resource(world, |world, channels: &mut Self| {
            channels.set_step_queues(world, true);
            let mut result = Ok(());
            for entry in channels.iter_active() {
                let (name, period) = (entry.name, entry.reader_period);
                let all_read = step_count.is_multiple_of(period);
                let delivery = entry.channel.deliver(world, name, &mut mode, all_read);
                result = result.and(delivery.map_err(|error| format!("`{name}`: {error}")));
            }
            result
        })
    }

    /// Forwards the messages that steps have written, and swaps the frame queues into the world.
    pub(super) fn exit_fixed_group(world: &mut World) {
        if world.resource::<Self>().uses_step_queues {
            scope_resource(world, |world, channels: &mut Self| {
                for entry in channels.iter_active() {
                    entry.channel.forward_to_frames(world);
                }
                channels.set_step_queues(world, false);
            });
        }
    }

    /// [`Self::set_step_queues`] on the resource in `world`.
    fn select_queues(world: &mut World, use_step_queues: bool) -> bool {
        scope_resource(world, |world, channels: &mut Self| {
            channels.set_step_queues(world, use_step_queues)
        })
    }

    /// Swaps the step queues (`true`) or the frame queues (`false`) into the world, and returns the
    /// previous setting.
    fn set_step_queues(&mut self, world: &mut World, use_step_queues: bool) -> bool {
        let previous = core::mem::replace(&mut self.uses_step_queues, use_step_queues);
        if previous != use_step_queues {
            for entry in self.iter_active() {
                entry.channel.swap_queues(world);
            }
        }
        previous
    }
}

/// Returns the cause of `ReplayError::Incompatible` for a track `name` that has no channel.
pub(super) fn describe_unknown_track(name: &str) -> String {
    format!("it contains `{name}`, which the app does not record")
}

/// The type-erased operations on the two queues of one message type.
trait MessageChannel: Send + Sync {
    /// Makes checkpoints save and restore the unread messages.
    fn track_in_checkpoints(&self, world: &mut World);

    /// Fails if `entry` does not deserialize to a list of messages.
    fn validate_entry(&self, entry: &str) -> serde_json::Result<()>;

    /// Exchanges the queue in the world with the other one.
    fn swap_queues(&mut self, world: &mut World);

    /// Copies the messages that steps have written to the frame queue. The step queue must be in
    /// the world.
    fn forward_to_frames(&mut self, world: &mut World);

    /// Writes this step's messages to the step queue, which must be in the world. `name` is the key
    /// of the track in `mode`. `all_read` means that every reader has run since it was last `true`,
    /// so the oldest messages can be dropped.
    fn deliver(
        &mut self,
        world: &mut World,
        name: &str,
        mode: &mut MessageMode,
        all_read: bool,
    ) -> serde_json::Result<()>;
}

/// The [`MessageChannel`] of the type `M`.
struct TypedMessageChannel<M: Message> {
    /// The queue that is not in the world.
    swapped_out: Messages<M>,
    /// The position in the frame queue up to which messages have been delivered to steps.
    frame_cursor: MessageCursor<M>,
    /// The position in the step queue up to which messages have been forwarded to frames.
    step_cursor: MessageCursor<M>,
}

impl<M: Message + Clone + Serialize + DeserializeOwned> MessageChannel for TypedMessageChannel<M> {
    fn track_in_checkpoints(&self, world: &mut World) {
        StepMemory::keep_messages::<M>(world);
    }

    fn validate_entry(&self, entry: &str) -> serde_json::Result<()> {
        decode::<Vec<M>>(entry).map(drop)
    }

    fn swap_queues(&mut self, world: &mut World) {
        if let Some(mut queue) = world.get_resource_mut::<Messages<M>>() {
            core::mem::swap(queue.bypass_change_detection(), &mut self.swapped_out);
        }
    }

    fn forward_to_frames(&mut self, world: &mut World) {
        if let Some(step_queue) = world.get_resource::<Messages<M>>() {
            let frame_queue = &mut self.swapped_out;
            frame_queue.extend(self.step_cursor.read(step_queue).cloned());
            self.frame_cursor.clear(frame_queue);
        }
    }

    fn deliver(
        &mut self,
        world: &mut World,
        name: &str,
        mode: &mut MessageMode,
        all_read: bool,
    ) -> serde_json::Result<()> {
        let mut batch = Vec::from_iter(self.frame_cursor.read(&self.swapped_out).cloned());
        self.forward_to_frames(world);
        let Some(mut step_queue) = world.get_resource_mut::<Messages<M>>() else {
            return Ok(());
        };
        // Drop the messages of steps before the first one, because the replay does not have them.
        if let MessageMode::Record(0, _) | MessageMode::Play(0, _) = mode {
            step_queue.bypass_change_detection().clear();
        } else if all_read {
            step_queue.bypass_change_detection().update();
        }
        let mut result = Ok(());
        match mode {
            MessageMode::Record(step, tracks) if !batch.is_empty() => {
                let track = tracks.entry(name.into()).or_default();
                result = encode(&batch).map(|entry| track.push(*step, &entry));
            }
            MessageMode::Play(step, tracks) => {
                let entry = tracks.get(name).and_then(|track| track.get(*step));
                batch = entry.map_or(Ok(Vec::new()), decode)?;
            }
            _ => {}
        }
        if !batch.is_empty() {
            step_queue.extend(batch);
            self.step_cursor.clear(&step_queue);
        }
        result
    }
}
