/* What PETSc does to the library, a scenario a run. The Rust side looks at what is left. */
#include <signal.h>

#include "support.h"

enum { COUNT = 9000 };
static double values[COUNT];

static void write_field(int file, int solution, const char *field, double value) {
  cgsize_t first, last;
  for (int v = 0; v < COUNT; v++) values[v] = value;
  OK(parcgns_even_share(COUNT, rank, ranks, &first, &last));
  OK(cgp_field_write(file, 1, 1, solution, RealDouble, field, &number));
  OK(cgp_field_write_data(file, 1, 1, solution, number, &first, &last, values));
}

static int write_mesh(const char *path) {
  int file = new_zone(path, COUNT, 1);
  for (int axis = 0; axis < 3; axis++) {
    snprintf(name, sizeof name, "Coordinate%c", 'X' + axis);
    OK(cg_coord_write(file, 1, 1, RealDouble, name, values, &number));
  }
  OK(cg_section_write(file, 1, 1, "Elem", TETRA_4, 1, 1, 0, SIZES(1, 2, 3, 4), &number));
  return file;
}

/* Every rank opens the file serially, and only one reads it, beside a parallel file. */
static void serial_opens(void) {
  cgsize_t vertices[4];
  float narrow;
  int file, empty = open_file("empty.cgns", CG_MODE_WRITE);
  CHECK(empty > 0 && cg_goto(empty, 1, NULL) == CG_NODE_NOT_FOUND);
  close_file(empty);
  values[1] = 0.1;
  close_file(write_mesh("mesh.cgns"));
  empty = open_file("empty.cgns", CG_MODE_READ);
  for (int times = 0; times <= rank; times++) {
    OK(cg_open("mesh.cgns", CG_MODE_READ, &file));
    if (rank == 0) {
      OK(cg_poly_elements_read(file, 1, 1, 1, vertices, NULL, NULL)), CHECK(vertices[3] == 4);
      OK(cg_coord_read(file, 1, 1, "CoordinateX", RealSingle, SIZES(2), SIZES(2), &narrow)), CHECK(narrow == 0.1f);
    }
    OK(cg_close(file));
  }
  OK(cg_nbases(empty, &number)), CHECK(number == 0);
  close_file(empty);
}

/* Files on different communicators, each with a position of its own. */
static void many_files(void) {
  MPI_Comm half;
  int shared = new_zone("shared.cgns", 1, 1);
  OK(cg_goto(shared, 1, "Zone_t", 1, NULL));
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  OK(cg_configure(CG_CONFIG_HDF5_MPI_COMM, &half));
  int own = write_mesh(rank % 2 ? "odd.cgns" : "even.cgns");
  MPI_Comm_free(&half);
  OK(cg_goto(own, 1, NULL));
  OK(cg_gorel(shared, ".", 0, NULL)), OK(cg_ordinal_write(3));
  close_file(shared), close_file(own);
}

static void steps(int killed_in) {
  int file = write_mesh("flow.cgns"), solution;
  for (int step = 1; step <= 4; step++) {
    snprintf(name, sizeof name, "FlowSolution%d", step);
    OK(cg_sol_write(file, 1, 1, name, Vertex, &solution)), CHECK(solution == step);
    write_field(file, solution, "Density", step);
    if (step == killed_in) raise(SIGKILL);
    write_field(file, solution, "Pressure", -step);
    OK(cg_goto(file, 1, "Zone_t", 1, name, 0, "Pressure", 0, NULL));
    OK(cg_exponents_write(RealDouble, (double[]){1, -1, -2, 0, 0}));
    if (step == -killed_in) raise(SIGKILL);
  }
  OK(cg_biter_write(file, 1, "TimeIterValues", 4));
  OK(cg_goto(file, 1, "BaseIterativeData_t", 1, NULL));
  OK(cg_array_write("TimeValues", RealDouble, 1, SIZES(4), (double[]){1, 2, 3, 4}));
  close_file(file);
}

static void quick_steps(int count) {
  int file = write_mesh("flow.cgns"), solution;
  for (int step = 1; step <= count; step++) {
    snprintf(name, sizeof name, "FlowSolution%d", step);
    OK(cg_sol_write(file, 1, 1, name, Vertex, &solution));
    write_field(file, solution, "Pressure", -step);
  }
  close_file(file);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  const char *scenario = argv[2];
  if (!strcmp(scenario, "serial-opens")) serial_opens();
  else if (!strcmp(scenario, "many-files")) many_files();
  else if (!strcmp(scenario, "steps")) steps(atoi(argv[3]));
  else if (!strcmp(scenario, "quick-steps")) quick_steps(atoi(argv[3]));
  else if (!strcmp(scenario, "only-open")) OK(cg_open(argv[3], CG_MODE_READ, &number)), OK(cg_close(number));
  else {
    int file = write_mesh("open.cgns"), culprit = rank == ranks - 1;
    if (!strcmp(scenario, "failed-write")) {
      CHECK(cgp_coord_write_data(file, 1, 1, 1, SIZES(1), SIZES(COUNT + culprit), values) == CG_ERROR);
    } else if (!strcmp(scenario, "one-leaves") && !culprit) {
      REFUSED(cg_sol_write(file, 1, 1, "Flow", Vertex, &number), "tried to finalise MPI");
      REFUSED(cgp_close(file), "tried to finalise MPI");
    } else if (!strcmp(scenario, "mesh-again")) {
      REFUSED(culprit ? cg_base_write(file, "Base", 3, 3, &number) : cg_sol_write(file, 1, 1, "Flow", Vertex, &number),
              "and 1 more tried to call cg_sol_write on open.cgns, but rank 2 on");
      SAYS("tried to call cg_base_write");
    } else if (!strcmp(scenario, "gaps")) {
      OK(cgp_coord_write(file, 1, 1, RealDouble, "CoordinateR", &number));
      OK(cgp_coord_write_data(file, 1, 1, number, SIZES(1), SIZES(100), values));
      OK(cg_section_write(file, 1, 1, "Again", TETRA_4, 1, 1, 0, SIZES(1, 2, 3, 4), &number));
      close_file(file);
    }
  }
  return end();
}
