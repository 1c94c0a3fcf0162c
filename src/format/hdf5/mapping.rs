//! How CGNS spells a node in HDF5: a group with a few attributes, and with these links.

use std::ffi::CStr;

pub(crate) const NAME: &CStr = c"name";
pub(crate) const LABEL: &CStr = c"label";
pub(crate) const TYPE: &CStr = c"type";
pub(crate) const FLAGS: &CStr = c"flags";
/// The sizes of those strings, with their NUL.
pub(crate) const NAME_SIZE: usize = 33;
pub(crate) const CODE_SIZE: usize = 3;

/// The type codes of a node without values, and of a link.
pub(crate) const EMPTY_CODE: &str = "MT";
pub(crate) const LINK_CODE: &str = "LK";

pub(crate) const DATA: &str = " data";
pub(crate) const LINK: &str = " link";
pub(crate) const LINK_PATH: &str = " path";
pub(crate) const LINK_FILE: &str = " file";

/// The datasets of the root. Files that store their dimensions unreversed have the old one for the version.
const FORMAT: &str = " format";
pub(super) const VERSION: &str = " hdf5version";
pub(super) const OLD_VERSION: &str = " version";
/// A root with one of these children is that of a CGNS file.
pub(super) const ROOT_MARKERS: [&str; 4] = [VERSION, OLD_VERSION, FORMAT, "CGNSLibraryVersion"];
/// So is a root with a child of this label.
pub(super) const BASE_LABEL: &str = "CGNSBase_t";

/// The `hdf5` backend keeps such groups open, since many nodes are created under them.
#[cfg(feature = "hdf5")]
pub(crate) const ZONE_LABEL: &str = "Zone_t";

pub(crate) const ROOT_NAME: &str = "HDF5 MotherNode";
pub(crate) const ROOT_LABEL: &str = "Root Node of HDF5 File";

/// The names and texts of the root's two datasets.
pub(crate) fn root_texts(hdf5_version: &str) -> [(&'static str, String); 2] {
    let number_format = if cfg!(target_endian = "big") { "IEEE_BIG_32" } else { "IEEE_LITTLE_32" };
    let version = format!("HDF5 Version {hdf5_version}");
    [(FORMAT, number_format.to_owned()), (VERSION, format!("{version:\0<32}"))]
}
