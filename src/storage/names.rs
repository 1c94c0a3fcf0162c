//! The names of a written file: the temporary one, the final one, and that of the one it replaces.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::subfiles::Subfiles;
use super::{Phase, Watchdog};
use crate::error::{Error, Result, ensure, error, warn};
use crate::options::Options;

const OWNER_READS_AND_WRITES: u32 = 0o600;
const MARK: &str = ".parcgns-";
/// Leaves room for the rest of a temporary name within the 255 bytes of a file name.
const LONGEST_STEM: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Names {
    pub target: OsString,
    pub temporary: OsString,
    /// The permissions and the group of the file that is replaced.
    access: Option<(u32, u32)>,
}

/// The file under its temporary name. Rank 0 removes it unless it has been renamed.
pub(crate) struct Temporary {
    pub names: Names,
    owned: AtomicBool,
    watch: Watchdog,
}

impl Temporary {
    pub fn new(names: Names, rank: usize, watch: &Watchdog) -> Self {
        watch.guard_temporary(Path::new(&names.temporary));
        Self { names, owned: AtomicBool::new(rank == 0), watch: watch.clone() }
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.names.temporary)
    }

    /// Lets no one see the new file who could not see the old, but keeps it writable.
    pub fn make_private(&self) -> Result<()> {
        let set = self.names.set_access(OWNER_READS_AND_WRITES);
        set.map_err(|cause| Error::io("cannot be created", &cause))
    }

    /// Gives the file its final name, on rank 0.
    pub fn publish(&self, options: &Options, host: &str) -> Result<()> {
        self.watch.during(Phase::Io("renaming the file"), || self.names.rename(options, host))?;
        self.owned.store(false, Relaxed);
        Ok(())
    }

    /// Removes the file now, on rank 0, unless it has been renamed or removed.
    pub fn remove(&self) {
        if self.owned.swap(false, Relaxed) {
            self.watch.during(Phase::Io("removing the unfinished file"), || {
                let _ = Subfiles::of(self.path()).map(|parts| parts.remove());
                let _ = fs::remove_file(self.path());
            });
        }
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Absolute, with symbolic links resolved: a link stays, and its file is replaced.
pub(crate) fn final_name(path: &Path) -> Result<PathBuf> {
    // A link to a file that is yet to be written leads somewhere too.
    if path.metadata().is_err_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
        && let Ok(target) = path.read_link()
    {
        return final_name(&path.with_file_name(target));
    }
    let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let name = if is_folder { None } else { path.file_name() };
    let name =
        name.ok_or_else(|| error!(InvalidArgument, "is a directory; a file name is needed"))?;
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let existing = path.metadata().ok();
    ensure!(
        existing.as_ref().is_none_or(fs::Metadata::is_file),
        InvalidArgument,
        "is a pipe or a device, not a regular file"
    );
    let target = if existing.is_some() {
        path.canonicalize()
    } else {
        folder.canonicalize().map(|folder| folder.join(name))
    };
    target.map_err(|cause| Error::io("cannot be created", &cause))
}

fn temporary_prefix(target: &Path) -> String {
    // ROMIO takes whatever precedes a colon for the name of a file system.
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let stem: String =
        name.chars().filter(|c| c.is_ascii() && *c != ':').take(LONGEST_STEM).collect();
    format!(".{stem}{MARK}")
}

fn temporary_name(target: &Path, host: &str) -> PathBuf {
    let prefix = temporary_prefix(target);
    let moment = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    target.with_file_name(format!("{prefix}{host}-{}-{moment:x}.tmp", std::process::id()))
}

/// Puts the user's name for a file in place of each path of a temporary one.
pub(crate) fn without_temporary_names(text: &str) -> String {
    let shortened = || {
        let (before, after) = text.split_once(MARK)?;
        let (_, after) = after.split_once(".tmp")?;
        let (folder, stem) = before.rsplit_once("/.")?;
        Some(format!("{folder}/{stem}{}", without_temporary_names(after)))
    };
    shortened().unwrap_or_else(|| text.to_owned())
}

/// The host and the process that gave a file this name, if it is a temporary one.
pub(crate) fn writer_of(name: &str) -> Option<(&str, u32)> {
    let (_, tail) = name.strip_prefix('.')?.strip_suffix(".tmp")?.rsplit_once(MARK)?;
    let (rest, moment) = tail.rsplit_once('-')?;
    let (host, process) = rest.rsplit_once('-')?;
    u128::from_str_radix(moment, 16).ok().and(Some((host, process.parse().ok()?)))
}

/// The temporary files in a folder, the newest first.
pub(crate) fn temporaries_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let failed = |cause| Error::io("cannot be listed", &cause).in_file(folder.display());
    let mut found = Vec::new();
    for entry in folder.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        if entry.file_name().to_str().and_then(writer_of).is_some() {
            found.push(entry.path());
        }
    }
    // A name ends with the moment at which it was chosen.
    found.sort_by_cached_key(|path| path.to_string_lossy().rsplit('-').next().map(str::to_owned));
    found.reverse();
    Ok(found)
}

