//! The arguments of exported functions. Only C makes values of these types.
//!
//! Every dereference of a caller's pointer is here. It rests on the interface's contract: a
//! pointer is null, or valid during the call for as many values as the function's manual says.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::settings::{CopyFunction, Handler};
use crate::error::{Result, ensure, error};
use crate::plan::volume;
use crate::sids::Caller;
use crate::values::{DataType, Value};

#[cfg(feature = "index32")]
pub(super) type Index = i32;
#[cfg(not(feature = "index32"))]
pub(super) type Index = i64;

/// The type in which the library stores numbers of vertices and elements.
pub(super) const INDEX: DataType = Index::TYPE;
pub(super) const CALLER: Caller = Caller::Libcgns { index_type: INDEX };
/// The size of a buffer for a name, with its NUL.
pub(super) const NAME_ROOM: usize = 33;

/// An argument as C passes it, which is checked and turned into what a function's body gets.
pub(super) trait Argument: Sized {
    type Accepted;

    fn accept(self, name: &'static str) -> Result<Self::Accepted>;

    fn file_number(&self) -> Option<c_int> {
        None
    }
}

macro_rules! plain_arguments {
    ($($form:ty),+) => {$(
        impl Argument for $form {
            type Accepted = Self;

            fn accept(self, _: &'static str) -> Result<Self> {
                Ok(self)
            }
        }
    )+};
}
plain_arguments!(c_int, f32, f64, Option<Handler>, Option<CopyFunction>);
#[cfg(feature = "mpi-direct")]
plain_arguments!(mpi::ffi::MPI_Comm, mpi::ffi::MPI_Info);

/// `cgsize_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Size {
    value: Index,
}

impl Size {
    #[allow(clippy::useless_conversion, reason = "the width depends on the build")]
    fn get(self) -> i64 {
        self.value.into()
    }
}

impl Argument for Size {
    type Accepted = i64;

    fn accept(self, _: &'static str) -> Result<i64> {
        Ok(self.get())
    }
}

/// A string that must be there.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Text {
    start: In<c_char>,
}

impl Argument for Text {
    type Accepted = &'static [u8];

    fn accept(self, name: &'static str) -> Result<&'static [u8]> {
        self.start.accept(name)?.text().ok_or_else(|| null(name))
    }
}

/// The name or path of a node. Blanks around it do not count.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Name {
    start: In<c_char>,
}

impl Argument for Name {
    type Accepted = String;

    fn accept(self, name: &'static str) -> Result<String> {
        self.start.accept(name)?.name()
    }
}

fn null(name: &str) -> crate::error::Error {
    error!(InvalidArgument, "the argument `{name}` is a null pointer")
}

/// Values that the caller gives. Null is an error once any are needed.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct In<T> {
    start: *const T,
}

/// A place for a result, which must be there.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Out<T> {
    start: *mut T,
}

/// Room for values. Null is an error once any are stored.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Ptr<T> {
    start: *mut T,
}

pub(super) type Data = In<Void>;
pub(super) type Buffer = Ptr<Void>;

/// `void`, in a form that can be copied.
#[derive(Clone, Copy)]
pub(super) struct Void;

/// An accepted [`In`], with the name of its argument for messages.
pub(super) struct Input<T> {
    start: *const T,
    name: &'static str,
}

/// An accepted [`Out`] or [`Ptr`].
pub(super) struct Output<T> {
    start: *mut T,
    name: &'static str,
}

impl<T> Clone for Input<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Input<T> {}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Output<T> {}

impl<T> Argument for In<T> {
    type Accepted = Input<T>;

    fn accept(self, name: &'static str) -> Result<Input<T>> {
        Ok(Input { start: self.start, name })
    }
}

impl<T> Argument for Ptr<T> {
    type Accepted = Output<T>;

    fn accept(self, name: &'static str) -> Result<Output<T>> {
        Ok(Output { start: self.start, name })
    }
}

impl<T> Argument for Out<T> {
    type Accepted = Output<T>;

