//! Reads an old object's header as it is stored, so that a new copy keeps what it does not replace.

use std::collections::VecDeque;
use std::ffi::CStr;

use hdf5_reader::error::Result as Decoded;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::link::LinkMessage;
use hdf5_reader::messages::{HdfMessage, attribute_info};

use super::group::Order;
use super::messages::HeaderBuilder;
use crate::error::{Result, ensure, error};
use crate::format::hdf5::decoder::Decoder;
use crate::format::hdf5::heap::Heap;
use crate::format::hdf5::spec::{CHECKSUM_SIZE, SIGNATURE_SIZE, kind, object_header};

/// No valid header comes near this; it ends a cycle of continuations.
const MOST_BLOCKS: usize = 1 << 16;

pub(super) struct Message {
    pub kind: u8,
    pub flags: u8,
    pub body: Vec<u8>,
}

/// How a header spells the start of each message.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Version1,
    Version2,
    Version2WithOrder,
}

/// A run of messages in the file.
struct Block {
    address: u64,
    len: u64,
}

impl Decoder<'_> {
    /// A group's links in their order, and what it knows of that order.
    pub(super) fn ordered_links(&self, address: u64) -> Result<(Order, Vec<LinkMessage>)> {
        let messages = self.header(address)?.messages;
        let order = messages.iter().find_map(|message| match message {
            HdfMessage::LinkInfo(info) if info.creation_order_indexed => Some(Order::Indexed),
            HdfMessage::LinkInfo(info) if info.creation_order_tracked => Some(Order::Tracked),
            _ => None,
        });
        Ok((order.unwrap_or(Order::Untracked), self.list(messages, &mut Vec::new())?))
    }

    /// A new header with the messages that [`kept_messages`](Self::kept_messages) gives.
    pub(super) fn copy_header(&self, address: u64, replaced: &[&CStr]) -> Result<HeaderBuilder> {
        let mut header = HeaderBuilder::new();
        self.kept_messages(address, replaced)?
            .into_iter()
            .for_each(|kept| header.add_message(kept));
        Ok(header)
    }

    /// An object's messages, without its links and without the attributes that are to be `replaced`.
    pub(super) fn kept_messages(&self, address: u64, replaced: &[&CStr]) -> Result<Vec<Message>> {
        let mut kept = Vec::new();
        for message in self.stored_messages(address)? {
            match message.kind {
                kind::LINK | kind::LINK_INFO | kind::GROUP_INFO | kind::SYMBOL_TABLE => {}
                kind::PADDING | kind::CONTINUATION | kind::REFERENCE_COUNT => {}
                kind::ATTRIBUTE_INFO => {
                    let as_message = |body| Message { kind: kind::ATTRIBUTE, flags: 0, body };
                    kept.extend(
                        self.attributes_in_heap(&message.body)?.into_iter().map(as_message),
                    );
                }
                _ => kept.push(message),
            }
        }
        kept.retain(|kept| {
            kept.kind != kind::ATTRIBUTE
                || attribute_name(&kept.body).is_none_or(|name| !replaced.contains(&name))
        });
        Ok(kept)
    }

    /// The attributes that an attribute info message says are stored outside the header.
    fn attributes_in_heap(&self, info: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (offsets, lengths) = self.sizes();
        let parsed = attribute_info::parse(&mut Cursor::new(info), offsets, lengths, info.len());
        let info = self.check("header", parsed)?;
        if !self.is_defined(info.fractal_heap_address) {
            return Ok(Vec::new());
        }
        let mut heap = Heap::open(self, "attribute heap", info.fractal_heap_address)?;
        let attribute = |id: Vec<u8>| {
            let body = heap.object(&id)?;
            ensure!(
                body.len() <= u16::MAX.into(),
                Unsupported,
                "has an HDF5 attribute of {} bytes, which only backend=hdf5 can keep",
                body.len()
            );
            Ok(body)
        };
        let ids = self.index("attribute index", info.btree_name_index_address)?;
        ids.into_iter().map(attribute).collect()
    }

    fn stored_messages(&self, address: u64) -> Result<Vec<Message>> {
        let prefix = self.bytes("header", address, LONGEST_PREFIX.min(self.room_at(address)))?;
        let (form, first) = self.check("header", first_block(address, &prefix))?;
        let mut blocks = VecDeque::from([first]);
        let mut messages = Vec::new();
        for _ in 0..MOST_BLOCKS {
            let Some(block) = blocks.pop_front() else { return Ok(messages) };
            let bytes = self.bytes("header", block.address, block.len as usize)?;
            self.check("header", split_block(form, &bytes, &mut messages, &mut blocks))?;
        }
        Err(error!(Damaged, "has a header without an end at byte {}", self.offset(address)))
    }

    fn room_at(&self, address: u64) -> usize {
        self.file.cache.disk.len().saturating_sub(self.offset(address)) as usize
    }
}

