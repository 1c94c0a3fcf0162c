//! Old spellings that other readers repair under an old stamp, and refuse under a new one.

use crate::error::Result;
use crate::read::Node;
use crate::sids::{Label, Location, View, boundary};
use crate::tree::{Content, Draft};

/// Releases 1.1 and 1.2 kept a donor's arrays in a group of their own.
pub(super) fn is_old_donor_group(node: &Node<'_>) -> bool {
    matches!(node.sids_label(), Label::StructuredDonor | Label::UnstructuredDonor)
}

/// Whether an upgrade may rename, move or rewrite what a link points to.
pub(super) fn may_change(link: &Node<'_>) -> bool {
    let tree = link.open_file.tree();
    let in_donor_group = std::iter::successors(Some(link.id), |&id| tree.parent(id)).any(|id| {
        matches!(Label::of(tree.label(id)), Label::StructuredDonor | Label::UnstructuredDonor)
    });
    let is_renewed = matches!(
        link.sids_label(),
        Label::IndexRange | Label::IndexArray | Label::FamilyName | Label::GridLocation
    );
    in_donor_group
        || is_renewed
        || matches!(tree.name(link.id), "ElementConnectivity" | "ElementStartOffset")
}

/// Today's name and shape for a node's values.
pub(super) fn name_and_shape(node: &Node<'_>) -> (String, Vec<u64>) {
    let (name, len) = (node.name(), View::len(node));
    let in_boundary = node
        .parent()
        .is_some_and(|parent| matches!(parent.sids_label(), Label::BC | Label::BCDataSet));
    match name.as_str() {
        "ElementConnectivity" => (name, vec![len]),
        "ElementList" if in_boundary => {
            ("PointList".into(), if node.shape().len() == 2 { node.shape() } else { vec![1, len] })
        }
        "ElementRange" if in_boundary && len.is_multiple_of(2) => {
            ("PointRange".into(), vec![len / 2, 2])
        }
        _ => (name, node.shape()),
    }
}

/// Mends the copy of a node, which has its children already.
pub(super) fn repair(node: &Node<'_>, draft: &mut Draft) -> Result<()> {
    match (Label::of(&draft.label), &mut draft.content) {
        (Label::CGNSBase, Content::Given(_, shape, values)) if shape == &[1] => {
            (*shape, *values) = (vec![2], values.repeat(2))
        }
        (Label::Zone, Content::Given(_, shape, values)) if shape.len() == 2 && shape[1] == 2 => {
            shape[1] = 3;
            values.resize(values.len() / 2 * 3, 0);
        }
        (Label::FamilyName, Content::Empty) => {
            *draft = Draft::text("FamilyName", Label::FamilyName, &draft.name)
        }
        (Label::BC | Label::BCDataSet, _) => {
            // A word that means nothing is copied as it is.
            if let (Ok(stated), Ok(meant)) = (Location::of(node), boundary::location(node))
                && stated.unwrap_or(Location::Vertex) != meant
                && crate::sids::points::PointSet::under(node)?.is_some()
            {
                draft.children.retain(|child| child.label != Label::GridLocation);
                draft.children.push(Draft::text(
                    "GridLocation",
                    Label::GridLocation,
                    &meant.to_string(),
                ));
            }
        }
        _ => {}
    }
    Ok(())
}
