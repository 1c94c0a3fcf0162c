//! The rules that need only the tree of nodes, and read no bulk data. Rank 0 applies them alone.

mod annotations;
mod arrays;
mod boundaries;
mod container;
mod families;
mod interfaces;
mod point_sets;
mod portability;
mod quantities;
mod refusals;
mod schema;
mod steps;
mod zones;

pub(super) use interfaces::donor_point;
pub(super) use point_sets::{PointUse, point_uses};
pub(super) use zones::{OTHER_DIMENSION, compare_cell_count};

use super::Rule;
use super::findings::Findings;
use crate::error::Error;
use crate::format::StorageQuirk;
use crate::read::{Base, Reader};
use crate::tree::NodeId;

/// Returns whether the tree, with its links followed, is small enough to go on with.
pub(super) fn check(
    file: &Reader,
    faults: &[Error],
    quirks: &[(NodeId, StorageQuirk)],
    found: &mut Findings,
) -> bool {
    container::check_scan(file, faults, quirks, found);
    let Some(nodes) = found.ok_or_report(Rule::CONTAINER_DAMAGED, file.walk()) else {
        return false;
    };
    let mut portability = portability::Portability::of(file, quirks);
    for (_, node) in nodes {
        if container::check_node(&node, found) {
            schema::check(&node, found);
            annotations::check(&node, found);
            families::check(&node, found);
            quantities::check(&node, found);
            portability.look_at(&node);
        }
    }
    container::check_root(file, faults, found);
    let bases: Vec<Base<'_>> =
        file.bases().filter_map(|base| found.ok_or_report(Rule::NODE_MALFORMED, base)).collect();
    for base in &bases {
        zones::check_base(base, found);
        steps::check(base, found);
    }
    interfaces::check(&bases, found);
    for (_, node) in file.walk().into_iter().flatten() {
        refusals::check(&node, found);
    }
    portability.report(&bases, found);
    true
}
