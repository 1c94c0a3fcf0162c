//! Zones: their sizes, coordinates, sections and fields.

use super::boundaries;
use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::check::numbering::{Bounds, Numbering};
use crate::read::{Base, Fields, Node, Section, Zone};
use crate::sids::points::PointSet;
use crate::sids::{Dimensions, ElementType, Label, Location, View, ZoneKind, fields, grid};

pub(super) fn check_base(base: &Base<'_>, found: &mut Tallies) {
    let Dimensions { cell, physical } = base.dimensions;
    if cell > physical {
        found.at(
            Rule::NODE_MALFORMED,
            base,
            format_args!("has cells of dimension {cell} in a space of dimension {physical}"),
        );
    }
    if base.zones().next().is_none() && base.particle_zones().next().is_none() {
        found.at(Rule::CONTENT_EMPTY, base, "has no zone");
    }
    for zone in base.zones() {
        found.ok(Rule::NODE_MALFORMED, zone).iter().for_each(|zone| check_zone(zone, found));
    }
    for particles in base.particle_zones() {
        let Some(particles) = found.ok(Rule::NODE_MALFORMED, particles) else { continue };
        check_grids(&particles, Label::ParticleCoordinates, particles.count() > 0, found);
        for solution in particles.solutions().flatten() {
            check_fields(&solution, found);
            let bounds = Bounds::Indices(vec![particles.count()]);
            if let Ok(Some(PointSet { node, range: Some(range), .. })) = PointSet::under(&*solution)
                && let Some((rule, fault)) = bounds.fault(&range.begin).or(bounds.fault(&range.end))
            {
                found.at(rule, &node, format_args!("names {fault}"));
            }
        }
    }
}

fn check_zone(zone: &Zone<'_>, found: &mut Tallies) {
    check_sizes(zone, found);
    check_grids(zone, Label::GridCoordinates, true, found);
    let numbering = Numbering::of(zone);
    for section in zone.sections() {
        match found.ok(Rule::NODE_MALFORMED, section) {
            Some(section) if zone.kind() == ZoneKind::Structured => {
                found.at(Rule::NODE_MISPLACED, &section, "is a section of a structured zone")
            }
            Some(section) => check_section(&section, found),
            None => {}
        }
    }
    if zone.kind() == ZoneKind::Unstructured && numbering.complete {
        check_numbering(zone, &numbering, found);
        check_cell_count(zone, &numbering, found);
    }
    for group in zone.solutions().chain(zone.discrete_data()).flatten() {
        check_fields(&group, found);
        if let (Ok(None), Ok(location)) = (fields::shape(&*group), group.location())
            && !matches!(location, Location::Null | Location::UserDefined)
        {
            found.at(
                Rule::LOCATION_UNFIT,
                &group,
                format_args!("is at {location} and has no point set, so its arrays have no size"),
            );
        }
    }
    zone.subregions().flatten().for_each(|subregion| check_subregion(zone, &subregion, found));
    boundaries::check(zone, &numbering, found);
}

fn check_sizes(zone: &Zone<'_>, found: &mut Tallies) {
    let (vertices, cells, cell) =
        (zone.vertex_shape(), zone.cell_shape(), zone.sizes.dimensions.cell);
    let on_boundary =
        zone.values::<i64>().unwrap_or_default().get(2 * vertices.len()).copied().unwrap_or(0)
            as u64;
    let fault = match zone.kind() {
        ZoneKind::Structured if vertices.len() != cell => {
            format!("has {} indices in a base of cell dimension {cell}", vertices.len())
        }
        ZoneKind::Structured if vertices.iter().any(|&count| count < 2) => {
            format!("has {vertices:?} vertices, but needs 2 along each index")
        }
        ZoneKind::Structured
            if vertices.iter().zip(cells).any(|(vertices, cells)| vertices - 1 != *cells) =>
        {
            format!("has {vertices:?} vertices, but {cells:?} cells")
        }
        ZoneKind::Unstructured if cells[0] > 0 && vertices[0] <= cell as u64 => {
            format!("has {} vertices, too few for a cell of dimension {cell}", vertices[0])
        }
        ZoneKind::Unstructured if on_boundary > vertices[0] => {
            format!("has {on_boundary} boundary vertices among {}", vertices[0])
        }
        ZoneKind::Structured if on_boundary > 0 => {
            return found.at(
                Rule::ANNOTATION_MALFORMED,
                zone,
                "is structured, but counts boundary vertices",
            );
        }
        _ if zone.cell_count() == 0 => return found.at(Rule::CONTENT_EMPTY, zone, "has no cells"),
        _ => return,
    };
    found.at(Rule::ZONE_SIZE, zone, fault);
}

