//! Brings an unstructured zone's boundary conditions to the ranks that own their cells.

use super::assemble::Users;
use super::distribution::{Homes, read_at_home};
use super::matching::{Meeting, Rendezvous, side};
use super::pile::{BY_PARENT, CELL, NO_ELEMENT, Pile};
use super::{Boundary, BoundaryFace, Mesh};
use crate::comm::{Ragged, Team};
use crate::error::Result;
use crate::plan::even;
use crate::read::{self, Zone};
use crate::sids::{Location, View};

/// A boundary's number, and a position among its points.
type Tag = [u64; 2];

/// The lists that a boundary's data can go with, the likeliest first.
const LOCATIONS: [Location; 4] =
    [Location::FaceCenter, Location::EdgeCenter, Location::Vertex, Location::CellCenter];

struct Loader<'m, 'z> {
    team: &'m Team,
    mesh: &'m Mesh,
    users: &'m Users,
    conditions: Vec<read::Boundary<'z>>,
    /// The conditions, and then a boundary for each section.
    boundaries: Vec<Boundary>,
    /// For each boundary and each of its lists, the point of each entry.
    points: Vec<[Vec<u64>; 4]>,
}

/// Collective.
pub(super) fn load(
    zone: &Zone<'_>,
    mesh: &Mesh,
    pile: &mut Pile<'_>,
    users: &Users,
) -> Result<Vec<Boundary>> {
    let (team, conditions) = (zone.team(), zone.boundaries().collect::<Result<Vec<_>>>()?);
    let sections = pile.sections.iter().map(|placed| Ok(Boundary::empty(placed.section.name())));
    let boundaries: Vec<Boundary> =
        team.agree_on_result(conditions.iter().map(Boundary::of).chain(sections).collect())?;
    let mut loader = Loader {
        team,
        mesh,
        users,
        points: vec![Default::default(); boundaries.len()],
        conditions,
        boundaries,
    };

    let (mut elements, mut vertices) = (Vec::<(i64, Tag)>::new(), Vec::<(i64, Tag)>::new());
    for (condition, number) in loader.conditions.iter().zip(0..) {
        let (points, location) = team.agree_on_result(
            condition.points().and_then(|points| Ok((points, condition.location()?))),
        )?;
        // A range can be far longer than the file.
        let most = if location == Location::Vertex {
            users.total
        } else {
            pile.sections.iter().map(|placed| placed.section.len()).sum()
        };
        if points.components() != 1 || (points.point_range().is_some() && points.len() > most) {
            return Err(points.invalid(format_args!(
                "names {} points of {} indices, in a zone that has {most}",
                points.len(),
                points.components()
            )));
        }
        let own = read_at_home::<i64>(&points)?
            .into_iter()
            .zip(even(points.len(), team.rank(), team.size()).map(|point| [number, point]));
        if location == Location::Vertex { vertices.extend(own) } else { elements.extend(own) }
    }
    loader.place_elements(pile, &elements, &mut vertices)?;
    loader.place_vertices(&vertices)?;
    loader.finish()
}

impl Loader<'_, '_> {
    fn place_elements(
        &mut self,
        pile: &mut Pile<'_>,
        named: &[(i64, Tag)],
        vertices: &mut Vec<(i64, Tag)>,
    ) -> Result<()> {
        let numbers: Vec<i64> = named.iter().map(|(number, _)| *number).collect();
        let answers = pile.look_up(&numbers, |lower| lower.conditions = 1);
        let face_dimension = self.mesh.cells.dimension() - 1;
        let (mut faces, mut edges, mut cells, mut stray) =
            (Vec::new(), Vec::new(), Vec::new(), Ok(()));
        let mut by_parent = Vec::new();
        for (&(number, tag), answer) in named.iter().zip(answers.rows()) {
            match answer[0] {
                NO_ELEMENT => {
                    stray = stray.and(Err(self.conditions[tag[0] as usize]
                        .invalid(format_args!("names element {number}, which is in no section"))))
                }
                CELL => cells.push((answer[1] as u64, tag)),
                BY_PARENT => by_parent.push(([answer[1], answer[2]], tag, number)),
                dimension if dimension == face_dimension => faces.push((&answer[1..], tag, number)),
                1 => edges.push((&answer[1..], tag)),
                _ => vertices.push((answer[1] as i64 + 1, tag)),
            }
        }
        self.team.agree_on_result(stray)?;
        // Between polyhedra every face is an element, so only the outer ones make a boundary.
        let is_loose = |(_, lower): &(usize, &super::pile::Lower)| {
            [face_dimension, BY_PARENT].contains(&lower.dimension)
                && lower.conditions == 0
                && lower.cells < 2
        };
        for (position, lower) in pile.lower.iter().enumerate().filter(is_loose) {
            let section = pile.section_of(lower.number).unwrap_or(0);
            let (corners, tag) = (
                pile.corners.row(position),
                [(self.conditions.len() + section) as u64, lower.number as u64],
            );
            match lower.dimension {
                BY_PARENT => by_parent.push(([corners[0], corners[1]], tag, lower.number)),
                _ => faces.push((corners, tag, lower.number)),
            }
        }
        self.place_faces(pile, &faces)?;
        self.place_by_parent(pile, &by_parent)?;
        self.place_edges(&edges);
        self.place_cells(&cells);
        Ok(())
    }

