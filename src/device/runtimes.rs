//! Every call into CUDA, HIP and Level Zero.
//!
//! Only a runtime that the process has loaded can own a pointer, so none is ever loaded here.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::io;
use std::ptr::{null, null_mut, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::{DeviceCopy, MemorySpace};
use crate::error::{Error, Result, ensure, error};

/// An opaque pointer of a runtime, such as a context or a device.
type RawHandle = usize;

const LIBRARIES: [(MemorySpace, &str); 3] = [
    (MemorySpace::Cuda, "libcuda.so"),
    (MemorySpace::Hip, "libamdhip64.so"),
    (MemorySpace::LevelZero, "libze_loader.so"),
];

/// The way to copy the memory at `address`, unless it is the host's.
pub(crate) fn copier(address: usize, space: MemorySpace) -> Result<Option<Arc<dyn DeviceCopy>>> {
    if space == MemorySpace::Host || address == 0 {
        return Ok(None);
    }
    let is_declared = space != MemorySpace::Auto;
    let mut runtimes = loaded_runtimes();
    runtimes.retain(|runtime| !is_declared || runtime.space == space);
    for runtime in runtimes {
        let Some(library) = Library::of(&runtime.path) else { continue };
        let copier = match runtime.space {
            MemorySpace::Cuda => Cuda::owning(library, address, is_declared).map(shared),
            MemorySpace::Hip => Hip::owning(library, address, is_declared).map(shared),
            _ => LevelZero::owning(library, address, is_declared)?.map(shared),
        };
        if copier.is_some() {
            return Ok(copier);
        }
    }
    if is_declared { Err(not_started(space)) } else { Ok(None) }
}

/// The way to copy memory that the program has allocated in this context of Level Zero.
pub(crate) fn level_zero_copier(context: RawHandle) -> Result<Arc<dyn DeviceCopy>> {
    ensure!(context != 0, InvalidArgument, "expected a Level Zero context, but got null");
    let library = loaded_runtimes()
        .iter()
        .filter(|runtime| runtime.space == MemorySpace::LevelZero)
        .find_map(|runtime| Library::of(&runtime.path))
        .ok_or_else(|| not_started(MemorySpace::LevelZero))?;
    Ok(shared(LevelZero { library, context }))
}

/// Pins pages that are never unmapped, if `address` is CUDA's. Returns whether they are pinned.
pub(super) fn pin_for_cuda(pages: &mut [u8], address: usize) -> bool {
    loaded_runtimes()
        .iter()
        .filter(|runtime| runtime.space == MemorySpace::Cuda)
        .find_map(|runtime| Cuda::owning(Library::of(&runtime.path)?, address, false))
        .is_some_and(|cuda| cuda.pin(pages).is_ok())
}

fn shared(copier: impl DeviceCopy + 'static) -> Arc<dyn DeviceCopy> {
    Arc::new(copier)
}

fn not_started(space: MemorySpace) -> Error {
    let name = match space {
        MemorySpace::Cuda => "CUDA",
        MemorySpace::Hip => "HIP",
        _ => "Level Zero",
    };
    error!(
        InvalidArgument,
        "a buffer is said to be in {name} memory, but this process has not started that runtime"
    )
}

struct LoadedRuntime {
    space: MemorySpace,
    path: CString,
}

/// Finds the runtimes among the shared libraries that the process has loaded.
///
/// Asking the loader by name would search the file system for each runtime that is not there.
fn loaded_runtimes() -> Vec<LoadedRuntime> {
    /// How many libraries had ever been loaded when a walk last found no runtime.
    static NONE_FOUND_AT: AtomicU64 = AtomicU64::new(0);

    #[derive(Default)]
    struct Walk {
        libraries_ever_loaded: u64,
        found: Vec<LoadedRuntime>,
    }

    /// The loader calls this for each library, until it returns 1.
    unsafe extern "C" fn note(
        object: *mut libc::dl_phdr_info,
        _: usize,
        walk: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a live record.
        let object = unsafe { &*object };
        // SAFETY: the loader passes back the pointer that `loaded_runtimes` gave it.
        let walk = unsafe { &mut *walk.cast::<Walk>() };
        // SAFETY: a name is null, or ends in NUL.
        let path = unsafe { object.dlpi_name.as_ref().map_or(c"", |start| CStr::from_ptr(start)) };
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        for (space, stem) in LIBRARIES {
            if name.starts_with(stem.as_bytes()) {
                walk.found.push(LoadedRuntime { space, path: path.into() });
            }
        }
        walk.libraries_ever_loaded = object.dlpi_adds;
        let nothing_new = object.dlpi_adds == NONE_FOUND_AT.load(Relaxed);
        nothing_new.into()
    }
    let mut walk = Walk::default();
    // SAFETY: the callback has the signature that the loader defines, and `walk` outlives its use.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut walk).cast()) };
    if walk.found.is_empty() {
        NONE_FOUND_AT.store(walk.libraries_ever_loaded, Relaxed);
    }
    walk.found
}

struct Library {
    handle: RawHandle,
}

impl Library {
    fn of(path: &CStr) -> Option<Self> {
        // SAFETY: the path ends in NUL, and with RTLD_NOLOAD no code is run.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then(|| Self { handle: handle.expose_provenance() })
    }

    fn symbol(&self, name: &CStr) -> io::Result<*mut c_void> {
        // SAFETY: the handle is open, and the name ends in NUL.
        let symbol =
            unsafe { libc::dlsym(with_exposed_provenance_mut(self.handle), name.as_ptr()) };
        if symbol.is_null() {
            Err(io::Error::other(format!("the runtime has no {name:?}")))
        } else {
            Ok(symbol)
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: this gives back the one reference that `of` took.
        unsafe { libc::dlclose(with_exposed_provenance_mut(self.handle)) };
    }
}

/// Calls a function of a runtime, with each argument's C type. A status other than 0 is an error.
macro_rules! call {
    ($library:expr, $name:literal, $($argument:expr => $form:ty),*) => {
        $library.symbol($name).and_then(|symbol| {
            // SAFETY: the types are those of the runtime's header. Every host pointer is to a local
            // or a slice of the size that is passed, and the buffer's maker vouches for the device's.
            match unsafe { std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($form),*) -> c_int>(symbol)($($argument),*) } {
                0 => Ok(()),
                status => Err(io::Error::other(format!("{} returned {status}", $name.to_string_lossy()))),
            }
        })
    };
}

struct Cuda {
    library: Library,
    context: RawHandle,
    device: c_int,
}

impl Cuda {
    /// `None` unless this runtime owns the address, or the caller has declared that it does.
    fn owning(library: Library, address: usize, is_declared: bool) -> Option<Self> {
        // From `CUpointer_attribute` and `CUmemorytype`.
        const CONTEXT: c_int = 1;
        const MEMORY_TYPE: c_int = 2;
        const IS_MANAGED: c_int = 8;
        const DEVICE_ORDINAL: c_int = 9;
        const DEVICE: u32 = 2;
        let questions = [CONTEXT, MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL];
        let mut context: RawHandle = 0;
        let mut kind: u32 = 0;
        let mut managed: u32 = 0;
        let mut device: c_int = 0;
        let mut answers: [*mut c_void; 4] = [
            (&raw mut context).cast(),
            (&raw mut kind).cast(),
            (&raw mut managed).cast(),
            (&raw mut device).cast(),
        ];
        let asked = call!(library, c"cuPointerGetAttributes", 4 => u32, questions.as_ptr() => *const c_int, answers.as_mut_ptr() => *mut *mut c_void, address => usize);
        let is_on_device = asked.is_ok() && (kind == DEVICE || managed != 0);
        (is_declared || is_on_device).then_some(Self { library, context, device: device.max(0) })
    }

    /// Runs a copy with the buffer's context current on this worker thread.
    ///
    /// Memory from a pool has no context, so it uses the primary context of its device.
    fn in_context(&self, copy: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut context = self.context;
        if self.context == 0 {
            call!(self.library, c"cuDevicePrimaryCtxRetain", &raw mut context => *mut RawHandle, self.device => c_int)?;
        }
        let copied =
            call!(self.library, c"cuCtxSetCurrent", context => RawHandle).and_then(|()| copy());
        if self.context == 0 {
            let _ = call!(self.library, c"cuDevicePrimaryCtxRelease_v2", self.device => c_int);
        }
        copied
    }

    /// If the program destroys the context, the pages stay valid, and copies are merely slower.
    fn pin(&self, pages: &mut [u8]) -> io::Result<()> {
        /// `CU_MEMHOSTREGISTER_PORTABLE`, which pins them for all contexts.
        const PORTABLE: u32 = 1;
        self.in_context(|| call!(self.library, c"cuMemHostRegister_v2", pages.as_mut_ptr() => *mut u8, pages.len() => usize, PORTABLE => u32))
    }
}

impl DeviceCopy for Cuda {
    fn to_host(&self, address: usize, host: &mut [u8]) -> io::Result<()> {
        self.in_context(|| call!(self.library, c"cuMemcpyDtoH_v2", host.as_mut_ptr() => *mut u8, address => usize, host.len() => usize))
    }

    fn to_device(&self, host: &[u8], address: usize) -> io::Result<()> {
        self.in_context(|| {
            call!(self.library, c"cuMemcpyHtoD_v2", address => usize, host.as_ptr() => *const u8, host.len() => usize)?;
            // A copy from pageable memory may return before it has reached the device.
            self.library.symbol(c"cuStreamSynchronize").map_or(Ok(()), |_| call!(self.library, c"cuStreamSynchronize", 0 => RawHandle))
        })
    }
}

struct Hip {
    library: Library,
}

impl Hip {
    // From `hipMemcpyKind`.
    const HOST_TO_DEVICE: c_int = 1;
    const DEVICE_TO_HOST: c_int = 2;

    fn owning(library: Library, address: usize, is_declared: bool) -> Option<Self> {
        const ROCM_6: c_int = 60_000_000;
        // Words of `hipPointerAttribute_t`.
        const MEMORY_TYPE: usize = 0;
        const IS_MANAGED: usize = 6;
        let mut version = 0;
        let mut attributes = CStruct::default();
        let asked = call!(library, c"hipRuntimeGetVersion", &raw mut version => *mut c_int)
            .and_then(|()| call!(library, c"hipPointerGetAttributes", &raw mut attributes => *mut CStruct, address => usize));
        if asked.is_err() {
            // Otherwise the program's next check would find this failure.
            let _ = call!(library, c"hipGetLastError",);
        }
        // ROCm 6 put a type for unregistered memory before that for the host's.
        let last_host_type = if version >= ROCM_6 { 1 } else { 0 };
        let is_on_device = asked.is_ok()
            && (attributes.words[MEMORY_TYPE] > last_host_type
                || attributes.words[IS_MANAGED] != 0);
        (is_declared || is_on_device).then_some(Self { library })
    }
}

impl DeviceCopy for Hip {
    fn to_host(&self, address: usize, host: &mut [u8]) -> io::Result<()> {
        call!(self.library, c"hipMemcpy", host.as_mut_ptr() => *mut u8, address => usize, host.len() => usize, Self::DEVICE_TO_HOST => c_int)
    }

    fn to_device(&self, host: &[u8], address: usize) -> io::Result<()> {
        call!(self.library, c"hipMemcpy", address => usize, host.as_ptr() => *const u8, host.len() => usize, Self::HOST_TO_DEVICE => c_int)
    }
}

/// A C structure, as its 32-bit words.
#[derive(Default)]
#[repr(C, align(8))]
struct CStruct {
    words: [u32; 16],
}

impl CStruct {
    /// A structure of Level Zero, which starts with its type.
    fn of_type(structure_type: u32) -> Self {
        let mut structure = Self::default();
        structure.words[0] = structure_type;
        structure
    }
}

/// Level Zero lets only an allocation's own context copy it, and cannot say which context that is.
///
/// So the program names the context, or else it must be a driver's default one.
struct LevelZero {
    library: Library,
    context: RawHandle,
}

/// A context that parcgns can get without the program's help.
#[derive(Clone, Copy)]
enum DriverContext {
    /// The program may have allocated in it.
    Default(RawHandle),
    /// Where a driver has no default. It copies nothing, but some drivers recognise all their
    /// memory through any context, and an error is better than a crash.
    OnlyForAsking(RawHandle),
}

/// What a context knows of an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Allocation {
    Unknown,
    /// Pinned memory, or shared memory that belongs to no device.
    OnHost,
    OnDevice(RawHandle),
}

