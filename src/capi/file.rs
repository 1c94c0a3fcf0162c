//! An open file, and the numbers by which C names its nodes.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Deref;
use std::path::Path;

use hashbrown::HashMap;

use super::splice::Piece;
use super::step_files::StepFiles;
use crate::comm::Team;
use crate::error::{Error, Result, error};
use crate::file::{OpenFile, Opening, Purpose, agree_to_open};
use crate::format::{Follow, Recognised, scan};
use crate::options::Options;
use crate::read::{Node, Reader, could_be_labelled};
use crate::sids::View;
use crate::tree::NodeId;
use crate::write::Writer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    Write,
    Modify,
}

#[expect(clippy::large_enum_variant, reason = "there is one a file")]
pub(super) enum Contents {
    /// Scanned on first use, since many programs open a file on all ranks and read it on one.
    Unread(Recognised, Options, OnceCell<Result<Reader>>),
    Read(Reader),
    Written(Writer),
    /// The writer holds only the tree.
    InSteps(Writer, StepFiles),
}

pub(super) struct NumberedFile {
    pub shown: String,
    pub mode: Mode,
    pub parallel: bool,
    pub contents: Contents,
    team: Team,
    alone: Team,
    /// Nodes with lower ids were in the file when it was opened.
    old_nodes: usize,
    numbering: RefCell<HashMap<NodeId, HashMap<String, Numbered>>>,
    /// The node whose arrays were used last, and their shape. Every call on an array needs that.
    pub last_array_shape: RefCell<Option<ArrayShape>>,
    /// The nodes on the way from the root to the one that `cg_goto` chose.
    pub position: RefCell<Option<Vec<NodeId>>>,
    /// For a zone, the number of the `ZoneGridConnectivity_t` that its functions use.
    pub active_connections: RefCell<HashMap<NodeId, c_int>>,
    /// Parts of sections that wait to be spliced in, by the path of their section.
    pub pieces: RefCell<BTreeMap<String, Vec<Piece>>>,
    /// The first call that failed to change the file, and the first that failed to write values.
    pub failed_change: OnceCell<Error>,
    pub failed_write: OnceCell<Error>,
}

pub(super) struct ArrayShape {
    /// A node may be linked into several zones, so its parent counts too.
    holder: NodeId,
    parent: Option<NodeId>,
    shape: Option<Vec<u64>>,
}

#[derive(Default)]
struct Numbered {
    ids: Vec<NodeId>,
    last_seen: Option<NodeId>,
}

impl NumberedFile {
    /// Collective.
    pub fn open(
        team: Team,
        parallel: bool,
        path: &Path,
        mode: Mode,
        options: &Options,
    ) -> Result<Self> {
        let purpose = match mode {
            Mode::Read => Purpose::Read("open"),
            Mode::Write => Purpose::Create,
            Mode::Modify => Purpose::Modify,
        };
        let (team, options, path) = agree_to_open(&team, purpose, path, options)?;
        let contents = match mode {
            Mode::Read if parallel => {
                let scan = |options: &Options| scan(path, team.watch(), Follow::AllLinks, options);
                let reader = Reader { open_file: OpenFile::open_scanned(&team, options, scan)? };
                reader.carry_tables();
                Contents::Read(reader)
            }
            Mode::Read => Contents::Unread(
                team.settle(Recognised::open(path, team.watch()))?,
                options,
                OnceCell::new(),
            ),
            Mode::Modify => Contents::Written(Writer::begin_with(
                &team,
                path,
                &options,
                Opening::Modify(Follow::AllLinks),
            )?),
            Mode::Write if options.step_files => {
                let (tree, files) = StepFiles::begin(&team, path, options)?;
                Contents::InSteps(tree, files)
            }
            Mode::Write => {
                let writer = Writer::begin_with(&team, path, &options, Opening::Create)?;
                writer.add_stamp().map(|()| Contents::Written(writer))?
            }
        };
        let old_nodes = match &contents {
            Contents::Written(writer) | Contents::InSteps(writer, _) => writer.old_nodes,
            _ => usize::MAX,
        };
        Ok(Self {
            shown: path.display().to_string(),
            mode,
            parallel,
            alone: team.alone(),
            team,
            contents,
            old_nodes,
            numbering: RefCell::default(),
            last_array_shape: RefCell::default(),
            position: RefCell::default(),
            active_connections: RefCell::default(),
            pieces: RefCell::default(),
            failed_change: OnceCell::new(),
            failed_write: OnceCell::new(),
        })
    }

    pub fn team(&self, independent: bool) -> &Team {
        if independent { &self.alone } else { &self.team }
    }

    pub fn expect_independent_writes(&self) {
        if let Contents::Written(writer) = &self.contents {
            writer.open_file.expect_independent_writes();
        }
    }

    /// Whether a node was in the file when it was opened.
    pub fn is_old(&self, node: NodeId) -> bool {
        (node as usize) < self.old_nodes
    }

    pub fn reader(&self) -> Result<&Reader> {
        match &self.contents {
            Contents::Unread(file, options, reader) => {
                let scan = || {
                    OpenFile::open_scanned(&self.team, options.clone(), |options| {
                        file.scan(options)
                    })
                    .map(|open_file| Reader { open_file })
                };
                reader.get_or_init(scan).as_ref().map_err(Error::clone)
            }
            Contents::Read(reader) => Ok(reader),
            Contents::Written(writer) | Contents::InSteps(writer, _) => Ok(writer),
        }
    }

