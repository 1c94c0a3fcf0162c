//! Saves a mesh. Everything is first put in the order of its ids, so the file does not depend on the partition.

use super::agreement::check_same_ranks;
use super::matching::{FaceKey, FaceMatch, FaceMatching};
use super::{Cell, Cells, Mesh};
use crate::comm::Ragged;
use crate::error::{Result, ensure};
use crate::read::{Base, Zone};
use crate::sids::{ElementType, View, family};
use crate::write::{Connectivity, Writable};

/// This rank's even share of the cells, in the order of their ids. Their vertices are given by id.
pub(super) struct CellsInFileOrder {
    pub cells: Cells,
    /// The id of the first of them.
    pub first_id: u64,
    /// If the cells are saved as polyhedra, the signed element numbers of the faces of each.
    pub faces: Option<Ragged<i64>>,
    /// The element number of the cell with the id 0.
    pub first_number: i64,
}

/// How the cells of a mesh are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CellStorage {
    /// In one section, by their vertices.
    ByVertices,
    /// As polyhedra, with a section of faces.
    ByFaces,
}

/// Writes a section in the simplest form that holds its types. Collective.
///
/// The elements give their vertices by id. Returns the section's first element number.
pub(super) fn write_elements(
    zone: &Writable<Zone<'_>>,
    name: &str,
    types: &[ElementType],
    ids: &Ragged<usize>,
) -> Result<i64> {
    let numbers: Vec<i64> = ids.values.iter().map(|&id| id as i64 + 1).collect();
    let codes = || types.iter().map(|each| i64::from(each.code()));
    let mut maxima = [
        codes().max().unwrap_or(0),
        -codes().min().unwrap_or(i64::MAX),
        types.contains(&ElementType::Ngon).into(),
    ];
    zone.team().max(&mut maxima);
    let [highest_code, negated_lowest_code, any_polygons] = maxima;
    let elements = if any_polygons > 0 {
        Connectivity::polygons(&ids.offsets, &numbers)
    } else if highest_code == -negated_lowest_code
        && let Some(only_type) = ElementType::from_code(highest_code)
    {
        Connectivity::fixed(only_type, &numbers[..])
    } else {
        Connectivity::mixed(types, &numbers)
    };
    let section = zone.write_section(name, elements)?;
    Ok(*section.numbers().start())
}

