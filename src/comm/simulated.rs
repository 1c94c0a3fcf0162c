//! Ranks as coroutines of one thread, with their messages and memory counted. A hang is found at once.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, Yielder};

use super::host_tree::PrivateBytes;
use super::{Comm, CommState, Team, hosts::on_hosts, sealed};
use crate::tree::SharedBytes;

/// What one rank has cost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    /// Sent and received.
    pub messages: u64,
    pub sent_bytes: u64,
    /// Sent to other hosts.
    pub far_messages: u64,
    pub far_bytes: u64,
    pub peak_memory: i64,
}

thread_local! {
    /// What the running rank has allocated, now and at most.
    static MEMORY: Cell<(i64, i64)> = const { Cell::new((0, 0)) };
}

fn count_memory(bytes: i64) {
    let (now, most) = MEMORY.get();
    MEMORY.set((now + bytes, most.max(now + bytes)));
}

struct Counting;

// SAFETY: the system's allocator does all the work, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_memory(layout.size() as i64);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        count_memory(-(layout.size() as i64));
        // SAFETY: likewise.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const STACK_SIZE: usize = 1 << 20;
/// Each guard takes two of the 65,530 mappings that a process may have.
const MOST_GUARDED: usize = 2048;
const GUARD_SIZE: usize = 64 << 10;

/// One rank's part of the mapping that holds all stacks.
struct RankStack<'m>(&'m mut [u8]);

impl<'m> RankStack<'m> {
    fn new(rank: usize, bytes: &'m mut [u8]) -> Self {
        if rank < MOST_GUARDED {
            // SAFETY: these pages are this stack's, and only an overflow touches them.
            unsafe { libc::mprotect(bytes.as_mut_ptr().cast(), GUARD_SIZE, libc::PROT_NONE) };
        }
        Self(bytes)
    }
}

// SAFETY: the bytes are whole pages that nothing else uses. The ranks without a guard run the same
// code as those with one, and less of it than rank 0.
unsafe impl Stack for RankStack<'_> {
    fn base(&self) -> StackPointer {
        self.limit().saturating_add(self.0.len())
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.0.as_ptr().expose_provenance()).expect("a mapping has an address")
    }
}

#[derive(Clone)]
struct Message {
    from: usize,
    group: u8,
    bytes: Vec<u8>,
}

/// Messages wait at their receiver.
#[derive(Default)]
struct Network {
    mail: Vec<Vec<Message>>,
    /// By receiver, group and turn.
    announced: HashMap<(usize, u8, bool), Vec<(usize, u64)>>,
    /// By the rank that has filled them.
    shared: HashMap<usize, SharedBytes>,
    waiting_for: Vec<Option<usize>>,
    /// The last to be woken runs first, so that few messages wait at a time.
    ready: Vec<usize>,
    costs: Vec<Cost>,
    host_of: Vec<usize>,
}

impl Network {
    fn count(&mut self, from: usize, to: usize, bytes: usize) {
        let far = u64::from(self.host_of[from] != self.host_of[to]);
        self.costs[to].messages += 1;
        let cost = &mut self.costs[from];
        cost.messages += 1;
        cost.sent_bytes += bytes as u64;
        cost.far_messages += far;
        cost.far_bytes += far * bytes as u64;
    }
}

/// One rank's end of a group of ranks.
struct Simulated {
    network: Rc<RefCell<Network>>,
    yielder: *const Yielder<(), ()>,
    group: u8,
    members: Rc<[usize]>,
    rank: usize,
    /// Announcements take turns, since a rank may begin the next before another has left this one.
    odd_turn: Cell<bool>,
    common: CommState,
}

// SAFETY: a simulated rank's team stays in its coroutine, and all of those run on one thread.
unsafe impl Send for Simulated {}
// SAFETY: likewise.
unsafe impl Sync for Simulated {}

struct Joined {
    ranks: Arc<dyn Comm>,
}

impl sealed::Connect for Joined {
    fn connect(&self, _: &crate::options::Options) -> crate::error::Result<Arc<dyn Comm>> {
        Ok(self.ranks.clone())
    }
}