    fn place_faces(&mut self, pile: &Pile<'_>, faces: &[(&[usize], Tag, i64)]) -> Result<()> {
        let rendezvous =
            Rendezvous::new(self.team, self.mesh, self.users, faces.len(), |face| faces[face].0);
        let tags =
            rendezvous.carry(self.team, &faces.iter().map(|(_, tag, _)| *tag).collect::<Vec<_>>());
        let (mut sides, matched) = rendezvous.find_cells(self.team, self.mesh, faces.len());
        let lost = matched.iter().position(|matched| !matched).map(|face| {
            let (corners, [boundary, _], number) = faces[face];
            let corners: Vec<usize> = corners.iter().map(|id| id + 1).collect();
            let named = self.conditions.get(boundary as usize).map_or(String::new(), |condition| format!(", which {} names,", condition.name()));
            let section = &pile.sections[pile.section_of(number).unwrap_or(0)].section;
            section.invalid(format_args!("is not sound: element {number}{named} has the corners {corners:?}, and is a face of no cell"))
        });
        self.team.agree_on_result(lost.map_or(Ok(()), Err))?;
        sides.sort_unstable_by_key(|&(arrival, side)| (tags[arrival], side));
        for (arrival, side) in sides {
            self.enter(tags[arrival], Location::FaceCenter).faces.push(side);
        }
        Ok(())
    }

    fn place_by_parent(
        &mut self,
        pile: &mut Pile<'_>,
        faces: &[([usize; 2], Tag, i64)],
    ) -> Result<()> {
        let parents: Vec<i64> = faces.iter().map(|([parent, _], ..)| *parent as i64).collect();
        let answers = pile.look_up(&parents, |_| {});
        let lost = |number: i64| {
            let section = &pile.sections[pile.section_of(number).unwrap_or(0)].section;
            section.invalid(format_args!("is not sound: element {number} has no vertices, and its parent data names no face of a cell"))
        };
        let find = |(&([_, face], [boundary, point], number), answer): (
            &([usize; 2], Tag, i64),
            &[usize],
        )| match *answer {
            [CELL, id] => Ok((id as u64, [boundary, point, face as u64, number as u64])),
            _ => Err(lost(number)),
        };
        let named: Vec<_> =
            self.team.agree_on_result(faces.iter().zip(answers.rows()).map(find).collect())?;
        let (all, mut sound) = (&self.mesh.cell_distribution, Ok(()));
        for (cell, arrived) in
            self.hand_over(&named, &all.ids()[..all.owned()], all.total()).rows().enumerate()
        {
            for &[boundary, point, face, number] in arrived {
                if face >= self.mesh.cells.at(cell).face_count() as u64 {
                    sound = sound.and(Err(lost(number as i64)));
                }
                let side = BoundaryFace { cell, face: face as usize, is_second_side: false };
                self.enter([boundary, point], Location::FaceCenter).faces.push(side);
            }
        }
        self.team.agree_on_result(sound)
    }

    fn place_edges(&mut self, edges: &[(&[usize], Tag)]) {
        let rendezvous =
            Rendezvous::new(self.team, self.mesh, self.users, edges.len(), |edge| edges[edge].0);
        let tags =
            rendezvous.carry(self.team, &edges.iter().map(|(_, tag)| *tag).collect::<Vec<_>>());
        let mut used =
            vec![false; if tags.is_empty() { 0 } else { self.mesh.vertex_distribution.len() }];
        let own_cells = self.mesh.cells.iter().take(if tags.is_empty() {
            0
        } else {
            self.mesh.cell_distribution.owned()
        });
        own_cells.flat_map(|cell| cell.vertices()).for_each(|&vertex| used[vertex] = true);
        for (ends, tag) in rendezvous.arrived.rows().zip(tags) {
            if let [from, to] = *ends
                && used[from]
                && used[to]
            {
                self.enter(tag, Location::EdgeCenter).edges.push([from, to]);
            }
        }
    }

