//! Settings. Each takes effect, or is refused by name.

use std::os::unix::ffi::OsStrExt;

use mpi::ffi::{MPI_Comm, MPI_Info};

use super::files::{FILE_HDF5, FILE_NONE};
use super::prelude::*;
use crate::capi::call::Handler;
use crate::capi::codes::unusable;
use crate::capi::library::{CopyFunction, OwnCopy, Settings, with_library};
use crate::comm::mpi::{Borrowed, Info};
use crate::options::{Compression, Options};

fn change(change: impl FnOnce(&mut Settings)) -> Result<()> {
    with_library(|library| change(&mut library.settings));
    Ok(())
}

/// The options stay as they were unless the changed ones are sound.
fn change_options(edit: impl FnOnce(Options) -> Result<Options>) -> Result<()> {
    let options = edit(with_library(|library| library.settings.options.clone()))?;
    options.validate()?;
    change(|settings| settings.options = options)
}

fn refuse(name: &str, reason: &str) -> Result<()> {
    Err(error!(Unsupported, "{name} is refused: {reason}"))
}

fn set_file_type(file_type: c_int) -> Result<()> {
    match file_type {
        FILE_NONE | FILE_HDF5 => Ok(()),
        1 | 3 => refuse(
            "CG_CONFIG_FILE_TYPE with CG_FILE_ADF or CG_FILE_ADF2",
            "ADF files are read, but only HDF5 is written",
        ),
        _ => Err(unusable("file_type", file_type)),
    }
}

fn set_packing(packing: c_int) -> Result<()> {
    if packing == 0 {
        Ok(())
    } else {
        refuse("CG_CONFIG_COMPRESS", "closing never packs a file; `parcgns convert` does")
    }
}

fn add_link_path(folders: &[u8], replace: bool) -> Result<()> {
    change(|Settings { options, .. }| {
        options.link_path.retain(|_| !replace);
        options
            .link_path
            .extend(std::env::split_paths(std::ffi::OsStr::from_bytes(folders)).map(Into::into));
    })
}

fn set_communicator(communicator: MPI_Comm) -> Result<()> {
    Borrowed(Some(communicator)).check()?;
    change(|settings| settings.communicator = Some(communicator))
}

/// `value` is a pointer or a number, as the setting has it.
fn configure(what: c_int, value: Output<Void>) -> Result<()> {
    const OWN_BUFFERS: &str = "parcgns sizes libhdf5's buffers and caches itself";
    let number = value.address().addr() as c_int;
    match what {
        1 => {
            // SAFETY: for this setting the caller passes null, or a function of that type.
            let handler =
                unsafe { std::mem::transmute::<*mut Void, Option<Handler>>(value.address()) };
            change(|settings| settings.handler = handler)
        }
        2 => set_packing(number),
        3 | 4 => add_link_path(value.as_input().cast().text().unwrap_or_default(), what == 3),
        5 => set_file_type(number),
        6 if matches!(number, 0 | 1) => change(|settings| settings.count_from_rind = number == 0),
        6 => {
            refuse("CG_CONFIG_RIND_INDEX", "it must be CG_CONFIG_RIND_ZERO or CG_CONFIG_RIND_CORE")
        }
        201 => change(|Settings { options, .. }| {
            options.compression =
                if number == 0 { Compression::None } else { Compression::Deflate };
            options.compression_level = if number < 0 { 6 } else { number.clamp(1, 9) as u8 };
        }),
        202 => set_communicator(value.as_input().cast::<MPI_Comm>().slice(1)?[0]),
        203 if number == 0 => Ok(()),
        203..=205 => refuse(
            [
                "CG_CONFIG_HDF5_DISKLESS",
                "CG_CONFIG_HDF5_DISKLESS_INCR",
                "CG_CONFIG_HDF5_DISKLESS_WRITE",
            ][what as usize - 203],
            "files are always on disk",
        ),
        206 => change_options(|mut options| {
            let both = value.as_input().cast::<u64>().slice(2)?;
            (options.alignment_threshold, options.alignment) = (Some(both[0]), Some(both[1]));
            Ok(options)
        }),
        207 => refuse("CG_CONFIG_HDF5_MD_BLOCK_SIZE", OWN_BUFFERS),
        208 => refuse("CG_CONFIG_HDF5_BUFFER", OWN_BUFFERS),
        209 => refuse(
            "CG_CONFIG_HDF5_SIEVE_BUF_SIZE",
            "a sieve buffer would overwrite the data of other ranks",
        ),
        210 => refuse("CG_CONFIG_HDF5_ELINK_CACHE_SIZE", OWN_BUFFERS),
        1000 if number == 1 => change(|Settings { options, .. }| {
            (options.alignment, options.alignment_threshold, options.compression) =
                (None, None, Compression::None);
        }),
        1000 => refuse("CG_CONFIG_RESET", "it must be CG_CONFIG_RESET_HDF5"),
        _ => Err(error!(InvalidArgument, "there is no setting number {what}")),
    }
}

