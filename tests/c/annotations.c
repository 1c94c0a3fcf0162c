/* The position and what hangs there: families, units, time, arrays, user data, links, particles. */
#include "support.h"

static double ramp[100];

static void write_families(int file) {
  OK(cg_family_write(file, 1, "Walls", &number));
  OK(cg_fambc_write(file, 1, 1, "FamilyBC", BCWall, &number));
  OK(cg_family_name_write(file, 1, 1, "Also", "Solids"));
  OK(cg_geo_write(file, 1, 1, "Shape", "wing.step", "STEP-AP203", &number));
  OK(cg_part_write(file, 1, 1, 1, "Flap", &number));
  OK(cg_goto(file, 1, "Family_t", 1, "FamilyBC_t", 1, NULL));
  OK(cg_bcdataset_write("Heat", BCWallViscous, Dirichlet));
  OK(cg_gorel(file, "..", 0, NULL));
  OK(cg_node_family_write("Wing", &number));
  OK(cg_gorel(file, "Family_t", 1, "end"));
  OK(cg_node_fambc_write("FamilyBC", BCWallInviscid, &number));
  OK(cg_node_family_name_write("Also", "/Base/Walls"));
  OK(cg_node_geo_write("Skin", "skin.iges", "IGES", &number));
  OK(cg_node_part_write(1, "Tip", &number));
  OK(cg_family_write(file, 1, "/Base/Walls/Tail", &number));
  OK(cg_goto(file, 1, "Zone_t", 1, NULL));
  OK(cg_famname_write("/Base/Walls/Wing"));
  OK(cg_multifam_write("Second", "Walls"));
}

static void check_families(int file) {
  int conditions, geometries, dirichlet, neumann;
  BCType_t kind;
  OK(cg_nfamilies(file, 1, &number)), CHECK(number == 1);
  OK(cg_family_read(file, 1, 1, name, &conditions, &geometries)), CHECK(conditions == 1 && geometries == 1);
  OK(cg_fambc_read(file, 1, 1, 1, name, &kind)), CHECK(kind == BCWall);
  OK(cg_nfamily_names(file, 1, 1, &number)), CHECK(number == 1);
  OK(cg_family_name_read(file, 1, 1, 1, name, other)), IS(other, "Solids");
  OK(cg_geo_read(file, 1, 1, 1, name, &text, other, &number)), GAVE("wing.step"), IS(other, "STEP-AP203");
  OK(cg_part_read(file, 1, 1, 1, 1, name)), IS(name, "Flap");
  OK(cg_gopath(file, "/Base/Walls/FamilyBC"));
  OK(cg_bcdataset_info(&number)), CHECK(number == 1);
  OK(cg_bcdataset_read(1, name, &kind, &dirichlet, &neumann)), CHECK(kind == BCWallViscous && dirichlet && !neumann);
  OK(cg_gopath(file, ".."));
  OK(cg_node_nfamilies(&number)), CHECK(number == 2);
  OK(cg_node_family_read(2, name, &conditions, &geometries)), IS(name, "Tail");
  OK(cg_gopath(file, "./Wing"));
  OK(cg_node_fambc_read(1, name, &kind)), CHECK(kind == BCWallInviscid);
  OK(cg_node_nfamily_names(&number)), CHECK(number == 1);
  OK(cg_node_family_name_read(1, name, other)), IS(other, "/Base/Walls");
  OK(cg_node_geo_read(1, name, &text, other, &number)), GAVE("skin.iges"), CHECK(number == 1);
  OK(cg_node_part_read(1, 1, name)), IS(name, "Tip");
  OK(cg_goto(file, 1, "Zone", 0, NULL));
  OK(cg_famname_read(other)), IS(other, "/Base/Walls/Wing");
  OK(cg_nmultifam(&number)), CHECK(number == 1);
  OK(cg_multifam_read(1, name, other)), IS(name, "Second"), IS(other, "Walls");
}

