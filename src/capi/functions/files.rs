//! Opening, closing and recognising files.

use std::path::Path;
use std::rc::Rc;

use super::prelude::*;
use crate::capi::closing::{close, watch_for_the_end};
use crate::capi::file::Mode;
use crate::capi::library::with_library;
use crate::comm::{Serial, Team, mpi::Borrowed};
use crate::format::Recognised;
use crate::tree::Format;

pub(super) const FILE_NONE: c_int = 0;
const FILE_ADF: c_int = 1;
pub(super) const FILE_HDF5: c_int = 2;

fn file_type(format: Format) -> c_int {
    if format == Format::Adf { FILE_ADF } else { FILE_HDF5 }
}

fn open(parallel: bool, path: Input<c_char>, mode: c_int, number: Output<c_int>) -> Result<()> {
    let (options, communicator) =
        with_library(|library| (library.settings.options.clone(), library.settings.communicator));
    let team = if parallel {
        Team::with_options(&Borrowed(communicator), &options)?
    } else {
        Team::of(&Serial)?
    };
    let arguments = number.set(0).and_then(|()| {
        let known = usize::try_from(mode)
            .ok()
            .and_then(|mode| [Mode::Read, Mode::Write, Mode::Modify].get(mode).copied());
        Ok((path.path()?, known.ok_or_else(|| crate::capi::codes::unusable("mode", mode))?))
    });
    let stall_options = options.overridden_by_environment().unwrap_or_default();
    let (path, mode) = team.watched_without_file(&stall_options).agree("open a file", arguments)?;
    let file = Rc::new(NumberedFile::open(team, parallel, Path::new(&path), mode, &options)?);
    watch_for_the_end(mode);
    if crate::capi::library::is_independent() {
        file.expect_independent_writes();
    }
    number.set(with_library(|library| {
        library.last_number += 1;
        library.files.insert(library.last_number, file);
        library.last_number
    }))
}

export! {
    Local fn cg_is_cgns(path: In<c_char>, file_type_out: Out<c_int>) {
        file_type_out.set(FILE_NONE)?;
        let (path, options) = (path.path()?, crate::options::Options::default());
        let path = crate::storage::split_driver(&path).1;
        file_type_out.set(file_type(
            Recognised::open(path, Team::of(&Serial)?.watched(path, &options).watch())?.format,
        ))
    }

    Local fn cg_open(path: In<c_char>, mode: c_int, file: Room<c_int>) {
        open(false, path, mode, file)
    }

    Local fn cgp_open(path: In<c_char>, mode: c_int, file: Room<c_int>) {
        open(true, path, mode, file)
    }

    Local fn cg_close(file: c_int) {
        close(file, true)
    }

    Local fn cgp_close(file: c_int) {
        close(file, true)
    }

    Local fn parcgns_abandon(file: c_int) {
        close(file, false)
    }

    Local fn cg_version(file: File, version: Out<f32>) {
        version.set(file.reader()?.version() as f32)
    }

    Local fn cg_get_file_type(file: File, file_type_out: Out<c_int>) {
        file_type_out.set(file_type(file.reader()?.open_file.tree().files[0].format))
    }

    Local fn cg_precision(file: File, bits: Out<c_int>) {
        let mut zones =
            file.reader()?.bases().flatten().flat_map(|base| base.labelled("Zone_t")).flatten();
        let wide = if file.mode == Mode::Write {
            INDEX == DataType::I8
        } else {
            zones.any(|zone| zone.data_type() == Some(DataType::I8))
        };
        bits.set(if wide { 64 } else { 32 })
    }

    Local fn cg_free(memory: Buffer) {
        // SAFETY: the caller passes null, or what this library allocated with `strdup`.
        unsafe { libc::free(memory.address().cast()) };
        Ok(())
    }

    Local fn parcgns_even_share(
        total: Size, rank: c_int, ranks: c_int, first: Out<Size>, last: Out<Size>,
    ) {
        ensure!(
            total >= 0 && (0..ranks).contains(&rank),
            InvalidArgument,
            "rank {rank} of {ranks} has no share of {total} items"
        );
        let share = crate::plan::even(total as u64, rank as usize, ranks as usize);
        first.set(share.start + 1)?;
        last.set(share.end)
    }
}
