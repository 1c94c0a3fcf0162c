//! The exported functions, by topic. `docs/c-functions.md` lists them.

mod annotations;
mod arrays;
mod boundaries;
mod checkpoints;
#[cfg(feature = "mpi-direct")]
mod communicators;
mod connections;
mod coordinates;
mod equations;
mod errors;
mod families;
mod files;
mod fortran;
mod holes;
mod ids;
mod io_files;
mod io_nodes;
mod io_values;
mod mesh_values;
mod meshes;
mod navigation;
mod particles;
mod prelude;
mod regions;
mod sections;
mod settings;
mod solutions;
mod time;
mod units;
mod zones;

pub(super) use io_files::exit_with;
