//! What nearly every file of exported functions needs.

pub(super) use std::ffi::{c_char, c_int};

pub(super) use crate::capi::arrays::{
    ArrayGroup, Corners, Memory, several_to_read, several_to_write,
};
pub(super) use crate::capi::call::export;
pub(super) use crate::capi::codes::{Code, Unchecked};
pub(super) use crate::capi::edit::IntoNewNode;
pub(super) use crate::capi::file::NumberedFile;
pub(super) use crate::capi::node::FileNode;
pub(super) use crate::capi::pointers::*;
pub(super) use crate::capi::registry::FileNumber;
pub(super) use crate::error::{Result, ensure, error};
pub(super) use crate::sids::points::PointSetKind;
pub(super) use crate::sids::{Label, Location, View, ZoneShape};
pub(super) use crate::values::DataType;
