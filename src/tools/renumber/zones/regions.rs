//! Carries boundary conditions, subregions and interfaces over to the new numbers.

use std::ops::Range;

use super::{Region, ZoneBuilder, describes_points, location_of_faces};
use crate::error::{Error, ErrorKind, Result, error, warn};
use crate::read::{Connection, Node};
use crate::sids::connection::{ConnectionKind, donor_points, find_zone};
use crate::sids::points::{PointSet, PointSetKind, list_draft};
use crate::sids::subregion::{Reference, named_region};
use crate::sids::{Label, Location, View, Word};
use crate::tools::renumber::numbering::Fate;
use crate::tools::renumber::point_sets::{
    NamedPoint, for_each_pair, for_each_point, location_of_points,
};
use crate::tools::renumber::values::{Move, OldItems};
use crate::tree::{Draft, join};
use crate::values::DataType;

impl<'b, 'p, 'a, 'r> ZoneBuilder<'b, 'p, 'a, 'r> {
    pub(super) fn add_regions(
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
    pub(super) fn add_region(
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
    pub(super) fn add_named_subregion(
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