impl Names {
    pub fn choose(path: &Path, host: &str) -> Result<Self> {
        let target = final_name(path)?;
        let access = target.metadata().ok().map(|file| (file.permissions().mode(), file.gid()));
        Ok(Self { temporary: temporary_name(&target, host).into(), target: target.into(), access })
    }

    /// Another temporary name, one for each number.
    pub fn scratch(&self, number: u32) -> PathBuf {
        let mut name = Path::new(&self.temporary).with_extension("").into_os_string();
        name.push(format!("{number:08x}.tmp"));
        name.into()
    }

    /// A temporary name holds only a part of the final one.
    pub fn may_belong_together(temporary: &Path, target: &Path) -> bool {
        temporary
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .starts_with(&temporary_prefix(target))
    }

    fn set_access(&self, added: u32) -> std::io::Result<()> {
        let Some((mode, group)) = self.access else { return Ok(()) };
        // Only a member of the group may do this.
        let _ = std::os::unix::fs::chown(&self.temporary, None, Some(group));
        fs::set_permissions(&self.temporary, Permissions::from_mode(mode | added))
    }

    /// Gives the file that is about to be replaced a second name, so that it never has none.
    fn keep_previous(&self, host: &str) -> std::io::Result<()> {
        let second = temporary_name(Path::new(&self.target), host);
        let mut previous = self.target.clone();
        previous.push(".previous");
        let kept = fs::hard_link(&self.target, &second)
            .or_else(|_| {
                fs::copy(&self.target, &second).and_then(|_| File::open(&second)?.sync_all())
            })
            .and_then(|()| fs::rename(&second, previous));
        let _ = fs::remove_file(second);
        kept
    }

    pub fn rename(&self, options: &Options, host: &str) -> Result<()> {
        if options.keep_previous && Path::new(&self.target).exists() {
            self.keep_previous(host).map_err(|cause| {
                Error::io("cannot be replaced, since the previous file cannot be kept", &cause)
            })?;
        }
        let temporary = Path::new(&self.temporary);
        let target = Path::new(&self.target);
        let replaced = if options.keep_previous { None } else { Subfiles::of(target).ok() };
        if options.subfiling {
            Subfiles::of(temporary)?
                .rename(temporary, target, options.sync)
                .map_err(|cause| Error::io("has parts that cannot be given their names", &cause))?;
        }
        let _old_file = OldFile::hold(target, options);
        let renamed = self.set_access(0).and_then(|()| fs::rename(&self.temporary, &self.target));
        renamed.map_err(|cause| Error::io("cannot be given its name", &cause))?;
        let _ = replaced.map(|parts| parts.remove());

        // The new file is in place by now, so this is no longer a failure to write it.
        if options.sync
            && let Some(folder) = target.parent()
            && let Err(cause) = File::open(folder).and_then(|folder| folder.sync_all())
        {
            warn(format_args!(
                "{} cannot be synced, so the new name may not survive a crash: {cause}",
                folder.display()
            ));
        }
        Ok(())
    }
}

/// Freeing a large file's pages takes longer than a background write blocks. It happens when the
/// file is closed for the last time, so a thread does that once the program has gone on.
struct OldFile {
    file: Option<File>,
}

impl OldFile {
    fn hold(path: &Path, options: &Options) -> Self {
        let pays = options.background && options.file_system.kind.is_coherent();
        Self { file: pays.then(|| File::open(path).ok()).flatten() }
    }
}

impl Drop for OldFile {
    fn drop(&mut self) {
        const DELAY: std::time::Duration = std::time::Duration::from_millis(300);
        if let Some(file) = self.file.take() {
            let _ = std::thread::Builder::new().name("parcgns-worker".into()).spawn(move || {
                std::thread::sleep(DELAY);
                drop(file);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_librarys_text_gets_the_users_name() {
        let temporary = temporary_name(Path::new("/run/my wing.cgns"), "node017");
        let text = format!("File {0} does not exist; {0}", temporary.display());
        let expected = "File /run/my wing.cgns does not exist; /run/my wing.cgns";
        assert_eq!(without_temporary_names(&text), expected);
    }
}
