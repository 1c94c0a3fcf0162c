/* Each kind of call N times, through the standard CGNS C API. It builds against any library that has it.
 *
 *   growth N            runs all kinds, on files in the working directory
 *   growth N elements   only reads a section without offsets
 *
 * Prints "SECONDS KIND" for each kind.
 */
#include <cgns_io.h>
#include <cgnslib.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { VERTICES = 64 };

static int count, file, id;
static char name[33], found[33];
static double values[VERTICES];
static const cgsize_t ZONE_SIZE[] = {VERTICES, 1, 0}, RANGE[] = {1, 4}, TRIANGLE[] = {1, 2, 3};

static void check(int status) {
  if (status) cg_error_exit();
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Runs the statements for each `number` from 1, with a `name` made of the prefix and that number. */
#define EACH(kind, prefix, ...)                         \
  do {                                                  \
    double start = now();                               \
    for (int number = 1; number <= count; number++) {   \
      sprintf(name, prefix "%06d", number);             \
      __VA_ARGS__;                                      \
    }                                                   \
    printf("%.6f %s\n", now() - start, kind);           \
  } while (0)

static void create(const char *path) {
  check(cg_open(path, CG_MODE_WRITE, &file));
  check(cg_base_write(file, "Base", 3, 3, &id));
  check(cg_zone_write(file, 1, "A", ZONE_SIZE, CGNS_ENUMV(Unstructured), &id));
}

static void reopen(const char *path, int mode) {
  check(cg_close(file));
  check(cg_open(path, mode, &file));
}

static void of_a_base(void) {
  cgsize_t size[3];
  char *text;
  create("base.cgns");
  EACH("write zones", "Z", check(cg_zone_write(file, 1, name, ZONE_SIZE, CGNS_ENUMV(Unstructured), &id)));
  EACH("write families", "F", check(cg_family_write(file, 1, name, &id)));
  EACH("write descriptors", "D", check(cg_goto(file, 1, "end") || cg_descriptor_write(name, "text")));
  EACH("write user data", "U", check(cg_goto(file, 1, "end") || cg_user_data_write(name)));
  EACH("write links", "L", check(cg_link_write(name, "", "/Base/U000001")));
  reopen("base.cgns", CG_MODE_MODIFY);
  EACH("read zones", "Z", check(cg_zone_read(file, 1, number, found, size)));
  EACH("read families", "F", check(cg_family_read(file, 1, number, found, &id, &id)));
  EACH("go to nodes by number", "Z", check(cg_goto(file, 1, "Zone_t", number, "end")));
  EACH("go to nodes by name", "/Base/Z", check(cg_gopath(file, name)));
  EACH("read descriptors", "D", check(cg_goto(file, 1, "end") || cg_descriptor_read(number, found, &text)), cg_free(text));
  EACH("delete nodes", "D", check(cg_goto(file, 1, "end") || cg_delete_node(name)));
  check(cg_close(file));
}

static void of_a_zone(void) {
  cgsize_t first = 1, last = VERTICES, numbers[3];
  CGNS_ENUMT(DataType_t) type;
  create("zone.cgns");
  EACH("write sections", "E", check(cg_section_write(file, 1, 1, name, CGNS_ENUMV(TRI_3), number, number, 0, TRIANGLE, &id)));
  EACH("write boundaries", "B", check(cg_boco_write(file, 1, 1, name, CGNS_ENUMV(BCWall), CGNS_ENUMV(PointRange), 2, RANGE, &id)));
  EACH("write interfaces", "I", check(cg_1to1_write(file, 1, 1, name, "A", RANGE, RANGE, (int[]){1}, &id)));
  EACH("write subregions", "R", check(cg_subreg_bcname_write(file, 1, 1, name, 2, "B000001", &id)));
  EACH("write solutions", "S", check(cg_sol_write(file, 1, 1, name, CGNS_ENUMV(Vertex), &id)));
  EACH("write fields", "V", check(cg_field_write(file, 1, 1, 1, CGNS_ENUMV(RealDouble), name, values, &id)));
  EACH("write a field in each solution", "V", check(cg_field_write(file, 1, 1, number, CGNS_ENUMV(RealDouble), "P", values, &id)));
  reopen("zone.cgns", CG_MODE_MODIFY);
  EACH("read sections", "E", check(cg_elements_read(file, 1, 1, number, numbers, NULL)));
  EACH("read boundaries", "B", check(cg_boco_read(file, 1, 1, number, numbers, NULL)));
  EACH("read interfaces", "I", check(cg_1to1_read(file, 1, 1, number, found, name, numbers, numbers, &id)));
  EACH("list fields", "V", check(cg_field_info(file, 1, 1, 1, number, &type, found)));
  EACH("read fields", "V", check(cg_field_read(file, 1, 1, 1, name, CGNS_ENUMV(RealDouble), &first, &last, values)));
  EACH("overwrite fields", "V", check(cg_field_write(file, 1, 1, 1, CGNS_ENUMV(RealDouble), name, values, &id)));
  check(cg_close(file));
}

static void of_plain_nodes(void) {
  double root, node;
  check(cgio_open_file("plain.cgns", CGIO_MODE_WRITE, CGIO_FILE_HDF5, &file) || cgio_get_root_id(file, &root));
  EACH("create plain nodes", "N", check(cgio_create_node(file, root, name, &node) || cgio_set_label(file, node, "Plain_t")));
  EACH("list plain nodes", "N", check(cgio_children_ids(file, root, number, 1, &id, &node)));
  check(cgio_close_file(file));
}

/* The section has the form of CGNS 3.2, which the standard functions no longer write. */
static void of_old_elements(void) {
  int plain;
  double root, node, section;
  float version = 3.2f;
  cgsize_t *elements = malloc(4L * count * sizeof *elements), *offsets = malloc((count + 1L) * sizeof *offsets);
  for (int item = 0; item < 4 * count; item++) elements[item] = item % 4 ? item % 4 : CGNS_ENUMV(TRI_3);
  for (int element = 0; element <= count; element++) offsets[element] = 4 * element;
  create("old.cgns");
  check(cg_poly_section_write(file, 1, 1, "E", CGNS_ENUMV(MIXED), 1, count, 0, elements, offsets, &id));
  check(cg_close(file));
  check(cgio_open_file("old.cgns", CGIO_MODE_MODIFY, CGIO_FILE_NONE, &plain) || cgio_get_root_id(plain, &root));
  check(cgio_get_node_id(plain, root, "CGNSLibraryVersion", &node) || cgio_write_all_data(plain, node, &version));
  check(cgio_get_node_id(plain, root, "Base/A/E", &section) || cgio_get_node_id(plain, section, "ElementStartOffset", &node));
  check(cgio_delete_node(plain, section, node) || cgio_close_file(plain));
  check(cg_open("old.cgns", CG_MODE_READ, &file));
  EACH("read MIXED without offsets, one element a call", "E",
       check(cg_poly_elements_partial_read(file, 1, 1, 1, number, number, elements, offsets, NULL)));
  check(cg_close(file));
  free(elements), free(offsets);
}

static void of_step_files(void) {
  setenv("PARCGNS_OPTIONS", "backend=direct,sync=off,step_files=on", 1);
  count /= 2;
  create("steps.cgns");
  EACH("write step files", "S", check(cg_sol_write(file, 1, 1, name, CGNS_ENUMV(Vertex), &id)),
       check(cg_field_write(file, 1, 1, number, CGNS_ENUMV(RealDouble), "Density", values, &id)));
  check(cg_close(file));
}

int main(int argc, char **argv) {
  if (argc < 2) return fputs("usage: growth N [elements]\n", stderr), 2;
  count = atoi(argv[1]);
  of_old_elements();
  if (argc > 2) return 0;
  of_a_base();
  of_a_zone();
  of_plain_nodes();
  of_step_files();
  return 0;
}
