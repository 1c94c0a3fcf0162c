/* The names of the enumerations' values. They are in C because the standard exports them as arrays. */
#include <cgnslib.h>

const char *cg_get_name(int count, const char **names, int value) {
  return names && value >= 0 && value < count ? names[value] : "<invalid>";
}

#define NAMES(kind, count, ...) \
  const char *kind##Name[count] = {"Null", "UserDefined", __VA_ARGS__}; \
  const char *cg_##kind##Name(kind##_t value) { return cg_get_name(count, kind##Name, value); }

NAMES(MassUnits, NofValidMassUnits,
      "Kilogram", "Gram", "Slug", "PoundMass")

NAMES(LengthUnits, NofValidLengthUnits,
      "Meter", "Centimeter", "Millimeter", "Foot", "Inch")

NAMES(TimeUnits, NofValidTimeUnits,
      "Second")

NAMES(TemperatureUnits, NofValidTemperatureUnits,
      "Kelvin", "Celsius", "Rankine", "Fahrenheit")

NAMES(AngleUnits, NofValidAngleUnits,
      "Degree", "Radian")

NAMES(ElectricCurrentUnits, NofValidElectricCurrentUnits,
      "Ampere", "Abampere", "Statampere", "Edison", "a.u.")

NAMES(SubstanceAmountUnits, NofValidSubstanceAmountUnits,
      "Mole", "Entities", "StandardCubicFoot", "StandardCubicMeter")

NAMES(LuminousIntensityUnits, NofValidLuminousIntensityUnits,
      "Candela", "Candle", "Carcel", "Hefner", "Violle")

NAMES(DataClass, NofValidDataClass,
      "Dimensional", "NormalizedByDimensional", "NormalizedByUnknownDimensional",
      "NondimensionalParameter", "DimensionlessConstant")

NAMES(GridLocation, NofValidGridLocation,
      "Vertex", "CellCenter", "FaceCenter", "IFaceCenter", "JFaceCenter", "KFaceCenter",
      "EdgeCenter")

NAMES(BCDataType, NofValidBCDataTypes,
      "Dirichlet", "Neumann")

NAMES(GridConnectivityType, NofValidGridConnectivityTypes,
      "Overset", "Abutting", "Abutting1to1")

NAMES(PointSetType, NofValidPointSetTypes,
      "PointList", "PointListDonor", "PointRange", "PointRangeDonor", "ElementRange", "ElementList",
      "CellListDonor")

NAMES(GoverningEquationsType, NofValidGoverningEquationsTypes,
      "FullPotential", "Euler", "NSLaminar", "NSTurbulent", "NSLaminarIncompressible",
      "NSTurbulentIncompressible", "LatticeBoltzmann")

NAMES(ModelType, NofValidModelTypes,
      "Ideal", "VanderWaals", "Constant", "PowerLaw", "SutherlandLaw", "ConstantPrandtl",
      "EddyViscosity", "ReynoldsStress", "ReynoldsStressAlgebraic", "Algebraic_BaldwinLomax",
      "Algebraic_CebeciSmith", "HalfEquation_JohnsonKing", "OneEquation_BaldwinBarth",
      "OneEquation_SpalartAllmaras", "TwoEquation_JonesLaunder", "TwoEquation_MenterSST",
      "TwoEquation_Wilcox", "CaloricallyPerfect", "ThermallyPerfect", "ConstantDensity",
      "RedlichKwong", "Frozen", "ThermalEquilib", "ThermalNonequilib", "ChemicalEquilibCurveFit",
      "ChemicalEquilibMinimization", "ChemicalNonequilib", "EMElectricField", "EMMagneticField",
      "EMConductivity", "Voltage", "Interpolated", "Equilibrium_LinRessler", "Chemistry_LinRessler")

NAMES(ParticleGoverningEquationsType, NofValidParticleGoverningEquationsTypes,
      "DEM", "DSMC", "SPH")

