//! A node's `name`, `label` and `type`, in any of the spellings that HDF5 has for a string.

use hdf5_reader::Datatype;
use hdf5_reader::global_heap::GlobalHeapCollection;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::attribute::{self, AttributeMessage};
use hdf5_reader::messages::attribute_info::AttributeInfoMessage;
use hdf5_reader::messages::datatype::{StringPadding, StringSize};
use hdf5_reader::messages::{HdfMessage, shared::SharedMessage};

use super::decoder::Decoder;
use super::heap::Heap;
use crate::error::{Result, ensure, error};

/// Labels have 32 bytes by the standard. The limit keeps a damaged one out of every rank's tree.
const LONGEST_TEXT: usize = 1024;

#[derive(Default)]
pub(super) struct Attributes {
    pub name: Option<String>,
    pub label: String,
    pub type_code: String,
    pub variable_label: bool,
}

impl Decoder<'_> {
    /// Adds the attributes among `messages` to those that were `found` so far.
    pub fn attributes(&self, mut found: Attributes, messages: &[HdfMessage]) -> Result<Attributes> {
        let mut take = |attribute: &AttributeMessage| -> Result<()> {
            match attribute.name.as_str() {
                "name" => {
                    let name = self.text(&attribute.datatype, &attribute.raw_data).ok();
                    found.name = name.filter(|name| name.len() <= LONGEST_TEXT);
                }
                "label" => {
                    found.label = self.text(&attribute.datatype, &attribute.raw_data)?;
                    found.variable_label = matches!(
                        attribute.datatype,
                        Datatype::VarLen { .. }
                            | Datatype::String { size: StringSize::Variable, .. }
                    );
                }
                "type" => found.type_code = self.text(&attribute.datatype, &attribute.raw_data)?,
                _ => {}
            }
            Ok(())
        };
        self.each_attribute(messages, &mut take)?;
        let longest = found.label.len().max(found.type_code.len());
        ensure!(
            longest <= LONGEST_TEXT,
            Limit,
            "has a label or type of {longest} bytes; the limit is {LONGEST_TEXT}"
        );
        Ok(found)
    }

    /// The words of a dataset's checksum attribute, if it has one.
    pub fn checksum_words(&self, messages: &[HdfMessage]) -> Result<Option<Vec<u32>>> {
        let mut words = None;
        self.each_attribute(messages, &mut |attribute| {
            if let Datatype::FixedPoint { size: 4, byte_order, .. } = attribute.datatype
                && attribute.name.as_bytes() == crate::values::checksum::ATTRIBUTE.to_bytes()
            {
                let word = if byte_order == hdf5_reader::ByteOrder::BigEndian {
                    u32::from_be_bytes
                } else {
                    u32::from_le_bytes
                };
                let (stored, _) = attribute.raw_data.as_chunks();
                words = Some(stored.iter().copied().map(word).collect());
            }
            Ok(())
        })?;
        Ok(words)
    }

    pub fn each_attribute(
        &self,
        messages: &[HdfMessage],
        take: &mut impl FnMut(&AttributeMessage) -> Result<()>,
    ) -> Result<()> {
        messages.iter().try_for_each(|message| match message {
            HdfMessage::Attribute(attribute) => take(attribute),
            HdfMessage::AttributeInfo(info) if self.is_defined(info.fractal_heap_address) => {
                self.dense_attributes(info)?.iter().try_for_each(&mut *take)
            }
            HdfMessage::Shared(SharedMessage::SharedInSohm { .. }) => Err(shared_messages()),
            _ => Ok(()),
        })
    }

    fn dense_attributes(&self, info: &AttributeInfoMessage) -> Result<Vec<AttributeMessage>> {
        let (offsets, lengths) = self.sizes();
        let mut heap = Heap::open(self, "attribute heap", info.fractal_heap_address)?;
        let decode = |id: Vec<u8>| {
            let bytes = heap.object(&id)?;
            self.check(
                "attribute",
                attribute::parse(&mut Cursor::new(&bytes), offsets, lengths, bytes.len()),
            )
        };
        self.index("attribute index", info.btree_name_index_address)?
            .into_iter()
            .map(decode)
            .collect()
    }

    /// The text of a fixed or variable-length string, or of an array of characters.
    pub fn text(&self, datatype: &Datatype, raw: &[u8]) -> Result<String> {
        match datatype {
            Datatype::VarLen { .. } | Datatype::String { size: StringSize::Variable, .. }
                if !raw.is_empty() =>
            {
                self.variable_length(raw).map(|bytes| until_nul(&bytes))
            }
            Datatype::String { padding: StringPadding::SpacePad, .. } => {
                Ok(until_nul(raw).trim_end().to_owned())
            }
            _ => Ok(until_nul(raw)),
        }
    }

    fn variable_length(&self, reference: &[u8]) -> Result<Vec<u8>> {
        let (offsets, lengths) = self.sizes();
        let mut cursor = Cursor::new(reference);
        let len = self.check("string", cursor.read_u32_le())?;
        let address = self.check("string", cursor.read_offset(offsets))?;
        let index = self.check("string", cursor.read_u32_le())?;
        if len == 0 {
            return Ok(Vec::new());
        }
        let heap = self.check(
            "string heap",
            GlobalHeapCollection::parse_at_storage(self, address, offsets, lengths),
        )?;
        let text = heap.get_object(index as u16).and_then(|object| object.data.get(..len as usize));
        text.map(<[u8]>::to_vec).ok_or_else(|| {
            error!(Damaged, "has a string that is not in its heap at byte {}", self.offset(address))
        })
    }
}

pub(super) fn shared_messages() -> crate::error::Error {
    error!(
        Unsupported,
        "uses HDF5's table of shared header messages; `h5repack` writes a copy without it"
    )
}

/// After the first NUL, writers leave whatever was in memory.
pub(super) fn until_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]).into_owned()
}
