//! Links, and series of files that are joined by them.

use std::collections::HashMap;
use std::path::Path;

use super::nodes::Additions;
use super::steps::{NewStep, Pointer};
use super::{Writable, Writer};
use crate::error::{Error, Result, ensure, error, warn};
use crate::file::OpenFile;
use crate::read::{Handle, Node, Reader};
use crate::sids::history::is_probe_group;
use crate::sids::{Caller, Label, View, link, numbered_name, time};
use crate::tree::{Content, Draft, Format, NodeId};
use crate::values::{ByteSink, zeroed};

/// What belongs to a step, and so is no part of a mesh that many steps share.
const OF_A_STEP: [Label; 6] = [
    Label::ConvergenceHistory,
    Label::FlowSolution,
    Label::ZoneIterativeData,
    Label::BaseIterativeData,
    Label::SimulationType,
    Label::ParticleZone,
];

/// What becomes of the zones and bases that a step has, and the file that links to it lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OtherZones {
    Refused,
    LeftOut,
}

impl<'a, H: Handle<'a>> Writable<H> {
    /// Adds a link to the node at `path`, in another file or in this one. Collective.
    ///
    /// `file` is stored as it is given; readers seek a relative name beside the linking file.
    /// A target in this file must exist already.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
    /// zone.add_link("GridCoordinates", Some("mesh.cgns"), "/Base/Wing/GridCoordinates")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if a target in this file is missing, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the link would close a cycle.
    pub fn add_link(&self, name: &str, file: Option<&str>, path: &str) -> Result<()> {
        let node = self.node();
        let file = file.unwrap_or_default();
        // This call names a missing target better, since it suggests the nearest name.
        let target =
            if file.is_empty() { Node::root(node.open_file).child(path).map(drop) } else { Ok(()) };
        self.annotate(target.and_then(|()| {
            link::checked_draft(&node.open_file.tree(), node.id, name, file, path, Caller::Rust)
        }))
    }
}

impl Node<'_> {
    /// This node's values as a draft, read by this rank alone.
    pub(crate) fn to_content(&self) -> Result<Content> {
        let Some(data_type) = self.data_type() else { return Ok(Content::Empty) };
        let shape = self.shape();
        let len = View::len(self);
        let mut values =
            zeroed(len * data_type.size() as u64).map_err(|error| self.locate(error))?;
        self.open_file.read_alone(
            self.id,
            &crate::plan::Selection::range(&shape, 0..len)?,
            &mut ByteSink(data_type, &mut values),
        )?;
        Ok(Content::Given(data_type, shape, values))
    }

    /// A small subtree as a draft, with its links kept.
    pub(super) fn to_draft(&self) -> Result<Draft> {
        if let Some(link) = self.link() {
            return Ok(link::draft(&self.name(), link.file().unwrap_or(""), link.path()));
        }
        let children = self.children()?.iter().map(Self::to_draft).collect::<Result<Vec<_>>>()?;
        Ok(Draft::new(&self.name(), self.label(), self.to_content()?).with(children))
    }
}

/// Another file, and the names by which the written file reaches it and the files it links to.
struct Linked {
    reader: Reader,
    names: Vec<String>,
}

impl Linked {
    /// A link straight to where the node is stored, since other readers follow one link only.
    fn link(&self, name: &str, target: &Node<'_>) -> Result<Draft> {
        target.check_followed()?;
        let tree = self.reader.open_file.tree();
        if tree.file(target.id).format == Format::Adf {
            return Err(target.locate(error!(
                Unsupported,
                "is in an ADF file, to which an HDF5 file cannot link; run `parcgns convert` on it"
            )));
        }
        Ok(link::draft(name, &self.names[tree.file_number(target.id)], &tree.path(target.id)))
    }

    /// A base or zone of its own, whose children are links to the mesh's.
    fn mirror(&self, node: &Node<'_>) -> Result<Draft> {
        let mut draft = Draft::new(&node.name(), node.label(), node.to_content()?);
        let is_of_a_run =
            |child: &Node<'_>| OF_A_STEP.contains(&child.sids_label()) || is_probe_group(child);
        for child in node.children()?.iter().filter(|child| !is_of_a_run(child)) {
            draft.children.push(match child.sids_label() {
                Label::Zone | Label::ZoneType => self.mirror(child)?,
                _ => self.link(&child.name(), child)?,
            });
        }
        Ok(draft)
    }
}

