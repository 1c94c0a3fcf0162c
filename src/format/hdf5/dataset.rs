//! A node's `" data"`: its type, its shape and its place.

use std::sync::Arc;

use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::dataspace::{DataspaceMessage, DataspaceType};
use hdf5_reader::messages::datatype::{DatatypeMessage, StringSize};
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::messages::layout::DataLayout;
use hdf5_reader::messages::shared::SharedMessage;
use hdf5_reader::{ByteOrder, Datatype};

use super::attributes::shared_messages;
use super::decoder::Decoder;
use crate::error::{Result, ensure, error};
use crate::format::stored::inline_if_small;
use crate::plan::volume;
use crate::tree::{Data, LARGEST_INLINE, MOST_AXES, Place};
use crate::values::DataType;
use crate::values::checksum::Checksums;

/// The messages of a dataset's header.
pub(super) struct Dataset {
    pub address: u64,
    pub datatype: DatatypeMessage,
    pub space: DataspaceMessage,
    pub layout: DataLayout,
    pub filters: Vec<FilterDescription>,
    pub fill: Option<Vec<u8>>,
    pub external: bool,
    checksums: Option<Vec<u32>>,
}

impl Decoder<'_> {
    /// Describes the dataset at `address`.
    ///
    /// HDF5 does not tell text from bytes, so values of one byte get `byte_type`, which is C1 or B1.
    pub fn dataset(&self, address: u64, byte_type: DataType) -> Result<Data> {
        let dataset = self.dataset_messages(address)?;
        if dataset.space.dataspace_type == DataspaceType::Null {
            return Ok(Data::default());
        }
        let mut shape = dataset.space.dims.clone();
        if !self.file.unreversed {
            shape.reverse();
        }

        let known = match &dataset.datatype.datatype {
            Datatype::String { size: StringSize::Fixed(len @ 2..), .. } => {
                shape.insert(0, u64::from(*len));
                Some(StoredType::native(DataType::C1))
            }
            Datatype::VarLen { .. } | Datatype::String { size: StringSize::Variable, .. }
                if volume(&shape)? == 1 =>
            {
                return self.variable_text(&dataset);
            }
            other => numeric_type(other, byte_type)
                .filter(|known| known.data_type.size() == dataset.datatype.size as usize),
        };
        if shape.is_empty() {
            shape.push(1);
        }
        ensure!(
            shape.len() <= MOST_AXES,
            Limit,
            "has {} dimensions; CGNS allows {MOST_AXES}",
            shape.len()
        );
        let StoredType { data_type, swapped } = known.unwrap_or(StoredType::native(DataType::B1));
        let size = volume(&[volume(&shape)?, data_type.size() as u64])?;
        let place = match known {
            Some(_) => self.place(&dataset, &shape, data_type.size(), size)?,
            None => Place::Unreadable(format!(
                "has an HDF5 type that CGNS does not use: {}",
                describe_type(&dataset.datatype)
            )),
        };
        let checksums = match place {
            Place::Unreadable(_) => None,
            _ => dataset.checksums.and_then(|words| Checksums::decode(&words, size)),
        };
        let mut data = Data {
            data_type: Some(data_type),
            shape,
            swapped,
            place,
            checksums: checksums.map(Arc::new),
        };
        inline_if_small(&mut data, self.file.cache)?;
        Ok(data)
    }

    pub fn dataset_messages(&self, address: u64) -> Result<Dataset> {
        let mut datatype = None;
        let mut space = None;
        let mut layout = None;
        let mut filters = Vec::new();
        let mut fill = None;
        let mut external = false;
        let messages = self.header(address)?.messages;
        let checksums = self.checksum_words(&messages)?;
        for message in messages {
            match message {
                HdfMessage::Datatype(found) => datatype = Some(found),
                HdfMessage::Dataspace(found) => space = Some(found),
                HdfMessage::DataLayout(found) => layout = Some(found.layout),
                HdfMessage::FilterPipeline(found) => filters = found.filters,
                HdfMessage::FillValue(found) => fill = found.value.or(fill),
                HdfMessage::ExternalFiles(_) => external = true,
                HdfMessage::Shared(SharedMessage::SharedInSohm { .. }) => {
                    return Err(shared_messages());
                }
                HdfMessage::Shared(SharedMessage::SharedInOhdr { address, .. }) => {
                    let committed = |message| {
                        if let HdfMessage::Datatype(found) = message { Some(found) } else { None }
                    };
                    datatype =
                        self.header(address)?.messages.into_iter().find_map(committed).or(datatype);
                }
                _ => {}
            }
        }
        match (datatype, space, layout) {
            (Some(datatype), Some(space), Some(layout)) => {
                Ok(Dataset { address, datatype, space, layout, filters, fill, external, checksums })
            }
            _ => Err(error!(
                Damaged,
                "has data at byte {} that is not a dataset",
                self.offset(address)
            )),
        }
    }

    fn place(
        &self,
        dataset: &Dataset,
        shape: &[u64],
        value_size: usize,
        size: u64,
    ) -> Result<Place> {
        let too_little = |stored: u64| {
            error!(
                Damaged,
                "has an absurd size: its shape {shape:?} needs {size} bytes, but it stores {stored}"
            )
        };
        let piece = |offset: u64| {
            Place::Pieces(Arc::new(Vec::from_iter(std::iter::once(offset..offset + size))))
        };
        match &dataset.layout {
            _ if size == 0 => Ok(Place::Inline(Vec::new())),
            _ if dataset.external => {
                Ok(Place::Unreadable("keeps its values in a raw file outside this one".into()))
            }
            DataLayout::Compact { data } if (data.len() as u64) < size => {
                Err(too_little(data.len() as u64))
            }
            DataLayout::Compact { data } if size <= LARGEST_INLINE => {
                Ok(Place::Inline(data[..size as usize].to_vec()))
            }
            DataLayout::Compact { data } => self.find_in_header(dataset.address, data).map(piece),
            DataLayout::Contiguous { address, size: stored } if self.is_defined(*address) => {
                if *stored < size {
                    return Err(too_little(*stored));
                }
                let offset = self.offset(*address);
                self.file.cache.check_range(offset, size)?;
                let same_shape = !self.file.unreversed && shape.len() == dataset.space.dims.len();
                Ok(if same_shape { Place::Contiguous(offset) } else { piece(offset) })
            }
            _ if dataset.datatype.size as usize != value_size => {
                let reason = "is a chunked or unwritten array of HDF5 strings; \
                              CGNS stores text as 8-bit integers";
                Ok(Place::Unreadable(reason.into()))
            }
            _ => self.chunked(dataset, value_size, size),
        }
    }

    /// One variable-length string, which is how h5py stores text unless told otherwise.
    fn variable_text(&self, dataset: &Dataset) -> Result<Data> {
        let reference = match &dataset.layout {
            DataLayout::Compact { data } => data.clone(),
            DataLayout::Contiguous { address, .. } if self.is_defined(*address) => {
                // A reference is the string's length, its heap's address, and its index there.
                let size = 2 * size_of::<u32>() + usize::from(self.file.offset_size);
                self.bytes("string", *address, size)?.to_vec()
            }
            _ => Vec::new(),
        };
        let text = self.text(&dataset.datatype.datatype, &reference)?.into_bytes();
        Ok(Data {
            data_type: Some(DataType::C1),
            shape: vec![text.len() as u64],
            swapped: false,
            place: Place::Inline(text),
            checksums: None,
        })
    }
}

