//! Opening and closing files.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use hdf5_metno_sys::h5i::hid_t;
use hdf5_metno_sys::{h5ac, h5d, h5f, h5g, h5o, h5p};
use lru::LruCache;

use super::templates::Templates;
use super::{DEFAULT, Dataset, Group, Id, c_text, datatype, h5, ordered, space};
use crate::error::Result;
use crate::options::Options;
use crate::plan::Selection;
use crate::values::DataType;

/// Node headers are gathered in blocks of this size, so that a scan needs few reads.
const METADATA_BLOCK: u64 = 32 << 10;
/// Nodes take far more memory than this count of their bytes. HDF5's own 2 MiB overflow a processor's cache.
const FIRST_CACHE_SIZE: usize = 128 << 10;
const MOST_GROUPS: NonZeroUsize = NonZeroUsize::new(8).unwrap();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Create,
    Modify,
}

/// libhdf5's way to the file's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::backend::hdf5) enum Driver {
    /// On one rank.
    Posix,
    #[cfg(feature = "mpi")]
    MpiIo,
    #[cfg(feature = "mpi")]
    Subfiling,
}

/// How a file is opened.
pub(in crate::backend::hdf5) struct Access {
    list: Id,
}

impl Access {
    pub fn new(mode: Mode, options: &Options) -> Result<Self> {
        use h5f::H5F_libver_t::H5F_LIBVER_V18;
        const ACTION: &str = "cannot be opened with these options";
        let list = Id::adopt(h5!(ACTION, h5p::H5Pcreate(*h5p::H5P_CLS_FILE_ACCESS))?);
        h5!(ACTION, h5p::H5Pset_fapl_sec2(list.raw))?;
        // The sieve buffer would write stale bytes over what other ranks have written.
        h5!(ACTION, h5p::H5Pset_sieve_buf_size(list.raw, 0))?;
        // A file is written under a name of its own, and many parallel file systems have no locks.
        let use_locks = 0;
        let ignore_if_disabled = 1;
        h5!(ACTION, h5p::H5Pset_file_locking(list.raw, use_locks, ignore_if_disabled))?;
        if mode != Mode::Read {
            let newest = if mode == Mode::Create { H5F_LIBVER_V18 } else { h5f::H5F_LIBVER_LATEST };
            h5!(ACTION, h5p::H5Pset_libver_bounds(list.raw, H5F_LIBVER_V18, newest))?;
            let (alignment, threshold) = options.alignment_and_threshold();
            h5!(ACTION, h5p::H5Pset_alignment(list.raw, threshold, alignment))?;
            h5!(ACTION, h5p::H5Pset_meta_block_size(list.raw, METADATA_BLOCK))?;
        }
        Ok(Self { list })
    }

    /// For one process that creates nodes. libhdf5 enlarges the cache if it misses too often.
    pub fn start_with_small_cache(&self) -> Result<()> {
        self.change_cache(|cache| {
            cache.set_initial_size = 1;
            cache.initial_size = FIRST_CACHE_SIZE;
            cache.min_size = FIRST_CACHE_SIZE;
        })
    }

    /// Lets the cache of the structure grow without bound, so that nothing is written before a flush.
    pub fn never_evict(&self) -> Result<()> {
        use hdf5_metno_sys::h5c;
        self.change_cache(|cache| {
            cache.evictions_enabled = 0;
            cache.incr_mode = h5c::H5C_cache_incr_mode::H5C_incr__off;
            cache.flash_incr_mode = h5c::H5C_cache_flash_incr_mode::H5C_flash_incr__off;
            cache.decr_mode = h5c::H5C_cache_decr_mode::H5C_decr__off;
        })
    }

    fn change_cache(&self, change: impl FnOnce(&mut h5ac::H5AC_cache_config_t)) -> Result<()> {
        const ACTION: &str = "cannot be opened with these options";
        let mut cache = h5ac::H5AC_cache_config_t {
            version: h5ac::H5AC__CURR_CACHE_CONFIG_VERSION,
            ..Default::default()
        };
        h5!(ACTION, h5p::H5Pget_mdc_config(self.list.raw, &mut cache))?;
        change(&mut cache);
        h5!(ACTION, h5p::H5Pset_mdc_config(self.list.raw, &raw mut cache)).map(drop)
    }

