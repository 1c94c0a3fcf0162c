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
use crate::error::{Result, error};

type Handle = usize;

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
    let stated = space != MemorySpace::Auto;
    let ask = |(kind, path): (MemorySpace, CString)| -> Option<Arc<dyn DeviceCopy>> {
        let library = Library::of(&path)?;
        match kind {
            MemorySpace::Cuda => Some(Arc::new(Cuda::owning(library, address, stated)?)),
            MemorySpace::Hip => Some(Arc::new(Hip::owning(library, address, stated)?)),
            _ => Some(Arc::new(LevelZero::owning(library, address, stated)?)),
        }
    };
    match loaded().into_iter().filter(|(kind, _)| !stated || *kind == space).find_map(ask) {
        None if stated => Err(error!(
            InvalidArgument,
            "a buffer is said to be in {space:?} memory, but this process has not started that runtime"
        )),
        found => Ok(found),
    }
}

/// Asking the loader by name would search the file system for each runtime that is not there.
fn loaded() -> Vec<(MemorySpace, CString)> {
    /// How many objects had ever been loaded when a walk last found no runtime.
    static FRUITLESS_AT: AtomicU64 = AtomicU64::new(0);
    type Walk = (u64, Vec<(MemorySpace, CString)>);
    unsafe extern "C" fn note(
        object: *mut libc::dl_phdr_info,
        _: usize,
        walk: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a live record, and back the pair that `loaded` gave it.
        let (object, (loads, found)) = unsafe { (&*object, &mut *walk.cast::<Walk>()) };
        // SAFETY: a name is null, or ends in NUL.
        let path = unsafe { object.dlpi_name.as_ref().map_or(c"", |start| CStr::from_ptr(start)) };
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        found.extend(
            LIBRARIES
                .iter()
                .filter(|(_, stem)| name.starts_with(stem.as_bytes()))
                .map(|(kind, _)| (*kind, path.into())),
        );
        *loads = object.dlpi_adds;
        (*loads == FRUITLESS_AT.load(Relaxed)).into()
    }
    let mut walk = Walk::default();
    // SAFETY: the callback has the signature that the loader defines, and `walk` outlives its use.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut walk).cast()) };
    if walk.1.is_empty() {
        FRUITLESS_AT.store(walk.0, Relaxed);
    }
    walk.1
}

struct Library(Handle);

impl Library {
    fn of(path: &CStr) -> Option<Self> {
        // SAFETY: the path ends in NUL, and with RTLD_NOLOAD no code is run.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then(|| Self(handle.expose_provenance()))
    }

    fn symbol(&self, name: &CStr) -> io::Result<*mut c_void> {
        // SAFETY: the handle is open, and the name ends in NUL.
        let symbol = unsafe { libc::dlsym(with_exposed_provenance_mut(self.0), name.as_ptr()) };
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
        unsafe { libc::dlclose(with_exposed_provenance_mut(self.0)) };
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
    context: Handle,
    device: c_int,
}

impl Cuda {
    fn owning(library: Library, address: usize, stated: bool) -> Option<Self> {
        const CONTEXT_TYPE_MANAGED_ORDINAL: [c_int; 4] = [1, 2, 8, 9];
        const DEVICE: u32 = 2;
        let (mut context, mut kind, mut managed, mut device): (Handle, u32, u32, c_int) =
            (0, 0, 0, 0);
        let mut answers: [*mut c_void; 4] = [
            (&raw mut context).cast(),
            (&raw mut kind).cast(),
            (&raw mut managed).cast(),
            (&raw mut device).cast(),
        ];
        let asked = call!(library, c"cuPointerGetAttributes", 4 => u32, CONTEXT_TYPE_MANAGED_ORDINAL.as_ptr() => *const c_int, answers.as_mut_ptr() => *mut *mut c_void, address => usize);
        (stated || (asked.is_ok() && (kind == DEVICE || managed != 0))).then_some(Self {
            library,
            context,
            device: device.max(0),
        })
    }

    /// Runs a copy on a thread of our own. Memory from a pool has no context, and gets its device's.
    fn in_context(&self, copy: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut context = self.context;
        if self.context == 0 {
            call!(self.library, c"cuDevicePrimaryCtxRetain", &raw mut context => *mut Handle, self.device => c_int)?;
        }
        let copied =
            call!(self.library, c"cuCtxSetCurrent", context => Handle).and_then(|()| copy());
        if self.context == 0 {
            let _ = call!(self.library, c"cuDevicePrimaryCtxRelease_v2", self.device => c_int);
        }
        copied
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
            self.library.symbol(c"cuStreamSynchronize").map_or(Ok(()), |_| call!(self.library, c"cuStreamSynchronize", 0 => Handle))
        })
    }
}

struct Hip(Library);

