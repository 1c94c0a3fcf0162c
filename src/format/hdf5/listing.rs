//! Lists a group's links, in all three of HDF5's forms, and checks the counts that it declares.

use std::collections::HashSet;

use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::link::{self, LinkMessage, LinkTarget};
use hdf5_reader::messages::link_info::LinkInfoMessage;
use hdf5_reader::messages::symbol_table_msg::SymbolTableMessage;
use hdf5_reader::symbol_table::SymbolTableNode;

use super::decoder::Decoder;
use super::heap::Heap;
use crate::error::{Error, Result, ensure, error};
use crate::tree::MOST_NODES;

/// The cache type that marks a symbol table entry as a soft link.
const SOFT_LINK: u32 = 2;
const SYMBOL_TABLE: &str = "symbol table";
/// The nodes of a symbol table and of its B-tree start with this many bytes. The last two count the entries.
const NODE_PREFIX_SIZE: usize = 8;
/// A symbol table entry has two addresses, and then its cache type and its cache.
const ENTRY_CACHE_SIZE: usize = 24;

impl Decoder<'_> {
    /// The links in creation order if the group tracks it, else by name.
    ///
    /// Damage that still leaves a full listing goes to `faults`.
    pub fn list(
        &self,
        messages: Vec<HdfMessage>,
        faults: &mut Vec<Error>,
    ) -> Result<Vec<LinkMessage>> {
        let mut links = Vec::new();
        for message in messages {
            match message {
                HdfMessage::Link(link) => links.push(link),
                HdfMessage::SymbolTable(table) => links.extend(self.symbol_table(&table)?),
                HdfMessage::LinkInfo(info) if self.is_defined(info.fractal_heap_address) => {
                    links.extend(self.dense_links(&info, faults)?);
                }
                _ => {}
            }
        }
        links
            .sort_unstable_by(|a, b| (a.creation_order, &a.name).cmp(&(b.creation_order, &b.name)));
        Ok(links)
    }

    /// Reads both indexes, since other readers use either, and a damaged one hides children.
    fn dense_links(
        &self,
        info: &LinkInfoMessage,
        faults: &mut Vec<Error>,
    ) -> Result<Vec<LinkMessage>> {
        let (offsets, lengths) = self.sizes();
        let mut heap = Heap::open(self, "link heap", info.fractal_heap_address)?;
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
        let by_order =
            info.btree_creation_order_address.filter(|&address| self.is_defined(address));
        let by_order = by_order.map(|address| ids("creation-order index", address));
        let ids = match (ids("name index", info.btree_name_index_address), by_order) {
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
        let decode = |id: Vec<u8>| {
            let bytes = heap.object(&id)?;
            self.check("link", link::parse(&mut Cursor::new(&bytes), offsets, lengths, bytes.len()))
        };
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
        let heap = LocalHeap { data_segment_address: 0, ..heap };
        let text = |offset: u64| self.check("name heap", heap.get_string(offset, &names));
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
        let entry_size = 2 * usize::from(offsets) + ENTRY_CACHE_SIZE;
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
            let node = SymbolTableNode::parse(&mut Cursor::new(&bytes), offsets, lengths);
            for entry in self.check(SYMBOL_TABLE, node)?.entries {
                let target = match (entry.cache_type, entry.scratch) {
                    (SOFT_LINK, [a, b, c, d, ..]) => {
                        LinkTarget::Soft { path: text(u32::from_le_bytes([a, b, c, d]).into())? }
                    }
                    _ => LinkTarget::Hard { address: entry.object_header_address },
                };
                let name = text(entry.link_name_offset)?;
                text_len += name.len() + 1;
                if let LinkTarget::Soft { path } = &target {
                    text_len += path.len();
                }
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
        text: impl Fn(u64) -> Result<String>,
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
