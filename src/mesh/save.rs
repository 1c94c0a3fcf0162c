//! Saves a mesh. Everything goes to its home first, so the file does not depend on the partition.

use super::matching::{Meeting, side};
use super::{Cells, Mesh};
use crate::comm::Ragged;
use crate::error::{Result, ensure};
use crate::read::{Base, Zone};
use crate::sids::{ElementType, View, family};
use crate::write::{Connectivity, Writable};

/// The cells at home, in the order of their ids, with vertex ids.
pub(super) struct AtHome {
    pub cells: Cells,
    pub first: u64,
    /// If faces are elements of their own, those of each cell, by their signed numbers.
    pub faces: Option<Ragged<i64>>,
    /// The element number of the cell with the id 0.
    pub first_number: i64,
}

/// Writes elements of any types, given by vertex ids, in the simplest form that holds them. Collective.
pub(super) fn write_elements(
    zone: &Writable<Zone<'_>>,
    name: &str,
    types: &[ElementType],
    ids: &Ragged<usize>,
) -> Result<i64> {
    let numbers: Vec<i64> = ids.values.iter().map(|&id| id as i64 + 1).collect();
    let codes = || types.iter().map(|each| i64::from(each.code()));
    let mut found = [
        codes().max().unwrap_or(0),
        -codes().min().unwrap_or(i64::MAX),
        types.contains(&ElementType::Ngon).into(),
    ];
    zone.team().max(&mut found);
    let elements = match ElementType::from_code(found[0]).filter(|_| found[0] == -found[1]) {
        _ if found[2] > 0 => Connectivity::polygons(&ids.offsets, &numbers),
        Some(all) => Connectivity::fixed(all, &numbers[..]),
        None => Connectivity::mixed(types, &numbers),
    };
    zone.write_section(name, elements).map(|section| *section.numbers().start())
}

