//! Reads planned selections, on either backend.

use super::Core;
use crate::error::Result;
use crate::plan::Selection;
use crate::tree::NodeId;
use crate::values::Sink;

/// One array's part in a read.
pub(crate) struct Read<'a> {
    pub node: NodeId,
    pub selection: Selection,
    pub sink: &'a mut dyn Sink,
}

impl Core {
    /// Runs the reads of a call that the ranks have agreed on: all list the same nodes.
    ///
    /// A rank that failed to prepare passes its error, and all return it.
    pub fn read(&self, independent: bool, reads: Result<Vec<Read<'_>>>) -> Result<()> {
        #[cfg(feature = "write")]
        if !independent
            && self.output.is_none()
            && self.report.borrow().backend == crate::Backend::Hdf5
        {
            return self.read_through_hdf5(reads);
        }
        let read = |read: Read<'_>| self.store.read(read.node, &read.selection, read.sink);
        self.team(independent).settle(reads.and_then(|reads| reads.into_iter().try_for_each(read)))
    }
}
