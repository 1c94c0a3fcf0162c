/* Serial calls, through the standard CGNS C API. It builds against any library that has it.
 *
 *   serial goto      FILE N   goes N times to a field in a file of 100 zones
 *   serial families  FILE N   opens a file of N families, and reads each
 *   serial overwrite FILE N   writes over a field of N values 20 times
 *   serial ngon      FILE N   writes a section of N quadrilaterals as NGON_n
 *   serial walk      FILE N   opens a file of N zones with cgio, and describes every node
 *
 * Prints "MODE SECONDS". Making the file that a mode starts from is not timed.
 */
#include <cgns_io.h>
#include <cgnslib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int file, id;
static char name[33];

static void check(int status) {
  if (status) cg_error_exit();
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Leaves the file open. */
static void write_zones(const char *path, int zones, cgsize_t vertices, const double *values) {
  check(cg_open(path, CG_MODE_WRITE, &file));
  check(cg_base_write(file, "Base", 3, 3, &id));
  for (int zone = 1; zone <= zones; zone++) {
    sprintf(name, "Zone%06d", zone);
    check(cg_zone_write(file, 1, name, (cgsize_t[]){vertices, 1, 0}, CGNS_ENUMV(Unstructured), &id));
    if (!values) continue;
    check(cg_coord_write(file, 1, zone, CGNS_ENUMV(RealDouble), "CoordinateX", values, &id));
    check(cg_sol_write(file, 1, zone, "Flow", CGNS_ENUMV(Vertex), &id));
    check(cg_field_write(file, 1, zone, 1, CGNS_ENUMV(RealDouble), "Density", values, &id));
  }
}

static void reopen(const char *path, int mode) {
  check(cg_close(file));
  check(cg_open(path, mode, &file));
}

static void walk(double node) {
  int count, axes;
  cgsize_t shape[CGIO_MAX_DIMENSIONS];
  check(cgio_get_name(file, node, name) || cgio_get_label(file, node, name) || cgio_get_data_type(file, node, name));
  check(cgio_get_dimensions(file, node, &axes, shape) || cgio_number_children(file, node, &count));
  if (!count) return;
  double *children = malloc(count * sizeof *children);
  check(cgio_children_ids(file, node, 1, count, &count, children));
  for (int child = 0; child < count; child++) walk(children[child]), cgio_release_id(file, children[child]);
  free(children);
}

int main(int argc, char **argv) {
  if (argc != 4) return fputs("usage: serial goto|families|overwrite|ngon|walk FILE N\n", stderr), 2;
  const char *mode = argv[1], *path = argv[2];
  int count = atoi(argv[3]);
  double start, root, *values = malloc((count + 100) * sizeof *values);
  for (int item = 0; item < count + 100; item++) values[item] = item;
  if (!strcmp(mode, "goto")) {
    write_zones(path, 100, 100, values), reopen(path, CG_MODE_READ);
    start = now();
    for (int move = 0; move < count; move++)
      check(cg_goto(file, 1, "Zone_t", move % 100 + 1, "FlowSolution_t", 1, "DataArray_t", 1, "end"));
  } else if (!strcmp(mode, "families")) {
    write_zones(path, 1, 100, NULL);
    for (int family = 1; family <= count; family++) sprintf(name, "F%d", family), check(cg_family_write(file, 1, name, &id));
    check(cg_close(file));
    start = now();
    check(cg_open(path, CG_MODE_READ, &file));
    for (int family = 1; family <= count; family++) check(cg_family_read(file, 1, family, name, &id, &id));
  } else if (!strcmp(mode, "overwrite")) {
    write_zones(path, 1, count, values), reopen(path, CG_MODE_MODIFY);
    start = now();
    for (int turn = 0; turn < 20; turn++) check(cg_field_write(file, 1, 1, 1, CGNS_ENUMV(RealDouble), "Density", values, &id));
  } else if (!strcmp(mode, "ngon")) {
    cgsize_t *vertices = malloc(4L * count * sizeof *vertices), *offsets = malloc((count + 1L) * sizeof *offsets);
    for (cgsize_t item = 0; item < 4L * count; item++) vertices[item] = item % 100 + 1;
    for (cgsize_t face = 0; face <= count; face++) offsets[face] = 4 * face;
    write_zones(path, 1, 100, NULL);
    start = now();
    check(cg_poly_section_write(file, 1, 1, "Faces", CGNS_ENUMV(NGON_n), 1, count, 0, vertices, offsets, &id));
  } else {
    write_zones(path, count, 100, values), check(cg_close(file));
    start = now();
    check(cgio_open_file(path, CGIO_MODE_READ, CGIO_FILE_NONE, &file) || cgio_get_root_id(file, &root));
    walk(root);
  }
  check(strcmp(mode, "walk") ? cg_close(file) : cgio_close_file(file));
  printf("%s %.5f\n", mode, now() - start);
  return 0;
}
