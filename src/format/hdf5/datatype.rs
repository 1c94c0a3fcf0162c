//! HDF5's datatypes, with every bit that decides what a value means.

use hdf5_reader::error::Error::InvalidData;

use super::cursor::Cursor;
use super::decoder::Decoded;
use crate::values::{Bits, Encoding, Number};

const NEWEST_VERSION: u8 = 5;
const DEEPEST_NESTING: usize = 32;
const BIG_ENDIAN: u32 = 0x01;

/// The classes, by their numbers in the file.
mod class {
    pub const INTEGER: u8 = 0;
    pub const REAL: u8 = 1;
    pub const TIME: u8 = 2;
    pub const STRING: u8 = 3;
    pub const BIT_FIELD: u8 = 4;
    pub const OPAQUE: u8 = 5;
    pub const COMPOUND: u8 = 6;
    pub const REFERENCE: u8 = 7;
    pub const ENUMERATION: u8 = 8;
    pub const VARIABLE_LENGTH: u8 = 9;
    pub const ARRAY: u8 = 10;
    pub const COMPLEX: u8 = 11;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Datatype {
    pub size: usize,
    pub class: Class,
    /// Whether values may hold addresses, other than one reference each into a heap.
    pub has_addresses: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Number(Encoding),
    /// A real part, and then an imaginary part.
    Complex(Encoding),
    /// An integer or a bit field that fills one byte.
    Byte,
    Text {
        is_padded_with_blanks: bool,
    },
    VariableText,
    /// A list of any length, in a heap.
    Sequence,
    /// What CGNS has no use for, with its name.
    Other(&'static str),
}

const UNKNOWN: Class = Class::Other("value of an unknown class or version");

impl Datatype {
    pub fn parse(message: &[u8]) -> Decoded<Self> {
        Self::next(&mut Cursor::new(message), 0)
    }

    /// Whether each value is a reference into a heap.
    pub fn lies_in_heap(&self) -> bool {
        matches!(self.class, Class::VariableText | Class::Sequence)
    }

    /// Names the type in a message, as in "2-byte integer".
    pub fn describe(&self) -> String {
        let class = match self.class {
            Class::Number(Encoding { number: Number::Integer { .. }, .. }) | Class::Byte => {
                "integer"
            }
            Class::Number(_) => "real",
            Class::Complex(_) => "complex number",
            Class::Text { .. } => "string",
            Class::VariableText => return "variable-length string".into(),
            Class::Sequence => return "variable-length sequence".into(),
            Class::Other(name) => name,
        };
        format!("{}-byte {class}", self.size)
    }

    fn next(cursor: &mut Cursor<'_>, depth: usize) -> Decoded<Self> {
        const PADDED_WITH_BLANKS: u32 = 2;
        const IS_STRING: u32 = 1;
        /// The two parts are of one type, and are not a magnitude and an angle.
        const RECTANGULAR: u32 = 1;
        let head = cursor.read_u32_le()?;
        let (number, version, flags) = (head as u8 & 0x0f, head as u8 >> 4, head >> 8);
        let size = cursor.read_u32_le()? as usize;
        if size == 0 || depth > DEEPEST_NESTING {
            return Err(InvalidData("a datatype is empty, or nested too deeply".into()));
        }
        let plain = |class| Self { size, class, has_addresses: false };
        let unknown = Self { size, class: UNKNOWN, has_addresses: true };
        let inner = |cursor: &mut Cursor<'_>| Self::next(cursor, depth + 1);
        Ok(match number {
            _ if version > NEWEST_VERSION => unknown,
            class::INTEGER => plain(integer(cursor, size, flags)?),
            class::REAL => plain(real(cursor, size, flags)?),
            class::TIME => cursor.skip(2).map(|()| plain(Class::Other("time")))?,
            class::STRING => {
                plain(Class::Text { is_padded_with_blanks: flags & 0x0f == PADDED_WITH_BLANKS })
            }
            class::BIT_FIELD => match integer(cursor, size, flags)? {
                Class::Byte => plain(Class::Byte),
                _ => plain(Class::Other("bit field")),
            },
            class::OPAQUE => {
                cursor.skip((flags as usize & 0xff).next_multiple_of(8))?;
                plain(Class::Other("opaque value"))
            }
            class::COMPOUND => {
                Self::compound(cursor, size, version, flags as u16, depth)?.unwrap_or(unknown)
            }
            class::REFERENCE => Self { class: Class::Other("reference"), ..unknown },
            class::ENUMERATION => {
                let base = inner(cursor)?;
                if base.size != size || base.class == UNKNOWN {
                    return Ok(unknown);
                }
                let members = usize::from(flags as u16);
                (0..members).try_for_each(|_| name(cursor, version).map(drop))?;
                cursor.skip(members * size)?;
                base
            }
            class::VARIABLE_LENGTH => match inner(cursor)? {
                base if base.class == UNKNOWN => unknown,
                base if flags & 0x0f == IS_STRING || base.class == Class::Byte => {
                    plain(Class::VariableText)
                }
                base => {
                    Self { size, class: Class::Sequence, has_addresses: base.has_any_address() }
                }
            },
            class::ARRAY => {
                let axes = usize::from(cursor.read_u8()?);
                // The first versions also have 3 unused bytes, and a permutation of the axes.
                cursor.skip(if version < 3 { 3 + 8 * axes } else { 4 * axes })?;
                match inner(cursor)? {
                    base if base.class == UNKNOWN => unknown,
                    base => Self {
                        size,
                        class: Class::Other("array"),
                        has_addresses: base.has_any_address(),
                    },
                }
            }
            class::COMPLEX if flags == RECTANGULAR => match inner(cursor)?.class {
                Class::Number(part) if 2 * part.size == size => plain(Class::Complex(part)),
                UNKNOWN => unknown,
                _ => plain(Class::Other("complex number")),
            },
            _ => unknown,
        })
    }

    fn has_any_address(&self) -> bool {
        self.has_addresses || self.lies_in_heap()
    }

    /// Nothing if a member is unknown, since the members after it cannot be found.
    fn compound(
        cursor: &mut Cursor<'_>,
        size: usize,
        version: u8,
        count: u16,
        depth: usize,
    ) -> Decoded<Option<Self>> {
        const VERSION_1_SHAPE_SIZE: usize = 28;
        let offset_size = if version < 3 { 4 } else { size.ilog2() as usize / 8 + 1 };
        let mut members = Vec::new();
        for _ in 0..count {
            let is_imaginary = matches!(name(cursor, version)?, [b'i' | b'I', ..]);
            let offset = cursor.read_uvar(offset_size)? as usize;
            cursor.skip(if version == 1 { VERSION_1_SHAPE_SIZE } else { 0 })?;
            let member = Self::next(cursor, depth + 1)?;
            if member.class == UNKNOWN {
                return Ok(None);
            }
            members.push((offset, is_imaginary, member));
        }
        members.sort_by_key(|(offset, ..)| *offset);
        let class = match members[..] {
            [(0, false, first @ Self { class: Class::Number(part), .. }), (offset, _, second)]
                if first == second && offset == part.size && size == 2 * part.size =>
            {
                Class::Complex(part)
            }
            _ => Class::Other("compound"),
        };
        let has_addresses = members.iter().any(|(.., member)| member.has_any_address());
        Ok(Some(Self { size, class, has_addresses }))
    }
}

fn integer(cursor: &mut Cursor<'_>, size: usize, flags: u32) -> Decoded<Class> {
    const SIGNED: u32 = 0x08;
    let digits = Bits { start: cursor.read_u16_le()?.into(), len: cursor.read_u16_le()?.into() };
    let number = Number::Integer { digits, is_signed: flags & SIGNED != 0 };
    let encoding = Encoding { size, is_big_endian: flags & BIG_ENDIAN != 0, number };
    Ok(match encoding.is_valid() {
        true if size == 1 && digits.len == u8::BITS => Class::Byte,
        true => Class::Number(encoding),
        false => Class::Other("integer"),
    })
}

fn real(cursor: &mut Cursor<'_>, size: usize, flags: u32) -> Decoded<Class> {
    const VAX_ORDER: u32 = 0x40;
    const NORMALISATION: u32 = 0x30;
    const IMPLIED_LEADING_BIT: u32 = 0x20;
    // The offset and the precision add nothing to the places of the three parts.
    cursor.skip(4)?;
    let mut bits =
        || Decoded::Ok(Bits { start: cursor.read_u8()?.into(), len: cursor.read_u8()?.into() });
    let exponent = bits()?;
    let mantissa = bits()?;
    let sign = Bits { start: flags >> 8 & 0xff, len: 1 };
    let number = Number::Real { sign, exponent, mantissa, bias: cursor.read_u32_le()? };
    let encoding = Encoding { size, is_big_endian: flags & BIG_ENDIAN != 0, number };
    Ok(if flags & VAX_ORDER != 0 {
        Class::Other("real in VAX byte order")
    } else if !encoding.is_valid() {
        Class::Other("real")
    } else if flags & NORMALISATION != IMPLIED_LEADING_BIT {
        Class::Other("real without an implied leading bit")
    } else {
        Class::Number(encoding)
    })
}

/// The name of a member. Before version 3 it is padded to a multiple of 8 bytes.
fn name<'b>(cursor: &mut Cursor<'b>, version: u8) -> Decoded<&'b [u8]> {
    let name = super::decoder::next_string(cursor)?;
    let len = name.len() + 1;
    cursor.skip(if version < 3 { len.next_multiple_of(8) - len } else { 0 })?;
    Ok(name)
}
