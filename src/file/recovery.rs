//! After a kill or a power cut: publishes a commit that is whole, or steps back from one that is not.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::original::{Original, version_at};
use super::proof::{Proof, prove, proves_damage};
use super::{Purpose, agree_to_open};
use crate::comm::{Ranks, Team};
use crate::error::{Error, ErrorKind, Result, error};
use crate::format::{Follow, LastCommit, Trailer, scan_disk};
use crate::options::Options;
use crate::storage::{Disk, Durability, Names, WriterLock, final_name, temporaries_in};

/// What [`recover`] has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// Nothing: the file's last commit was published, and is whole.
    Unchanged,
    /// It has published a commit that had reached the disk whole when its job ended.
    Published,
    /// The last commit had not reached the disk whole, so the file now shows an earlier one.
    SteppedBack,
}

/// Brings a file to its last whole commit, after its writer was killed or the power was cut. Collective.
///
/// A file needs this only if it was written with `async=on` or `sync=off`. It reads the arrays that
/// may not have reached the disk, and the ranks share that work. The file need not exist yet.
///
/// ```no_run
/// use parcgns::{Reader, Recovery, Serial};
/// if parcgns::recover(&Serial, "run.cgns")? == Recovery::SteppedBack {
///     eprintln!("the last checkpoint was lost");
/// }
/// let file = Reader::open_serial("run.cgns")?;
/// # Ok::<(), parcgns::Error>(())
/// ```
///
/// # Errors
///
/// [`Busy`](ErrorKind::Busy) if its writer is still at work, [`NotFound`](ErrorKind::NotFound) if
/// there is neither the file nor a whole commit of it, and the error that shows the damage if no
/// commit is whole. The file is then as it was.
pub fn recover(ranks: &impl Ranks, path: impl AsRef<Path>) -> Result<Recovery> {
    let team = Team::of(ranks)?;
    let (team, options, path) =
        agree_to_open(&team, Purpose::Modify, path.as_ref(), &Options::default())?;
    recover_file(&team.unhurried(), path, &options)
}

/// Like [`recover`], after [`agree_to_open`].
pub(crate) fn recover_file(team: &Team, path: &Path, options: &Options) -> Result<Recovery> {
    let recover = || {
        let mut original = None;
        let exists = team.on_root(|| match Original::lock(path, options, team.watch()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            locked => locked.map(|locked| original = Some(locked)).map(|()| true),
        })?;
        if publish_temporary(team, path, options)? {
            return Ok(Recovery::Published);
        }
        if !exists {
            return Err(error!(
                NotFound,
                "does not exist, and no whole commit of it waits to be published"
            ));
        }
        InPlace { team, path, options, original }.recover()
    };
    recover().map_err(|error| error.in_file(path.display()))
}

/// A temporary file that a background commit has left, and that no later commit has superseded.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unpublished {
    pub names: Names,
    trailer: Trailer,
}

impl Unpublished {
    pub fn at(team: &Team, temporary: &Path, options: &Options) -> Result<Option<Self>> {
        use std::os::unix::ffi::OsStrExt;
        let file_system = options.file_system.kind;
        let disk = match Disk::open(temporary, team.watch()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            disk => disk?,
        };
        let Some(trailer) = Trailer::ending_at(&disk, disk.len())? else { return Ok(None) };
        let name = Path::new(std::ffi::OsStr::from_bytes(&trailer.name));
        if !trailer.is_in_background || name.file_name() != Some(name.as_os_str()) {
            return Ok(None);
        }
        let target = temporary.with_file_name(name);
        if version_at(&target, file_system, team.watch())? != trailer.predecessor {
            return Ok(None);
        }
        let mut names = Names::choose(&target, team.host())?;
        names.temporary = temporary.into();
        Ok(Some(Self { names, trailer }))
    }

    /// Collective.
    pub fn is_whole(&self, team: &Team, options: &Options) -> Result<bool> {
        let proof = prove(team, Path::new(&self.names.temporary), options, &self.trailer)?;
        Ok(matches!(proof, Proof::Whole))
    }
}

/// Gives its name to the newest temporary file that can have it. Collective.
fn publish_temporary(team: &Team, path: &Path, options: &Options) -> Result<bool> {
    let candidates: Vec<Unpublished> = team.on_root(|| {
        let target = final_name(path)?;
        let temporaries = temporaries_in(target.parent().unwrap_or(&target))?;
        let is_ours = |temporary: &&PathBuf| Names::may_belong_together(temporary, &target);
        let found =
            temporaries.iter().filter(is_ours).map(|path| Unpublished::at(team, path, options));
        let found: Vec<_> = found.collect::<Result<_>>()?;
        Ok(found.into_iter().flatten().filter(|found| found.names.target == target).collect())
    })?;
    for candidate in candidates {
        let temporary = Path::new(&candidate.names.temporary);
        let mut _lock = None;
        team.on_root(|| {
            WriterLock::take(temporary, options, team.watch()).map(|lock| _lock = Some(lock))
        })?;
        if candidate.is_whole(team, options)? {
            team.on_root(|| {
                let disk = Disk::open_for(crate::storage::Access::Write, temporary, team.watch())?;
                let superblock = &candidate.trailer.superblock;
                disk.write(superblock.offset, &superblock.bytes)?;
                disk.sync()?;
                disk.close()?;
                let options = Options { sync: true, subfiling: false, ..options.clone() };
                candidate.names.rename(&options, team.host())
            })?;
            return Ok(true);
        }
    }
    Ok(false)
}

