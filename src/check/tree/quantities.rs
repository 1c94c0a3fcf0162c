//! The names, units and exponents of coordinates and fields.

use crate::check::Rule;
use crate::check::findings::{Findings, advised};
use crate::read::Node;
use crate::sids::units::DataClass;
use crate::sids::{Label, View};

/// The standard's common quantities, by their powers of mass, length, time and temperature.
const QUANTITIES: [([i8; 4], &str); 14] = [
    (
        [0, 0, 0, 0],
        "Mach Mach_Velocity CoefPressure CoefSkinFriction SpecificHeatRatio Reynolds Prandtl MassFraction MoleFraction",
    ),
    ([0, 1, 0, 0], "Coordinate TurbulentDistance Radius"),
    ([1, 0, 0, 0], "Mass"),
    ([0, 0, 0, 1], "Temperature TemperatureStagnation"),
    ([1, -3, 0, 0], "Density DensityStagnation"),
    ([0, 1, -1, 0], "Velocity VelocitySound VelocitySoundStagnation RotatingVelocity GridVelocity"),
    ([1, -2, -1, 0], "Momentum RotatingMomentum MassFlow"),
    (
        [1, -1, -2, 0],
        "Pressure PressureStagnation PressureDynamic EnergyStagnationDensity SkinFriction ReynoldsStress",
    ),
    (
        [0, 2, -2, 0],
        "EnergyInternal EnergyKinetic EnergyStagnation Enthalpy EnthalpyStagnation TurbulentEnergyKinetic",
    ),
    ([1, -1, -1, 0], "ViscosityMolecular ViscosityEddy"),
    (
        [0, 2, -1, 0],
        "ViscosityKinematic ViscosityEddyKinematic TurbulentSANuTilde Potential StreamFunction",
    ),
    ([0, 0, -1, 0], "Vorticity TurbulentDissipationRate"),
    ([0, 2, -3, 0], "TurbulentDissipation"),
    ([1, 1, -3, -1], "ThermalConductivity"),
];
/// What may follow a quantity's name. The leading blank allows the name by itself.
const COMPONENTS: &str = " X Y Z R Magnitude Normal Tangential XX XY XZ YY YZ ZZ";

fn standard_powers(name: &str) -> Option<[i8; 4]> {
    let is_named = |stem: &str| {
        name.strip_prefix(stem)
            .is_some_and(|rest| COMPONENTS.split(' ').any(|component| component == rest))
    };
    QUANTITIES.iter().find(|(_, stems)| stems.split(' ').any(is_named)).map(|(powers, _)| *powers)
}

pub(super) fn check(node: &Node<'_>, found: &mut Findings) {
    if !node.is(Label::DataArray) {
        return;
    }
    let Some(base) = node.enclosing(Label::CGNSBase) else { return };
    let name = node.name();
    let group = node.parent().map_or(Label::Root, |parent| parent.sids_label());
    let powers = standard_powers(&name);
    let class = node.data_class().ok().flatten();
    let exponents = node
        .exponents()
        .ok()
        .flatten()
        .map(|given| [given.mass, given.length, given.time, given.temperature]);
    let dimensionless = matches!(
        class,
        Some(DataClass::NondimensionalParameter | DataClass::DimensionlessConstant)
    );
    match (powers, exponents) {
        (_, Some(given)) if dimensionless && given != [0.0; 4] => found.report(
            Rule::UNITS_MISSING,
            node,
            advised(
                "has exponents, but is of a class without dimensions",
                "Remove the exponents, or correct the data class.",
            ),
        ),
        (Some(powers), Some(given)) if !dimensionless && given != powers.map(f64::from) => {
            found.report(
                Rule::EXPONENTS_UNEXPECTED,
                node,
                format_args!(
                    "has the powers {given:?} of mass, length, time and temperature, not {powers:?}"
                ),
            );
        }
        (None, _) if group == Label::FlowSolution => {
            found.report(Rule::NAME_NONSTANDARD, &base, format_args!("has the field {name:?}"))
        }
        _ => {}
    }
    let needs_units =
        matches!(class, None | Some(DataClass::Dimensional | DataClass::NormalizedByDimensional));
    if group == Label::GridCoordinates && needs_units {
        match (class, node.units()) {
            (_, Ok(None)) => {
                found.report(Rule::UNITS_MISSING, &base, "has coordinates without units")
            }
            (None, _) => {
                found.report(Rule::UNITS_MISSING, &base, "has coordinates without a data class")
            }
            _ => {}
        }
    }
}
