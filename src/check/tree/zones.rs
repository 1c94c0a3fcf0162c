//! Zones: their sizes, coordinates, sections and fields.

use super::arrays::check_arrays;
use super::{boundaries, point_sets};
use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::check::numbering::{Bounds, Numbering, has_implied_cells};
use crate::read::{Base, Fields, Node, Section, Zone};
use crate::sids::points::PointSet;
use crate::sids::subregion::Reference;
use crate::sids::{Dimensions, ElementType, Label, Location, View, ZoneKind, fields, grid};

/// The advice for elements of a higher dimension than the cells of their base.
pub(in crate::check) const OTHER_DIMENSION: &str =
    "Correct the base's cell dimension, or the type of the elements.";

pub(super) fn check_base(base: &Base<'_>, found: &mut Findings) {
    let Dimensions { cell, physical } = base.dimensions;
    if cell > physical {
        found.report(
            Rule::NODE_MALFORMED,
            base,
            format_args!("has cells of dimension {cell} in a space of dimension {physical}"),
        );
    }
    if base.zones().next().is_none() && base.particle_zones().next().is_none() {
        found.report(Rule::CONTENT_EMPTY, base, "has no zone");
    }
    for zone in base.zones() {
        found
            .ok_or_report(Rule::NODE_MALFORMED, zone)
            .iter()
            .for_each(|zone| check_zone(zone, found));
    }
    for particles in base.particle_zones() {
        let Some(particles) = found.ok_or_report(Rule::NODE_MALFORMED, particles) else { continue };
        let need =
            if particles.count() > 0 { Coordinates::Required } else { Coordinates::Optional };
        check_grids(&particles, Label::ParticleCoordinates, need, found);
        for solution in particles.solutions().flatten() {
            check_fields(&solution, found);
            let bounds = Bounds::Indices(vec![particles.count()]);
            if let Ok(Some(PointSet { node, range: Some(range), .. })) = PointSet::under(&*solution)
                && let Some((rule, fault)) = bounds.fault(&range.begin).or(bounds.fault(&range.end))
            {
                found.report(rule, &node, format_args!("names {fault}"));
            }
        }
    }
}

