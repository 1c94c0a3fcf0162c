//! The exported functions, by topic. `docs/c-functions.md` lists them.

mod annotations;
mod arrays;
mod boundaries;
mod checkpoints;
mod connections;
mod coordinates;
mod errors;
mod families;
mod files;
mod holes;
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
