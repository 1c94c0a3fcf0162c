//! Saves some boundaries with their fields as a file of surfaces.

use std::path::Path;

use hashbrown::HashSet;

use super::agreement::{ItemKind, ValueCount};
use super::assemble::VertexNumbering;
use super::boundary_values::boundary_with;
use super::homes::{Entry, number_in_order};
use super::local::LocalMesh;
use super::{Boundary, Cells, Mesh};
use crate::error::{Result, ensure};
use crate::options::Options;
use crate::read::Base;
use crate::sids::{ElementType, Location, family};
use crate::write::{Writable, Writer};

/// A field of a surface file, for [`Mesh::save_surface`].
#[derive(Clone, Copy, Debug)]
pub struct SurfaceField<'f> {
    pub(crate) name: &'f str,
    pub(crate) location: Location,
    pub(crate) values: &'f [f64],
}

impl<'f> SurfaceField<'f> {
    /// One value for each of this rank's `faces` of the chosen boundaries, one boundary after the other.
    pub fn on_faces(name: &'f str, values: &'f [f64]) -> Self {
        Self { name, location: Location::FaceCenter, values }
    }

    /// One value for each local cell. A face gets that of its cell.
    pub fn on_cells(name: &'f str, values: &'f [f64]) -> Self {
        Self { name, location: Location::CellCenter, values }
    }

    /// One value for each local vertex. Those of the ghosts must be up to date.
    pub fn on_vertices(name: &'f str, values: &'f [f64]) -> Self {
        Self { name, location: Location::Vertex, values }
    }
}

