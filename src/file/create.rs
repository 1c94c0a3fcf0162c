//! Adds nodes to a file that is being written, and to every rank's tree.

use super::coverage::ArrayWrites;
use super::lookups::LeavingChild;
use super::output::Destination;
use super::{OpenFile, TransferMode, Write};
use crate::backend::Outgoing;
use crate::error::{Result, ensure, error};
use crate::plan::{Selection, volume};
use crate::tree::{Content, DEEPEST, Data, Draft, NodeId, Place, Tree, join};
use crate::values::ByteSource;

/// Given values that are too long for their node's header, and so are yet to be written.
type LongValues<'d> = Vec<(NodeId, ByteSource<'d>)>;

impl OpenFile {
    /// Fails unless the node is in the written file. Local.
    pub fn check_own(&self, node: NodeId) -> Result<()> {
        self.check_open()?;
        let tree = self.tree();
        ensure!(tree.is_attached(node), NotFound, "was removed");
        ensure!(
            tree.file_number(node) == 0,
            InvalidArgument,
            "is in the linked file {}, which is not being written",
            tree.file(node).shown
        );
        Ok(())
    }

    /// Fails unless `draft` can become a child of `parent`. Local.
    pub fn check_new(&self, parent: NodeId, draft: &Draft) -> Result<()> {
        self.check_usable()?;
        let tree = self.tree();
        let path = || join(&tree.path(parent), &draft.name);
        self.check_own(parent)?;
        if tree.child(parent, &draft.name).is_some() {
            return Err(error!(AlreadyExists, "exists already").at_node(path()));
        }
        tree.check_room(draft.len()).map_err(|error| error.at_node(path()))?;
        if tree.depth(parent) + draft.height() > DEEPEST {
            let cause = error!(Limit, "would be nested deeper than {DEEPEST} levels, the limit");
            return Err(cause.at_node(path()));
        }
        draft.check_all(&|| tree.path(parent), Draft::check_storable)
    }

    /// Creates nodes that the ranks have checked and agreed on, and returns their ids. Collective.
    pub fn create(&self, drafts: &[(NodeId, &Draft)]) -> Result<Vec<NodeId>> {
        let _lock = self.lock.lock();
        self.check_open()?;
        let output = self.output()?;
        if let Destination::Batch(declared) = &output.destination {
            let with_path =
                |&(parent, draft): &(NodeId, &Draft)| (self.tree().path(parent), draft.clone());
            declared.lock().extend(drafts.iter().map(with_path));
        }
        let mut starts = Vec::new().into_iter();
        if output.has_file() {
            starts = self.discard_if_lost(self.backend().create(drafts))?.into_iter();
        }
        let mut long_values = LongValues::new();
        let enter = |&(parent, draft)| self.enter(parent, draft, &mut starts, &mut long_values);
        let ids = drafts.iter().map(enter).collect::<Result<_>>()?;
        self.write_long_values(long_values).map(|()| ids)
    }

    /// Gives a node other values, as the ranks have agreed. It keeps its children. Collective.
    pub fn replace_values(&self, node: NodeId, content: &Content) -> Result<()> {
        let _lock = self.lock.lock();
        self.check_open()?;
        let output = self.output()?;
        self.store_held_values()?;
        let mut start = None;
        if output.has_file() {
            start = self.discard_if_lost(self.backend().replace_values(node, content))?;
        }
        output.written.lock().remove(&node);
        self.context.store.offset_indexes.lock().clear();
        self.indexed_together.lock().clear();
        self.replicated.write().remove(&node);
        self.lookups.lock().forget_values();
        let data = self.data_of(content, start)?;
        self.context.store.tree_mut().set_data(node, data);
        let mut long_values = LongValues::new();
        self.expect_values(node, content, start, &mut long_values)?;
        self.write_long_values(long_values)
    }

