//! An in-memory network link that delays, drops and reorders packets.

use std::sync::{Arc, Mutex};

use ggrs::{Message, NonBlockingSocket};

/// The number of initial packets that are never dropped. `ggrs` retries a lost handshake packet
/// after a wall-clock interval, which would make the run depend on real time.
const RELIABLE_PACKET_COUNT: u32 = 30;

/// The packets in transit in one direction.
type PacketQueue = Arc<Mutex<Vec<Message>>>;

/// One end of the link. It drops 10% of the incoming packets and delays the rest by a random number
/// of polls.
pub struct Socket {
    outgoing: PacketQueue,
    incoming: PacketQueue,
    /// Received packets, each with the number of polls that remain until its delivery.
    delayed: Vec<(u32, Message)>,
    received_count: u32,
    rng: fastrand::Rng,
}

/// Creates two connected sockets with fixed random seeds.
pub fn create_socket_pair() -> [Socket; 2] {
    let [to_a, to_b] = [PacketQueue::default(), PacketQueue::default()];
    [(to_b.clone(), to_a.clone(), 1), (to_a, to_b, 2)].map(|(outgoing, incoming, seed)| Socket {
        outgoing,
        incoming,
        delayed: Vec::new(),
        received_count: 0,
        rng: fastrand::Rng::with_seed(seed),
    })
}

impl NonBlockingSocket<()> for Socket {
    fn send_to(&mut self, message: &Message, (): &()) {
        self.outgoing.lock().unwrap().push(message.clone());
    }

    fn receive_all_messages(&mut self) -> Vec<((), Message)> {
        for message in self.incoming.lock().unwrap().drain(..) {
            self.received_count += 1;
            if self.received_count <= RELIABLE_PACKET_COUNT || self.rng.u8(..10) > 0 {
                self.delayed.push((self.rng.u32(1..12), message));
            }
        }
        self.delayed
            .iter_mut()
            .for_each(|(remaining_polls, _)| *remaining_polls -= 1);
        let due_packets = self
            .delayed
            .extract_if(.., |(remaining_polls, _)| *remaining_polls == 0);
        due_packets.map(|(_, message)| ((), message)).collect()
    }
}
