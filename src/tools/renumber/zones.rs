//! Plans the nodes of new zones from those of the old ones.

mod regions;

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::numbering::{Fate, Numbering};
use super::values::{Fills, Move, OldItems};
use crate::error::{Error, Result, error, warn};
use crate::read::Node;
use crate::sids::points::{PointSet, PointSetKind};
use crate::sids::subregion::named_region;
use crate::sids::{Label, Location, View, Word, ZoneKind, family, fields};
use crate::tools::convert::{Planner, are_same};
use crate::tools::step_tables;
use crate::tree::{Content, Draft, join};

/// Plans the zones of a base. `renamed` gets the old and the new name of each.
pub(super) fn add<'a>(
    planner: &mut Planner<'_, 'a>,
    numbering: &mut Numbering<'a, '_>,
    fills: &mut Fills<'a>,
    base: &Node<'a>,
    draft: &mut Draft,
    renamed: &mut Vec<(String, String)>,
) -> Result<()> {
    let base_name = base.name();
    let base_path = join("/", &base_name);
    let sources: Vec<usize> = (0..numbering.old.len())
        .filter(|&source| numbering.old[source].base == base_name)
        .collect();
    for &source in &sources {
        if let Fate::Into(position) = numbering.old[source].fate {
            let new = &mut numbering.new[position];
            if new.sources.len() > 1 {
                new.name = family::choose_name("Zone", |name| {
                    draft.children.iter().all(|child| child.name != name)
                });
            }
            new.path = join(&base_path, &new.name);
        }
    }
    for source in sources {
        let old = &numbering.old[source];
        let (name, path, together, mut zone) = match old.fate {
            Fate::Dropped => continue,
            Fate::Unchanged => {
                let path = join(&base_path, &old.zone.zone.name());
                let zone = planner.without_children(&old.zone.zone, &path)?;
                (zone.name.clone(), path, source..source + 1, zone)
            }
            Fate::Into(position) => {
                let new = &numbering.new[position];
                set_cell_dimension(draft, old.zone.dimension);
                (
                    new.name.clone(),
                    new.path.clone(),
                    new.sources.clone(),
                    unstructured_zone(planner, &new.name, new.vertex_count, new.cell_count),
                )
            }
        };
        renamed.push((old.zone.zone.name(), name));
        if source == together.start {
            let mut builder = ZoneBuilder::new(planner, numbering, fills, together.clone());
            together
                .into_iter()
                .try_for_each(|source| builder.add_zone(source, &mut zone, &path))?;
            zone.children.retain(|child| !is_empty_group(child));
            step_tables::forget_missing_nodes(&mut zone);
            draft.children.push(zone);
        }
    }
    Ok(())
}

fn is_empty_group(draft: &Draft) -> bool {
    draft.children.is_empty()
        && matches!(Label::of(&draft.label), Label::ZoneBC | Label::ZoneGridConnectivity)
}

pub(super) fn set_cell_dimension(base: &mut Draft, dimension: usize) {
    let physical =
        base.content.integers().and_then(|dimensions| dimensions.last().copied()).unwrap_or(3);
    base.content = Content::list(&[dimension as i32, physical as i32]);
}

pub(super) fn unstructured_zone(
    planner: &Planner<'_, '_>,
    name: &str,
    vertices: u64,
    cells: u64,
) -> Draft {
    let sizes = [vertices as i64, cells as i64, 0];
    let is_wide = planner.settings().wants_wide_indices(vertices.max(cells));
    let content =
        if is_wide { Content::given(&[1, 3], &sizes) } else { Content::indices(&[1, 3], &sizes) };
    Draft::new(name, Label::Zone, content)
        .with([Label::ZoneType.draft(ZoneKind::Unstructured.content())])
}

/// The groups that have a value for each vertex or cell, unless they have a point set.
pub(super) fn covers_the_zone(node: &Node<'_>) -> bool {
    matches!(
        node.sids_label(),
        Label::GridCoordinates
            | Label::FlowSolution
            | Label::DiscreteData
            | Label::ArbitraryGridMotion
    )
}

const POINT_SETS: [PointSetKind; 7] = {
    use PointSetKind::*;
    [
        PointList,
        PointRange,
        ElementList,
        ElementRange,
        PointListDonor,
        PointRangeDonor,
        CellListDonor,
    ]
};

