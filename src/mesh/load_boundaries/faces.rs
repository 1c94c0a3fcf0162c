//! The part of the boundaries that is given by elements.

use bytemuck::{Pod, Zeroable};

use super::{BoundaryLoader, BoundaryPoint, Named};
use crate::comm::Ragged;
use crate::error::Result;
use crate::mesh::BoundaryFace;
use crate::mesh::file_elements::{Element, ElementNumber, FileElements, Nodes, ParentFace};
use crate::mesh::matching::CellSearch;
use crate::sids::{Location, View};

/// An element of a boundary, and where it is listed.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Listed {
    point: BoundaryPoint,
    element: ElementNumber,
}

/// What the owner of a cell is told about one of its faces.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct CellSide {
    listed: Listed,
    face: usize,
}

impl CellSide {
    /// A face of a structured zone, which is no element.
    pub fn of_grid(point: BoundaryPoint, face: usize) -> Self {
        Self { listed: Listed { point, element: ElementNumber::default() }, face }
    }
}

impl BoundaryLoader<'_, '_> {
    /// Adds the elements that conditions name, and the outer faces that none names. Collective.
    ///
    /// An element that is a single point joins the named vertices.
    pub(super) fn add_elements(
        &mut self,
        elements: &mut FileElements<'_>,
        named: &mut Named,
    ) -> Result<()> {
        let numbers: Vec<ElementNumber> =
            named.elements.iter().map(|&(number, _)| number).collect();
        let found = elements.look_up(&numbers, |entry| entry.is_named = true);
        let face_dimension = self.mesh.cells.dimension() - 1;
        let mut faces = Vec::new();
        let mut faces_by_parent = Vec::new();
        let mut edges = Vec::new();
        let mut cells = Vec::new();
        let mut outcome = Ok(());
        for (&(element, point), found) in named.elements.iter().zip(found.iter()) {
            let listed = Listed { point, element };
            match found {
                Element::Missing if self.boundaries[point.boundary].donor.is_some() => {}
                Element::Missing => {
                    let error = self.owners[point.boundary].node.invalid(format_args!(
                        "names element {}, which is in no section",
                        element.number
                    ));
                    outcome = outcome.and(Err(error));
                }
                Element::Cell { id } => cells.push((id, point)),
                Element::ByParent(side) => faces_by_parent.push((listed, side)),
                Element::ByNodes(face) if face.dimension == face_dimension => {
                    faces.push((listed, face))
                }
                Element::ByNodes(edge) if edge.dimension == 1 => edges.push((listed, edge)),
                Element::ByNodes(vertex) => named.vertices.push((vertex.nodes[0] as u64, point)),
            }
        }
        self.team.agree_on_result(outcome)?;

        for (entry, found) in elements.faces_and_edges() {
            // In a mesh of polyhedra every face is an element, but only outer ones make a boundary.
            if entry.is_named || entry.polyhedra >= 2 {
                continue;
            }
            let (section, element) = elements.place_of(entry);
            let point = BoundaryPoint {
                boundary: self.owners.len() + section,
                position: element.number as u64,
            };
            let listed = Listed { point, element };
            match found {
                Element::ByParent(side) => faces_by_parent.push((listed, side)),
                Element::ByNodes(face) if face.dimension == face_dimension => {
                    faces.push((listed, face))
                }
                _ => {}
            }
        }
        self.add_faces(elements, &faces)?;
        self.add_edges(&edges);
        named.sides.extend(self.find_parents(elements, &faces_by_parent)?);
        self.add_sides(elements, &named.sides)?;
        for (cell, points) in self.send_to_cells(&cells).rows().enumerate() {
            for &point in points {
                self.record(point, Location::CellCenter, &[]).cells.push(cell);
            }
        }
        Ok(())
    }

