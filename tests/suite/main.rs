//! Tests of the library and the tools as their users meet them. One binary keeps the build short.

mod agreement;
mod bad_input;
mod c_library;
mod c_support;
mod check_command;
mod check_meshes;
mod check_rules;
mod containers;
mod convert;
mod corpus;
mod distributed;
mod fault_matrix;
mod fault_sweep;
mod faults;
mod hdf5_backend;
mod injection;
mod integrity;
mod large;
mod many_zones;
mod matrix;
mod meshes;
mod series;
mod solver_file;
mod support;
mod tools;
mod viewers;