const LONGEST_PREFIX: usize = 34;

fn first_block(address: u64, prefix: &[u8]) -> Decoded<(Form, Block)> {
    const VERSION_1_SIZE_AT: usize = 8;
    const VERSION_1_PREFIX_SIZE: u64 = 16;
    let mut cursor = Cursor::new(prefix);
    if !prefix.starts_with(b"OHDR") {
        cursor.skip(VERSION_1_SIZE_AT)?;
        let len = cursor.read_u32_le()?.into();
        return Ok((Form::Version1, Block { address: address + VERSION_1_PREFIX_SIZE, len }));
    }
    cursor.skip(object_header::FLAGS_AT)?;
    let flags = cursor.read_u8()?;
    let size_field = object_header::size_field(flags);
    cursor.skip(size_field.start - cursor.position() as usize)?;
    let len = cursor.read_uvar(size_field.len())?;
    let form = if flags & object_header::HAS_ORDER != 0 {
        Form::Version2WithOrder
    } else {
        Form::Version2
    };
    Ok((form, Block { address: address + cursor.position(), len }))
}

/// Adds a block's messages, and the blocks in which they continue.
fn split_block(
    form: Form,
    bytes: &[u8],
    messages: &mut Vec<Message>,
    further: &mut VecDeque<Block>,
) -> Decoded<()> {
    let (kind_width, padding) = match form {
        Form::Version1 => (2, 3),
        Form::Version2 => (1, 0),
        Form::Version2WithOrder => (1, 2),
    };
    // A message starts with its type, its size and its flags.
    let prefix_size = kind_width + size_of::<u16>() + size_of::<u8>() + padding;
    let mut cursor = Cursor::new(bytes);
    while bytes.len() - cursor.position() as usize >= prefix_size {
        let kind = cursor.read_uvar(kind_width)? as u8;
        let len = cursor.read_u16_le()?;
        let flags = cursor.read_u8()?;
        cursor.skip(padding)?;
        let body = cursor.read_bytes(len.into())?.to_vec();
        if kind == kind::CONTINUATION {
            let mut fields = Cursor::new(&body);
            let mut block = Block { address: fields.read_u64_le()?, len: fields.read_u64_le()? };
            if form != Form::Version1 {
                // These blocks have a signature before their messages, and a checksum after them.
                block.address = block.address.saturating_add(SIGNATURE_SIZE as u64);
                block.len = block.len.saturating_sub((SIGNATURE_SIZE + CHECKSUM_SIZE) as u64);
            }
            further.push_back(block);
        }
        messages.push(Message { kind, flags, body });
    }
    Ok(())
}

/// The name in the body of an attribute message.
fn attribute_name(body: &[u8]) -> Option<&CStr> {
    CStr::from_bytes_until_nul(body.get(attribute_prefix_size(*body.first()?)..)?).ok()
}

/// The version, the flags, and the sizes of the name, the type and the shape. From version 3 on, a
/// byte for the character set follows.
fn attribute_prefix_size(version: u8) -> usize {
    if version >= 3 { 9 } else { 8 }
}

/// Where the values start in the body of an attribute message, unless its type lies elsewhere.
pub(super) fn attribute_values_start(body: &[u8]) -> Option<usize> {
    let [version, flags, sizes @ ..]: [u8; 8] = *body.first_chunk()?;
    let padding = if version == 1 { 8 } else { 1 };
    let padded = |size: &[u8; 2]| usize::from(u16::from_le_bytes(*size)).next_multiple_of(padding);
    let (sizes, _) = sizes.as_chunks();
    let is_shared = version > 1 && flags != 0;
    (!is_shared).then(|| attribute_prefix_size(version) + sizes.iter().map(padded).sum::<usize>())
}
