//! `step_files=on`: a file that stays open over many steps, stored as a file a step.
//!
//! The caller sees one tree, which no file holds. Each child of a zone or base that has bulk data
//! lives whole in one part file. When a step is finished, the open parts are committed, and a
//! small file of links to them replaces the one that the caller named.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::change::{ArrayPart, Change, write_parts};
use super::pointers::CALLER;
use super::steps::Steps;
use super::user_buffer::InputBuffer;
use crate::comm::Team;
use crate::error::{Error, Result, ensure};
use crate::file::{Opening, TransferMode};
use crate::format::Follow;
use crate::options::Options;
use crate::read::Node;
use crate::series::IndexPace;
use crate::sids::{Label, View, link};
use crate::storage::final_name;
use crate::tree::{Content, Draft, Link, NodeId, Place};
use crate::write::Writer;

/// Solvers write a few kinds of solution in turn.
pub(super) struct StepFiles {
    team: Team,
    options: Options,
    path: PathBuf,
    folder: PathBuf,
    parts: RefCell<Parts>,
    steps: RefCell<Steps>,
    failure: OnceCell<Error>,
}

#[derive(Default)]
struct Parts {
    open: BTreeMap<usize, Writer>,
    /// The part that takes new nodes.
    newest: usize,
    /// For each child of a zone or base that lies in a part, the number of that part.
    part_of: HashMap<NodeId, usize>,
    published: bool,
    /// Only rank 0 keeps it.
    pace: IndexPace,
}

/// The child of a zone or base that holds a node, or is that node. One part file has all of it.
fn stored_whole<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    std::iter::successors(Some(node.clone()), View::parent)
        .take_while(|node| !is_in_every_part(node))
        .last()
}

fn is_in_every_part(node: &Node<'_>) -> bool {
    node.parent().is_none()
        || (node.link().is_none() && matches!(node.sids_label(), Label::CGNSBase | Label::Zone))
}

fn bare_draft(node: &Node<'_>) -> Draft {
    let tree = node.open_file.tree();
    let data = tree.data(node.entry);
    let content = match (data.place, data.data_type) {
        (Place::Link(link), _) => Content::Link(Link::new(link.file().unwrap_or(""), link.path())),
        (Place::Inline(values), Some(data_type)) => Content::Given(data_type, data.shape, values),
        (_, Some(data_type)) => Content::Declared(data_type, data.shape),
        (_, None) => Content::Empty,
    };
    Draft::new(&node.name(), tree.label(node.entry), content)
}

/// A node and all under it, but with whatever `stand_in` gives for a node.
fn draft_of(node: &Node<'_>, stand_in: &impl Fn(&Node<'_>) -> Option<Draft>) -> Draft {
    stand_in(node).unwrap_or_else(|| {
        let children =
            if node.link().is_none() { node.children().unwrap_or_default() } else { Vec::new() };
        bare_draft(node).with(children.iter().map(|child| draft_of(child, stand_in)))
    })
}

fn has_large_arrays(draft: &Draft) -> bool {
    matches!(draft.content, Content::Declared(..)) || draft.children.iter().any(has_large_arrays)
}

/// Each run gets a new folder, so that it cannot damage the steps of the file that it replaces.
fn create_folder(path: &Path) -> Result<PathBuf> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut number = 1;
    loop {
        let folder = path.with_file_name(format!("{stem}.steps-{number}"));
        match std::fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            Err(cause) => return Err(Error::io("cannot be given a folder for its steps", &cause)),
        }
    }
}

/// All are collective.
impl StepFiles {
    /// Returns the writer that holds the tree, too.
    pub fn begin(team: &Team, shown: &Path, options: Options) -> Result<(Writer, Self)> {
        let (path, folder) = team.on_root(|| {
            let names = final_name(shown).and_then(|path| {
                create_folder(&path).map(|folder| (path.into_os_string(), folder.into_os_string()))
            });
            names.map_err(|error| error.in_file(shown.display()))
        })?;
        let tree = Writer::without_file(team, shown, options.clone())?;
        let files = Self {
            team: tree.open_file.team().clone(),
            options,
            path: path.into(),
            folder: folder.into(),
            parts: RefCell::default(),
            steps: RefCell::default(),
            failure: OnceCell::new(),
        };
        Ok((tree, files))
    }

