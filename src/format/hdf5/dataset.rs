//! A node's `" data"`: its type, its shape and its place.
//!
//! A sound dataset that cannot be read becomes an unreadable array, and leaves the rest of the file alone.

use std::sync::Arc;

use hdf5_reader::io::Cursor;
use hdf5_reader::messages::fill_value;
use hdf5_reader::messages::filter_pipeline::{self, FilterDescription};

use super::dataspace::Dataspace;
use super::datatype::{Class, Datatype};
use super::decoder::Decoder;
use super::layout::Layout;
use super::spec::{kind, message_flag};
use crate::error::{ErrorKind, Result, ensure, error};
use crate::format::stored::{inline_if_small, read_stored};
use crate::plan::volume;
use crate::tree::{Converted, Data, LARGEST_INLINE, MOST_AXES, Place};
use crate::values::checksum::{self, Checksums};
use crate::values::{DataType, Encoding};

/// The messages of a dataset's header.
pub(super) struct Dataset {
    pub datatype: Datatype,
    pub space: Dataspace,
    pub layout: Layout,
    pub filters: Vec<FilterDescription>,
    fill: Option<Vec<u8>>,
    /// Why another of its messages keeps the values from being read.
    refusal: Option<String>,
    checksums: Option<Vec<u32>>,
}

impl Dataset {
    /// First index fastest, with at least one axis.
    pub fn shape(&self) -> Vec<u64> {
        let scalar = self.space.dims.is_empty().then_some(1);
        self.space.dims.iter().rev().copied().chain(scalar).collect()
    }

    /// The size of the values as they are stored, before any filter.
    pub fn size(&self) -> Result<u64> {
        volume(&[self.space.len()?, self.datatype.size as u64])
    }

    /// The value of what was never written.
    pub fn fill_value(&self) -> Vec<u8> {
        let size = self.datatype.size;
        self.fill.clone().filter(|fill| fill.len() == size).unwrap_or_else(|| vec![0; size])
    }
}

/// How a dataset's values become those of a CGNS type.
enum Reading {
    /// `swapped` if the byte order differs from this machine's.
    AsStored {
        swapped: bool,
    },
    Converted(Encoding),
    Refused,
}

