//! What is checked before a file is given its name.

use super::Writer;
use crate::error::{Result, error, warn};
use crate::file::{Report, WriteCoverage};
use crate::read::Section;
use crate::sids::{Label, View, section};
use crate::tree::NodeId;

impl Writer {
    /// Syncs the file and gives it its name, replacing any file of that name. Collective.
    ///
    /// After a failure, the old file is in place and no temporary file is left.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(out: Writer) -> Result<()> {
    /// let report = out.commit()?;
    /// println!("{report}");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Incomplete`](crate::ErrorKind::Incomplete) if a part of an array was never written, and
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be written, synced or renamed.
    pub fn commit(self) -> Result<Report> {
        let coverage = self.prepare_commit()?;
        self.open_file.unwritten(&coverage).map_or(Ok(()), Err)?;
        self.open_file.commit(&coverage)?;
        let report = self.open_file.report();
        self.open_file.publish(&report);
        Ok(report)
    }

    /// Like `commit`, but what no rank wrote is only a warning, as programs in C expect.
    #[cfg(feature = "capi")]
    pub(crate) fn commit_as_it_is(self) -> Result<()> {
        let coverage = self.prepare_commit()?;
        if let Some(gap) = self.open_file.unwritten(&coverage)
            && self.open_file.team().is_root()
        {
            warn(gap);
        }
        self.open_file.commit(&coverage).map(|()| self.open_file.report_if_asked())
    }

    fn prepare_commit(&self) -> Result<WriteCoverage> {
        self.expects_commit.set(false);
        let team = self.open_file.team();
        team.agree(
            &format!("commit {}", self.open_file.tree().files[0].shown),
            self.open_file.check_usable(),
        )?;
        self.record_steps()?;
        let coverage = self.open_file.coverage()?;
        if team.is_root() {
            self.warn_of_overlapping_elements(&coverage);
        }
        Ok(coverage)
    }

    /// Ranks that write the same elements have usually mistaken their offsets.
    fn warn_of_overlapping_elements(&self, coverage: &WriteCoverage) {
        let tree = self.open_file.tree();
        let rewritten = self
            .open_file
            .overwritten(coverage)
            .into_iter()
            .find(|&node| tree.name(node) == section::CONNECTIVITY);
        if let Some(node) = rewritten {
            warn(tree.locate(
                node,
                error!(InvalidArgument, "was written in element ranges that overlap"),
            ));
        }
        let is_new = |section: &Section<'_>| {
            section.id >= self.old_nodes as NodeId && tree.file_number(section.id) == 0
        };
        let zones = self.bases().flatten().flat_map(|base| base.labelled(Label::Zone)).flatten();
        for zone in zones.filter(|zone| {
            tree.children(zone.id).filter(|&child| tree.label(child) == Label::Elements).count() > 1
        }) {
            let mut sections: Vec<Section<'_>> =
                zone.each(Label::Elements, Section::new).flatten().collect();
            sections.sort_by_key(|section| *section.numbers().start());
            let overlap = |pair: &&[Section<'_>]| {
                pair[1].numbers().start() <= pair[0].numbers().end() && pair.iter().any(is_new)
            };
            if let Some([first, second]) = sections.windows(2).find(overlap) {
                let cause = error!(
                    InvalidArgument,
                    "has the elements {:?}, which overlap the {:?} of {}",
                    second.numbers(),
                    first.numbers(),
                    first.name()
                );
                return warn(second.locate(cause));
            }
        }
    }
}
