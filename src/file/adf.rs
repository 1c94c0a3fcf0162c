//! ADF files are written like any other until the commit, which then writes them out afresh.

use super::OpenFile;
use super::target::Target;
use crate::comm::Team;
use crate::error::{Error, Result, ensure};
use crate::format::write_adf;
use crate::options::{Backend, Compression, Options};
use crate::plan::{Rounds, Selection, volume};
use crate::storage::{Durability, Temporary, WrittenFile};
use crate::tree::{Format, NodeId};
use crate::values::{AlignedBytes, ByteSink};

const READ_AT_ONCE: u64 = 4 << 20;

/// The options without those that need HDF5.
pub(super) fn options_for_adf(team: &Team, options: Options) -> Result<Options> {
    ensure!(
        team.size() == 1,
        Unsupported,
        "is in ADF, which only one process can write; `parcgns convert` makes a copy in HDF5"
    );
    Ok(Options {
        writes_adf: true,
        backend: Backend::Direct,
        compression: Compression::None,
        checksums: false,
        background: false,
        subfiling: false,
        ..options
    })
}

impl OpenFile {
    pub fn is_adf(&self) -> bool {
        self.tree().files[0].format == Format::Adf
    }

    /// Passes all the values of a node to `take`, a part at a time. Local.
    pub fn stream_values(
        &self,
        node: NodeId,
        take: &mut dyn FnMut(&Selection, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(stored) = self.tree().data_type(node) else { return Ok(()) };
        let shape = self.tree().shape(node).to_vec();
        let len = volume(&shape)?;
        Rounds::new(len, stored.size(), READ_AT_ONCE).over(0..len).try_for_each(|span| {
            let selection = Selection::range(&shape, span)?;
            let mut values = AlignedBytes::for_values(selection.len(), stored)?;
            self.read_alone(node, &selection, &mut ByteSink(stored, values.as_mut()))?;
            take(&selection, values.as_mut())
        })
    }

    /// Writes the ADF file, and puts it in the place of the one that has gathered the values.
    pub(super) fn store_as_adf(&self, target: &Target) -> Result<()> {
        let watch = self.team().watch();
        let mut names = target.names.clone();
        names.temporary = target.names.scratch(0).into();
        let image = Temporary::new(names, 0, watch);
        let file = WrittenFile::new(image.path(), self.options().file_system.kind, None, watch);
        file.create()?;
        image.make_private()?;
        let values = |node, put: &mut dyn FnMut(&[u8]) -> Result<()>| {
            self.stream_values(node, &mut |_, bytes| put(bytes))
        };
        write_adf(&self.tree(), &values, &|offset, bytes| file.write(offset, bytes))?;
        file.close(Durability::of(self.options()))?;
        target.file.close(Durability::Unsynced)?;
        std::fs::rename(image.path(), target.written_path())
            .map_err(|cause| Error::io("cannot be given its name", &cause))
    }
}