    pub fn step_files(&self) -> Option<&StepFiles> {
        if let Contents::InSteps(_, files) = &self.contents { Some(files) } else { None }
    }

    pub fn check_changeable(&self) -> Result<()> {
        match &self.contents {
            Contents::Written(writer) => writer.open_file.check_sound(),
            Contents::InSteps(_, files) => files.check_sound(),
            _ => Err(error!(InvalidArgument, "is open for reading only").in_file(&self.shown)),
        }
    }

    pub fn note_failure(&self, error: &Error, with_values: bool) {
        self.failed_change.get_or_init(|| error.clone());
        if with_values {
            self.failed_write.get_or_init(|| error.clone());
        }
    }

    pub fn root(&self) -> Result<At<'_>> {
        Ok(At { file: self, node: self.reader()?.root() })
    }

    pub fn base(&self, base: c_int) -> Result<At<'_>> {
        self.root()?.nth("CGNSBase_t", base)
    }

    pub fn zone(&self, base: c_int, zone: c_int) -> Result<At<'_>> {
        self.base(base)?.nth("Zone_t", zone)
    }
}

/// A node of an open file.
#[derive(Clone)]
pub(super) struct At<'f> {
    pub file: &'f NumberedFile,
    pub node: Node<'f>,
}

impl<'f> Deref for At<'f> {
    type Target = Node<'f>;

    fn deref(&self) -> &Node<'f> {
        &self.node
    }
}

impl<'f> At<'f> {
    pub fn beside(&self, node: Node<'f>) -> Self {
        Self { file: self.file, node }
    }

    /// The child of this name, even if it is a link that cannot be followed.
    pub fn listed(&self, name: &str) -> Option<Self> {
        let entry = self.open_file.tree().child(self.id, name);
        entry.map(|entry| self.beside(self.created(entry)))
    }

    /// The only child of a kind, by its usual name or else by its label.
    pub fn optional(&self, name: &str, label: &str) -> Result<Option<Self>> {
        Ok(self.single(name, label)?.map(|node| self.beside(node)))
    }

    /// Like [`optional`](Self::optional). Its absence is `CG_NODE_NOT_FOUND`.
    pub fn needed(&self, name: &str, label: &str) -> Result<Self> {
        self.optional(name, label)?.ok_or_else(|| self.lacks(label))
    }

    pub fn lacks(&self, what: &str) -> Error {
        self.locate(error!(NotFound, "has no {what}"))
    }

    pub fn count(&self, label: &str) -> Result<usize> {
        self.numbered(label, <[NodeId]>::len)
    }

    /// The child with this label and this number, from 1.
    pub fn nth(&self, label: &str, number: c_int) -> Result<Self> {
        let position = usize::try_from(number).unwrap_or(0).checked_sub(1);
        let entry = self.numbered(label, |ids| {
            position.and_then(|position| ids.get(position).copied()).ok_or(ids.len())
        })?;
        entry.map(|entry| self.beside(self.created(entry))).map_err(|count| {
            self.locate(error!(InvalidArgument, "has no {label} number {number}; it has {count}"))
        })
    }

    /// This node's number among its parent's children with the same label.
    pub fn number(&self) -> Result<usize> {
        let Some(parent) = self.parent() else { return Ok(0) };
        let position = self
            .beside(parent)
            .numbered(&self.label(), |ids| ids.iter().rposition(|&id| id == self.entry))?;
        Ok(position.map_or(0, |position| position + 1))
    }

    /// The shape of this node's arrays, rind included, if the standard fixes one.
    pub fn array_shape(&self) -> Result<Option<Vec<u64>>> {
        let holder = self.entry;
        let parent = self.parent().map(|parent| parent.entry);
        if let Some(last) = &*self.file.last_array_shape.borrow()
            && last.holder == holder
            && last.parent == parent
        {
            return Ok(last.shape.clone());
        }
        let shape = crate::sids::fields::shape(&self.node)?;
        self.file.last_array_shape.replace(Some(ArrayShape {
            holder,
            parent,
            shape: shape.clone(),
        }));
        Ok(shape)
    }

    pub fn renumber_children(&self) {
        self.file.numbering.borrow_mut().remove(&self.id);
    }

    /// Children are numbered as they were created, but zones that were there at opening by name.
    fn numbered<T>(&self, label: &str, ask: impl FnOnce(&[NodeId]) -> T) -> Result<T> {
        self.check_followed()?;
        let (tree, mut numbering) = (self.open_file.tree(), self.file.numbering.borrow_mut());
        let known = numbering.entry(self.id).or_default().entry_ref(label).or_default();
        let (mut found, mut last_seen) = (Vec::new(), known.last_seen);
        for entry in tree.children_after(self.id, known.last_seen) {
            match tree.link(entry).map_or(Some(Ok(entry)), |link| link.target.clone()) {
                Some(Ok(target)) if tree.label(target) == label => found.push(entry),
                Some(Err(broken)) if could_be_labelled(tree.name(entry), label) => {
                    return Err(tree.locate(entry, broken));
                }
                // A link to another file that was written just now is followed only after reopening.
                _ => {}
            }
            last_seen = Some(entry);
        }
        if matches!(label, "Zone_t" | "ParticleZone_t") {
            let old = found.partition_point(|&id| (id as usize) < self.file.old_nodes);
            found[..old].sort_unstable_by_key(|&id| tree.name(id));
        }
        known.ids.extend(found);
        known.last_seen = last_seen;
        Ok(ask(&known.ids))
    }
}