    /// Sends elements to the ranks whose cells may have them. Returns where each arrival is listed too.
    fn search(&self, elements: &[(Listed, Nodes<'_>)]) -> (CellSearch, Vec<Listed>) {
        let corners: Ragged<u64> = elements
            .iter()
            .map(|(_, element)| element.corners.iter().map(|&id| id as u64))
            .collect();
        let corners = Ragged {
            values: self.mesh.joined_vertices(self.team, corners.values),
            offsets: corners.offsets,
        };
        let search = CellSearch::new(self.team, self.mesh, self.vertex_ranks, &corners);
        let listed: Vec<Listed> = elements.iter().map(|&(listed, _)| listed).collect();
        let arrived = search.send_along(self.team, &listed);
        (search, arrived)
    }

    fn add_faces(
        &mut self,
        elements: &FileElements<'_>,
        faces: &[(Listed, Nodes<'_>)],
    ) -> Result<()> {
        let (search, listed) = self.search(faces);
        let zone_of = |arrival: usize| listed[arrival].element.zone;
        let (mut sides, has_cell) = search.find_cells(self.team, self.mesh, faces.len(), zone_of);
        let mut outcome = Ok(());
        if let Some(position) = has_cell.iter().position(|has_cell| !has_cell) {
            let (Listed { point, element }, face) = faces[position];
            let first_vertex = self.mesh.layout.zones[element.zone].vertices.start as usize;
            let corners: Vec<usize> = face.corners.iter().map(|id| id - first_vertex + 1).collect();
            let named_by = match self.owners.get(point.boundary) {
                Some(owner) => format!(", which {} names,", owner.node.name()),
                None => String::new(),
            };
            let cause = format!("{named_by} has the corners {corners:?}, and is a face of no cell");
            outcome = Err(elements.invalid_element(element, &cause));
        }
        self.team.agree_on_result(outcome)?;
        sides.sort_unstable_by_key(|&(arrival, side)| (listed[arrival].point, side));
        for (arrival, side) in sides {
            self.add_face(listed[arrival], side);
        }
        Ok(())
    }

    fn add_face(&mut self, Listed { point, element }: Listed, side: BoundaryFace) {
        // A section may hold the faces of an interface, which are no boundary once it is joined.
        let is_of_section = point.boundary >= self.owners.len();
        if is_of_section && self.joined_faces.contains(&(side.cell, side.face)) {
            return;
        }
        let is_element =
            self.mesh.layout.zones[self.boundaries[point.boundary].zone].cell_shape.is_none();
        let side = BoundaryFace { element: is_element.then_some(element.number), ..side };
        self.record(point, Location::FaceCenter, &[]).faces.push(side);
    }

    /// Finds the cell of each face that has only its parent data. Collective.
    fn find_parents(
        &self,
        elements: &mut FileElements<'_>,
        faces: &[(Listed, ParentFace)],
    ) -> Result<Vec<(u64, CellSide)>> {
        let parent = |(listed, side): &(Listed, ParentFace)| ElementNumber {
            number: side.parent,
            ..listed.element
        };
        let parents = elements.look_up(&faces.iter().map(parent).collect::<Vec<_>>(), |_| {});
        let sides =
            faces.iter().zip(parents.iter()).map(|(&(listed, side), parent)| match parent {
                Element::Cell { id } => Ok((id, CellSide { listed, face: side.face })),
                _ => Err(elements.invalid_element(listed.element, BAD_PARENT)),
            });
        self.team.agree_on_result(sides.collect())
    }

    fn add_sides(&mut self, elements: &FileElements<'_>, sides: &[(u64, CellSide)]) -> Result<()> {
        let mut outcome = Ok(());
        for (cell, arrived) in self.send_to_cells(sides).rows().enumerate() {
            for &CellSide { listed, face } in arrived {
                if face >= self.mesh.cells.at(cell).face_count() {
                    outcome =
                        outcome.and(Err(elements.invalid_element(listed.element, BAD_PARENT)));
                }
                self.add_face(listed, BoundaryFace::of(cell, face));
            }
        }
        self.team.agree_on_result(outcome)
    }

    fn add_edges(&mut self, edges: &[(Listed, Nodes<'_>)]) {
        let (search, listed) = self.search(edges);
        let nodes = search.send_lists_along(self.team, |edge| edges[edge].1.nodes);
        if listed.is_empty() {
            return;
        }
        let mut is_on_owned_cell = vec![false; self.mesh.vertex_distribution.len()];
        for &vertex in self.mesh.owned_cells().flat_map(|cell| cell.vertices()) {
            is_on_owned_cell[vertex] = true;
        }
        for ((ends, Listed { point, .. }), nodes) in
            search.arrived.rows().zip(listed).zip(nodes.rows())
        {
            if let [from, to] = *ends
                && is_on_owned_cell[from]
                && is_on_owned_cell[to]
            {
                self.record(point, Location::EdgeCenter, bytemuck::cast_slice(nodes))
                    .edges
                    .push([from, to]);
            }
        }
    }
}

const BAD_PARENT: &str = " has no vertices, and its parent data names no face of a cell";