impl Mesh {
    /// Writes the faces of the boundaries at these positions, with fields, as a new file for ParaView. Collective.
    ///
    /// Each boundary that has faces becomes a zone of its name, in a base `Surface` of one dimension
    /// less than the mesh. The file does not depend on the partition.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, wall: usize, heat_flux: &[f64], pressure: &[f64]) -> parcgns::Result<()> {
    /// # use parcgns::mesh::SurfaceField;
    /// let fields = [SurfaceField::on_faces("HeatFlux", heat_flux), SurfaceField::on_cells("Pressure", pressure)];
    /// mesh.save_surface("wall.cgns", &[wall], &fields)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if there is no such boundary, a field has the wrong length, or the mesh is 1-D.
    /// - `Mismatch` if the ranks ask for different boundaries or fields.
    /// - Any error of [`Writer::create`] and [`Writer::commit`].
    pub fn save_surface(
        &self,
        path: impl AsRef<Path>,
        boundaries: &[usize],
        fields: &[SurfaceField<'_>],
    ) -> Result<()> {
        save(self, path.as_ref(), &Options::default(), boundaries, fields)
    }
}

/// Collective.
pub(crate) fn save(
    mesh: &dyn LocalMesh,
    path: &Path,
    options: &Options,
    positions: &[usize],
    fields: &[SurfaceField<'_>],
) -> Result<()> {
    let team = mesh.team();
    let names: Vec<_> = fields.iter().map(|field| (field.name, field.location)).collect();
    let call = format!("save {names:?} on the surface of the boundaries {positions:?}");
    let chosen = team.agree(&call, choose(mesh, positions, fields))?;
    let out = Writer::create_with(team, path, options)?;
    let base = out.base("Surface", mesh.cell_dimension() - 1, mesh.physical_dimension())?;
    let mut taken = HashSet::new();
    let mut first_face = 0;
    for boundary in chosen {
        let name = family::choose_name(&boundary.name, |name| !taken.contains(name));
        save_zone(mesh, &base, &name, boundary, fields, first_face)?;
        taken.insert(name);
        first_face += boundary.faces.len();
    }
    out.commit().map(drop)
}

/// The boundaries at these positions, if the fields fit them.
fn choose<'m>(
    mesh: &'m dyn LocalMesh,
    positions: &[usize],
    fields: &[SurfaceField<'_>],
) -> Result<Vec<&'m Boundary>> {
    ensure!(
        mesh.cell_dimension() > 1,
        InvalidArgument,
        "a 1-D mesh has no surface: its boundaries are points"
    );
    let with_faces = |&position: &usize| {
        let location = mesh
            .boundaries()
            .get(position)
            .map_or(Location::FaceCenter, |boundary| boundary.location);
        boundary_with(mesh.boundaries(), position, location)
    };
    let chosen: Vec<&Boundary> = positions.iter().map(with_faces).collect::<Result<_>>()?;
    for SurfaceField { name, location, values } in fields {
        let mut count = ValueCount { width: Some(1), ..mesh.halo(*location).count(values.len()) };
        if *location == Location::FaceCenter {
            count.kind = ItemKind::BoundaryEntry;
            count.items = chosen.iter().map(|boundary| boundary.faces.len()).sum();
        }
        count.own_width(&format!("save {name:?} on a surface"))?;
    }
    Ok(chosen)
}

/// `first_face` is where the boundary's values start in a field on faces. Collective.
fn save_zone(
    mesh: &dyn LocalMesh,
    base: &Writable<Base<'_>>,
    name: &str,
    boundary: &Boundary,
    fields: &[SurfaceField<'_>],
    first_face: usize,
) -> Result<()> {
    let team = mesh.team();
    let sides = || boundary.faces.iter().zip(first_face..).filter(|(side, _)| !side.is_second_side);
    let mut cells = Cells::new(mesh.cell_dimension() - 1);
    let mut numbering = VertexNumbering::default();
    let mut entries = Vec::new();
    for ((side, _), repeat) in sides().zip(repeats(boundary)) {
        let (element_type, mut nodes) = mesh.face_element(*side);
        numbering.renumber(&mut nodes);
        cells.push_row(simplest_type(element_type, nodes.len()), nodes, &[]);
        entries.push(Entry {
            detail: (side.face as u64) << 32 | repeat,
            ..mesh.entry(Location::CellCenter, side.cell)
        });
    }
    let (cell_ids, face_count) = number_in_order(team, &entries, mesh.total(Location::CellCenter));
    if face_count == 0 {
        return Ok(());
    }
    let vertices: &[usize] = bytemuck::cast_slice(&numbering.ids);
    let entries: Vec<Entry> =
        vertices.iter().map(|&vertex| mesh.entry(Location::Vertex, vertex)).collect();
    let (vertex_ids, _) = number_in_order(team, &entries, mesh.total(Location::Vertex));
    let axes = mesh.physical_dimension();
    let coordinates: Vec<f64> = vertices
        .iter()
        .flat_map(|vertex| &mesh.coordinates()[vertex * axes..][..axes])
        .copied()
        .collect();
    let (surface, local_numbers) =
        Mesh::on_team(team, cells, &cell_ids, &vertex_ids, &coordinates)?;

    let zone = surface.save(base, name)?;
    for &SurfaceField { name, location, values } in fields {
        if location == Location::Vertex {
            let mut on_surface = vec![0.0; surface.vertex_distribution.len()];
            for (&vertex, &number) in vertices.iter().zip(&local_numbers) {
                on_surface[number] = values[vertex];
            }
            surface.vertex_distribution.write_field(
                &zone.solution("VertexValues", location)?,
                name,
                &on_surface,
            )?;
        } else {
            let of_face = sides().map(|(side, face)| {
                values[if location == Location::FaceCenter { face } else { side.cell }]
            });
            let solution = zone.solution("FaceValues", Location::CellCenter)?;
            surface.cell_distribution.write_field(&solution, name, &of_face.collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

/// For each first side, how often the boundary has listed it before. A point set may name a face twice.
fn repeats(boundary: &Boundary) -> impl Iterator<Item = u64> {
    let mut counts = hashbrown::HashMap::<_, u64>::new();
    boundary.faces.iter().filter(|side| !side.is_second_side).map(move |side| {
        let count = counts.entry((side.cell, side.face)).or_default();
        *count += 1;
        *count - 1
    })
}

/// More readers take triangles and quadrangles than polygons.
fn simplest_type(element_type: ElementType, nodes: usize) -> ElementType {
    match (element_type, nodes) {
        (ElementType::Ngon, 3) => ElementType::Tri3,
        (ElementType::Ngon, 4) => ElementType::Quad4,
        _ => element_type,
    }
}
