//! `step_files=on`: a file that stays open over many steps, stored as a file a step.
//!
//! The caller sees one tree, which no file holds. Each child of a zone or base that has bulk data
//! lives whole in one part file. When a step is finished, the open parts are committed, and a
//! small file of links to them replaces the one that the caller named.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::edit::Change;
use super::transfer::write_parts;
use super::window::Given;
use crate::comm::Team;
use crate::error::{Error, Result, ensure};
use crate::file::Opening;
use crate::format::Follow;
use crate::options::Options;
use crate::plan::Selection;
use crate::read::Node;
use crate::sids::View;
use crate::storage::final_name;
use crate::tree::{Content, Draft, Link, NodeId, Place};
use crate::write::Writer;

const SOLUTION: &str = "FlowSolution_t";
/// Solvers write a few kinds of solution in turn.
const REMEMBERED_STEPS: usize = 8;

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
    homes: HashMap<NodeId, usize>,
    published: bool,
}

/// C never says that a step is finished, so that is told from what earlier steps held.
#[derive(Default)]
struct Steps {
    zones: HashSet<NodeId>,
    /// Each node under the solutions of this step, with its zone.
    nodes: BTreeSet<(NodeId, String)>,
    earlier: VecDeque<BTreeSet<(NodeId, String)>>,
}

impl Steps {
    fn looks_finished(&self, zone_count: usize) -> bool {
        let grows = || self.earlier.iter().any(|step| step.is_superset(&self.nodes));
        !self.nodes.is_empty()
            && (self.earlier.contains(&self.nodes) || (self.zones.len() >= zone_count && !grows()))
    }
}

/// The child of a zone or base that holds a node, or is that node.
fn unit_of<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    std::iter::successors(Some(node.clone()), View::parent)
        .take_while(|node| !is_frame(node))
        .last()
}

fn is_frame(node: &Node<'_>) -> bool {
    node.parent().is_none()
        || (node.link().is_none() && matches!(node.label().as_str(), "CGNSBase_t" | "Zone_t"))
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
        let children = node.children().ok().filter(|_| node.link().is_none()).unwrap_or_default();
        bare_draft(node).with(children.iter().map(|child| draft_of(child, stand_in)))
    })
}