/// Runs `body` on `size` ranks of one host, and returns what each returned.
pub(crate) fn on_ranks<T>(size: usize, body: impl Fn(&Team) -> T) -> Vec<T> {
    on_placed_ranks(&vec![0; size], body).into_iter().map(|(value, _)| value).collect()
}

/// Like [`on_ranks`], given each rank's host. Hosts first appear in the order of their numbers.
pub(crate) fn on_placed_ranks<T>(host_of: &[usize], body: impl Fn(&Team) -> T) -> Vec<(T, Cost)> {
    let size = host_of.len();
    let network = Rc::new(RefCell::new(Network {
        mail: vec![Vec::new(); size],
        waiting_for: vec![None; size],
        ready: (0..size).rev().collect(),
        costs: vec![Cost::default(); size],
        host_of: host_of.into(),
        ..Network::default()
    }));
    let mut hosts = vec![Vec::new(); host_of.iter().max().map_or(0, |last| last + 1)];
    host_of.iter().enumerate().for_each(|(rank, &host)| hosts[host].push(rank));
    let all: Rc<[usize]> = (0..size).collect();
    let leaders: Rc<[usize]> = hosts.iter().map(|ranks| ranks[0]).collect();
    let hosts: Vec<Rc<[usize]>> = hosts.into_iter().map(Rc::from).collect();
    let run = |rank: usize, yielder: &Yielder<(), ()>| {
        let join = |group: u8, members: &Rc<[usize]>| -> Option<Arc<dyn Comm>> {
            let rank = members.binary_search(&rank).ok()?;
            Some(Arc::new(Simulated {
                network: network.clone(),
                yielder,
                group,
                members: members.clone(),
                rank,
                odd_turn: Cell::new(false),
                common: CommState::default(),
            }))
        };
        let ranks = on_hosts(
            join(0, &all).unwrap(),
            join(1, &hosts[host_of[rank]]).unwrap(),
            join(2, &leaders),
        );
        body(&Team::of(&Joined { ranks }).unwrap())
    };
    let mut stacks =
        memmap2::MmapOptions::new().len(size * STACK_SIZE).no_reserve_swap().map_anon().unwrap();
    // A huge page would make the unused part of a stack take memory.
    let _ = stacks.advise(memmap2::Advice::NoHugePage);
    let start = |(rank, stack)| {
        let run = &run;
        // SAFETY: the coroutines are dropped before anything that they borrow.
        let coroutine = unsafe {
            Coroutine::with_stack_unchecked(RankStack::new(rank, stack), move |yielder, ()| {
                run(rank, yielder)
            })
        };
        (coroutine, None, (0, 0))
    };
    let mut ranks: Vec<_> = stacks.chunks_exact_mut(STACK_SIZE).enumerate().map(start).collect();
    while let Some(rank) = { network.borrow_mut().ready.pop() } {
        let (coroutine, value, memory) = &mut ranks[rank];
        MEMORY.set(*memory);
        *value = coroutine.resume(()).as_return();
        *memory = MEMORY.get();
    }
    let costs = network.borrow().costs.clone();
    let ended = |((_, value, (_, peak_memory)), cost): ((_, Option<T>, _), Cost)| {
        (value.expect("the ranks hang"), Cost { peak_memory, ..cost })
    };
    ranks.into_iter().zip(costs).map(ended).collect()
}

impl Simulated {
    /// The network's own memory is no rank's.
    fn in_network<T>(&self, act: impl FnOnce(&mut Network, usize) -> T) -> T {
        let memory = MEMORY.get();
        let value = act(&mut self.network.borrow_mut(), self.members[self.rank]);
        MEMORY.set(memory);
        value
    }

    /// The steps to this rank's children in a binomial tree, given its place there.
    fn steps(&self, place: usize) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let size = self.size();
        (0..place.trailing_zeros().min(32))
            .map(|bit| 1 << bit)
            .filter(move |step| place + step < size)
    }

    fn reduce<T: bytemuck::Pod>(&self, values: &mut [T], combine: fn(T, T) -> T) {
        for step in self.steps(self.rank) {
            let theirs: Vec<T> = bytemuck::pod_collect_to_vec(&self.receive(self.rank + step));
            values
                .iter_mut()
                .zip(theirs)
                .for_each(|(value, theirs)| *value = combine(*value, theirs));
        }
        if self.rank > 0 {
            self.send(self.rank & (self.rank - 1), bytemuck::cast_slice(values));
        }
        self.broadcast(0, bytemuck::cast_slice_mut(values));
    }
}

