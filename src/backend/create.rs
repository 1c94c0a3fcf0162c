//! Adds nodes to a file that is being written, and to every rank's tree.

use super::hdf5::{Handle, is_compact};
use super::{Core, Output, Write};
use crate::error::{Result, ensure, error};
use crate::options::Backend;
use crate::plan::{Selection, volume};
use crate::tree::{Content, DEEPEST, Data, Draft, NodeId, Place, join};
use crate::values::ByteSource;

impl Core {
    /// Fails unless the node is in the written file. Local.
    pub fn check_own(&self, node: NodeId) -> Result<()> {
        let tree = self.store.tree();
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
        self.output()?.check_sound()?;
        let tree = self.store.tree();
        let parent_path = tree.path(parent);
        let path = join(&parent_path, &draft.name);
        self.check_own(parent)?;
        if tree.child(parent, &draft.name).is_some() {
            return Err(error!(AlreadyExists, "exists already").at_node(path));
        }
        tree.check_room(draft.len()).map_err(|error| error.at_node(path))?;
        draft.visit(&parent_path, &mut |path, draft| {
            draft.check_storable()?;
            ensure!(
                path.matches('/').count() <= DEEPEST,
                Limit,
                "would be nested deeper than {DEEPEST} levels, the limit"
            );
            Ok(())
        })
    }

    /// Creates nodes that the ranks have checked and agreed on, and returns their ids. Collective.
    pub fn create(&self, drafts: &[(NodeId, &Draft)]) -> Result<Vec<NodeId>> {
        let output = self.output()?;
        let path = |parent: NodeId| self.store.tree().path(parent);
        let offsets = match &output.recorded {
            Some(recorded) => {
                recorded
                    .borrow_mut()
                    .extend(drafts.iter().map(|&(parent, draft)| (path(parent), draft.clone())));
                Vec::new()
            }
            None => self.change_structure(|handle| {
                let mut offsets = Vec::new();
                drafts.iter().try_for_each(|&(parent, draft)| {
                    handle.create(&path(parent), draft, &self.options, &mut offsets)
                })?;
                Ok(offsets)
            })?,
        };
        let (mut offsets, mut long_values) = (offsets.into_iter(), Vec::new());
        let ids = drafts
            .iter()
            .map(|&(parent, draft)| {
                self.enter(output, parent, draft, &mut offsets, &mut long_values)
            })
            .collect();
        self.write_long_values(long_values).map(|()| ids)
    }

    fn write_long_values(&self, long_values: Vec<(NodeId, ByteSource<'_>)>) -> Result<()> {
        let output = self.output()?;
        for (node, mut source) in long_values {
            let shape = self.store.tree().shape(node).to_vec();
            let all = Selection::range(&shape, 0..volume(&shape)?)?;
            output.note(self.team.on_root(|| {
                let write = Write { node, selection: all.clone(), source: &mut source };
                self.write_alone(output, write).map_err(|error| self.store.locate(node, error))?;
                Self::enter_in_ledger(output, node, &all);
                Ok(())
            }))?;
        }
        Ok(())
    }

    /// Gives a node other values, as the ranks have agreed. It keeps its children. Collective.
    #[cfg(feature = "capi")]
    pub fn replace_values(&self, node: NodeId, content: &Content) -> Result<()> {
        let (output, path) = (self.output()?, self.store.tree().path(node));
        self.write_queued()?;
        let offsets = self.change_structure(|handle| {
            handle.replace_values(&path, content, &self.options).map(|offset| vec![offset])
        })?;
        output.written.borrow_mut().remove(&node);
        self.store.landmarks.lock().clear();
        let (offset, mut long_values) = (offsets.first().copied().flatten(), Vec::new());
        let data = self.data_of(output, content, offset);
        self.store.tree.write().set_data(node, data);
        expect_values(output, node, content, offset, &mut long_values);
        self.write_long_values(long_values)
    }

    /// Removes a node that the ranks have agreed on, with all under it. Collective.
    pub fn remove(&self, parent: NodeId, node: NodeId) -> Result<()> {
        ensure!(
            self.output()?.recorded.is_none(),
            InvalidArgument,
            "cannot be removed inside a batch"
        );
        let (path, name) =
            (self.store.tree().path(parent), self.store.tree().name(node).to_owned());
        self.change_structure(|handle| handle.remove(&path, &name).map(|()| Vec::new()))?;
        self.store.tree.write().remove(node);
        Ok(())
    }

    /// Runs `change` wherever the file is open in libhdf5, and gives all ranks its offsets.
    pub(super) fn change_structure(
        &self,
        change: impl FnOnce(&Handle) -> Result<Vec<Option<u64>>>,
    ) -> Result<Vec<Option<u64>>> {
        let output = self.output()?;
        let change = || {
            let changed = output.handle.borrow().as_ref().map_or(Ok(Vec::new()), change);
            changed.map_err(|error| error.in_file(&self.store.tree().files[0].shown))
        };
        let on_all_ranks = self.backend == Backend::Hdf5;
        output.note(if on_all_ranks {
            self.team.settle(change())
        } else {
            self.team.on_root(change)
        })
    }

    /// Adds a draft to the tree. Given values too long for a header go to `long_values`.
    fn enter<'d>(
        &self,
        output: &Output,
        parent: NodeId,
        draft: &'d Draft,
        offsets: &mut dyn Iterator<Item = Option<u64>>,
        long_values: &mut Vec<(NodeId, ByteSource<'d>)>,
    ) -> NodeId {
        let offset = offsets.next().flatten();
        let data = self.data_of(output, &draft.content, offset);
        let id = self.store.tree.write().add(parent, &draft.name, &draft.label, data);
        expect_values(output, id, &draft.content, offset, long_values);
        for child in &draft.children {
            self.enter(output, id, child, offsets, long_values);
        }
        id
    }

    fn data_of(&self, output: &Output, content: &Content, offset: Option<u64>) -> Data {
        let place = match (content, offset) {
            (_, Some(offset)) => Place::Contiguous(offset),
            (Content::Empty, _) => Place::Nowhere,
            (Content::Link(link), _) => Place::Link(self.store.tree().resolved_here(link)),
            (Content::Given(_, _, values), _) => Place::Inline(values.clone()),
            (Content::Declared(..), _) if output.temporary.is_none() => {
                Place::Unreadable("is only declared so far".into())
            }
            (Content::Declared(..), _) => Place::Compressing,
        };
        let (data_type, shape) = content.array().unzip();
        Data { data_type, shape: shape.unwrap_or_default().to_vec(), place, ..Data::default() }
    }
}

fn expect_values<'d>(
    output: &Output,
    node: NodeId,
    content: &'d Content,
    offset: Option<u64>,
    long_values: &mut Vec<(NodeId, ByteSource<'d>)>,
) {
    match content {
        Content::Given(data_type, _, values) if offset.is_some() && !is_compact(values) => {
            long_values.push((node, ByteSource(*data_type, values)))
        }
        Content::Declared(..) => {}
        _ => return,
    }
    output.written.borrow_mut().insert(node, Default::default());
}
