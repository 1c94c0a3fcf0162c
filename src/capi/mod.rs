//! The C library: the standard `cg_*` and `cgp_*` functions, and those of `parcgns.h`.
//!
//! `functions/` holds what is exported. The other modules turn C's numbers and pointers into nodes
//! and buffers, and keep the state that the standard interface implies. `sids/` builds the nodes.
#![allow(unsafe_code)]

mod arrays;
mod call;
mod change;
mod closing;
mod codes;
mod commit_steps;
mod constants;
mod edit;
mod elements;
mod file;
#[cfg(feature = "mpi-direct")]
mod finalize;
mod functions;
mod io;
mod job;
mod last_error;
mod mesh;
mod node;
mod per_thread;
mod pointers;
mod points;
mod position;
mod registry;
mod settings;
mod splice;
mod step_files;
mod steps;
#[cfg(test)]
mod tests;
mod transfer;
mod user_buffer;
