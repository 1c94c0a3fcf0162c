//! Saves a mesh's boundaries, each in the order of the ids of its cells or vertices.

use super::boundary::NORMALS;
use super::matching::{FaceKey, FaceMatching};
use super::save::{CellsInFileOrder, write_elements};
use super::{Boundary, BoundaryFace, Mesh};
use crate::comm::{Ragged, Route, pick};
use crate::error::Result;
use crate::plan::holder;
use crate::read::{self, Zone};
use crate::sids::boundary::BoundaryKind;
use crate::sids::{ElementType, Label, Location, View, family};
use crate::write::{Condition, Points, Writable};

/// A face, edge, vertex or cell of a boundary, in terms that do not depend on the partition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Entry {
    /// The id of the vertex or the cell, or of the edge's first end.
    id: u64,
    /// Which of the cell's faces it is, or the id of the edge's second end. Otherwise 0.
    detail: u64,
}

impl Mesh {
    /// The entries of the list that the boundary's data goes with. Collective.
    ///
    /// A face that is given from both of its sides is one element, so its second side is `None`.
    fn entries(&self, boundary: &Boundary) -> Vec<Option<Entry>> {
        let cell_ids = self.cell_distribution.ids();
        let vertex_ids = self.vertex_distribution.ids();
        let entry = |id: u64, detail: u64| Some(Entry { id, detail });
        match boundary.location {
            Location::Vertex => {
                boundary.vertices.iter().map(|&vertex| entry(vertex_ids[vertex], 0)).collect()
            }
            Location::EdgeCenter => boundary
                .edges
                .iter()
                .map(|&[from, to]| entry(vertex_ids[from], vertex_ids[to]))
                .collect(),
            Location::CellCenter => {
                boundary.cells.iter().map(|&cell| entry(cell_ids[cell], 0)).collect()
            }
            _ => {
                let key = |&side: &BoundaryFace| {
                    FaceKey::of_cell(self.corner_ids(side), cell_ids[side.cell])
                };
                let keys: Vec<FaceKey> = boundary.faces.iter().map(key).collect();
                let matches = FaceMatching::new(self.team(), &keys).matches;
                let entries = boundary.faces.iter().zip(matches).map(|(side, found)| {
                    if found.is_first() {
                        entry(cell_ids[side.cell], side.face as u64)
                    } else {
                        None
                    }
                });
                entries.collect()
            }
        }
    }

    /// Saves one boundary. An empty one is left out, since CGNS cannot store it. Collective.
    pub(super) fn save_boundary(
        &self,
        zone: &Writable<Zone<'_>>,
        ordered: &CellsInFileOrder,
        boundary: &Boundary,
    ) -> Result<()> {
        let team = zone.team();
        let id_count = match boundary.location {
            Location::Vertex | Location::EdgeCenter => self.vertex_distribution.total(),
            _ => self.cell_distribution.total(),
        };
        // The entries go to the homes of their ids, which sort them and drop repeated ones.
        let (sent_positions, sent): (Vec<u32>, Vec<Entry>) = (0..)
            .zip(self.entries(boundary))
            .filter_map(|(position, entry)| Some((position, entry?)))
            .unzip();
        let route =
            Route::to(team, sent.iter().map(|entry| holder(id_count, team.size(), entry.id)));
        let mut arrived: Vec<(Entry, u32)> =
            route.forward(team, 1, &sent).into_iter().zip(0..).collect();
        arrived.sort_unstable();
        arrived.dedup_by_key(|(entry, _)| *entry);
        let (entries, kept_arrivals): (Vec<Entry>, Vec<u32>) = arrived.into_iter().unzip();
        let ([on_lower_ranks], [count]) = team.offsets([entries.len() as u64]);
        if count == 0 {
            return Ok(());
        }

        let (location, points) =
            make_point_list(zone, ordered, boundary, &entries, on_lower_ranks)?;
        let has_own_section = ordered.faces.is_none()
            && boundary.location == Location::FaceCenter
            && location != Location::Vertex;
        let kind = match boundary.kind {
            Some(kind) => kind,
            // Loading finds these faces again under the name of their section.
            None if has_own_section => return Ok(()),
            None => BoundaryKind::Null,
        };
        let condition = choose_condition(zone, boundary, kind);
        let written =
            zone.add_boundary(&boundary.name, condition, location, Points::list(&points[..]))?;
        if matches!(condition, Condition::Plain(_))
            && let Some(family) = &boundary.family
        {
            written.add_family_name(family)?;
        }
        for data in &boundary.data {
            let width = data.components;
            let arrived = route.forward(team, width, &pick(&data.values, width, &sent_positions));
            write_data(&written, kind, &data.path, width, &pick(&arrived, width, &kept_arrivals))?;
        }
        Ok(())
    }
}

/// Returns the location of a boundary's point list, and this rank's part of that list. Collective.
///
/// Faces and edges that are not yet elements of the zone are written as a section first.
fn make_point_list(
    zone: &Writable<Zone<'_>>,
    ordered: &CellsInFileOrder,
    boundary: &Boundary,
    entries: &[Entry],
    on_lower_ranks: u64,
) -> Result<(Location, Vec<i64>)> {
    let write_section = |types: &[ElementType], ids: &Ragged<usize>| -> Result<Vec<i64>> {
        let reserved = [Label::ZoneBC.usual_name(), Label::ZoneType.usual_name()];
        let is_free = |name: &str| !reserved.contains(&name) && matches!(zone.find(name), Ok(None));
        let first =
            write_elements(zone, &family::choose_name(&boundary.name, is_free), types, ids)?;
        Ok((first + on_lower_ranks as i64..).take(entries.len()).collect())
    };
    let numbered_from = |first: i64| entries.iter().map(|entry| entry.id as i64 + first).collect();
    match boundary.location {
        Location::Vertex => return Ok((Location::Vertex, numbered_from(1))),
        Location::CellCenter => {
            return Ok((Location::CellCenter, numbered_from(ordered.first_number)));
        }
        Location::EdgeCenter => {
            let ends =
                entries.iter().map(|edge| [edge.id as usize, edge.detail as usize]).collect();
            let numbers = write_section(&vec![ElementType::Bar2; entries.len()], &ends)?;
            return Ok((Location::EdgeCenter, numbers));
        }
        _ => {}
    }

    let location = zone.sizes.dimensions.boundary_location();
    let cell_of = |entry: &Entry| (entry.id - ordered.first_id) as usize;
    if let Some(faces) = &ordered.faces {
        let number = |entry: &Entry| faces.row(cell_of(entry))[entry.detail as usize].abs();
        return Ok((location, entries.iter().map(number).collect()));
    }
    let corners_of = |entry: &Entry| ordered.cells.at(cell_of(entry)).face(entry.detail as usize);
    let corners: Ragged<usize> = entries.iter().map(corners_of).collect();
    if location == Location::Vertex {
        // The faces of a 1-D mesh are vertices.
        return Ok((location, corners.values.iter().map(|&id| id as i64 + 1).collect()));
    }
    let by_corner_count =
        [ElementType::Node, ElementType::Bar2, ElementType::Tri3, ElementType::Quad4];
    let types: Vec<ElementType> =
        corners.rows().map(|face| by_corner_count[face.len() - 1]).collect();
    Ok((location, write_section(&types, &corners)?))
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
