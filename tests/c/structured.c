/* Structured zones: grids, rind, solutions, boundary conditions and interfaces. */
#include "support.h"

enum { I = 6, J = 5, K = 4, VERTICES = I * J * K, CELLS = (I + 1) * (J - 1) * (K - 1) };
static const cgsize_t ONE[] = {1, 1, 1}, TOP[] = {I, J, K};
static double ramp[VERTICES];

static void write_grid(int file) {
  double padded[K][J][I + 2] = {0};
  float narrow[VERTICES];
  for (int v = 0; v < VERTICES; v++) narrow[v] = padded[v / I / J][v / I % J][1 + v % I] = ramp[v];
  OK(cg_grid_write(file, 1, 1, "GridCoordinates", &number));
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", ramp, &number));
  for (cgsize_t k = K; k >= 1; k--)
    OK(cg_coord_partial_write(file, 1, 1, RealSingle, "CoordinateY", SIZES(1, 1, k), SIZES(I, J, k),
                              narrow + (k - 1) * I * J, &number));
  OK(cg_coord_general_write(file, 1, 1, "CoordinateZ", RealDouble, ONE, TOP, RealDouble, 3,
                            SIZES(I + 2, J, K), SIZES(2, 1, 1), SIZES(I + 1, J, K), padded, &number));
  CHECK(number == 3);
  OK(cg_grid_bounding_box_write(file, 1, 1, 1, RealDouble, (double[]){0, 0, 0, 9, 8, 7}));
}

static void check_grid(int file, int zone) {
  double values[VERTICES], padded[3][3] = {{-1}};
  float box[6];
  DataType_t type;
  OK(cg_ngrids(file, 1, zone, &number)), CHECK(number == 1);
  OK(cg_grid_read(file, 1, zone, 1, name)), IS(name, "GridCoordinates");
  OK(cg_ncoords(file, 1, zone, &number)), CHECK(number == 3);
  for (int c = 1; c <= 3; c++) {
    OK(cg_coord_info(file, 1, zone, c, &type, name));
    CHECK(type == (c == 2 ? RealSingle : RealDouble) && name[10] == 'W' + c);
    OK(cg_coord_read(file, 1, zone, name, RealDouble, ONE, TOP, values)), SAME(values, ramp);
  }
  OK(cg_coord_general_read(file, 1, zone, "CoordinateY", SIZES(2, 2, 1), SIZES(3, 3, 1), RealDouble, 2,
                           SIZES(3, 3), SIZES(2, 2), SIZES(3, 3), padded));
  HOLDS(padded, double, -1, 0, 0, 0, I + 1, I + 2, 0, 2 * I + 1, 2 * I + 2);
  CHECK(cg_coord_read(file, 1, zone, "CoordinateR", RealDouble, ONE, TOP, values) == CG_NODE_NOT_FOUND);
  CHECK(cg_coord_read(file, 1, zone, "CoordinateX", RealDouble, ONE, SIZES(I + 1, 1, 1), values) == CG_ERROR);
  OK(cg_grid_bounding_box_read(file, 1, zone, 1, RealSingle, box)), HOLDS(box, float, 0, 0, 0, 9, 8, 7);
}

static void write_solutions(int file) {
  int counts[CELLS];
  for (int c = 0; c < CELLS; c++) counts[c] = c;
  OK(cg_sol_write(file, 1, 1, "Flow", CellCenter, &number));
  OK(cg_goto(file, 1, "Zone_t", 1, "FlowSolution_t", 1, "end"));
  OK(cg_rind_write((int[]){1, 1, 0, 0, 0, 0}));
  OK(cg_field_write(file, 1, 1, 1, RealDouble, "Density", ramp, &number));
  OK(cg_field_partial_write(file, 1, 1, 1, Integer, "Count", SIZES(0, 1, 1), SIZES(I, J - 1, K - 1), counts, &number));
  OK(cg_field_general_write(file, 1, 1, 1, "Pressure", RealSingle, SIZES(0, 1, 1), SIZES(I, J - 1, K - 1),
                            RealDouble, 1, SIZES(VERTICES), ONE, SIZES(CELLS), ramp, &number));
  OK(cg_sol_ptset_write(file, 1, 1, "Probe", Vertex, PointRange, 2, SIZES(1, 1, 1, 2, 3, 1), &number));
  OK(cg_field_write(file, 1, 1, 2, RealDouble, "Density", ramp, &number));
}

