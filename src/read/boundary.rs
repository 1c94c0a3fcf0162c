//! Boundary conditions and their data sets.

use super::node::handle;
use super::{Array, Fields, Node};
use crate::error::Result;
use crate::sids::boundary::{self, BoundaryKind, DataKind};
use crate::sids::{Dimensions, Label, Location, View};

/// A `BC_t`: a condition on a set of vertices or faces.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Zone<'_>) -> Result<()> {
/// let wall = zone.boundary("Wall")?;
/// let points = wall.points()?.read::<i64>(Share::Even)?;
/// println!("{} at {}: {} points here", wall.kind()?, wall.location()?, points.range.count());
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// A query fails with [`InvalidNode`](crate::ErrorKind::InvalidNode) if the file lacks what it
/// needs, or holds a word that the standard does not have.
#[derive(Clone, Debug)]
pub struct Boundary<'a> {
    node: Node<'a>,
}

handle!(Boundary);

impl<'a> Boundary<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { node })
    }

    /// The type. For `FamilySpecified`, it is that of the family, if the family has one. Local.
    pub fn kind(&self) -> Result<BoundaryKind> {
        boundary::kind(&self.node)
    }

    /// What the points are. An old `ElementRange` or `ElementList` names faces, or edges in 2-D. Local.
    pub fn location(&self) -> Result<Location> {
        boundary::location(&self.node)
    }

    /// The points, with a component for each index of the zone. Local.
    pub fn points(&self) -> Result<Array<'a>> {
        boundary::points(&self.node).map(Array::of_points)
    }

    /// The inward normal at each point, with a component for each axis. Local.
    pub fn normals(&self) -> Result<Option<Array<'a>>> {
        let rows = |list: Node<'a>| {
            Array::of_rows(
                &list,
                self.points()?.len(),
                Dimensions::around(&self.node)?.physical as u64,
            )
        };
        self.find(boundary::NORMAL_LIST)?.map(rows).transpose()
    }

    /// In a structured zone, the index direction that points inward. Local.
    pub fn normal_index(&self) -> Result<Option<Vec<i32>>> {
        self.find(boundary::NORMAL_INDEX)?.map(|index| index.expect_values(&[1, 2, 3])).transpose()
    }

    /// The data sets, in file order. Local.
    pub fn data_sets(&self) -> impl Iterator<Item = Result<DataSet<'a>>> + use<'a> {
        self.each(Label::BCDataSet, DataSet::new)
    }
}

/// A `BCDataSet_t`: the values that a boundary condition imposes.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Zone<'_>) -> Result<()> {
/// for set in zone.boundary("Inlet")?.data_sets() {
///     if let Some(imposed) = set?.dirichlet()? {
///         let pressure: Vec<f64> = imposed.field("Pressure")?.values()?;
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct DataSet<'a> {
    node: Node<'a>,
}

handle!(DataSet);

impl<'a> DataSet<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { node })
    }

    /// The type of condition that the values are for. Local.
    pub fn kind(&self) -> Result<BoundaryKind> {
        boundary::stated_kind(&self.node)
    }

    /// The imposed values. Each array has one value for each point, or one for all. Local.
    pub fn dirichlet(&self) -> Result<Option<Fields<'a>>> {
        self.find(&DataKind::Dirichlet.node_name())?.map(Fields::new).transpose()
    }

    /// The imposed normal derivatives, sized like the imposed values. Local.
    pub fn neumann(&self) -> Result<Option<Fields<'a>>> {
        self.find(&DataKind::Neumann.node_name())?.map(Fields::new).transpose()
    }
}