impl Mesh {
    /// Creates a zone with the mesh's own cells, its coordinates and its boundaries. Collective.
    ///
    /// If any cell is a polygon or a polyhedron, all are stored as such, and so must be linear.
    pub fn save<'a>(&self, base: &Writable<Base<'a>>, name: &str) -> Result<Writable<Zone<'a>>> {
        let (team, own) = (base.team(), || self.cells.iter().take(self.cell_distribution.owned()));
        let fits = || {
            let (dimensions, wanted) = (
                [base.cell_dimension(), base.physical_dimension()],
                [self.cells.dimension(), self.physical_dimension],
            );
            ensure!(
                dimensions == wanted,
                InvalidArgument,
                "has the dimensions {dimensions:?}, but the mesh has {wanted:?}"
            );
            ensure!(
                [team.rank(), team.size()] == [self.team().rank(), self.team().size()],
                InvalidArgument,
                "is open on other ranks than the mesh's"
            );
            let any = |test: fn(super::Cell<'_>) -> bool| own().any(test).into();
            let curved = any(|cell| cell.corners().len() < cell.vertices().len());
            Ok((
                (),
                [
                    any(|cell| cell.element_type() == ElementType::Nface),
                    any(|cell| cell.element_type() == ElementType::Ngon),
                    curved,
                    0,
                    0,
                ],
            ))
        };
        let ((), [polyhedra, polygons, curved, ..]) = team.agree_on_maxima(
            &base.call(&format!("save the mesh {name:?} in")),
            fits().map_err(|error| base.locate(error)),
        )?;
        ensure!(
            polyhedra + polygons == 0 || curved == 0,
            Unsupported,
            "the mesh {name:?} cannot be saved: it has both polyhedra or polygons, and cells of a high order"
        );

        let zone = base.unstructured_zone(
            name,
            self.vertex_distribution.total(),
            self.cell_distribution.total(),
        )?;
        self.vertex_distribution.write(&zone.declare_coordinates::<f64>()?, &self.coordinates)?;
        let mut home = self.bring_cells_home();
        // The outer faces that no condition names come back by themselves, under their section's name.
        let mut unnamed =
            self.boundaries.iter().filter(|boundary| polyhedra > 0 && boundary.kind.is_none());
        let implied = unnamed
            .next()
            .filter(|_| unnamed.next().is_none())
            .map(|boundary| boundary.name.as_str());
        let boundaries =
            || self.boundaries.iter().filter(|boundary| Some(boundary.name.as_str()) != implied);
        let unused = |stem: &str| {
            family::choose_name(stem, |name| boundaries().all(|boundary| boundary.name != name))
        };
        if polyhedra > 0 {
            let faces = write_faces(&zone, &unused(implied.unwrap_or("Faces")), &home)?;
            home.first_number = *zone
                .write_section(
                    &unused(if implied == Some("Cells") { "Polyhedra" } else { "Cells" }),
                    Connectivity::polyhedra(&faces.offsets, &faces.values),
                )?
                .numbers()
                .start();
            home.faces = Some(faces);
        } else if self.cell_distribution.total() > 0 {
            write_elements(&zone, &unused("Cells"), &home.cells.types, &home.cells.vertices)?;
        }
        boundaries().try_for_each(|boundary| self.save_boundary(&zone, &home, boundary))?;
        Ok(zone)
    }

    fn bring_cells_home(&self) -> AtHome {
        let (homes, owned, ids) = (
            &self.cell_distribution.homes,
            self.cell_distribution.owned(),
            self.vertex_distribution.ids(),
        );
        let mut leaving = Cells::new(self.cells.dimension());
        leaving.extend(self.cells.iter().take(owned));
        leaving.vertices.values.iter_mut().for_each(|vertex| *vertex = ids[*vertex] as usize);
        let arrived = std::mem::replace(&mut leaving, Cells::new(0)).send(
            self.team(),
            &homes.route,
            owned,
            |cell| cell,
        );
        let (mut arrivals, mut cells) = (vec![0; homes.len()], Cells::new(arrived.dimension()));
        homes
            .positions
            .iter()
            .enumerate()
            .for_each(|(arrival, &position)| arrivals[position as usize] = arrival);
        cells.extend(arrivals.into_iter().map(|arrival| arrived.at(arrival)));
        AtHome { cells, first: homes.range.start, faces: None, first_number: 1 }
    }
}

/// Writes each face once, as the cell with the lower id has it, and returns every cell's signed faces.
fn write_faces(zone: &Writable<Zone<'_>>, name: &str, home: &AtHome) -> Result<Ragged<i64>> {
    let team = zone.team();
    let all_sides = || {
        home.cells
            .iter()
            .zip(home.first..)
            .flat_map(|(cell, id)| (0..cell.face_count()).map(move |face| (cell.face(face), id)))
    };
    let meeting = Meeting::new(
        team,
        &all_sides().map(|(corners, id)| side(corners, 0, id)).collect::<Vec<_>>(),
    );
    let firsts: Ragged<usize> = all_sides()
        .zip(&meeting.groups)
        .filter(|(_, group)| group.place == 0)
        .map(|((corners, _), _)| corners)
        .collect();
    let ([before], _) = team.offsets([firsts.len() as u64]);
    let counted = meeting.groups.iter().scan(before, |number, group| {
        *number += u64::from(group.place == 0);
        Some(*number)
    });
    let numbers = meeting.of_the_first(team, &counted.collect::<Vec<_>>());
    write_elements(zone, name, &vec![ElementType::Ngon; firsts.len()], &firsts)?;
    let mut signed = numbers
        .into_iter()
        .zip(&meeting.groups)
        .map(|(number, group)| if group.place == 0 { number as i64 } else { -(number as i64) });
    let mut faces = Ragged::default();
    home.cells.iter().for_each(|cell| faces.push(signed.by_ref().take(cell.face_count())));
    Ok(faces)
}
