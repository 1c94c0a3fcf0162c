//! Object headers of version 2, and the messages that groups and datasets have in common.

use std::ffi::CStr;
use std::sync::LazyLock;

use super::original::Message;
use super::region::{Put, Region, UNDEFINED};
use crate::error::Result;
use crate::format::hdf5::mapping::NAME_SIZE;
use crate::format::hdf5::spec::{STRING_CLASS, kind, message_flag};
use crate::values::{DataType, Value};

/// Signature, version 2, and the flags which say that a size of 4 bytes follows.
const PREFIX: &[u8; 10] = b"OHDR\x02\x02\0\0\0\0";

/// Collects the messages of one object's header.
pub(super) struct HeaderBuilder {
    /// The prefix, and then the messages.
    messages: Vec<u8>,
    has_attributes: bool,
}

impl HeaderBuilder {
    pub fn new() -> Self {
        let mut messages = Vec::with_capacity(1000);
        messages.extend(PREFIX);
        Self { messages, has_attributes: false }
    }

    /// Adds a message, whose body `encode` appends. A body has at most 65,535 bytes.
    pub fn add(&mut self, kind: u8, encode: impl FnOnce(&mut Vec<u8>)) {
        self.add_flagged(kind, 0, encode);
    }

    pub fn add_flagged(&mut self, kind: u8, flags: u8, encode: impl FnOnce(&mut Vec<u8>)) {
        self.has_attributes |= kind == kind::ATTRIBUTE;
        // The two bytes after the type are filled in with the body's size.
        let size_at = self.messages.len() + 1;
        self.messages.extend([kind, 0, 0, flags]);
        put_sized(&mut self.messages, size_at, encode);
    }

    pub fn add_message(&mut self, Message { kind, flags, body }: Message) {
        self.add_flagged(kind, flags, |copy| copy.extend(body));
    }

    /// Adds a scalar string of `size` bytes, filled with NULs.
    pub fn add_text_attribute(&mut self, name: &CStr, text: &str, size: usize) {
        const SCALAR_SPACE: [u8; 4] = [2, 0, 0, 0];
        let datatype = [STRING_CLASS, 0, 0, 0, size as u8, 0, 0, 0];
        let mut value = [0; NAME_SIZE];
        value[..text.len()].copy_from_slice(text.as_bytes());
        let put_datatype = |body: &mut Vec<u8>| body.extend(datatype);
        self.add_attribute(name, put_datatype, |body| body.extend(SCALAR_SPACE), &value[..size]);
    }

    pub fn add_list_attribute<T: Value>(&mut self, name: &CStr, values: &[T]) {
        self.add_attribute(
            name,
            |body| put_datatype(body, T::TYPE),
            |body| put_dataspace(body, &[values.len() as u64]),
            bytemuck::cast_slice(values),
        );
    }

    fn add_attribute(
        &mut self,
        name: &CStr,
        put_datatype: impl FnOnce(&mut Vec<u8>),
        put_dataspace: impl FnOnce(&mut Vec<u8>),
        value: &[u8],
    ) {
        const VERSION: u8 = 3;
        const ASCII: u8 = 0;
        self.add(kind::ATTRIBUTE, |body| {
            body.extend([VERSION, 0]);
            // The sizes of the name, the type and the shape are filled in once they are known.
            let sizes = body.len();
            body.extend([0, 0, 0, 0, 0, 0, ASCII]);
            put_sized(body, sizes, |body| body.extend_from_slice(name.to_bytes_with_nul()));
            put_sized(body, sizes + 2, put_datatype);
            put_sized(body, sizes + 4, put_dataspace);
            body.extend_from_slice(value);
        });
    }

    /// Returns the object's address.
    pub fn write(mut self, region: &mut Region<'_>) -> Result<u64> {
        // libhdf5 counts a header's attributes only if this says that none is stored elsewhere.
        if self.has_attributes {
            self.add_flagged(kind::ATTRIBUTE_INFO, message_flag::NEVER_SHARED, |body| {
                body.extend([0, 0]);
                body.put_u64(UNDEFINED);
                body.put_u64(UNDEFINED);
            });
        }
        let size = (self.messages.len() - PREFIX.len()) as u32;
        self.messages[PREFIX.len() - size_of::<u32>()..PREFIX.len()]
            .copy_from_slice(&size.to_le_bytes());
        self.messages.put_checksum();
        region.append(&self.messages)
    }
}

/// Appends what `encode` does, and stores its size in the two bytes at `size_at`.
fn put_sized(out: &mut Vec<u8>, size_at: usize, encode: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    encode(out);
    let size = u16::try_from(out.len() - start).expect("callers bound their messages");
    out[size_at..size_at + 2].copy_from_slice(&size.to_le_bytes());
}

/// HDF5 lists the slowest axis first.
pub(super) fn put_dataspace(out: &mut Vec<u8>, shape: &[u64]) {
    const VERSION: u8 = 2;
    const SIMPLE: u8 = 1;
    out.extend([VERSION, shape.len() as u8, 0, SIMPLE]);
    shape.iter().rev().for_each(|&size| out.put_u64(size));
}

/// Whether a datatype message is the one that is written for this type.
pub(in crate::format::hdf5) fn is_datatype_of(data_type: DataType, message: &[u8]) -> bool {
    static MESSAGES: LazyLock<[Vec<u8>; DataType::ALL.len()]> = LazyLock::new(|| {
        DataType::ALL.map(|data_type| {
            let mut message = Vec::new();
            put_datatype(&mut message, data_type);
            message
        })
    });
    MESSAGES[data_type as usize] == message
}

/// The type in this machine's byte order.
pub(super) fn put_datatype(out: &mut Vec<u8>, data_type: DataType) {
    const INTEGER_CLASS: u8 = 0x10;
    const FLOAT_CLASS: u8 = 0x11;
    const COMPOUND_CLASS: u8 = 0x36;
    const SIGNED: u8 = 0x08;
    const IMPLIED_LEADING_BIT: u8 = 0x20;
    let byte_order = u8::from(cfg!(target_endian = "big"));
    let size = data_type.size() as u8;
    let bits = size * 8;
    match data_type {
        DataType::X4 | DataType::X8 => {
            let part = if data_type == DataType::X4 { DataType::R4 } else { DataType::R8 };
            let members = 2;
            out.extend([COMPOUND_CLASS, members, 0, 0]);
            out.put_u32(size.into());
            for (name, offset) in [(b'r', 0), (b'i', size / 2)] {
                out.extend([name, 0, offset]);
                put_datatype(out, part);
            }
        }
        DataType::R4 | DataType::R8 => {
            let exponent_bits = if data_type == DataType::R4 { 8 } else { 11 };
            let sign_position = bits - 1;
            let mantissa_bits = sign_position - exponent_bits;
            let bias = (1 << (exponent_bits - 1)) - 1;
            out.extend([FLOAT_CLASS, IMPLIED_LEADING_BIT | byte_order, sign_position, 0]);
            out.put_u32(size.into());
            out.put_u16(0);
            out.put_u16(bits.into());
            out.extend([mantissa_bits, exponent_bits, 0, mantissa_bits]);
            out.put_u32(bias);
        }
        _ => {
            let is_signed = matches!(data_type, DataType::I4 | DataType::I8 | DataType::C1);
            let sign = if is_signed { SIGNED } else { 0 };
            out.extend([INTEGER_CLASS, sign | byte_order, 0, 0]);
            out.put_u32(size.into());
            out.put_u16(0);
            out.put_u16(bits.into());
        }
    }
}
