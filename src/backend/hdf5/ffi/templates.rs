//! The lists, types and shapes that every node needs. Making them anew took a sixth of a node's time.

use hdf5_metno_sys::{h5d, h5p, h5s, h5t};

use super::{Id, datatype, h5, ordered, space};
use crate::error::Result;
use crate::format::mapping::{CODE_SIZE, NAME_SIZE};
use crate::values::DataType;

const ACTION: &str = "cannot be created";

pub(super) struct Templates {
    pub group: Id,
    pub compact: Id,
    pub contiguous: Id,
    pub name: Id,
    pub code: Id,
    pub scalar: Id,
    pub single: Id,
    /// In the order of [`DataType`].
    types: Vec<Id>,
}

/// A creation list for datasets with no time stamps, which are never filled.
pub(super) fn dataset_list() -> Result<Id> {
    let list = Id::adopt(h5!(ACTION, h5p::H5Pcreate(*h5p::H5P_CLS_DATASET_CREATE))?);
    h5!(ACTION, h5p::H5Pset_obj_track_times(list.raw, 0))?;
    h5!(ACTION, h5p::H5Pset_fill_time(list.raw, h5d::H5D_fill_time_t::H5D_FILL_TIME_NEVER))?;
    Ok(list)
}

fn text(size: usize) -> Result<Id> {
    let text = Id::adopt(h5!(ACTION, h5t::H5Tcopy(*h5t::H5T_C_S1))?);
    h5!(ACTION, h5t::H5Tset_size(text.raw, size)).map(|_| text)
}

impl Templates {
    pub fn new() -> Result<Self> {
        let compact = dataset_list()?;
        let contiguous = dataset_list()?;
        h5!(ACTION, h5p::H5Pset_layout(compact.raw, h5d::H5D_layout_t::H5D_COMPACT))?;
        h5!(
            ACTION,
            h5p::H5Pset_alloc_time(contiguous.raw, h5d::H5D_alloc_time_t::H5D_ALLOC_TIME_EARLY)
        )?;
        Ok(Self {
            group: ordered(|| *h5p::H5P_CLS_GROUP_CREATE)?,
            compact,
            contiguous,
            name: text(NAME_SIZE)?,
            code: text(CODE_SIZE)?,
            scalar: Id::adopt(h5!(ACTION, h5s::H5Screate(h5s::H5S_class_t::H5S_SCALAR))?),
            single: space(&[1])?,
            types: DataType::ALL.into_iter().map(datatype).collect::<Result<_>>()?,
        })
    }

    pub fn datatype(&self, data_type: DataType) -> &Id {
        &self.types[data_type as usize]
    }
}
