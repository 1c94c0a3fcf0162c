//! The shapes of an unstructured zone's cells.
//!
//! A piece whose vertices lie close together in the file reads them itself. Any other uses a
//! copy of the whole grid, if that fits in memory. If not, it sends a request for each corner to the
//! bucket of that vertex, and is measured when the replies are in. So the cost is linear whatever
//! the numbering.

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;

use super::crew::Crew;
use super::exchange::{Exchange, Outbox, Pool};
use super::mesh::Mesh;
use super::polyhedra::{PolygonOutbox, Polyhedra};
use super::shapes::{Facet, Turns, Verdict};
use super::vertices::{Fetcher, Grid, MOST_HELD, Point};
use crate::check::findings::Tallies;
use crate::read::{Elements, Reader};
use crate::sids::ElementType;

/// Replies are looked up in a table of this many vertices, which fits a processor's cache.
const VERTICES_A_BUCKET: u64 = MOST_HELD / 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Request {
    /// Within its bucket.
    vertex: u32,
    piece: u32,
    /// The position among the piece's vertex numbers.
    slot: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Reply {
    slot: u64,
    point: Point,
}

pub(super) struct Geometry<'a> {
    mesh: &'a Mesh<'a>,
    grid: Option<&'a Grid>,
    polyhedra: Option<&'a Polyhedra<'a>>,

    pool: &'a Pool,
    whole_grid: Option<Vec<Point>>,
    requests: Exchange<'a, Request>,
    turns: Mutex<Turns>,
}

pub(super) struct Measurer<'g, 'a> {
    geometry: &'g Geometry<'a>,
    fetcher: Option<Fetcher<'g>>,
    requests: Outbox<'g, 'a, Request>,
    polygons: Option<PolygonOutbox<'g, 'a>>,
    turns: Turns,
}

impl<'a> Geometry<'a> {
    pub fn new(
        crew: &Crew<'a>,

        mesh: &'a Mesh<'a>,
        grid: Option<&'a Grid>,
        polyhedra: Option<&'a Polyhedra<'a>>,
    ) -> Self {
        let requests =
            Exchange::new(crew, grid.map_or(0, |grid| grid.len().div_ceil(VERTICES_A_BUCKET)));
        let unloaded = Self {
            mesh,
            grid,
            polyhedra,
            pool: &crew.means.pool,
            whole_grid: None,
            requests,
            turns: Mutex::default(),
        };
        Self { whole_grid: unloaded.load_whole_grid(crew), ..unloaded }
    }

    pub fn worker<'g>(&'g self, file: &'g Reader) -> Measurer<'g, 'a> {
        let polygons = self.polyhedra.map(Polyhedra::polygon_outbox);
        Measurer {
            geometry: self,
            fetcher: self.grid.map(|grid| grid.open(file)),
            requests: self.requests.outbox(),
            polygons,
            turns: Turns::default(),
        }
    }

    /// Loads the grid, if a piece from the middle of the zone is scattered and there is room.
    fn load_whole_grid(&self, crew: &Crew<'_>) -> Option<Vec<Point>> {
        let (grid, file) = (self.grid?, crew.means.reader());
        let measured: Vec<_> = self
            .mesh
            .pieces
            .iter()
            .filter(|piece| self.wants(piece.section.header.element_type))
            .collect();
        // A rank with a small part of the cells would read far more of the grid than it needs.
        let sample =
            measured.get(measured.len() / 2).filter(|_| measured.len() >= 8 * crew.team.size())?;
        let mut elements = Elements::default();
        let is_local = sample
            .read(&file, &mut elements)
            .and_then(|()| grid.open(&file).load_around(elements.vertices()))
            .ok()?;
        if is_local || !self.pool.take(grid.len().saturating_mul(size_of::<Point>() as u64)) {
            return None;
        }
        let (mut fetcher, mut points) = (grid.open(&file), Vec::with_capacity(grid.len() as usize));
        for run in (0..grid.len())
            .step_by(VERTICES_A_BUCKET as usize)
            .map(|start| start..grid.len().min(start + VERTICES_A_BUCKET))
        {
            let loaded = fetcher.load(std::slice::from_ref(&run)).is_ok();
            points.extend(
                fetcher.points.iter().map(|point| if loaded { *point } else { [f64::NAN; 3] }),
            );
        }
        Some(points)
    }

    fn wants(&self, element_type: ElementType) -> bool {
        let measured = |dimension: usize| {
            dimension == self.mesh.dimension || (dimension == 2 && self.polyhedra.is_some())
        };
        element_type != ElementType::Nface && element_type.dimension().is_none_or(measured)
    }

    /// Calls `each` with the position, type, first slot and corners of the elements to measure.
    #[inline]
    fn for_each_wanted(
        &self,
        elements: &Elements<i64>,
        mut each: impl FnMut(usize, ElementType, usize, &[i64]),
    ) {
        let (mut slot, all_inside, mixed) = (
            0,
            self.mesh.has_all(elements.vertices()),
            elements.section_type == ElementType::Mixed,
        );
        for (k, (element_type, numbers)) in elements.iter().enumerate() {
            if (!mixed || self.wants(element_type)) && (all_inside || self.mesh.has_all(numbers)) {
                each(
                    k,
                    element_type,
                    slot,
                    &numbers[..element_type.corner_count().unwrap_or(numbers.len())],
                );
            }
            slot += numbers.len();
        }
    }

    /// Measures the pieces that had to wait. Collective.
    pub fn finish(mut self, crew: &Crew<'a>) {
        self.pool
            .give_back(self.whole_grid.take().map_or(0, |points| size_of_val(&points[..]) as u64));
        if let Some(grid) = self.grid {
            let replies = Exchange::<Reply>::new(crew, self.mesh.pieces.len() as u64);
            self.requests.deliver(crew);
            crew.deal_out(self.requests.len(), |own, buckets, _| {
                let (mut fetcher, mut outbox) = (grid.open(own), replies.outbox());
                for bucket in buckets {
                    let (start, mut loaded) = (bucket as u64 * VERTICES_A_BUCKET, None);
                    self.requests.drain(bucket, |requests| {
                        let run = start..grid.len().min(start + VERTICES_A_BUCKET);
                        let loaded = *loaded.get_or_insert_with(|| {
                            fetcher.load(std::slice::from_ref(&run)).is_ok()
                        });
                        for Request { vertex, piece, slot } in requests {
                            outbox.push(
                                *piece as usize,
                                Reply {
                                    slot: *slot,
                                    point: if loaded {
                                        fetcher.points[*vertex as usize]
                                    } else {
                                        [f64::NAN; 3]
                                    },
                                },
                            );
                        }
                    });
                }
            });
            replies.deliver(crew);
            crew.deal_out(self.mesh.pieces.len(), |own, jobs, found| {
                let (mut elements, mut points, mut measurer) =
                    (Elements::default(), Vec::<Point>::new(), self.worker(own));
                for job in jobs {
                    let mut read = None;
                    replies.drain(job, |replies| {
                        read.get_or_insert_with(|| {
                            self.mesh.pieces[job]
                                .read(own, &mut elements)
                                .map(|()| points.resize(elements.vertices().len(), [0.0; 3]))
                        });
                        replies.iter().for_each(|reply| {
                            points
                                .get_mut(reply.slot as usize)
                                .into_iter()
                                .for_each(|point| *point = reply.point)
                        });
                    });
                    if let Some(Ok(())) = read {
                        measurer.judge(job, &elements, |slot, _| points[slot], found);
                    }
                }
            });
        }
        self.turns.into_inner().report_the_few(crew);
    }
}