/// The children that say which points a node has.
fn describes_points(child: &Node<'_>) -> bool {
    matches!(child.sids_label(), Label::GridLocation | Label::Rind)
        || matches!(child.name().as_str(), "Transform" | "InwardNormalIndex")
        || POINT_SETS.iter().any(|kind| kind.text() == child.name())
}

/// A condition, an interface or another node with a point set, in the new file.
#[derive(Clone)]
struct Region {
    name: String,
    /// In [`Fills::numbers`].
    points: Range<u64>,
    location: Location,
    values: Move,
    /// Whether it now has faces instead of these points.
    has_become_faces: bool,
}

pub(super) struct ZoneBuilder<'b, 'p, 'a, 'r> {
    pub planner: &'b mut Planner<'p, 'a>,
    numbering: &'b Numbering<'a, 'r>,
    pub fills: &'b mut Fills<'a>,
    sources: Range<usize>,
    /// By new path, each child's position in its parent, and the old node that it came from.
    placed: HashMap<String, (usize, Node<'a>)>,
    /// By old path. A region is missing if it has no points left.
    regions: HashMap<String, Region>,
    /// By name, the conditions without values, which become one if they are alike.
    plain_conditions: HashMap<String, Vec<(usize, Node<'a>)>>,
    merged: HashSet<String>,
}

impl<'b, 'p, 'a, 'r> ZoneBuilder<'b, 'p, 'a, 'r> {
    pub fn new(
        planner: &'b mut Planner<'p, 'a>,
        numbering: &'b Numbering<'a, 'r>,
        fills: &'b mut Fills<'a>,
        sources: Range<usize>,
    ) -> Self {
        let mut plain_conditions = HashMap::<_, Vec<_>>::new();
        if numbering.request.joins_zones {
            for source in sources.clone() {
                let zone = &numbering.old[source].zone.zone;
                let with_regions = zone
                    .subregions()
                    .flatten()
                    .filter_map(|region| named_region(&*region).ok().flatten());
                let with_regions: HashSet<String> =
                    with_regions.map(|region| region.path()).collect();
                for condition in zone.boundaries().flatten() {
                    let has_values = condition.first(Label::BCDataSet).is_some()
                        || condition.child("InwardNormalList").is_ok();
                    if !has_values && !with_regions.contains(&condition.path()) {
                        plain_conditions
                            .entry(condition.name())
                            .or_default()
                            .push((source, (*condition).clone()));
                    }
                }
            }
        }
        Self {
            planner,
            numbering,
            fills,
            sources,
            placed: HashMap::new(),
            regions: HashMap::new(),
            plain_conditions,
            merged: HashSet::new(),
        }
    }

    /// Reports something that the new numbers cannot express. Only a part of a file may go without it.
    fn lose(&self, cause: Error) -> Result<()> {
        if !self.numbering.request.takes_a_part() {
            return Err(cause);
        }
        warn(format_args!("{cause}; it is left out"));
        Ok(())
    }

    fn place<'d>(
        &mut self,
        parent: &'d mut Draft,
        path: &str,
        draft: Draft,
        old: &Node<'a>,
    ) -> &'d mut Draft {
        self.placed.insert(join(path, &draft.name), (parent.children.len(), old.clone()));
        parent.children.push(draft);
        parent.children.last_mut().expect("it has just got a child")
    }

    pub fn free_name(&self, path: &str, name: &str) -> String {
        family::choose_name(name, |name| !self.placed.contains_key(&join(path, name)))
    }

