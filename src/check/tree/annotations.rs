//! Units, motion, gravity, equations and history: nodes that a mesh can be used without.

use crate::check::Rule;
use crate::check::findings::Findings;
use crate::error::Result;
use crate::read::Node;
use crate::sids::boundary_property::{Area, AreaKind, WallFunction};
use crate::sids::connection_property::Average;
use crate::sids::equations::Model;
use crate::sids::motion::{ArbitraryMotion, RigidMotion};
use crate::sids::time::Simulation;
use crate::sids::units::{Exponents, Units};
use crate::sids::{Dimensions, Label, Location, View, Word, ZoneShape, fields};

pub(super) fn check(node: &Node<'_>, found: &mut Findings) {
    found.ok_or_report(Rule::ANNOTATION_MALFORMED, interpret(node));
    let moves_without_velocity =
        node.is(Label::ArbitraryGridMotion) && node.labelled(Label::DataArray).is_empty();
    if moves_without_velocity {
        found.report(Rule::CONTENT_EMPTY, node, "has no grid velocity");
    }
}

/// Whether nodes of this kind name a physical model.
pub(super) fn is_model(label: Label) -> bool {
    label == Label::TurbulenceClosure || label.text().ends_with("Model_t")
}

/// The words that every enumeration of the standard has.
const PLACEHOLDERS: [&str; 2] = ["Null", "UserDefined"];

/// Fails unless the node holds one of `words` or a placeholder, spelled exactly.
fn expect_word(node: &Node<'_>, words: &[&str]) -> Result<()> {
    let word = node.short_text()?;
    if words.contains(&word.as_str()) || PLACEHOLDERS.contains(&word.as_str()) {
        return Ok(());
    }
    Err(node.invalid(format_args!("holds \"{word:.64}\", not {}", words.join(" or "))))
}

/// Like [`expect_word`], for an enumeration that `sids/` defines.
fn expect_word_of<W: Word>(node: &Node<'_>) -> Result<()> {
    let all = W::ALL.iter().map(|(_, word)| *word);
    let words: Vec<&str> = all.filter(|word| !PLACEHOLDERS.contains(word)).collect();
    expect_word(node, &words)
}

