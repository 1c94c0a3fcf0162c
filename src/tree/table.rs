//! What only some nodes have, and does not fit a flat buffer: checksums, links and tables of chunks.
//!
//! In a shared tree the entries stay encoded, and a rank decodes only the pages that it looks at.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::NodeId;
use super::flat::Flat;

/// The entries that are decoded together.
const PAGE: usize = 16;

#[derive(Clone)]
pub(super) enum Table<T> {
    Own(BTreeMap<NodeId, T>),
    Shared(Encoded, Arc<[OnceLock<Vec<T>>]>),
}

#[derive(Clone, Default)]
pub(super) struct Encoded {
    /// In ascending order.
    pub nodes: Flat<NodeId>,
    /// Where each page starts in `bytes`.
    pub starts: Flat<u64>,
    pub bytes: Flat<u8>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::Own(BTreeMap::new())
    }
}

impl<T: Clone + Serialize + DeserializeOwned> Table<T> {
    pub fn shared(encoded: Encoded) -> Self {
        let pages = encoded.starts.iter().map(|_| OnceLock::new()).collect();
        Self::Shared(encoded, pages)
    }

    pub fn encode(&self) -> Encoded {
        let mut encoded = Encoded::default();
        let (nodes, entries): (Vec<NodeId>, Vec<&T>) = self.iter().unzip();
        for page in entries.chunks(PAGE) {
            encoded.starts.own().push(encoded.bytes.len() as u64);
            postcard::to_io(page, encoded.bytes.own()).expect("the entries are plain data");
        }
        Encoded { nodes: Flat::Own(nodes), ..encoded }
    }

    #[inline]
    pub fn own(&mut self) -> &mut BTreeMap<NodeId, T> {
        if let Self::Shared(..) = self {
            *self = Self::Own(self.iter().map(|(node, entry)| (node, entry.clone())).collect());
        }
        let Self::Own(entries) = self else { unreachable!("the entries have just been copied") };
        entries
    }

    pub fn get(&self, node: NodeId) -> Option<&T> {
        match self {
            Self::Own(entries) => entries.get(&node),
            Self::Shared(encoded, pages) => {
                Some(encoded.entry(pages, encoded.nodes.binary_search(&node).ok()?))
            }
        }
    }

    /// In the order of the nodes.
    pub fn iter(&self) -> Box<dyn Iterator<Item = (NodeId, &T)> + '_> {
        match self {
            Self::Own(entries) => Box::new(entries.iter().map(|(node, entry)| (*node, entry))),
            Self::Shared(encoded, pages) => {
                let entry = |(position, &node)| (node, encoded.entry(pages, position));
                Box::new(encoded.nodes.iter().enumerate().map(entry))
            }
        }
    }
}

impl Encoded {
    fn entry<'p, T: DeserializeOwned>(
        &self,
        pages: &'p [OnceLock<Vec<T>>],
        position: usize,
    ) -> &'p T {
        let page = position / PAGE;
        let decode = || {
            let bytes = &self.bytes[self.starts[page] as usize..];
            postcard::from_bytes(bytes).expect("all ranks run the same build")
        };
        &pages[page].get_or_init(decode)[position % PAGE]
    }
}
