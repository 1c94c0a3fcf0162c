//! The faces and lines that a picture shows, with their places and their colours.

use hashbrown::HashMap;

use super::Arguments;
use super::canvas::{Canvas, Corner};
use crate::error::{Result, error};
use crate::mesh::faces::Point;
use crate::read::{Node, Reader};
use crate::sids::boundary::BoundaryKind;
use crate::sids::points::PointSet;
use crate::sids::{ElementType, Label, Location, View, fields};
use crate::tools::outer_faces::{Face, Search, for_each_face};
use crate::tools::patches::{Patch, Patches};
use crate::tools::scratch::{Scratch, Table};
use crate::tools::selection::{Names, vector_of};
use crate::tools::streamed_zone::{StreamedZone, Wanted};

/// The group of the faces that are in no condition or section, and of the cells of a surface.
const OTHER: usize = 0;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Shape {
    group: u32,
    corners: u32,
}

pub(super) struct Scene {
    scratch: Scratch,
    shapes: Table<Shape>,
    /// For each corner of each shape, its position and its value.
    corners: Table<[f64; 4]>,
    /// The names in the legend, each with its number of shapes. Conditions of one family or name are one group.
    pub groups: Vec<(String, u64)>,
    pub hidden: Vec<String>,
    /// From 0.
    pub step: Option<usize>,
    pub bounds: [Point; 2],
    /// The lowest and the highest value, if a field is drawn.
    pub range: Option<[f64; 2]>,
}

/// A field's arrays in one zone. There are several if it is a vector.
struct Field<'a> {
    arrays: Vec<Node<'a>>,
    location: Location,
}

/// The shapes of one zone, before their corners have places.
struct Unplaced {
    /// Each vertex or cell with the position of the corner that needs it.
    vertices: Table<[u64; 2]>,
    cells: Table<[u64; 2]>,
}

