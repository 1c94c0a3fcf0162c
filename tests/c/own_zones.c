/* In the collective mode, each rank writes and reads a zone of its own, as libcgns allows. */
#include "support.h"

enum { VERTICES = 3000, FACES = 2 };

static double values[VERTICES];

static void fill(double value) {
  for (int vertex = 0; vertex < VERTICES; vertex++) values[vertex] = value;
}

static void create(void) {
  int file = open_file("a.cgns", CG_MODE_WRITE), own = rank + 1;
  OK(cg_base_write(file, "Base", 3, 3, &number));
  for (int zone = 1; zone <= ranks; zone++) {
    sprintf(name, "Zone%d", zone);
    OK(cg_zone_write(file, 1, name, SIZES(VERTICES, 1, 0), Unstructured, &number));
    OK(cgp_coord_write(file, 1, zone, RealDouble, "CoordinateX", &number));
    OK(cgp_section_write(file, 1, zone, "Cells", TETRA_4, 1, 1, 0, &number));
    /* It has more room than its faces will need. */
    OK(cgp_poly_section_write(file, 1, zone, "Faces", NGON_n, 2, 1 + FACES, 100, 0, &number));
    OK(cg_sol_write(file, 1, zone, "Flow", Vertex, &number));
    OK(cgp_field_write(file, 1, zone, 1, RealDouble, "Density", &number));
  }
  fill(own);
  OK(cgp_coord_write_data(file, 1, own, 1, SIZES(1), SIZES(VERTICES), values));
  OK(cgp_field_write_data(file, 1, own, 1, 1, SIZES(1), SIZES(VERTICES), values));
  OK(cg_field_read(file, 1, own % ranks + 1, 1, "Density", RealDouble, SIZES(1), SIZES(VERTICES), values));
  CHECK(values[VERTICES - 1] == own % ranks + 1);
  OK(cgp_elements_write_data(file, 1, own, 1, 1, 1, SIZES(own, 7, 8, 9)));
  OK(cgp_poly_elements_write_data(file, 1, own, 2, 2, 1 + FACES, SIZES(own, 7, 8, 7, 8, 9), SIZES(0, 3, 6)));
  close_file(file);
}

/* Declaring a field again keeps the values that are not written then. */
static void change(void) {
  int file = open_file("a.cgns", CG_MODE_MODIFY);
  for (int zone = 1; zone <= ranks; zone++) OK(cgp_field_write(file, 1, zone, 1, RealDouble, "Density", &number));
  fill(-1);
  OK(cgp_field_write_data(file, 1, rank + 1, 1, 1, SIZES(1), SIZES(10), values));
  close_file(file);
}

static void check(void) {
  int file = open_file("a.cgns", CG_MODE_READ), next = (rank + 1) % ranks + 1;
  cgsize_t vertices[100], offsets[FACES + 1];
  OK(cgp_coord_read_data(file, 1, next, 1, SIZES(1), SIZES(VERTICES), values)), CHECK(values[VERTICES - 1] == next);
  OK(cgp_field_read_data(file, 1, next, 1, 1, SIZES(1), SIZES(VERTICES), values));
  for (int vertex = 0; vertex < VERTICES; vertex++) CHECK(values[vertex] == (vertex < 10 ? -1 : next));
  OK(cgp_elements_read_data(file, 1, next, 1, 1, 1, vertices)), HOLDS(vertices, cgsize_t, next, 7, 8, 9);
  OK(cg_poly_elements_read(file, 1, next, 2, vertices, offsets, NULL));
  HOLDS(vertices, cgsize_t, next, 7, 8, 7, 8, 9), HOLDS(offsets, cgsize_t, 0, 3, 6);
  /* A fault of one rank is still that of all. */
  CHECK(cgp_coord_read_data(file, 1, next, 1, SIZES(1), SIZES(VERTICES + (rank == 0)), values) == CG_ERROR);
  close_file(file);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  create(), change(), check();
  return end();
}
