//! Numbers that a file spells in its own way: narrow, shifted within their bytes, or not as IEEE does.

use serde::{Deserialize, Serialize};

use super::DataType;

/// How one number lies in 1 to 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub size: usize,
    pub is_big_endian: bool,
    pub number: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Number {
    Integer {
        digits: Bits,
        is_signed: bool,
    },
    /// The mantissa has an implied leading 1.
    Real {
        sign: Bits,
        exponent: Bits,
        mantissa: Bits,
        bias: u32,
    },
}

/// A run of bits, counted from the least significant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bits {
    pub start: u32,
    pub len: u32,
}

impl Bits {
    fn all_ones(self) -> u64 {
        u64::MAX >> (u64::BITS - self.len)
    }

    fn of(self, word: u64) -> u64 {
        (word >> self.start) & self.all_ones()
    }
}

impl Number {
    /// The spelling that processors use. Nothing for text, bytes and complex numbers.
    fn usual(data_type: DataType) -> Option<Self> {
        let len = data_type.size() as u32 * 8;
        let integer = |is_signed| Self::Integer { digits: Bits { start: 0, len }, is_signed };
        let real = |exponent_len: u32| Self::Real {
            sign: Bits { start: len - 1, len: 1 },
            exponent: Bits { start: len - 1 - exponent_len, len: exponent_len },
            mantissa: Bits { start: 0, len: len - 1 - exponent_len },
            bias: (1 << (exponent_len - 1)) - 1,
        };
        match data_type {
            DataType::I4 | DataType::I8 => Some(integer(true)),
            DataType::U4 | DataType::U8 => Some(integer(false)),
            DataType::R4 => Some(real(8)),
            DataType::R8 => Some(real(11)),
            _ => None,
        }
    }

    /// The least and the greatest power of 2 that a digit can stand for, and how many digits there are.
    fn reach(self) -> (i64, i64, u32) {
        match self {
            Self::Integer { digits, is_signed } => {
                let len = digits.len - u32::from(is_signed);
                (0, i64::from(len) - 1, len)
            }
            Self::Real { exponent, mantissa, bias, .. } => {
                let least = 1 - i64::from(bias) - i64::from(mantissa.len);
                let greatest = exponent.all_ones().min(u32::MAX.into()) as i64 - 1;
                (least, greatest - i64::from(bias), mantissa.len + 1)
            }
        }
    }
}

impl Encoding {
    /// Whether every part has some bits, and lies within at most 8 bytes.
    pub fn is_valid(self) -> bool {
        let fits = |bits: Bits| bits.len > 0 && (bits.start + bits.len) as usize <= self.size * 8;
        self.size <= size_of::<u64>()
            && match self.number {
                Number::Integer { digits, .. } => fits(digits),
                Number::Real { sign, exponent, mantissa, .. } => {
                    fits(sign) && fits(exponent) && fits(mantissa)
                }
            }
    }

    /// The type whose bytes these are, in one order or the other.
    pub fn usual_type(self) -> Option<DataType> {
        let is_same = |usual: &DataType| {
            usual.size() == self.size && Number::usual(*usual) == Some(self.number)
        };
        DataType::ALL.into_iter().find(is_same)
    }

    /// Whether `wanted` is the same kind of number, and holds every value exactly.
    pub fn fits(self, wanted: DataType) -> bool {
        let Some(wide) = Number::usual(wanted) else { return false };
        let is_same_kind = match (self.number, wide) {
            (Number::Integer { is_signed, .. }, Number::Integer { is_signed: has_sign, .. }) => {
                has_sign || !is_signed
            }
            (Number::Real { .. }, Number::Real { .. }) => true,
            _ => false,
        };
        let (least, greatest, digits) = self.number.reach();
        let (wide_least, wide_greatest, wide_digits) = wide.reach();
        is_same_kind && least >= wide_least && greatest <= wide_greatest && digits <= wide_digits
    }

    /// Fills `values` in this machine's byte order. Their type has `value_size` bytes, and [`fits`](Self::fits).
    pub fn decode(self, stored: &[u8], value_size: usize, values: &mut [u8]) {
        let append = |word: u64, byte: &u8| word << 8 | u64::from(*byte);
        let is_wide = value_size == size_of::<u64>();
        let pairs = stored.chunks_exact(self.size).zip(values.chunks_exact_mut(value_size));
        for (stored, value) in pairs {
            let word = match self.is_big_endian {
                true => stored.iter().fold(0, append),
                false => stored.iter().rev().fold(0, append),
            };
            let bits = match self.number {
                Number::Integer { digits, is_signed: false } => digits.of(word),
                Number::Integer { digits, is_signed: true } => {
                    let unused = u64::BITS - digits.len;
                    ((digits.of(word) << unused) as i64 >> unused) as u64
                }
                Number::Real { sign, exponent, mantissa, bias } => {
                    let size = magnitude(word, exponent, mantissa, bias);
                    let real = if sign.of(word) == 0 { size } else { -size };
                    if is_wide { real.to_bits() } else { (real as f32).to_bits().into() }
                }
            };
            match is_wide {
                true => value.copy_from_slice(&bits.to_ne_bytes()),
                false => value.copy_from_slice(&(bits as u32).to_ne_bytes()),
            }
        }
    }
}

fn magnitude(word: u64, exponent: Bits, mantissa: Bits, bias: u32) -> f64 {
    let fraction = mantissa.of(word);
    let (digits, power) = match exponent.of(word) {
        power if power == exponent.all_ones() && fraction == 0 => return f64::INFINITY,
        power if power == exponent.all_ones() => return f64::NAN,
        0 => (fraction, 1),
        power => (fraction | 1 << mantissa.len, power as i32),
    };
    let power = power - bias as i32 - mantissa.len as i32;
    // The whole power of 2 may be too small for a double, though the product is not.
    digits as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}
