//! The kinds of node, and which may lie under which.

use std::fmt;

use crate::tree::{Content, Draft};

/// Defines [`Label`]. A row is a label without its `_t`, and the children that such a node may have.
macro_rules! labels {
    ($($kind:ident $(: $($child:ident)|+)?;)+) => {
        /// What kind of node a label stands for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Label {
            /// The node above the bases.
            Root,
            /// A few integers, under a label such as `"int[IndexDimension]"`.
            Tuple,
            /// Any label that the standard does not have.
            Other,
            $($kind,)+
        }

        impl Label {
            pub fn of(text: &str) -> Self {
                match text {
                    $(concat!(stringify!($kind), "_t") => Self::$kind,)+
                    _ if text.trim_start_matches('"').starts_with("int") => Self::Tuple,
                    _ => Self::Other,
                }
            }

            /// The label as a file stores it.
            pub const fn text(self) -> &'static str {
                match self {
                    $(Self::$kind => concat!(stringify!($kind), "_t"),)+
                    // The quotes are part of the label.
                    Self::Tuple => "\"int[IndexDimension]\"",
                    Self::Root | Self::Other => "",
                }
            }

            /// The children that belong to this kind of node, besides those that may be anywhere.
            fn own_children(self) -> &'static [Self] {
                match self {
                    $(Self::$kind => &[$($(Self::$child),+)?],)+
                    Self::Root => &[Self::CGNSLibraryVersion, Self::CGNSBase],
                    Self::Tuple | Self::Other => &[],
                }
            }
        }
    };
}

labels! {
    CGNSLibraryVersion;
    CGNSBase: Zone | ParticleZone | Family | BaseIterativeData | SimulationType | ReferenceState
        | FlowEquationSet | ParticleEquationSet | ConvergenceHistory | IntegralData | Gravity
        | Axisymmetry | RotatingCoordinates;

    Zone: ZoneType | GridCoordinates | Elements | FlowSolution | DiscreteData | ZoneSubRegion
        | ZoneBC | ZoneGridConnectivity | ZoneIterativeData | RigidGridMotion | ArbitraryGridMotion
        | ReferenceState | FlowEquationSet | ConvergenceHistory | IntegralData | RotatingCoordinates
        | Ordinal | FamilyName | AdditionalFamilyName;
    ZoneType;
    GridCoordinates: DataArray | Rind;
    Elements: IndexRange | IndexArray | DataArray | Rind;
    FlowSolution: DataArray | GridLocation | Rind | IndexRange | IndexArray;
    DiscreteData: DataArray | GridLocation | Rind | IndexRange | IndexArray;
    ZoneSubRegion: DataArray | GridLocation | Rind | IndexRange | IndexArray | FamilyName
        | AdditionalFamilyName;
    GridLocation;
    Rind;
    IndexRange;
    IndexArray;

    ZoneBC: BC | ReferenceState;
    BC: IndexRange | IndexArray | GridLocation | Tuple | BCDataSet | BCProperty | ReferenceState
        | Ordinal | FamilyName | AdditionalFamilyName;
    // No standard has this child, but some producers put a condition's type in it.
    BCType;
    BCDataSet: BCData | GridLocation | IndexRange | IndexArray | ReferenceState;
    BCData: DataArray;
    BCProperty: WallFunction | Area;
    WallFunction: WallFunctionType;
    WallFunctionType;
    Area: AreaType | DataArray;
    AreaType;

    Family: FamilyBC | Family | FamilyName | AdditionalFamilyName | GeometryReference
        | RotatingCoordinates | Ordinal;
    FamilyBC: FamilyBCDataSet | BCDataSet;
    FamilyBCDataSet: BCData | ReferenceState;
    FamilyName;
    AdditionalFamilyName;
    GeometryReference: GeometryFile | GeometryFormat | GeometryEntity;
    GeometryFile;
    GeometryFormat;
    GeometryEntity;

    ZoneGridConnectivity: GridConnectivity1to1 | GridConnectivity | OversetHoles;
    GridConnectivity1to1: IndexRange | IndexArray | Tuple | GridConnectivityProperty | Ordinal
        | FamilyName | AdditionalFamilyName;
    GridConnectivity: IndexRange | IndexArray | GridConnectivityType | GridLocation | DataArray
        | GridConnectivityProperty | Ordinal | StructuredDonor | UnstructuredDonor | FamilyName
        | AdditionalFamilyName;
    GridConnectivityType;
    StructuredDonor: IndexRange | IndexArray | DataArray;
    UnstructuredDonor: IndexRange | IndexArray | DataArray;
    OversetHoles: IndexRange | IndexArray | GridLocation;
    GridConnectivityProperty: Periodic | AverageInterface;
    Periodic: DataArray;
    AverageInterface: AverageInterfaceType;
    AverageInterfaceType;

    SimulationType;
    BaseIterativeData: DataArray;
    ZoneIterativeData: DataArray;
    RigidGridMotion: DataArray;
    ArbitraryGridMotion: DataArray | GridLocation | Rind;

    ParticleZone: ParticleCoordinates | ParticleSolution | ParticleIterativeData
        | ParticleEquationSet | IntegralData | ReferenceState | FamilyName | AdditionalFamilyName;
    ParticleCoordinates: DataArray;
    ParticleSolution: DataArray | IndexRange | IndexArray;
    ParticleIterativeData: DataArray;

    ReferenceState: DataArray;
    ConvergenceHistory: DataArray;
    IntegralData: DataArray;
    Gravity: DataArray;
    Axisymmetry: DataArray;
    RotatingCoordinates: DataArray;

    FlowEquationSet: Tuple | GoverningEquations | GasModel | ViscosityModel
        | ThermalConductivityModel | TurbulenceClosure | TurbulenceModel | ThermalRelaxationModel
        | ChemicalKineticsModel | EMElectricFieldModel | EMMagneticFieldModel | EMConductivityModel;
    GoverningEquations: DataArray | Tuple;
    GasModel: DataArray | Tuple;
    ViscosityModel: DataArray | Tuple;
    ThermalConductivityModel: DataArray | Tuple;
    TurbulenceClosure: DataArray | Tuple;
    TurbulenceModel: DataArray | Tuple;
    ThermalRelaxationModel: DataArray | Tuple;
    ChemicalKineticsModel: DataArray | Tuple;
    EMElectricFieldModel: DataArray | Tuple;
    EMMagneticFieldModel: DataArray | Tuple;
    EMConductivityModel: DataArray | Tuple;
    ParticleEquationSet: Tuple | ParticleGoverningEquations | ParticleCollisionModel
        | ParticleBreakupModel | ParticleForceModel | ParticleWallInteractionModel
        | ParticlePhaseChangeModel;
    ParticleGoverningEquations: DataArray | Tuple;
    ParticleCollisionModel: DataArray | Tuple;
    ParticleBreakupModel: DataArray | Tuple;
    ParticleForceModel: DataArray | Tuple;
    ParticleWallInteractionModel: DataArray | Tuple;
    ParticlePhaseChangeModel: DataArray | Tuple;

    DataArray: DataConversion | DimensionalExponents;
    DataConversion;
    DimensionalExponents: AdditionalExponents;
    AdditionalExponents;
    DimensionalUnits: AdditionalUnits;
    AdditionalUnits;
    DataClass;
    Descriptor;
    Ordinal;
    UserDefinedData: DataArray | GridLocation | IndexRange | IndexArray | Ordinal | FamilyName
        | AdditionalFamilyName;
}

