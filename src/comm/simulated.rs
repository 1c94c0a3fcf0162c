//! Ranks as threads of one process, for tests that need many rank counts quickly.

use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use super::{Comm, Parked, Team, sealed};

struct Simulated {
    rank: usize,
    outboxes: Vec<Sender<Vec<u8>>>,
    inboxes: Vec<Receiver<Vec<u8>>>,
    parked: Parked,
}

/// Runs `body` on `size` ranks, and returns what each returned.
pub(crate) fn on_ranks<T: Send>(size: usize, body: impl Fn(&Team) -> T + Sync) -> Vec<T> {
    let mut outboxes: Vec<Vec<_>> = (0..size).map(|_| Vec::new()).collect();
    let mut connect_to_all = || -> Vec<_> {
        let connect = |outboxes: &mut Vec<_>| {
            let (sender, receiver) = channel();
            outboxes.push(sender);
            receiver
        };
        outboxes.iter_mut().map(connect).collect()
    };
    let inboxes: Vec<_> = (0..size).map(|_| connect_to_all()).collect();
    std::thread::scope(|scope| {
        let body = &body;
        let start = |(rank, (outboxes, inboxes))| {
            scope.spawn(move || {
                body(
                    &Team::of(&Own(Rc::new(Simulated {
                        rank,
                        outboxes,
                        inboxes,
                        parked: Parked::default(),
                    })))
                    .unwrap(),
                )
            })
        };
        let threads: Vec<_> = outboxes.into_iter().zip(inboxes).enumerate().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

struct Own(Rc<Simulated>);

impl sealed::Connect for Own {
    fn connect(&self) -> crate::Result<Rc<dyn Comm>> {
        Ok(self.0.clone())
    }
}

impl Simulated {
    /// Replaces each value by the fold of those of the first `ranks` ranks.
    fn reduce<T: bytemuck::Pod>(
        &self,
        values: &mut [T],
        ranks: usize,
        start: T,
        combine: fn(T, T) -> T,
    ) {
        (0..self.size()).for_each(|to| self.send(to, bytemuck::cast_slice(values)));
        let all: Vec<Vec<T>> = (0..self.size())
            .map(|from| bytemuck::pod_collect_to_vec(&self.receive(from)))
            .collect();
        for (position, value) in values.iter_mut().enumerate() {
            *value = all[..ranks].iter().map(|theirs| theirs[position]).fold(start, combine);
        }
    }
}

impl Comm for Simulated {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.inboxes.len()
    }

    fn spans_hosts(&self) -> bool {
        false
    }

    fn max(&self, values: &mut [i64]) {
        self.reduce(values, self.size(), i64::MIN, i64::max);
    }

    fn sum(&self, values: &mut [u64]) {
        self.reduce(values, self.size(), 0, u64::wrapping_add);
    }

    fn sum_before(&self, values: &mut [u64]) {
        self.reduce(values, self.rank, 0, u64::wrapping_add);
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        if self.rank == root {
            (0..self.size()).for_each(|to| self.send(to, bytes));
        }
        bytes.copy_from_slice(&self.receive(root));
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        self.outboxes[to].send(bytes.to_vec()).expect("a rank left early");
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        self.inboxes[from]
            .recv_timeout(Duration::from_secs(60))
            .expect("a rank left early or hangs")
    }

    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        let count_for = |to: usize| {
            outgoing
                .iter()
                .find(|(rank, _)| *rank == to)
                .map(|(_, count)| count.to_ne_bytes().to_vec())
        };
        (0..self.size()).for_each(|to| self.send(to, &count_for(to).unwrap_or_default()));
        (0..self.size())
            .filter_map(|from| {
                Some((from, u64::from_ne_bytes(self.receive(from).try_into().ok()?)))
            })
            .collect()
    }

    fn swap(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) {
        outgoing.iter().for_each(|(to, bytes)| self.send(*to, bytes));
        incoming.iter_mut().for_each(|(from, bytes)| bytes.copy_from_slice(&self.receive(*from)));
    }

    fn parked(&self) -> &Parked {
        &self.parked
    }
}
