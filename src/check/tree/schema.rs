//! Where each kind of node may be, which types it may have, and which words it may hold.

use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::read::Node;
use crate::sids::boundary::{BoundaryKind, NORMAL_LIST};
use crate::sids::connection::ConnectionKind;
use crate::sids::units::DataClass;
use crate::sids::{FormatVersion, Label, Location, View, Word, ZoneKind};
use crate::values::DataType;

/// Kinds of which a parent has at most one.
const SINGLE: &[Label] = &[
    Label::ZoneType,
    Label::ZoneBC,
    Label::GridLocation,
    Label::Rind,
    Label::DataClass,
    Label::DimensionalUnits,
    Label::BaseIterativeData,
    Label::ZoneIterativeData,
    Label::SimulationType,
    Label::FamilyBC,
    Label::Ordinal,
    Label::ParticleIterativeData,
    Label::GridConnectivityType,
    Label::GridConnectivityProperty,
    Label::BCProperty,
    Label::GeometryFile,
    Label::GeometryFormat,
];

pub(super) fn check(node: &Node<'_>, found: &mut Findings) {
    let parent = node.parent().expect("the root is not checked");
    let label = node.sids_label();
    if !label.is_standard() {
        if node.label().is_empty() && found.has_error_at(&node.path()) {
            return;
        }
        return found.report(
            Rule::LABEL_UNKNOWN,
            node,
            format_args!("is labelled {:?}", node.label()),
        );
    }
    if !parent.sids_label().may_hold(label) {
        // Anything may lie in user data, or under a label that the standard does not have.
        if parent.sids_label().is_standard() && node.enclosing(Label::UserDefinedData).is_none() {
            let place = match parent.sids_label() {
                Label::Root => "the root".into(),
                _ => format!("a {}", parent.label()),
            };
            found.report(
                Rule::NODE_MISPLACED,
                node,
                format_args!("is a {} under {place}", node.label()),
            );
        }
        return;
    }
    if label.is_group() {
        check_repeats(node, found);
    }
    check_type(node, parent.sids_label(), found);
    match label {
        Label::ZoneType => check_word::<ZoneKind>(node, Rule::WORD_UNKNOWN, found),
        Label::GridLocation => check_word::<Location>(node, Rule::WORD_UNKNOWN, found),
        Label::GridConnectivityType => {
            check_word::<ConnectionKind>(node, Rule::WORD_UNKNOWN, found)
        }
        Label::BC | Label::FamilyBC | Label::BCDataSet | Label::FamilyBCDataSet
            if node.data_type().is_some() =>
        {
            check_word::<BoundaryKind>(node, Rule::WORD_UNKNOWN, found)
        }
        Label::DataClass => check_word::<DataClass>(node, Rule::ANNOTATION_MALFORMED, found),
        _ => {}
    }
}

fn check_repeats(node: &Node<'_>, found: &mut Findings) {
    let mut seen = Vec::new();
    for child in node.children().unwrap_or_default() {
        let label = child.sids_label();
        if seen.contains(&label) {
            found.report(
                Rule::NODE_MISPLACED,
                &child,
                advised(
                    format_args!("is a second {label} of its parent"),
                    "Merge the two, or remove one.",
                ),
            );
        } else if SINGLE.contains(&label) {
            seen.push(label);
        }
    }
}

/// The types that a node's values may have, and their number of axes if that is fixed.
fn expected_form(node: &Node<'_>, parent: Label) -> Option<(&'static [DataType], Option<usize>)> {
    use DataType::{C1, I4, I8, R4, R8, X4, X8};
    use Label::*;
    let name = node.name();
    let is_after = |release: FormatVersion| node.format_version() > release;
    Some(match (node.sids_label(), parent) {
        (
            CGNSBase | Elements | Rind | Ordinal | ZoneSubRegion | BaseIterativeData
            | ConvergenceHistory | Tuple,
            _,
        ) => (&[I4], Some(1)),
        (Zone, _) => (&[I4, I8], Some(2)),
        (IndexRange | IndexArray, Elements) => (&[I4, I8], Some(1)),
        (IndexRange | IndexArray, _) if name == NORMAL_LIST => (&[R4, R8], Some(2)),
        (IndexRange | IndexArray, _) => (&[I4, I8], is_after(FormatVersion::V1_2).then_some(2)),
        (DataArray, Elements) => {
            let is_flat = name.starts_with("Element") && is_after(FormatVersion::V1_1);
            (&[I4, I8], is_flat.then_some(1))
        }
        (DataArray, GridCoordinates | ParticleCoordinates) => (&[R4, R8], None),
        (DataArray, FlowSolution) => (&[I4, I8, R4, R8, X4, X8], None),
        (DataArray, DiscreteData) => (&[I4, I8, R4, R8], None),
        (DataArray, Periodic | Gravity | Axisymmetry | RotatingCoordinates)
            if name != "CoordinateNames" =>
        {
            (&[R4], Some(1))
        }
        (DataArray, BaseIterativeData) if name == "IterationValues" => (&[I4], Some(1)),
        (DataConversion | DimensionalExponents | AdditionalExponents, _) => (&[R4, R8], Some(1)),
        (Descriptor | FamilyName | AdditionalFamilyName, _) => (&[C1], None),
        _ => return None,
    })
}

fn check_type(node: &Node<'_>, parent: Label, found: &mut Findings) {
    let Some(stored) = node.data_type() else { return };
    let Some((types, needed_axes)) = expected_form(node, parent) else { return };
    if !types.contains(&stored) {
        let names: Vec<String> = types.iter().map(DataType::to_string).collect();
        let is_mesh = types == [DataType::I4, DataType::I8] || parent == Label::GridCoordinates;
        let rule = if is_mesh && !stored.is_integer() {
            Rule::NODE_MALFORMED
        } else {
            Rule::TYPE_UNEXPECTED
        };
        found.report(rule, node, format_args!("holds {stored} values, not {}", names.join(" or ")));
    } else if let Some(needed) = needed_axes.filter(|needed| *needed != node.shape().len()) {
        found.report(
            Rule::TYPE_UNEXPECTED,
            node,
            format_args!("has the shape {:?}, not one of rank {needed}", node.shape()),
        );
    }
}

fn check_word<W: Word + std::fmt::Display>(node: &Node<'_>, unknown: Rule, found: &mut Findings) {
    let Some(word) = found.ok_or_report(unknown, node.word::<W>()) else { return };
    let Some(text) = found.ok_or_report(unknown, node.text()) else { return };
    let word = word.to_string();
    if text != word {
        found.report(
            Rule::WORD_MISSPELLED,
            node,
            format_args!("holds \"{text:.64}\" for {word:?}"),
        );
    }
}
