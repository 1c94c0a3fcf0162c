//! Object headers of both versions, taken apart into their messages.
//!
//! A message is decoded only by whoever needs it. So one that parcgns has no use for, such as
//! another program's attribute of an exotic type, cannot keep a node from being read.

use std::collections::BTreeSet;

use hdf5_reader::error::Error::{InvalidData, InvalidObjectHeaderSignature};
use hdf5_reader::storage::Storage;
use smallvec::SmallVec;

use super::cursor::Cursor;
use super::decoder::{Decoded, Decoder};
use super::heap::Heap;
use super::lookup3::lookup3;
use super::spec::{CHECKSUM_SIZE, SIGNATURE_SIZE, kind, message_flag, object_header};
use crate::error::{Result, ensure, error};

const LARGEST_HEADER: u64 = 16 << 20;
const LONGEST_PREFIX: u64 = 34;
const FEW_BLOCKS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Message<'b> {
    pub kind: u8,
    pub flags: u8,
    pub body: &'b [u8],
    /// Where the body lies in the file, unless the message is shared or in a cache image.
    pub offset: Option<u64>,
    /// Where its part of the header starts in the file, and the bytes there that a checksum follows.
    pub checksummed: Option<(u64, &'b [u8])>,
}

impl Message<'_> {
    /// Whether a later HDF5 has defined the message, and has given it this flag.
    pub fn is_unknown_with(&self, flag: u8) -> bool {
        self.kind > kind::LAST_KNOWN && self.flags & flag != 0
    }
}

/// How a header spells the start of each message.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Version1,
    Version2,
    Version2WithOrder,
}

/// One contiguous part of a header.
#[derive(Clone, Copy)]
struct Block {
    address: u64,
    len: u64,
    messages_at: usize,
}

/// The blocks that a header goes on in. libhdf5 often gives it several.
#[derive(Default)]
struct Continuations {
    blocks: SmallVec<[Block; FEW_BLOCKS]>,
    taken: usize,
    /// The addresses of those after the first few.
    later: Option<BTreeSet<u64>>,
}

impl Continuations {
    /// Returns whether the block is new.
    fn add(&mut self, block: Block) -> bool {
        let is_new =
            self.blocks.iter().take(FEW_BLOCKS).all(|known| known.address != block.address)
                && (self.blocks.len() < FEW_BLOCKS
                    || self.later.get_or_insert_default().insert(block.address));
        self.blocks.push(block);
        is_new
    }

    fn take(&mut self) -> Option<Block> {
        self.taken += 1;
        self.blocks.get(self.taken - 1).copied()
    }
}

