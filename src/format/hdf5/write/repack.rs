//! Lays a file out anew without its dead space, object by object, so that foreign content survives.
//!
//! The arrays come first and the structure after them. Only the structure is written here; the
//! caller copies the arrays' bytes.

use std::collections::{HashMap, HashSet};

use hdf5_reader::messages::link::LinkTarget;
use serde::{Deserialize, Serialize};

use super::group::{self, GroupLink};
use super::messages::HeaderBuilder;
use super::original::Message;
use super::region::Region;
use super::{Commit, WriteAt, dataset, finish, open_original};
use crate::error::{Error, Result, error};
use crate::format::BlockCache;
use crate::format::hdf5::attributes::Attribute;
use crate::format::hdf5::datatype::Datatype;
use crate::format::hdf5::decoder::Decoder;
use crate::format::hdf5::layout::Layout;
use crate::format::hdf5::record::{self, CommitRecord};
use crate::format::hdf5::spec::{kind, message_flag};
use crate::format::hdf5::trailer::Trailer;
use crate::storage::Disk;
use crate::tree::DEEPEST;

/// A value of variable length is stored as its length, its heap's address, and its index there.
const HEAP_REFERENCE_SIZE: usize = 16;
const HEAP_ADDRESS: std::ops::Range<usize> = 4..12;

/// A run of bytes that is copied as it is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Move {
    pub from: u64,
    pub to: u64,
    pub len: u64,
}

pub(crate) struct Repacked {
    /// In the order of their new places.
    pub moves: Vec<Move>,
    /// The byte after the last array.
    pub arrays_end: u64,
    pub trailer: Trailer,
}

/// Writes the structure from the byte `structure_start` on. `alignment` is that of an array of a given size.
///
/// Fails with `Unsupported` if the file has something that cannot be moved.
pub(crate) fn repack(
    disk: &Disk,
    commit: &Commit,
    alignment: &dyn Fn(u64) -> u64,
    structure_start: u64,
    write_at: WriteAt<'_>,
) -> Result<Repacked> {
    let cache = BlockCache::new(disk);
    let file = open_original(&cache)?;
    let decoder = Decoder::new(&file);
    let superblock = file.superblock()?;
    let user_block = Move { from: 0, to: 0, len: file.base };
    let mut packer = Packer {
        file: &decoder,
        record: &commit.record,
        region: Region::new(file.base, structure_start, write_at),
        alignment,
        moves: vec![user_block],
        arrays_end: superblock.offset + superblock.bytes.len() as u64,
        seen: HashSet::new(),
        heaps: HashMap::new(),
    };
    let root = packer.object(file.root, 0)?;
    let trailer = finish(packer.region, root, Some(&decoder), commit)?;
    Ok(Repacked { moves: packer.moves, arrays_end: packer.arrays_end, trailer })
}

struct Packer<'a> {
    file: &'a Decoder<'a>,
    record: &'a CommitRecord,
    region: Region<'a>,
    alignment: &'a dyn Fn(u64) -> u64,
    moves: Vec<Move>,
    arrays_end: u64,
    seen: HashSet<u64>,
    /// The new address of each heap of variable-length values, by its old one.
    heaps: HashMap<u64, u64>,
}

fn immovable(what: &str) -> Error {
    error!(Unsupported, "has {what}, which cannot be moved")
}

