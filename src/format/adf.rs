//! Reads the ADF container: both pointer variants and both byte orders.

use std::ops::Range;
use std::sync::Arc;

use super::BlockCache;
use super::stored::inline_if_small;
use super::walk::{ChildEntry, Container, OpenedNode, Target};
use crate::error::{Error, Result, ensure, error};
use crate::plan::volume;
use crate::tree::{Data, Link, MOST_AXES, MOST_NODES, Place};
use crate::values::DataType;

pub(super) const BLOCK: u64 = 4096;
pub(super) const TAG_LEN: usize = 4;
pub(super) const NAME_LEN: usize = 32;
/// A pointer is the number of a block, and then an offset in that block.
const POINTER_LEN: usize = 12;
const BLOCK_NUMBER_LEN: usize = 8;
/// A table or data chunk starts with a tag and a pointer to its end tag.
pub(super) const PREFIX_LEN: usize = TAG_LEN + POINTER_LEN;
/// An entry of a table of children is a name and a pointer.
pub(super) const CHILD_LEN: usize = NAME_LEN + POINTER_LEN;
/// A file name, a separator and a path.
const LONGEST_LINK: u64 = 1024 + 1 + 4096;

/// Where the fields of the file's header are, in bytes.
pub(super) mod file_header {
    pub const LEN: usize = 186;
    /// The tags `AdF0` to `AdF5`.
    pub const TAGS: [usize; 6] = [32, 64, 96, 102, 130, 182];
    pub const VARIANT: usize = 25;
    pub const NUMBER_FORMAT: usize = 100;
    pub const SIZE_OF_LONG: std::ops::Range<usize> = 112..114;
    pub const ROOT_POINTER: usize = 134;
    pub const LAST_BYTE_POINTER: usize = 146;
}

/// Where the fields of a node's header are, in bytes.
pub(super) mod node_header {
    use std::ops::Range;

    pub const LEN: usize = 246;
    pub const LABEL: Range<usize> = 36..68;
    pub const CHILD_COUNT: Range<usize> = 68..76;
    pub const CHILD_TABLE_POINTER: usize = 84;
    pub const DATA_TYPE: Range<usize> = 96..128;
    pub const DIMENSION_COUNT: Range<usize> = 128..130;
    pub const DIMENSIONS: Range<usize> = 130..226;
    pub const DIMENSION_LEN: usize = 8;
    pub const CHUNK_COUNT: Range<usize> = 226..230;
    pub const DATA_POINTER: usize = 230;
}

// The tags at the start and the end of each kind of record.
pub(super) const CHILD_TABLE_TAGS: [&str; 2] = ["SNTb", "snTE"];
const CHUNK_TABLE_TAGS: [&str; 2] = ["DCtb", "dcTE"];
pub(super) const CHUNK_TAGS: [&str; 2] = ["DaTa", "dEnD"];

/// Why an array without a data chunk cannot be read.
const NEVER_WRITTEN: &str = "was declared, but never written";

/// Whether an array of an ADF file has a shape, but no values.
pub(crate) fn is_never_written(place: &Place) -> bool {
    matches!(place, Place::Unreadable(reason) if reason == NEVER_WRITTEN)
}

pub(super) fn has_signature(start: &[u8]) -> bool {
    start.get(4..).is_some_and(|text| text.starts_with(b"ADF Database Version"))
}

pub(super) struct AdfFile<'a> {
    cache: &'a BlockCache<'a>,
    /// Variant B stores pointers and dimensions as binary numbers, variant A as hex digits.
    binary: bool,
    big_endian: bool,
    /// The size of the writer's `long`, which is that of its I8 and U8.
    long_size: u64,
    root: u64,
    last_byte: u64,
}

impl<'a> AdfFile<'a> {
    pub fn open(cache: &'a BlockCache<'a>) -> Result<Self> {
        let header = cache.read(0, file_header::LEN)?;
        for (number, at) in file_header::TAGS.into_iter().enumerate() {
            let tagged = header[at..at + TAG_LEN] == *format!("AdF{number}").as_bytes();
            ensure!(
                tagged,
                Damaged,
                "has a damaged ADF header: the tag AdF{number} is not at byte {at}"
            );
        }
        let variant = header[file_header::VARIANT];
        let order = header[file_header::NUMBER_FORMAT];
        ensure!(
            matches!(variant, b'A' | b'B'),
            Unsupported,
            "is of the unknown ADF variant {:?}, not 'A' or 'B'",
            variant as char
        );
        ensure!(
            matches!(order, b'L' | b'B'),
            Unsupported,
            "stores ADF numbers in format {:?}, not as IEEE",
            order as char
        );
        let long_size = hex(&header[file_header::SIZE_OF_LONG])?;
        let mut file = Self {
            cache,
            binary: variant == b'B',
            big_endian: order == b'B',
            long_size,
            root: 0,
            last_byte: 0,
        };
        file.root = file.pointer(&header[file_header::ROOT_POINTER..])?;
        file.last_byte = file.pointer(&header[file_header::LAST_BYTE_POINTER..])?;
        Ok(file)
    }