static void check_solutions(int file, int zone) {
  GridLocation_t location;
  PointSetType_t set;
  DataType_t type;
  cgsize_t shape[6], count;
  double values[6];
  int rind[6];
  OK(cg_nsols(file, 1, zone, &number)), CHECK(number == 2);
  OK(cg_sol_info(file, 1, zone, 1, name, &location)), IS(name, "Flow"), CHECK(location == CellCenter);
  OK(cg_sol_size(file, 1, zone, 1, &number, shape)), HOLDS(shape, cgsize_t, I + 1, J - 1, K - 1);
  OK(cg_goto(file, 1, "Zone_t", zone, "Flow", 0, NULL));
  OK(cg_rind_read(rind)), HOLDS(rind, int, 1, 1, 0, 0, 0, 0);
  OK(cg_nfields(file, 1, zone, 1, &number)), CHECK(number == 3);
  for (int f = 1; f <= 3; f++) {
    OK(cg_field_info(file, 1, zone, 1, f, &type, name));
    OK(cg_field_read(file, 1, zone, 1, name, RealDouble, SIZES(0, 2, 1), SIZES(1, 2, 1), values));
    HOLDS(values, double, I + 1, I + 2);
  }
  OK(cg_configure(CG_CONFIG_RIND_INDEX, CG_CONFIG_RIND_ZERO));
  OK(cg_field_general_read(file, 1, zone, 1, "Density", ONE, ONE, RealDouble, 1, SIZES(2), SIZES(2), SIZES(2), values));
  HOLDS(values, double, I + 1, 0);
  OK(cg_configure(CG_CONFIG_RIND_INDEX, CG_CONFIG_RIND_CORE));
  OK(cg_sol_ptset_info(file, 1, zone, 1, &set, &count)), CHECK(set == PointSetTypeNull && count == 0);
  OK(cg_sol_ptset_info(file, 1, zone, 2, &set, &count)), CHECK(set == PointRange && count == 2);
  OK(cg_sol_ptset_read(file, 1, zone, 2, shape)), HOLDS(shape, cgsize_t, 1, 1, 1, 2, 3, 1);
  OK(cg_field_read(file, 1, zone, 2, "Density", RealDouble, ONE, SIZES(6), values)), CHECK(values[5] == 5);
}

static void write_boundaries(int file) {
  OK(cg_boco_write(file, 1, 1, "Wall", BCWallViscous, PointRange, 2, SIZES(1, 1, 1, 2, 1, 1), &number));
  OK(cg_boco_normal_write(file, 1, 1, 1, (int[]){0, 1, 0}, 1, RealSingle, (float[]){0, 1, 0, 0, 2, 0}));
  OK(cg_dataset_write(file, 1, 1, 1, "Heat", BCWallViscousIsothermal, &number));
  OK(cg_bcdata_write(file, 1, 1, 1, 1, Neumann));
  OK(cg_goto(file, 1, "Zone_t", 1, "ZoneBC_t", 1, "BC_t", 1, "BCDataSet_t", 1, "BCData_t", Neumann, "end"));
  OK(cg_array_write("Temperature", RealDouble, 1, SIZES(2), ramp + 7));
  OK(cg_bc_wallfunction_write(file, 1, 1, 1, Generic));
  OK(cg_bc_area_write(file, 1, 1, 1, BleedArea, 2.5, "Slot"));
}