impl Mesh {
    /// Creates a zone with the mesh's cells, coordinates and boundaries. Collective.
    ///
    /// Ghost cells are left out. If any cell is a polygon or a polyhedron, all cells are stored as
    /// such, so none may be of a high order.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, out: parcgns::Writer, density: &[f64]) -> parcgns::Result<()> {
    /// let zone = mesh.save(&out.base("Base", 3, 3)?, "Wing")?;
    /// let flow = zone.solution("Flow", parcgns::Location::CellCenter)?;
    /// mesh.cell_distribution().write_field(&flow, "Density", density)?;
    /// out.commit()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the base has other dimensions than the mesh, or is open on other ranks.
    /// - `Unsupported` if the mesh has both polygons or polyhedra and cells of a high order.
    /// - `AlreadyExists` if the base has a child of this name.
    /// - `Mismatch` if the ranks give different bases or names.
    /// - `Io` if writing fails.
    pub fn save<'a>(&self, base: &Writable<Base<'a>>, name: &str) -> Result<Writable<Zone<'a>>> {
        let storage = self.agree_on_storage(base, name)?;
        let zone = base.unstructured_zone(
            name,
            self.vertex_distribution.total(),
            self.cell_distribution.total(),
        )?;
        self.vertex_distribution.write(&zone.declare_coordinates::<f64>()?, &self.coordinates)?;

        let implied = match storage {
            CellStorage::ByFaces => self.only_boundary_without_condition(),
            CellStorage::ByVertices => None,
        };
        let boundaries =
            || self.boundaries.iter().filter(|boundary| Some(boundary.name.as_str()) != implied);
        let free_name = |stem: &str| {
            family::choose_name(stem, |name| boundaries().all(|boundary| boundary.name != name))
        };
        let mut ordered = self.cells_in_file_order();
        if storage == CellStorage::ByFaces {
            let faces = write_faces(&zone, &free_name(implied.unwrap_or("Faces")), &ordered)?;
            let name = free_name(if implied == Some("Cells") { "Polyhedra" } else { "Cells" });
            let section =
                zone.write_section(&name, Connectivity::polyhedra(&faces.offsets, &faces.values))?;
            ordered.first_number = *section.numbers().start();
            ordered.faces = Some(faces);
        } else if self.cell_distribution.total() > 0 {
            write_elements(
                &zone,
                &free_name("Cells"),
                &ordered.cells.types,
                &ordered.cells.vertices,
            )?;
        }
        for boundary in boundaries() {
            self.save_boundary(&zone, &ordered, boundary)?;
        }
        Ok(zone)
    }

    /// Checks that the mesh can be saved in `base`, and finds how its cells must be stored. Collective.
    fn agree_on_storage(&self, base: &Writable<Base<'_>>, name: &str) -> Result<CellStorage> {
        let check = || {
            ensure!(
                base.cell_dimension() == self.cells.dimension()
                    && base.physical_dimension() == self.physical_dimension,
                InvalidArgument,
                "has the cell dimension {} and the physical dimension {}, but the mesh needs {} and {}",
                base.cell_dimension(),
                base.physical_dimension(),
                self.cells.dimension(),
                self.physical_dimension
            );
            check_same_ranks(base.team(), self.team())?;
            let any = |test: fn(Cell<'_>) -> bool| u64::from(self.owned_cells().any(test));
            let polyhedra = any(|cell| cell.element_type() == ElementType::Nface);
            let polygons = any(|cell| cell.element_type() == ElementType::Ngon);
            let high_order = any(|cell| cell.corners().len() < cell.vertices().len());
            Ok(((), [polyhedra, polygons, high_order, 0, 0]))
        };
        let call = base.call(&format!("save the mesh {name:?} in"));
        let checked = check().map_err(|error| base.locate(error));
        let ((), [polyhedra, polygons, high_order, ..]) =
            base.team().agree_on_maxima(&call, checked)?;
        ensure!(
            polyhedra + polygons == 0 || high_order == 0,
            Unsupported,
            "the mesh {name:?} cannot be saved: with polyhedra or polygons all cells must be linear, but some are of a high order"
        );
        Ok(if polyhedra > 0 { CellStorage::ByFaces } else { CellStorage::ByVertices })
    }

    /// The name of the boundary that has no condition, if there is exactly one.
    ///
    /// A mesh of polyhedra need not save it. Loading collects the outer faces that no condition
    /// names under the name of their section, so it is enough to give the section this name.
    fn only_boundary_without_condition(&self) -> Option<&str> {
        let mut without_condition =
            self.boundaries.iter().filter(|boundary| boundary.kind.is_none());
        let first = without_condition.next()?;
        without_condition.next().is_none().then_some(&first.name)
    }

    /// Sends each cell to its home. Collective.
    fn cells_in_file_order(&self) -> CellsInFileOrder {
        let homes = &self.cell_distribution.homes;
        let mut outgoing = Cells::new(self.cells.dimension());
        outgoing.extend(self.owned_cells());
        outgoing.replace_vertices_by_ids(self.vertex_distribution.ids());
        let arrived = outgoing.send(self.team(), &homes.route);
        drop(outgoing);
        let mut arrivals = vec![0; homes.len()];
        for (arrival, &position) in homes.positions.iter().enumerate() {
            arrivals[position as usize] = arrival;
        }
        let mut cells = Cells::new(arrived.dimension());
        cells.extend(arrivals.into_iter().map(|arrival| arrived.at(arrival)));
        CellsInFileOrder { cells, first_id: homes.range.start, faces: None, first_number: 1 }
    }
}

/// Writes each face once, oriented as the cell with the lower id has it. Collective.
///
/// Returns the signed element numbers of each cell's faces.
fn write_faces(
    zone: &Writable<Zone<'_>>,
    name: &str,
    ordered: &CellsInFileOrder,
) -> Result<Ragged<i64>> {
    let team = zone.team();
    let sides = || {
        let with_ids = ordered.cells.iter().zip(ordered.first_id..);
        with_ids
            .flat_map(|(cell, id)| (0..cell.face_count()).map(move |face| (cell.face(face), id)))
    };
    let keys: Vec<FaceKey> = sides().map(|(corners, id)| FaceKey::of_cell(corners, id)).collect();
    let matching = FaceMatching::new(team, &keys);
    drop(keys);
    let first_sides: Ragged<usize> = sides()
        .zip(&matching.matches)
        .filter(|(_, found)| found.is_first())
        .map(|((corners, _), _)| corners)
        .collect();

    // First sides are numbered in turn, and every other side takes the number of its first.
    let ([mut last_number], _) = team.offsets([first_sides.len() as u64]);
    let number_in_turn = |found: &FaceMatch| {
        last_number += u64::from(found.is_first());
        last_number
    };
    let numbers: Vec<u64> = matching.matches.iter().map(number_in_turn).collect();
    let first_numbers = matching.values_of_first_sides(team, &numbers);
    drop(numbers);
    write_elements(zone, name, &vec![ElementType::Ngon; first_sides.len()], &first_sides)?;

    let mut signed = first_numbers
        .into_iter()
        .zip(&matching.matches)
        .map(|(number, found)| if found.is_first() { number as i64 } else { -(number as i64) });
    let mut faces = Ragged::default();
    for cell in ordered.cells.iter() {
        faces.push(signed.by_ref().take(cell.face_count()));
    }
    Ok(faces)
}