impl Measurer<'_, '_> {
    /// Measures a piece now, or asks for its vertices.
    pub fn measure(&mut self, piece: usize, elements: &Elements<i64>, found: &mut Tallies) {
        let geometry = self.geometry;
        if elements.is_empty() || !geometry.wants(elements.section_type) {
            return;
        }
        let mut fetcher = self.fetcher.take();
        match fetcher.as_mut().map(|fetcher| (fetcher.load_around(elements.vertices()), fetcher)) {
            Some((Ok(true), fetcher)) => {
                self.judge(piece, elements, |_, number| fetcher.point(number), found)
            }
            Some((Ok(false), fetcher)) => match &geometry.whole_grid {
                Some(all) => {
                    // Gathered in a loop of its own, so that many cache misses overlap.
                    fetcher.points.clear();
                    fetcher.points.extend(elements.vertices().iter().map(|&number| {
                        all.get((number as u64).wrapping_sub(1) as usize)
                            .copied()
                            .unwrap_or_default()
                    }));
                    self.judge(piece, elements, |slot, _| fetcher.points[slot], found);
                }
                None => self.request(piece, elements),
            },
            // Polyhedra can be closed, or not, without coordinates.
            _ if self.polygons.is_some() => {
                self.judge(piece, elements, |_, _| [f64::NAN; 3], found)
            }
            _ => {}
        }
        self.fetcher = fetcher;
    }

    fn request(&mut self, piece: usize, elements: &Elements<i64>) {
        self.geometry.for_each_wanted(elements, |_, _, first_slot, corners| {
            for (vertex, slot) in
                corners.iter().map(|&number| number as u64 - 1).zip(first_slot as u64..)
            {
                self.requests.push(
                    (vertex / VERTICES_A_BUCKET) as usize,
                    Request {
                        vertex: (vertex % VERTICES_A_BUCKET) as u32,
                        piece: piece as u32,
                        slot,
                    },
                );
            }
        });
    }

    /// `point` gives the coordinates for a slot and its vertex number.
    fn judge(
        &mut self,
        piece: usize,
        elements: &Elements<i64>,
        point: impl Fn(usize, i64) -> Point,
        found: &mut Tallies,
    ) {
        let (geometry, mesh, mut gathered) = (self.geometry, self.geometry.mesh, Vec::new());
        let piece = &mesh.pieces[piece];
        geometry.for_each_wanted(elements, |k, element_type, slot, corners| {
            let (index, number) = piece.element(k);
            let hexahedron: [Point; 8];
            let corner = |position: usize| point(slot + position, corners[position]);
            // A fixed count lets the loop unroll.
            let points: &[Point] = if corners.len() == 8 {
                hexahedron = std::array::from_fn(corner);
                &hexahedron
            } else {
                gathered.clear();
                gathered.extend((0..corners.len()).map(corner));
                &gathered
            };
            match &mut self.polygons {
                Some(polygons) if element_type.dimension() == Some(2) => {
                    polygons.add(index, corners, Facet::of(points))
                }
                _ => {
                    let verdict = Verdict::of(points, mesh.dimension, mesh.physical_dimension);
                    self.turns.record(
                        verdict,
                        &piece.section.path,
                        index,
                        || format!("element {number}"),
                        found,
                    );
                }
            }
        });
    }
}

impl Drop for Measurer<'_, '_> {
    fn drop(&mut self) {
        self.geometry.turns.lock().absorb(std::mem::take(&mut self.turns));
    }
}
