//! What nodes mean, by the CGNS standard (SIDS), with one file for each kind of node.
//!
//! A file says how to read its kind of node, through [`View`], and how to build one, as a draft.
//! Reading is lenient, so an odd node fails only the call that needs it. Every interface builds
//! its nodes here. An error of a builder is worded to follow the path of the new node's parent.

// Some kinds of node have no typed call in Rust, and are built only for the C library.
#![cfg_attr(not(feature = "c-library"), allow(dead_code))]

pub(crate) mod annotations;
pub(crate) mod base;
pub(crate) mod boundary;
mod boundary_kind;
pub(crate) mod boundary_property;
mod caller;
pub(crate) mod connection;
pub(crate) mod connection_property;
mod element_type;
pub(crate) mod equations;
pub(crate) mod family;
pub(crate) mod fields;
mod format_version;
pub(crate) mod frame;
pub(crate) mod grid;
pub(crate) mod history;
mod label;
pub(crate) mod link;
mod location;
pub(crate) mod motion;
pub(crate) mod overset_holes;
pub(crate) mod particles;
pub(crate) mod points;
pub(crate) mod section;
pub(crate) mod subregion;
pub(crate) mod time;
pub(crate) mod units;
mod unpack;
mod view;
pub(crate) mod words;
pub(crate) mod zone;

pub(crate) use base::Dimensions;
pub(crate) use caller::Caller;
pub use element_type::ElementType;
pub(crate) use format_version::FormatVersion;
pub(crate) use label::Label;
pub use location::Location;
pub(crate) use section::{Packing, SectionHeader};
pub(crate) use unpack::{Unpacked, Unpacker};
pub(crate) use view::View;
pub(crate) use words::{Word, numbered_name, words};
pub use zone::ZoneKind;
pub(crate) use zone::ZoneShape;
