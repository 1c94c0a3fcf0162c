//! Object headers, with a short cut for the form that nearly all nodes have.
//!
//! Most of a header is three short strings and padding, and `hdf5-reader` spends half of a scan
//! on building them into general values. So a sound version 2 header is taken apart here, and the
//! decoders get only its other messages. Anything unusual or damaged goes to them whole.

use hdf5_reader::checksum::jenkins_lookup3;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::{HdfMessage, parse_message};
use hdf5_reader::object_header::ObjectHeader;
use hdf5_reader::storage::Storage;

use super::attributes::{Attributes, until_nul};
use super::decoder::Decoder;
use crate::error::Result;

const LARGEST_HEADER: usize = 16 << 20;
const LARGEST_PLAIN_CHUNK: usize = 1 << 17;
const MOST_PLAIN_CHUNKS: usize = 32;

const PADDING: u8 = 0;
const GROUP_INFO: u8 = 0x0a;
const ATTRIBUTE: u8 = 0x0c;
const CONTINUATION: u8 = 0x10;
/// The message flags that say it is shared, or that a reader must understand it.
const UNUSUAL: u8 = 0b1000_1010;

#[derive(Default)]
pub(super) struct Header {
    pub messages: Vec<HdfMessage>,
    pub reference_count: u32,
    /// Those that the short cut has taken out of `messages`.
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

    fn plain_header(&self, address: u64) -> Option<Header> {
        let prefix =
            self.read_range(address, 32).ok().filter(|prefix| prefix.starts_with(b"OHDR\x02"))?;
        let flags = prefix[5];
        let (size_at, size_len) =
            (6 + usize::from(flags & 0x20) / 2 + usize::from(flags & 0x10) / 4, 1 << (flags & 3));
        let size = Cursor::new(prefix.get(size_at..)?).read_uvar(size_len).ok()?;
        let (mut header, mut further) =
            (Header { messages: Vec::with_capacity(8), ..Header::default() }, Vec::new());
        let (mut at, mut start, mut len) =
            (address, size_at + size_len, size.checked_add((size_at + size_len + 4) as u64)?);
        for _ in 0..MOST_PLAIN_CHUNKS {
            let chunk = self
                .read_range(
                    at,
                    usize::try_from(len).ok().filter(|len| *len <= LARGEST_PLAIN_CHUNK)?,
                )
                .ok()?;
            let (body, checksum) = chunk.split_last_chunk()?;
            if jenkins_lookup3(body) != u32::from_le_bytes(*checksum)
                || !(at == address || body.starts_with(b"OCHK"))
            {
                return None;
            }
            self.take_messages(body.get(start..)?, flags & 4 != 0, &mut header, &mut further)?;
            let Some(next) = further.pop() else { return Some(header) };
            ((at, len), start) = (next, 4);
        }
        None
    }

    fn take_messages(
        &self,
        mut rest: &[u8],
        numbered: bool,
        header: &mut Header,
        further: &mut Vec<(u64, u64)>,
    ) -> Option<()> {
        let (offsets, lengths) = self.sizes();
        while let Some(&[kind, low, high, flags, ..]) =
            rest.split_off(..if numbered { 6 } else { 4 })
        {
            let body = rest.split_off(..usize::from(u16::from_le_bytes([low, high])))?;
            let cursor = &mut Cursor::new(body);
            match kind {
                _ if flags & UNUSUAL != 0 => return None,
                PADDING | GROUP_INFO => {}
                CONTINUATION => further
                    .push((cursor.read_offset(offsets).ok()?, cursor.read_length(lengths).ok()?)),
                ATTRIBUTE if take_attribute(body, &mut header.attributes).is_some() => {}
                _ => header
                    .messages
                    .push(parse_message(kind.into(), body.len(), cursor, offsets, lengths).ok()?),
            }
        }
        Some(())
    }
}

/// Takes `name`, `label` or `type` if it is one NUL-terminated string, and passes over `flags`.
fn take_attribute(body: &[u8], found: &mut Attributes) -> Option<()> {
    const STRING_TYPE: u8 = 0x13;
    let (&[version @ (1 | 3), 0, ref sizes @ ..], mut rest) = body.split_first_chunk::<8>()? else {
        return None;
    };
    rest.split_off(..usize::from(version == 3))?;
    let mut field = |position: usize| {
        let len = usize::from(u16::from_le_bytes([sizes[2 * position], sizes[2 * position + 1]]));
        rest.split_off(..if version == 1 { len.next_multiple_of(8) } else { len })?.get(..len)
    };
    let (name, datatype, space) = (field(0)?, field(1)?, field(2)?);
    if name == b"flags\0" {
        return Some(());
    }
    let (&[STRING_TYPE, 0, 0, 0, size, 0, 0, 0], &[_, 0, _, 0, ..]) = (datatype, space) else {
        return None;
    };
    let text = until_nul(rest.get(..size.into())?);
    match name {
        b"name\0" => found.name = Some(text),
        b"label\0" => found.label = text,
        b"type\0" => found.type_code = text,
        _ => return None,
    }
    Some(())
}