    /// Removes a node that the ranks have agreed on, with all under it. Collective.
    pub fn remove(&self, parent: NodeId, node: NodeId) -> Result<()> {
        let _lock = self.lock.lock();
        self.check_open()?;
        ensure!(!self.is_batch(), InvalidArgument, "cannot be removed inside a batch");
        if self.output()?.has_file() {
            self.discard_if_lost(self.backend().remove(parent, node))?;
        }
        let mut tree = self.context.store.tree_mut();
        self.lookups.lock().forget_child(parent, &LeavingChild::new(&tree, node));
        tree.remove(node);
        Ok(())
    }

    /// Lets the new links into the files of another tree be followed. `targets` are nodes of that tree.
    pub fn follow_links_into(
        &self,
        linked: &Tree,
        targets: impl Iterator<Item = (NodeId, NodeId)>,
    ) {
        let _lock = self.lock.lock();
        let mut tree = self.context.store.tree_mut();
        self.forget_lookups();
        if tree.check_room(linked.len()).is_ok() {
            let shift = tree.graft(linked);
            targets.for_each(|(link, target)| tree.set_link_target(link, target + shift));
        }
    }

    /// Follows a link that was created after the file was opened, or whose target was. For one rank only.
    #[cfg(feature = "c-library")]
    pub fn follow_afresh(&self, link: NodeId) -> Result<NodeId> {
        let _lock = self.lock.lock();
        let mut tree = self.context.store.tree_mut();
        self.forget_lookups();
        crate::format::resolve_one(&mut tree, link, self.team().watch(), &self.options().link_path)
    }

    /// Adds a draft to the tree, given where the backend has put its arrays.
    fn enter<'d>(
        &self,
        parent: NodeId,
        draft: &'d Draft,
        starts: &mut dyn Iterator<Item = Option<u64>>,
        long_values: &mut LongValues<'d>,
    ) -> Result<NodeId> {
        let start = starts.next().flatten();
        let data = self.data_of(&draft.content, start)?;
        let node = self.context.store.tree_mut().add(parent, &draft.name, &draft.label, data);
        self.expect_values(node, &draft.content, start, long_values)?;
        for child in &draft.children {
            self.enter(node, child, starts, long_values)?;
        }
        Ok(node)
    }

    fn data_of(&self, content: &Content, start: Option<u64>) -> Result<Data> {
        let place = match (content, start) {
            (_, Some(start)) => Place::Contiguous(start),
            (Content::Empty, _) => Place::Nowhere,
            (Content::Link(link), _) => Place::Link(self.tree().resolved_here(link)),
            (Content::Given(_, _, values), _) => Place::Inline(values.clone()),
            (Content::Declared(_, shape), _) if shape.contains(&0) => Place::Inline(Vec::new()),
            (Content::Declared(..), _) if self.output()?.has_file() => Place::Compressing,
            (Content::Declared(..), _) => Place::Unreadable("is only declared so far".into()),
        };
        let (data_type, shape) = content.array().unzip();
        Ok(Data { data_type, shape: shape.unwrap_or_default().to_vec(), place, ..Data::default() })
    }

    /// Makes a new array writable, unless its values are in its header.
    fn expect_values<'d>(
        &self,
        node: NodeId,
        content: &'d Content,
        start: Option<u64>,
        long_values: &mut LongValues<'d>,
    ) -> Result<()> {
        match content {
            Content::Given(data_type, _, values) if start.is_some() => {
                long_values.push((node, ByteSource(*data_type, values)))
            }
            Content::Declared(..) => {}
            _ => return Ok(()),
        }
        self.output()?.written.lock().insert(node, ArrayWrites::default());
        Ok(())
    }

    /// Every rank has these values, and rank 0 writes them.
    fn write_long_values(&self, long_values: LongValues<'_>) -> Result<()> {
        for (node, mut source) in long_values {
            let shape = self.tree().shape(node).to_vec();
            let len = if self.context.team.is_root() { volume(&shape)? } else { 0 };
            let selection = Selection::range(&shape, 0..len)?;
            let write = self.outgoing(Write { node, selection, source: &mut source });
            self.write_outgoing(
                TransferMode::Collective,
                Ok(vec![Outgoing { is_given: true, ..write }]),
            )?;
        }
        Ok(())
    }
}