impl Hip {
    fn owning(library: Library, address: usize, stated: bool) -> Option<Self> {
        const ROCM_6: c_int = 60_000_000;
        // The type, the device, two pointers, whether it is managed, flags, and room to grow.
        let (mut version, mut attributes) = (0, Aligned([0; 16]));
        let asked = call!(library, c"hipRuntimeGetVersion", &raw mut version => *mut c_int)
            .and_then(|()| call!(library, c"hipPointerGetAttributes", &raw mut attributes => *mut Aligned, address => usize));
        if asked.is_err() {
            // Otherwise the program's next check would find this failure.
            let _ = call!(library, c"hipGetLastError",);
        }
        let on_host = if version >= ROCM_6 { attributes.0[0] <= 1 } else { attributes.0[0] == 0 };
        (stated || (asked.is_ok() && (!on_host || attributes.0[6] != 0))).then_some(Self(library))
    }
}

impl DeviceCopy for Hip {
    fn to_host(&self, address: usize, host: &mut [u8]) -> io::Result<()> {
        call!(self.0, c"hipMemcpy", host.as_mut_ptr() => *mut u8, address => usize, host.len() => usize, 2 => c_int)
    }

    fn to_device(&self, host: &[u8], address: usize) -> io::Result<()> {
        call!(self.0, c"hipMemcpy", address => usize, host.as_ptr() => *const u8, host.len() => usize, 1 => c_int)
    }
}

/// A C structure, as its 32-bit words.
#[repr(C, align(8))]
struct Aligned([u32; 16]);

impl Aligned {
    /// A structure of Level Zero, which starts with its type.
    fn of_type(structure_type: u32) -> Self {
        Self(std::array::from_fn(|word| if word == 0 { structure_type } else { 0 }))
    }
}

struct LevelZero {
    library: Library,
    context: Handle,
    device: Handle,
}

impl LevelZero {
    /// A context for each driver. They are made once, as soon as the program has started the runtime.
    fn contexts(library: &Library) -> Option<&'static [(Handle, Handle)]> {
        static CONTEXTS: OnceLock<Vec<(Handle, Handle)>> = OnceLock::new();
        let (mut drivers, mut count): ([Handle; 8], u32) = ([0; 8], 8);
        call!(library, c"zeDriverGet", &raw mut count => *mut u32, drivers.as_mut_ptr() => *mut Handle).ok()?;
        let create = |&driver: &Handle| {
            let mut context: Handle = 0;
            let created = call!(library, c"zeContextCreate", driver => Handle, &Aligned::of_type(0xd) => &Aligned, &raw mut context => *mut Handle);
            created.ok().map(|()| (driver, context))
        };
        Some(
            CONTEXTS
                .get_or_init(|| drivers.iter().take(count as usize).filter_map(create).collect()),
        )
    }

    fn owning(library: Library, address: usize, stated: bool) -> Option<Self> {
        const DEVICE_OR_SHARED: [u32; 2] = [2, 3];
        let contexts = Self::contexts(&library)?;
        let knows = |&(driver, context): &(Handle, Handle)| {
            let (mut properties, mut device): (_, Handle) = (Aligned::of_type(0x17), 0);
            call!(library, c"zeMemGetAllocProperties", context => Handle, address => usize, &raw mut properties => *mut Aligned, &raw mut device => *mut Handle).ok()?;
            DEVICE_OR_SHARED.contains(&properties.0[4]).then_some((driver, context, device))
        };
        let first =
            contexts.first().filter(|_| stated).map(|&(driver, context)| (driver, context, 0));
        let (driver, context, mut device) = contexts.iter().find_map(knows).or(first)?;
        if device == 0 {
            call!(library, c"zeDeviceGet", driver => Handle, &mut 1 => &mut u32, &raw mut device => *mut Handle).ok()?;
        }
        Some(Self { library, context, device })
    }

    fn copy(&self, to: usize, from: usize, len: usize) -> io::Result<()> {
        const MODE: usize = 7;
        const SYNCHRONOUS: u32 = 1;
        let (mut queue, mut list): (_, Handle) = (Aligned::of_type(0xe), 0);
        queue.0[MODE] = SYNCHRONOUS;
        call!(self.library, c"zeCommandListCreateImmediate", self.context => Handle, self.device => Handle, &queue => &Aligned, &raw mut list => *mut Handle)?;
        let copied = call!(self.library, c"zeCommandListAppendMemoryCopy", list => Handle, to => usize, from => usize, len => usize, null_mut() => *mut c_void, 0 => u32, null() => *const c_void);
        copied.and(call!(self.library, c"zeCommandListDestroy", list => Handle))
    }
}

impl DeviceCopy for LevelZero {
    fn to_host(&self, address: usize, host: &mut [u8]) -> io::Result<()> {
        self.copy(host.as_mut_ptr().expose_provenance(), address, host.len())
    }

    fn to_device(&self, host: &[u8], address: usize) -> io::Result<()> {
        self.copy(address, host.as_ptr().expose_provenance(), host.len())
    }
}

/// For a [`DeviceBuffer`](super::DeviceBuffer) that turns out to be in ordinary memory.
pub(super) fn within_the_host() -> Arc<dyn DeviceCopy> {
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