#[derive(Clone, Copy)]
struct StoredType {
    data_type: DataType,
    /// Whether the byte order differs from this machine's.
    swapped: bool,
}

impl StoredType {
    fn native(data_type: DataType) -> Self {
        Self { data_type, swapped: false }
    }
}

/// The CGNS type that an HDF5 type stands for, if there is one.
fn numeric_type(datatype: &Datatype, byte_type: DataType) -> Option<StoredType> {
    let stored = |data_type: DataType, order: &ByteOrder| {
        let swapped = (*order == ByteOrder::BigEndian) != cfg!(target_endian = "big");
        Some(StoredType { data_type, swapped })
    };
    match datatype {
        Datatype::FixedPoint { size: 1, .. }
        | Datatype::Bitfield { size: 1, .. }
        | Datatype::String { .. } => Some(StoredType::native(byte_type)),
        Datatype::FixedPoint { size: 4, signed, byte_order } => {
            stored(if *signed { DataType::I4 } else { DataType::U4 }, byte_order)
        }
        Datatype::FixedPoint { size: 8, signed, byte_order } => {
            stored(if *signed { DataType::I8 } else { DataType::U8 }, byte_order)
        }
        Datatype::FloatingPoint { size: 4, byte_order } => stored(DataType::R4, byte_order),
        Datatype::FloatingPoint { size: 8, byte_order } => stored(DataType::R8, byte_order),
        Datatype::Enum { base, .. } => numeric_type(base, byte_type),
        Datatype::Compound { size, fields } => {
            let [real, imaginary] = fields.as_slice() else { return None };
            let is_pair = real.datatype == imaginary.datatype
                && real.byte_offset == 0
                && imaginary.byte_offset == size / 2;
            let part = numeric_type(&real.datatype, byte_type)?;
            let data_type = match part.data_type {
                DataType::R4 => DataType::X4,
                DataType::R8 => DataType::X8,
                _ => return None,
            };
            is_pair.then_some(StoredType { data_type, ..part })
        }
        _ => None,
    }
}

/// Names an HDF5 type in a message, as in "2-byte integer".
fn describe_type(message: &DatatypeMessage) -> String {
    let class = match message.datatype {
        Datatype::FixedPoint { .. } => "integer",
        Datatype::FloatingPoint { .. } => "real",
        Datatype::String { .. } => "string",
        Datatype::Compound { .. } => "compound",
        Datatype::Array { .. } => "array",
        Datatype::Enum { .. } => "enumeration",
        Datatype::VarLen { .. } => return "variable-length sequence".into(),
        Datatype::Opaque { .. } => "opaque value",
        Datatype::Reference { .. } => "reference",
        Datatype::Bitfield { .. } => "bit field",
    };
    format!("{}-byte {class}", message.size)
}
