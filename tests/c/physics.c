/* Equation sets, the frame, the rest of particles, and the ids that lead to cgio. */
#include <cgns_io.h>

#include "support.h"

static const double X[] = {0, 1, 2, 3};

static void write_equations(int file) {
  OK(cg_goto(file, 1, NULL)), OK(cg_equationset_write(2)), OK(cg_rotating_write((float[]){0, 5}, (float[]){1, 2}));
  OK(cg_gravity_write(file, 1, (float[]){0, -9.5})), OK(cg_axisym_write(file, 1, (float[]){0, 0}, (float[]){1, 0}));
  CHECK(cg_governing_write(Euler) == CG_INCORRECT_PATH);
  int one = 1;
  OK(cg_goto_f08(file, 1, "FlowEquationSet_t", &one, "end")), OK(cg_governing_write(NSTurbulent));
  OK(cg_model_write("GasModel_t", Ideal)), OK(cg_model_write("EMConductivityModel_t", Chemistry_LinRessler));
  CHECK(cg_model_write("ViscosityModel_t", Ideal) == CG_ERROR);
  OK(cg_gorel_f08(file, "GoverningEquations_t", &one, "end")), OK(cg_diffusion_write((int[]){0, 1, 0}));
}

static void read_equations(int file) {
  int has[7];
  float first[2], second[2];
  GoverningEquationsType_t governing;
  ModelType_t model;
  OK(cg_gravity_read(file, 1, first)), HOLDS(first, float, 0, -9.5);
  OK(cg_axisym_read(file, 1, first, second)), HOLDS(second, float, 1, 0);
  OK(cg_goto(file, 1, NULL)), OK(cg_rotating_read(first, second)), HOLDS(first, float, 0, 5), HOLDS(second, float, 1, 2);
  OK(cg_equationset_read(has, has + 1, has + 2, has + 3, has + 4, has + 5, has + 6)), HOLDS(has, int, 2, 1, 1, 0, 0, 0, 0);
  OK(cg_equationset_chemistry_read(has, has + 1)), HOLDS(has, int, 0, 0);
  OK(cg_equationset_elecmagn_read(has, has + 1, has + 2)), HOLDS(has, int, 0, 0, 1);
  OK(cg_gopath(file, "FlowEquationSet")), OK(cg_governing_read(&governing)), CHECK(governing == NSTurbulent);
  OK(cg_model_read("EMConductivityModel_t", &model)), CHECK(model == Chemistry_LinRessler);
  CHECK(cg_model_read("ViscosityModel_t", &model) == CG_NODE_NOT_FOUND);
  CHECK(cg_descriptor_read(1, name, &text) == CG_NODE_NOT_FOUND);
  OK(cg_gopath(file, "GoverningEquations")), OK(cg_diffusion_read(has)), HOLDS(has, int, 0, 1, 0);
  OK(cg_goto(file, 1, "Zone_t", 1, NULL)), CHECK(cg_rotating_read(first, second) == CG_NODE_NOT_FOUND);
}

static void write_particles(int file) {
  OK(cg_particle_write(file, 1, "Dust", 4, &number));
  OK(cg_particle_coord_write(file, 1, 1, RealDouble, "CoordinateX", X, &number));
  OK(cg_particle_bounding_box_write(file, 1, 1, 1, RealDouble, (double[]){0, 0, 3, 1}));
  OK(cg_particle_sol_ptset_write(file, 1, 1, "Large", PointList, 2, SIZES(2, 4), &number));
  OK(cg_particle_field_write(file, 1, 1, 1, RealDouble, "Radius", X, &number));
  OK(cg_gopath(file, "/Base/Dust")), OK(cg_particle_equationset_write(2));
  OK(cg_gopath(file, "ParticleEquationSet")), OK(cg_particle_governing_write(SPH));
  OK(cg_particle_model_write("ParticlePhaseChangeModel_t", FuchsKnudsen));
}

static void read_particles(int file) {
  int has[7];
  float corners[4];
  cgsize_t count, points[2];
  PointSetType_t kind;
  ParticleGoverningEquationsType_t governing;
  ParticleModelType_t model;
  OK(cg_particle_bounding_box_read(file, 1, 1, 1, RealSingle, corners)), HOLDS(corners, float, 0, 0, 3, 1);
  OK(cg_particle_sol_ptset_info(file, 1, 1, 1, &kind, &count)), CHECK(kind == PointList && count == 2);
  OK(cg_particle_sol_ptset_read(file, 1, 1, 1, points)), HOLDS(points, cgsize_t, 2, 4);
  OK(cg_gopath(file, "/Base/Dust"));
  OK(cg_particle_equationset_read(has, has + 1, has + 2, has + 3, has + 4, has + 5, has + 6));
  HOLDS(has, int, 2, 1, 0, 0, 0, 0, 1);
  OK(cg_gopath(file, "ParticleEquationSet")), OK(cg_particle_governing_read(&governing)), CHECK(governing == SPH);
  OK(cg_particle_model_read("ParticlePhaseChangeModel_t", &model)), CHECK(model == FuchsKnudsen);
}

static void write_zone(int file) {
  OK(cg_zone_write(file, 1, "Zone", SIZES(2, 2, 1, 1, 0, 0), Structured, &number));
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", X, &number));
  OK(cg_sol_write(file, 1, 1, "Flow", Vertex, &number));
  OK(cg_field_write(file, 1, 1, 1, RealDouble, "Density", (double[]){9, 9, 9, 9}, &number));
  OK(cg_field_write(file, 1, 1, 1, RealDouble, "Density", (double[]){0.5, 1.5, -2.5, 3}, &number));
  OK(cg_boco_write(file, 1, 1, "Wall", BCWall, PointRange, 2, SIZES(1, 1, 2, 1), &number));
  OK(cg_hole_write(file, 1, 1, "Hole", Vertex, PointList, 1, 1, SIZES(1, 1), &number));
  OK(cg_1to1_write(file, 1, 1, "Seam", "Zone", SIZES(1, 1, 1, 2), SIZES(2, 1, 2, 2), (int[]){1, 2}, &number));
  OK(cg_conn_write_short(file, 1, 1, "Patch", Vertex, Overset, PointList, 1, SIZES(2, 2), "Zone", &number));
}

