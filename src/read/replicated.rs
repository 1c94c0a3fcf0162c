//! Step tables and texts that are too long for the tree, and are sent along with it.
//!
//! Local calls look them up. If each rank read them from the file, one rank could fail alone.
//! The tree still says where they are stored, so that they can be overwritten.

use std::collections::HashSet;
use std::ops::Range;

use super::{Node, Reader};
use crate::error::Result;
use crate::plan::{Selection, volume};
use crate::sids::Label;
use crate::sids::time::holds_step_tables;
use crate::tree::{LARGEST_INLINE, NodeId, Tree};
use crate::values::{AlignedBytes, ByteSink, DataType, Sink, Staging, StoredForm};

/// The most bytes that are sent for one file and the files that it links to.
const MOST_REPLICATED: u64 = 16 << 20;
/// A longer text is a document, which few programs read.
const LONGEST_TEXT: u64 = 64 << 10;

impl Reader {
    /// Has rank 0 read the tables and texts for all ranks. Collective.
    ///
    /// A failure to read one is kept, and given to every rank that asks for those values.
    pub(crate) fn replicate_tables(&self) {
        let team = self.open_file.team();
        if team.size() == 1 {
            return;
        }
        let nodes = nodes_to_replicate(&self.open_file.tree());
        if nodes.is_empty() {
            return;
        }
        let values: Vec<Result<Vec<u8>>> =
            team.broadcast_from(0, || nodes.iter().map(|&node| self.stored_bytes(node)).collect());
        self.open_file.replicated.write().extend(nodes.into_iter().zip(values));
    }

    fn stored_bytes(&self, node: NodeId) -> Result<Vec<u8>> {
        let data = self.open_file.tree().data(node);
        let Some(stored) = data.data_type else { return Ok(Vec::new()) };
        let len = volume(&data.shape)?;
        let mut values = AlignedBytes::for_values(len, stored)?;
        let bytes = values.as_mut();
        let all = Selection::range(&data.shape, 0..len)?;
        self.open_file.read_alone(node, &all, &mut ByteSink(stored, bytes))?;
        Ok(bytes.to_vec())
    }
}

/// The tables of bases come first, then those of zones, and then texts, as far as there is room.
fn nodes_to_replicate(tree: &Tree) -> Vec<NodeId> {
    let size = |node: NodeId| tree.size(node);
    let mut tables = Vec::new();
    let mut texts = Vec::new();
    for node in 0..tree.len() as NodeId {
        let label = Label::of(tree.label(node));
        if holds_step_tables(label) {
            tables.push(node);
        } else if tree.data_type(node) == Some(DataType::C1)
            && label != Label::DataArray
            && (LARGEST_INLINE + 1..=LONGEST_TEXT).contains(&size(node))
        {
            texts.push(node);
        }
    }
    tables.sort_by_key(|&holder| tree.label(holder) != Label::BaseIterativeData);
    let tables = tables.into_iter().flat_map(|holder| tree.children(holder));
    let mut seen = HashSet::new();
    let mut room = MOST_REPLICATED;
    let mut chosen = Vec::new();
    for node in tables.filter_map(|table| tree.follow(table).ok()).chain(texts) {
        if (LARGEST_INLINE + 1..=room).contains(&size(node)) && seen.insert(node) {
            room -= size(node);
            chosen.push(node);
        }
    }
    chosen
}

impl Node<'_> {
    /// Gives `sink` all the values, if they came with the tree.
    pub(crate) fn read_replicated(
        &self,
        span: Range<u64>,
        sink: &mut dyn Sink,
    ) -> Option<Result<()>> {
        let replicated = self.open_file.replicated.read();
        let values = match replicated.get(&self.id)? {
            Ok(values) => values,
            Err(error) => return Some(Err(error.clone().remembered())),
        };
        let stored = self.data_type()?;
        let copy = |bytes: &mut [u8]| {
            bytes.copy_from_slice(&values[span.start as usize * stored.size()..][..bytes.len()]);
            Ok(())
        };
        let all = 0..span.end - span.start;
        let outcome = Staging::default().fill(sink, all, StoredForm::native(stored), copy);
        Some(outcome.map_err(|error| self.open_file.locate(self.id, error)))
    }
}