static void write_user_data(int file) {
  OK(cg_goto(file, 1, NULL));
  OK(cg_descriptor_write("About", "two\nlines"));
  OK(cg_dataclass_write(Dimensional));
  OK(cg_units_write(Kilogram, Meter, Second, Celsius, Degree));
  OK(cg_state_write("Far away"));
  OK(cg_convergence_write(12, "L2"));
  OK(cg_integral_write("Forces"));
  OK(cg_goto(file, 1, "Zone_t", 1, NULL));
  OK(cg_ordinal_write(7));
  OK(cg_user_data_write("Mine"));
  OK(cg_golist(file, 1, 2, (char *[]){"Zone_t", "Mine"}, (int[]){1, 0}));
  OK(cg_unitsfull_write(Gram, Inch, Second, Kelvin, Radian, auCurrent, Mole, Hefner));
  OK(cg_gridlocation_write(CellCenter));
  OK(cg_ptset_write(PointList, 2, SIZES(1, 2)));
  OK(cg_array_write("Table", RealDouble, 2, SIZES(10, 10), ramp));
  for (cgsize_t half = 0; half < 2; half++)
    OK(cg_array_general_write("Pair", RealSingle, 1, SIZES(2), SIZES(1 + half), SIZES(1 + half),
                              RealSingle, 1, SIZES(3), SIZES(2 + half), SIZES(2 + half), (float[]){6, 7, 8}));
  OK(cg_gorel(file, "DataArray_t", 1, NULL));
  OK(cg_exponents_write(RealSingle, (float[]){1, -3, 0, 0, 0}));
  OK(cg_conversion_write(RealDouble, (double[]){2, 0.5}));
  OK(cg_gorel(file, "..", 0, "Pair", 0, NULL));
  OK(cg_expfull_write(RealDouble, ramp));
}

static void check_units(int file) {
  MassUnits_t mass;
  LengthUnits_t length;
  TimeUnits_t time;
  TemperatureUnits_t temperature;
  AngleUnits_t angle;
  ElectricCurrentUnits_t current;
  SubstanceAmountUnits_t amount;
  LuminousIntensityUnits_t intensity;
  DataClass_t class;
  DataType_t type;
  double reals[8];
  float exponents[8];
  OK(cg_goto(file, 1, NULL));
  OK(cg_dataclass_read(&class)), CHECK(class == Dimensional);
  OK(cg_nunits(&number)), CHECK(number == 5);
  OK(cg_units_read(&mass, &length, &time, &temperature, &angle));
  CHECK(mass == Kilogram && length == Meter && time == Second && temperature == Celsius && angle == Degree);
  OK(cg_gopath(file, "Zone"));
  CHECK(cg_dataclass_read(&class) == CG_NODE_NOT_FOUND);
  OK(cg_gopath(file, "Mine"));
  OK(cg_unitsfull_read(&mass, &length, &time, &temperature, &angle, &current, &amount, &intensity));
  CHECK(length == Inch && current == auCurrent && amount == Mole && intensity == Hefner);
  OK(cg_gopath(file, "Table"));
  OK(cg_exponents_info(&type)), CHECK(type == RealSingle);
  OK(cg_exponents_read(exponents)), HOLDS(exponents, float, 1, -3, 0, 0, 0);
  OK(cg_conversion_info(&type)), CHECK(type == RealDouble);
  OK(cg_conversion_read(reals)), HOLDS(reals, double, 2, 0.5);
  OK(cg_gopath(file, "../Pair"));
  OK(cg_nexponents(&number)), CHECK(number == 8);
  OK(cg_expfull_read(reals)), CHECK(reals[7] == 7);
}

static void check_user_data(int file) {
  char labels[2][33];
  int found_file, base, depth, numbers[2];
  cgsize_t shape[2], count;
  float table[100];
  double corner[2];
  DataType_t type;
  GridLocation_t location;
  PointSetType_t set;
  OK(cg_goto(file, 1, "end"));
  OK(cg_ndescriptors(&number)), CHECK(number == 1);
  OK(cg_descriptor_read(1, name, &text)), IS(name, "About"), GAVE("two\nlines");
  OK(cg_state_read(&text)), GAVE("Far away");
  OK(cg_convergence_read(&number, &text)), GAVE("L2"), CHECK(number == 12);
  OK(cg_nintegrals(&number)), CHECK(number == 1);
  OK(cg_integral_read(1, name)), IS(name, "Forces");
  OK(cg_gorel(file, "Zone_t", 1, NULL));
  OK(cg_ordinal_read(&number)), CHECK(number == 7);
  OK(cg_nuser_data(&number)), CHECK(number == 1);
  OK(cg_user_data_read(1, name)), IS(name, "Mine");
  OK(cg_gorel(file, "Mine", 0, NULL));
  OK(cg_where(&found_file, &base, &depth, (char *[]){labels[0], labels[1]}, numbers));
  CHECK(found_file == file && base == 1 && depth == 2 && numbers[1] == 1), IS(labels[1], "UserDefinedData_t");
  OK(cg_gridlocation_read(&location)), CHECK(location == CellCenter);
  OK(cg_ptset_info(&set, &count)), CHECK(set == PointList && count == 2);
  OK(cg_ptset_read(shape)), HOLDS(shape, cgsize_t, 1, 2);
  OK(cg_narrays(&number)), CHECK(number == 2);
  OK(cg_array_info(1, name, &type, &number, shape)), CHECK(type == RealDouble && number == 2 && shape[1] == 10);
  OK(cg_array_read_as(1, RealSingle, table)), CHECK(table[99] == 99);
  OK(cg_array_read(2, table)), HOLDS(table, float, 7, 8);
  OK(cg_array_general_read(1, SIZES(10, 9), SIZES(10, 10), RealDouble, 1, SIZES(2), SIZES(1), SIZES(2), corner));
  HOLDS(corner, double, 89, 99);
  CHECK(cg_goto(file, 2, NULL) == CG_NODE_NOT_FOUND);
  CHECK(cg_goto(file, 1, "Zone_t", 2, NULL) == CG_NODE_NOT_FOUND);
  CHECK(cg_goto(file, 1, "Zone_t", 1, "Missing", 0, NULL) == CG_NODE_NOT_FOUND);
  CHECK(cg_goto(file, 1, "Zone_t", 1, "BC_t", 1, NULL) == CG_INCORRECT_PATH);
  CHECK(cg_narrays(&number) == CG_ERROR);
}

