//! Saves a mesh's boundaries, each in the order of its [distribution](Mesh::boundary_distribution).

use super::boundary::NORMALS;
use super::high_order::edge_type;
use super::homes::Homes;
use super::save::{SavedZone, write_elements};
use super::{Boundary, BoundaryData, BoundaryFace, Mesh};
use crate::comm::{Ragged, Team};
use crate::error::{Result, error, warn};
use crate::read::{self, Zone};
use crate::sids::boundary::BoundaryKind;
use crate::sids::{ElementType, Label, Location, View, family};
use crate::write::{Condition, Points, Writable};

/// Moves what belongs to a boundary's entries into the order in which it is stored.
struct Sorter<'t> {
    team: &'t Team,
    homes: Homes,
}

impl Sorter<'_> {
    /// Collective.
    fn values<T: bytemuck::Pod>(&self, width: usize, values: &[T]) -> Vec<T> {
        crate::comm::pick(
            &self.homes.route.forward(self.team, width, values),
            width,
            self.homes.stored(),
        )
    }

    /// Collective.
    fn lists(&self, lists: &Ragged<usize>) -> Ragged<usize> {
        let arrived = self.homes.route.forward_lists(self.team, |entry| lists.row(entry));
        self.homes
            .stored()
            .iter()
            .map(|&arrival| arrived.row(arrival as usize).iter().copied())
            .collect()
    }
}

impl Mesh {
    /// Saves one boundary. An empty one is left out, since CGNS cannot store it. Collective.
    pub(super) fn save_boundary(
        &self,
        saved: &SavedZone<'_, '_>,
        boundary: &Boundary,
    ) -> Result<()> {
        let zone = &saved.zone;
        let team = zone.team();
        let sorter = Sorter { team, homes: self.distribute(boundary, boundary.location).homes };
        let (_, [count]) = team.offsets([sorter.homes.stored().len() as u64]);
        if count == 0 {
            return Ok(());
        }
        let (location, points) = self.make_point_list(saved, boundary, &sorter)?;
        let points = Points::list(&points[..]);
        let has_own_section = saved.faces.is_none()
            && boundary.location == Location::FaceCenter
            && location != Location::Vertex;
        if has_own_section && boundary.kind.is_none() && boundary.donor.is_none() {
            // Loading finds these faces again under the name of their section.
            return Ok(());
        }
        write_condition(zone, boundary, location, points, |data| {
            sorter.values(data.components, &data.values)
        })
    }

    /// Returns the location of a boundary's point list, and this rank's part of that list. Collective.
    ///
    /// Faces and edges that are not yet elements of the zone are written as a section first.
    fn make_point_list(
        &self,
        saved: &SavedZone<'_, '_>,
        boundary: &Boundary,
        sorter: &Sorter<'_>,
    ) -> Result<(Location, Vec<i64>)> {
        let zone = &saved.zone;
        let write_section = |types: &[ElementType], nodes: &Ragged<usize>| -> Result<Vec<i64>> {
            let reserved = [Label::ZoneBC, Label::ZoneType, Label::ZoneGridConnectivity]
                .map(Label::usual_name);
            let is_free =
                |name: &str| !reserved.contains(&name) && matches!(zone.find(name), Ok(None));
            let first =
                write_elements(zone, &family::choose_name(&boundary.name, is_free), types, nodes)?;
            let ([on_lower_ranks], _) = zone.team().offsets([types.len() as u64]);
            Ok((first + on_lower_ranks as i64..).take(types.len()).collect())
        };
        let cell_in_zone =
            |cell: usize| self.cell_distribution.ids()[cell] - saved.span.cells.start;
        let boundary_location = zone.sizes.dimensions.boundary_location();
        if boundary.location == Location::CellCenter {
            let numbers =
                boundary.cells.iter().map(|&cell| cell_in_zone(cell) as i64 + saved.first_number);
            return Ok((Location::CellCenter, sorter.values(1, &numbers.collect::<Vec<_>>())));
        }
        if boundary.location == Location::FaceCenter && saved.faces.is_some() {
            let sides = boundary
                .faces
                .iter()
                .map(|side| [self.cell_distribution.ids()[side.cell], side.face as u64]);
            let sides = sorter.values(1, &sides.collect::<Vec<_>>());
            return Ok((
                boundary_location,
                saved.face_numbers(self.cell_distribution.total(), &sides),
            ));
        }

        let mut nodes = sorter.lists(&self.nodes_of_entries(boundary, saved));
        nodes.values.iter_mut().for_each(|node| *node -= saved.span.vertices.start as usize);
        match boundary.location {
            Location::EdgeCenter => {
                let types: Vec<ElementType> =
                    nodes.rows().map(|edge| edge_type(edge.len())).collect();
                Ok((Location::EdgeCenter, write_section(&types, &nodes)?))
            }
            // The faces of a 1-D mesh are vertices.
            Location::FaceCenter if boundary_location != Location::Vertex => {
                let code =
                    |side: &BoundaryFace| self.cells.at(side.cell).face_type(side.face).code();
                let codes = sorter.values(1, &boundary.faces.iter().map(code).collect::<Vec<_>>());
                let types: Vec<_> = codes
                    .into_iter()
                    .filter_map(|code| ElementType::from_code(code.into()))
                    .collect();
                Ok((boundary_location, write_section(&types, &nodes)?))
            }
            _ => Ok((Location::Vertex, nodes.values.iter().map(|&id| id as i64 + 1).collect())),
        }
    }

