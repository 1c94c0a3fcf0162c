/* The enumerations of CGNS 4.5, with the names of their values. cgnslib.h includes this file.
 *
 * In each, 0 is Null and 1 is UserDefined. The function that gives a value's name returns
 * "<invalid>" for a number that is no value.
 */
#ifndef PARCGNS_CGNSENUMS_H
#define PARCGNS_CGNSENUMS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  MassUnitsNull, MassUnitsUserDefined, Kilogram, Gram, Slug, PoundMass
} MassUnits_t;
#define NofValidMassUnits 6
extern const char *MassUnitsName[NofValidMassUnits];
const char *cg_MassUnitsName(MassUnits_t value);

typedef enum {
  LengthUnitsNull, LengthUnitsUserDefined, Meter, Centimeter, Millimeter, Foot, Inch
} LengthUnits_t;
#define NofValidLengthUnits 7
extern const char *LengthUnitsName[NofValidLengthUnits];
const char *cg_LengthUnitsName(LengthUnits_t value);

typedef enum {
  TimeUnitsNull, TimeUnitsUserDefined, Second
} TimeUnits_t;
#define NofValidTimeUnits 3
extern const char *TimeUnitsName[NofValidTimeUnits];
const char *cg_TimeUnitsName(TimeUnits_t value);

typedef enum {
  TemperatureUnitsNull, TemperatureUnitsUserDefined, Kelvin, Celsius, Rankine, Fahrenheit
} TemperatureUnits_t;
#define NofValidTemperatureUnits 6
extern const char *TemperatureUnitsName[NofValidTemperatureUnits];
const char *cg_TemperatureUnitsName(TemperatureUnits_t value);

typedef enum {
  AngleUnitsNull, AngleUnitsUserDefined, Degree, Radian
} AngleUnits_t;
#define NofValidAngleUnits 4
extern const char *AngleUnitsName[NofValidAngleUnits];
const char *cg_AngleUnitsName(AngleUnits_t value);

typedef enum {
  ElectricCurrentUnitsNull, ElectricCurrentUnitsUserDefined, Ampere, Abampere, Statampere, Edison,
  auCurrent
} ElectricCurrentUnits_t;
#define NofValidElectricCurrentUnits 7
extern const char *ElectricCurrentUnitsName[NofValidElectricCurrentUnits];
const char *cg_ElectricCurrentUnitsName(ElectricCurrentUnits_t value);

typedef enum {
  SubstanceAmountUnitsNull, SubstanceAmountUnitsUserDefined, Mole, Entities, StandardCubicFoot,
  StandardCubicMeter
} SubstanceAmountUnits_t;
#define NofValidSubstanceAmountUnits 6
extern const char *SubstanceAmountUnitsName[NofValidSubstanceAmountUnits];
const char *cg_SubstanceAmountUnitsName(SubstanceAmountUnits_t value);

typedef enum {
  LuminousIntensityUnitsNull, LuminousIntensityUnitsUserDefined, Candela, Candle, Carcel, Hefner,
  Violle
} LuminousIntensityUnits_t;
#define NofValidLuminousIntensityUnits 7
extern const char *LuminousIntensityUnitsName[NofValidLuminousIntensityUnits];
const char *cg_LuminousIntensityUnitsName(LuminousIntensityUnits_t value);

typedef enum {
  DataClassNull, DataClassUserDefined, Dimensional, NormalizedByDimensional,
  NormalizedByUnknownDimensional, NondimensionalParameter, DimensionlessConstant
} DataClass_t;
#define NofValidDataClass 7
extern const char *DataClassName[NofValidDataClass];
const char *cg_DataClassName(DataClass_t value);

typedef enum {
  GridLocationNull, GridLocationUserDefined, Vertex, CellCenter, FaceCenter, IFaceCenter,
  JFaceCenter, KFaceCenter, EdgeCenter
} GridLocation_t;
#define NofValidGridLocation 9
extern const char *GridLocationName[NofValidGridLocation];
const char *cg_GridLocationName(GridLocation_t value);

