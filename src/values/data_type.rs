//! The types that a node can store, and the Rust types that stand for them.

use std::fmt;

use num_complex::Complex;
use serde::{Deserialize, Serialize};

/// The type of a node's values, named by its CGNS code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DataType {
    /// `i32`.
    I4,
    /// `i64`.
    I8,
    /// `u32`.
    U4,
    /// `u64`.
    U8,
    /// `f32`.
    R4,
    /// `f64`.
    R8,
    /// `Complex<f32>`.
    X4,
    /// `Complex<f64>`.
    X8,
    /// Text, read as `u8`.
    C1,
    /// Bytes, read as `u8`.
    B1,
}

const CODES: [&str; DataType::ALL.len()] =
    ["I4", "I8", "U4", "U8", "R4", "R8", "X4", "X8", "C1", "B1"];

impl DataType {
    pub(crate) const ALL: [Self; 10] = [
        Self::I4,
        Self::I8,
        Self::U4,
        Self::U8,
        Self::R4,
        Self::R8,
        Self::X4,
        Self::X8,
        Self::C1,
        Self::B1,
    ];

    /// The size of one value in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::C1 | Self::B1 => 1,
            Self::I4 | Self::U4 | Self::R4 => 4,
            Self::I8 | Self::U8 | Self::R8 | Self::X4 => 8,
            Self::X8 => 16,
        }
    }

    pub(crate) fn code(self) -> &'static str {
        CODES[self as usize]
    }

    #[inline]
    pub(crate) fn of_code(code: &[u8]) -> Option<Self> {
        CODES.iter().position(|known| known.as_bytes() == code).map(|position| Self::ALL[position])
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::I4 | Self::I8 | Self::U4 | Self::U8)
    }

    pub(crate) fn is_real(self) -> bool {
        matches!(self, Self::R4 | Self::R8)
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::X4 | Self::X8)
    }

    /// Whether values of the two types are the same bytes.
    pub(crate) fn same_bytes(self, other: Self) -> bool {
        self == other || (self.size() == 1 && other.size() == 1)
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.code())
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// A Rust type that values are read as and written from.
///
/// Integers convert to any other integer type, and a value that does not fit is an error. They
/// also convert to reals. Reals convert to reals, and complex numbers to complex numbers, with
/// IEEE rounding. Nothing else converts.
pub trait Value: sealed::Sealed + PartialEq + fmt::Debug + Send + Sync {
    /// The type under which values of this type are stored.
    const TYPE: DataType;
}

macro_rules! values {
    ($($rust:ty => $code:ident),+) => {$(
        impl sealed::Sealed for $rust {}
        impl Value for $rust {
            const TYPE: DataType = DataType::$code;
        }
    )+};
}

values!(i32 => I4, i64 => I8, u32 => U4, u64 => U8, f32 => R4, f64 => R8, u8 => C1);
values!(Complex<f32> => X4, Complex<f64> => X8);

/// The types of vertex and element numbers: `i32` and `i64`.
pub trait Integer: Value + Ord + From<i32> + Into<i64> + TryFrom<i64> {}

impl Integer for i32 {}
impl Integer for i64 {}

/// Evaluates `$body` with `$T` as the Rust type of a stored type.
#[cfg(any(feature = "cli", feature = "c-library"))]
macro_rules! with_type {
    ($data_type:expr, $T:ident => $body:expr) => {
        $crate::values::with_type!(@each $data_type, $T, $body,
            I4 i32, I8 i64, U4 u32, U8 u64, R4 f32, R8 f64, C1 u8, B1 u8,
            X4 num_complex::Complex<f32>, X8 num_complex::Complex<f64>)
    };
    (@each $data_type:expr, $T:ident, $body:expr, $($code:ident $rust:ty),+) => {
        match $data_type {$(
            $crate::values::DataType::$code => {
                type $T = $rust;
                $body
            }
        )+}
    };
}

#[cfg(any(feature = "cli", feature = "c-library"))]
pub(crate) use with_type;