impl Decoder<'_> {
    /// Describes the dataset at `address`. `claimed` is the type that the node says it has.
    pub fn dataset(&self, address: u64, claimed: Option<DataType>) -> Result<Data> {
        let dataset = self.dataset_messages(address)?.ok_or_else(|| {
            error!(Damaged, "has data at byte {} that is not a dataset", self.offset(address))
        })?;
        if dataset.space.is_null {
            return Ok(Data::default());
        }
        let mut shape = dataset.shape();
        if self.file.unreversed {
            shape.reverse();
        }
        let (data_type, reading) = cgns_type(&dataset.datatype, claimed);
        let len = dataset.datatype.size as u64;
        if matches!(dataset.datatype.class, Class::Text { .. }) && len > 1 {
            shape.truncate(dataset.space.dims.len());
            shape.insert(0, len);
        }
        let count = volume(&shape)?;
        let size = volume(&[count, data_type.size() as u64])?;
        let mut data = Data { data_type: Some(data_type), shape, ..Data::default() };
        match self.fill_in(&mut data, &dataset, reading) {
            Err(refusal) if refusal.kind() == ErrorKind::Unsupported => {
                data.place = Place::Unreadable(refusal.cause().into());
                if data.shape.len() > MOST_AXES {
                    data.shape = vec![count];
                }
                return Ok(data);
            }
            outcome => outcome?,
        }
        let checksums = dataset.checksums.and_then(|words| Checksums::decode(&words, size));
        data.checksums = checksums.map(Arc::new);
        inline_if_small(&mut data, self.file.cache)?;
        Ok(data)
    }

    /// Gives the array its place, or fails with `Unsupported`.
    fn fill_in(&self, data: &mut Data, dataset: &Dataset, reading: Reading) -> Result<()> {
        let axes = data.shape.len();
        ensure!(axes <= MOST_AXES, Unsupported, "has {axes} dimensions; CGNS allows {MOST_AXES}");
        let datatype = &dataset.datatype;
        if datatype.class == Class::VariableText && volume(&data.shape)? == 1 {
            let text = self.variable_text(dataset)?;
            data.data_type = Some(DataType::C1);
            data.shape = vec![text.len() as u64];
            data.place = Place::Inline(text);
            return Ok(());
        }
        let is_one_run = match dataset.layout {
            Layout::Contiguous { address, .. } => self.is_defined(address),
            ref other => matches!(other, Layout::Compact { .. }),
        };
        let is_strings = matches!(datatype.class, Class::Text { .. }) && datatype.size > 1;
        ensure!(
            !is_strings || is_one_run || dataset.size()? == 0,
            Unsupported,
            "is a chunked, virtual or unwritten array of HDF5 strings; CGNS stores text as 8-bit integers"
        );
        data.place = match reading {
            Reading::AsStored { swapped } => {
                data.swapped = swapped;
                match self.place(dataset)? {
                    place if self.file.unreversed || is_strings => {
                        as_pieces(place, dataset.size()?)
                    }
                    place => place,
                }
            }
            Reading::Converted(encoding) => {
                Place::Converted(Arc::new(Converted { place: self.place(dataset)?, encoding }))
            }
            Reading::Refused => {
                let name = datatype.describe();
                return Err(error!(Unsupported, "has an HDF5 type that CGNS does not use: {name}"));
            }
        };
        Ok(())
    }

    /// Nothing if the object is no dataset.
    pub fn dataset_messages(&self, address: u64) -> Result<Option<Dataset>> {
        let (offsets, lengths) = self.sizes();
        let mut datatype = None;
        let mut space = None;
        let mut layout = None;
        let mut filters = Vec::new();
        let mut fill = None;
        let mut refusal = None;
        let mut checksums = None;
        self.each_message(address, |message| {
            let cursor = &mut Cursor::new(message.body);
            let len = message.body.len();
            let decoded = match message.kind {
                kind::DATATYPE => Datatype::parse(message.body).map(|found| datatype = Some(found)),
                kind::DATASPACE => self.dataspace(message.body).map(|found| space = Some(found)),
                kind::LAYOUT => self.layout(message).map(|found| layout = Some(found)),
                kind::FILTERS => filter_pipeline::parse(cursor, offsets, lengths, len)
                    .map(|found| filters = found.filters),
                kind::FILL_VALUE if lacks_fill_value(message.body) => Ok(()),
                kind::FILL_VALUE => fill_value::parse_new(cursor, offsets, lengths, len)
                    .map(|found| fill = found.value.or(fill.take())),
                kind::OLD_FILL_VALUE => fill_value::parse_old(cursor, offsets, lengths, len)
                    .map(|found| fill = fill.take().or(found.value)),
                kind::EXTERNAL_FILES => {
                    refusal = Some("keeps its values in an external raw file".to_owned());
                    Ok(())
                }
                kind if message.is_unknown_with(message_flag::READER_MUST_UNDERSTAND) => {
                    refusal = Some(format!("has an HDF5 message of the unknown type {kind}"));
                    Ok(())
                }
                _ => {
                    return self.each_attribute(message, |attribute| {
                        if attribute.name == checksum::ATTRIBUTE.to_bytes() {
                            checksums = self.words(attribute)?;
                        }
                        Ok(())
                    });
                }
            };
            self.check("header", decoded)
        })?;
        let (Some(datatype), Some(space), Some(layout)) = (datatype, space, layout) else {
            return Ok(None);
        };
        Ok(Some(Dataset { datatype, space, layout, filters, fill, refusal, checksums }))
    }

    /// Where the values lie, in the dataset's own type. Fails with `Unsupported` if they cannot be read.
    pub fn place(&self, dataset: &Dataset) -> Result<Place> {
        let size = dataset.size()?;
        if size == 0 {
            return Ok(Place::Inline(Vec::new()));
        }
        if let Some(refusal) = &dataset.refusal {
            return Err(error!(Unsupported, "{refusal}"));
        }
        let check_room = |stored: u64| {
            ensure!(
                stored >= size,
                Damaged,
                "has an absurd size: its shape {:?} needs {size} bytes, but it stores {stored}",
                dataset.shape()
            );
            Ok(())
        };
        match dataset.layout {
            Layout::Compact { ref values, offset } => {
                check_room(values.len() as u64)?;
                Ok(match offset.filter(|_| size > LARGEST_INLINE) {
                    Some(offset) => as_pieces(Place::Contiguous(offset), size),
                    None => Place::Inline(values[..size as usize].to_vec()),
                })
            }
            Layout::Contiguous { address, room } if self.is_defined(address) => {
                room.map_or(Ok(()), check_room)?;
                let offset = self.offset(address);
                self.file.cache.check_range(offset, size)?;
                Ok(Place::Contiguous(offset))
            }
            Layout::Contiguous { .. } | Layout::Chunked(_) => {
                Ok(Place::Chunked(Arc::new(self.chunked(dataset)?)))
            }
            Layout::Virtual { heap, index } => self.virtual_dataset(dataset, heap, index),
            Layout::Unknown(ref name) => {
                Err(error!(Unsupported, "is stored in a way that a later HDF5 has defined: {name}"))
            }
        }
    }

    /// One variable-length string, which is how h5py stores text unless told otherwise.
    fn variable_text(&self, dataset: &Dataset) -> Result<Vec<u8>> {
        let size = dataset.datatype.size;
        ensure!(size as u64 <= LARGEST_INLINE, Damaged, "has a string reference of {size} bytes");
        let place = self.place(dataset)?;
        ensure!(
            place.is_cheap_to_read(),
            Unsupported,
            "is a variable-length string in an HDF5 chunk of an absurd size"
        );
        self.variable_length(&read_stored(&place, &dataset.shape(), size, self.file.cache)?)
    }
}

