//! The rules that need only the tree.

mod annotations;
mod boundaries;
mod container;
mod interfaces;
mod portability;
mod quantities;
mod schema;
mod steps;
mod zones;

pub(super) use boundaries::{PointUse, point_uses};
pub(super) use zones::{compare_cell_count, has_implied_cells};

use super::Rule;
use super::findings::Tallies;
use crate::error::Error;
use crate::format::Quirk;
use crate::read::{Base, Reader};
use crate::tree::NodeId;

/// Returns whether the tree, with its links followed, is small enough to go on with.
pub(super) fn check(
    file: &Reader,
    faults: &[Error],
    quirks: &[(NodeId, Quirk)],
    found: &mut Tallies,
) -> bool {
    container::check_scan(file, faults, quirks, found);
    let Some(nodes) = found.ok(Rule::CONTAINER_DAMAGED, file.walk()) else { return false };
    let mut obstacles = portability::Obstacles::of(file, quirks);
    for (_, node) in nodes {
        if container::check_node(&node, found) {
            schema::check(&node, found);
            annotations::check(&node, found);
            boundaries::check_families(&node, found);
            quantities::check(&node, found);
            obstacles.look_at(&node);
        }
    }
    container::check_stamp(file, faults.is_empty(), found);
    let bases: Vec<Base<'_>> =
        file.bases().filter_map(|base| found.ok(Rule::NODE_MALFORMED, base)).collect();
    for base in &bases {
        zones::check_base(base, found);
        steps::check(base, found);
    }
    interfaces::check(&bases, found);
    obstacles.report(&bases, found);
    true
}