fn check_zone(zone: &Zone<'_>, found: &mut Findings) {
    check_sizes(zone, found);
    check_grids(zone, Label::GridCoordinates, Coordinates::Required, found);
    let numbering = Numbering::of(zone);
    for section in zone.sections() {
        match found.ok_or_report(Rule::NODE_MALFORMED, section) {
            Some(section) if zone.kind() == ZoneKind::Structured => found.report(
                Rule::NODE_MISPLACED,
                &section,
                advised(
                    "is a section of a structured zone",
                    "Remove it, or correct the zone's type.",
                ),
            ),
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
        if let Ok(None) = fields::shape(&*group)
            && let Ok(location) = group.location()
            && !matches!(location, Location::Null | Location::UserDefined)
        {
            found.report(
                Rule::LOCATION_UNFIT,
                &group,
                format_args!("is at {location} and has no point set, so its arrays have no size"),
            );
        }
    }
    zone.subregions().flatten().for_each(|subregion| check_subregion(zone, &subregion, found));
    point_sets::check(zone, &numbering, found);
    boundaries::check(zone, found);
}

fn check_sizes(zone: &Zone<'_>, found: &mut Findings) {
    let vertices = zone.vertex_shape();
    let cells = zone.cell_shape();
    let cell = zone.sizes.dimensions.cell;
    let on_boundary =
        zone.values::<i64>().unwrap_or_default().get(2 * vertices.len()).copied().unwrap_or(0)
            as u64;
    let fault = match zone.kind() {
        ZoneKind::Structured if vertices.len() != cell => {
            let text = format!("has {} indices in a base of cell dimension {cell}", vertices.len());
            let advice =
                "Move the zone to a base of its own dimension, or correct that of this one.";
            return found.report(Rule::ZONE_SIZE, zone, advised(text, advice));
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
            return found.report(
                Rule::ANNOTATION_MALFORMED,
                zone,
                advised("is structured, but counts boundary vertices", "Set that count to 0."),
            );
        }
        _ if zone.cell_count() == 0 => {
            return found.report(Rule::CONTENT_EMPTY, zone, "has no cells");
        }
        _ => return,
    };
    found.report(Rule::ZONE_SIZE, zone, fault);
}

#[derive(PartialEq, Eq)]
enum Coordinates {
    Required,
    /// A particle zone without particles needs none.
    Optional,
}

fn check_grids(zone: &Node<'_>, label: Label, need: Coordinates, found: &mut Findings) {
    let required = need == Coordinates::Required;
    let grids = zone.labelled(label);
    let physical = Dimensions::around(zone).map_or(1, |dimensions| dimensions.physical);
    if grids.is_empty() && required {
        found.report(Rule::NODE_MISSING, zone, "has no coordinates");
    }
    for grid in grids.into_iter().flatten().filter_map(|grid| grid.fields().ok()) {
        let names = grid.names();
        let is_complete = |system: &[&str; 3]| {
            system[..physical].iter().all(|name| names.iter().any(|have| have == name))
        };
        // Any two Cartesian axes span a plane.
        let cartesian =
            names.iter().filter(|name| grid::CARTESIAN.contains(&name.as_str())).count();
        if required && cartesian < physical && !grid::COORDINATE_SYSTEMS.iter().any(is_complete) {
            found.report(
                Rule::NODE_MISSING,
                &grid,
                format_args!(
                    "has the arrays {names:?}, which are no system of {physical} coordinates"
                ),
            );
        }
        if grid.data_type().is_some() {
            found.ok_or_report(
                Rule::ANNOTATION_MALFORMED,
                grid.expect_values::<f64>(&[2 * physical as u64]),
            );
        }
        check_arrays(&grid, found);
    }
}

fn check_fields(group: &Fields<'_>, found: &mut Findings) {
    if group.names().is_empty() {
        found.report(Rule::CONTENT_EMPTY, group, "has no arrays");
    }
    check_arrays(group, found);
}

fn check_subregion(zone: &Zone<'_>, subregion: &Fields<'_>, found: &mut Findings) {
    let definitions = [
        "PointRange",
        "PointList",
        Reference::Boundary.descriptor_name(),
        Reference::Connection.descriptor_name(),
    ];
    let given = definitions.iter().filter(|name| !matches!(subregion.find(name), Ok(None))).count();
    if given != 1 {
        return found.report(
            Rule::NODE_MALFORMED,
            subregion,
            format_args!("has {given} of {}, but needs exactly one", definitions.join(", ")),
        );
    }
    let zone_dimension = zone.sizes.dimensions.cell as u64;
    let stated = match subregion.data_type() {
        Some(_) => found
            .ok_or_report(Rule::NODE_MALFORMED, subregion.expect_sizes(&[1]))
            .map(|values| values[0]),
        None => None,
    };
    let least = match Location::of(&**subregion) {
        Ok(Some(Location::EdgeCenter)) => 1,
        Ok(Some(Location::FaceCenter)) => 2,
        _ => 0,
    };
    match stated {
        Some(dimension) if dimension > zone_dimension => found.report(
            Rule::NODE_MALFORMED,
            subregion,
            format_args!("has the dimension {dimension}, more than its zone's {zone_dimension}"),
        ),
        Some(dimension)
            if dimension < least
                && PointSet::under(&**subregion).is_ok_and(|set| set.is_some()) =>
        {
            found.report(
                Rule::LOCATION_UNFIT,
                subregion,
                advised(
                    format_args!(
                        "has the dimension {dimension}, but its location needs at least {least}"
                    ),
                    "Correct the dimension or the location.",
                ),
            );
        }
        _ => {}
    }
    check_arrays(subregion, found);
}

fn check_section(section: &Section<'_>, found: &mut Findings) {
    let header = &section.header;
    let node = &**section;
    found.ok_or_report(Rule::NODE_MALFORMED, header.connectivity(node));
    if header.has_offsets {
        found.ok_or_report(Rule::NODE_MALFORMED, header.offsets(node));
    }
    found
        .ok_or_report(Rule::NODE_MALFORMED, section.parents().and_then(|_| section.parent_faces()));
    if let Ok(values) = section.values::<i64>()
        && let Some(&sorted) = values.get(1)
        && sorted as u64 > header.len
    {
        found.report(
            Rule::ANNOTATION_MALFORMED,
            section,
            advised(
                format_args!("counts {sorted} boundary elements among its {}", header.len),
                "Correct that count, or set it to 0.",
            ),
        );
    }
    let version = section.format_version();
    let element_type = header.element_type;
    // In a file of an old version, other readers ignore the offsets of a MIXED section,
    // which does no harm.
    let harmless = header.has_offsets && element_type == ElementType::Mixed;
    if element_type.vertex_count().is_none()
        && header.has_offsets != version.promises_offsets()
        && !harmless
    {
        let stored = if header.has_offsets { "with" } else { "without" };
        found.report(
            Rule::STAMP_LAYOUT,
            section,
            format_args!(
                "holds {element_type} {stored} ElementStartOffset, against the stamp {version}"
            ),
        );
    }
}

fn check_numbering(zone: &Zone<'_>, numbering: &Numbering, found: &mut Findings) {
    let mut last = 0;
    let mut path_of_last = "";
    for section in &numbering.sections {
        let first = section.header.first;
        if first < 1 {
            found.report_at_path(
                Rule::SECTIONS_OVERLAP,
                &section.path,
                format_args!("numbers its elements from {first}"),
            );
        } else if first <= last {
            found.report_at_path(
                Rule::SECTIONS_OVERLAP,
                &section.path,
                format_args!(
                    "shares the numbers {first} to {} with {path_of_last}",
                    last.min(section.last())
                ),
            );
        } else if first - 1 > last {
            found.report(
                Rule::NUMBERING_GAP,
                zone,
                format_args!("has no elements {} to {}", last + 1, first - 1),
            );
        }
        if section.last() > last {
            last = section.last();
            path_of_last = &section.path;
        }
    }
}

/// The cells of MIXED sections, and implied cells, are counted later, when the arrays are read.
fn check_cell_count(zone: &Zone<'_>, numbering: &Numbering, found: &mut Findings) {
    let cell = zone.sizes.dimensions.cell;
    let declared = zone.cell_count();
    if numbering.sections.is_empty() && declared > 0 {
        return found.report(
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
        found.report_at_path(
            Rule::CELLS_MISSING,
            &section.path,
            advised(
                format_args!(
                    "holds {} in a base of cell dimension {cell}",
                    section.header.element_type
                ),
                OTHER_DIMENSION,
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
    let known = count(Some(cell));
    let mixed = count(None);
    if mixed == 0 && !has_implied_cells(zone, numbering) {
        compare_cell_count(zone, known, found);
    }
}

pub(in crate::check) fn compare_cell_count(zone: &Zone<'_>, held: u64, found: &mut Findings) {
    let declared = zone.cell_count();
    let cell = zone.sizes.dimensions.cell;
    let may_hold_cells = |section: &Section<'_>| {
        section.element_type().dimension().is_none_or(|dimension| dimension == cell)
    };
    let sections = zone.sections().flatten().filter(may_hold_cells);
    // The declared count may leave out the elements that are rind.
    let rind = sections
        .flat_map(|section| fields::rind(&*section).unwrap_or_default())
        .fold(0, u64::saturating_add);
    if held != declared && held.checked_sub(rind) != Some(declared) {
        let rule = if held < declared { Rule::CELLS_MISSING } else { Rule::CELLS_SURPLUS };
        let text = format!(
            "declares {declared} cells, but its sections hold {held} elements of dimension {cell}"
        );
        found.report(rule, zone, text);
    }
}
