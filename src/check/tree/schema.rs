//! Where each kind of node may be, which types it may have, and which words it may hold.

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::read::Node;
use crate::sids::boundary::BoundaryKind;
use crate::sids::connection::ConnectionKind;
use crate::sids::schema::{children_of, is_standard, kind, lists, may_hold};
use crate::sids::units::DataClass;
use crate::sids::{Location, View, Word, ZoneKind};
use crate::values::DataType;

/// Kinds of which a parent has at most one.
const SINGLE: &str = "ZoneType ZoneBC GridLocation Rind DataClass DimensionalUnits BaseIterativeData ZoneIterativeData SimulationType FamilyBC Ordinal";

pub(super) fn check(node: &Node<'_>, found: &mut Tallies) {
    let (label, parent) = (node.label(), node.parent().expect("the root is not checked"));
    let (parent_label, own) = (parent.label(), kind(&label));
    let place = if parent.parent().is_none() { "" } else { kind(&parent_label) };
    if !may_hold(place, own) {
        if !is_standard(own) {
            return found.at(Rule::LABEL_UNKNOWN, node, format_args!("is labelled {label:?}"));
        }
        // What lies in user data, or under a label of no standard, is its owner's business.
        let parent_kind = kind(&parent_label);
        if (children_of(place).is_some() || is_standard(parent_kind))
            && node.enclosing("UserDefinedData_t").is_none()
        {
            let place = if parent.parent().is_none() {
                "the root".into()
            } else {
                format!("a {parent_label}")
            };
            found.at(Rule::NODE_MISPLACED, node, format_args!("is a {label} under {place}"));
        }
        return;
    }
    if children_of(own).is_some() {
        check_repeats(node, found);
    }
    check_type(node, own, kind(&parent_label), found);
    match own {
        "ZoneType" => check_word::<ZoneKind>(node, Rule::WORD_UNKNOWN, found),
        "GridLocation" => check_word::<Location>(node, Rule::WORD_UNKNOWN, found),
        "GridConnectivityType" => check_word::<ConnectionKind>(node, Rule::WORD_UNKNOWN, found),
        "BC" | "FamilyBC" | "BCDataSet" | "FamilyBCDataSet" if node.data_type().is_some() => {
            check_word::<BoundaryKind>(node, Rule::WORD_UNKNOWN, found)
        }
        "DataClass" => check_word::<DataClass>(node, Rule::ANNOTATION_MALFORMED, found),
        _ => {}
    }
}

fn check_repeats(node: &Node<'_>, found: &mut Tallies) {
    let mut seen = Vec::new();
    for child in node.children().unwrap_or_default() {
        let label = child.label();
        if seen.contains(&label) {
            found.at(
                Rule::NODE_MISPLACED,
                &child,
                format_args!("is a second {label} of its parent"),
            );
        } else if lists(SINGLE, kind(&label)) {
            seen.push(label);
        }
    }
}

fn check_type(node: &Node<'_>, own: &str, parent: &str, found: &mut Tallies) {
    use DataType::{C1, I4, I8, R4, R8, X4, X8};
    let (Some(stored), name, axes) = (node.data_type(), node.name(), node.shape().len()) else {
        return;
    };
    let (types, needed_axes): (&[DataType], Option<usize>) = match (own, parent) {
        (
            "CGNSBase" | "Elements" | "Rind" | "Ordinal" | "ZoneSubRegion" | "BaseIterativeData"
            | "ConvergenceHistory" | "tuple",
            _,
        ) => (&[I4], Some(1)),
        ("Zone", _) => (&[I4, I8], Some(2)),
        ("points", "Elements") => (&[I4, I8], Some(1)),
        ("points", _) if name == "InwardNormalList" => (&[R4, R8], Some(2)),
        ("points", _) => (&[I4, I8], Some(2).filter(|_| node.stamp() > 1200)),
        ("DataArray", "Elements") => {
            (&[I4, I8], Some(1).filter(|_| name.starts_with("Element") && node.stamp() > 1100))
        }
        ("DataArray", "GridCoordinates" | "ParticleCoordinates") => (&[R4, R8], None),
        ("DataArray", "FlowSolution") => (&[I4, I8, R4, R8, X4, X8], None),
        ("DataArray", "DiscreteData") => (&[I4, I8, R4, R8], None),
        ("DataArray", "Periodic" | "Gravity" | "Axisymmetry" | "RotatingCoordinates")
            if name != "CoordinateNames" =>
        {
            (&[R4], Some(1))
        }
        ("DataArray", "BaseIterativeData") if name == "IterationValues" => (&[I4], Some(1)),
        ("DataConversion" | "DimensionalExponents" | "AdditionalExponents", _) => {
            (&[R4, R8], Some(1))
        }
        ("Descriptor" | "families", _) => (&[C1], None),
        _ => return,
    };
    let numbers_elements = types == [I4, I8] && !stored.is_integer();
    if !types.contains(&stored) {
        let names: Vec<String> = types.iter().map(DataType::to_string).collect();
        let rule = if numbers_elements || (parent == "GridCoordinates" && !stored.is_integer()) {
            Rule::NODE_MALFORMED
        } else {
            Rule::TYPE_UNEXPECTED
        };
        found.at(rule, node, format_args!("holds {stored} values, not {}", names.join(" or ")));
    } else if let Some(needed) = needed_axes.filter(|needed| *needed != axes) {
        found.at(
            Rule::TYPE_UNEXPECTED,
            node,
            format_args!("has the shape {:?}, not one of rank {needed}", node.shape()),
        );
    }
}

fn check_word<W: Word + std::fmt::Display>(node: &Node<'_>, unknown: Rule, found: &mut Tallies) {
    let Some((word, text)) =
        found.ok(unknown, node.word::<W>().and_then(|word| Ok((word.to_string(), node.text()?))))
    else {
        return;
    };
    if text != word {
        found.at(Rule::WORD_MISSPELLED, node, format_args!("holds \"{text:.64}\" for {word:?}"));
    }
}