typedef enum {
  BCDataTypeNull, BCDataTypeUserDefined, Dirichlet, Neumann
} BCDataType_t;
#define NofValidBCDataTypes 4
extern const char *BCDataTypeName[NofValidBCDataTypes];
const char *cg_BCDataTypeName(BCDataType_t value);

typedef enum {
  GridConnectivityTypeNull, GridConnectivityTypeUserDefined, Overset, Abutting, Abutting1to1
} GridConnectivityType_t;
#define NofValidGridConnectivityTypes 5
extern const char *GridConnectivityTypeName[NofValidGridConnectivityTypes];
const char *cg_GridConnectivityTypeName(GridConnectivityType_t value);

typedef enum {
  PointSetTypeNull, PointSetTypeUserDefined, PointList, PointListDonor, PointRange, PointRangeDonor,
  ElementRange, ElementList, CellListDonor
} PointSetType_t;
#define NofValidPointSetTypes 9
extern const char *PointSetTypeName[NofValidPointSetTypes];
const char *cg_PointSetTypeName(PointSetType_t value);

typedef enum {
  GoverningEquationsNull, GoverningEquationsUserDefined, FullPotential, Euler, NSLaminar,
  NSTurbulent, NSLaminarIncompressible, NSTurbulentIncompressible, LatticeBoltzmann
} GoverningEquationsType_t;
#define NofValidGoverningEquationsTypes 9
extern const char *GoverningEquationsTypeName[NofValidGoverningEquationsTypes];
const char *cg_GoverningEquationsTypeName(GoverningEquationsType_t value);

typedef enum {
  ModelTypeNull, ModelTypeUserDefined, Ideal, VanderWaals, Constant, PowerLaw, SutherlandLaw,
  ConstantPrandtl, EddyViscosity, ReynoldsStress, ReynoldsStressAlgebraic, Algebraic_BaldwinLomax,
  Algebraic_CebeciSmith, HalfEquation_JohnsonKing, OneEquation_BaldwinBarth,
  OneEquation_SpalartAllmaras, TwoEquation_JonesLaunder, TwoEquation_MenterSST, TwoEquation_Wilcox,
  CaloricallyPerfect, ThermallyPerfect, ConstantDensity, RedlichKwong, Frozen, ThermalEquilib,
  ThermalNonequilib, ChemicalEquilibCurveFit, ChemicalEquilibMinimization, ChemicalNonequilib,
  EMElectricField, EMMagneticField, EMConductivity, Voltage, Interpolated, Equilibrium_LinRessler,
  Chemistry_LinRessler
} ModelType_t;
#define NofValidModelTypes 36
extern const char *ModelTypeName[NofValidModelTypes];
const char *cg_ModelTypeName(ModelType_t value);

typedef enum {
  ParticleGoverningEquationsNull, ParticleGoverningEquationsUserDefined, DEM, DSMC, SPH
} ParticleGoverningEquationsType_t;
#define NofValidParticleGoverningEquationsTypes 5
extern const char *ParticleGoverningEquationsTypeName[NofValidParticleGoverningEquationsTypes];
const char *cg_ParticleGoverningEquationsTypeName(ParticleGoverningEquationsType_t value);

