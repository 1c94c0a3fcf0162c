//! What the `cgio_*` functions share. They see a file as plain nodes, without the standard's meaning.
//!
//! A cgio number is the number of an open file, so both layers can work on one file.

pub(super) mod copy;
pub(super) mod id;
pub(super) mod lattice;
mod plain;
pub(super) mod status;
