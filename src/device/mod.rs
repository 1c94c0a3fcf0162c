//! Buffers in the memory of a GPU.
//!
//! Values pass through two host buffers of 4 MiB: one is copied while the other is written or read.
//! Copies are made on a worker thread, so the kernels that touch a buffer must have finished.

mod runtimes;
mod selection;

use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use runtimes::copier;
pub(crate) use selection::DeviceSelection;

use crate::error::{Result, ensure};
use crate::plan::Selection;
use crate::values::Value;

/// Where a buffer is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemorySpace {
    /// The runtimes that the process has loaded are asked. A pointer that none knows is the host's.
    #[default]
    Auto,
    /// Ordinary memory.
    Host,
    /// NVIDIA's, through `libcuda`.
    Cuda,
    /// AMD's, through `libamdhip64`.
    Hip,
    /// Intel's, through `libze_loader`.
    LevelZero,
}

/// A caller's own way to copy. It is called on worker threads, and must have finished when it returns.
pub trait DeviceCopy: Send + Sync {
    /// Fills `host` from the bytes at `address`.
    fn to_host(&self, address: usize, host: &mut [u8]) -> std::io::Result<()>;
    /// Stores `host` at `address`.
    fn to_device(&self, host: &[u8], address: usize) -> std::io::Result<()>;
}

/// Values that the host may not touch, for `Array::read_to_device` and `write_from_device`.
///
/// They lie in the file's order, with an item's components side by side.
pub struct DeviceBuffer<T> {
    address: usize,
    len: usize,
    copy: Arc<dyn DeviceCopy>,
    values: PhantomData<T>,
}

impl<T: Value> DeviceBuffer<T> {
    /// The `len` values at `start`. Fails if the space's runtime is not loaded. Local.
    ///
    /// # Safety
    /// The values are in that space, and nothing frees them while the buffer lives, or uses them
    /// during a transfer.
    #[expect(unsafe_code, reason = "the caller vouches for the memory")]
    pub unsafe fn new(start: *mut T, len: usize, space: MemorySpace) -> Result<Self> {
        let address = start.expose_provenance();
        let copy = copier(address, space)?.unwrap_or_else(runtimes::within_the_host);
        Ok(Self { address, len, copy, values: PhantomData })
    }

    /// The `len` values at `address`, which only `copy` ever touches.
    pub fn with_copy(address: usize, len: usize, copy: impl DeviceCopy + 'static) -> Self {
        Self { address, len, copy: Arc::new(copy), values: PhantomData }
    }

    /// A window on each of `columns` arrays that are stored apart, of `len` values each.
    pub(crate) fn columns(&self, columns: u64, len: u64) -> Result<Vec<DeviceSelection>> {
        ensure!(
            columns.checked_mul(len) == Some(self.len as u64),
            InvalidArgument,
            "needs a buffer of {} values for this rank's share, but was given {}",
            columns.saturating_mul(len),
            self.len
        );
        let window = |column: u64| {
            Ok(DeviceSelection::new(
                self.address,
                self.copy.clone(),
                T::TYPE,
                Selection::boxed(&[columns, len], &[column..column + 1, 0..len])?,
            ))
        };
        (0..columns).map(window).collect()
    }
}

impl<T> std::fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} values at {:#x}", self.len, self.address)
    }
}
