//! Sends runs of bytes to the ranks that own their places.

use bytemuck::Pod;

use crate::comm::{Route, Team};

/// A run of bytes, with a key that says where it belongs.
pub(in crate::backend) struct AddressedRun<'b, K> {
    pub owner: usize,
    pub key: K,
    pub bytes: &'b [u8],
}

/// Calls `receive` with each run that arrives here, in the order of the senders. Collective.
pub(in crate::backend) fn send_runs<K: Pod>(
    team: &Team,
    runs: &[AddressedRun<'_, K>],
    mut receive: impl FnMut(K, &[u8]),
) {
    let route = Route::to(team, runs.iter().map(|run| run.owner));
    let keys: Vec<K> = runs.iter().map(|run| run.key).collect();
    let keys = route.forward(team, 1, &keys);
    let arrived = route.forward_lists(team, |run| runs[run].bytes);
    keys.into_iter().zip(arrived.rows()).for_each(|(key, bytes)| receive(key, bytes));
}