    fn number(&self, bytes: &[u8]) -> Result<u64> {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if !self.binary {
            hex(bytes)
        } else if self.big_endian {
            Ok(bytes.iter().fold(0, append))
        } else {
            Ok(bytes.iter().rev().fold(0, append))
        }
    }

    fn pointer(&self, bytes: &[u8]) -> Result<u64> {
        let block = self.number(&bytes[..BLOCK_NUMBER_LEN])?;
        let offset = self.number(&bytes[BLOCK_NUMBER_LEN..POINTER_LEN])?;
        let position = block.checked_mul(BLOCK).and_then(|start| start.checked_add(offset));
        position.filter(|&at| at <= i64::MAX as u64).ok_or_else(|| {
            error!(Damaged, "has a pointer to block {block}, which is past the end of any file")
        })
    }

    fn expect_tag(&self, at: u64, tag: &str) -> Result<()> {
        let found = self.cache.read(at, tag.len())?;
        ensure!(
            *found == *tag.as_bytes(),
            Damaged,
            "has \"{}\" at byte {at}, where the ADF tag {tag:?} belongs",
            found.escape_ascii()
        );
        Ok(())
    }

    /// The part of the file between a record's prefix and its end tag.
    fn payload(&self, at: u64, [start_tag, end_tag]: [&str; 2]) -> Result<Range<u64>> {
        self.expect_tag(at, start_tag)?;
        let end = self.pointer(&self.cache.read(at + TAG_LEN as u64, POINTER_LEN)?)?;
        ensure!(
            end >= at + PREFIX_LEN as u64,
            Damaged,
            "has a record at byte {at} that ends before it starts"
        );
        self.expect_tag(end, end_tag)?;
        Ok(at + PREFIX_LEN as u64..end)
    }

    /// The first `count` entries of the table at `at`.
    fn table(&self, at: u64, tags: [&str; 2], count: u64, entry_len: usize) -> Result<Vec<u8>> {
        let payload = self.payload(at, tags)?;
        let room = (payload.end - payload.start) / entry_len as u64;
        ensure!(
            count <= room,
            Damaged,
            "declares {count} entries, but its table at byte {at} has room for {room}"
        );
        Ok(self.cache.read(payload.start, count as usize * entry_len)?.to_vec())
    }

    fn children(&self, node: &[u8]) -> Result<Vec<ChildEntry>> {
        let count = hex(&node[node_header::CHILD_COUNT])?;
        ensure!(
            count <= MOST_NODES as u64,
            Limit,
            "declares {count} children, and the limit is {MOST_NODES} nodes"
        );
        if count == 0 {
            return Ok(Vec::new());
        }
        let address = self.pointer(&node[node_header::CHILD_TABLE_POINTER..])?;
        let table = self.table(address, CHILD_TABLE_TAGS, count, CHILD_LEN)?;
        let entry = |entry: &[u8]| {
            Ok(ChildEntry {
                name: text(&entry[..NAME_LEN]).into(),
                target: Target::Address(self.pointer(&entry[NAME_LEN..])?),
            })
        };
        table.chunks_exact(CHILD_LEN).map(entry).collect()
    }

    /// The ranges of the file that hold a node's values.
    fn pieces(&self, node: &[u8]) -> Result<Vec<Range<u64>>> {
        // An entry of a table of chunks points to the chunk's start and to its end.
        const ENTRY_LEN: usize = 2 * POINTER_LEN;
        let chunk = |pointer: &[u8]| self.payload(self.pointer(pointer)?, CHUNK_TAGS);
        let pointer = &node[node_header::DATA_POINTER..];
        match hex(&node[node_header::CHUNK_COUNT])? {
            0 => Ok(Vec::new()),
            1 => Ok(vec![chunk(pointer)?]),
            count => {
                let table =
                    self.table(self.pointer(pointer)?, CHUNK_TABLE_TAGS, count, ENTRY_LEN)?;
                table.chunks_exact(ENTRY_LEN).map(chunk).collect()
            }
        }
    }

