//! The ADF container, read only: both pointer variants and both byte orders.

use std::ops::Range;
use std::sync::Arc;

use super::BlockCache;
use super::stored::inline_if_small;
use super::walk::{Container, Entry, Opened, Target};
use crate::error::{Error, Result, ensure, error};
use crate::plan::volume;
use crate::tree::{Data, Link, MOST_AXES, MOST_NODES, Place};
use crate::values::DataType;

const BLOCK: u64 = 4096;
const HEADER_LEN: usize = 186;
const NODE_LEN: usize = 246;
const POINTER_LEN: usize = 12;
/// A table or data chunk starts with a tag and a pointer to its end tag.
const PREFIX_LEN: usize = 4 + POINTER_LEN;
const CHILD_LEN: usize = 32 + POINTER_LEN;
const LONGEST_LINK: u64 = 1024 + 1 + 4096;

pub(super) fn has_signature(start: &[u8]) -> bool {
    start.get(4..).is_some_and(|text| text.starts_with(b"ADF Database Version"))
}

pub(super) struct File<'a> {
    cache: &'a BlockCache<'a>,
    /// Variant B stores pointers and dimensions as binary numbers, variant A as hex digits.
    binary: bool,
    big_endian: bool,
    /// The size of the writer's `long`, which is that of its I8 and U8.
    long_size: u64,
    root: u64,
    last_byte: u64,
}

impl<'a> File<'a> {
    pub fn open(cache: &'a BlockCache<'a>) -> Result<Self> {
        let header = cache.read(0, HEADER_LEN)?;
        for (number, at) in [32, 64, 96, 102, 130, 182].into_iter().enumerate() {
            let tagged = header[at..at + 4] == *format!("AdF{number}").as_bytes();
            ensure!(
                tagged,
                Damaged,
                "has a damaged ADF header: the tag AdF{number} is not at byte {at}"
            );
        }
        let (variant, order) = (header[25], header[100]);
        ensure!(
            matches!(variant, b'A' | b'B'),
            Unsupported,
            "is of the unknown ADF variant {:?}",
            variant as char
        );
        ensure!(
            matches!(order, b'L' | b'B'),
            Unsupported,
            "stores ADF numbers in format {:?}, not as IEEE",
            order as char
        );
        let long_size = hex(&header[112..114])?;
        let mut file = Self {
            cache,
            binary: variant == b'B',
            big_endian: order == b'B',
            long_size,
            root: 0,
            last_byte: 0,
        };
        file.root = file.pointer(&header[134..])?;
        file.last_byte = file.pointer(&header[146..])?;
        Ok(file)
    }

    fn number(&self, bytes: &[u8]) -> Result<u64> {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match (self.binary, self.big_endian) {
            (false, _) => hex(bytes),
            (true, true) => Ok(bytes.iter().fold(0, append)),
            (true, false) => Ok(bytes.iter().rev().fold(0, append)),
        }
    }

    fn pointer(&self, bytes: &[u8]) -> Result<u64> {
        let (block, offset) = (self.number(&bytes[..8])?, self.number(&bytes[8..POINTER_LEN])?);
        let position = block.checked_mul(BLOCK).and_then(|start| start.checked_add(offset));
        position
            .filter(|&at| at <= i64::MAX as u64)
            .ok_or_else(|| error!(Damaged, "has a pointer to block {block}"))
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
        let end = self.pointer(&self.cache.read(at + 4, POINTER_LEN)?)?;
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

    fn children(&self, node: &[u8]) -> Result<Vec<Entry>> {
        let count = hex(&node[68..76])?;
        ensure!(
            count <= MOST_NODES as u64,
            Limit,
            "declares {count} children, and the limit is {MOST_NODES} nodes"
        );
        if count == 0 {
            return Ok(Vec::new());
        }
        let table = self.table(self.pointer(&node[84..])?, ["SNTb", "snTE"], count, CHILD_LEN)?;
        let entry = |entry: &[u8]| {
            Ok(Entry {
                name: text(&entry[..32]),
                target: Target::Address(self.pointer(&entry[32..])?),
            })
        };
        table.chunks_exact(CHILD_LEN).map(entry).collect()
    }

    fn pieces(&self, node: &[u8]) -> Result<Vec<Range<u64>>> {
        let chunk = |pointer: &[u8]| self.payload(self.pointer(pointer)?, ["DaTa", "dEnD"]);
        match hex(&node[226..230])? {
            0 => Ok(Vec::new()),
            1 => Ok(vec![chunk(&node[230..])?]),
            count => {
                let table = self.table(
                    self.pointer(&node[230..])?,
                    ["DCtb", "dcTE"],
                    count,
                    2 * POINTER_LEN,
                )?;
                table.chunks_exact(2 * POINTER_LEN).map(chunk).collect()
            }
        }
    }

    fn data(&self, node: &[u8]) -> Result<Data> {
        let (code, axes) = (text(&node[96..128]).to_uppercase(), hex(&node[128..130])? as usize);
        ensure!(axes <= MOST_AXES, Damaged, "has {axes} dimensions; CGNS allows {MOST_AXES}");
        if axes == 0 || matches!(code.as_str(), "MT" | "") {
            return Ok(Data::default());
        }
        let shape = node[130..]
            .chunks_exact(8)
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
            Some(_) if pieces.is_empty() && size > 0 => {
                Place::Unreadable("was declared, but never written".into())
            }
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
        ensure!(size <= LONGEST_LINK, Damaged, "is a link with a target of {size} bytes");
        let target = text(&super::stored::read_whole(data, self.cache)?);
        // Revisions below 02 separate the file from the path with a blank.
        let (file, path) =
            target.split_once('>').or_else(|| target.split_once(' ')).unwrap_or(("", &target));
        Ok(Data::link(Link::new(file, &format!("/{}", path.trim_start_matches('/')))))
    }
}

impl Container for File<'_> {
    fn root(&self) -> u64 {
        self.root
    }

    fn open(&self, address: u64) -> Result<Opened> {
        self.expect_tag(address, "NoDe")?;
        self.expect_tag(address + NODE_LEN as u64 - 4, "TaiL")?;
        let node = self.cache.read(address, NODE_LEN)?;
        let mut opened =
            Opened { label: text(&node[36..68]), data: self.data(&node)?, ..Opened::default() };
        match self.children(&node) {
            Ok(children) => opened.children = children,
            Err(cause) => opened
                .faults
                .push(Error::new(cause.kind(), format!("cannot be listed: it {}", cause.cause()))),
        }
        Ok(opened)
    }

    fn fault(&self) -> Option<Error> {
        let (size, needed) = (self.cache.disk.len(), self.last_byte + 1);
        // ADF files are whole blocks, so an odd size with the header intact suggests lost bytes.
        let advice =
            if size % BLOCK == 0 { "" } else { ", or lost bytes in a transfer in text mode" };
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
