//! Shows where faults are: as a file of the offending cells, or as a list of positions.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use ndarray::ArrayView2;

use super::data::{Figure, Locator};
use super::marks::{Marks, Place, Sample};
use super::{Outcome, Rule};
use crate::comm::Serial;
use crate::error::Result;
use crate::mesh::faces::{Point, area_vector, cross, faces_of, length, mean, minus, plus, times};
use crate::read::{Base, Reader, Zone};
use crate::sids::{ElementType, Location};
use crate::tree::NodeId;
use crate::write::{Connectivity, Writable, Writer};

/// The most cells that are written for one rule.
pub(crate) const MOST_FAULTS: usize = 50_000;
const BASE: &str = "Faults";
/// A face is drawn with this fraction of its width as its height, and a vertex as that of its zone's.
const THICKNESS: f64 = 0.01;

/// What was written for one rule. The names of the fields are JSON keys.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct WrittenRule {
    pub rule: String,
    /// Its value in the field `Rule`.
    pub number: i32,
    pub cells: u64,
    /// Whether more cells break it.
    pub sampled: bool,
}

/// An offending cell, face or vertex.
struct Offender {
    /// The position of its zone among all of the file, from 1.
    zone: i32,
    /// Its element or vertex number. In a structured zone that is its lowest vertex's, from 1.
    number: i64,
    figure: Figure,
}

/// Reads the coordinates of what the checker has marked, on this rank alone.
pub(super) struct Offenders<'f> {
    file: &'f Reader,
    zones: HashMap<NodeId, (i32, Zone<'f>)>,
}

impl<'f> Offenders<'f> {
    pub fn in_file(file: &'f Reader) -> Self {
        let mut zones = HashMap::new();
        for (zone, number) in
            file.bases().flatten().flat_map(|base| base.zones().flatten()).zip(1..)
        {
            zones.entry(zone.id).or_insert((number, zone));
        }
        Self { file, zones }
    }

