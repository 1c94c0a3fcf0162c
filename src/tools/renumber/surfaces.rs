//! Makes a zone of each chosen boundary, with the values on it.

use std::collections::BTreeSet;

use super::Request;
use super::choice::Overlap;
use super::elements::{ElementStore, NewSection, write_sections};
use super::numbering::Numbering;
use super::values::{Fills, Move, OldItems};
use super::zones::{ZoneBuilder, covers_the_zone, set_cell_dimension, unstructured_zone};
use crate::error::{Result, error};
use crate::read::{Node, Reader};
use crate::sids::points::PointSet;
use crate::sids::subregion::named_region;
use crate::sids::{ElementType, Label, Location, View, family, fields, time};
use crate::tools::convert::{Planner, Settings};
use crate::tools::outer_faces::location_of;
use crate::tools::patches::{Patch, Patches};
use crate::tools::scratch::{Scratch, Table};
use crate::tools::selection::Names;
use crate::tools::step_tables;
use crate::tree::{Draft, join};
use crate::write::Writer;

pub(super) struct Surfaces<'r> {
    request: &'r Request,
    scratch: Scratch,
    names: Names,
    /// The faces of the new zones, with their new nodes.
    store: ElementStore,
    /// The path of each new zone, with its section.
    zones: Vec<(String, NewSection)>,
}

/// The pairs of old and new positions of one surface, in any order.
struct Pairs {
    vertices: Table<[u64; 2]>,
    cells: Table<[u64; 2]>,
    /// In the point set of its condition.
    points: Table<[u64; 2]>,
}

impl<'r> Surfaces<'r> {
    pub fn new(request: &'r Request, scratch: &Scratch) -> Self {
        Self {
            request,
            scratch: scratch.clone(),
            names: Names::new(&request.boundaries),
            store: ElementStore::new(scratch),
            zones: Vec::new(),
        }
    }

    pub fn check_names(&self, source: &Reader) -> Result<()> {
        self.names.check_all_found("boundary").map_err(|error| source.root().locate(error))
    }