/// Reads a node as the standard describes it, and fails where it departs from that.
fn interpret(node: &Node<'_>) -> Result<()> {
    let physical = || Dimensions::around(node).map_or(3, |dimensions| dimensions.physical as u64);
    let vectors = |names: &[&str], len: u64| {
        names.iter().try_for_each(|name| node.require(name)?.expect_values::<f64>(&[len]).map(drop))
    };
    let one_of = |words: &[&str]| expect_word(node, words);
    match (node.sids_label(), node.name().as_str()) {
        (Label::DimensionalUnits, _) => Units::of(node).map(drop),
        (Label::DimensionalExponents, _) => Exponents::of(node).map(drop),
        (Label::DataConversion, _) => node.expect_values::<f64>(&[2]).map(drop),
        (Label::Ordinal, _) => node.expect_values::<i64>(&[1]).map(drop),
        (Label::ConvergenceHistory, _) => node.expect_sizes(&[1]).map(drop),
        (Label::SimulationType, _) => expect_word_of::<Simulation>(node),
        (Label::GoverningEquations, _) => one_of(&[
            "FullPotential",
            "Euler",
            "NSLaminar",
            "NSTurbulent",
            "NSLaminarIncompressible",
            "NSTurbulentIncompressible",
            "LatticeBoltzmann",
        ]),
        (Label::GasModel, _) => one_of(&[
            "Ideal",
            "VanderWaals",
            "CaloricallyPerfect",
            "ThermallyPerfect",
            "ConstantDensity",
            "RedlichKwong",
        ]),
        (Label::ViscosityModel, _) => one_of(&["Constant", "PowerLaw", "SutherlandLaw"]),
        (Label::ThermalConductivityModel, _) => {
            one_of(&["ConstantPrandtl", "PowerLaw", "SutherlandLaw", "Constant"])
        }
        (Label::TurbulenceClosure, _) => {
            one_of(&["EddyViscosity", "ReynoldsStress", "ReynoldsStressAlgebraic"])
        }
        (Label::ParticleGoverningEquations, _) => one_of(&["DEM", "DSMC", "SPH"]),
        (label, _) if is_model(label) => {
            let word = node.short_text()?;
            let is_standard = Model::ALL.iter().any(|(_, model)| *model == word);
            if is_standard {
                Ok(())
            } else {
                Err(node.invalid(format_args!(
                    "holds \"{word:.64}\", which is no model of the standard"
                )))
            }
        }
        (Label::WallFunction, _) => {
            expect_word_of::<WallFunction>(&node.needed(Label::WallFunctionType)?)
        }
        (Label::AverageInterface, _) => {
            expect_word_of::<Average>(&node.needed(Label::AverageInterfaceType)?)
        }
        (Label::Area, _) => {
            expect_word_of::<AreaKind>(&node.needed(Label::AreaType)?)?;
            node.enclosing(Label::BC).map_or(Ok(()), |condition| Area::of(&condition).map(drop))
        }
        (Label::DataArray, "RigidVelocity" | "RigidRotationAngle" | "RigidRotationRate")
            if node.enclosing(Label::RigidGridMotion).is_some() =>
        {
            node.expect_values::<f64>(&[physical()]).map(drop)
        }
        (Label::Gravity, _) => vectors(&["GravityVector"], physical()),
        (Label::RotatingCoordinates, _) => {
            vectors(&["RotationCenter", "RotationRateVector"], physical())
        }
        (Label::Axisymmetry, _) => {
            let dimension = physical();
            if dimension != 2 {
                return Err(node.invalid(format_args!(
                    "is in a base of physical dimension {dimension}, but needs 2"
                )));
            }
            vectors(&["AxisymmetryReferencePoint", "AxisymmetryAxisVector"], 2)
        }
        (Label::RigidGridMotion, _) => {
            expect_word_of::<RigidMotion>(node)?;
            vectors(&["OriginLocation"], 2 * physical())
        }
        (Label::ArbitraryGridMotion, _) => {
            expect_word_of::<ArbitraryMotion>(node)?;
            check_grid_velocity(node)
        }
        (Label::ReferenceState, _) => {
            for array in node.labelled(Label::DataArray).into_iter().flatten() {
                let len = View::len(&array);
                if len != 1 {
                    return Err(array.invalid(format_args!("holds {len} values, but needs 1")));
                }
            }
            Ok(())
        }
        (Label::Tuple, "EquationDimension") => match node.expect_values::<i64>(&[1])?[0] {
            1.. => Ok(()),
            dimension => Err(node.invalid(format_args!("is {dimension}, but must be at least 1"))),
        },
        (Label::Tuple, "DiffusionModel") => {
            let flags = node.expect_values::<i64>(&[1, 3, 6])?;
            match flags.iter().find(|flag| !matches!(flag, 0 | 1)) {
                Some(flag) => {
                    Err(node.invalid(format_args!("has the flag {flag}, but each must be 0 or 1")))
                }
                None => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

fn check_grid_velocity(motion: &Node<'_>) -> Result<()> {
    let location = Location::or_vertex(motion)?;
    let zone = ZoneShape::around(motion)?;
    let rind = fields::rind(motion)?;
    let Some(shape) = zone.and_then(|zone| zone.at(location)) else { return Ok(()) };
    let shape: Vec<u64> = shape
        .iter()
        .zip(rind.chunks(2))
        .map(|(size, layers)| size.saturating_add(layers[0]).saturating_add(layers[1]))
        .collect();
    let mut arrays = motion
        .labelled(Label::DataArray)
        .into_iter()
        .flatten()
        .filter(|array| array.name().starts_with("GridVelocity"));
    arrays.try_for_each(|array| fields::check_size(&array, &shape))
}