    fn accept(self, name: &'static str) -> Result<Output<T>> {
        if self.start.is_null() { Err(null(name)) } else { Ok(Output { start: self.start, name }) }
    }
}

/// The size in bytes of `len` values at `start`, if they can be there.
fn extent(start: *const c_void, name: &str, len: u64, size: usize, align: usize) -> Result<usize> {
    if len > 0 && start.is_null() {
        return Err(null(name));
    }
    ensure!(
        len == 0 || start.addr().is_multiple_of(align),
        InvalidArgument,
        "the argument `{name}` is not aligned for its type"
    );
    volume(&[len, size as u64]).map(|bytes| bytes as usize)
}

fn alignment(data_type: DataType) -> usize {
    if data_type.is_complex() { data_type.size() / 2 } else { data_type.size() }
}

impl<T> Input<T> {
    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    pub fn address(&self) -> usize {
        self.start.expose_provenance()
    }

    pub fn slice(&self, len: u64) -> Result<&'static [T]> {
        match extent(self.start.cast(), self.name, len, size_of::<T>(), align_of::<T>())? {
            0 => Ok(&[]),
            // SAFETY: the pointer is aligned and not null; the contract gives the rest.
            _ => Ok(unsafe { std::slice::from_raw_parts(self.start, len as usize) }),
        }
    }

    pub fn cast<U>(&self) -> Input<U> {
        Input { start: self.start.cast(), name: self.name }
    }

    pub fn bytes(&self, data_type: DataType, len: u64) -> Result<&'static [u8]> {
        let size =
            extent(self.start.cast(), self.name, len, data_type.size(), alignment(data_type))?;
        self.cast().slice(size as u64)
    }

    pub fn after(&self, data_type: DataType, len: u64) -> Self {
        let bytes = if self.is_null() { 0 } else { len as usize * data_type.size() };
        Self { start: self.start.wrapping_byte_add(bytes), name: self.name }
    }
}

impl Input<c_char> {
    pub fn text(&self) -> Option<&'static [u8]> {
        // SAFETY: by the contract, the string ends in NUL.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.start) }.to_bytes())
    }

    pub fn name(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.text().ok_or_else(|| null(self.name))?).trim().to_owned())
    }

    pub fn path(&self) -> Result<PathBuf> {
        Ok(OsStr::from_bytes(self.text().ok_or_else(|| null(self.name))?).into())
    }
}

impl Input<Size> {
    pub fn numbers(&self, len: usize) -> Result<Vec<i64>> {
        Ok(self.slice(len as u64)?.iter().map(|size| size.get()).collect())
    }

    pub fn counts(&self, len: usize) -> Result<Vec<u64>> {
        let numbers = self.numbers(len)?;
        let counts: Result<Vec<u64>, _> = numbers.iter().map(|&number| number.try_into()).collect();
        counts.map_err(|_| {
            error!(InvalidArgument, "the argument `{}` has a negative size: {numbers:?}", self.name)
        })
    }
}

/// How a C type holds a Rust value.
pub(super) trait Holds<V>: Sized {
    fn hold(value: V) -> Result<Self>;
}

macro_rules! holds_numbers {
    ($($rust:ty),+) => {$(
        impl Holds<$rust> for c_int {
            fn hold(value: $rust) -> Result<Self> {
                (value as i128).try_into().map_err(|_| error!(Conversion, "{value} does not fit an int"))
            }
        }

        impl Holds<$rust> for Size {
            fn hold(value: $rust) -> Result<Self> {
                let narrow = (value as i128).try_into().map(|value| Size { value });
                narrow.map_err(|_| error!(Conversion, "{value} does not fit this build's cgsize_t, {INDEX}"))
            }
        }
    )+};
}
holds_numbers!(bool, i32, i64, u64, usize);

impl Holds<f64> for f64 {
    fn hold(value: f64) -> Result<Self> {
        Ok(value)
    }
}

impl Holds<i64> for i64 {
    fn hold(value: i64) -> Result<Self> {
        Ok(value)
    }
}

impl Holds<f32> for f32 {
    fn hold(value: f32) -> Result<Self> {
        Ok(value)
    }
}