impl Scene {
    pub fn read(source: &Reader, arguments: &Arguments) -> Result<Self> {
        let scratch = Scratch::default();
        let mut scene = Self {
            shapes: scratch.table(),
            corners: scratch.table(),
            scratch,
            groups: vec![("(no condition)".to_owned(), 0)],
            hidden: Vec::new(),
            step: None,
            bounds: [[f64::INFINITY; 3], [f64::NEG_INFINITY; 3]],
            range: None,
        };
        let zone_names = Names::new(&arguments.zone);
        let boundary_names = Names::new(&arguments.boundary);
        let field_names = Names::new(arguments.field.as_slice());
        let mut zones = Vec::new();
        for base in source.bases() {
            let base = base?;
            let count = base.steps().map_or(0, |steps| steps.len());
            let chosen = if count > 0 {
                arguments.step.among(count).map_err(|error| base.locate(error))?
            } else {
                Vec::new()
            };
            for zone in base.zones() {
                let zone = zone?;
                if zone_names.has(&zone.name()) | zone_names.has_path(&zone.path()[1..]) {
                    let step = chosen.iter().rposition(|&is_chosen| is_chosen);
                    scene.step = step.or(scene.step);
                    let field = Field::find(&zone, step, count, &field_names)?;
                    let zone = StreamedZone { step, ..StreamedZone::new(zone)? };
                    zones.push((Patches::chosen(&zone, &boundary_names)?, zone, field));
                }
            }
        }
        let found = zone_names
            .check_all_found("zone")
            .and_then(|()| boundary_names.check_all_found("boundary"));
        found
            .and_then(|()| field_names.check_all_found("field on vertices or cells"))
            .map_err(|error| source.root().locate(error))?;

        let is_far = |patch: &Patch<'_>| {
            patch.condition.as_ref().is_some_and(|condition| {
                condition.kind().is_ok_and(|kind| kind == BoundaryKind::Farfield)
            })
        };
        let has_body = zones.iter().any(|(patches, ..)| {
            patches.all.iter().any(|patch| patch.condition.is_some() && !is_far(patch))
        });
        let mut positions = HashMap::new();
        for (patches, zone, field) in &zones {
            let group_of = |patch: &Patch<'_>| {
                let name = patch
                    .family
                    .clone()
                    .filter(|family| family != "Unspecified")
                    .unwrap_or(patch.name.clone());
                if is_far(patch) && has_body && zone.dimension == 3 && boundary_names.is_empty() {
                    scene.hidden.push(name);
                    return None;
                }
                Some(*positions.entry(name.clone()).or_insert_with(|| {
                    scene.groups.push((name, 0));
                    scene.groups.len() - 1
                }))
            };
            let groups: Vec<Option<usize>> = patches.all.iter().map(group_of).collect();
            scene.add_zone(zone, patches, &groups, field.as_ref(), boundary_names.is_empty())?;
        }
        scene.hidden.sort();
        scene.hidden.dedup();
        scene.scratch.check()?;
        if scene.shapes.len() == 0 {
            return Err(source.root().locate(error!(NotFound, "has no cells or faces to draw")));
        }
        Ok(scene)
    }

    fn add_zone(
        &mut self,
        zone: &StreamedZone<'_>,
        patches: &Patches<'_>,
        groups: &[Option<usize>],
        field: Option<&Field<'_>>,
        is_whole: bool,
    ) -> Result<()> {
        let scratch = &self.scratch.clone();
        let mut unplaced = Unplaced { vertices: scratch.table(), cells: scratch.table() };
        let mut add = |group: usize, corners: &[usize], cell: Option<u64>| {
            self.shapes.push(Shape { group: group as u32, corners: corners.len() as u32 });
            self.groups[group].1 += 1;
            for &corner in corners {
                unplaced.vertices.push([corner as u64, self.corners.len()]);
                unplaced.cells.extend(cell.map(|cell| [cell, self.corners.len()]));
                self.corners.push([0.0, 0.0, 0.0, f64::NAN]);
            }
        };
        let is_on_cells = field.is_some_and(|field| field.location != Location::Vertex);
        let mut has_patches = false;
        patches.for_each_face(zone, scratch, is_on_cells, |patch, _, face| {
            has_patches = true;
            groups[patch].into_iter().for_each(|group| add(group, face.corners(), face.cell));
        })?;
        if is_whole && zone.dimension < 3 {
            zone.for_each_element(Wanted::Cells, |element| {
                if element.cell.is_some() && element.kind != ElementType::Nface {
                    add(OTHER, element.corners(), element.cell);
                }
            })?;
        } else if is_whole
            && !has_patches
            && (zone.grid.is_none()
                || zone.zone.connections().next().is_none()
                || patches.all.is_empty())
        {
            let add_outer = |face: &Face<'_>| {
                if face.sides == 1 {
                    add(OTHER, face.corners(), face.cell);
                }
            };
            for_each_face(zone, scratch, Search::Outer, add_outer)?;
        }
        if zone.dimension < 3 {
            "(cells)".clone_into(&mut self.groups[OTHER].0);
        }
        self.place(zone, unplaced, field)
    }

    /// Reads the positions and the values of a zone's corners.
    fn place(
        &mut self,
        zone: &StreamedZone<'_>,
        Unplaced { vertices, cells }: Unplaced,
        field: Option<&Field<'_>>,
    ) -> Result<()> {
        if vertices.len() == 0 {
            return Ok(());
        }
        let mut coordinates = zone.coordinates()?;
        let mut components = Vec::new();
        for array in field.iter().flat_map(|field| &field.arrays) {
            components.push(
                zone.values::<f64>(array, field.map_or(Location::Vertex, |field| field.location))?,
            );
        }
        let range = &mut self.range;
        let mut value_at = |item: u64| -> Result<f64> {
            let mut squares = 0.0;
            let mut value = f64::NAN;
            for component in &mut components {
                value = component.at(item)?;
                squares += value * value;
            }
            value = if components.len() > 1 { f64::sqrt(squares) } else { value };
            if value.is_finite() {
                *range =
                    Some(range.map_or([value; 2], |[low, high]| [low.min(value), high.max(value)]));
            }
            Ok(value)
        };
        let is_on_cells = field.is_some_and(|field| field.location != Location::Vertex);
        for [vertex, corner] in vertices.into_sorted() {
            let [x, y, z] = coordinates.at(vertex)?;
            self.corners
                .set(corner, [x, y, z, if is_on_cells { f64::NAN } else { value_at(vertex)? }]);
            for (axis, at) in [x, y, z].into_iter().enumerate().filter(|(_, at)| at.is_finite()) {
                self.bounds[0][axis] = self.bounds[0][axis].min(at);
                self.bounds[1][axis] = self.bounds[1][axis].max(at);
            }
        }
        if is_on_cells {
            for [cell, corner] in cells.into_sorted() {
                let [x, y, z, _] = self.corners.get(corner);
                self.corners.set(corner, [x, y, z, value_at(cell)?]);
            }
        }
        Ok(())
    }

    /// The position of each corner.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        self.corners.iter().map(|[x, y, z, _]| [x, y, z])
    }

    pub fn draw(&self, canvas: &mut Canvas) -> Result<()> {
        let mut corners = self.corners.iter();
        let mut polygon = Vec::new();
        for Shape { group, corners: count } in self.shapes.iter() {
            polygon.clear();
            polygon.extend(corners.by_ref().take(count as usize).map(|[x, y, z, value]| Corner {
                point: [x, y, z],
                // A part of the way from the lowest value to the highest.
                level: self.range.map_or(f64::NAN, |[low, high]| {
                    if high > low { (value - low) / (high - low) } else { value - low + 0.5 }
                }),
            }));
            let is_coloured = self.range.is_none() || count < 3;
            canvas.draw(
                &polygon,
                super::legend::colour_of(if is_coloured { group as usize } else { OTHER }),
            );
        }
        self.scratch.check()
    }
}

