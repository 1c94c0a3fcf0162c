//! The enumerations of `cgnslib.h`.

use std::ffi::c_int;
use std::marker::PhantomData;

use super::pointers::{Argument, Holds};
use crate::error::{Error, Result, error};
use crate::sids::equations::{Governing, Model};
use crate::sids::{ElementType, Word};
use crate::values::DataType;

/// Every enumeration starts with these two. Its other values follow in their order.
const NULL: c_int = 0;
const USER_DEFINED: c_int = 1;
const FIRST_CODE: c_int = 2;

/// A value of an enumeration, as its number.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Code<W> {
    number: c_int,
    of: PhantomData<W>,
}

pub(super) trait Coded: Sized {
    fn code(self) -> Option<c_int>;
    fn decode(code: c_int) -> Option<Self>;
}

impl<W: Coded> Argument for Code<W> {
    type Accepted = W;

    fn accept(self, name: &'static str) -> Result<W> {
        W::decode(self.number).ok_or_else(|| unusable(name, self.number))
    }
}

pub(super) fn unusable(name: &str, code: c_int) -> Error {
    error!(InvalidArgument, "the argument `{name}` cannot be {code}")
}

/// What has no code is `UserDefined`.
impl<W: Coded> Holds<W> for Code<W> {
    fn hold(value: W) -> Result<Self> {
        Ok(Self { number: value.code().unwrap_or(USER_DEFINED), of: PhantomData })
    }
}

/// Nothing is `Null`.
impl<W: Coded> Holds<Option<W>> for Code<W> {
    fn hold(value: Option<W>) -> Result<Self> {
        value.map_or(Ok(Self { number: NULL, of: PhantomData }), Self::hold)
    }
}

/// For an argument that the function ignores, or decodes only if it needs it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Unchecked<W> {
    code: Code<W>,
}

impl<W: Coded> Argument for Unchecked<W> {
    type Accepted = Result<W>;

    fn accept(self, name: &'static str) -> Result<Result<W>> {
        Ok(self.code.accept(name))
    }
}

fn coded<W: Word>() -> impl Iterator<Item = (W, c_int)> {
    W::ALL.iter().zip(FIRST_CODE..).map(|(&(value, word), code)| match word {
        "Null" => (value, NULL),
        "UserDefined" => (value, USER_DEFINED),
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

/// For a word that C splits into several enumerations: the `LEN` values from the `FIRST` on.
#[derive(Clone, Copy)]
pub(super) struct Within<W, const FIRST: c_int, const LEN: c_int>(pub W);

pub(super) type FlowGoverning = Within<Governing, 0, { Governing::Dem as c_int }>;
pub(super) type ParticleGoverning = Within<Governing, { Governing::Dem as c_int }, 3>;
pub(super) type FlowModel = Within<Model, 0, { Model::Linear as c_int }>;
pub(super) type ParticleModel = Within<Model, { Model::Linear as c_int }, 48>;

impl<W: Coded, const FIRST: c_int, const LEN: c_int> Coded for Within<W, FIRST, LEN> {
    fn code(self) -> Option<c_int> {
        match self.0.code()? {
            code @ (NULL | USER_DEFINED) => Some(code),
            code => Some(code - FIRST).filter(|own| (FIRST_CODE..FIRST_CODE + LEN).contains(own)),
        }
    }

    fn decode(code: c_int) -> Option<Self> {
        match code {
            NULL | USER_DEFINED => W::decode(code).map(Self),
            _ if (FIRST_CODE..FIRST_CODE + LEN).contains(&code) => {
                W::decode(code + FIRST).map(Self)
            }
            _ => None,
        }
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
        DATA_TYPES
            .iter()
            .zip(FIRST_CODE..)
            .find(|(known, _)| **known == offered)
            .map(|(_, code)| code)
    }

    fn decode(code: c_int) -> Option<Self> {
        DATA_TYPES.get(usize::try_from(code.checked_sub(FIRST_CODE)?).ok()?).copied()
    }
}

/// The type in which C gets values that are stored as `stored`, unless it asks for another.
pub(super) fn offered(stored: Option<DataType>) -> DataType {
    stored.and_then(Coded::code).and_then(DataType::decode).unwrap_or(DataType::C1)
}

impl Coded for ElementType {
    fn code(self) -> Option<c_int> {
        Some(self as c_int)
    }

    fn decode(code: c_int) -> Option<Self> {
        Self::from_code(code.into())
    }
}