    /// The group of this name, which is added if it is new.
    fn group<'d>(
        &mut self,
        node: &Node<'a>,
        name: &str,
        parent: &'d mut Draft,
        path: &str,
    ) -> Result<&'d mut Draft> {
        let new_path = join(path, name);
        if let Some(&(position, _)) = self.placed.get(&new_path) {
            return Ok(&mut parent.children[position]);
        }
        let draft =
            Draft { name: name.to_owned(), ..self.planner.without_children(node, &new_path)? };
        Ok(self.place(parent, path, draft, node))
    }

    /// Copies a node as it is, unless another zone has brought one of its name.
    pub fn copy(&mut self, node: &Node<'a>, parent: &mut Draft, path: &str) -> Result<()> {
        // An old family name is the node's own name, which the upgrade replaces.
        let is_old_family = node.is(Label::FamilyName) && node.data_type().is_none();
        let mut name =
            if is_old_family { Label::FamilyName.usual_name().to_owned() } else { node.name() };
        if let Some((_, first)) = self.placed.get(&join(path, &name)) {
            if node.is(Label::Ordinal) || (first.name() == node.name() && are_same(first, node)?) {
                return Ok(());
            }
            if !matches!(
                node.sids_label(),
                Label::Descriptor | Label::UserDefinedData | Label::IntegralData
            ) {
                warn(node.locate(error!(
                    AlreadyExists,
                    "differs from {}, which is kept in its place",
                    first.path()
                )));
                return Ok(());
            }
            name = self.free_name(path, &name);
        }
        let draft = if is_old_family {
            self.planner.draft(node, path)
        } else {
            self.planner.renamed(node, path, &name)
        }?;
        self.place(parent, path, draft, node);
        Ok(())
    }

    fn add_zone(&mut self, source: usize, zone: &mut Draft, path: &str) -> Result<()> {
        let old = &self.numbering.old[source];
        let mut children = self.planner.children_of(&old.zone.zone)?;
        // A subregion may name a condition or an interface.
        children.sort_by_key(|child| child.is(Label::ZoneSubRegion));
        let Fate::Into(position) = old.fate else {
            return children.iter().try_for_each(|child| match child.sids_label() {
                Label::ZoneGridConnectivity => self.add_regions(source, child, zone, path),
                _ => self.copy(child, zone, path),
            });
        };
        let new = &self.numbering.new[position];
        let new_vertex = |vertex: u64| {
            Some([vertex, self.numbering.vertices.get(old.first_vertex + vertex).checked_sub(1)?])
        };
        let vertices = self.fills.pairs.extend((0..old.zone.vertex_count).filter_map(new_vertex));
        let new_cell = |[cell, serial]: [u64; 2]| {
            [cell, self.numbering.elements.get(serial) as u64 - 1 - new.before_cells]
        };
        let cells = self
            .fills
            .pairs
            .extend(self.numbering.cell_pairs.within(old.cells.clone()).map(new_cell));
        let moves = [
            Move {
                pairs: vertices,
                old: OldItems::OfZone(source, Location::Vertex),
                new_len: new.vertex_count,
            },
            Move {
                pairs: cells,
                old: OldItems::OfZone(source, Location::CellCenter),
                new_len: new.cell_count,
            },
        ];
        for child in &children {
            match child.sids_label() {
                Label::ZoneType => {}
                Label::Elements => note_lost_children(child)?,
                Label::ZoneBC | Label::ZoneGridConnectivity => {
                    self.add_regions(source, child, zone, path)?
                }
                _ if PointSet::under(child)?.is_some() => {
                    self.add_region(source, child, zone, path)?
                }
                Label::ZoneSubRegion => self.add_named_subregion(child, zone, path)?,
                Label::UserDefinedData => self.add_user_data(source, child, &moves, zone, path)?,
                _ if covers_the_zone(child) => {
                    self.add_fields(source, child, &moves, zone, path)?
                }
                _ => self.copy(child, zone, path)?,
            }
        }
        Ok(())
    }

    /// Adds a group over the whole zone. `moves` are those of the vertices and of the cells.
    pub fn add_fields(
        &mut self,
        source: usize,
        node: &Node<'a>,
        moves: &[Move; 2],
        zone: &mut Draft,
        path: &str,
    ) -> Result<()> {
        let sizes = &self.numbering.old[source].zone.zone.sizes;
        let stated = fields::location(node)?;
        if sizes.dimensions.cell > 1
            && node.first(Label::DataArray).is_none()
            && !matches!(stated, Location::Vertex | Location::CellCenter)
        {
            return Ok(());
        }
        let location = match stated {
            Location::Vertex => Location::Vertex,
            Location::CellCenter | Location::FaceCenter | Location::EdgeCenter
                if sizes.at(stated).is_some() =>
            {
                Location::CellCenter
            }
            _ => {
                return self.lose(node.locate(error!(
                    Unsupported,
                    "is at {stated}, where the new zone can have no values"
                )));
            }
        };
        let mut name = node.name();
        if let Some((_, first)) = self.placed.get(&join(path, &name))
            && (first.label() != node.label() || fields::location(first)? != stated)
        {
            name = format!("{location}{name}");
            name.truncate(name.floor_char_boundary(crate::tree::LONGEST_NAME));
        }
        let group = self.group(node, &name, zone, path)?;
        if node.is(Label::GridCoordinates) {
            // Its bounding box would be wrong.
            group.content = Content::Empty;
        }
        if group.children.is_empty() {
            group.children.extend(location.draft_unless_default());
        }
        self.add_values(
            node,
            &moves[usize::from(location != Location::Vertex)],
            group,
            &join(path, &name),
        )
    }

    /// Adds a `UserDefinedData_t`. Arrays in it follow the vertices or the cells if they are as many.
    pub fn add_user_data(
        &mut self,
        source: usize,
        node: &Node<'a>,
        moves: &[Move; 2],
        parent: &mut Draft,
        path: &str,
    ) -> Result<()> {
        let zone = &self.numbering.old[source].zone.zone;
        let counts = [zone.vertex_count(), zone.cell_count()];
        let move_of = |array: &Node<'_>| {
            counts.iter().position(|&count| {
                count > 1 && array.is(Label::DataArray) && View::len(array) == count
            })
        };
        let mut waiting = vec![node.clone()];
        while let Some(next) = waiting.pop_if(|next| move_of(next).is_none()) {
            waiting.extend(next.children()?);
        }
        if waiting.is_empty() {
            return self.copy(node, parent, path);
        }
        let group = self.group(node, &node.name(), parent, path)?;
        let path = join(path, &node.name());
        for child in &self.planner.children_of(node)? {
            match move_of(child).map(|position| &moves[position]) {
                Some(how) => self.add_array(child, how, vec![how.new_len], group, &path)?,
                None if child.is(Label::UserDefinedData) => {
                    self.add_user_data(source, child, moves, group, &path)?
                }
                None => self.copy(child, group, &path)?,
            }
        }
        Ok(())
    }

    /// Adds the children of a node whose points move, but for those that say which points it has.
    pub fn add_values(
        &mut self,
        node: &Node<'a>,
        how: &Move,
        parent: &mut Draft,
        path: &str,
    ) -> Result<()> {
        for child in self.planner.children_of(node)?.iter().filter(|child| !describes_points(child))
        {
            let child_path = join(path, &child.name());
            let len = View::len(child);
            let shape = match (how.old, child.sids_label()) {
                (OldItems::OfZone(..), Label::DataArray) => vec![how.new_len],
                (OldItems::Points(count), Label::DataArray) if len == count => vec![how.new_len],
                (OldItems::Points(count), Label::DataArray | Label::IndexArray)
                    if len > 0 && len.is_multiple_of(count) =>
                {
                    vec![len / count, how.new_len]
                }
                (_, Label::BCData) => {
                    let group = self.group(child, &child.name(), parent, path)?;
                    self.add_values(child, how, group, &child_path)?;
                    continue;
                }
                (_, Label::BCDataSet) => continue,
                _ => {
                    self.copy(child, parent, path)?;
                    continue;
                }
            };
            self.add_array(child, how, shape, parent, path)?;
        }
        Ok(())
    }

    fn add_array(
        &mut self,
        array: &Node<'a>,
        how: &Move,
        shape: Vec<u64>,
        parent: &mut Draft,
        parent_path: &str,
    ) -> Result<()> {
        let Some(stored) = array.data_type() else { return Ok(()) };
        let path = join(parent_path, &array.name());
        let zones = if matches!(how.old, OldItems::OfZone(..)) { self.sources.len() } else { 1 };
        if self.fills.add_array(&path, array, how, zones) {
            let content = Content::Declared(self.planner.wanted_type(array, stored), shape);
            let mut draft = Draft::new(&array.name(), array.label(), content);
            self.planner.add_children(array, &path, &mut draft)?;
            self.place(parent, parent_path, draft, array);
        }
        Ok(())
    }
}

fn location_of_faces(cell_dimension: usize) -> Location {
    if cell_dimension == 3 { Location::FaceCenter } else { Location::EdgeCenter }
}

/// Warns, once, that parent data does not follow.
fn note_lost_children(section: &Node<'_>) -> Result<()> {
    static WARNING: std::sync::Once = std::sync::Once::new();
    if section.children()?.iter().any(|child| child.name().starts_with("Parent")) {
        WARNING.call_once(|| {
            warn(section.locate(error!(
                Unsupported,
                "loses its parent data, as all renumbered sections do"
            )))
        });
    }
    Ok(())
}
