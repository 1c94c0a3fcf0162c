//! Saves a mesh. Everything is first put in the order of its ids, so the file does not depend on the partition.

use super::agreement::ItemKind;
use super::homes::Homes;
use super::interfaces::JoinedInterface;
use super::join::ZoneVertices;
use super::local::LocalMesh;
use super::matching::{FaceKey, FaceMatch, FaceMatching};
use super::zones::{MeshZone, write_across};
use super::{Boundary, Cell, Cells, Mesh};
use crate::comm::Ragged;
use crate::error::{Result, ensure, error, warn};
use crate::read::{Base, Zone};
use crate::sids::connection::ConnectionKind;
use crate::sids::{ElementType, Location, View, family};
use crate::write::{Connectivity, Points, Writable};

/// What a loaded mesh keeps only so that it can be saved.
#[derive(Default)]
pub(super) struct ForSaving {
    pub interfaces: Vec<JoinedInterface>,
    /// `None` if no vertices were joined.
    pub zone_vertices: Option<ZoneVertices>,
    /// The faces of sections that only a condition on vertices covers.
    pub covered_sections: Vec<Boundary>,
    /// How many interfaces a zone has that was loaded by itself.
    pub interfaces_left_out: usize,
}

/// A zone whose cells have been saved.
pub(super) struct SavedZone<'m, 'a> {
    pub zone: Writable<Zone<'a>>,
    pub span: &'m MeshZone,
    /// This rank's own cells of all zones, with their vertices by position among those of all zones.
    pub own_cells: &'m Cells,
    /// If the cells are saved as polyhedra, the signed element numbers of the faces of this rank's share.
    pub faces: Option<Ragged<i64>>,
    /// The id of the first cell of that share.
    first_id: u64,
    /// The element number of the zone's first cell.
    pub first_number: i64,
}

