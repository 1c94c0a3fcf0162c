//! Writes a tree as an ADF file, in one pass and without dead space.

use super::adf::{
    BLOCK, CHILD_LEN, CHILD_TABLE_TAGS, CHUNK_TAGS, NAME_LEN, PREFIX_LEN, TAG_LEN, file_header,
    node_header,
};
use crate::error::Result;
use crate::tree::{MOST_AXES, NodeId, ROOT, Tree};

pub(crate) const ADF_ROOT_NAME: &str = "ADF MotherNode";
pub(crate) const ADF_ROOT_LABEL: &str = "Root Node of ADF File";

/// It is empty, and lies between the header and the root.
const FREE_SPACE_TABLE_LEN: usize = 80;
const ROOT_AT: u64 = (file_header::LEN + FREE_SPACE_TABLE_LEN) as u64;
/// Small records are gathered into writes of about this size.
const WRITTEN_AT_ONCE: usize = 1 << 20;

/// Passes all the values of a node to its second argument, in order and in this machine's byte order.
pub(crate) type ReadValues<'r> =
    &'r dyn Fn(NodeId, &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;
type WriteAt<'w> = &'w dyn Fn(u64, &[u8]) -> Result<()>;

/// Where a node's records lie.
#[derive(Clone, Copy, Default)]
struct Records {
    header: u64,
    children: Option<u64>,
    values: Option<u64>,
}

struct AdfWriter<'a> {
    tree: &'a Tree,
    /// Variant B has binary numbers. Readers with 32-bit indices know only variant A.
    is_binary: bool,
    write_at: WriteAt<'a>,
    written: u64,
    waiting: Vec<u8>,
}

/// Writes the first file of the tree.
pub(crate) fn write_adf(tree: &Tree, values: ReadValues<'_>, write_at: WriteAt<'_>) -> Result<()> {
    let nodes = tree.own_nodes();
    let mut records = vec![Records::default(); tree.len()];
    let mut end = ROOT_AT;
    let mut take = |len: u64| {
        end += len;
        end - len
    };
    // The structure comes first, so that listing the file reads little.
    for &node in &nodes {
        let own = &mut records[node as usize];
        own.header = take(node_header::LEN as u64);
        let table_len = table_room(tree.children(node).count() as u64) * CHILD_LEN as u64;
        own.children = (table_len > 0).then(|| take(tagged_len(table_len)));
    }
    for &node in &nodes {
        let len = stored_len(tree, node);
        records[node as usize].values = (len > 0).then(|| take(tagged_len(len)));
    }

    let is_long = |node: &NodeId| tree.shape(*node).iter().any(|&len| len > i32::MAX as u64);
    let is_binary = nodes.iter().any(is_long);
    let mut out = AdfWriter { tree, is_binary, write_at, written: 0, waiting: Vec::new() };
    out.file_header(end)?;
    nodes.iter().try_for_each(|&node| out.structure(node, &records))?;
    for &node in nodes.iter().filter(|&&node| records[node as usize].values.is_some()) {
        out.begin_record(CHUNK_TAGS, stored_len(tree, node))?;
        match link_text(tree, node) {
            Some(text) => out.put(text.as_bytes())?,
            None => values(node, &mut |bytes| out.put(bytes))?,
        }
        out.put(CHUNK_TAGS[1].as_bytes())?;
    }
    out.put(&vec![0; (end.next_multiple_of(BLOCK) - end) as usize])?;
    write_at(out.written, &out.waiting)
}

/// The entries of a table of children. libcgns grows a full one by half, which one entry defeats.
fn table_room(children: u64) -> u64 {
    if children == 0 { 0 } else { children.max(2) }
}

fn tagged_len(payload: u64) -> u64 {
    (PREFIX_LEN + TAG_LEN) as u64 + payload
}

fn link_text(tree: &Tree, node: NodeId) -> Option<String> {
    tree.link(node).map(|link| format!("{}>{}", link.file().unwrap_or(""), link.path()))
}

fn stored_len(tree: &Tree, node: NodeId) -> u64 {
    if super::is_never_written(&tree.place(node)) {
        return 0;
    }
    link_text(tree, node).map_or_else(|| tree.size(node), |text| text.len() as u64)
}