impl Decoder<'_> {
    /// Gives `take` each message, and for a shared one the message that it stands for.
    ///
    /// Returns whether several links lead to the object.
    pub fn each_message(
        &self,
        address: u64,
        mut take: impl FnMut(Message<'_>) -> Result<()>,
    ) -> Result<bool> {
        self.each_stored_message(address, |message| {
            if message.flags & message_flag::SHARED == 0 || message.kind > kind::LAST_KNOWN {
                return take(message);
            }
            let body = self.shared_body(message.kind, message.body)?;
            take(Message { body: &body, offset: None, ..message })
        })
    }

    /// Like [`each_message`](Self::each_message), but a shared message stays a reference.
    pub fn each_stored_message(
        &self,
        address: u64,
        mut take: impl FnMut(Message<'_>) -> Result<()>,
    ) -> Result<bool> {
        // A header at the file's very end may be shorter than the longest prefix.
        let room = self.len().saturating_sub(address).clamp(16, LONGEST_PREFIX);
        let at_hand = self.bytes_from(address, room as usize)?;
        let at_hand = &*at_hand;
        let (form, mut block, mut is_shared) =
            self.check("header", first_block(address, at_hand))?;
        let has_image = self.file.cache.has_image();
        let mut continuations = Continuations::default();
        let mut size = 0u64;
        loop {
            size = size.saturating_add(block.len);
            ensure!(
                size <= LARGEST_HEADER,
                Damaged,
                "has a damaged header at byte {}: it claims over {LARGEST_HEADER} bytes",
                self.offset(address)
            );
            let is_first = block.address == address;
            let ahead =
                block.address.checked_sub(address).and_then(|ahead| at_hand.get(ahead as usize..));
            let read;
            let bytes = match ahead.and_then(|ahead| ahead.get(..block.len as usize)) {
                Some(bytes) => {
                    self.note_position(block.address);
                    bytes
                }
                None => {
                    read = self.bytes("header", block.address, block.len as usize)?;
                    &read
                }
            };
            let verified = verified(form, bytes, is_first);
            let mut cursor = Cursor::new(self.check("header", verified)?);
            self.check("header", cursor.skip(block.messages_at))?;
            while let Some(message) = self.check("header", next_message(form, &mut cursor))? {
                match message.kind {
                    kind::PADDING => {}
                    kind::REFERENCE_COUNT => is_shared = true,
                    kind::CONTINUATION => {
                        let next = self.check("header", self.next_block(form, message.body))?;
                        ensure!(
                            continuations.add(next),
                            Damaged,
                            "has a header without an end at byte {}",
                            self.offset(address)
                        );
                    }
                    _ => {
                        let start = cursor.position() - message.body.len() as u64;
                        let offset = (!has_image).then(|| self.offset(block.address + start));
                        let checksummed = (form != Form::Version1)
                            .then(|| (self.offset(block.address), cursor.data()));
                        take(Message { offset, checksummed, ..message })?;
                    }
                }
            }
            let Some(next) = continuations.take() else { return Ok(is_shared) };
            block = next;
        }
    }

    fn next_block(&self, form: Form, continuation: &[u8]) -> Decoded<Block> {
        let (offsets, lengths) = self.sizes();
        let mut cursor = Cursor::new(continuation);
        Ok(Block {
            address: cursor.read_offset(offsets)?,
            len: cursor.read_length(lengths)?,
            messages_at: if form == Form::Version1 { 0 } else { SIGNATURE_SIZE },
        })
    }

    /// The message that `reference` stands for. It lies in another header, or in a heap of the whole file.
    pub fn shared_body(&self, kind: u8, reference: &[u8]) -> Result<Vec<u8>> {
        const IN_HEAP: u8 = 1;
        const HEAP_ID_SIZE: usize = 8;
        let (offsets, lengths) = self.sizes();
        let address_at = match reference {
            [3, IN_HEAP, id @ ..] if id.len() >= HEAP_ID_SIZE => {
                return self.shared_in_heap(kind, &id[..HEAP_ID_SIZE]);
            }
            [1, ..] => 8 + usize::from(lengths),
            [2 | 3, ..] => 2,
            _ => return self.check("header", Err(InvalidData("a bad shared message".into()))),
        };
        let mut cursor = Cursor::new(reference);
        let address = cursor.skip(address_at).and_then(|()| cursor.read_offset(offsets));
        let address = self.check("header", address)?;
        self.own_message(address, kind)?.ok_or_else(|| {
            error!(Damaged, "shares a message that is not at byte {}", self.offset(address))
        })
    }

    /// The body of a message that the header holds itself.
    pub fn own_message(&self, address: u64, kind: u8) -> Result<Option<Vec<u8>>> {
        let mut body = None;
        self.each_stored_message(address, |message| {
            if message.kind == kind && message.flags & message_flag::SHARED == 0 {
                body = Some(message.body.to_vec());
            }
            Ok(())
        })?;
        Ok(body)
    }

    pub fn shared_in_heap(&self, kind: u8, id: &[u8]) -> Result<Vec<u8>> {
        let kind = if kind == kind::OLD_FILL_VALUE { kind::FILL_VALUE } else { kind };
        let heap = self.file.shared_heaps.iter().find(|heap| heap.holds(kind));
        let heap = heap.ok_or_else(|| {
            error!(Damaged, "shares a header message, but the file has no table for its kind")
        })?;
        Heap::open(self, "heap of shared messages", heap.address)?.object(id)
    }
}

/// Also says whether a header of version 1 counts several links to it.
#[inline(always)]
fn first_block(address: u64, prefix: &[u8]) -> Decoded<(Form, Block, bool)> {
    const VERSION_1_LINKS_AT: usize = 4;
    const VERSION_1_PREFIX_SIZE: usize = 16;
    let mut cursor = Cursor::new(prefix);
    match prefix {
        [b'O', b'H', b'D', b'R', 2, flags, ..] => {
            let size_field = object_header::size_field(*flags);
            cursor.skip(size_field.start)?;
            let size = cursor.read_uvar(size_field.len())?;
            let len = size.saturating_add((size_field.end + CHECKSUM_SIZE) as u64);
            let has_order = flags & object_header::HAS_ORDER != 0;
            let form = if has_order { Form::Version2WithOrder } else { Form::Version2 };
            Ok((form, Block { address, len, messages_at: size_field.end }, false))
        }
        [1, ..] => {
            cursor.skip(VERSION_1_LINKS_AT)?;
            let links = cursor.read_u32_le()?;
            let len = u64::from(cursor.read_u32_le()?) + VERSION_1_PREFIX_SIZE as u64;
            let block = Block { address, len, messages_at: VERSION_1_PREFIX_SIZE };
            Ok((Form::Version1, block, links > 1))
        }
        _ => Err(InvalidObjectHeaderSignature),
    }
}

/// A block without its checksum, which only version 2 has.
#[inline]
fn verified(form: Form, block: &[u8], is_first: bool) -> Decoded<&[u8]> {
    match form {
        Form::Version1 => Ok(block),
        _ if is_first || block.starts_with(b"OCHK") => without_checksum(block),
        _ => Err(InvalidObjectHeaderSignature),
    }
}

/// Verifies a structure that ends with its checksum, and returns the rest.
#[inline]
pub(super) fn without_checksum(structure: &[u8]) -> Decoded<&[u8]> {
    let mut cursor = Cursor::new(structure);
    let body = cursor.read_bytes(structure.len().saturating_sub(CHECKSUM_SIZE))?;
    let expected = cursor.read_u32_le()?;
    let actual = lookup3(body);
    if actual != expected {
        return Err(hdf5_reader::error::Error::ChecksumMismatch { expected, actual });
    }
    Ok(body)
}

#[inline(always)]
fn next_message<'b>(form: Form, cursor: &mut Cursor<'b>) -> Decoded<Option<Message<'b>>> {
    // A message starts with its type, two bytes of size, and its flags.
    let prefix_size = match form {
        Form::Version1 => 8,
        Form::Version2 => 4,
        Form::Version2WithOrder => 6,
    };
    if cursor.rest().len() < prefix_size {
        return Ok(None);
    }
    let prefix = cursor.read_bytes(prefix_size)?;
    let (kind, rest) = match form {
        Form::Version1 => (if prefix[1] == 0 { prefix[0] } else { u8::MAX }, &prefix[2..]),
        _ => (prefix[0], &prefix[1..]),
    };
    let body = cursor.read_bytes(u16::from_le_bytes([rest[0], rest[1]]).into())?;
    Ok(Some(Message { kind, flags: rest[2], body, offset: None, checksummed: None }))
}