impl Writer {
    /// Gives this file the bases and zones of a mesh file, through links. Collective.
    ///
    /// Solutions, steps, convergence histories and probes are left out, so that this file can add its
    /// own. The links hold names relative to this file, so the two can move together.
    ///
    /// The file remembers the mesh's coordinates and elements. If they change, opening it fails with
    /// [`Changed`](crate::ErrorKind::Changed), unless `check_mesh=off` is set.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(world: &impl Ranks, density: &[f64]) -> Result<()> {
    /// let out = Writer::create(world, "step-100.cgns")?;
    /// out.link_mesh("mesh.cgns")?;
    /// out.zone("Base/Wing")?.solution("Flow", Location::Vertex)?.write("Density", density)?;
    /// out.commit()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Reader::open`], and [`Unsupported`](crate::ErrorKind::Unsupported) if the mesh is
    /// an ADF file.
    pub fn link_mesh(&self, mesh: impl AsRef<Path>) -> Result<()> {
        let mesh = self.open_linked(mesh.as_ref())?;
        let root = self.reader.root();
        let bases = mesh.reader.bases().map(|base| Ok((root.id, mesh.mirror(&*base?)?)));
        let first_new = self.open_file.tree().len() as NodeId;
        root.store_all(bases.collect())?;
        self.follow_new_links(&mesh, first_new);
        for (file, name) in mesh.names.iter().enumerate() {
            if let Some(fingerprint) = mesh.reader.fingerprint_of(file, name)? {
                self.open_file.remember_mesh(fingerprint)?;
            }
        }
        let zones = mesh.reader.bases().flatten().flat_map(|base| base.zones().flatten());
        let mut sections = zones.flat_map(|zone| zone.sections().flatten());
        let own = root.format_version();
        let misread = sections.find(|section| {
            let header = &section.header;
            own.code(header.element_type) != section.format_version().code(header.element_type)
                || (header.element_type.vertex_count().is_none()
                    && header.has_offsets != own.promises_offsets())
        });
        if let Some(section) = misread
            && root.team().is_root()
        {
            warn(section.invalid("is stored in an old form, which other readers will misread through the link; `parcgns convert --upgrade` renews it"));
        }
        Ok(())
    }

    /// Lets this writer see through its links from the node `first` on, which lead into `linked`.
    fn follow_new_links(&self, linked: &Linked, first: NodeId) {
        let own = self.open_file.tree();
        let other = linked.reader.open_file.tree();
        let target_of = |node: NodeId| {
            let link = own.link(node)?;
            let file = linked.names.iter().position(|name| Some(name.as_str()) == link.file())?;
            let mut names = link.path().split('/').filter(|name| !name.is_empty());
            Some((
                node,
                names.try_fold(other.files[file].root, |parent, name| other.child(parent, name))?,
            ))
        };
        let targets: Vec<_> = (first..own.len() as NodeId).filter_map(target_of).collect();
        drop(own);
        self.open_file.follow_links_into(&other, targets.into_iter());
    }