fn check_grids(zone: &Node<'_>, label: Label, required: bool, found: &mut Tallies) {
    let (grids, physical) = (
        zone.labelled(label),
        Dimensions::around(zone).map_or(1, |dimensions| dimensions.physical),
    );
    if grids.is_empty() && required {
        found.at(Rule::NODE_MISSING, zone, "has no coordinates");
    }
    for grid in grids.into_iter().flatten().filter_map(|grid| grid.fields().ok()) {
        let names = grid.names();
        let is_complete = |system: &[&str; 3]| {
            system[..physical].iter().all(|name| names.iter().any(|have| have == name))
        };
        // Any two Cartesian axes span a plane.
        let cartesian = names
            .iter()
            .filter(|name| grid::COORDINATE_SYSTEMS[0].contains(&name.as_str()))
            .count();
        if required && cartesian < physical && !grid::COORDINATE_SYSTEMS.iter().any(is_complete) {
            found.at(
                Rule::NODE_MISSING,
                &grid,
                format_args!(
                    "has the arrays {names:?}, which are no system of {physical} coordinates"
                ),
            );
        }
        if grid.data_type().is_some() {
            found.ok(Rule::ANNOTATION_MALFORMED, grid.expect_values::<f64>(&[2 * physical as u64]));
        }
        check_arrays(&grid, found);
    }
}

fn check_fields(group: &Fields<'_>, found: &mut Tallies) {
    if group.names().is_empty() {
        found.at(Rule::CONTENT_EMPTY, group, "has no arrays");
    }
    check_arrays(group, found);
}

pub(super) fn check_arrays(group: &Fields<'_>, found: &mut Tallies) {
    let Some(Some(shape)) = found.ok(Rule::NODE_MALFORMED, fields::shape(&**group)) else { return };
    for array in group.labelled(Label::DataArray).into_iter().flatten() {
        let sized = found.ok(Rule::ARRAY_SIZE, fields::check_size(&array, &shape)).is_some();
        // The same number of values in another arrangement would be scrambled.
        let proper = |shape: &[u64]| -> Vec<u64> {
            shape.iter().copied().filter(|&size| size != 1).collect()
        };
        if sized && shape.len() > 1 && array.shape() != shape {
            let scrambled =
                proper(&array.shape()).len() > 1 && proper(&array.shape()) != proper(&shape);
            found.at(
                if scrambled { Rule::ARRAY_SIZE } else { Rule::TYPE_UNEXPECTED },
                &array,
                format_args!("has the shape {:?}, not {shape:?}", array.shape()),
            );
        }
    }
}

fn check_subregion(zone: &Zone<'_>, subregion: &Fields<'_>, found: &mut Tallies) {
    let definitions = ["PointRange", "PointList", "BCRegionName", "GridConnectivityRegionName"];
    let given = definitions.iter().filter(|name| !matches!(subregion.find(name), Ok(None))).count();
    if given != 1 {
        return found.at(
            Rule::NODE_MALFORMED,
            subregion,
            format_args!("has {given} of {}, but needs exactly one", definitions.join(", ")),
        );
    }
    let stated = subregion
        .data_type()
        .and_then(|_| found.ok(Rule::NODE_MALFORMED, subregion.expect_sizes(&[1])))
        .map(|values| values[0]);
    let least = match Location::of(&**subregion) {
        Ok(Some(Location::EdgeCenter)) => 1,
        Ok(Some(Location::FaceCenter)) => 2,
        _ => 0,
    };
    match stated {
        Some(dimension) if dimension > zone.sizes.dimensions.cell as u64 => found.at(
            Rule::NODE_MALFORMED,
            subregion,
            format_args!("has the dimension {dimension}, more than its zone's"),
        ),
        Some(dimension)
            if dimension < least
                && PointSet::under(&**subregion).is_ok_and(|set| set.is_some()) =>
        {
            found.at(
                Rule::LOCATION_UNFIT,
                subregion,
                format_args!("has the dimension {dimension}, too low for its location"),
            );
        }
        _ => {}
    }
    check_arrays(subregion, found);
}