static void read_ids(int file) {
  int cgio, whole[4];
  double id;
  OK(cg_get_cgio(file, &cgio));
#define NAMES(call, expected) (OK(call), OK(cgio_get_name(cgio, id, name)), IS(name, expected))
  NAMES(cg_root_id(file, &id), "HDF5 MotherNode"), NAMES(cg_base_id(file, 1, &id), "Base");
  NAMES(cg_zone_id(file, 1, 1, &id), "Zone"), NAMES(cg_coord_id(file, 1, 1, 1, &id), "CoordinateX");
  NAMES(cg_sol_id(file, 1, 1, 1, &id), "Flow"), NAMES(cg_field_id(file, 1, 1, 1, 1, &id), "Density");
  NAMES(cg_boco_id(file, 1, 1, 1, &id), "Wall"), NAMES(cg_hole_id(file, 1, 1, 1, &id), "Hole");
  NAMES(cg_1to1_id(file, 1, 1, 1, &id), "Seam"), NAMES(cg_conn_id(file, 1, 1, 1, &id), "Patch");
  NAMES(cg_particle_id(file, 1, 1, &id), "Dust"), NAMES(cg_particle_coord_id(file, 1, 1, 1, &id), "CoordinateX");
  NAMES(cg_particle_sol_id(file, 1, 1, 1, &id), "Large"), NAMES(cg_particle_field_id(file, 1, 1, 1, 1, &id), "Radius");
  OK(cg_field_read(file, 1, 1, 1, "Density", Integer, SIZES(1, 1), SIZES(2, 2), whole)), HOLDS(whole, int, 0, 1, -2, 3);
}

/* What overwriting keeps, and what it drops. */
static void overwrite(void) {
  int file = open_file("a.cgns", CG_MODE_MODIFY);
  DataType_t type;
  OK(cg_goto(file, 1, NULL)), OK(cg_user_data_write("Notes")), OK(cg_gopath(file, "Notes"));
  OK(cg_array_write("Table", RealDouble, 1, SIZES(4), X));
  OK(cg_gopath(file, "Table")), OK(cg_conversion_write(RealDouble, (double[]){2, 0}));
  OK(cg_gopath(file, "..")), OK(cg_array_write("Table", RealDouble, 1, SIZES(4), X));
  OK(cg_gopath(file, "Table")), CHECK(cg_conversion_info(&type) == CG_NODE_NOT_FOUND);
  OK(cg_gopath(file, "/Base/Zone/Flow")), CHECK(cg_rind_write((int[]){1, 1, 0, 0}) == CG_ERROR);
#ifdef PARCGNS
  int layers[4];
  OK(cg_rind_read(layers)), HOLDS(layers, int, 0, 0, 0, 0);
  OK(cg_sol_ptset_write(file, 1, 1, "Skin", FaceCenter, PointList, 1, SIZES(1, 1), &number));
#endif
  close_file(file);
}

/* Arrays are written twice in a new file. It also has a long family path, and a condition in an old form. */
static void old_habits(void) {
  char path[661] = "";
  double condition, points, found[4];
  int cgio, file = new_zone("old.cgns", 4, 1);
  GridLocation_t location;
  OK(cg_sol_write(file, 1, 1, "Flow", Vertex, &number));
  for (int turn = 0; turn < 2; turn++) {
    const double *values = turn ? X : (double[]){9, 9, 9, 9};
    OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", values, &number));
    OK(cg_field_write(file, 1, 1, 1, RealDouble, "Density", values, &number));
  }
  while (strlen(path) < 660) strcat(path, "/Thirty-two bytes in every family");
  OK(cg_goto(file, 1, "Zone_t", 1, NULL)), OK(cg_famname_write(path));
  OK(cg_boco_write(file, 1, 1, "Old", BCWall, PointRange, 2, SIZES(1, 1), &number));
  close_file(file);
  file = open_file("old.cgns", CG_MODE_MODIFY);
  OK(cg_get_cgio(file, &cgio)), OK(cg_boco_id(file, 1, 1, 1, &condition));
  OK(cgio_get_node_id(cgio, condition, "PointRange", &points)), OK(cgio_set_name(cgio, condition, points, "ElementRange"));
  close_file(file);

  file = open_file("old.cgns", CG_MODE_READ);
  OK(cg_coord_read(file, 1, 1, "CoordinateX", RealDouble, SIZES(1), SIZES(4), found)), SAME(found, X);
  OK(cg_field_read(file, 1, 1, 1, "Density", RealDouble, SIZES(1), SIZES(4), found)), SAME(found, X);
  OK(cg_goto(file, 1, "Zone_t", 1, NULL)), OK(cg_famname_read(other)), IS(other, path);
  OK(cg_boco_gridlocation_read(file, 1, 1, 1, &location)), CHECK(location == Vertex);
  close_file(file);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  int file = open_file("a.cgns", CG_MODE_WRITE);
  OK(cg_base_write(file, "Base", 2, 2, &number));
  write_zone(file), write_equations(file), write_particles(file);
  close_file(file);
  file = open_file("a.cgns", CG_MODE_READ);
  read_equations(file), read_particles(file), read_ids(file);
  close_file(file);
  overwrite(), old_habits();
  return end();
}
