//! Creating groups, attributes, links and datasets.

use std::ffi::CStr;

use hdf5_metno_sys::{h5a, h5d, h5g, h5l, h5p, h5s, h5t};

use super::{DEFAULT, Id, c_text, datatype, h5, ordered, space};
use crate::error::{Result, ensure};
use crate::plan::volume;
use crate::values::{DataType, Value};

/// How a new dataset is stored.
pub(in crate::backend::hdf5) enum Layout<'a> {
    /// In its header, with these values.
    Compact(&'a [u8]),
    Contiguous,
    /// Contiguous, with these values.
    Filled(&'a [u8]),
    Deflated {
        chunk_shape: Vec<u64>,
        level: u8,
    },
}

pub(in crate::backend::hdf5) struct Group(pub(super) Id);

impl Group {
    pub fn create_group(&self, name: &str) -> Result<Self> {
        let (name, creation) = (c_text(name)?, ordered(|| *h5p::H5P_CLS_GROUP_CREATE)?);
        Ok(Self(Id(h5!(
            "cannot be created",
            h5g::H5Gcreate2(self.0.0, name.as_ptr(), DEFAULT, creation.0, DEFAULT)
        )?)))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let name = c_text(name)?;
        h5!("cannot be removed", h5l::H5Ldelete(self.0.0, name.as_ptr(), DEFAULT)).map(drop)
    }

    pub fn link(&self, name: &CStr, file: Option<&str>, path: &str) -> Result<()> {
        let (id, path, name) = (self.0.0, c_text(path)?, name.as_ptr());
        match file.map(c_text).transpose()? {
            Some(file) => h5!(
                "cannot be linked",
                h5l::H5Lcreate_external(file.as_ptr(), path.as_ptr(), id, name, DEFAULT, DEFAULT)
            ),
            None => h5!(
                "cannot be linked",
                h5l::H5Lcreate_soft(path.as_ptr(), id, name, DEFAULT, DEFAULT)
            ),
        }
        .map(drop)
    }

    /// A scalar string of `size` bytes, filled with NULs.
    pub fn text_attribute(&self, name: &CStr, text: &str, size: usize) -> Result<()> {
        const ACTION: &str = "cannot be labelled";
        let mut bytes = text.as_bytes().to_vec();
        bytes.resize(size, 0);
        let (datatype, space) = (
            Id(h5!(ACTION, h5t::H5Tcopy(*h5t::H5T_C_S1))?),
            Id(h5!(ACTION, h5s::H5Screate(h5s::H5S_class_t::H5S_SCALAR))?),
        );
        h5!(ACTION, h5t::H5Tset_size(datatype.0, size))?;
        self.attribute(name, &datatype, &space, &bytes)
    }

    pub fn list_attribute<T: Value>(&self, name: &CStr, values: &[T]) -> Result<()> {
        self.attribute(
            name,
            &datatype(T::TYPE)?,
            &space(&[values.len() as u64])?,
            bytemuck::cast_slice(values),
        )
    }

    /// Does nothing if there is none of that name.
    pub fn remove_attribute(&self, name: &CStr) -> Result<()> {
        const ACTION: &str = "cannot be relabelled";
        if h5!(ACTION, h5a::H5Aexists(self.0.0, name.as_ptr()))? > 0 {
            h5!(ACTION, h5a::H5Adelete(self.0.0, name.as_ptr()))?;
        }
        Ok(())
    }

    #[cfg(feature = "capi")]
    pub fn has_link(&self, name: &CStr) -> Result<bool> {
        h5!("cannot be listed", h5l::H5Lexists(self.0.0, name.as_ptr(), DEFAULT))
            .map(|found| found > 0)
    }

    fn attribute(&self, name: &CStr, datatype: &Id, space: &Id, bytes: &[u8]) -> Result<()> {
        const ACTION: &str = "cannot be labelled";
        let attribute = Id(h5!(
            ACTION,
            h5a::H5Acreate2(self.0.0, name.as_ptr(), datatype.0, space.0, DEFAULT, DEFAULT)
        )?);
        h5!(ACTION, h5a::H5Awrite(attribute.0, datatype.0, bytes.as_ptr().cast())).map(drop)
    }

    /// Returns where the values start in the file, if they are contiguous and not empty.
    pub fn create_dataset(
        &self,
        name: &CStr,
        data_type: DataType,
        shape: &[u64],
        layout: &Layout<'_>,
    ) -> Result<Option<u64>> {
        const ACTION: &str = "cannot be created";
        let (datatype, space) = (datatype(data_type)?, space(shape)?);
        let list = Id(h5!(ACTION, h5p::H5Pcreate(*h5p::H5P_CLS_DATASET_CREATE))?);
        h5!(ACTION, h5p::H5Pset_obj_track_times(list.0, 0))?;
        h5!(ACTION, h5p::H5Pset_fill_time(list.0, h5d::H5D_fill_time_t::H5D_FILL_TIME_NEVER))?;
        match layout {
            Layout::Compact(_) => {
                h5!(ACTION, h5p::H5Pset_layout(list.0, h5d::H5D_layout_t::H5D_COMPACT))?
            }
            Layout::Contiguous | Layout::Filled(_) => h5!(
                ACTION,
                h5p::H5Pset_alloc_time(list.0, h5d::H5D_alloc_time_t::H5D_ALLOC_TIME_EARLY)
            )?,
            Layout::Deflated { chunk_shape, level } => {
                let reversed: Vec<u64> = chunk_shape.iter().rev().copied().collect();
                h5!(ACTION, h5p::H5Pset_chunk(list.0, reversed.len() as i32, reversed.as_ptr()))?;
                // Without a fill value, the unused end of the last chunk would be leftover memory.
                h5!(
                    ACTION,
                    h5p::H5Pset_fill_time(list.0, h5d::H5D_fill_time_t::H5D_FILL_TIME_ALLOC)
                )?;
                h5!(ACTION, h5p::H5Pset_shuffle(list.0))?;
                h5!(ACTION, h5p::H5Pset_deflate(list.0, (*level).into()))?
            }
        };
        let dataset = Id(h5!(
            ACTION,
            h5d::H5Dcreate2(self.0.0, name.as_ptr(), datatype.0, space.0, DEFAULT, list.0, DEFAULT)
        )?);
        match layout {
            Layout::Compact(bytes) | Layout::Filled(bytes) => {
                ensure!(
                    bytes.len() as u64 == volume(shape)? * data_type.size() as u64,
                    InvalidArgument,
                    "has values that do not fill its shape"
                );
                h5!(
                    "cannot be written",
                    h5d::H5Dwrite(
                        dataset.0,
                        datatype.0,
                        h5s::H5S_ALL,
                        h5s::H5S_ALL,
                        DEFAULT,
                        bytes.as_ptr().cast()
                    )
                )?;
                Ok(None)
            }
            Layout::Contiguous if !shape.contains(&0) => {
                Ok(Some(h5!("has no place", h5d::H5Dget_offset(dataset.0) as i64)? as u64))
            }
            _ => Ok(None),
        }
    }
}