export! {
    Local fn cg_configure(what: c_int, value: Buffer) {
        configure(what, value)
    }

    Local fn cg_error_handler(handler: Option<Handler>) {
        change(|settings| settings.handler = handler)
    }

    Local fn cg_set_file_type(file_type: c_int) {
        set_file_type(file_type)
    }

    Local fn cg_set_compress(compress: c_int) {
        set_packing(compress)
    }

    Local fn cg_get_compress(compress: Out<c_int>) {
        compress.set(false)
    }

    Local fn cg_set_path(folders: In<c_char>) {
        add_link_path(folders.text().unwrap_or_default(), true)
    }

    Local fn cg_add_path(folders: Text) {
        add_link_path(folders, false)
    }

    Local fn cgp_mpi_comm(communicator: MPI_Comm) {
        set_communicator(communicator)
    }

    Local fn cgp_mpi_info(info: MPI_Info) {
        Borrowed(None).check()?;
        // SAFETY: MPI is running, and the caller passes a live object or MPI_INFO_NULL.
        let mpi_hints = unsafe { Info::entries(info) };
        change_options(|options| Ok(Options { mpi_hints, ..options }))
    }

    Local fn cgp_pio_mode(mode: TransferMode) {
        ensure!(
            matches!(mode, 0 | 1),
            InvalidArgument,
            "the mode must be CGP_INDEPENDENT or CGP_COLLECTIVE, not {mode}"
        );
        with_library(|library| {
            library
                .files
                .values()
                .filter(|_| mode == 0)
                .for_each(|file| file.expect_independent_writes())
        });
        change(|settings| settings.independent = mode == 0)
    }

    Local fn parcgns_set_options(settings: Text) {
        change_options(|options| options.overridden_by(&String::from_utf8_lossy(settings)))
    }

    Local fn parcgns_set_memory(space: c_int) {
        use crate::device::MemorySpace::{Auto, Cuda, Hip, Host, LevelZero};
        let space =
            *crate::capi::mesh::nth(&[Auto, Host, Cuda, Hip, LevelZero], "memory space", space)?;
        change(|settings| (settings.memory, settings.own_copy) = (space, None))
    }

    Local fn parcgns_set_memory_copy(copy: Option<CopyFunction>, context: Data) {
        change(|settings| {
            settings.own_copy =
                copy.map(|copy| std::sync::Arc::new(OwnCopy(copy, context.address())) as _)
        })
    }

    Local fn parcgns_report(file: File, json: Room<Room<c_char>>) {
        let report = file.team(false).settle(file.reader())?.report()?;
        json.allocate(report.to_json().as_bytes())
    }

    Local fn parcgns_reset_options() {
        change_options(|_| Ok(Options::default()))
    }
}

type TransferMode = c_int;
