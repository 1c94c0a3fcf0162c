//! Units, motion, gravity, equations and history: nodes that a mesh can be used without.

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::error::Result;
use crate::read::Node;
use crate::sids::units::{Exponents, Units};
use crate::sids::{Dimensions, Label, Location, View, ZoneShape, fields};

pub(super) fn check(node: &Node<'_>, found: &mut Tallies) {
    found.ok(Rule::ANNOTATION_MALFORMED, interpret(node));
    let moves_without_velocity =
        node.is(Label::ArbitraryGridMotion) && node.labelled(Label::DataArray).is_empty();
    if moves_without_velocity {
        found.at(Rule::CONTENT_EMPTY, node, "has no grid velocity");
    }
}

fn interpret(node: &Node<'_>) -> Result<()> {
    let physical = || Dimensions::around(node).map_or(3, |dimensions| dimensions.physical as u64);
    let vectors = |names: &[&str], len: u64| {
        names.iter().try_for_each(|name| node.require(name)?.expect_values::<f64>(&[len]).map(drop))
    };
    let one_of = |words: &[&str]| {
        let word = node.short_text()?;
        let known = words.iter().chain(&["Null", "UserDefined"]).any(|known| *known == word);
        known.then_some(()).ok_or_else(|| {
            node.invalid(format_args!("holds \"{word:.64}\", not {}", words.join(" or ")))
        })
    };
    let require = |holds: bool, cause: &str| holds.then_some(()).ok_or_else(|| node.invalid(cause));
    match (node.sids_label(), node.name().as_str()) {
        (Label::DimensionalUnits, _) => Units::of(node).map(drop),
        (Label::DimensionalExponents, _) => Exponents::of(node).map(drop),
        (Label::DataConversion, _) => node.expect_values::<f64>(&[2]).map(drop),
        (Label::Ordinal, _) => node.expect_values::<i64>(&[1]).map(drop),
        (Label::ConvergenceHistory, _) => node.expect_sizes(&[1]).map(drop),
        (Label::SimulationType, _) => one_of(&["TimeAccurate", "NonTimeAccurate"]),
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
            require(physical() == 2, "is in a base whose physical dimension is not 2")?;
            vectors(&["AxisymmetryReferencePoint", "AxisymmetryAxisVector"], 2)
        }
        (Label::RigidGridMotion, _) => one_of(&["ConstantRate", "VariableRate"])
            .and_then(|()| vectors(&["OriginLocation"], 2 * physical())),
        (Label::ArbitraryGridMotion, _) => {
            one_of(&["NonDeformingGrid", "DeformingGrid"]).and_then(|()| check_grid_velocity(node))
        }
        (Label::ReferenceState, _) => {
            node.labelled(Label::DataArray).into_iter().flatten().try_for_each(|array| {
                (View::len(&array) == 1)
                    .then_some(())
                    .ok_or_else(|| array.invalid("is not one value"))
            })
        }
        (Label::Tuple, "EquationDimension") => {
            require(node.expect_values::<i64>(&[1])?[0] >= 1, "is below 1")
        }
        (Label::Tuple, "DiffusionModel") => require(
            node.expect_values::<i64>(&[1, 3, 6])?.iter().all(|flag| (0..=1).contains(flag)),
            "has flags other than 0 and 1",
        ),
        _ => Ok(()),
    }
}

fn check_grid_velocity(motion: &Node<'_>) -> Result<()> {
    let location = Location::of(motion)?.unwrap_or(Location::Vertex);
    let (Some(shape), rind) =
        (ZoneShape::around(motion)?.and_then(|zone| zone.at(location)), fields::rind(motion)?)
    else {
        return Ok(());
    };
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