static void check_boundaries(int file, int zone) {
  BCType_t kind;
  PointSetType_t set;
  DataType_t type;
  WallFunctionType_t function;
  AreaType_t area;
  cgsize_t count, normal_values, points[6];
  int direction[3], sets, dirichlet, neumann;
  float normals[6], size;
  double heat[2];
  OK(cg_nbocos(file, 1, zone, &number)), CHECK(number == 1);
  OK(cg_boco_info(file, 1, zone, 1, name, &kind, &set, &count, direction, &normal_values, &type, &sets));
  CHECK(kind == BCWallViscous && set == PointRange && count == 2 && direction[1] == 1);
  CHECK(normal_values == 6 && type == RealSingle && sets == 1);
  OK(cg_boco_read(file, 1, zone, 1, points, normals));
  HOLDS(points, cgsize_t, 1, 1, 1, 2, 1, 1), HOLDS(normals, float, 0, 1, 0, 0, 2, 0);
  OK(cg_dataset_read(file, 1, zone, 1, 1, name, &kind, &dirichlet, &neumann));
  CHECK(kind == BCWallViscousIsothermal && !dirichlet && neumann);
  OK(cg_gopath(file, "/Base/Right/ZoneBC/Wall/Heat/NeumannData"));
  OK(cg_array_read(1, heat)), HOLDS(heat, double, 7, 8);
  OK(cg_bc_wallfunction_read(file, 1, zone, 1, &function)), CHECK(function == Generic);
  OK(cg_bc_area_read(file, 1, zone, 1, &area, &size, name));
  CHECK(area == BleedArea && size == 2.5 && !strcmp(name, "Slot                            "));
}

static void write_interfaces(int file) {
  const cgsize_t low[] = {1, 1, 1, 1, J, K}, high[] = {I, 1, 1, I, J, K};
  const float zero[3] = {0}, shift[] = {5, 0, 0};
  OK(cg_1to1_write(file, 1, 1, "Seam", "Left", low, high, (int[]){1, 2, 3}, &number));
  OK(cg_1to1_write(file, 1, 2, "Seam", "Right", high, low, (int[]){1, 2, 3}, &number));
  OK(cg_1to1_periodic_write(file, 1, 1, 1, zero, zero, shift));
  OK(cg_1to1_average_write(file, 1, 1, 1, AverageRadial));
  OK(cg_zconn_write(file, 1, 1, "Later", &number)), CHECK(number == 2);
  OK(cg_hole_write(file, 1, 1, "Hole", CellCenter, PointRange, 2, 4, SIZES(1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 3, 3), &number));
}

static void check_interfaces(int file, int zone) {
  cgsize_t range[12], donor_range[6], count;
  int transform[3];
  float center[3], angle[3], shift[3];
  char zone_name[33];
  AverageInterfaceType_t average;
  GridLocation_t location;
  PointSetType_t set;
  OK(cg_nzconns(file, 1, zone, &number)), CHECK(number == 2);
  OK(cg_zconn_read(file, 1, zone, 2, name)), IS(name, "Later");
  OK(cg_zconn_get(file, 1, zone, &number)), CHECK(number == 2);
  OK(cg_nholes(file, 1, zone, &number)), CHECK(number == 1);
  OK(cg_hole_info(file, 1, zone, 1, name, &location, &set, &number, &count));
  CHECK(location == CellCenter && set == PointRange && number == 2 && count == 4);
  OK(cg_hole_read(file, 1, zone, 1, range)), HOLDS(range + 6, cgsize_t, 3, 3, 3, 4, 3, 3);
  OK(cg_zconn_set(file, 1, zone, 1));
  OK(cg_n1to1(file, 1, zone, &number)), CHECK(number == 1);
  OK(cg_1to1_read(file, 1, zone, 1, name, other, range, donor_range, transform)), IS(other, "Left");
  CHECK(range[3] == 1 && donor_range[3] == I && transform[2] == 3);
  OK(cg_1to1_periodic_read(file, 1, zone, 1, center, angle, shift)), HOLDS(shift, float, 5, 0, 0);
  CHECK(cg_1to1_periodic_read(file, 1, 3 - zone, 1, center, angle, shift) == CG_NODE_NOT_FOUND);
  OK(cg_1to1_average_read(file, 1, zone, 1, &average)), CHECK(average == AverageRadial);
  OK(cg_n1to1_global(file, 1, &number)), CHECK(number == 1);
  OK(cg_1to1_read_global(file, 1, (char *[]){name}, (char *[]){zone_name}, (char *[]){other},
                         (cgsize_t *[]){range}, (cgsize_t *[]){donor_range}, (int *[]){transform}));
  IS(zone_name, "Left"), IS(other, "Right"), CHECK(range[0] == I);
}

