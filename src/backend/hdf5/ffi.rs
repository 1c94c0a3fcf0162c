//! Every call into libhdf5.
//!
//! The high-level crate is not used here: it would replace the host's error handler for good,
//! and cannot read a selection into the caller's buffer.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use hdf5_metno_sys::h5::{H5get_libversion, H5open, herr_t};
use hdf5_metno_sys::h5e::{
    H5E_DEFAULT, H5E_direction_t, H5E_error2_t, H5Eget_auto2, H5Eset_auto2, H5Ewalk2,
};
use hdf5_metno_sys::h5i::{H5Idec_ref, hid_t};
use hdf5_metno_sys::{LOCK, h5a, h5d, h5f, h5g, h5l, h5p, h5s, h5t};

use crate::error::{Result, ensure, error};
use crate::plan::{Selection, volume};
use crate::values::DataType;

const DEFAULT: hid_t = h5p::H5P_DEFAULT;
/// Node headers are gathered in blocks of this size, so that a scan needs few reads.
const METADATA_BLOCK: u64 = 32 << 10;

/// Runs calls under the process-wide lock, with the host's error handler set aside.
fn call<T: Copy + Into<i64>>(action: &str, calls: impl FnOnce() -> T) -> Result<T> {
    let _lock = LOCK.lock();
    let (mut handler, mut handler_data) = (None, null_mut());
    // SAFETY: the outputs are locals, and the handler is put back as it was found.
    unsafe {
        H5open();
        let saved = H5Eget_auto2(H5E_DEFAULT, &mut handler, &mut handler_data) >= 0;
        if saved {
            H5Eset_auto2(H5E_DEFAULT, None, null_mut());
        }
        let status = calls();
        let outcome = if status.into() < 0 {
            Err(error!(Io, "{action}: {}", error_stack()))
        } else {
            Ok(status)
        };
        if saved {
            H5Eset_auto2(H5E_DEFAULT, handler, handler_data);
        }
        outcome
    }
}

/// The one translator of libhdf5's failures: its innermost entries, which hold the OS or MPI text.
fn error_stack() -> String {
    unsafe extern "C" fn collect(
        _: c_uint,
        entry: *const H5E_error2_t,
        texts: *mut c_void,
    ) -> herr_t {
        // SAFETY: libhdf5 passes a live entry, and back the vector that `error_stack` gave it.
        unsafe {
            if !(*entry).desc.is_null() {
                (*texts.cast::<Vec<String>>())
                    .push(CStr::from_ptr((*entry).desc).to_string_lossy().replace('\n', ""));
            }
        }
        0
    }
    let mut texts: Vec<String> = Vec::new();
    // SAFETY: the callback has the signature that libhdf5 defines, and `texts` outlives the walk.
    unsafe {
        H5Ewalk2(
            H5E_DEFAULT,
            H5E_direction_t::H5E_WALK_UPWARD,
            Some(collect),
            (&raw mut texts).cast(),
        )
    };
    texts.truncate(2);
    format!("HDF5 says: {}", texts.join("; "))
}

/// Runs libhdf5 calls, each of which must succeed.
///
/// The arguments are live identifiers, NUL-terminated strings, and buffers of the sizes that
/// their callers check just before.
macro_rules! h5 {
    ($action:expr, $call:expr) => {
        // SAFETY: see above.
        call($action, || unsafe { $call })
    };
}

/// An identifier that closes itself.
pub(super) struct Id(hid_t);

impl Drop for Id {
    fn drop(&mut self) {
        let _ = h5!("close", H5Idec_ref(self.0));
    }
}

fn c_text(text: impl AsRef<[u8]>) -> Result<CString> {
    CString::new(text.as_ref()).map_err(|_| error!(InvalidArgument, "has a NUL byte in its name"))
}

