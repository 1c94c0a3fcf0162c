//! Brings the boundary conditions of a mesh's zones to the ranks that own their cells.

mod faces;
mod vertices;

use bytemuck::{Pod, Zeroable};
use hashbrown::{HashMap, HashSet};

use super::agreement::{ItemKind, on_any_rank};
use super::assemble::VertexRanks;
use super::boundary::{PointSetOwner, PointSetPlaces};
use super::connections::FileInterface;
use super::file_elements::{ElementNumber, FileElements};
use super::homes::{Homes, read_even_share};
use super::interfaces::vertex_named;
use super::structured::{GridShape, position_in};
use super::{Boundary, Mesh};
use crate::comm::{Ragged, Team};
use crate::error::Result;
use crate::plan::even;
use crate::read::{self, Zone};
use crate::sids::{Location, View};
use faces::CellSide;

/// One entry of a boundary's point set.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct BoundaryPoint {
    /// The boundary's position in the mesh's list.
    boundary: usize,
    /// The entry's position in the point set, which is also that of its values in a data set.
    position: u64,
}

/// What this rank has read of all point sets.
#[derive(Default)]
struct Named {
    elements: Vec<(ElementNumber, BoundaryPoint)>,
    /// By their positions among the vertices of all zones.
    vertices: Vec<(u64, BoundaryPoint)>,
    /// By the ids of their cells.
    sides: Vec<(u64, CellSide)>,
}

/// The lists of a [`Boundary`] that its data can go with, the likeliest first.
const LISTS: [Location; 4] =
    [Location::FaceCenter, Location::EdgeCenter, Location::Vertex, Location::CellCenter];

/// What is known of the entries of one of a boundary's lists.
#[derive(Clone, Default)]
struct ListOrigin {
    positions: Vec<u64>,
    /// For vertices and edges, their nodes as the zones number them.
    nodes: Ragged<u64>,
}

struct BoundaryLoader<'m, 'z> {
    team: &'m Team,
    mesh: &'m Mesh,
    vertex_ranks: &'m VertexRanks,
    /// The conditions, and then the interfaces that are not joined.
    owners: Vec<PointSetOwner<'z>>,
    /// A boundary for each of those, and then one for each section.
    boundaries: Vec<Boundary>,
    /// For each boundary, one for each of its [`LISTS`].
    origins: Vec<[ListOrigin; LISTS.len()]>,
    /// The faces of this rank's own cells that an interface has given a neighbour.
    joined_faces: HashSet<(usize, usize)>,
}

pub(super) struct LoadedBoundaries {
    pub boundaries: Vec<Boundary>,
    /// The faces of sections that only a condition on vertices covers.
    pub covered_sections: Vec<Boundary>,
}