impl Label {
    /// The kinds that may lie under any node.
    const ANYWHERE: [Self; 4] =
        [Self::Descriptor, Self::UserDefinedData, Self::DataClass, Self::DimensionalUnits];

    /// The name that the standard gives a node of a kind that occurs once, such as `ZoneBC`.
    pub fn usual_name(self) -> &'static str {
        self.text().trim_end_matches("_t")
    }

    /// A node of this kind under its usual name.
    pub fn draft(self, content: Content) -> Draft {
        Draft::new(self.usual_name(), self, content)
    }

    /// A node of this kind under its usual name, without values.
    pub fn group(self) -> Draft {
        self.draft(Content::Empty)
    }

    /// A `DataArray_t`.
    pub fn array(name: &str, content: Content) -> Draft {
        Draft::new(name, Self::DataArray, content)
    }

    /// Whether the standard has this label.
    pub fn is_standard(self) -> bool {
        !matches!(self, Self::Other | Self::BCType)
    }

    /// Whether the standard allows such a child under this kind of node.
    pub fn may_hold(self, child: Self) -> bool {
        Self::ANYWHERE.contains(&child) || self.own_children().contains(&child)
    }

    /// Whether the standard gives this kind of node children of its own.
    pub fn is_group(self) -> bool {
        !self.own_children().is_empty()
    }
}

impl AsRef<str> for Label {
    fn as_ref(&self) -> &str {
        self.text()
    }
}

impl PartialEq<Label> for &str {
    fn eq(&self, label: &Label) -> bool {
        *self == label.text()
    }
}

impl PartialEq<Label> for String {
    fn eq(&self, label: &Label) -> bool {
        self == label.text()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::Label;

    #[test]
    fn labels_are_read_as_files_spell_them() {
        assert_eq!(Label::of("GridConnectivity1to1_t"), Label::GridConnectivity1to1);
        assert_eq!(Label::of("\"int[1+...+IndexDimension]\""), Label::Tuple);
        assert_eq!(Label::of("Zone"), Label::Other);
        assert_eq!(Label::ZoneBC.usual_name(), "ZoneBC");
        assert!(Label::ZoneBC.may_hold(Label::BC) && !Label::Zone.may_hold(Label::BC));
    }
}