impl LevelZero {
    // From `ze_structure_type_t`.
    const CONTEXT_DESC: u32 = 0xd;
    const COMMAND_QUEUE_DESC: u32 = 0xe;
    const MEMORY_ALLOCATION_PROPERTIES: u32 = 0x17;
    const INIT_DRIVER_TYPE_DESC: u32 = 0x2_0021;

    /// The loader lists its components only once it is started, and may be asked before that.
    fn is_started(library: &Library) -> bool {
        let mut components: usize = 0;
        let asked = call!(library, c"zelLoaderGetVersions", &raw mut components => *mut usize, null_mut() => *mut c_void);
        asked.is_ok() && components > 0
    }

    fn drivers(library: &Library) -> Vec<RawHandle> {
        const FLAGS: usize = 4;
        const GPU: u32 = 1;
        let mut drivers: Vec<RawHandle> = vec![0; 8];
        let mut count = drivers.len() as u32;
        // `zeDriverGet` is undefined after `zeInitDrivers`, so it is only for loaders that lack that.
        let listed = if library.symbol(c"zeInitDrivers").is_ok() {
            let mut wanted = CStruct::of_type(Self::INIT_DRIVER_TYPE_DESC);
            wanted.words[FLAGS] = GPU;
            call!(library, c"zeInitDrivers", &raw mut count => *mut u32, drivers.as_mut_ptr() => *mut RawHandle, &raw mut wanted => *mut CStruct)
        } else {
            call!(library, c"zeDriverGet", &raw mut count => *mut u32, drivers.as_mut_ptr() => *mut RawHandle)
        };
        drivers.truncate(if listed.is_ok() { count as usize } else { 0 });
        drivers
    }