/* Zones are numbered by name once the file is reopened. */
static void check(int file) {
  cgsize_t sizes[9];
  ZoneType_t kind;
  int cell, physical;
  OK(cg_nbases(file, &number)), CHECK(number == 1);
  OK(cg_base_read(file, 1, name, &cell, &physical)), IS(name, "Base"), CHECK(cell == 3 && physical == 3);
  OK(cg_cell_dim(file, 1, &cell)), CHECK(cell == 3);
  OK(cg_nzones(file, 1, &number)), CHECK(number == 2);
  OK(cg_zone_read(file, 1, 2, name, sizes)), IS(name, "Right"), CHECK(sizes[2] == K && sizes[3] == I - 1);
  OK(cg_zone_type(file, 1, 2, &kind)), CHECK(kind == Structured);
  OK(cg_index_dim(file, 1, 2, &number)), CHECK(number == 3);
  check_grid(file, 2), check_solutions(file, 2), check_boundaries(file, 2), check_interfaces(file, 2);
}

static void modify(void) {
  double values[VERTICES];
  int file = open_file("blocks.cgns", CG_MODE_MODIFY);
  check(file);
  OK(cg_coord_partial_write(file, 1, 2, RealDouble, "CoordinateX", SIZES(2, 1, 1), SIZES(2, 1, 1), (double[]){-1}, &number));
  OK(cg_field_partial_write(file, 1, 2, 2, RealDouble, "Density", SIZES(6), SIZES(6), (double[]){-2}, &number));
  OK(cg_field_write(file, 1, 2, 1, RealDouble, "Density", ramp + 1, &number)), CHECK(number == 1);
  OK(cg_zone_write(file, 1, "Added", SIZES(2, 2, 2, 1, 1, 1, 0, 0, 0), Structured, &number)), CHECK(number == 3);
  close_file(file);
  file = open_file("blocks.cgns", CG_MODE_READ);
  OK(cg_coord_read(file, 1, 3, "CoordinateX", RealDouble, ONE, TOP, values)), HOLDS(values, double, 0, -1, 2);
  OK(cg_field_read(file, 1, 3, 2, "Density", RealDouble, SIZES(5), SIZES(6), values)), HOLDS(values, double, 4, -2);
  OK(cg_field_read(file, 1, 3, 1, "Density", RealDouble, ONE, ONE, values)), CHECK(values[0] == 2);
  close_file(file);
}

int main(int argc, char **argv) {
  const cgsize_t sizes[] = {I, J, K, I - 1, J - 1, K - 1, 0, 0, 0};
  float version;
  begin(argc, argv);
  for (int v = 0; v < VERTICES; v++) ramp[v] = v;
  int file = open_file("blocks.cgns", CG_MODE_WRITE);
  OK(cg_base_write(file, "Base", 3, 3, &number));
  OK(cg_zone_write(file, 1, "Right", sizes, Structured, &number)), CHECK(number == 1);
  OK(cg_zone_write(file, 1, "Left", sizes, Structured, &number)), CHECK(number == 2);
  CHECK(cg_zone_write(file, 1, "Left", sizes, Structured, &number) == CG_ERROR);
  write_grid(file), write_solutions(file), write_boundaries(file), write_interfaces(file);
  for (int c = 0; c < 3; c++)
    OK(cg_coord_write(file, 1, 2, RealDouble, (char *[]){"CoordinateX", "CoordinateY", "CoordinateZ"}[c], ramp, &number));
  close_file(file);

  OK(cg_is_cgns("blocks.cgns", &number)), CHECK(number == CG_FILE_HDF5);
  file = open_file("blocks.cgns", CG_MODE_READ);
  OK(cg_version(file, &version)), CHECK(version >= 3.39);
  OK(cg_precision(file, &number)), CHECK(number == CG_SIZEOF_SIZE);
  OK(cg_get_file_type(file, &number)), CHECK(number == CG_FILE_HDF5);
  check(file);
  close_file(file);
  modify();
  return end();
}
