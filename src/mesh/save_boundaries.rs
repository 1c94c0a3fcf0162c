//! Saves a mesh's boundaries, each in the order of the ids of its cells or vertices.

use super::boundary::NORMALS;
use super::matching::{Meeting, side};
use super::save::{AtHome, write_elements};
use super::{Boundary, Mesh};
use crate::comm::{Ragged, Route, pick};
use crate::error::Result;
use crate::plan::holder;
use crate::read::{self, Zone};
use crate::sids::boundary::BoundaryKind;
use crate::sids::{ElementType, Location, View, family};
use crate::write::{Condition, Points, Writable};

impl Mesh {
    /// Each entry of the boundary's main list as an id and one more number, if it is to be saved. Collective.
    fn entries(&self, boundary: &Boundary) -> (Vec<Option<[u64; 2]>>, u64) {
        let (cells, vertices) = (&self.cell_distribution, &self.vertex_distribution);
        let (cell_ids, vertex_ids) = (cells.ids(), vertices.ids());
        match boundary.location {
            Location::Vertex => (
                boundary.vertices.iter().map(|&vertex| Some([vertex_ids[vertex], 0])).collect(),
                vertices.total(),
            ),
            Location::EdgeCenter => (
                boundary.edges.iter().map(|edge| Some(edge.map(|end| vertex_ids[end]))).collect(),
                vertices.total(),
            ),
            Location::CellCenter => (
                boundary.cells.iter().map(|&cell| Some([cell_ids[cell], 0])).collect(),
                cells.total(),
            ),
            _ => {
                // A face that is given from both of its sides is one element.
                let ids_of = |cell: usize, face: usize| {
                    self.cells.at(cell).face(face).map(|corner| vertex_ids[corner] as usize)
                };
                let sides: Vec<_> = boundary
                    .faces
                    .iter()
                    .map(|at| side(ids_of(at.cell, at.face), 0, cell_ids[at.cell]))
                    .collect();
                let groups = Meeting::new(self.team(), &sides).groups;
                let entries = boundary.faces.iter().zip(groups).map(|(at, group)| {
                    (group.place == 0).then_some([cell_ids[at.cell], at.face as u64])
                });
                (entries.collect(), cells.total())
            }
        }
    }

