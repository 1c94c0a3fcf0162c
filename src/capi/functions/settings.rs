//! Settings. Those that only tune the buffers of libhdf5 are accepted, and have no effect.

use std::os::unix::ffi::OsStrExt;

use super::prelude::*;
use crate::capi::constants::*;
use crate::capi::settings::{self, CopyFunction, Handler, OwnCopy, Settings, settings};
use crate::file::TransferMode;
use crate::options::{Compression, Options};

/// `PIOmode_t`.
type PioMode = c_int;

fn change(change: impl FnOnce(&mut Settings)) -> Result<()> {
    change(&mut settings());
    Ok(())
}

/// The options stay as they were unless the changed ones are valid.
pub(super) fn change_options(edit: impl FnOnce(Options) -> Result<Options>) -> Result<()> {
    let options = edit(settings::options())?;
    options.validate()?;
    change(|settings| settings.options = options)
}

fn refuse(name: &str, reason: &str) -> Result<()> {
    Err(error!(Unsupported, "{name} is refused: {reason}"))
}

fn set_file_type(file_type: c_int) -> Result<()> {
    settings::options_for(file_type)?;
    change(|settings| settings.file_type = file_type)
}

fn set_packing(packing: c_int) -> Result<()> {
    change(|settings| settings.packing = packing)
}

pub(super) fn add_link_path(folders: &[u8]) -> Result<()> {
    let folders = std::env::split_paths(std::ffi::OsStr::from_bytes(folders));
    let folders = folders.filter(|folder| !folder.as_os_str().is_empty());
    change(|settings| settings.options.link_path.extend(folders.map(Into::into)))
}

fn set_link_path(folders: &[u8]) -> Result<()> {
    settings().options.link_path.clear();
    add_link_path(folders)
}

/// A level of 0 turns compression off, and a negative one asks for the default.
fn set_compression(level: c_int) -> Result<()> {
    change(|Settings { options, .. }| {
        options.compression = if level == 0 { Compression::None } else { Compression::Deflate };
        options.compression_level = if level < 0 { 6 } else { level.clamp(1, 9) as u8 };
    })
}

/// `value` is a pointer or a number, as the setting has it.
pub(super) fn configure(what: c_int, value: Output<Void>) -> Result<()> {
    let number = value.address().addr() as c_int;
    let text = || value.as_input().cast().text().unwrap_or_default();
    match what {
        CG_CONFIG_ERROR => {
            // SAFETY: for this setting the caller passes null, or a function of that type.
            let handler =
                unsafe { std::mem::transmute::<*mut Void, Option<Handler>>(value.address()) };
            change(|settings| settings.handler = handler)
        }
        CG_CONFIG_COMPRESS => set_packing(number),
        CG_CONFIG_SET_PATH => set_link_path(text()),
        CG_CONFIG_ADD_PATH => add_link_path(text()),
        CG_CONFIG_FILE_TYPE => set_file_type(number),
        CG_CONFIG_RIND_INDEX if matches!(number, CG_CONFIG_RIND_ZERO | CG_CONFIG_RIND_CORE) => {
            change(|settings| settings.count_from_rind = number == CG_CONFIG_RIND_ZERO)
        }
        CG_CONFIG_RIND_INDEX => {
            refuse("CG_CONFIG_RIND_INDEX", "it must be CG_CONFIG_RIND_ZERO or CG_CONFIG_RIND_CORE")
        }
        CG_CONFIG_HDF5_COMPRESS => set_compression(number),
        #[cfg(feature = "mpi-direct")]
        CG_CONFIG_HDF5_MPI_COMM => {
            crate::capi::job::set_communicator(value.as_input().cast().slice(1)?[0])
        }
        #[cfg(not(feature = "mpi-direct"))]
        CG_CONFIG_HDF5_MPI_COMM => refuse("CG_CONFIG_HDF5_MPI_COMM", "this parcgns has no MPI"),
        CG_CONFIG_HDF5_DISKLESS => change(|settings| settings.is_diskless = number != 0),
        CG_CONFIG_HDF5_DISKLESS_WRITE => {
            change(|settings| settings.keeps_diskless_files = number != 0)
        }
        CG_CONFIG_HDF5_ALIGNMENT => change_options(|mut options| {
            let both = value.as_input().cast::<u64>().slice(2)?;
            options.alignment_threshold = Some(both[0]);
            options.alignment = Some(both[1]);
            Ok(options)
        }),
        CG_CONFIG_HDF5_DISKLESS_INCR
        | CG_CONFIG_HDF5_MD_BLOCK_SIZE
        | CG_CONFIG_HDF5_BUFFER
        | CG_CONFIG_HDF5_SIEVE_BUF_SIZE
        | CG_CONFIG_HDF5_ELINK_CACHE_SIZE => Ok(()),
        CG_CONFIG_RESET if number == CG_CONFIG_RESET_HDF5 => change(|settings| {
            settings.options.alignment = None;
            settings.options.alignment_threshold = None;
            settings.options.compression = Compression::None;
            settings.is_diskless = false;
            settings.keeps_diskless_files = false;
        }),
        CG_CONFIG_RESET => refuse("CG_CONFIG_RESET", "it must be CG_CONFIG_RESET_HDF5"),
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
        compress.set(settings().packing)
    }

    Local fn cg_set_path(folders: In<c_char>) {
        set_link_path(folders.text().unwrap_or_default())
    }

    Local fn cg_add_path(folders: Text) {
        ensure!(!folders.is_empty(), InvalidArgument, "the path is empty");
        add_link_path(folders)
    }

    Local fn cgp_pio_mode(mode: PioMode) {
        match mode {
            CGP_INDEPENDENT => settings::set_transfer_mode(TransferMode::Independent),
            CGP_COLLECTIVE => settings::set_transfer_mode(TransferMode::Collective),
            _ => {
                let expected = "CGP_INDEPENDENT or CGP_COLLECTIVE";
                return Err(error!(InvalidArgument, "the mode must be {expected}, not {mode}"));
            }
        }
        Ok(())
    }

    Local fn parcgns_set_options(settings: Text) {
        change_options(|options| options.overridden_by(&String::from_utf8_lossy(settings)))
    }

    Local fn parcgns_set_memory(space: c_int) {
        use crate::device::MemorySpace::{Auto, Cuda, Hip, Host, LevelZero};
        let space =
            *crate::capi::mesh::nth(&[Auto, Host, Cuda, Hip, LevelZero], "memory space", space)?;
        change(|settings| {
            settings.memory = space;
            settings.own_copy = None;
        })
    }

    Local fn parcgns_set_memory_copy(copy: Option<CopyFunction>, context: Data) {
        let own = copy.map(|function| OwnCopy { function, context: context.address() });
        change(|settings| settings.own_copy = own.map(|own| std::sync::Arc::new(own) as _))
    }

    Local fn parcgns_set_level_zero_context(context: Data) {
        let copier = crate::device::level_zero_copier(context.address())?;
        change(|settings| settings.own_copy = Some(copier))
    }

    Local fn parcgns_report(file: FileNumber, json: Ptr<Ptr<c_char>>) {
        let report = file.team().agree_on_result(file.reader())?.report()?;
        json.allocate(report.to_json().as_bytes())
    }

    Local fn parcgns_reset_options() {
        change_options(|_| Ok(Options::default()))
    }
}
