//! Values in memory: their types, conversion between them, and the caller's buffers.

mod buffer;
pub(crate) mod checksum;
mod convert;
mod data_type;
mod encoding;
mod patches;

pub(crate) use buffer::{AlignedBytes, ByteSink, ByteSource, DeviceBytes, Source, ViewSource};
pub(crate) use buffer::{Sink, Staging, StoredForm, ViewSink, reserve, resize, zeroed};
#[cfg(feature = "cli")]
pub(crate) use convert::swap_bytes;
pub(crate) use convert::{check_castable, check_convertible, convert_few};
#[cfg(any(feature = "cli", feature = "c-library"))]
pub(crate) use data_type::with_type;
pub use data_type::{DataType, Integer, Value};
pub(crate) use encoding::{Bits, Encoding, Number};
pub(crate) use patches::Patches;