impl SavedZone<'_, '_> {
    /// The element numbers of polyhedra's faces, each given by its cell's id and its number there. Collective.
    pub fn face_numbers(&self, cell_total: u64, sides: &[[u64; 2]]) -> Vec<i64> {
        let team = self.zone.team();
        let ids: Vec<u64> = sides.iter().map(|&[id, _]| id).collect();
        let route = Homes::of(team, &ids, cell_total).route;
        let number = |[id, face]: [u64; 2]| {
            self.faces
                .as_ref()
                .map_or(0, |faces| faces.row((id - self.first_id) as usize)[face as usize].abs())
        };
        route.backward(
            team,
            1,
            &route.forward(team, 1, sides).into_iter().map(number).collect::<Vec<_>>(),
        )
    }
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
    /// such, so none may be of a high order. A mesh of several zones needs [`save_base`](Self::save_base).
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
    /// - `InvalidArgument` if the base has other dimensions than the mesh, or is open on other ranks, or
    ///   if the mesh has several zones.
    /// - `Unsupported` if the mesh has both polygons or polyhedra and cells of a high order.
    /// - `AlreadyExists` if the base has a child of this name.
    /// - `Mismatch` if the ranks give different bases or names.
    /// - `Io` if writing fails.
    pub fn save<'a>(&self, base: &Writable<Base<'a>>, name: &str) -> Result<Writable<Zone<'a>>> {
        Ok(self.save_as(base, &[name])?.remove(0))
    }

    /// Creates the mesh's zones under their own names, with their boundaries and interfaces. Collective.
    ///
    /// Cells and vertices keep their positions in their zones, so fields fit the saved zones as they fit
    /// those that were loaded. A structured zone becomes an unstructured one. An interface is stored by
    /// its vertices, and its motion in radians and in the standard's sense.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, out: parcgns::Writer, density: &[f64]) -> parcgns::Result<()> {
    /// let base = out.base("Base", 3, 3)?;
    /// mesh.save_base(&base)?;
    /// mesh.cell_distribution().write_zones(&base, "Flow", &["Density"], density)?;
    /// out.commit()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of [`save`](Self::save).
    pub fn save_base<'a>(&self, base: &Writable<Base<'a>>) -> Result<Vec<Writable<Zone<'a>>>> {
        self.save_as(base, &self.zones().iter().map(|zone| zone.name.as_str()).collect::<Vec<_>>())
    }

    fn save_as<'a>(
        &self,
        base: &Writable<Base<'a>>,
        names: &[&str],
    ) -> Result<Vec<Writable<Zone<'a>>>> {
        let storages = self.agree_on_storage(base, names)?;
        let mut zones = Vec::new();
        for (span, name) in self.zones().iter().zip(names) {
            zones.push(base.unstructured_zone(
                name,
                span.count(ItemKind::Vertex),
                span.count(ItemKind::Cell),
            )?);
        }
        self.save_coordinates(&zones)?;

        let own_cells = self.own_cells_in_zones();
        let in_file_order = self.send_home(&own_cells);
        let mut boundaries = vec![Vec::new(); zones.len()];
        for boundary in &self.boundaries {
            boundaries[boundary.zone].push(boundary);
        }
        for section in &self.for_saving.covered_sections {
            if storages[section.zone] == CellStorage::ByVertices {
                boundaries[section.zone].push(section);
            }
        }
        for (position, (span, boundaries)) in self.zones().iter().zip(&mut boundaries).enumerate() {
            let share = &self.cell_distribution.homes.range;
            let part = span.part_of(ItemKind::Cell, share);
            let mut cells = Cells::new(self.cells.dimension());
            cells.extend(part.in_share.map(|cell| in_file_order.at(cell)));
            cells
                .vertices
                .values
                .iter_mut()
                .for_each(|vertex| *vertex -= span.vertices.start as usize);
            let mut saved = SavedZone {
                zone: zones[position].clone(),
                span,
                own_cells: &own_cells,
                faces: None,
                first_id: span.cells.start + part.in_zone.start,
                first_number: 1,
            };
            save_cells(&mut saved, &cells, storages[position], boundaries)?;
            for boundary in boundaries {
                self.save_boundary(&saved, boundary)?;
            }
        }
        self.save_interfaces(&zones, names)?;
        Ok(zones)
    }

    /// Checks that the mesh can be saved in `base`, and finds how each zone's cells must be stored. Collective.
    fn agree_on_storage(
        &self,
        base: &Writable<Base<'_>>,
        names: &[&str],
    ) -> Result<Vec<CellStorage>> {
        let zones = self.zones().len();
        let check = || {
            ensure!(
                names.len() == zones,
                InvalidArgument,
                "cannot take a mesh of {zones} zones as one zone; use `save_base`"
            );
            self.check_base(base)
        };
        let call = base.call(&format!("save the mesh {:?} in", names[0]));
        base.team().agree(&call, check().map_err(|error| base.locate(error)))?;

        let traits = |cell: Cell<'_>| {
            let is_curved = cell.corners().len() < cell.vertices().len();
            [
                cell.element_type() == ElementType::Nface,
                cell.element_type() == ElementType::Ngon,
                is_curved,
            ]
        };
        let mut counts = vec![[0u64; 3]; zones];
        for (number, cell) in self.owned_cells().enumerate() {
            for (count, has_trait) in counts[self.zone_of(number)].iter_mut().zip(traits(cell)) {
                *count += u64::from(has_trait);
            }
        }
        base.team().sum(counts.as_flattened_mut());
        let storage = |([polyhedra, polygons, high_order], name): ([u64; 3], &&str)| {
            ensure!(
                polyhedra + polygons == 0 || high_order == 0,
                Unsupported,
                "the mesh {name:?} cannot be saved: with polyhedra or polygons all cells must be linear, but some are of a high order"
            );
            Ok(if polyhedra > 0 { CellStorage::ByFaces } else { CellStorage::ByVertices })
        };
        counts.into_iter().zip(names).map(storage).collect()
    }

    /// Collective.
    fn save_coordinates(&self, zones: &[Writable<Zone<'_>>]) -> Result<()> {
        let axes = self.physical_dimension();
        let vertices = &self.vertex_distribution;
        let mut values = vertices.collect(axes, &self.coordinates);
        if let Some(map) = &vertices.vertex_map {
            map.restore_points(axes, &mut values);
        }
        let arrays: Vec<_> =
            zones.iter().map(|zone| zone.declare_coordinates::<f64>()).collect::<Result<_>>()?;
        write_across(zones[0].team(), self.zones(), ItemKind::Vertex, &arrays, &values)
    }

    /// This rank's own cells, with their vertices by position among those of all zones.
    fn own_cells_in_zones(&self) -> Cells {
        let mut cells = Cells::new(self.cells.dimension());
        cells.extend(self.owned_cells());
        match &self.for_saving.zone_vertices {
            Some(in_zones) => {
                for (position, vertex) in cells.vertices.values.iter_mut().enumerate() {
                    *vertex = in_zones.id_at(position) as usize;
                }
            }
            None => cells.replace_vertices_by_ids(self.vertex_distribution.ids()),
        }
        cells
    }

    /// Returns this rank's even share of the cells, in the order of their ids. Collective.
    fn send_home(&self, own_cells: &Cells) -> Cells {
        let homes = &self.cell_distribution.homes;
        let arrived = own_cells.send(self.team(), &homes.route);
        let mut arrivals = vec![0; homes.len()];
        for (arrival, &position) in homes.positions.iter().enumerate() {
            arrivals[position as usize] = arrival;
        }
        let mut cells = Cells::new(arrived.dimension());
        cells.extend(arrivals.into_iter().map(|arrival| arrived.at(arrival)));
        cells
    }

    /// Collective.
    fn save_interfaces(&self, zones: &[Writable<Zone<'_>>], names: &[&str]) -> Result<()> {
        let ForSaving { interfaces, interfaces_left_out, .. } = &self.for_saving;
        if *interfaces_left_out > 0 && self.team().is_root() {
            warn(zones[0].locate(error!(
                Unsupported,
                "is saved without the {interfaces_left_out} interfaces of the zone that was loaded; load its whole base to keep them"
            )));
        }
        for JoinedInterface { name, zone, donor, fit, pairs, .. } in interfaces {
            let number = |id: u64, zone: usize| (id - self.zones()[zone].vertices.start) as i64 + 1;
            let (own, theirs): (Vec<i64>, Vec<i64>) = pairs
                .iter()
                .map(|pair| (number(pair.own, *zone), number(pair.donor, *donor)))
                .unzip();
            let connection = zones[*zone].add_connection(
                name,
                names[*donor],
                ConnectionKind::Abutting1to1,
                Location::Vertex,
                Points::list(&own[..]),
                Some(Points::list(&theirs[..])),
            )?;
            if fit.is_periodic() {
                connection.add_periodic(&fit.motion.to_stated(self.physical_dimension()))?;
            }
        }
        Ok(())
    }
}

/// Writes this rank's share of a zone's cells. Collective.
///
/// Polyhedra need not save a boundary if it is the only one without a condition, so it is taken from
/// `boundaries`. Loading collects the outer faces that no condition names under the name of their
/// section, and so it is enough to give the section its name.
fn save_cells(
    saved: &mut SavedZone<'_, '_>,
    cells: &Cells,
    storage: CellStorage,
    boundaries: &mut Vec<&Boundary>,
) -> Result<()> {
    let is_section = |boundary: &Boundary| boundary.kind.is_none() && boundary.donor.is_none();
    let mut implied = None;
    if storage == CellStorage::ByFaces
        && boundaries.iter().filter(|each| is_section(each)).count() == 1
    {
        implied = boundaries
            .extract_if(.., |each| is_section(each))
            .next()
            .map(|each| each.name.as_str());
    }
    let free_name = |stem: &str| {
        family::choose_name(stem, |name| boundaries.iter().all(|boundary| boundary.name != name))
    };
    let zone = &saved.zone;
    if storage == CellStorage::ByFaces {
        let faces =
            write_faces(zone, &free_name(implied.unwrap_or("Faces")), cells, saved.first_id)?;
        let name = free_name(if implied == Some("Cells") { "Polyhedra" } else { "Cells" });
        let section =
            zone.write_section(&name, Connectivity::polyhedra(&faces.offsets, &faces.values))?;
        saved.first_number = *section.numbers().start();
        saved.faces = Some(faces);
    } else if !saved.span.cells.is_empty() {
        write_elements(zone, &free_name("Cells"), &cells.types, &cells.vertices)?;
    }
    Ok(())
}

/// Writes each face once, oriented as the cell with the lower id has it. Collective.
///
/// Returns the signed element numbers of each cell's faces.
fn write_faces(
    zone: &Writable<Zone<'_>>,
    name: &str,
    cells: &Cells,
    first_id: u64,
) -> Result<Ragged<i64>> {
    let team = zone.team();
    let sides = || {
        let with_ids = cells.iter().zip(first_id..);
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
    for cell in cells.iter() {
        faces.push(signed.by_ref().take(cell.face_count()));
    }
    Ok(faces)
}
