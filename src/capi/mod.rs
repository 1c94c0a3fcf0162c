//! The C library: the standard `cg_*` and `cgp_*` functions, and those of `parcgns.h`.
//!
//! `functions/` holds what is exported. The other modules turn C's numbers and pointers into
//! nodes and buffers, and keep the state that the standard interface implies.
#![allow(unsafe_code)]

mod call;
mod closing;
mod codes;
mod edit;
mod elements;
mod file;
mod functions;
mod library;
mod mesh;
mod pointers;
mod points;
mod position;
mod splice;
mod step_files;
mod transfer;
mod window;