impl Comm for Simulated {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn max(&self, values: &mut [i64]) {
        self.reduce(values, i64::max);
    }

    fn sum(&self, values: &mut [u64]) {
        self.reduce(values, u64::wrapping_add);
    }

    /// Sums go up the tree, and each child is then told what comes before it.
    fn sum_before(&self, values: &mut [u64]) {
        let words = |from: usize| bytemuck::pod_collect_to_vec::<u8, u64>(&self.receive(from));
        let plus = |a: &[u64], b: &[u64]| {
            a.iter().zip(b).map(|(a, b)| a.wrapping_add(*b)).collect::<Vec<_>>()
        };
        let mut sums = vec![values.to_vec()];
        self.steps(self.rank)
            .for_each(|step| sums.push(plus(&sums[sums.len() - 1], &words(self.rank + step))));
        values.fill(0);
        if self.rank > 0 {
            self.send(self.rank & (self.rank - 1), bytemuck::cast_slice(&sums[sums.len() - 1]));
            values.copy_from_slice(&words(self.rank & (self.rank - 1)));
        }
        self.steps(self.rank).zip(sums).for_each(|(step, sum)| {
            self.send(self.rank + step, bytemuck::cast_slice(&plus(values, &sum)))
        });
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        let place = (self.rank + self.size() - root) % self.size();
        let at = |place: usize| (place + root) % self.size();
        if place > 0 {
            bytes.copy_from_slice(&self.receive(at(place & (place - 1))));
        }
        self.steps(place).rev().for_each(|step| self.send(at(place + step), bytes));
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        self.in_network(|network, own| {
            let to = self.members[to];
            network.count(own, to, bytes.len());
            network.mail[to].push(Message { from: own, group: self.group, bytes: bytes.to_vec() });
            network.ready.extend(network.waiting_for[to].take_if(|from| *from == own).map(|_| to));
        });
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        loop {
            let arrived = self.in_network(|network, own| {
                let mail = &mut network.mail[own];
                let from = self.members[from];
                let bytes = mail
                    .iter()
                    .position(|message| message.from == from && message.group == self.group)
                    .map(|at| mail.remove(at).bytes);
                network.waiting_for[own] = bytes.is_none().then_some(from);
                bytes
            });
            match arrived {
                Some(bytes) => {
                    count_memory(bytes.len() as i64);
                    return bytes;
                }
                // SAFETY: this runs within the rank's coroutine, which its yielder outlives.
                None => unsafe { &*self.yielder }.suspend(()),
            }
        }
    }

    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        let turn = self.odd_turn.replace(!self.odd_turn.get());
        self.in_network(|network, own| {
            for &(to, count) in outgoing {
                network.count(own, self.members[to], 16);
                network
                    .announced
                    .entry((self.members[to], self.group, turn))
                    .or_default()
                    .push((self.rank, count));
            }
        });
        self.max(&mut []);
        let incoming = self.in_network(|network, own| {
            network.announced.remove(&(own, self.group, turn)).unwrap_or_default()
        });
        count_memory(16 * incoming.capacity() as i64);
        incoming
    }

    fn swap(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) {
        outgoing.iter().for_each(|(to, bytes)| self.send(*to, bytes));
        incoming.iter_mut().for_each(|(from, bytes)| bytes.copy_from_slice(&self.receive(*from)));
    }

    fn shared_bytes(&self, len: usize, fill: &mut dyn FnMut(&mut [u8])) -> Option<SharedBytes> {
        if self.size() == 1 {
            return None;
        }
        let leader = self.members[0];
        if self.rank == 0 {
            let bytes = PrivateBytes::filled(len, fill);
            self.in_network(|network, _| network.shared.insert(leader, bytes));
        }
        self.max(&mut []);
        self.in_network(|network, _| network.shared.get(&leader).cloned())
    }

    fn common(&self) -> &CommState {
        &self.common
    }
}
