//! Creating groups, attributes, links and datasets.

use std::ffi::CStr;
use std::sync::Arc;

use hdf5_metno_sys::{h5a, h5d, h5g, h5l, h5p, h5s};

use super::templates::{Templates, dataset_list};
use super::{DEFAULT, Id, c_text, h5, space};
use crate::error::{Result, ensure};
use crate::format::mapping::NAME_SIZE;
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

pub(in crate::backend::hdf5) struct Group {
    pub(super) id: Id,
    pub(super) templates: Arc<Templates>,
}

impl Group {
    pub fn create_group(&self, name: &str) -> Result<Self> {
        let name = c_text(name)?;
        let creation = self.templates.group.raw;
        let id = h5!(
            "cannot be created",
            h5g::H5Gcreate2(self.id.raw, name.as_ptr(), DEFAULT, creation, DEFAULT)
        )?;
        Ok(Self { id: Id::adopt(id), templates: self.templates.clone() })
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let name = c_text(name)?;
        h5!("cannot be removed", h5l::H5Ldelete(self.id.raw, name.as_ptr(), DEFAULT)).map(drop)
    }

    #[cfg(feature = "c-library")]
    pub fn move_link(&self, from: &str, to: &str) -> Result<()> {
        let (id, from, to) = (self.id.raw, c_text(from)?, c_text(to)?);
        h5!("cannot be moved", h5l::H5Lmove(id, from.as_ptr(), id, to.as_ptr(), DEFAULT, DEFAULT))
            .map(drop)
    }

    pub fn link(&self, name: &str, file: Option<&str>, path: &str) -> Result<()> {
        let id = self.id.raw;
        let path = c_text(path)?;
        let name = c_text(name)?;
        let name = name.as_ptr();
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

    /// A scalar string of the size of a name or of a type's code, filled with NULs.
    pub fn text_attribute(&self, name: &CStr, text: &str, size: usize) -> Result<()> {
        let mut bytes = [0; NAME_SIZE];
        bytes.iter_mut().zip(text.bytes()).for_each(|(byte, own)| *byte = own);
        self.attribute(
            name,
            if size == NAME_SIZE { &self.templates.name } else { &self.templates.code },
            &self.templates.scalar,
            &bytes,
        )
    }

    pub fn list_attribute<T: Value>(&self, name: &CStr, values: &[T]) -> Result<()> {
        let own = (values.len() != 1).then(|| space(&[values.len() as u64])).transpose()?;
        self.attribute(
            name,
            self.templates.datatype(T::TYPE),
            own.as_ref().unwrap_or(&self.templates.single),
            bytemuck::cast_slice(values),
        )
    }

    /// Does nothing if there is none of that name.
    pub fn remove_attribute(&self, name: &CStr) -> Result<()> {
        const ACTION: &str = "cannot be relabelled";
        if h5!(ACTION, h5a::H5Aexists(self.id.raw, name.as_ptr()))? > 0 {
            h5!(ACTION, h5a::H5Adelete(self.id.raw, name.as_ptr()))?;
        }
        Ok(())
    }

    pub fn has_link(&self, name: &str) -> Result<bool> {
        let name = c_text(name)?;
        h5!("cannot be listed", h5l::H5Lexists(self.id.raw, name.as_ptr(), DEFAULT))
            .map(|found| found > 0)
    }

    fn attribute(&self, name: &CStr, datatype: &Id, space: &Id, bytes: &[u8]) -> Result<()> {
        const ACTION: &str = "cannot be labelled";
        let attribute = Id::adopt(h5!(
            ACTION,
            h5a::H5Acreate2(self.id.raw, name.as_ptr(), datatype.raw, space.raw, DEFAULT, DEFAULT)
        )?);
        h5!(ACTION, h5a::H5Awrite(attribute.raw, datatype.raw, bytes.as_ptr().cast())).map(drop)
    }

    /// Returns where the values start in the file, if they are contiguous and not empty.
    pub fn create_dataset(
        &self,
        name: &str,
        data_type: DataType,
        shape: &[u64],
        layout: &Layout<'_>,
    ) -> Result<Option<u64>> {
        const ACTION: &str = "cannot be created";
        let name = c_text(name)?;
        let datatype = self.templates.datatype(data_type);
        let space = space(shape)?;
        let own_list = std::cell::OnceCell::new();
        let list = match layout {
            Layout::Compact(_) => &self.templates.compact,
            Layout::Contiguous | Layout::Filled(_) => &self.templates.contiguous,
            Layout::Deflated { chunk_shape, level } => {
                let list = dataset_list()?;
                let reversed: Vec<u64> = chunk_shape.iter().rev().copied().collect();
                h5!(ACTION, h5p::H5Pset_chunk(list.raw, reversed.len() as i32, reversed.as_ptr()))?;
                // Without a fill value, the unused end of the last chunk would be leftover memory.
                h5!(
                    ACTION,
                    h5p::H5Pset_fill_time(list.raw, h5d::H5D_fill_time_t::H5D_FILL_TIME_ALLOC)
                )?;
                h5!(ACTION, h5p::H5Pset_shuffle(list.raw))?;
                h5!(ACTION, h5p::H5Pset_deflate(list.raw, (*level).into()))?;
                own_list.get_or_init(|| list)
            }
        };
        let dataset = Id::adopt(h5!(
            ACTION,
            h5d::H5Dcreate2(
                self.id.raw,
                name.as_ptr(),
                datatype.raw,
                space.raw,
                DEFAULT,
                list.raw,
                DEFAULT
            )
        )?);
        match layout {
            Layout::Compact(bytes) | Layout::Filled(bytes) => {
                let expected = volume(shape)? * data_type.size() as u64;
                ensure!(
                    bytes.len() as u64 == expected,
                    InvalidArgument,
                    "needs {expected} bytes of values for its shape, but got {}",
                    bytes.len()
                );
                h5!(
                    "cannot be written",
                    h5d::H5Dwrite(
                        dataset.raw,
                        datatype.raw,
                        h5s::H5S_ALL,
                        h5s::H5S_ALL,
                        DEFAULT,
                        bytes.as_ptr().cast()
                    )
                )?;
                Ok(None)
            }
            Layout::Contiguous if !shape.contains(&0) => {
                Ok(Some(h5!("has no place", h5d::H5Dget_offset(dataset.raw) as i64)? as u64))
            }
            _ => Ok(None),
        }
    }
}