    fn context_of(library: &Library, driver: RawHandle) -> Option<DriverContext> {
        type Getter = unsafe extern "C" fn(RawHandle) -> RawHandle;
        // SAFETY: the type is that of the runtime's header, and the driver is one that it has listed.
        let get = |symbol| unsafe { std::mem::transmute::<*mut c_void, Getter>(symbol)(driver) };
        let mut context = library.symbol(c"zeDriverGetDefaultContext").map_or(0, get);
        if context != 0 {
            return Some(DriverContext::Default(context));
        }
        call!(library, c"zeContextCreate", driver => RawHandle, &CStruct::of_type(Self::CONTEXT_DESC) => &CStruct, &raw mut context => *mut RawHandle).ok()?;
        Some(DriverContext::OnlyForAsking(context))
    }

    /// `None` unless a driver's context knows the address.
    fn owning(library: Library, address: usize, is_declared: bool) -> Result<Option<Self>> {
        static CONTEXTS: OnceLock<Vec<DriverContext>> = OnceLock::new();
        if !Self::is_started(&library) {
            return Ok(None);
        }
        let contexts = CONTEXTS.get_or_init(|| {
            let drivers = Self::drivers(&library).into_iter();
            drivers.filter_map(|driver| Self::context_of(&library, driver)).collect()
        });
        let needs_copies = |context: RawHandle| match Self::ask(&library, context, address) {
            Allocation::Unknown => false,
            Allocation::OnHost => is_declared,
            Allocation::OnDevice(_) => true,
        };
        let mut is_in_other_context = is_declared;
        for &known in contexts {
            match known {
                DriverContext::Default(context) if needs_copies(context) => {
                    return Ok(Some(Self { library, context }));
                }
                DriverContext::Default(_) => {}
                DriverContext::OnlyForAsking(context) => {
                    is_in_other_context |= needs_copies(context)
                }
            }
        }
        ensure!(
            !is_in_other_context,
            InvalidArgument,
            "a buffer in Level Zero memory is not of a driver's default context; name its context with DeviceBuffer::in_level_zero_context or parcgns_set_level_zero_context"
        );
        Ok(None)
    }

