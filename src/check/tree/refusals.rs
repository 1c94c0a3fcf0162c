//! The forms of nodes for which CGNS 4.5 refuses a file, beyond those that other rules report.

use super::annotations::is_model;
use crate::check::Rule;
use crate::check::findings::{Fault, Findings, advised};
use crate::read::Node;
use crate::sids::{FormatVersion, Label, View, ZoneKind, ZoneShape};
use crate::values::DataType;

const NAME_WIDTH: u64 = 32;

/// It comes after the other rules of the tree, so that no node is reported twice.
pub(super) fn check(node: &Node<'_>, found: &mut Findings) {
    let Some(parent) = node.parent() else { return };
    // The library does not look at misplaced nodes, and is more lenient with the oldest files.
    if parent.sids_label().may_hold(node.sids_label())
        && node.format_version() > FormatVersion::V1_2
        && node.check_followed().is_ok()
        && let Some(fault) = wrong_values(node, &parent).or_else(|| wrong_children(node))
        && !found.has_fault_at(&node.path())
    {
        found.report(Rule::REFERENCE_REFUSES, node, fault);
    }
}

fn wrong_values(node: &Node<'_>, parent: &Node<'_>) -> Option<Fault> {
    use Label::*;
    let shape = node.shape();
    let stored = node.data_type();
    let needs_shape = |needed: &[u64]| {
        (shape != needed).then(|| format!("has the shape {shape:?}, not {needed:?}").into())
    };
    let needs_one_axis = || needs_shape(&[View::len(node)]);
    let needs_name =
        |name: &str| (node.name() != name).then(|| format!("is not named {name}").into());
    let needs_values = || stored.is_none().then(|| "holds no values".into());
    let needs_text = || (stored != Some(DataType::C1)).then(|| "holds no text".into());
    match (node.sids_label(), parent.sids_label()) {
        (CGNSLibraryVersion | ParticleZone, _) => needs_one_axis(),
        (DimensionalUnits, _) => needs_shape(&[NAME_WIDTH, 5]),
        (AdditionalUnits, _) => needs_shape(&[NAME_WIDTH, 3]),
        (AdditionalExponents, _) if stored != parent.data_type() => {
            Some("is not of the type of its parent's values".into())
        }
        (AdditionalExponents, _) => needs_shape(&[3]),
        (GeometryFormat, _) if View::len(node) > NAME_WIDTH => {
            Some(format!("is longer than {NAME_WIDTH} characters").into())
        }
        (
            Descriptor | FamilyName | AdditionalFamilyName | FamilyBC | FamilyBCDataSet | BCDataSet
            | GeometryFile | GeometryFormat,
            _,
        ) => needs_text(),
        (ZoneIterativeData | ParticleIterativeData, _) => {
            stored.map(|_| "holds values, which belong in its children".into())
        }
        (ZoneSubRegion, _) => needs_values(),
        (IndexArray | IndexRange, _) if stored.is_none() => needs_values(),
        (IndexRange, Elements) => needs_name("ElementRange"),
        (IndexRange, BCDataSet | UserDefinedData) if node.name() != "ElementRange" => {
            needs_name("PointRange")
        }
        (Tuple, GridConnectivity1to1) => needs_name("Transform"),
        (Tuple, FlowEquationSet | ParticleEquationSet) => needs_name("EquationDimension"),
        (DataArray, Elements) if node.name().starts_with("ParentElements") => {
            needs_shape(&[View::len(node) / 2, 2])
        }
        (DataArray, ParticleCoordinates | ParticleSolution | BCData) => needs_one_axis(),
        (DataArray, GridCoordinates | FlowSolution | DiscreteData | ArbitraryGridMotion) => {
            let zone = ZoneShape::around(node).ok()??;
            needs_one_axis().filter(|_| zone.kind == ZoneKind::Unstructured)
        }
        (DataArray, ReferenceState) => needs_shape(&[1]),
        (DataArray, owner) if is_model(owner) => needs_shape(&[1]),
        (DataArray, BaseIterativeData) => match node.name().as_str() {
            "TimeValues" if !stored?.is_real() => {
                Some(format!("holds {} values, not reals", stored?).into())
            }
            "TimeValues" | "NumberOfZones" | "NumberOfFamilies" => needs_one_axis(),
            "ZonePointers" => wrong_table(node, parent.require("NumberOfZones").ok()?),
            "FamilyPointers" => wrong_table(node, parent.require("NumberOfFamilies").ok()?),
            _ => None,
        },
        (DataArray, ZoneIterativeData | ParticleIterativeData) => {
            let kinds = [
                GridCoordinates,
                FlowSolution,
                RigidGridMotion,
                ArbitraryGridMotion,
                ParticleSolution,
            ];
            let name = node.name();
            kinds.iter().find(|kind| name.strip_suffix("Pointers") == Some(kind.usual_name()))?;
            needs_shape(&[NAME_WIDTH, node.names().ok()?.len() as u64])
        }
        _ => None,
    }
}

/// A table of the zones or the families of each step must be exactly as large as its counts say.
fn wrong_table(table: &Node<'_>, counts: Node<'_>) -> Option<Fault> {
    let counts = counts.values::<i64>().ok()?;
    let most = u64::try_from(*counts.iter().max()?).ok()?;
    let (shape, needed) = (table.shape(), [NAME_WIDTH, most, counts.len() as u64]);
    let text = format!("has the shape {shape:?}, not {needed:?}");
    match shape[..] {
        _ if shape == needed => None,
        [65, ..] => Some(advised(
            text,
            "Make the names 32 characters wide; the standard allows 65, but the reference library refuses the file.",
        )),
        _ => Some(text.into()),
    }
}

fn wrong_children(node: &Node<'_>) -> Option<Fault> {
    let label = node.sids_label();
    let required: &[Label] = match label {
        Label::GeometryReference => &[Label::GeometryFile, Label::GeometryFormat],
        _ => &[],
    };
    if let Some(absent) = required.iter().find(|child| node.first(**child).is_none()) {
        return Some(format!("has no {absent}").into());
    }
    let may_have_one = label != Label::Family && label.may_hold(Label::FamilyName);
    (may_have_one && node.labelled(Label::FamilyName).len() > 1).then(|| {
        advised(
            "has several FamilyName_t",
            "Make all but one an AdditionalFamilyName_t; the reference library refuses the file.",
        )
    })
}