    pub fn forbid_commit(&self, error: &Error) {
        self.failure.get_or_init(|| error.clone());
    }

    pub fn check_usable(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        self.parts.borrow().open.values().try_for_each(|part| part.open_file.check_usable())
    }

    pub fn is_complete(&self) -> bool {
        self.parts.borrow().open.values().all(|part| part.open_file.is_complete())
    }

    pub fn remove_temporaries(&self) {
        self.parts.borrow().open.values().for_each(|part| part.open_file.discard_at_exit());
    }

    fn part_path(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number:06}.cgns"))
    }

    /// A committed part is changed as any file is: on a copy.
    fn in_part(&self, number: usize, act: impl FnOnce(&Writer) -> Result<()>) -> Result<()> {
        let mut parts = self.parts.borrow_mut();
        let path = self.part_path(number);
        if !parts.open.contains_key(&number) {
            let options = Options { keep_previous: false, ..self.options.clone() };
            let is_new = number == parts.newest;
            let opening =
                if is_new { Opening::Create } else { Opening::Modify(Follow::LinksWithinTheFile) };
            let part =
                Writer::begin_with(&self.team.watched(&path, &options), &path, &options, opening)?;
            if is_new {
                part.add_version()?;
            }
            parts.open.insert(number, part);
        }
        act(&parts.open[&number])
    }

    /// Brings the files in line with a change that the tree has just had.
    pub fn follow(&self, node: &Node<'_>, change: &Change<'_>) -> Result<()> {
        self.repeat_in_part(node, change).inspect_err(|error| self.forbid_commit(error))
    }

    fn repeat_in_part(&self, node: &Node<'_>, change: &Change<'_>) -> Result<()> {
        let added = match change {
            Change::Add(draft) => {
                node.find(&draft.name).ok().flatten().filter(|child| child.link().is_none())
            }
            _ => None,
        };
        let is_large = match change {
            Change::Add(draft) => has_large_arrays(draft),
            Change::ReplaceValues(content) => matches!(content, Content::Declared(..)),
            Change::Remove(_) => false,
        };
        let Some(unit) = stored_whole(added.as_ref().unwrap_or(node)) else { return Ok(()) };
        let is_solution = unit.is(Label::FlowSolution);
        if is_solution && let Some(added) = &added {
            self.note_in_step(&unit, added)?;
        }
        let part = self.parts.borrow().part_of.get(&unit.id).copied();
        match part {
            Some(number) => {
                self.in_part(number, |part| change.apply(&*part.node(&node.path())?))?
            }
            None if is_large => self.move_into_newest_part(&unit)?,
            None => {}
        }
        if is_solution && added.is_some() && !is_large {
            self.publish_if_finished(&unit)
        } else {
            Ok(())
        }
    }

    fn move_into_newest_part(&self, unit: &Node<'_>) -> Result<()> {
        let number = self.parts.borrow().newest;
        self.parts.borrow_mut().part_of.insert(unit.id, number);
        self.in_part(number, |part| {
            let mut draft = draft_of(unit, &|_| None);
            let mut node = unit.clone();
            while let Some(parent) = node.parent() {
                if let Ok(present) = part.node(&parent.path()) {
                    return Change::Add(&draft).apply(&present);
                }
                let zone_type = parent
                    .find(Label::ZoneType.usual_name())?
                    .map(|zone_type| bare_draft(&zone_type));
                draft = bare_draft(&parent).with(zone_type).with([draft]);
                node = parent;
            }
            Ok(())
        })
    }

    /// A second solution in a zone begins a new step, so the one before is finished if it is whole.
    fn note_in_step(&self, solution: &Node<'_>, added: &Node<'_>) -> Result<()> {
        let zone = solution.parent().map_or(0, |zone| zone.id);
        let mut steps = self.steps.borrow_mut();
        if added.id != solution.id {
            steps.note_node(solution, added);
        } else if steps.note_solution(zone)
            && !self.parts.borrow().open.is_empty()
            && self.is_complete()
        {
            self.publish_step(&Node::root(solution.open_file), Some(solution.id))?;
        }
        Ok(())
    }

    pub fn write(
        &self,
        owner: &Node<'_>,
        arrays: Vec<ArrayPart<'_, InputBuffer<'_>>>,
        mode: TransferMode,
    ) -> Result<()> {
        let Some(unit) = arrays.first().and_then(|part| stored_whole(&part.array)) else {
            return Ok(());
        };
        let number = self.parts.borrow().part_of[&unit.id];
        let is_collective = mode == TransferMode::Collective;
        ensure!(
            is_collective
                || self.team.size() == 1
                || self.parts.borrow().open.contains_key(&number),
            Unsupported,
            "{} is in a finished step, which only a collective write can change",
            owner.path()
        );
        self.in_part(number, |part| {
            let mut in_part = Vec::new();
            for ArrayPart { array, selection, buffer } in arrays {
                in_part.push(ArrayPart {
                    array: part.root().child(&array.path())?,
                    selection,
                    buffer,
                });
            }
            write_parts(&part.root(), in_part, mode)
        })?;
        if is_collective && unit.is(Label::FlowSolution) {
            self.publish_if_finished(&unit)
        } else {
            Ok(())
        }
    }

    fn publish_if_finished(&self, solution: &Node<'_>) -> Result<()> {
        let finished = self.steps.borrow().looks_finished(solution) && self.is_complete();
        if finished { self.publish_step(&Node::root(solution.open_file), None) } else { Ok(()) }
    }

    /// Commits the open parts, and then the file of links.
    pub fn publish(&self, root: &Node<'_>) -> Result<()> {
        let outcome =
            self.commit_parts().and_then(|()| self.team.on_root(|| self.write_links(root, None)));
        outcome.inspect_err(|error| self.forbid_commit(error))
    }

    /// Like [`publish`](Self::publish), but the links of a long series may wait for a later step.
    fn publish_step(&self, root: &Node<'_>, begun: Option<NodeId>) -> Result<()> {
        let write_if_due = || {
            let parts = self.parts.borrow();
            let is_due = parts.pace.is_due(parts.newest);
            drop(parts);
            if is_due { self.write_links(root, begun) } else { Ok(()) }
        };
        let outcome = self.commit_parts().and_then(|()| self.team.on_root(write_if_due));
        outcome.inspect_err(|error| self.forbid_commit(error))
    }

    fn commit_parts(&self) -> Result<()> {
        let mut parts = self.parts.borrow_mut();
        parts.newest += usize::from(parts.open.contains_key(&parts.newest));
        std::mem::take(&mut parts.open).into_values().try_for_each(|part| part.commit_for(CALLER))
    }

    /// Replaces the file of links, without the solution that has only `begun`. For rank 0 alone.
    fn write_links(&self, root: &Node<'_>, begun: Option<NodeId>) -> Result<()> {
        let start = Instant::now();
        let mut parts = self.parts.borrow_mut();
        let link = |node: &Node<'_>| {
            let part = self.part_path(*parts.part_of.get(&node.entry)?);
            let name = part.strip_prefix(self.folder.parent()?).ok()?.to_string_lossy();
            Some(link::draft(&node.name(), &name, &node.path()))
        };
        let mut tops: Vec<Draft> =
            root.children()?.iter().map(|top| draft_of(top, &link)).collect();
        if let Some(begun) = begun {
            leave_out(&mut tops, &root.open_file.tree().path(begun)[1..]);
        }
        // Only the first replacement has a previous file worth keeping.
        let keep_previous = self.options.keep_previous && !parts.published;
        let options = Options { keep_previous, ..self.options.clone() };
        let team = self.team.alone().watched(&self.path, &options);
        let index = Writer::begin_with(&team, &self.path, &options, Opening::Create)?;
        index.root().store_all(Ok(tops.into_iter().map(|top| (root.id, top)).collect()))?;
        index.commit_for(CALLER)?;
        parts.published = true;
        parts.pace.note_written_since(start);
        Ok(())
    }
}

fn leave_out(drafts: &mut Vec<Draft>, path: &str) {
    match path.split_once('/') {
        Some((name, rest)) => drafts
            .iter_mut()
            .filter(|draft| draft.name == name)
            .for_each(|draft| leave_out(&mut draft.children, rest)),
        None => drafts.retain(|draft| draft.name != path),
    }
}

impl Drop for StepFiles {
    /// A run that finished no step leaves no folder.
    fn drop(&mut self) {
        self.parts.take();
        if self.team.is_root() {
            let _ = std::fs::remove_dir(&self.folder);
        }
    }
}
