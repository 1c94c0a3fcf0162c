//! Renews old spellings. Other readers accept them in a file of an old version, but not in a new one.

use crate::error::Result;
use crate::read::Node;
use crate::sids::points::PointSet;
use crate::sids::section::{CONNECTIVITY, OFFSETS, RANGE};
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
    in_donor_group || is_renewed || matches!(tree.name(link.id), CONNECTIVITY | OFFSETS)
}

/// Today's name and shape for a node's values.
pub(super) fn name_and_shape(node: &Node<'_>) -> (String, Vec<u64>) {
    let name = node.name();
    let len = View::len(node);
    let in_boundary = node
        .parent()
        .is_some_and(|parent| matches!(parent.sids_label(), Label::BC | Label::BCDataSet));
    match name.as_str() {
        CONNECTIVITY => (name, vec![len]),
        "ElementList" if in_boundary => {
            ("PointList".into(), if node.shape().len() == 2 { node.shape() } else { vec![1, len] })
        }
        RANGE if in_boundary && len.is_multiple_of(2) => ("PointRange".into(), vec![len / 2, 2]),
        _ => (name, node.shape()),
    }
}

/// Mends the copy of a node, which has its children already.
pub(super) fn repair(node: &Node<'_>, draft: &mut Draft) -> Result<()> {
    match (Label::of(&draft.label), &mut draft.content) {
        // An old base has one dimension, for both its cells and its space.
        (Label::CGNSBase, Content::Given(_, shape, values)) if shape == &[1] => {
            *shape = vec![2];
            *values = values.repeat(2);
        }
        // An old zone has no count of boundary vertices.
        (Label::Zone, Content::Given(_, shape, values)) if shape.len() == 2 && shape[1] == 2 => {
            shape[1] = 3;
            values.resize(values.len() / 2 * 3, 0);
        }
        // An old family name is the node's own name.
        (Label::FamilyName, Content::Empty) => {
            *draft = Label::FamilyName.draft(Content::list(draft.name.as_bytes()))
        }
        (Label::BC | Label::BCDataSet, _) => {
            // A location that cannot be understood is copied as it is.
            if let Ok(stated) = Location::or_vertex(node)
                && let Ok(meant) = boundary::location(node)
                && stated != meant
                && PointSet::under(node)?.is_some()
            {
                draft.children.retain(|child| child.label != Label::GridLocation);
                draft.children.push(meant.draft());
            }
        }
        _ => {}
    }
    Ok(())
}