    fn ask(library: &Library, context: RawHandle, address: usize) -> Allocation {
        /// The word of the allocation's properties that holds its `ze_memory_type_t`.
        const MEMORY_TYPE: usize = 4;
        const UNKNOWN: u32 = 0;
        const DEVICE: u32 = 2;
        const SHARED: u32 = 3;
        let mut properties = CStruct::of_type(Self::MEMORY_ALLOCATION_PROPERTIES);
        let mut device: RawHandle = 0;
        let asked = call!(library, c"zeMemGetAllocProperties", context => RawHandle, address => usize, &raw mut properties => *mut CStruct, &raw mut device => *mut RawHandle);
        match asked.map_or(UNKNOWN, |()| properties.words[MEMORY_TYPE]) {
            UNKNOWN => Allocation::Unknown,
            DEVICE => Allocation::OnDevice(device),
            SHARED if device != 0 => Allocation::OnDevice(device),
            _ => Allocation::OnHost,
        }
    }

    /// Nothing if the host can reach the address itself.
    fn device_of(&self, address: usize) -> io::Result<Option<RawHandle>> {
        match Self::ask(&self.library, self.context, address) {
            Allocation::OnDevice(device) => Ok(Some(device)),
            Allocation::OnHost => Ok(None),
            Allocation::Unknown => Err(io::Error::other(
                "it was not allocated in the Level Zero context that is named",
            )),
        }
    }