pub(super) fn library_version() -> String {
    let [mut major, mut minor, mut patch] = [0; 3];
    let _ = h5!("version", H5get_libversion(&mut major, &mut minor, &mut patch));
    format!("{major}.{minor}.{patch}")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Create,
    Modify,
}

/// How a file is opened.
pub(super) struct Access(Id);

impl Access {
    pub fn new(mode: Mode, threshold: u64, alignment: u64) -> Result<Self> {
        use h5f::H5F_libver_t::H5F_LIBVER_V18;
        const ACTION: &str = "cannot be opened with these options";
        let list = Id(h5!(ACTION, h5p::H5Pcreate(*h5p::H5P_CLS_FILE_ACCESS))?);
        // The sieve buffer would write stale bytes over what other ranks have written.
        h5!(ACTION, h5p::H5Pset_sieve_buf_size(list.0, 0))?;
        if mode != Mode::Read {
            let newest = if mode == Mode::Create { H5F_LIBVER_V18 } else { h5f::H5F_LIBVER_LATEST };
            h5!(ACTION, h5p::H5Pset_libver_bounds(list.0, H5F_LIBVER_V18, newest))?;
            h5!(ACTION, h5p::H5Pset_alignment(list.0, threshold, alignment))?;
            h5!(ACTION, h5p::H5Pset_meta_block_size(list.0, METADATA_BLOCK))?;
        }
        Ok(Self(list))
    }

    #[cfg(feature = "mpi")]
    pub fn use_mpi(
        &self,
        mpi: &crate::comm::mpi::Mpi,
        hints: &BTreeMap<String, String>,
    ) -> Result<()> {
        const ACTION: &str = "cannot be opened through MPI-IO";
        let info = crate::comm::mpi::Info::new(hints);
        h5!(ACTION, h5p::H5Pset_fapl_mpio(self.0.0, mpi.raw(), info.raw()))?;
        h5!(ACTION, h5p::H5Pset_all_coll_metadata_ops(self.0.0, 1))?;
        h5!(ACTION, h5p::H5Pset_coll_metadata_write(self.0.0, 1)).map(drop)
    }
}

/// A creation list for groups that keep their children's order and no time stamps.
///
/// The class is a function, since it has no value until libhdf5 has been started.
fn ordered(class: fn() -> hid_t) -> Result<Id> {
    const ACTION: &str = "cannot be created";
    let list = Id(h5!(ACTION, h5p::H5Pcreate(class()))?);
    h5!(
        ACTION,
        h5p::H5Pset_link_creation_order(
            list.0,
            h5p::H5P_CRT_ORDER_TRACKED | h5p::H5P_CRT_ORDER_INDEXED
        )
    )?;
    h5!(ACTION, h5p::H5Pset_obj_track_times(list.0, 0))?;
    Ok(list)
}

/// An open file. It has no `Drop`, since closing may be collective.
pub(super) struct File {
    id: hid_t,
    parallel: bool,
}

impl File {
    pub fn open(path: &Path, mode: Mode, access: &Access, parallel: bool) -> Result<Self> {
        let path = c_text(path.as_os_str().as_bytes())?;
        let id = match mode {
            Mode::Read => h5!(
                "cannot be opened",
                h5f::H5Fopen(path.as_ptr(), h5f::H5F_ACC_RDONLY, access.0.0)
            )?,
            Mode::Modify => {
                h5!("cannot be opened", h5f::H5Fopen(path.as_ptr(), h5f::H5F_ACC_RDWR, access.0.0))?
            }
            Mode::Create => {
                let creation = ordered(|| *h5p::H5P_CLS_FILE_CREATE)?;
                h5!(
                    "cannot be created",
                    h5f::H5Fcreate(path.as_ptr(), h5f::H5F_ACC_TRUNC, creation.0, access.0.0)
                )?
            }
        };
        Ok(Self { id, parallel })
    }