    /// Appends the steps of another file to this file's series, through links. Collective.
    ///
    /// This file must have the same zones, as after [`link_mesh`](Self::link_mesh). The link to a
    /// node `Flow` of step 7 is named `Flow_7`. Particle zones are linked whole, and named likewise.
    /// Convergence histories and probes are copied, and continue those that this file has.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(out: &Writer) -> Result<()> {
    /// out.link_mesh("mesh.cgns")?;
    /// for file in ["step-100.cgns", "step-200.cgns"] {
    ///     out.link_steps(file)?;
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Reader::open`], and [`NotFound`](crate::ErrorKind::NotFound) if the file has no
    /// steps, or has a zone that this one lacks.
    pub fn link_steps(&self, file: impl AsRef<Path>) -> Result<()> {
        self.link_steps_of(file.as_ref(), OtherZones::Refused)
    }

    pub(crate) fn link_steps_of(&self, file: &Path, other_zones: OtherZones) -> Result<()> {
        let linked = self.open_linked(file)?;
        let team = self.open_file.team();
        let mut linked_any = false;
        for base in linked.reader.bases() {
            let base = base?;
            if other_zones == OtherZones::LeftOut && self.reader.base(&base.name()).is_err() {
                continue;
            }
            for step in team.agree_on_result(base.steps())? {
                let (additions, new_step) =
                    team.agree_on_result(self.plan_step(&linked, &base, step, other_zones))?;
                self.reader.root().add_all(Ok(additions))?;
                self.push_step(&base.name(), Ok(new_step))?;
                linked_any = true;
            }
        }
        team.on_root(|| self.carry_histories(&linked.reader))?;
        linked_any.then_some(()).ok_or_else(|| {
            linked.reader.root().locate(error!(NotFound, "has no steps; `add_step` makes one"))
        })
    }

    fn plan_step(
        &self,
        linked: &Linked,
        base: &Node<'_>,
        step: time::Step,
        other_zones: OtherZones,
    ) -> Result<(Additions, NewStep)> {
        let index = self.step_count(&base.name())?;
        let own_base = self.reader.base(&base.name())?;
        let numbered = |target: &Node<'_>| numbered_name(&target.name(), index);
        let mut additions = Additions::new();
        let mut pointers = Vec::new();
        for zone in base.labelled(Label::Zone) {
            let zone = zone?;
            let own = match own_base.zone(&zone.name()) {
                Err(_) if other_zones == OtherZones::LeftOut => continue,
                own => own?,
            };
            let mut added = HashMap::new();
            for table in time::pointer_tables(&zone)? {
                let Some(target) = time::node_at(&zone, &table, step.index)? else { continue };
                let name = numbered(&target);
                match added.insert(name.clone(), target.id) {
                    None => additions.push((own.id, linked.link(&name, &target)?)),
                    Some(same) if same == target.id => {}
                    Some(_) => {
                        return Err(target.locate(error!(
                            AlreadyExists,
                            "needs a shorter name: its link and another would both be {name:?}"
                        )));
                    }
                }
                let pointer = Pointer { table: table.name(), node: name };
                if !pointers.contains(&pointer) {
                    pointers.push(pointer);
                }
            }
        }
        if step.index == 0 {
            for particles in base.labelled(Label::ParticleZone) {
                let particles = particles?;
                additions.push((own_base.id, linked.link(&numbered(&particles), &particles)?));
            }
        }
        let time = step.time.ok_or_else(|| base.invalid("has steps without times"))?;
        Ok((additions, NewStep { time, iteration: step.iteration, pointers }))
    }

    fn open_linked(&self, path: &Path) -> Result<Linked> {
        let team = self.open_file.team();
        let options = crate::options::Options {
            backend: crate::options::Backend::Direct,
            ..self.open_file.options().clone()
        };
        let reader = Reader::new(OpenFile::open(team, path, &options)?);
        reader.check_linked_meshes()?;
        let names = team.on_root(|| {
            let own = self
                .open_file
                .final_path()
                .ok_or_else(|| error!(InvalidArgument, "files cannot be linked inside a batch"))?;
            reader
                .open_file
                .tree()
                .files
                .iter()
                .map(|file| {
                    relative_name(Path::new(&file.path), &own)
                        .map_err(|error| error.in_file(&file.shown))
                })
                .collect()
        })?;
        Ok(Linked { reader, names })
    }
}

/// The name by which the file at the resolved path `from` reaches `target`.
pub(crate) fn relative_name(target: &Path, from: &Path) -> Result<String> {
    let target = target.canonicalize().map_err(|cause| Error::io("cannot be found", &cause))?;
    ensure!(
        target != from,
        InvalidArgument,
        "is the file that is being replaced, so it cannot be linked to"
    );
    let name = pathdiff::diff_paths(&target, from.parent().unwrap_or(from)).unwrap_or(target);
    name.into_os_string().into_string().map_err(|_| {
        error!(InvalidArgument, "has a name that is not UTF-8, so it cannot be linked to")
    })
}