    /// Calls `each` with the offenders of one zone after another.
    fn by_zone(&self, sample: &Sample, mut each: impl FnMut(&Locator<'_>, Vec<Offender>)) {
        for marks in sample.marks.chunk_by(|a, b| a.zone == b.zone) {
            let Some((number, zone)) = self.zones.get(&marks[0].zone) else { continue };
            let places: Vec<Place> = marks.iter().map(|mark| mark.place).collect();
            Locator::with(zone, |locator| {
                let offender = |(place, figure): (&Place, Option<Figure>)| {
                    let own_number = match locator.numbers(*place)[..] {
                        [number] => number,
                        _ => place.position() as i64 + 1,
                    };
                    Some(Offender {
                        zone: *number,
                        number: own_number,
                        figure: with_finite_nodes(figure?)?,
                    })
                };
                let figures = locator.figures(self.file, &places);
                each(locator, places.iter().zip(figures).filter_map(offender).collect());
            });
        }
    }

    #[cfg(feature = "cli")]
    pub fn positions(&self, sample: &Sample) -> Vec<Point> {
        let mut positions = Vec::new();
        self.by_zone(sample, |_, offenders| {
            positions.extend(offenders.iter().map(|each| each.figure.centre()))
        });
        positions
    }

    /// Writes a base for each dimension of cells, and in it a zone for each rule.
    fn write(&self, marks: &mut Marks, rules: &[Rule], out: &Writer) -> Result<Vec<WrittenRule>> {
        let mut written = Vec::new();
        let mut first_dimension = None;
        for &rule in rules {
            let Some(sample) = marks.take(rule) else { continue };
            let mut by_dimension: BTreeMap<usize, Vec<Offender>> = BTreeMap::new();
            self.by_zone(&sample, |locator, offenders| {
                let dimension = locator.dimension().clamp(1, 3);
                let width = std::cell::LazyCell::new(|| locator.width(self.file));
                for mut offender in offenders {
                    offender.figure = as_cell(offender.figure, dimension, || *width);
                    by_dimension.entry(dimension).or_default().push(offender);
                }
            });
            let number = written.len() as i32 + 1;
            let mut cells = 0;
            for (dimension, offenders) in by_dimension.into_iter().rev() {
                let is_first = *first_dimension.get_or_insert(dimension) == dimension;
                let name = if is_first { BASE.into() } else { format!("{BASE}{dimension}D") };
                cells += offenders.len() as u64;
                write_zone(&out.base(&name, dimension, 3)?, rule, number, offenders)?;
            }
            if cells > 0 {
                let sampled = sample.highest_hash.is_some() || cells < sample.marks.len() as u64;
                written.push(WrittenRule { rule: rule.to_string(), number, cells, sampled });
            }
        }
        Ok(written)
    }
}

impl Outcome {
    /// Writes what breaks these rules into a new file, which has no zone if nothing does. Local.
    pub fn write_faults(&mut self, rules: &[Rule], path: &Path) -> Result<Vec<WrittenRule>> {
        let out = Writer::create(&Serial, path)?;
        let written = match self.reader_for_this_rank() {
            Some(file) => Offenders::in_file(&file).write(&mut self.marks, rules, &out)?,
            None => Vec::new(),
        };
        if written.is_empty() {
            out.base(BASE, 3, 3)?;
        }
        out.commit().map(|_| written)
    }
}

/// Whether a file that exists is empty, or holds nothing but the faults of an earlier check. Local.
#[cfg(feature = "cli")]
pub(crate) fn may_replace_with_faults(path: &Path) -> bool {
    let holds_faults = |file: Reader| {
        let is_ours = |base: Result<Base<'_>>| base.is_ok_and(|base| base.name().starts_with(BASE));
        file.bases().next().is_some() && file.bases().all(is_ours)
    };
    path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
        || Reader::open_serial(path).is_ok_and(holds_faults)
}

/// Puts the nodes that have no coordinates in the middle of the others, if there are any.
fn with_finite_nodes(mut figure: Figure) -> Option<Figure> {
    let is_finite = |node: &Point| node.iter().all(|part| part.is_finite());
    let known: Vec<Point> = figure.nodes.iter().copied().filter(is_finite).collect();
    let middle = Some(mean(&known)).filter(is_finite)?;
    figure.nodes.iter_mut().filter(|node| !is_finite(node)).for_each(|node| *node = middle);
    Some(figure)
}

/// ParaView shows only cells of the base's dimension, so anything else is drawn as such a cell.
fn as_cell(figure: Figure, dimension: usize, zone_width: impl FnOnce() -> f64) -> Figure {
    use ElementType::*;
    let own_dimension = figure.element_type.dimension().unwrap_or(0);
    let corners = figure.corners();
    let centre = figure.centre();
    let is_whole = match figure.element_type {
        Ngon => corners.len() >= 3,
        Nface => figure.face_sizes.iter().all(|size| *size >= 3),
        _ => true,
    };
    if own_dimension == dimension && is_whole {
        // VTK does not read every curved type.
        let element_type = match (figure.element_type, dimension, corners.len()) {
            (
                Ngon | Nface | Bar3 | Tri6 | Quad8 | Quad9 | Tetra10 | Penta15 | Penta18 | Hexa20
                | Hexa27,
                ..,
            ) => {
                return figure;
            }
            (_, 1, _) => Bar2,
            (_, 2, 3) => Tri3,
            (_, 2, _) => Quad4,
            (_, _, 4) => Tetra4,
            (_, _, 5) => Pyra5,
            (_, _, 6) => Penta6,
            _ => Hexa8,
        };
        return Figure::new(element_type, corners.to_vec());
    }
    let upward = match (dimension, own_dimension, corners) {
        (3, 2, [_, _, _, ..]) => {
            times(area_vector(corners), length(area_vector(corners)).sqrt().recip())
        }
        (2, _, &[from, to]) => {
            let edge = minus(to, from);
            let is_along_z = edge[2].abs() > edge[0].abs() + edge[1].abs();
            cross(if is_along_z { [1.0, 0.0, 0.0] } else { [0.0, 0.0, 1.0] }, edge)
        }
        _ => [f64::NAN; 3],
    };
    if length(upward).is_normal() {
        return cone(corners, plus(centre, times(upward, THICKNESS)));
    }
    let size = Some(THICKNESS * zone_width()).filter(|size| *size > 0.0).unwrap_or(THICKNESS);
    let (element_type, steps): (_, &[Point]) = match dimension {
        1 => (Bar2, &[[-1.0, 0.0, 0.0], [1.0, 0.0, 0.0]]),
        2 => (Tri3, &[[-1.0, -0.5, 0.0], [1.0, -0.5, 0.0], [0.0, 1.0, 0.0]]),
        _ => (Tetra4, &[[1.0, 1.0, 1.0], [-1.0, 1.0, -1.0], [1.0, -1.0, -1.0], [-1.0, -1.0, 1.0]]),
    };
    Figure::new(element_type, steps.iter().map(|step| plus(centre, times(*step, size / 2.0))))
}

fn cone(base: &[Point], apex: Point) -> Figure {
    use ElementType::{Nface, Pyra5, Tetra4, Tri3};
    if let Some(element_type) = [Tri3, Tetra4, Pyra5].get(base.len() - 2) {
        return Figure::new(*element_type, [base, &[apex]].concat());
    }
    let sides = crate::mesh::faces::edges(base).flat_map(|[from, to]| [from, to, apex]);
    let mut cone = Figure::new(Nface, base.iter().rev().copied().chain(sides));
    cone.face_sizes = [vec![base.len()], vec![3; base.len()]].concat();
    cone
}

/// Each cell has vertices of its own, so that a broken one does not spoil its neighbours.
fn write_zone(
    base: &Writable<Base<'_>>,
    rule: Rule,
    number: i32,
    offenders: Vec<Offender>,
) -> Result<()> {
    let has = |wanted: ElementType| offenders.iter().any(|each| each.figure.element_type == wanted);
    // Readers do not take polygons or polyhedra together with other cells.
    let (has_polygons, has_polyhedra) = (has(ElementType::Ngon), has(ElementType::Nface));
    let zones: Vec<i32> = offenders.iter().map(|each| each.zone).collect();
    let numbers: Vec<i64> = offenders.iter().map(|each| each.number).collect();
    let mut points: Vec<Point> = Vec::new();
    let mut types = Vec::new();
    let mut vertices: Vec<i64> = Vec::new();
    let mut polygon_offsets = vec![0];
    let mut polyhedron_offsets = vec![0];
    for Offender { figure, .. } in offenders {
        let first = points.len() as i64 + 1;
        if figure.element_type == ElementType::Nface {
            let mut known = HashMap::new();
            for node in &figure.nodes {
                vertices.push(*known.entry(node.map(f64::to_bits)).or_insert_with(|| {
                    points.push(*node);
                    points.len() as i64
                }));
            }
            for size in &figure.face_sizes {
                polygon_offsets.push(polygon_offsets[polygon_offsets.len() - 1] + size);
            }
        } else if has_polyhedra {
            points.extend(figure.corners());
            for face in faces_of(figure.corners().len()) {
                vertices.extend(face.iter().map(|&corner| first + corner as i64));
                polygon_offsets.push(vertices.len());
            }
        } else {
            points.extend(if has_polygons { figure.corners() } else { &figure.nodes[..] });
            vertices.extend(first..=points.len() as i64);
            polygon_offsets.push(vertices.len());
        }
        types.push(figure.element_type);
        polyhedron_offsets.push(polygon_offsets.len() - 1);
    }
    let zone =
        base.unstructured_zone(&rule.to_string(), points.len() as u64, types.len() as u64)?;
    zone.write_coordinates(ArrayView2::from(&points[..]))?;
    if has_polyhedra {
        zone.write_section("Faces", Connectivity::polygons(&polygon_offsets, &vertices))?;
        let faces: Vec<i64> = (1..polygon_offsets.len() as i64).collect();
        zone.write_section("Cells", Connectivity::polyhedra(&polyhedron_offsets, &faces))?;
    } else if has_polygons {
        zone.write_section("Cells", Connectivity::polygons(&polygon_offsets, &vertices))?;
    } else {
        zone.write_section("Cells", Connectivity::mixed(&types, &vertices))?;
    }
    zone.add_descriptor("Rule", &format!("{number}: {rule}. {}", rule.explanation()))?;
    let fields = zone.solution("Faults", Location::CellCenter)?;
    fields.write("Rule", &vec![number; types.len()])?;
    fields.write("Zone", &zones)?;
    fields.write("Number", &numbers)
}