    pub fn flush(&self) -> Result<()> {
        h5!("cannot be written", h5f::H5Fflush(self.id, h5f::H5F_scope_t::H5F_SCOPE_LOCAL))
            .map(drop)
    }

    pub fn close(self) -> Result<()> {
        h5!("cannot be closed", h5f::H5Fclose(self.id)).map(drop)
    }

    pub fn hints(&self) -> Result<BTreeMap<String, String>> {
        #[cfg(feature = "mpi")]
        if self.parallel {
            let mut handle: *mut c_void = null_mut();
            h5!("has no MPI handle", h5f::H5Fget_vfd_handle(self.id, DEFAULT, &mut handle))?;
            // SAFETY: the MPI-IO driver's handle is a pointer to its open `MPI_File`.
            return unsafe { crate::comm::mpi::Info::in_force(*handle.cast()) };
        }
        Ok(BTreeMap::new())
    }

    pub fn group(&self, path: &str) -> Result<Group> {
        let path = c_text(path)?;
        Ok(Group(Id(h5!("cannot be opened", h5g::H5Gopen2(self.id, path.as_ptr(), DEFAULT))?)))
    }

    pub fn dataset(&self, path: &str) -> Result<Dataset> {
        let path = c_text(path)?;
        let id = Id(h5!("cannot be opened", h5d::H5Dopen2(self.id, path.as_ptr(), DEFAULT))?);
        Ok(Dataset { id, parallel: self.parallel })
    }
}

fn space(shape: &[u64]) -> Result<Id> {
    let reversed: Vec<u64> = shape.iter().rev().copied().collect();
    h5!(
        "cannot have its shape",
        h5s::H5Screate_simple(shape.len() as i32, reversed.as_ptr(), null())
    )
    .map(Id)
}

fn datatype(data_type: DataType) -> Result<Id> {
    const ACTION: &str = "cannot have its type";
    if data_type.is_complex() {
        let part = datatype(if data_type == DataType::X4 { DataType::R4 } else { DataType::R8 })?;
        let pair =
            Id(h5!(ACTION, h5t::H5Tcreate(h5t::H5T_class_t::H5T_COMPOUND, data_type.size()))?);
        h5!(ACTION, h5t::H5Tinsert(pair.0, c"r".as_ptr(), 0, part.0))?;
        h5!(ACTION, h5t::H5Tinsert(pair.0, c"i".as_ptr(), data_type.size() / 2, part.0))?;
        return Ok(pair);
    }
    let copy = h5!(
        ACTION,
        h5t::H5Tcopy(match data_type {
            DataType::I4 => *h5t::H5T_NATIVE_INT32,
            DataType::I8 => *h5t::H5T_NATIVE_INT64,
            DataType::U4 => *h5t::H5T_NATIVE_UINT32,
            DataType::U8 => *h5t::H5T_NATIVE_UINT64,
            DataType::R4 => *h5t::H5T_NATIVE_FLOAT,
            DataType::R8 => *h5t::H5T_NATIVE_DOUBLE,
            DataType::C1 => *h5t::H5T_NATIVE_INT8,
            _ => *h5t::H5T_NATIVE_UINT8,
        })
    );
    copy.map(Id)
}

/// How a new dataset is stored.
pub(super) enum Layout<'a> {
    /// In its header, with these values.
    Compact(&'a [u8]),
    Contiguous,
    Deflated {
        chunk_shape: Vec<u64>,
        level: u8,
    },
}

