//! Brings an unstructured zone's boundary conditions to the ranks that own their cells.

use bytemuck::{Pod, Zeroable};

use super::agreement::on_any_rank;
use super::assemble::VertexRanks;
use super::distribution::{Homes, read_even_share};
use super::faces::wide_key;
use super::file_elements::{Element, FileElements, ParentFace};
use super::matching::{CellSearch, FaceKey, FaceMatching};
use super::{Boundary, BoundaryFace, Mesh};
use crate::comm::{Ragged, Team};
use crate::error::Result;
use crate::plan::even;
use crate::read::{self, Zone};
use crate::sids::{Location, View};

/// One entry of a boundary's point set.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct BoundaryPoint {
    /// The boundary's position in the mesh's list.
    boundary: usize,
    /// The entry's position in the point set, which is also that of its values in a data set.
    position: u64,
}

/// An element or vertex number, and the entry of a point set that holds it.
#[derive(Clone, Copy)]
struct NamedNumber {
    number: i64,
    point: BoundaryPoint,
}

/// A boundary element with the ids of its corners.
struct WithCorners<'r> {
    number: i64,
    point: BoundaryPoint,
    corners: &'r [usize],
}

/// A boundary face that has only its parent data.
struct WithParent {
    number: i64,
    point: BoundaryPoint,
    side: ParentFace,
}

/// The lists of a [`Boundary`] that its data can go with, the likeliest first.
const LISTS: [Location; 4] =
    [Location::FaceCenter, Location::EdgeCenter, Location::Vertex, Location::CellCenter];

struct BoundaryLoader<'m, 'z> {
    team: &'m Team,
    mesh: &'m Mesh,
    vertex_ranks: &'m VertexRanks,
    conditions: Vec<read::Boundary<'z>>,
    /// A boundary for each condition, and then one for each section.
    boundaries: Vec<Boundary>,
    /// For each boundary and each of its [`LISTS`], where each entry is in the point set.
    positions: Vec<[Vec<u64>; LISTS.len()]>,
}

/// Loads this rank's part of every boundary. Collective.
pub(super) fn load(
    zone: &Zone<'_>,
    mesh: &Mesh,
    elements: &mut FileElements<'_>,
    vertex_ranks: &VertexRanks,
) -> Result<Vec<Boundary>> {
    let team = zone.team();
    let conditions = zone.boundaries().collect::<Result<Vec<_>>>()?;
    let of_sections =
        elements.sections.iter().map(|entry| Ok(Boundary::empty(entry.section.name())));
    let boundaries: Vec<Boundary> =
        team.agree_on_result(conditions.iter().map(Boundary::of).chain(of_sections).collect())?;

    let mut named_elements = Vec::new();
    let mut named_vertices = Vec::new();
    for (boundary, condition) in conditions.iter().enumerate() {
        let header = condition.points().and_then(|points| Ok((points, condition.location()?)));
        let (points, location) = team.agree_on_result(header)?;
        let is_on_vertices = location == Location::Vertex;
        let in_zone = if is_on_vertices {
            vertex_ranks.total
        } else {
            elements.sections.iter().map(|entry| entry.section.len()).sum()
        };
        check_point_set(&points, 1, in_zone)?;
        let positions = even(points.len(), team.rank(), team.size());
        let named = read_even_share::<i64>(&points)?.into_iter().zip(positions).map(
            |(number, position)| NamedNumber {
                number,
                point: BoundaryPoint { boundary, position },
            },
        );
        if is_on_vertices { named_vertices.extend(named) } else { named_elements.extend(named) }
    }

    let positions = vec![Default::default(); boundaries.len()];
    let mut loader = BoundaryLoader { team, mesh, vertex_ranks, conditions, boundaries, positions };
    loader.add_elements(elements, &named_elements, &mut named_vertices)?;
    loader.add_vertices(&named_vertices)?;
    loader.finish()
}