    /// Plans the surfaces of a base. `renamed` gets the name of each one's old zone, and its own.
    pub fn add<'a>(
        &mut self,
        planner: &mut Planner<'_, 'a>,
        numbering: &Numbering<'a, '_>,
        fills: &mut Fills<'a>,
        base: &Node<'a>,
        draft: &mut Draft,
        renamed: &mut Vec<(String, String)>,
    ) -> Result<()> {
        let scratch = &self.scratch.clone();
        let mut taken: BTreeSet<String> =
            draft.children.iter().map(|child| child.name.clone()).collect();
        for (source, old) in
            numbering.old.iter().enumerate().filter(|(_, old)| old.base == base.name())
        {
            let zone = &old.zone;
            let patches = Patches::chosen(zone, &self.names)?;
            if patches.all.is_empty() {
                continue;
            }
            if zone.dimension == 1 {
                return Err(zone.zone.locate(error!(
                    Unsupported,
                    "is 1-D, so its boundaries are points, and no surfaces"
                )));
            }
            let children = planner.children_of(&zone.zone)?;
            let has_values_on_cells = |child: &Node<'_>| {
                let is_on_cells = covers_the_zone(child)
                    && fields::location(child).is_ok_and(|at| at != Location::Vertex);
                child.is(Label::UserDefinedData)
                    || (is_on_cells && child.first(Label::DataArray).is_some())
            };
            let overlap = self
                .request
                .within
                .map(|bounds| Overlap::new(zone, &bounds, scratch))
                .transpose()?;

            // Each record has a patch, the position of one of its faces in `found`, and that face's point and cell.
            let mut found = ElementStore::new(scratch);
            let mut records = scratch.table::<[u64; 5]>();
            let conditions = patches.for_each_face(
                zone,
                scratch,
                children.iter().any(has_values_on_cells),
                |patch, point, face| {
                    if overlap.as_ref().is_none_or(|overlap| overlap.has(face.corners())) {
                        let position =
                            found.add(0, face.kind, face.nodes.iter().map(|&node| node as u64));
                        let order = point
                            .or(face.element.map(|(serial, _)| serial))
                            .or(face.cell)
                            .unwrap_or(0);
                        records.push([
                            patch as u64,
                            order,
                            position,
                            point.unwrap_or(u64::MAX),
                            face.cell.unwrap_or(u64::MAX),
                        ]);
                    }
                },
            )?;
            let mut records = records.into_sorted().peekable();
            while let Some(&[position, ..]) = records.peek() {
                let patch = &patches.all[position as usize];
                let faces = std::iter::from_fn(|| records.next_if(|record| record[0] == position))
                    .map(|[_, _, rest @ ..]| rest);
                let (section, mut pairs) = self.number(&found, faces);
                if patch.condition.as_ref().is_some_and(|condition| {
                    location_of(condition).is_ok_and(|at| at == Location::Vertex)
                }) {
                    let point_of = |[vertex, new]: [u64; 2]| {
                        Some([conditions.point_at(vertex, position as usize)?, new])
                    };
                    pairs.points.extend(pairs.vertices.iter().filter_map(point_of));
                }
                let in_many_zones = numbering.old.len() > 1;
                let name = family::choose_name(
                    &patch.name_as_zone(&zone.zone.name(), in_many_zones, &taken),
                    |name| !taken.contains(name),
                );
                let path = join(&join("/", &base.name()), &name);
                let mut builder = ZoneBuilder::new(planner, numbering, fills, source..source + 1);
                draft.children.push(plan_zone(
                    &mut builder,
                    source,
                    &children,
                    patch,
                    pairs,
                    &section,
                    &path,
                )?);
                set_cell_dimension(draft, zone.dimension - 1);
                renamed.push((zone.zone.name(), name.clone()));
                taken.insert(name);
                self.zones.push((path, section));
            }
        }
        Ok(())
    }

    /// Numbers the faces of one surface and their vertices. Each face is a position in `found`, a point and a cell.
    fn number(
        &mut self,
        found: &ElementStore,
        faces: impl Iterator<Item = [u64; 3]>,
    ) -> (NewSection, Pairs) {
        let mut pairs = Pairs {
            vertices: self.scratch.table(),
            cells: self.scratch.table(),
            points: self.scratch.table(),
        };
        let mut numbers = self.scratch.table::<u64>();
        let mut section = None;
        for ([position, point, cell], new) in faces.zip(0..) {
            let face = found.elements.get(position);
            let nodes = found.nodes_of(face).map(|vertex| {
                if numbers.get(vertex) == 0 {
                    pairs.vertices.push([vertex, pairs.vertices.len()]);
                    numbers.set(vertex, pairs.vertices.len());
                }
                numbers.get(vertex)
            });
            let stored = self.store.add(0, face.kind(), nodes);
            section
                .get_or_insert_with(|| NewSection::new("Faces".to_owned(), face.kind(), stored))
                .add(face);
            pairs.points.extend((point != u64::MAX).then_some([point, new]));
            pairs.cells.extend((cell != u64::MAX).then_some([cell, new]));
        }
        (section.unwrap_or_else(|| NewSection::new(String::new(), ElementType::Ngon, 0)), pairs)
    }

    pub fn write_sections(&self, out: &Writer, settings: &Settings) -> Result<()> {
        let element_at = |position: u64, nodes: &mut Vec<i64>| {
            let face = self.store.elements.get(position);
            nodes.extend(self.store.nodes_of(face).map(|node| node as i64));
            face.kind()
        };
        self.zones.iter().try_for_each(|(path, section)| {
            write_sections(out, path, std::slice::from_ref(section), settings, element_at)
        })
    }
}