impl AdfWriter<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.waiting.extend_from_slice(bytes);
        if self.waiting.len() >= WRITTEN_AT_ONCE {
            (self.write_at)(self.written, &self.waiting)?;
            self.written += self.waiting.len() as u64;
            self.waiting.clear();
        }
        Ok(())
    }

    /// Text is padded with blanks.
    fn text(&mut self, text: &str, width: usize) -> Result<()> {
        let mut padded = text.as_bytes().to_vec();
        padded.resize(width, b' ');
        self.put(&padded)
    }

    fn hex(&mut self, number: u64, digits: usize) -> Result<()> {
        self.put(format!("{number:0digits$X}").as_bytes())
    }

    fn long(&mut self, number: u64) -> Result<()> {
        if self.is_binary { self.put(&number.to_ne_bytes()) } else { self.hex(number, 8) }
    }

    fn pointer(&mut self, position: Option<u64>) -> Result<()> {
        const NULL: (u64, u64) = (0, BLOCK);
        let (block, offset) = position.map_or(NULL, |at| (at / BLOCK, at % BLOCK));
        self.long(block)?;
        if self.is_binary { self.put(&(offset as u32).to_ne_bytes()) } else { self.hex(offset, 4) }
    }

    fn begin_record(&mut self, [start_tag, _]: [&str; 2], payload: u64) -> Result<()> {
        let start = self.written + self.waiting.len() as u64;
        self.put(start_tag.as_bytes())?;
        self.pointer(Some(start + PREFIX_LEN as u64 + payload))
    }

    fn file_header(&mut self, end: u64) -> Result<()> {
        const TIME_LEN: usize = 28;
        /// Of char, short, int, long, float, double, and a pointer to each.
        const TYPE_SIZES: [u64; 12] = [1, 2, 4, 8, 4, 8, 8, 8, 8, 8, 8, 8];
        let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
        self.put(b"\xC0\xA8\xA3\xA9ADF Database Version ")?;
        self.put(if self.is_binary { b"B02012>" } else { b"A02011>" })?;
        for tag in [b"AdF0", b"AdF1"] {
            self.put(tag)?;
            self.text(&now, TIME_LEN)?;
        }
        // The byte order is followed by `B` for a machine of 64 bits.
        self.put(if cfg!(target_endian = "big") { b"AdF2BBAdF3" } else { b"AdF2LBAdF3" })?;
        TYPE_SIZES.into_iter().try_for_each(|size| self.hex(size, 2))?;
        self.put(b"AdF4")?;
        let pointers = [Some(ROOT_AT), Some(end - 1), Some(file_header::LEN as u64), None];
        pointers.into_iter().try_for_each(|position| self.pointer(position))?;
        self.put(b"AdF5fCbt")?;
        // The first and the last free piece of each of three sizes.
        (0..6).try_for_each(|_| self.pointer(None))?;
        self.put(b"Fcte")
    }

    /// A node's header, and its table of children.
    fn structure(&mut self, node: NodeId, records: &[Records]) -> Result<()> {
        let tree = self.tree;
        let own = records[node as usize];
        let count = tree.children(node).count() as u64;
        let (code, shape) = match (link_text(tree, node), tree.data_type(node)) {
            (Some(text), _) => ("LK", vec![text.len() as u64]),
            (None, Some(data_type)) => (data_type.code(), tree.shape(node).to_vec()),
            (None, None) => ("MT", Vec::new()),
        };
        self.put(b"NoDe")?;
        self.text(if node == ROOT { ADF_ROOT_NAME } else { tree.name(node) }, NAME_LEN)?;
        self.text(if node == ROOT { ADF_ROOT_LABEL } else { tree.label(node) }, NAME_LEN)?;
        self.hex(count, 8)?;
        self.hex(table_room(count), 8)?;
        self.pointer(own.children)?;
        self.text(code, NAME_LEN)?;
        self.hex(shape.len() as u64, 2)?;
        (0..MOST_AXES).try_for_each(|axis| self.long(shape.get(axis).copied().unwrap_or(0)))?;
        self.hex(own.values.is_some().into(), 4)?;
        self.pointer(own.values)?;
        self.put(b"TaiL")?;
        if count == 0 {
            return Ok(());
        }
        self.begin_record(CHILD_TABLE_TAGS, table_room(count) * CHILD_LEN as u64)?;
        for child in tree.children(node) {
            self.text(tree.name(child), NAME_LEN)?;
            self.pointer(Some(records[child as usize].header))?;
        }
        for _ in count..table_room(count) {
            self.text("", NAME_LEN)?;
            self.pointer(None)?;
        }
        self.put(CHILD_TABLE_TAGS[1].as_bytes())
    }
}
