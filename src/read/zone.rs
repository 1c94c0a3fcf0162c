//! Zones, and the way to everything in them.

use super::node::handle;
use super::{Array, Boundary, Connection, Fields, Node, Section};
use crate::error::{Result, error};
use crate::sids::history::{self, History};
use crate::sids::{Label, View, ZoneKind, ZoneShape, time};

const CONNECTIONS: [Label; 2] = [Label::GridConnectivity1to1, Label::GridConnectivity];

/// A `Zone_t`: one block of a mesh, with its solutions.
///
/// Lists of its children come in file order. A child that cannot be interpreted, or a broken
/// link that could be one of them, is an error among the others.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(file: &Reader) -> Result<()> {
/// let zone = file.zone("Base/Wing")?;
/// println!("{}: {} vertices, {} cells", zone.kind(), zone.vertex_count(), zone.cell_count());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Zone<'a> {
    node: Node<'a>,
    pub(crate) sizes: ZoneShape,
}

handle!(Zone, sizes);

impl<'a> Zone<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { sizes: ZoneShape::of(&node)?, node })
    }

    /// Structured or unstructured.
    pub fn kind(&self) -> ZoneKind {
        self.sizes.kind
    }

    /// The number of vertices along each index. An unstructured zone has one index.
    pub fn vertex_shape(&self) -> &[u64] {
        &self.sizes.vertices
    }

    /// The number of cells along each index.
    pub fn cell_shape(&self) -> &[u64] {
        &self.sizes.cells
    }

    /// The number of vertices, without rind.
    pub fn vertex_count(&self) -> u64 {
        self.sizes.vertices.iter().product()
    }

    /// The number of cells, without rind and without boundary elements.
    pub fn cell_count(&self) -> u64 {
        self.sizes.cells.iter().product()
    }

    /// The coordinates of the main grid, with a component for each axis. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// let xyz = zone.coordinates()?.read::<f64>(Share::Even)?.values;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if the zone has no grid, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if an array does not have a value for each
    /// vertex.
    pub fn coordinates(&self) -> Result<Array<'a>> {
        Fields::new(
            self.single(Label::GridCoordinates)?.ok_or_else(|| self.lacks("GridCoordinates"))?,
        )?
        .coordinates()
    }

    /// The coordinates at the step with this index. Unless the mesh moves, they are the main grid's. Local.
    pub fn coordinates_at(&self, step: usize) -> Result<Array<'a>> {
        time::nodes_at(&self.node, step, Label::GridCoordinates)?
            .pop()
            .map_or_else(|| self.coordinates(), |grid| Fields::new(grid)?.coordinates())
    }

    /// The grids: the main one, and any others of a moving mesh. Local.
    pub fn grids(&self) -> impl Iterator<Item = Result<Fields<'a>>> + use<'a> {
        self.each(Label::GridCoordinates, Fields::new)
    }

    /// The element sections. Local.
    pub fn sections(&self) -> impl Iterator<Item = Result<Section<'a>>> + use<'a> {
        self.each(Label::Elements, Section::new)
    }

    /// The section of this name. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// let cells = zone.section("Hexes")?.read::<i64>(Share::Even)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none of that name,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the node is of another kind, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if it does not hold what the standard says.
    pub fn section(&self, name: &str) -> Result<Section<'a>> {
        self.child_labelled(name, &[Label::Elements]).and_then(Section::new)
    }

    /// The convergence history, if there is one. Local.
    ///
    /// ```no_run
    /// # fn example(zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
    /// let iterations = zone.convergence()?.map_or(0, |history| history.len());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of reading its arrays, such as [`Io`](crate::ErrorKind::Io).
    pub fn convergence(&self) -> Result<Option<History>> {
        history::convergence(&self.node)
    }

    /// The flow solutions. Local.
    pub fn solutions(&self) -> impl Iterator<Item = Result<Fields<'a>>> + use<'a> {
        self.each(Label::FlowSolution, Fields::new)
    }

    /// The solutions of the step with this index. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// for solution in zone.solutions_at(0)? {
    ///     println!("{:?}", solution.names());
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if the zone's tables have no such step, or
    /// name a node that is missing.
    pub fn solutions_at(&self, step: usize) -> Result<Vec<Fields<'a>>> {
        let mut nodes = time::nodes_at(&self.node, step, Label::FlowSolution)?;
        nodes.sort_by_key(|node| node.entry);
        nodes.into_iter().map(Fields::new).collect()
    }

    /// The field of this name, in whichever of a step's solutions has it. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// let density = zone.field_at(10, "Density")?.read::<f64>(Share::Even)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if no solution of the step has the field, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if several have.
    pub fn field_at(&self, step: usize, name: &str) -> Result<Array<'a>> {
        let mut having = self.solutions_at(step)?;
        if having.is_empty() {
            return Err(self.locate(error!(
                NotFound,
                "has no solution that belongs to step {step}; `solution` opens one by its name"
            )));
        }
        having.retain(|solution| solution.has(name));
        match &having[..] {
            [only] => only.field(name),
            [] => Err(self.locate(error!(NotFound, "has no field {name:?} at step {step}"))),
            several => Err(self.locate(error!(
                InvalidArgument,
                "has {} fields {name:?} at step {step}; choose among `solutions_at`",
                several.len()
            ))),
        }
    }

    /// The flow solution of this name. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// let density = zone.solution("Flow")?.field("Density")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none of that name,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the node is of another kind, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if it does not hold what the standard says.
    pub fn solution(&self, name: &str) -> Result<Fields<'a>> {
        self.child_labelled(name, &[Label::FlowSolution]).and_then(Fields::new)
    }

    /// The `DiscreteData_t` nodes. Local.
    pub fn discrete_data(&self) -> impl Iterator<Item = Result<Fields<'a>>> + use<'a> {
        self.each(Label::DiscreteData, Fields::new)
    }

    /// The `ZoneSubRegion_t` nodes. Local.
    pub fn subregions(&self) -> impl Iterator<Item = Result<Fields<'a>>> + use<'a> {
        self.each(Label::ZoneSubRegion, Fields::new)
    }

    /// The subregion of this name.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none.
    pub fn subregion(&self, name: &str) -> Result<Fields<'a>> {
        self.child_labelled(name, &[Label::ZoneSubRegion]).and_then(Fields::new)
    }

    /// The boundary conditions. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// for boundary in zone.boundaries() {
    ///     let boundary = boundary?;
    ///     println!("{} is of type {}", boundary.name(), boundary.kind()?);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn boundaries(&self) -> impl Iterator<Item = Result<Boundary<'a>>> + use<'a> {
        self.grandchildren(Label::ZoneBC, &[Label::BC])
            .into_iter()
            .map(|node| node.and_then(Boundary::new))
    }

    /// The boundary condition of this name. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// let faces = zone.boundary("Wall")?.points()?.read::<i64>(Share::All)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none of that name,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the node is of another kind, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if it does not hold what the standard says.
    pub fn boundary(&self, name: &str) -> Result<Boundary<'a>> {
        let group = self
            .single(Label::ZoneBC)?
            .ok_or_else(|| self.locate(error!(NotFound, "has no boundary conditions")))?;
        group.child_labelled(name, &[Label::BC]).and_then(Boundary::new)
    }

    /// The interfaces to other zones: one-to-one ones first, then general ones. Local.
    pub fn connections(&self) -> impl Iterator<Item = Result<Connection<'a>>> + use<'a> {
        self.grandchildren(Label::ZoneGridConnectivity, &CONNECTIONS)
            .into_iter()
            .map(|node| node.and_then(Connection::new))
    }

    /// The interface of this name. Local.
    pub fn connection(&self, name: &str) -> Result<Connection<'a>> {
        let groups = self.groups(Label::ZoneGridConnectivity);
        let holder = groups.iter().position(|group| {
            group.as_ref().is_ok_and(|group| !matches!(group.find(name), Ok(None)))
        });
        let group = groups
            .into_iter()
            .nth(holder.unwrap_or(0))
            .ok_or_else(|| self.locate(error!(NotFound, "has no connections")))?;
        group?.child_labelled(name, &CONNECTIONS).and_then(Connection::new)
    }

    /// The groups with this label. A broken link counts as one only if it is named like one.
    fn groups(&self, label: Label) -> Vec<Result<Node<'a>>> {
        let mut groups = self.labelled(label);
        groups.retain(|found| {
            found.as_ref().err().is_none_or(|error| {
                error.node().is_some_and(|path| path.contains(label.usual_name()))
            })
        });
        groups
    }

    /// The nodes with one of `labels` in the groups that are labelled `group`.
    fn grandchildren(&self, group: Label, labels: &[Label]) -> Vec<Result<Node<'a>>> {
        let within = |group: Result<Node<'a>>| match group {
            Ok(group) => labels.iter().flat_map(|&label| group.labelled(label)).collect(),
            Err(error) => vec![Err(error)],
        };
        self.groups(group).into_iter().flat_map(within).collect()
    }
}