impl Packer<'_> {
    /// Returns the copy's address.
    fn object(&mut self, address: u64, depth: usize) -> Result<u64> {
        if !self.seen.insert(address) {
            return Err(immovable("an HDF5 object that several hard links lead to"));
        }
        // The deepest node has a dataset under it.
        if depth > DEEPEST + 1 {
            return Err(immovable("HDF5 groups that are nested too deeply"));
        }
        let is_root = depth == 0;
        let mut header = HeaderBuilder::new();
        let mut layout = None;
        for mut message in
            self.file.kept_messages(address, is_root.then_some(record::ATTRIBUTE).as_slice())?
        {
            match message.kind {
                _ if message.flags & message_flag::SHARED != 0 => {
                    return Err(immovable("a named HDF5 datatype"));
                }
                kind::LAYOUT => {
                    layout = Some(message);
                    continue;
                }
                kind::EXTERNAL_FILES => return Err(immovable("values in an external raw file")),
                kind::ATTRIBUTE => self.follow_attribute(&mut message.body)?,
                kind if kind::WITHOUT_ADDRESSES.contains(&kind) => {}
                kind => return Err(immovable(&format!("an HDF5 header message of type {kind}"))),
            }
            header.add_message(message);
        }
        if is_root {
            header.add_list_attribute(record::ATTRIBUTE, &self.record.words());
        }
        match layout {
            Some(layout) => self.dataset(address, header, layout),
            None => self.group(address, header, depth),
        }
    }

    fn group(&mut self, address: u64, header: HeaderBuilder, depth: usize) -> Result<u64> {
        if self.file.own_message(address, kind::DATATYPE)?.is_some() {
            return Err(immovable("a named HDF5 datatype"));
        }
        let (order, old_links) = self.file.ordered_links(address)?;
        let mut links = Vec::new();
        for old in &old_links {
            links.push(match &old.target {
                LinkTarget::Hard { address } => {
                    GroupLink::hard(&old.name, self.object(*address, depth + 1)?)
                }
                target => GroupLink { name: &old.name, target: target.clone() },
            });
        }
        group::write(&mut self.region, header, order, &links)
    }

    fn dataset(&mut self, address: u64, mut header: HeaderBuilder, layout: Message) -> Result<u64> {
        let old = self.file.dataset_messages(address)?;
        let old = old.ok_or_else(|| immovable("an HDF5 dataset without a type or a shape"))?;
        let size = old.size()?;
        let is_in_heap = lies_in_heap(&old.datatype)?;
        match &old.layout {
            Layout::Virtual { .. } => return Err(immovable("an HDF5 virtual dataset")),
            Layout::Unknown(name) => return Err(immovable(name)),
            Layout::Contiguous { address, .. } if !self.file.is_defined(*address) => {
                header.add_message(layout)
            }
            Layout::Compact { values, .. } if is_in_heap => {
                dataset::add_compact_layout(&mut header, &self.with_moved_heaps(values.to_vec())?)
            }
            Layout::Compact { .. } => header.add_message(layout),
            Layout::Contiguous { address, .. }
                if is_in_heap && size <= dataset::LARGEST_COMPACT as u64 =>
            {
                let references = self.file.bytes("string", *address, size as usize)?.to_vec();
                let references = self.with_moved_heaps(references)?;
                let address = self.region.append(&references)?;
                dataset::add_contiguous_layout(&mut header, address, size);
            }
            _ if is_in_heap => return Err(immovable("a long list of variable-length values")),
            Layout::Contiguous { address, .. } => {
                let start = self.place(self.file.offset(*address), size, (self.alignment)(size))?;
                dataset::add_contiguous_layout(&mut header, self.region.address_of(start), size);
            }
            Layout::Chunked(_) => {
                let mut chunked = self.file.chunked(&old)?;
                for chunk in &mut chunked.chunks {
                    chunk.offset = self.place(chunk.offset, chunk.size, 1)?;
                }
                dataset::add_chunked_layout(&mut header, &mut self.region, &chunked)?;
            }
        }
        header.write(&mut self.region)
    }

    /// Gives a run of bytes its new position in the file.
    fn place(&mut self, from: u64, len: u64, alignment: u64) -> Result<u64> {
        self.file.file.cache.check_range(from, len)?;
        let to = self.arrays_end.next_multiple_of(alignment);
        self.arrays_end = to + len;
        match self.moves.last_mut() {
            Some(last) if last.from + last.len == from && last.to + last.len == to => {
                last.len += len
            }
            _ => self.moves.push(Move { from, to, len }),
        }
        Ok(to)
    }

    fn follow_attribute(&mut self, body: &mut Vec<u8>) -> Result<()> {
        let attribute = self.file.check("attribute", Attribute::split(body))?;
        if attribute.is_shared() {
            return Err(immovable("a named HDF5 datatype"));
        }
        let (datatype, values) = self.file.values(&attribute)?;
        if lies_in_heap(&datatype)? {
            let values = self.with_moved_heaps(values.to_vec())?;
            body.truncate(body.len() - attribute.rest.len());
            body.extend(values);
        }
        Ok(())
    }

    /// Copies the heaps that hold some variable-length values, and points the references to the copies.
    fn with_moved_heaps(&mut self, mut references: Vec<u8>) -> Result<Vec<u8>> {
        /// A heap starts with its signature and its version, which are followed by its size.
        const SIZE_AT: u64 = 8;
        for reference in references.chunks_exact_mut(HEAP_REFERENCE_SIZE) {
            let old = u64::from_le_bytes(bytemuck::pod_read_unaligned(&reference[HEAP_ADDRESS]));
            if old == 0 || !self.file.is_defined(old) {
                continue;
            }
            if !self.heaps.contains_key(&old) {
                let size = self.file.bytes("string heap", old.saturating_add(SIZE_AT), 8)?;
                let size = u64::from_le_bytes(bytemuck::pod_read_unaligned(&size));
                let heap = self.file.bytes("string heap", old, size as usize)?;
                self.heaps.insert(old, self.region.append(&heap)?);
            }
            reference[HEAP_ADDRESS].copy_from_slice(&self.heaps[&old].to_le_bytes());
        }
        Ok(references)
    }
}

/// Whether each value is a reference into a heap. Fails if values hold addresses in any other way.
fn lies_in_heap(datatype: &Datatype) -> Result<bool> {
    if datatype.has_addresses {
        return Err(immovable("HDF5 values that may refer to other objects"));
    }
    Ok(datatype.lies_in_heap())
}
