//! Attributes, and a node's `name`, `label` and `type` in any of the spellings that HDF5 has for a string.

use std::borrow::Cow;

use hdf5_reader::error::Error::{InvalidData, UnsupportedAttributeVersion};

use super::cursor::Cursor;
use super::datatype::{Class, Datatype};
use super::decoder::{Decoded, Decoder};
use super::header::Message;
use super::heap::Heap;
use super::listing::spelled;
use super::spec::{STRING_CLASS, kind};
use crate::error::{Result, ensure};
use crate::format::walk::Text;

/// Labels have 32 bytes by the standard. The limit keeps a damaged one out of every rank's tree.
const LONGEST_TEXT: usize = 1024;

const SHARED_TYPE: u8 = 0x01;
const SHARED_SPACE: u8 = 0x02;

#[derive(Default)]
pub(super) struct Attributes {
    pub name: Option<Text>,
    pub label: Text,
    pub has_label: bool,
    pub type_code: Text,
    pub variable_label: bool,
}

/// The parts of an attribute message, which are decoded only if the attribute is needed.
pub(super) struct Attribute<'b> {
    pub name: &'b [u8],
    flags: u8,
    datatype: &'b [u8],
    space: &'b [u8],
    /// The values, and perhaps some padding.
    pub rest: &'b [u8],
}

impl<'b> Attribute<'b> {
    #[inline(always)]
    pub fn split(body: &'b [u8]) -> Decoded<Self> {
        let mut cursor = Cursor::new(body);
        // The message starts with its version, its flags, and the sizes of its name, type and shape.
        let prefix = cursor.read_bytes(8)?;
        let flags = match prefix[0] {
            1 => 0,
            2 => prefix[1],
            3 => cursor.read_u8().map(|_character_set| prefix[1])?,
            other => return Err(UnsupportedAttributeVersion(other)),
        };
        let size = |at: usize| usize::from(u16::from_le_bytes([prefix[at], prefix[at + 1]]));
        let room = |at: usize| if prefix[0] == 1 { size(at).next_multiple_of(8) } else { size(at) };
        let fields = cursor.read_bytes(room(2) + room(4) + room(6))?;
        let name = before_nul(&fields[..size(2)]);
        let datatype = &fields[room(2)..][..size(4)];
        let space = &fields[room(2) + room(4)..][..size(6)];
        Ok(Self { name, flags, datatype, space, rest: cursor.rest() })
    }

    /// The text of a short scalar string. A scan meets three in every node, so these skip the general decoders.
    #[inline(always)]
    pub fn short_text(&self) -> Option<&'b [u8]> {
        match (self.datatype, self.space) {
            (&[STRING_CLASS, 0, 0, 0, size, 0, 0, 0], [_, 0, _, 0, ..]) if !self.is_shared() => {
                self.rest.get(..size.into()).map(before_nul)
            }
            _ => None,
        }
    }

    /// Whether its type or its shape lies elsewhere in the file.
    pub fn is_shared(&self) -> bool {
        self.flags != 0
    }
}

