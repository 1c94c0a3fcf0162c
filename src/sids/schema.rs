//! Which kinds of node the standard allows under which.

/// The children that each kind of node may have, by their labels without `_t`.
///
/// Any node with children may have descriptors, user data, a data class and units. `families`
/// stands for both kinds of family name, `points` for ranges and lists, and `tuple` for the labels
/// such as `"int[IndexDimension]"`.
const CHILDREN: &[(&str, &str)] = &[
    ("", "CGNSLibraryVersion CGNSBase"),
    (
        "CGNSBase",
        "Zone ParticleZone Family BaseIterativeData SimulationType ReferenceState FlowEquationSet ParticleEquationSet \
         ConvergenceHistory IntegralData Gravity Axisymmetry RotatingCoordinates",
    ),
    (
        "Zone",
        "ZoneType GridCoordinates Elements FlowSolution DiscreteData ZoneSubRegion ZoneBC ZoneGridConnectivity ZoneIterativeData \
         RigidGridMotion ArbitraryGridMotion ReferenceState FlowEquationSet ConvergenceHistory IntegralData RotatingCoordinates Ordinal families",
    ),
    ("GridCoordinates", "DataArray Rind"),
    ("Elements", "points DataArray Rind"),
    ("FlowSolution", "DataArray GridLocation Rind points"),
    ("DiscreteData", "DataArray GridLocation Rind points"),
    ("ZoneSubRegion", "DataArray GridLocation Rind points families"),
    ("ZoneBC", "BC ReferenceState"),
    ("BC", "points GridLocation tuple BCDataSet BCProperty ReferenceState Ordinal families"),
    ("BCDataSet", "BCData GridLocation points ReferenceState"),
    ("FamilyBCDataSet", "BCData ReferenceState"),
    ("BCData", "DataArray"),
    ("BCProperty", "WallFunction Area"),
    ("WallFunction", "WallFunctionType"),
    ("Area", "AreaType DataArray"),
    ("Family", "FamilyBC Family families GeometryReference RotatingCoordinates Ordinal"),
    ("FamilyBC", "FamilyBCDataSet BCDataSet"),
    ("GeometryReference", "GeometryFile GeometryFormat GeometryEntity"),
    ("ZoneGridConnectivity", "GridConnectivity1to1 GridConnectivity OversetHoles"),
    ("GridConnectivity1to1", "points tuple GridConnectivityProperty Ordinal families"),
    (
        "GridConnectivity",
        "points GridConnectivityType GridLocation DataArray GridConnectivityProperty Ordinal StructuredDonor UnstructuredDonor families",
    ),
    ("StructuredDonor", "points DataArray"),
    ("UnstructuredDonor", "points DataArray"),
    ("OversetHoles", "points GridLocation"),
    ("GridConnectivityProperty", "Periodic AverageInterface"),
    ("AverageInterface", "AverageInterfaceType"),
    ("Periodic", "DataArray"),
    ("BaseIterativeData", "DataArray"),
    ("ZoneIterativeData", "DataArray"),
    ("ParticleIterativeData", "DataArray"),
    ("RigidGridMotion", "DataArray"),
    ("ArbitraryGridMotion", "DataArray GridLocation Rind"),
    ("ReferenceState", "DataArray"),
    ("ConvergenceHistory", "DataArray"),
    ("IntegralData", "DataArray"),
    ("Gravity", "DataArray"),
    ("Axisymmetry", "DataArray"),
    ("RotatingCoordinates", "DataArray"),
    (
        "FlowEquationSet",
        "tuple GoverningEquations GasModel ViscosityModel ThermalConductivityModel TurbulenceClosure TurbulenceModel \
         ThermalRelaxationModel ChemicalKineticsModel EMElectricFieldModel EMMagneticFieldModel EMConductivityModel",
    ),
    (
        "ParticleEquationSet",
        "tuple ParticleGoverningEquations ParticleCollisionModel ParticleBreakupModel ParticleForceModel ParticleWallInteractionModel ParticlePhaseChangeModel",
    ),
    ("DataArray", "DataConversion DimensionalExponents"),
    ("DimensionalUnits", "AdditionalUnits"),
    ("DimensionalExponents", "AdditionalExponents"),
    ("UserDefinedData", "DataArray GridLocation points Ordinal families"),
    (
        "ParticleZone",
        "ParticleCoordinates ParticleSolution ParticleIterativeData ParticleEquationSet IntegralData ReferenceState families",
    ),
    ("ParticleCoordinates", "DataArray"),
    ("ParticleSolution", "DataArray points"),
];
const ANYWHERE: &str = "Descriptor UserDefinedData DataClass DimensionalUnits";

pub(crate) fn kind(label: &str) -> &str {
    match label {
        "FamilyName_t" | "AdditionalFamilyName_t" => "families",
        "IndexRange_t" | "IndexArray_t" => "points",
        _ if label.trim_start_matches('"').starts_with("int") => "tuple",
        _ => label.strip_suffix("_t").unwrap_or("?"),
    }
}

pub(crate) fn lists(list: &str, kind: &str) -> bool {
    list.split(' ').any(|listed| listed == kind)
}

pub(crate) fn is_standard(kind: &str) -> bool {
    lists(ANYWHERE, kind) || CHILDREN.iter().any(|(_, children)| lists(children, kind))
}

pub(crate) fn children_of(kind: &str) -> Option<&'static str> {
    if ["Model", "Closure", "GoverningEquations"].iter().any(|ending| kind.ends_with(ending)) {
        return Some("DataArray tuple");
    }
    CHILDREN.iter().find(|(parent, _)| *parent == kind).map(|(_, children)| *children)
}

pub(crate) fn may_hold(parent: &str, child: &str) -> bool {
    lists(ANYWHERE, child) || children_of(parent).is_some_and(|allowed| lists(allowed, child))
}
