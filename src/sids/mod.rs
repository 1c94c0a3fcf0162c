//! What nodes mean, by the CGNS standard (SIDS).
//!
//! Nodes are interpreted on demand and leniently: an odd node fails only the call that needs it.

pub(crate) mod boundary;
pub(crate) mod connection;
mod dialect;
mod element_type;
pub(crate) mod fields;
pub(crate) mod lookups;
pub(crate) mod points;
pub(crate) mod schema;
mod section;
pub(crate) mod time;
pub(crate) mod units;
mod unpack;
mod view;
mod words;
mod zone;

pub(crate) use dialect::Dialect;
pub use element_type::ElementType;
pub(crate) use section::{Packing, SectionHeader};
pub(crate) use unpack::{Unpacked, Unpacker};
pub(crate) use view::View;
pub(crate) use words::{Word, words};
pub(crate) use zone::{Dimensions, ZoneShape};
pub use zone::{Location, ZoneKind};