static void write_time(int file) {
  OK(cg_simulation_type_write(file, 1, TimeAccurate));
  OK(cg_biter_write(file, 1, "Steps", 2));
  OK(cg_goto(file, 1, "BaseIterativeData_t", 1, NULL));
  OK(cg_array_write("TimeValues", RealDouble, 1, SIZES(2), ramp));
  OK(cg_ziter_write(file, 1, 1, "ZoneSteps"));
  OK(cg_arbitrary_motion_write(file, 1, 1, "Flex", DeformingGrid, &number));
  OK(cg_rigid_motion_write(file, 1, 1, "Spin", ConstantRate, &number));
  OK(cg_goto(file, 1, "Zone_t", 1, "RigidGridMotion_t", 1, NULL));
  OK(cg_array_write("OriginLocation", RealDouble, 2, SIZES(3, 2), ramp));
}

static void check_time(int file) {
  SimulationType_t simulation;
  RigidGridMotionType_t rigid;
  ArbitraryGridMotionType_t arbitrary;
  OK(cg_simulation_type_read(file, 1, &simulation)), CHECK(simulation == TimeAccurate);
  OK(cg_biter_read(file, 1, name, &number)), IS(name, "Steps"), CHECK(number == 2);
  OK(cg_ziter_read(file, 1, 1, name)), IS(name, "ZoneSteps");
  OK(cg_n_rigid_motions(file, 1, 1, &number)), CHECK(number == 1);
  OK(cg_rigid_motion_read(file, 1, 1, 1, name, &rigid)), CHECK(rigid == ConstantRate);
  OK(cg_n_arbitrary_motions(file, 1, 1, &number)), CHECK(number == 1);
  OK(cg_arbitrary_motion_read(file, 1, 1, 1, name, &arbitrary)), CHECK(arbitrary == DeformingGrid);
}

static void write_particles(int file) {
  const cgsize_t *one = SIZES(1), *all = SIZES(50);
  OK(cg_particle_write(file, 1, "Spray", 50, &number));
  OK(cg_particle_coord_node_write(file, 1, 1, "ParticleCoordinates", &number));
  OK(cg_particle_coord_write(file, 1, 1, RealDouble, "CoordinateX", ramp, &number));
  OK(cg_particle_coord_partial_write(file, 1, 1, RealDouble, "CoordinateY", one, all, ramp, &number));
  OK(cg_particle_coord_general_write(file, 1, 1, "CoordinateZ", RealDouble, one, all, RealDouble, SIZES(100), one, all, ramp, &number));
  OK(cg_particle_sol_write(file, 1, 1, "Drops", &number));
  OK(cg_particle_field_write(file, 1, 1, 1, RealDouble, "Radius", ramp, &number));
  OK(cg_particle_field_partial_write(file, 1, 1, 1, RealDouble, "Mass", one, all, ramp, &number));
  OK(cg_particle_field_general_write(file, 1, 1, 1, "Age", RealDouble, one, all, RealDouble, SIZES(100), one, all, ramp, &number));
  OK(cg_piter_write(file, 1, 1, "SpraySteps"));
}

