//! Copies nodes from one open file into another, with bounded memory.

use std::path::Path;

use crate::capi::change::{ArrayPart, Change};
use crate::capi::file::{Access, Mode, NumberedFile};
use crate::capi::node::FileNode;
use crate::capi::user_buffer::InputBuffer;
use crate::comm::{Serial, Team};
use crate::error::{Result, ensure};
use crate::file::TransferMode;
use crate::options::Options;
use crate::tree::{Content, Draft, LARGEST_INLINE};

/// What a copy does with a link to another file. A link within the file stays a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::capi) enum Links {
    Kept,
    Followed,
}

impl Links {
    pub fn of(follow: std::ffi::c_int) -> Self {
        if follow == 0 { Self::Kept } else { Self::Followed }
    }
}

impl FileNode<'_> {
    fn lacks_values(&self) -> bool {
        crate::format::is_never_written(&self.open_file.tree().place(self.id))
    }

    /// The node's values if they are few, or else only their type and shape.
    fn content(&self) -> Result<Content> {
        let Some(stored) = self.data_type() else { return Ok(Content::Empty) };
        if self.open_file.tree().size(self.id) > LARGEST_INLINE || self.lacks_values() {
            return Ok(Content::Declared(stored, self.shape()));
        }
        let mut values = Vec::new();
        self.open_file.stream_values(self.id, &mut |_, bytes| {
            values.extend_from_slice(bytes);
            Ok(())
        })?;
        Ok(Content::Given(stored, self.shape(), values))
    }

    /// Gives `copy`, which has this node's [`content`](Self::content), the values that it lacks.
    fn fill(&self, copy: &FileNode<'_>, content: &Content) -> Result<()> {
        let Content::Declared(stored, _) = *content else { return Ok(()) };
        if self.lacks_values() {
            return Ok(());
        }
        self.open_file.stream_values(self.id, &mut |selection, bytes| {
            let buffer = InputBuffer::of_bytes(stored, bytes)?;
            let part = ArrayPart { array: copy.node.clone(), selection: selection.clone(), buffer };
            copy.write(vec![part], TransferMode::Collective)
        })
    }

    /// Gives `copy` this node's label and values, but not its children.
    pub fn copy_into(&self, copy: &FileNode<'_>) -> Result<()> {
        if self.file.number == copy.file.number && self.id == copy.id {
            return Ok(());
        }
        let content = self.content()?;
        copy.relabel(&self.label())?;
        copy.change(Change::ReplaceValues(&content))?;
        self.fill(copy, &content)
    }

    /// Copies all that is under this node.
    fn copy_children(&self, parent: &FileNode<'_>, links: Links) -> Result<()> {
        for child in self.children()? {
            let name = child.name();
            let stays_a_link =
                |link: &crate::tree::Link| links == Links::Kept || link.file().is_none();
            if let Some(link) = child.link().filter(stays_a_link) {
                let draft = crate::sids::link::draft(&name, link.file().unwrap_or(""), link.path());
                parent.change(Change::Add(&draft))?;
                continue;
            }
            let source = self.file.node(self.file.follow(child.entry)?)?;
            let draft = Draft::new(&name, source.label(), source.content()?);
            let copy = parent.add_plain(&draft)?;
            source.fill(&copy, &draft.content)?;
            source.copy_children(&copy, links)?;
        }
        Ok(())
    }
}

impl NumberedFile {
    /// Copies all nodes into another file.
    pub fn copy_into(&self, copy: &Self, links: Links) -> Result<()> {
        ensure!(self.number != copy.number, InvalidArgument, "a file cannot be copied into itself");
        self.root()?.copy_children(&copy.root()?, links)
    }

    /// A new file of this process alone, with all the nodes of this one. It is yet to be committed.
    pub fn copied(&self, path: &Path, options: &Options, links: Links) -> Result<Self> {
        let copy = Self::open(&Team::of(&Serial)?, Access::Plain, path, Mode::Write, options)?;
        self.copy_into(&copy, links).map(|()| copy)
    }
}