/// `children` are those of the old zone.
fn plan_zone<'a>(
    builder: &mut ZoneBuilder<'_, '_, 'a, '_>,
    source: usize,
    children: &[Node<'a>],
    patch: &Patch<'a>,
    pairs: Pairs,
    section: &NewSection,
    path: &str,
) -> Result<Draft> {
    let vertex_count = pairs.vertices.len();
    let face_count = section.elements.end - section.elements.start;
    let has_all_cells = pairs.cells.len() == face_count;
    let mut zone = unstructured_zone(
        builder.planner,
        path.rsplit('/').next().unwrap_or_default(),
        vertex_count,
        face_count,
    );
    let mut sorted = |pairs: Table<[u64; 2]>| builder.fills.pairs.extend(pairs.into_sorted());
    let moves = [
        Move {
            pairs: sorted(pairs.vertices),
            old: OldItems::OfZone(source, Location::Vertex),
            new_len: vertex_count,
        },
        Move {
            pairs: sorted(pairs.cells),
            old: OldItems::OfZone(source, Location::CellCenter),
            new_len: face_count,
        },
    ];
    let points = sorted(pairs.points);
    let mut on_condition = Vec::new();
    for child in children {
        match child.sids_label() {
            Label::ZoneType
            | Label::Elements
            | Label::ZoneBC
            | Label::ZoneGridConnectivity
            | Label::FlowEquationSet => {}
            Label::FamilyName | Label::AdditionalFamilyName => {}
            Label::ZoneSubRegion => {
                let condition = patch.condition.as_ref().map(|condition| condition.path());
                if condition.is_some()
                    && named_region(child)?.map(|region| region.path()) == condition
                {
                    on_condition.push((child.name(), child.clone()));
                }
            }
            _ if PointSet::under(child)?.is_some() => {}
            Label::UserDefinedData => {
                builder.add_user_data(source, child, &moves, &mut zone, path)?
            }
            _ if covers_the_zone(child) => {
                if has_all_cells || fields::location(child)? == Location::Vertex {
                    builder.add_fields(source, child, &moves, &mut zone, path)?;
                }
            }
            _ => builder.copy(child, &mut zone, path)?,
        }
    }

    if let Some(condition) = &patch.condition {
        condition
            .first(Label::FamilyName)
            .map_or(Ok(()), |family| builder.copy(&family, &mut zone, path))?;
        for set in condition.labelled(Label::BCDataSet) {
            let set = set?;
            if PointSet::under(&set)?.is_none() {
                let groups = set.labelled(Label::BCData).into_iter().flatten();
                on_condition.extend(groups.map(|group| (set.name(), group)));
            }
        }
        let is_on_vertices = location_of(condition)? == Location::Vertex;
        let location = if is_on_vertices { Location::Vertex } else { Location::CellCenter };
        let count = condition.points()?.len();
        let how = Move {
            pairs: points,
            old: OldItems::Points(count),
            new_len: if is_on_vertices { vertex_count } else { face_count },
        };
        for (name, group) in on_condition {
            let name = family::choose_name(&name, |name| {
                zone.children.iter().all(|child| child.name != name)
            });
            let mut solution = Draft::group(&name, Label::FlowSolution).with([location.draft()]);
            builder.add_values(&group, &how, &mut solution, &join(path, &name))?;
            // A solution cannot hold one value for the whole boundary.
            let is_field = |child: &Draft| {
                child.content.array().is_some_and(|(_, shape)| shape == [how.new_len])
            };
            solution.children.retain(|child| {
                if child.label == Label::DataArray {
                    is_field(child)
                } else {
                    !child.name.ends_with("RegionName") && child.label != Label::FamilyName
                }
            });
            if solution.children.iter().any(|child| child.label == Label::DataArray) {
                zone.children.push(solution);
            }
        }
    }
    for tables in zone.children.iter_mut().filter(|child| child.label == Label::ZoneIterativeData) {
        // The subregions have become solutions.
        let mut free = (1..)
            .filter_map(|earlier| time::pointer_table_name(Label::FlowSolution.as_ref(), earlier));
        let names: Vec<String> = tables.children.iter().map(|table| table.name.clone()).collect();
        for table in tables
            .children
            .iter_mut()
            .filter(|table| table.name.starts_with(Label::ZoneSubRegion.usual_name()))
        {
            table.name = free.find(|name| !names.contains(name)).unwrap_or_default();
        }
    }
    step_tables::forget_missing_nodes(&mut zone);
    Ok(zone)
}
