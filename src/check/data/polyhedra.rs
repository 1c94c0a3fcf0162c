//! Whether polyhedra close, and enclose a volume.
//!
//! Each polygon is reduced to a few sums over its edges. These meet the polyhedra's references in
//! the bucket of the polygon, and go on to the bucket of the polyhedron, where they must cancel.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};

use super::crew::Crew;
use super::exchange::{Exchange, Outbox};
use super::faces::{Face, Faces, Parents, Role, key_of};
use super::mesh::{Mesh, Piece};
use super::shapes::{Facet, Turns, Verdict};
use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::plan::mix;
use crate::read::Elements;
use crate::sids::ElementType;

const ELEMENTS_A_BUCKET: u64 = 1 << 14;
const SIDES_A_BUCKET: u64 = 1 << 17;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Polygon {
    /// Its own index; on the way to a polyhedron, the polyhedron's.
    index: u64,
    /// 0 if it has collapsed.
    key: u64,
    /// Cancels against the same edges in the other direction.
    directed_edges: u64,
    /// Cancels against the same edges in either direction.
    edges: u64,
    facet: Facet,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Reference {
    cell: u64,
    /// The polygon's position in its bucket.
    polygon: u32,
    reversed: u32,
}

pub(super) struct Polyhedra<'a> {
    mesh: &'a Mesh<'a>,
    polygons: Exchange<'a, Polygon>,
    references: Exchange<'a, Reference>,
}

pub(super) struct PolygonOutbox<'p, 'a>(Outbox<'p, 'a, Polygon>);

pub(super) struct ReferenceOutbox<'p, 'a>(&'a Mesh<'a>, Outbox<'p, 'a, Reference>);

impl PolygonOutbox<'_, '_> {
    pub fn add(&mut self, index: u64, corners: &[i64], facet: Facet) {
        let (key, distinct) = key_of(corners);
        let mut polygon = Polygon {
            index,
            key: if distinct < 3 { 0 } else { key },
            directed_edges: 0,
            edges: 0,
            facet,
        };
        for (&from, &to) in
            corners.iter().zip(corners.iter().cycle().skip(1)).filter(|(from, to)| from != to)
        {
            let edge = mix(mix(from.min(to) as u64) ^ from.max(to) as u64);
            polygon.directed_edges = polygon.directed_edges.wrapping_add(if from < to {
                edge
            } else {
                edge.wrapping_neg()
            });
            polygon.edges ^= edge;
        }
        self.0.push((index / ELEMENTS_A_BUCKET) as usize, polygon);
    }
}

impl ReferenceOutbox<'_, '_> {
    fn push(&mut self, polygon: u64, cell: u64, reversed: bool) {
        self.1.push(
            (polygon / ELEMENTS_A_BUCKET) as usize,
            Reference {
                cell,
                polygon: (polygon % ELEMENTS_A_BUCKET) as u32,
                reversed: reversed.into(),
            },
        );
    }

    pub fn add(
        &mut self,
        piece: &Piece<'_>,
        elements: &Elements<i64>,
        parents: Option<&Parents>,
        found: &mut Tallies,
    ) {
        let mesh = self.0;
        for (k, (element_type, faces)) in elements.iter().enumerate() {
            let index = piece.element(k).0;
            match parents.filter(|_| mesh.implied_cells.is_some()) {
                Some((cells, _)) if element_type == ElementType::Ngon => {
                    for (column, cell) in (0..2)
                        .map(|column| (column, cells[[k, column]]))
                        .filter(|(_, cell)| *cell != 0)
                    {
                        match mesh.parent_index(cell) {
                            Some(cell) => self.push(index, cell, column == 1),
                            None => {
                                found.item(Rule::PARENT_WRONG, &piece.section.path, index, || {
                                    format!(
                                        "element {} has the parent {cell}, which is no cell",
                                        piece.element(k).1
                                    )
                                })
                            }
                        }
                    }
                }
                _ if element_type == ElementType::Nface => {
                    faces.iter().for_each(|face| {
                        mesh.numbering
                            .find(face.wrapping_abs())
                            .into_iter()
                            .for_each(|(_, polygon)| self.push(polygon, index, *face < 0))
                    });
                }
                _ => {}
            }
        }
    }
}

impl<'a> Polyhedra<'a> {
    pub fn new(crew: &Crew<'a>, mesh: &'a Mesh<'a>) -> Self {
        let buckets = mesh.numbering.len().div_ceil(ELEMENTS_A_BUCKET);
        Self {
            mesh,
            polygons: Exchange::new(crew, buckets),
            references: Exchange::new(crew, buckets),
        }
    }

    pub fn polygon_outbox(&self) -> PolygonOutbox<'_, 'a> {
        PolygonOutbox(self.polygons.outbox())
    }