    #[cfg(feature = "mpi")]
    pub fn use_mpi(
        &self,
        mpi: &crate::comm::mpi::Mpi,
        hints: &BTreeMap<String, String>,
        driver: Driver,
    ) -> Result<()> {
        const ACTION: &str = "cannot be opened through MPI-IO";
        let info = crate::comm::mpi::Info::new(hints);
        let subfiling = if driver == Driver::Subfiling { subfiling() } else { None };
        match subfiling {
            Some((set_ranks, set_driver)) => {
                h5!(ACTION, set_ranks(self.list.raw, mpi.raw(), info.raw()))?;
                h5!(ACTION, set_driver(self.list.raw, std::ptr::null()))?
            }
            None => h5!(ACTION, h5p::H5Pset_fapl_mpio(self.list.raw, mpi.raw(), info.raw()))?,
        };
        h5!(ACTION, h5p::H5Pset_all_coll_metadata_ops(self.list.raw, 1))?;
        h5!(ACTION, h5p::H5Pset_coll_metadata_write(self.list.raw, 1)).map(drop)
    }
}

#[cfg(feature = "mpi")]
type SetRanks = unsafe extern "C" fn(hid_t, mpi::ffi::MPI_Comm, mpi::ffi::MPI_Info) -> i32;
#[cfg(feature = "mpi")]
type SetDriver = unsafe extern "C" fn(hid_t, *const c_void) -> i32;

/// Few builds of libhdf5 have the driver, so it is sought at run time.
#[cfg(feature = "mpi")]
fn subfiling() -> Option<(SetRanks, SetDriver)> {
    // SAFETY: the names end in NUL, and those functions have these signatures in every libhdf5.
    unsafe {
        let [ranks, driver] = [c"H5Pset_mpi_params", c"H5Pset_fapl_subfiling"]
            .map(|name| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()));
        (!ranks.is_null() && !driver.is_null()).then(|| {
            (
                std::mem::transmute::<*mut c_void, SetRanks>(ranks),
                std::mem::transmute::<*mut c_void, SetDriver>(driver),
            )
        })
    }
}

#[cfg(feature = "mpi")]
pub(in crate::backend) fn has_subfiling() -> Result<()> {
    let version = super::library_version();
    crate::error::ensure!(
        subfiling().is_some(),
        Unsupported,
        "cannot be written with subfiling=on: this libhdf5, {version}, has no subfiling driver. It needs 1.14 or later, built with HDF5_ENABLE_SUBFILING_VFD"
    );
    Ok(())
}

/// An open file. It has no `Drop`, since closing may be collective.
pub(in crate::backend::hdf5) struct Hdf5File {
    id: hid_t,
    driver: Driver,
    writable: bool,
    /// Only closing releases these, since a file that is never closed may outlast libhdf5.
    cached: ManuallyDrop<CachedObjects>,
}

struct CachedObjects {
    templates: Arc<Templates>,
    /// The groups that were used last, by path. Nodes are mostly created near each other.
    groups: RefCell<LruCache<String, Arc<Group>>>,
}

impl Hdf5File {
    pub fn open(path: &Path, mode: Mode, access: &Access, driver: Driver) -> Result<Self> {
        let path = c_text(path.as_os_str().as_bytes())?;
        let templates = Templates::new()?.into();
        let id = match mode {
            Mode::Read => h5!(
                "cannot be opened",
                h5f::H5Fopen(path.as_ptr(), h5f::H5F_ACC_RDONLY, access.list.raw)
            )?,
            Mode::Modify => h5!(
                "cannot be opened",
                h5f::H5Fopen(path.as_ptr(), h5f::H5F_ACC_RDWR, access.list.raw)
            )?,
            Mode::Create => {
                let creation = ordered(|| *h5p::H5P_CLS_FILE_CREATE)?;
                h5!(
                    "cannot be created",
                    h5f::H5Fcreate(
                        path.as_ptr(),
                        h5f::H5F_ACC_TRUNC,
                        creation.raw,
                        access.list.raw
                    )
                )?
            }
        };
        let cached = ManuallyDrop::new(CachedObjects {
            templates,
            groups: LruCache::new(MOST_GROUPS).into(),
        });
        Ok(Self { id, driver, writable: mode != Mode::Read, cached })
    }

