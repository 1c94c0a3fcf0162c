//! Buffers in the memory of a GPU.
//!
//! Values pass through two host buffers of 4 MiB: one is copied while the other is written or read.
//! Copies are made on a worker thread, so the kernels that touch a buffer must have finished.

mod runtimes;
mod selection;

use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use runtimes::{copier, level_zero_copier};
pub(crate) use selection::DeviceSelection;

use crate::error::{Result, ensure};
use crate::plan::Selection;
use crate::values::Value;

/// Where a buffer is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemorySpace {
    /// parcgns asks the GPU runtimes that the process has loaded. If none knows the pointer, it is host memory.
    #[default]
    Auto,
    /// Ordinary memory.
    Host,
    /// NVIDIA's, through `libcuda`.
    Cuda,
    /// AMD's, through `libamdhip64`.
    Hip,
    /// Intel's, through `libze_loader`, in a driver's default context. For any other context, use
    /// [`DeviceBuffer::in_level_zero_context`].
    LevelZero,
}

/// Your own way to copy to and from a device, for a runtime that parcgns does not know.
///
/// The methods are called on worker threads, and the copy must be complete when they return.
/// An error that they return fails the read or write with the kind `Io`.
pub trait DeviceCopy: Send + Sync {
    /// Fills `host` from the bytes at `address`.
    fn to_host(&self, address: usize, host: &mut [u8]) -> std::io::Result<()>;
    /// Stores `host` at `address`.
    fn to_device(&self, host: &[u8], address: usize) -> std::io::Result<()>;
}

/// Values in a GPU's memory, for `Array::read_to_device` and `write_from_device`.
///
/// The values are in file order, with an item's components side by side.
///
/// ```no_run
/// # fn example(array: &parcgns::Array<'_>, buffer: &mut parcgns::device::DeviceBuffer<f64>) -> parcgns::Result<()> {
/// let items = array.read_to_device(parcgns::Share::Even, buffer)?;
/// println!("the GPU now has the items {items:?}");
/// # Ok(()) }
/// ```
pub struct DeviceBuffer<T> {
    address: usize,
    len: usize,
    copy: Arc<dyn DeviceCopy>,
    values: PhantomData<T>,
}

impl<T: Value> DeviceBuffer<T> {
    /// Wraps the `len` values at `start`. Local.
    ///
    /// ```no_run
    /// # fn example(from_cuda_malloc: *mut f64, len: usize) -> parcgns::Result<()> {
    /// # use parcgns::device::{DeviceBuffer, MemorySpace};
    /// // SAFETY: the allocation outlives the buffer, and no kernel runs during a transfer.
    /// let buffer = unsafe { DeviceBuffer::new(from_cuda_malloc, len, MemorySpace::Cuda)? };
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if `space` names a runtime that the process has not started, or if the values
    /// are in a context of Level Zero that is not a driver's default.
    ///
    /// # Safety
    /// The values are in that space, and nothing frees them while the buffer lives, or uses them
    /// during a transfer.
    #[expect(unsafe_code, reason = "the caller vouches for the memory")]
    pub unsafe fn new(start: *mut T, len: usize, space: MemorySpace) -> Result<Self> {
        let address = start.expose_provenance();
        let copy = copier(address, space)?.unwrap_or_else(runtimes::host_copier);
        Ok(Self { address, len, copy, values: PhantomData })
    }

    /// Wraps the `len` values at `start`, which were allocated in this `ze_context_handle_t`. Local.
    ///
    /// ```no_run
    /// # fn example(start: *mut f64, len: usize, context: *mut std::ffi::c_void) -> parcgns::Result<()> {
    /// # use parcgns::device::DeviceBuffer;
    /// // SAFETY: the allocation and its context outlive the buffer, and no kernel runs during a transfer.
    /// let buffer = unsafe { DeviceBuffer::in_level_zero_context(start, len, context)? };
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if `context` is null, or the process has not loaded Level Zero.
    ///
    /// # Safety
    /// As for [`new`](Self::new), and the context is not destroyed while the buffer lives.
    #[expect(unsafe_code, reason = "the caller vouches for the memory and the context")]
    pub unsafe fn in_level_zero_context(
        start: *mut T,
        len: usize,
        context: *mut std::ffi::c_void,
    ) -> Result<Self> {
        let copy = level_zero_copier(context.expose_provenance())?;
        Ok(Self { address: start.expose_provenance(), len, copy, values: PhantomData })
    }

    /// Wraps the `len` values at `address`. parcgns touches them only through `copy`.
    ///
    /// ```no_run
    /// # fn example(address: usize, len: usize, my_runtime: impl parcgns::device::DeviceCopy + 'static) -> parcgns::Result<()> {
    /// # use parcgns::device::DeviceBuffer;
    /// // `my_runtime` implements `DeviceCopy`.
    /// let buffer = DeviceBuffer::<f64>::with_copy(address, len, my_runtime);
    /// # Ok(()) }
    /// ```
    pub fn with_copy(address: usize, len: usize, copy: impl DeviceCopy + 'static) -> Self {
        Self { address, len, copy: Arc::new(copy), values: PhantomData }
    }

    /// Splits the buffer into its components, which the file stores as `columns` arrays of `len` values.
    pub(crate) fn columns(&self, columns: u64, len: u64) -> Result<Vec<DeviceSelection>> {
        ensure!(
            columns.checked_mul(len) == Some(self.len as u64),
            InvalidArgument,
            "needs a buffer of {} values for this rank's share, but was given {}",
            columns.saturating_mul(len),
            self.len
        );
        let select = |column: u64| {
            let values = Selection::boxed(&[columns, len], &[column..column + 1, 0..len])?;
            Ok(DeviceSelection::new(self.address, self.copy.clone(), T::TYPE, values))
        };
        (0..columns).map(select).collect()
    }
}

impl<T> std::fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} values at {:#x}", self.len, self.address)
    }
}
