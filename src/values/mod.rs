//! Values in memory: their types, conversion between them, and the caller's buffers.

mod buffer;
mod convert;
mod data_type;

pub(crate) use buffer::{Sink, Staging, ViewSink, zeroed};
#[cfg(feature = "write")]
pub(crate) use buffer::{Source, ViewSource};
pub(crate) use convert::{check_convertible, swap_bytes};
pub use data_type::{DataType, Integer, Value};
