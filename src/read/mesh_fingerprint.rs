//! A file that links to its mesh remembers that mesh, since its fields are wrong on any other.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;

use parking_lot::Mutex;

use super::Reader;
use crate::error::{Result, error};
use crate::format::{MeshFingerprint, crc64_of};
use crate::plan::even;
use crate::sids::Label;
use crate::tree::{FileInfo, NodeId, Tree};
use crate::values::checksum::Blocks;

/// For each mesh file that this process has read through, its version then and its contents.
static KNOWN: Mutex<BTreeMap<OsString, (u64, u64)>> = Mutex::new(BTreeMap::new());
/// Another program may have changed a mesh and left its checksums. Reading a larger one reveals that.
const MOST_READ: u64 = 256 << 20;

fn version_of(file: &FileInfo) -> u64 {
    let Some(identity) = &file.identity else { return 0 };
    let record = identity.record.as_ref().map_or(&[][..], |record| &record.bytes);
    let numbers = [identity.inode, identity.size].map(u64::to_le_bytes);
    crc64_of(&[numbers.as_flattened(), &identity.modified.to_le_bytes(), record])
}

/// The arrays of one file that say where its points are, and how its elements join them.
fn mesh_arrays(tree: &Tree, file: usize) -> Vec<NodeId> {
    let is_mesh = |group: NodeId| match Label::of(tree.label(group)) {
        Label::GridCoordinates => tree.name(group) == Label::GridCoordinates.usual_name(),
        label => label == Label::Elements,
    };
    let is_array =
        |node: NodeId| matches!(Label::of(tree.label(node)), Label::DataArray | Label::IndexRange);
    let nodes = (0..tree.len() as NodeId).filter(|&node| tree.file_number(node) == file);
    nodes
        .filter(|&node| {
            tree.size(node) > 0 && is_array(node) && tree.parent(node).is_some_and(is_mesh)
        })
        .collect()
}

impl Reader {
    /// Of one of the tree's files, which links know by `name`. Nothing if it holds no mesh. Collective.
    pub(crate) fn fingerprint_of(
        &self,
        file: usize,
        name: &str,
    ) -> Result<Option<MeshFingerprint>> {
        self.fingerprint_reading(file, name, 0)
    }

    /// A mesh of up to `most_read` bytes is read even if it has checksums.
    fn fingerprint_reading(
        &self,
        file: usize,
        name: &str,
        most_read: u64,
    ) -> Result<Option<MeshFingerprint>> {
        let team = self.open_file.team();
        let tree = self.open_file.tree();
        let arrays = mesh_arrays(&tree, file);
        if arrays.is_empty() {
            return Ok(None);
        }
        let path = &tree.files[file].path;
        let version = version_of(&tree.files[file]);
        let contents = match team.broadcast_from(0, || KNOWN.lock().get(path).copied()) {
            Some((known_version, contents)) if known_version == version => contents,
            _ => self.contents_of(&tree, &arrays, most_read)?,
        };
        KNOWN.lock().insert(path.clone(), (version, contents));
        Ok(Some(MeshFingerprint { name: crc64_of(&[name.as_bytes()]), version, contents }))
    }

    /// The ranks share the reading. Collective.
    fn contents_of(&self, tree: &Tree, arrays: &[NodeId], most_read: u64) -> Result<u64> {
        let trusts_checksums =
            arrays.iter().map(|&node| tree.size(node)).fold(0, u64::saturating_add) > most_read;
        let team = self.open_file.team();
        let mut all = Vec::new();
        for &node in arrays {
            let blocks = Blocks::covering(tree.size(node));
            all.extend((0..blocks.count()).map(|block| (node, blocks, block)));
        }
        let share = even(all.len() as u64, team.rank(), team.size());
        let add = |sum: u64, &(node, blocks, block): &(NodeId, Blocks, usize)| {
            let crc = match tree.checksums(node) {
                Some(checksums) if trusts_checksums => checksums.crcs[block],
                _ => self.open_file.crc(node, blocks, block)?,
            };
            let numbers = [tree.size(node), block as u64, crc.into()].map(u64::to_le_bytes);
            Ok(sum.wrapping_add(crc64_of(&[tree.path(node).as_bytes(), numbers.as_flattened()])))
        };
        let own = all[share.start as usize..share.end as usize].iter().try_fold(0, add);
        Ok(team.reduce_in_order(team.agree_on_result(own)?, u64::wrapping_add))
    }

    /// Fails if a mesh has changed since this file linked to it. Collective.
    pub(crate) fn check_linked_meshes(&self) -> Result<()> {
        let remembered = self.open_file.mesh_fingerprints();
        if remembered.is_empty() || !self.open_file.options().check_mesh {
            return Ok(());
        }
        let tree = self.open_file.tree();
        let mut seen = HashSet::new();
        for node in tree.own_nodes() {
            let Some(name) = tree.link(node).and_then(|link| link.file()) else { continue };
            // A link that leads nowhere fails when it is used.
            let Ok(target) = tree.follow(node) else { continue };
            let name_crc = crc64_of(&[name.as_bytes()]);
            let Some(then) = remembered.iter().find(|mesh| mesh.name == name_crc) else { continue };
            if !seen.insert(name_crc) || then.version == version_of(tree.file(target)) {
                continue;
            }
            let now = self.fingerprint_reading(tree.file_number(target), name, MOST_READ)?;
            if now.is_none_or(|now| now.contents != then.contents) {
                let cause = error!(
                    Changed,
                    "links to the mesh in {name}, whose coordinates or elements have changed since this file was written. Its fields may no longer fit; restore that mesh, or set check_mesh=off to open it all the same"
                );
                return Err(cause.in_file(&tree.files[0].shown));
            }
        }
        Ok(())
    }
}
