//! The exported functions, by topic. `docs/c-functions.md` lists them.

mod annotations;
mod arrays;
mod boundaries;
mod connections;
mod coordinates;
mod errors;
mod families;
mod files;
mod holes;
mod meshes;
mod navigation;
mod particles;
mod regions;
mod sections;
mod settings;
mod solutions;
mod time;
mod units;
mod zones;

/// What nearly every function needs.
mod prelude {
    pub(super) use std::ffi::{c_char, c_int};

    pub(super) use crate::capi::call::export;
    pub(super) use crate::capi::codes::{Code, SetKind};
    pub(super) use crate::capi::edit::{New, word};
    pub(super) use crate::capi::file::{At, NumberedFile};
    pub(super) use crate::capi::pointers::*;
    pub(super) use crate::capi::transfer::{
        ARRAY, Arrays, Corners, Memory, Shaped, several_given, several_wanted,
    };
    pub(super) use crate::capi::window::Frame;
    pub(super) use crate::error::{Result, ensure, error};
    pub(super) use crate::sids::{Location, View};
    pub(super) use crate::tree::{Content, Draft};
    pub(super) use crate::values::DataType;
}
