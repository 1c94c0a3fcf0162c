//! Links, and series of files that are joined by them.

use std::collections::HashMap;
use std::path::Path;

use super::nodes::Additions;
use super::steps::NewStep;
use super::{Writable, Writer};
use crate::error::{Error, Result, ensure, error, warn};
use crate::file::OpenFile;
use crate::read::{Handle, Node, Reader};
use crate::sids::{Dialect, View, time};
use crate::tree::{Content, Draft, Format, Link};
use crate::values::{ByteSink, zeroed};

/// What belongs to a step, and so is no part of a mesh that many steps share.
const OF_A_STEP: [&str; 5] = [
    "FlowSolution_t",
    "ZoneIterativeData_t",
    "BaseIterativeData_t",
    "SimulationType_t",
    "ParticleZone_t",
];

impl<'a, H: Handle<'a>> Writable<H> {
    /// Adds a link to the node at `path`, in another file or in this one. Collective.
    ///
    /// `file` is stored as it is given; readers seek a relative name beside the linking file.
    /// A target in this file must exist already.
    pub fn add_link(&self, name: &str, file: Option<&str>, path: &str) -> Result<()> {
        let node = self.0.node();
        let target = || {
            let Some(file) = file.filter(|file| !file.is_empty()) else {
                // Other readers follow one link only, so the path must not pass through any.
                let target = node.open_file.tree().path(Node::root(node.open_file).child(path)?.id);
                let own = node.open_file.tree().path(node.id);
                ensure!(
                    !format!("{own}/").starts_with(&crate::tree::join(&target, "")),
                    InvalidArgument,
                    "cannot hold a link to {target}: a link cycle"
                );
                return Ok(Link::new("", &target));
            };
            Ok(Link::new(file, &format!("/{}", path.trim_start_matches('/'))))
        };
        self.annotate(target().map(|link| Draft::new(name, "", Content::Link(link))))
    }
}

impl Node<'_> {
    /// This node's values as a draft, read by this rank alone.
    pub(crate) fn to_content(&self) -> Result<Content> {
        let Some(data_type) = self.data_type() else { return Ok(Content::Empty) };
        let (shape, len) = (self.shape(), View::len(self));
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
            return Ok(Draft::new(
                &self.name(),
                "",
                Content::Link(Link::new(link.file().unwrap_or(""), link.path())),
            ));
        }
        let children = self.children()?.iter().map(Self::to_draft).collect::<Result<Vec<_>>>()?;
        Ok(Draft::new(&self.name(), &self.label(), self.to_content()?).with(children))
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
        Ok(Draft::new(
            name,
            "",
            Content::Link(Link::new(
                &self.names[tree.file_number(target.id)],
                &tree.path(target.id),
            )),
        ))
    }

    /// A base or zone of its own, whose children are links to the mesh's.
    fn mirror(&self, node: &Node<'_>) -> Result<Draft> {
        let mut draft = Draft::new(&node.name(), &node.label(), node.to_content()?);
        for child in
            node.children()?.iter().filter(|child| !OF_A_STEP.contains(&child.label().as_str()))
        {
            draft.children.push(match child.label().as_str() {
                "Zone_t" | "ZoneType_t" => self.mirror(child)?,
                _ => self.link(&child.name(), child)?,
            });
        }
        Ok(draft)
    }
}

impl Writer {
    /// Gives this file the bases and zones of a mesh file, through links. Collective.
    ///
    /// Solutions and steps are left out, so that this file can add its own. The links hold names
    /// relative to this file, so the two can move together.
    pub fn link_mesh(&self, mesh: impl AsRef<Path>) -> Result<()> {
        let (mesh, root) = (self.open_linked(mesh.as_ref())?, self.reader.root());
        let bases = mesh.reader.bases().map(|base| Ok((root.id, mesh.mirror(&*base?)?)));
        root.store_all(bases.collect())?;
        let zones = mesh.reader.bases().flatten().flat_map(|base| base.zones().flatten());
        let mut sections = zones.flat_map(|zone| zone.sections().flatten());
        let own = Dialect(root.stamp());
        let misread = sections.find(|section| {
            let (header, code) = (&section.header, own.code(section.element_type()));
            code != Dialect(section.stamp()).code(header.element_type)
                || (header.element_type.vertex_count().is_none()
                    && header.has_offsets != own.promises_offsets())
        });
        if let Some(section) = misread.filter(|_| root.team().is_root()) {
            warn(section.invalid("is stored in an old form, which other readers will misread through the link; `parcgns convert --upgrade` renews it"));
        }
        Ok(())
    }

    /// Appends the steps of another file to this file's series, through links. Collective.
    ///
    /// This file must have the same zones, as after [`link_mesh`](Self::link_mesh). The link to a
    /// node `Flow` of step 7 is named `Flow_7`. Particle zones are linked whole, and named likewise.
    pub fn link_steps(&self, file: impl AsRef<Path>) -> Result<()> {
        let (linked, team) = (self.open_linked(file.as_ref())?, self.open_file.team(false));
        let mut linked_any = false;
        for base in linked.reader.bases() {
            let base = base?;
            for step in team.settle(base.steps())? {
                let (additions, new_step) = team.settle(self.plan_step(&linked, &base, step))?;
                self.reader.root().add_all(Ok(additions))?;
                self.push_step(&base.name(), Ok(new_step))?;
                linked_any = true;
            }
        }
        linked_any.then_some(()).ok_or_else(|| {
            linked.reader.root().locate(error!(NotFound, "has no steps; `add_step` makes one"))
        })
    }

    fn plan_step(
        &self,
        linked: &Linked,
        base: &Node<'_>,
        step: time::Step,
    ) -> Result<(Additions, NewStep)> {
        let (index, mut additions, mut pointers) =
            (self.step_count(&base.name())?, Additions::new(), Vec::<(String, String)>::new());
        let own_base = self.reader.base(&base.name())?;
        let numbered = |target: &Node<'_>| {
            let (stem, suffix) = (target.name(), format!("_{index}"));
            format!("{}{suffix}", &stem[..stem.floor_char_boundary(32 - suffix.len())])
        };
        for zone in base.labelled("Zone_t") {
            let zone = zone?;
            let (own, mut added) = (own_base.zone(&zone.name())?, HashMap::new());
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
                if !pointers.contains(&(table.name(), name.clone())) {
                    pointers.push((table.name(), name));
                }
            }
        }
        for particles in base.labelled("ParticleZone_t").into_iter().filter(|_| step.index == 0) {
            let particles = particles?;
            additions.push((own_base.id, linked.link(&numbered(&particles), &particles)?));
        }
        let time = step.time.ok_or_else(|| base.invalid("has steps without times"))?;
        Ok((additions, NewStep { time, iteration: step.iteration, pointers }))
    }

    fn open_linked(&self, path: &Path) -> Result<Linked> {
        let team = self.open_file.team(false);
        let options = crate::options::Options {
            backend: crate::options::Backend::Direct,
            ..self.open_file.options().clone()
        };
        let reader = Reader { open_file: OpenFile::open(team, path, &options)? };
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
