//! A written file's life: begun under a temporary name, and renamed whole or removed.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::hdf5::{Handle, Mode};
use super::{Core, Output, Store, begin, replicate};
use crate::comm::Team;
use crate::error::{Error, Result, ensure, error, warn};
use crate::options::{Backend, Compression, Options};
use crate::plan::volume;
use crate::scan::{Follow, scan};
use crate::tree::{FileInfo, Format, Link, NodeId, Tree};

const OWNER_READS_AND_WRITES: u32 = 0o600;

#[derive(Clone, Serialize, Deserialize)]
struct Names {
    /// Absolute, with symbolic links resolved: a link stays, and its file is replaced.
    target: std::ffi::OsString,
    temporary: std::ffi::OsString,
    /// The permissions of the file that is replaced.
    mode: Option<u32>,
}

/// The file under its temporary name. Rank 0 removes it unless it has been renamed.
pub(super) struct Temporary {
    names: Names,
    owned: bool,
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if self.owned {
            let _ = fs::remove_file(&self.names.temporary);
        }
    }
}

impl Names {
    fn choose(path: &Path, host: &str) -> Result<Self> {
        let failed = |cause: std::io::Error| Error::io("cannot be created", &cause);
        // A link to a file that is yet to be written leads somewhere too.
        if path.metadata().is_err_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
            && let Ok(target) = path.read_link()
        {
            return Self::choose(&path.with_file_name(target), host);
        }
        let name = path
            .file_name()
            .filter(|_| !path.is_dir() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        let name =
            name.ok_or_else(|| error!(InvalidArgument, "is a directory; a file name is needed"))?;
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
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
        let target = target.map_err(failed)?;
        // ROMIO takes whatever precedes a colon for the name of a file system.
        let stem: String = name
            .to_string_lossy()
            .chars()
            .filter(|c| c.is_ascii() && *c != ':')
            .take(100)
            .collect();
        let moment = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let temporary = target.with_file_name(format!(
            ".{stem}.parcgns-{host}-{}-{moment:x}.tmp",
            std::process::id()
        ));
        Ok(Self {
            target: target.into(),
            temporary: temporary.into(),
            mode: existing.map(|file| file.permissions().mode()),
        })
    }

    fn set_mode(&self, added: u32) -> std::io::Result<()> {
        self.mode.map_or(Ok(()), |mode| {
            fs::set_permissions(&self.temporary, Permissions::from_mode(mode | added))
        })
    }
}

impl Core {
    /// Begins a new file, or a copy of an existing one to modify. Collective.
    pub fn begin_writing(
        team: &Team,
        path: &Path,
        options: &Options,
        modify: bool,
    ) -> Result<Self> {
        let options = begin(team, if modify { "modify" } else { "create" }, path, options)?;
        let backend = choose_backend(team, &options);
        let in_file = |error: Error| error.in_file(path.display());
        let names = team.on_root(|| Names::choose(path, team.host()).map_err(in_file))?;
        let temporary = Temporary { names: names.clone(), owned: team.is_root() };
        let mut tree = Tree::default();
        team.on_root(|| {
            create_with_hints(team, &names, &options).map_err(in_file)?;
            if modify {
                tree = copy_for_modification(path, &names).map_err(in_file)?;
            } else {
                tree.add_file(FileInfo {
                    path: names.temporary.clone(),
                    shown: path.display().to_string(),
                    format: Format::Hdf5,
                    root: 0,
                    identity: None,
                });
            }
            Ok(())
        })?;
        replicate(team, &mut tree)?;

        let mode = if modify { Mode::Modify } else { Mode::Create };
        let open = |team: &Team| {
            Handle::open(team, Path::new(&names.temporary), mode, &options).map_err(in_file)
        };
        let handle = match backend {
            Backend::Hdf5 => Some(open(team)),
            _ => team.is_root().then(|| open(&team.alone())),
        };
        let private = if team.is_root() { names.set_mode(OWNER_READS_AND_WRITES) } else { Ok(()) };
        let handle = team.settle(handle.transpose().and_then(|handle| {
            private
                .map(|()| handle)
                .map_err(|cause| in_file(Error::io("cannot be created", &cause)))
        }))?;
        let mut core = Self::new(team, Store::new(tree, None), options, backend);
        core.report.get_mut().hints = handle.as_ref().map(Handle::hints).unwrap_or_default();
        let output = core.output.insert(Output::default());
        (*output.handle.get_mut(), output.temporary) = (handle, Some(temporary));
        if !modify {
            core.change_structure(|handle| handle.initialise_root().map(|()| Vec::new()))?;
        }
        Ok(core)
    }

    /// Where the file will be once it is committed.
    pub fn final_path(&self) -> Option<PathBuf> {
        Some(self.output.as_ref()?.temporary.as_ref()?.names.target.clone().into())
    }

