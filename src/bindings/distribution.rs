//! Which part of each array a rank has in a distributed tree. The convention is that of Maia.

use std::ops::Range;

use crate::comm::Team;
use crate::error::Result;
use crate::plan::even;
use crate::read::Node;
use crate::sids::points::PointSet;
use crate::sids::section::{CONNECTIVITY, OFFSETS, OLD_PARENTS, Parents};
use crate::sids::{Label, Location, SectionHeader, View, ZoneKind, ZoneShape, fields};

/// The child that says how a node's arrays are shared out. It is never stored.
pub(super) const DISTRIBUTION: &str = ":CGNS#Distribution";
const VERTEX: &str = "Vertex";
const CELL: &str = "Cell";
const FACE: &str = "Face";
pub(super) const ELEMENT: &str = "Element";
const INDEX: &str = "Index";

/// The nodes whose arrays have a value for each point of a zone, or of a part of one.
const FIELD_GROUPS: [Label; 7] = [
    Label::GridCoordinates,
    Label::FlowSolution,
    Label::DiscreteData,
    Label::ZoneSubRegion,
    Label::ArbitraryGridMotion,
    Label::ParticleCoordinates,
    Label::ParticleSolution,
];

/// A rank's items, out of those of all ranks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Portion {
    pub start: u64,
    pub end: u64,
    pub total: u64,
}

impl Portion {
    pub fn even(total: u64, team: &Team) -> Self {
        let Range { start, end } = even(total, team.rank(), team.size());
        Self { start, end, total }
    }

    pub fn len(self) -> u64 {
        self.end - self.start
    }

    /// The rank's values, if each item has `width` of them.
    pub fn values(self, width: u64) -> Range<u64> {
        self.start.saturating_mul(width)..self.end.saturating_mul(width)
    }
}

/// How an array holds its items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// One axis, with this many values for each item. A structured array is flattened.
    Flat(u64),
    /// The shape is `[width, items]`, as in a list of points.
    Columns,
    /// The shape is `[items, width]`, as in the parents of faces.
    Rows,
    /// One value for each item, and one more.
    Offsets,
}

/// Finds a node's distribution of a given name.
pub(super) type Lookup<'l> = &'l dyn Fn(&Node<'_>, &str) -> Result<Option<Portion>>;

/// The distributions that apply to the children of one node.
#[derive(Default)]
pub(super) struct Portions {
    elements: Option<Portion>,
    connectivity: Option<(Portion, Layout)>,
    points: Option<Portion>,
    arrays: Option<(Portion, Layout)>,
}

impl Portions {
    pub fn under(node: &Node<'_>, lookup: Lookup<'_>) -> Result<Self> {
        let label = node.sids_label();
        if label == Label::Elements {
            let Ok(header) = SectionHeader::of(node) else { return Ok(Self::default()) };
            let elements = lookup(node, ELEMENT)?;
            let connectivity = match header.element_type.vertex_count() {
                Some(size) => elements.map(|own| (own, Layout::Flat(size as u64))),
                None => lookup(node, CONNECTIVITY)?.map(|own| (own, Layout::Flat(1))),
            };
            return Ok(Self { elements, connectivity, ..Self::default() });
        }
        let points = lookup(node, INDEX)?;
        let arrays = match (label, points) {
            (Label::GridConnectivity, _) => points.map(|own| (own, Layout::Columns)),
            (_, Some(own)) => Some((own, Layout::Flat(1))),
            (_, None) => match owner_of_points(node) {
                Some((owner, name)) => lookup(&owner, name)?.map(|own| (own, Layout::Flat(1))),
                None => None,
            },
        };
        Ok(Self { points, arrays, ..Self::default() })
    }

    /// Nothing for a child that every rank has whole.
    pub fn of(&self, name: &str, label: &str) -> Option<(Portion, Layout)> {
        let is_parents = name == OLD_PARENTS || Parents::BOTH.iter().any(|one| one.name() == name);
        match (Label::of(label), self.elements) {
            (Label::DataArray, Some(own)) if name == OFFSETS => Some((own, Layout::Offsets)),
            (Label::DataArray, Some(own)) if is_parents => Some((own, Layout::Rows)),
            (Label::DataArray, Some(_)) if name == CONNECTIVITY => self.connectivity,
            // Some producers label a list of points as data.
            (Label::DataArray, None) if !name.starts_with("PointList") => self.arrays,
            (Label::DataArray | Label::IndexArray, None) => {
                self.points.map(|own| (own, Layout::Columns))
            }
            _ => None,
        }
    }
}

/// The node, and its distribution, that a group of fields follows if it has none of its own.
fn owner_of_points<'a>(group: &Node<'a>) -> Option<(Node<'a>, &'static str)> {
    let label = group.sids_label();
    if label != Label::BCData && !FIELD_GROUPS.contains(&label) {
        return None;
    }
    if let Some(set) = fields::points(group).ok()? {
        return Some((set.node.parent()?, INDEX));
    }
    let zone = group.enclosing(Label::Zone).filter(|_| label != Label::BCData)?;
    match fields::location(group).ok()? {
        Location::Vertex => Some((zone, VERTEX)),
        Location::CellCenter => Some((zone, CELL)),
        _ => None,
    }
}

/// The names and totals of the distributions of a node in a file. Sections are left to the caller.
pub(super) fn totals(node: &Node<'_>) -> Vec<(&'static str, u64)> {
    match node.sids_label() {
        Label::Zone => zone_totals(node).unwrap_or_default(),
        Label::Elements | Label::DataArray | Label::IndexArray | Label::IndexRange => Vec::new(),
        _ => index_total(node).map(|total| (INDEX, total)).into_iter().collect(),
    }
}

fn zone_totals(node: &Node<'_>) -> Option<Vec<(&'static str, u64)>> {
    let zone = ZoneShape::of(node).ok()?;
    let count = |location| zone.at(location).unwrap_or_default().iter().product::<u64>();
    let mut totals = vec![(VERTEX, count(Location::Vertex)), (CELL, count(Location::CellCenter))];
    if zone.kind == ZoneKind::Structured && zone.index_dimension() == 3 {
        let faces = [Location::IFaceCenter, Location::JFaceCenter, Location::KFaceCenter];
        totals.push((FACE, faces.map(count).into_iter().fold(0, u64::saturating_add)));
    }
    Some(totals)
}

/// A group whose arrays follow no other node, as those with a rind do not, gets an `Index` too.
fn index_total(node: &Node<'_>) -> Option<u64> {
    if let Some(set) = PointSet::under(node).ok()? {
        return Some(set.len);
    }
    if !FIELD_GROUPS.contains(&node.sids_label()) {
        return None;
    }
    let len = View::len(&node.first(Label::DataArray)?);
    let follows = |(owner, name): (Node<'_>, &str)| totals(&owner).contains(&(name, len));
    (!owner_of_points(node).is_some_and(follows)).then_some(len)
}