impl Decoder<'_> {
    /// Notes the attribute in `found` if it is one of those.
    pub fn take_attribute(&self, attribute: &Attribute<'_>, found: &mut Attributes) -> Result<()> {
        match attribute.name {
            b"name" => found.name = self.text(attribute).ok().map(|(name, _)| name),
            b"label" => {
                (found.label, found.variable_label) = self.text(attribute)?;
                found.has_label = true;
            }
            b"type" => (found.type_code, _) = self.text(attribute)?,
            _ => {}
        }
        Ok(())
    }

    /// Gives `take` the attribute that a message holds, or those in the heap that it points to.
    pub fn each_attribute(
        &self,
        message: Message<'_>,
        mut take: impl FnMut(&Attribute<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut split = |body: &[u8]| take(&self.check("attribute", Attribute::split(body))?);
        match message.kind {
            kind::ATTRIBUTE => split(message.body),
            kind::ATTRIBUTE_INFO => {
                self.attributes_in_heap(message.body)?.iter().try_for_each(|body| split(body))
            }
            _ => Ok(()),
        }
    }

    /// The attributes that an attribute info message says are stored outside the header.
    pub fn attributes_in_heap(&self, info: &[u8]) -> Result<Vec<Vec<u8>>> {
        let Some(index) = self.check("header", self.storage_info(info, size_of::<u16>()))?.dense
        else {
            return Ok(Vec::new());
        };
        let mut heap = Heap::open(self, "attribute heap", index.heap)?;
        let entries = self.index("attribute index", index.by_name)?;
        let body = |entry: &super::heap::Entry| match entry.is_shared {
            true => self.shared_in_heap(kind::ATTRIBUTE, &entry.id),
            false => heap.object(&entry.id),
        };
        entries.iter().map(body).collect()
    }

    pub fn values<'b>(&self, attribute: &Attribute<'b>) -> Result<(Datatype, &'b [u8])> {
        let part = |flag: u8, kind: u8, stored: &'b [u8]| match attribute.flags & flag {
            0 => Ok(Cow::Borrowed(stored)),
            _ => self.shared_body(kind, stored).map(Cow::Owned),
        };
        let datatype = part(SHARED_TYPE, kind::DATATYPE, attribute.datatype)?;
        let space = part(SHARED_SPACE, kind::DATASPACE, attribute.space)?;
        let decode = || {
            let datatype = Datatype::parse(&datatype)?;
            let count = self.dataspace(&space)?.len().unwrap_or(u64::MAX);
            let values = attribute.rest.get(..count.saturating_mul(datatype.size as u64) as usize);
            Ok((datatype, values.ok_or_else(|| InvalidData("its values are cut short".into()))?))
        };
        self.check("attribute", decode())
    }

    /// The values of an attribute, if they are integers of 4 bytes.
    pub fn words(&self, attribute: &Attribute<'_>) -> Result<Option<Vec<u32>>> {
        let (datatype, values) = self.values(attribute)?;
        let Class::Number(encoding) = datatype.class else { return Ok(None) };
        let word = if encoding.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let is_word =
            encoding.usual_type().is_some_and(|usual| usual.is_integer()) && encoding.size == 4;
        Ok(is_word.then(|| values.as_chunks().0.iter().copied().map(word).collect()))
    }

    /// The text of a string or of an array of characters, and whether its length is variable.
    fn text(&self, attribute: &Attribute<'_>) -> Result<(Text, bool)> {
        if let Some(text) = attribute.short_text() {
            return Ok((spelled(text), false));
        }
        let (datatype, values) = self.values(attribute)?;
        let text = match datatype.class {
            Class::VariableText if !values.is_empty() => until_nul(&self.variable_length(values)?),
            Class::Text { is_padded_with_blanks: true } => until_nul(values).trim_end().into(),
            _ => until_nul(values),
        };
        ensure!(
            text.len() <= LONGEST_TEXT,
            Limit,
            "has a label or type of {} bytes; the limit is {LONGEST_TEXT}",
            text.len()
        );
        Ok((text, datatype.class == Class::VariableText))
    }

    /// The characters that a reference into a heap leads to.
    pub fn variable_length(&self, reference: &[u8]) -> Result<Vec<u8>> {
        let (offsets, _) = self.sizes();
        let mut cursor = Cursor::new(reference);
        let len = self.check("string", cursor.read_u32_le())?;
        let address = self.check("string", cursor.read_offset(offsets))?;
        let index = self.check("string", cursor.read_u32_le())?;
        if len == 0 {
            return Ok(Vec::new());
        }
        let object = self.heap_object("string", address, index)?;
        self.check("string", Cursor::new(&object).read_bytes(len as usize).map(<[u8]>::to_vec))
    }
}

#[inline]
pub(super) fn before_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len())]
}

/// After the first NUL, writers leave whatever was in memory.
#[inline]
pub(super) fn until_nul(bytes: &[u8]) -> Text {
    spelled(before_nul(bytes))
}
