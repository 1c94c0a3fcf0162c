//! Moving selections of a dataset.

use std::ptr::null;

use hdf5_metno_sys::{h5d, h5p, h5s, h5t};

use super::{Driver, Id, h5, space};
use crate::error::{Result, ensure};
use crate::plan::Selection;

pub(in crate::backend::hdf5) struct Dataset {
    pub(super) id: Id,
    pub(super) driver: Driver,
}

/// What libhdf5 needs for one transfer.
struct Transfer {
    datatype: Id,
    in_memory: Id,
    in_file: Id,
    list: Id,
}

impl Dataset {
    /// Each rank then makes its transfers alone.
    pub fn independent(self) -> Self {
        Self { driver: Driver::Posix, ..self }
    }

    /// Reads stored bytes, unconverted. If MPI-IO was used, returns why not collectively, or 0.
    pub fn read(&self, selection: &Selection, bytes: &mut [u8]) -> Result<Option<u32>> {
        let Transfer { datatype, in_memory, in_file, list } =
            self.prepare(selection, bytes.len())?;
        let start = bytes.as_mut_ptr().cast();
        h5!(
            "cannot be read",
            h5d::H5Dread(self.id.raw, datatype.raw, in_memory.raw, in_file.raw, list.raw, start)
        )?;
        self.no_collective_cause(&list)
    }

    pub fn write(&self, selection: &Selection, bytes: &[u8]) -> Result<Option<u32>> {
        let Transfer { datatype, in_memory, in_file, list } =
            self.prepare(selection, bytes.len())?;
        h5!(
            "cannot be written",
            h5d::H5Dwrite(
                self.id.raw,
                datatype.raw,
                in_memory.raw,
                in_file.raw,
                list.raw,
                bytes.as_ptr().cast()
            )
        )?;
        self.no_collective_cause(&list)
    }

    fn prepare(&self, selection: &Selection, buffer_len: usize) -> Result<Transfer> {
        const ACTION: &str = "cannot be selected";
        let datatype = Id::adopt(h5!(ACTION, h5d::H5Dget_type(self.id.raw))?);
        let in_file = Id::adopt(h5!(ACTION, h5d::H5Dget_space(self.id.raw))?);
        let value_size = h5!(ACTION, h5t::H5Tget_size(datatype.raw) as i64)? as u64;
        let axes = h5!(ACTION, h5s::H5Sget_simple_extent_ndims(in_file.raw))? as usize;
        let expected_axes = selection.shape().len();
        ensure!(
            axes == expected_axes,
            Changed,
            "had {expected_axes} dimensions when the file was opened, but libhdf5 finds {axes}"
        );
        ensure!(
            selection.len() * value_size == buffer_len as u64,
            Changed,
            "had values of {} bytes when the file was opened, but libhdf5 finds values of {value_size}",
            buffer_len as u64 / selection.len().max(1)
        );

        let slabs = selection.slabs();
        // libhdf5 maps chunks value by value unless the two sides have the same shape.
        let in_memory = if let [slab] = slabs.as_slice() {
            space(&slab.count)?
        } else {
            space(&[selection.len().max(1)])?
        };
        if slabs.is_empty() {
            h5!(ACTION, h5s::H5Sselect_none(in_memory.raw))?;
            h5!(ACTION, h5s::H5Sselect_none(in_file.raw))?;
        }
        let mut operation = h5s::H5S_seloper_t::H5S_SELECT_SET;
        for mut slab in slabs {
            slab.start.reverse();
            slab.count.reverse();
            let ones = vec![1; axes];
            h5!(
                ACTION,
                h5s::H5Sselect_hyperslab(
                    in_file.raw,
                    operation,
                    slab.start.as_ptr(),
                    null(),
                    ones.as_ptr(),
                    slab.count.as_ptr()
                )
            )?;
            operation = h5s::H5S_seloper_t::H5S_SELECT_OR;
        }
        let list = Id::adopt(h5!(ACTION, h5p::H5Pcreate(*h5p::H5P_CLS_DATASET_XFER))?);
        #[cfg(feature = "mpi")]
        if self.driver == Driver::MpiIo {
            h5!(
                ACTION,
                h5p::H5Pset_dxpl_mpio(list.raw, h5p::H5FD_mpio_xfer_t::H5FD_MPIO_COLLECTIVE)
            )?;
        }
        Ok(Transfer { datatype, in_memory, in_file, list })
    }

    fn no_collective_cause(&self, list: &Id) -> Result<Option<u32>> {
        #[cfg(feature = "mpi")]
        if self.driver == Driver::MpiIo {
            let mut local_cause = 0;
            let mut global_cause = 0;
            h5!(
                "has no I/O mode",
                h5p::H5Pget_mpio_no_collective_cause(list.raw, &mut local_cause, &mut global_cause)
            )?;
            return Ok(Some(global_cause));
        }
        let _ = (self.driver, list);
        Ok(None)
    }
}