    /// Closes, syncs and renames the file. After a failure the old file is untouched. Collective.
    pub fn commit(&self) -> Result<()> {
        let (output, shown) = (self.output()?, self.store.tree().files[0].shown.clone());
        let in_file = |error: Error| error.in_file(&shown);
        self.team.agree(&format!("commit {shown:?}"), output.check_sound())?;
        let Some(Temporary { names, .. }) = &output.temporary else { return Ok(()) };
        self.write_queued()?;
        self.warn_of_unwritten_values(output);
        self.warn_of_dangling_links();
        self.team.close_parked();
        let handle = output.handle.take();
        self.team.settle(
            handle
                .as_ref()
                .map_or(Ok(()), |handle| handle.flush(self.options.sync))
                .map_err(in_file),
        )?;
        let mut outcome = handle.map_or(Ok(()), Handle::close);
        // Any rank may have been an aggregator of MPI-IO, and any client may hold dirty pages.
        let took_part = self.team.is_root() || self.report.borrow().backend == Backend::Hdf5;
        if self.options.sync && took_part {
            outcome = outcome.and_then(|()| self.store.file(0).map(drop));
        }
        let opened = self.store.take_first().filter(|_| self.options.sync);
        self.team.settle(
            outcome.and_then(|()| opened.map_or(Ok(()), |file| file.disk.sync())).map_err(in_file),
        )?;
        self.team.on_root(|| rename(names, self.options.sync).map_err(in_file))
    }

    fn warn_of_dangling_links(&self) {
        let tree = self.store.tree();
        let dangles = |link: &Link| {
            matches!(link.target, Some(Ok(target)) if !tree.is_attached(target))
                && tree.resolved_here(link).target.is_none()
        };
        for id in (0..tree.len() as NodeId).filter(|&id| {
            self.team.is_root() && tree.link(id).is_some_and(dangles) && tree.is_attached(id)
        }) {
            warn(tree.locate(
                id,
                error!(
                    BrokenLink,
                    "links to a node that was removed; other readers will refuse the file"
                ),
            ));
        }
    }

    fn warn_of_unwritten_values(&self, output: &Output) {
        let (nodes, mut written): (Vec<NodeId>, Vec<u64>) =
            output.written.take().into_iter().unzip();
        self.team.sum(&mut written);
        let tree = self.store.tree();
        let lens = nodes
            .into_iter()
            .zip(written)
            .map(|(node, written)| (node, written, volume(tree.shape(node)).unwrap_or(0)));
        let mut short = lens.filter(|&(node, written, len)| {
            self.team.is_root() && written < len && tree.is_attached(node)
        });
        if let Some((node, written, len)) = short.next() {
            let others = match short.count() {
                0 => String::new(),
                count => format!(", and {count} more arrays are incomplete"),
            };
            warn(tree.locate(
                node,
                error!(InvalidArgument, "was given only {written} of its {len} values{others}"),
            ));
        }
    }
}

fn choose_backend(team: &Team, options: &Options) -> Backend {
    let compressed = options.compression != Compression::None;
    if compressed && options.backend == Backend::Direct && team.is_root() {
        warn("compressed arrays are written through libhdf5, so backend=direct is set aside");
    }
    let wanted = options.backend == Backend::Hdf5
        || (options.backend == Backend::Auto && team.spans_hosts());
    if wanted || compressed { Backend::Hdf5 } else { Backend::Direct }
}

/// Striping is fixed when a file is created, and only MPI-IO knows how to ask for it.
///
/// Otherwise libhdf5 creates it: on ext4, truncating a file that exists makes closing it slow.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
fn create_with_hints(team: &Team, names: &Names, options: &Options) -> Result<()> {
    let hinted =
        options.stripe_size.or(options.stripe_count).is_some() || !options.mpi_hints.is_empty();
    #[cfg(feature = "mpi")]
    if hinted && team.mpi().is_some() {
        use crate::comm::mpi::{Info, Mpi};
        let path = std::ffi::CString::new(names.temporary.as_encoded_bytes()).unwrap_or_default();
        return Mpi::create_file(&path, &Info::new(&super::hdf5::hints(options)));
    }
    if hinted && team.is_root() {
        warn(
            "striping and other MPI-IO hints act only under MPI; the file gets its directory's layout",
        );
    }
    Ok(())
}

/// A modification works on a copy, so that a failure or a kill leaves the original whole.
fn copy_for_modification(path: &Path, names: &Names) -> Result<Tree> {
    let mut scanned = scan(path, Follow::LinksWithinTheFile)?;
    scanned.faults.into_iter().next().map_or(Ok(()), Err)?;
    let file = &mut scanned.tree.files[0];
    ensure!(
        file.format == Format::Hdf5,
        Unsupported,
        "is in a container that is only read; `parcgns convert` makes a copy that can be modified"
    );
    (file.path, file.identity) = (names.temporary.clone(), None);
    let copy = File::options().write(true).create(true).truncate(false).open(&names.temporary);
    let copied = copy.and_then(|mut copy| {
        names.set_mode(OWNER_READS_AND_WRITES).and_then(|()| scanned.disk.copy_to(&mut copy))
    });
    copied.map_err(|cause| Error::io("cannot be copied for modification", &cause))?;
    Ok(scanned.tree)
}

fn rename(names: &Names, sync: bool) -> Result<()> {
    let renamed = names.set_mode(0).and_then(|()| fs::rename(&names.temporary, &names.target));
    renamed.map_err(|cause| Error::io("cannot be given its name", &cause))?;
    let Some(folder) = Path::new(&names.target).parent().filter(|_| sync) else { return Ok(()) };
    // The new file is in place by now, so this is no longer a failure to write it.
    if let Err(cause) = File::open(folder).and_then(|folder| folder.sync_all()) {
        warn(format_args!(
            "{} cannot be synced, so the new name may not survive a crash: {cause}",
            folder.display()
        ));
    }
    Ok(())
}