typedef enum {
  ParticleModelTypeNull, ParticleModelTypeUserDefined, Linear, NonLinear, HardSphere, SoftSphere,
  LinearSpringDashpot, Pair, HertzMindlin, HertzKuwabaraKono, ORourke, Stochastic, NonStochastic,
  NTC, KelvinHelmholtz, KelvinHelmholtzACT, RayleighTaylor, KelvinHelmholtzRayleighTaylor,
  ReitzKHRT, TAB, ETAB, LISA, SHF, PilchErdman, ReitzDiwakar, Sphere, NonSphere, Tracer,
  BeetstraVanDerHoefKuipers, Ergun, CliftGrace, Gidaspow, HaiderLevenspiel, PlessisMasliyah,
  SyamlalOBrien, SaffmanMei, TennetiGargSubramaniam, Tomiyama, Stokes, StokesCunningham, WenYu,
  BaiGosman, Khunke, Boil, Condense, Flash, Nucleate, Chiang, Frossling, FuchsKnudsen
} ParticleModelType_t;
#define NofValidParticleModelTypes 50
extern const char *ParticleModelTypeName[NofValidParticleModelTypes];
const char *cg_ParticleModelTypeName(ParticleModelType_t value);

typedef enum {
  BCTypeNull, BCTypeUserDefined, BCAxisymmetricWedge, BCDegenerateLine, BCDegeneratePoint,
  BCDirichlet, BCExtrapolate, BCFarfield, BCGeneral, BCInflow, BCInflowSubsonic, BCInflowSupersonic,
  BCNeumann, BCOutflow, BCOutflowSubsonic, BCOutflowSupersonic, BCSymmetryPlane, BCSymmetryPolar,
  BCTunnelInflow, BCTunnelOutflow, BCWall, BCWallInviscid, BCWallViscous, BCWallViscousHeatFlux,
  BCWallViscousIsothermal, FamilySpecified
} BCType_t;
#define NofValidBCTypes 26
extern const char *BCTypeName[NofValidBCTypes];
const char *cg_BCTypeName(BCType_t value);

typedef enum {
  DataTypeNull, DataTypeUserDefined, Integer, RealSingle, RealDouble, Character, LongInteger,
  ComplexSingle, ComplexDouble
} DataType_t;
#define NofValidDataTypes 9
extern const char *DataTypeName[NofValidDataTypes];
const char *cg_DataTypeName(DataType_t value);

typedef enum {
  ElementTypeNull, ElementTypeUserDefined, NODE, BAR_2, BAR_3, TRI_3, TRI_6, QUAD_4, QUAD_8, QUAD_9,
  TETRA_4, TETRA_10, PYRA_5, PYRA_14, PENTA_6, PENTA_15, PENTA_18, HEXA_8, HEXA_20, HEXA_27, MIXED,
  PYRA_13, NGON_n, NFACE_n, BAR_4, TRI_9, TRI_10, QUAD_12, QUAD_16, TETRA_16, TETRA_20, PYRA_21,
  PYRA_29, PYRA_30, PENTA_24, PENTA_38, PENTA_40, HEXA_32, HEXA_56, HEXA_64, BAR_5, TRI_12, TRI_15,
  QUAD_P4_16, QUAD_25, TETRA_22, TETRA_34, TETRA_35, PYRA_P4_29, PYRA_50, PYRA_55, PENTA_33,
  PENTA_66, PENTA_75, HEXA_44, HEXA_98, HEXA_125
} ElementType_t;
#define NofValidElementTypes 57
extern const char *ElementTypeName[NofValidElementTypes];
const char *cg_ElementTypeName(ElementType_t value);

typedef enum {
  ZoneTypeNull, ZoneTypeUserDefined, Structured, Unstructured
} ZoneType_t;
#define NofValidZoneTypes 4
extern const char *ZoneTypeName[NofValidZoneTypes];
const char *cg_ZoneTypeName(ZoneType_t value);

typedef enum {
  RigidGridMotionTypeNull, RigidGridMotionTypeUserDefined, ConstantRate, VariableRate
} RigidGridMotionType_t;
#define NofValidRigidGridMotionTypes 4
extern const char *RigidGridMotionTypeName[NofValidRigidGridMotionTypes];
const char *cg_RigidGridMotionTypeName(RigidGridMotionType_t value);

