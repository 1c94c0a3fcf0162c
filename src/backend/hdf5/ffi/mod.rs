//! Every call into libhdf5.
//!
//! The high-level crate is not used here: it would replace the host's error handler for good,
//! and cannot read a selection into the caller's buffer.

#![allow(unsafe_code)]

mod dataset;
mod file;
mod group;
mod templates;

use std::ffi::{CStr, CString, c_uint, c_void};
use std::ptr::{null, null_mut};

use hdf5_metno_sys::h5::{H5get_libversion, H5open, herr_t};
use hdf5_metno_sys::h5e::{
    H5E_DEFAULT, H5E_direction_t, H5E_error2_t, H5Eget_auto2, H5Eset_auto2, H5Ewalk2,
};
use hdf5_metno_sys::h5i::{H5Idec_ref, hid_t};
use hdf5_metno_sys::{LOCK, h5p, h5s, h5t, h5z};

pub(super) use dataset::Dataset;
pub(crate) use file::Mode;
#[cfg(feature = "mpi")]
pub(in crate::backend) use file::has_subfiling;
pub(super) use file::{Access, Driver, Hdf5File};
pub(super) use group::{Group, Layout};

use crate::error::{Result, error};
use crate::storage::without_temporary_names;
use crate::values::DataType;

const DEFAULT: hid_t = h5p::H5P_DEFAULT;
/// The outer entries of an error stack only say which functions failed.
const TELLING_ENTRIES: usize = 2;
/// The links that a group's header has room for, and the length of their names.
const EXPECTED_LINKS: c_uint = 8;
const EXPECTED_NAME_LEN: c_uint = 24;

/// Runs calls under the process-wide lock, with the host's error handler set aside.
fn call<T: Copy + Into<i64>>(action: &str, calls: impl FnOnce() -> T) -> Result<T> {
    let _lock = LOCK.lock();
    let mut handler = None;
    let mut handler_data = null_mut();
    // SAFETY: the outputs are locals, and the handler is put back as it was found.
    unsafe {
        H5open();
        let saved =
            H5Eget_auto2(H5E_DEFAULT, &mut handler, &mut handler_data) >= 0 && handler.is_some();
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

/// Whether libhdf5 has the filter, or can load its plugin.
pub(super) fn has_filter(id: u16) -> bool {
    // SAFETY: any number may be asked for.
    call("", || unsafe { h5z::H5Zfilter_avail(id.into()) }).is_ok_and(|found| found > 0)
}

/// Runs many calls with the host's error handler set aside once.
pub(super) fn with_errors_silenced<T>(calls: impl FnOnce() -> T) -> T {
    let mut outcome = None;
    let _ = call("", || {
        outcome = Some(calls());
        0
    });
    outcome.expect("the calls were made")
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
    let mut texts: Vec<String> =
        texts.iter().take(TELLING_ENTRIES).map(|text| plain_entry(text)).collect();
    texts.dedup();
    format!("HDF5 says: {}", texts.join("; "))
}

/// An entry such as `file write failed: filename = '...', errno = 28, buf = 0x...`, for a user.
///
/// Of a list that describes a system call, only the system's error is kept.
fn plain_entry(text: &str) -> String {
    let describes_call = ["errno = ", "name = '", "flags = "].iter().any(|key| text.contains(key));
    if !describes_call {
        return without_temporary_names(text);
    }
    let action = text.split([':', ',']).next().unwrap_or(text);
    let errno =
        text.rsplit_once("errno = ").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    match errno {
        Some(errno) => format!("{action}: {}", std::io::Error::from_raw_os_error(errno)),
        None => action.to_owned(),
    }
}

/// Runs libhdf5 calls, each of which must succeed.
///
/// The arguments are live identifiers, NUL-terminated strings, and buffers of the sizes that
/// their callers check just before.
macro_rules! h5 {
    ($action:expr, $call:expr) => {
        // SAFETY: see above.
        $crate::backend::hdf5::ffi::call($action, || unsafe { $call })
    };
}

use h5;

/// An identifier that closes itself.
struct Id {
    raw: hid_t,
}

impl Id {
    fn adopt(raw: hid_t) -> Self {
        Self { raw }
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        let _ = h5!("close", H5Idec_ref(self.raw));
    }
}

fn c_text(text: impl AsRef<[u8]>) -> Result<CString> {
    CString::new(text.as_ref()).map_err(|_| error!(InvalidArgument, "has a NUL byte in its name"))
}

/// For a program that owns its process, before any other call: libhdf5 1.10 crashes in its
/// cleanup at exit if a write of its own has failed.
#[cfg(feature = "cli")]
pub(crate) fn skip_cleanup_at_exit() {
    // SAFETY: this only sets a flag.
    unsafe { hdf5_metno_sys::h5::H5dont_atexit() };
}

pub(super) fn library_version() -> String {
    let [mut major, mut minor, mut patch] = [0; 3];
    let _ = h5!("version", H5get_libversion(&mut major, &mut minor, &mut patch));
    format!("{major}.{minor}.{patch}")
}

/// A creation list for groups that keep their children's order and no time stamps.
///
/// The class is a function, since it has no value until libhdf5 has been started.
fn ordered(class: fn() -> hid_t) -> Result<Id> {
    const ACTION: &str = "cannot be created";
    let list = Id::adopt(h5!(ACTION, h5p::H5Pcreate(class()))?);
    h5!(
        ACTION,
        h5p::H5Pset_link_creation_order(
            list.raw,
            h5p::H5P_CRT_ORDER_TRACKED | h5p::H5P_CRT_ORDER_INDEXED
        )
    )?;
    h5!(ACTION, h5p::H5Pset_obj_track_times(list.raw, 0))?;
    // This sizes the header, so that the attributes and a few links need no second block.
    h5!(ACTION, h5p::H5Pset_est_link_info(list.raw, EXPECTED_LINKS, EXPECTED_NAME_LEN))?;
    Ok(list)
}

fn space(shape: &[u64]) -> Result<Id> {
    let reversed: Vec<u64> = shape.iter().rev().copied().collect();
    h5!(
        "cannot have its shape",
        h5s::H5Screate_simple(shape.len() as i32, reversed.as_ptr(), null())
    )
    .map(Id::adopt)
}

fn datatype(data_type: DataType) -> Result<Id> {
    const ACTION: &str = "cannot have its type";
    if data_type.is_complex() {
        let part = datatype(if data_type == DataType::X4 { DataType::R4 } else { DataType::R8 })?;
        let pair = Id::adopt(h5!(
            ACTION,
            h5t::H5Tcreate(h5t::H5T_class_t::H5T_COMPOUND, data_type.size())
        )?);
        h5!(ACTION, h5t::H5Tinsert(pair.raw, c"r".as_ptr(), 0, part.raw))?;
        h5!(ACTION, h5t::H5Tinsert(pair.raw, c"i".as_ptr(), data_type.size() / 2, part.raw))?;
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
    copy.map(Id::adopt)
}
