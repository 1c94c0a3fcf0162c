/* Prints what a solver would read of a file, for comparing libraries: describe serial|parallel FILE */
#include "support.h"

static unsigned long digest(const void *values, size_t size) {
  unsigned long sum = 0;
  for (size_t i = 0; i < size; i++) sum = sum * 31 + ((const unsigned char *)values)[i];
  return sum;
}

/* An odd node fails only its own call, so the rest of the file is still described. */
#define TRY(call) if ((call) != CG_OK) { printf("  refused: %s\n", cg_get_error()); return; }

static void array(int file, int base, int zone, int solution, int index, int axes, const cgsize_t *shape) {
  DataType_t type;
  size_t count = 1;
  for (int axis = 0; axis < axes; axis++) count *= shape[axis];
  double *values = calloc(count + 1, sizeof *values);
  TRY(solution ? cg_field_info(file, base, zone, solution, index, &type, name) : cg_coord_info(file, base, zone, index, &type, name))
  int status = solution ? cg_field_read(file, base, zone, solution, name, RealDouble, SIZES(1, 1, 1), shape, values)
                        : cg_coord_read(file, base, zone, name, RealDouble, SIZES(1, 1, 1), shape, values);
  printf("  %s %s %d %lx\n", name, cg_DataTypeName(type), status, digest(values, count * sizeof *values));
  free(values);
}

/* In parallel, each rank reads a share too, and holds it against the whole. */
static void check_share(int file, int base, int zone, int index, cgsize_t first, cgsize_t count,
                        const cgsize_t *values, const cgsize_t *offsets) {
  cgsize_t from = count * rank / ranks, own = count * (rank + 1) / ranks - from;
  cgsize_t *ends = calloc(own + 1, sizeof *ends), size = offsets[from + own] - offsets[from];
  cgsize_t *part = calloc(size + 1, sizeof *part);
  OK(cgp_poly_elements_read_data_offsets(file, base, zone, index, first + from, first + from + own - 1, ends));
  OK(cgp_poly_elements_read_data_elements(file, base, zone, index, first + from, first + from + own - 1, ends, part));
  CHECK(!own || (!memcmp(ends, offsets + from, (own + 1) * sizeof *ends) && !memcmp(part, values + *ends, size * sizeof *part)));
  free(ends), free(part);
}

static void section(int file, int base, int zone, int index) {
  ElementType_t type;
  cgsize_t first, last, size;
  int boundary, has_parents, fixed;
  TRY(cg_section_read(file, base, zone, index, name, &type, &first, &last, &boundary, &has_parents))
  TRY(cg_ElementDataSize(file, base, zone, index, &size))
  cgsize_t count = last - first + 1, *values = calloc(size + 5 * count + 1, sizeof *values);
  OK(cg_npe(type, &fixed));
  int status = cg_poly_elements_read(file, base, zone, index, values, fixed ? NULL : values + size, values + size + count + 1);
  printf("  %s %s %ld %ld %d %d %lx\n", name, cg_ElementTypeName(type), (long)first, (long)size, has_parents, status,
         digest(values, (size + 5 * count + 1) * sizeof *values));
  if (parallel && !fixed && !status) check_share(file, base, zone, index, first, count, values, values + size);
  free(values);
}

static void boundary(int file, int base, int zone, int index, int axes) {
  BCType_t kind;
  PointSetType_t set;
  DataType_t type;
  cgsize_t count, normals;
  TRY(cg_boco_info(file, base, zone, index, name, &kind, &set, &count, NULL, &normals, &type, &number))
  cgsize_t *points = calloc(count * axes + 1, sizeof *points);
  int status = cg_boco_read(file, base, zone, index, points, NULL);
  /* AddressSanitizer does not see what the library stores one value at a time. */
  CHECK(points[count * axes] == 0);
  printf("  %s %s %s %ld %d %lx\n", name, cg_BCTypeName(kind), cg_PointSetTypeName(set), (long)count, status,
         digest(points, count * axes * sizeof *points));
  free(points);
}

static void solution(int file, int base, int zone, int index) {
  GridLocation_t location;
  cgsize_t shape[3];
  int axes, fields;
  TRY(cg_sol_info(file, base, zone, index, name, &location) || cg_sol_size(file, base, zone, index, &axes, shape))
  printf("  %s %s\n", name, cg_GridLocationName(location));
  TRY(cg_nfields(file, base, zone, index, &fields))
  for (int field = 1; field <= fields; field++) array(file, base, zone, index, field, axes, shape);
}

static void describe_zone(int file, int base, int zone) {
  cgsize_t sizes[9];
  int axes, count;
  TRY(cg_index_dim(file, base, zone, &axes) || cg_zone_read(file, base, zone, name, sizes))
  printf("%s %lx\n", name, digest(sizes, 3 * axes * sizeof *sizes));
  TRY(cg_ncoords(file, base, zone, &count))
  for (int index = 1; index <= count; index++) array(file, base, zone, 0, index, axes, sizes);
  TRY(cg_nsections(file, base, zone, &count))
  for (int index = 1; index <= count; index++) section(file, base, zone, index);
  TRY(cg_nbocos(file, base, zone, &count))
  for (int index = 1; index <= count; index++) boundary(file, base, zone, index, axes);
  TRY(cg_nsols(file, base, zone, &count))
  for (int index = 1; index <= count; index++) solution(file, base, zone, index);
}

static void describe(const char *path) {
  int file, bases, zones;
  TRY(parallel ? cgp_open(path, CG_MODE_READ, &file) : cg_open(path, CG_MODE_READ, &file))
  TRY(cg_nbases(file, &bases))
  for (int base = 1; base <= bases; base++) {
    TRY(cg_nzones(file, base, &zones))
    for (int zone = 1; zone <= zones; zone++) describe_zone(file, base, zone);
  }
  close_file(file);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  if (rank) CHECK(freopen("/dev/null", "w", stdout));
  for (int file = 2; file < argc; file++) printf("== %s\n", argv[file]), describe(argv[file]);
  return end();
}