typedef enum {
  ArbitraryGridMotionTypeNull, ArbitraryGridMotionTypeUserDefined, NonDeformingGrid, DeformingGrid
} ArbitraryGridMotionType_t;
#define NofValidArbitraryGridMotionTypes 4
extern const char *ArbitraryGridMotionTypeName[NofValidArbitraryGridMotionTypes];
const char *cg_ArbitraryGridMotionTypeName(ArbitraryGridMotionType_t value);

typedef enum {
  SimulationTypeNull, SimulationTypeUserDefined, TimeAccurate, NonTimeAccurate
} SimulationType_t;
#define NofValidSimulationTypes 4
extern const char *SimulationTypeName[NofValidSimulationTypes];
const char *cg_SimulationTypeName(SimulationType_t value);

typedef enum {
  WallFunctionTypeNull, WallFunctionTypeUserDefined, Generic
} WallFunctionType_t;
#define NofValidWallFunctionTypes 3
extern const char *WallFunctionTypeName[NofValidWallFunctionTypes];
const char *cg_WallFunctionTypeName(WallFunctionType_t value);

typedef enum {
  AreaTypeNull, AreaTypeUserDefined, BleedArea, CaptureArea
} AreaType_t;
#define NofValidAreaTypes 4
extern const char *AreaTypeName[NofValidAreaTypes];
const char *cg_AreaTypeName(AreaType_t value);

typedef enum {
  AverageInterfaceTypeNull, AverageInterfaceTypeUserDefined, AverageAll, AverageCircumferential,
  AverageRadial, AverageI, AverageJ, AverageK
} AverageInterfaceType_t;
#define NofValidAverageInterfaceTypes 8
extern const char *AverageInterfaceTypeName[NofValidAverageInterfaceTypes];
const char *cg_AverageInterfaceTypeName(AverageInterfaceType_t value);

/* The number of vertices of each element type; 0 where it is not fixed. */
#define NPE_NODE 1
#define NPE_BAR_2 2
#define NPE_BAR_3 3
#define NPE_TRI_3 3
#define NPE_TRI_6 6
#define NPE_QUAD_4 4
#define NPE_QUAD_8 8
#define NPE_QUAD_9 9
#define NPE_TETRA_4 4
#define NPE_TETRA_10 10
#define NPE_PYRA_5 5
#define NPE_PYRA_13 13
#define NPE_PYRA_14 14
#define NPE_PENTA_6 6
#define NPE_PENTA_15 15
#define NPE_PENTA_18 18
#define NPE_HEXA_8 8
#define NPE_HEXA_20 20
#define NPE_HEXA_27 27
#define NPE_MIXED 0
#define NPE_NGON_n 0
#define NPE_NFACE_n 0
#define NPE_BAR_4 4
#define NPE_TRI_9 9
#define NPE_TRI_10 10
#define NPE_QUAD_12 12
#define NPE_QUAD_16 16
#define NPE_TETRA_16 16
#define NPE_TETRA_20 20
#define NPE_PYRA_21 21
#define NPE_PYRA_29 29
#define NPE_PYRA_30 30
#define NPE_PENTA_24 24
#define NPE_PENTA_38 38
#define NPE_PENTA_40 40
#define NPE_HEXA_32 32
#define NPE_HEXA_56 56
#define NPE_HEXA_64 64
#define NPE_BAR_5 5
#define NPE_TRI_12 12
#define NPE_TRI_15 15
#define NPE_QUAD_P4_16 16
#define NPE_QUAD_25 25
#define NPE_TETRA_22 22
#define NPE_TETRA_34 34
#define NPE_TETRA_35 35
#define NPE_PYRA_P4_29 29
#define NPE_PYRA_50 50
#define NPE_PYRA_55 55
#define NPE_PENTA_33 33
#define NPE_PENTA_66 66
#define NPE_PENTA_75 75
#define NPE_HEXA_44 44
#define NPE_HEXA_98 98
#define NPE_HEXA_125 125

#ifdef __cplusplus
}
#endif
#endif
