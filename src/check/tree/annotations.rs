//! Units, motion, gravity, equations and history: nodes that a mesh can be used without.

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::error::Result;
use crate::read::Node;
use crate::sids::units::{Exponents, Units};
use crate::sids::{Dimensions, Location, View, ZoneShape, fields};

pub(super) fn check(node: &Node<'_>, found: &mut Tallies) {
    found.ok(Rule::ANNOTATION_MALFORMED, interpret(node));
    let moves_without_velocity =
        node.label() == "ArbitraryGridMotion_t" && node.labelled("DataArray_t").is_empty();
    if moves_without_velocity {
        found.at(Rule::CONTENT_EMPTY, node, "has no grid velocity");
    }
}

fn interpret(node: &Node<'_>) -> Result<()> {
    let physical = || Dimensions::around(node).map_or(3, |dimensions| dimensions.physical as u64);
    let vectors = |names: &[&str], len: u64| {
        names.iter().try_for_each(|name| node.require(name)?.few::<f64>(&[len]).map(drop))
    };
    let one_of = |words: &[&str]| {
        let word = node.short_text()?;
        let known = words.iter().chain(&["Null", "UserDefined"]).any(|known| *known == word);
        known.then_some(()).ok_or_else(|| {
            node.invalid(format_args!("holds \"{word:.64}\", not {}", words.join(" or ")))
        })
    };
    let require = |holds: bool, cause: &str| holds.then_some(()).ok_or_else(|| node.invalid(cause));
    match (node.label().as_str(), node.name().as_str()) {
        ("DimensionalUnits_t", _) => Units::of(node).map(drop),
        ("DimensionalExponents_t", _) => Exponents::of(node).map(drop),
        ("DataConversion_t", _) => node.few::<f64>(&[2]).map(drop),
        ("Ordinal_t", _) => node.few::<i64>(&[1]).map(drop),
        ("ConvergenceHistory_t", _) => node.counts(&[1]).map(drop),
        ("SimulationType_t", _) => one_of(&["TimeAccurate", "NonTimeAccurate"]),
        ("GoverningEquations_t", _) => one_of(&[
            "FullPotential",
            "Euler",
            "NSLaminar",
            "NSTurbulent",
            "NSLaminarIncompressible",
            "NSTurbulentIncompressible",
            "LatticeBoltzmann",
        ]),
        ("GasModel_t", _) => one_of(&[
            "Ideal",
            "VanderWaals",
            "CaloricallyPerfect",
            "ThermallyPerfect",
            "ConstantDensity",
            "RedlichKwong",
        ]),
        ("ViscosityModel_t", _) => one_of(&["Constant", "PowerLaw", "SutherlandLaw"]),
        ("ThermalConductivityModel_t", _) => {
            one_of(&["ConstantPrandtl", "PowerLaw", "SutherlandLaw", "Constant"])
        }
        ("TurbulenceClosure_t", _) => {
            one_of(&["EddyViscosity", "ReynoldsStress", "ReynoldsStressAlgebraic"])
        }
        ("DataArray_t", "RigidVelocity" | "RigidRotationAngle" | "RigidRotationRate")
            if node.enclosing("RigidGridMotion_t").is_some() =>
        {
            node.few::<f64>(&[physical()]).map(drop)
        }
        ("Gravity_t", _) => vectors(&["GravityVector"], physical()),
        ("RotatingCoordinates_t", _) => {
            vectors(&["RotationCenter", "RotationRateVector"], physical())
        }
        ("Axisymmetry_t", _) => {
            require(physical() == 2, "is in a base whose physical dimension is not 2")?;
            vectors(&["AxisymmetryReferencePoint", "AxisymmetryAxisVector"], 2)
        }
        ("RigidGridMotion_t", _) => one_of(&["ConstantRate", "VariableRate"])
            .and_then(|()| vectors(&["OriginLocation"], 2 * physical())),
        ("ArbitraryGridMotion_t", _) => {
            one_of(&["NonDeformingGrid", "DeformingGrid"]).and_then(|()| check_grid_velocity(node))
        }
        ("ReferenceState_t", _) => {
            node.labelled("DataArray_t").into_iter().flatten().try_for_each(|array| {
                (View::len(&array) == 1)
                    .then_some(())
                    .ok_or_else(|| array.invalid("is not one value"))
            })
        }
        (label, "EquationDimension") if label.contains("int") => {
            require(node.few::<i64>(&[1])?[0] >= 1, "is below 1")
        }
        (label, "DiffusionModel") if label.contains("int") => require(
            node.few::<i64>(&[1, 3, 6])?.iter().all(|flag| (0..=1).contains(flag)),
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
        .labelled("DataArray_t")
        .into_iter()
        .flatten()
        .filter(|array| array.name().starts_with("GridVelocity"));
    arrays.try_for_each(|array| fields::check_size(&array, &shape))
}
