//! Files as plain trees: opening, finding and copying them, and the last error.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::files::{file_type_at, file_type_of, open};
use super::prelude::*;
use super::settings::{add_link_path, configure};
use crate::capi::closing::{Ending, close, discard_all};
use crate::capi::constants::*;
use crate::capi::file::{Access, Mode};
use crate::capi::io::copy::Links;
use crate::capi::io::id::{Id, IoNumber};
use crate::capi::io::status::{self, WithStatus, require};
use crate::capi::last_error::LAST_ERROR;
use crate::capi::registry;
use crate::capi::settings::{self, settings};
use crate::error::shortened;
use crate::format::{find_file, search_path};
use crate::tree::ROOT;

/// `CGIO_MAX_ERROR_LENGTH`, and a NUL.
const MESSAGE_ROOM: usize = 81;

fn mode_of(code: c_int) -> Result<c_int> {
    match u8::try_from(code).map(|letter| letter.to_ascii_lowercase()) {
        Ok(0 | b'r') => Ok(CG_MODE_READ),
        Ok(1 | b'w') => Ok(CG_MODE_WRITE),
        Ok(2 | b'm') => Ok(CG_MODE_MODIFY),
        _ => Err(error!(InvalidArgument, "there is no mode {code}")).with_status(status::BAD_MODE),
    }
}

/// The last failure in few bytes. The cause comes before its place, so that it is not cut off.
fn short_message() -> String {
    let Some(last) = LAST_ERROR.get().filter(|_| status::LAST.get() != 0) else {
        return "no error".into();
    };
    let place = last.error.node().or(last.error.file()).unwrap_or_default();
    let last_part = place.rsplit('/').next().unwrap_or_default();
    let message = format!("{last_part} {}", last.error.cause());
    shortened(crate::error::printable(message.trim()).to_string(), MESSAGE_ROOM - 1)
}

fn write_text(text: &str, buffer: Output<c_char>) -> Result<()> {
    if buffer.is_null() { Ok(()) } else { buffer.name(text) }
}

