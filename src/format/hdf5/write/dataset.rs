//! The header of a dataset: its type, its shape, and where its values are.

use super::chunk_index;
use super::messages::{HeaderBuilder, put_dataspace, put_datatype};
use super::region::{Put, Region, UNDEFINED};
use crate::error::{Result, error};
use crate::format::hdf5::spec::{kind, message_flag::CONSTANT};
use crate::tree::{Chunked, Data, Place};
use crate::values::DataType;
use crate::values::checksum::{ATTRIBUTE, Checksums};

/// The most bytes of values that a header holds. HDF5 allows 65,531.
pub(crate) const LARGEST_COMPACT: usize = 64_000;

const LAYOUT_VERSION: u8 = 3;
const COMPACT: u8 = 0;
const CONTIGUOUS: u8 = 1;
const CHUNKED: u8 = 2;

const FILL_VERSION: u8 = 3;
const ALLOCATED_EARLY: u8 = 1;
const ALLOCATED_BY_CHUNK: u8 = 3;
const NEVER_FILLED: u8 = 1 << 2;

/// Completes a header that has at most attributes, and returns the dataset's address.
pub(super) fn write(
    region: &mut Region<'_>,
    mut header: HeaderBuilder,
    data_type: DataType,
    data: &Data,
) -> Result<u64> {
    header.add(kind::DATASPACE, |body| put_dataspace(body, &data.shape));
    header.add_flagged(kind::DATATYPE, CONSTANT, |body| put_datatype(body, data_type));
    let filling = match data.place {
        Place::Chunked(_) => ALLOCATED_BY_CHUNK,
        _ => ALLOCATED_EARLY | NEVER_FILLED,
    };
    header.add_flagged(kind::FILL_VALUE, CONSTANT, |body| body.extend([FILL_VERSION, filling]));
    let size = data.shape.iter().product::<u64>() * data_type.size() as u64;
    match &data.place {
        _ if size == 0 => add_contiguous_layout(&mut header, UNDEFINED, 0),
        Place::Inline(values) => add_compact_layout(&mut header, values),
        Place::Contiguous(start) => {
            add_contiguous_layout(&mut header, region.address_of(*start), size)
        }
        Place::Chunked(layout) => {
            add_filters(&mut header, layout);
            add_chunked_layout(&mut header, region, layout)?
        }
        _ => return Err(error!(Io, "has values that were never given a place")),
    }
    add_checksums(&mut header, data.checksums.as_deref());
    header.write(region)
}

/// A dataset of characters that ends in NUL.
pub(super) fn write_text(region: &mut Region<'_>, text: &str) -> Result<u64> {
    let bytes = [text.as_bytes(), &[0]].concat();
    let shape = vec![bytes.len() as u64];
    let data = Data { shape, place: Place::Inline(bytes), ..Data::default() };
    write(region, HeaderBuilder::new(), DataType::C1, &data)
}

pub(super) fn add_checksums(header: &mut HeaderBuilder, checksums: Option<&Checksums>) {
    if let Some(checksums) = checksums {
        header.add_list_attribute(ATTRIBUTE, &checksums.encode());
    }
}

pub(super) fn add_compact_layout(header: &mut HeaderBuilder, values: &[u8]) {
    header.add(kind::LAYOUT, |body| {
        body.extend([LAYOUT_VERSION, COMPACT]);
        body.put_u16(values.len() as u16);
        body.extend_from_slice(values);
    });
}

pub(super) fn add_contiguous_layout(header: &mut HeaderBuilder, address: u64, size: u64) {
    header.add(kind::LAYOUT, |body| {
        body.extend([LAYOUT_VERSION, CONTIGUOUS]);
        body.put_u64(address);
        body.put_u64(size);
    });
}

fn add_filters(header: &mut HeaderBuilder, layout: &Chunked) {
    const FILTERS_VERSION: u8 = 2;
    const OPTIONAL: u16 = 1;
    header.add_flagged(kind::FILTERS, CONSTANT, |body| {
        body.extend([FILTERS_VERSION, layout.filters.len() as u8]);
        for filter in &layout.filters {
            body.put_u16(filter.id);
            body.put_u16(OPTIONAL);
            body.put_u16(filter.parameters.len() as u16);
            filter.parameters.iter().for_each(|&parameter| body.put_u32(parameter));
        }
    });
}

pub(super) fn add_chunked_layout(
    header: &mut HeaderBuilder,
    region: &mut Region<'_>,
    layout: &Chunked,
) -> Result<()> {
    let index = chunk_index::write(region, layout)?;
    header.add(kind::LAYOUT, |body| {
        // The bytes of a value count as one more axis.
        body.extend([LAYOUT_VERSION, CHUNKED, layout.shape.len() as u8 + 1]);
        body.put_u64(index);
        layout.chunk_shape.iter().rev().for_each(|&size| body.put_u32(size as u32));
        body.put_u32(layout.value_size as u32);
    });
    Ok(())
}
