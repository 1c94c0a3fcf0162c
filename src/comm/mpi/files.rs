//! What the library asks of MPI-IO itself, without libhdf5.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsString, c_int};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

use mpi::ffi;

use super::threads::CommunicatorLock;
use super::{Info, SUCCESS, check};
use crate::error::Result;

/// Opens a file on this rank alone, closes it, and returns MPI's code.
fn open_and_close(path: &CStr, mode: u32, info: &Info) -> c_int {
    // SAFETY: `path` ends in NUL, `info` is live, and the file is closed only if it opened.
    unsafe {
        let mut file = ffi::RSMPI_FILE_NULL;
        let ranks = ffi::RSMPI_COMM_SELF;
        let _lock = CommunicatorLock::take(ranks);
        match ffi::MPI_File_open(ranks, path.as_ptr(), mode as c_int, info.raw(), &mut file) {
            SUCCESS => ffi::MPI_File_close(&mut file),
            failure => failure,
        }
    }
}

/// Creates an empty file, so that MPI-IO's striping hints act.
pub(crate) fn create_file(path: &Path, hints: &BTreeMap<String, String>) -> Result<()> {
    let for_mpi_io = MpiIoName::new(path, "");
    let name = CString::new(for_mpi_io.name.as_encoded_bytes()).unwrap_or_default();
    let code =
        open_and_close(&name, ffi::MPI_MODE_CREATE | ffi::MPI_MODE_WRONLY, &Info::new(hints));
    check(code, "cannot be created")
}

/// Whether this MPI-IO takes a prefix such as `lustre:` off a name, as ROMIO does and OMPIO does not.
fn strips_driver_prefixes() -> bool {
    let no_hints = Info::new(&Default::default());
    let code = open_and_close(c"ufs:/dev/null", ffi::MPI_MODE_RDONLY, &no_hints);
    let mut class = SUCCESS;
    // SAFETY: the code is one that MPI returned, and the output is a local.
    unsafe { ffi::MPI_Error_class(code, &mut class) };
    class != ffi::MPI_ERR_NO_SUCH_FILE as c_int
}

/// The name under which MPI-IO opens a file.
///
/// ROMIO takes whatever precedes a colon for the name of a driver. OMPIO knows no such prefix.
pub(crate) struct MpiIoName {
    pub name: OsString,
    /// The name may lead through this descriptor, for as long as the file is open.
    _folder: Option<File>,
}

impl MpiIoName {
    /// `driver` is the prefix that the user gave, with its colon, or empty.
    pub fn new(path: &Path, driver: &str) -> Self {
        if !driver.is_empty() && strips_driver_prefixes() {
            let mut name = OsString::from(driver);
            name.push(path);
            return Self { name, _folder: None };
        }
        let has_colon = |folder: &&Path| folder.as_os_str().as_encoded_bytes().contains(&b':');
        let folder = path.parent().filter(has_colon).and_then(|folder| File::open(folder).ok());
        let name = match (&folder, path.file_name()) {
            (Some(folder), Some(name)) => {
                Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name)
            }
            _ => path.to_owned(),
        };
        Self { name: name.into(), _folder: folder }
    }
}