/// Whether a fill value message says only when to fill, as nearly all do.
pub(super) fn lacks_fill_value(message: &[u8]) -> bool {
    const HAS_VALUE: u8 = 0x20;
    matches!(message, [3, flags, ..] if flags & HAS_VALUE == 0)
}

/// For values that libhdf5 would not find under the node's own name and shape.
pub(super) fn as_pieces(place: Place, size: u64) -> Place {
    match place {
        Place::Contiguous(offset) => {
            Place::Pieces(Arc::new(Vec::from_iter(std::iter::once(offset..offset + size))))
        }
        other => other,
    }
}

/// The CGNS type that an HDF5 type stands for.
///
/// An array that is refused has the `claimed` type, so that reading it as such gives the refusal.
fn cgns_type(datatype: &Datatype, claimed: Option<DataType>) -> (DataType, Reading) {
    const NARROWEST_FIRST: [DataType; 5] =
        [DataType::I4, DataType::I8, DataType::U8, DataType::R4, DataType::R8];
    let as_stored = |data_type: DataType, encoding: Encoding| {
        let swapped = encoding.is_big_endian != cfg!(target_endian = "big");
        Some((data_type, Reading::AsStored { swapped }))
    };
    let bytes = |data_type: DataType| Some((data_type, Reading::AsStored { swapped: false }));
    let known = match datatype.class {
        Class::Text { .. } if datatype.size > 1 => bytes(DataType::C1),
        // HDF5 does not tell text from bytes.
        Class::Byte | Class::Text { .. } if claimed == Some(DataType::B1) => bytes(DataType::B1),
        Class::Byte | Class::Text { .. } => bytes(DataType::C1),
        Class::Number(encoding) => match encoding.usual_type() {
            Some(usual) => as_stored(usual, encoding),
            None => {
                let choices = if claimed.is_some() { claimed.as_slice() } else { &NARROWEST_FIRST };
                let wide = choices.iter().find(|wide| encoding.fits(**wide));
                wide.map(|wide| (*wide, Reading::Converted(encoding)))
            }
        },
        Class::Complex(part) => match part.usual_type() {
            Some(DataType::R4) => as_stored(DataType::X4, part),
            Some(DataType::R8) => as_stored(DataType::X8, part),
            _ => None,
        },
        Class::VariableText | Class::Sequence | Class::Other(_) => None,
    };
    known.unwrap_or((claimed.unwrap_or(DataType::B1), Reading::Refused))
}