    /// The bytes of structure that are in libhdf5's cache, and may be yet to be written.
    pub fn cached_structure(&self) -> Result<u64> {
        let mut size = 0;
        h5!(
            "has no cache",
            h5f::H5Fget_mdc_size(self.id, null_mut(), null_mut(), &mut size, null_mut())
        )?;
        Ok(size as u64)
    }

    pub fn flush(&self) -> Result<()> {
        h5!("cannot be written", h5f::H5Fflush(self.id, h5f::H5F_scope_t::H5F_SCOPE_LOCAL))
            .map(drop)
    }

    pub fn close(self) -> Result<()> {
        drop(ManuallyDrop::into_inner(self.cached));
        h5!("cannot be closed", h5f::H5Fclose(self.id)).map(drop)
    }

    /// Closes a file that is given up, in a way that cannot fail on a full or broken disk.
    ///
    /// After a failed close, libhdf5 1.10 crashes the process at exit. So what it has yet to
    /// write goes to `/dev/null`, and it is led to believe that the file needs no truncating.
    pub fn discard(self) {
        let redirect = || -> Result<()> {
            const ACTION: &str = "cannot be discarded";
            let nowhere = std::fs::File::options()
                .read(true)
                .write(true)
                .open("/dev/null")
                .map_err(|cause| crate::error::Error::io(ACTION, &cause))?;
            let mut descriptor: *mut c_void = null_mut();
            let mut end: u64 = 0;
            h5!(ACTION, h5f::H5Fget_vfd_handle(self.id, DEFAULT, &mut descriptor))?;
            h5!(ACTION, libc::dup2(nowhere.as_raw_fd(), *descriptor.cast()))?;
            h5!(ACTION, h5f::H5Fget_filesize(self.id, &mut end))?;
            // An array too large for any gap lands at the end, and its last byte marks that as written.
            let end = end + (1 << 20);
            let datatype = datatype(DataType::B1)?;
            let space = space(&[end])?;
            let id = Id::adopt(h5!(
                ACTION,
                h5d::H5Dcreate_anon(self.id, datatype.raw, space.raw, DEFAULT, DEFAULT)
            )?);
            h5!(ACTION, h5o::H5Oincr_refcount(id.raw))?;
            Dataset { id, driver: Driver::Posix }
                .write(&Selection::range(&[end], end - 1..end)?, &[0])
                .map(drop)
        };
        if self.driver == Driver::Posix && self.writable {
            let _ = redirect();
        }
        let _ = self.close();
    }

    pub fn hints(&self) -> Result<BTreeMap<String, String>> {
        #[cfg(feature = "mpi")]
        if self.driver == Driver::MpiIo {
            let mut handle: *mut c_void = null_mut();
            h5!("has no MPI handle", h5f::H5Fget_vfd_handle(self.id, DEFAULT, &mut handle))?;
            // SAFETY: the MPI-IO driver's handle is a pointer to its open `MPI_File`.
            return unsafe { crate::comm::mpi::Info::in_force(*handle.cast()) };
        }
        Ok(BTreeMap::new())
    }

    pub fn group(&self, path: &str) -> Result<Arc<Group>> {
        let open = || {
            let path = c_text(path)?;
            let id = h5!("cannot be opened", h5g::H5Gopen2(self.id, path.as_ptr(), DEFAULT))?;
            Ok(Arc::new(Group { id: Id::adopt(id), templates: self.cached.templates.clone() }))
        };
        self.cached.groups.borrow_mut().try_get_or_insert_ref(path, open).cloned()
    }

    /// For a group that is likely to get children soon.
    pub fn remember(&self, path: String, group: Group) {
        self.cached.groups.borrow_mut().put(path, group.into());
    }

    /// Before a removal, after which a path may mean another group.
    pub fn forget_groups(&self) {
        self.cached.groups.borrow_mut().clear();
    }

    /// Any object, for the sake of its attributes.
    pub fn object(&self, path: &str) -> Result<Group> {
        let path = c_text(path)?;
        let id = h5!("cannot be opened", h5o::H5Oopen(self.id, path.as_ptr(), DEFAULT))?;
        Ok(Group { id: Id::adopt(id), templates: self.cached.templates.clone() })
    }

    pub fn dataset(&self, path: &str) -> Result<Dataset> {
        let path = c_text(path)?;
        let id =
            Id::adopt(h5!("cannot be opened", h5d::H5Dopen2(self.id, path.as_ptr(), DEFAULT))?);
        Ok(Dataset { id, driver: self.driver })
    }
}
