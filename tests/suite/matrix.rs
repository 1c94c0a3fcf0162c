//! Written on M ranks and read on N, across backends and MPI-IO layers.

// A job finds its test by the name of a closure.
#![allow(clippy::redundant_closure)]

use std::path::Path;

use parcgns::mpi::topology::{Color, SimpleCommunicator};
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{Backend, Compression, Reader, Writer};

use crate::meshes::{KINDS, Owner, check_zone, write_zone};
use crate::support::*;

const WRITERS: [(Backend, Compression); 3] = [
    (Backend::Direct, Compression::None),
    (Backend::Hdf5, Compression::None),
    (Backend::Hdf5, Compression::Deflate),
];

/// An MPI whose ranks do not yield while they wait is too slow with more ranks than cores.
fn most_ranks() -> usize {
    std::env::var("PARCGNS_MOST_RANKS").map_or(8, |ranks| ranks.parse().unwrap())
}

/// Runs `body` on the last `count` ranks, in reverse order.
fn on_some(world: &SimpleCommunicator, count: i32, body: impl FnOnce(&SimpleCommunicator)) {
    let color = if world.rank() >= world.size() - count {
        Color::with_value(0)
    } else {
        Color::undefined()
    };
    if let Some(some) = world.split_by_color_with_key(color, -world.rank()) {
        body(&some);
    }
    world.barrier();
}

fn write_then_read(world: &SimpleCommunicator, folder: &Path) {
    for (writers, (backend, compression)) in
        [1, 2, 3, 7].into_iter().flat_map(|ranks| WRITERS.map(|writer| (ranks, writer)))
    {
        let path = folder.join(format!("{writers}-{backend:?}-{compression:?}.cgns"));
        on_some(world, writers, |ranks| {
            let mut options = options(backend);
            options.compression = compression;
            let out = Writer::create_with(ranks, &path, &options).unwrap();
            KINDS.iter().for_each(|kind| {
                write_zone(&out.base("Base", 3, 3).unwrap(), kind, Owner::of(ranks)).unwrap()
            });
            assert_eq!(out.commit().unwrap().backend, backend);
        });
        for readers in [1, 2, 5, 8] {
            on_some(world, readers, |ranks| {
                for backend in [Backend::Direct, Backend::Hdf5] {
                    let file = Reader::open_with(ranks, &path, &options(backend)).unwrap();
                    KINDS
                        .iter()
                        .for_each(|kind| check_zone(&file, kind, Owner::of(ranks)).unwrap());
                    file.close().unwrap();
                }
            });
        }
    }
}

/// The job has compared what parcgns reads with what was written; others must read the same.
fn others_agree(folder: &Path) {
    let files: Vec<_> = names_in(folder).iter().map(|name| folder.join(name)).collect();
    assert_eq!(files.len(), 12, "{files:?}");
    let expected = digest(&files[0]);
    for file in &files {
        assert_eq!(digest(file), expected);
        assert_passes_cgnscheck(file);
    }
    for listing in oracle("tree", &files).unwrap_or_default() {
        assert_eq!(listing, expected);
    }
}

#[test]
fn under_ompio() {
    others_agree(
        on_ranks_with(most_ranks(), &[&[("OMPI_MCA_io", "ompio")]], |world, folder| {
            write_then_read(world, folder)
        })
        .path(),
    );
}

#[test]
fn under_romio() {
    others_agree(
        on_ranks_with(most_ranks(), &[&[("OMPI_MCA_io", "^ompio")]], |world, folder| {
            write_then_read(world, folder)
        })
        .path(),
    );
}