pub(super) struct Group(Id);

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

    pub fn integer_attribute(&self, name: &CStr, value: i32) -> Result<()> {
        self.attribute(name, &datatype(DataType::I4)?, &space(&[1])?, &value.to_ne_bytes())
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
            Layout::Contiguous => h5!(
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
            Layout::Compact(bytes) => {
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

pub(super) struct Dataset {
    id: Id,
    parallel: bool,
}

/// What libhdf5 needs for one transfer.
struct Transfer {
    datatype: Id,
    in_memory: Id,
    in_file: Id,
    list: Id,
}

impl Dataset {
    /// Reads stored bytes, unconverted. Says whether MPI-IO was used, and if so, collectively.
    pub fn read(&self, selection: &Selection, bytes: &mut [u8]) -> Result<Option<bool>> {
        let Transfer { datatype, in_memory, in_file, list } =
            self.prepare(selection, bytes.len())?;
        let start = bytes.as_mut_ptr().cast();
        h5!(
            "cannot be read",
            h5d::H5Dread(self.id.0, datatype.0, in_memory.0, in_file.0, list.0, start)
        )?;
        self.was_collective(&list)
    }

    pub fn write(&self, selection: &Selection, bytes: &[u8]) -> Result<Option<bool>> {
        let Transfer { datatype, in_memory, in_file, list } =
            self.prepare(selection, bytes.len())?;
        h5!(
            "cannot be written",
            h5d::H5Dwrite(
                self.id.0,
                datatype.0,
                in_memory.0,
                in_file.0,
                list.0,
                bytes.as_ptr().cast()
            )
        )?;
        self.was_collective(&list)
    }

    fn prepare(&self, selection: &Selection, buffer_len: usize) -> Result<Transfer> {
        const ACTION: &str = "cannot be selected";
        let datatype = Id(h5!(ACTION, h5d::H5Dget_type(self.id.0))?);
        let in_file = Id(h5!(ACTION, h5d::H5Dget_space(self.id.0))?);
        let value_size = h5!(ACTION, h5t::H5Tget_size(datatype.0) as i64)? as u64;
        let axes = h5!(ACTION, h5s::H5Sget_simple_extent_ndims(in_file.0))? as usize;
        let fits =
            selection.len() * value_size == buffer_len as u64 && axes == selection.shape().len();
        ensure!(fits, Changed, "has another type or shape for libhdf5 than it had in the scan");

        let slabs = selection.slabs();
        // libhdf5 maps chunks value by value unless the two sides have the same shape.
        let in_memory = if let [slab] = slabs.as_slice() {
            space(&slab.count)?
        } else {
            space(&[selection.len().max(1)])?
        };
        if slabs.is_empty() {
            h5!(ACTION, h5s::H5Sselect_none(in_memory.0))?;
            h5!(ACTION, h5s::H5Sselect_none(in_file.0))?;
        }
        let mut operation = h5s::H5S_seloper_t::H5S_SELECT_SET;
        for mut slab in slabs {
            slab.start.reverse();
            slab.count.reverse();
            let ones = vec![1; axes];
            h5!(
                ACTION,
                h5s::H5Sselect_hyperslab(
                    in_file.0,
                    operation,
                    slab.start.as_ptr(),
                    null(),
                    ones.as_ptr(),
                    slab.count.as_ptr()
                )
            )?;
            operation = h5s::H5S_seloper_t::H5S_SELECT_OR;
        }
        let list = Id(h5!(ACTION, h5p::H5Pcreate(*h5p::H5P_CLS_DATASET_XFER))?);
        #[cfg(feature = "mpi")]
        if self.parallel {
            h5!(
                ACTION,
                h5p::H5Pset_dxpl_mpio(list.0, h5p::H5FD_mpio_xfer_t::H5FD_MPIO_COLLECTIVE)
            )?;
        }
        Ok(Transfer { datatype, in_memory, in_file, list })
    }

    fn was_collective(&self, list: &Id) -> Result<Option<bool>> {
        #[cfg(feature = "mpi")]
        if self.parallel {
            let (mut local_cause, mut global_cause) = (0, 0);
            h5!(
                "has no I/O mode",
                h5p::H5Pget_mpio_no_collective_cause(list.0, &mut local_cause, &mut global_cause)
            )?;
            return Ok(Some(global_cause == 0));
        }
        let _ = (self.parallel, list);
        Ok(None)
    }
}
