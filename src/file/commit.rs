//! The commit: the file is finished under its temporary name, and then renamed whole.

use std::path::Path;

use super::output::Destination;
use super::{OpenFile, WriteCoverage};
use crate::error::{Result, error, warn};
use crate::format::{CommitRecord, commit_record};
use crate::storage::{Disk, Temporary, forget_cached_name, retry_while_stale};
use crate::tree::{Link, NodeId};

impl OpenFile {
    pub(super) fn temporary(&self) -> Option<&Temporary> {
        match &self.output.as_ref()?.destination {
            Destination::File { temporary, .. } => Some(temporary),
            _ => None,
        }
    }

    /// For a process that ends without dropping the file.
    #[cfg(feature = "capi")]
    pub fn remove_temporary(&self) {
        if let Some(temporary) = self.temporary() {
            let _ = std::fs::remove_file(temporary.path());
        }
    }

    /// Where the file will be once it is committed.
    pub fn final_path(&self) -> Option<std::path::PathBuf> {
        Some(self.temporary()?.names.target.clone().into())
    }

    /// Closes, syncs and renames the file. After a failure the old file is untouched. Collective.
    pub fn commit(&self, coverage: &WriteCoverage) -> Result<()> {
        let _lock = self.lock.lock();
        self.check_open()?;
        let Destination::File { temporary, record } = &self.output()?.destination else {
            return Ok(());
        };
        let team = &self.context.team;
        self.synchronise()?;
        let checksums = self.new_checksums(coverage)?;
        team.watch().at_node("/");
        if team.is_root() {
            self.warn_of_dangling_links();
        }
        self.backend.store_tree(checksums, record)?;
        team.on_root(|| {
            let published = temporary.publish(self.options(), team.host());
            published.map_err(|error| self.context.in_file(error))
        })?;
        if !self.context.is_coherent() && !self.options().subfiling {
            self.wait_until_visible(Path::new(&temporary.names.target), record);
        }
        Ok(())
    }

    /// Waits until the name leads to the new file on every host, so that any can reopen it at once.
    ///
    /// The commit stands even if that never happens, as when another job replaces the file again.
    fn wait_until_visible(&self, path: &Path, record: &CommitRecord) {
        let team = &self.context.team;
        if team.between_hosts().is_some() && !team.is_root() {
            let look = || match Disk::open(path, team.watch()).and_then(|disk| commit_record(&disk))
            {
                Ok(Some(found)) if record.is_stored_as(&found) => Ok(()),
                _ => Err(()),
            };
            forget_cached_name(path, team.watch());
            let _ = retry_while_stale(path, team.watch(), |()| true, look);
        }
        team.max(&mut [0]);
    }

    fn warn_of_dangling_links(&self) {
        let tree = self.tree();
        let dangles = |link: &Link| {
            matches!(link.target, Some(Ok(target)) if !tree.is_attached(target))
                && tree.resolved_here(link).target.is_none()
        };
        for id in (0..tree.len() as NodeId)
            .filter(|&id| tree.link(id).is_some_and(dangles) && tree.is_attached(id))
        {
            warn(tree.locate(
                id,
                error!(
                    BrokenLink,
                    "links to a node that was removed; other readers will refuse the file"
                ),
            ));
        }
    }
}