fn check_section(section: &Section<'_>, found: &mut Tallies) {
    let (header, node) = (&section.header, &**section);
    found.ok(Rule::NODE_MALFORMED, header.connectivity(node));
    if header.has_offsets {
        found.ok(Rule::NODE_MALFORMED, header.offsets(node));
    }
    found.ok(Rule::NODE_MALFORMED, section.parents().and_then(|_| section.parent_faces()));
    if let Some(sorted) = section
        .values::<i64>()
        .ok()
        .and_then(|header| header.get(1).copied())
        .filter(|sorted| *sorted as u64 > header.len)
    {
        found.at(
            Rule::ANNOTATION_MALFORMED,
            section,
            format_args!("counts {sorted} boundary elements among its {}", header.len),
        );
    }
    let (stamp, element_type) = (section.format_version(), header.element_type);
    // Under an old stamp, other readers ignore the offsets of a MIXED section and come to no harm.
    let harmless = header.has_offsets && element_type == ElementType::Mixed;
    if element_type.vertex_count().is_none()
        && header.has_offsets != stamp.promises_offsets()
        && !harmless
    {
        let (stored, version) = (if header.has_offsets { "with" } else { "without" }, stamp);
        found.at(
            Rule::STAMP_LAYOUT,
            section,
            format_args!(
                "holds {element_type} {stored} ElementStartOffset, against the stamp {version}"
            ),
        );
    }
}

fn check_numbering(zone: &Zone<'_>, numbering: &Numbering, found: &mut Tallies) {
    let (mut last, mut holder) = (0, "");
    for section in &numbering.sections {
        let first = section.header.first;
        if first < 1 {
            found.state(
                Rule::SECTIONS_OVERLAP,
                &section.path,
                format_args!("numbers its elements from {first}"),
            );
        } else if first <= last {
            found.state(
                Rule::SECTIONS_OVERLAP,
                &section.path,
                format_args!(
                    "shares the numbers {first} to {} with {holder}",
                    last.min(section.last())
                ),
            );
        } else if first - 1 > last {
            found.at(
                Rule::NUMBERING_GAP,
                zone,
                format_args!("has no elements {} to {}", last + 1, first - 1),
            );
        }
        if section.last() > last {
            (last, holder) = (section.last(), &section.path);
        }
    }
}

/// What MIXED sections hold is counted when they are read.
fn check_cell_count(zone: &Zone<'_>, numbering: &Numbering, found: &mut Tallies) {
    let (cell, declared) = (zone.sizes.dimensions.cell, zone.cell_count());
    if numbering.sections.is_empty() && declared > 0 {
        return found.at(
            Rule::NODE_MISSING,
            zone,
            format_args!("has {declared} cells, but no section"),
        );
    }
    for section in numbering
        .sections
        .iter()
        .filter(|section| section.header.element_type.dimension() > Some(cell))
    {
        found.state(
            Rule::CELLS_MISSING,
            &section.path,
            format_args!(
                "holds {} in a base of cell dimension {cell}",
                section.header.element_type
            ),
        );
    }
    let count = |dimension: Option<usize>| {
        let sections = numbering
            .sections
            .iter()
            .filter(|section| section.header.element_type.dimension() == dimension);
        sections.map(|section| section.header.len).fold(0, u64::saturating_add)
    };
    let (known, mixed) = (count(Some(cell)), count(None));
    if mixed == 0 && !has_implied_cells(zone, numbering) {
        compare_cell_count(zone, known, found);
    }
}

/// Whether the cells exist only as the parents of polygons.
pub(in crate::check) fn has_implied_cells(zone: &Zone<'_>, numbering: &Numbering) -> bool {
    let only_faces = numbering.sections.iter().all(|section| {
        section.header.element_type.dimension().is_some_and(|dimension| dimension < 3)
    });
    let with_parents = |section: Section<'_>| {
        section.element_type() == ElementType::Ngon
            && section.parents().is_ok_and(|parents| parents.is_some())
    };
    zone.sizes.dimensions.cell == 3 && only_faces && zone.sections().flatten().any(with_parents)
}

pub(in crate::check) fn compare_cell_count(zone: &Zone<'_>, held: u64, found: &mut Tallies) {
    let (declared, cell) = (zone.cell_count(), zone.sizes.dimensions.cell);
    let layers = |section: Section<'_>| {
        fields::rind(&*section).ok().filter(|_| {
            section.element_type().dimension().is_none_or(|dimension| dimension == cell)
        })
    };
    let rind = zone.sections().flatten().filter_map(layers).flatten().fold(0, u64::saturating_add);
    if held != declared && held.checked_sub(rind) != Some(declared) {
        let rule = if held < declared { Rule::CELLS_MISSING } else { Rule::CELLS_SURPLUS };
        found.at(rule, zone, format_args!("declares {declared} cells, but its sections hold {held} elements of dimension {cell}"));
    }
}
