//! The enumerations of `cgnslib.h`.

use std::ffi::c_int;
use std::marker::PhantomData;

use super::pointers::{Argument, Holds};
use crate::error::{Error, Result, error};
use crate::sids::{ElementType, Word, words};
use crate::values::DataType;

words! {
    /// `SimulationType_t`.
    Simulation "" { TimeAccurate, NonTimeAccurate, Null, UserDefined }
}
words! {
    /// `PointSetType_t`. Each is also the name of its node.
    SetKind "" { PointList, PointListDonor, PointRange, PointRangeDonor, ElementRange, ElementList, CellListDonor, Null, UserDefined }
}
words! {
    /// `BCDataType_t`.
    DataKind "" { Dirichlet, Neumann, Null, UserDefined }
}
words! {
    /// `RigidGridMotionType_t`.
    RigidMotion "" { ConstantRate, VariableRate, Null, UserDefined }
}
words! {
    /// `ArbitraryGridMotionType_t`.
    ArbitraryMotion "" { NonDeformingGrid, DeformingGrid, Null, UserDefined }
}
words! {
    /// `WallFunctionType_t`.
    WallFunction "" { Generic, Null, UserDefined }
}
words! {
    /// `AreaType_t`.
    Area "" { Bleed = "BleedArea", Capture = "CaptureArea", Null, UserDefined }
}
words! {
    /// `AverageInterfaceType_t`.
    Average "Average" { All, Circumferential, Radial, I, J, K, Null = "Null", UserDefined = "UserDefined" }
}

/// A value of an enumeration, as its number.
#[repr(transparent)]
pub(super) struct Code<W>(c_int, PhantomData<W>);

pub(super) trait Coded: Sized {
    fn code(self) -> Option<c_int>;
    fn decode(code: c_int) -> Option<Self>;
}

impl<W: Coded> Argument for Code<W> {
    type Accepted = W;

    fn accept(self, name: &'static str) -> Result<W> {
        W::decode(self.0).ok_or_else(|| unusable(name, self.0))
    }
}

pub(super) fn unusable(name: &str, code: c_int) -> Error {
    error!(InvalidArgument, "the argument `{name}` cannot be {code}")
}

/// What has no code is `UserDefined`.
impl<W: Coded> Holds<W> for Code<W> {
    fn hold(value: W) -> Result<Self> {
        Ok(Self(value.code().unwrap_or(1), PhantomData))
    }
}

/// Nothing is `Null`.
impl<W: Coded> Holds<Option<W>> for Code<W> {
    fn hold(value: Option<W>) -> Result<Self> {
        value.map_or(Ok(Self(0, PhantomData)), Self::hold)
    }
}

/// For an argument that the function ignores, or decodes only if it needs it.
#[repr(transparent)]
pub(super) struct Unchecked<W>(Code<W>);

impl<W: Coded> Argument for Unchecked<W> {
    type Accepted = Result<W>;

    fn accept(self, name: &'static str) -> Result<Result<W>> {
        Ok(self.0.accept(name))
    }
}

/// C numbers `Null` 0 and `UserDefined` 1, and the other words in their order from 2.
fn coded<W: Word>() -> impl Iterator<Item = (W, c_int)> {
    W::ALL.iter().zip(2..).map(|(&(value, word), code)| match word {
        "Null" => (value, 0),
        "UserDefined" => (value, 1),
        _ => (value, code),
    })
}

impl<W: Word + PartialEq> Coded for W {
    fn code(self) -> Option<c_int> {
        coded().find(|&(value, _): &(W, _)| value == self).map(|(_, code)| code)
    }

    fn decode(code: c_int) -> Option<Self> {
        coded().find(|&(_, its_code)| its_code == code).map(|(value, _)| value)
    }
}

const DATA_TYPES: [DataType; 7] = [
    DataType::I4,
    DataType::R4,
    DataType::R8,
    DataType::C1,
    DataType::I8,
    DataType::X4,
    DataType::X8,
];

impl Coded for DataType {
    /// C has no unsigned types, so such values are offered as the type that they convert to.
    fn code(self) -> Option<c_int> {
        let offered = match self {
            Self::B1 => Self::C1,
            Self::U4 | Self::U8 => Self::I8,
            other => other,
        };
        DATA_TYPES.iter().zip(2..).find(|(known, _)| **known == offered).map(|(_, code)| code)
    }

    fn decode(code: c_int) -> Option<Self> {
        DATA_TYPES.get(usize::try_from(code).ok()?.checked_sub(2)?).copied()
    }
}

/// The type in which C gets values that are stored as `stored`, unless it asks for another.
pub(super) fn offered(stored: DataType) -> DataType {
    Coded::code(stored).and_then(DataType::decode).unwrap_or(stored)
}

impl Coded for ElementType {
    fn code(self) -> Option<c_int> {
        Some(self as c_int)
    }

    fn decode(code: c_int) -> Option<Self> {
        Self::from_code(code.into())
    }
}
