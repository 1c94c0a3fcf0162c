//! Committing a file that stays open: on request, or after each step with `commit_steps=on`.

use super::change::Change;
use super::file::{Contents, NumberedFile};
use super::node::FileNode;
use super::pointers::CALLER;
use crate::error::Result;
use crate::read::Node;
use crate::sids::{Label, View};
use crate::write::Writer;

fn solution_of<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    if node.is(Label::FlowSolution) {
        Some(node.clone())
    } else {
        node.enclosing(Label::FlowSolution)
    }
}

impl NumberedFile {
    /// Publishes what the file has, and leaves it open. Collective.
    pub fn publish(&self) -> Result<()> {
        self.check_committable()?;
        match &self.contents {
            Contents::InSteps { tree, files } => files.publish(&tree.root()),
            Contents::Written(writer) if self.series_entry.is_none() => writer.publish_for(CALLER),
            _ => Err(crate::error::error!(
                InvalidArgument,
                "belongs to a series, which publishes it when it is closed"
            )),
        }
    }

    fn writer_that_commits_steps(&self) -> Option<&Writer> {
        match &self.contents {
            Contents::Written(writer)
                if writer.open_file.options().commit_steps
                    && self.series_entry.is_none()
                    && !self.is_diskless
                    && self.access != super::file::Access::Plain =>
            {
                Some(writer)
            }
            _ => None,
        }
    }

    /// A step with gaps, or after a failed write, is left to the close. Collective.
    fn publish_if_whole(&self, writer: &Writer) -> Result<()> {
        let is_spoilt = self.failed_write.get().is_some() || !self.pending.borrow().is_empty();
        let mut any_is_spoilt = [is_spoilt.into()];
        self.team().agree_on_result(Ok(()))?;
        self.team().max(&mut any_is_spoilt);
        if any_is_spoilt == [0] && writer.open_file.is_complete() {
            writer.publish_for(CALLER)
        } else {
            Ok(())
        }
    }
}

impl FileNode<'_> {
    /// A zone's second solution ends the step before. Collective.
    pub fn commit_step_before(&self, change: &Change<'_>) -> Result<()> {
        if let Some(writer) = self.file.writer_that_commits_steps()
            && matches!(change, Change::Add(draft) if draft.label == Label::FlowSolution)
            && self.file.steps.borrow_mut().note_solution(self.id)
        {
            return self.file.publish_if_whole(writer);
        }
        Ok(())
    }

    /// Collective.
    pub fn commit_step_after(&self, change: &Change<'_>) -> Result<()> {
        if self.file.writer_that_commits_steps().is_some()
            && let Change::Add(draft) = change
            && let Some(solution) = solution_of(self)
            && let Some(added) = self.listed(&draft.name)
        {
            self.file.steps.borrow_mut().note_node(&solution, &added);
            if !self.open_file.is_declared(added.id) {
                return self.commit_step_if_finished();
            }
        }
        Ok(())
    }

    /// After a collective write under this node.
    pub fn commit_step_if_finished(&self) -> Result<()> {
        if let Some(writer) = self.file.writer_that_commits_steps()
            && let Some(solution) = solution_of(self)
            && self.file.steps.borrow().looks_finished(&solution)
        {
            return self.file.publish_if_whole(writer);
        }
        Ok(())
    }
}