    fn data(&self, node: &[u8]) -> Result<Data> {
        let code = text(&node[node_header::DATA_TYPE]).to_uppercase();
        let axes = hex(&node[node_header::DIMENSION_COUNT])? as usize;
        ensure!(axes <= MOST_AXES, Damaged, "has {axes} dimensions; CGNS allows {MOST_AXES}");
        if axes == 0 || matches!(code.as_str(), "MT" | "") {
            return Ok(Data::default());
        }
        let shape = node[node_header::DIMENSIONS]
            .chunks_exact(node_header::DIMENSION_LEN)
            .take(axes)
            .map(|size| self.number(size))
            .collect::<Result<Vec<_>>>()?;
        let data_type = match (code.as_str(), self.long_size) {
            ("LK", _) => Some(DataType::C1),
            ("I8", 4) => Some(DataType::I4),
            ("U8", 4) => Some(DataType::U4),
            _ => DataType::ALL.into_iter().find(|known| known.code() == code),
        };
        let size = volume(&[volume(&shape)?, data_type.map_or(1, DataType::size) as u64])?;
        let pieces = self.pieces(node)?;
        let stored =
            pieces.iter().fold(0u64, |sum, piece| sum.saturating_add(piece.end - piece.start));
        ensure!(stored <= self.cache.disk.len(), Damaged, "has data chunks that overlap");
        let place = match data_type {
            None => {
                Place::Unreadable(format!("has the ADF type {code:?}, which CGNS does not use"))
            }
            Some(_) if pieces.is_empty() && size > 0 => Place::Unreadable(NEVER_WRITTEN.into()),
            Some(_) if stored < size => {
                return Err(error!(
                    Damaged,
                    "needs {size} bytes for its shape {shape:?}, but stores {stored}"
                ));
            }
            Some(_) => Place::Pieces(Arc::new(pieces)),
        };
        let swapped = self.big_endian != cfg!(target_endian = "big");
        let mut data = Data {
            data_type: data_type.or(Some(DataType::B1)),
            shape,
            swapped,
            place,
            checksums: None,
        };
        if code == "LK" {
            return self.link(&data, size);
        }
        inline_if_small(&mut data, self.cache)?;
        Ok(data)
    }

    fn link(&self, data: &Data, size: u64) -> Result<Data> {
        ensure!(
            size <= LONGEST_LINK,
            Damaged,
            "is a link with a target of {size} bytes; the limit is {LONGEST_LINK}"
        );
        let target = text(&super::stored::read_whole(data, self.cache)?);
        // Revisions below 02 separate the file from the path with a blank.
        let (file, path) =
            target.split_once('>').or_else(|| target.split_once(' ')).unwrap_or(("", &target));
        Ok(Data::link(Link::new(file, &format!("/{}", path.trim_start_matches('/')))))
    }
}

impl Container for AdfFile<'_> {
    fn root(&self) -> u64 {
        self.root
    }

    fn open(&self, address: u64) -> Result<OpenedNode> {
        self.expect_tag(address, "NoDe")?;
        self.expect_tag(address + (node_header::LEN - TAG_LEN) as u64, "TaiL")?;
        let node = self.cache.read(address, node_header::LEN)?;
        let mut opened = OpenedNode {
            label: text(&node[node_header::LABEL]).into(),
            data: self.data(&node)?,
            ..OpenedNode::default()
        };
        match self.children(&node) {
            Ok(children) => opened.children = children,
            Err(cause) => opened
                .faults
                .push(Error::new(cause.kind(), format!("cannot be listed: it {}", cause.cause()))),
        }
        Ok(opened)
    }

    fn fault(&self) -> Option<Error> {
        let size = self.cache.disk.len();
        let needed = self.last_byte + 1;
        // ADF files are whole blocks, so an odd size with the header intact suggests lost bytes.
        let advice = if size.is_multiple_of(BLOCK) {
            ""
        } else {
            ", or lost bytes in a transfer in text mode"
        };
        (size < needed).then(|| {
            error!(
                Damaged,
                "is incomplete: the file has {size} of its {needed} bytes; it is truncated{advice}"
            )
        })
    }
}

fn hex(digits: &[u8]) -> Result<u64> {
    let number =
        str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok());
    number.ok_or_else(|| {
        error!(Damaged, "has \"{}\" where ADF needs hexadecimal digits", digits.escape_ascii())
    })
}

fn text(padded: &[u8]) -> String {
    String::from_utf8_lossy(padded).split('\0').next().unwrap_or("").trim_end().to_owned()
}
