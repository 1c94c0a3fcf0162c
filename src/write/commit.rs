//! The ways to commit a file, and what is checked first.

use std::sync::Arc;

use super::Writer;
use crate::error::{Result, error, warn};
use crate::file::{Pending, Report, Sequel, WriteCoverage};
use crate::read::Section;
use crate::sids::{Caller, Label, View, section};
use crate::tree::NodeId;

/// A commit that goes on in the background, from [`Writer::commit_in_background`].
///
/// It may be dropped. Opening the file again, `MPI_Finalize` and a normal exit then wait for the
/// commit, and a failure is returned by the next call on the same ranks that opens a file.
///
/// ```no_run
/// # fn example(out: parcgns::Writer, iterate: fn()) -> parcgns::Result<()> {
/// let pending = out.commit_in_background()?;
/// while !pending.poll()? {
///     iterate();
/// }
/// # Ok(()) }
/// ```
pub struct PendingCommit {
    /// Nothing if the commit was published at once.
    pending: Option<Arc<Pending>>,
    report: Report,
}

impl std::fmt::Debug for PendingCommit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("PendingCommit").field(&self.report.file).finish()
    }
}

impl PendingCommit {
    /// Whether the commit is published. If all ranks have written their bytes, it is published now. Collective.
    ///
    /// ```no_run
    /// # fn example(pending: &parcgns::PendingCommit) -> parcgns::Result<()> {
    /// let is_safe = pending.poll()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`wait`](Self::wait).
    pub fn poll(&self) -> Result<bool> {
        self.pending.as_ref().map_or(Ok(true), |pending| pending.poll())
    }

    /// Waits until the commit is published. Collective.
    ///
    /// ```no_run
    /// # fn example(pending: parcgns::PendingCommit) -> parcgns::Result<()> {
    /// let report = pending.wait()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The first failure of any rank, such as [`Io`](crate::ErrorKind::Io). The file is then as it was.
    pub fn wait(self) -> Result<Report> {
        self.pending.map_or(Ok(()), |pending| pending.wait()).map(|()| self.report)
    }
}

impl Writer {
    /// Syncs the file and publishes it, in place of any file of that name. Collective.
    ///
    /// It returns once readers see the new file, also with `async=on`. After a failure the old file
    /// is as it was, and no temporary file is left.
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
    /// [`Incomplete`](crate::ErrorKind::Incomplete) if a part of an array was never written,
    /// [`Changed`](crate::ErrorKind::Changed) if another program has replaced a file that is being modified, and
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be written, synced or renamed.
    pub fn commit(self) -> Result<Report> {
        self.expects_commit.set(false);
        self.open_file.commit(&self.prepare_commit(Caller::Rust)?)?;
        Ok(self.final_report())
    }

    /// Like [`commit`](Self::commit), but with `async=on` it returns at once. Collective.
    ///
    /// Without that option, the commit is published before this returns.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(world: &impl Ranks, density: &[f64]) -> Result<()> {
    /// let out = Writer::modify_with(world, "run.cgns", &"async=on".parse()?)?;
    /// out.zone("Base/Wing")?.solution("Flow_7", Location::Vertex)?.write("Density", density)?;
    /// let pending = out.commit_in_background()?;
    /// // The solver goes on here, and may change `density`.
    /// pending.wait()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`commit`](Self::commit) that are known by then.
    pub fn commit_in_background(self) -> Result<PendingCommit> {
        let pending = self.close(Caller::Rust, None)?;
        Ok(PendingCommit { pending, report: self.final_report() })
    }

    /// Commits what the file has so far, and stays open. Handles stay valid. Collective.
    ///
    /// Whatever happens later, the file keeps this state or a later one. It returns once readers see
    /// that state, also with `async=on`.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(out: &Writer, density: &[f64]) -> Result<()> {
    /// for step in 1..=10 {
    ///     let name = format!("Flow_{step}");
    ///     out.zone("Base/Wing")?.solution(&name, Location::Vertex)?.write("Density", density)?;
    ///     out.add_step("Base", 0.1 * step as f64, Some(step), &[&name])?;
    ///     out.publish()?;
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`commit`](Self::commit). After [`Incomplete`](crate::ErrorKind::Incomplete) the writer is still usable.
    pub fn publish(&self) -> Result<()> {
        self.publish_for(Caller::Rust)
    }

    pub(crate) fn publish_for(&self, caller: Caller) -> Result<()> {
        self.open_file.commit_and_go_on(&self.prepare_commit(caller)?)?;
        self.has_published.set(true);
        self.unchecked_from.set(self.open_file.tree().len());
        Ok(())
    }

    /// Commits the file, in the background if the options say so. Rank 0 then runs the `sequel`.
    pub(crate) fn commit_then(
        self,
        caller: Caller,
        sequel: Option<Sequel>,
    ) -> Result<Option<Arc<Pending>>> {
        self.close(caller, sequel).inspect(|_| self.open_file.report_if_asked())
    }

    /// Like `commit`, but the report is gathered only if the options ask for it.
    pub(crate) fn commit_for(self, caller: Caller) -> Result<()> {
        self.expects_commit.set(false);
        self.open_file
            .commit(&self.prepare_commit(caller)?)
            .map(|()| self.open_file.report_if_asked())
    }

    fn close(&self, caller: Caller, sequel: Option<Sequel>) -> Result<Option<Arc<Pending>>> {
        self.expects_commit.set(false);
        let coverage = self.prepare_commit(caller)?;
        // Programs in C open files for modifying that they only read.
        #[cfg(feature = "c-library")]
        if caller.is_libcgns() && self.open_file.close_if_unchanged(&coverage)? {
            return Ok(None);
        }
        self.open_file.commit_in_background(&coverage, sequel)
    }

    fn final_report(&self) -> Report {
        let report = self.open_file.report();
        self.open_file.emit_report(&report);
        report
    }

    fn prepare_commit(&self, caller: Caller) -> Result<WriteCoverage> {
        let team = self.open_file.team();
        let has_rows = !self.new_rows.borrow().is_empty();
        let usable = self.open_file.check_usable().map(|()| ((), [has_rows.into(), 0, 0, 0, 0]));
        let ((), [any_has_rows, ..]) =
            team.agree_on_maxima(&format!("commit {}", self.open_file.shown()), usable)?;
        self.record_steps(caller)?;
        if any_has_rows > 0 {
            self.record_histories()?;
        }
        let coverage = self.open_file.coverage()?;
        if team.is_root() {
            self.warn_of_overlapping_elements(&coverage);
        }
        match self.open_file.unwritten(&coverage) {
            // Programs in C may leave parts of an array unwritten.
            Some(gap) if !caller.is_libcgns() => return Err(gap),
            Some(gap) if team.is_root() => warn(gap),
            _ => {}
        }
        Ok(coverage)
    }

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
            section.id >= self.unchecked_from.get() as NodeId && tree.file_number(section.id) == 0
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