    /// Hands each tag to the ranks that have its item, by way of the item's home. Collective.
    fn hand_over<T: bytemuck::Pod + Default>(
        &self,
        named: &[(u64, T)],
        local_ids: &[u64],
        total: u64,
    ) -> Ragged<T> {
        let mut any = [named.len() as i64];
        self.team.max(&mut any);
        if any[0] == 0 {
            return Ragged::default();
        }
        let (ids, tags): (Vec<u64>, Vec<T>) = named.iter().copied().unzip();
        let homes = Homes::of(self.team, &ids, total);
        let arrived = homes.route.forward(self.team, 1, &tags);
        let at_home = Ragged::grouped(
            homes.len(),
            homes.positions.iter().map(|&position| position as usize).zip(arrived.iter().copied()),
        );
        let asking = Homes::of(self.team, local_ids, total);
        asking.route.backward_lists(
            self.team,
            &asking
                .positions
                .iter()
                .map(|&position| at_home.row(position as usize).iter().copied())
                .collect(),
        )
    }

    fn place_cells(&mut self, cells: &[(u64, Tag)]) {
        let all = &self.mesh.cell_distribution;
        for (cell, tags) in
            self.hand_over(cells, &all.ids()[..all.owned()], all.total()).rows().enumerate()
        {
            tags.iter().for_each(|&tag| self.enter(tag, Location::CellCenter).cells.push(cell));
        }
    }

    fn place_vertices(&mut self, named: &[(i64, Tag)]) -> Result<()> {
        let (mesh, total) = (self.mesh, self.users.total);
        let stray = named.iter().find(|(number, _)| (*number as u64).wrapping_sub(1) >= total);
        self.team.agree_on_result(stray.map_or(Ok(()), |(number, tag)| {
            Err(self.conditions[tag[0] as usize]
                .invalid(format_args!("names vertex {number} of {total}")))
        }))?;
        let named: Vec<(u64, Tag)> =
            named.iter().map(|&(number, tag)| (number as u64 - 1, tag)).collect();
        let (ids, mut candidates) = (mesh.vertex_distribution.ids(), Vec::new());
        let tags = self.hand_over(&named, ids, total);
        for (vertex, tags) in tags.rows().enumerate() {
            tags.iter().for_each(|&tag| self.enter(tag, Location::Vertex).vertices.push(vertex));
        }
        let least = if tags.values.is_empty() { usize::MAX } else { mesh.cells.dimension() };
        for (cell, face) in
            mesh.faces_within(|vertex| vertex < tags.len() && !tags.row(vertex).is_empty(), least)
        {
            let corners = mesh.cells.at(cell).face(face);
            let mut common: Vec<u64> = corners
                .clone()
                .take(1)
                .flat_map(|first| tags.row(first))
                .map(|[boundary, _]| *boundary)
                .collect();
            common.sort_unstable();
            common.dedup();
            common.retain(|boundary| {
                corners
                    .clone()
                    .all(|corner| tags.row(corner).iter().any(|[other, _]| other == boundary))
            });
            let has_collapsed = super::faces::wide_key(corners, least).is_none();
            candidates.extend(
                common
                    .into_iter()
                    .filter(|_| !has_collapsed)
                    .map(|boundary| (boundary as usize, cell, face)),
            );
        }
        let sides = candidates.iter().map(|&(boundary, cell, face)| {
            side(mesh.cells.at(cell).face(face).map(|corner| ids[corner] as usize), boundary, 0)
        });
        let groups = Meeting::new(self.team, &sides.collect::<Vec<_>>()).groups;
        for ((boundary, cell, face), _) in
            candidates.into_iter().zip(groups).filter(|(_, group)| group.size == 1)
        {
            self.boundaries[boundary].faces.push(BoundaryFace {
                cell,
                face,
                is_second_side: false,
            });
        }
        Ok(())
    }

    /// Records the point of an entry that the caller is about to add to one of a boundary's lists.
    fn enter(&mut self, [boundary, point]: Tag, list: Location) -> &mut Boundary {
        self.points[boundary as usize]
            [LOCATIONS.iter().position(|&known| known == list).unwrap_or(0)]
        .push(point);
        &mut self.boundaries[boundary as usize]
    }

    fn finish(mut self) -> Result<Vec<Boundary>> {
        let mut lens: Vec<u64> =
            self.points.as_flattened().iter().map(|points| points.len() as u64).collect();
        self.team.sum(&mut lens);
        let mut kept = Vec::new();
        for (number, (mut boundary, lens)) in std::mem::take(&mut self.boundaries)
            .into_iter()
            .zip(lens.chunks(LOCATIONS.len()))
            .enumerate()
        {
            let list = lens.iter().position(|&len| len > 0);
            boundary.location = LOCATIONS[list.unwrap_or(0)];
            match self.conditions.get(number) {
                Some(condition) => {
                    // Faces that only follow from vertices have no points, and so no data.
                    boundary.faces.truncate(if list == Some(0) {
                        self.points[number][0].len()
                    } else {
                        usize::MAX
                    });
                    boundary.load_data(condition, &self.points[number][list.unwrap_or(0)])?;
                }
                None if list.is_none() => continue,
                None => {}
            }
            kept.push(boundary);
        }
        Ok(kept)
    }
}