/// The recovery of the commits within one file.
struct InPlace<'a> {
    team: &'a Team,
    path: &'a Path,
    options: &'a Options,
    /// On rank 0.
    original: Option<Original>,
}

/// What rank 0 finds under the file's superblock.
#[derive(Serialize, Deserialize)]
struct Survey {
    /// The later commits that follow from it and were meant to be published, the newest first.
    unpublished: Vec<Trailer>,
    published: Option<Trailer>,
    /// Why the file cannot be opened, if it cannot.
    damage: Option<Error>,
    size: u64,
}

impl InPlace<'_> {
    fn on_root<T: Serialize + serde::de::DeserializeOwned>(
        &self,
        act: impl FnOnce(&Original) -> Result<T>,
    ) -> Result<T> {
        self.team.on_root(|| act(self.original.as_ref().expect("rank 0 has locked the file")))
    }

    fn prove(&self, trailer: &Trailer) -> Result<Proof> {
        prove(self.team, self.path, self.options, trailer)
    }

    fn switch_to(&self, trailer: &Trailer) -> Result<()> {
        self.on_root(|original| {
            original.disk.sync()?;
            original.switch_to(&trailer.superblock, Durability::Synced)
        })
    }

    fn recover(&self) -> Result<Recovery> {
        let survey = self.on_root(|original| self.survey(original))?;
        for trailer in &survey.unpublished {
            if let Proof::Whole = self.prove(trailer)? {
                return self.switch_to(trailer).map(|()| Recovery::Published);
            }
        }
        match (survey.published, survey.damage) {
            (Some(trailer), None) if !trailer.is_synced => match self.prove(&trailer)? {
                Proof::Damaged { error, .. } => {
                    self.step_back(trailer.start, Some(trailer.predecessor), error)
                }
                _ => Ok(Recovery::Unchanged),
            },
            (_, None) => Ok(Recovery::Unchanged),
            (Some(trailer), Some(damage)) => {
                self.step_back(trailer.start, Some(trailer.predecessor), damage)
            }
            (None, Some(damage)) => self.step_back(survey.size, None, damage),
        }
    }

    fn survey(&self, original: &Original) -> Result<Survey> {
        let disk = &original.disk;
        let shown = self.path.display().to_string();
        let scanned =
            scan_disk(disk.clone(), None, &shown, Follow::LinksWithinTheFile, self.options);
        let damage = scanned.map_or_else(Some, |scanned| scanned.faults.into_iter().next());
        if let Some(error) = damage.as_ref().filter(|error| !proves_damage(error)) {
            return Err(error.clone());
        }
        let mut survey =
            Survey { unpublished: Vec::new(), published: None, damage, size: disk.len() };
        let last = match LastCommit::of(disk) {
            Err(error) if proves_damage(&error) => return Ok(survey),
            last => last?,
        };
        survey.published = last.trailer(disk)?;
        let mut later = Vec::new();
        let mut end = disk.len();
        while let Some(trailer) = Trailer::last_between(disk, last.end, end)? {
            end = trailer.start.min(trailer.end - 1);
            later.push(trailer);
        }
        let mut reached = HashSet::from([last.superblock.crc()]);
        for trailer in later.into_iter().rev() {
            // A synced commit that was not in the background has never been reported as done.
            if (trailer.is_in_background || !trailer.is_synced)
                && reached.contains(&trailer.predecessor)
            {
                reached.insert(trailer.superblock.crc());
                survey.unpublished.insert(0, trailer);
            }
        }
        Ok(survey)
    }

    /// Publishes the last whole commit before the byte `end`. Fails with `damage` if there is none.
    ///
    /// `wanted` is the CRC of the superblock that the damaged commit has followed, if that is known.
    fn step_back(&self, mut end: u64, mut wanted: Option<u64>, damage: Error) -> Result<Recovery> {
        while let Some(trailer) =
            self.on_root(|original| Trailer::last_between(&original.disk, 0, end))?
        {
            end = trailer.start.min(trailer.end - 1);
            // With a synced commit the chain is sure. An unsynced one may have lost its trailer.
            let was_never_published = trailer.is_synced
                && wanted.is_some_and(|wanted| wanted != trailer.superblock.crc())
                && self.has_trailer_before(end, wanted)?;
            if was_never_published {
                continue;
            }
            if !matches!(self.prove(&trailer)?, Proof::Damaged { .. }) {
                return self.switch_to(&trailer).map(|()| Recovery::SteppedBack);
            }
            wanted = Some(trailer.predecessor);
        }
        Err(damage.followed_by(format_args!("the file has no earlier commit that is whole")))
    }

    fn has_trailer_before(&self, mut end: u64, superblock_crc: Option<u64>) -> Result<bool> {
        self.on_root(|original| {
            while let Some(trailer) = Trailer::last_between(&original.disk, 0, end)? {
                if Some(trailer.superblock.crc()) == superblock_crc {
                    return Ok(true);
                }
                end = trailer.start.min(trailer.end - 1);
            }
            Ok(false)
        })
    }
}
