//! Lists a group's links, in all three of HDF5's forms, and checks the counts that it declares.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::error::Error::{UnsupportedLinkType, UnsupportedLinkVersion};
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::link::LinkTarget;
use hdf5_reader::messages::symbol_table_msg::{self, SymbolTableMessage};

use super::attributes::before_nul;
use super::cursor::Cursor;
use super::decoder::{Decoded, Decoder, next_string};
use super::header::Message;
use super::heap::{DenseStorage, Entry, Heap, StorageInfo};
use super::spec::kind;
use crate::error::{Error, Result, ensure, error};
use crate::format::walk::Text;
use crate::tree::MOST_NODES;

/// The cache type that marks a symbol table entry as a soft link.
const SOFT_LINK: u32 = 2;
const SYMBOL_TABLE: &str = "symbol table";
/// The nodes of a symbol table and of its B-tree start with this many bytes. The last two count the entries.
const NODE_PREFIX_SIZE: usize = 8;
/// A symbol table entry has the place of its name and an address, and then its cache type and its cache.
const ENTRY_CACHE_SIZE: usize = 24;
/// How many soft links libhdf5 follows on the way to one object.
const MOST_SOFT_LINKS: usize = 16;

pub(super) struct LinkMessage {
    pub name: Text,
    pub target: LinkTarget,
    creation_order: Option<u64>,
}

/// What a header says of its object's links.
#[derive(Default)]
pub(super) struct Listing {
    links: Vec<LinkMessage>,
    table: Option<SymbolTableMessage>,
    pub info: Option<StorageInfo>,
}

impl Listing {
    pub fn is_group(&self) -> bool {
        self.table.is_some() || self.info.is_some()
    }
}

/// Text that is not UTF-8 is taken for Latin-1, which keeps different names apart.
#[inline]
pub(super) fn spelled(bytes: &[u8]) -> Text {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    }
}

