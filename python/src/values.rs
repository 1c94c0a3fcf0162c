//! NumPy's arrays as views, of the Rust type that their dtype stands for.

use numpy::ndarray::ArrayViewD;
use numpy::{
    Element, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use parcgns::DataType;
use pyo3::prelude::*;

use crate::call::refused;

pub type AnyArray<'py> = Bound<'py, PyUntypedArray>;

/// The dtype for each type of CGNS, as NumPy spells it.
pub const DTYPES: [(DataType, &str); 10] = [
    (DataType::I4, "i4"),
    (DataType::I8, "i8"),
    (DataType::U4, "u4"),
    (DataType::U8, "u8"),
    (DataType::R4, "f4"),
    (DataType::R8, "f8"),
    (DataType::X4, "c8"),
    (DataType::X8, "c16"),
    (DataType::C1, "S1"),
    (DataType::B1, "u1"),
];

pub fn dtype_of(stored: DataType) -> &'static str {
    DTYPES.iter().find(|(known, _)| *known == stored).map_or("u1", |(_, dtype)| dtype)
}

/// The address of an array's first value.
pub fn address(array: &AnyArray<'_>) -> *mut u8 {
    // SAFETY: the object is a live NumPy array.
    unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast() }
}

/// The type of an array that Rust can view as it lies in memory.
pub fn viewable_type(array: &AnyArray<'_>) -> Option<DataType> {
    let dtype = array.dtype();
    let size = dtype.itemsize();
    let is_this = |(stored, name): &&(DataType, &str)| {
        name.as_bytes()[0] == dtype.kind() && stored.size() == size
    };
    let (stored, _) = DTYPES.iter().find(is_this)?;
    // NumPy calls an empty array aligned, wherever it lies.
    let is_aligned = address(array).addr().is_multiple_of(dtype.alignment());
    let is_regular = is_aligned && array.strides().iter().all(|stride| stride % size as isize == 0);
    (is_regular && array.ndim() <= 32 && dtype.is_native_byteorder() != Some(false))
        .then_some(*stored)
}

pub fn type_of(array: &AnyArray<'_>) -> PyResult<DataType> {
    viewable_type(array).ok_or_else(|| {
        refused(format!("values of the dtype {} cannot be used", array.dtype())).into()
    })
}

/// The same memory, with characters as bytes.
pub fn typed<'py, T: Element>(array: &AnyArray<'py>) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let is_text = array.dtype().kind() == b'S';
    let array =
        if is_text { array.call_method1("view", ("u1",))? } else { array.clone().into_any() };
    Ok(array.cast_into()?)
}

/// A view of values that stay where they are while `array` is borrowed.
pub fn view<'a, T: Element>(array: &'a AnyArray<'_>) -> PyResult<ArrayViewD<'a, T>> {
    type_of(array)?;
    // SAFETY: the values are aligned, and NumPy does not move those of an array that others refer to.
    // As in NumPy's own calls, a program must not change them from another thread.
    Ok(unsafe { typed::<T>(array)?.as_raw_array().deref_into_view() })
}

/// Runs `$body` with `$T` as the Rust type of a `DataType`.
macro_rules! with_type {
    ($stored:expr, $T:ident => $body:expr) => {
        $crate::values::with_type!(@each $stored, $T, $body, u8;
            I4 i32, I8 i64, U4 u32, U8 u64, R4 f32, R8 f64, X4 numpy::Complex32, X8 numpy::Complex64)
    };
    (@each $stored:expr, $T:ident, $body:expr, $otherwise:ty; $($code:ident $rust:ty),+) => {
        match $stored {
            $(parcgns::DataType::$code => {
                type $T = $rust;
                $body
            })+
            _ => {
                type $T = $otherwise;
                $body
            }
        }
    };
}

/// Likewise for the types of a mesh's values. Any other array then fails to convert.
macro_rules! with_number {
    ($stored:expr, $T:ident => $body:expr) => {
        $crate::values::with_type!(@each $stored, $T, $body, f64; I4 i32, I8 i64, R4 f32)
    };
}

/// Likewise for vertex numbers.
macro_rules! with_integer {
    ($stored:expr, $T:ident => $body:expr) => {
        $crate::values::with_type!(@each $stored, $T, $body, i64; I4 i32)
    };
}

pub(crate) use {with_integer, with_number, with_type};

/// The values of an array in C order.
pub fn slice<'a, T: Element>(array: &'a AnyArray<'_>) -> PyResult<&'a [T]> {
    view(array)?.to_slice().ok_or_else(|| refused("the values must be contiguous").into())
}

/// Numbers as `int64`, which is what NumPy indexes with.
pub fn indices(py: Python<'_>, numbers: impl IntoIterator<Item = usize>) -> Bound<'_, PyAny> {
    numpy::PyArray1::from_iter(py, numbers.into_iter().map(|number| number as i64)).into_any()
}

pub fn reals(py: Python<'_>, values: impl IntoIterator<Item = f64>) -> Bound<'_, PyAny> {
    numpy::PyArray1::from_iter(py, values).into_any()
}