    fn copy(&self, device: RawHandle, to: usize, from: usize, len: usize) -> io::Result<()> {
        const MODE: usize = 7;
        const SYNCHRONOUS: u32 = 1;
        let mut queue = CStruct::of_type(Self::COMMAND_QUEUE_DESC);
        queue.words[MODE] = SYNCHRONOUS;
        let mut list: RawHandle = 0;
        call!(self.library, c"zeCommandListCreateImmediate", self.context => RawHandle, device => RawHandle, &queue => &CStruct, &raw mut list => *mut RawHandle)?;
        let copied = call!(self.library, c"zeCommandListAppendMemoryCopy", list => RawHandle, to => usize, from => usize, len => usize, null_mut() => *mut c_void, 0 => u32, null() => *const c_void);
        copied.and(call!(self.library, c"zeCommandListDestroy", list => RawHandle))
    }
}

impl DeviceCopy for LevelZero {
    fn to_host(&self, address: usize, host: &mut [u8]) -> io::Result<()> {
        match self.device_of(address)? {
            Some(device) => {
                self.copy(device, host.as_mut_ptr().expose_provenance(), address, host.len())
            }
            None => host_copier().to_host(address, host),
        }
    }

    fn to_device(&self, host: &[u8], address: usize) -> io::Result<()> {
        match self.device_of(address)? {
            Some(device) => {
                self.copy(device, address, host.as_ptr().expose_provenance(), host.len())
            }
            None => host_copier().to_device(host, address),
        }
    }
}

/// For a [`DeviceBuffer`](super::DeviceBuffer) that turns out to be in ordinary memory.
pub(super) fn host_copier() -> Arc<dyn DeviceCopy> {
    struct Plain;
    impl DeviceCopy for Plain {
        fn to_host(&self, address: usize, host: &mut [u8]) -> io::Result<()> {
            // SAFETY: the buffer's maker vouches for these bytes, and `host` is our own.
            unsafe {
                host.as_mut_ptr()
                    .copy_from_nonoverlapping(with_exposed_provenance(address), host.len())
            };
            Ok(())
        }

        fn to_device(&self, host: &[u8], address: usize) -> io::Result<()> {
            // SAFETY: as above.
            unsafe {
                host.as_ptr()
                    .copy_to_nonoverlapping(with_exposed_provenance_mut(address), host.len())
            };
            Ok(())
        }
    }
    Arc::new(Plain)
}
