//! The settings that the standard interface keeps between calls.

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, MutexGuard};

use super::constants::{CG_FILE_ADF, CG_FILE_ADF2, CG_FILE_HDF5, CG_FILE_NONE};
use super::per_thread::per_thread;
use crate::device::{DeviceCopy, MemorySpace};
use crate::error::{Result, error};
use crate::file::TransferMode;
use crate::options::Options;

/// Takes whether the message is an error, and the message.
pub(super) type Handler = extern "C" fn(c_int, *mut c_char);
/// Takes the target, the source, the number of bytes, whether the target is on the device, and
/// the program's context.
pub(super) type CopyFunction = extern "C" fn(usize, usize, usize, c_int, usize) -> c_int;

/// The settings that all threads share.
#[derive(Default)]
pub(super) struct Settings {
    /// For the files that are opened from now on.
    pub options: Options,
    /// Whether index 1 is the first rind layer, and not the first value of the zone.
    pub count_from_rind: bool,
    pub handler: Option<Handler>,
    /// Where buffers of values are, unless the program copies them itself.
    pub memory: MemorySpace,
    pub own_copy: Option<Arc<dyn DeviceCopy>>,
    /// The container of the files that `cg_open` creates, or `CG_FILE_NONE`.
    pub file_type: c_int,
    /// What `cg_set_compress` was given. It has no effect, since dead space is reclaimed anyway.
    pub packing: c_int,
    pub is_diskless: bool,
    pub keeps_diskless_files: bool,
}

impl Settings {
    pub fn writes_back_diskless_files(&self) -> bool {
        self.is_diskless && self.keeps_diskless_files
    }

    /// Whether what is written to the next file is not to reach the disk.
    pub fn discards_files(&self) -> bool {
        self.is_diskless && !self.keeps_diskless_files
    }
}

/// The guard must be dropped before anything that can wait.
pub(super) fn settings() -> MutexGuard<'static, Settings> {
    static SETTINGS: LazyLock<Mutex<Settings>> = LazyLock::new(Mutex::default);
    SETTINGS.lock()
}

pub(super) fn options() -> Options {
    settings().options.clone()
}

/// The options for a new file of this type. `CG_FILE_NONE` leaves the choice to the settings.
pub(super) fn options_for(file_type: c_int) -> Result<Options> {
    let chosen = if file_type == CG_FILE_NONE { settings().file_type } else { file_type };
    let writes_adf = match chosen {
        CG_FILE_NONE => {
            let variable = std::env::var("CGNS_FILETYPE").unwrap_or_default();
            ["1", "adf"].contains(&variable.trim().to_lowercase().as_str())
        }
        CG_FILE_HDF5 => false,
        CG_FILE_ADF => true,
        CG_FILE_ADF2 => {
            return Err(error!(
                Unsupported,
                "CG_FILE_ADF2, the format of CGNS 2.5, is not written"
            ));
        }
        _ => return Err(super::codes::unusable("file_type", file_type)),
    };
    Ok(Options { writes_adf, ..options() })
}

per_thread! { static TRANSFER_MODE: TransferMode; }
static INDEPENDENT_CHOICES: AtomicU64 = AtomicU64::new(0);
static INDEPENDENT_THREADS: AtomicU64 = AtomicU64::new(0);

/// The mode of `cgp_pio_mode`.
pub(super) fn transfer_mode() -> TransferMode {
    TRANSFER_MODE.get().unwrap_or_default()
}

pub(super) fn set_transfer_mode(mode: TransferMode) {
    let is_independent = |mode: TransferMode| u64::from(mode == TransferMode::Independent);
    INDEPENDENT_THREADS.fetch_add(is_independent(mode), Relaxed);
    INDEPENDENT_THREADS
        .fetch_sub(TRANSFER_MODE.of_this_thread().map_or(0, is_independent), Relaxed);
    TRANSFER_MODE.set(mode);
    INDEPENDENT_CHOICES.fetch_add(is_independent(mode), Relaxed);
}

/// Runs a transfer, which asks for the mode more than once and must get one answer.
pub(super) fn with_transfer_mode<T>(mode: TransferMode, transfer: impl FnOnce() -> T) -> T {
    TRANSFER_MODE.hold_still(mode, transfer)
}

pub(super) fn is_any_thread_independent() -> bool {
    INDEPENDENT_THREADS.load(Relaxed) > 0
}

/// How often the independent mode has been chosen. An open file notices a change at its next call.
pub(super) fn independent_choices() -> u64 {
    INDEPENDENT_CHOICES.load(Relaxed)
}

/// A program's own way to move buffers to and from its device.
pub(super) struct OwnCopy {
    pub function: CopyFunction,
    pub context: usize,
}

fn copy_result(status: c_int) -> std::io::Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(std::io::Error::other(format!("the program's copy function returned {status}"))),
    }
}

impl DeviceCopy for OwnCopy {
    fn to_host(&self, address: usize, host: &mut [u8]) -> std::io::Result<()> {
        const TO_HOST: c_int = 0;
        let target = host.as_mut_ptr().expose_provenance();
        copy_result((self.function)(target, address, host.len(), TO_HOST, self.context))
    }

    fn to_device(&self, host: &[u8], address: usize) -> std::io::Result<()> {
        const TO_DEVICE: c_int = 1;
        let source = host.as_ptr().expose_provenance();
        copy_result((self.function)(address, source, host.len(), TO_DEVICE, self.context))
    }
}
