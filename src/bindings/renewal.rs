//! Gives offsets to the sections of old files, since a distributed tree cannot do without them.

use std::collections::HashMap;

use super::distribution::Portion;
use crate::error::{Result, error};
use crate::plan::Share;
use crate::read::{Node, Section};
use crate::sids::{ElementType, FormatVersion, Label, View};
use crate::tree::NodeId;

/// A rank's elements of one section, in today's layout.
pub(super) struct RenewedSection {
    pub offsets: Vec<i64>,
    pub connectivity: Vec<i64>,
    pub portion: Portion,
}

/// Reads each section that lacks its offsets, if `is_wanted` takes its path. Collective.
pub(super) fn renew_sections(
    root: &Node<'_>,
    is_wanted: impl Fn(&Node<'_>) -> bool,
) -> Result<HashMap<NodeId, RenewedSection>> {
    let bases = root.labelled(Label::CGNSBase).into_iter().flatten();
    let zones = bases.flat_map(|base| base.labelled(Label::Zone)).flatten();
    let sections = zones.flat_map(|zone| zone.each(Label::Elements, Section::new)).flatten();
    let old = sections.filter(|section| {
        let lacks_offsets =
            section.element_type().vertex_count().is_none() && !section.header.has_offsets;
        lacks_offsets && is_wanted(section)
    });
    old.map(|section| Ok((section.id, renew(&section)?))).collect()
}

fn renew(section: &Section<'_>) -> Result<RenewedSection> {
    let elements = section.read::<i64>(Share::Even)?;
    let is_mixed = section.element_type() == ElementType::Mixed;
    let mut offsets = vec![0];
    let mut connectivity = Vec::new();
    let packed = elements.iter().try_for_each(|(element_type, vertices)| {
        if is_mixed {
            connectivity.push(code_in_mixed(element_type, vertices.len())?);
        }
        connectivity.extend(vertices);
        offsets.push(connectivity.len() as i64);
        Ok(())
    });
    let team = section.team();
    team.agree_on_result(packed.map_err(|error| section.locate(error)))?;
    let len = connectivity.len() as u64;
    let ([start], [total]) = team.offsets([len]);
    offsets.iter_mut().for_each(|offset| *offset += start as i64);
    Ok(RenewedSection {
        offsets,
        connectivity,
        portion: Portion { start, end: start + len, total },
    })
}

fn code_in_mixed(element_type: ElementType, vertices: usize) -> Result<i64> {
    let fixed = match (element_type, vertices) {
        (ElementType::Ngon, 3) => ElementType::Tri3,
        (ElementType::Ngon, 4) => ElementType::Quad4,
        _ => element_type,
    };
    let code = fixed.vertex_count().and(FormatVersion::CURRENT.code(fixed));
    code.map(i64::from).ok_or_else(|| {
        error!(Unsupported, "has a polygon of {vertices} vertices, which MIXED can no longer hold")
    })
}
