//! Plans the nodes of new zones from those of the old ones.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::numbering::{Fate, Numbering};
use super::point_sets::{NamedPoint, for_each_pair, for_each_point, location_of_points};
use super::values::{Fills, Move, OldItems};
use crate::error::{Error, ErrorKind, Result, error, warn};
use crate::read::{Connection, Node};
use crate::sids::connection::{ConnectionKind, donor_points, find_zone};
use crate::sids::points::{PointSet, PointSetKind, list_draft};
use crate::sids::subregion::{Reference, named_region};
use crate::sids::{Label, Location, View, Word, ZoneKind, family, fields};
use crate::tools::convert::{Planner, are_same};
use crate::tools::step_tables;
use crate::tree::{Content, Draft, join};
use crate::values::DataType;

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

    fn add_regions(
        &mut self,
        source: usize,
        node: &Node<'a>,
        zone: &mut Draft,
        path: &str,
    ) -> Result<()> {
        let group = self.group(node, &node.name(), zone, path)?;
        let path = join(path, &node.name());
        for child in &self.planner.children_of(node)? {
            match child.sids_label() {
                Label::GridConnectivity | Label::GridConnectivity1to1 => {
                    self.add_interface(source, child, group, &path)?
                }
                Label::BC | Label::OversetHoles
                    if self.numbering.old[source].fate != Fate::Unchanged =>
                {
                    self.add_region(source, child, group, &path)?
                }
                _ => self.copy(child, group, &path)?,
            }
        }
        Ok(())
    }

    /// Appends a point as the new file has it, if it is kept.
    fn new_point(
        &self,
        source: usize,
        (point, item): NamedPoint<'_>,
    ) -> Option<smallvec::SmallVec<[i64; 3]>> {
        let old = &self.numbering.old[source];
        match old.fate {
            Fate::Unchanged => {
                Some(point[..old.zone.zone.sizes.index_dimension().min(point.len())].into())
            }
            Fate::Dropped => None,
            Fate::Into(_) => Some(smallvec::smallvec![self.numbering.number_of(source, item?)?]),
        }
    }

    /// Where the points of a node are in the new zone. The faces of a structured zone have become elements.
    fn new_location(&self, source: usize, node: &Node<'_>) -> Result<Location> {
        let old = &self.numbering.old[source];
        let location = location_of_points(node)?;
        let names_cells = location == Location::CellCenter
            && !matches!(node.sids_label(), Label::BC | Label::BCDataSet);
        if old.zone.grid.is_none()
            || old.fate == Fate::Unchanged
            || location == Location::Vertex
            || names_cells
        {
            return Ok(location);
        }
        Ok(location_of_faces(old.zone.dimension))
    }

    /// Renumbers a node's own point set. There is no region if no point is left.
    fn renumber(&mut self, source: usize, node: &Node<'a>, name: String) -> Result<Option<Region>> {
        let first_point = self.fills.numbers.len();
        let first_pair = self.fills.pairs.len();
        let mut count = 0;
        let mut has_inner_faces = false;
        let numbering = self.numbering;
        let fills = &mut *self.fills;
        for_each_point(&numbering.old[source].zone, node, |position, (_, item)| {
            count += 1;
            has_inner_faces |= item.is_none();
            if let Some(number) = item.and_then(|item| numbering.number_of(source, item)) {
                fills.pairs.push([position, fills.numbers.len() - first_point]);
                fills.numbers.push(number);
            }
        })?;
        if has_inner_faces && !node.is(Label::BC) {
            self.lose(node.locate(error!(
                Unsupported,
                "names faces inside a structured zone, which do not become elements"
            )))?;
            return Ok(None);
        }
        let points = first_point..self.fills.numbers.len();
        let values = Move {
            pairs: first_pair..self.fills.pairs.len(),
            old: OldItems::Points(count),
            new_len: points.end - points.start,
        };
        let location = self.new_location(source, node)?;
        Ok((!points.is_empty()).then_some(Region {
            name,
            points,
            location,
            values,
            has_become_faces: false,
        }))
    }

    /// The children that give a node these points.
    fn point_drafts(
        &mut self,
        kind: PointSetKind,
        points: &Range<u64>,
        indices: usize,
        path: &str,
    ) -> Draft {
        let largest = self.fills.numbers.within(points.clone()).max().unwrap_or(0) as u64;
        let stored = if self.planner.settings().wants_wide_indices(largest) {
            DataType::I8
        } else {
            DataType::I4
        };
        self.fills.add_list(join(path, kind.text()), points.clone());
        list_draft(kind, stored, indices, (points.end - points.start) / indices as u64)
    }

    fn give_points(
        &mut self,
        draft: &mut Draft,
        path: &str,
        points: &Range<u64>,
        location: Location,
    ) {
        draft.children.extend([
            location.draft(),
            self.point_drafts(PointSetKind::PointList, points, 1, path),
        ]);
    }

    /// The faces of a condition on vertices, if it is to have those.
    fn faces_instead(
        &mut self,
        source: usize,
        condition: &Node<'_>,
    ) -> Option<(Range<u64>, Location)> {
        let serials = self.numbering.faces_of.get(&condition.path())?.clone();
        let numbers = self
            .numbering
            .face_serials
            .within(serials)
            .map(|serial| self.numbering.elements.get(serial).abs());
        Some((
            self.fills.numbers.extend(numbers),
            location_of_faces(self.numbering.old[source].zone.dimension),
        ))
    }

    /// Adds the points of the conditions in other zones that are the same as this one, and lists each point once.
    fn merge_conditions(
        &mut self,
        condition: &Node<'a>,
        points: &mut Range<u64>,
        location: Location,
    ) -> Result<()> {
        let path = condition.path();
        let Some(namesakes) = self
            .plain_conditions
            .get(&condition.name())
            .filter(|all| all.iter().any(|(_, node)| node.path() == path))
        else {
            return Ok(());
        };
        let identity = |node: &Node<'_>| {
            Ok::<_, Error>((
                node.short_text()?,
                node.first(Label::FamilyName).map(|name| name.short_text()).transpose()?,
            ))
        };
        let mut all = self.numbering.scratch.table::<i64>();
        all.extend(self.fills.numbers.within(points.clone()));
        for (source, other) in namesakes.clone() {
            if other.path() == path
                || self.merged.contains(&other.path())
                || identity(&other)? != identity(condition)?
            {
                continue;
            }
            let own = self
                .renumber(source, &other, String::new())?
                .map(|region| (region.points, region.location));
            if let Some((points, _)) =
                self.faces_instead(source, &other).or(own).filter(|&(_, other)| other == location)
            {
                all.extend(self.fills.numbers.within(points));
                self.merged.insert(other.path());
            }
        }
        self.merged.insert(path);
        let mut last = None;
        *points = self
            .fills
            .numbers
            .extend(all.into_sorted().filter(|&number| last.replace(number) != Some(number)));
        Ok(())
    }

    /// Adds a node that has a point set of its own.
    fn add_region(
        &mut self,
        source: usize,
        node: &Node<'a>,
        parent: &mut Draft,
        parent_path: &str,
    ) -> Result<()> {
        if self.merged.contains(&node.path()) {
            return Ok(());
        }
        let name = self.free_name(parent_path, &node.name());
        let Some(mut region) = self.renumber(source, node, name.clone())? else { return Ok(()) };
        let path = join(parent_path, &name);
        let faces = self.faces_instead(source, node);
        region.has_become_faces = faces.is_some();
        let (mut points, location) = faces.unwrap_or((region.points.clone(), region.location));
        if node.is(Label::BC) {
            self.merge_conditions(node, &mut points, location)?;
        }
        let draft = self.group(node, &name, parent, parent_path)?;
        self.give_points(draft, &path, &points, location);
        if region.has_become_faces {
            // Only normals are at the condition's own points.
            for child in
                self.planner.children_of(node)?.iter().filter(|child| !describes_points(child))
            {
                match child.sids_label() {
                    Label::BCDataSet => {}
                    Label::IndexArray => warn(child.locate(error!(
                        Unsupported,
                        "is on vertices, and so is left out of a condition on faces"
                    ))),
                    _ => self.copy(child, draft, &path)?,
                }
            }
        } else {
            self.add_values(node, &region.values, draft, &path)?;
        }
        for set in node.labelled(Label::BCDataSet) {
            let set = set?;
            if PointSet::under(&set)?.is_some() {
                self.add_region(source, &set, draft, &path)?;
                continue;
            }
            let set_path = join(&path, &set.name());
            let new = self.group(&set, &set.name(), draft, &path)?;
            if region.has_become_faces {
                self.give_points(new, &set_path, &region.points, region.location);
            }
            self.add_values(&set, &region.values, new, &set_path)?;
        }
        self.regions.insert(node.path(), region);
        Ok(())
    }

    /// Adds a subregion that has the points of a condition or an interface.
    fn add_named_subregion(
        &mut self,
        node: &Node<'a>,
        zone: &mut Draft,
        zone_path: &str,
    ) -> Result<()> {
        let Some(old) = named_region(node)? else { return self.copy(node, zone, zone_path) };
        let Some(region) = self.regions.get(&old.path()).cloned() else {
            if !self.numbering.request.takes_a_part() {
                warn(node.locate(error!(
                    Unsupported,
                    "is left out, since {} is no more",
                    old.name()
                )));
            }
            return Ok(());
        };
        let name = self.free_name(zone_path, &node.name());
        let path = join(zone_path, &name);
        let draft = self.group(node, &name, zone, zone_path)?;
        self.add_values(node, &region.values, draft, &path)?;
        let reference = if old.is(Label::BC) { Reference::Boundary } else { Reference::Connection };
        draft.children.retain(|child| child.name != reference.descriptor_name());
        if region.has_become_faces {
            self.give_points(draft, &path, &region.points, region.location);
        } else {
            draft.children.extend([region.location.draft(), reference.draft(&region.name)]);
        }
        Ok(())
    }

    fn add_interface(
        &mut self,
        source: usize,
        node: &Node<'a>,
        parent: &mut Draft,
        parent_path: &str,
    ) -> Result<()> {
        let numbering = self.numbering;
        let old = &numbering.old[source];
        let connection = Connection::new(node.clone())?;
        let found = find_zone(&*old.zone.zone, &connection.donor()?)?;
        let donor = found.as_ref().and_then(|zone| numbering.by_path.get(&zone.path()).copied());
        let donor_fate = donor.map_or(Fate::Dropped, |donor| numbering.old[donor].fate);
        if numbering.joints.has(&node.path()) || (found.is_some() && donor_fate == Fate::Dropped) {
            return Ok(());
        }
        if old.fate == Fate::Unchanged && !matches!(donor_fate, Fate::Into(_)) {
            return self.copy(node, parent, parent_path);
        }
        let Some(donor) = donor else {
            return self.lose(node.locate(error!(
                Unsupported,
                "has its donor in another file, so it cannot be renumbered"
            )));
        };

        let mut lists = [numbering.scratch.table::<i64>(), numbering.scratch.table()];
        let mut kept = numbering.scratch.table::<[u64; 2]>();
        let mut keep = |position: u64, points: &[Option<smallvec::SmallVec<[i64; 3]>>]| {
            if points.iter().all(Option::is_some) {
                for (list, point) in lists.iter_mut().zip(points.iter().flatten()) {
                    list.extend(point.iter().copied());
                }
                kept.push([position, kept.len()]);
            }
        };
        let donor_set = donor_points(node)?;
        let read = match donor_set {
            Some(_) => for_each_pair(
                &connection,
                &old.zone,
                &numbering.old[donor].zone,
                |position, [own, theirs]| {
                    keep(position, &[self.new_point(source, own), self.new_point(donor, theirs)]);
                },
            ),
            None => for_each_point(&old.zone, node, |position, own| {
                keep(position, &[self.new_point(source, own)])
            }),
        };
        match read {
            Err(error) if error.kind() == ErrorKind::InvalidNode => return self.lose(error),
            read => read?,
        }
        if kept.len() == 0 {
            return Ok(());
        }

        let name = self.free_name(parent_path, &node.name());
        let path = join(parent_path, &name);
        let donor_name = match (donor_fate, &numbering.old[donor].base) {
            (Fate::Into(position), base) if *base == old.base => {
                numbering.new[position].name.clone()
            }
            (Fate::Into(position), base) => format!("{base}/{}", numbering.new[position].name),
            _ => connection.donor()?,
        };
        let location = self.new_location(source, node)?;
        let mut draft =
            Draft::text(&name, Label::GridConnectivity, &donor_name).with([location.draft()]);
        if node.is(Label::GridConnectivity1to1) {
            draft
                .children
                .push(Label::GridConnectivityType.draft(ConnectionKind::Abutting1to1.content()));
        }
        let is_by_cells =
            donor_set.is_some_and(|set| set.node.name() == PointSetKind::CellListDonor.text());
        let kinds = [
            PointSetKind::PointList,
            if is_by_cells { PointSetKind::CellListDonor } else { PointSetKind::PointListDonor },
        ];
        let mut own_points = None;
        for (list, kind) in lists.iter().zip(kinds).filter(|(list, _)| list.len() > 0) {
            let points = self.fills.numbers.extend(list.iter());
            draft.children.push(self.point_drafts(
                kind,
                &points,
                (list.len() / kept.len()) as usize,
                &path,
            ));
            own_points.get_or_insert(points);
        }
        let values = Move {
            pairs: self.fills.pairs.extend(kept.iter()),
            old: OldItems::Points(connection.points()?.len()),
            new_len: kept.len(),
        };
        let draft = self.place(parent, parent_path, draft, node);
        self.add_values(node, &values, draft, &path)?;
        self.regions.insert(
            node.path(),
            Region {
                name,
                points: own_points.unwrap_or(0..0),
                location,
                values,
                has_become_faces: false,
            },
        );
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