    /// The nodes of each face, edge or vertex of a boundary, by their positions among those of all zones.
    fn nodes_of_entries(&self, boundary: &Boundary, saved: &SavedZone<'_, '_>) -> Ragged<usize> {
        let id_of = |&vertex: &usize| self.vertex_distribution.ids()[vertex] as usize;
        match (boundary.location, &boundary.point_set) {
            (Location::FaceCenter, _) => boundary
                .faces
                .iter()
                .map(|side| saved.own_cells.at(side.cell).face_nodes(side.face))
                .collect(),
            (_, Some(places)) => {
                places.nodes.rows().map(|nodes| nodes.iter().map(|&id| id as usize)).collect()
            }
            (Location::Vertex, None) => {
                boundary.vertices.iter().map(|vertex| [id_of(vertex)]).collect()
            }
            (_, None) => boundary.edges.iter().map(|ends| ends.iter().map(id_of)).collect(),
        }
    }
}

/// Writes a boundary as a condition, or as the interface that it is. Collective.
///
/// `in_stored_order` returns this rank's run of an array's values.
pub(super) fn write_condition(
    zone: &Writable<Zone<'_>>,
    boundary: &Boundary,
    location: Location,
    points: Points<'_>,
    in_stored_order: impl Fn(&BoundaryData) -> Vec<f64>,
) -> Result<()> {
    let name = &boundary.name;
    if let Some(donor) = &boundary.donor {
        if zone.team().is_root() {
            warn(zone.locate(error!(
                Unsupported,
                "gets the interface {name:?} with its own points only, since it is not joined"
            )));
        }
        return zone
            .add_connection(name, &donor.zone, donor.kind, location, points, None)
            .map(drop);
    }
    let kind = boundary.kind.unwrap_or(BoundaryKind::Null);
    let condition = choose_condition(zone, boundary, kind);
    let written = zone.add_boundary(name, condition, location, points)?;
    if matches!(condition, Condition::Plain(_))
        && let Some(family) = &boundary.family
    {
        written.add_family_name(family)?;
    }
    for data in &boundary.data {
        write_data(&written, kind, &data.path, data.components, &in_stored_order(data))?;
    }
    Ok(())
}

/// Chooses whether the condition or its family holds the boundary's type.
fn choose_condition<'b>(
    zone: &Writable<Zone<'_>>,
    boundary: &'b Boundary,
    kind: BoundaryKind,
) -> Condition<'b> {
    if kind == BoundaryKind::FamilySpecified {
        return Condition::Plain(kind);
    }
    let Some(path) = &boundary.family else { return Condition::OwnFamily(kind) };
    let name = path.rsplit('/').next().unwrap_or(path);
    // A family has only one type, though conditions of several types may name it.
    if let Ok(Some(existing)) = family::find(&***zone, name)
        && let Ok(Some(existing_kind)) = family::boundary_kind(&existing)
        && existing_kind != kind
    {
        return Condition::Plain(kind);
    }
    Condition::InFamily(name, kind)
}

/// Writes one array of a boundary: its normals, or one of a data set. Collective.
fn write_data(
    condition: &Writable<read::Boundary<'_>>,
    kind: BoundaryKind,
    path: &str,
    components: usize,
    values: &[f64],
) -> Result<()> {
    let [set, group, name] = path.split('/').collect::<Vec<_>>()[..] else {
        debug_assert_eq!(path, NORMALS);
        let normals =
            ndarray::ArrayView2::from_shape((values.len() / components, components), values);
        return condition.write_normals(normals.expect("the rows have that many values"));
    };
    let kind = if kind == BoundaryKind::FamilySpecified { BoundaryKind::General } else { kind };
    let set = match condition.find(set)? {
        Some(existing) => Writable::of(read::DataSet::new(existing)?),
        None => condition.add_data_set(set, kind)?,
    };
    let group = if group == "NeumannData" { set.add_neumann()? } else { set.add_dirichlet()? };
    group.write(name, values)
}