export! {
    Local fn cgio_is_supported(file_type: c_int) {
        require!(
            matches!(file_type, CG_FILE_ADF | CG_FILE_HDF5),
            status::BAD_FILE_TYPE,
            "files of the type {file_type} are not written"
        );
        Ok(())
    }

    Local fn cgio_configure(what: c_int, value: Buffer) {
        require!(what > 200, status::BAD_OPTION, "there is no setting number {what}");
        configure(what, value).with_status(status::BAD_OPTION)
    }

    Local fn cgio_path_add(folders: In<c_char>) {
        let folders = folders.text().unwrap_or_default();
        require!(!folders.is_empty(), status::NO_PATH, "the path is empty");
        add_link_path(folders)
    }

    Local fn cgio_path_delete(folders: In<c_char>) {
        let mut settings = settings();
        let known = &mut settings.options.link_path;
        let Some(folders) = folders.text() else {
            known.clear();
            return Ok(());
        };
        let removed: Vec<OsString> =
            std::env::split_paths(std::ffi::OsStr::from_bytes(folders)).map(Into::into).collect();
        let is_known = removed.iter().any(|folder| known.contains(folder));
        require!(is_known, status::NO_MATCH, "the search path does not have {removed:?}");
        // A folder that was added twice must be deleted twice.
        for folder in &removed {
            known.iter().position(|other| other == folder).map(|first| known.remove(first));
        }
        Ok(())
    }

    Local fn cgio_find_file(
        linking_file: In<c_char>, name: In<c_char>, file_type: c_int, room: c_int,
        path: Out<c_char>,
    ) {
        let name = String::from_utf8_lossy(name.text().unwrap_or_default());
        require!(!name.is_empty(), status::NO_FILE_NAME, "the file's name is empty");
        let linking_file = linking_file.path().unwrap_or_default();
        let folders = search_path(&settings::options().link_path);
        let found = find_file(&linking_file, &name, &folders)?;
        let found_type = file_type_at(&found).with_status(status::FILE_NOT_FOUND)?;
        require!(
            [CG_FILE_NONE, found_type].contains(&file_type),
            status::FILE_NOT_FOUND,
            "{name} is not of the type {file_type}"
        );
        // A file in the working directory is given as it was named.
        let is_as_named = std::path::absolute(&*name).is_ok_and(|named| named == found);
        let found = if is_as_named { Path::new(&*name) } else { &found };
        path.text(&found.to_string_lossy(), room.max(0) as usize).with_status(status::TOO_SMALL)
    }

    Local fn cgio_check_file(path: In<c_char>, file_type: Out<c_int>) {
        file_type.set(CG_FILE_NONE)?;
        let path = path.path()?;
        let failure = if path.is_file() { status::BAD_FILE_TYPE } else { status::FILE_NOT_FOUND };
        file_type.set(file_type_at(&path).with_status(failure)?)
    }

    Local fn cgio_open_file(path: In<c_char>, mode: c_int, file_type: c_int, file: Ptr<c_int>) {
        let mode = mode_of(mode)?;
        let mut options = settings::options();
        if mode == CG_MODE_WRITE {
            options = settings::options_for(file_type).with_status(status::BAD_FILE_TYPE)?;
        }
        let is_missing = mode != CG_MODE_WRITE && path.path().is_ok_and(|path| !path.exists());
        let failure = if is_missing { status::FILE_NOT_FOUND } else { status::CANNOT_OPEN };
        open(Access::Plain, path, mode, options, file).with_status(failure)
    }

    Local fn cgio_close_file(file: c_int) {
        require!(
            registry::is_open(file),
            status::BAD_FILE_NUMBER,
            "file number {file} is not open"
        );
        close(file, Ending::Commit)
    }

    Local fn cgio_flush_to_disk(file: IoNumber) {
        if file.mode == Mode::Read || file.is_diskless { Ok(()) } else { file.publish() }
    }

    Local fn cgio_copy_file(file: IoNumber, copy: IoNumber, follow_links: c_int) {
        copy.check_changeable().with_status(status::READ_ONLY)?;
        file.copy_into(&copy, Links::of(follow_links))
    }

    Local fn cgio_compress_file(file: c_int, path: In<c_char>) {
        let original = registry::lock_file(file).with_status(status::BAD_FILE_NUMBER)?;
        original.splice_all()?;
        let options = settings::options_for(file_type_of(&original)?)?;
        let copy = original.copied(&path.path()?, &options, Links::Kept)?;
        drop(original);
        close(file, Ending::Commit)?;
        copy.end(Ok(()))
    }

    Local fn cgio_library_version(file: IoNumber, version: Out<c_char>) {
        file.reader()?;
        version.name(concat!("parcgns ", env!("CARGO_PKG_VERSION")))
    }

    Local fn cgio_file_version(
        file: IoNumber, version: Out<c_char>, created: Ptr<c_char>, modified: Ptr<c_char>,
    ) {
        let is_adf = file_type_of(&file)? == CG_FILE_ADF;
        version.name(if is_adf { "ADF Database Version A02011" } else { "HDF5 Version 1.8.0" })?;
        let path = file.reader()?.open_file.tree().files[0].path.clone();
        let metadata = std::fs::metadata(path).ok();
        let text = |time: Option<std::time::SystemTime>| {
            time.map(|time| humantime::format_rfc3339_seconds(time).to_string()).unwrap_or_default()
        };
        write_text(&text(metadata.as_ref().and_then(|file| file.created().ok())), created)?;
        write_text(&text(metadata.and_then(|file| file.modified().ok())), modified)
    }

    Local fn cgio_get_root_id(file: IoNumber, id: Out<Id>) {
        file.reader()?;
        id.set(file.id_of(ROOT))
    }

    Local fn cgio_get_file_type(file: IoNumber, file_type: Out<c_int>) {
        file_type.set(file_type_of(&file)?)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cgio_cleanup() {
    let is_plain = |number: &c_int| {
        registry::lock_file_if_open(*number).is_some_and(|file| file.access == Access::Plain)
    };
    for number in registry::file_numbers().into_iter().filter(is_plain) {
        cgio_close_file(number);
    }
    settings().options.link_path.clear();
}

#[unsafe(no_mangle)]
extern "C" fn cgio_error_code(code: Ptr<c_int>, file_type: Ptr<c_int>) {
    // A null pointer says that the caller does not want that part.
    let _ = code.accept("code").and_then(|code| code.set(status::LAST.get()));
    let _ = file_type.accept("file_type").and_then(|file_type| file_type.set(CG_FILE_NONE));
}

#[unsafe(no_mangle)]
extern "C" fn cgio_error_message(message: Ptr<c_char>) -> c_int {
    let _ =
        message.accept("message").and_then(|buffer| buffer.text(&short_message(), MESSAGE_ROOM));
    status::LAST.get()
}

#[unsafe(no_mangle)]
extern "C" fn cgio_error_exit(remark: In<c_char>) {
    let remark = remark.accept("remark").and_then(|remark| remark.name()).unwrap_or_default();
    exit_with(&remark)
}

#[unsafe(no_mangle)]
extern "C" fn cgio_error_abort(exit_status: c_int) {
    status::EXIT_ON_FAILURE.store(exit_status, Relaxed);
}

/// Prints the last failure, discards the files that are being written, and ends the process.
pub(in crate::capi) fn exit_with(remark: &str) -> ! {
    let last = LAST_ERROR.get().filter(|_| status::LAST.get() != 0);
    let message = last.map(|last| last.message.to_string_lossy().into_owned());
    let parts: Vec<&str> = [remark, message.as_deref().unwrap_or_default()]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect();
    let _ = writeln!(std::io::stderr(), "{}", parts.join(": "));
    discard_all();
    let chosen = status::EXIT_ON_FAILURE.load(Relaxed);
    // SAFETY: this is C's own way to end the process, which also flushes the host's streams.
    unsafe { libc::exit(if chosen == 0 { 255 } else { chosen }) }
}