    pub fn reference_outbox(&self) -> ReferenceOutbox<'_, 'a> {
        ReferenceOutbox(self.mesh, self.references.outbox())
    }

    /// Also gives `faces` the polyhedra's sides, and returns how many polyhedra have any. Collective.
    pub fn finish(self, crew: &Crew<'a>, faces: Option<&Faces<'_>>) -> u64 {
        let (numbering, implied) = (self.mesh.numbering, self.mesh.implied_cells);
        let listed = numbering
            .sections
            .iter()
            .filter(|section| section.header.element_type == ElementType::Nface)
            .map(|section| section.stored.unwrap_or(0) / section.header.len);
        let faces_a_cell =
            listed.chain(implied.map(|cells| 2 * numbering.len() / cells.max(1))).fold(6, u64::max);
        let (cells_a_bucket, count) = ((SIDES_A_BUCKET / faces_a_cell).max(64), AtomicU64::new(0));
        let sides = Exchange::<Polygon>::new(
            crew,
            (numbering.len() + implied.unwrap_or(0)).div_ceil(cells_a_bucket),
        );
        self.polygons.deliver(crew);
        self.references.deliver(crew);
        crew.deal_out(self.polygons.len(), |_, buckets, _| {
            let (mut outbox, mut table) = (
                sides.outbox(),
                vec![Polygon::zeroed(); ELEMENTS_A_BUCKET.min(self.mesh.numbering.len()) as usize],
            );
            for bucket in buckets {
                // What is named but is no polygon, as may be in a MIXED section, leaves its cell open.
                table.fill(Polygon { edges: 1, ..Polygon::zeroed() });
                self.polygons.drain(bucket, |polygons| {
                    polygons.iter().for_each(|polygon| {
                        table[(polygon.index % ELEMENTS_A_BUCKET) as usize] = *polygon
                    })
                });
                self.references.drain(bucket, |references| {
                    for reference in references {
                        let mut side =
                            Polygon { index: reference.cell, ..table[reference.polygon as usize] };
                        if reference.reversed == 1 {
                            (side.directed_edges, side.facet) =
                                (side.directed_edges.wrapping_neg(), side.facet.reversed());
                        }
                        outbox.push((reference.cell / cells_a_bucket) as usize, side);
                    }
                });
            }
        });
        sides.deliver(crew);
        let means = crew.means;
        crew.deal_out(sides.len(), |_, buckets, found| {
            let (mut all, mut outbox) =
                (Vec::<Polygon>::new(), faces.map(|faces| faces.outbox(means)));
            for bucket in buckets {
                all.clear();
                sides.drain(bucket, |sides| all.extend_from_slice(sides));
                // A fixed order, so that the sums round alike on any number of ranks.
                all.sort_unstable_by_key(|side| (side.index, side.key, side.directed_edges));
                for cell in all.chunk_by(|a, b| a.index == b.index) {
                    self.judge(cell, found);
                    count.fetch_add(1, Relaxed);
                    let Some(outbox) = &mut outbox else { continue };
                    cell.iter().filter(|side| side.key != 0).for_each(|side| {
                        outbox.push(Face::anywhere(side.key), Role::Side, side.index, 0, false)
                    });
                    outbox.push(
                        Face::anywhere(
                            cell.iter().fold(0, |sum: u64, side| sum.wrapping_add(mix(side.key))),
                        ),
                        Role::Cell,
                        cell[0].index,
                        0,
                        false,
                    );
                }
            }
        });
        crew.total(count.into_inner())
    }

    fn judge(&self, sides: &[Polygon], found: &mut Tallies) {
        let (edges, directed_edges) = sides.iter().fold((0, 0u64), |(edges, directed), side| {
            (edges ^ side.edges, directed.wrapping_add(side.directed_edges))
        });
        let (index, facets) = (sides[0].index, sides.iter().map(|side| side.facet));
        let verdict = Facet::enclose(facets.clone());
        if (edges, directed_edges, verdict) == (0, 0, Verdict::Sound) {
            return;
        }
        let (path, name) = self.mesh.describe(index);
        match (edges, directed_edges) {
            (0, 0) => Turns::default().record(verdict, path, index, || name, found),
            (0, _) => found.item(Rule::FACE_SIGN, path, index, || {
                format!("{name} has faces that point both ways")
            }),
            _ if Facet::close_up(facets) => {
                Turns::default().record(verdict, path, index, || name.clone(), found);
                found.item(Rule::POLYHEDRON_HANGING, path, index, || {
                    format!("{name} has a hanging vertex")
                });
            }
            _ => found.item(Rule::POLYHEDRON_OPEN, path, index, || {
                format!("{name}, of {} faces, has an edge that only one of them has", sides.len())
            }),
        }
    }
}