impl<'a> Field<'a> {
    /// The field at one of `count` steps.
    fn find(
        zone: &crate::read::Zone<'a>,
        step: Option<usize>,
        count: usize,
        names: &Names,
    ) -> Result<Option<Self>> {
        if names.is_empty() {
            return Ok(None);
        }
        let mut found = Vec::new();
        for solution in [Label::DiscreteData, Label::FlowSolution]
            .into_iter()
            .flat_map(|label| zone.labelled(label))
            .flatten()
        {
            let location = fields::location(&solution)?;
            if PointSet::under(&solution)?.is_some()
                || !matches!(location, Location::Vertex | Location::CellCenter)
            {
                continue;
            }
            let has = |name: &str| {
                names.has_path(name) | names.has_path(&format!("{}/{name}", solution.name()))
            };
            let arrays: Vec<Node<'a>> =
                solution.labelled(Label::DataArray).into_iter().flatten().collect();
            let mut chosen: Vec<Node<'a>> = arrays
                .iter()
                .filter(|array| names.has(&array.name()) | has(&array.name()))
                .cloned()
                .collect();
            chosen.truncate(1);
            if chosen.is_empty() {
                chosen = arrays
                    .into_iter()
                    .filter(|array| vector_of(&array.name()).is_some_and(has))
                    .collect();
            }
            if !chosen.is_empty() {
                found.push((solution.name(), Self { arrays: chosen, location }));
            }
        }
        let at_step = step.map(|step| zone.solutions_at(step)).transpose()?.unwrap_or_default();
        let pointed = found
            .iter()
            .position(|(name, _)| at_step.iter().any(|solution| solution.name() == *name));
        // Some producers have a solution for each step, but no pointer to it.
        let position = pointed
            .or(if found.len() == count { step } else { None })
            .unwrap_or(found.len().wrapping_sub(1));
        Ok(found.into_iter().nth(position).map(|(_, field)| field))
    }
}