/// Fails unless each point has this many `indices`, and a range is no longer than the zone.
pub(super) fn check_point_set(
    points: &read::Array<'_>,
    indices: usize,
    in_zone: u64,
) -> Result<()> {
    if points.components() != indices {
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
    /// Adds the elements that conditions name, and the outer faces that none names. Collective.
    ///
    /// An element that is a single point goes to `named_vertices`.
    fn add_elements(
        &mut self,
        elements: &mut FileElements<'_>,
        named: &[NamedNumber],
        named_vertices: &mut Vec<NamedNumber>,
    ) -> Result<()> {
        let numbers: Vec<i64> = named.iter().map(|named| named.number).collect();
        let found = elements.look_up(&numbers, |entry| entry.is_named = true);
        let face_dimension = self.mesh.cells.dimension() - 1;
        let mut faces = Vec::new();
        let mut faces_by_parent = Vec::new();
        let mut edges = Vec::new();
        let mut cells = Vec::new();
        let mut outcome = Ok(());
        for (&NamedNumber { number, point }, element) in named.iter().zip(found.iter()) {
            match element {
                Element::Missing => {
                    let condition = &self.conditions[point.boundary];
                    let error = condition
                        .invalid(format_args!("names element {number}, which is in no section"));
                    outcome = outcome.and(Err(error));
                }
                Element::Cell { id } => cells.push((id, point)),
                Element::ByParent(side) => faces_by_parent.push(WithParent { number, point, side }),
                Element::ByCorners { dimension, corners } if dimension == face_dimension => {
                    faces.push(WithCorners { number, point, corners })
                }
                Element::ByCorners { dimension: 1, corners } => {
                    edges.push(WithCorners { number, point, corners })
                }
                Element::ByCorners { corners, .. } => {
                    named_vertices.push(NamedNumber { number: corners[0] as i64 + 1, point })
                }
            }
        }
        self.team.agree_on_result(outcome)?;

        for (entry, element) in elements.faces_and_edges() {
            // In a mesh of polyhedra every face is an element, but only outer ones make a boundary.
            if entry.is_named || entry.polyhedra >= 2 {
                continue;
            }
            let number = entry.number;
            let boundary = self.conditions.len() + elements.section_of(number).unwrap_or(0);
            let point = BoundaryPoint { boundary, position: number as u64 };
            match element {
                Element::ByParent(side) => faces_by_parent.push(WithParent { number, point, side }),
                Element::ByCorners { dimension, corners } if dimension == face_dimension => {
                    faces.push(WithCorners { number, point, corners })
                }
                _ => {}
            }
        }
        self.add_faces(elements, &faces)?;
        self.add_faces_by_parent(elements, &faces_by_parent)?;
        self.add_edges(&edges);
        self.add_cells(&cells);
        Ok(())
    }

    /// Sends elements to the ranks whose cells may have them. Returns the point of each arrival too.
    fn search(&self, elements: &[WithCorners<'_>]) -> (CellSearch, Vec<BoundaryPoint>) {
        let corners = |element: usize| elements[element].corners;
        let search =
            CellSearch::new(self.team, self.mesh, self.vertex_ranks, elements.len(), corners);
        let points: Vec<BoundaryPoint> = elements.iter().map(|element| element.point).collect();
        let arrived = search.send_along(self.team, &points);
        (search, arrived)
    }

    fn add_faces(&mut self, elements: &FileElements<'_>, faces: &[WithCorners<'_>]) -> Result<()> {
        let (search, points) = self.search(faces);
        let (mut sides, has_cell) = search.find_cells(self.team, self.mesh, faces.len());
        let mut outcome = Ok(());
        if let Some(position) = has_cell.iter().position(|has_cell| !has_cell) {
            let face = &faces[position];
            let corners: Vec<usize> = face.corners.iter().map(|id| id + 1).collect();
            let named_by = match self.conditions.get(face.point.boundary) {
                Some(condition) => format!(", which {} names,", condition.name()),
                None => String::new(),
            };
            let cause = format!("{named_by} has the corners {corners:?}, and is a face of no cell");
            outcome = Err(elements.invalid_element(face.number, &cause));
        }
        self.team.agree_on_result(outcome)?;
        sides.sort_unstable_by_key(|&(arrival, side)| (points[arrival], side));
        for (arrival, side) in sides {
            self.record(points[arrival], Location::FaceCenter).faces.push(side);
        }
        Ok(())
    }

    fn add_faces_by_parent(
        &mut self,
        elements: &mut FileElements<'_>,
        faces: &[WithParent],
    ) -> Result<()> {
        /// What the owner of the parent is told.
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(C)]
        struct Side {
            point: BoundaryPoint,
            face: usize,
            number: i64,
        }

        let parents: Vec<i64> = faces.iter().map(|face| face.side.parent).collect();
        let parents = elements.look_up(&parents, |_| {});
        let bad_parent = |number: i64| {
            elements.invalid_element(
                number,
                " has no vertices, and its parent data names no face of a cell",
            )
        };
        let sides = faces.iter().zip(parents.iter()).map(|(face, parent)| match parent {
            Element::Cell { id } => {
                Ok((id, Side { point: face.point, face: face.side.face, number: face.number }))
            }
            _ => Err(bad_parent(face.number)),
        });
        let sides: Vec<(u64, Side)> = self.team.agree_on_result(sides.collect())?;
        let mut outcome = Ok(());
        for (cell, arrived) in self.send_to_cells(&sides).rows().enumerate() {
            for &Side { point, face, number } in arrived {
                if face >= self.mesh.cells.at(cell).face_count() {
                    outcome = outcome.and(Err(bad_parent(number)));
                }
                self.record(point, Location::FaceCenter).faces.push(BoundaryFace::of(cell, face));
            }
        }
        self.team.agree_on_result(outcome)
    }

    fn add_edges(&mut self, edges: &[WithCorners<'_>]) {
        let (search, points) = self.search(edges);
        if points.is_empty() {
            return;
        }
        let mut is_on_owned_cell = vec![false; self.mesh.vertex_distribution.len()];
        for &vertex in self.mesh.owned_cells().flat_map(|cell| cell.vertices()) {
            is_on_owned_cell[vertex] = true;
        }
        for (ends, point) in search.arrived.rows().zip(points) {
            if let [from, to] = *ends
                && is_on_owned_cell[from]
                && is_on_owned_cell[to]
            {
                self.record(point, Location::EdgeCenter).edges.push([from, to]);
            }
        }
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

    fn add_cells(&mut self, cells: &[(u64, BoundaryPoint)]) {
        for (cell, points) in self.send_to_cells(cells).rows().enumerate() {
            for &point in points {
                self.record(point, Location::CellCenter).cells.push(cell);
            }
        }
    }

    fn add_vertices(&mut self, named: &[NamedNumber]) -> Result<()> {
        let total = self.vertex_ranks.total;
        let id_of = |named: &NamedNumber| (named.number as u64).wrapping_sub(1);
        let outcome = match named.iter().find(|named| id_of(named) >= total) {
            Some(NamedNumber { number, point }) => Err(self.conditions[point.boundary].invalid(
                format_args!("names vertex {number}, but the zone has the vertices 1 to {total}"),
            )),
            None => Ok(()),
        };
        self.team.agree_on_result(outcome)?;
        let addressed: Vec<_> = named.iter().map(|named| (id_of(named), named.point)).collect();
        let points = self.send_to_items(&addressed, self.mesh.vertex_distribution.ids(), total);
        for (vertex, points) in points.rows().enumerate() {
            for &point in points {
                self.record(point, Location::Vertex).vertices.push(vertex);
            }
        }
        self.add_faces_between_vertices(&points);
        Ok(())
    }

    /// Gives each condition on vertices the outer faces that have all their corners in it. Collective.
    ///
    /// `points` has the entries of point sets that name each local vertex.
    fn add_faces_between_vertices(&mut self, points: &Ragged<BoundaryPoint>) {
        let mesh = self.mesh;
        let fewest_corners =
            if points.values.is_empty() { usize::MAX } else { mesh.cells.dimension() };
        let is_named = |vertex: usize| vertex < points.len() && !points.row(vertex).is_empty();
        let mut candidates = Vec::new();
        for (cell, face) in mesh.faces_within(is_named, fewest_corners) {
            let corners = mesh.cells.at(cell).face(face);
            let has_collapsed = wide_key(corners.clone(), fewest_corners).is_none();
            if has_collapsed {
                continue;
            }
            for boundary in boundaries_of_all(corners, points) {
                candidates.push((boundary, BoundaryFace::of(cell, face)));
            }
        }
        let keys: Vec<FaceKey> = candidates
            .iter()
            .map(|&(boundary, side)| FaceKey::in_set(mesh.corner_ids(side), boundary))
            .collect();
        let matches = FaceMatching::new(self.team, &keys).matches;
        for ((boundary, side), found) in candidates.into_iter().zip(matches) {
            // An inner face is found from both of its cells.
            if found.sides == 1 {
                self.boundaries[boundary].faces.push(side);
            }
        }
    }

    /// Records the point of an entry that the caller is about to add to a list of the returned boundary.
    fn record(&mut self, point: BoundaryPoint, list: Location) -> &mut Boundary {
        let list = LISTS.iter().position(|&known| known == list).unwrap_or(0);
        self.positions[point.boundary][list].push(point.position);
        &mut self.boundaries[point.boundary]
    }

    /// Reads the conditions' data, and drops the sections that gave no faces. Collective.
    fn finish(self) -> Result<Vec<Boundary>> {
        let mut totals: Vec<u64> =
            self.positions.as_flattened().iter().map(|list| list.len() as u64).collect();
        self.team.sum(&mut totals);
        let mut kept = Vec::new();
        for (number, mut boundary) in self.boundaries.into_iter().enumerate() {
            let totals = &totals[number * LISTS.len()..][..LISTS.len()];
            let first_filled = totals.iter().position(|&total| total > 0);
            let main_list = first_filled.unwrap_or(0);
            boundary.location = LISTS[main_list];
            if let Some(condition) = self.conditions.get(number) {
                let positions = &self.positions[number][main_list];
                if first_filled.is_some() && boundary.location == Location::FaceCenter {
                    // Faces that only follow from vertices are in no point set, and so have no data.
                    boundary.faces.truncate(positions.len());
                }
                boundary.load_data(condition, positions)?;
            } else if first_filled.is_none() {
                continue;
            }
            kept.push(boundary);
        }
        Ok(kept)
    }
}

/// The boundaries that name every one of these vertices, in order.
fn boundaries_of_all(
    vertices: impl Iterator<Item = usize> + Clone,
    points: &Ragged<BoundaryPoint>,
) -> Vec<usize> {
    let boundaries_of = |vertex: usize| points.row(vertex).iter().map(|point| point.boundary);
    let mut common: Vec<usize> = vertices.clone().take(1).flat_map(boundaries_of).collect();
    common.sort_unstable();
    common.dedup();
    common.retain(|&boundary| {
        vertices.clone().all(|vertex| boundaries_of(vertex).any(|other| other == boundary))
    });
    common
}