fn has_bulk(draft: &Draft) -> bool {
    matches!(draft.content, Content::Declared(..)) || draft.children.iter().any(has_bulk)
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
        let (path, folder, team) = (path.into(), folder.into(), tree.open_file.team(false).clone());
        Ok((
            tree,
            Self {
                team,
                options,
                path,
                folder,
                parts: RefCell::default(),
                steps: RefCell::default(),
                failure: OnceCell::new(),
            },
        ))
    }

    pub fn fail(&self, error: &Error) {
        self.failure.get_or_init(|| error.clone());
    }

    pub fn check_sound(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        self.parts.borrow().open.values().try_for_each(|part| part.open_file.check_sound())
    }

    pub fn is_complete(&self) -> bool {
        self.parts.borrow().open.values().all(|part| part.open_file.is_complete())
    }

    pub fn remove_temporaries(&self) {
        self.parts.borrow().open.values().for_each(|part| part.open_file.remove_temporary());
    }

    fn part_path(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number:06}.cgns"))
    }

    /// A committed part is changed as any file is: on a copy.
    fn in_part(&self, number: usize, act: impl FnOnce(&Writer) -> Result<()>) -> Result<()> {
        let (mut parts, path) = (self.parts.borrow_mut(), self.part_path(number));
        if !parts.open.contains_key(&number) {
            let (options, is_new) =
                (Options { keep_previous: false, ..self.options.clone() }, number == parts.newest);
            let opening =
                if is_new { Opening::Create } else { Opening::Modify(Follow::LinksWithinTheFile) };
            let part =
                Writer::begin_with(&self.team.watched(&path, &options), &path, &options, opening)?;
            if is_new {
                part.add_stamp()?;
            }
            parts.open.insert(number, part);
        }
        act(&parts.open[&number])
    }

    /// Brings the files in line with a change that the tree has just had.
    pub fn follow(&self, node: &Node<'_>, change: &Change<'_>) -> Result<()> {
        let followed = || {
            let (changed, bulky) = match change {
                Change::Add(draft) => (
                    node.find(&draft.name).ok().flatten().filter(|child| child.link().is_none()),
                    has_bulk(draft),
                ),
                Change::ReplaceValues(content) => (None, matches!(content, Content::Declared(..))),
                Change::Remove(_) => (None, false),
            };
            let Some(unit) = unit_of(changed.as_ref().unwrap_or(node)) else { return Ok(()) };
            let added_to_step = changed.filter(|_| unit.label() == SOLUTION);
            if let Some(added) = &added_to_step {
                self.note_in_step(&unit, added)?;
            }
            let home = self.parts.borrow().homes.get(&unit.id).copied();
            match home {
                Some(number) => {
                    self.in_part(number, |part| change.apply(&*part.node(&node.path())?))?
                }
                None if bulky => self.house(&unit)?,
                None => {}
            }
            added_to_step.filter(|_| !bulky).map_or(Ok(()), |_| self.publish_if_finished(&unit))
        };
        followed().inspect_err(|error| self.fail(error))
    }

    fn house(&self, unit: &Node<'_>) -> Result<()> {
        let number = self.parts.borrow().newest;
        self.parts.borrow_mut().homes.insert(unit.id, number);
        self.in_part(number, |part| {
            let (mut draft, mut node) = (draft_of(unit, &|_| None), unit.clone());
            while let Some(parent) = node.parent() {
                if let Ok(present) = part.node(&parent.path()) {
                    return Change::Add(&draft).apply(&present);
                }
                let zone_type = parent.find("ZoneType")?.map(|zone_type| bare_draft(&zone_type));
                (draft, node) = (bare_draft(&parent).with(zone_type).with([draft]), parent);
            }
            Ok(())
        })
    }

    /// A second solution in a zone begins a new step, so the one before is finished if it is whole.
    fn note_in_step(&self, solution: &Node<'_>, added: &Node<'_>) -> Result<()> {
        let (zone, mut steps) =
            (solution.parent().map_or(0, |zone| zone.id), self.steps.borrow_mut());
        if added.id != solution.id {
            steps.nodes.insert((zone, added.path().split_off(solution.path().len())));
        } else if !steps.zones.insert(zone) {
            let finished = std::mem::take(&mut steps.nodes);
            steps.earlier.push_front(finished);
            steps.earlier.truncate(REMEMBERED_STEPS);
            steps.zones = HashSet::from([zone]);
            if !self.parts.borrow().open.is_empty() && self.is_complete() {
                self.publish_without(&Node::root(solution.open_file), Some(solution.id))?;
            }
        }
        Ok(())
    }

    pub fn write(
        &self,
        owner: &Node<'_>,
        arrays: Vec<(Node<'_>, Selection, Given<'_>)>,
        independent: bool,
    ) -> Result<()> {
        let Some(unit) = arrays.first().and_then(|(array, ..)| unit_of(array)) else {
            return Ok(());
        };
        let number = self.parts.borrow().homes[&unit.id];
        let reachable =
            !independent || self.team.size() == 1 || self.parts.borrow().open.contains_key(&number);
        ensure!(
            reachable,
            Unsupported,
            "{} is in a finished step, which only a collective write can change",
            owner.path()
        );
        self.in_part(number, |part| {
            let there = |(array, selection, given): (Node<'_>, _, _)| {
                Ok((part.root().child(&array.path())?, selection, given))
            };
            write_parts(
                &part.root(),
                arrays.into_iter().map(there).collect::<Result<_>>()?,
                independent,
            )
        })?;
        if independent || unit.label() != SOLUTION {
            Ok(())
        } else {
            self.publish_if_finished(&unit)
        }
    }

    fn publish_if_finished(&self, solution: &Node<'_>) -> Result<()> {
        let zones = solution.enclosing("CGNSBase_t").map_or(0, |base| {
            let tree = base.open_file.tree();
            tree.children(base.id).filter(|&child| tree.label(child) == "Zone_t").count()
        });
        let finished = self.steps.borrow().looks_finished(zones) && self.is_complete();
        if finished { self.publish(&Node::root(solution.open_file)) } else { Ok(()) }
    }

    /// Commits the open parts, and then the file of links.
    pub fn publish(&self, root: &Node<'_>) -> Result<()> {
        self.publish_without(root, None)
    }

    fn publish_without(&self, root: &Node<'_>, begun: Option<NodeId>) -> Result<()> {
        let publish = || {
            let mut parts = self.parts.borrow_mut();
            let first = !std::mem::replace(&mut parts.published, true);
            parts.newest += usize::from(parts.open.contains_key(&parts.newest));
            std::mem::take(&mut parts.open).into_values().try_for_each(Writer::commit_as_it_is)?;
            let link = |node: &Node<'_>| {
                let part = self.part_path(*parts.homes.get(&node.entry)?);
                let name = part.strip_prefix(self.folder.parent()?).ok()?.to_string_lossy();
                Some(Draft::new(&node.name(), "", Content::Link(Link::new(&name, &node.path()))))
            };
            let mut tops: Vec<Draft> =
                root.children()?.iter().map(|top| draft_of(top, &link)).collect();
            if let Some(begun) = begun {
                leave_out(&mut tops, &root.open_file.tree().path(begun)[1..]);
            }
            self.team.on_root(|| {
                // Only the first replacement has a previous file worth keeping.
                let options = Options {
                    keep_previous: self.options.keep_previous && first,
                    ..self.options.clone()
                };
                let index = Writer::begin_with(
                    &self.team.alone().watched(&self.path, &options),
                    &self.path,
                    &options,
                    Opening::Create,
                )?;
                index.root().store_all(Ok(tops.into_iter().map(|top| (root.id, top)).collect()))?;
                index.commit_as_it_is()
            })
        };
        publish().inspect_err(|error| self.fail(error))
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
