//! Opening, closing and recognising files.

use super::prelude::*;
use crate::capi::closing::{Ending, close, watch_for_the_end};
use crate::capi::codes::unusable;
use crate::capi::constants::*;
use crate::capi::file::{Access, Mode};
use crate::capi::io::copy::Links;
use crate::capi::{registry, settings};
use crate::comm::{Serial, Team};
use crate::file::{Reach, catch_up, wait_for_other_ranks};
use crate::format::UnscannedFile;
use crate::options::Options;
use crate::tree::Format;

fn file_type(format: Format) -> c_int {
    if format == Format::Adf { CG_FILE_ADF } else { CG_FILE_HDF5 }
}

pub(super) fn file_type_of(file: &NumberedFile) -> Result<c_int> {
    Ok(file_type(file.reader()?.open_file.tree().files[0].format))
}

pub(super) fn file_type_at(name: &std::path::Path) -> Result<c_int> {
    Ok(file_type(examine(name)?.format))
}

fn examine(name: &std::path::Path) -> Result<UnscannedFile> {
    let (_, path) = crate::storage::split_driver(name);
    let team = Team::of(&Serial)?.watched(path, &Default::default());
    wait_for_other_ranks(&team, path, Reach::File)?;
    catch_up(&team, path, Reach::File)?;
    UnscannedFile::open(path, team.watch())
}

fn mode_of(code: c_int) -> Result<Mode> {
    match code {
        CG_MODE_READ => Ok(Mode::Read),
        CG_MODE_WRITE => Ok(Mode::Write),
        CG_MODE_MODIFY => Ok(Mode::Modify),
        _ => Err(unusable("mode", code)),
    }
}

pub(super) fn open(
    access: Access,
    path: Input<c_char>,
    mode: c_int,
    mut options: Options,
    number: Output<c_int>,
) -> Result<()> {
    let is_diskless =
        mode != CG_MODE_READ && !options.writes_adf && settings::settings().discards_files();
    options.step_files &= !is_diskless;
    let team = match access {
        Access::Parallel => crate::capi::job::parallel_ranks(&options)?,
        Access::Serial | Access::Plain => Team::of(&Serial)?,
    };
    let arguments = number.set(0).and_then(|()| Ok((path.path()?, mode_of(mode)?)));
    let stall_options = options.overridden_by_environment().unwrap_or_default();
    let (path, mode) = team.watched_without_file(&stall_options).agree("open a file", arguments)?;
    let mut file = NumberedFile::open(&team, access, &path, mode, &options)?;
    file.is_diskless = is_diskless;
    watch_for_the_end(mode, access);
    number.set(registry::add_file(file))
}

export! {
    Local fn cg_is_cgns(path: In<c_char>, file_type_out: Out<c_int>) {
        file_type_out.set(CG_FILE_NONE)?;
        // libcgns cannot look at a file in this state, and its own tests expect the failure.
        ensure!(
            !settings::settings().writes_back_diskless_files(),
            Unsupported,
            "no file can be examined while CG_CONFIG_HDF5_DISKLESS_WRITE is in effect"
        );
        let path = path.path()?;
        let file = examine(&path)?;
        file_type_out.set(file_type(file.format))?;
        let stamp = Label::CGNSLibraryVersion.usual_name();
        ensure!(file.root_has(stamp)?, NotCgns, "{} has no {stamp}", path.display());
        Ok(())
    }

    Local fn cg_open(path: In<c_char>, mode: c_int, file: Ptr<c_int>) {
        open(Access::Serial, path, mode, settings::options_for(CG_FILE_NONE)?, file)
    }

    Local fn cgp_open(path: In<c_char>, mode: c_int, file: Ptr<c_int>) {
        open(Access::Parallel, path, mode, settings::options(), file)
    }

    Local fn cg_close(file: c_int) {
        close(file, Ending::Commit)
    }

    Local fn cgp_close(file: c_int) {
        close(file, Ending::Commit)
    }

    Local fn parcgns_abandon(file: c_int) {
        close(file, Ending::Abandon)
    }

    Local fn cg_save_as(file: FileNumber, path: In<c_char>, file_type: c_int, follow_links: c_int) {
        if file.team().size() == 1 {
            file.splice_all()?;
        }
        let options = settings::options_for(file_type)?;
        file.copied(&path.path()?, &options, Links::of(follow_links))?.end(Ok(()))
    }

    Local fn cg_version(file: FileNumber, version: Out<f32>) {
        version.set(file.reader()?.version() as f32)
    }

    Local fn cg_get_file_type(file: FileNumber, file_type_out: Out<c_int>) {
        file_type_out.set(file_type_of(&file)?)
    }

    Local fn cg_precision(file: FileNumber, bits: Out<c_int>) {
        let mut zones =
            file.reader()?.bases().flatten().flat_map(|base| base.labelled(Label::Zone)).flatten();
        let wide = if file.mode == Mode::Write {
            INDEX == DataType::I8
        } else {
            zones.any(|zone| zone.data_type() == Some(DataType::I8))
        };
        bits.set(if wide { 64 } else { 32 })
    }

    Local fn cg_free(memory: Buffer) {
        // SAFETY: the caller passes null, or what this library allocated with `malloc`.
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
