//! Small nodes that many others can carry: descriptors, user data, reference states and the like.

use super::subregion::Reference;
use super::{Label, View};
use crate::error::Result;
use crate::tree::{Content, Draft};

pub(crate) const STATE_DESCRIPTION: &str = "ReferenceStateDescription";
pub(crate) const NORM_DEFINITIONS: &str = "NormDefinitions";

/// Whether a descriptor of this name is a part of its parent, and not a remark on it.
pub(crate) fn is_reserved_descriptor(parent: Label, name: &str) -> bool {
    match parent {
        Label::ReferenceState => name == STATE_DESCRIPTION,
        Label::ConvergenceHistory => name == NORM_DEFINITIONS,
        Label::ZoneSubRegion => Reference::ALL.iter().any(|kind| kind.descriptor_name() == name),
        _ => false,
    }
}

/// The text of the descriptor with this name, which is empty if there is no such child.
pub(crate) fn descriptor_text(parent: &impl View, name: &str) -> Result<Vec<u8>> {
    parent.find(name)?.map_or(Ok(Vec::new()), |child| child.characters())
}

/// CGNS cannot store an empty array, so an empty text is a node without values.
pub(crate) fn descriptor_draft(name: &str, text: &[u8]) -> Draft {
    let content = if text.is_empty() { Content::Empty } else { Content::list(text) };
    Draft::new(name, Label::Descriptor, content)
}

fn descriptor_unless_empty(name: &str, text: &[u8]) -> Option<Draft> {
    (!text.is_empty()).then(|| descriptor_draft(name, text))
}

pub(crate) fn user_data_draft(name: &str) -> Draft {
    Draft::group(name, Label::UserDefinedData)
}

pub(crate) fn integral_data_draft(name: &str) -> Draft {
    Draft::group(name, Label::IntegralData)
}

/// The number that the user has given a node, or 0.
pub(crate) fn ordinal(node: &impl View) -> Result<i32> {
    node.single(Label::Ordinal)?.map_or(Ok(0), |child| Ok(child.expect_values(&[1])?[0]))
}

pub(crate) fn ordinal_draft(ordinal: i32) -> Draft {
    Label::Ordinal.draft(Content::list(&[ordinal]))
}

pub(crate) fn reference_state_draft(description: &[u8]) -> Draft {
    Label::ReferenceState.group().with(descriptor_unless_empty(STATE_DESCRIPTION, description))
}

/// The name of the convergence history of a zone or a base.
pub(crate) fn convergence_name(parent: &impl View) -> &'static str {
    if parent.is(Label::Zone) { "ZoneConvergenceHistory" } else { "GlobalConvergenceHistory" }
}

pub(crate) fn convergence_draft(parent: &impl View, iterations: i32, norms: &[u8]) -> Draft {
    Draft::new(convergence_name(parent), Label::ConvergenceHistory, Content::list(&[iterations]))
        .with(descriptor_unless_empty(NORM_DEFINITIONS, norms))
}
