//! Ranks on several hosts. Reductions and broadcasts cross the network once a host, under any placement.

use std::sync::Arc;

use super::{Comm, CommState};

/// How the ranks lie on their hosts. A host's lowest rank is its leader, and hosts are in their leaders' order.
pub struct Hosts {
    pub count: usize,
    /// The ranks of the fullest host.
    pub most_ranks: usize,
    pub within: Arc<dyn Comm>,
    /// The leaders, if this rank is one.
    pub between: Option<Arc<dyn Comm>>,
}

struct HierarchicalComm {
    all: Arc<dyn Comm>,
    hosts: Hosts,
}

/// `all`, with collectives that know of hosts if there are several. Collective.
pub(super) fn on_hosts(
    all: Arc<dyn Comm>,
    within: Arc<dyn Comm>,
    between: Option<Arc<dyn Comm>>,
) -> Arc<dyn Comm> {
    if within.size() == all.size() {
        return all;
    }
    let mut sizes = [between.as_ref().map_or(0, |leaders| leaders.size()), within.size()]
        .map(|size| size as i64);
    let mut hosted =
        HierarchicalComm { all, hosts: Hosts { count: 0, most_ranks: 0, within, between } };
    hosted.max(&mut sizes);
    [hosted.hosts.count, hosted.hosts.most_ranks] = sizes.map(|size| size as usize);
    Arc::new(hosted)
}

impl HierarchicalComm {
    fn reduce<T: bytemuck::Pod>(&self, values: &mut [T], reduce: impl Fn(&dyn Comm, &mut [T])) {
        reduce(&*self.hosts.within, values);
        self.hosts.between.iter().for_each(|leaders| reduce(&**leaders, values));
        self.hosts.within.broadcast(0, bytemuck::cast_slice_mut(values));
    }
}

impl Comm for HierarchicalComm {
    fn rank(&self) -> usize {
        self.all.rank()
    }

    fn size(&self) -> usize {
        self.all.size()
    }

    fn hosts(&self) -> Option<&Hosts> {
        Some(&self.hosts)
    }

    fn max(&self, values: &mut [i64]) {
        self.reduce(values, |ranks, values| ranks.max(values));
    }

    fn sum(&self, values: &mut [u64]) {
        self.reduce(values, |ranks, values| ranks.sum(values));
    }

    fn sum_before(&self, values: &mut [u64]) {
        self.all.sum_before(values);
    }

    /// Only the root knows its host, so any other than rank 0 hands its bytes to that one first.
    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        match self.rank() {
            0 if root != 0 => bytes.copy_from_slice(&self.receive(root)),
            rank if rank == root && root != 0 => self.send(0, bytes),
            _ => {}
        }
        self.hosts.between.iter().for_each(|leaders| leaders.broadcast(0, bytes));
        self.hosts.within.broadcast(0, bytes);
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        self.all.send(to, bytes);
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        self.all.receive(from)
    }

    fn announce(&self, outgoing: &[(usize, u64)]) -> Vec<(usize, u64)> {
        self.all.announce(outgoing)
    }

    fn swap(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) {
        self.all.swap(outgoing, incoming);
    }

    fn common(&self) -> &CommState {
        self.all.common()
    }

    #[cfg(feature = "mpi-direct")]
    fn mpi(&self) -> Option<&super::mpi::Mpi> {
        self.all.mpi()
    }
}