impl Decoder<'_> {
    /// Notes a message in `listing` if it is about links.
    #[inline]
    pub fn take_links(&self, message: Message<'_>, listing: &mut Listing) -> Result<()> {
        let (offsets, lengths) = self.sizes();
        let body = message.body;
        let decoded = match message.kind {
            kind::LINK => self.link(body).map(|link| listing.links.push(link)),
            kind::LINK_INFO => {
                self.storage_info(body, size_of::<u64>()).map(|info| listing.info = Some(info))
            }
            kind::SYMBOL_TABLE => {
                let cursor = &mut hdf5_reader::io::Cursor::new(body);
                let table = symbol_table_msg::parse(cursor, offsets, lengths, body.len());
                table.map(|table| listing.table = Some(table))
            }
            _ => return Ok(()),
        };
        self.check("header", decoded)
    }

    pub fn listing(&self, address: u64) -> Result<Listing> {
        let mut listing = Listing::default();
        self.each_stored_message(address, |message| self.take_links(message, &mut listing))?;
        Ok(listing)
    }

    /// The object that an HDF5 path leads to from `group`, if it is in this file.
    pub fn find_object(&self, group: u64, path: &str) -> Result<Option<u64>> {
        self.follow_path(group, path, &mut (0..MOST_SOFT_LINKS))
    }

    fn follow_path(
        &self,
        group: u64,
        path: &str,
        soft_links: &mut std::ops::Range<usize>,
    ) -> Result<Option<u64>> {
        let mut at = if path.starts_with('/') { self.file.root } else { group };
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let known = self.file.listed.lock().get(&at).cloned();
            let targets = match known {
                Some(targets) => targets,
                None => {
                    let links = self.list(self.listing(at)?, &mut Vec::new())?.into_iter();
                    let targets = Arc::new(links.map(|link| (link.name, link.target)).collect());
                    self.file.listed.lock().entry(at).or_insert(targets).clone()
                }
            };
            let next = match targets.get(name) {
                Some(LinkTarget::Hard { address }) => Some(*address),
                Some(LinkTarget::Soft { path }) if soft_links.next().is_some() => {
                    self.follow_path(at, path, soft_links)?
                }
                _ => None,
            };
            let Some(next) = next else { return Ok(None) };
            at = next;
        }
        Ok(Some(at))
    }

    /// A name or a path in a link. Only libhdf5 can keep one that is not UTF-8.
    #[inline]
    fn link_name(&self, bytes: &[u8]) -> Text {
        let name = spelled(bytes);
        if name.len() != bytes.len() {
            self.file.has_foreign_links.store(true, Relaxed);
        }
        name
    }

    #[inline]
    fn link(&self, message: &[u8]) -> Decoded<LinkMessage> {
        const NAME_WIDTH: u8 = 0x03;
        const HAS_ORDER: u8 = 0x04;
        const HAS_CLASS: u8 = 0x08;
        const HAS_CHARACTER_SET: u8 = 0x10;
        const HARD: u8 = 0;
        const SOFT: u8 = 1;
        const EXTERNAL: u8 = 64;
        let cursor = &mut Cursor::new(message);
        let version = cursor.read_u8()?;
        if version != 1 {
            return Err(UnsupportedLinkVersion(version));
        }
        let flags = cursor.read_u8()?;
        let class = if flags & HAS_CLASS != 0 { cursor.read_u8()? } else { HARD };
        let creation_order = (flags & HAS_ORDER != 0).then(|| cursor.read_u64_le()).transpose()?;
        cursor.skip((flags & HAS_CHARACTER_SET != 0).into())?;
        let counted = |cursor: &mut Cursor<'_>, width: usize| {
            let len = cursor.read_uvar(width)?;
            Decoded::Ok(self.link_name(before_nul(cursor.read_bytes(len as usize)?)))
        };
        let name = counted(cursor, 1 << (flags & NAME_WIDTH))?;
        let target = match class {
            HARD => LinkTarget::Hard { address: cursor.read_offset(self.file.offset_size)? },
            SOFT => LinkTarget::Soft { path: counted(cursor, 2)?.into() },
            EXTERNAL => {
                // The two names follow their size, and a byte of version and flags.
                cursor.skip(3)?;
                let filename = self.link_name(next_string(cursor)?).into();
                LinkTarget::External { filename, path: self.link_name(next_string(cursor)?).into() }
            }
            // Only the program that has defined such a link can follow it, so it becomes a broken one.
            _ if class > EXTERNAL => {
                self.file.has_foreign_links.store(true, Relaxed);
                let filename = format!("<user-defined HDF5 link of class {class}>");
                LinkTarget::External { filename, path: "/".into() }
            }
            _ => return Err(UnsupportedLinkType(class)),
        };
        Ok(LinkMessage { name, target, creation_order })
    }

    /// The links in creation order if the group tracks it, else by name.
    ///
    /// Damage that still leaves a full listing goes to `faults`.
    pub fn list(&self, listing: Listing, faults: &mut Vec<Error>) -> Result<Vec<LinkMessage>> {
        let Listing { mut links, table, info } = listing;
        if let Some(table) = table {
            links.extend(self.symbol_table(&table)?);
        }
        if let Some(StorageInfo { dense: Some(dense), .. }) = info {
            links.extend(self.dense_links(&dense, faults)?);
        }
        links
            .sort_unstable_by(|a, b| (a.creation_order, &a.name).cmp(&(b.creation_order, &b.name)));
        Ok(links)
    }

    /// Reads both indexes, since other readers use either, and a damaged one hides children.
    fn dense_links(
        &self,
        dense: &DenseStorage,
        faults: &mut Vec<Error>,
    ) -> Result<Vec<LinkMessage>> {
        let mut heap = Heap::open(self, "link heap", dense.heap)?;
        let declared = heap.len();
        let ids = |what: &str, address: u64| {
            let listed = self.index(what, address).and_then(|ids| {
                ensure!(ids.len() as u64 == declared, Damaged, "lists {} in its {what}", ids.len());
                Ok(ids)
            });
            listed.map_err(|cause| {
                Error::new(
                    cause.kind(),
                    format!("declares {declared} links, but {}", cause.cause()),
                )
            })
        };
        let by_order = dense.by_order.map(|address| ids("creation-order index", address));
        let ids = match (ids("name index", dense.by_name), by_order) {
            (Ok(by_name), Some(Ok(by_order))) => {
                if by_name.iter().collect::<HashSet<_>>() != by_order.iter().collect() {
                    faults.push(error!(
                        Damaged,
                        "has different links in its name and creation-order indexes"
                    ));
                }
                by_name
            }
            (Ok(ids), Some(Err(fault))) | (Err(fault), Some(Ok(ids))) => {
                faults.push(fault);
                ids
            }
            (by_name, _) => by_name?,
        };
        let decode = |entry: Entry| self.check("link", self.link(&heap.object(&entry.id)?));
        ids.into_iter().map(decode).collect()
    }

    fn symbol_table(&self, table: &SymbolTableMessage) -> Result<Vec<LinkMessage>> {
        let (offsets, lengths) = self.sizes();
        let heap = self.check(
            "name heap",
            LocalHeap::parse_at_storage(self, table.heap_address, offsets, lengths),
        )?;
        let names =
            self.bytes("name heap", heap.data_segment_address, heap.data_segment_size as usize)?;
        let stored_text = |offset: u64| {
            let mut cursor = Cursor::new(&names);
            self.check(
                "name heap",
                cursor.skip(offset as usize).and_then(|()| next_string(&mut cursor)),
            )
        };
        let text = |offset: u64| stored_text(offset).map(|bytes| self.link_name(bytes));
        let leaves = collect_btree_v1_leaves_storage(
            self,
            table.btree_address,
            offsets,
            lengths,
            None,
            &[],
            None,
        );
        let mut links = Vec::<LinkMessage>::new();
        let mut text_len = 0;
        let entry_size = usize::from(lengths + offsets) + ENTRY_CACHE_SIZE;
        for (key, address) in self.check(SYMBOL_TABLE, leaves)? {
            let count = usize::from(self.entry_count(address)?);
            let bytes = self.bytes(SYMBOL_TABLE, address, NODE_PREFIX_SIZE + count * entry_size)?;
            // These structures have no checksums. But each key repeats the last name before it,
            // which reveals any entries that a damaged count would lose.
            if let BTreeV1Key::Group { local_heap_offset } = key
                && let Some(last) = links.last()
            {
                check_key(&text(local_heap_offset)?, last)?;
            }
            ensure!(
                count > 0,
                Damaged,
                "has an empty {SYMBOL_TABLE} node at byte {}",
                self.offset(address)
            );
            ensure!(
                bytes.starts_with(b"SNOD\x01"),
                Damaged,
                "has a damaged {SYMBOL_TABLE} at byte {}: its signature or version is wrong",
                self.offset(address)
            );
            for entry in bytes[NODE_PREFIX_SIZE..].chunks_exact(entry_size) {
                let (name_at, address, path_at) = self.check(SYMBOL_TABLE, self.symbol(entry))?;
                let target = match path_at {
                    Some(path_at) => {
                        text_len += stored_text(path_at)?.len();
                        LinkTarget::Soft { path: text(path_at)?.into() }
                    }
                    None => LinkTarget::Hard { address },
                };
                let name = text(name_at)?;
                text_len += stored_text(name_at)?.len() + 1;
                ensure!(
                    text_len <= names.len(),
                    Damaged,
                    "has more names in its {SYMBOL_TABLE} than its name heap holds"
                );
                links.push(LinkMessage { name, target, creation_order: None });
            }
            ensure!(
                links.len() <= MOST_NODES,
                Limit,
                "has more than {MOST_NODES} children, the limit"
            );
        }
        self.check_last_name(table.btree_address, links.last(), text)?;
        Ok(links)
    }

    /// Where an entry's name lies in the heap, its object's address, and where a soft link's path lies.
    pub fn symbol(&self, entry: &[u8]) -> Decoded<(u64, u64, Option<u64>)> {
        let (offsets, lengths) = self.sizes();
        let mut cursor = Cursor::new(entry);
        let name_at = cursor.read_length(lengths)?;
        let address = cursor.read_offset(offsets)?;
        let is_soft = cursor.read_u32_le()? == SOFT_LINK;
        let _unused = cursor.read_u32_le()?;
        Ok((name_at, address, is_soft.then_some(cursor.read_u32_le()?.into())))
    }

    /// The number of entries in a node of a symbol table or of its B-tree.
    fn entry_count(&self, address: u64) -> Result<u16> {
        let prefix = self.bytes(SYMBOL_TABLE, address, NODE_PREFIX_SIZE)?;
        Ok(u16::from_le_bytes([prefix[NODE_PREFIX_SIZE - 2], prefix[NODE_PREFIX_SIZE - 1]]))
    }

    /// The last key of a symbol table's root names the group's last child.
    fn check_last_name(
        &self,
        address: u64,
        last: Option<&LinkMessage>,
        text: impl Fn(u64) -> Result<Text>,
    ) -> Result<()> {
        let (offsets, lengths) = self.sizes();
        // The prefix is followed by the addresses of two siblings, and then by pairs of a key and a child.
        let pairs_size = u64::from(self.entry_count(address)?) * u64::from(offsets + lengths);
        let first_key = address + NODE_PREFIX_SIZE as u64 + 2 * u64::from(offsets);
        let key = self.bytes(SYMBOL_TABLE, first_key + pairs_size, lengths.into())?;
        let Some(last) = last else { return Ok(()) };
        let expected = text(self.check(SYMBOL_TABLE, Cursor::new(&key).read_length(lengths))?)?;
        check_key(&expected, last)
    }
}

/// Fails unless a key of a symbol table names the last link before it.
fn check_key(key: &str, last: &LinkMessage) -> Result<()> {
    ensure!(
        key == last.name,
        Damaged,
        "lists children up to {:?}, but its {SYMBOL_TABLE} promises {key:?}",
        last.name
    );
    Ok(())
}