/// Loads this rank's part of every boundary. Collective.
pub(super) fn load<'z>(
    zones: &[Zone<'z>],
    not_joined: &[FileInterface<'z>],
    mesh: &Mesh,
    elements: &mut FileElements<'_>,
    vertex_ranks: &VertexRanks,
) -> Result<LoadedBoundaries> {
    let team = zones[0].team();
    let (owners, mut boundaries) = team.agree_on_result(PointSetOwner::all(zones, not_joined))?;
    let of_sections = elements.sections.iter();
    boundaries.extend(
        of_sections
            .map(|entry| Boundary { zone: entry.zone, ..Boundary::empty(entry.section.name()) }),
    );
    let mut loader = BoundaryLoader {
        team,
        mesh,
        vertex_ranks,
        owners,
        origins: vec![Default::default(); boundaries.len()],
        boundaries,
        joined_faces: mesh.joined_faces(team),
    };
    let mut named = Named::default();
    for boundary in 0..loader.owners.len() {
        let read = loader.read_point_set(boundary, elements);
        if let Some(Named { elements, vertices, sides }) =
            loader.owners[boundary].unless_excused(read)?
        {
            named.elements.extend(elements);
            named.vertices.extend(vertices);
            named.sides.extend(sides);
        }
    }
    loader.add_elements(elements, &mut named)?;
    loader.add_vertices(&named.vertices);
    loader.finish()
}

/// Fails unless each point has this many `indices`, and a range is no longer than the zone.
pub(crate) fn check_point_set(
    points: &read::Array<'_>,
    indices: usize,
    in_zone: u64,
) -> Result<()> {
    let is_plane_with_three_indices = (indices, points.components()) == (2, 3);
    if points.components() != indices && !is_plane_with_three_indices {
        return Err(points.invalid(format_args!(
            "has points of {} indices, but its zone needs {indices}",
            points.components()
        )));
    }
    // A range takes no room in the file, so it could ask for any amount of memory.
    if points.point_range().is_some() && points.len() > in_zone {
        return Err(points.invalid(format_args!(
            "names {} points, but its zone has only {in_zone}",
            points.len()
        )));
    }
    Ok(())
}

impl BoundaryLoader<'_, '_> {
    /// Reads this rank's share of one boundary's points. Collective.
    fn read_point_set(&self, boundary: usize, elements: &FileElements<'_>) -> Result<Named> {
        let mut named = Named::default();
        let PointSetOwner { node, points, location, .. } = &self.owners[boundary];
        let zone = self.boundaries[boundary].zone;
        let span = &self.mesh.layout.zones[zone];
        let grid = span.cell_shape.as_deref().map(GridShape::new);
        let indices = grid.map_or(1, |grid| grid.axes);
        check_point_set(points, indices, elements.most_points(zone, *location))?;
        let outside = |point: &[i64]| match &span.cell_shape {
            Some(cells) => node.invalid(format_args!(
                "names the point {point:?}, which is outside its zone of {cells:?} cells"
            )),
            None => node.invalid(format_args!(
                "names vertex {}, but the zone has the vertices 1 to {}",
                point[0],
                span.count(ItemKind::Vertex)
            )),
        };
        let add = |(numbers, position): (&[i64], u64)| {
            let point = BoundaryPoint { boundary, position };
            if *location == Location::Vertex {
                named
                    .vertices
                    .push((vertex_named(span, numbers).ok_or_else(|| outside(numbers))?, point));
            } else if let Some(grid) = grid {
                let index = grid.index_of(numbers).ok_or_else(|| outside(numbers))?;
                if let Some(side) = grid.side_named(index, *location, points.point_range()) {
                    let cell = span.cells.start + position_in(grid.cells, side.cell);
                    named
                        .sides
                        .push((cell, CellSide::of_grid(point, grid.element_face(side.face))));
                }
            } else {
                named.elements.push((ElementNumber { zone, number: numbers[0] }, point));
            }
            Ok(())
        };
        let positions = even(points.len(), self.team.rank(), self.team.size());
        let added = read_even_share::<i64>(points)?
            .chunks(points.components())
            .zip(positions)
            .try_for_each(add);
        self.team.agree_on_result(added).map(|()| named)
    }

    /// Sends each value to the ranks that have the cell or vertex with its id. Collective.
    ///
    /// Returns the values for each of `local_ids`, or no rows at all if no rank sends any.
    fn send_to_items<T: Pod + Default>(
        &self,
        addressed: &[(u64, T)],
        local_ids: &[u64],
        total: u64,
    ) -> Ragged<T> {
        if !on_any_rank(self.team, !addressed.is_empty()) {
            return Ragged::default();
        }
        // The sender does not know who has an item, so both sides go to the item's home.
        let (ids, values): (Vec<u64>, Vec<T>) = addressed.iter().copied().unzip();
        let homes = Homes::of(self.team, &ids, total);
        let arrived = homes.route.forward(self.team, 1, &values);
        let positions = homes.positions.iter().map(|&position| position as usize);
        let at_home = Ragged::grouped(homes.len(), positions.zip(arrived.iter().copied()));
        Homes::of(self.team, local_ids, total).fetch_lists(self.team, &at_home)
    }

    /// Sends each value to the owner of the cell with its id. Collective.
    fn send_to_cells<T: Pod + Default>(&self, addressed: &[(u64, T)]) -> Ragged<T> {
        let cells = &self.mesh.cell_distribution;
        self.send_to_items(addressed, &cells.ids()[..cells.owned()], cells.total())
    }

    /// Records the point of an entry that the caller is about to add to a list of the returned boundary.
    fn record(&mut self, point: BoundaryPoint, list: Location, nodes: &[u64]) -> &mut Boundary {
        let list = LISTS.iter().position(|&known| known == list).unwrap_or(0);
        let origin = &mut self.origins[point.boundary][list];
        origin.positions.push(point.position);
        if !nodes.is_empty() {
            origin.nodes.push(nodes.iter().copied());
        }
        &mut self.boundaries[point.boundary]
    }

    /// Takes from the sections' boundaries every face that a condition has too. Local.
    ///
    /// Returns, section by section, those that only conditions on vertices have.
    fn take_covered_faces(&mut self) -> Vec<Boundary> {
        let (named, sections) = self.boundaries.split_at_mut(self.owners.len());
        let mut elements = HashMap::new();
        for side in sections.iter().flat_map(|section| &section.faces) {
            elements.entry((side.cell, side.face)).or_insert(side.element);
        }
        // Whether a condition names the face itself, and not only its corners.
        let mut is_named = HashMap::<(usize, usize), bool>::new();
        for boundary in named {
            let by_vertices = boundary.location == Location::Vertex;
            for side in &mut boundary.faces {
                *is_named.entry((side.cell, side.face)).or_default() |= !by_vertices;
                side.element = side.element.or_else(|| *elements.get(&(side.cell, side.face))?);
            }
        }
        let take = |section: &mut Boundary| {
            let covered =
                section.faces.extract_if(.., |side| is_named.contains_key(&(side.cell, side.face)));
            let faces = covered.filter(|side| !is_named[&(side.cell, side.face)]).collect();
            Boundary { faces, zone: section.zone, ..Boundary::empty(section.name.clone()) }
        };
        sections.iter_mut().map(take).collect()
    }

    /// Reads the conditions' data, and drops the sections that gave no faces. Collective.
    fn finish(mut self) -> Result<LoadedBoundaries> {
        let named = self.owners.len();
        let lists = self.origins[..named].as_flattened();
        let mut totals: Vec<u64> = lists.iter().map(|list| list.positions.len() as u64).collect();
        self.team.sum(&mut totals);
        let conditions = self.boundaries.iter_mut().zip(&self.owners);
        for (((boundary, owner), lists), totals) in
            conditions.zip(&mut self.origins).zip(totals.chunks(LISTS.len()))
        {
            let main_list = totals.iter().position(|&total| total > 0).unwrap_or(0);
            let ListOrigin { positions, nodes } = std::mem::take(&mut lists[main_list]);
            boundary.location = LISTS[main_list];
            if boundary.location == Location::FaceCenter {
                // Faces that only follow from vertices are in no point set, and so have no data.
                boundary.faces.truncate(positions.len());
            }
            boundary
                .set_places(owner, PointSetPlaces { len: owner.points.len(), positions, nodes })?;
        }

        let mut covered_sections = self.take_covered_faces();
        let mut sections = self.boundaries.split_off(named);
        let both = sections.iter().chain(&covered_sections);
        let mut totals: Vec<u64> = both.map(|section| section.faces.len() as u64).collect();
        self.team.sum(&mut totals);
        let mut has_faces = totals.into_iter().map(|total| total > 0);
        sections.retain(|_| has_faces.next() == Some(true));
        covered_sections.retain(|_| has_faces.next() == Some(true));
        self.boundaries.extend(sections);
        Ok(LoadedBoundaries { boundaries: self.boundaries, covered_sections })
    }
}
