//! One tree for each host, in place of one for each rank.

use std::sync::Arc;

use super::Team;
use crate::tree::{SharedBytes, Tree};

/// Sharing costs a few collective calls and a window. Smaller trees and savings are not worth that.
const SMALLEST_SHARED: u64 = 1 << 20;
const LEAST_SAVED_ON_A_HOST: u64 = 16 << 20;

/// Bytes of this process, aligned as shared ones are.
pub(super) struct PrivateBytes(Vec<u64>);

impl PrivateBytes {
    /// `len` is a multiple of 8.
    pub fn filled(len: usize, fill: impl FnOnce(&mut [u8])) -> SharedBytes {
        let mut words = vec![0; len / size_of::<u64>()];
        fill(bytemuck::cast_slice_mut(&mut words));
        Arc::new(Self(words))
    }
}

impl AsRef<[u8]> for PrivateBytes {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Team {
    /// Whether a tree of so many bytes is worth sharing. It is the same on all ranks.
    pub fn gains_by_sharing(&self, bytes: u64) -> bool {
        let saved = bytes * (self.most_ranks_per_host() - 1);
        bytes >= SMALLEST_SHARED && saved >= LEAST_SAVED_ON_A_HOST
    }

    /// Gives every rank the tree of rank 0, in memory that it shares with its host. Collective.
    ///
    /// On a host that has no such memory, each rank gets a copy.
    pub fn share_tree(&self, tree: Tree) -> Tree {
        let image = self.is_root().then(|| tree.image());
        let len = self.broadcast_from(0, || image.as_ref().map_or(0, |image| image.len()));
        let mut fetch = |bytes: &mut [u8]| {
            image.iter().for_each(|image| image.write_to(bytes));
            self.between_hosts().iter().for_each(|leaders| leaders.broadcast(0, bytes));
        };
        let host = self.within_host();
        let bytes = host.shared_bytes(len, &mut fetch).unwrap_or_else(|| {
            PrivateBytes::filled(len, |bytes| {
                fetch(bytes);
                host.broadcast(0, bytes);
            })
        });
        Tree::in_image(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::comm::simulated::on_placed_ranks;
    use crate::tree::{Data, FileInfo, Format, Link, NodeId, Place, ROOT, Tree};
    use crate::values::DataType;
    use crate::values::checksum::{Blocks, Checksums};

    /// Its nodes have values in the tree, checksums and links, in turn.
    fn varied_tree() -> Tree {
        let mut tree = Tree::default();
        tree.add_file(FileInfo {
            path: "a.cgns".into(),
            shown: "a.cgns".into(),
            format: Format::Hdf5,
            has_cache_image: false,
            root: ROOT,
            root_label: String::new(),
            identity: None,
        });
        for number in 0..3_000u32 {
            let array = Data { data_type: Some(DataType::I4), shape: vec![1], ..Data::default() };
            let checksums = Checksums { blocks: Blocks::covering(4), crcs: vec![number; 50] };
            let data = match number % 3 {
                0 => Data { place: Place::Inline(number.to_ne_bytes().into()), ..array },
                1 => Data { checksums: Some(Arc::new(checksums)), ..array },
                _ => Data::link(Link::new("mesh.cgns", &format!("/Base/{number}"))),
            };
            tree.add(number / 10, &format!("Zoné {number}"), "Zone_t", data);
        }
        tree.remove(2_000);
        tree
    }

    fn describe(tree: &Tree, id: NodeId) -> String {
        let found = tree.parent(id).and_then(|parent| tree.child(parent, tree.name(id)));
        let children: Vec<NodeId> = tree.children(id).collect();
        let links = (found, children, tree.is_attached(id), tree.link(id));
        format!("{} {} {:?} {links:?}", tree.path(id), tree.label(id), tree.data(id))
    }

    fn assert_equal(tree: &Tree, original: &Tree) {
        assert_eq!((tree.len(), &tree.files[0].shown), (original.len(), &original.files[0].shown));
        assert!(tree.checked_arrays().eq(original.checked_arrays()));
        (0..tree.len() as NodeId)
            .for_each(|id| assert_eq!(describe(tree, id), describe(original, id)));
    }

    /// The host with one rank has no shared memory.
    const HOSTS: [usize; 6] = [0, 1, 0, 2, 1, 1];

    #[test]
    fn a_shared_tree_equals_the_original_and_a_change_stays_on_its_rank() {
        let original = varied_tree();
        on_placed_ranks(&HOSTS, |team| {
            let scanned = if team.is_root() { original.clone() } else { Tree::default() };
            let mut tree = team.share_tree(scanned);
            let mut expected = original.clone();
            if team.rank() == 1 {
                for tree in [&mut tree, &mut expected] {
                    tree.add(ROOT, "New", "Family_t", Data::link(Link::new("", "/Base")));
                    tree.set_data(2, original.data(1));
                    tree.remove(30);
                }
            }
            team.max(&mut [0]);
            assert_equal(&tree, &expected);
        });
    }

    #[test]
    fn only_a_hosts_leader_holds_a_shared_tree() {
        let original = varied_tree();
        let ranks = on_placed_ranks(&HOSTS, |team| {
            let scanned = if team.is_root() { original.clone() } else { Tree::default() };
            assert_eq!(team.share_tree(scanned).checksums(2).unwrap().crcs[0], 1);
        });
        let holds_tree = |peak: i64| peak as usize > original.bytes() / 20;
        let holders: Vec<bool> =
            ranks.iter().map(|(_, cost)| holds_tree(cost.peak_memory)).collect();
        assert_eq!(holders, [true, true, false, true, false, false]);
    }
}
