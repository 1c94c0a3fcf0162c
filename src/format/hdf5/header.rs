//! Object headers, with a short cut for the form that nearly all nodes have.
//!
//! Most of a header is three short strings and padding, and `hdf5-reader` spends half of a scan
//! on building them into general values. So a valid version 2 header is taken apart here, and the
//! decoders get only its other messages. Anything unusual or damaged goes to them whole.

use hdf5_reader::checksum::jenkins_lookup3;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::{HdfMessage, parse_message};
use hdf5_reader::object_header::ObjectHeader;
use hdf5_reader::storage::Storage;

use super::attributes::{Attributes, until_nul};
use super::decoder::Decoder;
use super::spec::{CHECKSUM_SIZE, SIGNATURE_SIZE, STRING_CLASS, kind, message_flag, object_header};
use crate::error::Result;

const LARGEST_HEADER: usize = 16 << 20;
const LARGEST_PLAIN_CHUNK: usize = 1 << 17;
const MOST_PLAIN_CHUNKS: usize = 32;

/// How much is read to find the size of a header's first chunk.
const PREFIX_READ: usize = 32;
/// A message with one of these flags is left to `hdf5-reader`.
const UNUSUAL_FLAGS: u8 = message_flag::SHARED
    | message_flag::WRITER_MUST_UNDERSTAND
    | message_flag::READER_MUST_UNDERSTAND;

/// One contiguous part of an object header.
struct HeaderChunk {
    address: u64,
    len: u64,
    /// Where in the chunk its first message is.
    messages_at: usize,
}

#[derive(Default)]
pub(super) struct Header {
    pub messages: Vec<HdfMessage>,
    pub reference_count: u32,
    /// The attributes that the short cut has taken out of `messages`.
    pub attributes: Attributes,
}

impl Decoder<'_> {
    pub fn header(&self, address: u64) -> Result<Header> {
        self.plain_header(address).map_or_else(|| self.any_header(address), Ok)
    }

    pub(super) fn any_header(&self, address: u64) -> Result<Header> {
        let (offsets, lengths) = self.sizes();
        let parsed = ObjectHeader::parse_at_storage_with_limit(
            self,
            address,
            offsets,
            lengths,
            LARGEST_HEADER,
        );
        let ObjectHeader { messages, reference_count, .. } = self.check("header", parsed)?;
        Ok(Header { messages, reference_count, attributes: Attributes::default() })
    }

    /// The short cut. `None` if the header is unusual or damaged.
    fn plain_header(&self, address: u64) -> Option<Header> {
        let prefix = self.read_range(address, PREFIX_READ).ok()?;
        if !prefix.starts_with(b"OHDR\x02") {
            return None;
        }
        let flags = prefix[object_header::FLAGS_AT];
        let size_field = object_header::size_field(flags);
        let size = Cursor::new(prefix.get(size_field.start..)?).read_uvar(size_field.len()).ok()?;
        let len = size.checked_add((size_field.end + CHECKSUM_SIZE) as u64)?;

        let mut header = Header { messages: Vec::with_capacity(8), ..Header::default() };
        let mut chunk = HeaderChunk { address, len, messages_at: size_field.end };
        let mut continuations = Vec::new();
        for _ in 0..MOST_PLAIN_CHUNKS {
            if chunk.len > LARGEST_PLAIN_CHUNK as u64 {
                return None;
            }
            let bytes = self.read_range(chunk.address, chunk.len as usize).ok()?;
            let (body, checksum) = bytes.split_last_chunk()?;
            let has_signature = chunk.address == address || body.starts_with(b"OCHK");
            if !has_signature || jenkins_lookup3(body) != u32::from_le_bytes(*checksum) {
                return None;
            }
            self.take_messages(
                body.get(chunk.messages_at..)?,
                flags,
                &mut header,
                &mut continuations,
            )?;
            let Some(next) = continuations.pop() else { return Some(header) };
            chunk = next;
        }
        None
    }

    fn take_messages(
        &self,
        mut rest: &[u8],
        header_flags: u8,
        header: &mut Header,
        continuations: &mut Vec<HeaderChunk>,
    ) -> Option<()> {
        let (offsets, lengths) = self.sizes();
        // A message starts with its type, two bytes of size, its flags, and perhaps two bytes of order.
        let prefix_size = if header_flags & object_header::HAS_ORDER != 0 { 6 } else { 4 };
        while let Some(&[kind, size_low, size_high, flags, ..]) = rest.split_off(..prefix_size) {
            let body = rest.split_off(..usize::from(u16::from_le_bytes([size_low, size_high])))?;
            let cursor = &mut Cursor::new(body);
            match kind {
                _ if flags & UNUSUAL_FLAGS != 0 => return None,
                kind::PADDING | kind::GROUP_INFO => {}
                kind::CONTINUATION => continuations.push(HeaderChunk {
                    address: cursor.read_offset(offsets).ok()?,
                    len: cursor.read_length(lengths).ok()?,
                    messages_at: SIGNATURE_SIZE,
                }),
                kind::ATTRIBUTE if take_attribute(body, &mut header.attributes).is_some() => {}
                _ => {
                    let message = parse_message(kind.into(), body.len(), cursor, offsets, lengths);
                    header.messages.push(message.ok()?);
                }
            }
        }
        Some(())
    }
}

/// Takes `name`, `label` or `type` if it is one NUL-terminated string, and passes over `flags`.
fn take_attribute(body: &[u8], found: &mut Attributes) -> Option<()> {
    // The message starts with its version, its flags, and the sizes of its name, type and shape.
    let (&[version @ (1 | 3), 0, ref sizes @ ..], mut rest) = body.split_first_chunk::<8>()? else {
        return None;
    };
    if version == 3 {
        let _character_set = rest.split_off_first()?;
    }
    let mut field = |position: usize| {
        let len = usize::from(u16::from_le_bytes([sizes[2 * position], sizes[2 * position + 1]]));
        let padded_len = if version == 1 { len.next_multiple_of(8) } else { len };
        rest.split_off(..padded_len)?.get(..len)
    };
    let name = field(0)?;
    let datatype = field(1)?;
    let space = field(2)?;
    if name == b"flags\0" {
        return Some(());
    }
    // The short cut takes only a scalar ASCII string of under 256 bytes.
    let &[STRING_CLASS, 0, 0, 0, size, 0, 0, 0] = datatype else { return None };
    let &[_, 0, _, 0, ..] = space else { return None };
    let text = until_nul(rest.get(..size.into())?);
    match name {
        b"name\0" => found.name = Some(text),
        b"label\0" => found.label = text,
        b"type\0" => found.type_code = text,
        _ => return None,
    }
    Some(())
}