NAMES(ParticleModelType, NofValidParticleModelTypes,
      "Linear", "NonLinear", "HardSphere", "SoftSphere", "LinearSpringDashpot", "Pair",
      "HertzMindlin", "HertzKuwabaraKono", "ORourke", "Stochastic", "NonStochastic", "NTC",
      "KelvinHelmholtz", "KelvinHelmholtzACT", "RayleighTaylor", "KelvinHelmholtzRayleighTaylor",
      "ReitzKHRT", "TAB", "ETAB", "LISA", "SHF", "PilchErdman", "ReitzDiwakar", "Sphere",
      "NonSphere", "Tracer", "BeetstraVanDerHoefKuipers", "Ergun", "CliftGrace", "Gidaspow",
      "HaiderLevenspiel", "PlessisMasliyah", "SyamlalOBrien", "SaffmanMei",
      "TennetiGargSubramaniam", "Tomiyama", "Stokes", "StokesCunningham", "WenYu", "BaiGosman",
      "Kunkhe", "Boil", "Condense", "Flash", "Nucleate", "Chiang", "Frossling", "FuchsKnudsen")

NAMES(BCType, NofValidBCTypes,
      "BCAxisymmetricWedge", "BCDegenerateLine", "BCDegeneratePoint", "BCDirichlet",
      "BCExtrapolate", "BCFarfield", "BCGeneral", "BCInflow", "BCInflowSubsonic",
      "BCInflowSupersonic", "BCNeumann", "BCOutflow", "BCOutflowSubsonic", "BCOutflowSupersonic",
      "BCSymmetryPlane", "BCSymmetryPolar", "BCTunnelInflow", "BCTunnelOutflow", "BCWall",
      "BCWallInviscid", "BCWallViscous", "BCWallViscousHeatFlux", "BCWallViscousIsothermal",
      "FamilySpecified")

NAMES(DataType, NofValidDataTypes,
      "Integer", "RealSingle", "RealDouble", "Character", "LongInteger", "ComplexSingle",
      "ComplexDouble")

NAMES(ElementType, NofValidElementTypes,
      "NODE", "BAR_2", "BAR_3", "TRI_3", "TRI_6", "QUAD_4", "QUAD_8", "QUAD_9", "TETRA_4",
      "TETRA_10", "PYRA_5", "PYRA_14", "PENTA_6", "PENTA_15", "PENTA_18", "HEXA_8", "HEXA_20",
      "HEXA_27", "MIXED", "PYRA_13", "NGON_n", "NFACE_n", "BAR_4", "TRI_9", "TRI_10", "QUAD_12",
      "QUAD_16", "TETRA_16", "TETRA_20", "PYRA_21", "PYRA_29", "PYRA_30", "PENTA_24", "PENTA_38",
      "PENTA_40", "HEXA_32", "HEXA_56", "HEXA_64", "BAR_5", "TRI_12", "TRI_15", "QUAD_P4_16",
      "QUAD_25", "TETRA_22", "TETRA_34", "TETRA_35", "PYRA_P4_29", "PYRA_50", "PYRA_55", "PENTA_33",
      "PENTA_66", "PENTA_75", "HEXA_44", "HEXA_98", "HEXA_125")

NAMES(ZoneType, NofValidZoneTypes,
      "Structured", "Unstructured")

NAMES(RigidGridMotionType, NofValidRigidGridMotionTypes,
      "ConstantRate", "VariableRate")

NAMES(ArbitraryGridMotionType, NofValidArbitraryGridMotionTypes,
      "NonDeformingGrid", "DeformingGrid")

NAMES(SimulationType, NofValidSimulationTypes,
      "TimeAccurate", "NonTimeAccurate")

NAMES(WallFunctionType, NofValidWallFunctionTypes,
      "Generic")

NAMES(AreaType, NofValidAreaTypes,
      "BleedArea", "CaptureArea")

NAMES(AverageInterfaceType, NofValidAverageInterfaceTypes,
      "AverageAll", "AverageCircumferential", "AverageRadial", "AverageI", "AverageJ", "AverageK")