static void check_particles(int file) {
  const cgsize_t *one = SIZES(1), *last = SIZES(50);
  cgsize_t size;
  DataType_t type;
  double values[4];
  OK(cg_nparticle_zones(file, 1, &number)), CHECK(number == 1);
  OK(cg_particle_read(file, 1, 1, name, &size)), IS(name, "Spray"), CHECK(size == 50);
  OK(cg_particle_ncoord_nodes(file, 1, 1, &number)), CHECK(number == 1);
  OK(cg_particle_coord_node_read(file, 1, 1, 1, name)), IS(name, "ParticleCoordinates");
  OK(cg_particle_ncoords(file, 1, 1, &number)), CHECK(number == 3);
  OK(cg_particle_nsols(file, 1, 1, &number)), CHECK(number == 1);
  OK(cg_particle_sol_info(file, 1, 1, 1, name)), IS(name, "Drops");
  OK(cg_particle_sol_size(file, 1, 1, 1, &size)), CHECK(size == 50);
  OK(cg_particle_nfields(file, 1, 1, 1, &number)), CHECK(number == 3);
  for (int array = 1; array <= 3; array++) {
    OK(cg_particle_coord_info(file, 1, 1, array, &type, name));
    OK(cg_particle_coord_read(file, 1, 1, name, type, last, last, values));
    OK(cg_particle_coord_general_read(file, 1, 1, name, last, last, type, one, one, one, values + 1));
    OK(cg_particle_field_info(file, 1, 1, 1, array, &type, name));
    OK(cg_particle_field_read(file, 1, 1, 1, name, type, last, last, values + 2));
    OK(cg_particle_field_general_read(file, 1, 1, 1, name, last, last, type, one, one, one, values + 3));
    HOLDS(values, double, 49, 49, 49, 49);
  }
  OK(cg_piter_read(file, 1, 1, name)), IS(name, "SpraySteps");
}

static void link_and_delete(void) {
  char *path;
  double x;
  int file = new_zone("linked.cgns", 100, 2);
  OK(cg_goto(file, 1, "Zone_t", 1, NULL));
  OK(cg_link_write("GridCoordinates", "notes.cgns", "/Base/Zone/GridCoordinates"));
  OK(cg_descriptor_write("First", "1")), OK(cg_descriptor_write("Second", "2"));
  close_file(file);

  file = open_file("linked.cgns", CG_MODE_MODIFY);
  OK(cg_coord_read(file, 1, 1, "CoordinateX", RealDouble, SIZES(9), SIZES(9), &x)), CHECK(x == 8);
  OK(cg_goto(file, 1, "Zone_t", 1, NULL));
  OK(cg_is_link(&number)), CHECK(number == 0);
  OK(cg_delete_node("First"));
  OK(cg_descriptor_write("Second", "two"));
  OK(cg_descriptor_read(1, name, &text)), GAVE("two");
  CHECK(cg_delete_node("ZoneType") == CG_ERROR);
  OK(cg_gorel(file, "GridCoordinates_t", 1, NULL));
  OK(cg_is_link(&number)), CHECK(number > 0);
  OK(cg_link_read(&text, &path)), GAVE("notes.cgns"), IS(path, "/Base/Zone/GridCoordinates"), OK(cg_free(path));
#ifdef PARCGNS
  REFUSED(cg_descriptor_write("Note", "!"), "is in the linked file");
#endif
  close_file(file);
}

#define NAMED(kind, value) (IS(cg_##kind##Name(value), #value), IS(kind##Name[value], #value))

static void check_names(void) {
  NAMED(MassUnits, PoundMass), NAMED(LengthUnits, Inch), NAMED(TimeUnits, Second);
  NAMED(TemperatureUnits, Fahrenheit), NAMED(AngleUnits, Radian), NAMED(ElectricCurrentUnits, Edison);
  NAMED(SubstanceAmountUnits, StandardCubicMeter), NAMED(LuminousIntensityUnits, Violle);
  NAMED(DataClass, DimensionlessConstant), NAMED(GridLocation, EdgeCenter), NAMED(BCDataType, Neumann);
  NAMED(GridConnectivityType, Abutting1to1), NAMED(PointSetType, CellListDonor);
  NAMED(GoverningEquationsType, LatticeBoltzmann), NAMED(ModelType, Chemistry_LinRessler);
  NAMED(ParticleGoverningEquationsType, SPH), NAMED(ParticleModelType, FuchsKnudsen);
  NAMED(BCType, FamilySpecified), NAMED(DataType, ComplexDouble), NAMED(ElementType, HEXA_125);
  NAMED(ZoneType, Unstructured), NAMED(RigidGridMotionType, VariableRate);
  NAMED(ArbitraryGridMotionType, DeformingGrid), NAMED(SimulationType, NonTimeAccurate);
  NAMED(WallFunctionType, Generic), NAMED(AreaType, CaptureArea), NAMED(AverageInterfaceType, AverageK);
  IS(cg_get_name(NofValidBCTypes, BCTypeName, NofValidBCTypes), "<invalid>");
}

int main(int argc, char **argv) {
  begin(argc, argv);
  for (int v = 0; v < 100; v++) ramp[v] = v;
  int file = new_zone("notes.cgns", 100, 2);
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", ramp, &number));
  write_families(file), write_user_data(file), write_time(file), write_particles(file);
  close_file(file);
  for (int mode = CG_MODE_READ; mode <= CG_MODE_MODIFY; mode += 2) {
    file = open_file("notes.cgns", mode);
    check_families(file), check_units(file), check_user_data(file), check_time(file), check_particles(file);
    close_file(file);
  }
  link_and_delete();
  check_names();
  return end();
}
