//! The parts that HDF5's subfiling driver makes of a file.
//!
//! Beside a stub `NAME` lie `NAME.subfile_ID_I_of_N` and `NAME.subfile_ID.config`. ID is the stub's inode.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::names::without_temporary_names;
use crate::error::{Error, Result, ensure, error};

/// The list of the parts that HDF5's subfiling driver has made of this file, if it has.
pub(crate) fn subfiling_configuration(stub: &Path) -> Option<PathBuf> {
    let mut name = stub.as_os_str().to_owned();
    name.push(format!(
        ".subfile_{}.config",
        std::os::unix::fs::MetadataExt::ino(&stub.metadata().ok()?)
    ));
    Path::new(&name).exists().then(|| name.into())
}

pub(crate) struct Subfiles {
    configuration: PathBuf,
    text: String,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    stripe_size: u64,
    parts: Vec<PathBuf>,
}

impl Subfiles {
    pub fn of(stub: &Path) -> Result<Self> {
        let configuration = subfiling_configuration(stub).ok_or_else(|| {
            error!(
                NotFound,
                "has no NAME.subfile_ID.config beside it, so it is not the stub of subfiles"
            )
        })?;
        let shown = without_temporary_names(&configuration.to_string_lossy());
        let text = fs::read_to_string(&configuration).map_err(|cause| {
            Error::io(
                format_args!("has the parts that {shown} lists, which cannot be read"),
                &cause,
            )
        })?;
        let value =
            |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        // The parts may have been moved along with the stub.
        let place = |name: &str| {
            [stub.with_file_name(name), Path::new(value("subfile_dir").unwrap_or("")).join(name)]
                .into_iter()
                .find(|part| part.exists())
        };
        let names = text
            .lines()
            .skip_while(|line| !line.starts_with("subfile_dir="))
            .skip(1)
            .filter(|name| !name.is_empty());
        let part = |name: &str| {
            let is_part = name.contains(".subfile_") && !name.contains('/');
            let found = if is_part { place(name) } else { None };
            found.ok_or_else(|| error!(Damaged, "lacks its part {name}"))
        };
        let parts: Vec<PathBuf> = names.map(part).collect::<Result<_>>()?;
        let stripe_size =
            value("stripe_size").and_then(|size| size.parse().ok()).filter(|&size| size > 0);
        let Some(stripe_size) = stripe_size else {
            return Err(error!(
                Damaged,
                "has parts for which {shown} gives no positive stripe_size"
            ));
        };
        let count = value("subfile_count").or(value("aggregator_count")).unwrap_or("no");
        ensure!(
            count == parts.len().to_string(),
            Damaged,
            "should have {count} parts, as {shown} says, but that file lists {}",
            parts.len()
        );
        Ok(Self { configuration, text, stripe_size, parts })
    }

    /// Gives the parts the names that go with the stub's final one. They differ from an older file's by their ID.
    pub fn rename(&self, stub: &Path, target: &Path, sync: bool) -> std::io::Result<()> {
        let [old, new] =
            [stub, target].map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        let renamed = |path: &Path| {
            path.with_file_name(
                path.file_name().unwrap_or_default().to_string_lossy().replacen(&*old, &new, 1),
            )
        };
        fs::write(&self.configuration, self.text.replace(&*old, &new))?;
        self.parts.iter().chain([&self.configuration]).try_for_each(|part| {
            if sync {
                File::open(part)?.sync_all()?;
            }
            fs::rename(part, renamed(part))
        })
    }

    pub fn remove(&self) -> std::io::Result<()> {
        self.parts.iter().chain([&self.configuration]).try_for_each(fs::remove_file)
    }

    /// Fails if the stub has another superblock than the parts: it has been overwritten since.
    #[cfg(feature = "cli")]
    pub fn belonging_to(self, stub: &Path) -> Result<Self> {
        use std::io::Read;
        const SUPERBLOCK_SIZE: usize = 48;
        let superblock = |path: &Path| {
            let mut bytes = [0; SUPERBLOCK_SIZE];
            let read = File::open(path).and_then(|mut file| file.read_exact(&mut bytes));
            read.map(|()| bytes)
                .map_err(|cause| Error::io("cannot be compared with its parts", &cause))
        };
        ensure!(
            self.parts.first().map(|part| superblock(part)).transpose()? == Some(superblock(stub)?),
            Changed,
            "is not the file that its parts were cut from; if it was overwritten, remove {} and them",
            self.configuration.display()
        );
        Ok(self)
    }

    #[cfg(feature = "cli")]
    pub fn count(&self) -> usize {
        self.parts.len()
    }

    /// Copies every so-many-th part to its places in `whole`.
    #[cfg(feature = "cli")]
    pub fn copy_into(&self, whole: &mut File, first: usize, step: usize) -> Result<()> {
        use std::io::{Read, Seek, SeekFrom};
        let mut copy = |index: usize| -> std::io::Result<()> {
            let part = File::open(&self.parts[index])?;
            for row in 0..part.metadata()?.len().div_ceil(self.stripe_size) {
                whole.seek(SeekFrom::Start(
                    (row * self.parts.len() as u64 + index as u64).saturating_mul(self.stripe_size),
                ))?;
                std::io::copy(&mut (&part).take(self.stripe_size), whole)?;
            }
            Ok(())
        };
        (first..self.parts.len()).step_by(step).try_for_each(|index| {
            copy(index).map_err(|cause| {
                Error::io(format_args!("cannot take in {}", self.parts[index].display()), &cause)
            })
        })
    }
}