    /// A boundary with nothing in it is left out, since CGNS cannot store it. Collective.
    pub(super) fn save_boundary(
        &self,
        zone: &Writable<Zone<'_>>,
        home: &AtHome,
        boundary: &Boundary,
    ) -> Result<()> {
        let (team, (entries, total)) = (zone.team(), self.entries(boundary));
        let (saved, entries): (Vec<u32>, Vec<[u64; 2]>) =
            (0..).zip(entries).filter_map(|(position, entry)| Some((position, entry?))).unzip();
        let route = Route::to(team, entries.iter().map(|&[id, _]| holder(total, team.size(), id)));
        let mut arrived: Vec<([u64; 2], u32)> =
            route.forward(team, 1, &entries).into_iter().zip(0..).collect();
        arrived.sort_unstable();
        arrived.dedup_by_key(|(entry, _)| *entry);
        let (entries, arrivals): (Vec<[u64; 2]>, Vec<u32>) = arrived.into_iter().unzip();
        let ([before], [count]) = team.offsets([entries.len() as u64]);
        if count == 0 {
            return Ok(());
        }

        let in_a_section = |types: Vec<ElementType>, ids: Ragged<usize>| {
            let name = family::choose_name(&boundary.name, |name| {
                !["ZoneBC", "ZoneType"].contains(&name) && matches!(zone.find(name), Ok(None))
            });
            write_elements(zone, &name, &types, &ids)
                .map(|first| (first + before as i64..).take(entries.len()).collect())
        };
        let at_faces = zone.sizes.dimensions.boundary_location();
        let (location, points): (Location, Vec<i64>) = match (boundary.location, &home.faces) {
            (Location::Vertex, _) => {
                (Location::Vertex, entries.iter().map(|&[id, _]| id as i64 + 1).collect())
            }
            (Location::CellCenter, _) => (
                Location::CellCenter,
                entries.iter().map(|&[id, _]| id as i64 + home.first_number).collect(),
            ),
            (Location::EdgeCenter, _) => {
                let ends = entries.iter().map(|ends| ends.map(|id| id as usize)).collect();
                (Location::EdgeCenter, in_a_section(vec![ElementType::Bar2; entries.len()], ends)?)
            }
            (_, Some(faces)) => (
                at_faces,
                entries
                    .iter()
                    .map(|&[id, face]| faces.row((id - home.first) as usize)[face as usize].abs())
                    .collect(),
            ),
            (_, None) => {
                let corners: Ragged<usize> = entries
                    .iter()
                    .map(|&[id, face]| {
                        home.cells.at((id - home.first) as usize).face(face as usize)
                    })
                    .collect();
                let shapes =
                    [ElementType::Node, ElementType::Bar2, ElementType::Tri3, ElementType::Quad4];
                match at_faces {
                    Location::Vertex => {
                        (at_faces, corners.values.iter().map(|&id| id as i64 + 1).collect())
                    }
                    _ => (
                        at_faces,
                        in_a_section(
                            corners.rows().map(|face| shapes[face.len() - 1]).collect(),
                            corners,
                        )?,
                    ),
                }
            }
        };
        let has_own_section = home.faces.is_none()
            && boundary.location == Location::FaceCenter
            && location != Location::Vertex;
        let Some(kind) = boundary.kind.or((!has_own_section).then_some(BoundaryKind::Null)) else {
            return Ok(());
        };
        let condition = match (&boundary.family, kind) {
            (_, BoundaryKind::FamilySpecified) => Condition::Plain(kind),
            (Some(family), _) => {
                Condition::InFamily(family.rsplit('/').next().unwrap_or(family), kind)
            }
            (None, _) => Condition::OwnFamily(kind),
        };
        // A family has one type, though conditions of several may name it.
        let taken = |family: &str| {
            let found = family::find(&***zone, family).ok().flatten();
            found.is_some_and(|family| {
                family::boundary_kind(&family).is_ok_and(|has| has.is_some_and(|has| has != kind))
            })
        };
        let condition = if matches!(condition, Condition::InFamily(family, _) if taken(family)) {
            Condition::Plain(kind)
        } else {
            condition
        };
        let written =
            zone.add_boundary(&boundary.name, condition, location, Points::list(&points[..]))?;
        if let (Condition::Plain(_), Some(family)) = (condition, &boundary.family) {
            written.add_family_name(family)?;
        }
        boundary.data.iter().try_for_each(|data| {
            let arrived =
                route.forward(team, data.components, &pick(&data.values, data.components, &saved));
            write_data(
                &written,
                kind,
                &data.path,
                data.components,
                &pick(&arrived, data.components, &arrivals),
            )
        })
    }
}

fn write_data(
    condition: &Writable<read::Boundary<'_>>,
    kind: BoundaryKind,
    path: &str,
    components: usize,
    values: &[f64],
) -> Result<()> {
    let [set, group, name] = path.split('/').collect::<Vec<_>>()[..] else {
        debug_assert_eq!(path, NORMALS);
        return condition.write_normals(
            ndarray::ArrayView2::from_shape((values.len() / components, components), values)
                .expect("the rows have that many values"),
        );
    };
    let kind = if kind == BoundaryKind::FamilySpecified { BoundaryKind::General } else { kind };
    let set = match condition.find(set)? {
        Some(existing) => Writable::of(read::DataSet::new(existing)?),
        None => condition.add_data_set(set, kind)?,
    };
    if group == "NeumannData" { set.add_neumann() } else { set.add_dirichlet() }?
        .write(name, values)
}