impl<T> Output<T> {
    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    pub fn set<V>(&self, value: V) -> Result<()>
    where
        T: Holds<V>,
    {
        self.fill([value])
    }

    pub fn fill<V>(&self, values: impl IntoIterator<Item = V>) -> Result<()>
    where
        T: Holds<V>,
    {
        self.store(values.into_iter().map(T::hold).collect::<Result<_>>()?)
    }

    /// Like [`fill`](Self::fill) for many values, and returns their number. A failure leaves some stored.
    pub fn fill_counting<V>(&self, values: impl Iterator<Item = V>) -> Result<usize>
    where
        T: Holds<V>,
    {
        extent(self.start.cast(), self.name, 1, size_of::<T>(), align_of::<T>())?;
        values.map(T::hold).try_fold(0, |count, value| {
            // SAFETY: the pointer is aligned and not null; the contract gives the rest.
            unsafe { self.start.add(count).write(value?) };
            Ok(count + 1)
        })
    }

    fn store(&self, values: Vec<T>) -> Result<()> {
        extent(self.start.cast(), self.name, values.len() as u64, size_of::<T>(), align_of::<T>())?;
        for (position, value) in values.into_iter().enumerate() {
            // SAFETY: the pointer is aligned and not null; the contract gives the rest.
            unsafe { self.start.add(position).write(value) };
        }
        Ok(())
    }

    pub fn cast<U>(&self) -> Output<U> {
        Output { start: self.start.cast(), name: self.name }
    }

    /// For a pointer that the standard declares without `const`, though it is only read.
    pub fn as_input(&self) -> Input<T> {
        Input { start: self.start, name: self.name }
    }

    pub fn address(&self) -> *mut T {
        self.start
    }

    pub fn bytes(&self, data_type: DataType, len: u64) -> Result<&'static mut [u8]> {
        match extent(self.start.cast(), self.name, len, data_type.size(), alignment(data_type))? {
            0 => Ok(&mut []),
            // SAFETY: the pointer is not null; the contract gives the rest, and that it is not shared.
            size => Ok(unsafe { std::slice::from_raw_parts_mut(self.start.cast(), size) }),
        }
    }

    pub fn after(&self, data_type: DataType, len: u64) -> Self {
        Self { start: self.as_input().after(data_type, len).start.cast_mut(), name: self.name }
    }
}

impl<T: Copy + 'static> Output<Ptr<T>> {
    /// The buffer at this position in a list of them.
    pub fn entry(&self, position: usize) -> Result<Output<T>> {
        self.as_input().slice(position as u64 + 1)?[position].accept(self.name)
    }
}

impl Output<c_char> {
    pub fn name(&self, name: &str) -> Result<()> {
        self.text(name, NAME_ROOM)
    }

    /// Copies text into a buffer to which the standard gives `room` bytes.
    pub fn text(&self, text: &str, room: usize) -> Result<()> {
        ensure!(
            text.len() < room,
            Limit,
            "{text:.200} does not fit the {room} bytes of `{}`",
            self.name
        );
        self.cast().store([text.as_bytes(), &[0]].concat())
    }
}

impl<T: Copy> Output<Ptr<T>> {
    /// Hands over a copy of the values, for the caller to release with `cg_free`.
    pub fn allocate_values(&self, values: &[T]) -> Result<()> {
        let size = size_of_val(values);
        // SAFETY: `malloc` takes any size, and aligns its result for any type of C.
        let copy = Output::<T> { start: unsafe { libc::malloc(size) }.cast(), name: self.name };
        ensure!(!copy.is_null(), Limit, "there is no memory for {size} bytes");
        copy.store(values.to_vec())?;
        self.store(vec![Ptr { start: copy.start }])
    }
}

impl Output<Ptr<c_char>> {
    /// Likewise for a text, which gets its NUL.
    pub fn allocate(&self, text: &[u8]) -> Result<()> {
        self.cast::<Ptr<u8>>().allocate_values(&[text, &[0]].concat())
    }
}
